//! The rounds of one emergency negotiation.

use std::collections::BTreeSet;
use std::time::Duration;

use mahas_protocol::emergency::{Demand, Proposal, Request};
use mahas_protocol::{AgentId, Context, Instant, Mechanism, Satisfaction, Topic, Watts};

use super::Resource;
use super::auction::Auction;
use super::budget::MAIN;
use super::handover::Occasion;
use crate::phrases::Refusal;
use crate::settings::SMALL_HOUSE;

/// Agents share the processor, so on a small board each one more may delay the last answer by this much. Without it a
/// large house would be refused as silent, round after round. Shedding waits for no answer.
const ANSWER_PER_AGENT: Duration = Duration::from_millis(2);

pub struct Negotiation {
    number: u64,
    round: u32,
    awaited: BTreeSet<AgentId>,
    pub deadline: Instant,
}

impl Negotiation {
    pub fn is_answered_by(&self, proposal: &Proposal) -> bool {
        proposal.negotiation == Some(self.number) && proposal.round.is_none_or(|round| round == self.round)
    }
}

impl Resource {
    pub(super) fn open_negotiation(&mut self, cx: &mut Context) {
        let now = cx.now.steady;
        self.drop_unclaimed_grants(now);
        self.ledger.reassess_all(now);
        self.start_pending(cx);
        self.give_up_pending(cx);
        for id in self.roster.lapsed(now) {
            self.dismiss(cx, &id, Refusal::OfferOld);
        }
        // An offer from someone who never announced a presence holds for one negotiation.
        let strangers =
            self.roster.offers.keys().filter(|id| !self.roster.present.contains(id) && !self.roster.is_standing(id));
        let awaited = self.roster.to_ask().into_iter().chain(strangers.cloned()).collect();
        self.agenda.open(now, self.rules.period());
        self.ledger.awaited_until(now).into_iter().for_each(|until| self.agenda.bring_forward(until));
        self.ask(cx, 1, awaited);
    }

    fn ask(&mut self, cx: &mut Context, round: u32, awaited: BTreeSet<AgentId>) {
        let now = cx.now.steady;
        let request = Request {
            negotiation: self.agenda.last_number(),
            round,
            period_s: self.rules.checking_period_s,
            satisfaction: Satisfaction::new(self.rules.attempted(round)),
            balance: self.ledger.balance(now),
        };
        cx.publish(Topic::Demand(Mechanism::Emergency, AgentId::grid()), &Demand::Request(request));
        let beyond_small = self.house.agents.len().saturating_sub(SMALL_HOUSE) as u32;
        let patience = self.rules.answer_time() + ANSWER_PER_AGENT * beyond_small;
        let deadline = if awaited.is_empty() { now } else { now + patience };
        self.open = Some(Negotiation { number: self.agenda.last_number(), round, awaited, deadline });
    }

    pub(super) fn on_answer(&mut self, cx: &mut Context, id: &AgentId) {
        if self.open.as_mut().is_some_and(|open| open.awaited.remove(id) && open.awaited.is_empty()) {
            self.close_round(cx);
        }
    }

    /// Decides, or asks again lower. Rounds in which nobody could say anything new are not asked.
    pub(super) fn close_round(&mut self, cx: &mut Context) {
        let Some(Negotiation { mut round, awaited: silent, .. }) = self.open.take() else { return };
        for id in &silent {
            // On a busy host one late answer is no reason to stop a heater, which would then have to rest.
            let is_excused = !self.ledger.is_outsider(id) && self.roster.excuse(id);
            if !is_excused {
                self.dismiss(cx, id, Refusal::NoAnswer);
            }
        }
        let now = cx.now.steady;
        self.ledger.set_soft_limit(self.peak_allowance(cx));
        let auction = Auction::new(now, &self.rules, &self.roster, &self.ledger);
        let peak_reserve = self.ledger.budget().soft_reserve();
        let incomplete = self.roster.offers.iter().filter(|(_, offer)| !offer.complete);
        let incomplete: BTreeSet<AgentId> = incomplete.map(|(id, _)| id.clone()).collect();
        let outcome = loop {
            let attempted = self.rules.attempted(round);
            if attempted <= 0.0 {
                break auction.last_round();
            }
            if let Some(outcome) = auction.round(attempted, self.own_reserve(attempted).max(peak_reserve)) {
                break outcome;
            }
            round += 1;
            if !incomplete.is_empty() {
                return self.ask(cx, round, incomplete);
            }
        };
        self.announce(cx, outcome.awards);
        self.protect(cx);
        self.hand_over(cx, Occasion::Routine);
        self.reporter.report_soon(now);
    }

    /// What must stay unused for the resource itself to reach a satisfaction.
    fn own_reserve(&self, attempted: f64) -> Watts {
        let soft = self.house.grid.nominal_w.map_or(Watts::ZERO, |nominal| self.ledger.budget().limit(MAIN) - nominal);
        soft.max(Watts::ZERO).scaled(attempted / 100.0)
    }

    /// The import that keeps this metering window under the month's peak.
    fn peak_allowance(&self, cx: &Context) -> Option<Watts> {
        self.peak.as_ref()?.allowance(cx.now.wall, self.ledger.mains().base(cx.now.steady, MAIN))
    }
}

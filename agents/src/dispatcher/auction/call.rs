//! One check or call for bids, from the question to the decision.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use mahas_protocol::dispatch::{Bid, Decision, Demand, Order, OrderNumber, OrderStatus, Proposition};
use mahas_protocol::{AgentId, Clauses, Context, Instant, Mechanism, Message, Phrased, Phrases, Topic, Words};
use serde::Serialize;

use crate::dispatcher::intake::clipped;
use crate::dispatcher::ledger::Ledger;
use crate::phrases::{OrderReason, Refusal};

/// How many of the lowest bids an order lists.
const MOST_BIDS_SHOWN: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    Check,
    Bids,
}

pub(super) enum Outcome {
    /// With the bidders that objected, which the call for bids leaves out.
    Passed(BTreeSet<AgentId>),
    /// Awarded or rejected.
    Settled,
    Declined,
    /// No bid, and someone said nothing.
    Unanswered,
}

enum Answer {
    Silence,
    Valid,
    Cost(f64),
    No(Option<Words>),
}

pub(super) struct Call {
    pub negotiation: u64,
    pub closes: Instant,
    phase: Phase,
    /// All that offered the service when it opened.
    bidders: BTreeSet<AgentId>,
    answers: BTreeMap<AgentId, Answer>,
}

impl Call {
    pub fn open(
        cx: &mut Context,
        phase: Phase,
        negotiation: u64,
        order: &Order,
        asked: BTreeSet<AgentId>,
        bidders: BTreeSet<AgentId>,
        closes: Instant,
    ) -> Self {
        let order = order.clone();
        let demand = match phase {
            Phase::Check => Demand::Check { negotiation, order },
            Phase::Bids => Demand::Request { negotiation, order },
        };
        cx.publish(Topic::Demand(Mechanism::Dispatch, AgentId::dispatcher()), &demand);
        Self {
            negotiation,
            closes,
            phase,
            bidders,
            answers: asked.into_iter().map(|id| (id, Answer::Silence)).collect(),
        }
    }

    pub fn asked(&self) -> impl Iterator<Item = &AgentId> {
        self.answers.keys()
    }

    /// Every agent hears the question, but only the answers of those who were meant count.
    pub fn note_answer(&mut self, id: &AgentId, proposition: Proposition, phrases: &Phrases) {
        let Some(answer) = self.answers.get_mut(id) else { return };
        *answer = match (self.phase, proposition) {
            (Phase::Check, Proposition::Verdict { valid: true, .. }) => Answer::Valid,
            (Phase::Bids, Proposition::Propose { cost: Some(cost), .. }) => Answer::Cost(cost),
            (Phase::Check, Proposition::Verdict { reason, .. })
            | (Phase::Bids, Proposition::Propose { reason, .. }) => {
                Answer::No(reason.map(|english| phrases.words(english)))
            }
            _ => return,
        };
    }

    /// A bid leaves with its bidder; a no stands.
    pub fn forget(&mut self, id: &AgentId) {
        if !matches!(self.answers.get(id), Some(Answer::No(_))) {
            self.answers.remove(id);
        }
    }

    pub fn is_over(&self, now: Instant) -> bool {
        now >= self.closes || !self.has_silence()
    }

    fn has_silence(&self) -> bool {
        self.answers.values().any(|answer| matches!(answer, Answer::Silence))
    }

    pub fn decide(self, ledger: &mut Ledger, number: OrderNumber, now: Timestamp) -> Outcome {
        match self.phase {
            Phase::Check => self.judge(ledger, number, now),
            Phase::Bids => self.award(ledger, number, now),
        }
    }

    /// A checker that also offers the service speaks only for itself, since its rivals may be of another kind.
    fn judge(self, ledger: &mut Ledger, number: OrderNumber, now: Timestamp) -> Outcome {
        let objecting = self.answers.iter().filter(|(_, answer)| matches!(answer, Answer::No(_)));
        let objectors: BTreeSet<_> = objecting.map(|(id, _)| id.clone()).collect();
        let leaves_a_bidder = objectors.is_subset(&self.bidders) && objectors.len() < self.bidders.len();
        if objectors.is_empty() || leaves_a_bidder {
            return Outcome::Passed(objectors);
        }
        ledger.set_status(number, OrderStatus::Rejected, Some(self.objections()), now);
        Outcome::Settled
    }

    fn award(mut self, ledger: &mut Ledger, number: OrderNumber, now: Timestamp) -> Outcome {
        let mut bids = self.bids();
        let Some(winner) = bids.first().map(|bid| bid.agent.clone()) else {
            let reason = if self.answers.is_empty() { Words::of(OrderReason::BiddersLeft) } else { self.objections() };
            ledger.set_status(number, OrderStatus::Queued, Some(reason), now);
            self.refuse_all(ledger, &Refusal::NoBid);
            return if self.has_silence() { Outcome::Unanswered } else { Outcome::Declined };
        };
        let reason = match bids.len() {
            1 => OrderReason::OnlyBid { winner: winner.clone() },
            count => OrderReason::LowestBid { winner: winner.clone(), count },
        };
        bids.truncate(MOST_BIDS_SHOWN);
        ledger.edit(number, now, |order| (order.agent, order.bids) = (Some(winner.clone()), bids));
        ledger.set_status(number, OrderStatus::Awarded, Some(Words::of(reason)), now);
        if let Some(order) = ledger.get(number).cloned() {
            tell(ledger, &winner, &Decision::Accept { negotiation: self.negotiation, order: Box::new(order) });
        }
        self.answers.remove(&winner);
        self.refuse_all(ledger, &Refusal::AwardedTo { winner });
        Outcome::Settled
    }

    /// Lowest first. Ties go to the lower id, so the order in which bids arrive cannot change the result.
    fn bids(&self) -> Vec<Bid> {
        let bid = |(agent, answer): (&AgentId, &Answer)| match *answer {
            // Adding zero turns -0 into 0, which would otherwise sort apart.
            Answer::Cost(cost) => Some(Bid { agent: agent.clone(), cost: cost + 0.0 }),
            _ => None,
        };
        let mut bids: Vec<_> = self.answers.iter().filter_map(bid).collect();
        bids.sort_by(|one, other| one.cost.total_cmp(&other.cost));
        bids
    }

    fn objections(&self) -> Words {
        let said = self.answers.iter().filter_map(|(id, answer)| match answer {
            Answer::No(Some(why)) => Some(OrderReason::Objects { agent: id.clone(), why: why.clone() }),
            Answer::No(None) => Some(OrderReason::SaidNo { agent: id.clone() }),
            Answer::Silence if self.phase == Phase::Bids => Some(OrderReason::Silent { agent: id.clone() }),
            _ => None,
        });
        clipped(OrderReason::Objections { objections: Clauses(said.collect()) })
    }

    /// A check commits nobody to anything, so it needs no decision.
    pub fn refuse_all(&self, ledger: &mut Ledger, reason: &Refusal) {
        for (id, answer) in self.answers.iter().filter(|_| self.phase == Phase::Bids) {
            let reason = if matches!(answer, Answer::Silence) { &Refusal::NoAnswer } else { reason };
            let refusal = Decision::Refuse { negotiation: self.negotiation, reason: reason.to_string() };
            tell(ledger, id, &Phrased::new(refusal, [reason]));
        }
    }
}

fn tell(ledger: &mut Ledger, id: &AgentId, decision: &impl Serialize) {
    ledger.send_afterwards(Message::json(Topic::Decision(Mechanism::Dispatch, id.clone()), decision));
}

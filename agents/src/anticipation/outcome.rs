//! Turns the solver's answer into decisions, the published plan and the planner's status.

use std::collections::BTreeMap;

use mahas_planner::{Problem, Share, Solution};
use mahas_protocol::anticipation::{AgentPlan, Decision, Plan, Proposal, Setpoints, StorePlan};
use mahas_protocol::control::WishKind;
use mahas_protocol::emergency::Renegotiation;
use mahas_protocol::status::Status;
use mahas_protocol::{
    AgentId, Context, Doing, Fixed, Mechanism, Money, Phrased, Phrases, Price, Topic, Watts, hours_between,
};

use super::foresight::Foresight;
use super::problem::counted;
use super::slots::rounded;
use super::{Planner, Round};
use crate::phrases::{Reason, Refusal};
use crate::resource::limits::MAIN;

impl Planner {
    /// Whether asking again, lower, could find room for an option that was refused.
    pub(super) fn needs_another_round(&self, round: &Round, solution: &Solution) -> bool {
        let refused = |(proposal, share): (&Proposal, &Share)| {
            !proposal.options.is_empty() && !proposal.must_run && share.option.is_none()
        };
        self.rules.attempted(round.round) > 0.0
            && round.proposals.values().any(|proposal| !super::is_complete(proposal))
            && round.proposals.values().zip(&solution.shares).any(refused)
    }

    pub(super) fn announce(&mut self, cx: &mut Context, round: &Round, problem: Problem, mut solution: Solution) {
        // They are as large as the plan that is about to be made.
        drop(problem.offers);
        let negotiation = round.negotiation;
        let marginal_price: Vec<Price> = solution.marginal_price.iter().map(|price| rounded(price.0)).collect();
        let (mut agents, mut unmet) = (BTreeMap::new(), Vec::new());
        let levels = solution.shares.iter_mut().flat_map(|share| &mut share.level);
        levels.for_each(|level| *level = (*level * 1000.0).round() / 1000.0);
        let mut other_shares = solution.shares.split_off(round.proposals.len()).into_iter();
        self.chosen.clear();
        for ((id, proposal), share) in round.proposals.iter().zip(&mut solution.shares) {
            share.option = share.option.map(|option| counted(proposal, self.rules.attempted(round.round))[option]);
            let other_stores: Vec<StorePlan> = (other_shares.by_ref().take(proposal.other_stores.len()))
                .map(|other| StorePlan { power_w: other.power, level: other.level })
                .collect();
            let powers = || std::iter::once(&share.power).chain(other_stores.iter().map(|other| &other.power_w));
            let total: Vec<Watts> =
                (0..round.slots.len()).map(|slot| powers().map(|power| power[slot]).sum()).collect();
            if !proposal.must_run {
                self.chosen.insert(id.clone(), powers().cloned().collect());
            }
            let mut phrases = Phrases::default();
            let payload = if share.option.is_none() && !proposal.options.is_empty() && !proposal.must_run {
                Decision::Refuse { negotiation, reason: phrases.add(Refusal::NothingFits) }
            } else {
                Decision::Accept(Setpoints {
                    negotiation,
                    power_w: total.clone(),
                    other_stores,
                    option: share.option,
                    level: share.level.clone(),
                    grid_w: solution.grid.clone(),
                    marginal_price: marginal_price.clone(),
                })
            };
            cx.publish(Topic::Decision(Mechanism::Anticipation, id.clone()), &Phrased { payload, phrases });
            let relaxable = self.present.get(id).is_some_and(|presence| presence.takes(WishKind::Relax));
            unmet.extend(
                Foresight { home: &self.home, slots: &round.slots, agent: id, proposal, share, relaxable }.constraint(),
            );
            agents.insert(id.clone(), agent_plan(proposal, share, total));
        }
        let plan = Plan {
            negotiation,
            made: cx.now.wall,
            limit_w: problem.slots.iter().map(|slot| self.limits_in(slot)[MAIN]).collect(),
            slots: problem.slots,
            base_w: problem.base,
            grid_w: solution.grid,
            cost: Money((solution.bill.0 * 100.0).round() / 100.0),
            peak_w: solution.peak,
            agents,
        };
        cx.retain(Topic::Plan, &plan);
        self.plan = Some(Plan { agents: BTreeMap::new(), ..plan });
        if let Some(asked) = self.questions.update(cx.now.steady, unmet) {
            let question = asked.map(|constraints| Decision::Renegotiate(Renegotiation { negotiation, constraints }));
            cx.publish(Topic::Decision(Mechanism::Anticipation, AgentId::user()), &question);
        }
    }

    pub(super) fn report(&self, cx: &mut Context) {
        let reason = self.plan.as_ref().map_or(Reason::NoPlanYet, |plan| {
            let prices = match plan.slots.iter().position(|slot| slot.estimated) {
                None => Reason::PricesKnown,
                Some(0) => Reason::PricesEstimated,
                Some(first) => Reason::PricesEstimatedFrom { clock: self.home.time_of_day(plan.slots[first].start) },
            };
            let hours = plan.slots.last().map_or(0.0, |last| hours_between(plan.made, last.end));
            Reason::PlanCosts { hours: Fixed(hours), cost: self.home.amount(plan.cost) }.and(prices)
        });
        let mut status = Status::saying(Doing::Planning, reason, &self.alarms);
        status.payload.peak_w = self.plan.as_ref().and_then(|plan| plan.peak_w);
        self.questions.list_in(&mut status);
        cx.retain(Topic::Status(AgentId::planner()), &status);
    }
}

fn agent_plan(proposal: &Proposal, share: &Share, power_w: Vec<Watts>) -> AgentPlan {
    let store = proposal.store.as_ref();
    let comfort = store.and_then(|store| store.owners_comfort.as_ref().or(store.comfort.as_ref()));
    AgentPlan {
        power_w,
        level: share.level.clone(),
        unit: store.map(|store| store.unit.clone()).unwrap_or_default(),
        comfort: comfort.map_or(Vec::new(), |comfort| (0..share.level.len()).map(|slot| comfort.at(slot)).collect()),
    }
}

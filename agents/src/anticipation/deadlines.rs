//! Orders that a plan shows will be late: by how much, why, and what the owner could settle for.

use std::time::Duration;

use jiff::{RoundMode, SignedDuration, Timestamp, TimestampRound, Unit};
use mahas_protocol::anticipation::{Due, Goal, Store};
use mahas_protocol::dispatch::Change;
use mahas_protocol::emergency::{Constraint, WayOut};
use mahas_protocol::{Fixed, InHours, Kwh, Phrased, Satisfaction, Watts, When, hours_between};

use super::foresight::Foresight;
use crate::phrases::{Remedy, Unmet};
use crate::questions::by_change;

/// A smaller shortfall, in the store's unit, would be shown as 0.0.
const LEAST_SHORTFALL: f64 = 0.05;
/// A plan is no surer than this share of the way to a goal.
const PLAN_ERROR: f64 = 0.01;
/// A new deadline leaves this much in hand, so that the owner is not asked twice.
const SPARE_TIME: Duration = Duration::from_mins(30);
/// A deadline further off than this is no answer to an order for today.
const LONGEST_DELAY: Duration = Duration::from_hours(24);
/// The pace after a missed goal is judged by this much time before it.
const PACE_WINDOW: Duration = Duration::from_hours(2);
const ROUND_MINUTES: i64 = 15;

impl Foresight<'_> {
    /// A list of options of which none is in time, or none fits.
    pub(super) fn unplaced(&self) -> Option<Phrased<Constraint>> {
        let listed = !self.proposal.options.is_empty() && !self.proposal.must_run;
        let satisfaction =
            self.share.option.map_or(Satisfaction::ZERO, |option| self.proposal.options[option].satisfaction);
        if !listed || satisfaction > Satisfaction::ZERO {
            return None;
        }
        let Some(last) = self.share.power.iter().rposition(|&power| power > Watts::ZERO) else {
            return self.unmet(0, satisfaction, Unmet::NothingFits, Vec::new());
        };
        let problem = match self.proposal.order {
            Some(due) => Unmet::OrderLate { order: due.number, when: self.when(due.finish_by) },
            None => Unmet::Late,
        };
        let later = self.proposal.order.and_then(|due| self.later(due, self.slots[last].end));
        self.unmet(0, satisfaction, problem, later.into_iter().collect())
    }

    /// The first order that will be short at its deadline. A goal's level includes those of the orders ahead of it.
    pub(super) fn missed_goal(&self, store: &Store) -> Option<Phrased<Constraint>> {
        let orders: Vec<Due> = self.proposal.order.iter().chain(&self.proposal.later_orders).copied().collect();
        let start = *store.levels.first()?;
        let (index, (&due, goal), missing) =
            orders.iter().zip(&store.goals).enumerate().find_map(|(index, (due, goal))| {
                let missing = self.missing_at(start, goal, due.finish_by);
                (missing > LEAST_SHORTFALL.max(PLAN_ERROR * (goal.level - start))).then_some((
                    index,
                    (due, goal),
                    missing,
                ))
            })?;
        let ahead = index.checked_sub(1).map(|before| (orders[before], store.goals[before].level - start));
        let (unit, when) = (store.unit.clone(), self.when(due.finish_by));
        let mut problem = Unmet::OrderShort { order: due.number, missing: Fixed(missing), unit: unit.clone(), when };
        if let Some((other, amount)) = ahead {
            problem = Unmet::AfterOrder { short: Box::new(problem), amount: Fixed(amount), unit, order: other.number };
        }
        if index > 1 {
            problem = Unmet::AndThoseAhead { after: Box::new(problem) };
        }
        let later = self.reached_at(store, goal).and_then(|end| self.later(due, end));
        self.unmet(goal.slot, Satisfaction::ZERO, problem, later.into_iter().chain(less(due, missing)).collect())
    }

    /// A goal lies at the end of a slot and often early on purpose, so the time up to the deadline counts too.
    fn missing_at(&self, start: f64, goal: &Goal, deadline: Timestamp) -> f64 {
        let hours = hours_between(self.slots[goal.slot].end, deadline.max(self.slots[0].start));
        let missing = goal.level - self.share.level[goal.slot];
        if missing <= 0.0 { missing } else { missing - self.pace(start, goal) * hours }
    }

    /// The level's rise per hour before a goal, which is all that the limits allow if that goal is missed.
    fn pace(&self, start: f64, goal: &Goal) -> f64 {
        let end = self.slots[goal.slot].end;
        let first =
            self.slots.partition_point(|slot| hours_between(slot.start, end) > PACE_WINDOW.in_hours()).min(goal.slot);
        let before = first.checked_sub(1).map_or(start, |earlier| self.share.level[earlier]);
        (self.share.level[goal.slot] - before).max(0.0) / hours_between(self.slots[first].start, end)
    }

    /// When a missed goal's level could be reached, if that can be told.
    fn reached_at(&self, store: &Store, goal: &Goal) -> Option<Timestamp> {
        let planned = self.share.level.iter().position(|&level| level >= goal.level - LEAST_SHORTFALL);
        let hours = (goal.level - self.share.level[goal.slot]) / self.pace(store.levels[0], goal);
        // The sun does not keep its pace.
        let steady = hours < LONGEST_DELAY.in_hours() && store.flows.iter().all(|flow| !flow.surplus_only);
        let at_pace = steady.then(|| after(self.slots[goal.slot].end, hours.max(0.0))).flatten();
        at_pace.into_iter().chain(planned.map(|slot| self.slots[slot].end)).min()
    }

    /// Moves the deadline to a round time a little after `end`.
    fn later(&self, due: Due, end: Timestamp) -> Option<Phrased<WayOut>> {
        let upwards = TimestampRound::new().smallest(Unit::Minute).increment(ROUND_MINUTES).mode(RoundMode::Ceil);
        let finish_by = after(end.max(due.finish_by), SPARE_TIME.in_hours())?.round(upwards).ok()?;
        let change = Change { number: due.number, finish_by: Some(finish_by), energy_kwh: None };
        (hours_between(due.finish_by.max(self.slots[0].start), finish_by) <= LONGEST_DELAY.in_hours())
            .then(|| by_change(Remedy::FinishBy { when: self.when(finish_by) }, change))
    }

    fn when(&self, time: Timestamp) -> When {
        self.home.when(time, self.slots[0].start)
    }
}

/// Keeps the deadline, and asks for the whole kWh that fit before it.
fn less(due: Due, missing: f64) -> Option<Phrased<WayOut>> {
    let energy = Kwh((due.energy_kwh?.0 - missing).floor());
    let change = Change { number: due.number, finish_by: None, energy_kwh: Some(energy) };
    (energy.0 > 0.0).then(|| by_change(Remedy::SettleFor { energy }, change))
}

fn after(time: Timestamp, hours: f64) -> Option<Timestamp> {
    time.checked_add(SignedDuration::try_from_secs_f64(hours * 3600.0).ok()?).ok()
}

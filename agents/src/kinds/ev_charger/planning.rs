//! A charger's part in the plan: what it proposes, what it bids, and how it follows the answer.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use mahas_protocol::anticipation::{self, Due, Goal, MOST_GOALS, Series, Slot, Store, StoreFlow};
use mahas_protocol::dispatch::Order;
use mahas_protocol::{InHours, Money, Price, Watts, hours_between};

use super::car::CHARGING;
use super::{Charger, Purpose, Task, is_absent, total_kwh};
use crate::equipment::{AcceptedPlan, BALANCED, CATCH_UP_TIME, Situation, expectation, storing};
use crate::phrases::Refusal;
use crate::rounding::ALL_BUT_ROUNDING;

/// Its usual charging is planned for only this far ahead; nearer than that, there would be a car by now.
const NOTICE: Duration = Duration::from_hours(6);
/// A planned power below this share of the least is the solver's dust.
const PLANNED_SHARE: f64 = 0.03;
/// In euros. Prices this close are the same.
const SAME_PRICE: f64 = 0.002;
/// A missing kWh costs so many times the dearest price.
const SHORTFALL_FACTOR: f64 = 20.0;
/// One ampere is not worth a write.
const NEAR_STEPS: f64 = 1.5;
/// The share of the time beyond the plan in which power is sure to be free and cheap.
const COUNTED_ON_LATER: f64 = 0.25;
/// Just above the cheapest price, so that it is bought then.
const LATE_WORTH: f64 = 1.05;
/// A night, for pricing an order that names none.
const USUAL_DEADLINE: SignedDuration = SignedDuration::from_hours(12);
/// Of the usual price: enough to break a tie between chargers.
const DOUBT_SHARE: f64 = 0.02;

/// The dearest price at which the plan has it charge, from slot `first` on.
fn dearest_planned(plan: &AcceptedPlan, first: usize, least: Watts) -> Option<f64> {
    let planned = (first..plan.slots.len()).filter(|&slot| plan.power(slot) > least.scaled(PLANNED_SHARE));
    planned.map(|slot| plan.setpoints.marginal_price[slot].0).max_by(f64::total_cmp)
}

fn is_daylight(slot: &Slot) -> bool {
    slot.solar_share.or(slot.irradiance_w_m2) > Some(0.0)
}

impl Charger {
    /// What has flowed since the plan in hand was proposed, from which that plan's level counts.
    fn kwh_into(&self, plan: &AcceptedPlan) -> Option<f64> {
        let (_, then) = self.proposed.iter().flatten().find(|(start, _)| *start == plan.slots[0].start)?;
        Some(self.kwh - then)
    }

    /// Whether a surplus is better taken than sold, with the car charged later.
    pub(super) fn does_surplus_pay(&self, situation: &Situation) -> bool {
        situation.planned().is_none_or(|(plan, slot)| {
            let later = dearest_planned(plan, slot, self.range(situation).least);
            later.is_none_or(|price| plan.slots[slot].export.0 <= price + SAME_PRICE * situation.home.euro().0)
        })
    }

    /// The offer that keeps to the plan, with few starts and few changes. `None` without a plan.
    pub(super) fn by_plan(&self, situation: &Situation) -> Option<Watts> {
        let ((plan, slot), range) = (situation.planned()?, self.range(situation));
        let behind_kwh = plan.level_at(slot, situation.now.wall)? - self.kwh_into(plan)?;
        let (planned, least) = (plan.power(slot), self.car.takes(range.least));
        let held = if self.wish.purpose == Purpose::Plan { self.wish.offer } else { Watts::ZERO };
        let (is_planned, swing_kwh) =
            (planned > least.scaled(PLANNED_SHARE), least.kw() * CATCH_UP_TIME.in_hours() / 2.0);
        // Running ahead of the plan is free while it has later charging at no lower a price.
        let price = plan.slots[slot].import.0.max(plan.setpoints.marginal_price[slot].0);
        let is_cheap = dearest_planned(plan, slot + 1, least)
            .is_some_and(|later| price <= later + SAME_PRICE * situation.home.euro().0);
        let runs = match held > Watts::ZERO {
            true => is_cheap || is_planned && behind_kwh > -swing_kwh,
            false if planned >= least => is_cheap || behind_kwh > -swing_kwh / 2.0,
            false => is_planned && (is_cheap || behind_kwh > swing_kwh),
        };
        // A battery that cannot be held covers the car. It loses nothing to a true surplus, and least to a short charge.
        let is_sunny = plan.setpoints.grid_w[slot] <= BALANCED && is_daylight(&plan.slots[slot]);
        if !runs || situation.has_unsteered_battery && is_sunny {
            return Some(Watts::ZERO);
        }
        if situation.has_unsteered_battery && situation.balance.is_some_and(|(house, _)| house.storage_w < -CHARGING) {
            return Some(range.most);
        }
        let power = planned + Watts::from_kw(behind_kwh / CATCH_UP_TIME.in_hours());
        let offer = if planned >= self.pace(situation).scaled(ALL_BUT_ROUNDING) {
            range.most
        } else {
            self.car.offer_for(power)
        };
        let is_near = offer < range.most && (offer - held).abs() <= range.step.scaled(NEAR_STEPS);
        let stays = held > Watts::ZERO && (is_near || offer < held && is_cheap && !plan.is_crowded(slot));
        Some(range.round_down(if stays { held } else { offer }))
    }

    /// By how many kWh the plan leaves it short at a time, beyond what its spare time can make up.
    pub(super) fn planned_shortfall(&self, situation: &Situation, by: Timestamp, kwh: f64) -> Option<f64> {
        let (plan, _) = situation.planned()?;
        let level = plan.setpoints.level.get(plan.slots.partition_point(|slot| slot.end < by))?;
        Some(kwh.min(self.proposed_kwh) + self.kwh_into(plan)? - level - self.pace(situation).kw() * self.spare_hours())
    }

    pub(super) fn proposal(&mut self, situation: &Situation, slots: &[Slot]) -> anticipation::Proposal {
        let (tasks, pace, start) = (self.tasks(situation), self.pace(situation), slots[0].start);
        self.proposed = [Some((start, self.kwh)), self.proposed[0]];
        self.proposed_kwh = total_kwh(&tasks);
        let minimum_kwh = self.minimum_kwh(situation);
        let is_full = self.car.is_unwilling() && tasks.iter().all(|task| task.order.is_none());
        if tasks.is_empty() && minimum_kwh <= 0.0 || is_full {
            return self.expected(situation, slots);
        }
        let dearest = slots.iter().map(|slot| slot.import.0).fold(situation.home.usual_price().0, f64::max);
        let worth = Money(SHORTFALL_FACTOR * dearest);
        let after = |kwh: f64, hours: f64| start + SignedDuration::from_secs_f64(3600.0 * (kwh / pace.kw() + hours));
        let goal = |task: &Task| {
            let by = task.by.unwrap_or_else(|| after(task.kwh, 1.0));
            let in_time =
                slots.partition_point(|slot| hours_between(slot.end, by) >= self.spare_hours() * ALL_BUT_ROUNDING);
            // What can be charged after the horizon need not be planned before it.
            let beyond = (hours_between(slots[slots.len() - 1].end, by) - self.spare_hours()).max(0.0)
                * pace.kw()
                * COUNTED_ON_LATER;
            Goal { slot: in_time.saturating_sub(1), level: task.kwh - beyond, worth }
        };
        let at_once = (minimum_kwh > 0.0).then(|| {
            let slot = slots.partition_point(|slot| slot.end < after(minimum_kwh, 0.0)).min(slots.len() - 1);
            Goal { slot, level: minimum_kwh, worth }
        });
        let surplus_only = self.is_surplus_only(situation);
        let plugged = situation.plugged_in().trusted() != Some(false);
        let most = |(index, slot): (usize, &Slot)| {
            situation.available_at(slot.start).min(pace).scaled(f64::from(plugged || index > 0))
        };
        let flow = StoreFlow::new(slots.iter().enumerate().map(most).collect(), vec![Series::Constant(1.0)]);
        let cheapest = slots.iter().map(|slot| slot.import.0).fold(dearest, f64::min);
        let store = Store {
            levels: vec![0.0],
            unit: "kWh".into(),
            flows: vec![StoreFlow {
                surplus_only: surplus_only && at_once.is_none(),
                on_off: !situation.takes_any_power(),
                ..flow
            }],
            max: Some(if surplus_only && at_once.is_some() { minimum_kwh } else { self.proposed_kwh.max(minimum_kwh) }),
            goals: tasks.iter().map(goal).chain(at_once).take(MOST_GOALS).collect(),
            // Energy that is late is still wanted.
            end_value: vec![Money(cheapest.max(0.0) * LATE_WORTH)],
            ..Store::default()
        };
        let mut due = tasks.iter().take(MOST_GOALS).map_while(|task| {
            Some(Due { number: task.order?.number, finish_by: task.by?, energy_kwh: task.order?.terms.energy_kwh })
        });
        anticipation::Proposal { order: due.next(), later_orders: due.collect(), ..storing(store) }
    }

    /// With nothing to plan: a boost, and later its usual charging.
    fn expected(&self, situation: &Situation, slots: &[Slot]) -> anticipation::Proposal {
        let runs = !is_absent(situation) && !self.car.is_unwilling();
        let power = |(usual, slot): (Watts, &Slot)| match hours_between(slots[0].start, slot.start) {
            _ if runs && situation.is_boosted_at(slot.middle()) => self.pace(situation),
            ahead if ahead >= NOTICE.in_hours() => usual,
            _ => Watts::ZERO,
        };
        let mut usual = self.habit.expected(situation, slots, Watts::ZERO);
        // A charge that may come can be spread, so the guess must not buy a higher peak.
        if situation.has_capacity_tariff {
            let kwh: f64 = usual.iter().zip(slots).map(|(power, slot)| power.kw() * slot.hours()).sum();
            usual.fill(Watts::from_kw(kwh / slots.iter().map(Slot::hours).sum::<f64>()));
        }
        expectation(usual.into_iter().zip(slots).map(power).collect())
    }

    pub(super) fn cost_of(&self, situation: &Situation, order: &Order) -> Result<Money, Refusal> {
        let (now, kwh, pace) = (situation.now.wall, order.terms.energy_kwh.unwrap_or_default().0, self.pace(situation));
        let queued = self.orders.open(situation).len();
        if queued >= MOST_GOALS {
            return Err(Refusal::TooManyOrders { most: MOST_GOALS });
        }
        let deadline: Timestamp = order.terms.finish_by.unwrap_or(now + USUAL_DEADLINE);
        // Awards that no plan holds yet come first.
        let unplanned =
            (total_kwh(&self.tasks(situation)) - situation.planned().map_or(0.0, |_| self.proposed_kwh)).max(0.0);
        let Price(usual) = situation.home.usual_price();
        let cost = |kwh: f64| match situation.planned() {
            Some((plan, _)) => plan.cost_of_more(now, deadline, kwh, pace),
            None => usual * (kwh + (kwh - hours_between(now, deadline) * pace.kw()).max(0.0)),
        };
        // At the same price, a free charger with a car on it is the better one.
        let doubts = queued + 10 * usize::from(is_absent(situation));
        Ok(Money(cost(unplanned + kwh) - cost(unplanned) + DOUBT_SHARE * usual * kwh * doubts as f64))
    }
}

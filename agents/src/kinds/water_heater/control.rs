//! When a tank's heater is given power, and why.

use std::time::Duration;

use jiff::Timestamp;
use mahas_protocol::anticipation::Slot;
use mahas_protocol::emergency::{Proposal, Trouble};
use mahas_protocol::{Celsius, Doing, InHours, Kelvin, Phrased, Watts, hours_between};

use super::{ELEMENT_HYSTERESIS_K, Tank};
use crate::equipment::{
    AcceptedPlan, CATCH_UP_TIME, Description, HEAD_START, LEAST_SHARE, NEARLY, Situation, doing, ladder, offer_of,
    with_trouble,
};
use crate::hot_water::{HYGIENE_C, LAST_MARGIN, State};
use crate::phrases::{Kept, Reason, Side, Unmet};
use crate::precedence::Precedence;
use crate::questions::{by_relaxing_now, trouble};
use crate::rounding::tenths;

/// Half the swing of a thermostat.
pub const TOLERANCE_K: Kelvin = Kelvin(0.8);
/// An option's satisfaction is that of the tap this far ahead.
const OUTLOOK: Duration = Duration::from_mins(10);
/// No run is begun for less.
const SHORTEST_ELEMENT_RUN: Duration = Duration::from_mins(3);
const SHORTEST_COMPRESSOR_RUN: Duration = Duration::from_mins(15);
/// A run also does what is planned for this long ahead at no lower price, which saves starts.
const GATHERED_WITHIN: Duration = Duration::from_mins(90);
/// A price that is lower by this share within this time is worth leaving a tank half full for.
const WORTH_WAITING_SHARE: f64 = 0.15;
const LONGEST_WAIT: Duration = Duration::from_hours(5);
/// Prices this close are the same.
const SAME_PRICE: f64 = 0.02;
/// The smallest difference that two satisfactions can have.
const LEAST_URGENCY: f64 = 0.01;
/// Water that is this much above what the tap needs stays useful for half a day.
const USEFUL_K: Kelvin = Kelvin(4.0);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Why {
    Boost,
    Hygiene,
    /// The tap is about to be too cool.
    Short,
    /// There is no plan, or no price to plan by.
    Thermostat,
    Plan,
    /// Half-heated water is of no use to a layered tank's tap.
    Finishing,
    /// Without a probe, its own thermostat knows best whenever power is cheapest.
    Cheapest,
    /// It was found on, and its probe has not spoken yet.
    AsFound,
}

impl Why {
    fn precedence(self) -> Precedence {
        match self {
            Self::Hygiene => Precedence::Hygiene,
            Self::Boost => Precedence::Boost,
            Self::Short => Precedence::Comfort,
            Self::Thermostat | Self::Plan | Self::Finishing | Self::AsFound => Precedence::Plan,
            Self::Cheapest => Precedence::Opportunity,
        }
    }
}

/// Whether no slot of the coming day is cheaper than `slot`, and whether none is dearer.
fn rank(plan: &AcceptedPlan, slot: usize) -> (bool, bool) {
    let price = |slot: usize| plan.setpoints.marginal_price[slot].0;
    let within_a_day = |&later: &usize| hours_between(plan.slots[slot].start, plan.slots[later].start) < 24.0;
    let differences = || (slot..plan.slots.len()).take_while(within_a_day).map(|later| price(later) - price(slot));
    let same = SAME_PRICE * price(slot).abs();
    (differences().all(|dearer_by| dearer_by >= -same), differences().all(|dearer_by| dearer_by <= same))
}

fn is_cheaper_soon(plan: &AcceptedPlan, slot: usize) -> bool {
    let price = |slot: usize| plan.setpoints.marginal_price[slot].0;
    let soon =
        |&later: &usize| hours_between(plan.slots[slot].start, plan.slots[later].start) < LONGEST_WAIT.in_hours();
    (slot..plan.slots.len())
        .take_while(soon)
        .any(|later| price(later) < price(slot) - WORTH_WAITING_SHARE * price(slot).abs())
}

impl Tank {
    /// The hottest that it is heated now, as far as that is ours to say.
    fn ceiling_c(&self, situation: &Situation) -> f64 {
        let high = self.water.bands.now(situation).high;
        if self.learned.hygiene.is_planned() { high.max(self.hot_c(situation)) } else { high }
    }

    /// Where a layered tank's run may end. Where the estimate is poor and waiting gains nothing, that is when its
    /// thermostat has opened.
    pub(super) fn useful_c(&self, situation: &Situation) -> f64 {
        let needed_c = self.water.bands.now(situation).low.max(self.water.element_below_c.unwrap_or(0.0));
        let can_wait = situation.planned().is_some_and(|(plan, slot)| is_cheaper_soon(plan, slot));
        let useful_c = if self.is_blind(situation) && self.water.is_erratic() && !can_wait {
            f64::INFINITY
        } else {
            needed_c + USEFUL_K.0
        };
        useful_c.min(self.ceiling_c(situation)).min(self.most_c(situation))
    }

    fn is_at_ceiling(&self, situation: &Situation, state: State) -> bool {
        let rested = if situation.running { 0.0 } else { TOLERANCE_K.0 };
        let ceiling_c = self.ceiling_c(situation);
        if self.is_blind(situation) {
            // An estimate does not overrule the heater's own thermostat, unless the owner wants less than that gives.
            return ceiling_c < self.most_c(situation) && state.heated_c >= ceiling_c - rested;
        }
        state.heated_c >= ceiling_c.min(self.most_c(situation) + TOLERANCE_K.0) - rested
            || state.heated_c >= self.most_c(situation) - TOLERANCE_K.0
                && (self.heater.is_satisfied() || !situation.running)
    }

    pub(super) fn need(&self, situation: &Situation) -> Option<(Why, Watts)> {
        let (now, full_power) = (situation.now.wall, |why| Some((why, situation.rating)));
        let Some(state) = self.water.state() else {
            let may_be_on = situation.device.setting.is_none_or(|setting| setting.high_w > Watts::ZERO);
            return full_power(Why::AsFound).filter(|_| may_be_on || situation.is_boosted());
        };
        if self.cycle(situation).is_some_and(|cycle| self.learned.hygiene.is_urgent(now, cycle)) {
            return full_power(Why::Hygiene);
        }
        if self.is_at_ceiling(situation, state) {
            return None;
        }
        let (blind, away) = (self.is_blind(situation), situation.is_away_at(now));
        let swing_k = if situation.running { 2.0 * TOLERANCE_K.0 } else { 0.0 };
        let in_hand_k = |time, share| self.water.in_hand_k(situation, time, share, self.most_c(situation)) - swing_k;
        if situation.is_boosted() {
            let cool = blind || state.heated_c - swing_k < self.water.bands.now(situation).low;
            return full_power(Why::Boost).filter(|_| cool);
        }
        let finishing = full_power(Why::Finishing).filter(|_| self.finishing);
        let Some((plan, slot)) = situation.planned() else {
            let cool = blind && !away || in_hand_k(now, 1.0).min(in_hand_k(now + HEAD_START, 1.0)) < 0.0;
            return full_power(Why::Thermostat).filter(|_| cool).or(finishing);
        };
        let short = if self.water.is_layered() {
            in_hand_k(now, LAST_MARGIN) < 0.0
        } else {
            // A dip that the plan chose is cheaper than its cure, unless only the limit made it choose so.
            let unplanned = plan.level_at(slot, now).is_none_or(|planned| state.mean_c < planned - TOLERANCE_K.0);
            in_hand_k(now, 0.0) < -TOLERANCE_K.0 && (unplanned || plan.is_crowded(slot))
        };
        let (cheapest, dearest) = rank(plan, slot);
        let left_alone = if dearest { Why::Thermostat } else { Why::Cheapest };
        (full_power(Why::Short).filter(|_| short))
            .or(full_power(left_alone).filter(|_| blind && !away && cheapest && dearest))
            .or(self.by_plan(situation, plan, slot).map(|power| (Why::Plan, power)))
            .or(finishing)
            .or(full_power(left_alone).filter(|_| blind && !away && cheapest))
    }

    /// Follows the plan's energy, not its level: taps do not keep to the minute, and the next plan knows of them.
    fn by_plan(&self, situation: &Situation, plan: &AcceptedPlan, slot: usize) -> Option<Watts> {
        let (planned, power, now) = (plan.power(slot), self.heater.power(), situation.now.wall);
        let owed_hours = |until: Timestamp| {
            let hours = |slot: &Slot| hours_between(slot.start, slot.end.min(until)).max(0.0);
            let each = plan.slots.iter().zip(&plan.setpoints.power_w).map(|(slot, watts)| watts.kw() * hours(slot));
            (each.sum::<f64>() - self.kwh_since_plan) / power.kw()
        };
        let duty = planned.kw() / power.kw();
        if situation.takes_any_power() {
            let wanted = (planned + power.scaled(owed_hours(now) / CATCH_UP_TIME.in_hours())).min(situation.rating);
            return (duty >= NEARLY && wanted > Watts::ZERO).then_some(wanted);
        }
        let price = |slot: usize| plan.setpoints.marginal_price[slot].0;
        // Where the limit or the sun decides, the next slot's power is not to be had in this one.
        let free = !plan.is_crowded(slot) && !plan.is_own_power(slot);
        let gathered = |&later: &usize| {
            let soon = hours_between(now, plan.slots[later].start) < GATHERED_WITHIN.in_hours();
            free && soon && price(later) >= price(slot) - SAME_PRICE * price(slot).abs()
        };
        let last = (slot + 1..plan.slots.len()).take_while(gathered).last().unwrap_or(slot);
        let ahead_hours = owed_hours(plan.slots[last].end);
        let shortest = if self.heater.is_heat_pump() {
            SHORTEST_COMPRESSOR_RUN.in_hours()
        } else {
            SHORTEST_ELEMENT_RUN.in_hours()
        };
        let goes_on = situation.running && ahead_hours > 0.0;
        let starts = duty >= NEARLY && owed_hours(now) >= 0.0 && ahead_hours >= shortest;
        (goes_on || starts || duty > 1.0 - NEARLY).then_some(situation.rating)
    }

    pub(super) fn options(&self, situation: &Situation) -> Proposal {
        let without = self.water.satisfaction_after(situation, OUTLOOK.in_hours(), 0.0);
        let Some((why, power)) = self.need(situation) else { return offer_of([(Watts::ZERO, without)]) };
        let still_full = self.water.kwh_to(self.thermostat_c()) < ELEMENT_HYSTERESIS_K.0 * self.water.capacity();
        if self.heater.is_satisfied() || self.heater.was_left_satisfied() && still_full && why != Why::Hygiene {
            // Its thermostat may call at any moment, so the power is free only once the relay is open. Any need gets it.
            return offer_of([(power, 100.0), (Watts::ZERO, 100.0 - LEAST_URGENCY)]);
        }
        let least = if situation.takes_any_power() && why != Why::Hygiene { power.scaled(LEAST_SHARE) } else { power };
        let heat_kw = power.min(self.heater.power()).kw() * self.heat_per_kw();
        let with = self.water.satisfaction_after(situation, OUTLOOK.in_hours(), heat_kw);
        let offer = ladder(power, least, with, without.min(why.precedence().without()));
        with_trouble(offer, (without <= 0.0).then(|| self.trouble(situation)).flatten())
    }

    fn trouble(&self, situation: &Situation) -> Option<Phrased<Trouble>> {
        let (state, wanted) = (self.water.state()?, Celsius(self.water.bands.now(situation).low));
        let problem = match self.tap_reading(situation) {
            Some(level) => Unmet::Temperature { level, wanted },
            None => Unmet::WaterByEstimate { wanted },
        };
        Some(trouble(problem, [by_relaxing_now(&situation.id, wanted.0 - state.equivalent_c, true)]))
    }

    /// The probe's reading, if it is also what the tap gives.
    fn tap_reading(&self, situation: &Situation) -> Option<Celsius> {
        self.reading(situation).filter(|_| !self.water.is_layered())
    }

    fn explain_running(&self, situation: &Situation) -> Reason {
        let band = self.water.bands.now(situation);
        let hygiene =
            self.cycle(situation).is_some_and(|cycle| self.learned.hygiene.is_near(situation.now.wall, cycle));
        let blind = self.is_blind(situation);
        match self.need(situation).map(|(why, _)| why) {
            _ if self.heater.is_satisfied() => Reason::ThermostatSatisfied,
            Some(Why::Boost) if blind => Reason::BoostedToCutOut,
            Some(Why::Boost) => Reason::BoostedTo { edge: Celsius(band.low) },
            Some(Why::Thermostat) if blind => Reason::NoCheaperTime,
            Some(Why::Cheapest) => Reason::WhileCheapest,
            _ if hygiene && blind => Reason::OnToCutOut,
            _ if hygiene => Reason::Legionella { level: HYGIENE_C.0 },
            Some(Why::Finishing) => Reason::HeatingThrough,
            Some(Why::Plan) if situation.planned().is_some_and(|(plan, slot)| plan.is_own_power(slot)) => {
                Reason::OnOwnPower
            }
            Some(Why::Plan) => Reason::OnAtCheapest,
            _ => Reason::OnToKeep { what: Kept::Water, side: Side::Above, edge: Celsius(band.low) },
        }
    }

    fn explain_rest(&self, situation: &Situation) -> Reason {
        let Some((plan, slot)) = situation.planned() else { return Reason::EnoughHotWater };
        match plan.next_run(slot, self.heater.power()) {
            Some(next) if next == slot => Reason::BetweenRuns,
            Some(next) => Reason::OffUntil { wait: plan.explain_wait(&situation.home, slot, next) },
            None => Reason::NoHeatingNeeded,
        }
    }

    pub(super) fn status(&self, situation: &Situation) -> Description {
        let Some(state) = self.water.state() else {
            return match situation.running {
                true => doing(Doing::Heating, Reason::OwnThermostatUnmeasured, 100.0),
                false => doing(Doing::Waiting, Reason::AwaitingTemperature, 100.0),
            };
        };
        let mut reason = if situation.running { self.explain_running(situation) } else { self.explain_rest(situation) };
        if self.tap_reading(situation).is_none()
            && let Some(reserve) = self.water.reserve_in_words(situation)
        {
            reason = reason.and(reserve);
        }
        let band = self.water.bands.now(situation);
        let felt_c = if self.water.is_layered() { state.equivalent_c.min(band.high) } else { state.mean_c };
        let action = if situation.running && !self.heater.is_satisfied() { Doing::Heating } else { Doing::Idle };
        Description {
            level: self.reading(situation).map(|reading| tenths(reading.0)),
            unit: "°C".into(),
            comfort: Some(band),
            week: Some(self.water.bands.week(situation)),
            ..doing(action, reason, band.satisfaction(felt_c).get())
        }
    }
}

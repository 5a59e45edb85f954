//! What a space wants now, by its plan or else as a plain thermostat.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use mahas_protocol::{Celsius, InHours, Kelvin, Watts, emergency, hours_between};

use super::steering::Demand;
use super::{FROST_C, Sight, Space, TOLERANCE_K};
use crate::equipment::{AcceptedPlan, Situation, Thermal, offer_of};
use crate::precedence::{Precedence, set_aside_urgency};

/// No cooling set-point is higher.
const HOTTEST_C: Celsius = Celsius(35.0);
/// A set-point serves this much of the plan.
const LOOK_AHEAD: Duration = Duration::from_hours(1);
/// A shorter pause in the plan is not worth two writes.
const LEAST_PAUSE: Duration = Duration::from_mins(27);
/// Below this share of full power the plan lets the room coast.
const COASTING_DUTY: f64 = 0.1;
/// Above this share it runs flat out.
const FLAT_OUT_DUTY: f64 = 0.9;
/// Without a plan, a compressor is given an hour for each kelvin that the band rises, up to so many hours.
const LONGEST_RECOVERY_HOURS: i64 = 4;
/// A plan that runs flat out, and still falls so far below the band within this time, needs the backup heater.
const OUTMATCHED_K: Kelvin = Kelvin(1.0);
const OUTMATCHED_WITHIN: Duration = Duration::from_hours(10);
/// A thermostat's own cycles take the room this far from the plan.
const OFF_PLAN_K: Kelvin = Kelvin(1.2);
/// So near its dial, a heater is left to its own thermostat.
const NEAR_DIAL_K: Kelvin = Kelvin(0.5);
/// Without a sensor nobody would see a late recovery, so a rising band is met this early.
const UNSEEN_HEAD_START: SignedDuration = SignedDuration::from_mins(90);
/// A heat pump has no power to spare, so it must not stop just short of the plan's peak.
const BEYOND_PEAK_K: Kelvin = Kelvin(0.2);
/// A thermostat that is far from starting still gets power that nobody else wants.
const LEAST_URGENCY: f64 = 0.5;
/// This far above its set-point, a room is already pausing.
const COASTING_K: Kelvin = Kelvin(1.0);
/// The usual way up from a setback.
const RECOVERY_TIME: Duration = Duration::from_hours(2);

impl Space {
    /// This space's part of the planned power, as a share of full power.
    pub(super) fn duty(&self, plan: &AcceptedPlan, slot: usize) -> f64 {
        plan.first_store_power(slot).as_f64() / self.full_power().as_f64()
    }

    pub(super) fn is_airing(situation: &Situation, thermal: &Thermal) -> bool {
        situation.is_window_open() && thermal.level > FROST_C.0
    }

    pub(super) fn is_off_plan(&self, situation: &Situation, thermal: &Thermal) -> bool {
        let planned = situation.planned().and_then(|(plan, slot)| plan.level_at(slot, situation.now.wall));
        let is_near = planned.is_some_and(|planned| (planned - thermal.level).abs() <= OFF_PLAN_K.0);
        let cycles_by_itself = self.held().is_some() && is_near;
        thermal.is_off_plan(situation) && !cycles_by_itself && !Self::is_airing(situation, thermal)
    }

    /// The lower edge of the band so many hours from now, as for heating.
    fn low_in(situation: &Situation, thermal: &Thermal, hours: f64) -> f64 {
        let time = situation.now.wall + SignedDuration::from_secs_f64(hours * 3600.0);
        thermal.facing(thermal.bands.at(situation, time)).low
    }

    fn aim_as_thermostat(&self, situation: &Situation, thermal: &Thermal) -> f64 {
        let recovery = if self.plant.is_heat_pump(self.bands.cooling) { LONGEST_RECOVERY_HOURS } else { 1 };
        let needed = |hours: i64| Self::low_in(situation, thermal, hours as f64) - (hours - 1).max(0) as f64;
        (0..=recovery).map(needed).fold(f64::MIN, f64::max) + TOLERANCE_K.0
    }

    fn aim_by_plan(&self, situation: &Situation, thermal: &Thermal, plan: &AcceptedPlan, slot: usize) -> f64 {
        let ahead = |slot: usize| hours_between(situation.now.wall, plan.slots[slot].end);
        let level = |slot: usize| plan.setpoints.level[slot] * self.sign();
        let low = |slot: usize| thermal.facing(self.bands.at(situation, plan.slots[slot].middle())).low;
        let near =
            || (slot..plan.slots.len()).take_while(|&later| later == slot || ahead(later - 1) < LOOK_AHEAD.in_hours());
        let coasts = |later: &usize| self.duty(plan, *later) < COASTING_DUTY;
        let is_coasting = self.held().is_some_and(|held| (thermal.level - held) * self.sign() > COASTING_K.0);

        let pause = near().take_while(coasts);
        if pause.clone().last().is_some_and(|last| is_coasting || ahead(last) >= LEAST_PAUSE.in_hours()) {
            // As low as the band allows, so that one step serves the whole pause.
            return pause.map(|later| level(later).min(low(later) + TOLERANCE_K.0)).fold(f64::MAX, f64::min);
        }
        let flat_out = (slot..plan.slots.len()).take_while(|&later| self.duty(plan, later) > FLAT_OUT_DUTY);
        let peak = flat_out.map(level).fold(f64::MIN, f64::max)
            + if self.plant.is_heat_pump(self.bands.cooling) { BEYOND_PEAK_K.0 } else { 0.0 };
        let running = near().skip_while(coasts).take_while(|later| !coasts(later));
        let (sum, count) = running.fold((0.0, 0.0), |(sum, count), later| (sum + level(later), count + 1.0));
        peak.max(if count > 0.0 { sum / count } else { level(slot) })
    }

    /// Whether the compressor alone will leave the room cold, however hard it runs from now on.
    pub(super) fn is_outmatched(&self, situation: &Situation, thermal: &Thermal) -> bool {
        let Some((plan, slot)) = thermal.followed(situation) else { return false };
        let flat_out = |later: &usize| {
            self.duty(plan, *later) > FLAT_OUT_DUTY
                && hours_between(situation.now.wall, plan.slots[*later].start) < OUTMATCHED_WITHIN.in_hours()
        };
        let is_cold = |later: usize| {
            let slot = &plan.slots[later];
            // One that is only on its way up from a setback gets there soon enough.
            hours_between(situation.now.wall, slot.end) > RECOVERY_TIME.in_hours()
                && plan.setpoints.level[later] < self.bands.at(situation, slot.middle()).low - OUTMATCHED_K.0
        };
        self.plant.is_heat_pump(self.bands.cooling) && (slot..plan.slots.len()).take_while(flat_out).any(is_cold)
    }

    /// The temperature to hold now, as for heating.
    fn facing_aim(&self, situation: &Situation, thermal: &Thermal) -> f64 {
        let band = thermal.facing(self.bands.now(situation));
        let as_thermostat = || self.aim_as_thermostat(situation, thermal);
        let aim = match thermal.followed(situation) {
            _ if situation.manual() == Some(true) => band.high,
            Some(_) if self.is_outmatched(situation, thermal) => as_thermostat(),
            // The plan left it cold for lack of room; if there is room after all, it should have it.
            Some((plan, slot)) if plan.is_crowded(slot) => {
                self.aim_by_plan(situation, thermal, plan, slot).max(band.low)
            }
            Some((plan, slot)) => self.aim_by_plan(situation, thermal, plan, slot),
            None => as_thermostat(),
        };
        aim.min(band.high).max(band.too_low)
    }

    /// The temperature that the space should be brought to now.
    pub fn aim(&self, situation: &Situation) -> Option<f64> {
        self.thermal(situation).map(|thermal| self.facing_aim(situation, &thermal) * self.sign())
    }

    pub(super) fn demand(&self, situation: &Situation, thermal: &Thermal) -> Demand {
        let may_have_backup = self.plant.is_heat_pump(self.bands.cooling);
        let is_needed = may_have_backup && self.is_outmatched(situation, thermal) && !self.steering.is_set_back();
        Demand {
            aim: self.facing_aim(situation, thermal),
            low: Self::low_in(situation, thermal, 0.0),
            level: thermal.level * self.sign(),
            is_measured: self.sight == Sight::Measured,
            is_wished: situation.is_boosted() || situation.plan.is_none(),
            spares_backup: may_have_backup && !is_needed,
            least: if self.bands.cooling { -HOTTEST_C.0 } else { FROST_C.0 },
        }
    }

    /// What to send a plant that is steered by its set-point.
    pub fn setpoint(&self) -> Option<Celsius> {
        self.steering.setpoint().map(|setpoint| Celsius(setpoint * self.sign()))
    }

    /// Whether a room without a sensor is, or soon will be, in its usual band. No estimate is good enough to cool it then.
    pub(super) fn is_in_use_unseen(&self, situation: &Situation, time: Timestamp) -> bool {
        let Some(dial) = self.bands.dial.filter(|_| self.sight == Sight::OwnThermostat) else { return false };
        let usual = self.bands.week(situation).comfort.low.min(dial - NEAR_DIAL_K.0);
        [time, time + UNSEEN_HEAD_START].into_iter().any(|time| self.bands.at(situation, time).low >= usual)
    }

    /// Whether its own thermostat is to decide, behind a closed relay.
    pub(super) fn is_left_to_dial(&self, situation: &Situation) -> bool {
        let Some(dial) = self.bands.dial else { return false };
        self.is_in_use_unseen(situation, situation.now.wall)
            || self.aim(situation).is_some_and(|aim| aim >= dial - NEAR_DIAL_K.0)
    }

    /// `None` while its sensor is awaited.
    pub fn offer(&self, situation: &Situation) -> Option<emergency::Proposal> {
        let thermal = self.thermal(situation)?;
        let set_aside = |below: f64| set_aside_urgency(below).max(LEAST_URGENCY);
        let mut offer = if Self::is_airing(situation, &thermal) {
            offer_of([(Watts::ZERO, 100.0)])
        } else if Self::is_steered(situation) {
            let need = self.steering.need(&self.demand(situation, &thermal), &self.response);
            let power = if need.is_some() { self.plant.rating } else { Watts::ZERO };
            thermal.offer_for(situation, power, set_aside(need.unwrap_or(0.0)))
        } else if let Some(dial) = self.bands.dial.filter(|_| self.is_left_to_dial(situation)) {
            thermal.offer_for(situation, self.plant.rating, set_aside(dial - thermal.level))
        } else {
            thermal.offer(situation)
        };
        // Pipes matter more than a capacity tariff.
        if !self.bands.cooling && thermal.level <= FROST_C.0 && offer.options.len() > 1 {
            Precedence::Safety.claim(&mut offer);
        }
        Some(offer)
    }
}

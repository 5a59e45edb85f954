//! Turns the temperature that a room should have into few, small steps of a thermostat's set-point.
//!
//! Temperatures are as for heating: when cooling, the caller negates them.

use std::time::Duration;

use mahas_protocol::{InHours, Instant, Kelvin};

use crate::learning::thermostat_response::ThermostatResponse;

/// What nearly every thermostat can be set in.
const RESOLUTION_K: Kelvin = Kelvin(0.5);
/// An aim that rounding leaves between two steps must not flip between them.
const WORTH_A_STEP_K: Kelvin = Kelvin(0.4);
/// Once a set-point has stood so long, a smaller difference is worth a step: it is paid for hour after hour.
const LATE_STEP_AFTER: Duration = Duration::from_hours(2);
const WORTH_A_LATE_STEP_K: Kelvin = Kelvin(0.32);
const LARGE_STEP_K: Kelvin = Kelvin(1.0);
/// A set-point stands this long before the next step.
const STANDS_BEFORE_SMALL_STEP: Duration = Duration::from_mins(60);
const STANDS_BEFORE_LARGE_STEP: Duration = Duration::from_mins(12);
/// On a ramp, a room that has not made room for a large step in this time gets a small one.
const SLOW_RAMP: Duration = Duration::from_mins(30);
/// A room that is this cold, and has made room for no step in this time, needs the backup heater.
const STALLED_K: Kelvin = Kelvin(1.0);
const STALLED_AFTER: Duration = Duration::from_mins(45);
/// A compressor's oil needs a run this long.
const LEAST_RUN: Duration = Duration::from_mins(10);
/// So far above the set-point, the room needs no power set aside.
const CLEAR_K: Kelvin = Kelvin(2.0);
/// Nearer to it than this, the device might start.
const MIGHT_START_K: Kelvin = Kelvin(1.5);
/// So far below the room, even a controller that modulates stops at once.
const SETBACK_K: Kelvin = Kelvin(3.0);
/// The same below a temperature that is only estimated.
const BLIND_SETBACK_K: Kelvin = Kelvin(8.0);
/// A sensor's last digit is no reason to take a set-point back.
const GAP_NOISE_K: Kelvin = Kelvin(0.15);
/// More than one step below the band, a set-point does not wait for its turn to rise.
const CLEARLY_LOW_K: Kelvin = Kelvin(0.75);

/// What is wanted of a room now.
#[derive(Clone, Copy, Debug)]
pub struct Demand {
    pub aim: f64,
    /// The lower edge of the band.
    pub low: f64,
    pub level: f64,
    pub is_measured: bool,
    /// The owner has just asked for it, so it does not wait.
    pub is_wished: bool,
    /// A backup heater may come on, and is not needed.
    pub spares_backup: bool,
    /// Frost protection: no set-point is lower.
    pub least: f64,
}

#[derive(Clone, Copy, Debug)]
struct Step {
    setpoint: f64,
    at: Instant,
    /// It falls short of the aim, to keep the backup heater off.
    is_ramping: bool,
}

#[derive(Debug, Default)]
pub struct Steering {
    /// The set-point while there is power for it.
    working: Option<Step>,
    sent: Option<f64>,
    has_power: bool,
}

fn rounded(celsius: f64) -> f64 {
    (celsius / RESOLUTION_K.0).round() * RESOLUTION_K.0
}

fn rounded_down(celsius: f64) -> f64 {
    (celsius / RESOLUTION_K.0 + 1e-6).floor() * RESOLUTION_K.0
}

impl Steering {
    /// The set-point to send, once there has been a grant or a refusal.
    pub fn setpoint(&self) -> Option<f64> {
        self.sent
    }

    pub fn is_ramping(&self) -> bool {
        self.working.is_some_and(|step| step.is_ramping)
    }

    /// It has been set back for lack of power.
    pub fn is_set_back(&self) -> bool {
        !self.has_power && self.sent.zip(self.working).is_some_and(|(sent, working)| sent < working.setpoint)
    }

    /// How far the room is below what the working set-point holds, if the device is to have power set aside.
    pub fn need(&self, demand: &Demand, response: &ThermostatResponse) -> Option<f64> {
        let below = self.working?.setpoint + response.offset() - demand.level;
        // After a setback it waits until it would run, so that a crowded house does not cost a write every turn.
        let wants = if self.is_set_back() { below > 0.0 } else { below > -CLEAR_K.0 || !demand.is_measured };
        wants.then_some(below)
    }

    /// `has_power` is `None` while nothing has been decided.
    pub fn update(&mut self, now: Instant, demand: &Demand, response: &ThermostatResponse, has_power: Option<bool>) {
        let mut step = self.next_step(now, demand, response);
        step.setpoint = step.setpoint.max(demand.least);
        self.working = Some(step);
        let Some(has_power) = has_power else { return };
        let felt = response.felt(demand.level);
        let setback = if demand.is_measured { SETBACK_K.0 } else { BLIND_SETBACK_K.0 };
        let rests =
            |setpoint: &f64| felt - setpoint >= if demand.is_measured { MIGHT_START_K.0 } else { setback / 2.0 };
        let resting = Some(step.setpoint).filter(rests).or(self.sent.filter(rests));
        let resting = resting.unwrap_or((felt - setback).floor().max(demand.least));
        self.sent = Some(if has_power { step.setpoint } else { resting });
        self.has_power = has_power;
    }

    fn next_step(&self, now: Instant, demand: &Demand, response: &ThermostatResponse) -> Step {
        let target = demand.aim - response.offset();
        let ceiling = rounded_down(response.felt(demand.level) + response.safe_gap());
        let step_to = |setpoint: f64| Step { setpoint, at: now, is_ramping: setpoint < rounded(target) };
        let capped = step_to(if demand.spares_backup { rounded(target).min(ceiling) } else { rounded(target) });
        let Some(present) = self.working else { return capped };
        let (change, stood) = (target - present.setpoint, now - present.at);
        let holds_band = rounded(demand.low - response.offset());

        if demand.spares_backup && present.setpoint > ceiling {
            // Recovery from a setback starts from where the room is.
            if self.is_set_back() {
                return capped;
            }
            // Heat that was only meant to be stored is not worth the backup heater.
            let too_far = present.setpoint - response.felt(demand.level) > response.safe_gap() + GAP_NOISE_K.0;
            if too_far && demand.is_measured && present.setpoint > holds_band {
                return step_to(capped.setpoint.max(holds_band.min(rounded(target))));
            }
        }
        if change.abs() < if stood >= LATE_STEP_AFTER { WORTH_A_LATE_STEP_K.0 } else { WORTH_A_STEP_K.0 } {
            return Step { is_ramping: false, ..present };
        }
        let is_urgent =
            demand.is_wished || change > 0.0 && (present.is_ramping || present.setpoint < holds_band - CLEARLY_LOW_K.0);
        let has_stood =
            stood >= if change.abs() < LARGE_STEP_K.0 { STANDS_BEFORE_SMALL_STEP } else { STANDS_BEFORE_LARGE_STEP };
        let has_just_started =
            change < 0.0 && response.running_hours().is_some_and(|hours| hours < LEAST_RUN.in_hours());
        if !is_urgent && (!has_stood || has_just_started && demand.spares_backup) {
            return present;
        }
        if change < 0.0 || !capped.is_ramping {
            return step_to(rounded(target));
        }
        let least_step = if stood >= SLOW_RAMP { RESOLUTION_K.0 } else { LARGE_STEP_K.0 };
        if capped.setpoint >= present.setpoint + least_step {
            capped
        } else if demand.level < demand.low - STALLED_K.0 && stood >= STALLED_AFTER && present.setpoint < holds_band {
            step_to(holds_band.min(rounded(target)))
        } else {
            Step { is_ramping: true, ..present }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HELD: Demand = Demand {
        aim: 20.0,
        low: 20.0,
        level: 20.0,
        is_measured: true,
        is_wished: false,
        spares_backup: true,
        least: 7.0,
    };

    struct Rig {
        steering: Steering,
        now: Instant,
    }

    impl Rig {
        fn at(demand: Demand) -> Self {
            let mut rig = Self { steering: Steering::default(), now: Instant::START };
            rig.after(0, demand, true);
            rig
        }

        fn after(&mut self, minutes: u64, demand: Demand, has_power: bool) -> f64 {
            self.now = self.now + Duration::from_mins(minutes);
            self.steering.update(self.now, &demand, &ThermostatResponse::new(2.0), Some(has_power));
            self.steering.setpoint().unwrap()
        }
    }

    #[test]
    fn a_wavering_aim_moves_nothing_and_a_small_step_waits_its_hour() {
        let mut rig = Rig::at(HELD);
        let sent = [(20, 20.3), (20, 19.7), (10, 20.6), (10, 20.6), (15, 17.0)]
            .map(|(minutes, aim)| rig.after(minutes, Demand { aim, ..HELD }, true));
        assert_eq!(sent, [20.0, 20.0, 20.0, 20.5, 17.0]);
    }

    #[test]
    fn recovery_from_a_setback_is_ramped_only_where_there_may_be_a_backup_heater() {
        for (spares_backup, expected) in [(true, [18.0, 18.0, 19.0, 20.0]), (false, [20.0; 4])] {
            let (mut rig, demand) = (Rig::at(HELD), |level| Demand { level, spares_backup, ..HELD });
            let set_back = [20.0, 19.0, 18.4, 17.0].map(|level| rig.after(10, demand(level), false));
            assert_eq!(set_back, [17.0, 17.0, 15.0, 15.0]);
            assert_eq!([17.0, 17.5, 17.8, 18.8].map(|level| rig.after(10, demand(level), true)), expected);
        }
    }

    #[test]
    fn the_backup_heater_is_let_in_for_a_cold_room_but_not_for_stored_heat() {
        let cold = Demand { level: 16.0, ..HELD };
        let mut rig = Rig::at(cold);
        assert_eq!([20, 20, 20, 20].map(|minutes| rig.after(minutes, cold, true)), [17.0, 17.0, 20.0, 20.0]);
        let mut rig = Rig::at(Demand { aim: 22.0, level: 21.5, ..HELD });
        let sent = [21.0, 20.5, 18.0].map(|level| rig.after(5, Demand { aim: 22.0, level, ..HELD }, true));
        assert_eq!(sent, [22.0, 21.5, 20.0]);
    }

    #[test]
    fn no_set_point_is_below_frost_protection_and_without_power_each_one_rests() {
        let (mut rig, mut random) = (Rig::at(HELD), fastrand::Rng::with_seed(4));
        for _ in 0..5000 {
            let [aim, low, level] = [(); 3].map(|()| 30.0 * random.f64() - 2.0);
            let [is_measured, is_wished, spares_backup, has_power] = [(); 4].map(|()| random.bool());
            let demand = Demand { aim, low, level, is_measured, is_wished, spares_backup, least: 7.0 };
            let sent = rig.after(random.u64(..40), demand, has_power);
            assert!(sent >= 7.0 && sent % RESOLUTION_K.0 == 0.0, "{sent}");
            assert!(has_power || sent == 7.0 || level - sent >= MIGHT_START_K.0, "{sent} at {level}");
        }
    }
}

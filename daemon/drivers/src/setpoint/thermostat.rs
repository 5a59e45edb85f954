//! A set-point in degrees: corrected for the thermostat's own probe, kept above frost, and judged for whether it rests.

use std::time::Duration;

use mahas_protocol::device::DeviceSet;
use mahas_protocol::{AlarmKind, Alarms, Celsius, Instant, Kelvin, Watts};

use super::command::{Command, Scale, Span};
use crate::phrases::DeviceAlert;

/// Keeps pipes from freezing, and is low enough to count as off.
const FROST_SAFE_C: Celsius = Celsius(7.0);
const HOTTEST_C: Celsius = Celsius(90.0);
/// What a thermostat holds when its fallback is `on`.
const UNATTENDED_C: Celsius = Celsius(18.0);
/// A thermostat may run this far beyond its set-point.
const HYSTERESIS_K: Kelvin = Kelvin(0.5);
/// A valve's probe warms and cools with its radiator, so the difference is averaged over about this long.
const AVERAGING: Duration = Duration::from_secs(3600);
/// A smaller change of the difference is not worth a write.
const CORRECTION_STEP_K: Kelvin = Kelvin(1.0);
/// Beyond this, one of the two sensors is more likely broken than misplaced.
const MOST_CORRECTION_K: Kelvin = Kelvin(6.0);
/// A room's reading that stands still for longer may be frozen, and following it would heat without end.
const ROOM_MOVES_WITHIN: Duration = Duration::from_secs(3600);

/// How much warmer the thermostat's probe reads than the room's sensor.
#[derive(Clone, Copy, Debug)]
struct Difference {
    latest: f64,
    mean: f64,
    at: Instant,
}

#[derive(Debug, Default)]
pub(super) struct Thermostat {
    probe: Option<f64>,
    /// With the time at which it last changed.
    room: Option<(f64, Instant)>,
    difference: Option<Difference>,
    correction: f64,
    /// The set-point at which the agent last had it run.
    working_c: Option<f64>,
    last_c: Option<f64>,
    /// The set-point at which it may run although it was told to rest.
    restless_at: Option<Celsius>,
}

impl Thermostat {
    pub fn hear_probe(&mut self, celsius: f64) {
        self.probe = Some(celsius);
    }

    pub fn hear_room(&mut self, now: Instant, celsius: f64) {
        if self.room.is_none_or(|(last, _)| last != celsius) {
            self.room = Some((celsius, now));
        }
    }

    fn learn(&mut self, now: Instant) {
        let Some((probe, (room, moved_at))) = self.probe.zip(self.room) else { return };
        if self.difference.is_some() && now - moved_at > ROOM_MOVES_WITHIN {
            return;
        }
        let latest = (probe - room).clamp(-MOST_CORRECTION_K.0, MOST_CORRECTION_K.0);
        let mean = self.difference.map_or(latest, |last| {
            last.latest + (last.mean - last.latest) * (-(now - last.at).div_duration_f64(AVERAGING)).exp()
        });
        self.difference = Some(Difference { latest, mean, at: now });
        if (mean - self.correction).abs() >= CORRECTION_STEP_K.0 {
            self.correction = (mean * 2.0).round() / 2.0;
        }
    }

    /// A rest must hold by what the probe reads now, whatever it reads on average.
    fn correct_rest(&mut self, asked: f64) {
        let Some(((probe, (room, _)), difference)) = self.probe.zip(self.room).zip(self.difference.as_mut()) else {
            return;
        };
        let side = (room - asked).signum();
        if (room - asked).abs() > HYSTERESIS_K.0 && (probe - asked - self.correction) * side <= 0.0 {
            let present = (probe - room).clamp(-MOST_CORRECTION_K.0, MOST_CORRECTION_K.0);
            (difference.mean, self.correction) = (present, (present * 2.0).round() / 2.0);
        }
    }

    pub fn command(&mut self, now: Instant, set: DeviceSet, scale: &Scale) -> Command {
        self.learn(now);
        let range = Span::of(scale.equipment);
        let watts = set.power_w.clamp(range.low, range.high);
        let runs = watts > Watts::ZERO;
        let wanted = match set.setpoint_c {
            Some(Celsius(asked)) => {
                self.last_c = Some(asked);
                if runs {
                    self.working_c = Some(asked);
                } else {
                    self.correct_rest(asked);
                }
                asked + self.correction
            }
            None if runs => UNATTENDED_C.0,
            None => FROST_SAFE_C.0,
        };
        let value = scale.degrees(wanted.clamp(FROST_SAFE_C.0, HOTTEST_C.0));
        self.restless_at =
            Some(Celsius(scale.celsius(value))).filter(|set| !runs && self.may_run(wanted, set.0, scale));
        Command { value, span: if self.restless_at.is_some() { range } else { Span::exactly(watts) } }
    }

    /// The agent chooses a set-point at which it rests, so only one that was held at a bound is in doubt.
    fn may_run(&self, wanted: f64, set: f64, scale: &Scale) -> bool {
        let felt = self.probe.or(self.room.map(|(room, _)| room));
        if set > wanted || wanted <= FROST_SAFE_C.0 {
            felt.map_or(set > FROST_SAFE_C.0, |felt| felt < set + HYSTERESIS_K.0)
        } else {
            let is_capped = scale.device.max.is_some_and(|most| scale.celsius(most) < wanted);
            is_capped && felt.is_none_or(|felt| felt > set - HYSTERESIS_K.0)
        }
    }

    /// Whether one that was told to rest at one set-point also rests at the other.
    pub fn also_rests_at(&self, told: f64, shown: f64) -> bool {
        let felt = self.probe.or(self.room.map(|(room, _)| room));
        felt.is_some_and(|felt| (felt - told).signum() * (felt - shown) > HYSTERESIS_K.0)
    }

    /// For a thermostat whose own set-point was never learned. It suits a room, heated or cooled, and a tank alike.
    pub fn liveable(&self) -> Celsius {
        Celsius(self.working_c.unwrap_or(self.last_c.map_or(UNATTENDED_C.0, |last| last.max(UNATTENDED_C.0))))
    }

    pub fn raise_alarms(&self, is_cut_off: bool, alarms: &mut Alarms) {
        alarms.raise_while(AlarmKind::ThermostatCannotRest, self.restless_at.is_some() && !is_cut_off, || {
            DeviceAlert::CannotRest { setpoint: self.restless_at.unwrap_or(FROST_SAFE_C) }
        });
    }
}

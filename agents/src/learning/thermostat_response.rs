//! How a device with its own controller answers to the gap between its set-point and the room.
//!
//! Temperatures are as for heating: when cooling, the caller negates them.

use std::time::Duration;

use mahas_protocol::{Celsius, InHours, Kelvin, Watts};
use serde::{Deserialize, Serialize};

/// Thermostats call for their backup heater some 1.1 to 2 K below the set-point.
const USUAL_BACKUP_GAP_K: Kelvin = Kelvin(1.5);
/// Covers a sensor's resolution, and the fall of the room while a compressor starts.
const BACKUP_MARGIN_K: Kelvin = Kelvin(0.25);
/// At a smaller gap many thermostats do not start at all.
const LEAST_GAP_K: Kelvin = Kelvin(1.0);
/// Beyond this gap, steps gain nothing.
const MOST_GAP_K: Kelvin = Kelvin(3.0);
/// A backup heater that comes on at a smaller gap does so to defrost.
const LEAST_BACKUP_GAP_K: Kelvin = Kelvin(0.8);
/// The smallest backup heaters, in kW. No compressor that has been running steps up by as much at once.
const LEAST_BACKUP: Watts = Watts::new(1500);
/// Backup heaters are commonly locked out in milder weather, so a large gap then proves nothing.
const BACKUP_ALLOWED_BELOW_C: Celsius = Celsius(2.0);
/// A compressor has reached its speed after this long.
const STARTING_TIME: Duration = Duration::from_mins(3);
/// From this gap a controller gives all that it will.
const CALLING_GAP_K: Kelvin = Kelvin(0.6);
/// Less than this share of the rating is standby, or pumps and electronics.
pub const RUNNING_SHARE: f64 = 0.08;
/// An offset up to this comes from a dead band. More is a probe that reads differently from the room's sensor.
const DEAD_BAND_K: Kelvin = Kelvin(0.5);
/// A probe on a radiator reads warm.
const LOWEST_OFFSET_K: Kelvin = Kelvin(-4.0);
/// A room far above its set-point is warmed by something else.
const HIGHEST_OFFSET_K: Kelvin = Kelvin(1.0);
/// The room has got to a new set-point, and been round a cycle, after this long.
const SETTLING_TIME: Duration = Duration::from_hours(1);
/// Between these duties the controller is regulating: neither flat out nor idle.
const REGULATING_DUTY: std::ops::Range<f64> = 0.1..0.85;
/// A compressor never raises its power by this share at a stroke.
const BACKUP_STEP: f64 = 0.8;
/// Nor draws this multiple of its rating.
const BEYOND_COMPRESSOR: f64 = 1.3;
/// Of the way to a gap at which the backup heater came on.
const MENDED_SHARE: f64 = 0.5;
/// A backup heater that is going to come in has done so by then.
const BACKUP_DELAY: Duration = Duration::from_mins(15);
/// The room is steady while its means over these times agree within so much.
const STEADY_MEMORIES: [Duration; 2] = [Duration::from_mins(30), Duration::from_mins(90)];
const STEADY_K: Kelvin = Kelvin(0.15);
const OFFSET_MEMORY: Duration = Duration::from_hours(4);
const POWER_MEMORY: Duration = Duration::from_hours(2);

/// One stretch of time under a set-point, with the room's temperature measured.
#[derive(Clone, Copy, Debug)]
pub struct Observation {
    pub hours: f64,
    pub setpoint: f64,
    pub level: f64,
    pub outside_c: f64,
    pub measured_kw: Option<f64>,
    /// The duty that the weather calls for, which stands in where nothing is measured.
    pub expected_duty: f64,
}

#[derive(Clone, Debug, Default)]
struct Recent {
    setpoint: f64,
    unchanged_hours: f64,
    levels: Option<[f64; 2]>,
    duty: f64,
    kw: f64,
    running_hours: f64,
    /// While the backup heater is on: what the compressor draws, and the draw below which the heater is off again.
    backup: Option<(f64, f64)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ThermostatResponse {
    rating_kw: f64,
    /// Where it holds the room on average, against its set-point.
    offset: f64,
    /// What it draws when called, without a backup heater.
    full_kw: f64,
    backup_gap: f64,
    #[serde(skip)]
    recent: Recent,
}

fn follow(mean: &mut f64, value: f64, hours: f64, memory_hours: f64) {
    *mean += (value - *mean) * (1.0 - (-hours / memory_hours).exp());
}

impl ThermostatResponse {
    pub fn new(rating_kw: f64) -> Self {
        Self { rating_kw, offset: 0.0, full_kw: rating_kw, backup_gap: USUAL_BACKUP_GAP_K.0, recent: Recent::default() }
    }

    /// What was learned under another rating was another machine.
    pub fn is_for(&self, rating_kw: f64) -> bool {
        self.rating_kw == rating_kw
    }

    pub fn offset(&self) -> f64 {
        self.offset
    }

    pub fn full_kw(&self) -> f64 {
        self.full_kw
    }

    /// The room's temperature as the device feels it.
    pub fn felt(&self, level: f64) -> f64 {
        level - self.offset + self.offset.clamp(-DEAD_BAND_K.0, DEAD_BAND_K.0)
    }

    /// The gap that the compressor answers alone.
    pub fn safe_gap(&self) -> f64 {
        (self.backup_gap - BACKUP_MARGIN_K.0).clamp(LEAST_GAP_K.0, MOST_GAP_K.0)
    }

    /// The gap at which it calls a backup heater, in weather in which that is surely allowed.
    pub fn backup_gap(&self, outside_c: f64) -> Option<f64> {
        (outside_c < BACKUP_ALLOWED_BELOW_C.0).then_some(self.backup_gap)
    }

    /// For how long it has been drawing, if it is measured to.
    pub fn running_hours(&self) -> Option<f64> {
        (self.recent.running_hours > 0.0).then_some(self.recent.running_hours)
    }

    /// The part of a draw that is the backup heater's.
    pub fn backup_kw(&self, kw: f64) -> f64 {
        self.recent.backup.map_or(0.0, |(compressor_kw, _)| (kw - compressor_kw).max(0.0))
    }

    pub fn observe(&mut self, seen: Observation, has_compressor: bool) {
        let gap = seen.setpoint - self.felt(seen.level);
        match seen.measured_kw {
            Some(kw) => {
                if has_compressor {
                    self.watch_backup(&seen, gap, kw);
                }
                self.watch_power(seen.hours, gap, kw);
            }
            None => (self.recent.backup, self.recent.running_hours) = (None, 0.0),
        }
        self.watch_offset(&seen);
    }

    fn watch_backup(&mut self, seen: &Observation, gap: f64, kw: f64) {
        let recent = &mut self.recent;
        recent.backup.take_if(|&mut (_, off_below)| kw < off_below);
        if recent.backup.is_some() {
            return;
        }
        let stepped = recent.running_hours >= STARTING_TIME.in_hours()
            && kw - recent.kw >= recent.kw.max(LEAST_BACKUP.kw()) * BACKUP_STEP;
        let beyond = kw >= (BEYOND_COMPRESSOR * self.rating_kw).max(self.rating_kw + LEAST_BACKUP.kw());
        if stepped && kw > self.full_kw + LEAST_BACKUP.kw() / 2.0 || beyond {
            let compressor_kw = if stepped { recent.kw.max(self.full_kw) } else { self.full_kw };
            recent.backup = Some((compressor_kw, (compressor_kw + kw) / 2.0));
            // It comes on at or before this gap. Being wrong on the high side is dear, so that is mended faster.
            if (LEAST_BACKUP_GAP_K.0..self.backup_gap).contains(&gap) {
                self.backup_gap += (gap - self.backup_gap) * MENDED_SHARE;
            }
        } else if gap > self.backup_gap
            && seen.outside_c < BACKUP_ALLOWED_BELOW_C.0
            && recent.running_hours > BACKUP_DELAY.in_hours()
        {
            follow(&mut self.backup_gap, gap.min(MOST_GAP_K.0), seen.hours, POWER_MEMORY.in_hours());
        }
    }

    fn watch_power(&mut self, hours: f64, gap: f64, kw: f64) {
        let recent = &mut self.recent;
        let running = kw > RUNNING_SHARE * self.rating_kw;
        (recent.kw, recent.running_hours) = (kw, if running { recent.running_hours + hours } else { 0.0 });
        if recent.running_hours >= STARTING_TIME.in_hours()
            && recent.backup.is_none()
            && (gap >= CALLING_GAP_K.0 || kw > self.full_kw)
        {
            follow(&mut self.full_kw, kw.min(self.rating_kw), hours, POWER_MEMORY.in_hours());
        }
    }

    fn watch_offset(&mut self, seen: &Observation) {
        let recent = &mut self.recent;
        let unchanged = std::mem::replace(&mut recent.setpoint, seen.setpoint) == seen.setpoint;
        recent.unchanged_hours = if unchanged { recent.unchanged_hours + seen.hours } else { 0.0 };
        let duty = seen.measured_kw.map_or(seen.expected_duty, |kw| kw / self.full_kw);
        follow(&mut recent.duty, duty, seen.hours, STEADY_MEMORIES[0].in_hours());
        let levels = recent.levels.get_or_insert([seen.level; 2]);
        levels
            .iter_mut()
            .zip(STEADY_MEMORIES.map(Duration::in_hours))
            .for_each(|(mean, memory)| follow(mean, seen.level, seen.hours, memory));
        // A meter shows that it regulates. Without one, only a room that has come to rest does.
        let regulating = if seen.measured_kw.is_some() {
            REGULATING_DUTY.contains(&recent.duty)
        } else {
            (levels[0] - levels[1]).abs() < STEADY_K.0 && recent.duty > REGULATING_DUTY.start
        };
        if regulating && recent.unchanged_hours >= SETTLING_TIME.in_hours() && recent.backup.is_none() {
            let offset = seen.level - seen.setpoint;
            if offset <= HIGHEST_OFFSET_K.0 {
                follow(&mut self.offset, offset.max(LOWEST_OFFSET_K.0), seen.hours, OFFSET_MEMORY.in_hours());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays stretches of minutes, each with the room's temperature and the draw, under a set-point of 21 °C.
    fn play(response: &mut ThermostatResponse, outside_c: f64, stretches: &[(u32, f64, f64)]) {
        for &(minutes, level, kw) in stretches {
            let (hours, measured_kw) = (1.0 / 60.0, Some(kw));
            let seen = Observation { hours, setpoint: 21.0, level, outside_c, measured_kw, expected_duty: 0.5 };
            (0..minutes).for_each(|_| response.observe(seen, true));
        }
    }

    #[test]
    fn the_offset_and_the_full_power_are_learned_from_ordinary_cycles() {
        let mut response = ThermostatResponse::new(3.5);
        play(&mut response, 0.0, &[(10, 20.3, 2.6), (10, 20.9, 0.0)].repeat(100));
        assert!((response.offset() + 0.4).abs() < 0.03 && (response.full_kw() - 2.6).abs() < 0.03, "{response:?}");
        assert_eq!((response.felt(20.0), response.safe_gap()), (20.0, 1.25));
    }

    #[test]
    fn a_backup_heater_is_told_from_the_compressor_and_narrows_the_gap() {
        let mut response = ThermostatResponse::new(2.0);
        play(&mut response, 0.0, &[(10, 20.2, 2.0), (3, 19.8, 5.0)]);
        assert_eq!(response.backup_kw(5.0), 3.0);
        play(&mut response, 0.0, &[(3, 20.4, 2.0)]);
        assert!(response.backup_kw(2.0) == 0.0 && (response.safe_gap() - 1.1).abs() < 1e-9, "{response:?}");
    }

    #[test]
    fn a_large_gap_without_backup_widens_it_only_in_the_cold() {
        for (outside_c, safe_gap) in [(8.0, 1.25), (-3.0, 2.25)] {
            let mut response = ThermostatResponse::new(2.0);
            play(&mut response, outside_c, &[(900, 18.5, 2.0)]);
            assert!((response.safe_gap() - safe_gap).abs() < 0.01, "{response:?}");
        }
    }
}

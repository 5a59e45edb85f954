//! Whether a heated space is cold enough for the owner to hear of it.

use std::time::Duration;

use mahas_protocol::{AlarmKind, Celsius, Instant, Kelvin};

use super::Space;
use crate::equipment::{Reaction, Situation};
use crate::phrases::Alert;

/// Pipes in outer walls are colder than the room.
const FREEZING_RISK_C: Celsius = Celsius(5.0);
/// Further than shedding or a sensor's noise take a room below its band.
const FALL_K: Kelvin = Kelvin(2.0);
/// A room that is this far below its band must be warming up.
const SHORTFALL_K: Kelvin = Kelvin(1.0);
/// Even a heated floor gains this much in this time.
const LEAST_GAIN_K: Kelvin = Kelvin(0.2);
const PATIENCE: Duration = Duration::from_hours(2);

impl Space {
    /// While there is no trusted reading, the alarm stays as it is.
    pub(super) fn watch_for_cold(&mut self, situation: &Situation, reaction: &mut Reaction) {
        let (was_cold, alarms) = (self.cold.is_cold, &mut *reaction.alarms);
        if self.bands.cooling {
            self.cold = ColdWatch::default();
            alarms.clear(AlarmKind::TooCold);
        } else if let Some(level) = situation.temperature().trusted() {
            let least = self.bands.now(situation).too_low;
            let is_cold = self.cold.observe(situation.now.steady, level, least, situation.is_window_open());
            alarms.raise_while(AlarmKind::TooCold, is_cold, || Alert::TooCold {
                level: Celsius(level),
                least: Celsius(least),
            });
        }
        reaction.save |= self.cold.is_cold != was_cold;
    }
}

/// A room that is warming up to a raised band, as after a holiday, is below that band but not in trouble.
#[derive(Default)]
pub struct ColdWatch {
    /// The warmest that it has been, up to the bottom of its band.
    reached: Option<f64>,
    /// While it is well below its band: the level that it last rose to, and when.
    last_gain: Option<(f64, Instant)>,
    /// Kept across a restart, after which it would take hours to see again.
    pub is_cold: bool,
}

impl ColdWatch {
    /// `too_low` is the bottom of the band. Says whether it is cold, which it stays until it is back there.
    fn observe(&mut self, now: Instant, level: f64, too_low: f64, is_window_open: bool) -> bool {
        let reached = self.reached.map_or(level, |reached| reached.max(level)).min(too_low);
        // Airing cools a room by degrees in minutes. One that does not recover counts as stalled.
        self.reached = Some(if is_window_open { reached.min(level) } else { reached });
        self.last_gain = (level < too_low - SHORTFALL_K.0).then(|| match self.last_gain {
            Some((before, since)) if level < before + LEAST_GAIN_K.0 => (before.min(level), since),
            _ => (level, now),
        });
        let has_fallen = !is_window_open && level <= reached - FALL_K.0;
        let has_stalled = self.last_gain.is_some_and(|(_, since)| now - since >= PATIENCE);
        self.is_cold = level < too_low && (self.is_cold || has_fallen || has_stalled || level < FREEZING_RISK_C.0);
        self.is_cold
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first and last minute of ten hours in which a room is cold, whose band ends at 18 °C.
    fn cold_minutes(level: impl Fn(f64) -> f64, is_window_open: impl Fn(u64) -> bool) -> Option<(u64, u64)> {
        let mut watch = ColdWatch::default();
        let is_cold = |&minute: &u64| {
            let now = Instant::default() + Duration::from_mins(minute);
            watch.observe(now, level(minute as f64 / 60.0), 18.0, is_window_open(minute))
        };
        let minutes: Vec<_> = (0..=600).filter(is_cold).collect();
        Some((*minutes.first()?, *minutes.last()?))
    }

    #[test]
    fn a_room_is_cold_once_it_has_fallen_stalled_or_may_freeze_and_until_it_is_back_in_its_band() {
        assert_eq!(cold_minutes(|hours| 14.0 + 2.0 * (hours - 3.0).abs(), |_| false), Some((120, 299)));
        assert_eq!(cold_minutes(|_| 12.0, |_| false), Some((120, 600)));
        assert_eq!(cold_minutes(|_| 4.0, |_| false), Some((0, 600)));
    }

    #[test]
    fn warming_up_slowly_or_airing_is_no_alarm_but_a_window_left_open_is() {
        assert_eq!(cold_minutes(|hours| 8.0 + 0.3 * hours, |_| false), None);
        let aired = |hours: f64| if hours < 1.0 { 20.0 } else { 11.0 + 2.0 * hours };
        assert_eq!(cold_minutes(aired, |minute| (60..70).contains(&minute)), None);
        assert_eq!(
            cold_minutes(|hours| if hours < 1.0 { 20.0 } else { 13.0 }, |minute| minute >= 60),
            Some((180, 600))
        );
    }
}

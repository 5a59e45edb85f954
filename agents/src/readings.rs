//! Judges what a driver reports: each quantity by itself, with its own age.

use std::time::Duration;

use mahas_protocol::device::{DeviceState, Equipment, Flow, Quantity, Seen};
use mahas_protocol::{Doubt, Instant, Now, Patience, Reading, Trust, Watts};

const HOUR: Duration = Duration::from_secs(3600);
/// A plug that reports only changes says nothing all week while its machine is idle.
const DEVICE_POWER: Patience = Patience { periodic: Duration::from_secs(60), on_change: Duration::from_hours(7 * 24) };
/// Whatever flows, some digit of its power changes within this time.
const LONGEST_STEADY_DRAW: Duration = Duration::from_hours(6);
/// Less than this is standby, which may well stay the same for days.
const STANDBY: Watts = Watts::new(25);
/// Sun and wind never hold one value for this long, so an inverter that does is repeating its last.
const LONGEST_STEADY_PRODUCTION: Duration = Duration::from_hours(3);
/// What a socket can carry. A draw beyond this and five times the rating is no mistyped rating or backup heater, but
/// an error value.
const SOCKET: Watts = Watts::new(3680);
/// An outlier that its source has not corrected in this time, and in two of its rhythms, is the truth.
const OUTLIER_STANDS: Duration = Duration::from_secs(300);
/// No motor's start takes more times its rating.
const MOST_INRUSH: f64 = 5.0;

/// A reading that is fed from device states, in which one report may be repeated many times.
#[derive(Clone, Debug)]
pub struct Reported<T> {
    pub reading: Reading<T>,
    seen: Option<Seen>,
}

/// How old a new report is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Age {
    Known(Duration),
    Unknown,
}

impl<T: Copy + PartialEq> Reported<T> {
    pub fn new(now: Instant, patience: impl Into<Patience>) -> Self {
        Self { reading: Reading::new(now, patience), seen: None }
    }

    /// `None` unless this is news. A cached value that is the last one again is none.
    pub fn age_if_new(&mut self, now: Now, value: T, seen: Option<Seen>, retained: bool) -> Option<Age> {
        let (before, repeats) = (std::mem::replace(&mut self.seen, seen), self.reading.repeats(value));
        let overtaken = seen.zip(before).is_some_and(|(new, old)| new.serial < old.serial && new.at < old.at);
        match seen {
            Some(_) if seen == before && repeats => None,
            Some(seen) if seen.cached || overtaken => (!repeats).then_some(Age::Unknown),
            Some(seen) if retained => Some(Age::Known(now.age_of(seen.at))),
            None if retained => Some(Age::Unknown),
            _ => Some(Age::Known(Duration::ZERO)),
        }
    }

    /// For slow quantities, whose value of unknown age is still the best there is: it gets half of `patience`.
    fn news(&mut self, now: Now, value: T, seen: Option<Seen>, retained: bool, patience: Duration) -> Option<Duration> {
        self.age_if_new(now, value, seen, retained)
            .map(|age| if let Age::Known(age) = age { age } else { patience / 2 })
    }
}

/// A device's own power.
#[derive(Clone, Debug)]
pub struct DevicePower {
    reported: Reported<Watts>,
    equipment: Equipment,
    reported_at: Instant,
}

impl DevicePower {
    pub fn new(now: Instant, equipment: Equipment) -> Self {
        Self { reported: Reported::new(now, DEVICE_POWER), equipment, reported_at: now }
    }

    pub fn hear(&mut self, now: Now, state: &DeviceState, retained: bool) {
        let Some(watts) = state.power_w.filter(|_| state.online != Some(false)) else {
            return self.reported.reading.withdraw();
        };
        let Some(age) = self.reported.age_if_new(now, watts, state.power_seen, retained) else { return };
        let reading = &mut self.reported.reading;
        let steady = reading.repeats(watts) && reading.unchanged_for(now.steady) > LONGEST_STEADY_PRODUCTION;
        let (age, doubt) = match age {
            Age::Unknown => (Duration::ZERO, Some(Doubt::UnknownAge)),
            Age::Known(age) if watts.abs() > self.equipment.rating.scaled(MOST_INRUSH) + SOCKET => {
                (age, Some(Doubt::OutOfRange))
            }
            Age::Known(age) => {
                let produces = self.equipment.flow == Flow::Generator && watts > STANDBY;
                (age, (steady && produces).then_some(Doubt::Frozen))
            }
        };
        reading.record(now.steady, watts, age, doubt);
        self.reported_at = now.steady;
    }

    pub fn at(&self, now: Instant) -> Trust<Watts> {
        match self.reported.reading.at(now) {
            Trust::Trusted(watts) if watts.abs() > STANDBY && now - self.reported_at > LONGEST_STEADY_DRAW => {
                Trust::Missing
            }
            trust => trust,
        }
    }

    /// There is a value, however old.
    pub fn has_reported(&self) -> bool {
        self.reported.reading.has_reported()
    }

    /// It used to report, and has stopped.
    pub fn has_stopped(&self, now: Instant) -> bool {
        self.has_reported() && self.at(now) == Trust::Missing
    }
}

/// What a level, such as a room's temperature, can do.
#[derive(Clone, Copy, Debug)]
pub struct Plausible {
    pub least: f64,
    pub most: f64,
    /// From one report to the next.
    pub largest_step: f64,
    /// So many hours at the equipment's rating move it by more than any sensor's resolution.
    pub moved_by_hours: f64,
    /// It never stays exactly the same for this long.
    pub longest_steady: Duration,
}

impl Plausible {
    /// The driver has dropped what no sensor can measure.
    const ANY: Self = Self {
        least: f64::MIN,
        most: f64::MAX,
        largest_step: f64::INFINITY,
        moved_by_hours: f64::INFINITY,
        longest_steady: Duration::MAX,
    };
    /// An open door moves it by a few degrees; error values are tens of degrees off.
    pub const AIR: Self =
        Self { largest_step: 8.0, moved_by_hours: 5.0, longest_steady: Duration::from_hours(12), ..Self::ANY };
    /// A bath takes a probe from hot to cold in a minute. A tank does not freeze.
    pub const WATER: Self = Self { least: 0.5, largest_step: f64::INFINITY, ..Self::AIR };
    /// A car's charge comes from its maker's server, which may be an hour behind.
    const CHARGE: Self = Self { largest_step: 30.0, moved_by_hours: 2.0, ..Self::ANY };
}

/// A slow quantity that the equipment's power moves.
#[derive(Clone, Debug)]
pub struct Level {
    reported: Reported<f64>,
    plausible: Plausible,
    patience: Duration,
    /// What an outlier is measured against.
    last_trusted: Option<f64>,
    /// Hours at the rating since it last changed.
    worked_hours: f64,
}

impl Level {
    fn new(now: Instant, patience: Duration, plausible: Plausible) -> Self {
        Self { reported: Reported::new(now, patience), plausible, patience, last_trusted: None, worked_hours: 0.0 }
    }

    /// Says whether there is a new trusted value. One that the driver has lost with a restart keeps its age.
    fn hear(&mut self, now: Now, value: Option<f64>, seen: Option<Seen>, retained: bool) -> bool {
        let Some(value) = value else { return false };
        let Some(age) = self.reported.news(now, value, seen, retained, self.patience) else { return false };
        if !self.reported.reading.repeats(value) {
            self.worked_hours = 0.0;
        }
        let doubt = self.judge(now.steady, value);
        self.record(now.steady, value, age, doubt)
    }

    fn record(&mut self, now: Instant, value: f64, age: Duration, doubt: Option<Doubt>) -> bool {
        self.reported.reading.record(now, value, age, doubt);
        let trusted = self.at(now).trusted();
        self.last_trusted = trusted.or(self.last_trusted);
        trusted.is_some()
    }

    fn judge(&self, now: Instant, value: f64) -> Option<Doubt> {
        let (reading, plausible) = (&self.reported.reading, &self.plausible);
        let step = |to: f64| self.last_trusted.map_or(0.0, |from| to - from);
        let lone = match reading.at(now) {
            Trust::Doubted(outlier, Doubt::Outlier) => step(outlier).signum() != step(value).signum(),
            Trust::Doubted(_, Doubt::Frozen) | Trust::Missing => false,
            Trust::Trusted(_) | Trust::Doubted(..) => true,
        };
        let overdue = self.worked_hours >= plausible.moved_by_hours
            || reading.repeats(value) && reading.unchanged_for(now) >= plausible.longest_steady;
        if !(plausible.least..=plausible.most).contains(&value) {
            Some(Doubt::OutOfRange)
        } else if lone && step(value).abs() > plausible.largest_step {
            Some(Doubt::Outlier)
        } else {
            overdue.then_some(Doubt::Frozen)
        }
    }

    /// Says whether an outlier has become trusted by standing.
    fn advance(&mut self, now: Instant, worked_hours: f64) -> bool {
        self.worked_hours += worked_hours;
        let reading = &self.reported.reading;
        let Trust::Doubted(value, Doubt::Outlier) = reading.at(now) else { return false };
        let stood = reading.unchanged_for(now);
        stood >= OUTLIER_STANDS.max(2 * reading.rhythm().unwrap_or_default()) && self.record(now, value, stood, None)
    }

    pub fn at(&self, now: Instant) -> Trust<f64> {
        self.reported.reading.at(now)
    }

    pub fn has_reported(&self) -> bool {
        self.reported.reading.has_reported()
    }

    /// It has had its time to give a trusted value, and has not; or it is frozen, and will give none.
    pub fn is_lost(&self, now: Instant) -> bool {
        now >= self.reported.reading.trusted_until() || self.at(now).doubt() == Some(Doubt::Frozen)
    }
}

/// A yes or no.
#[derive(Clone, Debug)]
pub struct Contact {
    reported: Reported<bool>,
    patience: Duration,
    was_last_set: bool,
}

impl Contact {
    fn new(now: Instant, patience: Duration) -> Self {
        Self { reported: Reported::new(now, patience), patience, was_last_set: false }
    }

    fn hear(&mut self, now: Now, value: Option<bool>, seen: Option<Seen>, retained: bool) {
        let Some(value) = value else { return self.reported.reading.withdraw() };
        if let Some(age) = self.reported.news(now, value, seen, retained, self.patience) {
            self.reported.reading.record(now.steady, value, age, None);
            self.was_last_set = value;
        }
    }

    pub fn at(&self, now: Instant) -> Trust<bool> {
        self.reported.reading.at(now)
    }

    /// Its last word was yes, and that no longer holds. Silence after a no is usual.
    pub fn was_lost_while_set(&self, now: Instant) -> bool {
        self.was_last_set && self.at(now) == Trust::Missing
    }
}

/// All that one agent's devices measure.
#[derive(Clone, Debug)]
pub struct Readings {
    pub power: DevicePower,
    levels: Vec<(Quantity, Level)>,
    pub occupied: Contact,
    pub window_open: Contact,
    pub plugged_in: Contact,
}

impl Readings {
    pub fn new(now: Instant, equipment: Equipment, patience: Duration, temperature: Plausible) -> Self {
        let levels = [
            (Quantity::Temperature, temperature),
            (Quantity::OutsideTemperature, Plausible { moved_by_hours: f64::INFINITY, ..Plausible::AIR }),
            (Quantity::TankTemperature, Plausible { moved_by_hours: f64::INFINITY, ..Plausible::WATER }),
            (Quantity::Charge, Plausible::CHARGE),
            (Quantity::Humidity, Plausible::ANY),
            (Quantity::Co2, Plausible::ANY),
            (Quantity::Illuminance, Plausible::ANY),
        ];
        Self {
            power: DevicePower::new(now, equipment),
            levels: levels.map(|(quantity, plausible)| (quantity, Level::new(now, patience, plausible))).into(),
            occupied: Contact::new(now, patience),
            window_open: Contact::new(now, patience),
            // A car stays where it is for a holiday, and its charger need not say so again.
            plugged_in: Contact::new(now, 30 * 24 * HOUR),
        }
    }

    /// Returns the levels that have a new trusted value.
    pub fn hear(&mut self, now: Now, state: &DeviceState, retained: bool) -> Vec<Quantity> {
        self.power.hear(now, state, retained);
        let seen = |quantity| state.seen.get(&quantity).copied();
        self.occupied.hear(now, state.occupied, seen(Quantity::Occupied), retained);
        self.window_open.hear(now, state.window_open, seen(Quantity::WindowOpen), retained);
        self.plugged_in.hear(now, state.plugged_in, seen(Quantity::PluggedIn), retained);
        self.renewed(|quantity, level| {
            let value = match quantity {
                Quantity::Temperature => state.temperature_c.map(|celsius| celsius.0),
                Quantity::OutsideTemperature => state.outside_c.map(|celsius| celsius.0),
                Quantity::TankTemperature => state.tank_c.map(|celsius| celsius.0),
                Quantity::Charge => state.charge_percent.filter(|percent| (0.0..=100.0).contains(percent)),
                Quantity::Humidity => state.humidity_percent,
                Quantity::Co2 => state.co2_ppm,
                Quantity::Illuminance => state.illuminance_lx,
                _ => None,
            };
            // A driver of the first release has one mark for all of them.
            level.hear(now, value, seen(quantity).or(state.sensor_seen), retained)
        })
    }

    /// The equipment has done as much as in `worked_hours` at its rating. Returns what [`hear`](Self::hear) does.
    pub fn advance(&mut self, now: Instant, worked_hours: f64) -> Vec<Quantity> {
        self.renewed(|_, level| level.advance(now, worked_hours))
    }

    fn renewed(&mut self, mut renews: impl FnMut(Quantity, &mut Level) -> bool) -> Vec<Quantity> {
        self.levels.iter_mut().filter_map(|(quantity, level)| renews(*quantity, level).then_some(*quantity)).collect()
    }

    pub fn level(&self, quantity: Quantity) -> Option<&Level> {
        self.levels.iter().find(|(own, _)| *own == quantity).map(|(_, level)| level)
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use mahas_protocol::Celsius;
    use mahas_protocol::device::Fallback;

    use super::*;

    struct Room {
        readings: Readings,
        now: Now,
        state: DeviceState,
        reports: u64,
    }

    impl Room {
        fn new() -> Self {
            let equipment = Equipment { rating: Watts::new(2000), flow: Flow::Load, fallback: Fallback::Off };
            let now = Now { steady: Instant::START, wall: Timestamp::UNIX_EPOCH };
            let readings = Readings::new(now.steady, equipment, 2 * HOUR, Plausible::AIR);
            Self { readings, now, state: DeviceState::default(), reports: 0 }
        }

        /// Reports one quantity after some minutes of heating at `duty`, and gives the temperature.
        fn report(&mut self, minutes: u32, duty: f64, quantity: Quantity, value: f64) -> Trust<f64> {
            self.now = self.now + Duration::from_secs(60) * minutes;
            self.readings.advance(self.now.steady, duty * f64::from(minutes) / 60.0);
            match quantity {
                Quantity::Temperature => self.state.temperature_c = Some(Celsius(value)),
                Quantity::WindowOpen => self.state.window_open = Some(value > 0.0),
                _ => self.state.humidity_percent = Some(value),
            }
            self.reports += 1;
            self.state.seen.insert(quantity, Seen { at: self.now.wall, serial: self.reports, cached: false });
            self.readings.hear(self.now, &self.state, false);
            self.readings.level(Quantity::Temperature).unwrap().at(self.now.steady)
        }

        fn celsius(&mut self, minutes: u32, duty: f64, value: f64) -> Trust<f64> {
            self.report(minutes, duty, Quantity::Temperature, value)
        }
    }

    #[test]
    fn another_quantity_refreshes_neither_a_temperature_nor_a_window() {
        let mut room = Room::new();
        assert_eq!(room.celsius(0, 0.0, 19.0), Trust::Trusted(19.0));
        _ = room.report(0, 0.0, Quantity::WindowOpen, 1.0);
        assert_eq!(room.report(119, 0.0, Quantity::Humidity, 48.0), Trust::Trusted(19.0));
        assert_eq!(room.report(1, 0.0, Quantity::Humidity, 49.0), Trust::Missing);
        assert!(room.readings.window_open.was_lost_while_set(room.now.steady));
    }

    #[test]
    fn an_outlier_is_doubted_until_a_second_report_or_time_bears_it_out() {
        let mut room = Room::new();
        let heard = [19.0, 0.0, 19.1, 5.0, 4.0, 19.0].map(|value| room.celsius(1, 0.0, value).doubt());
        assert_eq!(heard, [None, Some(Doubt::Outlier), None, Some(Doubt::Outlier), None, Some(Doubt::Outlier)]);
        assert_eq!(room.report(5, 0.0, Quantity::Humidity, 48.0), Trust::Trusted(19.0));
    }

    #[test]
    fn a_value_that_heating_or_half_a_day_does_not_move_is_frozen_until_it_moves() {
        for (duty, hours) in [(1.0, 5), (0.0, 12)] {
            let mut room = Room::new();
            let trusted = (0..).take_while(|_| room.celsius(60, duty, 19.0).trusted().is_some()).count();
            assert_eq!((trusted, room.celsius(1, duty, 19.0)), (hours, Trust::Doubted(19.0, Doubt::Frozen)));
            assert_eq!(room.celsius(1, duty, 28.5), Trust::Trusted(28.5));
        }
    }
}

//! What a car needs without an order: its minimum at once, and the amount for its next departure.

use jiff::{SignedDuration, Timestamp};
use mahas_protocol::Kwh;
use serde::{Deserialize, Serialize};

use super::settings::{Departure, Settings};
use crate::equipment::Situation;
use crate::percent::Percent;

/// Of the energy from the wall, this share reaches the car's battery.
const EFFICIENCY: f64 = 0.9;
/// A car whose charge is not known is taken to arrive with this.
const ARRIVAL_PERCENT: Percent = Percent(30.0);
/// A charge that is this close to its target is not worth a start.
const CLOSE_ENOUGH_KWH: Kwh = Kwh(0.3);
/// Finding the next departure is slow, and only a clock that is set changes it meanwhile.
const LOOK_AGAIN: SignedDuration = SignedDuration::from_mins(5);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Stay {
    plugged_in: bool,
    /// Since it was plugged in.
    kwh: f64,
    /// The same, or since the last departure time if that is later.
    pub kwh_for_departure: f64,
    leaves: Option<Timestamp>,
    /// The last charge that the car told. Its maker's server may repeat that for an hour.
    reported: Option<Percent>,
    /// The same, carried on by what has flowed since.
    pub percent: Option<Percent>,
    /// With the time at which it was looked up.
    #[serde(skip)]
    departure: Option<(Departure, Timestamp)>,
}

/// What has just changed about a stay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    PluggedIn,
    NextDeparture,
}

impl Stay {
    pub fn add(&mut self, settings: &Settings, kwh: f64) {
        self.kwh += kwh;
        self.kwh_for_departure += kwh;
        let gained = settings.capacity_kwh.map_or(0.0, |capacity| 100.0 * EFFICIENCY * kwh / capacity.0);
        self.percent = self.percent.map(|percent| (percent + Percent(gained)).min(Percent::ALL));
    }

    pub fn follow(&mut self, settings: &Settings, situation: &Situation) -> Option<Turn> {
        let (now, plugged_in) = (situation.now.wall, situation.plugged_in().trusted().unwrap_or(self.plugged_in));
        let mut turn = None;
        if self.leaves.take_if(|leaves| *leaves <= now).is_some() {
            (self.kwh_for_departure, self.departure, turn) = (0.0, None, Some(Turn::NextDeparture));
            if !plugged_in {
                (self.reported, self.percent) = (None, None);
            }
        }
        if plugged_in && !self.plugged_in {
            (*self, turn) = (Self::default(), Some(Turn::PluggedIn));
        }
        self.plugged_in = plugged_in;
        if let Some(percent) = situation.charge().filter(|&percent| self.reported != Some(percent)) {
            (self.reported, self.percent) = (Some(percent), Some(percent));
        }
        if self.departure.is_none_or(|(_, looked)| now.duration_since(looked).abs() > LOOK_AGAIN) {
            let time =
                |departure: &Departure| Some((situation.home.next(departure.days, departure.at, now)?, *departure));
            let next = settings.departures.iter().filter_map(time).min_by_key(|(leaves, _)| *leaves);
            (self.leaves, self.departure) = next.map(|(leaves, departure)| (leaves, (departure, now))).unzip();
        }
        turn
    }

    /// From the wall. `None` while the charge is not known.
    fn kwh_to(&self, settings: &Settings, target: Percent, is_charging: bool) -> Option<f64> {
        let kwh = (target - self.percent?).share() * settings.capacity_kwh?.0 / EFFICIENCY;
        Some(if is_charging || kwh > CLOSE_ENOUGH_KWH.0 { kwh } else { 0.0 })
    }

    pub fn kwh_to_minimum(&self, settings: &Settings, is_charging: bool) -> f64 {
        let by_percent = self.kwh_to(settings, settings.minimum_percent, is_charging);
        (settings.minimum_kwh.0 - self.kwh).max(by_percent.unwrap_or(0.0)).max(0.0)
    }

    /// Whether the car says that it has the next departure's percentage.
    pub fn is_at_target(&self, settings: &Settings, is_charging: bool) -> bool {
        let target = self.departure.and_then(|(departure, _)| departure.percent);
        target.and_then(|target| self.kwh_to(settings, target, is_charging)).is_some_and(|kwh| kwh <= 0.0)
    }

    /// When it leaves, and the kWh that it still needs for that, which may be none.
    pub fn departure(&self, settings: &Settings, is_charging: bool) -> Option<(Timestamp, f64)> {
        let ((departure, _), leaves) = self.departure.zip(self.leaves)?;
        let guess = || Some((departure.percent? - ARRIVAL_PERCENT).share() * settings.capacity_kwh?.0 / EFFICIENCY);
        let by_energy = || Some(departure.energy_kwh.map(|energy| energy.0).or_else(guess)? - self.kwh_for_departure);
        let kwh = departure.percent.and_then(|target| self.kwh_to(settings, target, is_charging)).or_else(by_energy)?;
        Some((leaves, kwh.max(0.0)))
    }
}

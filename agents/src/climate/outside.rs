//! The weather at the house: the forecast, corrected by an outdoor sensor where there is one.

use std::time::Duration;

use mahas_protocol::anticipation::Slot;
use mahas_protocol::device::Quantity;
use mahas_protocol::forecast::WeatherPoint;
use mahas_protocol::{Celsius, InHours, hours_between};

use crate::equipment::Situation;
use crate::learning::room_model::{WALL_TIME, Weather};

/// With neither forecast nor sensor. The learned steady gain makes up the difference.
const ASSUMED_C: Celsius = Celsius(8.0);
/// A site is lastingly warmer or colder than its forecast by the mean difference over this long.
const SITE_MEMORY: Duration = Duration::from_hours(48);
/// The rest of the present difference, such as sun on the sensor, fades in this time.
const PASSING_TIME: Duration = Duration::from_hours(3);

#[derive(Debug, Default)]
pub struct Outside {
    site_k: f64,
    lagging_c: Option<f64>,
}

fn forecast(situation: &Situation) -> Option<&WeatherPoint> {
    situation.weather.at(situation.now.wall)
}

fn measured(situation: &Situation) -> Option<f64> {
    situation.level(Quantity::OutsideTemperature).trusted()
}

fn difference(situation: &Situation) -> Option<f64> {
    Some(measured(situation)? - forecast(situation)?.temperature_c.0)
}

fn lagging(lagging_c: f64, outside_c: f64, hours: f64) -> f64 {
    outside_c + (lagging_c - outside_c) * (-hours / WALL_TIME.in_hours()).exp()
}

impl Outside {
    pub fn advance(&mut self, situation: &Situation, hours: f64) {
        if let Some(difference) = difference(situation) {
            self.site_k += (difference - self.site_k) * (hours / SITE_MEMORY.in_hours()).min(1.0);
        }
        let is_known = measured(situation).is_some() || !situation.weather.points.is_empty();
        let Weather { outside_c, lagging_c, .. } = self.now(situation);
        self.lagging_c = is_known.then(|| lagging(lagging_c, outside_c, hours));
    }

    pub fn now(&self, situation: &Situation) -> Weather {
        let point = forecast(situation);
        let foreseen = point.or(situation.weather.points.last()).map(|point| point.temperature_c.0 + self.site_k);
        let outside_c = measured(situation).or(foreseen).unwrap_or(ASSUMED_C.0);
        Weather {
            outside_c,
            lagging_c: self.lagging_c.unwrap_or(outside_c),
            sun_kw_m2: point.and_then(|point| point.irradiance_w_m2).unwrap_or(0.0) / 1000.0,
        }
    }

    /// Where the forecast ends, its last temperature holds.
    pub fn during(&self, situation: &Situation, slots: &[Slot]) -> Vec<Weather> {
        let passing = difference(situation).map_or(0.0, |difference| difference - self.site_k);
        let Weather { mut outside_c, mut lagging_c, .. } = self.now(situation);
        let weather = |slot: &Slot| {
            let left = (-hours_between(slots[0].start, slot.middle()) / PASSING_TIME.in_hours()).exp();
            outside_c = slot.temperature_c.map_or(outside_c, |foreseen| foreseen.0 + self.site_k + passing * left);
            let midway_c = lagging(lagging_c, outside_c, slot.hours() / 2.0);
            lagging_c = lagging(lagging_c, outside_c, slot.hours());
            Weather { outside_c, lagging_c: midway_c, sun_kw_m2: slot.irradiance_w_m2.unwrap_or(0.0) / 1000.0 }
        };
        slots.iter().map(weather).collect()
    }
}

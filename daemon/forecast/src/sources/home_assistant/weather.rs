//! A weather entity's hourly forecast, which has cloud cover at best, and no irradiance.

use jiff::Timestamp;
use mahas_protocol::Celsius;
use mahas_protocol::forecast::WeatherPoint;
use serde_json::{Value, json};

use super::Entity;
use crate::series::{add, rounded, shift};
use crate::settings::WeatherSettings;
use crate::source::{About, Ask, Built, Failure, Reply, Setup, Source};
use crate::sources::met_norway::irradiance;
use crate::units::{M_S_PER_FT_S, M_S_PER_KM_H, M_S_PER_KNOT, M_S_PER_MPH, celsius_from_fahrenheit};

/// Some providers' "hourly" steps are three or six hours long.
const LONGEST_STEP_H: i64 = 6;
const M_S_PER_UNIT: [(&str, f64); 5] =
    [("m/s", 1.0), ("km/h", M_S_PER_KM_H), ("mph", M_S_PER_MPH), ("kn", M_S_PER_KNOT), ("ft/s", M_S_PER_FT_S)];

struct Weather {
    entity: Entity,
    place: Option<[f64; 2]>,
}

pub fn build(setup: &Setup<WeatherSettings>) -> Built<WeatherPoint> {
    let entity = Entity::new(setup, &setup.settings.via, &setup.settings.entity, "\"weather.home\"")?;
    Ok(Box::new(Weather { entity, place: setup.place().ok() }))
}

impl Source<WeatherPoint> for Weather {
    fn about(&self) -> About {
        self.entity.about()
    }

    fn fetch(&self, ask: &mut Ask) -> Result<Reply<WeatherPoint>, Failure> {
        let (id, attributes) = (&self.entity.id, self.entity.attributes(ask)?);
        let to_m_s =
            M_S_PER_UNIT.iter().find(|(unit, _)| attributes["wind_speed_unit"] == *unit).map(|(_, factor)| factor);
        let celsius = |degrees: f64| {
            if attributes["temperature_unit"] == "°F" { celsius_from_fahrenheit(degrees) } else { degrees }
        };
        let answer =
            self.entity.fetch(ask, "weather", "get_forecasts", json!({ "entity_id": id, "type": "hourly" }))?;
        let steps = answer[id]["forecast"].as_array().into_iter().flatten();
        let steps: Vec<(Timestamp, &Value)> =
            steps.filter_map(|step| Some((step["datetime"].as_str()?.parse().ok()?, step))).collect();
        let points = steps.iter().enumerate().filter_map(|(index, &(start, step))| {
            let end = steps.get(index + 1).map_or(shift(start, 1), |&(next, _)| next.min(shift(start, LONGEST_STEP_H)));
            let middle = add(start, end.duration_since(start) / 2);
            let sun =
                self.place.zip(step["cloud_coverage"].as_f64()).map(|(place, cloud)| irradiance(place, middle, cloud));
            Some(WeatherPoint {
                start,
                end,
                temperature_c: Celsius(rounded(celsius(step["temperature"].as_f64()?), 2)),
                irradiance_w_m2: sun.map(|sun| rounded(sun, 0)),
                wind_m_s: step["wind_speed"].as_f64().zip(to_m_s).map(|(wind, factor)| rounded(wind * factor, 1)),
            })
        });
        Ok(points.collect::<Vec<_>>().into())
    }
}

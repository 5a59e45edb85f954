//! Weather from Open-Meteo.

use std::collections::BTreeMap;

use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use mahas_protocol::Celsius;
use mahas_protocol::forecast::WeatherPoint;
use serde::Deserialize;

use crate::http::Origin;
use crate::series::rounded;
use crate::settings::WeatherSettings;
use crate::source::{About, Ask, Built, Cadence, Failure, Reply, Setup, Source, credit};
use crate::token::Token;
use crate::units::{M_S_PER_KM_H, M_S_PER_KNOT, M_S_PER_MPH, celsius_from_fahrenheit};

struct OpenMeteo {
    free: Origin,
    paid: Origin,
    token: Token,
    place: [String; 2],
}

pub fn build(setup: &Setup<WeatherSettings>) -> Built<WeatherPoint> {
    Ok(Box::new(OpenMeteo {
        free: setup.origin("https://api.open-meteo.com"),
        paid: setup.origin("https://customer-api.open-meteo.com"),
        token: setup.token.clone(),
        place: setup.place()?.map(|degrees| degrees.to_string()),
    }))
}

#[derive(Deserialize)]
struct Refusal {
    reason: String,
}

#[derive(Deserialize)]
struct Body {
    #[serde(default)]
    utc_offset_seconds: i32,
    #[serde(default, alias = "minutely_15_units")]
    hourly_units: BTreeMap<String, String>,
    #[serde(alias = "minutely_15")]
    hourly: Columns,
}

#[derive(Deserialize)]
struct Columns {
    time: Vec<Stamp>,
    temperature_2m: Vec<Option<f64>>,
    /// The mean of the step before the stamp.
    #[serde(default)]
    shortwave_radiation: Vec<Option<f64>>,
    #[serde(default)]
    shortwave_radiation_instant: Vec<Option<f64>>,
    #[serde(default)]
    wind_speed_10m: Vec<Option<f64>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a time is unreadable")]
enum Stamp {
    Unix(i64),
    Local(DateTime),
}

impl Source<WeatherPoint> for OpenMeteo {
    fn about(&self) -> About {
        About {
            subject: self.place.join(" "),
            credit: credit("Weather data by Open-Meteo.com", "https://open-meteo.com"),
            token: Some(self.token.clone()),
            ..About::new(Cadence::Every(SignedDuration::from_hours(1)))
        }
    }

    fn fetch(&self, ask: &mut Ask) -> Result<Reply<WeatherPoint>, Failure> {
        let key = ask.optional_token(&self.token)?;
        let mut query = vec![
            ("latitude", self.place[0].as_str()),
            ("longitude", &self.place[1]),
            ("hourly", "temperature_2m,shortwave_radiation,wind_speed_10m"),
            ("wind_speed_unit", "ms"),
            ("forecast_days", "4"),
            ("timeformat", "unixtime"),
            ("timezone", "GMT"),
        ];
        query.extend(key.as_deref().map(|key| ("apikey", key)));
        let origin = if key.is_some() { &self.paid } else { &self.free };
        let response = ask.http.get(origin.url(&["v1", "forecast"], &query))?;
        if let Ok(Refusal { reason }) = response.json() {
            return Err(response.refusal(Some(&reason)));
        }
        Ok(read(response.successful()?.json()?)?.into())
    }
}

fn read(Body { utc_offset_seconds, hourly_units: units, hourly }: Body) -> Result<Vec<WeatherPoint>, Failure> {
    // A reply has one offset, even across a clock change.
    let offset = Offset::from_seconds(utc_offset_seconds).map_err(Failure::unreadable)?;
    let times = hourly.time.iter().map(|stamp| match *stamp {
        Stamp::Unix(second) => Timestamp::from_second(second),
        Stamp::Local(time) => offset.to_timestamp(time),
    });
    let times: Vec<_> = times.collect::<Result<_, _>>().map_err(Failure::unreadable)?;
    let unit = |name: &str| units.get(name).map(String::as_str);
    let to_m_s = match unit("wind_speed_10m") {
        Some("km/h") => M_S_PER_KM_H,
        Some("mp/h" | "mph") => M_S_PER_MPH,
        Some("kn") => M_S_PER_KNOT,
        _ => 1.0,
    };
    let celsius =
        |degrees: f64| if unit("temperature_2m") == Some("°F") { celsius_from_fahrenheit(degrees) } else { degrees };
    let point = |(index, span): (usize, &[Timestamp])| {
        let at = |column: &[Option<f64>], index: usize| column.get(index).copied().flatten();
        let mean = |column: &[Option<f64>]| Some((at(column, index)? + at(column, index + 1)?) / 2.0);
        let sun = at(&hourly.shortwave_radiation, index + 1).or(mean(&hourly.shortwave_radiation_instant));
        Some(WeatherPoint {
            start: span[0],
            end: span[1],
            temperature_c: Celsius(rounded(celsius(mean(&hourly.temperature_2m)?), 2)),
            irradiance_w_m2: sun.map(|sun| rounded(sun.max(0.0), 1)),
            wind_m_s: mean(&hourly.wind_speed_10m).map(|wind| rounded(wind * to_m_s, 1)),
        })
    };
    Ok(times.windows(2).enumerate().filter_map(point).collect())
}

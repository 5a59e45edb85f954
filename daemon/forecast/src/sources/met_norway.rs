//! Weather from MET Norway's Locationforecast, which has cloud cover but no irradiance.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use mahas_protocol::forecast::WeatherPoint;
use mahas_protocol::{Celsius, InHours, Invalid, Sun, hours_between};
use reqwest::{Method, StatusCode, header};
use serde::Deserialize;

use crate::http::{Origin, USER_AGENT};
use crate::series::{add, rounded, shift};
use crate::settings::WeatherSettings;
use crate::source::{About, Ask, Built, Cadence, Failure, Reply, Setup, Source, credit};

const LONGEST_STEP: Duration = Duration::from_hours(12);
const MOST_STEPS: usize = 400;

struct MetNorway {
    origin: Origin,
    place: [f64; 2],
    user_agent: String,
}

pub fn build(setup: &Setup<WeatherSettings>) -> Built<WeatherPoint> {
    let contact = setup.settings.contact.as_deref().unwrap_or_default();
    let fits = contact.len() <= 200 && contact.chars().all(|c| c.is_ascii_graphic());
    Invalid::unless(fits, "contact", "give an e-mail or web address, in ASCII and without spaces")?;
    let user_agent = format!("{USER_AGENT} {contact}").trim_end().to_owned();
    Ok(Box::new(MetNorway { origin: setup.origin("https://api.met.no"), place: setup.place()?, user_agent }))
}

#[derive(Deserialize)]
struct Body {
    properties: Properties,
}

#[derive(Deserialize)]
struct Properties {
    timeseries: Vec<Step>,
}

#[derive(Deserialize)]
struct Step {
    time: Timestamp,
    data: Data,
}

#[derive(Deserialize)]
struct Data {
    instant: Instant,
}

#[derive(Deserialize)]
struct Instant {
    #[serde(default)]
    details: Details,
}

#[derive(Default, Deserialize)]
struct Details {
    air_temperature: Option<f64>,
    cloud_area_fraction: Option<f64>,
    wind_speed: Option<f64>,
}

impl Source<WeatherPoint> for MetNorway {
    fn about(&self) -> About {
        About {
            least_gap: SignedDuration::from_mins(10),
            subject: format!("{:?}", self.place),
            credit: credit("Data from MET Norway", "https://api.met.no"),
            ..About::new(Cadence::Every(SignedDuration::from_hours(1)))
        }
    }

    fn fetch(&self, ask: &mut Ask) -> Result<Reply<WeatherPoint>, Failure> {
        let [lat, lon] = self.place.map(|degrees| degrees.to_string());
        let url =
            self.origin.url(&["weatherapi", "locationforecast", "2.0", "compact"], &[("lat", &lat), ("lon", &lon)]);
        let response = ask.http.send(Method::GET, url, |request| {
            let request = request.header(header::USER_AGENT, &self.user_agent);
            ask.version.iter().fold(request, |request, version| request.header(header::IF_MODIFIED_SINCE, version))
        })?;
        match response.status {
            StatusCode::NOT_MODIFIED => return Ok(Reply { points: None, version: None, fresh_until: None }),
            StatusCode::FORBIDDEN => return Err(response.refusal(Some("MET Norway wants an address in contact"))),
            StatusCode::NON_AUTHORITATIVE_INFORMATION => {
                log::warn!(agent = "forecast"; "forecast: MET Norway is retiring this version of its API; update mahas");
            }
            _ => {}
        }
        let body: Body = response.successful()?.json()?;
        let steps = body.properties.timeseries.windows(2).take(MOST_STEPS);
        let points: Vec<_> = steps.flat_map(|pair| self.hours(&pair[0], &pair[1])).collect();
        Ok(Reply { version: response.last_modified(), ..points.into() })
    }
}

impl MetNorway {
    /// Later steps are six hours long. They are cut up, because the sun moves.
    fn hours(&self, from: &Step, to: &Step) -> impl Iterator<Item = WeatherPoint> {
        let length = hours_between(from.time, to.time);
        let count = if length <= LONGEST_STEP.in_hours() { length.ceil() as i64 } else { 0 };
        (0..count).filter_map(move |hour| {
            let (start, end) = (shift(from.time, hour), shift(from.time, hour + 1).min(to.time));
            let middle = add(start, end.duration_since(start) / 2);
            let along = hours_between(from.time, middle) / length;
            let value = |of: fn(&Details) -> Option<f64>| {
                Some(of(&from.data.instant.details)? * (1.0 - along) + of(&to.data.instant.details)? * along)
            };
            let sun =
                value(|details| details.cloud_area_fraction).map(|percent| irradiance(self.place, middle, percent));
            Some(WeatherPoint {
                start,
                end,
                temperature_c: Celsius(rounded(value(|details| details.air_temperature)?, 2)),
                irradiance_w_m2: sun.map(|sun| rounded(sun, 0)),
                wind_m_s: value(|details| details.wind_speed).map(|wind| rounded(wind, 1)),
            })
        })
    }
}

/// Kasten and Czeplak's (1980) fit of global irradiance to the sun's height and the cloud cover.
pub fn irradiance([latitude, longitude]: [f64; 2], time: Timestamp, cloud_percent: f64) -> f64 {
    let height = Sun::at(time, latitude, longitude).height();
    (910.0 * height - 30.0).max(0.0) * (1.0 - 0.75 * (cloud_percent / 100.0).clamp(0.0, 1.0).powf(3.4))
}

//! Solar production from Forecast.Solar.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use mahas_protocol::forecast::{Forecast, SolarPoint};
use mahas_protocol::{Invalid, Watts};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::calendar::day_at;
use crate::http::Origin;
use crate::series::{add, gaps, rounded};
use crate::settings::SolarSettings;
use crate::source::{About, Ask, Built, Cadence, Failure, Reply, Setup, Source, credit};
use crate::token::Token;

const MOST_PLANES: usize = 4;
const MOST_DAYS: i64 = 8;

/// # A plane of `[solar]`
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ForecastPlane")]
pub struct Plane {
    /// Of these panels.
    peak_w: Watts,
    /// In degrees.
    tilt: f64,
    /// 0 south, -90 east, 90 west.
    azimuth: f64,
}

struct ForecastSolar {
    origin: Origin,
    token: Token,
    place: [f64; 2],
    planes: Vec<Plane>,
    timezone: TimeZone,
}

pub fn build(setup: &Setup<SolarSettings>) -> Built<SolarPoint> {
    let planes = setup.settings.planes.clone();
    let example = "forecast-solar needs one to four planes, such as [{ peak_w = 4000, tilt = 35, azimuth = 0 }]";
    Invalid::unless((1..=MOST_PLANES).contains(&planes.len()), "planes", example)?;
    for plane in &planes {
        Invalid::unless(plane.peak_w >= Watts::new(100), "planes", "peak_w is in watts, and at least 100")?;
        Invalid::unless((0.0..=90.0).contains(&plane.tilt), "planes", "tilt is from 0 (flat) to 90")?;
        let bearing = "azimuth is from -180 to 180: 0 south, -90 east, 90 west";
        Invalid::unless((-180.0..=180.0).contains(&plane.azimuth), "planes", bearing)?;
    }
    Ok(Box::new(ForecastSolar {
        origin: setup.origin("https://api.forecast.solar"),
        token: setup.token.clone(),
        place: setup.place()?,
        planes,
        timezone: setup.home.timezone.clone(),
    }))
}

#[derive(Deserialize)]
struct Body {
    result: Estimate,
}

#[derive(Deserialize)]
struct Estimate {
    watts: BTreeMap<Timestamp, f64>,
}

#[derive(Deserialize)]
struct Envelope {
    message: Notice,
}

#[derive(Deserialize)]
struct Notice {
    r#type: String,
    text: String,
    #[serde(default)]
    ratelimit: serde_json::Value,
}

impl Source<SolarPoint> for ForecastSolar {
    fn about(&self) -> About {
        About {
            // At most half of the 12 calls an hour that the whole house may make.
            least_gap: SignedDuration::from_mins(10 * self.planes.len() as i64),
            subject: format!("{:?} {:?}", self.place, self.planes),
            credit: credit("Forecast.Solar", "https://forecast.solar"),
            token: Some(self.token.clone()),
            ..About::new(Cadence::Every(SignedDuration::from_hours(1)))
        }
    }

    fn fetch(&self, ask: &mut Ask) -> Result<Reply<SolarPoint>, Failure> {
        let key = ask.optional_token(&self.token)?;
        let total: Watts = self.planes.iter().map(|plane| plane.peak_w).sum();
        let planes = self.planes.iter().map(|plane| self.plane(ask, key.as_deref(), plane, total));
        let planes: Vec<_> = planes.collect::<Result<_, _>>()?;
        let (Some(first), Some(last)) = (planes[0].points.first(), planes[0].points.last()) else {
            return Err(Failure::nothing());
        };
        let (mut points, mut start) = (Vec::new(), first.start);
        while start < last.end {
            let end = add(start, SignedDuration::from_mins(30)).min(last.end);
            let share: Option<f64> = planes.iter().map(|plane| plane.mean(start, end, |point| Some(point.share))).sum();
            points.extend(share.map(|share| SolarPoint { start, end, share: rounded(share.max(0.0), 4) }));
            start = end;
        }
        Ok(points.into())
    }
}

impl ForecastSolar {
    /// One plane's share of the `total` peak power, over whole days.
    fn plane(
        &self,
        ask: &mut Ask,
        key: Option<&str>,
        plane: &Plane,
        total: Watts,
    ) -> Result<Forecast<SolarPoint>, Failure> {
        let numbers = [self.place[0], self.place[1], plane.tilt.round(), plane.azimuth.round(), plane.peak_w.kw()];
        let numbers = numbers.map(|number| number.to_string());
        let path: Vec<&str> = key.into_iter().chain(["estimate"]).chain(numbers.iter().map(String::as_str)).collect();
        let response = ask.http.get(self.origin.url(&path, &[("time", "utc")]))?;
        if let Some(Envelope { message }) =
            response.json().ok().filter(|body: &Envelope| body.message.r#type == "error")
        {
            let failure = response.refusal(Some(&message.text));
            let retry_at = message.ratelimit["retry-at"].as_str().and_then(|time| time.parse().ok());
            return Err(Failure { retry_at: retry_at.or(failure.retry_at), ..failure });
        }
        let body: Body = response.successful()?.json()?;
        let samples: Vec<_> = body.result.watts.into_iter().collect();
        let (Some(&(first, _)), Some(&(last, _))) = (samples.first(), samples.last()) else {
            return Err(Failure::nothing());
        };
        let (from, until) = (day_at(&self.timezone, first, 0, 0), day_at(&self.timezone, last, 1, 0));
        if until.duration_since(from).as_hours() > 24 * MOST_DAYS + 1 {
            return Err(Failure::unreadable("it covers too many days"));
        }
        // Samples are instants from sunrise to sunset. Between two days there is no sun.
        let daylight = samples.windows(2).filter(|pair| pair[1].0.duration_since(pair[0].0).as_hours() < 3);
        let mut points: Vec<_> = daylight
            .flat_map(|pair| {
                let [(start, before), (end, after)] = [pair[0], pair[1]];
                let middle = add(start, end.duration_since(start) / 2);
                let share = |near: f64, far: f64| (0.75 * near + 0.25 * far) / total.as_f64();
                [
                    SolarPoint { start, end: middle, share: share(before, after) },
                    SolarPoint { start: middle, end, share: share(after, before) },
                ]
            })
            .collect();
        points.extend(gaps(&points, from, until).into_iter().map(|(start, end)| SolarPoint { start, end, share: 0.0 }));
        points.sort_by_key(|point| point.start);
        Ok(Forecast { points, credits: Vec::new() })
    }
}

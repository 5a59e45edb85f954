//! The payloads of `mahas/forecast/…`.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{BadMessage, Celsius, Price, Validate};

pub const MOST_POINTS: usize = 5000;
/// Beyond a kWh's price in any currency.
const LARGEST_PRICE: Price = Price(1e5);
/// Around the records on Earth, so that only a wrong unit or a fault is refused.
const POSSIBLE_AIR_C: RangeInclusive<f64> = -90.0..=70.0;
const POSSIBLE_SUN_W_M2: RangeInclusive<f64> = 0.0..=2000.0;
const POSSIBLE_WIND_M_S: RangeInclusive<f64> = 0.0..=150.0;
/// Cold panels in bright light exceed their peak power.
const POSSIBLE_SOLAR_SHARE: RangeInclusive<f64> = 0.0..=1.5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Feed {
    Tariff,
    Weather,
    /// From a service that forecasts production, where one is configured.
    Solar,
}

impl Feed {
    pub const ALL: [Self; 3] = [Self::Tariff, Self::Weather, Self::Solar];

    pub fn name(self) -> &'static str {
        match self {
            Self::Tariff => "tariff",
            Self::Weather => "weather",
            Self::Solar => "solar",
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|feed| feed.name() == name)
    }
}

/// Points in time order that do not overlap. There may be gaps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "{P}Forecast")]
pub struct Forecast<P> {
    pub points: Vec<P>,
    /// Whom to name wherever the data is shown.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub credits: Vec<Credit>,
}

impl<P> Default for Forecast<P> {
    fn default() -> Self {
        Self { points: Vec::new(), credits: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Credit {
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

/// Values that hold from a start up to an end.
pub trait Point {
    fn start(&self) -> Timestamp;
    fn end(&self) -> Timestamp;
    /// Whether the values could be real.
    fn is_plausible(&self) -> bool;
}

impl<P: Point> Forecast<P> {
    pub fn at(&self, time: Timestamp) -> Option<&P> {
        self.points.get(self.points.partition_point(|point| point.end() <= time)).filter(|point| point.start() <= time)
    }

    /// The points that overlap a span.
    pub fn during(&self, start: Timestamp, end: Timestamp) -> impl Iterator<Item = &P> {
        let first = self.points.partition_point(|point| point.end() <= start);
        self.points[first..].iter().take_while(move |point| point.start() < end)
    }

    /// The mean of `value` over the part of a span for which it is known.
    pub fn mean(&self, start: Timestamp, end: Timestamp, value: impl Fn(&P) -> Option<f64>) -> Option<f64> {
        let (mut sum, mut seconds) = (0.0, 0.0);
        for point in self.during(start, end) {
            if let Some(value) = value(point) {
                let shared = point.end().min(end).duration_since(point.start().max(start)).as_secs_f64();
                sum += value * shared;
                seconds += shared;
            }
        }
        (seconds > 0.0).then(|| sum / seconds)
    }
}

impl<P: Point + DeserializeOwned> Validate for Forecast<P> {
    const MOST_BYTES: usize = 1024 * 1024;

    fn validate(&self) -> Result<(), BadMessage> {
        BadMessage::unless(self.points.len() <= MOST_POINTS, format_args!("more than {MOST_POINTS} points"))?;
        let mut free_from = Timestamp::MIN;
        for point in &self.points {
            let start = point.start();
            BadMessage::unless(start < point.end(), format_args!("the point at {start} does not end after it starts"))?;
            BadMessage::unless(start >= free_from, format_args!("the point at {start} overlaps or is out of order"))?;
            BadMessage::unless(point.is_plausible(), format_args!("the point at {start} has an impossible value"))?;
            free_from = point.end();
        }
        Ok(())
    }
}

macro_rules! point {
    ($name:ident, |$point:ident| $plausible:expr) => {
        impl Point for $name {
            fn start(&self) -> Timestamp {
                self.start
            }

            fn end(&self) -> Timestamp {
                self.end
            }

            fn is_plausible(&self) -> bool {
                let $point = self;
                $plausible
            }
        }
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TariffPoint {
    pub start: Timestamp,
    pub end: Timestamp,
    pub import: Price,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub export: Option<Price>,
    /// The gateway's guess at a price that is not published yet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
}

point!(TariffPoint, |point| point.import.0.abs() < LARGEST_PRICE.0
    && point.export.is_none_or(|price| price.0.abs() < LARGEST_PRICE.0));

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WeatherPoint {
    pub start: Timestamp,
    pub end: Timestamp,
    pub temperature_c: Celsius,
    /// Global, on the horizontal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub irradiance_w_m2: Option<f64>,
    /// At 10 m.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wind_m_s: Option<f64>,
}

point!(WeatherPoint, |point| POSSIBLE_AIR_C.contains(&point.temperature_c.0)
    && point.irradiance_w_m2.is_none_or(|sun| POSSIBLE_SUN_W_M2.contains(&sun))
    && point.wind_m_s.is_none_or(|wind| POSSIBLE_WIND_M_S.contains(&wind)));

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SolarPoint {
    pub start: Timestamp,
    pub end: Timestamp,
    /// Mean production as a share of the panels' peak power.
    pub share: f64,
}

point!(SolarPoint, |point| POSSIBLE_SOLAR_SHARE.contains(&point.share));

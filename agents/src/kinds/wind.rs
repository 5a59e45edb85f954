//! A small wind turbine, by its power curve.

use mahas_protocol::anticipation::Slot;
use mahas_protocol::device::{Equipment, Roles};
use mahas_protocol::{Home, Invalid, Watts};
use schemars::JsonSchema;
use serde::Deserialize;

use super::KindSettings;
use super::generator::{self, Generator, Source};
use crate::House;
use crate::equipment::Behaviour;

/// Weather services state the wind at this height.
const FORECAST_HEIGHT_M: f64 = 10.0;
/// Wind grows with this power of the height, over open land.
const SHEAR: f64 = 1.0 / 7.0;

/// # wind
///
/// Like `solar`, from the forecast of the wind.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Wind")]
pub struct Settings {
    /// Pairs of m/s and W. It makes nothing below the first speed or above the last.
    curve: Vec<(f64, Watts)>,
    /// Default: 10.
    hub_height_m: Option<f64>,
}

impl KindSettings for Settings {
    const RATING_KEY: &str = "curve";

    fn equipment(&self) -> Equipment {
        generator::equipment(self.curve.iter().map(|&(_, power)| power).max().unwrap_or_default())
    }

    fn check(&self, roles: Roles, _: &House) -> Result<(), Invalid> {
        generator::check_roles(roles)?;
        let rising = self.curve.len() >= 2 && self.curve.windows(2).all(|pair| pair[0].0 < pair[1].0);
        let positive = self.curve.iter().all(|&(speed, power)| speed.is_finite() && power >= Watts::ZERO);
        Invalid::unless(
            rising && positive,
            "curve",
            "give rising speeds with their watts, such as [[3, 0], [11, 2000], [25, 2000]]",
        )?;
        Invalid::range(self.hub_height_m.unwrap_or(FORECAST_HEIGHT_M), "hub_height_m", 1.0, 200.0)
    }

    fn behaviour(&self, _: &Home) -> Box<dyn Behaviour> {
        Box::new(Generator::new(self.clone()))
    }
}

impl Source for Settings {
    fn modelled(&self, slot: &Slot) -> Option<Watts> {
        let speed = slot.wind_m_s? * self.hub_height_m.map_or(1.0, |height| (height / FORECAST_HEIGHT_M).powf(SHEAR));
        let between = self.curve.windows(2).find(|pair| (pair[0].0..=pair[1].0).contains(&speed));
        Some(between.map_or(Watts::ZERO, |pair| {
            pair[0].1 + (pair[1].1 - pair[0].1).scaled((speed - pair[0].0) / (pair[1].0 - pair[0].0))
        }))
    }
}

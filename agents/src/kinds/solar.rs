//! Solar panels, on one roof or several.

use mahas_protocol::anticipation::Slot;
use mahas_protocol::device::{Equipment, Roles};
use mahas_protocol::{Home, Invalid, Sun, Watts};
use schemars::JsonSchema;
use serde::Deserialize;

use super::KindSettings;
use super::generator::{self, Generator, Source};
use crate::House;
use crate::equipment::Behaviour;

/// What is left after heat, dirt, wiring and the inverter; the rest is learned.
const PERFORMANCE: f64 = 0.82;
const USUAL_TILT: f64 = 30.0;
/// Few panels face this near to the pole, so the azimuth was probably counted from the wrong side.
const POLEWARD_DEGREES: f64 = 45.0;

/// # solar
///
/// Forecast from irradiance or `[solar]`, and corrected by its `meter`. With a `setpoint` it is curtailed at the export
/// limit and while exporting costs money.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Solar")]
pub struct Settings {
    /// Of the panels.
    peak_w: Option<Watts>,
    /// In degrees; it needs the home's place. Default: 30.
    tilt: Option<f64>,
    /// 0 south, -90 east, 90 west. Default: towards the equator.
    azimuth: Option<f64>,
    /// In place of `peak_w`, `tilt` and `azimuth`, for panels that face several ways.
    #[serde(default)]
    planes: Vec<Plane>,
    /// The most that it gives. Default: the panels' peak.
    inverter_w: Option<Watts>,
}

/// # A plane of panels
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "SolarPlane")]
struct Plane {
    /// Of these panels.
    peak_w: Watts,
    /// In degrees. Default: 30.
    tilt: Option<f64>,
    /// 0 south, -90 east, 90 west. Default: towards the equator.
    azimuth: Option<f64>,
}

impl Settings {
    fn planes(&self) -> Vec<Plane> {
        let single = self.peak_w.map(|peak_w| Plane { peak_w, tilt: self.tilt, azimuth: self.azimuth });
        single.into_iter().chain(self.planes.iter().copied()).collect()
    }
}

impl KindSettings for Settings {
    const RATING_KEY: &str = "peak_w";

    fn equipment(&self) -> Equipment {
        generator::equipment(self.inverter_w.unwrap_or(self.planes().iter().map(|plane| plane.peak_w).sum()))
    }

    fn check(&self, roles: Roles, house: &House) -> Result<(), Invalid> {
        generator::check_roles(roles)?;
        let single = self.peak_w.is_some() || self.tilt.is_some() || self.azimuth.is_some();
        Invalid::unless(single == self.planes.is_empty(), "planes", "give either peak_w, tilt and azimuth, or planes")?;
        let placed = house.home.latitude.is_some() && house.home.longitude.is_some();
        self.planes().iter().try_for_each(|plane| {
            let at = |key| if single { key } else { "planes" };
            Invalid::watts(plane.peak_w, if single { "peak_w" } else { "planes.peak_w" }, Self::LEAST_RATING)?;
            Invalid::unless(
                (0.0..=90.0).contains(&plane.tilt.unwrap_or(0.0)),
                at("tilt"),
                "tilt is from 0 (flat) to 90",
            )?;
            let turned = (-180.0..=180.0).contains(&plane.azimuth.unwrap_or(0.0));
            Invalid::unless(turned, at("azimuth"), "azimuth is from -180 to 180: 0 south, -90 east, 90 west")?;
            Invalid::unless(
                placed || plane.tilt.is_none_or(|tilt| tilt == 0.0),
                at("tilt"),
                "a tilt needs [home] latitude and longitude",
            )
        })
    }

    fn warning(&self, home: &Home) -> Option<String> {
        let pole = if home.latitude? < 0.0 { 0.0 } else { 180.0 };
        let shaded = |plane: &Plane| {
            plane.tilt != Some(0.0)
                && plane.azimuth.is_some_and(|azimuth| (azimuth.abs() - pole).abs() < POLEWARD_DEGREES)
        };
        self.planes()
            .iter()
            .all(shaded)
            .then(|| "its panels face away from the sun; azimuth is 0 for south and 180 for north".into())
    }

    fn behaviour(&self, home: &Home) -> Box<dyn Behaviour> {
        Box::new(Generator::new(Panels { planes: self.planes(), place: home.latitude.zip(home.longitude) }))
    }
}

struct Panels {
    planes: Vec<Plane>,
    place: Option<(f64, f64)>,
}

impl Source for Panels {
    fn modelled(&self, slot: &Slot) -> Option<Watts> {
        let sun = self.place.map(|(latitude, longitude)| (Sun::at(slot.middle(), latitude, longitude), latitude));
        let share = |plane: &Plane| {
            slot.solar_share.or_else(|| {
                let horizontal = slot.irradiance_w_m2?;
                let on_plane = sun.map_or(horizontal, |(sun, latitude)| {
                    let equatorwards = if latitude < 0.0 { 180.0 } else { 0.0 };
                    sun.on_plane(horizontal, plane.tilt.unwrap_or(USUAL_TILT), plane.azimuth.unwrap_or(equatorwards))
                });
                Some(PERFORMANCE * on_plane / 1000.0)
            })
        };
        self.planes.iter().map(|plane| Some(plane.peak_w.scaled(share(plane)?))).sum()
    }
}

//! Where the sun stands, and what a tilted plane gets of the irradiance on the horizontal.

use jiff::Timestamp;

const SOLAR_CONSTANT_W_M2: f64 = 1361.0;
const GROUND_REFLECTION: f64 = 0.2;
/// Near the horizon, dividing by the sun's height would magnify any error without bound.
const LOWEST_SINE: f64 = 0.09;

/// A unit vector towards the sun.
#[derive(Clone, Copy, Debug)]
pub struct Sun {
    south: f64,
    west: f64,
    up: f64,
}

impl Sun {
    /// Good to a fraction of a degree, by the usual low-precision almanac formulae.
    pub fn at(time: Timestamp, latitude: f64, longitude: f64) -> Self {
        let days = (time.as_second() - 946_728_000) as f64 / 86_400.0;
        let anomaly = (357.529 + 0.985_600_28 * days).to_radians();
        let ecliptic =
            (280.459 + 0.985_647_36 * days + 1.915 * anomaly.sin() + 0.02 * (2.0 * anomaly).sin()).to_radians();
        let tilt = 23.437_f64.to_radians();
        let (declination, ascension) =
            ((tilt.sin() * ecliptic.sin()).asin(), (tilt.cos() * ecliptic.sin()).atan2(ecliptic.cos()));
        let hour_angle = (280.460_618 + 360.985_647_366 * days + longitude).to_radians() - ascension;
        let (sin_latitude, cos_latitude) = latitude.to_radians().sin_cos();
        let towards_meridian = declination.cos() * hour_angle.cos();
        Self {
            south: sin_latitude * towards_meridian - cos_latitude * declination.sin(),
            west: declination.cos() * hour_angle.sin(),
            up: cos_latitude * towards_meridian + sin_latitude * declination.sin(),
        }
    }

    /// The sine of its angle above the horizon.
    pub fn height(self) -> f64 {
        self.up
    }

    /// `tilt` is 0 when flat; `azimuth` is 0 for south, -90 for east and 90 for west.
    pub fn on_plane(self, horizontal_w_m2: f64, tilt: f64, azimuth: f64) -> f64 {
        let ((sin_tilt, cos_tilt), (sin_azimuth, cos_azimuth)) =
            (tilt.to_radians().sin_cos(), azimuth.to_radians().sin_cos());
        let diffuse =
            if self.up < LOWEST_SINE { 1.0 } else { diffuse_share(horizontal_w_m2 / (SOLAR_CONSTANT_W_M2 * self.up)) };
        let facing = (sin_tilt * (self.south * cos_azimuth + self.west * sin_azimuth) + cos_tilt * self.up).max(0.0);
        let direct = (1.0 - diffuse) * facing / self.up.max(LOWEST_SINE);
        horizontal_w_m2 * (direct + diffuse * (1.0 + cos_tilt) / 2.0 + GROUND_REFLECTION * (1.0 - cos_tilt) / 2.0)
    }
}

/// The correlation of Erbs, Klein and Duffie (1982).
fn diffuse_share(clearness: f64) -> f64 {
    match clearness {
        k if k <= 0.22 => 1.0 - 0.09 * k,
        k if k <= 0.8 => 0.9511 + k * (-0.1604 + k * (4.388 + k * (-16.638 + k * 12.336))),
        _ => 0.165,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_east_roof_has_the_morning_and_a_flat_one_the_horizontal_value() {
        let noon = Sun::at("2026-06-21T12:02:00Z".parse().unwrap(), 51.5, 0.0);
        assert!((noon.up.asin().to_degrees() - 61.9).abs() < 0.3 && noon.west.abs() < 0.01);
        let morning = Sun::at("2026-06-21T07:00:00Z".parse().unwrap(), 51.5, 0.0);
        assert!((morning.on_plane(400.0, 0.0, 0.0) - 400.0).abs() < 1e-6);
        assert!(morning.on_plane(400.0, 40.0, -90.0) > 600.0 && morning.on_plane(400.0, 40.0, 90.0) < 150.0);
    }
}

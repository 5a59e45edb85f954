//! Units that weather comes in.

pub const M_S_PER_KM_H: f64 = 1.0 / 3.6;
pub const M_S_PER_MPH: f64 = 0.44704;
pub const M_S_PER_KNOT: f64 = 0.51444;
pub const M_S_PER_FT_S: f64 = 0.3048;

pub fn celsius_from_fahrenheit(degrees: f64) -> f64 {
    (degrees - 32.0) / 1.8
}

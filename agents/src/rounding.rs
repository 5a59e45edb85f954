//! Where floating point meets people and thresholds.

/// A sum of short steps that should reach a length is compared with this share of it.
pub const ALL_BUT_ROUNDING: f64 = 0.99;

/// For a status, which is sent again whenever it changes.
pub fn tenths(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}

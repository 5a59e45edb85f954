//! A charging current.

use std::ops::Add;

use serde::Deserialize;

/// On each phase that is in use.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Deserialize)]
#[serde(transparent)]
pub(crate) struct Amperes(pub f64);

impl Amperes {
    pub const ZERO: Self = Self(0.0);
    /// IEC 61851 cannot signal less to a car, or more.
    pub const LEAST_CHARGING: Self = Self(6.0);
    pub const MOST_CHARGING: Self = Self(80.0);
    pub const UNLIMITED: Self = Self(f64::INFINITY);

    pub fn max(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }
}

impl Add for Amperes {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

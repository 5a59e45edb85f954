use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Neg, Sub, SubAssign};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Positive when drawing. Whole watts, so that every agent reaches the same sum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Watts(i64);

impl Watts {
    pub const ZERO: Self = Self(0);
    /// Far beyond any home, and low enough that no sum overflows.
    pub const MAX: Self = Self(10_000_000);

    /// More than any home's connection carries. In a home, a reading beyond it is a fault, such as a wrapped counter.
    pub const LARGEST_CONNECTION: Self = Self(500_000);

    pub const fn new(watts: i64) -> Self {
        Self(watts)
    }

    /// Rounds, and saturates at [`Watts::MAX`] either way.
    pub fn from_f64(watts: f64) -> Self {
        Self((watts.round() as i64).clamp(-Self::MAX.0, Self::MAX.0))
    }

    pub fn from_kw(kilowatts: f64) -> Self {
        Self::from_f64(kilowatts * 1000.0)
    }

    pub const fn get(self) -> i64 {
        self.0
    }

    pub fn as_f64(self) -> f64 {
        self.0 as f64
    }

    pub fn kw(self) -> f64 {
        self.as_f64() / 1000.0
    }

    pub fn abs(self) -> Self {
        Self(self.0.abs())
    }

    pub fn scaled(self, factor: f64) -> Self {
        Self::from_f64(self.as_f64() * factor)
    }

    /// For a connection with this limit. A meter that reads more is wrong.
    pub fn largest_overload(self) -> Self {
        /// A fuse would have blown at this many times its limit.
        const IMPOSSIBLE_LIMITS: f64 = 3.0;
        self.scaled(IMPOSSIBLE_LIMITS)
    }
}

impl TryFrom<f64> for Watts {
    type Error = String;

    fn try_from(watts: f64) -> Result<Self, String> {
        if watts.abs() <= Self::MAX.as_f64() {
            Ok(Self::from_f64(watts))
        } else {
            Err(format!("{watts:e} W is not a power that a home can have"))
        }
    }
}

impl Add for Watts {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl Sub for Watts {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

impl Neg for Watts {
    type Output = Self;
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

impl AddAssign for Watts {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl SubAssign for Watts {
    fn sub_assign(&mut self, other: Self) {
        self.0 -= other.0;
    }
}

impl Sum for Watts {
    fn sum<I: Iterator<Item = Self>>(items: I) -> Self {
        items.fold(Self::ZERO, Add::add)
    }
}

impl fmt::Display for Watts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} W", self.0)
    }
}

/// 100 is perfect and 0 inadmissible. It continues below 0, because two rooms at 0 are not equally cold.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Satisfaction(f64);

impl Satisfaction {
    pub const FULL: Self = Self(100.0);
    pub const ZERO: Self = Self(0.0);
    const LOWEST: f64 = -10_000.0;

    /// Clamps into range and keeps two decimals; NaN is 0.
    pub fn new(points: f64) -> Self {
        if points.is_nan() { Self::ZERO } else { Self((points.clamp(Self::LOWEST, 100.0) * 100.0).round() / 100.0) }
    }

    pub const fn get(self) -> f64 {
        self.0
    }

    /// What people are shown: whole points, never below 0.
    pub fn shown(self) -> Self {
        Self(self.0.round().max(0.0))
    }
}

impl TryFrom<f64> for Satisfaction {
    type Error = String;

    fn try_from(points: f64) -> Result<Self, String> {
        if (Self::LOWEST..=100.0).contains(&points) {
            Ok(Self(points))
        } else {
            Err(format!("satisfaction must be from {} to 100", Self::LOWEST))
        }
    }
}

macro_rules! quantity {
    ($(#[$doc:meta])* $name:ident, $format:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize, JsonSchema)]
        #[serde(try_from = "f64")]
        pub struct $name(pub f64);

        impl TryFrom<f64> for $name {
            type Error = &'static str;

            fn try_from(value: f64) -> Result<Self, Self::Error> {
                if value.abs() < 1e12 { Ok(Self(value)) } else { Err("the number is out of range") }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, $format, self.0)
            }
        }
    };
}

quantity!(
    /// Degrees Celsius.
    Celsius,
    "{:.1} °C"
);
quantity!(
    /// A difference between temperatures.
    Kelvin,
    "{:.1} K"
);
quantity!(
    /// Kilowatt-hours.
    Kwh,
    "{:.1} kWh"
);
quantity!(
    /// An amount in the home's currency.
    Money,
    "{:.2}"
);
quantity!(
    /// Money per kWh.
    Price,
    "{:.3}"
);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn watts_are_rounded_and_absurd_ones_refused() {
        assert_eq!(serde_json::from_str::<Watts>("1493.6").unwrap(), Watts::new(1494));
        assert_eq!(serde_json::to_string(&Watts::new(-20)).unwrap(), "-20");
        assert!(serde_json::from_str::<Watts>("1e300").is_err());
        assert!(Watts::try_from(f64::NAN).is_err());
    }

    #[test]
    fn satisfaction_is_at_most_100_and_shown_from_0() {
        assert!(serde_json::from_str::<Satisfaction>("100.5").is_err());
        assert_eq!(Satisfaction::new(140.0), Satisfaction::FULL);
        assert_eq!(Satisfaction::new(-35.0).shown(), Satisfaction::ZERO);
    }
}

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Satisfaction;

/// Satisfaction is divided by the width of each flank.
const LEAST_SLOPE: f64 = 1e-3;
/// Beyond any level in any unit. It keeps infinities out.
const LARGEST_LEVEL: f64 = 1e6;

/// Four rising levels at which satisfaction is 0, 100, 100 and 0. It is linear between them and beyond.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "[f64; 4]", into = "[f64; 4]")]
pub struct Comfort {
    pub too_low: f64,
    pub low: f64,
    pub high: f64,
    pub too_high: f64,
}

impl Comfort {
    pub fn satisfaction(self, level: f64) -> Satisfaction {
        Satisfaction::new(100.0 * (1.0 - self.shortfall(level)))
    }

    /// 0 inside the band, 1 where satisfaction is 0, and more beyond.
    pub fn shortfall(self, level: f64) -> f64 {
        let below = (self.low - level) / (self.low - self.too_low);
        let above = (level - self.high) / (self.too_high - self.high);
        below.max(above).max(0.0)
    }

    /// Moves the lower side by `by`, taking the upper side along only where they would cross.
    pub fn with_low_moved(self, by: f64) -> Self {
        let crossed = (self.low + by - self.high).max(0.0);
        Self {
            too_low: self.too_low + by,
            low: self.low + by,
            high: (self.high + crossed).max(self.low + by),
            too_high: self.too_high + crossed,
        }
    }

    /// The same band for the negated level, which turns cooling into heating.
    pub fn mirrored(self) -> Self {
        Self { too_low: -self.too_high, low: -self.high, high: -self.low, too_high: -self.too_low }
    }
}

impl TryFrom<[f64; 4]> for Comfort {
    type Error = &'static str;

    fn try_from([too_low, low, high, too_high]: [f64; 4]) -> Result<Self, Self::Error> {
        let rising = low - too_low >= LEAST_SLOPE && low <= high && too_high - high >= LEAST_SLOPE;
        if rising && too_low > -LARGEST_LEVEL && too_high < LARGEST_LEVEL {
            Ok(Self { too_low, low, high, too_high })
        } else {
            Err("comfort is four rising numbers, at which satisfaction is 0, 100, 100 and 0, such as [18, 20, 22, 24]")
        }
    }
}

impl From<Comfort> for [f64; 4] {
    fn from(comfort: Comfort) -> Self {
        [comfort.too_low, comfort.low, comfort.high, comfort.too_high]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn satisfaction_is_linear_and_continues_below_zero() {
        let comfort = Comfort::try_from([18.0, 20.0, 22.0, 24.0]).unwrap();
        let at = |level| comfort.satisfaction(level).get();
        assert_eq!([at(17.0), at(18.0), at(19.0), at(21.0), at(23.5)], [-50.0, 0.0, 50.0, 100.0, 25.0]);
    }

    #[test]
    fn a_band_must_rise() {
        for bad in [[20.0, 18.0, 22.0, 24.0], [18.0, 18.0, 22.0, 24.0], [18.0, f64::NAN, 22.0, 24.0]] {
            assert!(Comfort::try_from(bad).is_err());
        }
    }
}

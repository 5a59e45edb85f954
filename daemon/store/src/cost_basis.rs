//! How far a cost can be trusted.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// So much of the energy may lack a published price unremarked: a start comes before the first fetch, and a Linky
/// meter tells a day's colour up to 20 minutes late.
const NEGLIGIBLE_SHARE: f64 = 0.02;
/// Sums of the same amounts differ by less.
const ROUNDING_SHARE: f64 = 1e-9;

/// The prices behind a cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CostBasis {
    /// Published or configured, for at least 98 % of the energy.
    #[default]
    Known,
    /// Some were estimates.
    Estimated,
    /// Some of the energy had no price, and is left out of the cost.
    Partial,
    /// There were none, so a cost of 0 means nothing.
    Unknown,
}

impl CostBasis {
    /// Of `all_kwh`, drawn and supplied, so much had no price and so much an estimated one.
    pub(crate) fn of(all_kwh: f64, unpriced_kwh: f64, guessed_kwh: f64) -> Self {
        let exceeds = |kwh: f64, share: f64| kwh > share * all_kwh;
        if exceeds(unpriced_kwh, 1.0 - ROUNDING_SHARE) {
            Self::Unknown
        } else if exceeds(unpriced_kwh, NEGLIGIBLE_SHARE) {
            Self::Partial
        } else if exceeds(unpriced_kwh + guessed_kwh, NEGLIGIBLE_SHARE) {
            Self::Estimated
        } else {
            Self::Known
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Known => "known",
            Self::Estimated => "estimated",
            Self::Partial => "partial",
            Self::Unknown => "unknown",
        }
    }
}

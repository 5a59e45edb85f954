//! The payloads of `mahas/agent/<id>/baseline` and `mahas/savings`: what the house would have used without mahas.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{AgentId, BadMessage, Kwh, Money, Validate, Watts};

/// It divides every tariff's period, and every time zone's distance from UTC.
pub const INTERVAL: SignedDuration = SignedDuration::from_mins(5);
/// Beyond what any home uses in an interval, or stores.
const LARGEST_KWH: Kwh = Kwh(10_000.0);

/// The start of the interval that holds `time`.
pub fn interval_of(time: Timestamp) -> Timestamp {
    let second = time.as_second();
    Timestamp::from_second(second - second.rem_euclid(INTERVAL.as_secs())).unwrap_or(time)
}

/// An agent's five minutes, beside those of the same equipment without mahas.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Comparison {
    /// A multiple of five minutes.
    pub start: Timestamp,
    /// What it drew; negative if it supplied.
    pub kwh: Kwh,
    /// What it would have drawn.
    pub baseline_kwh: Kwh,
    /// The part of the difference that is only put off; negative for what was drawn early.
    #[serde(default)]
    pub deferred_kwh: Kwh,
    /// All that is put off, at the end of the interval.
    #[serde(default)]
    pub owed_kwh: Kwh,
    /// By how much `baseline_kwh` may be wrong either way.
    #[serde(default)]
    pub margin_kwh: Kwh,
    /// Kelvin-hours outside the comfort band, less those of the baseline.
    #[serde(default)]
    pub outside_band_k_h: f64,
    /// Whether `kwh` was measured.
    #[serde(default)]
    pub measured: bool,
    /// A battery's baseline depends on the whole house, so the gateway works it out from this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub battery: Option<BatteryCharge>,
}

/// At the end of an interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BatteryCharge {
    /// Above its reserve.
    pub stored_kwh: Kwh,
    /// From its reserve to full.
    pub usable_kwh: Kwh,
    pub power_w: Watts,
    /// Of the round trip.
    pub efficiency: f64,
}

impl Validate for Comparison {
    const MOST_BYTES: usize = 4 * 1024;

    fn validate(&self) -> Result<(), BadMessage> {
        let stored = self.battery.iter().flat_map(|battery| [battery.stored_kwh, battery.usable_kwh]);
        let amounts = [self.kwh, self.baseline_kwh, self.deferred_kwh, self.owed_kwh, self.margin_kwh];
        let mut numbers = amounts.into_iter().chain(stored).map(|kwh| kwh.0).chain([self.outside_band_k_h]);
        let problem = format_args!("an amount is beyond {}", LARGEST_KWH.0);
        BadMessage::unless(numbers.all(|number| number.abs() <= LARGEST_KWH.0), problem)?;
        BadMessage::unless(self.margin_kwh.0 >= 0.0, "margin_kwh cannot be negative")?;
        let works =
            |battery: BatteryCharge| battery.power_w >= Watts::ZERO && (0.1..=1.0).contains(&battery.efficiency);
        BadMessage::unless(self.battery.is_none_or(works), "a battery needs a power, and an efficiency from 0.1 to 1")
    }
}

/// What five minutes saved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Statement {
    pub start: Timestamp,
    /// For how much of the interval the house's power was known.
    pub hours: f64,
    /// Nothing was switched, so nothing was saved.
    pub watch_only: bool,
    /// With `grid` for the whole house.
    pub agents: BTreeMap<AgentId, Entry>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    /// Whether the energy that it used was measured.
    pub measured: bool,
    /// Left out if there was no price, or only an estimate of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub saving: Option<Saving>,
}

/// An estimate against the baseline. Negative amounts are losses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Saving {
    pub money: Money,
    /// By how much `money` may be wrong either way.
    pub margin: Money,
    pub kwh: Kwh,
    /// Kelvin-hours that rooms were outside their comfort band, less those of the baseline. They are not priced.
    pub outside_band_k_h: f64,
}

impl std::iter::Sum for Saving {
    /// Margins add up in full, since a model errs the same way from day to day and from room to room.
    fn sum<I: Iterator<Item = Self>>(savings: I) -> Self {
        savings.fold(Self::default(), |sum, one| Self {
            money: Money(sum.money.0 + one.money.0),
            margin: Money(sum.margin.0 + one.margin.0),
            kwh: Kwh(sum.kwh.0 + one.kwh.0),
            outside_band_k_h: sum.outside_band_k_h + one.outside_band_k_h,
        })
    }
}

impl Validate for Statement {
    const MOST_BYTES: usize = 1024 * 1024;

    fn validate(&self) -> Result<(), BadMessage> {
        BadMessage::unless((0.0..=1.0).contains(&self.hours), "hours is from 0 to 1")
    }
}

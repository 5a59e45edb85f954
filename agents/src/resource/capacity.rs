//! A capacity tariff's rules: which windows count, and what a month's daily peaks cost.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};
use mahas_protocol::{ClockTime, Days, Holiday, Home, Invalid, Money, Watts, Window};
use schemars::JsonSchema;
use serde::Deserialize;

/// Several times any grid's price of a kW for a month. More is taken for cents.
const DEAREST_KW_EUROS: f64 = 100.0;
const FLEMISH_MINIMUM: Watts = Watts::new(2500);
/// Norway's rule, and the commonest in Sweden.
const USUAL_DAYS: usize = 3;
const MOST_DAYS: usize = 10;

/// # `[grid.peak]`
///
/// A capacity tariff, with prices that include VAT. It needs a mains meter. The peak that this month's bill already
/// holds is used freely, and is passed only when that saves more than it costs.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Peak")]
pub struct PeakSettings {
    /// How the peak is billed.
    pub scheme: PeakScheme,
    /// For `flanders` and `sweden`: a month's price of each kW of peak.
    pub price_per_kw: Option<Money>,
    /// For `flanders`: the peak that is billed in any case. Default: 2500.
    pub minimum_w: Option<Watts>,
    /// For `norway`, rising.
    #[serde(default)]
    pub steps: Vec<PeakStep>,
    /// For `sweden`: how many days' peaks make up the mean. Default: 3.
    pub days: Option<usize>,
    /// For `sweden`: hours that count in part or not at all. The first that holds applies.
    #[serde(default)]
    pub shares: Vec<PeakShare>,
    /// This month's highest days before mahas began, as `{ 2026-01-03 = 8200 }`. Without them it defends a peak that is
    /// already lost.
    #[serde(default)]
    pub reached_w: BTreeMap<Date, Watts>,
    /// Those of the tariff.
    #[serde(skip)]
    pub holidays: Vec<Holiday>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PeakScheme {
    /// The mean of the highest hours of the month's three highest days picks a step.
    Norway,
    /// The month's highest quarter hour is billed by the kW.
    Flanders,
    /// The mean of the highest hours of the month's highest days is billed by the kW.
    Sweden,
}

impl PeakScheme {
    pub fn name(self) -> &'static str {
        match self {
            Self::Norway => "norway",
            Self::Flanders => "flanders",
            Self::Sweden => "sweden",
        }
    }
}

/// # A step of a capacity tariff
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PeakStep {
    /// Its top.
    pub up_to_w: Watts,
    /// For a month.
    pub price: Money,
}

/// # Hours that count less towards the peak
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PeakShare {
    /// The tariff's `holidays` count as Sundays. Default: daily.
    #[serde(default)]
    days: Days,
    /// From 1 to 12. Default: all.
    #[serde(default)]
    months: Vec<i8>,
    /// Default: midnight.
    from: Option<ClockTime>,
    /// Default: midnight.
    to: Option<ClockTime>,
    /// From 0 to 1.
    share: f64,
}

impl PeakShare {
    fn window(&self) -> Window {
        let [from, to] = [self.from, self.to].map(|time| time.unwrap_or(ClockTime::MIDNIGHT));
        Window { days: self.days, from, to }
    }

    fn check(&self) -> Result<(), Invalid> {
        Invalid::range(self.share, "share", 0.0, 1.0)?;
        self.months.iter().try_for_each(|&month| Invalid::range(month.into(), "months", 1.0, 12.0))?;
        let Window { from, to, .. } = self.window();
        Invalid::unless(from.time().minute() == 0 && to.time().minute() == 0, "", "peaks go by whole hours")
    }
}

impl PeakSettings {
    /// What the meter takes a mean over.
    pub fn window(&self) -> SignedDuration {
        SignedDuration::from_mins(if self.scheme == PeakScheme::Flanders { 15 } else { 60 })
    }

    /// How many of the month's highest days count.
    pub fn counted_days(&self) -> usize {
        if self.scheme == PeakScheme::Flanders { 1 } else { self.days.unwrap_or(USUAL_DAYS) }
    }

    /// How much of the import at that time counts.
    pub fn share_at(&self, local: DateTime) -> f64 {
        let holds = |part: &&PeakShare| {
            (part.months.is_empty() || part.months.contains(&local.month()))
                && part.window().contains_with(&self.holidays, local)
        };
        self.shares.iter().find(holds).map_or(1.0, |part| part.share)
    }

    /// The least that a month with these days' peaks, highest first, is billed for. Days to come count as 0.
    pub fn billed(&self, peaks: &[Watts]) -> Watts {
        let days = self.counted_days();
        let mean = peaks.iter().copied().take(days).sum::<Watts>().scaled(1.0 / days as f64);
        if self.scheme == PeakScheme::Flanders { mean.max(self.minimum_w.unwrap_or(FLEMISH_MINIMUM)) } else { mean }
    }

    /// The peak that a month may have without raising its least bill.
    pub(crate) fn paid_at_first(&self) -> Watts {
        self.steps.first().map_or(self.billed(&[]), |step| step.up_to_w)
    }

    /// The step that `billed` falls in, and those above it.
    pub fn steps_from(&self, billed: Watts) -> &[PeakStep] {
        &self.steps[self.steps.partition_point(|step| step.up_to_w < billed)..]
    }

    /// For a month. Beyond the last step it is that step's price, since no other is known.
    pub fn charge(&self, billed: Watts) -> Money {
        let step = self.steps_from(billed).first().or(self.steps.last());
        step.map_or(Money(self.price_per_kw.unwrap_or_default().0 * billed.kw()), |step| step.price)
    }

    pub(super) fn check(&self, metered: bool, home: &Home) -> Result<(), Invalid> {
        use PeakScheme::{Flanders, Norway, Sweden};
        Invalid::unless(metered, "scheme", "a capacity tariff needs a mains meter")?;
        let keys: [(&str, bool, &[PeakScheme]); 5] = [
            ("price_per_kw", self.price_per_kw.is_some(), &[Flanders, Sweden]),
            ("minimum_w", self.minimum_w.is_some(), &[Flanders]),
            ("steps", !self.steps.is_empty(), &[Norway]),
            ("days", self.days.is_some(), &[Sweden]),
            ("shares", !self.shares.is_empty(), &[Sweden]),
        ];
        for (key, is_given, schemes) in keys {
            let problem = format_args!("the {} scheme has no {key}", self.scheme.name());
            Invalid::unless(!is_given || schemes.contains(&self.scheme), key, problem)?;
        }
        Invalid::passing_limit(self.minimum_w.unwrap_or_default(), "minimum_w", Watts::LARGEST_CONNECTION)?;
        Invalid::range(self.counted_days() as f64, "days", 1.0, MOST_DAYS as f64)?;
        for (index, share) in self.shares.iter().enumerate() {
            share.check().map_err(|fault| fault.under(&["shares", &index.to_string()]))?;
        }
        for &peak in self.reached_w.values() {
            Invalid::passing_limit(peak, "reached_w", Watts::LARGEST_CONNECTION)?;
        }
        self.check_prices(home)
    }

    fn check_prices(&self, home: &Home) -> Result<(), Invalid> {
        let check_price = |price: Money, watts: Watts, key: &str| {
            let is_sensible = (0.0..=home.ceiling(DEAREST_KW_EUROS).0 * watts.kw()).contains(&price.0);
            let problem = format_args!("this is a month's price in {}, not negative and not in cents", home.currency);
            Invalid::unless(is_sensible, key, problem)
        };
        if self.scheme != PeakScheme::Norway {
            Invalid::unless(self.price_per_kw.is_some(), "scheme", "this scheme needs price_per_kw, for a month")?;
            return check_price(self.price_per_kw.unwrap_or_default(), Watts::from_kw(1.0), "price_per_kw");
        }
        let rises = |pair: &[PeakStep]| pair[0].up_to_w < pair[1].up_to_w && pair[0].price <= pair[1].price;
        let rising = !self.steps.is_empty() && self.steps.windows(2).all(rises);
        Invalid::unless(rising, "steps", "give rising steps, such as [{ up_to_w = 2000, price = 130 }, …]")?;
        self.steps.iter().enumerate().try_for_each(|(index, step)| {
            Invalid::limit(step.up_to_w, &format!("steps.{index}.up_to_w"), Watts::MAX)?;
            check_price(step.price, step.up_to_w, &format!("steps.{index}.price"))
        })
    }
}

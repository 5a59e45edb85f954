//! From a source's prices to what the home pays and is paid.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::Date;
use mahas_protocol::forecast::{Forecast, TariffPoint};
use mahas_protocol::{Home, InHours, Invalid, Price, hours_between};

use crate::calendar::{Period, Rates};
use crate::chain::{Finish, Given, layered};
use crate::dated::{Dated, changes};
use crate::estimate;
use crate::national::Expiry;
use crate::phrases::ForecastAlert;
use crate::series::{by_hour, clip, cover, firm, price};
use crate::settings::TariffSettings;
use crate::source::{About, Failure, Prices};
use crate::sources::TempoPrices;

/// Past this, prices are averaged by the hour, which leaves room in a message for estimates and fees.
const MOST_KNOWN_POINTS: usize = 2100;

/// Twice the cap of Europe's day-ahead market, which leaves room for tax, and above Texas's worst.
const HIGHEST_SPIKE_EUROS: f64 = 10.0;
/// Australia's market is capped at about 20 dollars a kWh, and New Zealand's scarcity prices are as high.
const HIGHEST_PACIFIC_SPIKE: f64 = 30.0;
/// Unusual prices that last longer than this, and for most of a series, are no spike.
const LONGEST_SPIKE: Duration = Duration::from_hours(12);

/// Catches a series in cents or per MWh, and lets a real spike pass.
pub fn check_unit(points: &[TariffPoint], home: &Home) -> Result<(), String> {
    let size = |point: &TariffPoint| point.import.0.abs().max(point.export.unwrap_or_default().0.abs());
    let hours = |point: &TariffPoint| hours_between(point.start, point.end);
    let highest = match home.currency.as_str() {
        "AUD" | "NZD" => HIGHEST_PACIFIC_SPIKE,
        _ => home.ceiling(HIGHEST_SPIKE_EUROS).0,
    };
    let unusual = || points.iter().filter(|point| size(point) > home.dearest_usual_price().0);
    let unusual_h: f64 = unusual().map(hours).sum();
    let lasts = unusual_h > LONGEST_SPIKE.in_hours().max(points.iter().map(hours).sum::<f64>() / 2.0);
    let Some(slip) = unusual().find(|point| lasts || size(point) > highest) else { return Ok(()) };
    let refusal = home.check_price(Price(size(slip)), "");
    refusal.map_err(|fault| format!("the point at {} has a price of {}: {}", slip.start, size(slip), fault.problem))
}

pub struct Pricing {
    settings: TariffSettings,
    with_vat: f64,
    grid_fees: Rates,
    /// When a dated setting takes a new value.
    changes: BTreeSet<Timestamp>,
    expiry: Expiry,
}

fn amount_on(amount: &Option<Dated<Price>>, day: Date) -> Option<f64> {
    amount.as_ref().map(|amount| amount.on(day).0)
}

impl Pricing {
    pub fn new(settings: &TariffSettings, home: &Home, sources: &[About], expiry: Expiry) -> Result<Self, Invalid> {
        check_amounts(settings, home)?;
        check_sources(settings, sources)?;
        let (fee, off_peak_fee) = (settings.grid_fee_per_kwh.unwrap_or_default(), settings.off_peak_grid_fee_per_kwh);
        let amounts =
            [&settings.fixed_per_kwh, &settings.support_above_per_kwh, &settings.fee_per_kwh, &settings.tax_per_kwh];
        let days = amounts.into_iter().flat_map(changes).chain(changes(&settings.net_metering));
        Ok(Self {
            settings: settings.clone(),
            changes: days.filter_map(|day| home.timezone.to_timestamp(day.into()).ok()).collect(),
            with_vat: 1.0 + settings.vat_percent.unwrap_or(0.0) / 100.0,
            grid_fees: Rates::new(fee, &settings.grid_fees, off_peak_fee, settings, home),
            expiry,
        })
    }

    fn day_of(&self, time: Timestamp) -> Date {
        self.grid_fees.timezone.to_datetime(time).date()
    }

    /// A span in pieces, within each of which the dated settings stay the same.
    fn eras(&self, start: Timestamp, end: Timestamp) -> impl Iterator<Item = (Timestamp, Timestamp)> {
        let cuts = self.changes.iter().copied().filter(move |&change| start < change && change < end);
        [start].into_iter().chain(cuts.clone()).zip(cuts.chain([end]))
    }

    /// Without the grid fee. Each point is priced by the dated settings of the day that `day_of` gives for its start.
    fn retail(&self, source: &About, points: &[TariffPoint], day_of: impl Fn(Timestamp) -> Date) -> Vec<TariffPoint> {
        let hours = Forecast { points: by_hour(points), credits: Vec::new() };
        let billed = if self.settings.hourly_average == Some(true) { &hours.points } else { points };
        let pieces = |&point: &TariffPoint| {
            self.eras(point.start, point.end).map(move |(start, end)| TariffPoint { start, end, ..point })
        };
        let retail = |point: TariffPoint| {
            let day = day_of(point.start);
            let spot = (source.prices == Prices::Wholesale).then_some(point.import);
            let hourly = hours.at(point.start).unwrap_or(&point).import;
            let import = spot.map_or(point.import, |spot| self.import(spot, hourly, day));
            TariffPoint { import, export: self.export(point.export, spot, day), ..point }
        };
        billed.iter().flat_map(pieces).map(retail).collect()
    }

    /// Without the grid fee. Support goes by the mean spot price of the hour.
    fn import(&self, spot: Price, hourly: Price, day: Date) -> Price {
        let settings = &self.settings;
        let energy = amount_on(&settings.fixed_per_kwh, day).unwrap_or(spot.0);
        let excess = amount_on(&settings.support_above_per_kwh, day).map_or(0.0, |above| (hourly.0 - above).max(0.0));
        let support = excess * settings.support_percent.unwrap_or(0.0) / 100.0;
        let added: f64 =
            [&settings.fee_per_kwh, &settings.tax_per_kwh].into_iter().filter_map(|one| amount_on(one, day)).sum();
        price((energy - support + added) * self.with_vat)
    }

    fn export(&self, given: Option<Price>, spot: Option<Price>, day: Date) -> Option<Price> {
        let settings = &self.settings;
        if settings.export_unpaid_below_zero == Some(true) && spot.is_some_and(|spot| spot.0 < 0.0) {
            return Some(Price(0.0));
        }
        let paid = match settings.export_fee_per_kwh {
            Some(fee) => given.or(spot).map(|paid| price(paid.0 - fee.0)),
            None => given.or(settings.export_per_kwh),
        };
        if !settings.net_metering.as_ref().is_some_and(|netted| netted.on(day)) {
            return paid;
        }
        let tax = amount_on(&settings.tax_per_kwh, day).unwrap_or(0.0);
        paid.or(spot).map(|paid| price((paid.0 + tax) * self.with_vat))
    }
}

fn check_amounts(settings: &TariffSettings, home: &Home) -> Result<(), Invalid> {
    for (key, percent) in [("vat_percent", settings.vat_percent), ("support_percent", settings.support_percent)] {
        let is_sound = percent.is_none_or(|percent| percent == 0.0 || (1.0..=100.0).contains(&percent));
        Invalid::unless(is_sound, key, "write 21 % as 21")?;
    }
    let is_whole = settings.support_percent.is_some() == settings.support_above_per_kwh.is_some();
    Invalid::unless(is_whole, "support_percent", "support_percent and support_above_per_kwh go together")?;
    let rate_is_sound = settings.exchange_rate.is_none_or(|rate| (1e-4..=1e5).contains(&rate));
    Invalid::unless(rate_is_sound, "exchange_rate", "must be from 0.0001 to 100000")?;
    let both = settings.export_per_kwh.is_some() && settings.export_fee_per_kwh.is_some();
    Invalid::unless(!both, "export_fee_per_kwh", "cannot be combined with export_per_kwh, a fixed price")?;
    let largest = |prices: Vec<Price>| prices.into_iter().max_by(|a, b| a.0.abs().total_cmp(&b.0.abs()));
    let listed = |periods: &Option<Vec<Period>>| largest(periods.iter().flatten().map(|one| one.per_kwh).collect());
    let dated = |amount: &Option<Dated<Price>>| largest(amount.iter().flat_map(|amount| amount.values()).collect());
    let amounts = [
        ("per_kwh", settings.per_kwh),
        ("off_peak_per_kwh", settings.off_peak_per_kwh),
        ("schedule", listed(&settings.schedule)),
        ("tempo", settings.tempo.map(TempoPrices::dearest)),
        ("fixed_per_kwh", dated(&settings.fixed_per_kwh)),
        ("support_above_per_kwh", dated(&settings.support_above_per_kwh)),
        ("fee_per_kwh", dated(&settings.fee_per_kwh)),
        ("tax_per_kwh", dated(&settings.tax_per_kwh)),
        ("grid_fee_per_kwh", settings.grid_fee_per_kwh),
        ("off_peak_grid_fee_per_kwh", settings.off_peak_grid_fee_per_kwh),
        ("grid_fees", listed(&settings.grid_fees)),
        ("export_per_kwh", settings.export_per_kwh),
        ("export_fee_per_kwh", settings.export_fee_per_kwh),
    ];
    amounts.into_iter().try_for_each(|(key, amount)| home.check_price(amount.unwrap_or_default(), key))
}

fn check_sources(settings: &TariffSettings, sources: &[About]) -> Result<(), Invalid> {
    let has_spot = sources.iter().any(|source| source.prices == Prices::Wholesale || source.gives_export);
    let no_spot = "this source has no spot price to take it from: set export_per_kwh";
    Invalid::unless(has_spot || settings.export_fee_per_kwh.is_none(), "export_fee_per_kwh", no_spot)?;
    if sources.iter().any(|source| source.prices == Prices::Wholesale) {
        return Ok(());
    }
    let unused = "this source's prices already include fees, tax and VAT; grid_fee_per_kwh adds to them";
    let on_spot =
        ["fee_per_kwh", "tax_per_kwh", "fixed_per_kwh", "support_percent", "net_metering", "export_unpaid_below_zero"];
    on_spot.into_iter().try_for_each(|key| Invalid::unless(!settings.gives(key), key, unused))?;
    let has_grid_fees =
        ["grid_fee_per_kwh", "off_peak_grid_fee_per_kwh", "grid_fees"].iter().any(|key| settings.gives(key));
    Invalid::unless(settings.vat_percent.is_none() || has_grid_fees, "vat_percent", unused)
}

/// What is published of the known points.
fn shown(known: &[TariffPoint], from: Timestamp) -> Vec<TariffPoint> {
    let shown = clip(known, from, Timestamp::MAX);
    // Estimates that came with the points could keep an hour in pieces.
    if shown.len() > MOST_KNOWN_POINTS { by_hour(&firm(&shown)) } else { shown }
}

impl Finish<TariffPoint> for Pricing {
    fn check(&self, points: &[TariffPoint], home: &Home) -> Result<(), String> {
        check_unit(points, home)
    }

    fn adjust(&self, source: &About, points: &[TariffPoint]) -> Vec<TariffPoint> {
        self.retail(source, points, |start| self.day_of(start))
    }

    fn outdated(&self, now: Timestamp) -> Option<ForecastAlert> {
        self.expiry.warning(self.day_of(now))
    }

    fn extend(&self, given: &[Given<TariffPoint>], from: Timestamp, until: Timestamp) -> Vec<TariffPoint> {
        // A guess is fitted on what the past would have cost on the guess's own day, so no old tax lingers in it.
        let guess = |(start, end)| {
            let day = self.day_of(start);
            let known = layered(given, |source, points| self.retail(source, points, |_| day));
            estimate::fill(&cover(&firm(&known), &shown(&known, from)), &self.grid_fees.timezone, start, end)
        };
        let guesses: Vec<_> = self.eras(from, until).flat_map(guess).collect();
        cover(&guesses, &shown(&layered(given, |source, points| self.adjust(source, points)), from))
    }

    /// Grid fees come last, so that they are exact where the price beneath is a guess.
    fn complete(&self, points: Vec<TariffPoint>) -> Vec<TariffPoint> {
        let with_fees = |point: TariffPoint| {
            self.grid_fees.during(point.start, point.end).into_iter().map(move |(start, end, fee)| TariffPoint {
                start,
                end,
                import: price(point.import.0 + fee.0 * self.with_vat),
                ..point
            })
        };
        points.into_iter().flat_map(with_fees).collect()
    }
}

/// Turns a source's currency into the home's.
#[derive(Clone, Debug)]
pub struct Exchange {
    home: String,
    rate: Option<f64>,
}

impl fmt::Display for Exchange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.home, self.rate.unwrap_or(1.0))
    }
}

impl Exchange {
    pub fn new(settings: &TariffSettings, home: &Home) -> Self {
        Self { home: home.currency.clone(), rate: settings.exchange_rate }
    }

    pub fn rate(&self, currency: &str) -> Result<f64, Failure> {
        let home = &self.home;
        if currency.eq_ignore_ascii_case(home) {
            return Ok(1.0);
        }
        self.rate.ok_or_else(|| {
            Failure::lasting(format!(
                "the prices are in {currency} and the home's currency is {home}: \
                 set exchange_rate to the {home} that one {currency} costs"
            ))
        })
    }

    /// For a source whose currency is known before it is asked.
    pub fn fixed_rate(&self, currency: &str) -> Result<f64, Invalid> {
        self.rate(currency).map_err(|failure| Invalid::new("source", failure.text))
    }
}

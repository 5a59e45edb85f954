//! Stretches of the week and year on the home's wall clock, for time-of-use prices and fees.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use mahas_protocol::{ClockTime, Days, Holiday, Home, Price, Window};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::series::add;
use crate::settings::TariffSettings;

/// # A period with a price
///
/// Times are on the home's wall clock. Where periods overlap, the first holds.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "PricePeriod")]
pub struct Period {
    /// Those on which it begins. Default: daily.
    #[serde(default)]
    days: Days,
    /// From 1 to 12. Default: all.
    #[serde(default)]
    months: Vec<Month>,
    /// Its start.
    #[serde(default = "midnight")]
    from: ClockTime,
    /// Its end.
    #[serde(default = "midnight")]
    to: ClockTime,
    /// For a meter that ignores summer time.
    #[serde(default)]
    utc: bool,
    /// Its price.
    pub per_kwh: Price,
}

/// # Off-peak hours
///
/// A period whose price is given elsewhere.
// It repeats the keys of `Period`, because serde cannot refuse unknown keys beside a flattened struct.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "OffPeakHours")]
pub struct Hours {
    /// Those on which it begins. Default: daily.
    #[serde(default)]
    days: Days,
    /// From 1 to 12. Default: all.
    #[serde(default)]
    months: Vec<Month>,
    /// Its start.
    #[serde(default = "midnight")]
    from: ClockTime,
    /// Its end.
    #[serde(default = "midnight")]
    to: ClockTime,
    /// For a meter that ignores summer time.
    #[serde(default)]
    utc: bool,
}

impl Hours {
    fn at(&self, per_kwh: Price) -> Period {
        let Self { days, months, from, to, utc } = self.clone();
        Period { days, months, from, to, utc, per_kwh }
    }
}

fn midnight() -> ClockTime {
    ClockTime::MIDNIGHT
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "i64")]
struct Month(i8);

impl TryFrom<i64> for Month {
    type Error = &'static str;

    fn try_from(number: i64) -> Result<Self, Self::Error> {
        if (1..=12).contains(&number) { Ok(Self(number as i8)) } else { Err("a month is a number from 1 to 12") }
    }
}

/// A price that depends on the time. Where periods overlap, the one listed first holds.
#[derive(Clone, Debug)]
pub struct Rates {
    otherwise: Price,
    periods: Vec<Period>,
    holidays: Vec<Holiday>,
    pub timezone: TimeZone,
}

impl Rates {
    /// `off_peak` is the price in the hours of that name, after the listed periods.
    pub fn new(
        otherwise: Price,
        periods: &Option<Vec<Period>>,
        off_peak: Option<Price>,
        settings: &TariffSettings,
        home: &Home,
    ) -> Self {
        let off_peak = settings.off_peak.iter().flatten().filter_map(|hours| Some(hours.at(off_peak?)));
        Self {
            otherwise,
            periods: periods.iter().flatten().cloned().chain(off_peak).collect(),
            holidays: settings.holidays.clone().unwrap_or_default(),
            timezone: home.timezone.clone(),
        }
    }

    fn at(&self, time: Timestamp) -> Price {
        let on_the_wall = self.timezone.to_datetime(time);
        let holds = |period: &&Period| {
            let local = if period.utc { TimeZone::UTC.to_datetime(time) } else { on_the_wall };
            let window = Window { days: period.days, from: period.from, to: period.to };
            (period.months.is_empty() || period.months.contains(&Month(local.month())))
                && window.contains_with(&self.holidays, local)
        };
        self.periods.iter().find(holds).map_or(self.otherwise, |period| period.per_kwh)
    }

    /// Cuts a span wherever the price changes. Going by the minute makes clock changes no special case.
    pub fn during(&self, start: Timestamp, end: Timestamp) -> Vec<(Timestamp, Timestamp, Price)> {
        if self.periods.is_empty() {
            return vec![(start, end, self.otherwise)];
        }
        let mut pieces: Vec<(Timestamp, Timestamp, Price)> = Vec::new();
        let mut time = start;
        while time < end {
            let into_minute = SignedDuration::new(time.as_second().rem_euclid(60), time.subsec_nanosecond().max(0));
            let next = add(time, SignedDuration::from_mins(1) - into_minute).min(end);
            match (pieces.last_mut(), self.at(time)) {
                (Some(last), price) if last.2 == price => last.1 = next,
                (_, price) => pieces.push((time, next, price)),
            }
            time = next;
        }
        pieces
    }
}

/// When the wall clock shows `hour` o'clock, `days` after the day of `time`.
pub fn day_at(timezone: &TimeZone, time: Timestamp, days: i64, hour: i8) -> Timestamp {
    let day = timezone.to_datetime(time).date().saturating_add(SignedDuration::from_hours(24 * days));
    timezone.to_timestamp(day.at(hour, 0, 0, 0)).unwrap_or(time)
}

/// The clock of the European day-ahead market, spelled out so that it needs no time zone database.
pub fn market_zone() -> TimeZone {
    TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").expect("a valid rule")
}

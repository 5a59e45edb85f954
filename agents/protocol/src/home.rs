use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use crate::{Amount, Clock, ClockTime, Day, Days, InHours, Invalid, Money, Price, When};

/// Currencies whose unit is worth about a euro.
const LIKE_THE_EURO: [&str; 7] = ["EUR", "GBP", "USD", "CHF", "CAD", "AUD", "NZD"];
/// What a euro may be at most in a currency that is not listed here, so that no real price in it is refused.
const WEAKEST_CURRENCY: f64 = 5000.0;
/// Beyond what a kWh costs anywhere for long.
const DEAREST_USUAL_EUROS: f64 = 2.0;
/// About what a European household pays for a kWh.
const USUAL_EUROS: f64 = 0.25;
/// A day short of a week, so that today's weekday never means another day.
const UNAMBIGUOUS_WEEKDAY: Duration = Duration::from_hours(6 * 24);

/// Where the house stands, and what it pays in.
#[derive(Clone, Debug, PartialEq)]
pub struct Home {
    pub timezone: TimeZone,
    pub latitude: Option<f64>,
    pub longitude: Option<f64>,
    /// An ISO 4217 code.
    pub currency: String,
}

impl Home {
    /// A home in euros whose place is not known.
    pub fn in_zone(timezone: TimeZone) -> Self {
        Self { timezone, latitude: None, longitude: None, currency: "EUR".into() }
    }

    /// Roughly what one euro is here. It only scales defaults, so the order of magnitude is enough.
    pub fn euro(&self) -> Money {
        Money(match self.currency.as_str() {
            "PLN" | "RON" | "ILS" => 4.5,
            "BRL" | "DKK" | "CNY" => 7.0,
            "NOK" | "SEK" => 11.0,
            "CZK" | "ZAR" | "MXN" => 22.0,
            "TRY" | "UAH" => 45.0,
            "INR" | "RSD" | "ISK" | "JPY" => 130.0,
            "HUF" => 400.0,
            "KRW" => 1500.0,
            _ => 1.0,
        })
    }

    /// What power is taken to cost when no tariff says otherwise.
    pub fn usual_price(&self) -> Price {
        Price(USUAL_EUROS * self.euro().0)
    }

    /// An amount in euros that marks a slip in the unit, in the home's currency.
    pub fn ceiling(&self, euros: f64) -> Money {
        let is_known = LIKE_THE_EURO.contains(&self.currency.as_str()) || self.euro().0 > 1.0;
        Money(euros * if is_known { self.euro().0 } else { WEAKEST_CURRENCY })
    }

    /// Only a spike goes beyond this.
    pub fn dearest_usual_price(&self) -> Price {
        Price(self.ceiling(DEAREST_USUAL_EUROS).0)
    }

    /// The rule for every lasting amount per kWh that the owner gives.
    pub fn check_price(&self, price: Price, key: &str) -> Result<(), Invalid> {
        let problem = format_args!("prices are in {} per kWh, not in cents or per MWh", self.currency);
        Invalid::unless(price.0.abs() <= self.dearest_usual_price().0, key, problem)
    }

    /// `07:30`, on the home's wall clock.
    pub fn clock(&self, time: Timestamp) -> String {
        self.time_of_day(time).to_string()
    }

    pub fn time_of_day(&self, time: Timestamp) -> Clock {
        Clock(self.timezone.to_datetime(time).time())
    }

    pub fn amount(&self, money: Money) -> Amount {
        Amount(money, self.currency.clone())
    }

    /// When it is next `time` on one of `days`. A time that a clock change skips falls an hour later; one that it
    /// repeats counts the first time.
    pub fn next(&self, days: Days, time: ClockTime, now: Timestamp) -> Option<Timestamp> {
        let week = self.timezone.to_datetime(now).date().series(1.day()).take(8);
        let at = |day: jiff::civil::Date| self.timezone.to_timestamp(day.to_datetime(time.time())).ok();
        week.filter(|day| days.contains(day.weekday())).filter_map(at).find(|&next| next > now)
    }

    /// `Tuesday 07:30`, with the date where a weekday could mean two days. It stays true in a text that is read later.
    pub fn when(&self, time: Timestamp, now: Timestamp) -> When {
        let (date, clock) = (self.timezone.to_datetime(time).date(), self.time_of_day(time));
        if crate::hours_between(now, time).abs() < UNAMBIGUOUS_WEEKDAY.in_hours() {
            When::ThisWeek { weekday: date.weekday().into(), clock }
        } else {
            When::Dated { day: Day::Far(date), clock }
        }
    }

    /// [`Self::when`] in English.
    pub fn day_and_clock(&self, time: Timestamp, now: Timestamp) -> String {
        self.when(time, now).to_string()
    }
}

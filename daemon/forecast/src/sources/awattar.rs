//! Hourly day-ahead prices for Austria and Germany from aWATTar.

use jiff::{SignedDuration, Timestamp};
use mahas_protocol::Invalid;
use mahas_protocol::forecast::TariffPoint;
use serde::Deserialize;

use super::market_days;
use crate::http::Origin;
use crate::pricing::Exchange;
use crate::series::known_price;
use crate::settings::TariffSettings;
use crate::source::{About, Ask, Built, Cadence, Failure, Reply, Setup, Source, credit};

/// Fair use is 100 calls a day.
const LEAST_GAP: SignedDuration = SignedDuration::from_mins(15);

struct Awattar {
    origin: Origin,
    country: &'static str,
    rate: f64,
}

pub fn build(setup: &Setup<TariffSettings>) -> Built<TariffPoint> {
    let country = match setup.required("zone", &setup.settings.zone, "\"AT\" or \"DE-LU\"")?.to_uppercase().as_str() {
        "AT" => "at",
        "DE" | "DE-LU" => "de",
        _ => return Err(Invalid::new("zone", "awattar has prices for \"AT\" and \"DE-LU\" only")),
    };
    let rate = Exchange::new(setup.settings, setup.home).fixed_rate("EUR")?;
    Ok(Box::new(Awattar { origin: setup.origin(&format!("https://api.awattar.{country}")), country, rate }))
}

#[derive(Deserialize)]
struct Body {
    data: Vec<Row>,
}

#[derive(Deserialize)]
struct Row {
    #[serde(with = "jiff::fmt::serde::timestamp::millisecond::required")]
    start_timestamp: Timestamp,
    #[serde(with = "jiff::fmt::serde::timestamp::millisecond::required")]
    end_timestamp: Timestamp,
    marketprice: Option<f64>,
    unit: Option<String>,
}

impl Source<TariffPoint> for Awattar {
    fn about(&self) -> About {
        About {
            least_gap: LEAST_GAP,
            subject: format!("{} {}", self.country, self.rate),
            credit: credit("aWATTar", &format!("https://www.awattar.{}", self.country)),
            ..About::new(Cadence::DayAhead { published_at: 14, day_ends_at: 0 })
        }
    }

    fn fetch(&self, ask: &mut Ask) -> Result<Reply<TariffPoint>, Failure> {
        // Without an end the reply stops after 24 hours.
        let (start, end) = market_days(ask);
        let [start, end] = [start, end].map(|time| time.as_millisecond().to_string());
        let response = ask.http.get(self.origin.url(&["v1", "marketdata"], &[("start", &start), ("end", &end)]))?;
        let Body { data } = response.successful()?.json()?;
        if let Some(unit) =
            data.iter().filter_map(|row| row.unit.as_ref()).find(|unit| !unit.eq_ignore_ascii_case("EUR/MWh"))
        {
            return Err(Failure::unreadable(format_args!("the unit is {unit:?}")));
        }
        let point =
            |row: Row| Some(known_price(row.start_timestamp, row.end_timestamp, row.marketprice? * self.rate / 1000.0));
        Ok(data.into_iter().filter_map(point).collect::<Vec<_>>().into())
    }
}

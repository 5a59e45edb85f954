//! France's Tempo tariff: the colour of each day from RTE, and the six prices from the configuration.

use std::ops::Range;

use jiff::Timestamp;
use jiff::civil::Date;
use mahas_protocol::Price;
use mahas_protocol::device::TempoColour;
use mahas_protocol::forecast::TariffPoint;
use reqwest::Method;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::calendar::{day_at, market_zone};
use crate::http::{Origin, Response};
use crate::series::known_price;
use crate::settings::TariffSettings;
use crate::source::{About, Ask, Built, Cadence, Failure, Prices, Reply, Setup, Source, credit};
use crate::token::Token;

/// A colour holds from their start until the same hour of the next day.
pub const TEMPO_PEAK_HOURS: Range<i8> = 6..22;

/// # Tempo's prices
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TempoPrices {
    /// On blue days.
    blue: DayPrices,
    /// On white days.
    white: DayPrices,
    /// On red days.
    red: DayPrices,
}

/// # A Tempo day's prices
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "TempoDay")]
struct DayPrices {
    /// From 06:00 to 22:00.
    peak_per_kwh: Price,
    /// In the night.
    off_peak_per_kwh: Price,
}

impl TempoPrices {
    /// The peak and the off-peak hours of a day.
    pub fn on(self, day: Date, colour: TempoColour) -> [TariffPoint; 2] {
        let zone = market_zone();
        let noon = zone.to_timestamp(day.at(12, 0, 0, 0)).unwrap_or(Timestamp::MAX);
        let at = |days, hour| day_at(&zone, noon, days, hour);
        let Range { start, end } = TEMPO_PEAK_HOURS;
        let prices = match colour {
            TempoColour::Blue => self.blue,
            TempoColour::White => self.white,
            TempoColour::Red => self.red,
        };
        [
            known_price(at(0, start), at(0, end), prices.peak_per_kwh.0),
            known_price(at(0, end), at(1, start), prices.off_peak_per_kwh.0),
        ]
    }

    pub fn dearest(self) -> Price {
        let all = [self.blue, self.white, self.red].map(|day| day.peak_per_kwh.0.max(day.off_peak_per_kwh.0));
        Price(all.into_iter().fold(0.0, f64::max))
    }
}

struct Tempo {
    origin: Origin,
    token: Token,
    prices: TempoPrices,
}

pub fn build(setup: &Setup<TariffSettings>) -> Built<TariffPoint> {
    let example = "tempo.blue = { peak_per_kwh = 0.16, off_peak_per_kwh = 0.13 }, and the same for white and red";
    let prices = setup.required("tempo", &setup.settings.tempo, example)?;
    let origin = setup.origin("https://digital.iservices.rte-france.com");
    Ok(Box::new(Tempo { origin, token: setup.token.clone(), prices }))
}

#[derive(Deserialize)]
struct Grant {
    access_token: String,
}

#[derive(Deserialize)]
struct Refusal {
    error_description: String,
}

#[derive(Deserialize)]
struct Body {
    tempo_like_calendars: Calendar,
}

#[derive(Deserialize)]
struct Calendar {
    values: Vec<Day>,
}

#[derive(Deserialize)]
struct Day {
    start_date: Timestamp,
    value: Colour,
}

#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Colour {
    Blue,
    White,
    Red,
}

impl Source<TariffPoint> for Tempo {
    fn about(&self) -> About {
        About {
            subject: format!("{:?}", self.prices),
            credit: credit("RTE", "https://data.rte-france.com"),
            prices: Prices::Retail,
            token: Some(self.token.clone()),
            ..About::new(Cadence::DayAhead { published_at: 11, day_ends_at: TEMPO_PEAK_HOURS.start })
        }
    }

    fn fetch(&self, ask: &mut Ask) -> Result<Reply<TariffPoint>, Failure> {
        let token = ask.token(&self.token)?;
        let url = self.origin.url(&["token", "oauth", ""], &[]);
        let response = ask.http.send(Method::POST, url, |request| {
            let request =
                request.header("Content-Type", "application/x-www-form-urlencoded").header("Content-Length", "0");
            // RTE's site offers the pair already encoded.
            match token.split_once(':') {
                Some((id, secret)) => request.basic_auth(id, Some(secret)),
                None => request.header("Authorization", format!("Basic {token}")),
            }
        })?;
        let grant = accepted(&response)?.json();
        let Grant { access_token } = grant.map_err(|_| Failure::unreadable("it has no access token"))?;
        ask.hide(&access_token);

        // Until 06:00 yesterday's colour holds.
        let zone = market_zone();
        let first = day_at(&zone, ask.since.unwrap_or(ask.now).min(ask.now), -1, 0);
        let [start, end] = [first, day_at(&zone, ask.now, 2, 0)]
            .map(|time| time.display_with_offset(zone.to_offset(time)).to_string());
        let path = ["open_api", "tempo_like_supply_contract", "v1", "tempo_like_calendars"];
        let url = self.origin.url(&path, &[("start_date", &start), ("end_date", &end)]);
        let response = ask
            .http
            .send(Method::GET, url, |request| request.bearer_auth(access_token).header("Accept", "application/json"))?;
        let body: Body = accepted(&response)?.json()?;
        let halves = |day: Day| {
            let colour = match day.value {
                Colour::Blue => TempoColour::Blue,
                Colour::White => TempoColour::White,
                Colour::Red => TempoColour::Red,
            };
            self.prices.on(zone.to_datetime(day.start_date).date(), colour)
        };
        Ok(body.tempo_like_calendars.values.into_iter().flat_map(halves).collect::<Vec<_>>().into())
    }
}

fn accepted(response: &Response) -> Result<&Response, Failure> {
    match response.json::<Refusal>() {
        Ok(refusal) => Err(response.refusal(Some(&refusal.error_description))),
        Err(_) => response.successful(),
    }
}

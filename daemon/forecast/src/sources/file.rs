//! Prices or weather from a CSV file, which is read again when it changes.

use std::path::PathBuf;

use mahas_protocol::forecast::{TariffPoint, WeatherPoint};
use mahas_protocol::{Celsius, Home};

use crate::pricing::{Exchange, check_unit};
use crate::series::{FeedPoint, known_price, price, rounded};
use crate::settings::{TariffSettings, WeatherSettings};
use crate::source::{About, Ask, Built, Cadence, Failure, Reply, Setup, Source, read_file};
use crate::table::{Column, Heading, Row, Table};
use crate::units::{M_S_PER_KM_H, M_S_PER_KNOT, M_S_PER_MPH, celsius_from_fahrenheit};

/// A year of quarter-hours, with room to spare.
const MOST_BYTES: u64 = 3 * 1024 * 1024;
const CURRENCIES: [&str; 12] = ["EUR", "GBP", "USD", "CHF", "DKK", "NOK", "SEK", "PLN", "CZK", "HUF", "RON", "AUD"];

const PRICES: [Column; 2] = [
    Column { name: "import", words: &["import", "price", "prices", "preis", "prix", "prijs", "pris"] },
    Column { name: "export", words: &["export"] },
];

const WEATHER: [Column; 3] = [
    Column { name: "temperature_c", words: &["temperature", "temp", "temperatur"] },
    Column { name: "irradiance_w_m2", words: &["irradiance", "ghi", "shortwave"] },
    Column { name: "wind_m_s", words: &["wind", "windspeed"] },
];

type Read<P> = Box<dyn Fn(&str) -> Result<Vec<P>, String> + Send + Sync>;

struct File<P> {
    path: PathBuf,
    read: Read<P>,
}

pub fn build_tariff(setup: &Setup<TariffSettings>) -> Built<TariffPoint> {
    let path = setup.required("path", &setup.settings.path, "\"prices.csv\"")?;
    let (home, exchange) = (setup.home.clone(), Exchange::new(setup.settings, setup.home));
    Ok(Box::new(File { path, read: Box::new(move |text| prices(text, &home, &exchange)) }))
}

pub fn build_weather(setup: &Setup<WeatherSettings>) -> Built<WeatherPoint> {
    let (path, home) = (setup.required("path", &setup.settings.path, "\"weather.csv\"")?, setup.home.clone());
    Ok(Box::new(File { path, read: Box::new(move |text| weather(text, &home)) }))
}

impl<P: FeedPoint> Source<P> for File<P> {
    fn about(&self) -> About {
        About { subject: self.path.display().to_string(), ..About::new(Cadence::Local) }
    }

    fn fetch(&self, ask: &mut Ask) -> Result<Reply<P>, Failure> {
        let failure = |cause: String| Failure::lasting(format_args!("{}: {cause}", self.path.display()));
        let metadata = self.path.metadata().map_err(|error| failure(error.to_string()))?;
        // With the date, because only the coming days of a long file are kept.
        let version = Some(format!("{:?} {} {}", metadata.modified().ok(), metadata.len(), ask.now.strftime("%F")));
        let read = || (self.read)(&read_file(&self.path, MOST_BYTES).map_err(|error| error.to_string())?);
        let points = (version != ask.version).then(read).transpose().map_err(failure)?;
        Ok(Reply { points, version, fresh_until: None })
    }
}

fn prices(text: &str, home: &Home, exchange: &Exchange) -> Result<Vec<TariffPoint>, String> {
    let table = Table::read(text, &PRICES, &home.timezone)?;
    let factor = |column: usize| {
        let Some(heading) = &table.headings[column] else { return Ok(1.0) };
        let mut values: Vec<f64> = table.rows.iter().filter_map(|row| row.values[column]).map(f64::abs).collect();
        values.sort_by(f64::total_cmp);
        let median = values.get(values.len() / 2).copied().unwrap_or_default();
        let currency = CURRENCIES.into_iter().find(|code| heading.has(&[&code.to_lowercase()]));
        let currency = currency
            .or([("€", "EUR"), ("£", "GBP")].into_iter().find(|(sign, _)| heading.has(&[sign])).map(|(_, code)| code));
        let rate = currency.map_or(Ok(1.0), |code| exchange.rate(code)).map_err(|failure| failure.text)?;
        let per_kwh = rate * unit_of_price(heading);
        if median * per_kwh > home.dearest_usual_price().0 && !heading.has(&["kwh", "mwh"]) {
            return Err(format!(
                "prices of about {median} in {heading} are too high for {} per kWh: if they are per MWh or in cents, \
                 head the column \"{name} per MWh\" or \"{name} ct/kWh\"",
                home.currency,
                name = PRICES[column].name,
            ));
        }
        Ok(per_kwh)
    };
    let (import, export) = (factor(0)?, factor(1)?);
    let points = points(&table, |row, value| TariffPoint {
        export: row.values[1].map(|paid| price(paid * export)),
        ..known_price(row.start, row.end, value * import)
    })?;
    check_unit(&points, home).map(|()| points)
}

fn unit_of_price(heading: &Heading) -> f64 {
    let cents = heading.has(&["ct", "c", "cent", "cents", "p", "pence", "ore", "øre", "öre", "rp"]);
    (if heading.has(&["mwh"]) { 0.001 } else { 1.0 }) * if cents { 0.01 } else { 1.0 }
}

fn weather(text: &str, home: &Home) -> Result<Vec<WeatherPoint>, String> {
    let table = Table::read(text, &WEATHER, &home.timezone)?;
    let has = |column: usize, words: &[&str]| table.headings[column].as_ref().is_some_and(|heading| heading.has(words));
    if has(1, &["j", "kj", "mj", "kw", "kwh"]) {
        return Err("irradiance must be in W/m²".to_owned());
    }
    if has(2, &["direction", "dir", "gust", "gusts", "bft"]) {
        return Err("the wind column must be the mean speed, in m/s, km/h, mph or kn".to_owned());
    }
    let winds =
        [(&["km", "kmh", "kph"][..], M_S_PER_KM_H), (&["mph"], M_S_PER_MPH), (&["kn", "kt", "knots"], M_S_PER_KNOT)];
    let to_m_s = winds.into_iter().find(|(words, _)| has(2, words)).map_or(1.0, |(_, factor)| factor);
    let fahrenheit = has(0, &["f", "fahrenheit"]);
    points(&table, |row, degrees| WeatherPoint {
        start: row.start,
        end: row.end,
        temperature_c: Celsius(rounded(if fahrenheit { celsius_from_fahrenheit(degrees) } else { degrees }, 2)),
        irradiance_w_m2: row.values[1],
        wind_m_s: row.values[2].map(|wind| rounded(wind * to_m_s, 2)),
    })
}

fn points<P: FeedPoint>(table: &Table, point: impl Fn(&Row, f64) -> P) -> Result<Vec<P>, String> {
    let checked = |row: &Row| {
        let point = row.values[0].map(|value| point(row, value)).filter(P::is_plausible);
        point.ok_or_else(|| format!("line {}: a value is impossible", row.line))
    };
    table.rows.iter().map(checked).collect()
}

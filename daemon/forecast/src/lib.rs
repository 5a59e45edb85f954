//! The gateway to tariff, weather and solar forecasts.
//!
//! A `Source` fetches points. A `Poller` holds one source's points and knows when to ask it again. A `Chain` is a
//! feed's pollers in order of preference, and composes what the [`gateway`] publishes.

mod calendar;
mod chain;
mod choice;
mod dated;
mod estimate;
mod gateway;
mod http;
mod meter;
mod national;
mod once;
mod past;
mod phrases;
mod poller;
mod pricing;
mod series;
mod settings;
mod source;
mod sources;
mod table;
#[cfg(test)]
mod tests;
mod token;
mod units;

pub use gateway::{Network, gateway};
pub use national::{NationalTariff, Question};
pub use once::{Fetched, Problem, fetch_once, file_problems};
pub use past::{recorded_load, recorded_tariff, recorded_weather, scheduled_tariff};
pub use settings::{Settings, SolarSettings, TariffSettings, WeatherSettings};
pub use sources::Login;

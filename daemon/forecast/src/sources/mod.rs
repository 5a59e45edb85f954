//! The sources. A new one is a file here and a line in its feed's list.

mod awattar;
mod energy_charts;
mod entsoe;
mod file;
mod forecast_solar;
mod home_assistant;
mod linky;
mod met_norway;
mod mqtt;
mod nord_pool;
mod octopus;
mod open_meteo;
mod schedule;
mod tempo;
mod tibber;

use jiff::{SignedDuration, Timestamp};
use mahas_protocol::forecast::{SolarPoint, TariffPoint, WeatherPoint};
use schemars::JsonSchema;
use serde::Deserialize;

pub use self::forecast_solar::Plane;
pub use self::home_assistant::Login;
pub use self::tempo::{TEMPO_PEAK_HOURS, TempoPrices};
use crate::calendar::{day_at, market_zone};
use crate::series::add;
use crate::settings::{SolarSettings, TariffSettings, WeatherSettings};
use crate::source::{Ask, Built, Cadence, Setup};

/// A value of the `source` key.
pub trait Name {
    type Settings;
    type Point;

    fn text(&self) -> &'static str;
    fn build(&self, setup: &Setup<Self::Settings>) -> Built<Self::Point>;
}

macro_rules! sources {
    ($name:ident, $settings:ty, $point:ty, { $($variant:ident $text:literal $build:path,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
        pub enum $name {
            $(#[serde(rename = $text)] $variant,)*
        }

        impl Name for $name {
            type Settings = $settings;
            type Point = $point;

            fn text(&self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }

            fn build(&self, setup: &Setup<$settings>) -> Built<$point> {
                match self { $(Self::$variant => $build(setup),)* }
            }
        }
    };
}

sources!(TariffSource, TariffSettings, TariffPoint, {
    Awattar "awattar" awattar::build,
    EnergyCharts "energy-charts" energy_charts::build,
    Entsoe "entsoe" entsoe::build,
    File "file" file::build_tariff,
    HomeAssistant "home-assistant" home_assistant::build_tariff,
    Linky "linky" linky::build,
    Mqtt "mqtt" mqtt::build,
    NordPool "nord-pool" nord_pool::build,
    Octopus "octopus" octopus::build,
    Schedule "schedule" schedule::build,
    Tempo "tempo" tempo::build,
    Tibber "tibber" tibber::build,
});

sources!(WeatherSource, WeatherSettings, WeatherPoint, {
    File "file" file::build_weather,
    HomeAssistant "home-assistant" home_assistant::build_weather,
    MetNorway "met-norway" met_norway::build,
    Mqtt "mqtt" mqtt::build,
    OpenMeteo "open-meteo" open_meteo::build,
});

sources!(SolarSource, SolarSettings, SolarPoint, {
    ForecastSolar "forecast-solar" forecast_solar::build,
    Mqtt "mqtt" mqtt::build,
});

/// The European auction's results are out at about 13:00.
const AUCTION: Cadence = Cadence::DayAhead { published_at: 13, day_ends_at: 0 };

/// The whole market days to ask for: today and tomorrow, and earlier ones that are wanted.
fn market_days(ask: &Ask) -> (Timestamp, Timestamp) {
    let zone = market_zone();
    (day_at(&zone, ask.since.unwrap_or(ask.now).min(ask.now), 0, 0), day_at(&zone, ask.now, 2, 0))
}

/// The ends of slots of which only the starts are given, in order. A slot lasts until the next one, unless that is
/// further off than slots around it are long: then there is a gap.
fn ends(starts: &[Timestamp]) -> Vec<Timestamp> {
    let hour = SignedDuration::from_hours(1);
    let step = |index: usize| Some(starts.get(index + 1)?.duration_since(starts[index])).filter(|step| *step <= hour);
    let mut length = (0..starts.len()).find_map(step).unwrap_or(hour);
    let end = |index: usize| {
        if let Some(next) = step(index).filter(|&next| next < length || step(index + 1) == Some(next)) {
            length = next;
        }
        add(starts[index], length)
    };
    (0..starts.len()).map(end).collect()
}

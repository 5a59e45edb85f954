//! The tables `[tariff]`, `[weather]` and `[solar]`.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use mahas_protocol::forecast::{SolarPoint, TariffPoint, WeatherPoint};
use mahas_protocol::{Holiday, Home, Invalid, Price};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::calendar::{Hours, Period};
use crate::chain::{AsGiven, Chain};
use crate::choice::Choices;
use crate::dated::Dated;
use crate::http::Origin;
use crate::national::{Expiry, NationalTariff};
use crate::pricing::Pricing;
use crate::source::{Setup, Source};
use crate::sources::{Login, Name, Plane, SolarSource, TariffSource, TempoPrices, WeatherSource};
use crate::token::{Secret, Token};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Forecasts")]
pub struct Settings {
    /// Prices.
    pub tariff: Option<TariffSettings>,
    /// The weather forecast.
    pub weather: Option<WeatherSettings>,
    /// A forecast of solar production.
    pub solar: Option<SolarSettings>,
}

/// # `[tariff]`
///
/// Amounts are in the home's currency per kWh. With a wholesale price, import costs `(wholesale - support + fee_per_kwh
/// + tax_per_kwh + grid fee) × (1 + vat_percent / 100)`. A final price gets only the grid fee and its VAT. A dated key
/// is one value, or a table by first day: `{ 2026-01-01 = 0.10, 2027-01-01 = 0.09 }`.
///
/// | `source` | Price | Needs |
/// |---|---|---|
/// | `energy-charts` | Wholesale; some zones for private use only | `zone` |
/// | `entsoe` | Wholesale | `zone`, `token` |
/// | `awattar` | Wholesale, `AT` and `DE-LU` | `zone` |
/// | `nord-pool` | Wholesale; its terms restrict automatic use | `zone` |
/// | `file`, `mqtt` | Wholesale | `path`; messages on `mahas/forecast/tariff/set` |
/// | `home-assistant` | Wholesale, from Nord Pool, ENTSO-E or Tibber there | `via`, `entity` |
/// | `octopus` | Final | `product`, `region` |
/// | `tibber` | Final | `token` |
/// | `tempo` | Final | `tempo`, and an RTE application's `id:secret` as `token` |
/// | `linky` | Final | `tempo`, or `per_kwh` and `off_peak_per_kwh` |
/// | `schedule` | Final | `per_kwh` |
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Tariff")]
pub struct TariffSettings {
    /// A national tariff, from `mahas tariffs`. Any other key takes the place of its own.
    name: Option<String>,
    /// One, or a list in which each fills what those before it leave open. An entry may be a table with `name`, and its
    /// own `url`, `token` or `token_file`.
    pub(crate) source: Option<Choices<TariffSource>>,
    /// Replaces the source's scheme, host and port.
    url: Option<Origin>,
    /// Default: the systemd credential `<source>-token`.
    #[schemars(with = "Option<String>")]
    token: Option<Secret>,
    /// A file that holds it, read at each fetch.
    token_file: Option<PathBuf>,
    /// A CSV file of up to 3 MiB with the columns `start` and `import`, and optionally `end` and `export`. Headings may
    /// name units such as `MWh` or `ct`. It is read again when it changes.
    pub(crate) path: Option<PathBuf>,
    /// A connection to Home Assistant.
    pub(crate) via: Option<String>,
    /// Its price entity. Leave out the fees that this already includes.
    pub(crate) entity: Option<String>,
    /// The entity's list of prices, if not the usual one.
    pub(crate) attribute: Option<String>,
    /// A bidding zone such as `NL`, `DE-LU` or `NO1`.
    pub(crate) zone: Option<String>,
    /// Of `E-1R-AGILE-24-10-01-C`, the part `AGILE-24-10-01`. Two-register tariffs need `schedule`.
    pub(crate) product: Option<String>,
    /// Octopus's product for export.
    pub(crate) export_product: Option<String>,
    /// The letter that ends an Octopus tariff code.
    pub(crate) region: Option<String>,
    /// For Octopus. Default: `true`.
    pub(crate) direct_debit: Option<bool>,
    /// For a Tibber account with several homes.
    pub(crate) home_id: Option<String>,
    /// The six prices of Tempo.
    pub(crate) tempo: Option<TempoPrices>,
    /// The price outside any period.
    pub(crate) per_kwh: Option<Price>,
    /// The price in the `off_peak` hours.
    pub(crate) off_peak_per_kwh: Option<Price>,
    /// Periods with other prices.
    pub(crate) schedule: Option<Vec<Period>>,
    /// They come after the periods that have a price.
    pub(crate) off_peak: Option<Vec<Hours>>,
    /// Days that count as Sundays, such as `"12-25"`, `"easter+1"` or `"2027-06-25"`.
    pub(crate) holidays: Option<Vec<Holiday>>,
    /// What a unit of the source's currency costs in yours. Without it, another currency is an error.
    pub(crate) exchange_rate: Option<f64>,
    /// The contract bills each hour's mean of the quarter-hour prices.
    pub(crate) hourly_average: Option<bool>,
    /// Takes the place of the wholesale price for import. Dated.
    pub(crate) fixed_per_kwh: Option<Dated<Price>>,
    /// Support is paid on what the hour's wholesale price is above this. Dated.
    pub(crate) support_above_per_kwh: Option<Dated<Price>>,
    /// The share of that which is paid.
    pub(crate) support_percent: Option<f64>,
    /// The supplier's margin, before VAT. Dated.
    pub(crate) fee_per_kwh: Option<Dated<Price>>,
    /// The energy tax, before VAT. Dated.
    pub(crate) tax_per_kwh: Option<Dated<Price>>,
    /// `21` for 21 %.
    pub(crate) vat_percent: Option<f64>,
    /// Outside any period, before VAT.
    pub(crate) grid_fee_per_kwh: Option<Price>,
    /// In the `off_peak` hours.
    pub(crate) off_peak_grid_fee_per_kwh: Option<Price>,
    /// Periods with another grid fee.
    pub(crate) grid_fees: Option<Vec<Period>>,
    /// A fixed price for export, where the source gives none. With no price, export earns nothing.
    pub(crate) export_per_kwh: Option<Price>,
    /// Export earns the source's price less this.
    pub(crate) export_fee_per_kwh: Option<Price>,
    /// Export earns nothing while the wholesale price is negative.
    pub(crate) export_unpaid_below_zero: Option<bool>,
    /// Export also earns `tax_per_kwh` and VAT. Dated.
    pub(crate) net_metering: Option<Dated<bool>>,
}

/// # `[weather]`
///
/// Services are sent the home's place, rounded to three decimals. `open-meteo` is free for non-commercial use. The
/// sunshine of `met-norway` and `home-assistant` is estimated from clouds.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Weather")]
pub struct WeatherSettings {
    /// As in `[tariff]`.
    source: Choices<WeatherSource>,
    /// Replaces the source's scheme, host and port.
    url: Option<Origin>,
    /// For Open-Meteo's paid service.
    #[schemars(with = "Option<String>")]
    token: Option<Secret>,
    /// A file that holds it.
    token_file: Option<PathBuf>,
    /// A CSV file with `start` and `temperature_c`, and optionally `irradiance_w_m2` and `wind_m_s`.
    pub(crate) path: Option<PathBuf>,
    /// An e-mail or web address, which MET Norway's terms require.
    pub(crate) contact: Option<String>,
    /// A connection to Home Assistant.
    pub(crate) via: Option<String>,
    /// Its weather entity, with an hourly forecast.
    pub(crate) entity: Option<String>,
}

/// # `[solar]`
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "SolarForecast")]
pub struct SolarSettings {
    /// As in `[tariff]`.
    source: Choices<SolarSource>,
    /// Replaces the source's scheme, host and port.
    url: Option<Origin>,
    /// Optional.
    #[schemars(with = "Option<String>")]
    token: Option<Secret>,
    /// A file that holds it.
    token_file: Option<PathBuf>,
    /// Up to four.
    #[serde(default)]
    pub(crate) planes: Vec<Plane>,
}

/// The keys that a national tariff may set or ask for.
macro_rules! named_keys {
    ($($key:ident)*) => {
        impl TariffSettings {
            #[cfg(test)]
            pub(crate) const NAMED_KEYS: &[&str] = &[$(stringify!($key)),*];

            pub(crate) fn gives(&self, key: &str) -> bool {
                match key {
                    $(stringify!($key) => self.$key.is_some(),)*
                    _ => false,
                }
            }

            pub(crate) fn or(&self, other: &Self) -> Self {
                Self { $($key: self.$key.as_ref().or(other.$key.as_ref()).cloned(),)* ..self.clone() }
            }
        }
    };
}

named_keys! {
    source token token_file zone product export_product region tempo
    per_kwh off_peak_per_kwh off_peak holidays hourly_average fixed_per_kwh support_above_per_kwh support_percent
    fee_per_kwh tax_per_kwh vat_percent grid_fee_per_kwh off_peak_grid_fee_per_kwh grid_fees
    export_per_kwh export_fee_per_kwh export_unpaid_below_zero net_metering
}

impl TariffSettings {
    /// The same fees and tax, on the prices in a file.
    pub(crate) fn with_file(fees: Option<&Self>, path: &Path) -> Self {
        let plain: Self = only_a_file();
        let fees = fees.map_or_else(|| plain.clone(), Self::filled);
        let off_peak = fees.off_peak.clone().filter(|_| fees.off_peak_grid_fee_per_kwh.is_some());
        let Self { name, source, url, token, token_file, per_kwh, off_peak_per_kwh, schedule, .. } = plain;
        let path = Some(path.into());
        Self { name, source, url, token, token_file, per_kwh, off_peak_per_kwh, schedule, off_peak, path, ..fees }
    }

    fn national(&self) -> Option<Result<&'static NationalTariff, Invalid>> {
        Some(NationalTariff::named(self.name.as_ref()?).map_err(|problem| Invalid::new("name", problem)))
    }

    /// With the keys that its name brings.
    fn filled(&self) -> Self {
        self.national().and_then(Result::ok).map_or_else(|| self.clone(), |national| national.fill(self))
    }

    fn lists(&self, name: TariffSource) -> bool {
        self.source.iter().flat_map(|source| &source.0).any(|choice| choice.name == name)
    }

    fn chain(&self, home: &Home) -> Result<Chain<TariffPoint>, Invalid> {
        let national = self.national().transpose()?;
        national.map_or(Ok(()), |national| national.check(self, home))?;
        let table = self.filled();
        let missing = || Invalid::new("source", "give a source, or the name of a tariff that `mahas tariffs` lists");
        let choices = table.source.as_ref().ok_or_else(missing)?;
        let sources = build(&table, choices, (&table.url, &table.token, &table.token_file), home)?;
        table.check_use()?;
        let abouts: Vec<_> = sources.iter().map(|(_, source)| source.about()).collect();
        let expiry = national.map_or_else(Expiry::default, |national| national.expiry(self));
        Ok(Chain::new(sources, Pricing::new(&table, home, &abouts, expiry)?, home))
    }

    /// A key that would do nothing is refused, because its author expects something of it.
    fn check_use(&self) -> Result<(), Invalid> {
        let has_schedule = self.lists(TariffSource::Schedule);
        let has_two_rates = has_schedule || self.lists(TariffSource::Linky) && self.tempo.is_none();
        let unused = "only the source \"schedule\" reads this; grid_fee_per_kwh and grid_fees add to any source";
        Invalid::unless(has_two_rates || self.per_kwh.is_none(), "per_kwh", unused)?;
        Invalid::unless(has_two_rates || self.off_peak_per_kwh.is_none(), "off_peak_per_kwh", unused)?;
        Invalid::unless(has_schedule || self.schedule.as_ref().is_none_or(Vec::is_empty), "schedule", unused)?;
        let has_fee = self.off_peak_grid_fee_per_kwh.is_some();
        Invalid::unless(
            self.off_peak.is_some() || !has_fee,
            "off_peak",
            "off_peak_grid_fee_per_kwh needs these hours",
        )?;
        let is_priced = has_fee || has_schedule && self.off_peak_per_kwh.is_some();
        let unpriced = "these hours need off_peak_grid_fee_per_kwh or, with the source \"schedule\", off_peak_per_kwh";
        Invalid::unless(is_priced || self.off_peak.is_none(), "off_peak", unpriced)
    }
}

impl WeatherSettings {
    pub(crate) fn of_file(path: &Path) -> Self {
        Self { path: Some(path.into()), ..only_a_file() }
    }
}

fn only_a_file<T: serde::de::DeserializeOwned>() -> T {
    serde_json::from_str(r#"{"source":"file"}"#).expect("a table needs only its source")
}

impl Settings {
    /// Makes relative paths start from the configuration file's folder.
    pub fn relative_to(&mut self, folder: &Path) {
        let mut paths = Vec::new();
        if let Some(tariff) = &mut self.tariff {
            paths.extend([&mut tariff.path, &mut tariff.token_file]);
            paths
                .extend(tariff.source.iter_mut().flat_map(|source| &mut source.0).map(|choice| &mut choice.token_file));
        }
        if let Some(weather) = &mut self.weather {
            paths.extend([&mut weather.path, &mut weather.token_file]);
            paths.extend(weather.source.0.iter_mut().map(|choice| &mut choice.token_file));
        }
        if let Some(solar) = &mut self.solar {
            paths.push(&mut solar.token_file);
            paths.extend(solar.source.0.iter_mut().map(|choice| &mut choice.token_file));
        }
        for path in paths.into_iter().flatten() {
            *path = folder.join(&path);
        }
    }

    /// Gives Home Assistant's sources the login of the connection that their table names with `via`. Call it before
    /// [`Self::relative_to`].
    pub fn take_logins(&mut self, find: &dyn Fn(&str) -> Result<Login, String>) -> Result<(), Invalid> {
        fn take<N: Name>(
            choices: Option<&mut Choices<N>>,
            via: &Option<String>,
            find: &dyn Fn(&str) -> Result<Login, String>,
        ) -> Result<(), Invalid> {
            let Some(via) = via else { return Ok(()) };
            let choice = choices.into_iter().flat_map(|all| &mut all.0).find(|one| one.name.text() == "home-assistant");
            let choice = choice.ok_or_else(|| Invalid::new("via", "only the source \"home-assistant\" reads this"))?;
            find(via).map(|login| login.lend_to(choice)).map_err(|cause| Invalid::new("via", cause))
        }
        if let Some(tariff) = &mut self.tariff {
            take(tariff.source.as_mut(), &tariff.via, find).map_err(|invalid| invalid.under(&["tariff"]))?;
        }
        let Some(weather) = &mut self.weather else { return Ok(()) };
        take(Some(&mut weather.source), &weather.via, find).map_err(|invalid| invalid.under(&["weather"]))
    }

    /// Reads no file and contacts nobody.
    pub fn check(&self, home: &Home) -> Result<(), Invalid> {
        self.tariff_chain(home).transpose()?;
        self.weather_chain(home).transpose()?;
        self.solar_chain(home).transpose().map(drop)
    }

    /// Refuses Tempo with no means of knowing the day's colour. It reads the token.
    pub fn check_tempo_token(&self, home: &Home) -> Result<(), Invalid> {
        let Some(chain) = self.tariff_chain(home).transpose()?.filter(|_| !self.reads_meter()) else { return Ok(()) };
        let tempo = chain.pollers.iter().find(|poller| poller.name == TariffSource::Tempo.text());
        let has_none = tempo.and_then(|tempo| tempo.about.token.as_ref()).is_some_and(|token| token.read() == Ok(None));
        let problem = "tempo needs RTE's token_file, or the source \"linky\"; for a systemd credential, set \
                       CREDENTIALS_DIRECTORY to a folder that holds tempo-token";
        Invalid::unless(!has_none, "tariff.source", problem)
    }

    pub fn national_tariff(&self) -> Option<&'static NationalTariff> {
        self.tariff.as_ref()?.national()?.ok()
    }

    pub fn holidays(&self) -> Vec<Holiday> {
        self.tariff.as_ref().and_then(|tariff| tariff.filled().holidays).unwrap_or_default()
    }

    /// Whether the prices follow what the mains meter says.
    pub fn reads_meter(&self) -> bool {
        self.tariff.as_ref().is_some_and(|tariff| tariff.filled().lists(TariffSource::Linky))
    }

    /// Which values of a national tariff have run out by `now`.
    pub fn outdated(&self, home: &Home, now: Timestamp) -> Option<String> {
        self.tariff_chain(home)?.ok()?.finish.outdated(now).map(|alert| alert.to_string())
    }

    /// What is allowed, but worth knowing.
    pub fn warnings(&self) -> Vec<String> {
        let is_anonymous = |weather: &&WeatherSettings| {
            weather.source.0.iter().any(|choice| choice.name == WeatherSource::MetNorway)
                && !weather.contact.as_ref().is_some_and(|contact| contact.contains('.'))
        };
        let advice = "MET Norway may block requests that name no contact: set [weather] contact to your e-mail address";
        self.weather.iter().filter(is_anonymous).map(|_| advice.to_owned()).collect()
    }

    pub(crate) fn tariff_chain(&self, home: &Home) -> Option<Result<Chain<TariffPoint>, Invalid>> {
        Some(self.tariff.as_ref()?.chain(home).map_err(|invalid| invalid.under(&["tariff"])))
    }

    pub(crate) fn weather_chain(&self, home: &Home) -> Option<Result<Chain<WeatherPoint>, Invalid>> {
        let table = self.weather.as_ref()?;
        let sources = build(table, &table.source, (&table.url, &table.token, &table.token_file), home);
        Some(sources.map(|sources| Chain::new(sources, AsGiven, home)).map_err(|invalid| invalid.under(&["weather"])))
    }

    pub(crate) fn solar_chain(&self, home: &Home) -> Option<Result<Chain<SolarPoint>, Invalid>> {
        let table = self.solar.as_ref()?;
        let sources = build(table, &table.source, (&table.url, &table.token, &table.token_file), home);
        Some(sources.map(|sources| Chain::new(sources, AsGiven, home)).map_err(|invalid| invalid.under(&["solar"])))
    }
}

pub type Named<P> = (&'static str, Box<dyn Source<P>>);

fn build<N: Name>(
    settings: &N::Settings,
    choices: &Choices<N>,
    (url, shared_token, shared_file): (&Option<Origin>, &Option<Secret>, &Option<PathBuf>),
    home: &Home,
) -> Result<Vec<Named<N::Point>>, Invalid> {
    let token_of = |token: &Option<Secret>, file: &Option<PathBuf>| match (token, file) {
        (Some(_), Some(_)) => Err(Invalid::new("token_file", "give token or token_file, not both")),
        _ => Ok(token.clone().map(Token::Given).or(file.clone().map(Token::File))),
    };
    let shared = token_of(shared_token, shared_file)?;
    let mut sources: Vec<Named<N::Point>> = Vec::new();
    let mut sharers = 0;
    for choice in &choices.0 {
        let name = choice.name.text();
        let repeated = sources.iter().any(|(earlier, _)| *earlier == name);
        Invalid::unless(!repeated, "source", format_args!("{name} is listed twice"))?;
        let own = token_of(&choice.token, &choice.token_file)?;
        let shares = own.is_none() && shared.is_some();
        let token = own.or(shared.clone()).unwrap_or(Token::Credential(name));
        let (url, is_fallback) = (choice.url.clone().or(url.clone()), !sources.is_empty());
        let source = choice.name.build(&Setup { settings, home, name, url, token, is_fallback })?;
        // One provider must never be sent another's token.
        sharers += usize::from(shares && source.about().token.is_some());
        let advice = "two of these take a token: give each its own, as in { name = \"entsoe\", token_file = \"…\" }";
        Invalid::unless(sharers < 2, "source", advice)?;
        sources.push((name, source));
    }
    Ok(sources)
}

//! National tariffs by name. Each is a file in `tariffs/`, which fills in the keys that the owner leaves out.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use jiff::civil::Date;
use mahas_protocol::{Home, Invalid};
use serde::Deserialize;

use crate::choice::Choices;
use crate::phrases::{ForecastAlert, Keys};
use crate::settings::TariffSettings;
use crate::sources::TariffSource;

macro_rules! files {
    ($($name:literal,)*) => { &[$(($name, include_str!(concat!("../tariffs/", $name, ".toml"))),)*] };
}

const FILES: &[(&str, &str)] = files![
    "be-flanders-dynamic",
    "be-flanders-fixed",
    "de-dynamic",
    "de-dynamic-14a",
    "fr-base",
    "fr-heures-creuses",
    "fr-tempo",
    "gb-agile",
    "gb-economy-7",
    "gb-go",
    "nl-dynamic",
    "no-norgespris",
    "no-spot",
    "se-spot",
];

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NationalTariff {
    #[serde(skip)]
    pub name: &'static str,
    /// The whole file.
    #[serde(skip)]
    pub text: &'static str,
    pub title: String,
    pub currency: String,
    /// When it was compared with its sources.
    pub checked: Date,
    pub sources: Vec<String>,
    #[serde(default)]
    pub notes: Vec<String>,
    /// The `[grid.peak] scheme` that every home on it pays.
    pub peak_scheme: Option<String>,
    pub asks: Vec<Question>,
    tariff: TariffSettings,
    /// The last day for which a key's value is known.
    #[serde(default)]
    pub until: BTreeMap<String, Date>,
    /// The source to use in place of the usual one, if the owner gives that key.
    #[serde(default)]
    source_with: BTreeMap<String, Choices<TariffSource>>,
}

/// A key that differs from contract to contract, or whose value no source settled.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Question {
    pub key: String,
    pub question: String,
    #[serde(default)]
    pub optional: bool,
    /// It is asked only in this zone.
    pub zone: Option<String>,
}

impl NationalTariff {
    pub fn all() -> &'static [Self] {
        static ALL: LazyLock<Vec<NationalTariff>> = LazyLock::new(|| {
            let read = |&(name, text): &(&'static str, &'static str)| NationalTariff {
                name,
                text,
                ..toml::from_str(text).expect("the tariffs' files are tested")
            };
            FILES.iter().map(read).collect()
        });
        &ALL
    }

    pub fn named(name: &str) -> Result<&'static Self, String> {
        Self::all().iter().find(|tariff| tariff.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let names: Vec<_> = FILES.iter().map(|&(name, _)| name).collect();
            format!("there is no tariff \"{name:.80}\"; there are {}", names.join(", "))
        })
    }

    /// The owner's keys, and this tariff's for the rest.
    pub(crate) fn fill(&self, given: &TariffSettings) -> TariffSettings {
        let chosen = self.source_with.iter().find(|(key, _)| given.gives(key)).map(|(_, source)| source.clone());
        let mut filled = given.or(&self.tariff);
        filled.source = given.source.clone().or(chosen).or(filled.source);
        filled
    }

    pub(crate) fn check(&self, given: &TariffSettings, home: &Home) -> Result<(), Invalid> {
        let (name, currency) = (self.name, &self.currency);
        let problem = format_args!("{name} is in {currency}, but [home] currency is {}", home.currency);
        Invalid::unless(home.currency == *currency, "name", problem)?;
        let is_here = |zone: &String| given.zone.as_ref().is_some_and(|given| given.eq_ignore_ascii_case(zone));
        let is_open =
            |ask: &&Question| !ask.optional && !given.gives(&ask.key) && ask.zone.as_ref().is_none_or(is_here);
        let open: Vec<_> =
            self.asks.iter().filter(is_open).map(|ask| format!("{} ({})", ask.key, ask.question)).collect();
        Invalid::unless(open.is_empty(), "name", format_args!("{name} also needs {}", open.join(", ")))
    }

    /// The keys whose values are taken from this tariff, and how long each is known to hold.
    pub(crate) fn expiry(&'static self, given: &TariffSettings) -> Expiry {
        let keys = self.until.iter().filter(|(key, _)| !given.gives(key));
        Expiry { name: self.name, keys: keys.map(|(key, &last)| (key.as_str(), last)).collect() }
    }
}

#[derive(Default)]
pub struct Expiry {
    name: &'static str,
    keys: Vec<(&'static str, Date)>,
}

impl Expiry {
    pub(crate) fn warning(&self, today: Date) -> Option<ForecastAlert> {
        let past = || self.keys.iter().filter(|&&(_, last)| last < today);
        let last = past().map(|&(_, last)| last).min()?;
        let both = |first, second| Keys::Both { first: Box::new(first), second: Box::new(second) };
        let keys = past().map(|&(key, _)| Keys::One { key }).reduce(both)?;
        Some(ForecastAlert::Outdated { tariff: self.name, keys, last })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_is_listed_names_its_sources_and_speaks_only_of_keys_that_exist() {
        let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tariffs")).unwrap().count();
        assert_eq!(files, NationalTariff::all().len());
        for tariff in NationalTariff::all() {
            let mut keys = tariff.asks.iter().map(|ask| &ask.key).chain(tariff.source_with.keys());
            assert!(keys.all(|key| TariffSettings::NAMED_KEYS.contains(&key.as_str())), "{}", tariff.name);
            assert!(tariff.until.keys().all(|key| tariff.tariff.gives(key)), "{}", tariff.name);
            assert!(!tariff.sources.is_empty() && tariff.tariff.source.is_some(), "{}", tariff.name);
        }
    }
}

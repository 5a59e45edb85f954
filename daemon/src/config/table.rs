//! A table of the file whose keys can be shared out among several types, without losing their lines.

use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use super::fault::{ConfigError, FaultKind, Source, suggestion};

#[derive(Clone)]
pub struct Table<'s> {
    source: &'s Source,
    path: Vec<String>,
    entries: DeTable<'s>,
    /// The keys that have been asked for, which are suggestions for an unknown one.
    asked: Vec<&'static str>,
}

impl<'s> Table<'s> {
    pub fn root(source: &'s Source) -> Result<Self, ConfigError> {
        Ok(Self { source, path: Vec::new(), entries: source.parse()?, asked: Vec::new() })
    }

    pub fn fault(&self, cause: impl std::fmt::Display) -> ConfigError {
        self.source.at(&self.path, cause)
    }

    pub fn fault_at(&self, key: &str, cause: impl std::fmt::Display) -> ConfigError {
        self.source.at(&self.path_of(key), cause)
    }

    pub fn missing(&self, key: &str) -> ConfigError {
        self.source.missing(&self.path, key)
    }

    /// Takes out one key's value.
    pub fn take<T: DeserializeOwned>(&mut self, key: &'static str) -> Result<Option<T>, ConfigError> {
        self.asked.push(key);
        let value = self.entries.remove(key).map(|value| T::deserialize(ValueDeserializer::from(value)));
        value.transpose().map_err(|error| self.source.explain(&self.path_of(key), &error, &[]))
    }

    /// Takes out the table under `key`, which is empty if the file has none.
    pub fn section(&mut self, key: &'static str) -> Result<Self, ConfigError> {
        self.asked.push(key);
        let value = self.entries.remove(key);
        self.below(key, value.map_or(DeValue::Table(DeTable::new()), Spanned::into_inner))
    }

    /// Each key, with the table under it.
    pub fn into_sections(mut self) -> Result<Vec<(String, Self)>, ConfigError> {
        let entries = std::mem::take(&mut self.entries).into_iter();
        entries
            .map(|(key, value)| Ok((key.get_ref().to_string(), self.below(key.get_ref(), value.into_inner())?)))
            .collect()
    }

    /// Moves `keys` into a table of their own.
    pub fn split(&mut self, keys: &[&'static str]) -> Self {
        self.asked.extend(keys);
        let entries = keys.iter().filter_map(|&key| self.entries.remove_entry(key)).collect();
        Self { source: self.source, path: self.path.clone(), entries, asked: Vec::new() }
    }

    /// Reads all the keys that are left.
    pub fn read<T: DeserializeOwned>(self) -> Result<T, ConfigError> {
        self.read_with(T::deserialize)
    }

    pub fn read_with<T>(
        self,
        read: impl FnOnce(ValueDeserializer<'s>) -> Result<T, toml::de::Error>,
    ) -> Result<T, ConfigError> {
        let whole = Spanned::new(0..0, DeValue::Table(self.entries));
        read(whole.into()).map_err(|error| self.source.explain(&self.path, &error, &self.asked))
    }

    /// Refuses any key that is left.
    pub fn finish(&self) -> Result<(), ConfigError> {
        match self.entries.keys().min_by_key(|key| key.span().start).map(Spanned::get_ref) {
            Some(key) => Err(self
                .fault_at(key, format_args!("unknown key{}", suggestion("key", key, &self.asked)))
                .of_kind(FaultKind::UnknownKey)),
            None => Ok(()),
        }
    }

    fn below(&self, key: &str, value: DeValue<'s>) -> Result<Self, ConfigError> {
        match value {
            DeValue::Table(entries) => {
                Ok(Self { source: self.source, path: self.path_of(key), entries, asked: Vec::new() })
            }
            _ => Err(self.fault_at(key, format_args!("expected a table, as in [{}]", self.path_of(key).join(".")))),
        }
    }

    fn path_of(&self, key: &str) -> Vec<String> {
        [self.path.as_slice(), &[key.to_owned()]].concat()
    }
}

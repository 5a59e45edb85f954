//! Turns whatever is wrong with a file into a line, a cause and a suggestion.
//!
//! No line of the file and no value of the wrong type is ever quoted, since either may be a secret.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// From this likeness on, a word is taken for a misspelling of another.
const ALIKE: f64 = 0.6;
/// Below this it may as well mean something else, as `heater` means a room and no `water-heater`.
const SURE: f64 = 0.75;
/// Nobody reads a longer list of valid words.
const MOST_LISTED: usize = 60;

/// What is wrong with a configuration, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigError {
    file: PathBuf,
    line: Option<usize>,
    /// The key, level by level; empty for the whole file.
    pub(crate) path: Vec<String>,
    pub(crate) cause: String,
    pub(crate) kind: FaultKind,
}

/// The faults that the page words itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// The path ends in the key that is missing.
    Missing,
    UnknownKey,
    WrongType,
    PortBusy,
    Other,
}

impl ConfigError {
    pub(crate) fn of_file(file: &Path, line: Option<usize>, cause: impl fmt::Display) -> Self {
        Self { file: file.to_owned(), line, path: Vec::new(), cause: cause.to_string(), kind: FaultKind::Other }
    }

    pub(crate) fn of_kind(self, kind: FaultKind) -> Self {
        Self { kind, ..self }
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        if let Some(line) = self.line {
            write!(f, ", line {line}")?;
        }
        let levels = self.path.len().saturating_sub((self.kind == FaultKind::Missing).into());
        let key: String = self.path[..levels].join(".").chars().take(200).flat_map(printable).collect();
        if !key.is_empty() {
            write!(f, ": {key}")?;
        }
        write!(f, ": {}", self.cause)
    }
}

impl std::error::Error for ConfigError {}

/// The text of a configuration, kept so that faults found later can name their line.
#[derive(Clone)]
pub struct Source {
    pub file: PathBuf,
    pub text: String,
}

/// A key or an element of a list.
struct Place {
    path: Vec<String>,
    key: Range<usize>,
    value: Range<usize>,
    /// The value, if it is text.
    text: Option<String>,
    is_finite: bool,
}

impl Source {
    pub fn parse(&self) -> Result<DeTable<'_>, ConfigError> {
        let table = DeTable::parse(&self.text).map_err(|error| {
            ConfigError::of_file(&self.file, error.span().map(|span| self.line_of(span.start)), error.message())
        })?;
        match self.places().iter().find(|place| !place.is_finite) {
            Some(place) => Err(self.at(&place.path, "must be a finite number")),
            None => Ok(table.into_inner()),
        }
    }

    /// A fault of the key at `path`. Its line is that of the key or, if that is absent, of the nearest table above.
    pub fn at(&self, path: &[impl AsRef<str>], cause: impl fmt::Display) -> ConfigError {
        let path: Vec<_> = path.iter().map(|level| level.as_ref().to_owned()).collect();
        let above = self.places().into_iter().filter(|place| path.starts_with(&place.path));
        let line = above.max_by_key(|place| place.path.len()).map(|place| self.line_of(place.key.start));
        ConfigError { path, ..ConfigError::of_file(&self.file, line, cause) }
    }

    /// Whether the file gives the key at `path`.
    pub fn has(&self, path: &[&str]) -> bool {
        self.places().iter().any(|place| place.path == path)
    }

    /// Explains serde's error from reading the table at `table`, which may also hold the keys in `also`.
    pub fn explain(&self, table: &[String], error: &toml::de::Error, also: &[&str]) -> ConfigError {
        let places = self.places();
        let inside = || places.iter().filter(|place| place.path.starts_with(table) && place.path != table);
        let spanned = error.span().and_then(|span| inside().find(|place| place.key == span || place.value == span));
        let here = spanned.map_or(table, |place| &place.path);
        // A tagged or flattened type blames its whole table, so the word that it names is sought below that.
        let below = |wanted: &dyn Fn(&Place) -> bool| {
            let found = inside().filter(|place| place.path.starts_with(here) && wanted(place));
            found.min_by_key(|place| place.path.len()).map_or(here, |place| &place.path)
        };
        let message = error.message();
        if let Some((key, mut valid)) = named_in(message, "unknown field `") {
            let path = below(&|place| place.path.last().is_some_and(|last| last == key));
            valid.extend(also.iter().filter(|_| path.len() == table.len() + 1));
            self.at(path, format_args!("unknown key{}", suggestion("key", key, &valid))).of_kind(FaultKind::UnknownKey)
        } else if let Some((word, valid)) = named_in(message, "unknown variant `") {
            let path = below(&|place| place.text.as_deref() == Some(word));
            self.at(path, format_args!("unknown value {word:?}{}", suggestion("value", word, &valid)))
        } else if let Some((key, _)) = named_in(message, "missing field `") {
            self.missing(here, key)
        } else if let Some((key, cause)) = message.strip_prefix("in field `").and_then(|rest| rest.split_once("`: ")) {
            self.bad_value(below(&|place| place.path.last().is_some_and(|last| last == key)), cause)
        } else {
            self.bad_value(here, message)
        }
    }

    fn bad_value(&self, path: &[String], message: &str) -> ConfigError {
        let kind = if message.starts_with("invalid type: ") { FaultKind::WrongType } else { FaultKind::Other };
        self.at(path, without_value(message)).of_kind(kind)
    }

    pub fn missing(&self, table: &[String], key: &str) -> ConfigError {
        let misspelt = |place: &Place| {
            let alike = |last: &String| last != key && likeness(last, key) >= SURE;
            place.path.split_last().is_some_and(|(last, above)| above == table && alike(last))
        };
        match self.places().into_iter().find(misspelt) {
            Some(place) => {
                self.at(&place.path, format_args!("unknown key; did you mean `{key}`?")).of_kind(FaultKind::UnknownKey)
            }
            None => {
                let path = [table, &[key.to_owned()]].concat();
                ConfigError {
                    path,
                    kind: FaultKind::Missing,
                    ..self.at(table, format_args!("the key `{key}` is missing"))
                }
            }
        }
    }

    fn line_of(&self, offset: usize) -> usize {
        self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
    }

    fn places(&self) -> Vec<Place> {
        let mut places = Vec::new();
        for (key, value) in DeTable::parse(&self.text).map(Spanned::into_inner).unwrap_or_default() {
            collect(vec![key.get_ref().to_string()], key.span(), &value, &mut places);
        }
        places
    }
}

fn collect(path: Vec<String>, key: Range<usize>, value: &Spanned<DeValue<'_>>, places: &mut Vec<Place>) {
    let below = |level: String| [path.as_slice(), &[level]].concat();
    let text = value.get_ref().as_str().map(str::to_owned);
    let is_finite = value.get_ref().as_float().is_none_or(|float| float.as_str().parse().is_ok_and(f64::is_finite));
    places.push(Place { path: path.clone(), key, value: value.span(), text, is_finite });
    match value.get_ref() {
        DeValue::Table(table) => {
            table.iter().for_each(|(key, value)| collect(below(key.get_ref().to_string()), key.span(), value, places));
        }
        DeValue::Array(list) => {
            list.iter().enumerate().for_each(|(n, value)| collect(below(n.to_string()), value.span(), value, places));
        }
        _ => {}
    }
}

fn printable(c: char) -> Vec<char> {
    if c.is_control() { c.escape_default().collect() } else { vec![c] }
}

/// The word that one of serde's stock messages is about, and the words that it expected.
fn named_in<'m>(message: &'m str, opening: &str) -> Option<(&'m str, Vec<&'m str>)> {
    let rest = message.strip_prefix(opening)?;
    let (word, expected) = rest.rsplit_once("`, expected ").or(rest.rsplit_once('`'))?;
    Some((word, expected.split('`').skip(1).step_by(2).collect()))
}

/// Rewords serde's "invalid type: integer `5`, expected a string".
fn without_value(message: &str) -> String {
    let parts = message.strip_prefix("invalid type: ").or(message.strip_prefix("invalid value: "));
    let Some((found, expected)) = parts.and_then(|rest| rest.rsplit_once(", expected ")) else {
        return message.to_owned();
    };
    let expected = match expected {
        "a string" | "path string" => "text in quotes",
        "a boolean" => "true or false",
        "a sequence" => "a list",
        "a map" => "a table",
        "f32" | "f64" => "a number",
        "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number that is not negative or huge",
        "a nonzero u16" | "a nonzero u32" => "a whole number above 0",
        "socket address" => "an address and port in quotes",
        other if other.starts_with("struct ") || other.starts_with("internally tagged") => "a table",
        other => other,
    };
    let found = match found.split(' ').next() {
        _ if message.starts_with("invalid value") => return format!("expected {expected}"),
        Some("string") => "text",
        Some("integer") => "a number",
        Some("floating") => "a fraction",
        Some("boolean") => "true or false",
        Some("sequence") => "a list",
        _ => "a table or an unquoted time",
    };
    format!("expected {expected}, not {found}")
}

fn likeness(one: &str, other: &str) -> f64 {
    let plain = |word: &str| word.chars().take(80).collect::<String>().to_lowercase().replace(['-', ' '], "_");
    let (one, other) = (plain(one), plain(other));
    // Being in the same region does not make two time zones alike.
    let (one, other) = match (one.split_once('/'), other.split_once('/')) {
        (Some((region, one)), Some((same, other))) if region == same => (one, other),
        _ => (one.as_str(), other.as_str()),
    };
    // `limit` for `limit_w`, and `heater` for `water-heater`.
    let is_part = one.len().min(other.len()) >= 3 && (one.contains(other) || other.contains(one));
    let spelling = strsim::normalized_damerau_levenshtein(one, other);
    if is_part { spelling.max(ALIKE + spelling / 10.0) } else { spelling }
}

/// The end of a message about an unknown `word`.
pub fn suggestion(noun: &str, word: &str, valid: &[&str]) -> String {
    let Some(nearest) = valid.iter().max_by(|a, b| likeness(word, a).total_cmp(&likeness(word, b))) else {
        return String::new();
    };
    let likeness = likeness(word, nearest);
    let hint = if likeness >= ALIKE { format!("; did you mean `{nearest}`?") } else { String::new() };
    if likeness >= SURE || valid.len() > MOST_LISTED {
        return hint;
    }
    let mut all = valid.to_vec();
    all.sort_unstable();
    all.dedup();
    format!("{hint}{} valid {noun}s are {}", if hint.is_empty() { "; the" } else { " The" }, all.join(", "))
}

//! What people are told, as typed values. Each is English when displayed, and a [`Phrase`] for translators.

mod common;
mod values;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use common::{Doing, Doubt, Weekday, When};
pub use values::{Amount, Clauses, Clock, Day, Fixed};

use crate::{Message, Validate};

/// About twice the longest that the gateway makes. Outside agents' texts are quoted in the gateway's own payloads,
/// which must stay small and shallow enough to be read, so a larger phrase is left out and its English shown.
const MOST_PHRASE_BYTES: usize = 1536;
/// What JSON puts around a phrase or an argument. Counting it also bounds their nesting.
const WRAPPING_BYTES: usize = 32;

/// Declares an enum of things to say. A variant's English is a format string that names each of its fields, which
/// must be [`Say`]. Its phrase has the id `Enum-Variant`, under which each other language has a line in
/// `daemon/web/page/locales`.
///
/// ```
/// use mahas_protocol::Watts;
///
/// mahas_protocol::phrases! {
///     enum Example {
///         Over { limit: Watts } = "over the limit of {limit}",
///     }
/// }
/// assert_eq!(Example::Over { limit: Watts::new(6000) }.to_string(), "over the limit of 6000 W");
/// ```
#[macro_export]
macro_rules! phrases {
    ($(#[$meta:meta])* $visibility:vis enum $name:ident {
        $($(#[$variant_meta:meta])* $variant:ident $({ $($field:ident: $type:ty),* })? = $english:literal,)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq)]
        $visibility enum $name {
            $($(#[$variant_meta])* $variant $({ $($field: $type),* })?,)*
        }

        impl ::std::fmt::Display for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                match self {
                    $(Self::$variant $({ $($field),* })? => write!(f, $english),)*
                }
            }
        }

        impl $crate::Say for $name {
            fn argument(&self) -> $crate::Argument {
                match self {
                    $(Self::$variant $({ $($field),* })? => $crate::Argument::Phrase($crate::Phrase::new(
                        concat!(stringify!($name), "-", stringify!($variant)),
                        &[$($((stringify!($field), $field)),*)?],
                    )),)*
                }
            }
        }
    };
}

/// Something that can be put in any language. It displays as English.
pub trait Say: fmt::Display {
    fn argument(&self) -> Argument;
}

/// A text apart from its language: which one it is, and what it mentions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Phrase {
    /// That of a message in the Fluent files.
    pub id: Cow<'static, str>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub args: BTreeMap<Cow<'static, str>, Argument>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Argument {
    /// The same in every language: a name, a time of day, or somebody else's words.
    Text(String),
    Count(u64),
    /// Shown with semicolons between them.
    Clauses(Vec<Argument>),
    Phrase(Phrase),
    Quantity {
        value: f64,
        decimals: u8,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        unit: String,
    },
    Money {
        amount: f64,
        currency: String,
    },
    Date {
        date: Date,
    },
}

impl Argument {
    /// At least what it takes as JSON.
    fn bytes(&self) -> usize {
        WRAPPING_BYTES
            + match self {
                Self::Text(text) | Self::Quantity { unit: text, .. } | Self::Money { currency: text, .. } => {
                    escaped_bytes(text)
                }
                Self::Count(_) | Self::Date { .. } => 0,
                Self::Clauses(clauses) => clauses.iter().map(Self::bytes).sum(),
                Self::Phrase(phrase) => phrase.bytes(),
            }
    }
}

impl Phrase {
    pub fn new(id: &'static str, args: &[(&'static str, &dyn Say)]) -> Self {
        Self { id: id.into(), args: args.iter().map(|&(name, value)| (name.into(), value.argument())).collect() }
    }

    fn bytes(&self) -> usize {
        let args = self.args.iter().map(|(name, value)| escaped_bytes(name) + value.bytes());
        escaped_bytes(&self.id) + args.sum::<usize>()
    }
}

fn escaped_bytes(text: &str) -> usize {
    text.bytes().map(|byte| if byte < b' ' || b"\"\\".contains(&byte) { r"\u0000".len() } else { 1 }).sum()
}

/// An English text, with its phrase if it has one. This is how one node's words are passed on by another.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Words {
    english: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    phrase: Option<Phrase>,
}

impl Words {
    pub fn new(english: String, phrase: Option<Phrase>) -> Self {
        let phrase = phrase.filter(|phrase| escaped_bytes(&english) + phrase.bytes() <= MOST_PHRASE_BYTES);
        Self { english, phrase }
    }

    pub fn of(said: impl Say) -> Self {
        let phrase = if let Argument::Phrase(phrase) = said.argument() { Some(phrase) } else { None };
        Self::new(said.to_string(), phrase)
    }

    pub fn english(&self) -> &str {
        &self.english
    }

    pub fn phrase(&self) -> Option<&Phrase> {
        self.phrase.as_ref()
    }

    /// A text that is cut no longer is its phrase.
    pub fn clipped(self, most_chars: usize) -> Self {
        match self.english.char_indices().nth(most_chars) {
            Some((end, _)) => Self { english: self.english[..end].to_owned(), phrase: None },
            None => self,
        }
    }
}

impl fmt::Display for Words {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.english)
    }
}

impl Say for Words {
    fn argument(&self) -> Argument {
        self.phrase.clone().map_or_else(|| self.english.argument(), Argument::Phrase)
    }
}

/// The English texts of a payload, each with its phrase, from which it can be put in another language.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Phrases(BTreeMap<String, Phrase>);

impl Phrases {
    /// Those of any payload. If they cannot be read there are none, and its English still holds.
    pub fn of(message: &Message) -> Self {
        #[derive(Deserialize)]
        struct Beside {
            phrases: Phrases,
        }
        impl Validate for Beside {}
        message.parse::<Beside>().map(|beside| beside.phrases).unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// One of the payload's texts.
    pub fn words(&self, english: impl Into<String>) -> Words {
        let english = english.into();
        let phrase = self.0.get(&english).cloned();
        Words::new(english, phrase)
    }

    /// Returns the English, for the payload. The first phrase for a text is the one that stays.
    pub fn add(&mut self, said: impl Say) -> String {
        let Words { english, phrase } = Words::of(said);
        if let Some(phrase) = phrase {
            self.0.entry(english.clone()).or_insert(phrase);
        }
        english
    }

    pub fn merge(&mut self, others: Self) {
        others.0.into_iter().for_each(|(english, phrase)| _ = self.0.entry(english).or_insert(phrase));
    }
}

impl<S: Say> FromIterator<S> for Phrases {
    fn from_iter<I: IntoIterator<Item = S>>(all: I) -> Self {
        let mut phrases = Self::default();
        all.into_iter().for_each(|said| _ = phrases.add(said));
        phrases
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "{T}")]
pub struct Phrased<T> {
    #[serde(flatten)]
    pub payload: T,
    /// The English texts above, each with its phrase, from which it can be put in another language.
    #[serde(default, skip_serializing_if = "Phrases::is_empty")]
    pub phrases: Phrases,
}

impl<T> Phrased<T> {
    /// `texts` are those that `payload` holds in English.
    pub fn new(payload: T, texts: impl IntoIterator<Item = impl Say>) -> Self {
        Self { payload, phrases: texts.into_iter().collect() }
    }

    /// For a payload that holds the same texts.
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Phrased<U> {
        Phrased { payload: change(self.payload), phrases: self.phrases }
    }
}

impl<T> FromIterator<Phrased<T>> for Phrased<Vec<T>> {
    fn from_iter<I: IntoIterator<Item = Phrased<T>>>(parts: I) -> Self {
        let mut whole = Self::default();
        for Phrased { payload, phrases } in parts {
            whole.payload.push(payload);
            whole.phrases.merge(phrases);
        }
        whole
    }
}

impl<T: Validate> Validate for Phrased<T> {
    const MOST_BYTES: usize = T::MOST_BYTES;

    fn validate(&self) -> Result<(), crate::BadMessage> {
        self.payload.validate()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{Celsius, Home, Money, Watts};

    phrases! {
        enum Sample {
            All { power: Watts, level: Celsius, share: Fixed<0>, cost: Amount, when: When, count: usize } =
                "{power}, {level}, {share} %, {cost}, {when}, {count}",
            Quoting { why: Words } = "as {why}",
        }
    }

    #[test]
    fn a_payload_keeps_its_english_and_gains_phrases_that_are_rounded_alike() {
        let (home, now) = (Home::in_zone(jiff::tz::TimeZone::UTC), jiff::Timestamp::UNIX_EPOCH);
        let when = home.when("1970-03-01T07:30Z".parse().unwrap(), now);
        let (power, level, cost) = (Watts::new(-1493), Celsius(20.96), home.amount(Money(1.237)));
        let said = Sample::All { power, level, share: Fixed(49.6), cost, when, count: 3 };
        let english = "-1493 W, 21.0 °C, 50 %, 1.24 EUR, 1 March 1970, 07:30, 3";
        let message = Message::json("t", &Phrased::new(json!({ "reason": said.to_string() }), [&said]));
        let args = json!({
            "power": { "value": -1493.0, "decimals": 0, "unit": "W" },
            "level": { "value": 21.0, "decimals": 1, "unit": "°C" },
            "share": { "value": 50.0, "decimals": 0 },
            "cost": { "amount": 1.24, "currency": "EUR" },
            "when": { "id": "When-Dated", "args": { "day": { "date": "1970-03-01" }, "clock": "07:30" } },
            "count": 3,
        });
        let expected = json!({ "reason": english, "phrases": { english: { "id": "Sample-All", "args": args } } });
        assert_eq!(serde_json::from_slice::<Value>(&message.payload).unwrap(), expected);
        assert_eq!(Phrases::of(&message).words(english), Words::of(said));
    }

    #[test]
    fn a_phrase_that_is_malformed_huge_or_deep_is_not_passed_on() {
        let nested = |depth| (0..depth).fold(json!("x"), |inner, _| json!([inner]));
        let passed_on = |argument: Value| {
            let phrases = json!({ "why": { "id": "Own", "args": { "a": argument } } });
            let why = Phrases::of(&Message::json("t", &json!({ "phrases": phrases }))).words("why");
            assert_eq!(Sample::Quoting { why: why.clone() }.to_string(), "as why");
            why.phrase().is_some()
        };
        assert!(passed_on(nested(3)));
        assert!(![json!(true), json!("\u{1}".repeat(300)), nested(100)].into_iter().any(passed_on));
    }
}

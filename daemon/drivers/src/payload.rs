//! Numbers and words as devices write them.

use mahas_protocol::Message;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

/// The largest real report, a Shelly Pro's whole status, is a tenth of this.
pub(crate) const MOST_BYTES: usize = 64 * 1024;

/// JSON, or else bare text. Whatever is neither is null.
pub(crate) fn read(message: &Message) -> Value {
    serde_json::from_slice(&message.payload)
        .unwrap_or_else(|_| str::from_utf8(&message.payload).map_or(Value::Null, |text| text.trim().into()))
}

/// Follows a dotted path through objects and lists. Keys may hold dots themselves, as OBIS codes do.
pub(crate) fn at<'a>(value: &'a Value, path: &str) -> &'a Value {
    let child = |key: &str| match value {
        Value::Array(items) => items.get(key.parse::<usize>().ok()?),
        _ => value.get(key),
    };
    let deeper = || path.match_indices('.').find_map(|(dot, _)| Some(at(child(&path[..dot])?, &path[dot + 1..])));
    child(path).or_else(deeper).unwrap_or(&Value::Null)
}

pub(crate) fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|number| number.is_finite())
}

pub(crate) fn is_word(value: &Value, word: &str) -> bool {
    match value {
        Value::String(text) => text.eq_ignore_ascii_case(word),
        Value::Null => false,
        other => serde_json::from_str::<Value>(word).is_ok_and(|parsed| parsed == *other),
    }
}

/// What a device calls a state.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "give a word in quotes, or a list of such")]
#[schemars(rename = "StateWords")]
pub(crate) enum Words {
    One(String),
    Several(Vec<String>),
}

impl Words {
    pub fn include(&self, value: &Value) -> bool {
        match self {
            Self::One(word) => is_word(value, word),
            Self::Several(words) => words.iter().any(|word| is_word(value, word)),
        }
    }
}

pub(crate) fn on_or_off(value: &Value) -> Option<bool> {
    either(value, &["on", "true", "1", "yes"], &["off", "false", "0", "no"])
}

/// The states of IEC 61851 and OCPP, and what chargers and cars commonly call them.
pub(crate) fn plugged_in(value: &Value) -> Option<bool> {
    const PLUGGED_IN: &str = "b c d b1 b2 c1 c2 connected pluggedin plugged evconnected charging preparing suspendedev \
        suspendedevse finishing finished complete completed paused stopped sleeping awaitingstart \
        awaitingauthorization readytocharge waitingforcar waitcar connectedrequesting connectedcharging connectedfinished";
    const UNPLUGGED: &str =
        "a a1 a2 disconnected unplugged notconnected notplugged notpluggedin available nocar novehicle";
    let word = value.as_str().map(|text| text.replace([' ', '_', '-'], "").to_lowercase());
    let among = |words: &str| words.split(' ').any(|known| Some(known) == word.as_deref());
    among(PLUGGED_IN).then_some(true).or_else(|| among(UNPLUGGED).then_some(false)).or_else(|| on_or_off(value))
}

pub(crate) fn online(value: &Value) -> Option<bool> {
    either(value, &["online", "connected"], &["offline", "disconnected", "lost"]).or_else(|| on_or_off(value))
}

pub(crate) fn either(value: &Value, yes: &[&str], no: &[&str]) -> Option<bool> {
    let among = |words: &[&str]| words.iter().any(|word| is_word(value, word));
    among(yes).then_some(true).or_else(|| among(no).then_some(false))
}

/// What follows `base/` in a topic.
pub(crate) fn below<'a>(topic: &'a str, base: &str) -> Option<&'a str> {
    topic.strip_prefix(base)?.strip_prefix('/')
}

/// A whole number stays one, since some firmware refuses `16.0`.
pub(crate) fn json_number(value: f64) -> Value {
    if value.fract() == 0.0 { (value as i64).into() } else { value.into() }
}

/// A device's own words, short enough for an alarm.
pub(crate) fn clipped(text: &str) -> String {
    text.chars().take(120).collect()
}

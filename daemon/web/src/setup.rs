//! What the page's guide and settings ask of the daemon, and its answers.

use mahas_protocol::Watts;
use mahas_protocol::device::DeviceState;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::oneshot;

pub type Answer<T> = oneshot::Sender<Result<T, Refusal>>;

pub enum Request {
    Read(Answer<Setup>),
    Change(Change, Answer<Setup>),
    Catalogue(Answer<Catalogue>),
    Devices(Answer<Devices>),
    Browse(Answer<Vec<Responder>>),
    Click(Click, Answer<Clicked>),
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Setup {
    /// Changes whenever the file does.
    pub revision: String,
    /// There is no file yet, and `config` is its draft.
    pub first_run: bool,
    /// The first run cannot finish until `web.password` is set.
    pub needs_password: bool,
    pub writable: bool,
    /// The file's tables, with `true` in place of each secret.
    pub config: Value,
    pub warnings: Vec<mahas_protocol::Phrased<Warning>>,
}

/// Something that is allowed, but worth knowing.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Warning {
    pub text: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Change {
    /// That of the configuration which the edits were made for.
    pub revision: String,
    #[serde(default)]
    pub edits: Vec<Edit>,
    /// Ends the first run, and writes the file.
    #[serde(default)]
    pub finish: bool,
    /// Validates, and changes nothing.
    #[serde(default)]
    pub check_only: bool,
    /// The name under which the page was reached, unless that is an address.
    #[serde(skip)]
    pub host: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    /// Level by level, as in `["grid", "limit_w"]`.
    pub key: Vec<String>,
    /// Replaces what is there; null removes it. `true` in a secret's place keeps the secret.
    pub value: Value,
}

#[derive(Serialize, JsonSchema)]
pub struct Catalogue {
    pub tariffs: Vec<NamedTariff>,
    /// Of agents.
    pub kinds: &'static [&'static str],
    /// The Modbus profiles that come with mahas.
    pub profiles: Vec<&'static str>,
}

#[derive(Serialize, JsonSchema)]
pub struct NamedTariff {
    pub name: &'static str,
    pub title: &'static str,
    pub currency: &'static str,
    /// When it was compared with its sources.
    pub checked: jiff::civil::Date,
    /// The last day for which the value of a key of `[tariff]` is known.
    pub until: &'static std::collections::BTreeMap<String, jiff::civil::Date>,
    pub sources: &'static [String],
    pub notes: &'static [String],
    /// The `[grid.peak] scheme` that every home on it pays.
    pub peak_scheme: Option<&'static str>,
    pub asks: Vec<TariffQuestion>,
}

#[derive(Serialize, JsonSchema)]
pub struct TariffQuestion {
    /// Of `[tariff]`.
    pub key: &'static str,
    pub question: &'static str,
    pub optional: bool,
    /// It is asked only in this zone.
    pub zone: Option<&'static str>,
}

#[derive(Serialize, JsonSchema)]
pub struct Devices {
    pub devices: Vec<FoundDevice>,
    pub fruitless: Vec<Fruitless>,
}

#[derive(Serialize, JsonSchema)]
pub struct FoundDevice {
    /// Unique among those of its use, and fit to be an agent's id.
    pub name: String,
    #[serde(rename = "use")]
    pub purpose: &'static str,
    /// The keys of an agent under which it may go, and `mains` if it may be the mains meter.
    pub roles: Vec<&'static str>,
    pub area: Option<String>,
    pub dialect: &'static str,
    pub connection: Option<String>,
    /// Its table in the configuration.
    pub device: Value,
    pub state: DeviceState,
    /// An agent's id, or `grid`.
    pub used_by: Option<String>,
    pub proposal: Option<ProposedAgent>,
}

/// The agent that a device's kind, name and area suggest, with the names of its other devices.
#[derive(Serialize, JsonSchema)]
pub struct ProposedAgent {
    pub kind: &'static str,
    pub sensor: Option<String>,
    pub meter: Option<String>,
}

/// A connection on which nothing was found, and why.
#[derive(Serialize, JsonSchema)]
pub struct Fruitless {
    pub connection: String,
    pub error: String,
}

/// A device that answers mDNS, and may take a connection of kind `http`.
#[derive(Serialize, JsonSchema)]
pub struct Responder {
    pub name: String,
    pub url: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Click {
    /// A switch's table.
    pub device: Value,
    /// The most that its load draws. Default: 16 A. For an agent's switch, the agent's own counts.
    #[serde(default)]
    pub power_w: Option<Watts>,
}

#[derive(Serialize, JsonSchema)]
pub struct Clicked {
    /// How it was found, and is again.
    pub was_on: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Refusal {
    /// In plain words.
    pub error: String,
    pub cause: RefusalCause,
    /// The key that it concerns, level by level. It may be empty.
    pub key: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RefusalCause {
    /// This gateway was not started from a file.
    NoFile,
    Busy,
    /// The file has changed since it was read.
    Stale,
    /// An edit by hand has left a fault in the file.
    FileInvalid,
    ReadOnly,
    Missing,
    UnknownKey,
    WrongType,
    Invalid,
    PortBusy,
    /// Of the owner's broker, as is the next.
    Unreachable,
    LoginRefused,
    PasswordNeeded,
    /// The key names a file or says who reaches the page, so only an edit of the file changes it.
    FileOnly,
    /// The secret would go to another address, so it must be given again.
    SecretNeeded,
    /// An agent steers the switch, or this is a dry run.
    InUse,
    /// The switch's load may not fit under the limit of the house, a phase or a circuit.
    NearLimit,
    /// The mains meter has no trusted reading, so no load is known to fit.
    LoadUnknown,
    /// The switch did not say how it is, so nothing was sent to it.
    NoAnswer,
    NotSwitched,
    /// The switch has not confirmed that it is back as it was found.
    NotRestored,
}

impl Refusal {
    pub fn new(cause: RefusalCause, error: impl ToString) -> Self {
        Self { error: error.to_string(), cause, key: Vec::new() }
    }

    pub fn at(self, key: &[impl AsRef<str>]) -> Self {
        Self { key: key.iter().map(|level| level.as_ref().to_owned()).collect(), ..self }
    }
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.key.is_empty() { self.error.fmt(f) } else { write!(f, "{}: {}", self.key.join("."), self.error) }
    }
}

impl std::error::Error for Refusal {}

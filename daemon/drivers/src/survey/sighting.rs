//! What a dialect makes of a message from a device that is not configured.

use mahas_protocol::Message;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::device::Role;

/// Stands where an agent's id would, for replies that need an address.
pub(crate) const DISCOVERY: &str = "discover";

/// What a device is good for: one of an agent's roles, or the mains meter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Mains,
    Switch,
    Setpoint,
    Sensor,
    Meter,
}

impl Purpose {
    pub fn name(self) -> &'static str {
        if self == Self::Mains { "mains" } else { self.role().key() }
    }

    pub(crate) fn role(self) -> Role {
        match self {
            Self::Switch => Role::Switch,
            Self::Setpoint => Role::Setpoint,
            Self::Sensor => Role::Sensor,
            Self::Mains | Self::Meter => Role::Meter,
        }
    }
}

#[derive(Default)]
pub(crate) struct Findings {
    pub sightings: Vec<Sighting>,
    /// Messages that have a device say more. They must change nothing.
    pub questions: Vec<Message>,
}

#[derive(Clone, Debug)]
pub(crate) struct Sighting {
    pub purpose: Purpose,
    /// Its table in the configuration.
    pub keys: Map<String, Value>,
    /// What its owner calls it, if it says.
    pub name: Option<String>,
    /// The topic under which the same MQTT client publishes, such as a whole Zigbee bridge. Of an entity, the
    /// device that it belongs to.
    pub client: String,
    pub area: Option<String>,
    /// An event that came with the sighting and gives its state, so that it need not be asked.
    pub reading: Option<Value>,
    /// For one that may not be there: the purpose and table with which it must answer before it counts.
    pub guess: Option<(Purpose, Map<String, Value>)>,
}

impl Findings {
    /// Adds a device that is its own MQTT client.
    pub fn saw(&mut self, purpose: Purpose, dialect: &str, topic: &str) -> &mut Sighting {
        let keys = Map::from_iter([("dialect".into(), dialect.into()), ("topic".into(), topic.into())]);
        self.add(purpose, keys, topic)
    }

    pub fn saw_via(&mut self, purpose: Purpose, connection: &str) -> &mut Sighting {
        self.add(purpose, Map::from_iter([("via".into(), connection.into())]), "")
    }

    fn add(&mut self, purpose: Purpose, keys: Map<String, Value>, client: &str) -> &mut Sighting {
        let client = client.into();
        self.sightings.push(Sighting { purpose, keys, name: None, client, area: None, reading: None, guess: None });
        self.sightings.last_mut().expect("one was just added")
    }
}

impl Sighting {
    pub fn is_on(&self, connection: &str) -> bool {
        self.keys.get("via").is_some_and(|via| via == connection)
    }

    /// Null leaves the key out.
    pub fn with(&mut self, key: &str, value: impl Into<Value>) -> &mut Self {
        self.keys.extend(Some((key.to_owned(), value.into())).filter(|(_, value)| !value.is_null()));
        self
    }

    pub fn named(&mut self, name: Option<&str>) -> &mut Self {
        self.name = name.filter(|name| !name.is_empty()).map(crate::payload::clipped);
        self
    }

    pub fn of_client(&mut self, client: &str) -> &mut Self {
        self.client = client.to_owned();
        self
    }
}

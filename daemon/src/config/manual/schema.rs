//! The configuration's JSON Schema. The tables here are those whose keys the reader shares out between several types.

#![expect(dead_code, reason = "only the schemas are used")]

use std::collections::BTreeMap;

use mahas_agents::{CommonSettings, GridSettings, Kind, NegotiationSettings};
use mahas_drivers::{Devices, Meter};
use mahas_transports::Connection;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::config::MqttSettings;
use crate::config::agents::Half;
use crate::config::home::HomeSettings;

/// # The file
///
/// A home is one TOML file in UTF-8, of at most 1 MiB and 1,000 agents. Paths start from its folder. Unknown keys are
/// errors, and so are limits and prices that no home has. A fault is reported with its line and cause.
#[derive(JsonSchema)]
#[serde(deny_unknown_fields)]
struct File {
    /// Its place, currency and state.
    home: HomeSettings,
    /// The limits and the mains meter.
    grid: Grid,
    /// Appliances and sources, by id.
    agents: Option<BTreeMap<String, Agent>>,
    /// The ways to devices that are not on MQTT, by name.
    connections: Option<BTreeMap<String, Connection>>,
    #[serde(flatten)]
    forecasts: mahas_forecast::Settings,
    /// The broker.
    mqtt: Option<MqttSettings>,
    /// The page and its API.
    web: Option<mahas_web::Settings>,
    /// Turns on MQTT discovery.
    home_assistant: Option<mahas_home_assistant::Settings>,
    /// Messages to the owner.
    notify: Option<mahas_notify::Settings>,
    /// The timing of negotiations.
    negotiation: Option<NegotiationSettings>,
}

/// # `[grid]`
///
/// ```toml
/// [grid]
/// limit_w = 9000
/// meter = { dialect = "generic", topic = "meter/power", unit = "W" }
/// schedule = [{ days = "weekdays", from = "17:00", to = "19:00", limit_w = 6000 }]
/// peak = { scheme = "flanders", price_per_kw = 4.4 }
/// ```
#[derive(JsonSchema)]
#[serde(deny_unknown_fields)]
struct Grid {
    #[serde(flatten)]
    limits: GridSettings,
    /// The mains meter. Without one, what is granted plus `base_w` is taken as the load.
    meter: Option<Meter>,
    /// The meter has a relay of its own, which an agent may switch.
    meter_has_relay: Option<bool>,
    /// `["driver"]` leaves the meter to `mahas driver`.
    elsewhere: Option<Vec<Half>>,
}

/// # Every agent
///
/// An `[agents.ID]` table has these keys, and those of its kind. An id is 1 to 64 letters, digits, `-` and `_`, but not
/// `grid`, `planner`, `dispatcher`, `forecast`, `gateway`, `user` or `all`. A `comfort` band is four levels in °C, at
/// which satisfaction is 0, 100, 100 and 0.
#[derive(JsonSchema)]
struct Agent {
    #[serde(flatten)]
    kind: Kind,
    #[serde(flatten)]
    common: CommonSettings,
    #[serde(flatten)]
    devices: Devices,
    /// The halves that `mahas run` leaves to `mahas agent` and `mahas driver` on another host.
    elsewhere: Option<Vec<Half>>,
}

/// The name of the definition that a schema stands for.
pub fn referent(schema: &Value) -> Option<&str> {
    let reference = schema.get("$ref").or(schema["allOf"][0].get("$ref"))?;
    reference.as_str()?.strip_prefix("#/definitions/")
}

pub fn resolve<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
    let name = schema.get("$ref").and_then(|_| referent(schema));
    name.map_or(schema, |name| &root["definitions"][name])
}

/// In draft 7, which TOML editors read. That has no way to refuse the keys that neither a table nor its chosen kind
/// knows, so each kind is told of the keys that it shares.
pub fn of_configuration() -> Value {
    let mut root = SchemaSettings::draft07().into_generator().into_root_schema_for::<File>().to_value();
    let definitions = root["definitions"].as_object_mut().unwrap();
    for (name, table) in definitions.clone() {
        let (Some(shared), Some(kinds)) = (table["properties"].as_object(), table["anyOf"].as_array()) else {
            continue;
        };
        definitions[&name].as_object_mut().unwrap().retain(|key, _| !key.ends_with("Properties"));
        for kind in kinds.iter().filter_map(referent) {
            for key in shared.keys() {
                definitions[kind]["properties"][key] = json!(true);
            }
        }
    }
    root
}

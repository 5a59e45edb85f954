//! Shows the house to Home Assistant by MQTT discovery: a device for each agent, and one for the house.

mod bridge;
mod commands;
mod discovery;
mod state;

use std::sync::Arc;

use mahas_protocol::{Home, Node};
use mahas_store::Total;
use schemars::JsonSchema;
use serde::Deserialize;

/// # `[home_assistant]`
///
/// Makes the agents show up in Home Assistant, by MQTT discovery.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "HomeAssistant")]
pub struct Settings {
    /// The one that Home Assistant listens to.
    discovery_prefix: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self { discovery_prefix: "homeassistant".into() }
    }
}

impl Settings {
    pub fn check(&self) -> Result<(), String> {
        let is_plain =
            |level: &str| !level.is_empty() && level.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
        let levels = || self.discovery_prefix.split('/');
        if levels().all(is_plain) && levels().next() != Some("mahas") {
            Ok(())
        } else {
            Err("discovery_prefix is a topic such as \"homeassistant\", outside mahas/ and with no wildcard".into())
        }
    }
}

/// Reads each agent's energy and cost so far. It may block; `None` if they cannot be read.
pub type Totals = Arc<dyn Fn() -> Option<Vec<Total>> + Send + Sync>;

pub fn bridge(settings: &Settings, home: &Home, totals: Totals) -> Box<dyn Node> {
    Box::new(bridge::Bridge::new(settings.discovery_prefix.clone(), home.clone(), totals))
}

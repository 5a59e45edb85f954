//! The `[agents.X]` tables, whose keys are shared out between the agent, its kind and its driver.

use std::collections::HashMap;

use mahas_agents::{AgentSettings, CommonSettings, Kind};
use mahas_drivers::Devices;
use mahas_protocol::AgentId;
use mahas_protocol::device::Flow;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Config;
use super::fault::{ConfigError, suggestion};
use super::table::Table;

const MOST_AGENTS: usize = 1000;

/// What the daemon knows of an agent that the agent itself does not.
#[derive(Clone)]
pub struct Wiring {
    pub devices: Devices,
    pub elsewhere: Elsewhere,
}

/// The halves that `mahas run` leaves to `mahas agent` and `mahas driver`.
#[derive(Clone, Copy)]
pub struct Elsewhere {
    pub agent: bool,
    pub driver: bool,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Half {
    Agent,
    Driver,
}

impl Elsewhere {
    pub fn take(table: &mut Table<'_>) -> Result<Self, ConfigError> {
        let halves: Vec<Half> = table.take("elsewhere")?.unwrap_or_default();
        Ok(Self { agent: halves.contains(&Half::Agent), driver: halves.contains(&Half::Driver) })
    }
}

/// In the order of their ids, so that moving a table in the file changes nothing.
pub fn read(agents: Table<'_>) -> Result<(Vec<AgentSettings>, Vec<Wiring>), ConfigError> {
    let tables = agents.into_sections()?;
    if let Some((_, extra)) = tables.get(MOST_AGENTS) {
        return Err(extra.fault(format_args!("there can be at most {MOST_AGENTS} agents")));
    }
    tables.into_iter().map(|(id, table)| read_one(&id, table)).collect()
}

fn read_one(id: &str, mut table: Table<'_>) -> Result<(AgentSettings, Wiring), ConfigError> {
    let id: AgentId = id.parse().map_err(|problem| table.fault(problem))?;
    if id.is_reserved() {
        return Err(table.fault(format_args!("the id \"{id}\" is reserved for the gateway; choose another")));
    }
    let name: String = table.take("kind")?.ok_or_else(|| table.missing("kind"))?;
    if !Kind::NAMES.contains(&name.as_str()) {
        let hint = suggestion("kind", &name, Kind::NAMES);
        return Err(table.fault_at("kind", format_args!("unknown kind \"{name:.80}\"{hint}")));
    }
    let elsewhere = Elsewhere::take(&mut table)?;
    let (common, devices) = (table.split(CommonSettings::KEYS), table.split(Devices::KEYS));
    // The kind is read first: misspelt keys of all three end up with it.
    let kind = table.read_with(|rest| Kind::parse(&name, rest))?;
    let (common, devices): (_, Devices) = (common.read()?, devices.read()?);
    Ok((AgentSettings { id, common, kind, roles: devices.roles() }, Wiring { devices, elsewhere }))
}

impl Config {
    pub(crate) fn agents(&self) -> impl Iterator<Item = (&AgentSettings, &Wiring)> {
        self.house.agents.iter().zip(&self.wirings)
    }

    pub(super) fn check_wirings(&self) -> Result<(), ConfigError> {
        let mut commanders = HashMap::new();
        for (AgentSettings { id, kind, .. }, Wiring { devices, elsewhere }) in self.agents() {
            let fault = |key, cause: &str| self.fault(&["agents", id.as_str(), key], cause);
            devices.check().map_err(|fault| self.fault_under(&["agents", id.as_str()], &fault.path, fault.problem))?;
            if elsewhere.driver && devices.is_empty() {
                return Err(fault("elsewhere", "an agent without devices has no driver"));
            }
            for (key, actuator) in devices.actuators() {
                let is_battery =
                    key == "setpoint" && devices.has_part_per_flow() && kind.equipment().flow == Flow::Storage;
                if let Some(other) = commanders.insert((actuator, is_battery), id).filter(|&other| other != id) {
                    let cause =
                        format!("{other} commands the same device; if it has several relays, give each a channel");
                    return Err(fault(key, &cause));
                }
            }
        }
        Ok(())
    }

    /// One of the drivers that `run` leaves out, if there is any.
    pub(crate) fn driver_elsewhere(&self) -> Option<&AgentId> {
        self.agents().find(|(_, wiring)| wiring.elsewhere.driver).map(|(agent, _)| &agent.id)
    }
}

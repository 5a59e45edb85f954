//! The `[agents.X]` tables, whose keys are shared out between the agent, its kind and its driver.

use std::collections::HashMap;

use mahas_agents::{AgentSettings, CommonSettings, Kind};
use mahas_drivers::Devices;
use mahas_protocol::device::{Fallback, Flow};
use mahas_protocol::{AgentId, Watts};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Config;
use super::fault::{ConfigError, suggestion};
use super::table::Table;

const MOST_AGENTS: usize = 1000;
const CLIMATE_KINDS: [&str; 2] = ["room", "heat-pump"];
const MOST_NAMED: usize = 12;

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

fn named(ids: &[&str]) -> String {
    match ids.split_at_checked(MOST_NAMED) {
        Some((first, rest)) if !rest.is_empty() => format!("{} and {} more", first.join(", "), rest.len()),
        _ => ids.join(", "),
    }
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

    /// What is allowed, but worth knowing.
    pub(crate) fn warnings(&self) -> Vec<String> {
        let mut warnings = self.forecasts.warnings();
        warnings.extend(self.tariff_warning());
        // Twelve valves of one make get one line.
        let mut shared: Vec<(String, Vec<&str>)> = Vec::new();
        for (agent, Wiring { devices, .. }) in self.agents() {
            let equipment = agent.kind.equipment();
            for warning in devices.warnings(equipment) {
                match shared.iter_mut().find(|(known, _)| *known == warning) {
                    Some((_, ids)) => ids.push(agent.id.as_str()),
                    None => shared.push((warning, vec![agent.id.as_str()])),
                }
            }
            warnings.extend(agent.kind.warning(&self.house.home).map(|warning| format!("{}: {warning}", agent.id)));
            if agent.roles.setpoint.is_none()
                && equipment.flow == Flow::Load
                && equipment.rating > self.house.grid.limit_w
            {
                warnings.push(format!(
                    "{}: its {} do not fit under the limit, so it will not get to run",
                    agent.id, equipment.rating
                ));
            }
        }
        warnings.splice(..0, shared.iter().map(|(warning, ids)| format!("{}: {warning}", named(ids))));
        warnings.extend(self.unheated_after_stop());
        warnings.extend(self.overload_after_stop());
        warnings
    }

    /// The loads that are commanded and have this fallback.
    fn falling(&self, fallback: Fallback) -> impl Iterator<Item = (&AgentSettings, &Devices)> {
        self.agents().map(|(agent, wiring)| (agent, &wiring.devices)).filter(move |(agent, devices)| {
            let (equipment, is_commanded) = (agent.kind.equipment(), !devices.actuators().is_empty());
            is_commanded && equipment.flow == Flow::Load && devices.fallback(equipment) == fallback
        })
    }

    fn unheated_after_stop(&self) -> Option<String> {
        let rooms = self.falling(Fallback::Off).filter(|(agent, _)| CLIMATE_KINDS.contains(&agent.kind.name()));
        let ids: Vec<_> = rooms.map(|(agent, _)| agent.id.as_str()).collect();
        let advice = "say fallback = \"restore\" for each that has a thermostat of its own";
        (!ids.is_empty()).then(|| format!("a stop of the gateway leaves {} unheated; {advice}", named(&ids)))
    }

    fn overload_after_stop(&self) -> Option<String> {
        let watts = self.falling(Fallback::On).fold(Watts::ZERO, |sum, (agent, _)| sum + agent.kind.equipment().rating);
        let (watts, limit) = (watts.get(), self.house.grid.limit_w.get());
        let restores = self.falling(Fallback::On).any(|(_, devices)| devices.restores());
        let how = if restores { "are handed back or fall back to on" } else { "fall back to on" };
        (watts > limit).then(|| {
            format!("the loads that {how} when the gateway stops can draw {watts} W, over the limit of {limit} W")
        })
    }

    /// One of the drivers that `run` leaves out, if there is any.
    pub(crate) fn driver_elsewhere(&self) -> Option<&AgentId> {
        self.agents().find(|(_, wiring)| wiring.elsewhere.driver).map(|(agent, _)| &agent.id)
    }
}

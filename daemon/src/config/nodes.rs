//! The nodes that a configuration describes. Every runtime gets them from here.

use std::collections::BTreeSet;
use std::sync::Arc;

use mahas_agents::{AgentSettings, House};
use mahas_drivers::Devices;
use mahas_forecast::Network;
use mahas_protocol::device::Fallback;
use mahas_protocol::{AgentId, Node, Topic};

use super::Config;
use crate::blueprint::{Blueprint, Stage};
use crate::client::Lane;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lineup {
    All,
    /// Without the parts that run elsewhere.
    Here,
    /// Like `Here`, with drivers that command nothing.
    DryRun,
}

impl Config {
    /// The agents, the drivers and the forecast gateway, wherever the file says that they run.
    pub fn nodes(&self, network: Network) -> Vec<Box<dyn Node>> {
        self.blueprints(network, Lineup::All).iter().filter_map(Blueprint::node).collect()
    }

    pub(crate) fn blueprints(&self, network: Network, lineup: Lineup) -> Vec<Blueprint> {
        let house = Arc::new(self.house.clone());
        // An agent is replaced for a change to itself or to what all share, but not for one to another agent.
        let shared = Arc::new(House { agents: Vec::new(), ..self.house.clone() });
        let has_unsteered_battery = house.has_unsteered_battery();
        let runs = |is_elsewhere: bool| lineup == Lineup::All || !is_elsewhere;
        let mut all = vec![
            Blueprint::of(Stage::Resource, house.clone(), |house| house.resource()).on(Lane::Resource),
            Blueprint::of(Stage::Coordinator, house.clone(), |house| house.planner()),
            Blueprint::of(Stage::Coordinator, (shared.clone(), lineup == Lineup::DryRun), |(shared, is_dry)| {
                if *is_dry { shared.watching_dispatcher() } else { shared.dispatcher() }
            }),
            Blueprint::of(Stage::Observer, shared.clone(), |shared| shared.accountant()),
            Blueprint::of(Stage::Coordinator, (self.forecasts.clone(), house.home.clone()), move |(settings, home)| {
                mahas_forecast::gateway(settings, home, network)
            }),
        ];
        if let Some(meter) = self.meter.clone().filter(|_| runs(self.meter_elsewhere.driver)) {
            let meter = meter.guarding(self.house.grid.limit_w);
            all.push(Blueprint::of(Stage::DriverFallingOn, meter, mahas_drivers::mains_driver).on(Lane::Resource));
        }
        for (index, (agent, wiring)) in self.agents().enumerate() {
            let lane = Lane::of_equipment(index);
            if runs(wiring.elsewhere.agent) {
                let (house, settings) = (house.clone(), (agent.clone(), shared.clone(), has_unsteered_battery));
                all.push(Blueprint::of(Stage::Agent, settings, move |(agent, ..)| house.agent(agent)).on(lane));
            }
            if runs(wiring.elsewhere.driver) && !wiring.devices.is_empty() {
                all.push(driver(agent, &wiring.devices, self.actuators(&wiring.devices), lineup).on(lane));
            }
        }
        all
    }

    /// The relays and set-points, and the addresses of those behind a connection. Another address may be another device.
    fn actuators(&self, devices: &Devices) -> Vec<String> {
        let named = devices.actuators();
        let commanded = devices.needs().into_iter().filter(|need| ["switch", "setpoint"].contains(&need.role));
        let addresses = commanded.filter_map(|need| {
            Some(format!("{} at {}", need.connection, self.connections.get(need.connection)?.device_address()?))
        });
        named.into_iter().map(|(_, name)| name).chain(addresses).collect()
    }

    /// Where the configured agents and drivers leave retained messages.
    pub(crate) fn retained_topics(&self) -> BTreeSet<String> {
        let of_agents = self.agents().flat_map(|(AgentSettings { id, .. }, wiring)| {
            let state = (!wiring.devices.is_empty()).then(|| Topic::DeviceState(id.clone()));
            [Topic::Presence(id.clone()), Topic::Status(id.clone())].into_iter().chain(state)
        });
        of_agents.chain(self.meter.iter().map(|_| Topic::DeviceState(AgentId::grid()))).map(String::from).collect()
    }
}

fn driver(agent: &AgentSettings, devices: &Devices, actuators: Vec<String>, lineup: Lineup) -> Blueprint {
    let (id, equipment) = (agent.id.clone(), agent.kind.equipment());
    let stage = match devices.fallback(equipment) {
        _ if devices.restores() => Stage::DriverHandingBack,
        Fallback::Off => Stage::DriverFallingOff,
        Fallback::On => Stage::DriverFallingOn,
    };
    let is_dry = lineup == Lineup::DryRun;
    // One that only watches takes over nothing, so the driver that it replaces hands its devices back.
    let actuators = if is_dry { Vec::new() } else { actuators };
    let settings = (devices.clone(), equipment, is_dry, actuators.clone());
    let mut blueprint = Blueprint::of(stage, settings, move |(devices, equipment, is_dry, _)| {
        let build = if *is_dry { mahas_drivers::dry_driver } else { mahas_drivers::driver };
        build(id.clone(), devices, *equipment)
    });
    blueprint.actuators = actuators;
    blueprint
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    const HOME: &str = "[home]\ntimezone = 'UTC'\n[grid]\nlimit_w = 9000\n\
        [connections.plug]\nkind = 'http'\nurl = 'http://127.0.0.1:1'\npassword = 'old'\n\
        [connections.air]\nkind = 'http'\nurl = 'http://127.0.0.1:2'\n\
        [agents.hall]\nkind = 'room'\npower_w = 1000\nswitch = { via = 'plug', dialect = 'tasmota' }\n\
        sensor = { via = 'air', dialect = 'generic', path = '/air', field = 'celsius' }\n";

    fn replaces(name: &str, edited: &str) -> bool {
        let [before, after] = [HOME, edited].map(|text| {
            let all = Config::parse(text, Path::new("/")).unwrap().blueprints(Network::Offline, Lineup::Here);
            all.into_iter().find(|blueprint| blueprint.name == name).unwrap()
        });
        !after.builds_the_same_as(&before)
    }

    #[test]
    fn of_its_connections_only_the_address_of_what_it_commands_concerns_a_driver() {
        let edits = [("1:1'", "1:3'"), ("1:2'", "1:3'"), ("'old'", "'new'")];
        assert_eq!(edits.map(|(old, new)| replaces("driver/hall", &HOME.replace(old, new))), [true, false, false]);
    }

    #[test]
    fn of_other_agents_only_a_battery_that_cannot_be_steered_concerns_an_agent() {
        let with_battery = |more: &str| {
            format!(
                "{HOME}[agents.battery]\nkind = 'battery'\npower_w = 3000\ncapacity_kwh = 5\n\
                 sensor = {{ dialect = 'generic', topic = 'charge', quantity = 'charge' }}\n\
                 meter = {{ dialect = 'generic', topic = 'power', unit = 'W' }}\n{more}"
            )
        };
        assert!(replaces("agent/hall", &with_battery("")));
        assert!(!replaces(
            "agent/hall",
            &with_battery("setpoint = { dialect = 'generic', topic = 'set', unit = 'W' }")
        ));
    }
}

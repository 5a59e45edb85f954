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
        let runs = |is_elsewhere: bool| lineup == Lineup::All || !is_elsewhere;
        let mut all = vec![
            Blueprint::of(Stage::Coordinator, house.clone(), |house| house.resource()).on(Lane::Resource),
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
                let (house, settings) = (house.clone(), (agent.clone(), shared.clone()));
                all.push(Blueprint::of(Stage::Agent, settings, move |(agent, _)| house.agent(agent)).on(lane));
            }
            if runs(wiring.elsewhere.driver) && !wiring.devices.is_empty() {
                all.push(driver(agent, &wiring.devices, lineup).on(lane));
            }
        }
        all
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

fn driver(agent: &AgentSettings, devices: &Devices, lineup: Lineup) -> Blueprint {
    let (id, equipment) = (agent.id.clone(), agent.kind.equipment());
    let stage = match devices.fallback(equipment) {
        _ if devices.restores() => Stage::DriverHandingBack,
        Fallback::Off => Stage::DriverFallingOff,
        Fallback::On => Stage::DriverFallingOn,
    };
    let is_dry = lineup == Lineup::DryRun;
    let mut blueprint =
        Blueprint::of(stage, (devices.clone(), equipment, is_dry), move |(devices, equipment, is_dry)| {
            let build = if *is_dry { mahas_drivers::dry_driver } else { mahas_drivers::driver };
            build(id.clone(), devices, *equipment)
        });
    // One that only watches takes over nothing, so the driver that it replaces hands its devices back.
    blueprint.actuators = devices.actuators().into_iter().filter(|_| !is_dry).map(|(_, actuator)| actuator).collect();
    blueprint
}

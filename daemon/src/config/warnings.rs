//! What a configuration allows, but its owner should know.

use mahas_agents::AgentSettings;
use mahas_drivers::Devices;
use mahas_protocol::Watts;
use mahas_protocol::device::{Fallback, Flow};

use super::Config;

const CLIMATE_KINDS: [&str; 2] = ["room", "heat-pump"];
const MOST_NAMED: usize = 12;

mahas_protocol::phrases! {
    pub(crate) enum Warning {
        PeakIgnored { tariff: &'static str } =
            "{tariff} has a capacity tariff, which is ignored until its prices are given in [grid.peak]",
        NoRoomOnPhases { base: Watts, limit: Watts } =
            "nothing can run: without a meter, the {base} for everything else count on each phase, whose limit is {limit}",
        TooLarge { agent: String, rating: Watts } =
            "{agent}: its {rating} do not fit under the limit, so it will not get to run",
        Unheated { agents: String } =
            "a stop of the gateway leaves {agents} unheated; choose the fallback \"restore\" for each that has a thermostat of its own",
        OverloadAfterStop { power: Watts, limit: Watts } =
            "the loads that are handed back or fall back to on when the gateway stops can draw {power}, over the limit of {limit}",
        NoTimer { agents: String } = "{agents}: there is no dead-man timer, so the last command holds if the gateway dies",
    }
}

fn named(ids: &[&str]) -> String {
    match ids.split_at_checked(MOST_NAMED) {
        Some((first, rest)) if !rest.is_empty() => format!("{} (+{})", first.join(", "), rest.len()),
        _ => ids.join(", "),
    }
}

fn names<'a>(agents: impl Iterator<Item = &'a AgentSettings>) -> Option<String> {
    let ids: Vec<_> = agents.map(|agent| agent.id.as_str()).collect();
    (!ids.is_empty()).then(|| named(&ids))
}

impl Config {
    /// For the terminal, with the keys that mend each device's.
    pub(crate) fn warnings(&self) -> Vec<String> {
        // Twelve valves of one make get one line.
        let mut shared: Vec<(String, Vec<&str>)> = Vec::new();
        for (agent, wiring) in self.agents() {
            let of_devices = wiring.devices.warnings(agent.kind.equipment());
            for warning in of_devices.into_iter().chain(agent.kind.warning(&self.house.home)) {
                match shared.iter_mut().find(|(known, _)| *known == warning) {
                    Some((_, ids)) => ids.push(agent.id.as_str()),
                    None => shared.push((warning, vec![agent.id.as_str()])),
                }
            }
        }
        let of_agents = shared.iter().map(|(warning, ids)| format!("{}: {warning}", named(ids)));
        of_agents.chain(self.forecasts.warnings()).chain(self.of_house().map(|warning| warning.to_string())).collect()
    }

    /// Those that concern what the page can set.
    pub(crate) fn page_warnings(&self) -> impl Iterator<Item = Warning> {
        let timerless = self.agents().filter(|(agent, wiring)| wiring.devices.lacks_timer(agent.kind.equipment()));
        self.of_house().chain(names(timerless.map(|(agent, _)| agent)).map(|agents| Warning::NoTimer { agents }))
    }

    fn of_house(&self) -> impl Iterator<Item = Warning> {
        let peak_ignored = self.expected_peak_scheme().filter(|_| self.house.grid.peak.is_none());
        let peak_ignored = peak_ignored.map(|(tariff, _)| Warning::PeakIgnored { tariff });
        let after_stop = self.unheated_after_stop().into_iter().chain(self.overload_after_stop());
        peak_ignored.into_iter().chain(self.no_room_on_phases()).chain(self.too_large()).chain(after_stop)
    }

    fn no_room_on_phases(&self) -> Option<Warning> {
        let (base, limit) = (self.house.grid.base_w, self.house.grid.phase_limit()?);
        (!self.house.metered && base >= limit).then_some(Warning::NoRoomOnPhases { base, limit })
    }

    fn too_large(&self) -> impl Iterator<Item = Warning> {
        let grid = &self.house.grid;
        let room = if self.house.metered { grid.limit_w } else { grid.limit_w - grid.base_w };
        self.house.agents.iter().filter_map(move |agent| {
            let equipment = agent.kind.equipment();
            (agent.roles.setpoint.is_none() && equipment.flow == Flow::Load && equipment.rating > room)
                .then(|| Warning::TooLarge { agent: agent.id.to_string(), rating: equipment.rating })
        })
    }

    /// The loads that are commanded and have this fallback.
    fn falling(&self, fallback: Fallback) -> impl Iterator<Item = &AgentSettings> {
        let falls = move |agent: &AgentSettings, devices: &Devices| {
            let (equipment, is_commanded) = (agent.kind.equipment(), !devices.actuators().is_empty());
            is_commanded && equipment.flow == Flow::Load && devices.fallback(equipment) == fallback
        };
        self.agents().filter(move |(agent, wiring)| falls(agent, &wiring.devices)).map(|(agent, _)| agent)
    }

    fn unheated_after_stop(&self) -> Option<Warning> {
        let rooms = self.falling(Fallback::Off).filter(|agent| CLIMATE_KINDS.contains(&agent.kind.name()));
        names(rooms).map(|agents| Warning::Unheated { agents })
    }

    fn overload_after_stop(&self) -> Option<Warning> {
        let power: Watts = self.falling(Fallback::On).map(|agent| agent.kind.equipment().rating).sum();
        let limit = self.house.grid.limit_w;
        (power > limit).then_some(Warning::OverloadAfterStop { power, limit })
    }
}

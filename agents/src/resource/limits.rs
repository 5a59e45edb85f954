//! Every limit of the house, and how much of each agent's power passes through it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use mahas_protocol::control::Wish;
use mahas_protocol::{AgentId, Watts};

pub use super::budget::MAIN;
use super::budget::Share;
use super::settings::LimitPeriod;
use crate::{House, Phase};

/// No load on one phase is rated above this, which is 32 A.
const MOST_ON_ONE_PHASE: Watts = Watts::new(7400);

#[derive(Clone, Debug, PartialEq)]
enum Scope {
    House,
    Phase(usize),
    Circuit(Vec<AgentId>),
    /// One phase of a circuit that has three.
    CircuitPhase(Vec<AgentId>, usize),
    /// The agents that are not in the configuration.
    Outside,
}

#[derive(Clone, Debug)]
pub struct Limit {
    pub name: String,
    scope: Scope,
    watts: Watts,
    margin: Watts,
    schedule: Vec<LimitPeriod>,
}

#[derive(Clone, Debug)]
pub struct Limits {
    list: Vec<Limit>,
    timezone: TimeZone,
    /// Each with its phase and rating.
    configured: BTreeMap<AgentId, (Option<Phase>, Watts)>,
}

impl Limits {
    pub fn new(house: &House) -> Self {
        let grid = &house.grid;
        let plain =
            |name: String, scope, watts| Limit { name, scope, watts, margin: Watts::ZERO, schedule: Vec::new() };
        let whole = plain("house".into(), Scope::House, grid.limit_w);
        let mut list = vec![Limit { margin: grid.margin_w, schedule: grid.schedule.clone(), ..whole }];
        if let Some(watts) = grid.phase_limit() {
            list.extend((0..3).map(|phase| plain(format!("L{}", phase + 1), Scope::Phase(phase), watts)));
        }
        list.extend(grid.circuits.iter().map(|(name, circuit)| Limit {
            schedule: circuit.schedule.clone(),
            ..plain(name.clone(), Scope::Circuit(circuit.agents.clone()), grid.circuit_limit(circuit))
        }));
        for (name, circuit) in grid.circuits.iter().filter(|(_, circuit)| circuit.three_phase) {
            let on_phase = |(phase, amps): (usize, f64)| {
                let scope = Scope::CircuitPhase(circuit.agents.clone(), phase);
                plain(format!("{name} L{}", phase + 1), scope, Watts::from_f64(amps * grid.volts))
            };
            list.extend((0..3).filter_map(|phase| Some((phase, circuit.limit_a?))).map(on_phase));
        }
        list.extend(grid.outside_w.map(|watts| plain("outside".into(), Scope::Outside, watts)));
        let configured = house
            .agents
            .iter()
            .map(|agent| (agent.id.clone(), (agent.common.phase, agent.kind.equipment().rating)))
            .collect();
        Self { list, timezone: house.home.timezone.clone(), configured }
    }

    pub fn list(&self) -> &[Limit] {
        &self.list
    }

    pub fn is_configured(&self, id: &AgentId) -> bool {
        self.configured.contains_key(id)
    }

    /// From 0, if the limit is that of one of the connection's phases.
    pub fn phase_of(&self, limit: usize) -> Option<usize> {
        if let Scope::Phase(phase) = self.list[limit].scope { Some(phase) } else { None }
    }

    /// For each limit, the share of the agent's power that counts. An unknown phase counts in full on all three.
    pub fn shares(&self, id: &AgentId) -> Vec<Share> {
        let (phase, rating) = self.configured.get(id).copied().unwrap_or_default();
        let whole_if = |passes: bool| if passes { Share::Whole } else { Share::None };
        let on_phase = |this: usize| match phase {
            None => Share::Whole,
            Some(Phase::All) => Share::Third,
            Some(Phase::One(own)) => whole_if(this == own),
        };
        let share = |limit: &Limit| match &limit.scope {
            Scope::House => Share::Whole,
            Scope::Phase(this) => on_phase(*this),
            Scope::Circuit(members) => whole_if(members.contains(id)),
            Scope::CircuitPhase(members, _) if !members.contains(id) => Share::None,
            Scope::CircuitPhase(..) if phase.is_none() && rating > MOST_ON_ONE_PHASE => Share::Third,
            Scope::CircuitPhase(_, this) => on_phase(*this),
            Scope::Outside => whole_if(!self.is_configured(id)),
        };
        self.list.iter().map(share).collect()
    }

    /// The same, as factors.
    pub fn weights(&self, id: &AgentId) -> Vec<f64> {
        let weight = |share| match share {
            Share::None => 0.0,
            Share::Third => 1.0 / 3.0,
            Share::Whole => 1.0,
        };
        self.shares(id).into_iter().map(weight).collect()
    }

    /// Each limit at `time`: the lowest of its own, its schedule's and the one that was sent by message.
    pub fn at<'a>(&self, time: Timestamp, wishes: impl Iterator<Item = &'a Wish>) -> Vec<Watts> {
        let scheduled = |limit: &Limit| {
            let holds = |period: &&LimitPeriod| period.window().contains(self.timezone.to_datetime(time));
            limit.schedule.iter().filter(holds).map(|period| period.limit_w).fold(limit.watts, Watts::min)
        };
        let mut watts: Vec<Watts> = self.list.iter().map(scheduled).collect();
        for wish in wishes {
            if let Wish::Limit { limit_w, circuit } = wish
                && let Some(index) = self.find(circuit.as_deref())
            {
                watts[index] = watts[index].min(*limit_w);
            }
        }
        watts.iter().zip(&self.list).map(|(&watts, limit)| (watts - limit.margin).max(Watts::ZERO)).collect()
    }

    /// The limit that a control names.
    pub fn find(&self, circuit: Option<&str>) -> Option<usize> {
        circuit.map_or(Some(MAIN), |name| self.list.iter().position(|limit| limit.name == name))
    }

    pub fn is_scheduled(&self) -> bool {
        self.list.iter().any(|limit| !limit.schedule.is_empty())
    }
}

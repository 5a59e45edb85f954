//! What the owner says about the house, and the nodes that follow from it.

use std::time::Duration;

use mahas_protocol::device::{Flow, Roles};
use mahas_protocol::status::MOST_SERVICES;
use mahas_protocol::{AgentId, Home, Invalid, Money, Node};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::anticipation::Planner;
use crate::equipment::Agent;
use crate::kinds::Kind;
use crate::resource::{Clearance, GridSettings, NoRoom, Resource, TestedLoad};
use crate::savings::Accountant;

/// A grant outlasts two lost negotiations.
const GRANT_PERIODS: u32 = 3;
/// And a reconnection, however short the period.
const SHORTEST_GRANT: Duration = Duration::from_secs(15);
/// Up to so many agents, no time is added for their sharing a processor.
pub(crate) const SMALL_HOUSE: usize = 30;

/// # `[negotiation]`
#[derive(Clone, Debug, PartialEq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Negotiation")]
pub struct NegotiationSettings {
    /// Between emergency negotiations. `help` brings one forward.
    pub checking_period_s: f64,
    /// Between plans. Changes bring one forward.
    pub anticipation_period_s: f64,
    /// The first attempted satisfaction.
    pub opening: f64,
    /// Its fall in each round.
    pub step: f64,
    /// How long a silent agent is waited for; four times this for a plan, and longer beyond 30 agents.
    pub answer_ms: u64,
    /// An agent about to fall below this satisfaction asks for help.
    pub help_below: f64,
    /// How many that are not in the configuration may take part.
    pub max_outside_agents: usize,
}

impl Default for NegotiationSettings {
    fn default() -> Self {
        Self {
            checking_period_s: 15.0,
            anticipation_period_s: 900.0,
            opening: 100.0,
            step: 10.0,
            answer_ms: 250,
            help_below: 10.0,
            max_outside_agents: 500,
        }
    }
}

impl NegotiationSettings {
    pub(crate) fn period(&self) -> Duration {
        Duration::from_secs_f64(self.checking_period_s)
    }

    pub(crate) fn answer_time(&self) -> Duration {
        Duration::from_millis(self.answer_ms)
    }

    /// A grant outlasts two lost negotiations, however slow.
    pub(crate) fn grant_life(&self) -> Duration {
        Duration::from_secs(
            (f64::from(GRANT_PERIODS) * self.checking_period_s).max(SHORTEST_GRANT.as_secs_f64()).ceil() as u64,
        )
        .max(GRANT_PERIODS * self.answer_time())
    }

    /// The attempted satisfaction of a round, counted from 1.
    pub(crate) fn attempted(&self, round: u32) -> f64 {
        (self.opening - self.step * f64::from(round - 1)).max(0.0)
    }

    fn check(&self) -> Result<(), Invalid> {
        Invalid::range(self.checking_period_s, "checking_period_s", 0.1, 300.0)?;
        Invalid::range(self.anticipation_period_s, "anticipation_period_s", 1.0, 14_400.0)?;
        Invalid::range(self.opening, "opening", 0.0, 100.0)?;
        Invalid::range(self.step, "step", 1.0, 100.0)?;
        Invalid::range(self.answer_ms as f64, "answer_ms", 1.0, 60_000.0)?;
        Invalid::range(self.help_below, "help_below", 0.0, 100.0)?;
        Invalid::range(self.max_outside_agents as f64, "max_outside_agents", 0.0, 5000.0)
    }
}

/// Which phase an agent's equipment is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "serde_json::Value")]
pub enum Phase {
    /// From 0.
    One(usize),
    /// A third on each.
    All,
}

impl TryFrom<serde_json::Value> for Phase {
    type Error = &'static str;

    fn try_from(value: serde_json::Value) -> Result<Self, Self::Error> {
        match value.as_str().map_or_else(|| value.to_string(), str::to_lowercase).as_str() {
            "1" | "l1" => Ok(Self::One(0)),
            "2" | "l2" => Ok(Self::One(1)),
            "3" | "l3" => Ok(Self::One(2)),
            "all" => Ok(Self::All),
            _ => Err("phase is 1, 2, 3 or \"all\""),
        }
    }
}

/// The keys that every `[agents.X]` table may have.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CommonSettings {
    /// Money for an hour at satisfaction 0. Default: about a euro.
    pub worth: Option<Money>,
    /// `1`, `2`, `3` or `"all"`.
    #[schemars(with = "Option<serde_json::Value>")]
    pub phase: Option<Phase>,
    /// Those that it takes orders for, beside its own id.
    pub services: Vec<String>,
    /// Only the limit, a wish or overheating cuts it short. Default: 180; 300 with a compressor and for `runtime`; 1200
    /// for `heat-pump`; 120 for a charger; 0 for appliances, lights and batteries.
    pub min_on_s: Option<u32>,
    /// Default: as `min_on_s`, but 420 with a compressor and for `runtime`, and 600 for `heat-pump`.
    pub min_off_s: Option<u32>,
    /// The least mean time from one switch-on to the next. Default: 1200; 1800 for a room with a compressor; 3600 for
    /// `heat-pump`; 0 for appliances, chargers, lights and batteries.
    pub cycle_s: Option<u32>,
    /// After this, an alarm, and the agent goes by its model. Default: 7200.
    pub sensor_stale_s: Option<u32>,
}

impl CommonSettings {
    pub const KEYS: &[&str] = &["worth", "phase", "services", "min_on_s", "min_off_s", "cycle_s", "sensor_stale_s"];

    fn check(&self) -> Result<(), Invalid> {
        Invalid::range(self.worth.map_or(1.0, |worth| worth.0), "worth", 0.0, 1e5)?;
        for (key, seconds) in [("min_on_s", self.min_on_s), ("min_off_s", self.min_off_s), ("cycle_s", self.cycle_s)] {
            Invalid::range(seconds.unwrap_or(0).into(), key, 0.0, 86_400.0)?;
        }
        Invalid::unless(self.sensor_stale_s != Some(0), "sensor_stale_s", "sensor_stale_s must be above 0")?;
        Invalid::unless(
            self.services.len() < MOST_SERVICES,
            "services",
            format!("give fewer than {MOST_SERVICES} services"),
        )?;
        let named = self.services.iter().all(|service| service.parse::<AgentId>().is_ok());
        Invalid::unless(named, "services", "a service is 1 to 64 letters, digits, '-' and '_'")
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct AgentSettings {
    pub id: AgentId,
    pub common: CommonSettings,
    pub kind: Kind,
    pub roles: Roles,
}

impl AgentSettings {
    fn is_unsteered_battery(&self) -> bool {
        self.kind.equipment().flow == Flow::Storage && self.roles.setpoint.is_none()
    }
}

/// All that the agents are told.
#[derive(Clone, Debug, PartialEq)]
pub struct House {
    pub home: Home,
    pub negotiation: NegotiationSettings,
    pub grid: GridSettings,
    /// Whether there is a mains meter.
    pub metered: bool,
    pub agents: Vec<AgentSettings>,
}

impl House {
    /// The nodes may be built only after this has passed.
    pub fn check(&self) -> Result<(), Invalid> {
        self.negotiation.check().map_err(|fault| fault.under(&["negotiation"]))?;
        self.grid.check(self).map_err(|fault| fault.under(&["grid"]))?;
        self.agents
            .iter()
            .try_for_each(|agent| self.check_agent(agent).map_err(|fault| fault.under(&["agents", agent.id.as_str()])))
    }

    fn check_agent(&self, agent: &AgentSettings) -> Result<(), Invalid> {
        Invalid::unless(!agent.id.is_reserved(), "", format!("the id \"{}\" is reserved; choose another", agent.id))?;
        agent.common.check()?;
        let placed = agent.common.phase.is_some() || self.grid.phase_limit().is_none();
        Invalid::unless(placed, "", "with a limit per phase, every agent needs phase = 1, 2, 3 or \"all\"")?;
        agent.kind.check(agent.roles, self)
    }

    /// All that an equipment agent is told of the others.
    pub fn has_unsteered_battery(&self) -> bool {
        self.agents.iter().any(AgentSettings::is_unsteered_battery)
    }

    /// The half of the resource agent that keeps the limit.
    pub fn resource(&self) -> Box<dyn Node> {
        Box::new(Resource::new(self))
    }

    /// The half of the resource agent that plans.
    pub fn planner(&self) -> Box<dyn Node> {
        Box::new(Planner::new(self))
    }

    pub fn dispatcher(&self) -> Box<dyn Node> {
        crate::dispatcher::node(&self.home, self.negotiation.answer_time(), false)
    }

    /// For a gateway that only watches. It says so of each order that is done.
    pub fn watching_dispatcher(&self) -> Box<dyn Node> {
        crate::dispatcher::node(&self.home, self.negotiation.answer_time(), true)
    }

    /// A node that reports once whether `load` may be switched on for a test. The room is held until it stops.
    pub fn clearance(
        &self,
        load: &TestedLoad,
        is_watching: bool,
        report: impl FnOnce(Result<(), NoRoom>) + Send + 'static,
    ) -> Box<dyn Node> {
        Box::new(Clearance::new(self, load, is_watching, Box::new(report)))
    }

    /// The node that works out what was saved.
    pub fn accountant(&self) -> Box<dyn Node> {
        Box::new(Accountant::new(self.negotiation.grant_life(), self.metered))
    }

    pub fn agent(&self, settings: &AgentSettings) -> Box<dyn Node> {
        Box::new(Agent::new(self, settings))
    }
}

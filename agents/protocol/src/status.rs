//! What an agent says about itself: `mahas/agent/<id>/presence` and `…/status`.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::control::{ComfortPeriod, Override, WishKind};
use crate::emergency::{Balance, Constraint};
use crate::{
    AgentId, Alarm, Alarms, BadMessage, Comfort, Doing, Mechanism, Message, Money, Phrased, Satisfaction, Say, Topic,
    Validate, Watts,
};

pub const MOST_SERVICES: usize = 32;
/// The action of `gateway` while it switches nothing: [`Doing::DryRun`] as text.
pub const DRY_RUN: &str = "dry run";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Presence {
    pub online: bool,
    #[serde(default)]
    pub kind: String,
    /// Beside the service named by its own id, which every agent offers.
    #[serde(default)]
    pub services: Vec<String>,
    /// The services whose orders it checks before the call for bids.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<String>,
    /// Those in which it takes part, so that nobody waits for it in the others. Default: all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mechanisms: Option<Vec<Mechanism>>,
    /// The types of control that it understands.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub controls: Vec<String>,
}

impl Presence {
    /// For a part of the gateway that never proposes.
    pub fn of_service(kind: &str) -> Self {
        Self { online: true, kind: kind.to_owned(), mechanisms: Some(Vec::new()), ..Self::default() }
    }

    /// The last will of the agent `id`.
    pub fn will(id: &AgentId, kind: &str) -> Message {
        Message::json(Topic::Presence(id.clone()), &Self { kind: kind.to_owned(), ..Self::default() }).retained()
    }

    /// An empty payload, which clears the retained message, means that the agent has gone.
    pub fn read(message: &Message) -> Result<Self, BadMessage> {
        if message.payload.is_empty() { Ok(Self::default()) } else { message.parse() }
    }

    pub fn takes(&self, control: WishKind) -> bool {
        self.controls.iter().any(|name| name == control.name())
    }

    pub fn takes_part_in(&self, mechanism: Mechanism) -> bool {
        self.online && self.mechanisms.as_ref().is_none_or(|list| list.contains(&mechanism))
    }

    /// Whether to offer people a way to order from it. A room answers calls for bids too, but only to decline: it has
    /// controls, and names no service.
    pub fn invites_orders(&self) -> bool {
        let names_a_service = !self.services.is_empty() || !self.checks.is_empty();
        self.takes_part_in(Mechanism::Dispatch) && (names_a_service || self.controls.is_empty())
    }
}

impl Validate for Presence {
    const MOST_BYTES: usize = 8 * 1024;

    fn validate(&self) -> Result<(), BadMessage> {
        let count = self.services.len().max(self.checks.len());
        BadMessage::unless(count <= MOST_SERVICES, format_args!("more than {MOST_SERVICES} services"))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Status {
    /// From 0 to 100.
    pub satisfaction: Satisfaction,
    /// Positive when drawing, negative when supplying. For `grid`, the import.
    pub power_w: Watts,
    /// A word or two, such as `heating` or `waiting`.
    pub action: String,
    /// Why, in plain words.
    pub reason: String,
    /// What its satisfaction depends on, in `unit`: a temperature, a charge.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub level: Option<f64>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub unit: String,
    /// The band that holds now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comfort: Option<Comfort>,
    /// The band and schedule that hold without a boost, away or relax.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub week: Option<Week>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub position: Option<Position>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overrides: Vec<Override>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub alarms: Vec<Alarm>,
    /// For `grid` and `planner`: what the owner was last asked to renegotiate, for as long as it is unmet.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub questions: Vec<Constraint>,
    /// For `grid`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub supply: Option<Supply>,
    /// For `planner`, under a capacity tariff: the mean import that no metering window should exceed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peak_w: Option<Watts>,
}

impl Default for Status {
    fn default() -> Self {
        Self {
            satisfaction: Satisfaction::FULL,
            power_w: Watts::ZERO,
            action: String::new(),
            reason: String::new(),
            level: None,
            unit: String::new(),
            comfort: None,
            week: None,
            position: None,
            overrides: Vec::new(),
            alarms: Vec::new(),
            questions: Vec::new(),
            supply: None,
            peak_w: None,
        }
    }
}

impl Status {
    /// Without a cautious assumption, which is no estimate of what is drawn.
    pub fn counted_w(&self) -> Watts {
        self.power_w - self.supply.as_ref().and_then(|supply| supply.assumed_w).unwrap_or_default()
    }

    /// One that holds these words and alarms, and nothing else yet.
    pub fn saying(action: Doing, reason: impl Say, alarms: &Alarms) -> Phrased<Self> {
        let mut phrases = alarms.phrases();
        let (action, reason) = (phrases.add(action), phrases.add(reason));
        Phrased { payload: Self { action, reason, alarms: alarms.list().to_vec(), ..Self::default() }, phrases }
    }

    /// The action stays text, since an outside agent words its own.
    pub fn is_doing(&self, action: Doing) -> bool {
        self.action == action.to_string()
    }
}

impl Validate for Status {}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Week {
    pub comfort: Comfort,
    pub schedule: Vec<ComfortPeriod>,
}

/// On the map of the house: from 0 to 100, rightwards and downwards.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Position {
    pub x: f64,
    pub y: f64,
}

impl Validate for Position {
    fn validate(&self) -> Result<(), BadMessage> {
        BadMessage::unless([self.x, self.y].iter().all(|at| (0.0..=100.0).contains(at)), "x and y are from 0 to 100")
    }
}

/// The state of the connection to the grid.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Supply {
    /// The limit that holds now.
    pub limit_w: Watts,
    /// What the house draws without any agent; left out while the meter is not trusted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_w: Option<Watts>,
    /// While the meter is not trusted: the part of `power_w` that is only assumed, to be safe.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assumed_w: Option<Watts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub export_limit_w: Option<Watts>,
    /// Phases and circuits, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub circuits: BTreeMap<String, CircuitLoad>,
    /// Under a capacity tariff, the peak that this month's bill already holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paid_peak_w: Option<Watts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peak: Option<PeakStanding>,
    /// For agents that follow the meter; left out while there is no trusted reading.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub balance: Option<Balance>,
    /// Overloads relieved since the resource agent started.
    pub overloads: u64,
    /// The latest since then, relieved or not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_overload: Option<Overload>,
}

/// A time during which a limit was exceeded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "OverloadReport")]
pub struct Overload {
    pub at: Timestamp,
    /// When it was seen to be over; left out while it lasts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,
    /// The phase or circuit. Default: the whole house.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub circuit: Option<String>,
    pub limit_w: Watts,
    /// The highest load.
    pub power_w: Watts,
    /// No meter showed that load: it is the sum of what may have been drawn.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
    /// The watts that each agent gave up, for at most 12 agents.
    #[serde(default)]
    pub yielded_w: BTreeMap<AgentId, Watts>,
}

/// How this month stands under a capacity tariff.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PeakStanding {
    /// What the month is billed for at least: its highest window, or the mean of its highest days.
    pub billed_w: Watts,
    /// For the month.
    pub charge: Money,
    /// Where the tariff has steps: the top of this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step_up_to_w: Option<Watts>,
    /// The price of the step above.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_charge: Option<Money>,
    /// What the meter takes a mean over.
    pub window_min: u32,
    /// The mean that the present window is kept under; left out if it does not count, or before the first plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target_w: Option<Watts>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CircuitLoad {
    pub power_w: Watts,
    pub base_w: Watts,
    pub limit_w: Watts,
}

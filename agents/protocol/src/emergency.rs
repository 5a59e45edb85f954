//! The payloads of `mahas/emergency/…`: who gets how many watts now.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{AgentId, BadMessage, Phrases, Satisfaction, Validate, Watts, Words};

pub const MOST_OPTIONS: usize = 64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[schemars(rename = "EmergencyDemand")]
pub enum Demand {
    /// From an agent: please negotiate now.
    Help,
    Request(Request),
}

impl Validate for Demand {}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "EmergencyRequest")]
pub struct Request {
    pub negotiation: u64,
    pub round: u32,
    pub period_s: f64,
    /// The satisfaction attempted in this round.
    pub satisfaction: Satisfaction,
    /// For agents that follow the meter; left out while there is no fresh reading.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub balance: Option<Balance>,
}

/// The last reading, corrected for the switching that it has not shown yet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Balance {
    pub import_w: Watts,
    /// What all batteries together take of that.
    pub storage_w: Watts,
    /// Their ratings together, so that each can take its share of a correction.
    pub storage_rating_w: Watts,
    /// What all generators are measured to make.
    #[serde(default)]
    pub generation_w: Watts,
    /// What no agent accounts for of `import_w`.
    #[serde(default)]
    pub base_w: Watts,
    /// The last reading less what the agents that measure their power drew or made then.
    #[serde(default)]
    pub unmetered_w: Watts,
    /// A generator can be held back, so there may be more power to take than the meter shows.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub curtailable: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[schemars(rename = "EmergencyProposition")]
pub enum Proposition {
    Propose(Proposal),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "EmergencyProposal")]
pub struct Proposal {
    /// Left out in a standing offer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub negotiation: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub round: Option<u32>,
    /// Best liked first.
    pub options: Vec<PowerOption>,
    /// This is all that the agent can do, so it is not asked again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub complete: bool,
    /// The first option cannot be refused, and counts as base load. An outside agent's still yields to the limit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub must_run: bool,
    /// Its last resorts are for the fuses alone, and a capacity tariff yields to it: a minimum on time, or frost.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub firm: bool,
    /// What to tell the owner if this agent ends at 0 for lack of power.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trouble: Option<Trouble>,
    /// The English texts of `trouble`, each with its phrase, from which it can be put in another language.
    #[serde(default, skip_serializing_if = "Phrases::is_empty")]
    pub phrases: Phrases,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Trouble {
    pub problem: String,
    #[serde(default)]
    pub ways_out: Vec<WayOut>,
}

impl Validate for Proposition {
    const MOST_BYTES: usize = 8 * 1024;

    fn validate(&self) -> Result<(), BadMessage> {
        let Self::Propose(proposal) = self;
        BadMessage::unless(proposal.options.len() <= MOST_OPTIONS, format_args!("more than {MOST_OPTIONS} options"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PowerOption {
    pub power_w: Watts,
    /// That of the predicted outcome.
    pub satisfaction: Satisfaction,
    /// Taken only if the limit leaves no other way, as when it cuts a minimum on time short.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub last_resort: bool,
}

impl PowerOption {
    pub fn new(power_w: Watts, satisfaction: Satisfaction) -> Self {
        Self { power_w, satisfaction, last_resort: false }
    }
}

/// Orders an agent's grants, so that a delayed one cannot undo a later one. It changes when the watts do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct GrantId {
    /// Differs each time the resource agent starts.
    pub epoch: u32,
    pub serial: u32,
}

impl GrantId {
    /// Grants of different epochs have no order; the one heard last holds.
    pub fn is_older_than(self, other: Self) -> bool {
        self.epoch == other.epoch && self.serial < other.serial
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[schemars(rename = "EmergencyDecision")]
pub enum Decision {
    Accept {
        negotiation: u64,
        power_w: Watts,
        satisfaction: Satisfaction,
        valid_s: u32,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        grant: Option<GrantId>,
        /// Why this is less than the agent liked best.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    /// Means 0 W.
    Refuse {
        negotiation: u64,
        reason: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        grant: Option<GrantId>,
    },
    /// To `user`.
    Renegotiate(Renegotiation),
}

impl Validate for Decision {
    const MOST_BYTES: usize = 512 * 1024;
}

/// What cannot be met, and what the owner could do about it. Both mechanisms send it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Renegotiation {
    pub negotiation: u64,
    pub constraints: Vec<Constraint>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Constraint {
    pub agent: AgentId,
    pub satisfaction: Satisfaction,
    /// In plain words.
    pub problem: String,
    /// When it will arise, if the plan foresees it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<Timestamp>,
    #[serde(default)]
    pub ways_out: Vec<WayOut>,
}

/// The owner takes it by publishing `payload` on `topic`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WayOut {
    pub label: String,
    pub topic: String,
    pub payload: serde_json::Value,
}

/// Whether a decision's reason is that a limit was exceeded. Its phrase says so in any wording.
pub fn is_shedding(reason: &Words) -> bool {
    reason.phrase().is_some_and(|phrase| matches!(&*phrase.id, "Refusal-HouseOverloaded" | "Refusal-CircuitOverloaded"))
}

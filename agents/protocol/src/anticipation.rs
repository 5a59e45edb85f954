//! The payloads of `mahas/anticipation/…` and `mahas/plan`: mean power per slot, up to 72 hours ahead.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::dispatch::OrderNumber;
use crate::emergency::Renegotiation;
use crate::{AgentId, BadMessage, Celsius, Comfort, Kwh, Money, Price, Satisfaction, Validate, Watts, hours_between};

pub const MOST_SEQUENCES: usize = 200;
pub const MOST_OTHER_STORES: usize = 3;
pub const MOST_LEVELS: usize = 3;
pub const MOST_FLOWS: usize = 4;
pub const MOST_GOALS: usize = 16;
const MOST_NAME_BYTES: usize = 64;
/// Keeps one agent's numbers from ruining the solver's precision for all.
const LARGEST_NUMBER: f64 = 1e6;
/// A store left alone gains nothing, so a row of rates may sum to only a little above zero.
const MOST_GROWTH: f64 = 0.01;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[schemars(rename = "AnticipationDemand")]
pub enum Demand {
    /// From an agent: please plan again.
    Help,
    Request(Request),
}

impl Validate for Demand {
    fn validate(&self) -> Result<(), BadMessage> {
        let Self::Request(Request { slots, .. }) = self else { return Ok(()) };
        let ordered = slots.iter().all(|slot| slot.start < slot.end && slot.hours() <= 24.0)
            && slots.windows(2).all(|pair| pair[0].end == pair[1].start);
        BadMessage::unless(!slots.is_empty() && ordered, "slots must follow one another")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "AnticipationRequest")]
pub struct Request {
    pub negotiation: u64,
    pub round: u32,
    pub satisfaction: Satisfaction,
    pub slots: Vec<Slot>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Slot {
    pub start: Timestamp,
    pub end: Timestamp,
    pub import: Price,
    pub export: Price,
    /// The prices are not published yet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub temperature_c: Option<Celsius>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub irradiance_w_m2: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wind_m_s: Option<f64>,
    /// Mean production of one `peak_w`, from a solar forecast service.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub solar_share: Option<f64>,
}

impl Slot {
    pub fn hours(&self) -> f64 {
        hours_between(self.start, self.end)
    }

    pub fn middle(&self) -> Timestamp {
        self.start + self.end.duration_since(self.start) / 2
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[schemars(rename = "AnticipationProposition")]
pub enum Proposition {
    Propose(Proposal),
}

impl Validate for Proposition {
    const MOST_BYTES: usize = 256 * 1024;
}

/// A list of power sequences, or a store, or neither if the agent will draw nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "AnticipationProposal")]
pub struct Proposal {
    pub negotiation: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub round: Option<u32>,
    /// Best liked first. Exactly one is chosen, or the agent is refused.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<Sequence>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub store: Option<Store>,
    /// Further stores beside `store`, for a machine with several services.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_stores: Vec<Store>,
    /// Every option counts, and the agent is not asked again. A store is always complete.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub complete: bool,
    /// The first option will happen whatever is decided, and counts as base load.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub must_run: bool,
    /// Money for an hour at satisfaction 0. An option's satisfaction counts for one hour. Default: about a euro.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worth: Option<Money>,
    /// The order that the options or the first goal serve, so that the owner can be offered a later time for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub order: Option<Due>,
    /// The orders that the goals after the first serve, in turn.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub later_orders: Vec<Due>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Due {
    pub number: OrderNumber,
    pub finish_by: Timestamp,
    /// What was ordered, so that the owner can be offered less.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub energy_kwh: Option<Kwh>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sequence {
    /// Mean power in each slot of the request; 0 after the list ends.
    pub power_w: Vec<Watts>,
    pub satisfaction: Satisfaction,
}

/// One value for all slots, or one for each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Series<T> {
    PerSlot(Vec<T>),
    Constant(T),
}

impl<T: Copy> Series<T> {
    pub fn at(&self, slot: usize) -> T {
        match self {
            Self::Constant(value) => *value,
            Self::PerSlot(values) => values[slot],
        }
    }

    fn values(&self) -> &[T] {
        match self {
            Self::Constant(value) => std::slice::from_ref(value),
            Self::PerSlot(values) => values,
        }
    }

    fn covers(&self, slots: usize) -> bool {
        !matches!(self, Self::PerSlot(values) if values.len() != slots)
    }
}

impl<T> FromIterator<T> for Series<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Self::PerSlot(values.into_iter().collect())
    }
}

/// Whatever stores energy, as a linear model: per hour, `levels' = rates × levels + drift + Σ effect × kW`.
///
/// Bounds, comfort and goals are about the first level.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Store {
    /// Now. With none, the flows are simply free to run or not, like a generator that can be curtailed.
    pub levels: Vec<f64>,
    /// Of the first level, for display: `°C`, `kWh`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub unit: String,
    /// A row for each level. Default: zeros.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rates: Vec<Vec<f64>>,
    /// One for each level. Default: zeros.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub drift: Vec<Series<f64>>,
    pub flows: Vec<StoreFlow>,
    /// No flow takes the level below this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<f64>,
    /// No flow takes the level above this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comfort: Option<Series<Comfort>>,
    /// For display: the band that the owner set, where `comfort` holds margins too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owners_comfort: Option<Series<Comfort>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub goals: Vec<Goal>,
    /// For each level, what one unit of it is worth when the plan ends. Default: nothing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub end_value: Vec<Money>,
}

/// One way of drawing or supplying power. Flows of opposite sign never run in the same slot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StoreFlow {
    /// It may run at anything from 0 to this. Negative supplies the house.
    pub power_w: Series<Watts>,
    /// For each level, its change per kWh through this flow, whichever way that goes.
    #[serde(default)]
    pub effect: Vec<Series<f64>>,
    /// Wear and the like, per kWh through this flow.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost_per_kwh: Option<Price>,
    /// A further price, which rises evenly from nothing at no power to this at full power: losses that grow with the load.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rising_cost_per_kwh: Option<Price>,
    /// Flows that name the same machine, in any agent's store, take turns: their shares of full power add up to at most 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub machine: Option<String>,
    /// It runs only on what the house would otherwise export.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub surplus_only: bool,
    /// A relay makes its mean power by switching, so it cannot fill the last watts under a limit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub on_off: bool,
}

impl StoreFlow {
    pub fn new(power_w: Series<Watts>, effect: Vec<Series<f64>>) -> Self {
        Self {
            power_w,
            effect,
            cost_per_kwh: None,
            rising_cost_per_kwh: None,
            machine: None,
            surplus_only: false,
            on_off: false,
        }
    }
}

/// The level should be at least `level` at the end of `slot`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Goal {
    pub slot: usize,
    pub level: f64,
    /// The cost of each unit that is missing.
    pub worth: Money,
}

impl Proposal {
    /// Checks the proposal against the number of slots that was asked for.
    pub fn check(&self, slots: usize) -> Result<(), BadMessage> {
        BadMessage::unless(self.options.len() <= MOST_SEQUENCES, format_args!("more than {MOST_SEQUENCES} options"))?;
        BadMessage::unless(self.options.is_empty() || self.store.is_none(), "give options or a store, not both")?;
        let fitting = self.options.iter().all(|option| option.power_w.len() <= slots);
        BadMessage::unless(fitting, format_args!("an option is longer than the {slots} slots"))?;
        let worth = self.worth.unwrap_or_default().0;
        BadMessage::unless((0.0..=LARGEST_NUMBER).contains(&worth), "worth must be from 0 to a million")?;
        BadMessage::unless(
            self.other_stores.len() <= if self.store.is_some() { MOST_OTHER_STORES } else { 0 },
            format_args!("other_stores are at most {MOST_OTHER_STORES}, beside a store"),
        )?;
        self.stores().try_for_each(|store| store.check(slots))
    }

    pub fn stores(&self) -> impl Iterator<Item = &Store> {
        self.store.iter().chain(&self.other_stores)
    }

    /// Whether any part of it would supply power.
    pub fn supplies(&self) -> bool {
        let listed = self.options.iter().flat_map(|option| &option.power_w);
        let flowing = self.stores().flat_map(|store| &store.flows).flat_map(|flow| flow.power_w.values());
        listed.chain(flowing).any(|&watts| watts < Watts::ZERO)
    }
}

impl Store {
    fn check(&self, slots: usize) -> Result<(), BadMessage> {
        let count = self.levels.len();
        BadMessage::unless(
            count <= MOST_LEVELS && self.flows.len() <= MOST_FLOWS && self.goals.len() <= MOST_GOALS,
            format_args!("a store has at most {MOST_LEVELS} levels, {MOST_FLOWS} flows and {MOST_GOALS} goals"),
        )?;
        BadMessage::unless(self.unit.len() <= 16, "unit is at most 16 bytes")?;
        let one_per_level =
            [self.rates.len(), self.drift.len(), self.end_value.len()].iter().all(|&n| n == 0 || n == count)
                && self.rates.iter().all(|row| row.len() == count)
                && self.flows.iter().all(|flow| flow.effect.len() == count);
        BadMessage::unless(one_per_level, "rates, drift, effect and end_value need one entry for each level")?;
        let judged = self.comfort.is_some() || self.min.is_some() || self.max.is_some() || !self.goals.is_empty();
        BadMessage::unless(count > 0 || !judged, "comfort, bounds and goals need a level")?;

        let series = || self.drift.iter().chain(self.flows.iter().flat_map(|flow| &flow.effect));
        let covered = series().all(|one| one.covers(slots))
            && self.flows.iter().all(|flow| flow.power_w.covers(slots))
            && self.comfort.iter().chain(&self.owners_comfort).all(|comfort| comfort.covers(slots))
            && self.goals.iter().all(|goal| goal.slot < slots);
        BadMessage::unless(covered, format_args!("lists need one value for each of the {slots} slots"))?;

        let mut numbers = (self.levels.iter().chain(self.rates.iter().flatten()).chain(&self.min).chain(&self.max))
            .chain(series().flat_map(Series::values))
            .chain(self.end_value.iter().map(|value| &value.0))
            .chain(
                self.flows
                    .iter()
                    .flat_map(|flow| [&flow.cost_per_kwh, &flow.rising_cost_per_kwh])
                    .flatten()
                    .map(|cost| &cost.0),
            )
            .chain(self.goals.iter().flat_map(|goal| [&goal.level, &goal.worth.0]));
        BadMessage::unless(numbers.all(|number| number.abs() <= LARGEST_NUMBER), "a number is beyond a million")?;
        BadMessage::unless(self.goals.iter().all(|goal| goal.worth.0 >= 0.0), "a goal's worth cannot be negative")?;
        let convex = self.flows.iter().all(|flow| flow.rising_cost_per_kwh.is_none_or(|cost| cost.0 >= 0.0));
        BadMessage::unless(convex, "rising_cost_per_kwh cannot be negative")?;
        let named = self.flows.iter().flat_map(|flow| &flow.machine).all(|name| name.len() <= MOST_NAME_BYTES);
        BadMessage::unless(named, format_args!("machine is at most {MOST_NAME_BYTES} bytes"))?;
        let growth = |(index, row): (usize, &Vec<f64>)| {
            row.iter().enumerate().map(|(column, rate)| if column == index { *rate } else { rate.abs() }).sum::<f64>()
        };
        BadMessage::unless(
            self.rates.iter().enumerate().all(|row| growth(row) <= MOST_GROWTH),
            "levels must not grow by themselves",
        )
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[schemars(rename = "AnticipationDecision")]
pub enum Decision {
    Accept(Setpoints),
    Refuse {
        negotiation: u64,
        reason: String,
    },
    /// To `user`.
    Renegotiate(Renegotiation),
}

impl Validate for Decision {
    const MOST_BYTES: usize = 512 * 1024;
}

/// An agent's part of the plan, over the slots of the request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Setpoints {
    pub negotiation: u64,
    pub power_w: Vec<Watts>,
    /// Which of the listed options it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub option: Option<usize>,
    /// A store's first level at the end of each slot.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub level: Vec<f64>,
    /// The part of `power_w` that goes to each of the other stores, and its levels.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_stores: Vec<StorePlan>,
    /// What the whole house is planned to import.
    #[serde(default)]
    pub grid_w: Vec<Watts>,
    /// What one more kWh would cost in each slot: more than the tariff where the limit binds, less in a surplus.
    #[serde(default)]
    pub marginal_price: Vec<Price>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StorePlan {
    pub power_w: Vec<Watts>,
    /// Its first level at the end of each slot.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub level: Vec<f64>,
}

/// The payload of `mahas/plan`. Every list has a value for each slot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Plan {
    pub negotiation: u64,
    pub made: Timestamp,
    pub slots: Vec<Slot>,
    pub limit_w: Vec<Watts>,
    /// What the house is expected to draw without any agent.
    pub base_w: Vec<Watts>,
    pub grid_w: Vec<Watts>,
    /// The expected bill.
    pub cost: Money,
    /// Under a capacity tariff, the mean import that no metering window should exceed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peak_w: Option<Watts>,
    pub agents: BTreeMap<AgentId, AgentPlan>,
}

impl Validate for Plan {
    const MOST_BYTES: usize = 4 * 1024 * 1024;
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AgentPlan {
    pub power_w: Vec<Watts>,
    /// Predicted, at the end of each slot.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub level: Vec<f64>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub unit: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub comfort: Vec<Comfort>,
}

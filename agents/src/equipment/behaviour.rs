//! What differs from one kind of equipment to the next.

use std::time::Duration;

use mahas_protocol::anticipation::{self, Slot};
use mahas_protocol::control::WishKind;
use mahas_protocol::device::{DeviceSet, Quantity};
use mahas_protocol::dispatch::{Order, OrderNumber, OrderStatus, Progress};
use mahas_protocol::emergency::{self, PowerOption, Trouble};
use mahas_protocol::status::Week;
use mahas_protocol::{Alarms, Comfort, Context, Doing, Memory, Money, Now, Phrased, Satisfaction, Watts};

use super::{Habit, Situation};
use crate::phrases::{Reason, Refusal};
use crate::precedence::Precedence;
use crate::readings::Plausible;
use crate::savings::Baseline;

/// Variable power is offered down to this share of what is wanted. Less would be of no use.
pub const LEAST_SHARE: f64 = 0.1;
/// A plan that trades less than this with the grid means to trade nothing.
pub const BALANCED: Watts = Watts::new(50);

/// The fixed facts of a kind.
#[derive(Clone, Copy, Debug)]
pub struct Traits {
    /// The types of control that it takes, beside `resume`.
    pub controls: &'static [WishKind],
    /// The lowest and highest °C that a comfort band may ask for.
    pub levels: (f64, f64),
    pub takes_orders: bool,
    pub needs_weather: bool,
    /// The levels that it steers by. A sensor that gives none of them, or stops giving one, is worth an alarm.
    pub steers_by: &'static [Quantity],
    pub temperature: Plausible,
    /// It adjusts to the mains meter between negotiations.
    pub follows_meter: bool,
    /// The defaults for `min_on_s`, `min_off_s` and `cycle_s`.
    pub min_on: Duration,
    pub min_off: Duration,
    pub cycle: Duration,
}

impl Traits {
    /// Those of a room or a tank, whose comfort band the owner can move.
    pub const BAND_CONTROLS: &[WishKind] =
        &[WishKind::Boost, WishKind::Away, WishKind::Comfort, WishKind::Relax, WishKind::Manual, WishKind::Balance];
    pub const RELAY: Self = Self {
        controls: &[WishKind::Boost, WishKind::Away, WishKind::Manual],
        levels: (0.0, 0.0),
        takes_orders: false,
        needs_weather: false,
        steers_by: &[Quantity::Temperature],
        temperature: Plausible::AIR,
        follows_meter: false,
        min_on: Duration::from_secs(180),
        min_off: Duration::from_secs(180),
        cycle: Duration::from_secs(1200),
    };
    pub const COMPRESSOR: Self =
        Self { min_on: Duration::from_secs(300), min_off: Duration::from_secs(420), ..Self::RELAY };
    pub const UNWORN: Self =
        Self { min_on: Duration::ZERO, min_off: Duration::ZERO, cycle: Duration::ZERO, steers_by: &[], ..Self::RELAY };
}

/// What a behaviour wants done after an event.
pub struct Reaction<'a> {
    /// Negotiate now instead of at the next period.
    pub negotiate: bool,
    /// Something new needs a place in the plan.
    pub replan: bool,
    /// Reality has left the plan. This may be said over and over.
    pub off_plan: bool,
    /// Something happened that must survive a crash.
    pub save: bool,
    pub progress: Vec<Phrased<Progress>>,
    pub alarms: &'a mut Alarms,
}

/// A kind's part of its agent's status.
pub struct Description {
    pub action: Doing,
    pub reason: Reason,
    pub satisfaction: Satisfaction,
    pub level: Option<f64>,
    pub unit: String,
    pub comfort: Option<Comfort>,
    pub week: Option<Week>,
}

pub trait Behaviour: Send {
    fn traits(&self) -> Traits;

    fn recall(&mut self, _now: Now, _memory: &Memory) {}

    fn save(&self, _cx: &mut Context) {}

    /// It is large and changes slowly, so it is saved more rarely than the rest.
    fn habit(&self) -> Option<&Habit> {
        None
    }

    /// `hours` have passed up to now, with the device as the situation still shows it.
    fn advance(&mut self, _situation: &Situation, _hours: f64) {}

    /// One of the levels that it steers by has a new trusted value.
    fn sense(&mut self, _situation: &Situation) {}

    /// Called after every event.
    fn react(&mut self, _situation: &Situation, _reaction: &mut Reaction) {}

    /// What it wants now. Manual overrides and the care of relays are added afterwards.
    fn offer(&self, situation: &Situation) -> emergency::Proposal;

    /// False when not even a manual override may switch it on.
    fn may_run(&self, _situation: &Situation) -> bool {
        true
    }

    fn propose(&mut self, situation: &Situation, slots: &[Slot]) -> anticipation::Proposal;

    /// What to tell the device; `None` leaves it to its fallback.
    fn command(&self, situation: &Situation) -> Option<DeviceSet> {
        situation.granted.map(|power_w| DeviceSet { power_w, ..DeviceSet::default() })
    }

    fn describe(&self, situation: &Situation) -> Description;

    /// How it would have run without mahas, in the `hours` up to now.
    fn baseline(&self, _situation: &Situation, _hours: f64) -> Baseline {
        Baseline::default()
    }

    /// Why an order makes no sense for this kind, if so.
    fn check_order(&self, _order: &Order) -> Result<(), Refusal> {
        Ok(())
    }

    /// What the order would add to its costs, or why it cannot take it now.
    fn bid(&self, _situation: &Situation, _order: &Order) -> Result<Money, Refusal> {
        Err(Refusal::TakesNoOrders)
    }
}

/// An offer of these watts and satisfactions, best liked first.
pub fn offer_of(options: impl IntoIterator<Item = (Watts, f64)>) -> emergency::Proposal {
    let options =
        options.into_iter().map(|(power, satisfaction)| PowerOption::new(power, Satisfaction::new(satisfaction)));
    emergency::Proposal { options: options.collect(), ..emergency::Proposal::default() }
}

/// An offer that nobody can refuse.
pub fn must_run(power: Watts) -> emergency::Proposal {
    let mut offer = offer_of([(power, 100.0)]);
    Precedence::Programme.claim(&mut offer);
    offer
}

/// From `wanted` down to `least` in steps, and then 0 W, with satisfaction falling evenly from `best` to `without`.
pub fn ladder(wanted: Watts, least: Watts, best: f64, without: f64) -> emergency::Proposal {
    const MOST_RUNGS: i64 = 24;
    const LEAST_RUNG: i64 = 20;
    /// Power must bring some satisfaction, or it would lose every tie.
    const LEAST_GAIN: f64 = 0.5;
    let rungs = ((wanted - least).get() / LEAST_RUNG).clamp(0, MOST_RUNGS);
    let powers = (0..=rungs).map(|rung| wanted - (wanted - least).scaled(rung as f64 / rungs.max(1) as f64));
    let powers = powers.filter(|&power| power > Watts::ZERO).chain([Watts::ZERO]);
    let best = best.max(without + LEAST_GAIN);
    offer_of(powers.map(|power| (power, without + (best - without) * power.as_f64() / wanted.as_f64().max(1.0))))
}

/// A proposal that says what will happen, with no choice in it.
pub fn expectation(power_w: Vec<Watts>) -> anticipation::Proposal {
    let options = vec![anticipation::Sequence { power_w, satisfaction: Satisfaction::FULL }];
    anticipation::Proposal { options, must_run: true, ..anticipation::Proposal::default() }
}

pub fn storing(store: anticipation::Store) -> anticipation::Proposal {
    anticipation::Proposal { store: Some(store), ..anticipation::Proposal::default() }
}

pub fn doing(action: Doing, reason: Reason, satisfaction: f64) -> Description {
    let satisfaction = Satisfaction::new(satisfaction);
    Description { action, reason, satisfaction, level: None, unit: String::new(), comfort: None, week: None }
}

pub fn with_trouble(offer: emergency::Proposal, trouble: Option<Phrased<Trouble>>) -> emergency::Proposal {
    match trouble {
        Some(Phrased { payload, phrases }) => emergency::Proposal { trouble: Some(payload), phrases, ..offer },
        None => offer,
    }
}

pub fn progress(number: OrderNumber, status: OrderStatus, reason: Option<Reason>) -> Phrased<Progress> {
    Phrased::new(Progress { number, status, reason: reason.as_ref().map(Reason::to_string) }, reason)
}

//! What all equipment agents share: the protocol, the owner's wishes, and the care of the relay.
//!
//! A kind supplies a [`Behaviour`], which reasons about its [`Situation`] and sends nothing itself.

mod acting;
mod bands;
mod behaviour;
mod doubts;
mod habit;
mod negotiating;
mod orders;
mod plan;
mod relay;
mod situation;
mod thermal;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use mahas_protocol::anticipation::Slot;
use mahas_protocol::control::{Control, Wish, WishKind};
use mahas_protocol::device::{DeviceSet, DeviceState, Equipment, Flow, Quantity};
use mahas_protocol::dispatch::{OrderNumber, OrderStatus};
use mahas_protocol::emergency::{GrantId, is_shedding};
use mahas_protocol::forecast::{Feed, Forecast};
use mahas_protocol::status::{Presence, Status};
use mahas_protocol::{
    AgentId, Alarms, BadMessage, Context, Instant, Mechanism, Memory, Message, Node, Now, Topic, Watts, Words,
};

pub use self::bands::{Bands, HEAD_START};
pub use self::behaviour::{
    BALANCED, Behaviour, Description, LEAST_SHARE, Reaction, Traits, doing, expectation, ladder, must_run, offer_of,
    progress, storing, with_trouble,
};
pub use self::habit::Habit;
pub use self::plan::{AcceptedPlan, CATCH_UP_TIME, FLAT_OUT, NEARLY};
use self::relay::Relay;
use self::situation::Device;
pub use self::situation::Situation;
pub use self::thermal::Thermal;
use crate::overrides::{Overrides, Preferences, read_control};
use crate::phrases::Refusal;
use crate::rate::Rate;
use crate::readings::Readings;
use crate::savings::Comparer;
use crate::{AgentSettings, House, NegotiationSettings};

const SENSOR_STALE: Duration = Duration::from_secs(7200);
/// A press older than this is from before a restart, and has been dealt with.
const FRESH_PRESS: Duration = Duration::from_secs(30);
/// A connection that is made anew, or a driver that is rebuilt, is back by then. Cutting a load that cannot be reached
/// frees nothing, and would cost it a minimum off time.
const BRIEF_ABSENCE: Duration = Duration::from_secs(20);
/// A follower of the meter asks for a negotiation when it would change by this much.
const FOLLOWING_STEP: Watts = Watts::new(60);
/// An agent that is off its plan says so over and over, and each plan is work for all.
const REPLANS_PER_PERIOD: f64 = 4.0;
const REPLAN_EVERY: Duration = Duration::from_mins(10);
/// A model learns little in this time, so a crash loses little.
const SAVE_EVERY: Duration = Duration::from_mins(10);
/// A habit is the mean of weeks, and most of what an agent stores.
const SAVE_HABIT_EVERY: Duration = Duration::from_hours(2);

#[derive(Default)]
struct Grant {
    id: Option<GrantId>,
    until: Instant,
    /// Why it is less than was asked for.
    reason: Option<Words>,
}

impl Grant {
    fn lacks_power(&self) -> bool {
        self.reason.as_ref().is_some_and(|reason| is_shedding(reason) || *reason == Words::of(Refusal::Short))
    }
}

pub struct Agent {
    behaviour: Box<dyn Behaviour>,
    kind: &'static str,
    equipment: Equipment,
    traits: Traits,
    services: Vec<String>,
    rules: NegotiationSettings,
    preferences: Preferences,
    /// As they were last saved.
    saved_preferences: Option<Preferences>,
    situation: Situation,
    relay: Relay,
    grant: Grant,
    /// The best option of its last proposal.
    wanted: Watts,
    /// It was stopped for lack of power, and has been resting or asking ever since.
    is_shed: bool,
    /// It has asked for a negotiation since the last one.
    helped: bool,
    commanded: Option<(DeviceSet, Instant)>,
    command_due: bool,
    /// The last request for a plan: its number and slots, and the level that was proposed.
    proposed: Option<(u64, Arc<[Slot]>, Option<f64>)>,
    reported: Vec<(OrderNumber, OrderStatus, Instant)>,
    declined: bool,
    replanning_rate: Rate,
    saving_rate: Rate,
    habit_saving_rate: Rate,
    comparer: Comparer,
    alarms: Alarms,
    last_status: Option<Status>,
}

impl Agent {
    pub fn new(house: &House, settings: &AgentSettings) -> Self {
        let (behaviour, equipment, common) =
            (settings.kind.behaviour(&house.home), settings.kind.equipment(), &settings.common);
        let traits = behaviour.traits();
        let relay = Relay::new(&traits, common);
        let sensor_stale_after =
            common.sensor_stale_s.map_or(SENSOR_STALE, |seconds| Duration::from_secs(seconds.into()));
        let situation = Situation {
            id: settings.id.clone(),
            home: house.home.clone(),
            roles: settings.roles,
            rating: equipment.rating,
            flow: equipment.flow,
            configured_worth: common.worth.unwrap_or(house.home.euro()),
            sensor_stale_after,
            cycle: relay.cycle,
            import_limit: house.grid.limit_w,
            paced_cycle: relay.cycle,
            export_limit: house.grid.export_limit_w,
            has_unsteered_battery: house.has_unsteered_battery(),
            has_capacity_tariff: house.grid.peak.is_some(),
            now: Now { steady: Instant::START, wall: Timestamp::UNIX_EPOCH },
            started: Instant::START,
            device: Device::default(),
            expected_until: None,
            readings: Readings::new(Instant::START, equipment, sensor_stale_after, traits.temperature),
            steers_by: traits.steers_by,
            granted: None,
            running: false,
            plan: None,
            overrides: Overrides::default(),
            weather: Forecast::default(),
            balance: None,
            orders: BTreeMap::new(),
        };
        Self {
            behaviour,
            kind: settings.kind.name(),
            equipment,
            traits,
            services: common.services.clone(),
            rules: house.negotiation.clone(),
            preferences: settings.kind.preferences(),
            saved_preferences: None,
            situation,
            relay,
            grant: Grant::default(),
            wanted: Watts::ZERO,
            is_shed: false,
            helped: false,
            commanded: None,
            command_due: false,
            proposed: None,
            reported: Vec::new(),
            declined: false,
            replanning_rate: Rate::new(
                Duration::from_secs_f64(house.negotiation.anticipation_period_s / REPLANS_PER_PERIOD).max(REPLAN_EVERY),
                1,
            ),
            saving_rate: Rate::new(SAVE_EVERY, 1),
            habit_saving_rate: Rate::new(SAVE_HABIT_EVERY, 1),
            comparer: Comparer::default(),
            alarms: Alarms::new(settings.id.clone()),
            last_status: None,
        }
    }

    fn on_device(&mut self, cx: &mut Context, state: DeviceState, retained: bool) {
        let now = cx.now;
        let DeviceState { online, setting, button, least_w, .. } = state;
        let was_reachable = self.situation.is_reachable();
        let before = std::mem::replace(&mut self.situation.device, Device { online, setting, button, least_w });
        self.relay.follow(now, state.switched, self.situation.granted.is_some());
        if before.is_offline() != self.situation.device.is_offline() {
            let is_running = self.equipment.flow == Flow::Load && self.relay.is_on();
            self.situation.expected_until = (is_running && !before.is_offline()).then_some(now.steady + BRIEF_ABSENCE);
        }
        let (was_plugged_in, was_blind) = (self.situation.plugged_in(), self.situation.is_blind());
        let renewed = self.situation.readings.hear(now, &state, retained);
        self.sense(&renewed);
        if let Some(press) =
            button.filter(|&press| before.button != Some(press) && (!retained || now.age_of(press.at) < FRESH_PRESS))
            && self.traits.controls.contains(&WishKind::Manual)
        {
            self.obey(cx, Wish::Manual { on: press.on }.into());
        }
        if (was_reachable, was_plugged_in) != (self.situation.is_reachable(), self.situation.plugged_in()) {
            self.ask_for_plan(cx);
            self.offer_again(cx);
        }
        // What it wants shows only once the behaviour has reacted to the news.
        self.act(cx);
        // Its last proposal was a guess, and need not stand for a whole period.
        let knows_better = was_blind && !self.situation.is_blind() && self.wants_more(&self.offer());
        if !self.helped && (knows_better || self.needs_help()) {
            self.ask_for_negotiation(cx);
        }
    }

    fn sense(&mut self, renewed: &[Quantity]) {
        if renewed.iter().any(|quantity| self.traits.steers_by.contains(quantity)) {
            self.behaviour.sense(&self.situation);
        }
    }

    /// What is sent to everyone is checked by the resource agent, and taken only by those whom it concerns.
    fn on_control(&mut self, cx: &mut Context, message: &Message, to_everyone: bool) -> Result<(), BadMessage> {
        let control = match read_control(cx.now, message) {
            Err(_) if to_everyone || message.payload.is_empty() => return Ok(()),
            read => read?,
        };
        if !self.controls().any(|known| known == control.wish.kind()) {
            let known = self.controls().map(WishKind::name).collect::<Vec<_>>().join(", ");
            return BadMessage::unless(to_everyone, format_args!("a {} takes only: {known}", self.kind));
        }
        match Bands::refusal(&self.situation.id, &control.wish, self.traits.levels) {
            Some(refusal) => cx.refuse(message, refusal),
            None => self.obey(cx, control),
        }
        Ok(())
    }

    fn controls(&self) -> impl Iterator<Item = WishKind> {
        self.traits.controls.iter().copied().chain([WishKind::Resume])
    }

    fn obey(&mut self, cx: &mut Context, control: Control) {
        let (agent, wish) = (self.situation.id.as_str(), control.wish.name());
        if self.situation.overrides.apply(cx, control) {
            log::info!(agent; "{agent}: the owner asks for {wish}");
        }
        // The old plan served other wishes.
        self.situation.plan = None;
        self.helped = false;
        self.ask_for_negotiation(cx);
        self.ask_for_plan(cx);
    }

    /// Between negotiations, asks for one if the meter has moved enough to change what it wants.
    fn on_grid_status(&mut self, cx: &mut Context, status: &Status) {
        let Some(balance) = status.supply.as_ref().and_then(|supply| supply.balance) else { return };
        self.situation.balance = Some((balance, self.situation.draw()));
        if self.offer().options.first().is_some_and(|best| (best.power_w - self.wanted).abs() >= FOLLOWING_STEP) {
            self.ask_for_negotiation(cx);
        }
    }
}

impl Node for Agent {
    fn name(&self) -> String {
        format!("agent/{}", self.situation.id)
    }

    fn subscriptions(&self) -> Vec<String> {
        let (id, grid) = (&self.situation.id, AgentId::grid());
        let mut topics = vec![
            Topic::DeviceState(id.clone()),
            Topic::Control(id.clone()),
            Topic::Control(AgentId::all()),
            Topic::Demand(Mechanism::Emergency, grid.clone()),
            Topic::Decision(Mechanism::Emergency, id.clone()),
            Topic::Demand(Mechanism::Anticipation, grid.clone()),
            Topic::Decision(Mechanism::Anticipation, id.clone()),
            Topic::Demand(Mechanism::Dispatch, AgentId::dispatcher()),
        ];
        topics.extend(self.traits.needs_weather.then_some(Topic::Forecast(Feed::Weather)));
        topics.extend(self.traits.follows_meter.then_some(Topic::Status(grid)));
        topics.extend(self.traits.takes_orders.then(|| Topic::Decision(Mechanism::Dispatch, id.clone())));
        topics.into_iter().map(String::from).chain(self.traits.takes_orders.then(|| Topic::ORDERS.into())).collect()
    }

    fn will(&self) -> Option<Message> {
        Some(Presence::will(&self.situation.id, self.kind))
    }

    fn recall(&mut self, now: Now, memory: &Memory) {
        (self.situation.now, self.situation.started) = (now, now.steady);
        self.situation.readings =
            Readings::new(now.steady, self.equipment, self.situation.sensor_stale_after, self.traits.temperature);
        self.situation.overrides = Overrides::recall(memory);
        self.saved_preferences = Preferences::recall(memory);
        self.relay.recall(now, memory.get("relay"));
        self.saving_rate.record(now.steady);
        self.habit_saving_rate.record(now.steady);
        self.behaviour.recall(now, memory);
        self.comparer.recall(memory);
    }

    fn on_connect(&mut self, cx: &mut Context) {
        self.catch_up(cx);
        let own = self.situation.id.to_string();
        let former = self.saved_preferences.replace(self.preferences.clone());
        if self.situation.overrides.yield_to_edits(cx, former.as_ref(), &self.preferences) {
            log::info!(agent = own.as_str(); "{own}: the configuration was edited, and holds in place of an earlier wish");
        }
        let presence = Presence {
            online: true,
            kind: self.kind.into(),
            services: self.services.clone(),
            checks: self.services.iter().cloned().chain([own]).filter(|_| self.traits.takes_orders).collect(),
            mechanisms: None,
            controls: self.controls().map(|control| control.name().to_owned()).collect(),
        };
        cx.retain(Topic::Presence(self.situation.id.clone()), &presence);
        (self.last_status, self.helped) = (None, false);
        self.act(cx);
    }

    fn on_message(&mut self, cx: &mut Context, message: &Message) {
        let Some(topic) = Topic::parse(&message.topic) else { return };
        self.catch_up(cx);
        // Whoever owns a topic reports what is wrong on it, so an agent is silent about the shared ones.
        match topic {
            Topic::DeviceState(_) => {
                return message.parse().into_iter().for_each(|state| self.on_device(cx, state, message.retain));
            }
            Topic::Forecast(_) => message.parse().into_iter().for_each(|weather| self.situation.weather = weather),
            Topic::Order(_) => message.parse().into_iter().for_each(|order| self.on_order(cx, order)),
            Topic::Control(id) => {
                self.on_control(cx, message, id == AgentId::all()).unwrap_or_else(|problem| cx.report(message, problem))
            }
            _ if message.retain => {}
            Topic::Status(_) => message.parse().into_iter().for_each(|status| self.on_grid_status(cx, &status)),
            // A decision follows, and until then there is nothing new to do or say.
            Topic::Demand(Mechanism::Emergency, _) => return self.on_request(cx, message),
            Topic::Decision(Mechanism::Emergency, _) => self.on_decision(cx, message),
            Topic::Demand(Mechanism::Anticipation, _) => self.on_plan_request(cx, message),
            Topic::Decision(Mechanism::Anticipation, _) => self.on_plan(cx, message),
            Topic::Demand(Mechanism::Dispatch, _) => self.on_call(cx, message),
            Topic::Decision(Mechanism::Dispatch, _) => self.on_award(cx, message),
            _ => {}
        }
        self.act(cx);
    }

    /// Requests normally keep it going. This is for when they stop.
    fn next_deadline(&self) -> Option<Instant> {
        let pulse = self.situation.now.steady + self.rules.grant_life() / 2;
        Some(if self.situation.granted.is_some() { pulse.min(self.grant.until) } else { pulse })
    }

    fn on_deadline(&mut self, cx: &mut Context) {
        self.catch_up(cx);
        self.act(cx);
    }

    fn on_handover(&mut self, cx: &mut Context) {
        self.catch_up(cx);
        self.save(cx);
        self.save_habit(cx);
    }
}

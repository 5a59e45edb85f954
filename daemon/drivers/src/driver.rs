//! One agent's devices, as one node.

use std::time::Duration;

use mahas_protocol::device::{Equipment, Fallback, Flow, Setting};
use mahas_protocol::{AgentId, AlarmKind, Context, Instant, Memory, Message, Node, Now, Topic, Watts, via};

use crate::actuator::{Setpoint, Switch};
use crate::boost::Boost;
use crate::device::{Quantity, Role};
use crate::link::{self, DeviceLink, News};
use crate::metering::Metering;
use crate::orders::{Order, Orders};
use crate::phrases::DeviceAlert;
use crate::senses::Senses;
use crate::settings::Devices;
use crate::state::{Outbox, State};
use crate::timing::first_after;

/// Saved while a switch is out of reach and known to be off, so that a heater put away for the summer is not counted
/// as drawing after each restart.
const PARKED: &str = "parked";
/// No plug carries this much; a 16-bit error value says more.
const MOST_THROUGH_A_SWITCH: Watts = Watts::new(25_000);
/// A larger load, as behind a contactor, is believed up to this many times its rating.
const MOST_RATINGS_THROUGH_A_SWITCH: f64 = 3.0;

pub(crate) struct Driver {
    state: State,
    set_topic: String,
    equipment: Equipment,
    links: Vec<DeviceLink>,
    switch: Option<Switch>,
    setpoint: Option<Setpoint>,
    boost: Option<Boost>,
    /// The link whose power and energy count.
    meter: Option<usize>,
    metering: Metering,
    senses: Senses,
    orders: Orders,
    /// When a reading last came or was asked for.
    polled_at: Instant,
    parked: bool,
    dry: bool,
    deadline: Option<Instant>,
}

impl Driver {
    pub fn new(id: AgentId, devices: &Devices, equipment: Equipment) -> Self {
        let mut links: Vec<DeviceLink> = devices.links(&id, Some(equipment)).collect();
        let boost = links.pop_if(|_| devices.roles().boost).map(|link| Boost::new(link, devices.deadman(&id)));
        links.shrink_to_fit();
        let find = |role| links.iter().position(|link| link.role == role);
        // The load's power does not pass through a contact that blocks it.
        let carrying = find(Role::Switch).filter(|&index| !links[index].device.invert);
        Self {
            set_topic: Topic::DeviceSet(id.clone()).into(),
            equipment,
            switch: find(Role::Switch).map(|index| Switch::new(index, &id, devices, equipment)),
            setpoint: find(Role::Setpoint).map(|index| Setpoint::new(index, &links[index], &id, devices, equipment)),
            boost,
            meter: find(Role::Meter).or(carrying).or(find(Role::Setpoint)),
            metering: Metering::default(),
            senses: Senses::default(),
            links,
            orders: Orders::new(devices.deadman(&id), devices.stagger(&id)),
            state: State::new(id).thinned(),
            polled_at: Instant::START,
            parked: false,
            dry: false,
            deadline: None,
        }
    }

    pub fn dry(self) -> Self {
        Self { dry: true, ..self }
    }

    fn obey(&mut self, cx: &mut Context, message: &Message) {
        let before = self.orders.grant;
        match message.parse() {
            Ok(set) if self.orders.take(cx, set) => {
                self.state.repeat_release(cx.now.steady);
                if let Some(switch) = self.switch.as_mut().filter(|_| set.grant.is_none() || set.grant != before) {
                    switch.relay.end_hold();
                }
            }
            Ok(_) => {}
            Err(problem) => cx.report(message, problem),
        }
    }

    fn hear(&mut self, now: Now, index: usize, mut news: News, outbox: &mut Outbox) {
        let link = &mut self.links[index];
        news.returned |= self.parked && link.role == Role::Switch && link.online(now.steady) == Some(true);
        if news.returned {
            outbox.later.extend(link.dialect.greet());
        }
        outbox.later.extend(link.dialect.follow_ups());
        if let Some(switch) = self.switch.as_mut().filter(|switch| switch.link == index) {
            switch.hear(now, link, &news);
        }
        if let Some(setpoint) = self.setpoint.as_mut().filter(|setpoint| setpoint.link == index) {
            setpoint.hear(now.steady, link, &news);
        }
        let (role, is_meter) = (link.role, self.meter == Some(index));
        let most = if role == Role::Switch {
            MOST_THROUGH_A_SWITCH.max(self.equipment.rating.scaled(MOST_RATINGS_THROUGH_A_SWITCH))
        } else {
            Watts::MAX
        };
        if let Some(reading) = news.power.filter(|reading| is_meter && reading.watts.abs() <= most) {
            self.state.record_power(now, reading);
            if !reading.cached {
                self.measure(now.steady, reading.watts);
            }
        }
        // What a plug or valve measures besides is second best to a sensor put there for the purpose.
        let senses = role == Role::Sensor || self.links.iter().all(|link| link.role != Role::Sensor);
        for &(quantity, value) in &news.report.values {
            if quantity == Quantity::Energy {
                if is_meter {
                    self.state.record(now, quantity, value, news.report.cached);
                }
            } else if senses || quantity == Quantity::PluggedIn {
                self.state.record(now, quantity, value, news.report.cached);
                self.senses.note(index, quantity);
                if let Some(setpoint) = self.setpoint.as_mut().filter(|_| quantity == Quantity::Temperature) {
                    setpoint.control.hear_room(now.steady, value);
                }
            }
        }
        for quantity in self.senses.hear(now.steady, index, &self.links[index], &news) {
            self.state.forget(quantity);
        }
    }

    fn measure(&mut self, now: Instant, watts: Watts) {
        self.polled_at = now;
        self.metering.hear(now, watts);
        self.switch.iter_mut().for_each(|switch| switch.relay.measure(now, watts));
        if let Some(setpoint) = &mut self.setpoint {
            setpoint.control.measure(now, watts, &self.links[setpoint.link].device);
        }
    }

    fn advance(&mut self, cx: &mut Context, mut outbox: Outbox) {
        let now = cx.now.steady;
        if self.orders.lapse(now) {
            let agent = self.state.id.as_str();
            log::warn!(agent; "{agent}: no word from its agent, so its device goes to its fallback");
        }
        outbox.later.extend(self.links.iter_mut().flat_map(|link| link.refresh(now)));
        if self.dry {
            outbox.later.retain(|message| via::is_question(&message.topic));
            self.publish(cx, outbox);
            self.deadline =
                first_after(now, [self.orders.lapses_at, self.links_deadline(now), self.state.next_deadline()]);
            return;
        }
        self.age_reading(now);
        let order = self.orders.present;
        let boosts = match order {
            Order::Awaited => None,
            Order::Given(set) => Some(set.boost && set.power_w > Watts::ZERO),
            Order::Lapsed => Some(false),
        };
        let boost = self.boost.as_mut().and_then(|boost| boost.act(now, boosts, &mut outbox));
        if let Some(setpoint) = &mut self.setpoint {
            setpoint.act(now, order, &mut self.links[setpoint.link], &mut outbox);
        }
        if let Some(switch) = &mut self.switch {
            switch.act(cx.now, order, &mut self.links[switch.link], &mut outbox);
        }
        let poll_at = self.poll(now, &mut outbox);
        self.publish(cx, outbox);
        let switch = self.switch.as_ref().and_then(|switch| switch.next_deadline(now, &self.links[switch.link]));
        let setpoint = self.setpoint.as_ref().and_then(|one| one.next_deadline(now, &self.links[one.link]));
        let (links, expiry, held) = (self.links_deadline(now), self.reading_expires_at(), self.state.next_deadline());
        self.deadline =
            first_after(now, [self.orders.lapses_at, poll_at, switch, setpoint, boost, links, expiry, held]);
        self.switch.iter_mut().for_each(|switch| switch.rest.save(cx));
        // Last, since a runtime may answer a commit before it does what follows it.
        self.switch.iter_mut().for_each(|switch| switch.keeper.save(cx));
        self.setpoint.iter_mut().for_each(|setpoint| setpoint.keeper.save(cx));
    }

    fn links_deadline(&self, now: Instant) -> Option<Instant> {
        self.links.iter().filter_map(|link| link.next_deadline(now)).min()
    }

    fn is_cut_off(&self) -> bool {
        self.switch.as_ref().is_some_and(|switch| !switch.relay.may_draw())
    }

    fn asking_period(&self) -> Option<Duration> {
        let dialect = &self.links[self.meter?].dialect;
        dialect.poll_period().or(dialect.refresh_period())
    }

    fn reading_expires_at(&self) -> Option<Instant> {
        let commands = self.switch.is_some() || self.setpoint.is_some();
        self.metering.expires_at(self.asking_period()).filter(|_| commands && !self.is_cut_off())
    }

    fn age_reading(&mut self, now: Instant) {
        if self.is_cut_off() {
            self.metering.excuse(now);
        }
        let is_stale = self.reading_expires_at().is_some_and(|at| at <= now);
        if is_stale {
            self.switch.iter_mut().for_each(|switch| switch.relay.forget_reading());
            self.setpoint.iter_mut().for_each(|setpoint| setpoint.control.forget_reading());
        }
        // One that is away has an alarm of its own, and an inverter may sleep at night.
        let is_there = self.meter.is_some_and(|index| !self.links[index].is_away(now));
        let is_due = self.metering.is_regular(self.asking_period()) && self.equipment.flow != Flow::Generator;
        self.state
            .alarms
            .raise_while(AlarmKind::PowerReadingStale, is_stale && is_there && is_due, || DeviceAlert::ReadingStale);
    }

    /// Keeps the reading fresh while anything may flow, and says when to look again.
    fn poll(&mut self, now: Instant, outbox: &mut Outbox) -> Option<Instant> {
        let (may_flow, expires) = (!self.is_cut_off(), self.reading_expires_at().is_some());
        let link = &mut self.links[self.meter?];
        let switched = self.switch.as_mut().is_some_and(|switch| switch.relay.take_question(now));
        if link.is_away(now) || !(link.meters || link.role == Role::Meter) {
            return None;
        }
        let period = link.dialect.poll_period();
        let before_expiry = self.metering.ask_at().filter(|_| expires);
        let due_at = |polled_at: Instant| match period {
            Some(period) => Some(polled_at + period).filter(|_| may_flow),
            None => before_expiry.filter(|&at| polled_at < at),
        };
        if switched || due_at(self.polled_at).is_some_and(|at| at <= now) {
            self.polled_at = now;
            outbox.later.extend(link.dialect.ask_reading());
        }
        due_at(self.polled_at)
    }

    fn publish(&mut self, cx: &mut Context, outbox: Outbox) {
        let (now, is_cut_off) = (cx.now.steady, self.is_cut_off());
        let delay = self.links.iter().filter_map(|link| link.dialect.delay()).max();
        let (grant, delay_ms) = (self.orders.grant, delay.and_then(|delay| delay.as_millis().try_into().ok()));
        self.state.known.setting = self.setting().map(|setting| Setting { grant, delay_ms, ..setting });
        let State { known, alarms, .. } = &mut self.state;
        known.online = link::online(&self.links, now);
        self.links.iter().for_each(|link| link.raise_alarms(now, alarms));
        self.senses.raise_alarms(&self.links, alarms);
        self.boost.iter().for_each(|boost| boost.raise_alarms(now, alarms));
        if let Some(Setpoint { link, control, .. }) = &self.setpoint {
            known.least_w = control.least(&self.links[*link].device);
            control.raise_alarms(now, &self.links[*link], is_cut_off, alarms);
        }
        let mut parked = false;
        if let Some(Switch { link, relay, rest, .. }) = &self.switch {
            known.switched = rest.switched();
            relay.raise_alarms(now, &self.links[*link], alarms);
            known.on = relay.reported;
            known.button = relay.press.filter(|_| !self.dry);
            if relay.has_outdated_reading() {
                known.power_w = known.power_w.and(Some(Watts::ZERO));
                known.phase_w = None;
            }
            parked = relay.is_off() && self.links[*link].online(now).map_or(self.parked, |online| !online);
        }
        self.state.send(cx, outbox);
        if std::mem::replace(&mut self.parked, parked) != parked {
            cx.save(PARKED, &parked);
        }
    }

    fn setting(&self) -> Option<Setting> {
        let relay = self.switch.as_ref().map(|switch| switch.relay.setting());
        let control = self.setpoint.as_ref().map(|setpoint| setpoint.control.setting());
        if self.dry {
            let asked = if let Order::Given(set) = self.orders.present { set.power_w } else { Watts::ZERO };
            let watts = if control.is_none() && asked > Watts::ZERO { self.equipment.rating } else { asked };
            return relay.or(control).map(|_| Setting { low_w: watts, high_w: watts, ..Setting::default() });
        }
        let Some((relay, control)) = relay.zip(control) else { return relay.or(control) };
        // In series: the set-point holds only as far as the relay is closed.
        Some(if relay.high_w == Watts::ZERO {
            relay
        } else if relay.low_w > Watts::ZERO {
            Setting { measured: relay.measured && control.measured, ..control }
        } else {
            Setting { low_w: control.low_w.min(Watts::ZERO), high_w: control.high_w.max(Watts::ZERO), ..relay }
        })
    }
}

impl Node for Driver {
    fn name(&self) -> String {
        format!("driver/{}", self.state.id)
    }

    fn subscriptions(&self) -> Vec<String> {
        let links = self.links.iter().chain(self.boost.iter().map(|boost| &boost.link));
        [link::subscriptions(links), vec![self.set_topic.clone()]].concat()
    }

    fn will(&self) -> Option<Message> {
        Some(self.state.will())
    }

    fn recall(&mut self, now: Now, memory: &Memory) {
        self.orders.recall(now.steady, memory);
        self.parked = memory.get(PARKED).unwrap_or(false);
        let has_run = self.orders.grant.is_some();
        if let Some(switch) = &mut self.switch {
            switch.recall(now, memory, has_run, &mut self.links[switch.link]);
        }
        if let Some(setpoint) = &mut self.setpoint {
            setpoint.recall(memory, has_run, &self.links[setpoint.link]);
        }
    }

    fn on_connect(&mut self, cx: &mut Context) {
        let now = cx.now.steady;
        self.state.reconnected();
        if self.switch.is_some() || self.setpoint.is_some() {
            self.orders.expect_first(now);
        }
        let mut outbox = Outbox::default();
        for link in &mut self.links {
            link.forgive();
            outbox.later.extend(link.dialect.greet());
        }
        if let Some(Switch { link, relay, rest, .. }) = &mut self.switch {
            rest.start_over(now);
            relay.start_over(&self.links[*link]);
            if self.parked && relay.fallback() == Fallback::Off {
                relay.assume_off(now, &mut self.links[*link]);
            }
        }
        self.setpoint.iter_mut().for_each(Setpoint::start_over);
        self.boost.iter_mut().for_each(|boost| boost.connect(&mut outbox));
        self.polled_at = now;
        self.advance(cx, outbox);
    }

    fn on_message(&mut self, cx: &mut Context, message: &Message) {
        let mut outbox = Outbox::default();
        if message.topic != self.set_topic {
            for index in 0..self.links.len() {
                if let Some(news) = self.links[index].hear(cx.now.steady, message) {
                    self.hear(cx.now, index, news, &mut outbox);
                }
            }
            self.boost.iter_mut().for_each(|boost| boost.hear(cx.now, message, &mut outbox));
        } else if !message.retain {
            self.obey(cx, message);
        }
        self.advance(cx, outbox);
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.deadline
    }

    fn on_deadline(&mut self, cx: &mut Context) {
        self.advance(cx, Outbox::default());
    }

    fn on_commit(&mut self, cx: &mut Context, key: &str, _: Result<(), String>) {
        self.switch.iter_mut().for_each(|switch| switch.keeper.committed(key));
        self.setpoint.iter_mut().for_each(|setpoint| setpoint.keeper.committed(key));
        self.advance(cx, Outbox::default());
    }

    fn on_stop(&mut self, cx: &mut Context) {
        if self.dry {
            return;
        }
        let (now, mut outbox) = (cx.now.steady, Outbox::default());
        self.boost.iter_mut().for_each(|boost| boost.fall_back(now, &mut outbox));
        if let Some(switch) = &mut self.switch {
            switch.stop(cx, &mut self.links[switch.link], &mut outbox);
        }
        if let Some(setpoint) = &mut self.setpoint {
            setpoint.stop(cx, &mut self.links[setpoint.link], &mut outbox);
        }
        self.publish(cx, outbox);
    }
}

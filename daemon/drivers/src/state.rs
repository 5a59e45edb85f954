//! A driver's retained state, and the order in which it and the commands go out.

use std::time::Duration;

use mahas_protocol::device::{DeviceState, Seen};
use mahas_protocol::{AgentId, Alarms, Celsius, Context, Instant, Kwh, Message, Now, Phrased, Topic};

use crate::chatter::Chatter;
use crate::device::Quantity;
use crate::power::Reading;

/// Others wait for the power that a state frees, and an idle device gives no cause for another. So in case it was
/// lost, it is said again after this long, and then ever more rarely.
const FIRST_REPEAT: Duration = Duration::from_secs(10);
const REPEAT_GROWTH: u32 = 8;

#[derive(Default)]
pub(crate) struct Outbox {
    /// Commands that lower the draw. They wait for nothing.
    pub urgent: Vec<Message>,
    /// Sent after the state, which by then covers whatever they may cause.
    pub later: Vec<Message>,
}

pub(crate) struct State {
    pub id: AgentId,
    pub known: DeviceState,
    pub alarms: Alarms,
    published: Option<DeviceState>,
    reports: u64,
    /// Since when a release has been known, and how long after that it is next repeated.
    release: Option<(Instant, Duration)>,
    repeat: bool,
    /// `None` for the mains meter, which thins out its readings phase by phase.
    chatter: Option<Chatter>,
}

impl State {
    pub fn new(id: AgentId) -> Self {
        Self {
            alarms: Alarms::new(id.clone()),
            id,
            known: DeviceState::default(),
            published: None,
            reports: 0,
            release: None,
            repeat: false,
            chatter: None,
        }
    }

    pub fn thinned(self) -> Self {
        Self { chatter: Some(Chatter::default()), ..self }
    }

    /// When to [`send`](Self::send) again, for what was held back.
    pub fn next_deadline(&self) -> Option<Instant> {
        self.chatter.as_ref()?.next_deadline()
    }

    pub fn will(&self) -> Message {
        let gone = DeviceState { online: Some(false), ..DeviceState::default() };
        Message::json(Topic::DeviceState(self.id.clone()), &gone).retained()
    }

    /// The broker may hold our will instead of what we last published.
    pub fn reconnected(&mut self) {
        self.published = None;
    }

    /// Has the next [`send`](Self::send) repeat a release, if that is due.
    pub fn repeat_release(&mut self, now: Instant) {
        if let Some((since, wait)) = self.release.as_mut().filter(|(since, wait)| now - *since >= *wait) {
            *wait = (now - *since) * REPEAT_GROWTH;
            self.repeat = true;
        }
    }

    /// The echo of a new grant frees power too, since it rules out the earlier ones.
    fn note_release(&mut self, now: Instant) {
        let bound = |state: &DeviceState| state.setting.map(|setting| (setting.high_w, setting.grant));
        if let Some((before, after)) = self.published.as_ref().and_then(bound).zip(bound(&self.known))
            && before != after
        {
            self.release = (after.0 <= before.0).then_some((now, FIRST_REPEAT));
        }
    }

    pub fn record_power(&mut self, now: Now, reading: Reading) {
        self.known.power_w = Some(reading.watts);
        self.known.phase_w = reading.phases;
        let seen = self.seen(now, reading.cached);
        self.known.power_seen = Some(seen);
        let before = self.known.phase_seen.unwrap_or_default();
        let live = |phase: usize| reading.live_phases[phase].then_some(Seen { cached: false, ..seen });
        self.known.phase_seen = reading.phases.map(|_| std::array::from_fn(|phase| live(phase).or(before[phase])));
    }

    pub fn record(&mut self, now: Now, quantity: Quantity, value: f64, cached: bool) {
        let known = &mut self.known;
        match quantity {
            Quantity::Power => {}
            Quantity::Energy => known.energy_kwh = Some(Kwh(value)),
            Quantity::Temperature => known.temperature_c = Some(Celsius(value)),
            Quantity::OutsideTemperature => known.outside_c = Some(Celsius(value)),
            Quantity::TankTemperature => known.tank_c = Some(Celsius(value)),
            Quantity::Charge => known.charge_percent = Some(value),
            Quantity::Humidity => known.humidity_percent = Some(value),
            Quantity::Co2 => known.co2_ppm = Some(value),
            Quantity::Illuminance => known.illuminance_lx = Some(value),
            Quantity::Occupied => known.occupied = Some(value != 0.0),
            Quantity::WindowOpen => known.window_open = Some(value != 0.0),
            Quantity::PluggedIn => known.plugged_in = Some(value != 0.0),
        }
        if matches!(quantity, Quantity::Power | Quantity::Energy) {
            return;
        }
        let seen = self.seen(now, cached);
        self.known.seen.insert(quantity, seen);
        if matches!(quantity, Quantity::Temperature | Quantity::Charge | Quantity::Humidity | Quantity::Co2) {
            self.known.sensor_seen = Some(seen);
        }
    }

    pub fn forget(&mut self, quantity: Quantity) {
        let known = &mut self.known;
        known.seen.remove(&quantity);
        match quantity {
            Quantity::Power | Quantity::Energy => {}
            Quantity::Temperature => known.temperature_c = None,
            Quantity::OutsideTemperature => known.outside_c = None,
            Quantity::TankTemperature => known.tank_c = None,
            Quantity::Charge => known.charge_percent = None,
            Quantity::Humidity => known.humidity_percent = None,
            Quantity::Co2 => known.co2_ppm = None,
            Quantity::Illuminance => known.illuminance_lx = None,
            Quantity::Occupied => known.occupied = None,
            Quantity::WindowOpen => known.window_open = None,
            Quantity::PluggedIn => known.plugged_in = None,
        }
    }

    fn seen(&mut self, now: Now, cached: bool) -> Seen {
        self.reports += 1;
        Seen { at: now.wall, serial: self.reports, cached }
    }

    pub fn send(&mut self, cx: &mut Context, outbox: Outbox) {
        let repeats = std::mem::take(&mut self.repeat);
        let may_wait = !repeats && outbox.later.is_empty();
        outbox.urgent.into_iter().for_each(|message| cx.send(message));
        if self.known.alarms != self.alarms.list() {
            self.known.alarms = self.alarms.list().to_vec();
        }
        let (now, stand_in) = (cx.now.steady, self.published.as_ref().filter(|_| may_wait));
        if (repeats || self.published.as_ref() != Some(&self.known))
            && !self.chatter.as_mut().is_some_and(|chatter| chatter.holds_back(now, &self.known, stand_in))
        {
            self.note_release(now);
            let higher = self.chatter.as_mut().and_then(|chatter| chatter.take_higher_than(&self.known));
            for payload in higher.as_deref().into_iter().chain([&self.known]) {
                cx.retain(Topic::DeviceState(self.id.clone()), &Phrased { payload, phrases: self.alarms.phrases() });
            }
            self.published = Some(self.known.clone());
        }
        outbox.later.into_iter().for_each(|message| cx.send(message));
    }
}

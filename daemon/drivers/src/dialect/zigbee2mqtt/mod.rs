//! Zigbee2MQTT: plugs, sensors, valves, pilot-wire modules and dimmers.

mod discovery;
mod setpoint;

use std::time::Duration;

use mahas_protocol::device::Fallback;
use mahas_protocol::{AgentId, Instant, Invalid, Message};
use serde_json::{Value, json};

use self::setpoint::Setpoint;
use super::repeats::Repeats;
use super::{Dialect, Entry, Mqtt, Setup, Timer};
use crate::device::{Device, Quantity, Role, TimerChoice, Unit};
use crate::payload::{self, number};
use crate::phrases::Advice;
use crate::report::Report;

pub(super) const ENTRY: Entry = Entry {
    discover: discovery::discover,
    connecting: "in configuration.yaml, under mqtt: server: mqtt://{host}:{port}, user: {user}, password: {password}",
    timers: &[TimerChoice::OnTime, TimerChoice::Countdown],
    spelling: &["payload_on", "payload_off"],
    timer_advice: "some models honour timer = \"on_time\" or \"countdown\" and others misbehave, so try it on the \
                   device first",
    check,
    ..Entry::new("zigbee2mqtt", |setup| Box::new(Zigbee::new(setup)))
};

const PILOT_WIRE: &str = "pilot_wire_mode";
/// A bridge that has just started publishes its cache within this time.
const BRIDGE_STARTING: Duration = Duration::from_secs(30);
/// The slowest plugs are polled each minute, so by now an unchanged power has been measured anew.
const SLOWEST_REPORT: Duration = Duration::from_secs(70);
/// With `output: attribute`, each comes on a topic of its own. A wildcard would also catch other devices' names.
const READINGS: [&str; 8] =
    ["state", "power", "energy", "temperature", "local_temperature", "humidity", "contact", "occupancy"];

fn check(keys: &Mqtt, device: &Device, role: Role) -> Result<(), Invalid> {
    let problem = "give the base topic too, as in \"zigbee2mqtt/heater\"";
    Invalid::unless(keys.topic.contains('/'), "topic", problem)?;
    let known = device.takes_temperature() || device.unit == Some(Unit::Percent);
    let problem = "a zigbee2mqtt set-point needs a unit: \"C\" for a valve, \"%\" for a dimmer, or any with a field";
    Invalid::unless(
        role != Role::Setpoint || known || device.unit.and(keys.field.as_ref()).is_some(),
        "dialect",
        problem,
    )
}

fn property(setup: &Setup, name: &str) -> String {
    setup.keys.channel_name().map_or_else(|| name.to_owned(), |channel| format!("{name}_{channel}"))
}

struct Zigbee {
    setup: Setup,
    bridge_down: bool,
    /// What the device's own availability topic last said.
    available: Option<bool>,
    cache_expected_until: Option<Instant>,
    last_seen: Value,
    on: Option<bool>,
    /// The power that stood beside the last change of state, and when that was.
    power_at_change: Option<(f64, Instant)>,
    setpoint: Setpoint,
    repeats: Repeats,
}

impl Zigbee {
    fn new(setup: Setup) -> Self {
        Self {
            setpoint: Setpoint::new(&setup),
            setup,
            bridge_down: false,
            available: None,
            cache_expected_until: None,
            last_seen: Value::Null,
            on: None,
            power_at_change: None,
            repeats: Repeats::default(),
        }
    }

    /// Both the base and the name may hold slashes, so any level may be where the base ends.
    fn bridge_topics(&self) -> impl Iterator<Item = String> {
        let topic = &self.setup.keys.topic;
        topic.match_indices('/').map(|(slash, _)| format!("{}/bridge/state", &topic[..slash]))
    }

    fn property(&self, name: &str) -> String {
        property(&self.setup, name)
    }

    fn state_property(&self) -> String {
        let named = self.setup.keys.field.clone().filter(|_| self.setup.role == Role::Switch);
        named.filter(|_| self.setup.picked_field().is_none()).unwrap_or_else(|| self.property("state"))
    }

    fn word(&self, on: bool) -> &str {
        let keys = &self.setup.keys;
        let (given, usual) = match (on, self.state_property().starts_with(PILOT_WIRE)) {
            (true, true) => (&keys.payload_on, "comfort"),
            (false, true) => (&keys.payload_off, "off"),
            (true, false) => (&keys.payload_on, "ON"),
            (false, false) => (&keys.payload_off, "OFF"),
        };
        given.as_deref().unwrap_or(usual)
    }

    fn state(&self, body: &Value) -> Option<bool> {
        let property = self.state_property();
        let value = &body[&property];
        if property.starts_with(PILOT_WIRE) {
            // In every other mode the heater may draw.
            return value.as_str().map(|mode| mode != self.word(false) && mode != "off");
        }
        payload::either(value, &[self.word(true)], &[self.word(false)]).or_else(|| self.setup.on_or_off(value))
    }

    fn send(&self, verb: &str, body: &Value) -> Message {
        Message::json(format!("{}/{verb}", self.setup.keys.topic), body)
    }

    fn read(&mut self, now: Instant, body: &Value) -> Report {
        let mut report = Report::alive();
        let starting = self.cache_expected_until.take().is_some_and(|until| now < until);
        report.cached = self.bridge_down || starting;
        report.on = self.state(body);
        match self.setup.picked_field() {
            Some(field) => self.setup.put_picked(&mut report, payload::at(body, field)),
            None => self.read_usual(&mut report, body),
        }
        if self.setup.role == Role::Setpoint {
            report.setpoint = self.setpoint.read(body);
        }
        // The bridge repeats all that it knows in each message; `last_seen`, if enabled, shows whether any is new.
        let last_seen = body.get("last_seen").filter(|seen| seen.is_number() || seen.is_string());
        let repeated = last_seen.is_some_and(|seen| std::mem::replace(&mut self.last_seen, seen.clone()) == *seen);
        report.cached |= repeated && report.on.is_none();
        report.old_power = self.is_old(now, &report);
        if self.setup.agent == AgentId::grid() {
            self.repeats.drop_old_power(&mut report, body);
        }
        report
    }

    fn read_usual(&self, report: &mut Report, body: &Value) {
        let own = |name| &body[self.property(name)];
        // Tuya's clamps give the direction apart.
        let sign = if own("energy_flow") == "producing" { |watts: f64| -watts.abs() } else { |watts| watts };
        report.put(Quantity::Power, number(own("power")).map(sign));
        report.put(Quantity::Energy, number(own("energy")));
        // A metering plug's `temperature` is its own.
        let plug = body.get("power").is_some() && body.get("state").is_some();
        let room = body.get(self.property("local_temperature")).or((!plug).then(|| own("temperature")));
        report.put(Quantity::Temperature, room.and_then(number));
        report.put(Quantity::Humidity, number(own("humidity")));
        report.put(Quantity::Co2, number(own("co2")));
        // Before version 2, `illuminance` was a raw figure.
        report.put(Quantity::Illuminance, number(own("illuminance_lux")).or(number(own("illuminance"))));
        report.put_flag(Quantity::Occupied, own("occupancy").as_bool().or(own("presence").as_bool()));
        report.put_flag(Quantity::WindowOpen, own("contact").as_bool().map(|closed| !closed));
    }

    /// A new state comes beside the old power, and some plugs keep showing that for as long as they are off.
    fn is_old(&mut self, now: Instant, report: &Report) -> bool {
        let watts = report.total.import;
        if let Some(on) = report.on {
            let before = self.on.replace(on);
            if before != Some(on) {
                self.power_at_change = watts.filter(|_| before.is_some() || !on).map(|watts| (watts, now));
            }
        }
        let Some(watts) = watts else { return false };
        let off = self.on == Some(false);
        self.power_at_change
            .take_if(|&mut (old, at)| old != watts || if off { watts == 0.0 } else { now - at > SLOWEST_REPORT });
        self.power_at_change.is_some()
    }
}

impl Dialect for Zigbee {
    fn subscriptions(&self) -> Vec<String> {
        let topic = &self.setup.keys.topic;
        let usual = READINGS.iter().map(|name| self.property(name));
        let below = usual.chain(self.setup.keys.field.clone()).chain(["availability".to_owned()]);
        self.bridge_topics().chain([topic.clone()]).chain(below.map(|name| format!("{topic}/{name}"))).collect()
    }

    fn command_filters(&self) -> Vec<String> {
        let topic = &self.setup.keys.topic;
        vec![format!("{topic}/set/#"), format!("{topic}/+/set/#")]
    }

    fn decode(&mut self, now: Instant, message: &Message, body: &Value) -> Option<Report> {
        if message.topic == self.setup.keys.topic {
            return body.is_object().then(|| self.read(now, body));
        }
        let below = payload::below(&message.topic, &self.setup.keys.topic);
        if let Some(property) = below.filter(|&name| name != "availability") {
            return (!body.is_object()).then(|| self.read(now, &json!({ property: body })));
        }
        let online = payload::online(body.get("state").unwrap_or(body))?;
        if below.is_some() {
            self.available = Some(online);
            return Some(Report::availability(Some(online && !self.bridge_down)));
        }
        self.bridge_topics().find(|topic| *topic == message.topic)?;
        let was_down = std::mem::replace(&mut self.bridge_down, !online);
        self.cache_expected_until = (online && !message.retain).then(|| now + BRIDGE_STARTING);
        Some(match online {
            false => Report::availability(Some(false)),
            true if was_down => Report::availability(self.available.or(Some(true))),
            true => Report { restarted: !message.retain, ..Report::default() },
        })
    }

    fn answers(&self) -> bool {
        true
    }

    fn ask_state(&mut self) -> Option<Message> {
        Some(self.send("get", &json!({ self.state_property(): "" })))
    }

    fn ask_reading(&mut self) -> Option<Message> {
        self.setup.picked_field().is_none().then(|| self.send("get", &json!({ self.property("power"): "" })))
    }

    fn switch(&mut self, _now: Instant, on: bool) -> Vec<Message> {
        let timer = match self.setup.device.timer.filter(|_| self.setup.needs_timer(on)) {
            Some(TimerChoice::OnTime) if on => Some("on_time".to_owned()),
            Some(TimerChoice::Countdown) => Some(self.property("countdown")),
            _ => None,
        };
        // Written out, because a state command cancels a countdown and so has to come first.
        let timer = timer.map(|key| format!(",{}:{}", Value::from(key), self.setup.deadman.as_secs()));
        let (property, word) = (Value::from(self.state_property()), Value::from(self.word(on)));
        let body = format!("{{{property}:{word}{}}}", timer.unwrap_or_default());
        // The bridge echoes no timed on, and a plug that is on already has no change to report.
        let is_timed_on = on && self.setup.device.timer == Some(TimerChoice::OnTime) && self.setup.needs_timer(on);
        let command = Message::new(format!("{}/set", self.setup.keys.topic), body);
        [command].into_iter().chain(self.ask_state().filter(|_| is_timed_on)).collect()
    }

    fn timer(&self) -> Timer {
        self.setup.timer_or(match (self.setup.device.timer, self.setup.fallback) {
            (Some(TimerChoice::OnTime), Fallback::Off) | (Some(TimerChoice::Countdown), _) => Timer::Trusted,
            _ => Timer::None,
        })
    }

    fn fall_to(&mut self, fallback: Fallback) {
        self.setup.fallback = fallback;
    }

    fn speed_advice(&self) -> Option<Advice> {
        Some(Advice::SpeedUpZigbee)
    }

    fn set(&mut self, value: f64) -> Vec<Message> {
        vec![self.send("set", &self.setpoint.command(value))]
    }

    fn shows_setpoint(&self) -> bool {
        true
    }

    fn ask_setpoint(&mut self) -> Option<Message> {
        Some(self.send("get", &self.setpoint.question()))
    }

    fn modes(&self) -> Value {
        self.setpoint.modes()
    }

    fn restore(&mut self, value: f64, modes: &Value) -> Vec<Message> {
        let modes = self.setpoint.changed_modes(modes).map(|modes| self.send("set", &modes));
        self.set(value).into_iter().chain(modes).collect()
    }
}

//! Tasmota: plugs, relays, probes and meter heads.

mod discovery;

use std::time::Duration;

use mahas_protocol::device::Fallback;
use mahas_protocol::{Instant, Invalid, Message};
use serde_json::Value;

use super::{Dialect, Entry, Mqtt, Setup, Timer};
use crate::device::{Device, Quantity, Role, TimerChoice, Unit, celsius_from_fahrenheit};
use crate::payload::{self, number};
use crate::report::{Cause, Report};

pub(super) const ENTRY: Entry = Entry {
    discover: discovery::discover,
    publishes: discovery::publishes,
    connecting: "in its console: Backlog MqttHost {host}; MqttPort {port}; MqttUser {user}; MqttPassword {password}",
    usual_channel: Some("1"),
    timers: &[TimerChoice::PulseTime],
    spelling: &["command_topic"],
    timer_advice: "leave out timer, with Tasmota 13.4 or later",
    check,
    ..Entry::new("tasmota", |setup| Box::new(Tasmota::new(setup)))
};

const PREFIX: &str = "%prefix%";
/// Report a change of 20 W at once. Tasmota reads values above 100 as watts plus 100.
const POWER_DELTA: &str = "120";
const POLL_BESIDE_DELTA: Duration = Duration::from_secs(100);
const POLL: Duration = Duration::from_secs(15);
const MOST_SENSORS: usize = 64;
/// These measure the device's own heat.
const OWN_HEAT: [&str; 3] = ["ESP32", "ANALOG", "ENERGY"];

fn check(keys: &Mqtt, device: &Device, role: Role) -> Result<(), Invalid> {
    keys.check_channel(1)?;
    let prefixed = ["cmnd/", "stat/", "tele/"].iter().any(|prefix| keys.topic.starts_with(prefix));
    Invalid::unless(!prefixed, "topic", "give the device's Topic alone, as in \"heater\", or a pattern with %prefix%")?;
    let spelled = !keys.topic.replace(PREFIX, "").contains('%');
    Invalid::unless(spelled, "topic", "only %prefix% may stand in the topic; write the rest out")?;
    let dims = role != Role::Setpoint || device.unit == Some(Unit::Percent);
    Invalid::unless(dims, "dialect", "a tasmota set-point is a dimmer, and needs unit = \"%\"")
}

/// The full topics that a device may use, each with `%prefix%`.
fn patterns(topic: &str) -> Vec<String> {
    let topic = topic.trim_end_matches('/');
    if topic.contains(PREFIX) {
        vec![topic.to_owned()]
    } else {
        vec![format!("{PREFIX}/{topic}"), format!("{topic}/{PREFIX}")]
    }
}

struct Tasmota {
    setup: Setup,
    /// The one last heard comes first.
    patterns: Vec<String>,
    /// Whether the firmware has `TimedPower`.
    timed_power: Option<bool>,
    pulse_time_set: bool,
    has_energy: bool,
    delta_asked: bool,
    delta_set: bool,
    /// A dimmer keeps its level while it is off.
    dimmer: (Option<bool>, Option<f64>),
}

impl Tasmota {
    fn new(setup: Setup) -> Self {
        let patterns = patterns(&setup.keys.topic);
        Self {
            setup,
            patterns,
            timed_power: None,
            pulse_time_set: false,
            has_energy: false,
            delta_asked: false,
            delta_set: false,
            dimmer: (None, None),
        }
    }

    fn relay(&self) -> u8 {
        self.setup.keys.channel_number().unwrap_or(1)
    }

    fn command_base(&self, pattern: &str) -> String {
        self.setup.keys.command_topic.clone().unwrap_or_else(|| pattern.replace(PREFIX, "cmnd"))
    }

    fn command(&self, name: &str, payload: impl Into<String>) -> Message {
        Message::new(format!("{}/{name}", self.command_base(&self.patterns[0])), payload.into())
    }

    fn relay_command(&self, name: &str, payload: impl Into<String>) -> Message {
        self.command(&format!("{name}{}", self.relay()), payload)
    }

    /// `Dimmer2` would be a light's white part, and plain `Dimmer` moves every channel.
    fn level_command(&self) -> String {
        if self.setup.keys.channel.is_none() { "Dimmer".into() } else { format!("Channel{}", self.relay()) }
    }

    fn runs_timer(&self) -> bool {
        self.setup.role == Role::Switch && matches!(self.setup.device.timer, None | Some(TimerChoice::PulseTime))
    }

    fn uses_pulse_time(&self) -> bool {
        self.setup.device.timer == Some(TimerChoice::PulseTime) || self.timed_power == Some(false)
    }

    /// Whole seconds are written plus 100.
    fn pulse_time(&self) -> u64 {
        self.setup.deadman.as_secs() + 100
    }

    fn names_relay(&self, key: &str) -> bool {
        key.strip_prefix("POWER")
            .is_some_and(|index| index.parse().ok().or(index.is_empty().then_some(1)) == Some(self.relay()))
    }

    fn read_result(&mut self, report: &mut Report, body: &Value) {
        let Some(body) = body.as_object() else { return };
        for (key, value) in body {
            match key.as_str() {
                "TimedPower" => {
                    self.timed_power = Some(true);
                    let ours = format!("Power{} {}", self.relay(), u8::from(self.setup.fallback == Fallback::On));
                    let nearly_all = Some(self.setup.nearly_whole_timer_s() * 1000.0);
                    let mut timers = value.as_array().into_iter().flatten();
                    report.timer_wound =
                        timers.any(|timer| timer["Command"] == ours && number(&timer["Remaining"]) >= nearly_all);
                }
                // Nothing else that is sent before this is settled can be unknown.
                "Command" if value == "Unknown" => self.timed_power = self.timed_power.or(Some(false)),
                "MaxPowerReached" | "MaxEnergyReached" => report.cause = Some(Cause::Protection),
                key if key.starts_with("PowerDelta") => self.delta_set = number(value).is_some_and(|delta| delta > 0.0),
                key if key == format!("PulseTime{}", self.relay()) => {
                    self.pulse_time_set = number(&value["Set"]) == Some(self.pulse_time() as f64);
                    report.timer_wound = self.pulse_time_set
                        && number(&value["Remaining"]) >= Some(self.setup.nearly_whole_timer_s() + 100.0);
                }
                // Only a device with several lights names their channels.
                key if key == "Dimmer" || key == format!("Channel{}", self.relay()) => {
                    self.dimmer.1 = number(value).or(self.dimmer.1)
                }
                key if self.names_relay(key) => report.on = self.setup.on_or_off(value.get("STATE").unwrap_or(value)),
                _ => {}
            }
        }
    }

    fn read_sensors(&mut self, report: &mut Report, message: &Message, body: &Value) {
        self.has_energy |= body.get("ENERGY").is_some();
        let fahrenheit = body["TempUnit"].as_str().map_or(self.setup.device.unit == Some(Unit::F), |unit| unit == "F");
        let celsius =
            |value| number(value).map(|degrees| if fahrenheit { celsius_from_fahrenheit(degrees) } else { degrees });
        if let Some(field) = self.setup.picked_field() {
            return match self.setup.device.picked(self.setup.role) {
                Some(Quantity::Temperature) => report.put(Quantity::Temperature, celsius(payload::at(body, field))),
                _ => self.setup.put_picked(report, payload::at(body, field)),
            };
        }
        self.read_energy(report, &body["ENERGY"]);
        let sensors = body.as_object().into_iter().flatten().filter(|(name, _)| !OWN_HEAT.contains(&name.as_str()));
        let mut sensors: Vec<_> = sensors.filter(|(_, sensor)| sensor.is_object()).take(MOST_SENSORS).collect();
        // Parsing has lost the device's own order.
        sensors.sort_by_cached_key(|(name, _)| str::from_utf8(&message.payload).ok()?.find(&format!("\"{name}\"")));
        // By position, so that a failed probe is not replaced by one that measures something else.
        let position = if self.setup.role == Role::Sensor { usize::from(self.relay()) - 1 } else { 0 };
        let probe = |key| sensors.iter().filter_map(|(_, sensor)| sensor.get(key)).nth(position);
        report.put(Quantity::Temperature, probe("Temperature").and_then(celsius));
        report.put(Quantity::Humidity, probe("Humidity").and_then(number));
        report.put(Quantity::Co2, probe("CarbonDioxide").and_then(number));
        report.put(Quantity::Illuminance, probe("Illuminance").and_then(number));
    }

    fn read_energy(&self, report: &mut Report, energy: &Value) {
        let channel = self.setup.keys.channel_number().map(|channel| usize::from(channel) - 1);
        let share = |value: &Value| match (value.as_array(), channel) {
            (Some(each), Some(channel)) => number(each.get(channel)?),
            (Some(each), None) => each.iter().map(number).sum::<Option<f64>>().filter(|_| !each.is_empty()),
            // One figure for several relays is not the second one's.
            (None, _) => number(value).filter(|_| channel.is_none_or(|channel| channel == 0)),
        };
        let (power, total) = (&energy["Power"], &energy["Total"]);
        report.put(Quantity::Power, share(power));
        if channel.is_none() || total.is_array() || !power.is_array() {
            report.put(Quantity::Energy, share(total));
        }
        if let Some(each) = power.as_array().filter(|each| each.len() == 3 && channel.is_none() && report.has_power()) {
            report.phases.iter_mut().zip(each).for_each(|(phase, watts)| phase.import = number(watts));
        }
    }
}

impl Dialect for Tasmota {
    fn subscriptions(&self) -> Vec<String> {
        let both = |pattern: &String| ["stat", "tele"].map(|prefix| format!("{}/+", pattern.replace(PREFIX, prefix)));
        self.patterns.iter().flat_map(both).collect()
    }

    fn command_filters(&self) -> Vec<String> {
        self.patterns.iter().map(|pattern| format!("{}/#", self.command_base(pattern))).collect()
    }

    fn decode(&mut self, _now: Instant, message: &Message, body: &Value) -> Option<Report> {
        let (base, name) = message.topic.rsplit_once('/')?;
        let fits = |pattern: &String| ["stat", "tele"].iter().any(|prefix| pattern.replace(PREFIX, prefix) == base);
        let pattern = self.patterns.iter().position(fits)?;
        let mut report = Report::alive();
        match name {
            "LWT" => report = Report::availability(payload::online(body)),
            "SENSOR" => self.read_sensors(&mut report, message, body),
            "STATUS8" | "STATUS10" => self.read_sensors(&mut report, message, &body["StatusSNS"]),
            // Only a boot brings these.
            "INFO1" | "INFO2" | "INFO3" => report.restarted = !message.retain,
            "STATUS11" => self.read_result(&mut report, &body["StatusSTS"]),
            name if self.names_relay(name) && !body.is_object() => report.on = self.setup.on_or_off(body),
            _ => self.read_result(&mut report, body),
        }
        self.dimmer.0 = report.on.or(self.dimmer.0);
        report.setpoint = self.dimmer.0.and_then(|on| if on { self.dimmer.1 } else { Some(0.0) });
        // A will may be left over from before the owner changed the order.
        if pattern != 0 && report.online != Some(false) {
            self.patterns.swap(0, pattern);
            report.restarted = true;
        }
        Some(report)
    }

    fn greet(&mut self) -> Vec<Message> {
        (self.timed_power, self.pulse_time_set, self.delta_asked, self.delta_set) = (None, false, false, false);
        let probe = self.runs_timer().then(|| self.command("TimedPower", ""));
        probe.into_iter().chain(self.ask_reading()).collect()
    }

    fn follow_up(&mut self) -> Option<Message> {
        let settled = !self.runs_timer() || self.timed_power.is_some();
        let due = self.has_energy && settled && !self.delta_asked && self.setup.role != Role::Sensor;
        self.delta_asked |= due;
        due.then(|| self.relay_command("PowerDelta", POWER_DELTA))
    }

    fn answers(&self) -> bool {
        true
    }

    fn ask_state(&mut self) -> Option<Message> {
        Some(self.command("STATE", ""))
    }

    fn ask_reading(&mut self) -> Option<Message> {
        Some(self.command("STATUS", "10"))
    }

    fn poll_period(&self) -> Option<Duration> {
        Some(if self.delta_set { POLL_BESIDE_DELTA } else { POLL })
    }

    fn switch(&mut self, _now: Instant, on: bool) -> Vec<Message> {
        let plain = self.relay_command("POWER", if on { "ON" } else { "OFF" });
        if !self.runs_timer() || !self.setup.needs_timer(on) {
            return vec![plain];
        }
        if self.uses_pulse_time() {
            // It is stored in flash, so it is sent only until the device has it.
            let arm =
                (on && !self.pulse_time_set).then(|| self.relay_command("PulseTime", self.pulse_time().to_string()));
            return arm.into_iter().chain([plain]).collect();
        }
        let timed = self.relay_command("TimedPower", format!("{},{}", self.setup.deadman.as_millis(), u8::from(on)));
        // An off must work even if the firmware turns out to be old.
        if on || self.timed_power.is_some() { vec![timed] } else { vec![plain, timed] }
    }

    fn timer(&self) -> Timer {
        self.setup.timer_or(match (self.uses_pulse_time(), self.setup.fallback) {
            (false, _) => Timer::Trusted,
            (true, Fallback::Off) if self.pulse_time_set => Timer::Trusted,
            (true, Fallback::Off) => Timer::Unproven,
            (true, Fallback::On) if self.setup.device.timer.is_some() => Timer::None,
            (true, Fallback::On) => Timer::Failing,
        })
    }

    fn stores_timer(&self) -> bool {
        self.uses_pulse_time()
    }

    fn ask_timer(&mut self) -> Option<Message> {
        let ask =
            if self.uses_pulse_time() { self.relay_command("PulseTime", "") } else { self.command("TimedPower", "") };
        self.runs_timer().then_some(ask)
    }

    fn cancel_timer(&mut self) -> Vec<Message> {
        let timed = (self.timed_power != Some(false)).then(|| self.relay_command("TimedPower", ""));
        // One left from a time when this plug fell back to off would cut a running programme.
        let pulse = (self.setup.fallback == Fallback::On).then(|| self.relay_command("PulseTime", "0"));
        timed.into_iter().chain(pulse).filter(|_| self.runs_timer()).collect()
    }

    fn set(&mut self, percent: f64) -> Vec<Message> {
        vec![self.command(&self.level_command(), percent.floor().to_string())]
    }

    fn shows_setpoint(&self) -> bool {
        true
    }

    fn ask_setpoint(&mut self) -> Option<Message> {
        self.ask_state()
    }

    fn fall_to(&mut self, fallback: Fallback) {
        self.setup.fallback = fallback;
    }

    fn may_sleep(&self) -> bool {
        self.setup.role == Role::Sensor
    }
}

//! Any device, by its exact topics.

mod discovery;

use mahas_protocol::{Instant, Invalid, Message};
use serde_json::Value;

use super::{Dialect, Entry, Mqtt, Setup, Timer};
use crate::device::{Device, Role};
use crate::payload;
use crate::report::Report;

pub(super) const ENTRY: Entry = Entry {
    discover: discovery::discover,
    spelling: &["command_topic", "payload_on", "payload_off", "payload"],
    timer_advice: "if the device has one that each command restarts, or takes {deadman_s} in its payload, say \
                   timer = \"device\"",
    takes_modes: true,
    check,
    ..Entry::new("generic", |setup| Box::new(Generic(setup)))
};

fn check(keys: &Mqtt, device: &Device, role: Role) -> Result<(), Invalid> {
    Invalid::unless(keys.channel.is_none(), "channel", "generic devices have no channels; use field")?;
    match role {
        Role::Switch => {
            Invalid::unless(device.unit.is_none(), "unit", "a generic switch reads only its state; add a meter")?;
            Invalid::unless(keys.command_topic.is_some(), "dialect", "a generic switch needs a command_topic")
        }
        Role::Setpoint | Role::Meter => {
            let problem = format_args!("a generic {} needs a unit, such as \"W\" or \"kW\"", role.key());
            Invalid::unless(device.unit.is_some() || device.modes.is_some(), "dialect", problem)
        }
        Role::Sensor => Ok(()),
    }
}

struct Generic(Setup);

impl Generic {
    fn command_topic(&self) -> &String {
        self.0.keys.command_topic.as_ref().unwrap_or(&self.0.keys.topic)
    }

    fn command(&self, template: &str) -> Vec<Message> {
        vec![Message::new(self.command_topic(), template.replace("{deadman_s}", &self.0.deadman.as_secs().to_string()))]
    }

    fn fill_in(&self, value: &str) -> Vec<Message> {
        self.command(&self.0.keys.payload.as_deref().unwrap_or("{value}").replace("{value}", value))
    }

    /// A device may report its state in the very words that command it.
    fn state(&self, value: &Value) -> Option<bool> {
        let keys = &self.0.keys;
        let says = |word: &Option<String>| word.as_ref().is_some_and(|word| payload::is_word(value, word));
        let own_words = keys.state_on.is_none() && (says(&keys.payload_on) || says(&keys.payload_off));
        if own_words { Some(says(&keys.payload_on)) } else { self.0.on_or_off(value) }
    }
}

impl Dialect for Generic {
    fn subscriptions(&self) -> Vec<String> {
        if self.0.role == Role::Setpoint && !self.shows_setpoint() {
            Vec::new()
        } else {
            vec![self.0.keys.topic.clone()]
        }
    }

    fn command_filters(&self) -> Vec<String> {
        let commanded = match self.0.role {
            Role::Switch => *self.command_topic() != self.0.keys.topic,
            role => role == Role::Setpoint,
        };
        commanded.then(|| self.command_topic().clone()).into_iter().collect()
    }

    fn decode(&mut self, _now: Instant, message: &Message, body: &Value) -> Option<Report> {
        if message.topic != self.0.keys.topic {
            return None;
        }
        let value = self.0.keys.field.as_ref().map_or(body, |field| payload::at(body, field));
        let mut report = Report::default();
        if self.0.role == Role::Switch {
            report.on = self.state(value);
        }
        report.setpoint = payload::number(value).filter(|_| self.shows_setpoint());
        let is_word = value.as_str().is_some_and(|word| !word.is_empty()) && self.0.device.modes.is_some();
        report.choice =
            value.as_str().filter(|_| is_word && self.shows_setpoint()).map(|word| payload::clipped(word).into());
        self.0.put_picked(&mut report, value);
        report.alive = report != Report::default();
        Some(report)
    }

    fn switch(&mut self, _now: Instant, on: bool) -> Vec<Message> {
        let keys = &self.0.keys;
        self.command(if on {
            keys.payload_on.as_deref().unwrap_or("ON")
        } else {
            keys.payload_off.as_deref().unwrap_or("OFF")
        })
    }

    fn timer(&self) -> Timer {
        self.0.timer_or(Timer::None)
    }

    fn shows_setpoint(&self) -> bool {
        self.0.role == Role::Setpoint && *self.command_topic() != self.0.keys.topic
    }

    fn may_sleep(&self) -> bool {
        self.0.role == Role::Sensor
    }

    fn set(&mut self, value: f64) -> Vec<Message> {
        self.fill_in(&value.to_string())
    }

    fn choose(&mut self, mode: &Value) -> Vec<Message> {
        self.fill_in(&mode.as_str().map_or_else(|| mode.to_string(), str::to_owned))
    }
}

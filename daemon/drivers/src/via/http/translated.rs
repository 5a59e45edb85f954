//! Tasmota, and Shelly from its second generation. Over HTTP they take the commands and give the replies that they do
//! over MQTT, so those dialects serve, and only the envelope is changed.

use std::time::Duration;

use mahas_protocol::device::Fallback;
use mahas_protocol::{AgentId, Instant, Invalid, Message};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{KIND, Server, check_poll, names};
use crate::device::{Device, Keys, Role, TimerChoice};
use crate::dialect::{Dialect, Mqtt, Setup, Timer};
use crate::payload;
use crate::report::Report;
use crate::via::Entry;

pub(in crate::via) const ENTRY: Entry =
    Entry::of::<Settings>(KIND, |table| names(table, "shelly") || names(table, "tasmota"));

/// Stands for the device's topic, which over HTTP it does not need.
pub(super) const TOPIC: &str = "device";

/// # Shelly and Tasmota over HTTP
///
/// A Tasmota needs `SetOption128 1`. Sensors that sleep cannot be polled; use MQTT for those.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ShellyOrTasmotaDevice")]
struct Settings {
    /// Its firmware.
    dialect: Firmware,
    /// As on MQTT.
    channel: Option<u8>,
    /// As on MQTT.
    field: Option<String>,
    /// From 0.1 to 600. Default: 1 for the mains, 30 for a sensor, else 5.
    poll_s: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "HttpFirmware")]
enum Firmware {
    Shelly,
    Tasmota,
}

impl Settings {
    fn on_mqtt(&self) -> Mqtt {
        let keys = json!({ "dialect": self.dialect, "topic": TOPIC, "channel": self.channel, "field": self.field });
        Mqtt::deserialize(keys).expect("both firmwares are dialects of MQTT")
    }
}

impl Keys for Settings {
    fn dialect(&self) -> &'static str {
        self.on_mqtt().dialect()
    }

    fn place(&self) -> String {
        let keys = self.on_mqtt();
        [Some(keys.dialect()), keys.unusual_channel()].into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    fn check(&self, device: &Device, role: Role) -> Result<(), Invalid> {
        check_poll(self.poll_s).and_then(|()| self.on_mqtt().check(device, role))
    }

    fn open(&self, setup: Setup<()>) -> Box<dyn Dialect> {
        let (server, agent, role) = (Server::new(&setup, self.poll_s), setup.agent.clone(), setup.role);
        Box::new(Translated { firmware: self.dialect, inner: self.on_mqtt().open(setup), server, agent, role })
    }

    fn timers(&self) -> &'static [TimerChoice] {
        self.on_mqtt().timers()
    }

    fn timer_advice(&self) -> &'static str {
        self.on_mqtt().timer_advice()
    }
}

pub(super) fn rpc(frame: Value) -> Value {
    json!({ "method": "POST", "path": "/rpc", "body": frame })
}

pub(super) fn console(command: &str) -> Value {
    json!({ "method": "GET", "path": "/cm", "query": [["cmnd", command]], "login_in_query": true })
}

struct Translated {
    firmware: Firmware,
    inner: Box<dyn Dialect>,
    server: Server,
    agent: AgentId,
    role: Role,
}

impl Translated {
    fn request(&self, message: Message) -> Message {
        let (request, is_command) = match self.firmware {
            Firmware::Shelly => {
                let frame = payload::read(&message);
                let is_question = frame["method"].as_str().is_some_and(|method| method.contains(".Get"));
                (rpc(frame), !is_question)
            }
            Firmware::Tasmota => {
                let name = message.topic.rsplit('/').next().unwrap_or_default();
                let argument = String::from_utf8_lossy(&message.payload);
                // With a relay's number and nothing else, `TimedPower` cancels that relay's timer.
                let cancels = name.strip_prefix("TimedPower").is_some_and(|relay| !relay.is_empty());
                let is_question = name == "STATUS" || argument.is_empty() && !cancels;
                (console(format!("{name} {argument}").trim_end()), !is_question)
            }
        };
        if is_command { self.server.route.command(&request) } else { self.server.route.ask(&request) }
    }

    fn requests(&mut self, spell: impl FnOnce(&mut dyn Dialect) -> Vec<Message>) -> Vec<Message> {
        spell(&mut *self.inner).into_iter().map(|message| self.request(message)).collect()
    }

    fn question(&mut self, spell: impl FnOnce(&mut dyn Dialect) -> Option<Message>) -> Option<Message> {
        spell(&mut *self.inner).map(|message| self.request(message))
    }
}

impl Dialect for Translated {
    fn subscriptions(&self) -> Vec<String> {
        self.server.route.filters()
    }

    fn decode(&mut self, now: Instant, message: &Message, body: &Value) -> Option<Report> {
        let body = self.server.answer(message, body)?.body;
        let (topic, uptime_s) = match self.firmware {
            Firmware::Shelly => (format!("mahas-rpc/{}/rpc", self.agent), &body["result"]["sys"]["uptime"]),
            Firmware::Tasmota if body.get("StatusSNS").is_some() => (format!("stat/{TOPIC}/STATUS10"), &Value::Null),
            Firmware::Tasmota => (format!("stat/{TOPIC}/RESULT"), &body["UptimeSec"]),
        };
        let report = self.inner.decode(now, &Message::json(topic, &body), &body).filter(|_| body.is_object())?;
        Some(Report { restarted: self.server.has_restarted(now, uptime_s), ..report })
    }

    fn greet(&mut self) -> Vec<Message> {
        self.requests(|inner| inner.greet())
    }

    fn refresh_period(&self) -> Option<Duration> {
        Some(self.server.period)
    }

    fn refresh(&mut self, _now: Instant) -> Vec<Message> {
        let is_commanded = matches!(self.role, Role::Switch | Role::Setpoint);
        match self.firmware {
            // Its greeting asks for everything.
            Firmware::Shelly => self.greet(),
            Firmware::Tasmota => {
                self.ask_state().filter(|_| is_commanded).into_iter().chain(self.ask_reading()).collect()
            }
        }
    }

    fn answers(&self) -> bool {
        true
    }

    fn ask_state(&mut self) -> Option<Message> {
        self.question(|inner| inner.ask_state())
    }

    fn ask_reading(&mut self) -> Option<Message> {
        self.question(|inner| inner.ask_reading())
    }

    fn switch(&mut self, now: Instant, on: bool) -> Vec<Message> {
        // A Shelly's dialect asks by itself. A Tasmota may publish the new state only after it has answered.
        let ask = self.ask_state().filter(|_| self.firmware == Firmware::Tasmota);
        self.requests(|inner| inner.switch(now, on)).into_iter().chain(ask).collect()
    }

    fn timer(&self) -> Timer {
        self.inner.timer()
    }

    fn stores_timer(&self) -> bool {
        self.inner.stores_timer()
    }

    fn ask_timer(&mut self) -> Option<Message> {
        self.question(|inner| inner.ask_timer())
    }

    fn cancel_timer(&mut self) -> Vec<Message> {
        self.requests(|inner| inner.cancel_timer())
    }

    fn set(&mut self, value: f64) -> Vec<Message> {
        self.requests(|inner| inner.set(value)).into_iter().chain(self.ask_state()).collect()
    }

    fn shows_setpoint(&self) -> bool {
        self.inner.shows_setpoint()
    }

    fn fall_to(&mut self, fallback: Fallback) {
        self.inner.fall_to(fallback);
    }
}

//! First-generation Shelly devices, which put each value on a topic of its own.

use std::time::Duration;

use mahas_protocol::{Instant, Invalid, Message};
use serde_json::{Value, json};

use super::{Dialect, Entry, Mqtt, Setup, Timer};
use crate::device::{Device, Quantity, Role, Unit, celsius_from_fahrenheit};
use crate::payload::{self, json_number, number};
use crate::power::Counters;
use crate::report::{Cause, Report};
use crate::survey::{Findings, Purpose};

pub(super) const ENTRY: Entry = Entry {
    discover,
    roll_call: Some(("shellies/command", "update")),
    publishes: |client, _| vec![format!("{client}/#"), "shellies/announce".into()],
    connecting: "on its web page, under Advanced Developer Settings: enable MQTT, server {host}:{port}, username {user}, password {password}",
    usual_channel: Some("0"),
    timer_advice: "set Auto Off (or Auto On) on its web page to deadman_s, then say timer = \"device\"",
    check,
    ..Entry::new("shelly-gen1", |setup| Box::new(Gen1 { setup, tripped: false, clamps: Counters::default() }))
};

/// By itself it reports only every 30 s.
const POLL: Duration = Duration::from_secs(15);
pub(crate) const WATT_MINUTES_PER_KWH: f64 = 60_000.0;

fn check(keys: &Mqtt, device: &Device, role: Role) -> Result<(), Invalid> {
    keys.check_channel(0)?;
    let dims = role != Role::Setpoint || device.unit == Some(Unit::Percent);
    Invalid::unless(dims, "dialect", "a shelly-gen1 set-point is a dimmer, and needs unit = \"%\"")
}

struct Gen1 {
    setup: Setup,
    tripped: bool,
    clamps: Counters,
}

impl Gen1 {
    fn channel(&self) -> u8 {
        self.setup.keys.channel_number().unwrap_or(0)
    }

    fn send(&self, rest: &str, payload: impl Into<String>) -> Message {
        Message::new(format!("{}/{rest}", self.setup.keys.topic), payload.into())
    }

    fn read_relay(&mut self, report: &mut Report, body: &Value) {
        let tripped = body == "overpower";
        report.on = if tripped { Some(false) } else { payload::on_or_off(body) };
        report.cause = (tripped && !self.tripped).then_some(Cause::Protection);
        self.tripped = tripped;
    }

    fn read(&mut self, report: &mut Report, levels: &[&str], body: &Value) {
        let (value, channel) = (number(body), self.channel());
        let ours = |index: &str| index.parse() == Ok(channel);
        let whole = self.setup.keys.channel.is_none();
        let is_meter = self.setup.role == Role::Meter;
        let per = |divisor: f64| value.map(|value| value / divisor);
        match *levels {
            ["relay" | "light", index, "power"] if ours(index) => report.put(Quantity::Power, value),
            ["relay" | "light", index, "energy"] if ours(index) => {
                report.put(Quantity::Energy, per(WATT_MINUTES_PER_KWH))
            }
            ["light", index, "status"] if ours(index) => {
                report.setpoint =
                    body["ison"].as_bool().and_then(|on| if on { number(&body["brightness"]) } else { Some(0.0) });
            }
            ["relay", "power"] if whole => report.put(Quantity::Power, value),
            ["relay", "energy"] if whole => report.put(Quantity::Energy, per(WATT_MINUTES_PER_KWH)),
            // Without a channel, each clamp is a phase.
            ["emeter", index, name] if is_meter && whole => match (index.parse::<u8>(), name) {
                (Ok(index @ 0..3), "power") => {
                    report.phases[usize::from(index)].import = value;
                    self.clamps.saw_power();
                }
                (Ok(index), "total") => report.put(Quantity::Energy, self.clamps.add(index, per(1000.0))),
                _ => {}
            },
            ["emeter", index, "power"] if is_meter && ours(index) => report.put(Quantity::Power, value),
            ["emeter", index, "total"] if is_meter && ours(index) => report.put(Quantity::Energy, per(1000.0)),
            ["sensor", "temperature"] if self.setup.device.unit == Some(Unit::F) => {
                report.put(Quantity::Temperature, value.map(celsius_from_fahrenheit));
            }
            ["sensor", "temperature"] => report.put(Quantity::Temperature, value),
            ["sensor", "humidity"] => report.put(Quantity::Humidity, value),
            ["sensor", "lux"] => report.put(Quantity::Illuminance, value),
            ["sensor", "state"] => report.put_flag(Quantity::WindowOpen, payload::either(body, &["open"], &["close"])),
            ["status"] => report.put_flag(Quantity::Occupied, body["motion"].as_bool()),
            ["ext_temperature", index] if ours(index) => report.put(Quantity::Temperature, value),
            ["ext_temperature_f", index] if ours(index) => {
                report.put(Quantity::Temperature, value.map(celsius_from_fahrenheit));
            }
            ["ext_humidity", index] if ours(index) => report.put(Quantity::Humidity, value),
            _ => {}
        }
    }
}

impl Dialect for Gen1 {
    fn subscriptions(&self) -> Vec<String> {
        vec![format!("{}/#", self.setup.keys.topic)]
    }

    fn command_filters(&self) -> Vec<String> {
        let own = ["command", "+/+/command", "light/+/set"].map(|rest| format!("{}/{rest}", self.setup.keys.topic));
        own.into_iter().chain(["shellies/command".to_owned()]).collect()
    }

    fn decode(&mut self, _now: Instant, message: &Message, body: &Value) -> Option<Report> {
        let rest = payload::below(&message.topic, &self.setup.keys.topic)?;
        let levels: Vec<&str> = rest.splitn(5, '/').collect();
        let mut report = Report::alive();
        match (&levels[..], self.setup.picked_field()) {
            (["online"], _) => return Some(Report::availability(payload::online(body))),
            ([.., "command" | "set"], _) => return None,
            (["relay", index], _) if index.parse() == Ok(self.channel()) => self.read_relay(&mut report, body),
            (_, Some(field)) if field == rest => self.setup.put_picked(&mut report, body),
            (_, Some(field)) => self.setup.put_picked(&mut report, payload::at(body, field)),
            (_, None) => self.read(&mut report, &levels, body),
        }
        Some(report)
    }

    fn greet(&mut self) -> Vec<Message> {
        // A switch is asked for its state anyway, and a sleeping sensor has just said everything.
        self.ask_reading().filter(|_| self.setup.role == Role::Meter).into_iter().collect()
    }

    fn answers(&self) -> bool {
        true
    }

    fn ask_state(&mut self) -> Option<Message> {
        self.ask_reading()
    }

    fn ask_reading(&mut self) -> Option<Message> {
        Some(self.send("command", "update"))
    }

    fn poll_period(&self) -> Option<Duration> {
        Some(POLL)
    }

    fn switch(&mut self, _now: Instant, on: bool) -> Vec<Message> {
        let command = self.send(&format!("relay/{}/command", self.channel()), if on { "on" } else { "off" });
        // A command that changes nothing may get no answer of its own.
        [command].into_iter().chain(self.ask_state()).collect()
    }

    fn timer(&self) -> Timer {
        self.setup.timer_or(Timer::None)
    }

    fn shows_setpoint(&self) -> bool {
        true
    }

    fn ask_setpoint(&mut self) -> Option<Message> {
        self.ask_state()
    }

    fn may_sleep(&self) -> bool {
        self.setup.role == Role::Sensor
    }

    fn set(&mut self, percent: f64) -> Vec<Message> {
        let on = json!({ "turn": "on", "brightness": json_number(percent.floor()) });
        let body = if percent >= 1.0 { on } else { json!({ "turn": "off" }) };
        vec![self.send(&format!("light/{}/set", self.channel()), body.to_string())]
    }
}

fn discover(topic: &str, body: &Value, found: &mut Findings) {
    let levels: Vec<&str> = topic.splitn(6, '/').collect();
    let ["shellies", id, ref rest @ ..] = levels[..] else { return };
    let base = format!("shellies/{id}");
    let channel = |index: &str| index.parse::<u8>().ok().filter(|&index| index > 0);
    match *rest {
        ["online"] if body == true => found.questions.push(Message::new(format!("{base}/command"), "update")),
        ["relay", index] if index.parse::<u8>().is_ok() => {
            found.saw(Purpose::Switch, ENTRY.name, &base).with("channel", channel(index));
        }
        ["light", index] => {
            _ = found.saw(Purpose::Setpoint, ENTRY.name, &base).with("channel", channel(index)).with("unit", "%")
        }
        ["sensor", "temperature" | "state"] => _ = found.saw(Purpose::Sensor, ENTRY.name, &base),
        ["ext_temperature", index] => _ = found.saw(Purpose::Sensor, ENTRY.name, &base).with("channel", channel(index)),
        ["emeter", index, "power"] => {
            found.saw(Purpose::Meter, ENTRY.name, &base).with("channel", index.parse::<u8>().ok());
            // Three clamps are three phases. Of two, the first is usually on the mains.
            match index {
                "2" => _ = found.saw(Purpose::Mains, ENTRY.name, &base).named(Some(id)),
                "0" => _ = found.saw(Purpose::Mains, ENTRY.name, &base).with("channel", 0),
                _ => {}
            }
        }
        _ => {}
    }
}

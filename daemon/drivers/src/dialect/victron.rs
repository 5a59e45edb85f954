//! A Victron system, from Venus OS: its grid meter, and its battery by way of the ESS set-point.

use std::time::Duration;

use mahas_protocol::{Instant, Invalid, Message};
use serde_json::{Value, json};

use super::{Dialect, Entry, Mqtt, Setup};
use crate::device::{Device, Quantity, Role, Unit};
use crate::payload::{self, json_number, number};
use crate::report::Report;
use crate::survey::{Findings, Purpose};

pub(super) const ENTRY: Entry = Entry {
    roles: &[Role::Meter, Role::Setpoint, Role::Sensor],
    always_meters: true,
    discover,
    check,
    ..Entry::new("victron", open)
};

/// It falls silent a minute after the last keep-alive.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// ESS holds the grid and not the battery, so its set-point is worked out anew as the house's load changes.
const FOLLOW_HOUSE: Duration = Duration::from_secs(10);
/// Unlike the setting `AcPowerSetPoint`, this is not written to flash.
const OVERRIDE: &str = "hub4/0/Overrides/Setpoint";

/// What a bridge puts in front, with its slash, and the portal id.
fn split(topic: &str) -> Option<(&str, &str)> {
    let (before, portal) = topic.rsplit_once('/')?;
    let prefix = before.strip_suffix('N').filter(|prefix| prefix.is_empty() || prefix.ends_with('/'))?;
    (!portal.is_empty()).then_some((prefix, portal))
}

fn check(keys: &Mqtt, device: &Device, role: Role) -> Result<(), Invalid> {
    let steers = role == Role::Setpoint;
    let problem = "a victron set-point is its battery's power, and needs unit = \"W\"";
    Invalid::unless(!steers || device.unit == Some(Unit::W) && !device.invert, "dialect", problem)?;
    super::check_preset(keys, &Device { unit: device.unit.filter(|_| !steers), ..device.clone() }, role)?;
    let problem = "the topic is N/ and the portal id, as in \"N/c0619ab00000\" or \"victron/N/c0619ab00000\"";
    Invalid::unless(split(&keys.topic).is_some(), "topic", problem)
}

fn open(Setup { keys, role, .. }: Setup) -> Box<dyn Dialect> {
    Box::new(Victron { topic: keys.topic, role, grid_w: [None; 3], battery_w: None })
}

struct Victron {
    topic: String,
    role: Role,
    grid_w: [Option<f64>; 3],
    battery_w: Option<f64>,
}

impl Victron {
    /// `kind` is `R` to read and `W` to write.
    fn request_topic(&self, kind: char, path: &str) -> String {
        let (prefix, portal) = split(&self.topic).unwrap_or_default();
        format!("{prefix}{kind}/{portal}/{path}")
    }

    fn stay_awake(&self) -> Message {
        Message::new(self.request_topic('R', "keepalive"), r#"{"keepalive-options":["suppress-republish"]}"#)
    }

    fn write_override(&self, value: Value) -> Vec<Message> {
        vec![Message::json(self.request_topic('W', OVERRIDE), &json!({ "value": value }))]
    }
}

impl Dialect for Victron {
    fn subscriptions(&self) -> Vec<String> {
        let paths: &[&str] = match self.role {
            Role::Setpoint => &["Ac/Grid/+/Power", "Dc/Battery/Power", "Dc/Battery/Soc"],
            Role::Sensor => &["Dc/Battery/Soc"],
            Role::Meter | Role::Switch => &["Ac/Grid/+/Power"],
        };
        paths.iter().map(|path| format!("{}/system/0/{path}", self.topic)).collect()
    }

    fn command_filters(&self) -> Vec<String> {
        vec![self.request_topic('W', "#")]
    }

    fn decode(&mut self, _now: Instant, message: &Message, body: &Value) -> Option<Report> {
        let (mut report, value) = (Report::alive(), number(&body["value"]));
        match payload::below(&message.topic, &self.topic)?.strip_prefix("system/0/")? {
            "Dc/Battery/Soc" => report.put(Quantity::Charge, value),
            "Dc/Battery/Power" => {
                self.battery_w = value;
                report.put(Quantity::Power, value);
            }
            path => {
                let phase = ["L1", "L2", "L3"].iter().position(|&line| path.rsplit('/').nth(1) == Some(line))?;
                self.grid_w[phase] = value;
                report.phases[phase].import = value.filter(|_| self.role == Role::Meter);
            }
        }
        Some(report)
    }

    /// An empty keep-alive has every topic sent again.
    fn greet(&mut self) -> Vec<Message> {
        vec![Message::new(self.request_topic('R', "keepalive"), "")]
    }

    fn ask_reading(&mut self) -> Option<Message> {
        Some(self.stay_awake())
    }

    fn poll_period(&self) -> Option<Duration> {
        (self.role == Role::Meter).then_some(KEEP_ALIVE)
    }

    fn refresh_period(&self) -> Option<Duration> {
        (self.role != Role::Meter).then_some(KEEP_ALIVE)
    }

    /// Only changes are published, so a battery at rest has to be asked.
    fn refresh(&mut self, _now: Instant) -> Vec<Message> {
        vec![self.stay_awake(), Message::new(self.request_topic('R', "system/0/Dc/Battery"), "")]
    }

    /// Until the house's load is known, the battery is left as it is.
    fn set(&mut self, watts: f64) -> Vec<Message> {
        let grid = self.grid_w.into_iter().flatten().reduce(|sum, phase| sum + phase);
        let house = grid.zip(self.battery_w).map(|(grid, battery)| grid - battery);
        house.map(|house| self.write_override(json_number((house + watts).floor()))).unwrap_or_default()
    }

    fn keep_alive(&self) -> Option<Duration> {
        Some(FOLLOW_HOUSE)
    }

    fn can_release(&self) -> bool {
        true
    }

    fn release(&mut self) -> Vec<Message> {
        self.write_override(Value::Null)
    }
}

/// Only the serial number is published without a keep-alive.
fn discover(topic: &str, _body: &Value, found: &mut Findings) {
    if let Some(base) = topic.strip_suffix("/system/0/Serial") {
        found.saw(Purpose::Mains, ENTRY.name, base).named(Some("victron"));
    }
}

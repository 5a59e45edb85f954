//! ESPHome nodes built with an `mqtt:` block.

use mahas_protocol::{Instant, Invalid, Message};
use serde_json::Value;

use super::{Dialect, Entry, Mqtt, Setup, Timer};
use crate::device::{Device, Quantity, Role};
use crate::payload;
use crate::report::Report;
use crate::survey::{Findings, Purpose};

pub(super) const ENTRY: Entry = Entry {
    discover,
    connecting: "in its YAML, under mqtt: broker: {host}, port: {port}, username: {user}, password: {password}",
    publishes: |client, _| {
        vec![format!("{client}/#"), "esphome/discover/#".into(), super::HOME_ASSISTANT_DISCOVERY.into()]
    },
    usual_channel: Some("relay"),
    timer_advice: "add a script that each command restarts, then say timer = \"device\"",
    check,
    ..Entry::new("esphome", |setup| Box::new(Esphome::new(setup)))
};

fn check(keys: &Mqtt, device: &Device, role: Role) -> Result<(), Invalid> {
    let needs_unit = matches!(role, Role::Meter | Role::Setpoint) || (role == Role::Switch && keys.field.is_some());
    let problem = "ESPHome does not name its units, so give unit, such as \"W\"";
    Invalid::unless(!needs_unit || device.unit.is_some(), "dialect", problem)?;
    let named = role != Role::Setpoint || keys.field.is_some();
    Invalid::unless(named, "dialect", "an esphome set-point needs field, the name of its number")
}

/// ESPHome makes its topics from an entity's `name`, and not from its `id`.
fn topic_level(name: &str) -> String {
    let plain = |byte: u8| if byte.is_ascii_alphanumeric() || byte == b'-' { byte.to_ascii_lowercase() } else { b'_' };
    name.bytes().map(|byte| char::from(plain(byte))).collect()
}

struct Esphome {
    setup: Setup,
    /// The topic of the switch or number that takes commands, without its last level.
    actor: Option<String>,
    sensor: Option<String>,
}

impl Esphome {
    fn new(setup: Setup) -> Self {
        let (node, field) = (&setup.keys.topic, setup.keys.field.as_deref().map(topic_level));
        let field = field.as_deref();
        let actor = match setup.role {
            Role::Switch => {
                Some(format!("{node}/switch/{}", topic_level(setup.keys.channel_name().unwrap_or("relay"))))
            }
            Role::Setpoint => field.map(|id| format!("{node}/number/{id}")),
            Role::Sensor | Role::Meter => None,
        };
        let sensor = setup.device.picked(setup.role).and_then(|quantity| {
            let usual = match quantity {
                Quantity::Power => Some("power"),
                Quantity::Energy => Some("energy"),
                Quantity::Temperature | Quantity::OutsideTemperature | Quantity::TankTemperature => Some("temperature"),
                Quantity::Humidity => Some("humidity"),
                Quantity::Co2 => Some("co2"),
                Quantity::Illuminance => Some("illuminance"),
                Quantity::Charge => Some("battery"),
                Quantity::Occupied => Some("occupancy"),
                Quantity::WindowOpen => Some("window"),
                Quantity::PluggedIn => None,
            };
            let component = if quantity.is_yes_or_no() { "binary_sensor" } else { "sensor" };
            Some(format!("{node}/{component}/{}/state", field.or(usual)?))
        });
        Self { setup, actor, sensor }
    }

    fn command(&self, payload: String) -> Vec<Message> {
        self.command_filters().pop().map(|topic| Message::new(topic, payload)).into_iter().collect()
    }
}

impl Dialect for Esphome {
    fn subscriptions(&self) -> Vec<String> {
        let state = self.actor.as_ref().map(|actor| format!("{actor}/state"));
        [Some(format!("{}/status", self.setup.keys.topic)), state, self.sensor.clone()].into_iter().flatten().collect()
    }

    fn command_filters(&self) -> Vec<String> {
        self.actor.iter().map(|actor| format!("{actor}/command")).collect()
    }

    fn decode(&mut self, _now: Instant, message: &Message, body: &Value) -> Option<Report> {
        let mut report = Report::alive();
        if payload::below(&message.topic, &self.setup.keys.topic) == Some("status") {
            return Some(Report::availability(payload::online(body)));
        } else if self.sensor.as_ref() == Some(&message.topic) {
            self.setup.put_picked(&mut report, body);
        } else if payload::below(&message.topic, self.actor.as_ref()?)? == "state" {
            // A number answers a value outside its range with silence.
            report.setpoint = payload::number(body).filter(|_| self.setup.role == Role::Setpoint);
            report.on = payload::on_or_off(body).filter(|_| self.setup.role == Role::Switch);
        }
        Some(report)
    }

    fn switch(&mut self, _now: Instant, on: bool) -> Vec<Message> {
        self.command(if on { "ON" } else { "OFF" }.into())
    }

    fn timer(&self) -> Timer {
        self.setup.timer_or(Timer::None)
    }

    fn shows_setpoint(&self) -> bool {
        true
    }

    fn may_sleep(&self) -> bool {
        self.setup.role == Role::Sensor
    }

    fn set(&mut self, value: f64) -> Vec<Message> {
        self.command(value.to_string())
    }
}

/// Its sensors are found through Home Assistant discovery, which has their units.
fn discover(topic: &str, body: &Value, found: &mut Findings) {
    let switch = topic.strip_suffix("/state").and_then(|switch| switch.rsplit_once("/switch/"));
    // Home Assistant's statestream has the same topics, but says `on` and `off`.
    if let Some((node, id)) = switch.filter(|_| body == "ON" || body == "OFF") {
        found.saw(Purpose::Switch, ENTRY.name, node).with("channel", id);
    }
}

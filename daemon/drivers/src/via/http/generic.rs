//! Any device, by its paths and the places of its values in a JSON answer.

use std::time::Duration;

use mahas_protocol::{Instant, Invalid, Message};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Answer, KIND, Server, check_poll, names};
use crate::device::{Device, Keys, Quantity, Role, Unit};
use crate::dialect::{Dialect, Setup, Timer};
use crate::payload::{self, number};
use crate::report::Report;
use crate::via::Entry;

const NAME: &str = "generic";
pub(in crate::via) const ENTRY: Entry = Entry::of::<Settings>(KIND, |table| names(table, NAME));

const VALUE: &str = "{value}";
const LONGEST_TEXT: usize = 2048;

/// # Any JSON over HTTP
///
/// A command may be sent twice, so it must say a state and not toggle. Paths appear on the broker, so keep keys out of
/// them.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "HttpDevice")]
struct Settings {
    /// `generic`.
    dialect: String,
    /// What is polled. A set-point may go without.
    path: Option<String>,
    /// A JSON pointer, or a dotted path.
    field: Option<String>,
    /// As on MQTT.
    state_on: Option<String>,
    /// As on MQTT.
    state_off: Option<String>,
    /// From 0.1 to 600. Default: 1 for the mains, 30 for a sensor, else 5.
    poll_s: Option<f64>,

    /// Where commands go. If it holds `{value}`, they have no body.
    command_path: Option<String>,
    /// Default: `POST` with a body, and `GET` without.
    method: Option<Method>,
    /// Default: `ON`.
    payload_on: Option<String>,
    /// Default: `OFF`.
    payload_off: Option<String>,
    /// A set-point's body, with `{value}`.
    payload: Option<String>,

    /// As on MQTT.
    export_field: Option<String>,
    /// As on MQTT.
    phase_fields: Option<[String; 3]>,
    /// As on MQTT.
    phase_unit: Option<Unit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
#[schemars(rename = "HttpMethod")]
enum Method {
    Get,
    Post,
    Put,
    Patch,
}

impl Settings {
    fn check_texts(&self) -> Result<(), Invalid> {
        for (key, path) in [("path", &self.path), ("command_path", &self.command_path)] {
            let is_path = |path: &str| {
                path.starts_with('/')
                    && path.len() <= LONGEST_TEXT
                    && !path.contains(|c: char| c.is_control() || c == '#')
            };
            let problem = "expected a path such as \"/status?id=0\"; the host is the connection's";
            Invalid::unless(path.as_deref().is_none_or(is_path), key, problem)?;
        }
        let payloads =
            [("payload_on", &self.payload_on), ("payload_off", &self.payload_off), ("payload", &self.payload)];
        payloads.into_iter().try_for_each(|(key, text)| {
            let fits = text.as_ref().is_none_or(|text| text.len() <= LONGEST_TEXT);
            Invalid::unless(fits, key, format_args!("a payload has at most {LONGEST_TEXT} bytes"))
        })
    }
}

impl Keys for Settings {
    fn dialect(&self) -> &'static str {
        NAME
    }

    /// Without the query, which may hold a key.
    fn place(&self) -> String {
        let path = self.path.as_ref().or(self.command_path.as_ref()).and_then(|path| path.split('?').next());
        [path, self.field.as_deref()].into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    fn actuator(&self, _device: &Device, _role: Role) -> String {
        let parts = [&self.command_path, &self.payload, &self.payload_on];
        parts.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join(" ")
    }

    fn check(&self, device: &Device, role: Role) -> Result<(), Invalid> {
        use Role::{Meter, Sensor, Setpoint, Switch};
        role.check_keys(&[
            ("state_on", self.state_on.is_some(), &[Switch, Sensor]),
            ("state_off", self.state_off.is_some(), &[Switch, Sensor]),
            ("command_path", self.command_path.is_some(), &[Switch, Setpoint]),
            ("method", self.method.is_some(), &[Switch, Setpoint]),
            ("payload_on", self.payload_on.is_some(), &[Switch]),
            ("payload_off", self.payload_off.is_some(), &[Switch]),
            ("payload", self.payload.is_some(), &[Setpoint]),
            ("export_field", self.export_field.is_some(), &[Meter]),
            ("phase_fields", self.phase_fields.is_some(), &[Meter]),
            ("phase_unit", self.phase_unit.is_some(), &[Meter]),
        ])?;
        self.check_texts()?;
        let needs = |holds, what: &str| {
            Invalid::unless(holds, "dialect", format_args!("over HTTP, a generic {} needs {what}", role.key()))
        };
        needs(self.path.is_some() || role == Setpoint, "a path to read")?;
        needs(self.command_path.is_some() || matches!(role, Sensor | Meter), "a command_path")?;
        let has_unit = device.unit.is_some() || device.modes.is_some();
        needs(has_unit || matches!(role, Switch | Sensor), "a unit, such as \"W\" or \"kW\"")?;
        needs(self.phase_unit.is_none() || self.phase_fields.is_some(), "phase_fields for its phase_unit")?;
        Invalid::unless(role != Switch || !has_unit, "unit", "a generic switch reads only its state; add a meter")?;
        let is_power = |unit: Unit| unit.quantity() == Quantity::Power;
        Invalid::unless(self.phase_unit.is_none_or(is_power), "phase_unit", "a phase is read in W, kW, VA, kVA or A")?;
        let is_template = self.payload.as_ref().is_none_or(|payload| payload.contains(VALUE));
        Invalid::unless(is_template, "payload", "the payload needs {value} where the number goes")?;
        check_poll(self.poll_s)
    }

    fn open(&self, setup: Setup<()>) -> Box<dyn Dialect> {
        Box::new(Generic { server: Server::new(&setup, self.poll_s), setup: setup.with(self.clone()) })
    }

    fn takes_modes(&self) -> bool {
        true
    }

    fn timer_advice(&self) -> &'static str {
        "if the device has one that each command restarts, or takes {deadman_s} in its command, say timer = \"device\""
    }

    fn has_phase_sources(&self) -> bool {
        self.phase_fields.is_some()
    }

    fn reads_total(&self) -> bool {
        self.phase_fields.is_none() || self.field.is_some()
    }
}

struct Generic {
    setup: Setup<Settings>,
    server: Server,
}

fn pick<'a>(body: &'a Value, field: &str) -> &'a Value {
    if field.starts_with('/') { body.pointer(field).unwrap_or(&Value::Null) } else { payload::at(body, field) }
}

impl Generic {
    /// A device may report its state in the very words that command it.
    fn is_on(&self, value: &Value) -> Option<bool> {
        let keys = &self.setup.keys;
        let (on, off) = (keys.state_on.as_ref(), keys.state_off.as_ref());
        let says = |word: Option<&String>| word.is_some_and(|word| payload::is_word(value, word));
        let words = [(true, on.or(keys.payload_on.as_ref())), (false, off.or(keys.payload_off.as_ref()))];
        let usual = payload::on_or_off(value).filter(|&is_on| if is_on { on.is_none() } else { off.is_none() });
        words.into_iter().find(|&(_, word)| says(word)).map(|(is_on, _)| is_on).or(usual)
    }

    fn read_parts(&self, report: &mut Report, body: &Value) {
        let Setup { device, keys, .. } = &self.setup;
        let export = keys.export_field.as_ref().and_then(|field| number(pick(body, field)));
        report.total.export = export.map(|export| device.normalize(export));
        let one_phase = Device { unit: keys.phase_unit.or(device.unit), phases: None, ..device.clone() };
        for (phase, field) in report.phases.iter_mut().zip(keys.phase_fields.iter().flatten()) {
            phase.import = number(pick(body, field)).map(|value| one_phase.normalize(value));
        }
    }

    fn command(&self, value: &str) -> Vec<Message> {
        let keys = &self.setup.keys;
        let fill =
            |text: &str| text.replace(VALUE, value).replace("{deadman_s}", &self.setup.deadman.as_secs().to_string());
        let path = keys.command_path.as_deref().unwrap_or_default();
        let body = keys.payload.as_deref().or((!path.contains(VALUE)).then_some(VALUE)).map(fill);
        let method = keys.method.unwrap_or(if body.is_some() { Method::Post } else { Method::Get });
        let command = self.server.route.command(&json!({ "method": method, "path": fill(path), "body": body }));
        [command].into_iter().chain(self.question()).collect()
    }

    fn question(&self) -> Option<Message> {
        self.setup.keys.path.as_ref().map(|path| self.server.get(path))
    }
}

impl Dialect for Generic {
    fn subscriptions(&self) -> Vec<String> {
        self.server.route.filters()
    }

    fn decode(&mut self, _now: Instant, message: &Message, body: &Value) -> Option<Report> {
        let Answer { is_command, body, .. } = self.server.answer(message, body)?;
        let (Setup { device, keys, role, .. }, mut report) = (&self.setup, Report::alive());
        if is_command {
            return Some(Report { verdict: Some(Ok(())), ..report });
        }
        let value = keys.field.as_ref().map_or(&body, |field| pick(&body, field));
        match (role, device.picked(*role)) {
            (Role::Switch, _) => report.on = self.is_on(value),
            (_, Some(Quantity::PluggedIn)) if keys.state_on.is_none() && keys.state_off.is_none() => {
                report.put_flag(Quantity::PluggedIn, payload::plugged_in(value));
            }
            (_, Some(quantity)) if quantity.is_yes_or_no() => report.put_flag(quantity, self.is_on(value)),
            (_, Some(quantity)) => report.put(quantity, number(value).map(|number| device.normalize(number))),
            (_, None) if device.modes.is_some() => report.choice = Some(value.clone()).filter(|mode| !mode.is_null()),
            (_, None) => report.setpoint = number(value),
        }
        self.read_parts(&mut report, &body);
        Some(report)
    }

    fn greet(&mut self) -> Vec<Message> {
        self.question().into_iter().collect()
    }

    fn refresh_period(&self) -> Option<Duration> {
        self.setup.keys.path.as_ref().map(|_| self.server.period)
    }

    fn answers(&self) -> bool {
        true
    }

    fn ask_state(&mut self) -> Option<Message> {
        self.question()
    }

    fn ask_reading(&mut self) -> Option<Message> {
        self.question()
    }

    fn switch(&mut self, _now: Instant, on: bool) -> Vec<Message> {
        let keys = &self.setup.keys;
        self.command(if on {
            keys.payload_on.as_deref().unwrap_or("ON")
        } else {
            keys.payload_off.as_deref().unwrap_or("OFF")
        })
    }

    fn timer(&self) -> Timer {
        self.setup.timer_or(Timer::None)
    }

    fn set(&mut self, value: f64) -> Vec<Message> {
        self.command(&value.to_string())
    }

    fn choose(&mut self, mode: &Value) -> Vec<Message> {
        self.command(&mode.as_str().map_or_else(|| mode.to_string(), Into::into))
    }

    fn shows_setpoint(&self) -> bool {
        self.setup.keys.path.is_some()
    }
}

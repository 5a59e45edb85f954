//! A loadpoint of evcc, and through it any charger that evcc drives.

use std::time::Duration;

use mahas_protocol::device::Phases;
use mahas_protocol::{Instant, Invalid, Message};
use serde_json::{Value, json};

use super::{Dialect, Entry, Mqtt, Setup};
use crate::device::{Device, Quantity, Role};
use crate::payload::{self, number};
use crate::report::Report;
use crate::survey::{Findings, Purpose};

pub(super) const ENTRY: Entry = Entry { discover, check, ..Entry::charger("evcc", open) };

/// Its control loop runs every 30 s.
const SETTLING: Duration = Duration::from_secs(45);
const USUAL_MODE: &str = "now";
const PHASES: &str = "phasesConfigured";

fn check(keys: &Mqtt, device: &Device, role: Role) -> Result<(), Invalid> {
    super::check_charger(keys, device, role)?;
    Invalid::unless(keys.topic.contains("/loadpoints/"), "topic", "give the loadpoint, as in \"evcc/loadpoints/1\"")
}

fn open(Setup { keys, device, .. }: Setup) -> Box<dyn Dialect> {
    let root = keys.topic.split("/loadpoints/").next().unwrap_or_default();
    let status = format!("{root}/status");
    Box::new(Evcc {
        topic: keys.topic,
        status,
        mode: USUAL_MODE.into(),
        shown_running: None,
        running: false,
        shown_limit: None,
        sent_limit: None,
        least_amperes: [0.0; 2],
        switches_phases: device.switches_phases,
        shown_phases: None,
        sent_phases: None,
    })
}

struct Evcc {
    topic: String,
    status: String,
    /// The owner's, to go back to after a pause.
    mode: String,
    /// It has reported a mode other than `off` since we last paused it.
    running: bool,
    shown_running: Option<bool>,
    shown_limit: Option<f64>,
    sent_limit: Option<f64>,
    /// The loadpoint's own minimum, and the one in effect with this car and charger.
    least_amperes: [f64; 2],
    switches_phases: bool,
    shown_phases: Option<u8>,
    sent_phases: Option<u8>,
}

impl Evcc {
    fn send(&self, name: &str, value: impl ToString) -> Message {
        Message::new(format!("{}/{name}/set", self.topic), value.to_string())
    }

    fn send_limit(&mut self, amperes: f64) -> Message {
        self.sent_limit = Some(amperes);
        self.send("maxCurrent", amperes)
    }

    fn least(&self) -> f64 {
        self.least_amperes[0].max(self.least_amperes[1])
    }
}

impl Dialect for Evcc {
    fn subscriptions(&self) -> Vec<String> {
        let names = [
            "mode",
            "maxCurrent",
            "minCurrent",
            "effectiveMinCurrent",
            "chargePower",
            "connected",
            "vehicleSoc",
            PHASES,
        ];
        names.iter().map(|name| format!("{}/{name}", self.topic)).chain([self.status.clone()]).collect()
    }

    fn command_filters(&self) -> Vec<String> {
        vec![format!("{}/+/set", self.topic)]
    }

    fn decode(&mut self, _now: Instant, message: &Message, body: &Value) -> Option<Report> {
        if message.topic == self.status {
            return Some(Report::availability(payload::online(body)));
        }
        let mut report = Report::alive();
        match payload::below(&message.topic, &self.topic)? {
            "mode" => {
                // Whatever it is called, any other mode may charge.
                let mode = body.as_str().filter(|mode| !mode.is_empty());
                self.shown_running = mode.map(|mode| mode != "off");
                self.running = self.shown_running == Some(true);
                if let Some(mode) = mode.filter(|_| self.running) {
                    self.mode = payload::clipped(mode);
                }
            }
            PHASES => {
                report.phase_setting = body.as_u64().and_then(|count| u8::try_from(count).ok());
                self.shown_phases = report.phase_setting.or(self.shown_phases);
            }
            "maxCurrent" => self.shown_limit = number(body).or(self.shown_limit),
            "minCurrent" => self.least_amperes[0] = number(body).unwrap_or(self.least_amperes[0]),
            "effectiveMinCurrent" => self.least_amperes[1] = number(body).unwrap_or(self.least_amperes[1]),
            "chargePower" => report.put(Quantity::Power, number(body)),
            "connected" => report.put_flag(Quantity::PluggedIn, payload::on_or_off(body)),
            // It says 0 for a car that does not tell.
            "vehicleSoc" => report.put(Quantity::Charge, number(body).filter(|&percent| percent > 0.0)),
            _ => {}
        }
        let limit = self.shown_limit.or(self.sent_limit).unwrap_or(f64::INFINITY);
        report.setpoint = self.shown_running.map(|running| if running { limit } else { 0.0 });
        report.least_setpoint = Some(self.least());
        Some(report)
    }

    fn set(&mut self, amperes: f64) -> Vec<Message> {
        if amperes <= 0.0 {
            self.running = false;
            // With a limit below its minimum, evcc stops commanding the charger, and so cannot switch it off either.
            let is_invalid = self.sent_limit.into_iter().chain(self.shown_limit).any(|limit| limit < self.least());
            let valid = is_invalid.then(|| self.send_limit(self.least()));
            return [self.send("mode", "off")].into_iter().chain(valid).collect();
        }
        let resume = (!self.running).then(|| self.send("mode", &self.mode));
        let has_limit = resume.is_some() && [self.shown_limit, self.sent_limit] == [Some(amperes); 2];
        (!has_limit).then(|| self.send_limit(amperes)).into_iter().chain(resume).collect()
    }

    fn set_phases(&mut self, phases: Phases) -> Vec<Message> {
        let count = if phases == Phases::One { 1 } else { 3 };
        self.sent_phases = Some(count);
        vec![self.send(PHASES, count)]
    }

    fn shows_setpoint(&self) -> bool {
        true
    }

    fn modes(&self) -> Value {
        json!({ "mode": if self.shown_running == Some(true) { self.mode.as_str() } else { "off" }, "maxCurrent": self.shown_limit, PHASES: self.shown_phases })
    }

    fn restore(&mut self, amperes: f64, modes: &Value) -> Vec<Message> {
        let Some(mode) = modes["mode"].as_str() else { return self.set(amperes) };
        let limit = number(&modes["maxCurrent"]).map(|limit| self.send_limit(limit));
        let mut messages: Vec<_> = limit.into_iter().chain([self.send("mode", mode)]).collect();
        if mode == "off" {
            messages.reverse();
        }
        let found = modes[PHASES].as_u64().unwrap_or(3);
        if self.switches_phases
            && self.shown_phases.into_iter().chain(self.sent_phases).any(|known| u64::from(known) != found)
        {
            messages.push(self.send(PHASES, found));
        }
        messages
    }

    fn settling(&self) -> Duration {
        SETTLING
    }
}

/// Three phases are assumed: on one, the car then draws less than it may, never more.
fn discover(topic: &str, _body: &Value, found: &mut Findings) {
    let Some(loadpoint) = topic.strip_suffix("/chargePower") else { return };
    if let Some((root, _)) = loadpoint.split_once("/loadpoints/") {
        found.saw(Purpose::Setpoint, ENTRY.name, loadpoint).with("unit", "A").with("phases", 3).of_client(root);
    }
}

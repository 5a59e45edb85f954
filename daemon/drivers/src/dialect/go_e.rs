//! go-e chargers with version 2 of their API.

use mahas_protocol::device::Phases;
use mahas_protocol::{Instant, Message};
use serde_json::{Value, json};

use super::{Dialect, Entry, Setup};
use crate::device::Quantity;
use crate::payload::{self, number};
use crate::report::Report;
use crate::survey::{Findings, Purpose};

pub(super) const ENTRY: Entry = Entry { discover, ..Entry::charger("go-e", open) };

const FORCE_OFF: f64 = 1.0;
const FORCE_ON: f64 = 2.0;
/// Values of `psm`, beside 0 for its own choice.
const ONE_PHASE: f64 = 1.0;
const THREE_PHASES: f64 = 2.0;
/// Places in the list `nrg`.
const FIRST_PHASE_POWER: usize = 7;
const TOTAL_POWER: usize = 11;

fn open(Setup { keys, device, .. }: Setup) -> Box<dyn Dialect> {
    Box::new(GoE {
        topic: keys.topic,
        limit: Key::new("amp"),
        force: Key::new("frc"),
        phases: Key::new("psm"),
        switches_phases: device.switches_phases,
        last_set: None,
    })
}

/// One setting, which the charger takes or refuses by itself.
struct Key {
    name: &'static str,
    shown: Option<f64>,
    sent: Option<f64>,
    refusal: Option<String>,
}

impl Key {
    fn new(name: &'static str) -> Self {
        Self { name, shown: None, sent: None, refusal: None }
    }

    fn hear(&mut self, is_result: bool, body: &Value) {
        if !is_result {
            self.shown = number(body).or(self.shown);
            self.refusal.take_if(|_| self.shown == self.sent);
        } else if body == "success" {
            (self.shown, self.refusal) = (self.sent.or(self.shown), None);
        } else if let Some(said) = body.as_str().filter(|said| !said.is_empty()) {
            self.refusal = Some(payload::clipped(said));
        }
    }

    fn write(&mut self, topic: &str, value: f64) -> Message {
        self.sent = Some(value);
        Message::new(format!("{topic}/{}/set", self.name), value.to_string())
    }

    /// It is stored in flash, so what it already has is not sent again.
    fn change(&mut self, topic: &str, value: f64) -> Option<Message> {
        let mut known = self.shown.into_iter().chain(self.sent).peekable();
        let has_it = known.peek().is_some() && known.all(|known| known == value) && self.refusal.is_none();
        (!has_it).then(|| self.write(topic, value))
    }
}

struct GoE {
    topic: String,
    limit: Key,
    force: Key,
    phases: Key,
    switches_phases: bool,
    last_set: Option<f64>,
}

impl GoE {
    fn report_setting(&self, report: &mut Report) {
        let limit_refusal = self.limit.refusal.as_ref().filter(|_| self.last_set != Some(0.0));
        report.verdict = Some(self.force.refusal.as_ref().or(limit_refusal).cloned().map_or(Ok(()), Err));
        let limit = self.limit.shown.or(self.limit.sent.filter(|_| self.limit.refusal.is_none()));
        report.setpoint = match self.force.shown {
            Some(FORCE_OFF) => Some(0.0),
            None if limit_refusal.is_none() => None,
            _ => Some(limit.unwrap_or(f64::INFINITY)),
        };
    }
}

impl Dialect for GoE {
    fn subscriptions(&self) -> Vec<String> {
        let keys = ["nrg", "car", "eto", "mcc", "amp", "frc", "psm", "amp/result", "frc/result", "psm/result"];
        keys.map(|key| format!("{}/{key}", self.topic)).into()
    }

    fn command_filters(&self) -> Vec<String> {
        vec![format!("{}/+/set", self.topic)]
    }

    fn decode(&mut self, _now: Instant, message: &Message, body: &Value) -> Option<Report> {
        let mut report = Report::alive();
        match payload::below(&message.topic, &self.topic)? {
            "mcc" => return Some(Report::availability(payload::online(body))),
            "nrg" => {
                report.put(Quantity::Power, number(&body[TOTAL_POWER]));
                for (phase, index) in report.phases.iter_mut().zip(FIRST_PHASE_POWER..) {
                    phase.import = number(&body[index]);
                }
            }
            // 1 is idle; then charging, waiting for the car, and finished.
            "car" => report.put_flag(Quantity::PluggedIn, payload::either(body, &["2", "3", "4"], &["1"])),
            "eto" => report.put(Quantity::Energy, number(body).map(|watt_hours| watt_hours / 1000.0)),
            name @ ("psm" | "psm/result") => {
                self.phases.hear(name != "psm", body);
                report.phase_setting =
                    self.phases.shown.map(|mode| if mode == THREE_PHASES { 3 } else { u8::from(mode == ONE_PHASE) });
            }
            name => {
                let key = [&mut self.limit, &mut self.force].into_iter().find(|key| name.starts_with(key.name))?;
                key.hear(name.ends_with("/result"), body);
                self.report_setting(&mut report);
            }
        }
        Some(report)
    }

    fn set(&mut self, amperes: f64) -> Vec<Message> {
        let (topic, amperes) = (&self.topic, amperes.floor().max(0.0));
        // A repeat means that what was sent cannot be relied on.
        if self.last_set.replace(amperes) == Some(amperes) {
            (self.limit.sent, self.force.sent) = (None, None);
        }
        if amperes == 0.0 {
            return vec![self.force.write(topic, FORCE_OFF)];
        }
        let changes: Vec<_> =
            self.limit.change(topic, amperes).into_iter().chain(self.force.change(topic, FORCE_ON)).collect();
        if changes.is_empty() { vec![self.limit.write(topic, amperes)] } else { changes }
    }

    fn set_phases(&mut self, phases: Phases) -> Vec<Message> {
        vec![self.phases.write(&self.topic, if phases == Phases::One { ONE_PHASE } else { THREE_PHASES })]
    }

    fn shows_setpoint(&self) -> bool {
        true
    }

    fn modes(&self) -> Value {
        json!({ "amp": self.limit.shown, "frc": self.force.shown, "psm": self.phases.shown })
    }

    fn restore(&mut self, amperes: f64, modes: &Value) -> Vec<Message> {
        let Some(force) = number(&modes["frc"]) else { return self.set(amperes) };
        self.last_set = None;
        let limit = number(&modes["amp"]).map(|limit| self.limit.write(&self.topic, limit));
        let mut messages: Vec<_> = limit.into_iter().chain([self.force.write(&self.topic, force)]).collect();
        if force == FORCE_OFF {
            messages.reverse();
        }
        let found = number(&modes["psm"]).unwrap_or(THREE_PHASES);
        if self.switches_phases && self.phases.shown.into_iter().chain(self.phases.sent).any(|known| known != found) {
            messages.push(self.phases.write(&self.topic, found));
        }
        messages
    }
}

/// Three phases are assumed: on one, the car then draws less than it may, never more.
fn discover(topic: &str, body: &Value, found: &mut Findings) {
    if let Some(base) = topic.strip_suffix("/nrg").filter(|_| body[TOTAL_POWER].is_number()) {
        found.saw(Purpose::Setpoint, ENTRY.name, base).with("unit", "A").with("phases", 3);
    }
}

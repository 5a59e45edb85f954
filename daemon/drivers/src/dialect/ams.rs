//! The AMS reader firmware, for Nordic HAN and P1 ports: its JSON modes and its raw topics.

use mahas_protocol::{Instant, Message};
use serde_json::Value;

use super::{Dialect, Entry, Setup};
use crate::currents::SAME_FRAME;
use crate::device::Quantity;
use crate::payload::{self, number};
use crate::report::{Flows, Report};
use crate::survey::{Findings, Purpose};

pub(super) const ENTRY: Entry = Entry { discover, ..Entry::meter("ams", open) };

fn open(Setup { device, keys, .. }: Setup) -> Box<dyn Dialect> {
    Box::new(Ams { topic: keys.topic, volts: device.volts(), ..Ams::default() })
}

#[derive(Default)]
struct Ams {
    topic: String,
    volts: f64,
    /// Most meters give a phase only as a current. These are in watts.
    currents: [Option<f64>; 3],
    /// When a current came that no total has followed yet.
    frame_began: Option<Instant>,
    has_phase_power: bool,
}

impl Ams {
    fn read_total(&mut self, now: Instant, report: &mut Report, import: Option<f64>, export: Option<f64>) {
        // Short frames have only the import, and the net flow goes one way at a time.
        let export = export.or(import.filter(|&watts| watts > 0.0).map(|_| 0.0));
        report.total = Flows { import, export };
        // The total ends a frame of raw topics, which leaves out the currents that have not changed.
        if self.frame_began.take().is_some_and(|at| now - at < SAME_FRAME) && !self.has_phase_power {
            report.phases = self.currents.map(|import| Flows { import, export: None });
        }
    }

    fn read_current(&mut self, report: &mut Report, phase: usize, amperes: &Value) {
        if let Some(amperes) = number(amperes).filter(|_| !self.has_phase_power) {
            self.currents[phase] = Some(amperes.abs() * self.volts);
            report.phases[phase].import = self.currents[phase];
        }
    }

    fn read_phase_power(&mut self, report: &mut Report, phase: usize, import: &Value, export: &Value) {
        self.has_phase_power |= [import, export].into_iter().any(|watts| number(watts) > Some(0.0));
        if self.has_phase_power {
            report.phases[phase] = Flows { import: number(import), export: number(export) };
        }
    }
}

impl Dialect for Ams {
    fn subscriptions(&self) -> Vec<String> {
        vec![format!("{}/#", self.topic)]
    }

    fn decode(&mut self, now: Instant, message: &Message, body: &Value) -> Option<Report> {
        let mut report = Report::alive();
        let levels: Vec<&str> =
            payload::below(&message.topic, &self.topic).unwrap_or_default().splitn(5, '/').collect();
        let phase = levels.iter().find_map(|level| ["l1", "l2", "l3"].iter().position(|line| line == level));
        match (&levels[..], phase) {
            (["status"], _) => return Some(Report::availability(payload::online(body))),
            (["" | "list1" | "list2" | "list3" | "list4" | "power" | "energy"], _) => {
                let data = body.get("data").unwrap_or(body);
                self.read_total(now, &mut report, number(&data["P"]), number(&data["PO"]));
                report.put(Quantity::Energy, number(&data["tPI"]));
                for phase in 0..3 {
                    let [import, export, current] = ["P", "PO", "I"].map(|name| &data[format!("{name}{}", phase + 1)]);
                    self.read_phase_power(&mut report, phase, import, export);
                    self.read_current(&mut report, phase, current);
                }
            }
            (["meter", "import", "active"], _) => self.read_total(now, &mut report, number(body), None),
            (["meter", "export", "active"], _) => self.read_total(now, &mut report, None, number(body)),
            (["meter", "import", "active", "accumulated"], _) => report.put(Quantity::Energy, number(body)),
            (["meter", "import", _], Some(phase)) => self.read_phase_power(&mut report, phase, body, &Value::Null),
            (["meter", "export", _], Some(phase)) => self.read_phase_power(&mut report, phase, &Value::Null, body),
            (["meter", _, "current"], Some(phase)) => {
                self.read_current(&mut report, phase, body);
                self.frame_began = Some(now);
            }
            _ => return Some(report),
        }
        report.unsigned_phases = !self.has_phase_power;
        Some(report)
    }
}

fn discover(topic: &str, body: &Value, found: &mut Findings) {
    let raw = topic.strip_suffix("/meter/import/active");
    let is_frame = body.get("data").unwrap_or(body)["P"].is_number() && body.get("up").is_some();
    let endings = ["/list1", "/list2", "/list3", "/list4", "/power"];
    let json = is_frame.then(|| endings.iter().find_map(|ending| topic.strip_suffix(ending)).unwrap_or(topic));
    if let Some(base) = raw.or(json) {
        found.saw(Purpose::Mains, ENTRY.name, base);
    }
}

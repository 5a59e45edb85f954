//! The French Linky meter, through Tasmota's Teleinfo or a ZLinky. Its VA are taken as watts, as the contract counts them.

use std::time::Duration;

use mahas_protocol::{Instant, Invalid, Message};
use serde_json::Value;

use super::repeats::Repeats;
use super::{Dialect, Entry, Mqtt, Setup};
use crate::device::{Device, Quantity, Role};
use crate::payload::{self, number};
use crate::phrases::Advice;
use crate::report::Report;

pub(super) const ENTRY: Entry = Entry {
    // Its client is a Tasmota or a Zigbee bridge.
    publishes: |client, agent| [(super::tasmota::ENTRY.publishes)(client, agent), vec![format!("{client}/#")]].concat(),
    check,
    ..Entry::meter("linky", |Setup { device, keys, .. }| {
        Box::new(Linky { topic: keys.topic, volts: device.volts(), repeats: Repeats::default() })
    })
};

/// Teleinfo sends its readings only each `TelePeriod`, by default five minutes.
const POLL: Duration = Duration::from_secs(15);

fn check(keys: &Mqtt, device: &Device, role: Role) -> Result<(), Invalid> {
    super::check_preset(keys, device, role)?;
    let problem = "give the whole topic, as in \"tele/linky/SENSOR\" or \"zigbee2mqtt/linky\"";
    Invalid::unless(keys.topic.contains('/'), "topic", problem)
}

struct Linky {
    topic: String,
    volts: f64,
    repeats: Repeats,
}

impl Linky {
    fn availability_topic(&self) -> String {
        let topic = &self.topic;
        topic.strip_suffix("/SENSOR").map_or_else(|| format!("{topic}/availability"), |base| format!("{base}/LWT"))
    }

    /// On a Tasmota, the start of its topics with another prefix than `tele`.
    fn with_prefix(&self, prefix: &str) -> Option<String> {
        let mut levels: Vec<&str> = self.topic.strip_suffix("/SENSOR")?.split('/').collect();
        *levels.iter_mut().find(|level| **level == "tele")? = prefix;
        Some(levels.join("/"))
    }

    fn answer_topic(&self) -> Option<String> {
        self.with_prefix("stat").map(|base| format!("{base}/STATUS10"))
    }

    /// Historic mode and standard mode have different labels for the same things.
    fn read_teleinfo(&self, report: &mut Report, frame: &Value) {
        report.put(Quantity::Power, number(&frame["PAPP"]).or(number(&frame["SINSTS"])));
        report.total.export = number(&frame["SINSTI"]);
        report.put(Quantity::Energy, number(&frame["EAST"]).or(number(&frame["BASE"])).map(|wh| wh / 1000.0));
        for (phase, line) in report.phases.iter_mut().zip(1..) {
            let from_current = number(&frame[format!("IINST{line}")]).map(|amperes| amperes * self.volts);
            phase.import = number(&frame[format!("SINSTS{line}")]).or(from_current);
            report.unsigned_phases |= from_current.is_some() && phase.import == from_current;
        }
    }

    /// Its `active_power` is a slow average, and of no use here.
    fn read_zlinky(&mut self, report: &mut Report, body: &Value) {
        let all =
            |keys: [&str; 3]| Some(keys.map(|key| number(&body[key]))).filter(|each| each.iter().all(Option::is_some));
        let powers = all(["apparent_power", "apparent_power_ph_b", "apparent_power_ph_c"]);
        let currents = all(["rms_current", "rms_current_ph_b", "rms_current_ph_c"]);
        let first = number(&body["apparent_power"]);
        let total = number(&body["total_apparent_power"]).or(powers.map_or(first, |each| each.into_iter().sum()));
        report.put(Quantity::Power, total);
        report.total.export = number(&body["injected_v_a"]);
        report.put(Quantity::Energy, number(&body["current_summ_delivered"]).filter(|&kwh| kwh > 0.0));
        report.unsigned_phases = powers.is_none();
        let from_currents = currents.map(|each| each.map(|amperes| amperes.map(|amperes| amperes * self.volts)));
        for (phase, watts) in report.phases.iter_mut().zip(powers.or(from_currents).unwrap_or_default()) {
            phase.import = watts;
        }
        self.repeats.drop_old_power(report, body);
    }
}

impl Dialect for Linky {
    fn subscriptions(&self) -> Vec<String> {
        [self.topic.clone(), self.availability_topic()].into_iter().chain(self.answer_topic()).collect()
    }

    fn command_filters(&self) -> Vec<String> {
        self.with_prefix("cmnd").map(|base| format!("{base}/#")).into_iter().collect()
    }

    fn greet(&mut self) -> Vec<Message> {
        self.ask_reading().into_iter().collect()
    }

    fn ask_reading(&mut self) -> Option<Message> {
        self.with_prefix("cmnd").map(|base| Message::new(format!("{base}/STATUS"), "10"))
    }

    fn poll_period(&self) -> Option<Duration> {
        self.answer_topic().map(|_| POLL)
    }

    fn speed_advice(&self) -> Option<Advice> {
        (!self.topic.ends_with("/SENSOR")).then_some(Advice::SpeedUpLinky)
    }

    fn decode(&mut self, _now: Instant, message: &Message, body: &Value) -> Option<Report> {
        if message.topic == self.availability_topic() {
            return Some(Report::availability(payload::online(body.get("state").unwrap_or(body))));
        }
        let (mut report, body) = (Report::alive(), body.get("StatusSNS").unwrap_or(body));
        report.tariff = super::linky_tariff::read(body.get("TIC").unwrap_or(body));
        match (body.get("TIC"), body.get("ENERGY")) {
            (Some(frame), _) => self.read_teleinfo(&mut report, frame),
            (None, Some(energy)) => report.put(Quantity::Power, number(&energy["Power"])),
            (None, None) => self.read_zlinky(&mut report, body),
        }
        Some(report)
    }
}

//! DSMR-reader, for Dutch and Belgian meters: its JSON telegram, or its split topics.

use std::time::Duration;

use jiff::Timestamp;
use mahas_protocol::{Instant, Message};
use serde_json::Value;

use super::{Dialect, Entry, Setup};
use crate::device::Quantity;
use crate::payload::{self, number};
use crate::report::Report;
use crate::survey::{Findings, Purpose};

pub(super) const ENTRY: Entry = Entry {
    discover,
    ..Entry::meter("dsmr-reader", |Setup { keys, .. }| {
        Box::new(Dsmr { topic: keys.topic, tariffs_kwh: [None; 2], least_lag: None, late_since: None })
    })
};

/// It queues what it cannot send, so a telegram this much later than usual is history.
const LATE_BY: Duration = Duration::from_secs(30);
/// A queue would have drained by now, so it was a clock that moved.
const LONGEST_QUEUE: Duration = Duration::from_secs(300);

struct Dsmr {
    topic: String,
    tariffs_kwh: [Option<f64>; 2],
    /// Our clock less the meter's, which may be minutes off, for the promptest telegram.
    least_lag: Option<f64>,
    late_since: Option<Instant>,
}

impl Dsmr {
    fn read(&mut self, now: Instant, report: &mut Report, key: &str, value: &Value) {
        let watts = number(value).map(|kilowatts| kilowatts * 1000.0);
        match key {
            "electricity_currently_delivered" => report.total.import = watts,
            "electricity_currently_returned" => report.total.export = watts,
            "phase_currently_delivered_l1" => report.phases[0].import = watts,
            "phase_currently_delivered_l2" => report.phases[1].import = watts,
            "phase_currently_delivered_l3" => report.phases[2].import = watts,
            "phase_currently_returned_l1" => report.phases[0].export = watts,
            "phase_currently_returned_l2" => report.phases[1].export = watts,
            "phase_currently_returned_l3" => report.phases[2].export = watts,
            "electricity_delivered_1" => self.tariffs_kwh[0] = number(value),
            "electricity_delivered_2" => {
                self.tariffs_kwh[1] = number(value);
                report.put(Quantity::Energy, self.tariffs_kwh.into_iter().sum());
            }
            "timestamp" => self.judge_age(now, value),
            _ => {}
        }
    }

    fn judge_age(&mut self, now: Instant, stamp: &Value) {
        let Some(stamp) = stamp.as_str().and_then(|text| text.parse::<Timestamp>().ok()) else { return };
        let lag = (now - Instant::START).as_secs_f64() - stamp.as_second() as f64;
        let clock_moved = self.late_since.is_some_and(|since| now - since > LONGEST_QUEUE);
        let least = self.least_lag.filter(|_| !clock_moved).map_or(lag, |least| least.min(lag));
        self.least_lag = Some(least);
        self.late_since = (lag - least > LATE_BY.as_secs_f64()).then(|| self.late_since.unwrap_or(now));
    }
}

impl Dialect for Dsmr {
    fn subscriptions(&self) -> Vec<String> {
        vec![self.topic.clone(), format!("{}/+", self.topic)]
    }

    fn decode(&mut self, now: Instant, message: &Message, body: &Value) -> Option<Report> {
        let mut report = Report::alive();
        match payload::below(&message.topic, &self.topic) {
            Some(key) => self.read(now, &mut report, key, body),
            None => body.as_object()?.iter().for_each(|(key, value)| self.read(now, &mut report, key, value)),
        }
        report.cached = self.late_since.is_some();
        Some(report)
    }
}

fn discover(topic: &str, body: &Value, found: &mut Findings) {
    let split = topic.strip_suffix("/electricity_currently_delivered");
    if let Some(base) = split.or(body.get("electricity_currently_delivered").map(|_| topic)) {
        found.saw(Purpose::Mains, ENTRY.name, base).of_client(base.split('/').next().unwrap_or(base));
    }
}

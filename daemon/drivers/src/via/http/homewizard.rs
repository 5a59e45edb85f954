//! HomeWizard's P1 meter, kWh meters and Energy Socket, by version 1 of their local API.

use std::time::Duration;

use mahas_protocol::{Instant, Invalid, Message};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Answer, KIND, Server, check_poll, names, put_phases};
use crate::device::{Device, Keys, Quantity, Role};
use crate::dialect::{Dialect, Setup, Timer};
use crate::payload::number;
use crate::report::Report;
use crate::via::Entry;

pub(super) const NAME: &str = "homewizard";
pub(in crate::via) const ENTRY: Entry = Entry::of::<Settings>(KIND, |table| names(table, NAME));

const DATA: &str = "/api/v1/data";
const STATE: &str = "/api/v1/state";
/// Meters before DSMR 5 send a telegram this often, and the API repeats the last one meanwhile.
const SLOWEST_TELEGRAMS: Duration = Duration::from_secs(10);
/// The counters step by 1 Wh. If they stand still through more than this, the telegrams have stopped.
const MOST_UNCOUNTED_WH: f64 = 3.0;

/// # HomeWizard over HTTP
///
/// Turn on the local API in its app; version 1 is used. It has no dead-man timer.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "HomeWizardDevice")]
struct Settings {
    /// `homewizard`.
    dialect: String,
    /// From 0.1 to 600. Default: 1 for the mains, else 5.
    poll_s: Option<f64>,
}

impl Keys for Settings {
    fn dialect(&self) -> &'static str {
        NAME
    }

    fn place(&self) -> String {
        NAME.into()
    }

    fn check(&self, device: &Device, _role: Role) -> Result<(), Invalid> {
        Invalid::unless(device.unit.is_none(), "unit", "homewizard knows its own units")?;
        check_poll(self.poll_s)
    }

    fn open(&self, setup: Setup<()>) -> Box<dyn Dialect> {
        Box::new(HomeWizard { server: Server::new(&setup, self.poll_s), setup, last: None })
    }

    fn roles(&self) -> &'static [Role] {
        &[Role::Switch, Role::Meter]
    }

    fn timer_advice(&self) -> &'static str {
        "an Energy Socket has none"
    }
}

struct Measurement {
    values: Map<String, Value>,
    first_seen: Instant,
    last_taken: Instant,
}

struct HomeWizard {
    setup: Setup<()>,
    server: Server,
    last: Option<Measurement>,
}

impl HomeWizard {
    /// The API gives no time of measurement, so an answer that differs in nothing is mostly the old one.
    fn is_new(&mut self, now: Instant, data: &Value, watts: f64) -> bool {
        let mut values = data.as_object().cloned().unwrap_or_default();
        values.retain(|key, _| key.starts_with("active_") || key.starts_with("total_power_"));
        let Some(last) = self.last.as_mut().filter(|last| last.values == values) else {
            self.last = Some(Measurement { values, first_seen: now, last_taken: now });
            return true;
        };
        let uncounted_wh = watts.abs() * (now - last.first_seen).as_secs_f64() / 3600.0;
        let is_new = now - last.last_taken >= SLOWEST_TELEGRAMS && uncounted_wh < MOST_UNCOUNTED_WH;
        if is_new {
            last.last_taken = now;
        }
        is_new
    }

    fn read_data(&mut self, now: Instant, report: &mut Report, data: &Value) {
        let Some(watts) = number(&data["active_power_w"]).filter(|&watts| self.is_new(now, data, watts)) else {
            return;
        };
        report.put(Quantity::Power, Some(watts));
        // Early firmware has only the counters of each tariff.
        let tariffs = (1..=4).filter_map(|tariff| number(&data[format!("total_power_import_t{tariff}_kwh")]));
        report.put(Quantity::Energy, number(&data["total_power_import_kwh"]).or(tariffs.reduce(|sum, kwh| sum + kwh)));
        put_phases(report, |phase| number(&data[format!("active_power_l{phase}_w")]));
    }
}

impl Dialect for HomeWizard {
    fn subscriptions(&self) -> Vec<String> {
        self.server.route.filters()
    }

    fn decode(&mut self, now: Instant, message: &Message, body: &Value) -> Option<Report> {
        let Answer { request, body, .. } = self.server.answer(message, body).filter(|one| one.body.is_object())?;
        let mut report = Report::alive();
        if request["path"] == DATA {
            self.read_data(now, &mut report, &body);
        } else if request["method"] == "GET" {
            report.on = body["power_on"].as_bool();
        }
        Some(report)
    }

    fn greet(&mut self) -> Vec<Message> {
        let state = (self.setup.role == Role::Switch).then_some(STATE);
        state.into_iter().chain([DATA]).map(|path| self.server.get(path)).collect()
    }

    fn refresh_period(&self) -> Option<Duration> {
        Some(self.server.period)
    }

    fn answers(&self) -> bool {
        true
    }

    fn ask_state(&mut self) -> Option<Message> {
        Some(self.server.get(STATE))
    }

    fn ask_reading(&mut self) -> Option<Message> {
        Some(self.server.get(DATA))
    }

    /// The command's own reply repeats the request, which proves nothing of a socket that is locked.
    fn switch(&mut self, _now: Instant, on: bool) -> Vec<Message> {
        let command = json!({ "method": "PUT", "path": STATE, "body": { "power_on": on } });
        vec![self.server.route.command(&command), self.server.get(STATE)]
    }

    fn timer(&self) -> Timer {
        self.setup.timer_or(Timer::None)
    }
}

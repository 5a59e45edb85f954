//! The Fronius Solar API, which only reads: the grid meter, the panels or the battery.

use std::time::Duration;

use mahas_protocol::device::Flow;
use mahas_protocol::{Instant, Invalid, Message};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Answer, KIND, Server, check_poll, names, put_phases};
use crate::device::{Device, Keys, Quantity, Role};
use crate::dialect::{Dialect, Setup};
use crate::payload::{self, number};
use crate::report::Report;
use crate::via::Entry;

pub(super) const NAME: &str = "fronius";
pub(in crate::via) const ENTRY: Entry = Entry::of::<Settings>(KIND, |table| names(table, NAME));

pub(super) const POWER_FLOW: &str = "/solar_api/v1/GetPowerFlowRealtimeData.fcgi";
const METERS: &str = "/solar_api/v1/GetMeterRealtimeData.cgi?Scope=System";
/// A Datamanager is slow, and easily overloaded.
const USUAL_POLL: Duration = Duration::from_secs(4);
const AT_FEED_IN_POINT: f64 = 0.0;

/// # Fronius over HTTP
///
/// The Solar API only reads, and on a GEN24 must be turned on. As a sensor it gives the battery's charge.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "FroniusDevice")]
struct Settings {
    /// `fronius`.
    dialect: String,
    /// Default: by the agent's kind.
    channel: Option<Channel>,
    /// From 0.1 to 600. Default: 1 for the mains, 30 for a sensor, else 4.
    poll_s: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "FroniusChannel")]
enum Channel {
    Grid,
    Solar,
    Battery,
}

impl Keys for Settings {
    fn dialect(&self) -> &'static str {
        NAME
    }

    fn place(&self) -> String {
        self.channel.map_or_else(|| NAME.to_owned(), |channel| format!("{NAME} {channel:?}").to_lowercase())
    }

    fn check(&self, device: &Device, role: Role) -> Result<(), Invalid> {
        Invalid::unless(device.unit.is_none(), "unit", "fronius knows its own units")?;
        let senses = role == Role::Meter || self.channel.is_none_or(|channel| channel == Channel::Battery);
        Invalid::unless(senses, "channel", "as a sensor it gives the battery's charge")?;
        check_poll(self.poll_s)
    }

    fn open(&self, setup: Setup<()>) -> Box<dyn Dialect> {
        let channel = self.channel.unwrap_or(match setup.equipment.map(|equipment| equipment.flow) {
            _ if setup.role == Role::Sensor => Channel::Battery,
            Some(Flow::Storage) => Channel::Battery,
            Some(Flow::Generator) => Channel::Solar,
            Some(Flow::Load) | None => Channel::Grid,
        });
        let server =
            Server::new(&setup, self.poll_s.or((setup.role == Role::Meter).then_some(USUAL_POLL.as_secs_f64())));
        Box::new(Fronius { server, channel, asks_meters: channel == Channel::Grid, measured_at: None })
    }

    fn roles(&self) -> &'static [Role] {
        &[Role::Meter, Role::Sensor]
    }
}

struct Fronius {
    server: Server,
    channel: Channel,
    /// Only a meter at the feed-in point gives the grid's phases. With one elsewhere, the inverter works out a total.
    asks_meters: bool,
    measured_at: Option<(f64, Value)>,
}

impl Fronius {
    fn read_meters(&mut self, report: &mut Report, meters: &Value) {
        let mut meters = meters.as_object().into_iter().flatten().map(|(_, meter)| meter).peekable();
        let has_any = meters.peek().is_some();
        let Some(meter) = meters.find(|meter| number(&meter["Meter_Location_Current"]) == Some(AT_FEED_IN_POINT))
        else {
            // An inverter that is starting lists none at all.
            self.asks_meters = !has_any;
            return;
        };
        let power = &meter["PowerReal_P_Sum"];
        let stamp = number(&meter["TimeStamp"]).map(|time| (time, power.clone()));
        if meter["Visible"] == 0 || stamp.is_some() && std::mem::replace(&mut self.measured_at, stamp.clone()) == stamp
        {
            return;
        }
        report.put(Quantity::Power, number(power));
        report.put(Quantity::Energy, kwh(&meter["EnergyReal_WAC_Sum_Consumed"]));
        put_phases(report, |phase| number(&meter[format!("PowerReal_P_Phase_{phase}")]));
    }

    /// The power of panels or a battery is null while they are idle. That of the grid is null without a meter.
    fn read_flow(&self, report: &mut Report, data: &Value) {
        let site = &data["Site"];
        let or_idle = |key: &str| site.get(key).map(|power| number(power).unwrap_or(0.0));
        match self.channel {
            Channel::Grid => report.put(Quantity::Power, number(&site["P_Grid"])),
            Channel::Solar => {
                report.put(Quantity::Power, or_idle("P_PV"));
                report.put(Quantity::Energy, kwh(&site["E_Total"]));
            }
            Channel::Battery => {
                let charge = charge(data);
                report.put(Quantity::Charge, charge);
                // Fronius counts a discharge as positive.
                report.put(Quantity::Power, charge.and(or_idle("P_Akku")).map(|watts| 0.0 - watts));
            }
        }
    }
}

pub(super) fn charge(data: &Value) -> Option<f64> {
    data["Inverters"].as_object()?.values().find_map(|inverter| number(&inverter["SOC"]))
}

fn kwh(watt_hours: &Value) -> Option<f64> {
    number(watt_hours).map(|watt_hours| watt_hours / 1000.0)
}

impl Dialect for Fronius {
    fn subscriptions(&self) -> Vec<String> {
        self.server.route.filters()
    }

    fn decode(&mut self, _now: Instant, message: &Message, body: &Value) -> Option<Report> {
        let Answer { request, body, .. } = self.server.answer(message, body)?;
        let (status, data, mut report) = (&body["Head"]["Status"], &body["Body"]["Data"], Report::alive());
        if status["Code"] != 0 {
            let reason = payload::clipped(status["Reason"].as_str().unwrap_or("it is not the Solar API"));
            return Some(Report { fault: Some(format!("no reading: {reason}")), ..Report::availability(Some(false)) });
        }
        if request["path"] == METERS {
            self.read_meters(&mut report, data)
        } else {
            self.read_flow(&mut report, data)
        }
        Some(report)
    }

    fn greet(&mut self) -> Vec<Message> {
        vec![self.server.get(if self.asks_meters { METERS } else { POWER_FLOW })]
    }

    fn refresh_period(&self) -> Option<Duration> {
        Some(self.server.period)
    }
}

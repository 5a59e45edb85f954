//! Shelly Gen2 and later: Plus, Pro, Mini, Gen3 and Gen4.

mod discovery;

use std::time::Duration;

use mahas_protocol::device::Fallback;
use mahas_protocol::{Instant, Invalid, Message};
use serde_json::{Value, json};

use super::{Dialect, Entry, Mqtt, Setup, Timer};
use crate::device::{Device, Quantity, Role, Unit};
use crate::payload::{self, json_number, number};
use crate::power::Counters;
use crate::report::{Cause, Report};

pub(super) const ENTRY: Entry = Entry {
    discover: discovery::discover,
    publishes: discovery::publishes,
    connecting: "on its web page, under Settings, MQTT: enable, server {host}:{port}, username {user}, password {password}",
    usual_channel: Some("0"),
    timer_advice: "leave out timer",
    check,
    ..Entry::new("shelly", |setup| Box::new(Shelly::new(setup)))
};

/// Some firmware publishes the old `output` under `status/` right after switching.
const STATUS_LAG: Duration = Duration::from_secs(3);
/// It reports changes by itself.
const POLL: Duration = Duration::from_secs(100);
const PROTECTIONS: [&str; 5] = ["overpower", "overtemp", "overvoltage", "undervoltage", "overcurrent"];
/// Components on an add-on count from here. Its first probe needs no channel, but its relay is not the one commanded.
const FIRST_ADD_ON: u8 = 100;

fn check(keys: &Mqtt, device: &Device, role: Role) -> Result<(), Invalid> {
    keys.check_channel(0)?;
    let dims = role != Role::Setpoint || device.unit == Some(Unit::Percent);
    Invalid::unless(dims, "dialect", "a shelly set-point is a dimmer, and needs unit = \"%\"")
}

/// A reply names neither its method nor its component, so the request's id does.
#[derive(Clone, Copy)]
enum Request {
    Everything = 1,
    Main = 2,
    /// The relay's status right after a command with a timer.
    Timer = 3,
    Command = 4,
}

struct Shelly {
    setup: Setup,
    source: String,
    /// The method and component that give the power or state, once known.
    main: Option<(&'static str, String)>,
    switched_at: Option<Instant>,
    timer: Timer,
    timer_started: Option<f64>,
    tripped: bool,
    clamps: Counters,
    /// A dimmer keeps its brightness while it is off, and a notice has only what changed.
    dimmer: (Option<bool>, Option<f64>),
}

impl Shelly {
    fn new(setup: Setup) -> Self {
        let channel = setup.keys.channel_number().unwrap_or(0);
        let main = match setup.role {
            Role::Switch => Some(("Switch.GetStatus", format!("switch:{channel}"))),
            Role::Setpoint => Some(("Light.GetStatus", format!("light:{channel}"))),
            Role::Sensor | Role::Meter => None,
        };
        let source = format!("mahas-rpc/{}", setup.agent);
        Self {
            setup,
            source,
            main,
            switched_at: None,
            timer: Timer::Unproven,
            timer_started: None,
            tripped: false,
            clamps: Counters::default(),
            dimmer: (None, None),
        }
    }

    fn channel(&self) -> u8 {
        self.setup.keys.channel_number().unwrap_or(0)
    }

    fn id(&self, request: Request) -> u32 {
        self.setup.seat * 10 + request as u32
    }

    fn call(&self, request: Request, method: &str, params: Value) -> Message {
        let body = json!({ "id": self.id(request), "src": self.source, "method": method, "params": params });
        Message::json(format!("{}/rpc", self.setup.keys.topic), &body)
    }

    fn read_reply(&mut self, body: &Value) -> Option<Report> {
        let requests = [Request::Everything, Request::Main, Request::Timer, Request::Command];
        let request = requests.into_iter().find(|&request| body["id"] == self.id(request))?;
        let (mut report, result) = (Report::alive(), &body["result"]);
        match request {
            Request::Everything => self.read_all(&mut report, result),
            Request::Main | Request::Timer => self.read(&mut report, &self.main.clone()?.1, result),
            Request::Command => {
                report.verdict = Some(body["error"]["message"].as_str().map(payload::clipped).map_or(Ok(()), Err))
            }
        }
        if matches!(request, Request::Timer) && report.on.is_some_and(|on| self.setup.needs_timer(on)) {
            self.timer = Timer::proven(result["timer_started_at"].is_number());
        }
        Some(report)
    }

    fn read_all(&mut self, report: &mut Report, components: &Value) {
        for (name, status) in components.as_object().into_iter().flatten() {
            self.read(report, name, status);
        }
    }

    fn read(&mut self, report: &mut Report, component: &str, status: &Value) {
        let Some((kind, Ok(index))) = component.split_once(':').map(|(kind, index)| (kind, index.parse::<u8>())) else {
            return;
        };
        let whole = self.setup.keys.channel.is_none();
        let ours = index == self.channel() || (whole && index == FIRST_ADD_ON && kind != "switch");
        if kind == "switch" && ours {
            self.read_relay(report, status);
        }
        if kind == "light" && ours {
            self.dimmer =
                (status["output"].as_bool().or(self.dimmer.0), number(&status["brightness"]).or(self.dimmer.1));
            report.setpoint = self.dimmer.0.and_then(|on| if on { self.dimmer.1 } else { Some(0.0) });
        }
        if let Some(field) = self.setup.picked_field() {
            if ours {
                self.setup.put_picked(report, payload::at(status, field));
            }
            return;
        }
        let kwh = |watt_hours: &Value| number(watt_hours).map(|watt_hours| watt_hours / 1000.0);
        let is_meter = self.setup.role == Role::Meter;
        match kind {
            // Without a channel, each clamp is a phase.
            "em1" if is_meter && whole && index < 3 => {
                report.phases[usize::from(index)].import = number(&status["act_power"]);
                self.clamps.saw_power();
            }
            "em1data" if is_meter && whole => {
                report.values.retain(|(quantity, _)| *quantity != Quantity::Energy);
                report.put(Quantity::Energy, self.clamps.add(index, kwh(&status["total_act_energy"])));
            }
            _ if !ours => {}
            "switch" | "light" | "pm1" => {
                report.put(Quantity::Power, number(&status["apower"]));
                report.put(Quantity::Energy, kwh(&status["aenergy"]["total"]));
            }
            "em" if is_meter => {
                report.put(Quantity::Power, number(&status["total_act_power"]));
                if report.has_power() {
                    for (phase, key) in report.phases.iter_mut().zip(["a_act_power", "b_act_power", "c_act_power"]) {
                        phase.import = number(&status[key]);
                    }
                }
            }
            "emdata" if is_meter => report.put(Quantity::Energy, kwh(&status["total_act"])),
            "em1" if is_meter => report.put(Quantity::Power, number(&status["act_power"])),
            "em1data" if is_meter => report.put(Quantity::Energy, kwh(&status["total_act_energy"])),
            "temperature" => report.put(Quantity::Temperature, number(&status["tC"])),
            "humidity" => report.put(Quantity::Humidity, number(&status["rh"])),
            "illuminance" => report.put(Quantity::Illuminance, number(&status["lux"])),
            _ => {}
        }
        let method = match kind {
            "em" => "EM.GetStatus",
            "em1" if !whole => "EM1.GetStatus",
            "pm1" => "PM1.GetStatus",
            "switch" => "Switch.GetStatus",
            _ => return,
        };
        if ours && report.total.import.is_some() {
            self.main.get_or_insert_with(|| (method, component.to_owned()));
        }
    }

    fn read_relay(&mut self, report: &mut Report, status: &Value) {
        report.on = status["output"].as_bool();
        let started = number(&status["timer_started_at"]);
        report.timer_wound = started.is_some_and(|at| self.timer_started.replace(at) != Some(at));
        let source = &status["source"];
        let mut reasons = status["errors"].as_array().into_iter().flatten().chain([source]);
        let tripped = reasons.any(|reason| PROTECTIONS.iter().any(|protection| reason == protection));
        if tripped && !self.tripped && report.on != Some(true) {
            report.cause = Some(Cause::Protection);
        } else if source == "timer" || source == "init" {
            report.cause = Some(Cause::Itself);
        }
        // The error stays in the status until the relay closes again.
        self.tripped = (self.tripped || tripped) && report.on != Some(true);
    }
}

impl Dialect for Shelly {
    fn subscriptions(&self) -> Vec<String> {
        let own = ["online", "events/rpc", "status/+"].map(|rest| format!("{}/{rest}", self.setup.keys.topic));
        own.into_iter().chain([format!("{}/rpc", self.source)]).collect()
    }

    fn command_filters(&self) -> Vec<String> {
        ["rpc", "command/#"].map(|rest| format!("{}/{rest}", self.setup.keys.topic)).into()
    }

    fn decode(&mut self, now: Instant, message: &Message, body: &Value) -> Option<Report> {
        if payload::below(&message.topic, &self.source) == Some("rpc") {
            return self.read_reply(body);
        }
        let mut report = Report::alive();
        match payload::below(&message.topic, &self.setup.keys.topic)? {
            "online" => return Some(Report::availability(payload::online(body))),
            "events/rpc" if body["method"] == "NotifyStatus" || body["method"] == "NotifyFullStatus" => {
                self.read_all(&mut report, &body["params"]);
                self.switched_at = report.on.map(|_| now).or(self.switched_at);
            }
            "events/rpc" => {}
            rest => {
                self.read(&mut report, rest.strip_prefix("status/")?, body);
                report.on.take_if(|_| self.switched_at.is_some_and(|at| now - at < STATUS_LAG));
            }
        }
        Some(report)
    }

    fn greet(&mut self) -> Vec<Message> {
        vec![self.call(Request::Everything, "Shelly.GetStatus", json!({}))]
    }

    fn answers(&self) -> bool {
        true
    }

    fn ask_state(&mut self) -> Option<Message> {
        self.ask_reading()
    }

    fn ask_reading(&mut self) -> Option<Message> {
        match &self.main {
            Some((method, _)) => Some(self.call(Request::Main, method, json!({ "id": self.channel() }))),
            None => self.greet().pop(),
        }
    }

    fn poll_period(&self) -> Option<Duration> {
        Some(POLL)
    }

    fn switch(&mut self, now: Instant, on: bool) -> Vec<Message> {
        self.switched_at = Some(now);
        let timed = self.setup.needs_timer(on) && self.setup.device.timer.is_none();
        let mut params = json!({ "id": self.channel(), "on": on });
        if timed {
            params["toggle_after"] = self.setup.deadman.as_secs().into();
        }
        // The command's own reply gives only the state before it.
        vec![
            self.call(Request::Command, "Switch.Set", params),
            self.call(Request::Main, "Switch.GetStatus", json!({ "id": self.channel() })),
        ]
    }

    fn timer(&self) -> Timer {
        self.setup.timer_or(self.timer)
    }

    fn ask_timer(&mut self) -> Option<Message> {
        let ask = self.call(Request::Timer, "Switch.GetStatus", json!({ "id": self.channel() }));
        self.setup.device.timer.is_none().then_some(ask)
    }

    fn shows_setpoint(&self) -> bool {
        true
    }

    fn fall_to(&mut self, fallback: Fallback) {
        self.setup.fallback = fallback;
    }

    fn may_sleep(&self) -> bool {
        self.setup.role == Role::Sensor
    }

    fn set(&mut self, percent: f64) -> Vec<Message> {
        let mut params = json!({ "id": self.channel(), "on": percent >= 1.0 });
        if percent >= 1.0 {
            params["brightness"] = json_number(percent.floor());
        }
        vec![self.call(Request::Command, "Light.Set", params)]
    }
}

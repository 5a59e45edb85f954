//! First-generation Shelly devices. Over HTTP, unlike MQTT, a command can carry a timer.

use std::time::Duration;

use mahas_protocol::device::Fallback;
use mahas_protocol::{Instant, Invalid, Message};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Answer, KIND, Server, check_poll, get, names};
use crate::device::{Device, Keys, Quantity, Role, Unit};
use crate::dialect::shelly_gen1::WATT_MINUTES_PER_KWH;
use crate::dialect::{Dialect, Setup, Timer};
use crate::payload::number;
use crate::report::{Cause, Report};
use crate::via::Entry;

pub(super) const NAME: &str = "shelly-gen1";
pub(in crate::via) const ENTRY: Entry = Entry::of::<Settings>(KIND, |table| names(table, NAME));

pub(super) const STATUS: &str = "/status";

/// # Shelly Gen1 over HTTP
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ShellyGen1Device")]
struct Settings {
    /// `shelly-gen1`.
    dialect: String,
    /// From 0.
    channel: Option<u8>,
    /// From 0.1 to 600. Default: 1 for the mains, 30 for a sensor, else 5.
    poll_s: Option<f64>,
}

impl Keys for Settings {
    fn dialect(&self) -> &'static str {
        NAME
    }

    fn place(&self) -> String {
        self.channel
            .filter(|&channel| channel > 0)
            .map_or_else(|| NAME.to_owned(), |channel| format!("{NAME} {channel}"))
    }

    fn check(&self, device: &Device, role: Role) -> Result<(), Invalid> {
        Invalid::unless(device.unit == self.usual_unit(role), "unit", "it knows its own units; a dimmer takes %")?;
        check_poll(self.poll_s)
    }

    fn open(&self, setup: Setup<()>) -> Box<dyn Dialect> {
        let server = Server::new(&setup, self.poll_s);
        Box::new(Gen1 { setup: setup.with(self.clone()), server, timer: Timer::Unproven, tripped: false })
    }

    fn usual_unit(&self, role: Role) -> Option<Unit> {
        (role == Role::Setpoint).then_some(Unit::Percent)
    }

    fn timer_advice(&self) -> &'static str {
        "leave out timer"
    }
}

struct Gen1 {
    setup: Setup<Settings>,
    server: Server,
    timer: Timer,
    tripped: bool,
}

impl Gen1 {
    fn channel(&self) -> usize {
        self.setup.keys.channel.unwrap_or(0).into()
    }

    /// A Plug S or 1PM tells of its heat in `whole`, and a 2.5 in each output.
    fn read_output(&mut self, report: &mut Report, output: &Value, whole: &Value) {
        let on = output["ison"].as_bool();
        if self.setup.role == Role::Setpoint {
            report.setpoint = on.and_then(|on| if on { number(&output["brightness"]) } else { Some(0.0) });
            return;
        }
        let tripped = output["overpower"] == true || [output, whole].iter().any(|part| part["overtemperature"] == true);
        if tripped && !std::mem::replace(&mut self.tripped, tripped) {
            report.cause = Some(Cause::Protection);
        } else if output["source"] == "timer" {
            report.cause = Some(Cause::Itself);
        }
        self.tripped = tripped;
        report.on = on;
        report.timer_wound = output["has_timer"] == true
            && number(&output["timer_remaining"]) >= Some(self.setup.nearly_whole_timer_s());
    }

    fn read_meters(&self, report: &mut Report, status: &Value) {
        let valid = |meter: &Value, key: &str| number(&meter[key]).filter(|_| meter["is_valid"] != false);
        // A Shelly 1 has no counter, and gives as its power a constant that its owner has typed in.
        let meter = &status["meters"][self.channel()];
        if meter.get("total").is_some() {
            report.put(Quantity::Power, valid(meter, "power"));
            report.put(Quantity::Energy, valid(meter, "total").map(|total| total / WATT_MINUTES_PER_KWH));
        }
        let Some(clamps) = status["emeters"].as_array().filter(|_| self.setup.role == Role::Meter) else { return };
        let is_whole = self.setup.keys.channel.is_none();
        let ours = || clamps.iter().enumerate().filter(|(index, _)| is_whole || *index == self.channel());
        let sum = |key| ours().next().and(ours().map(|(_, clamp)| valid(clamp, key)).sum::<Option<f64>>());
        report.put(Quantity::Power, sum("power"));
        report.put(Quantity::Energy, sum("total").map(|watt_hours| watt_hours / 1000.0));
        if is_whole && report.has_power() {
            report.phases.iter_mut().zip(clamps).for_each(|(phase, clamp)| phase.import = valid(clamp, "power"));
        }
    }

    fn read_probes(&self, report: &mut Report, status: &Value) {
        let add_on = |name: &str, key: &str| number(&status[name][self.channel().to_string()][key]);
        report.put(Quantity::Temperature, add_on("ext_temperature", "tC"));
        report.put(Quantity::Humidity, add_on("ext_humidity", "hum"));
        // Beside no humidity, `tmp` is the device's own heat.
        if status["hum"]["is_valid"] == true {
            report.put(Quantity::Temperature, number(&status["tmp"]["tC"]));
            report.put(Quantity::Humidity, number(&status["hum"]["value"]));
        }
    }

    fn runs_timer(&self, on: bool) -> bool {
        self.setup.needs_timer(on) && self.setup.device.timer.is_none()
    }
}

impl Dialect for Gen1 {
    fn subscriptions(&self) -> Vec<String> {
        self.server.route.filters()
    }

    fn decode(&mut self, now: Instant, message: &Message, body: &Value) -> Option<Report> {
        let Answer { request, is_command, body } =
            self.server.answer(message, body).filter(|one| one.body.is_object())?;
        let mut report = Report::alive();
        if is_command {
            self.read_output(&mut report, &body, &body);
            report.verdict = Some(Ok(()));
            let was_timed = request["path"].as_str().is_some_and(|path| path.contains("&timer="));
            if was_timed && report.on.is_some_and(|on| self.runs_timer(on)) {
                report.timer_wound = body["has_timer"] == true;
                self.timer = Timer::proven(report.timer_wound);
            }
            return Some(report);
        }
        match self.setup.role {
            Role::Switch => self.read_output(&mut report, &body["relays"][self.channel()], &body),
            Role::Setpoint => self.read_output(&mut report, &body["lights"][self.channel()], &body),
            Role::Sensor | Role::Meter => {}
        }
        self.read_meters(&mut report, &body);
        self.read_probes(&mut report, &body);
        Some(Report { restarted: self.server.has_restarted(now, &body["uptime"]), ..report })
    }

    fn greet(&mut self) -> Vec<Message> {
        vec![self.server.get(STATUS)]
    }

    fn refresh_period(&self) -> Option<Duration> {
        Some(self.server.period)
    }

    fn answers(&self) -> bool {
        true
    }

    fn ask_state(&mut self) -> Option<Message> {
        self.greet().pop()
    }

    fn ask_reading(&mut self) -> Option<Message> {
        self.greet().pop()
    }

    fn switch(&mut self, _now: Instant, on: bool) -> Vec<Message> {
        let timer = self.runs_timer(on).then(|| format!("&timer={}", self.setup.deadman.as_secs()));
        let path =
            format!("/relay/{}?turn={}{}", self.channel(), if on { "on" } else { "off" }, timer.unwrap_or_default());
        vec![self.server.route.command(&get(&path))]
    }

    fn timer(&self) -> Timer {
        self.setup.timer_or(self.timer)
    }

    fn ask_timer(&mut self) -> Option<Message> {
        self.ask_state().filter(|_| self.setup.device.timer.is_none())
    }

    fn set(&mut self, percent: f64) -> Vec<Message> {
        let turn = if percent >= 1.0 { format!("on&brightness={}", percent.floor()) } else { "off".into() };
        vec![self.server.route.command(&get(&format!("/light/{}?turn={turn}", self.channel())))]
    }

    fn shows_setpoint(&self) -> bool {
        true
    }

    fn fall_to(&mut self, fallback: Fallback) {
        self.setup.fallback = fallback;
    }
}

//! A plug of any family, without I/O: what it answers over HTTP and over MQTT, after its maker's documents.

use mahas_protocol::Instant;
use mahas_sim::tasmota::{Energy, Reply, Tasmota};
use serde_json::{Value, json};

use crate::http::{Request, Response, login};
use crate::{Heard, Messages};

pub(crate) const HEATER_W: u32 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Shelly,
    ShellyGen1,
    Tasmota,
    HomeWizard,
    Generic,
    Zigbee2mqtt,
    Esphome,
}

impl Family {
    pub const ON_HTTP: [Self; 5] = [Self::Shelly, Self::ShellyGen1, Self::Tasmota, Self::HomeWizard, Self::Generic];

    pub fn dialect(self) -> &'static str {
        match self {
            Self::Shelly => "shelly",
            Self::ShellyGen1 => "shelly-gen1",
            Self::Tasmota => "tasmota",
            Self::HomeWizard => "homewizard",
            Self::Generic => "generic",
            Self::Zigbee2mqtt => "zigbee2mqtt",
            Self::Esphome => "esphome",
        }
    }

    /// The table of its switch, on a connection that is named after its dialect.
    pub fn switch(self) -> String {
        let (dialect, own) =
            (self.dialect(), ", path = '/state', field = '/relay/0', command_path = '/set?to={value}'");
        format!(
            "{{ via = '{dialect}', dialect = '{dialect}', poll_s = 0.3{} }}",
            if self == Self::Generic { own } else { "" }
        )
    }
}

/// A plug with a 1 kW heater. It accepts dead-man timers, but those never run out.
pub struct Plug {
    family: Family,
    /// Its relay and lock serve for every family.
    pub firmware: Tasmota,
    pub refusals: u32,
    timer_s: Option<u64>,
    /// Counts the requests, and stands for whatever must differ from one to the next.
    requests: u32,
    booted: std::time::Instant,
}

impl Plug {
    pub fn new(family: Family) -> Self {
        Self {
            family,
            firmware: Tasmota::default(),
            refusals: 0,
            timer_s: None,
            requests: 0,
            booted: std::time::Instant::now(),
        }
    }

    pub fn watts(&self) -> u32 {
        HEATER_W * u32::from(self.firmware.on)
    }

    pub fn has_timer(&self) -> bool {
        self.timer_s.is_some() || self.firmware.next_timer().is_some()
    }

    /// The relay comes back as it was, without its timer.
    pub fn restart(&mut self) {
        (self.timer_s, self.booted) = (None, std::time::Instant::now());
        self.firmware.restart(Instant::START);
    }

    /// Says whether it obeyed.
    fn switch(&mut self, on: bool, timer_s: Option<u64>) -> bool {
        self.refusals += u32::from(self.firmware.locked);
        if !self.firmware.locked {
            (self.firmware.on, self.timer_s) = (on, timer_s);
        }
        !self.firmware.locked
    }

    /// A HomeWizard has no password.
    pub fn answer(&mut self, request: &Request, password: Option<&str>) -> Response {
        self.requests += 1;
        // A nonce that goes stale now and then.
        let nonce = self.requests / 7;
        let refusal = password.and_then(|password| match (self.family, request.path.as_str()) {
            (Family::Shelly, "/rpc") => login::digest(request, password, nonce),
            (Family::Tasmota, "/cm") => login::in_query(request, password),
            (Family::ShellyGen1 | Family::Generic, path) if path != "/shelly" => login::basic(request, password),
            _ => None,
        });
        let answer = || match self.family {
            Family::Shelly if request.path == "/rpc" => Some(Response::ok(self.rpc(&request.json()))),
            Family::Shelly => {
                (request.path == "/shelly").then(|| Response::ok(json!({ "gen": 2, "app": "PlusPlugS" })))
            }
            Family::ShellyGen1 => self.shelly_gen1(request),
            Family::Tasmota => (request.path == "/cm").then(|| {
                let line = request.parameter("cmnd");
                let (command, argument) = line.split_once(' ').unwrap_or((line, ""));
                Response::ok(self.tasmota(command, argument).body)
            }),
            Family::HomeWizard => self.homewizard(request),
            Family::Generic => self.generic(request),
            Family::Zigbee2mqtt | Family::Esphome => None,
        };
        refusal.or_else(answer).unwrap_or_else(Response::not_found)
    }

    /// What it publishes in answer, if the message is for the plug of this `name`.
    pub fn hear(&mut self, name: &str, heard: &Heard) -> Messages {
        let (levels, body) = (heard.topic.split('/').collect::<Vec<_>>(), heard.json());
        let answer = match (self.family, &levels[..]) {
            (Family::Tasmota, ["cmnd", to, command]) if *to == name => {
                let reply = self.tasmota(command, &heard.payload);
                (format!("stat/{name}/{}", reply.name), reply.body)
            }
            (Family::Shelly, [to, "rpc"]) if *to == name => {
                (format!("{}/rpc", body["src"].as_str().unwrap()), self.rpc(&body).to_string())
            }
            (Family::ShellyGen1, ["shellies", to @ .., "command"]) if to.first().is_none_or(|to| *to == name) => {
                (format!("shellies/{name}/relay/0"), self.turn(&heard.payload.to_uppercase()).to_lowercase())
            }
            (Family::Zigbee2mqtt, ["zigbee2mqtt", to, "set" | "get"]) if *to == name => {
                let state = self.turn(body["state"].as_str().unwrap_or_default());
                (format!("zigbee2mqtt/{name}"), json!({ "state": state }).to_string())
            }
            (Family::Esphome, [to, "switch", "relay", "command"]) if *to == name => {
                (format!("{name}/switch/relay/state"), self.turn(&heard.payload).into())
            }
            _ => return Vec::new(),
        };
        vec![answer]
    }

    /// Obeys `ON` and `OFF`, and gives its state in the same words.
    fn turn(&mut self, word: &str) -> &'static str {
        if matches!(word, "ON" | "OFF") {
            self.switch(word == "ON", None);
        }
        self.firmware.word()
    }

    fn rpc(&mut self, frame: &Value) -> Value {
        let (was_on, params) = (self.firmware.on, &frame["params"]);
        let mut relay = json!({ "id": 0, "source": "http", "output": was_on, "apower": self.watts() });
        if let Some(seconds) = self.timer_s {
            (relay["timer_started_at"], relay["timer_duration"]) = (json!(1_760_000_000.5), json!(seconds));
        }
        let outcome = match frame["method"].as_str().unwrap_or_default() {
            "Shelly.GetStatus" => {
                Ok(json!({ "switch:0": relay, "sys": { "uptime": self.booted.elapsed().as_secs() } }))
            }
            "Switch.GetStatus" => Ok(relay),
            "Switch.Set" if self.switch(params["on"] == true, params["toggle_after"].as_u64()) => {
                Ok(json!({ "was_on": was_on }))
            }
            "Switch.Set" => Err(json!({ "code": -109, "message": "Precondition failed" })),
            _ => Err(json!({ "code": 404, "message": "No handler" })),
        };
        match outcome {
            Ok(result) => json!({ "id": frame["id"], "dst": frame["src"], "result": result }),
            Err(error) => json!({ "id": frame["id"], "dst": frame["src"], "error": error }),
        }
    }

    fn shelly_gen1(&mut self, request: &Request) -> Option<Response> {
        let turn = request.parameter("turn");
        if !turn.is_empty() && !self.switch(turn == "on", request.parameter("timer").parse().ok()) {
            return Some(Response::status(400, "Bad turn!"));
        }
        let (has_timer, left) = (self.timer_s.is_some(), self.timer_s.unwrap_or(0));
        let relay =
            json!({ "ison": self.firmware.on, "has_timer": has_timer, "timer_remaining": left, "overpower": false });
        let meter = json!({ "power": self.watts(), "is_valid": true, "total": 60_000 });
        Some(Response::ok(match request.path.as_str() {
            "/shelly" => json!({ "type": "SHPLG-S", "num_outputs": 1, "num_meters": 1 }),
            "/status" => json!({ "relays": [relay], "meters": [meter], "uptime": self.booted.elapsed().as_secs() }),
            "/relay/0" => relay,
            _ => return None,
        }))
    }

    fn tasmota(&mut self, command: &str, argument: &str) -> Reply {
        self.refusals += u32::from(self.firmware.locked && command == "POWER1");
        let (now, energy) =
            (Instant::START + self.booted.elapsed(), Energy { watts: self.watts().into(), kwh: Some(0.0) });
        self.firmware.obey(now, command, argument, energy)
    }

    fn homewizard(&mut self, request: &Request) -> Option<Response> {
        let volts = 230.0 + f64::from(self.requests % 10) / 10.0;
        Some(Response::ok(match (request.method.as_str(), request.path.as_str()) {
            ("GET", "/api") => json!({ "product_type": "HWE-SKT", "api_version": "v1" }),
            ("GET", "/api/v1/data") => json!({ "active_power_w": self.watts(), "active_voltage_v": volts }),
            ("GET", "/api/v1/state") => json!({ "power_on": self.firmware.on, "switch_lock": self.firmware.locked }),
            ("PUT", "/api/v1/state") => {
                self.switch(request.json()["power_on"].as_bool()?, None);
                request.json()
            }
            _ => return None,
        }))
    }

    fn generic(&mut self, request: &Request) -> Option<Response> {
        match request.path.as_str() {
            "/state" => Some(Response::ok(json!({ "relay": [self.firmware.on] }))),
            "/set" if self.switch(request.parameter("to") == "ON", None) => Some(Response::ok("done")),
            "/set" => Some(Response::status(409, json!({ "error": "locked" }))),
            _ => None,
        }
    }
}

//! Every kind of agent, fed well-formed messages in any order and with any values, neither panics nor talks nonsense.

use std::time::Duration;

use fastrand::Rng;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use mahas_agents::{AgentSettings, CommonSettings, House, Kind, NegotiationSettings};
use mahas_protocol::device::{DeviceSet, Roles, SetpointKind};
use mahas_protocol::status::Status;
use mahas_protocol::{Action, Context, Home, Instant, Memory, Message, Node, Now, anticipation, emergency};
use serde_json::{Value, json};

const SEEDS: u64 = 16;
const EVENTS: usize = 120;

fn kinds() -> Vec<(&'static str, Value)> {
    let night = json!([{ "from": "23:00", "to": "06:30", "comfort": [14, 16, 22, 24] }]);
    vec![
        ("room", json!({ "power_w": 2000, "schedule": night })),
        ("room", json!({ "power_w": 1500, "cop": 3.0, "comfort": [19, 20, 20, 21] })),
        ("room", json!({ "power_w": 800, "mode": "cool" })),
        ("room", json!({ "power_w": 1000, "thermostat_c": 19, "schedule": night })),
        ("room", json!({ "power_w": 800, "mode": "auto" })),
        ("water-heater", json!({ "power_w": 2000, "litres": 150 })),
        ("water-heater", json!({ "power_w": 2000, "litres": 5, "cop": 3.0, "comfort": [40, 50, 50, 51] })),
        ("heat-pump", json!({ "power_w": 2500, "tank": { "litres": 200 } })),
        ("fridge", json!({ "power_w": 120 })),
        ("appliance", json!({ "power_w": 2000 })),
        ("ev-charger", json!({ "power_w": 7400 })),
        ("battery", json!({ "power_w": 3000, "capacity_kwh": 5 })),
        ("ventilation", json!({ "power_w": 60, "co2_ppm": [800, 1400] })),
        ("light", json!({ "power_w": 60 })),
        ("runtime", json!({ "power_w": 700, "hours_per_day": 6 })),
        ("solar", json!({ "peak_w": 4000 })),
        ("wind", json!({ "curve": [[3, 0], [11, 2000], [25, 2000]] })),
    ]
}

/// A house of one agent, with devices that its kind accepts.
fn house(name: &str, keys: &Value, random: &mut Rng) -> House {
    let setpoints = [None, Some(SetpointKind::Power), Some(SetpointKind::Temperature), Some(SetpointKind::Offset)];
    let candidate = |_| {
        let setpoint = setpoints[random.usize(..4)];
        let roles = Roles {
            switch: random.bool(),
            setpoint,
            sensor: random.u8(..4) > 0,
            meter: random.bool(),
            boost: random.bool(),
            ..Roles::default()
        };
        let kind = Kind::parse(name, keys).unwrap();
        House {
            home: Home { latitude: Some(52.0), longitude: Some(4.5), ..Home::in_zone(TimeZone::UTC) },
            negotiation: NegotiationSettings::default(),
            grid: serde_json::from_value(json!({ "limit_w": 9000 })).unwrap(),
            metered: true,
            agents: vec![AgentSettings { id: "a".parse().unwrap(), common: CommonSettings::default(), kind, roles }],
        }
    };
    (0..500).map(candidate).find(|house| house.check().is_ok()).unwrap_or_else(|| panic!("no devices suit {name}"))
}

struct Run {
    random: Rng,
    house: House,
    agent: Box<dyn Node>,
    now: Now,
    memory: Memory,
    serial: u64,
    slots: usize,
    /// The answer to the last request for a plan.
    proposal: anticipation::Proposal,
}

impl Run {
    fn new(house: House, random: Rng) -> Self {
        let now = Now { steady: Instant::START, wall: "2026-01-12T05:00:00Z".parse().unwrap() };
        let (agent, memory, proposal) = (house.agent(&house.agents[0]), Memory::default(), Default::default());
        let mut run = Self { random, house, agent, now, memory, serial: 0, slots: 0, proposal };
        run.restart();
        run
    }

    fn restart(&mut self) {
        self.agent = self.house.agent(&self.house.agents[0]);
        self.agent.recall(self.now, &self.memory);
        self.call(|agent, cx| agent.on_connect(cx));
    }

    /// JSON has `null` for NaN and the infinities, so what was said must be readable again.
    fn call(&mut self, handler: impl FnOnce(&mut dyn Node, &mut Context)) {
        let mut cx = Context::new(self.now);
        handler(self.agent.as_mut(), &mut cx);
        for action in cx.into_actions() {
            match action {
                Action::Save { key, json } => self.memory.put(key, json),
                Action::Publish(message) => self.read(&message).unwrap_or_else(|fault| panic!("{fault}: {message:?}")),
                _ => {}
            }
        }
    }

    fn read(&mut self, message: &Message) -> Result<(), mahas_protocol::BadMessage> {
        match message.topic.as_str() {
            "mahas/agent/a/status" => {
                let status: Status = message.parse()?;
                assert!(!status.reason.contains("NaN"), "{}", status.reason);
                Ok(())
            }
            "mahas/agent/a/baseline" => {
                assert!(!String::from_utf8_lossy(&message.payload).contains("null"), "{message:?}");
                Ok(())
            }
            "mahas/device/a/set" => message.parse::<DeviceSet>().map(drop),
            "mahas/emergency/proposition/a" => message.parse::<emergency::Proposition>().map(drop),
            "mahas/anticipation/proposition/a" => {
                let anticipation::Proposition::Propose(proposal) = message.parse()?;
                self.proposal = proposal;
                self.proposal.check(self.slots)
            }
            _ => Ok(()),
        }
    }

    fn send(&mut self, topic: &str, payload: &Value) {
        let message = Message::json(format!("mahas/{topic}"), payload);
        self.call(|agent, cx| agent.on_message(cx, &message));
    }

    /// Mostly within the range, and now and then at 0 or far outside.
    fn number(&mut self, least: f64, most: f64) -> f64 {
        match self.random.u8(..16) {
            0 => 0.0,
            1 => -10.0 * most,
            2 => 10.0 * most,
            _ => least + (most - least) * self.random.f64(),
        }
    }

    fn numbers(&mut self, count: usize, least: f64, most: f64) -> Vec<f64> {
        (0..count).map(|_| self.number(least, most)).collect()
    }

    fn spans(&mut self) -> Vec<(Timestamp, Timestamp)> {
        let length = SignedDuration::from_mins([2, 15, 60, 120, 1440][self.random.usize(..5)]);
        let start = |index: i32| self.now.wall + length * index;
        (0..self.random.i32(1..12)).map(|index| (start(index), start(index + 1))).collect()
    }

    fn report(&mut self) {
        let seen = json!({ "at": self.now.wall, "serial": self.serial });
        let (on, power_w) = (self.random.bool(), self.number(0.0, 3000.0));
        let mut state = json!({
            "online": self.random.u8(..8) > 0, "on": on, "power_w": power_w, "power_seen": seen, "sensor_seen": seen,
            "temperature_c": self.number(0.0, 30.0), "charge_percent": self.number(0.0, 100.0),
            "tank_c": self.number(10.0, 70.0),
            "co2_ppm": self.number(400.0, 2000.0), "window_open": self.random.u8(..6) == 0,
            "plugged_in": self.random.bool(), "occupied": self.random.bool(),
            "setting": { "low_w": if on { 2000 } else { 0 }, "high_w": 2000, "measured": self.random.bool() },
        });
        state.as_object_mut().unwrap().retain(|_, _| self.random.u8(..6) > 0);
        self.send("device/a/state", &state);
    }

    fn ask_for_plan(&mut self) {
        let spans = self.spans();
        let slot = |(start, end)| {
            json!({
                "start": start, "end": end, "import": self.number(-0.1, 0.9), "export": self.number(0.0, 0.1),
                "temperature_c": self.random.bool().then(|| self.random.i8(-60..60)),
                "irradiance_w_m2": self.random.u16(..1200), "wind_m_s": self.random.u8(..40),
            })
        };
        let slots: Vec<Value> = spans.into_iter().map(slot).collect();
        self.slots = slots.len();
        let request =
            json!({ "type": "request", "negotiation": self.serial, "round": 1, "satisfaction": 100, "slots": slots });
        self.send("anticipation/demand/grid", &request);
    }

    fn accept_plan(&mut self) {
        let (slots, first) = (self.slots, self.proposal.store.as_ref().and_then(|store| store.levels.first().copied()));
        let plan = json!({
            "type": "accept", "negotiation": self.proposal.negotiation, "option": self.random.usize(..3),
            "power_w": self.numbers(slots, 0.0, 2000.0), "grid_w": self.numbers(slots, -500.0, 3000.0),
            "level": first.map_or(Vec::new(), |level| self.numbers(slots, level - 1.0, level + 1.0)),
            "marginal_price": self.numbers(slots, 0.0, 0.5),
        });
        self.send("anticipation/decision/a", &plan);
    }

    fn negotiate(&mut self) {
        let (import_w, power_w) = (self.number(-3000.0, 6000.0), self.number(0.0, 3000.0));
        let balance = json!({ "import_w": import_w, "storage_w": 0, "storage_rating_w": 0 });
        let request = json!({
            "type": "request", "negotiation": self.serial, "round": 1, "period_s": 15, "satisfaction": 100,
            "balance": self.random.bool().then_some(balance),
        });
        self.send("emergency/demand/grid", &request);
        let grant = json!({
            "type": "accept", "negotiation": self.serial, "power_w": power_w, "satisfaction": 50, "valid_s": 900,
        });
        self.send("emergency/decision/a", &grant);
    }

    fn forecast(&mut self) {
        let spans = self.spans();
        let point = |(start, end)| {
            let (outside_c, sun) = (self.random.i8(-60..60), self.random.u16(..1200));
            json!({ "start": start, "end": end, "temperature_c": outside_c, "irradiance_w_m2": sun })
        };
        let points: Vec<Value> = spans.into_iter().skip(1).map(point).collect();
        self.send("forecast/weather", &json!({ "points": points }));
    }

    fn wish(&mut self) {
        let wishes = [
            json!({ "type": "boost" }),
            json!({ "type": "away" }),
            json!({ "type": "resume" }),
            json!({ "type": "manual", "on": self.random.bool() }),
            json!({ "type": "relax", "by_k": self.number(-5.0, 5.0) }),
            json!({ "type": "comfort", "comfort": [4, 5, 5, 6] }),
        ];
        let wish = self.random.choice(wishes).unwrap();
        self.send("control/a", &wish);
    }

    fn pass_time(&mut self) {
        self.now = self.now + Duration::from_secs([0, 1, 20, 60, 300, 900, 10_000][self.random.usize(..7)]);
        if self.random.u8(..30) == 0 {
            self.now.wall += SignedDuration::from_hours(self.random.i64(-30..30));
        }
        self.call(|agent, cx| agent.on_deadline(cx));
    }

    fn step(&mut self) {
        self.serial += 1;
        match self.random.u8(..24) {
            0..6 => self.report(),
            6..11 => self.pass_time(),
            11..14 => self.ask_for_plan(),
            14..18 => self.accept_plan(),
            18..21 => self.negotiate(),
            21 => self.forecast(),
            22 => self.wish(),
            _ => {
                self.call(|agent, cx| agent.on_handover(cx));
                self.restart();
            }
        }
    }
}

#[test]
fn no_order_of_messages_makes_an_agent_panic_or_say_what_cannot_be_read() {
    for (name, keys) in kinds() {
        for seed in 0..SEEDS {
            println!("{name} {keys}, seed {seed}");
            let mut random = Rng::with_seed(seed);
            let mut run = Run::new(house(name, &keys, &mut random), random);
            (0..EVENTS).for_each(|_| run.step());
        }
    }
}

#[test]
fn a_plan_made_before_the_first_temperature_is_not_followed_by_level() {
    for seed in 0..SEEDS {
        let mut random = Rng::with_seed(seed);
        let mut run = Run::new(house("fridge", &json!({ "power_w": 120 }), &mut random), random);
        run.ask_for_plan();
        run.accept_plan();
        assert!(run.proposal.store.is_none());
        run.report();
    }
}

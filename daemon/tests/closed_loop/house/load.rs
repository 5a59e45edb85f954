//! One piece of equipment with its devices, and a record of what it did.

use std::any::Any;

use jiff::Zoned;
use mahas_protocol::{Instant, Message};
use mahas_sim::tasmota::{Energy, Tasmota};

use super::{Physics, Surroundings};

pub struct Load {
    pub plug: Option<Tasmota>,
    /// The last number that it was sent, in the set-point's own unit.
    pub setpoint: Option<f64>,
    pub sensor_silent: bool,
    /// Negative supplies the house.
    pub power_w: f64,
    pub kwh: f64,
    /// Each movement of its relay.
    pub switchings: Vec<(Zoned, bool)>,
    /// Its devices neither hear nor speak.
    pub(super) offline: bool,
    pub(super) phase_shares: [f64; 3],
    pub(super) physics: Box<dyn Physics>,
    id: String,
    /// The draw that its plug last told of.
    reported_w: f64,
    /// What its meter, if it has one, multiplies the draw by.
    meter_sign: Option<f64>,
}

impl Load {
    pub(super) fn new(id: &str, table: &toml::Table, physics: Box<dyn Physics>) -> Self {
        let generates = ["solar", "wind"].contains(&table["kind"].as_str().unwrap());
        let phase = table.get("phase").map_or(Some(1), toml::Value::as_integer);
        Self {
            plug: table.contains_key("switch").then(Tasmota::default),
            setpoint: (table.contains_key("setpoint") && !generates).then_some(0.0),
            sensor_silent: false,
            power_w: 0.0,
            kwh: 0.0,
            switchings: Vec::new(),
            offline: false,
            phase_shares: [1, 2, 3].map(|this| phase.map_or(1.0 / 3.0, |own| f64::from(own == this))),
            physics,
            id: id.into(),
            reported_w: 0.0,
            meter_sign: table.contains_key("meter").then_some(if generates { -1.0 } else { 1.0 }),
        }
    }

    pub fn is_on(&self) -> bool {
        self.plug.as_ref().map_or(self.power_w > 0.0, |plug| plug.on)
    }

    pub fn starts(&self) -> usize {
        self.switchings.iter().filter(|(_, on)| *on).count()
    }

    pub fn physics<P: Physics>(&mut self) -> &mut P {
        (self.physics.as_mut() as &mut dyn Any).downcast_mut().expect("the load has other physics")
    }

    /// Brings its power, and the record, up to date with its relay and set-point.
    pub(super) fn refresh(&mut self, around: &Surroundings) {
        let closed = self.plug.as_ref().is_none_or(|plug| plug.on);
        self.power_w = if closed { self.physics.power_w(self.setpoint, around) } else { 0.0 };
        if self.plug.is_some() && self.is_on() != self.switchings.last().is_some_and(|(_, on)| *on) {
            self.switchings.push((around.time.clone(), self.is_on()));
        }
    }

    pub(super) fn obey(&mut self, now: Instant, message: &Message) -> Option<Message> {
        let payload = str::from_utf8(&message.payload).unwrap();
        match message.topic.strip_prefix("cmnd/") {
            _ if self.offline => None,
            Some(rest) => {
                let (command, watts) = (rest.split_once('/')?.1, self.power_w);
                if command == "STATUS" {
                    self.reported_w = watts;
                }
                Some(self.plug.as_mut()?.obey(now, command, payload, Energy { watts, kwh: None }).on_mqtt(&self.id))
            }
            None => {
                self.setpoint = Some(payload.parse().unwrap());
                None
            }
        }
    }

    pub(super) fn run_timers(&mut self, now: Instant) -> Option<Message> {
        Some(self.plug.as_mut()?.run_timers(now)?.on_mqtt(&self.id)).filter(|_| !self.offline)
    }

    /// What its devices say by themselves at a tick.
    pub(super) fn reports(&mut self, with_sensor: bool) -> Vec<Message> {
        let (id, power_w) = (&self.id, self.power_w);
        let sensed = (with_sensor && !self.sensor_silent).then(|| self.physics.sensed()).flatten();
        let delta_w = self.plug.as_ref().and_then(Tasmota::delta_w);
        let reports = [
            delta_w.filter(|delta_w| (power_w - self.reported_w).abs() >= *delta_w).map(|_| {
                self.reported_w = power_w;
                Message::new(format!("tele/{id}/SENSOR"), Energy { watts: power_w, kwh: None }.report())
            }),
            self.meter_sign.map(|sign| Message::json(format!("{id}/power"), &(sign * power_w).round())),
            sensed.map(|body| Message::json(format!("z/{id}"), &body)),
        ];
        reports.into_iter().flatten().filter(|_| !self.offline).collect()
    }
}

//! A heat pump's own controller, with a room set-point or a curve offset, two contacts, and the tank's probe.

use std::time::Duration;

use mahas_protocol::device::SetpointKind;
use mahas_protocol::{Context, Message};
use serde_json::{Value, json};

use super::setpoint::{self, SetpointDevice};
use super::{Firmware, Reporting, sensor, text};
use crate::Item;
use crate::fault::Condition;
use crate::outside::rounded;
use crate::things::{Spec, Steering};
use crate::world::World;

const HEARTBEAT: Duration = Duration::from_secs(300);
const REPORTED_K: f64 = 0.5;

fn topic(item: &Item, name: &str) -> String {
    format!("house/{}/{name}", item.id)
}

pub fn keys(item: &Item) -> Value {
    let contact =
        |name| json!({ "dialect": "generic", "topic": topic(item, name), "command_topic": topic(item, name) + "/set" });
    let mut sensors = vec![sensor::keys(item)];
    if matches!(&item.spec, Spec::HeatPump(spec) if spec.tank.is_some()) {
        let topic = topic(item, "tank");
        sensors.push(json!({ "dialect": "generic", "topic": topic, "unit": "C", "quantity": "tank_temperature" }));
    }
    let mut keys = json!({ "meter": setpoint::meter_keys(item), "sensor": sensors });
    if item.roles.setpoint.is_some() || !item.roles.switch {
        let unit = if item.roles.setpoint == Some(SetpointKind::Offset) { "K" } else { "C" };
        keys["setpoint"] = json!({ "dialect": "generic", "topic": topic(item, "set"), "unit": unit });
    }
    if item.roles.switch {
        keys["switch"] = contact("run");
    }
    if item.roles.boost {
        keys["boost"] = contact("boost");
    }
    keys
}

#[derive(Clone)]
pub struct Controller {
    index: usize,
    item: Item,
    /// It reports the watts.
    meter: SetpointDevice,
    steering: Steering,
    tank: Reporting<f64>,
}

impl Controller {
    pub fn new(index: usize, item: &Item) -> Self {
        let (meter, tank) = (SetpointDevice::new(index, item), Reporting::new(HEARTBEAT));
        Self { index, item: item.clone(), meter, steering: Steering::default(), tank }
    }

    fn report_contacts(&self, cx: &mut Context, world: &World) {
        for (name, on) in [("run", world.installed[self.index].allowed() > 0.0), ("boost", self.steering.boost)] {
            cx.send(Message::new(topic(&self.item, name), if on { "ON" } else { "OFF" }));
        }
    }
}

impl Firmware for Controller {
    fn name(&self) -> String {
        self.meter.name()
    }

    fn subscriptions(&self) -> Vec<String> {
        ["set", "run/set", "boost/set"].map(|name| topic(&self.item, name)).into()
    }

    fn condition(&self, world: &World) -> Condition {
        self.meter.condition(world)
    }

    fn look(&mut self, cx: &mut Context, world: &mut World, everything: bool) {
        if everything {
            self.report_contacts(cx, world);
        }
        self.meter.look(cx, world, everything);
        if let Some(celsius) = world.installed[self.index].thing.tank_probe_c()
            && self.tank.is_due(cx.now.steady, celsius, |last| everything || (celsius - last).abs() >= REPORTED_K)
        {
            cx.send(Message::new(topic(&self.item, "tank"), rounded(celsius, 1).to_string()));
        }
    }

    fn obey(&mut self, cx: &mut Context, world: &mut World, command: &Message) {
        let (one, is_on) = (&mut world.installed[self.index], text(command) == "ON");
        let number = text(command).parse::<f64>().ok().filter(|value| value.is_finite());
        let is_offset = self.item.roles.setpoint == Some(SetpointKind::Offset);
        let name = command.topic.strip_prefix(&topic(&self.item, "")).unwrap_or_default();
        match name {
            _ if one.meter.condition.is_refusing => {}
            "run/set" => one.allow(if is_on { one.rating() } else { 0.0 }),
            "boost/set" => self.steering.boost = is_on,
            _ if is_offset => self.steering.offset_k = number.unwrap_or(self.steering.offset_k),
            _ => self.steering.setpoint_c = number.or(self.steering.setpoint_c),
        }
        one.thing.steer(self.steering);
        if name != "set" {
            self.report_contacts(cx, world);
        }
        self.meter.look(cx, world, false);
    }
}

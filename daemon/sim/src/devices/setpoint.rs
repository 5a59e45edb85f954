//! A charger, inverter or thermostat that takes a bare number and reports its watts.

use std::time::Duration;

use mahas_protocol::{Context, Message};
use serde_json::{Value, json};

use super::{Firmware, Reporting, text};
use crate::Item;
use crate::fault::Condition;
use crate::things::{Actuator, Spec};
use crate::world::World;

const HEARTBEAT: Duration = Duration::from_secs(300);

pub fn keys(item: &Item) -> Value {
    let unit = if item.actuator == Actuator::Thermostat { "C" } else { "W" };
    json!({ "dialect": "generic", "topic": set_topic(item), "unit": unit })
}

pub fn meter_keys(item: &Item) -> Value {
    json!({ "dialect": "generic", "topic": power_topic(item), "unit": "W" })
}

fn set_topic(item: &Item) -> String {
    format!("house/{}/set", item.id)
}

fn power_topic(item: &Item) -> String {
    format!("house/{}/power", item.id)
}

#[derive(Clone)]
pub struct SetpointDevice {
    index: usize,
    item: Item,
    reporting: Reporting<i64>,
}

impl SetpointDevice {
    pub fn new(index: usize, item: &Item) -> Self {
        Self { index, item: item.clone(), reporting: Reporting::new(HEARTBEAT) }
    }
}

impl Firmware for SetpointDevice {
    fn name(&self) -> String {
        format!("{}/controller", self.item.id)
    }

    fn subscriptions(&self) -> Vec<String> {
        (self.item.actuator != Actuator::None).then(|| set_topic(&self.item)).into_iter().collect()
    }

    fn condition(&self, world: &World) -> Condition {
        world.installed[self.index].meter.condition
    }

    fn look(&mut self, cx: &mut Context, world: &mut World, everything: bool) {
        let one = &mut world.installed[self.index];
        if everything && self.item.actuator == Actuator::Thermostat {
            one.wake_thermostat();
        }
        let drawn = one.shown_watts() as i64;
        let watts = if self.item.spec.is_generator() { -drawn } else { drawn };
        if self.reporting.is_due(cx.now.steady, watts, |last| everything || last != watts) {
            cx.send(Message::new(power_topic(&self.item), watts.to_string()));
        }
    }

    fn obey(&mut self, cx: &mut Context, world: &mut World, command: &Message) {
        let Some(value) = text(command).parse::<f64>().ok().filter(|value| value.is_finite()) else { return };
        let one = &mut world.installed[self.index];
        let before = one.allowed();
        if self.item.actuator == Actuator::Thermostat {
            one.set_thermostat(value);
        } else {
            let least = if matches!(self.item.spec, Spec::Battery(_)) { -one.rating() } else { 0.0 };
            one.allow(value.clamp(least, one.rating()));
        }
        let changed = one.allowed() != before;
        self.look(cx, world, changed);
    }
}

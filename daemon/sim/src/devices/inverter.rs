//! A battery's inverter that keeps the meter at zero by itself, and may take a mode.

use mahas_protocol::device::BatteryMode;
use mahas_protocol::{Context, Message};
use serde_json::{Value, json};

use super::setpoint::{self, SetpointDevice};
use super::{Firmware, text};
use crate::Item;
use crate::fault::Condition;
use crate::world::World;

const MODES: [(&str, BatteryMode); 3] =
    [("normal", BatteryMode::Normal), ("hold", BatteryMode::Hold), ("charge", BatteryMode::Charge)];

fn mode_topic(item: &Item) -> String {
    format!("house/{}/mode", item.id)
}

pub fn keys(item: &Item) -> Value {
    let mut keys = json!({ "meter": setpoint::meter_keys(item) });
    if item.roles.setpoint.is_some() {
        let (topic, modes): (_, Value) = (mode_topic(item), MODES.into_iter().map(|(word, _)| (word, word)).collect());
        let command_topic = format!("{topic}/set");
        keys["setpoint"] =
            json!({ "dialect": "generic", "topic": topic, "command_topic": command_topic, "modes": modes });
    }
    keys
}

#[derive(Clone)]
pub struct Inverter {
    index: usize,
    topic: String,
    /// It reports the watts.
    meter: SetpointDevice,
}

impl Inverter {
    pub fn new(index: usize, item: &Item) -> Self {
        Self { index, topic: mode_topic(item), meter: SetpointDevice::new(index, item) }
    }

    fn enter(&mut self, cx: &mut Context, world: &mut World, wanted: Option<BatteryMode>) {
        let kept = &mut world.installed[self.index].mode;
        let mode = *kept.insert(wanted.or(*kept).unwrap_or_default());
        world.settle_inverters();
        for (word, _) in MODES.into_iter().filter(|&(_, one)| one == mode) {
            cx.send(Message::new(&self.topic, word));
        }
    }
}

impl Firmware for Inverter {
    fn name(&self) -> String {
        self.meter.name()
    }

    fn subscriptions(&self) -> Vec<String> {
        vec![format!("{}/set", self.topic)]
    }

    fn condition(&self, world: &World) -> Condition {
        self.meter.condition(world)
    }

    fn look(&mut self, cx: &mut Context, world: &mut World, everything: bool) {
        if everything {
            self.enter(cx, world, None);
        }
        self.meter.look(cx, world, everything);
    }

    fn obey(&mut self, cx: &mut Context, world: &mut World, command: &Message) {
        let wanted = MODES.into_iter().find(|(word, _)| *word == text(command)).map(|(_, mode)| mode);
        let obeys = !self.condition(world).is_refusing;
        self.enter(cx, world, wanted.filter(|_| obeys));
        self.meter.look(cx, world, false);
    }
}

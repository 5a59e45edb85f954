//! The house's MQTT clients. They say what the real devices say, so the real drivers talk to them.

mod controller;
mod forecaster;
mod inverter;
mod meter;
mod plug;
mod residents;
mod sensor;
mod setpoint;

use std::collections::VecDeque;
use std::time::Duration;

use mahas_protocol::{Action, Context, Instant, Message, Node, earliest};
use serde_json::{Value, json};

use self::controller::Controller;
use self::forecaster::Forecaster;
use self::inverter::Inverter;
use self::meter::Meter;
pub use self::meter::{mains_meter, three_phase_meter};
use self::plug::Plug;
pub use self::residents::Poke;
use self::residents::Residents;
use self::sensor::Sensor;
use self::setpoint::SetpointDevice;
use crate::fault::Condition;
use crate::things::Actuator;
use crate::world::World;
use crate::{Item, Simulation};

/// What tells one device from another. The world is up to date whenever it is called.
trait Firmware: Clone + Send + Sync + 'static {
    /// How long after each step it looks.
    const DELAY: Duration = Duration::ZERO;

    fn name(&self) -> String;

    fn subscriptions(&self) -> Vec<String> {
        Vec::new()
    }

    fn will(&self) -> Option<Message> {
        None
    }

    fn condition(&self, _world: &World) -> Condition {
        Condition::default()
    }

    /// Reports what has changed or, on connecting, `everything`.
    fn look(&mut self, cx: &mut Context, world: &mut World, everything: bool);

    fn obey(&mut self, _cx: &mut Context, _world: &mut World, _command: &Message) {}
}

struct Device<F> {
    firmware: F,
    house: Simulation,
    next_look: Option<Instant>,
    /// What it has said, in order, and when that arrives.
    under_way: VecDeque<(Instant, Message)>,
}

impl<F: Firmware> Device<F> {
    fn look(&mut self, cx: &mut Context, everything: bool) {
        let (mut world, mut said) = (self.house.world(), Context::new(cx.now));
        world.catch_up(cx.now.wall);
        self.firmware.look(&mut said, &mut world, everything);
        self.next_look = Some(cx.now.instant_of(world.next_step()) + F::DELAY);
        let condition = self.firmware.condition(&world);
        drop(world);
        self.transmit(cx, said, condition);
    }

    fn transmit(&mut self, cx: &mut Context, said: Context, condition: Condition) {
        for action in said.into_actions().into_iter().filter(|_| !condition.is_silent) {
            if let Action::Publish(message) = action {
                self.under_way.push_back((cx.now.steady + condition.lag, message));
            }
        }
        self.deliver(cx);
    }

    fn deliver(&mut self, cx: &mut Context) {
        let arrived = self.under_way.iter().take_while(|(at, _)| *at <= cx.now.steady).count();
        self.under_way.drain(..arrived).for_each(|(_, message)| cx.send(message));
    }
}

impl<F: Firmware> Node for Device<F> {
    fn name(&self) -> String {
        format!("sim/{}", self.firmware.name())
    }

    fn subscriptions(&self) -> Vec<String> {
        self.firmware.subscriptions()
    }

    fn will(&self) -> Option<Message> {
        self.firmware.will()
    }

    fn on_connect(&mut self, cx: &mut Context) {
        self.look(cx, true);
    }

    fn on_message(&mut self, cx: &mut Context, message: &Message) {
        let (mut world, mut said) = (self.house.world(), Context::new(cx.now));
        world.advance_to(cx.now.wall);
        self.firmware.obey(&mut said, &mut world, message);
        let condition = self.firmware.condition(&world);
        drop(world);
        self.transmit(cx, said, condition);
    }

    fn next_deadline(&self) -> Option<Instant> {
        earliest([self.next_look, self.under_way.front().map(|&(at, _)| at)])
    }

    fn on_deadline(&mut self, cx: &mut Context) {
        if self.next_look.is_some_and(|due| due <= cx.now.steady) {
            self.look(cx, false);
        }
        self.deliver(cx);
    }
}

type Builder = Box<dyn Fn() -> Box<dyn Node> + Send + Sync>;

fn builder(house: &Simulation, firmware: impl Firmware) -> Builder {
    let house = house.clone();
    Box::new(move || {
        Box::new(Device {
            firmware: firmware.clone(),
            house: house.clone(),
            next_look: None,
            under_way: VecDeque::new(),
        })
    })
}

pub fn all(house: &Simulation) -> Vec<Builder> {
    let mut all = vec![builder(house, Meter), builder(house, Forecaster::default())];
    for (index, one) in house.world().installed.iter().enumerate() {
        all.push(match one.item.actuator {
            Actuator::Plug => builder(house, Plug::new(index, &one.item)),
            Actuator::Controller => builder(house, Controller::new(index, &one.item)),
            Actuator::Inverter => builder(house, Inverter::new(index, &one.item)),
            _ => builder(house, SetpointDevice::new(index, &one.item)),
        });
        all.extend(one.item.sensed.then(|| builder(house, Sensor::new(index, &one.item))));
    }
    // After the sensors, so that a car is seen to be plugged in before its order comes.
    all.push(builder(house, Residents::default()));
    all
}

pub fn keys(item: &Item) -> Value {
    let mut keys = match item.actuator {
        Actuator::Plug => json!({ "switch": plug::keys(item) }),
        Actuator::Controller => return controller::keys(item),
        Actuator::Inverter => inverter::keys(item),
        Actuator::None => json!({ "meter": setpoint::meter_keys(item) }),
        Actuator::PowerSetpoint | Actuator::Thermostat => {
            json!({ "setpoint": setpoint::keys(item), "meter": setpoint::meter_keys(item) })
        }
    };
    if item.sensed {
        keys["sensor"] = sensor::keys(item);
    }
    keys
}

fn text(message: &Message) -> &str {
    str::from_utf8(&message.payload).unwrap_or_default().trim()
}

/// Decides when a device that sends on change sends.
#[derive(Clone)]
struct Reporting<T> {
    heartbeat: Duration,
    last: Option<(T, Instant)>,
}

impl<T: Copy> Reporting<T> {
    fn new(heartbeat: Duration) -> Self {
        Self { heartbeat, last: None }
    }

    fn is_due(&mut self, now: Instant, value: T, differs: impl FnOnce(T) -> bool) -> bool {
        let due = self.last.is_none_or(|(last, at)| differs(last) || now - at >= self.heartbeat);
        if due {
            self.last = Some((value, now));
        }
        due
    }
}

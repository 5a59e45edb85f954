//! The people in the house: they order energy for the car, and do what a visitor of the demo asks.

use jiff::{SignedDuration, Timestamp};
use mahas_protocol::control::{Control, Wish};
use mahas_protocol::dispatch::Terms;
use mahas_protocol::{Context, Message, Topic};

use super::{Firmware, text};
use crate::installed::Installed;
use crate::things::Actuator;
use crate::world::World;

const UNPLUGGED_FOR: SignedDuration = SignedDuration::from_mins(15);
/// The kettle and the oven take the house this far over its limit.
const EXCESS_W: f64 = 500.0;
/// So that there is something to negotiate, they wait for rooms to draw this much, or until they have waited too long.
const HEATING_W: f64 = 700.0;
const LONGEST_WAIT: SignedDuration = SignedDuration::from_mins(4);
/// Outlasts that wait and the kettle.
const HEATING_MINUTES: f64 = 8.0;

/// What the residents can be asked to do. The last two name an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Poke<'a> {
    /// Overloads the house with the kettle and the oven, after turning the heaters on if they are off.
    Kettle,
    /// Pulls a plug from the wall for a quarter of an hour.
    Unplug(&'a str),
    /// Starts an appliance, or plugs a car in.
    Start(&'a str),
}

impl<'a> Poke<'a> {
    pub const FILTER: &'static str = "demo/+";

    pub fn message(self) -> Message {
        match self {
            Self::Kettle => Message::new("demo/kettle", "on"),
            Self::Unplug(id) => Message::new("demo/unplug", id.to_owned()),
            Self::Start(id) => Message::new("demo/start", id.to_owned()),
        }
    }

    pub fn read(message: &'a Message) -> Option<Self> {
        let all = [Self::Kettle, Self::Unplug(text(message)), Self::Start(text(message))];
        all.into_iter().find(|poke| poke.message().topic == message.topic)
    }
}

#[derive(Clone, Default)]
pub struct Residents {
    /// The latest time at which the kettle goes on.
    kettle_by: Option<Timestamp>,
}

fn rooms(world: &World) -> impl Iterator<Item = &Installed> {
    world.installed.iter().filter(|one| one.item.kind == "room")
}

fn is_heating(world: &World) -> bool {
    rooms(world).map(Installed::watts).sum::<f64>() >= HEATING_W
}

impl Residents {
    fn make_tea(&mut self, cx: &mut Context, world: &World) {
        self.kettle_by.get_or_insert(cx.now.wall + LONGEST_WAIT);
        if !is_heating(world) {
            let on = Control { for_min: Some(HEATING_MINUTES), ..Wish::Manual { on: true }.into() };
            rooms(world).for_each(|room| cx.publish(Topic::Control(room.item.id.clone()), &on));
        }
    }
}

impl Firmware for Residents {
    fn name(&self) -> String {
        "residents".into()
    }

    fn subscriptions(&self) -> Vec<String> {
        vec![Poke::FILTER.into()]
    }

    fn look(&mut self, cx: &mut Context, world: &mut World, _: bool) {
        if self.kettle_by.take_if(|by| is_heating(world) || *by <= cx.now.wall).is_some() {
            world.boil_kettle(EXCESS_W);
        }
        for one in &mut world.installed {
            if let Some((kwh, by)) = one.thing.take_order() {
                let service = one.item.id.to_string();
                cx.publish(
                    Topic::NewOrder,
                    &Terms { service, finish_by: Some(by), energy_kwh: Some(kwh), ..Terms::default() },
                );
            }
        }
    }

    fn obey(&mut self, cx: &mut Context, world: &mut World, command: &Message) {
        let Some(poke) = Poke::read(command) else { return };
        let (Poke::Unplug(id) | Poke::Start(id)) = poke else { return self.make_tea(cx, world) };
        match world.installed.iter_mut().find(|one| one.item.id.as_str() == id) {
            Some(one) if poke == Poke::Start(id) => one.thing.start(&world.moment),
            Some(one) if one.item.actuator == Actuator::Plug => one.unplug(cx.now.wall + UNPLUGGED_FOR),
            Some(_) => cx.report(command, "that is not on a plug".into()),
            None => cx.report(command, "the house has nothing of that name".into()),
        }
    }
}

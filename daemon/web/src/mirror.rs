use std::time::Duration;

use mahas_protocol::dispatch::{Order, OrderNumber};
use mahas_protocol::status::{Position, Status};
use mahas_protocol::{AgentId, BadMessage, Context, ErrorReport, Instant, Memory, Message, Node, Now, Phrases, Topic};

use crate::acknowledgements::{self, Acknowledgements};
use crate::picture::{Facet, Heard, Picture};

const PLACES_KEY: &str = "places";
const MOST_PLACES: usize = 2000;
/// How long the broker gets to repeat its retained messages after a new connection.
const REPEAT_TIME: Duration = Duration::from_secs(30);

impl Picture {
    /// The node that listens to the house and keeps this picture.
    pub fn mirror(&self) -> Box<dyn Node> {
        Box::new(Mirror { picture: self.clone(), connected: None })
    }
}

struct Mirror {
    picture: Picture,
    /// When, until what was heard before has been swept away.
    connected: Option<Instant>,
}

impl Node for Mirror {
    fn name(&self) -> String {
        "web".into()
    }

    fn subscriptions(&self) -> Vec<String> {
        vec!["mahas/#".into()]
    }

    fn recall(&mut self, now: Now, memory: &Memory) {
        self.picture.lock().acknowledged = Acknowledgements::recall(now, memory);
        self.picture.lock().house.places = memory.get(PLACES_KEY).unwrap_or_default();
    }

    fn on_connect(&mut self, cx: &mut Context) {
        self.connected = Some(cx.now.steady);
    }

    fn on_message(&mut self, cx: &mut Context, message: &Message) {
        if message.topic == acknowledgements::TOPIC {
            let taken = self.picture.lock().acknowledge(cx, message);
            return taken.unwrap_or_else(|problem| cx.report(message, problem));
        }
        let Some(topic) = Topic::parse(&message.topic) else { return };
        let heard = &mut *self.picture.lock();
        let now = cx.now;
        match topic {
            Topic::Presence(id) => heard.note(cx, id, Facet::Presence, message),
            Topic::Status(id) => {
                if id == AgentId::grid() && !message.retain {
                    heard.extend_trail(message, now);
                }
                heard.note(cx, id, Facet::Status, message);
            }
            Topic::DeviceState(id) => heard.note(cx, id, Facet::Device, message),
            Topic::Forecast(feed) => {
                heard.house.forecasts.put(feed, message, now.steady);
                heard.revisions.house += 1;
            }
            Topic::Plan => {
                heard.plan.put((), message, now.steady);
                heard.revisions.plan += 1;
            }
            Topic::Order(number) => heard.note_order(number, message, now),
            Topic::Place(id) => match heard.place(id, message) {
                Ok(()) => cx.commit(PLACES_KEY, &heard.house.places),
                Err(problem) => cx.report(message, problem),
            },
            Topic::Error => {
                if let Ok(report) = message.parse::<ErrorReport>()
                    && let Some(awaited) = heard.refusals.get_mut(&report.topic)
                {
                    *awaited = Some(Phrases::of(message).words(report.error));
                }
            }
            Topic::Demand(..) | Topic::Proposition(..) | Topic::Decision(..) if !message.retain => {
                heard.negotiations.hear(now, &topic, message);
            }
            _ => {}
        }
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.connected.map(|at| at + REPEAT_TIME)
    }

    /// Whatever was cleared while the connection was down is not repeated, and must not be shown for ever.
    fn on_deadline(&mut self, _cx: &mut Context) {
        let Some(connected) = self.connected.take() else { return };
        let heard = &mut *self.picture.lock();
        heard.house.agents.drop_heard_before(connected);
        heard.house.own.drop_heard_before(connected);
        heard.orders.drop_heard_before(connected);
        heard.revisions.house += 1;
        heard.revisions.orders += 1;
    }
}

impl Heard {
    fn note(&mut self, cx: &mut Context, id: AgentId, facet: Facet, message: &Message) {
        let latest = if id.is_reserved() { &mut self.house.own } else { &mut self.house.agents };
        latest.put((id.clone(), facet), message, cx.now.steady);
        self.review_acknowledgements(cx, &id, message);
        self.revisions.house += 1;
    }

    /// When no room is left, the oldest finished orders make room.
    fn note_order(&mut self, number: OrderNumber, message: &Message, now: Now) {
        while !self.orders.put(number, message, now.steady) {
            let is_over = |old: &OrderNumber| self.orders.read(old).is_none_or(|old: Order| !old.status.is_open());
            let Some(oldest) = self.orders.keys().copied().find(is_over) else { break };
            self.orders.remove(&oldest);
        }
        self.revisions.orders += 1;
    }

    fn place(&mut self, id: AgentId, message: &Message) -> Result<(), BadMessage> {
        let places = &mut self.house.places;
        if message.payload.is_empty() {
            places.remove(&id);
        } else {
            let room = places.len() < MOST_PLACES || places.contains_key(&id);
            BadMessage::unless(room, format_args!("the map holds at most {MOST_PLACES} places"))?;
            places.insert(id, message.parse::<Position>()?);
        }
        self.revisions.house += 1;
        Ok(())
    }

    fn extend_trail(&mut self, message: &Message, now: Now) {
        let Ok(Status { power_w, supply: Some(supply), .. }) = message.parse() else { return };
        self.trail.extend(now.wall, power_w, supply);
        self.revisions.trail += 1;
    }
}

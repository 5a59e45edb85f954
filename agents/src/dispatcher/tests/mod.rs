mod awards;
mod chaos;
mod disk;
mod owner;
mod worker;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::tz::TimeZone;
use mahas_protocol::dispatch::{Order, OrderStatus};
use mahas_protocol::{Bus, Home, Message, Node};
use serde_json::{Value, json};

use disk::{Disk, OnDisk};
use worker::Worker;

const ANSWER: Duration = Duration::from_millis(250);
const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(3600);

/// A dispatcher in Amsterdam, with everything that was published.
struct Market {
    bus: Bus,
    disk: Arc<Mutex<Disk>>,
    heard: Vec<Message>,
    is_watching: bool,
}

impl Market {
    /// On a Monday at noon.
    fn new() -> Self {
        Self::at("2026-01-05T12:00:00+01:00")
    }

    fn at(time: &str) -> Self {
        let mut market =
            Self { bus: Bus::new(time.parse().unwrap()), disk: Arc::default(), heard: Vec::new(), is_watching: false };
        market.bus.tap(|_| true);
        market.start_dispatcher();
        market.bus.run_for(super::auction::GATHERING);
        market
    }

    fn start_dispatcher(&mut self) {
        let home = Home::in_zone(TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap());
        let node: Box<dyn Node> =
            Box::new(OnDisk::new(super::node(&home, ANSWER, self.is_watching), self.disk.clone()));
        self.bus.start([node]);
    }

    /// Starts an agent, and lets the dispatcher act on it.
    fn join(&mut self, worker: Worker) {
        self.start(worker);
        self.bus.run_for(super::auction::PACE);
    }

    fn start(&mut self, worker: Worker) {
        self.bus.start([Box::new(worker) as Box<dyn Node>]);
    }

    fn kill(&mut self, id: &str) {
        self.bus.kill(self.bus.find(&format!("agent/{id}")).unwrap());
    }

    fn send(&mut self, topic: &str, payload: Value) {
        self.bus.inject(Message::json(format!("mahas/{topic}"), &payload));
    }

    fn place(&mut self, service: &str) {
        self.send("order/new", json!({ "service": service }));
    }

    fn report(&mut self, id: &str, number: u64, status: &str) {
        self.send(&format!("dispatch/progress/{id}"), json!({ "number": number, "status": status }));
    }

    fn find(&self, number: u64) -> Option<Order> {
        self.bus.retained(&format!("mahas/order/{number}")).map(|message| message.parse().unwrap())
    }

    fn order(&self, number: u64) -> Order {
        self.find(number).unwrap_or_else(|| panic!("order {number} is not published"))
    }

    /// Such as `awarded left`, or `queued`.
    fn state(&self, number: u64) -> String {
        let order = self.order(number);
        order.agent.map_or(order.status.to_string(), |agent| format!("{} {agent}", order.status))
    }

    fn reason(&self, number: u64) -> String {
        self.order(number).reason.unwrap_or_default()
    }

    fn is_open(&self, number: u64) -> bool {
        self.find(number).map(|order| order.status).is_some_and(OrderStatus::is_open)
    }

    /// The payloads published on a topic since it was last asked for.
    fn take(&mut self, topic: &str) -> Vec<Value> {
        self.heard.extend(self.bus.take_tapped().into_iter().map(|(_, message)| message));
        let topic = format!("mahas/{topic}");
        let found = self.heard.extract_if(.., |message| message.topic == topic);
        found.map(|message| serde_json::from_slice(&message.payload).unwrap_or_default()).collect()
    }
}

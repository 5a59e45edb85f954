//! Talking to the gateway, listening to it, and stopping and starting its nodes.

use jiff::Timestamp;
use mahas_forecast::Network::Offline;
use mahas_protocol::anticipation::Plan;
use mahas_protocol::device::DeviceState;
use mahas_protocol::status::Status;
use mahas_protocol::{Message, Validate, matches};
use serde_json::Value;

use super::House;

impl House {
    /// Delivers a message from outside, and all that follows from it at this instant.
    pub fn inject(&mut self, message: Message) {
        self.bus.inject(message);
        self.exchange();
    }

    pub fn send(&mut self, topic: &str, payload: Value) {
        self.inject(Message::json(topic, &payload));
    }

    pub fn control(&mut self, id: &str, payload: Value) {
        self.send(&format!("mahas/control/{id}"), payload);
    }

    /// All that the gateway has published since the start or [`forget`](Self::forget), by its own wall clock.
    pub fn log(&self) -> &[(Timestamp, Message)] {
        &self.log
    }

    /// The JSON payloads in the log whose topics match a filter.
    pub fn heard(&self, filter: &str) -> Vec<Value> {
        let messages = self.log.iter().filter(|(_, message)| matches(filter, &message.topic));
        messages.filter_map(|(_, message)| serde_json::from_slice(&message.payload).ok()).collect()
    }

    pub fn last(&self, filter: &str) -> Value {
        let last = self.log.iter().rev().find(|(_, message)| matches(filter, &message.topic));
        last.and_then(|(_, message)| serde_json::from_slice(&message.payload).ok()).unwrap_or_default()
    }

    pub fn retained<T: Validate>(&self, topic: &str) -> T {
        self.bus.retained(topic).unwrap_or_else(|| panic!("nothing is retained on {topic}")).parse().unwrap()
    }

    pub fn status(&self, id: &str) -> Status {
        self.retained(&format!("mahas/agent/{id}/status"))
    }

    pub fn plan(&self) -> Plan {
        self.retained("mahas/plan")
    }

    /// The names of the alarms of an agent and its driver.
    pub fn alarms(&self, id: &str) -> Vec<String> {
        let state = self.bus.retained(&format!("mahas/device/{id}/state"));
        let of_driver = state.into_iter().flat_map(|state| state.parse::<DeviceState>().unwrap().alarms);
        self.status(id).alarms.into_iter().chain(of_driver).map(|alarm| alarm.name).collect()
    }

    /// Prints the log, for whoever looks into a failure.
    pub fn dump(&self, filter: &str) {
        for (at, message) in self.log.iter().filter(|(_, message)| matches(filter, &message.topic)) {
            println!("{at:.3} {} {:.400}", message.topic, String::from_utf8_lossy(&message.payload));
        }
    }

    /// Such as `agent/grid` and `driver/living`.
    pub fn node_names(&self) -> Vec<String> {
        self.config.nodes(Offline).iter().map(|node| node.name()).collect()
    }

    pub fn kill(&mut self, name: &str) {
        self.bus.find(name).into_iter().for_each(|node| self.bus.kill(node));
        self.exchange();
    }

    /// Starts a node that is not running, with what it saved.
    pub fn revive(&mut self, name: &str) {
        self.revive_where(|other| other == name);
    }

    pub fn revive_all(&mut self) {
        self.revive_where(|_| true);
    }

    fn revive_where(&mut self, wanted: impl Fn(&str) -> bool) {
        let mut nodes = self.config.nodes(Offline);
        nodes.retain(|node| wanted(&node.name()) && self.bus.find(&node.name()).is_none());
        self.bus.start(nodes);
        self.exchange();
    }

    /// The whole gateway dies at once, and its broker with it. Only what the nodes saved is left.
    pub fn crash(&mut self) {
        let names = self.node_names();
        names.iter().filter_map(|name| self.bus.find(name)).collect::<Vec<_>>().into_iter().for_each(|node| {
            self.bus.kill(node);
        });
        self.bus.take_tapped();
        let of_nodes = names.iter().flat_map(|name| match name.split_once('/') {
            Some(("driver", id)) => vec![format!("device/{id}/state")],
            _ => vec![format!("{name}/presence"), format!("{name}/status")],
        });
        for topic in of_nodes.chain(["plan", "forecast/tariff", "forecast/weather"].map(String::from)) {
            self.bus.inject(Message::new(format!("mahas/{topic}"), "").retained());
        }
    }

    /// Replaces these nodes, as a reload does after a change to `config`.
    pub fn reload(&mut self, names: &[&str]) {
        for name in names {
            self.bus.hand_over(self.bus.find(name).unwrap());
        }
        self.revive_where(|name| names.contains(&name));
    }

    /// A crash, and a start at once.
    pub fn restart(&mut self) {
        self.crash();
        self.revive_all();
    }
}

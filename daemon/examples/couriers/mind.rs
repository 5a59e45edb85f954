//! A robot's reasoning half. It keeps nothing on disk: its jobs are the retained orders that name it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::itinerary::Itinerary;
use crate::mqtt::{Broker, Event, Mqtt};
use crate::route::{self, ATLAS_TOPIC, Atlas, Point};
use crate::{SERVICE, wheels};

const MOST_PARCELS: usize = 3;

struct Job {
    /// As the dispatcher last published it.
    order: Value,
    /// `None` until it is in the itinerary.
    status: Option<&'static str>,
}

struct Mind {
    id: String,
    mqtt: Mqtt,
    atlas: Atlas,
    /// `None` while the wheels are away.
    position: Option<Point>,
    itinerary: Itinerary,
    jobs: BTreeMap<u64, Job>,
    /// What it has retained on this connection, by topic.
    retained: BTreeMap<String, Value>,
}

pub fn run(broker: &Broker, id: String, home: String) -> anyhow::Result<()> {
    let (presence, position) = (format!("agent/{id}/presence"), wheels::position_topic(&id));
    let filters = ["order/+", "dispatch/demand/dispatcher", ATLAS_TOPIC, &position];
    let (mqtt, events) = Mqtt::open(broker, &format!("{id}-mind"), &filters, (&presence, r#"{"online":false}"#));
    let itinerary = Itinerary { heading: home, stops: Vec::new() };
    let (atlas, jobs, retained) = Default::default();
    let mut mind = Mind { id, mqtt, atlas, position: None, itinerary, jobs, retained };
    loop {
        match events.recv()? {
            Event::Connected => mind.retained.clear(),
            Event::Message(topic, payload) if topic == position => mind.position = Point::deserialize(payload).ok(),
            Event::Message(topic, payload) if topic == ATLAS_TOPIC => {
                mind.atlas = Atlas::deserialize(payload).unwrap_or(mind.atlas);
            }
            Event::Message(topic, payload) => match topic.strip_prefix("order/").map(str::parse) {
                Some(Ok(number)) => mind.note_order(number, payload)?,
                Some(Err(_)) => {}
                None => mind.bid(&payload)?,
            },
        }
        mind.act()?;
    }
}

impl Mind {
    /// The bid is the extra distance.
    fn bid(&self, call: &Value) -> anyhow::Result<()> {
        let service = &call["order"]["service"];
        if call["type"] != "request" || (service != SERVICE && *service != self.id) {
            return Ok(());
        }
        let mut answer = json!({"type": "propose", "negotiation": call["negotiation"]});
        match route::ends(&self.atlas, &call["order"]) {
            Ok(_) if self.itinerary.parcels() >= MOST_PARCELS => answer["reason"] = "my hands are full".into(),
            Ok((from, to)) => {
                let longer = self.itinerary.with_parcel(&self.atlas, 0, Some(&from), &to);
                answer["cost"] = (longer.length_m(&self.atlas) - self.itinerary.length_m(&self.atlas)).into();
            }
            Err(fault) => answer["reason"] = fault.into(),
        }
        self.mqtt.publish(&format!("dispatch/proposition/{}", self.id), &answer)
    }

    fn note_order(&mut self, number: u64, order: Value) -> anyhow::Result<()> {
        if order["agent"] != self.id || !matches!(order["status"].as_str(), Some("awarded" | "running")) {
            self.itinerary.stops.retain(|stop| stop.order != number);
            self.jobs.remove(&number);
            return Ok(());
        }
        let status = self.jobs.get(&number).and_then(|job| job.status);
        self.jobs.insert(number, Job { order, status });
        // A report that a restart of the gateway swallowed shows here, as an order that lags behind.
        status.map_or(Ok(()), |status| self.report(number, status))
    }

    fn report(&mut self, number: u64, status: &'static str) -> anyhow::Result<()> {
        let Some(job) = self.jobs.get_mut(&number) else { return Ok(()) };
        job.status = Some(status);
        if job.order["status"] == status || status == "awarded" {
            return Ok(());
        }
        self.mqtt.publish(&format!("dispatch/progress/{}", self.id), &json!({"number": number, "status": status}))
    }

    fn act(&mut self) -> anyhow::Result<()> {
        // It can do nothing without wheels and an atlas, so until then it is not there.
        let Some(position) = self.position.filter(|_| !self.atlas.is_empty()) else {
            return self.show("presence", json!({"online": false}));
        };
        self.take_awards();
        while position == self.target()? && !self.itinerary.stops.is_empty() {
            if self.itinerary.stops[0].place == self.itinerary.heading {
                let stop = self.itinerary.stops.remove(0);
                self.report(stop.order, if stop.is_pickup { "running" } else { "done" })?;
            } else {
                self.itinerary.heading = self.itinerary.stops[0].place.clone();
            }
        }
        let (target, heading) = (self.target()?, &self.itinerary.heading);
        let (action, reason) = match self.itinerary.parcels() {
            _ if position == target => ("waiting", format!("at the {heading}")),
            parcels => ("driving", format!("to the {heading}; parcels to deliver: {parcels}")),
        };
        self.show("status", json!({"action": action, "reason": reason, "position": position}))?;
        self.retain(wheels::target_topic(&self.id), json!(target))?;
        self.show(
            "presence",
            json!({"online": true, "kind": "courier", "services": [SERVICE], "mechanisms": ["dispatch"]}),
        )
    }

    fn take_awards(&mut self) {
        for (&number, job) in self.jobs.iter_mut().filter(|(_, job)| job.status.is_none()) {
            let Ok((from, to)) = route::ends(&self.atlas, &job.order) else { continue };
            let on_board = job.order["status"] == "running";
            self.itinerary = self.itinerary.with_parcel(&self.atlas, number, (!on_board).then_some(&from), &to);
            job.status = Some(if on_board { "running" } else { "awarded" });
        }
    }

    fn target(&self) -> anyhow::Result<Point> {
        let heading = &self.itinerary.heading;
        Ok(self.atlas.get(heading).ok_or_else(|| anyhow::anyhow!("there is no place called {heading}"))?.position)
    }

    fn show(&mut self, what: &str, payload: Value) -> anyhow::Result<()> {
        self.retain(format!("agent/{}/{what}", self.id), payload)
    }

    fn retain(&mut self, topic: String, payload: Value) -> anyhow::Result<()> {
        if self.retained.get(&topic) != Some(&payload) {
            self.mqtt.retain(&topic, &payload)?;
            self.retained.insert(topic, payload);
        }
        Ok(())
    }
}

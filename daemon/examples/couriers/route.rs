//! The route agent. The office is 100 m square, with one corridor through the middle and rooms on either side.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::SERVICE;
use crate::mqtt::{Broker, Event, Mqtt};

pub const ATLAS_TOPIC: &str = "agent/route/atlas";
pub const CORRIDOR_Y: f64 = 50.0;

const ROOMS: [(&str, Point); 6] = [
    ("mailroom", Point { x: 5.0, y: 50.0 }),
    ("reception", Point { x: 20.0, y: 70.0 }),
    ("kitchen", Point { x: 35.0, y: 30.0 }),
    ("library", Point { x: 60.0, y: 70.0 }),
    ("workshop", Point { x: 75.0, y: 30.0 }),
    ("lab", Point { x: 95.0, y: 50.0 }),
];

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Place {
    pub position: Point,
    pub distance_m: BTreeMap<String, f64>,
}

/// Every place by name.
pub type Atlas = BTreeMap<String, Place>;

fn atlas() -> Atlas {
    let walk = |from: Point, to: Point| {
        if from == to { 0.0 } else { (from.y - CORRIDOR_Y).abs() + (from.x - to.x).abs() + (to.y - CORRIDOR_Y).abs() }
    };
    let place = |position| Place {
        position,
        distance_m: ROOMS.map(|(name, other)| (name.to_owned(), walk(position, other))).into(),
    };
    ROOMS.map(|(name, position)| (name.to_owned(), place(position))).into()
}

/// Where an order's parcel is and where it should go, or why that cannot be told.
pub fn ends(atlas: &Atlas, order: &Value) -> Result<(String, String), String> {
    let end = |key: &str| match order["details"][key].as_str() {
        Some(name) if atlas.contains_key(name) => Ok(name.to_owned()),
        Some(name) => Err(format!("there is no place called {name:.40}")),
        None => Err(format!("details.{key} must name a place")),
    };
    Ok((end("from")?, end("to")?))
}

pub fn run(broker: &Broker) -> anyhow::Result<()> {
    let (atlas, presence) = (atlas(), "agent/route/presence");
    let (mqtt, events) =
        Mqtt::open(broker, "route", &["dispatch/demand/dispatcher"], (presence, r#"{"online":false}"#));
    loop {
        match events.recv()? {
            Event::Connected => {
                mqtt.retain(ATLAS_TOPIC, &atlas)?;
                mqtt.retain(
                    presence,
                    &json!({"online": true, "kind": "route", "checks": [SERVICE], "mechanisms": []}),
                )?;
            }
            Event::Message(_, call) if call["type"] == "check" && call["order"]["service"] == SERVICE => {
                let fault = ends(&atlas, &call["order"]).err();
                let (negotiation, valid) = (&call["negotiation"], fault.is_none());
                let verdict = json!({"type": "verdict", "negotiation": negotiation, "valid": valid, "reason": fault});
                mqtt.publish("dispatch/proposition/route", &verdict)?;
            }
            Event::Message(..) => {}
        }
    }
}

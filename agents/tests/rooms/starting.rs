//! The first seconds, in which messages cross.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use mahas_agents::{AgentSettings, CommonSettings, House, Kind, NegotiationSettings};
use mahas_protocol::device::DeviceSet;
use mahas_protocol::{Bus, Home, Message, Watts};
use serde_json::{Value, json};

use crate::home::switched;

/// The watts that a cold room's plug is told when its sensor first speaks, while it holds power that was set aside.
fn commanded(has_offered_it_back: bool) -> Watts {
    let kind = Kind::parse("room", &json!({ "power_w": 1000 })).unwrap();
    let room = AgentSettings { id: "a".parse().unwrap(), common: CommonSettings::default(), kind, roles: switched() };
    let house = House {
        home: Home::in_zone(TimeZone::UTC),
        negotiation: NegotiationSettings::default(),
        grid: serde_json::from_value(json!({ "limit_w": 9000 })).unwrap(),
        metered: false,
        agents: Vec::new(),
    };
    let mut bus = Bus::new(Timestamp::UNIX_EPOCH);
    bus.tap(|topic| topic == "mahas/device/a/set");
    bus.start([house.agent(&room)]);
    let mut send = |topic: &str, payload: Value| {
        bus.inject(Message::json(format!("mahas/{topic}"), &payload));
        bus.run_for(std::time::Duration::from_millis(10));
    };
    let grant = json!({ "type": "accept", "negotiation": 1, "power_w": 1000, "satisfaction": 100, "valid_s": 45 });
    send("emergency/decision/a", grant);
    let mut state = json!({ "online": true, "on": false, "setting": { "low_w": 0, "high_w": 0 } });
    send("device/a/state", state.clone());
    if has_offered_it_back {
        let request = json!({ "type": "request", "negotiation": 2, "round": 1, "period_s": 15, "satisfaction": 100 });
        send("emergency/demand/grid", request);
    }
    state["temperature_c"] = json!(12);
    send("device/a/state", state);
    bus.take_tapped().pop().map_or(Watts::ZERO, |(_, set)| set.parse::<DeviceSet>().unwrap().power_w)
}

#[test]
fn a_room_does_not_start_on_a_grant_that_it_has_offered_back() {
    assert_eq!((commanded(false), commanded(true)), (Watts::new(1000), Watts::ZERO));
}

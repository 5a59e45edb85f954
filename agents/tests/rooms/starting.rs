//! The first seconds, in which messages cross.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use mahas_agents::{AgentSettings, CommonSettings, House, Kind, NegotiationSettings};
use mahas_protocol::device::DeviceSet;
use mahas_protocol::{Bus, Home, Message, Watts};
use serde_json::{Value, json};

use crate::home::switched;

/// What a room sends on `topic` when its sensor first speaks, while it holds power that was set aside.
fn last_sent(topic: &'static str, celsius: f64, has_offered_it_back: bool) -> Option<Message> {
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
    bus.tap(move |sent| sent == topic);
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
    state["temperature_c"] = json!(celsius);
    send("device/a/state", state);
    bus.take_tapped().pop().map(|(_, message)| message)
}

#[test]
fn a_room_does_not_start_on_a_grant_that_it_has_offered_back() {
    let commanded = |has_offered_it_back| {
        let set = last_sent("mahas/device/a/set", 12.0, has_offered_it_back);
        set.map_or(Watts::ZERO, |set| set.parse::<DeviceSet>().unwrap().power_w)
    };
    assert_eq!((commanded(false), commanded(true)), (Watts::new(1000), Watts::ZERO));
}

#[test]
fn a_first_reading_that_calls_for_heat_asks_for_a_negotiation() {
    let asks = |celsius| last_sent("mahas/emergency/demand/a", celsius, true).is_some();
    assert_eq!((asks(12.0), asks(19.5), asks(21.9)), (true, true, false));
}

use std::sync::Arc;
use std::time::Duration;

use jiff::tz::TimeZone;
use mahas_home_assistant::{Settings, bridge};
use mahas_protocol::{Bus, Home, Kwh, Message, Money};
use mahas_store::Total;
use serde_json::{Value, json};

const LIVING: &str = "homeassistant/device/mahas_living/config";

/// At 23:30 in Amsterdam, with a room whose night has begun, a charger and solar panels.
struct House(Bus);

impl House {
    fn new() -> Self {
        let mut house = Self(Bus::new("2026-01-09T22:30:00Z".parse().unwrap()));
        house.0.tap(|_| true);
        house.start();
        house.retain("agent/grid/presence", json!({ "online": true }));
        house.retain("agent/living/presence", presence("room", &["boost", "away", "comfort"], &[]));
        house.retain("agent/car/presence", presence("ev-charger", &[], &["dispatch"]));
        house.retain("agent/roof/presence", presence("solar", &[], &[]));
        house.retain("agent/roof/status", json!({ "power_w": -900 }));
        let night = json!({ "from": "23:00", "to": "06:30", "comfort": [14, 16, 22, 24] });
        let week = json!({ "comfort": [18, 20, 22, 24], "schedule": [night] });
        let status = json!({ "power_w": 2000, "level": 15.5, "unit": "°C", "comfort": [14, 16, 22, 24], "week": week });
        house.retain("agent/living/status", status);
        house
    }

    fn start(&mut self) {
        let total = |(id, cost): (&str, f64)| Total {
            agent: id.parse().unwrap(),
            drawn_kwh: Kwh(12.5),
            supplied_kwh: Kwh(0.0),
            cost: Money(cost),
        };
        let totals = move || Some([("living", 3.0), ("car", 0.0)].map(total).into());
        let home = Home::in_zone(TimeZone::get("Europe/Amsterdam").unwrap());
        self.0.start([bridge(&Settings::default(), &home, Arc::new(totals))]);
    }

    fn kill(&mut self) {
        self.0.kill(self.0.find("home-assistant").unwrap());
    }

    fn retain(&mut self, topic: &str, payload: Value) {
        self.0.inject(Message::json(format!("mahas/{topic}"), &payload).retained());
    }

    /// All that was published on a topic since the last look, and in the next few seconds.
    fn published(&mut self, topic: &str) -> Vec<Value> {
        self.0.run_for(Duration::from_secs(5));
        let on_topic = self.0.take_tapped().into_iter().filter(|(_, message)| message.topic == topic);
        on_topic.map(|(_, message)| serde_json::from_slice(&message.payload).unwrap()).collect()
    }

    fn state(&mut self, id: &str) -> Value {
        self.0.run_for(Duration::from_secs(60));
        self.published(&format!("mahas/home-assistant/{id}/state")).pop().unwrap()
    }

    fn command(&mut self, entity: &str, text: &'static str) {
        self.0.inject(Message::new(format!("mahas/home-assistant/{entity}/set"), text));
    }
}

fn presence(kind: &str, controls: &[&str], mechanisms: &[&str]) -> Value {
    json!({ "online": true, "kind": kind, "controls": controls, "mechanisms": mechanisms })
}

#[test]
fn energy_that_never_had_a_price_has_no_cost() {
    let seen = ["living", "car"].map(|id| House::new().state(id));
    assert_eq!(seen.map(|state| state["cost"].as_f64().zip(state["drawn_kwh"].as_f64())), [Some((3.0, 12.5)), None]);
}

#[test]
fn every_field_that_an_entity_reads_is_in_its_state() {
    let mut house = House::new();
    for id in ["grid", "living", "car", "roof"] {
        let config = house.0.retained(&format!("homeassistant/device/mahas_{id}/config")).unwrap().clone();
        let config = serde_json::from_slice::<Value>(&config.payload).unwrap()["components"].to_string();
        let state = house.state(id);
        let fields: Vec<_> =
            config.split("value_json.").skip(1).map(|rest| rest.split([' ', '}']).next().unwrap()).collect();
        assert!(fields.len() > 5);
        for field in fields {
            assert!(state.get(field).is_some(), "{id} lacks {field}");
        }
    }
}

#[test]
fn production_is_positive_and_an_unknown_counter_is_not_zero() {
    let mut house = House::new();
    let (living, roof) = (house.state("living"), house.state("roof"));
    assert_eq!((&living["drawn_kwh"], &living["hvac_action"]), (&json!(12.5), &json!("heating")));
    assert_eq!((&roof["power_w"], &roof["supplied_kwh"]), (&json!(900), &Value::Null));
}

#[test]
fn any_alarm_shows_on_the_house() {
    let mut house = House::new();
    assert_eq!(house.state("grid")["alarm"], "OFF");
    house.retain("device/living/state", json!({ "alarms": [{ "name": "unreachable", "text": "the plug is gone" }] }));
    assert_eq!(house.state("grid")["alarm_reason"], "living: the plug is gone");
    house.0.inject(Message::new("mahas/device/living/state", "").retained());
    assert_eq!(house.state("grid")["alarm"], "OFF", "the plug is no longer configured");
}

#[test]
fn a_birth_message_brings_everything_again() {
    let mut house = House::new();
    house.published(LIVING);
    for topic in [LIVING, "mahas/home-assistant/living/state"] {
        house.0.inject(Message::new("homeassistant/status", "online"));
        assert_eq!(house.published(topic).len(), 1);
    }
}

#[test]
fn an_offline_agent_keeps_its_entities_and_a_removed_one_loses_them() {
    let mut house = House::new();
    house.0.inject(Message::new("mahas/agent/living/presence", r#"{"online":false}"#).retained());
    house.0.run_for(Duration::from_secs(3600));
    assert!(house.0.retained(LIVING).is_some());
    house.0.inject(Message::new("mahas/agent/living/presence", "").retained());
    assert!(house.0.retained(LIVING).is_none());
}

#[test]
fn an_agent_removed_while_the_gateway_was_down_loses_its_entities() {
    let mut house = House::new();
    house.kill();
    assert_eq!(house.0.retained("mahas/home-assistant/status").unwrap().payload, "offline");
    house.0.inject(Message::new("mahas/agent/living/presence", "").retained());
    house.start();
    house.0.run_for(Duration::from_secs(3600));
    assert!(house.0.retained(LIVING).is_none() && house.0.retained("homeassistant/device/mahas_car/config").is_some());
}

#[test]
fn an_entity_that_no_longer_applies_is_removed() {
    let mut house = House::new();
    house.published(LIVING);
    house.retain("agent/living/presence", presence("room", &["comfort"], &[]));
    let configs = house.published(LIVING);
    assert_eq!(configs[0]["components"]["boost"], json!({ "platform": "switch" }));
    assert!(configs[1]["components"].get("boost").is_none());
}

#[test]
fn ids_beyond_ascii_stay_distinct() {
    let mut house = House::new();
    for id in ["küche", "k-c3-bcche"] {
        house.retain(&format!("agent/{id}/presence"), presence("room", &[], &[]));
    }
    for id in ["k-c3-bcche", "k-2dc3-2dbcche"] {
        assert!(house.0.retained(&format!("homeassistant/device/mahas_{id}/config")).is_some());
    }
}

#[test]
fn the_thermostat_changes_the_band_of_this_hour_and_both_sides_add_up() {
    let mut house = House::new();
    house.command("living/temperature_low", "17.0");
    house.command("living/temperature_high", "21");
    let last = house.published("mahas/control/living").pop().unwrap();
    assert_eq!(last["comfort"], json!([18.0, 20.0, 22.0, 24.0]));
    assert_eq!(last["schedule"][0]["comfort"], json!([15.0, 17.0, 21.0, 23.0]));
    house.command("living/temperature_low", "16");
    assert_eq!(house.published("mahas/control/living").len(), 0, "a side that is as shown is left alone");
}

#[test]
fn an_order_takes_the_time_and_energy_that_were_set_before_a_restart() {
    let mut house = House::new();
    house.command("car/order_by", "6:15");
    house.command("car/order_kwh", "24");
    house.kill();
    house.start();
    house.command("car/place_order", "PRESS");
    let terms = json!({ "service": "car", "finish_by": "2026-01-10T05:15:00Z", "energy_kwh": 24.0 });
    assert_eq!(house.published("mahas/order/new"), [terms]);

    let at = "2026-01-09T22:30:00Z";
    house.retain("order/4", json!({ "number": 4, "service": "car", "status": "queued", "placed": at, "updated": at }));
    house.command("car/cancel_order", "PRESS");
    assert_eq!(house.published("mahas/order/cancel"), [json!({ "number": 4 })]);
}

#[test]
fn the_order_that_is_shown_and_cancelled_is_one_that_the_agent_still_has() {
    let mut house = House::new();
    let at = "2026-01-09T22:30:00Z";
    let changes = [(4, "running", "car"), (5, "awarded", "car"), (6, "awarded", "car"), (5, "done", "car")];
    for (number, status, agent) in changes.into_iter().chain([(6, "awarded", "van")]) {
        let order = json!({
            "number": number, "service": "charge", "status": status, "agent": agent, "placed": at, "updated": at,
        });
        house.retain(&format!("order/{number}"), order);
    }
    assert_eq!(house.state("car")["order"], "running");
    house.command("car/cancel_order", "PRESS");
    assert_eq!(house.published("mahas/order/cancel"), [json!({ "number": 4 })]);
}

#[test]
fn the_houses_switches_reach_every_agent() {
    let mut house = House::new();
    house.command("grid/away", "ON");
    house.command("grid/balance", "-0.5");
    assert_eq!(
        house.published("mahas/control/all"),
        [json!({ "type": "away" }), json!({ "type": "balance", "value": -0.5 })]
    );
}

#[test]
fn a_bad_or_retained_command_is_reported_and_does_nothing() {
    let mut house = House::new();
    for (entity, text) in
        [("living/temperature_low", "nan"), ("living/boost", "yes"), ("attic/boost", "ON"), ("car/order_by", "25:00")]
    {
        house.command(entity, text);
        assert_eq!(house.published("mahas/error").len(), 1, "{entity}");
    }
    house.0.inject(Message::new("mahas/home-assistant/living/boost/set", "ON").retained());
    assert_eq!(house.published("mahas/control/living").len(), 0);
}

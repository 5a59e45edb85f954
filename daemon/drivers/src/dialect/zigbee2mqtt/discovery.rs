//! Finds Zigbee devices in their bridge's inventory.

use serde_json::Value;

use super::setpoint::THERMOSTAT;
use super::{ENTRY, PILOT_WIRE};
use crate::survey::{Findings, Purpose};

const SENSED: [&str; 7] = ["temperature", "humidity", "co2", "illuminance", "contact", "occupancy", "presence"];

/// The device's own heat, and the reading that it gives without a `field`.
const NO_FURTHER_PROBE: [&str; 4] =
    ["device_temperature", "cpu_temperature", "internal_temperature", "local_temperature"];
/// A bit of an expose's `access`.
const SETTABLE: u64 = 2;

pub(super) fn discover(topic: &str, body: &Value, found: &mut Findings) {
    let Some(base) = topic.strip_suffix("/bridge/devices") else { return };
    for device in list(body).filter(|device| device["disabled"] != true) {
        let Some(name) = device["friendly_name"].as_str() else { continue };
        let first = found.sightings.len();
        describe(&format!("{base}/{name}"), &device["definition"]["exposes"], found);
        for sighting in &mut found.sightings[first..] {
            let field = sighting.keys.get("field").filter(|_| sighting.purpose == Purpose::Sensor);
            let part = sighting.keys.get("channel").or(field).and_then(Value::as_str).unwrap_or_default();
            let name = format!("{name} {part}");
            sighting.named(Some(&name)).of_client(base);
        }
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The properties in this unit that the device reports and that cannot be set.
fn readings<'a>(exposes: &'a Value, unit: &'a str) -> impl Iterator<Item = &'a str> {
    let is_reading = |expose: &&Value| expose["access"].as_u64().is_none_or(|access| access & SETTABLE == 0);
    list(exposes)
        .filter(is_reading)
        .filter(move |expose| expose["unit"] == unit)
        .filter_map(|one| one["property"].as_str())
}

/// Each clamp of a meter and each further probe of a sensor is a device of its own.
fn describe_parts(topic: &str, exposes: &Value, found: &mut Findings) {
    let is_relays = |channel: &&str| list(exposes).any(|one| one["type"] == "switch" && one["endpoint"] == *channel);
    let clamps = readings(exposes, "W").filter_map(|property| property.strip_prefix("power_"));
    for (index, clamp) in clamps.filter(|clamp| !is_relays(clamp)).enumerate() {
        // Of two, the first is usually on the mains. Where there is a total, they may be its phases.
        if index == 0 && readings(exposes, "W").all(|property| property != "power") {
            found.saw(Purpose::Mains, ENTRY.name, topic).with("channel", clamp);
        }
        found.saw(Purpose::Meter, ENTRY.name, topic).with("channel", clamp);
    }
    for property in readings(exposes, "°C").filter(|property| !NO_FURTHER_PROBE.contains(property)) {
        if let Some(probe) = property.strip_prefix("temperature_") {
            found.saw(Purpose::Sensor, ENTRY.name, topic).with("channel", probe);
        } else if property.contains("temperature") && property != "temperature" {
            found.saw(Purpose::Sensor, ENTRY.name, topic).with("field", property);
        }
    }
}

fn describe(topic: &str, exposes: &Value, found: &mut Findings) {
    let has = |property: &str| list(exposes).any(|expose| expose["property"] == property);
    if has("apparent_power") && has("current_summ_delivered") {
        found.saw(Purpose::Mains, "linky", topic);
        return;
    }
    let mut is_switch = false;
    for expose in list(exposes) {
        let feature = |name: &str| list(&expose["features"]).find(|feature| feature["name"] == name);
        let channel = expose["endpoint"].clone();
        let target = THERMOSTAT.into_iter().find_map(feature);
        // Child locks and the like are switches too, under other properties.
        let is_relay =
            feature("state").and_then(|state| state["property"].as_str()).is_some_and(|name| name.starts_with("state"));
        if expose["property"] == PILOT_WIRE {
            found.saw(Purpose::Switch, ENTRY.name, topic).with("field", PILOT_WIRE);
            is_switch = true;
        } else if expose["type"] == "switch" && is_relay && !has(PILOT_WIRE) {
            found.saw(Purpose::Switch, ENTRY.name, topic).with("channel", channel);
            is_switch = true;
        } else if expose["type"] == "light" && feature("brightness").is_some() {
            found.saw(Purpose::Setpoint, ENTRY.name, topic).with("channel", channel).with("unit", "%");
        } else if let Some(target) = target {
            let valve = found.saw(Purpose::Setpoint, ENTRY.name, topic).with("unit", "C");
            for (key, theirs) in
                [("field", "property"), ("min", "value_min"), ("max", "value_max"), ("step", "value_step")]
            {
                valve.with(key, target[theirs].clone());
            }
            found.saw(Purpose::Sensor, ENTRY.name, topic).with("channel", channel);
        }
    }
    describe_parts(topic, exposes, found);
    if has("power") && !is_switch {
        found.saw(Purpose::Meter, ENTRY.name, topic);
    } else if !has("power") && SENSED.into_iter().any(has) {
        // A window's own temperature would pass for the room's.
        found.saw(Purpose::Sensor, ENTRY.name, topic).with("quantity", has("contact").then_some("window_open"));
    }
}

//! Finds the entities that are of use to an agent.

use mahas_protocol::Message;
use mahas_protocol::via::{Heard, Route};
use serde::Deserialize;
use serde_json::{Value, json};

use super::KIND;
use super::snapshot::Snapshot;
use crate::survey::{Findings, Purpose};
use crate::via::Finder;

pub(in crate::via) const FINDER: Finder = Finder { kind: KIND, begin, hear };

/// Words in the ids of the usual mains meters.
const MAINS: [&str; 8] = ["grid", "mains", "p1", "house", "net", "dsmr", "ams", "linky"];

fn begin(route: &Route) -> Message {
    route.ask(&json!({
        "type": "list",
        "domains": ["switch", "input_boolean", "climate", "water_heater", "light", "number", "input_number"],
        "device_classes": ["temperature", "humidity", "carbon_dioxide", "window", "occupancy", "presence"],
        "units": ["W", "kW"],
    }))
}

fn hear(route: &Route, heard: Heard, found: &mut Findings) {
    if let Heard::Event(event) = heard {
        describe(route, event, found);
    }
}

fn describe(route: &Route, event: &Value, found: &mut Findings) -> Option<()> {
    let (shown, listing) = (Snapshot::deserialize(event).ok()?, &event["listing"]);
    let (domain, own_name) = shown.entity.0.split_once('.')?;
    let unit = shown.unit_name(None);
    let is_number = domain.ends_with("number");
    // A wallbox's current often counts as a setting. Others are status lights and the heat of chips.
    let is_noise = listing["is_setting"] == true && !(is_number && matches!(unit, Some("A" | "W" | "kW")));
    if is_noise || listing["maker"] == "mahas" {
        return None;
    }
    let purposes: &[Purpose] = match (domain, unit) {
        ("switch" | "input_boolean", _) => &[Purpose::Switch],
        ("climate" | "water_heater", _) => &[Purpose::Setpoint, Purpose::Sensor],
        ("light", _) if shown.offers("supported_color_modes", "onoff") => &[Purpose::Switch],
        ("light", _) => &[Purpose::Setpoint],
        (_, Some("A" | "W" | "kW" | "°C" | "°F")) if is_number => &[Purpose::Setpoint],
        ("sensor", Some("W" | "kW")) if own_name.split('_').any(|word| MAINS.contains(&word)) => &[Purpose::Mains],
        ("sensor", Some("W" | "kW")) => &[Purpose::Meter],
        ("sensor" | "binary_sensor", _) => &[Purpose::Sensor],
        _ => &[],
    };
    for &purpose in purposes {
        let sighting = found.saw_via(purpose, &route.connection).with("entity", shown.entity.0.as_str());
        sighting.named(Some(&own_name.replace('_', " "))).of_client(listing["device"].as_str().unwrap_or(own_name));
        if is_number {
            sighting.with("unit", unit).with("phases", (unit == Some("A")).then_some(3));
        }
        sighting.area = listing["area"].as_str().map(crate::payload::clipped);
        sighting.reading = Some(event.clone());
    }
    Some(())
}

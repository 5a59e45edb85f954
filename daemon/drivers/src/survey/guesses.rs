//! The devices that are usual behind a connection which lists none.

use serde_json::{Map, Value, json};

use super::sighting::{Findings, Purpose, Sighting};

/// Where SolarEdge and most others, a newer Fronius and an older one have their meter.
const METER_UNITS: [u8; 3] = [1, 200, 240];

pub(super) const SOLAR: &str = "solar";
pub(super) const BATTERY: &str = "battery";

/// `peers` are those that the connection's table names.
pub(super) fn usual(connection: &str, kind: &str, peers: &[String]) -> Vec<Sighting> {
    let mut found = Findings::default();
    match kind {
        "ocpp" => peers.iter().for_each(|charger| {
            found.saw_via(Purpose::Setpoint, connection).with("charger", charger.as_str()).named(Some(charger));
        }),
        "modbus" => sunspec(connection, &mut found),
        _ => {}
    }
    found.sightings
}

fn sunspec(connection: &str, found: &mut Findings) {
    let mut guess = |purpose, name: &str, own: Value, read_as: (Purpose, Value)| {
        let sighting = found.saw_via(purpose, connection).with("dialect", "sunspec");
        sighting.named(Some(&format!("{connection} {name}"))).of_client(name);
        let with = |more: Value| -> Map<String, Value> {
            sighting.keys.clone().into_iter().chain(more.as_object().cloned().unwrap_or_default()).collect()
        };
        (sighting.keys, sighting.guess) = (with(own), Some((read_as.0, with(read_as.1))));
    };
    for unit in METER_UNITS {
        let keys = json!({ "unit_id": unit });
        guess(Purpose::Mains, &format!("meter {unit}"), keys.clone(), (Purpose::Mains, keys));
    }
    // A set-point finds its part by its agent's kind, so here that part is read in its place.
    guess(Purpose::Setpoint, SOLAR, json!({}), (Purpose::Meter, json!({ "part": "inverter" })));
    guess(Purpose::Setpoint, BATTERY, json!({}), (Purpose::Sensor, json!({})));
    guess(Purpose::Sensor, BATTERY, json!({}), (Purpose::Sensor, json!({})));
}

//! The agents that the devices' kinds, names and areas suggest.

use std::fmt::{self, Display};

use mahas_drivers::{Found, Purpose};

/// The first kind that has a word of a device's name, in the page's languages.
const NAMES: [(&str, &[&str]); 6] = [
    (
        "water-heater",
        &["boiler", "tank", "immersion", "water", "eau", "ballon", "cumulus", "warmwasser", "bereder", "varmtvann"],
    ),
    (
        "room",
        &[
            "heater",
            "heating",
            "radiator",
            "convector",
            "radiateur",
            "convecteur",
            "chauffage",
            "heizung",
            "verwarming",
            "kachel",
            "ovn",
            "panelovn",
            "gulvvarme",
        ],
    ),
    (
        "appliance",
        &[
            "dishwasher",
            "washer",
            "washing",
            "dryer",
            "vaisselle",
            "linge",
            "waschmaschine",
            "wasmachine",
            "vaatwasser",
            "vaskemaskin",
        ],
    ),
    ("ev-charger", &["charger", "wallbox", "evse", "borne", "laadpaal", "lader"]),
    ("fridge", &["fridge", "freezer", "frigo", "kühlschrank", "koelkast", "kjøleskap", "fryser"]),
    ("runtime", &["pool", "piscine", "zwembad"]),
];
const THERMOSTAT_WORDS: [&str; 3] = ["thermostat", "thermostaat", "termostat"];

pub struct Proposal<'a> {
    pub kind: &'static str,
    /// A switch or a set-point.
    pub device: &'a Found,
    pub sensor: Option<&'a Found>,
    pub meter: Option<&'a Found>,
}

/// `None` if nothing says what the device drives.
pub fn propose<'a>(device: &'a Found, found: &'a [Found]) -> Option<Proposal<'a>> {
    let kind = kind(device)?;
    let thermometers =
        || found.iter().filter(|one| one.purpose == Purpose::Sensor && one.observation.state.temperature_c.is_some());
    let own = thermometers().find(|one| one.name == device.name || one.is_part_of_same_device(device));
    // A thermometer in the room is better than the one on its radiator.
    let is_in_room = |one: &&Found| {
        let is_air = key(one, "entity").starts_with("sensor.") && self::kind(one).is_none_or(|kind| kind == "room");
        one.area.is_some() && one.area == device.area && is_air
    };
    let sensor = match kind {
        "room" => thermometers().find(is_in_room).or(own),
        "water-heater" | "fridge" => own,
        "battery" => found.iter().find(|one| one.purpose == Purpose::Sensor && one.is_part_of_same_device(device)),
        _ => None,
    };
    Some(Proposal { kind, device, sensor, meter: own_meter(device, found) })
}

/// Home Assistant gives a plug's power as an entity of its own. Of several, none is known to be the right one.
pub fn own_meter<'a>(device: &Found, found: &'a [Found]) -> Option<&'a Found> {
    let mut meters = found.iter().filter(|one| one.purpose == Purpose::Meter && one.is_part_of_same_device(device));
    meters.next().filter(|_| meters.next().is_none())
}

/// Where a device may go, likeliest first. A meter can be the mains' or an appliance's, unless it is a thermostat's.
pub fn roles(one: &Found, found: &[Found]) -> Vec<Purpose> {
    let is_thermostat = |other: &Found| {
        let is_entity = ["climate.", "water_heater."].iter().any(|domain| key(other, "entity").starts_with(domain));
        other.purpose == Purpose::Setpoint && (is_entity || key(other, "unit") == "C" && other.connection.is_none())
    };
    let is_thermostats = || {
        is_named(one, &THERMOSTAT_WORDS)
            || found.iter().any(|other| is_thermostat(other) && other.shares_device_with(one))
    };
    match one.purpose {
        Purpose::Mains | Purpose::Meter if is_thermostats() => vec![Purpose::Meter],
        Purpose::Mains => vec![Purpose::Mains, Purpose::Meter],
        Purpose::Meter => vec![Purpose::Meter, Purpose::Mains],
        other => vec![other],
    }
}

fn is_named(device: &Found, words: &[&str]) -> bool {
    device.name.split(['-', '_']).any(|word| words.contains(&word))
}

fn key<'a>(device: &'a Found, name: &str) -> &'a str {
    device.keys.iter().find(|(key, _)| key == name).and_then(|(_, value)| value.as_str()).unwrap_or_default()
}

fn kind(device: &Found) -> Option<&'static str> {
    match key(device, "entity").split('.').next() {
        _ if device.certain_kind().is_some() => device.certain_kind(),
        Some("climate") => Some("room"),
        Some("water_heater") => Some("water-heater"),
        Some("light") => None,
        _ if key(device, "unit") == "A" => Some("ev-charger"),
        _ if key(device, "unit") == "C" || key(device, "field") == "pilot_wire_mode" => Some("room"),
        _ => NAMES.iter().find(|(_, words)| is_named(device, words)).map(|(kind, _)| *kind),
    }
}

pub fn all(found: &[Found]) -> Vec<Proposal<'_>> {
    let commanded = found.iter().filter(|one| matches!(one.purpose, Purpose::Switch | Purpose::Setpoint));
    commanded.filter_map(|device| propose(device, found)).collect()
}

/// As the value of `init --agent`.
impl Display for Proposal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rating = if self.kind == "solar" { "peak_w" } else { "power_w" };
        write!(f, "{},kind={},{rating}=WATTS", self.device.name, self.kind)?;
        let devices = [Some(self.device), self.sensor, self.meter];
        devices.into_iter().flatten().try_for_each(|one| write!(f, ",{}={}", one.purpose.name(), one.name))
    }
}

#[cfg(test)]
mod tests {
    use mahas_drivers::Discovery;
    use mahas_protocol::via::Route;
    use mahas_protocol::{Instant, Message, Now};
    use serde_json::json;

    use super::*;

    #[test]
    fn no_thermostat_is_offered_as_the_mains_meter() {
        let now = Now { steady: Instant::START, wall: jiff::Timestamp::UNIX_EPOCH };
        let power = json!({ "property": "power", "unit": "W" });
        let climate = json!({ "type": "climate", "features": [{ "name": "occupied_heating_setpoint" }] });
        let zigbee = |name, exposes| json!({ "friendly_name": name, "definition": { "exposes": exposes } });
        let inventory = json!([zigbee("floor", json!([climate, power])), zigbee("clamp", json!([power]))]);
        let mut discovery = Discovery::default();
        discovery.hear(now, &Message::json("z/bridge/devices", &inventory));
        discovery.search("ha", "home-assistant");
        for (entity, device) in [("climate.house", "a"), ("sensor.house_power", "a"), ("sensor.grid_power", "b")] {
            let (attributes, listing) = (json!({ "unit_of_measurement": "W" }), json!({ "device": device }));
            let event = json!({
                "entity": entity, "state": "5", "temperature_unit": "°C", "attributes": attributes, "listing": listing,
            });
            discovery.hear(now, &Route::new("ha", "discover").event(&event));
        }
        let found = discovery.found();
        let able = |role| -> Vec<_> {
            found.iter().filter(|one| roles(one, &found).contains(&role)).map(|one| one.name.as_str()).collect()
        };
        assert_eq!(able(Purpose::Mains), ["grid-power", "clamp"]);
        assert_eq!(able(Purpose::Meter), ["grid-power", "house-power", "clamp", "floor"]);
    }
}

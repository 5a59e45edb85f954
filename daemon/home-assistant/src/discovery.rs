//! Which entities an agent has, and the message that announces them.

use std::collections::BTreeMap;

use mahas_protocol::control::WishKind;
use mahas_protocol::status::Presence;
use mahas_protocol::{AgentId, Topic};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::state::PRESETS;

pub const ROOT: &str = "mahas/home-assistant";
pub const OWN_STATUS: &str = "mahas/home-assistant/status";

/// All that an agent's entities depend on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    kind: String,
    controls: Vec<String>,
    takes_orders: bool,
    /// Of its level.
    pub unit: String,
}

impl Profile {
    /// The unit comes with a status, and stays as it was.
    pub fn follow(&mut self, presence: &Presence) {
        self.kind.clone_from(&presence.kind);
        self.controls.clone_from(&presence.controls);
        self.takes_orders = presence.invites_orders();
    }

    pub fn is_source(&self) -> bool {
        ["solar", "wind"].contains(&self.kind.as_str())
    }

    pub fn orders_energy(&self) -> bool {
        self.kind == "ev-charger"
    }

    fn takes(&self, control: WishKind) -> bool {
        self.controls.iter().any(|name| name == control.name())
    }
}

/// Home Assistant allows only ASCII in an id. No two agents get the same one.
fn device_id(id: &AgentId) -> String {
    let spell = |byte: u8| match byte {
        b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'_' => char::from(byte).to_string(),
        _ => format!("-{byte:02x}"),
    };
    format!("mahas_{}", id.as_str().bytes().map(spell).collect::<String>())
}

pub fn config_topic(prefix: &str, id: &AgentId) -> String {
    format!("{prefix}/device/{}/config", device_id(id))
}

pub fn state_topic(id: &AgentId) -> String {
    format!("{ROOT}/{id}/state")
}

/// An entity reads the field of the state that is named like its key.
pub struct Entities<'a> {
    id: &'a AgentId,
    kind: &'a str,
    by_key: BTreeMap<&'static str, Value>,
}

impl<'a> Entities<'a> {
    pub fn of(id: &'a AgentId, profile: &'a Profile, currency: &str) -> Self {
        let mut all = Self { id, kind: &profile.kind, by_key: BTreeMap::new() };
        all.measurement("power_w", "Power", Some("power"), "W");
        all.explained("action", "sensor", json!({ "name": "Activity", "icon": "mdi:information-outline" }));
        all.explained("alarm", "binary_sensor", json!({ "name": "Alarm", "device_class": "problem" }));
        let money = json!({ "name": "Cost", "device_class": "monetary", "state_class": "total" });
        all.add("cost", "sensor", merged(money, json!({ "unit_of_measurement": currency })));
        if *id == AgentId::grid() {
            all.add_house(currency);
        } else {
            all.add_equipment(profile);
        }
        all
    }

    /// An entity that `before` had and this has not is named with only its platform, which removes it.
    pub fn announcement(&self, before: Option<&Self>) -> Value {
        let gone = before.iter().flat_map(|before| &before.by_key);
        let mut components: BTreeMap<_, _> =
            gone.map(|(key, old)| (key, json!({ "platform": old["platform"] }))).collect();
        components.extend(self.by_key.iter().map(|(key, config)| (key, config.clone())));
        let mut device = json!({ "identifiers": [device_id(self.id)], "manufacturer": "mahas", "name": "mahas" });
        let mut availability = vec![json!({ "topic": OWN_STATUS })];
        // The house's own alarm must stay visible when the resource agent is the one that failed.
        if *self.id != AgentId::grid() {
            let via_device = device_id(&AgentId::grid());
            device = merged(device, json!({ "name": self.id, "model": self.kind, "via_device": via_device }));
            availability.push(json!({
                "topic": Topic::Presence(self.id.clone()).to_string(),
                "value_template": "{{ 'online' if value_json is defined and value_json.online else 'offline' }}",
            }));
        }
        json!({
            "device": device,
            "origin": { "name": "mahas", "sw_version": env!("CARGO_PKG_VERSION") },
            "availability": availability,
            "availability_mode": "all",
            "components": components,
        })
    }

    fn add_house(&mut self, currency: &str) {
        self.counter("drawn_kwh", "Energy imported");
        self.counter("supplied_kwh", "Energy exported");
        self.measurement("limit_w", "Limit", Some("power"), "W");
        self.measurement("import_price", "Import price", None, &format!("{currency}/kWh"));
        self.add("overloads", "sensor", json!({ "name": "Overloads averted", "state_class": "total_increasing" }));
        self.explained("question", "binary_sensor", json!({ "name": "Question", "icon": "mdi:chat-question" }));
        self.control("away", "switch", json!({ "name": "Away", "icon": "mdi:airplane" }));
        let slider = json!({ "name": "Saving or comfort", "min": -1, "max": 1, "step": 0.25, "mode": "slider" });
        self.control("balance", "number", slider);
    }

    fn add_equipment(&mut self, profile: &Profile) {
        self.measurement("satisfaction", "Satisfaction", None, "%");
        if profile.is_source() {
            self.counter("supplied_kwh", "Energy produced");
        } else if profile.kind == "battery" {
            self.counter("drawn_kwh", "Energy charged");
            self.counter("supplied_kwh", "Energy discharged");
        } else {
            self.counter("drawn_kwh", "Energy");
        }
        match (profile.unit.as_str(), profile.kind.as_str()) {
            ("", _) => {}
            ("°C", _) => self.measurement("level", "Temperature", Some("temperature"), "°C"),
            ("%", "battery" | "ev-charger") => self.measurement("level", "Charge", Some("battery"), "%"),
            (unit, _) => self.measurement("level", "Level", None, unit),
        }
        if profile.takes(WishKind::Boost) {
            self.control("boost", "switch", json!({ "name": "Boost", "icon": "mdi:lightning-bolt" }));
        }
        if profile.takes(WishKind::SurplusOnly) {
            self.control("surplus_only", "switch", json!({ "name": "Surplus only", "icon": "mdi:solar-power" }));
        }
        if profile.kind == "room" && profile.takes(WishKind::Comfort) {
            self.add_climate(profile);
        }
        if profile.takes_orders {
            self.add_orders(profile);
        }
    }

    /// A comfort band is a range of temperatures, whether the room heats or cools.
    fn add_climate(&mut self, profile: &Profile) {
        let modes = if profile.takes(WishKind::Manual) { json!(["heat_cool", "off"]) } else { json!(["heat_cool"]) };
        let state = state_topic(self.id);
        let mut config = json!({
            "name": null, "modes": modes, "temperature_unit": "C", "min_temp": 5, "max_temp": 35, "temp_step": 0.5,
            "precision": 0.1,
            "current_temperature_topic": state, "current_temperature_template": field("level"),
            "action_topic": state, "action_template": field("hvac_action"),
        });
        let presets: Vec<_> = PRESETS.into_iter().filter(|&preset| profile.takes(preset)).map(WishKind::name).collect();
        let mut settings = vec![("mode", "state"), ("temperature_low", "state"), ("temperature_high", "state")];
        if !presets.is_empty() {
            config["preset_modes"] = json!(presets);
            settings.push(("preset_mode", "value"));
        }
        for (setting, template) in settings {
            config[format!("{setting}_state_topic")] = json!(state);
            config[format!("{setting}_{template}_template")] = json!(field(setting));
            config[format!("{setting}_command_topic")] = json!(self.command_topic(setting));
        }
        self.insert("climate", "climate", config);
    }

    fn add_orders(&mut self, profile: &Profile) {
        self.explained("order", "sensor", json!({ "name": "Order", "icon": "mdi:clipboard-list" }));
        let time = json!({ "name": "Order ready by", "max": 5, "pattern": r"^(([01]?\d|2[0-3]):[0-5]\d)?$" });
        self.control("order_by", "text", time);
        if profile.orders_energy() {
            let amount = json!({ "name": "Order energy", "min": 1, "max": 200, "unit_of_measurement": "kWh" });
            self.control("order_kwh", "number", merged(amount, json!({ "mode": "box" })));
        }
        for (key, name) in [("place_order", "Place order"), ("cancel_order", "Cancel order")] {
            self.insert(key, "button", json!({ "name": name, "command_topic": self.command_topic(key) }));
        }
    }

    fn measurement(&mut self, key: &'static str, name: &str, class: Option<&str>, unit: &str) {
        let config = json!({ "name": name, "device_class": class, "state_class": "measurement" });
        self.add(key, "sensor", merged(config, json!({ "unit_of_measurement": unit })));
    }

    fn counter(&mut self, key: &'static str, name: &str) {
        let config = json!({ "name": name, "device_class": "energy", "state_class": "total_increasing" });
        self.add(key, "sensor", merged(config, json!({ "unit_of_measurement": "kWh" })));
    }

    /// Its `reason` is an attribute, since a state holds only 255 characters.
    fn explained(&mut self, key: &'static str, platform: &str, config: Value) {
        let template = format!("{{{{ {{'reason': value_json.{key}_reason}} | tojson }}}}");
        let attributes = json!({ "json_attributes_topic": state_topic(self.id), "json_attributes_template": template });
        self.add(key, platform, merged(config, attributes));
    }

    fn control(&mut self, key: &'static str, platform: &str, config: Value) {
        self.add(key, platform, merged(config, json!({ "command_topic": self.command_topic(key) })));
    }

    fn add(&mut self, key: &'static str, platform: &str, config: Value) {
        let state = json!({ "state_topic": state_topic(self.id), "value_template": field(key) });
        self.insert(key, platform, merged(config, state));
    }

    fn insert(&mut self, key: &'static str, platform: &str, config: Value) {
        let identity = json!({ "platform": platform, "unique_id": format!("{}.{key}", device_id(self.id)) });
        self.by_key.insert(key, merged(config, identity));
    }

    fn command_topic(&self, key: &str) -> String {
        format!("{ROOT}/{}/{key}/set", self.id)
    }
}

/// A null is rendered as `None`, which Home Assistant reads as unknown.
fn field(name: &str) -> String {
    format!("{{{{ value_json.{name} }}}}")
}

fn merged(mut object: Value, more: Value) -> Value {
    if let (Some(object), Value::Object(more)) = (object.as_object_mut(), more) {
        object.extend(more);
    }
    object
}

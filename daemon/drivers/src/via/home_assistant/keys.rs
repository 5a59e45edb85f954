//! The keys of a device that is one or more of Home Assistant's entities.

use mahas_protocol::Invalid;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::HomeAssistant;
use crate::device::{Device, Keys, Quantity, Role, Unit};
use crate::dialect::{Dialect, Setup};

const LONGEST_ID: usize = 255;
const MOST_ACTION_BYTES: usize = 4096;

/// # In Home Assistant
///
/// ```toml
/// [connections.ha]
/// kind = "home-assistant"
/// url = "http://192.168.1.5:8123"
/// token_file = "ha-token"
///
/// [agents.living]
/// kind = "room"
/// power_w = 2000
/// fallback = "restore"
/// setpoint = { via = "ha", entity = "climate.living" }
/// sensor = { via = "ha", entity = "sensor.living_temperature" }
/// ```
///
/// Switches, lights, fans, humidifiers, numbers, selects, thermostats and water heaters are commanded directly. A
/// command counts once the entity shows it, so an assumed state confirms nothing real. No entity has a dead-man timer.
/// For the mains, use the integration's own entity: a template goes stale while it stands still. A charger whose number
/// cannot go below 6 A needs its `switch` too.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "HomeAssistantDevice")]
pub(super) struct Entities {
    /// Its state is read, in its own unit.
    pub entity: Option<EntityId>,
    /// A dotted path, read in place of the state. `preset_mode` makes a switch of a thermostat's presets.
    pub attribute: Option<String>,
    /// Its word, option or mode for on.
    pub state_on: Option<String>,
    /// The same for off. Any other is then on.
    pub state_off: Option<String>,
    /// Whether a thermostat is steered while it heats, or while it cools.
    pub hvac_mode: Option<HvacMode>,

    /// A button, script or scene, or `{ action = …, data = … }`, for an entity that only shows the state.
    pub turn_on: Option<Action>,
    /// The same.
    pub turn_off: Option<Action>,
    /// The same for a set-point. `{value}` and `{deadman_s}` are filled in.
    pub set: Option<Action>,

    /// Where a meter gives export apart from import.
    pub export_entity: Option<EntityId>,
    /// A meter's phases. `entity` may then be left out.
    pub phase_entities: Option<[EntityId; 3]>,
    /// Each phase's export.
    pub phase_export_entities: Option<[EntityId; 3]>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum HvacMode {
    #[default]
    Heat,
    Cool,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub(super) struct EntityId(pub String);

/// The domains that are commanded without the owner's naming an action.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Domain {
    Switch,
    Light,
    Fan,
    Number,
    Select,
    Climate,
    WaterHeater,
    Weather,
    Other,
}

impl TryFrom<String> for EntityId {
    type Error = &'static str;

    fn try_from(id: String) -> Result<Self, Self::Error> {
        is_dotted(&id).then_some(Self(id)).ok_or("expected an entity's id in lower case, such as \"switch.heater\"")
    }
}

/// Entities and actions are named alike.
fn is_dotted(name: &str) -> bool {
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'_'));
    name.len() <= LONGEST_ID && name.split_once('.').is_some_and(|(domain, own)| is_word(domain) && is_word(own))
}

impl EntityId {
    fn domain_name(&self) -> &str {
        self.0.split('.').next().unwrap_or_default()
    }

    pub fn domain(&self) -> Domain {
        match self.domain_name() {
            "switch" | "input_boolean" | "humidifier" => Domain::Switch,
            "light" => Domain::Light,
            "fan" => Domain::Fan,
            "number" | "input_number" => Domain::Number,
            "select" | "input_select" => Domain::Select,
            "climate" => Domain::Climate,
            "water_heater" => Domain::WaterHeater,
            "weather" => Domain::Weather,
            _ => Domain::Other,
        }
    }

    /// An action of its own domain, on itself. `data` is a table.
    pub fn action(&self, name: &str, mut data: Value) -> Action {
        data["entity_id"] = self.0.as_str().into();
        Action { action: format!("{}.{name}", self.domain_name()), data }
    }
}

/// What Home Assistant also calls a service call.
#[derive(Clone, Debug, PartialEq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(try_from = "Value")]
pub(super) struct Action {
    pub action: String,
    pub data: Value,
}

impl TryFrom<Value> for Action {
    type Error = String;

    fn try_from(written: Value) -> Result<Self, String> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a button, script or scene, or a table with action and data")]
        struct Table {
            action: String,
            #[serde(default)]
            data: Map<String, Value>,
        }

        if let Value::String(id) = written {
            let id = EntityId::try_from(id)?;
            return match id.domain_name() {
                "button" | "input_button" => Ok(id.action("press", json!({}))),
                "script" | "scene" => Ok(id.action("turn_on", json!({}))),
                _ => Err("expected a button, script or scene; for others, write { action = …, data = … }".into()),
            };
        }
        if written.to_string().len() > MOST_ACTION_BYTES {
            return Err(format!("an action has at most {MOST_ACTION_BYTES} bytes"));
        }
        let Table { action, data } = Table::deserialize(written).map_err(|error| error.to_string())?;
        let action =
            Some(action).filter(|name| is_dotted(name)).ok_or("expected an action such as \"script.pause\"")?;
        Ok(Self { action, data: data.into() })
    }
}

impl Entities {
    /// Each with its phase, and whether it counts export. The first speaks for the whole.
    pub fn all(&self) -> impl Iterator<Item = (&EntityId, Option<usize>, bool)> {
        let total = [(&self.entity, false), (&self.export_entity, true)];
        let total = total.into_iter().filter_map(|(id, is_export)| Some((id.as_ref()?, None, is_export)));
        let lists = [(&self.phase_entities, false), (&self.phase_export_entities, true)];
        total.chain(lists.into_iter().flat_map(|(ids, is_export)| {
            ids.iter().flatten().enumerate().map(move |(phase, id)| (id, Some(phase), is_export))
        }))
    }

    pub fn domain(&self) -> Domain {
        self.entity.as_ref().map_or(Domain::Other, EntityId::domain)
    }

    /// A thermostat's preset is switched like a select's option.
    pub fn is_preset(&self) -> bool {
        self.domain() == Domain::Climate && self.attribute.as_deref() == Some("preset_mode")
    }

    fn check_switch(&self, device: &Device) -> Result<(), Invalid> {
        Invalid::unless(device.unit.is_none(), "unit", "an entity that is switched gives only its state; add a meter")?;
        if self.turn_on.is_some() || self.turn_off.is_some() {
            let is_pair = self.turn_on.is_some() && self.turn_off.is_some();
            return Invalid::unless(is_pair, "entity", "give both turn_on and turn_off");
        }
        let has_words = self.state_on.is_some() && self.state_off.is_some();
        let (fits, problem) = match self.domain() {
            _ if self.is_preset() => (has_words, "give the presets for on and off, as state_on and state_off"),
            _ if self.attribute.is_some() => (false, "to switch an attribute, give turn_on and turn_off"),
            Domain::Select => (has_words, "give the options for on and off, as state_on and state_off"),
            Domain::Switch | Domain::Light | Domain::Fan | Domain::Climate | Domain::WaterHeater => (true, ""),
            _ => (false, "this cannot be switched; name what shows the state, and give turn_on and turn_off"),
        };
        Invalid::unless(fits, "entity", problem)
    }

    fn check_setpoint(&self, device: &Device) -> Result<(), Invalid> {
        if let Some(set) = &self.set {
            return Invalid::unless(set.data.to_string().contains("{value}"), "set", "its data needs \"{value}\"");
        }
        let is_target = |name: &str| ["temperature", "target_temp_low", "target_temp_high"].contains(&name);
        let (fits, problem) = match (self.domain(), self.attribute.as_deref()) {
            (Domain::Climate, name) if name.is_none_or(is_target) => (device.takes_temperature(), "it takes degrees"),
            (_, Some(_)) => (false, "to set an attribute, give the action as set"),
            (Domain::WaterHeater, _) => (device.takes_temperature(), "it takes degrees"),
            (Domain::Light | Domain::Fan, _) => (device.unit == Some(Unit::Percent), "it takes per cent"),
            (Domain::Number, _) => (true, ""),
            (Domain::Select, _) => (device.modes.is_some(), "a select is a switch, or a set-point with modes"),
            _ => (false, "this cannot be set; name what shows the value, and give the action as set"),
        };
        Invalid::unless(fits, "entity", problem)
    }
}

impl Keys for Entities {
    fn dialect(&self) -> &'static str {
        "home-assistant"
    }

    fn place(&self) -> String {
        let first = self.all().next().map_or("", |(id, ..)| &id.0);
        self.attribute.as_ref().map_or_else(|| first.to_owned(), |attribute| format!("{first} {attribute}"))
    }

    /// A thermostat's mode and its temperature are two things.
    fn actuator(&self, _device: &Device, role: Role) -> String {
        let has_two = matches!(self.domain(), Domain::Climate | Domain::WaterHeater) || self.set.is_some();
        if has_two { format!("{} {}", self.place(), role.key()) } else { self.place() }
    }

    fn check(&self, device: &Device, role: Role) -> Result<(), Invalid> {
        use Role::{Meter, Sensor, Setpoint, Switch};
        role.check_keys(&[
            ("state_on", self.state_on.is_some(), &[Switch, Sensor]),
            ("state_off", self.state_off.is_some(), &[Switch, Sensor]),
            ("hvac_mode", self.hvac_mode.is_some(), &[Setpoint]),
            ("turn_on", self.turn_on.is_some(), &[Switch]),
            ("turn_off", self.turn_off.is_some(), &[Switch]),
            ("set", self.set.is_some(), &[Setpoint]),
            ("export_entity", self.export_entity.is_some(), &[Meter]),
            ("phase_entities", self.phase_entities.is_some(), &[Meter]),
            ("phase_export_entities", self.phase_export_entities.is_some(), &[Meter]),
        ])?;
        let has_pairs = self.phase_export_entities.is_none() || self.phase_entities.is_some();
        Invalid::unless(has_pairs, "phase_export_entities", "these need phase_entities")?;
        Invalid::unless(self.export_entity.is_none() || self.entity.is_some(), "export_entity", "this needs entity")?;
        let is_thermostat = self.domain() == Domain::Climate;
        Invalid::unless(self.hvac_mode.is_none() || is_thermostat, "hvac_mode", "only a climate entity has one")?;
        match role {
            Switch => self.check_switch(device),
            Setpoint => self.check_setpoint(device),
            Meter => {
                let has_unit = self.attribute.is_none() || device.unit.is_some();
                Invalid::unless(has_unit, "attribute", "an attribute names no unit, so give unit, such as \"W\"")
            }
            Sensor => {
                let has_words = self.state_on.is_some() || self.state_off.is_some();
                let is_flag = device.quantity.is_some_and(Quantity::is_yes_or_no);
                Invalid::unless(!has_words || is_flag, "entity", "give the quantity that these words tell of")
            }
        }
    }

    fn open(&self, setup: Setup<()>) -> Box<dyn Dialect> {
        Box::new(HomeAssistant::new(setup.with(self.clone())))
    }

    fn usual_unit(&self, role: Role) -> Option<Unit> {
        match self.domain() {
            Domain::Climate | Domain::WaterHeater if role == Role::Setpoint => Some(Unit::C),
            Domain::Light | Domain::Fan if role == Role::Setpoint => Some(Unit::Percent),
            _ => None,
        }
    }

    fn takes_modes(&self) -> bool {
        true
    }

    fn timer_advice(&self) -> &'static str {
        "an automation in Home Assistant can act when mahas is gone"
    }

    fn has_phase_sources(&self) -> bool {
        self.phase_entities.is_some()
    }
}

//! An entity at one moment, and the units in which Home Assistant gives its values.

use serde::Deserialize;
use serde_json::Value;

use super::keys::{Domain, EntityId};
use crate::device::{Quantity, Unit, fahrenheit_from_celsius};
use crate::payload::{self, number};

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Snapshot {
    pub entity: EntityId,
    /// `None` if there is no such entity.
    pub state: Option<String>,
    pub attributes: Value,
    /// That of the whole installation.
    temperature_unit: String,
    /// Since its integration last wrote it.
    pub age_s: Option<f64>,
    /// It was written again without any change.
    #[serde(default)]
    pub repeated: bool,
}

impl Snapshot {
    /// Why it has no state at all.
    pub fn absence(&self) -> Option<String> {
        match self.state.as_deref() {
            None => Some(format!("Home Assistant has no {}", self.entity.0)),
            Some("unavailable") => Some(format!("{} is unavailable in Home Assistant", self.entity.0)),
            Some(_) => None,
        }
    }

    /// The attribute, or else the state. It is null where there is no reading.
    pub fn value(&self, attribute: Option<&str>) -> Value {
        let value = match attribute {
            _ if self.absence().is_some() => Value::Null,
            Some(path) => payload::at(&self.attributes, path).clone(),
            None => self.state.clone().into(),
        };
        if value == "unknown" || value == "unavailable" { Value::Null } else { value }
    }

    pub fn number(&self, attribute: &str) -> Option<f64> {
        number(&self.attributes[attribute])
    }

    pub fn offers(&self, list: &str, word: &str) -> bool {
        self.attributes[list].as_array().is_some_and(|words| words.iter().any(|one| one == word))
    }

    /// The unit of [`Self::value`], as Home Assistant spells it.
    pub fn unit_name(&self, attribute: Option<&str>) -> Option<&str> {
        match (attribute, self.entity.domain()) {
            (None, _) => self.attributes["unit_of_measurement"].as_str(),
            (Some(name), _) if !name.contains("temp") => None,
            (Some(_), Domain::Weather) => self.attributes["temperature_unit"].as_str(),
            (Some(_), Domain::Climate | Domain::WaterHeater) => Some(&self.temperature_unit),
            (Some(_), _) => None,
        }
    }

    /// What its class or name says that the value is, where the unit alone does not.
    pub fn quantity(&self, attribute: Option<&str>) -> Option<Quantity> {
        match attribute.or(self.attributes["device_class"].as_str())? {
            "humidity" | "current_humidity" => Some(Quantity::Humidity),
            "window" | "door" | "opening" => Some(Quantity::WindowOpen),
            "occupancy" | "presence" | "motion" => Some(Quantity::Occupied),
            "plug" => Some(Quantity::PluggedIn),
            _ => None,
        }
    }

    /// The least, the most and the step that it takes.
    pub fn range(&self) -> [Option<f64>; 3] {
        match self.entity.domain() {
            Domain::Climate | Domain::WaterHeater => {
                ["min_temp", "max_temp", "target_temp_step"].map(|name| self.number(name))
            }
            Domain::Number => ["min", "max", "step"].map(|name| self.number(name)),
            Domain::Fan => [None, None, self.number("percentage_step")],
            _ => [None; 3],
        }
    }
}

/// One of ours, and how many of it make one of theirs.
pub(super) fn unit(name: &str) -> Option<(Unit, f64)> {
    match name {
        "mW" => Some((Unit::W, 1e-3)),
        "MW" => Some((Unit::Kw, 1e3)),
        "mA" => Some((Unit::A, 1e-3)),
        "MWh" => Some((Unit::Kwh, 1e3)),
        // There it is an absolute temperature, and here a difference.
        "K" => None,
        _ => Unit::deserialize(&Value::from(name)).ok().zip(Some(1.0)),
    }
}

/// `None` unless both units measure the same thing.
pub(super) fn convert(value: f64, from: Unit, to: Unit) -> Option<f64> {
    let watts = |unit| match unit {
        Unit::W | Unit::Va => Some(1.0),
        Unit::Kw | Unit::Kva => Some(1000.0),
        _ => None,
    };
    match (from, to) {
        _ if from == to => Some(value),
        (Unit::C, Unit::F) => Some(fahrenheit_from_celsius(value)),
        (Unit::F, Unit::C) => Some((value - 32.0) / 1.8),
        _ => Some(value * watts(from)? / watts(to)?),
    }
}

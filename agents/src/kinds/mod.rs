//! The kinds of equipment. A new kind is one file here, its `mod` line, and a line in the list below.

use std::borrow::Cow;

use mahas_protocol::device::{Equipment, Fallback, Flow, Roles, SetpointKind};
use mahas_protocol::{Home, Invalid, Watts};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::House;
use crate::equipment::Behaviour;
use crate::overrides::Preferences;

mod appliance;
mod battery;
mod daily_hours;
mod echo;
mod ev_charger;
mod fridge;
mod generator;
mod heat_pump;
mod light;
mod room;
mod runtime;
mod solar;
mod ventilation;
mod water_heater;
mod wind;

pub(crate) use self::generator::CORRECTION_KEY;

/// The keys of one kind, beside those that every agent has.
trait KindSettings {
    const RATING_KEY: &str = "power_w";
    /// Less is taken for kilowatts or amperes.
    const LEAST_RATING: Watts = Watts::new(35);

    /// It takes a curve's offset and a boost contact.
    const IS_HEAT_PUMP: bool = false;

    fn equipment(&self) -> Equipment;

    fn check(&self, roles: Roles, house: &House) -> Result<(), Invalid>;

    /// What is allowed, but probably a mistake.
    fn warning(&self, _home: &Home) -> Option<String> {
        None
    }

    fn preferences(&self) -> Preferences {
        Preferences::default()
    }

    fn behaviour(&self, home: &Home) -> Box<dyn Behaviour>;
}

macro_rules! kinds {
    ($($variant:ident: $module:ident = $name:literal,)*) => {
        #[derive(Clone, Debug, PartialEq)]
        enum Settings {
            $($variant($module::Settings),)*
        }

        impl Kind {
            pub const NAMES: &[&str] = &[$($name),*];

            /// Reads the keys of the kind `name`.
            pub fn parse<'de, D: Deserializer<'de>>(name: &str, keys: D) -> Result<Self, D::Error> {
                match name {
                    $($name => Deserialize::deserialize(keys).map(|settings| Self(Settings::$variant(settings))),)*
                    _ => Err(D::Error::unknown_variant(name, Self::NAMES)),
                }
            }

            pub fn name(&self) -> &'static str {
                match self.0 { $(Settings::$variant(_) => $name,)* }
            }

            pub fn equipment(&self) -> Equipment {
                match &self.0 { $(Settings::$variant(settings) => settings.equipment(),)* }
            }

            pub fn warning(&self, home: &Home) -> Option<String> {
                match &self.0 { $(Settings::$variant(settings) => settings.warning(home),)* }
            }

            pub(crate) fn check(&self, roles: Roles, house: &House) -> Result<(), Invalid> {
                match &self.0 { $(Settings::$variant(settings) => check(settings, roles, house),)* }
            }

            pub(crate) fn preferences(&self) -> Preferences {
                match &self.0 { $(Settings::$variant(settings) => settings.preferences(),)* }
            }

            pub(crate) fn behaviour(&self, home: &Home) -> Box<dyn Behaviour> {
                match &self.0 { $(Settings::$variant(settings) => settings.behaviour(home),)* }
            }
        }

        impl JsonSchema for Kind {
            fn schema_name() -> Cow<'static, str> {
                "Kind".into()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                let kinds = [$(json_schema!({
                    "properties": { "kind": { "const": $name } },
                    "allOf": [generator.subschema_for::<$module::Settings>()],
                })),*];
                json_schema!({
                    "properties": { "kind": { "description": "One of those below.", "enum": Self::NAMES } },
                    "required": ["kind"],
                    "anyOf": kinds,
                })
            }
        }
    };
}

kinds! {
    Room: room = "room",
    WaterHeater: water_heater = "water-heater",
    HeatPump: heat_pump = "heat-pump",
    Appliance: appliance = "appliance",
    EvCharger: ev_charger = "ev-charger",
    Fridge: fridge = "fridge",
    Ventilation: ventilation = "ventilation",
    Light: light = "light",
    Runtime: runtime = "runtime",
    Battery: battery = "battery",
    Solar: solar = "solar",
    Wind: wind = "wind",
}

/// A kind of equipment, with its settings.
#[derive(Clone, Debug, PartialEq)]
pub struct Kind(Settings);

fn check<S: KindSettings>(settings: &S, roles: Roles, house: &House) -> Result<(), Invalid> {
    let rating = settings.equipment().rating;
    Invalid::watts(rating, S::RATING_KEY, S::LEAST_RATING)?;
    Invalid::range(rating.as_f64(), S::RATING_KEY, S::LEAST_RATING.as_f64(), 1e6)?;
    let takes_modes = settings.equipment().flow == Flow::Storage;
    Invalid::unless(takes_modes || roles.setpoint != Some(SetpointKind::Mode), "setpoint", "only a battery has modes")?;
    let takes_offset = roles.setpoint == Some(SetpointKind::Offset);
    Invalid::unless(S::IS_HEAT_PUMP || !takes_offset, "setpoint", "only the kind heat-pump takes an offset in K")?;
    Invalid::unless(S::IS_HEAT_PUMP || !roles.boost, "boost", "only the kind heat-pump has a boost contact")?;
    settings.check(roles, house)
}

fn load(rating: Watts, fallback: Fallback) -> Equipment {
    Equipment { rating, flow: Flow::Load, fallback }
}

/// For kinds that are switched or given a power.
fn needs_actuator(roles: Roles) -> Result<(), Invalid> {
    Invalid::unless(roles.switch || roles.setpoint.is_some(), "", "this agent needs a switch or a setpoint")?;
    Invalid::unless(
        roles.setpoint != Some(SetpointKind::Temperature),
        "setpoint",
        "this kind's setpoint is a power, not a temperature",
    )
}

fn check_least_power(least: Watts, rating: Watts) -> Result<(), Invalid> {
    Invalid::range(least.as_f64(), "min_power_w", 0.0, rating.as_f64())
}

//! The keys of a device's table that belong to its transport and dialect, and how the table is shared out.

use std::any::Any;
use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use mahas_protocol::Invalid;
use schemars::{Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::{self, DeserializeOwned, Deserializer, MapAccess, Visitor};
use serde_json::{Map, Value};

use super::{Device, Role, TimerChoice, Unit};
use crate::dialect::{Dialect, Mqtt, Setup};
use crate::link::Part;
use crate::via;

pub(crate) type Table = Map<String, Value>;

/// The keys that [`Device`] holds itself.
const SHARED: [&str; 13] = [
    "via",
    "unit",
    "quantity",
    "invert",
    "timer",
    "step",
    "min",
    "max",
    "settle_s",
    "phases",
    "volts",
    "modes",
    "switches_phases",
];

/// Where a device is and how it speaks, as typed settings.
pub(crate) trait Keys: fmt::Debug + Send + Sync + RefUnwindSafe + Comparable {
    fn dialect(&self) -> &'static str;

    /// Which device it is, for people.
    fn place(&self) -> String;

    fn check(&self, device: &Device, role: Role) -> Result<(), Invalid>;

    fn open(&self, setup: Setup<()>) -> Box<dyn Dialect>;

    /// Words that are the same for any two settings of one relay or input.
    fn actuator(&self, _device: &Device, _role: Role) -> String {
        self.place()
    }

    /// Words that are the same only for settings that read the same power.
    fn gauge(&self, _device: &Device, _role: Role) -> String {
        format!("{self:?}")
    }

    /// An agent that generates and one that stores command different parts of it.
    fn has_part_per_flow(&self) -> bool {
        false
    }

    fn roles(&self) -> &'static [Role] {
        &Role::ALL
    }

    fn usual_unit(&self, _role: Role) -> Option<Unit> {
        None
    }

    fn usual_phases(&self) -> Option<u8> {
        None
    }

    /// As a set-point, it also reports power.
    fn always_meters(&self) -> bool {
        false
    }

    /// A set-point below this is sent as 0.
    fn least_setpoint(&self) -> f64 {
        0.0
    }

    /// As a set-point, it can be given a battery's `modes`.
    fn takes_modes(&self) -> bool {
        false
    }

    fn can_switch_phases(&self) -> bool {
        false
    }

    /// The timers that the owner can choose, besides `none` and `device`.
    fn timers(&self) -> &'static [TimerChoice] {
        &[]
    }

    /// Its set-point runs out by itself, without the owner's word.
    fn has_timer(&self) -> bool {
        false
    }

    /// How the owner can get a dead-man timer where there is none.
    fn timer_advice(&self) -> &'static str {
        "if the device has one that each command restarts, say timer = \"device\""
    }

    /// What the owner should know, as a sentence that follows the agent's id.
    fn warning(&self, _role: Role) -> Option<String> {
        None
    }

    /// A file whose text [`Self::load`] must be given.
    fn file(&self) -> Option<&str> {
        None
    }

    fn load(&mut self, _text: &str) -> Result<(), Invalid> {
        Ok(())
    }

    /// A name that the connection's own settings must list.
    fn peer(&self) -> Option<&str> {
        None
    }

    fn availability_topic(&self) -> Option<&str> {
        None
    }

    /// The owner has said where each phase is read.
    fn has_phase_sources(&self) -> bool {
        false
    }

    /// What the dialect reads is a meter's total, and not just one of its [`Self::parts`].
    fn reads_total(&self) -> bool {
        true
    }

    fn parts(&self, _setup: &Setup<()>) -> Vec<Part> {
        Vec::new()
    }
}

/// Lets a reload compare keys whose type it does not know.
pub(crate) trait Comparable: Any {
    fn equals(&self, other: &dyn Any) -> bool;
}

impl<K: PartialEq + Any> Comparable for K {
    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }
}

impl PartialEq for dyn Keys {
    fn eq(&self, other: &Self) -> bool {
        self.equals(other as &dyn Any)
    }
}

pub(crate) fn read<K: Keys + DeserializeOwned>(table: Table) -> Result<Arc<dyn Keys>, String> {
    let keys: K = serde_path_to_error::deserialize(Value::Object(table)).map_err(|error| {
        let (key, cause) = (error.path().iter().next(), error.inner().to_string());
        match key {
            _ if cause.starts_with("unknown field") => format!("{cause}, `{}`", SHARED.join("`, `")),
            Some(key) if !cause.starts_with("unknown variant") => format!("in field `{key}`: {cause}"),
            _ => cause,
        }
    })?;
    Ok(Arc::new(keys))
}

pub(super) fn of_every_dialect(generator: &mut SchemaGenerator) -> Schema {
    let on_mqtt = generator.subschema_for::<Mqtt>();
    let others = via::VIA_DIALECTS.iter().map(|entry| (entry.schema)(generator));
    let dialects: Vec<Schema> = [on_mqtt].into_iter().chain(others).collect();
    json_schema!({ "anyOf": dialects })
}

impl<'de> Deserialize<'de> for Device {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Sorter)
    }
}

/// Written by hand, because a flattened type can neither refuse unknown keys nor keep a fault's line.
struct Sorter;

impl<'de> Visitor<'de> for Sorter {
    type Value = Device;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a table such as { dialect = \"tasmota\", topic = \"heater\" }")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Device, A::Error> {
        let (mut connection, mut unit, mut quantity, mut invert, mut timer) = (None, None, None, false, None);
        let (mut step, mut min, mut max, mut settle_s, mut phases, mut volts) = (None, None, None, None, None, None);
        let (mut modes, mut switches_phases, mut rest) = (None, false, Table::new());
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "via" => connection = map.next_value::<Option<String>>()?,
                "unit" => unit = map.next_value()?,
                "quantity" => quantity = map.next_value()?,
                "invert" => invert = map.next_value()?,
                "timer" => timer = map.next_value()?,
                "step" => step = map.next_value()?,
                "min" => min = map.next_value()?,
                "max" => max = map.next_value()?,
                "settle_s" => settle_s = map.next_value()?,
                "phases" => phases = map.next_value()?,
                "volts" => volts = map.next_value()?,
                "modes" => modes = map.next_value()?,
                "switches_phases" => switches_phases = map.next_value()?,
                _ => drop(rest.insert(key, map.next_value()?)),
            }
        }
        let entry = via::claimant(&rest);
        let (via, keys) = match (connection, entry) {
            (Some(connection), Some(entry)) => (Some(via::Via { connection, kind: entry.kind }), (entry.read)(rest)),
            (Some(_), None) => return Err(de::Error::custom(via::UNCLAIMED)),
            (None, Some(_)) if !rest.contains_key("dialect") && !rest.contains_key("topic") => {
                return Err(de::Error::missing_field("via"));
            }
            (None, _) => (None, read::<Mqtt>(rest)),
        };
        let keys = keys.map_err(de::Error::custom)?;
        Ok(Device {
            via,
            keys,
            unit,
            quantity,
            invert,
            timer,
            step,
            min,
            max,
            settle_s,
            phases,
            volts,
            modes,
            switches_phases,
        })
    }
}

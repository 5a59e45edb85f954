//! The keys of a device that names a profile.

use std::sync::Arc;

use mahas_protocol::Invalid;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;

use super::mapped::Mapped;
use super::profile::{BOOST, Profile, Setpoint, usual_quantity};
use super::{USUAL_UNIT_ID, check_poll, poll_period};
use crate::device::{self, Device, Keys, Quantity, Role, Table, Unit};
use crate::dialect::{Dialect, Setup};

/// # A Modbus profile
///
/// Each file in `daemon/drivers/profiles` names its source, and says what to turn on in the device.
///
/// | `profile` | If mahas dies | Checked against |
/// |---|---|---|
/// | `eastron-sdm72d`, `victron-grid` | | The maker's tables |
/// | `eastron-sdm630`, `eastron-sdm120` | | Others' copies of them |
/// | `victron-ess`, `victron-ess-3p` | It stops, and stays in ESS mode 3 | The maker's tables, but for the time-out |
/// | `keba-p30` | 6 A after 120 s | The maker's guide in part, and evcc |
/// | `alfen-eve` | Its installer's safe current | Others' copies of the tables |
/// | `stiebel-eltron-isg`, `daikin-home-hub` | **A block stays** | Other people's software alone |
#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ProfileDevice")]
struct Named {
    /// A name, or a file of your own that ends in `.toml`.
    profile: String,
    /// Default: the profile's, or 1.
    unit_id: Option<u8>,
    /// Reads one of its values alone, or picks `boost`.
    field: Option<String>,
    /// From 0.1 to 30. Default: 1 for the mains, 2 for a meter or set-point, 5 for a switch and 10 for a sensor.
    poll_s: Option<f64>,
    #[serde(skip)]
    map: Profile,
}

/// Also describes a profile's file, which no key holds.
pub(super) fn schema(generator: &mut SchemaGenerator) -> Schema {
    generator.subschema_for::<Profile>();
    generator.subschema_for::<Named>()
}

pub(super) fn read(table: Table) -> Result<Arc<dyn Keys>, String> {
    let shipped = table["profile"].as_str().filter(|name| !is_file(name)).map(Profile::shipped).transpose()?;
    let mut keys = device::read::<Named>(table)?;
    if let Some((text, keys)) = shipped.zip(Arc::get_mut(&mut keys)) {
        keys.load(text).map_err(|fault| fault.to_string())?;
    }
    Ok(keys)
}

fn is_file(name: &str) -> bool {
    name.ends_with(".toml")
}

impl Named {
    fn unit_id(&self) -> u8 {
        self.unit_id.or(self.map.unit_id).unwrap_or(USUAL_UNIT_ID)
    }

    fn setpoint(&self) -> Option<&Setpoint> {
        self.map.setpoint.as_ref()
    }

    fn gives(&self, wanted: impl Fn(Quantity) -> bool) -> bool {
        self.map.read.keys().filter_map(|name| usual_quantity(name)).any(wanted)
    }

    fn check_field(&self, role: Role) -> Result<(), Invalid> {
        let Some(field) = &self.field else { return Ok(()) };
        let names: Vec<&str> = match role {
            Role::Switch => self.map.boost.iter().map(|_| BOOST).collect(),
            Role::Setpoint => Vec::new(),
            Role::Sensor | Role::Meter => self.map.read.keys().map(String::as_str).collect(),
        };
        let problem = format!("as a {}, the profile has these fields: [{}]", role.key(), names.join(", "));
        Invalid::unless(names.contains(&field.as_str()), "field", problem)
    }
}

impl Keys for Named {
    fn dialect(&self) -> &'static str {
        "modbus"
    }

    fn place(&self) -> String {
        format!("{}, unit {}", self.profile, self.unit_id())
    }

    fn actuator(&self, _device: &Device, role: Role) -> String {
        format!("{} {}", self.place(), self.field.as_deref().unwrap_or(role.key()))
    }

    fn check(&self, device: &Device, role: Role) -> Result<(), Invalid> {
        check_poll(self.poll_s)?;
        self.check_field(role)?;
        let switch = self.map.switch(self.field.as_deref());
        let serves = match role {
            Role::Switch => switch.is_some(),
            Role::Setpoint => self.setpoint().is_some(),
            _ if self.field.is_some() => true,
            Role::Meter => self.gives(|quantity| quantity == Quantity::Power),
            Role::Sensor => self.gives(|quantity| !matches!(quantity, Quantity::Power | Quantity::Energy)),
        };
        Invalid::unless(serves, "profile", format_args!("this profile has nothing for a {}", role.key()))?;
        let blocks = role == Role::Switch && switch.is_some_and(|switch| switch.blocks);
        let problem = "this switch blocks the load while it is on, so it needs invert = true";
        Invalid::unless(!blocks || device.invert, "profile", problem)?;
        if role == Role::Setpoint {
            let agrees = self.usual_unit(role).is_none_or(|unit| device.unit == Some(unit));
            Invalid::unless(agrees, "unit", "the profile gives the set-point another unit")?;
            Invalid::unless(device.unit.is_some() || device.modes.is_some(), "profile", "it needs a unit or modes")?;
        }
        Ok(())
    }

    fn open(&self, setup: Setup<()>) -> Box<dyn Dialect> {
        let period = poll_period(&setup, self.poll_s);
        Box::new(Mapped::new(setup, self.map.clone(), self.unit_id(), self.field.clone(), period))
    }

    fn usual_unit(&self, role: Role) -> Option<Unit> {
        self.setpoint().filter(|_| role == Role::Setpoint)?.unit
    }

    fn always_meters(&self) -> bool {
        self.gives(|quantity| quantity == Quantity::Power)
    }

    fn least_setpoint(&self) -> f64 {
        self.setpoint().and_then(|setpoint| setpoint.min).unwrap_or(0.0)
    }

    fn takes_modes(&self) -> bool {
        self.usual_unit(Role::Setpoint).is_none()
    }

    fn has_timer(&self) -> bool {
        self.setpoint().is_some_and(|setpoint| setpoint.repeat_s.is_some())
    }

    fn file(&self) -> Option<&str> {
        Some(self.profile.as_str()).filter(|name| is_file(name))
    }

    fn load(&mut self, text: &str) -> Result<(), Invalid> {
        self.map = Profile::parse(text).map_err(|problem| Invalid::new("profile", problem))?;
        Ok(())
    }
}

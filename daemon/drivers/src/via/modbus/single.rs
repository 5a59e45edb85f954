//! The keys of a device that is one register: a profile written in place.

use mahas_protocol::Invalid;
use schemars::JsonSchema;
use serde::Deserialize;

use super::mapped::Mapped;
use super::profile::{Profile, Register, Setpoint, Switch};
use super::register::{Table, Type, WordOrder};
use super::{USUAL_UNIT_ID, check_poll, poll_period};
use crate::device::{Device, Keys, Role};
use crate::dialect::{Dialect, Setup};

const VALUE: &str = "value";

/// # One Modbus register
///
/// What is written is read back from it.
#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "RegisterDevice")]
pub(super) struct Single {
    /// The address on the wire, from 0.
    register: u16,
    /// Default: 1.
    unit_id: Option<u8>,
    /// Where it is.
    #[serde(default)]
    table: Table,
    /// Default: `u16`.
    #[serde(default, rename = "type")]
    kind: Type,
    /// What a 1 stands for.
    scale: Option<f64>,
    /// Default: `big`.
    #[serde(default)]
    word_order: WordOrder,
    /// Numbers that mean "not available".
    #[serde(default)]
    missing: Vec<f64>,
    /// Default: 1.
    value_on: Option<f64>,
    /// Default: 0.
    value_off: Option<f64>,
    /// For a device that lacks function 6.
    #[serde(default)]
    only_function_16: bool,
    /// As for a profile.
    poll_s: Option<f64>,
}

impl Single {
    fn unit_id(&self) -> u8 {
        self.unit_id.unwrap_or(USUAL_UNIT_ID)
    }

    fn on_and_off(&self) -> (f64, f64) {
        (self.value_on.unwrap_or(1.0), self.value_off.unwrap_or(0.0))
    }

    fn profile(&self, role: Role) -> Profile {
        let &Self { register, table, kind, scale, word_order, only_function_16, .. } = self;
        let register = Register { register, table, kind, scale, missing: self.missing.clone(), ..Register::default() };
        let mut profile = Profile { word_order, only_function_16, ..Profile::default() };
        match role {
            Role::Sensor | Role::Meter => profile.read = [(VALUE.into(), register)].into(),
            Role::Setpoint => {
                let state = Some(register.clone());
                profile.setpoint = Some(Setpoint { state, write: vec![register], ..Setpoint::default() });
            }
            Role::Switch => {
                let (on, off) = self.on_and_off();
                let writing = |value| vec![Register { value: Some(value), ..register.clone() }];
                let state = Register { no: vec![off], ..register.clone() };
                profile.switch = Some(Switch { state, on: writing(on), off: writing(off), blocks: false });
            }
        }
        profile
    }
}

impl Keys for Single {
    fn dialect(&self) -> &'static str {
        "modbus"
    }

    fn place(&self) -> String {
        format!(
            "unit {}, {} {}",
            self.unit_id(),
            if self.table.holds_bits() { "bit" } else { "register" },
            self.register
        )
    }

    fn check(&self, device: &Device, role: Role) -> Result<(), Invalid> {
        use Role::{Meter, Sensor, Setpoint, Switch};
        check_poll(self.poll_s)?;
        role.check_keys(&[
            ("scale", self.scale.is_some(), &[Setpoint, Sensor, Meter]),
            ("value_on", self.value_on.is_some(), &[Switch]),
            ("value_off", self.value_off.is_some(), &[Switch]),
            ("only_function_16", self.only_function_16, &[Switch, Setpoint]),
        ])?;
        let (on, off) = self.on_and_off();
        Invalid::unless(on != off, "register", "value_on and value_off must differ")?;
        let is_clear = matches!(role, Switch | Sensor) || device.unit.is_some() || device.modes.is_some();
        Invalid::unless(is_clear, "register", format_args!("as a {}, a register needs a unit", role.key()))?;
        self.profile(role).check().map_err(|problem| Invalid::new("register", problem))
    }

    fn open(&self, setup: Setup<()>) -> Box<dyn Dialect> {
        let (profile, period) = (self.profile(setup.role), poll_period(&setup, self.poll_s));
        let field = profile.read.keys().next().cloned();
        Box::new(Mapped::new(setup, profile, self.unit_id(), field, period))
    }

    fn takes_modes(&self) -> bool {
        true
    }
}

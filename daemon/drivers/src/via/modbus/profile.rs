//! A device's register map, as a data file.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::register::{Table, Type, WordOrder};
use super::request::{LONGEST_READ, Read, Registers, Write, WriteFunction};
use crate::device::{Quantity, Unit};

macro_rules! shipped {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../../profiles/", $name, ".toml")))),*]
    };
}

pub(super) const SHIPPED: &[(&str, &str)] = shipped![
    "alfen-eve",
    "daikin-home-hub",
    "eastron-sdm120",
    "eastron-sdm630",
    "eastron-sdm72d",
    "keba-p30",
    "stiebel-eltron-isg",
    "victron-ess",
    "victron-ess-3p",
    "victron-grid",
];

/// With the states, this stays within what the transport takes in one request.
const MOST_REGISTERS: usize = 32;
pub(super) const BOOST: &str = "boost";
pub(super) const PHASES: [&str; 3] = ["l1", "l2", "l3"];

/// # The file of a Modbus profile
///
/// Nothing is written to a register that it does not name.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "ModbusProfile")]
pub(super) struct Profile {
    /// Where its registers are documented.
    pub source: String,
    /// Default: 1.
    pub unit_id: Option<u8>,
    /// Of values in several registers.
    pub word_order: WordOrder,
    /// How many registers one read may span. By default, each value is read by itself.
    pub read_together: u16,
    /// It knows only function 16, and not function 6 for a single register.
    pub only_function_16: bool,
    /// Up to 31, by name. `power`, `l1`, `l2`, `l3`, `energy`, `charge`, `temperature`, `tank`, `outside` and
    /// `plugged_in` are known.
    pub read: BTreeMap<String, Register>,
    /// How it takes a number.
    pub setpoint: Option<Setpoint>,
    /// How it is switched.
    pub switch: Option<Switch>,
    /// A heat pump's second contact.
    pub boost: Option<Switch>,
}

/// # A profile's register
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ProfileRegister")]
pub(super) struct Register {
    /// The address on the wire, from 0. Many manuals count from 1, or from 40001.
    pub register: u16,
    /// If not the device's.
    pub unit_id: Option<u8>,
    /// Default: `holding`.
    #[serde(default)]
    pub table: Table,
    /// Default: `u16`.
    #[serde(default, rename = "type")]
    pub kind: Type,
    /// What a 1 in the register stands for.
    pub scale: Option<f64>,
    /// Default: W, kWh, °C or %.
    pub unit: Option<Unit>,
    /// Numbers that mean "not available".
    #[serde(default)]
    pub missing: Vec<f64>,
    /// In a state, the numbers for yes.
    #[serde(default)]
    pub yes: Vec<f64>,
    /// Those for no.
    #[serde(default)]
    pub no: Vec<f64>,
    /// Written as it is, in place of the set-point.
    pub value: Option<f64>,
}

/// # A profile's set-point
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "ProfileSetpoint")]
pub(super) struct Setpoint {
    /// Of the number.
    pub unit: Option<Unit>,
    /// As for every device.
    pub min: Option<f64>,
    /// As for every device.
    pub max: Option<f64>,
    /// As for every device.
    pub step: Option<f64>,
    /// How often the device's watchdog needs the set-point.
    pub repeat_s: Option<u32>,
    /// Where it is read back.
    pub state: Option<Register>,
    /// Written before the first set-point, to put the device under outside control.
    pub take: Vec<Register>,
    /// Written in order.
    pub write: Vec<Register>,
    /// Written in place of a set-point of 0.
    pub pause: Vec<Register>,
    /// Leaves the device to its own controller.
    pub release: Vec<Register>,
}

/// # A profile's switch
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ProfileSwitch")]
pub(super) struct Switch {
    /// Where it is read back.
    pub state: Register,
    /// Written to switch on.
    pub on: Vec<Register>,
    /// Written to switch off.
    pub off: Vec<Register>,
    /// On keeps the load from running.
    #[serde(default)]
    pub blocks: bool,
}

/// What a value is by its name alone. Others are read only where a device's `field` names them.
pub(super) fn usual_quantity(name: &str) -> Option<Quantity> {
    match name {
        "power" | "l1" | "l2" | "l3" => Some(Quantity::Power),
        "energy" => Some(Quantity::Energy),
        "charge" => Some(Quantity::Charge),
        "temperature" => Some(Quantity::Temperature),
        "tank" => Some(Quantity::TankTemperature),
        "outside" => Some(Quantity::OutsideTemperature),
        "plugged_in" => Some(Quantity::PluggedIn),
        _ => None,
    }
}

fn unless(holds: bool, problem: impl ToString) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem.to_string()) }
}

impl Profile {
    pub fn shipped(name: &str) -> Result<&'static str, String> {
        let Some(&(_, text)) = SHIPPED.iter().find(|(shipped, _)| *shipped == name) else {
            let names = super::profile_names();
            return Err(format!("a profile is a file that ends in .toml, or one of {}", names.join(", ")));
        };
        Ok(text)
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        let profile: Self = toml::from_str(text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            format!("line {} of the profile: {}", before.matches('\n').count() + 1, error.message())
        })?;
        profile.check()?;
        Ok(profile)
    }

    pub fn check(&self) -> Result<(), String> {
        unless(self.read_together <= LONGEST_READ, format_args!("read_together is at most {LONGEST_READ}"))?;
        unless(self.read.len() < MOST_REGISTERS, format_args!("a profile reads under {MOST_REGISTERS} values"))?;
        for (name, register) in &self.read {
            let agrees = usual_quantity(name)
                .zip(register.unit)
                .is_none_or(|(usual, unit)| usual.as_reported() == unit.quantity());
            unless(agrees, format_args!("read.{name} cannot have this unit"))?;
            register.check_read()?;
        }
        for Switch { state, on, off, .. } in self.switch.iter().chain(&self.boost) {
            state.check_read()?;
            unless(!on.is_empty() && !off.is_empty(), "a switch needs something to write for on and for off")?;
            [on, off].into_iter().try_for_each(|writes| check_fixed(writes))?;
        }
        self.setpoint.iter().try_for_each(Setpoint::check)
    }

    pub fn switch(&self, field: Option<&str>) -> Option<&Switch> {
        if field == Some(BOOST) { self.boost.as_ref() } else { self.switch.as_ref() }
    }

    pub fn place(&self, register: &Register, unit_id: u8) -> Read {
        let &Register { table, kind, .. } = register;
        Read { unit_id: register.unit_id.unwrap_or(unit_id), table, register: register.register, count: kind.words() }
    }

    /// In the register's unit. Yes and no are 1 and 0.
    pub fn number(&self, register: &Register, unit_id: u8, registers: &Registers) -> Option<f64> {
        let words = self.word_order.arrange(registers.get(self.place(register, unit_id))?);
        let raw = register.kind.decode(&words).filter(|raw| !register.missing.contains(raw))?;
        match (register.yes.contains(&raw), register.no.contains(&raw)) {
            (true, _) => Some(1.0),
            (_, true) => Some(0.0),
            _ if register.yes.is_empty() && register.no.is_empty() => Some(raw * register.scale.unwrap_or(1.0)),
            _ if register.yes.is_empty() || register.no.is_empty() => Some(f64::from(register.yes.is_empty())),
            _ => None,
        }
    }

    pub fn write(&self, register: &Register, unit_id: u8, setpoint: f64) -> Write {
        let raw = register.value.unwrap_or(setpoint / register.scale.unwrap_or(1.0));
        let words = self.word_order.arrange(register.kind.encode(raw));
        let function = match (register.table, words.len()) {
            (Table::Coil, _) => WriteFunction::Coil,
            (_, 1) if !self.only_function_16 => WriteFunction::Register,
            _ => WriteFunction::Registers,
        };
        Write {
            unit_id: register.unit_id.unwrap_or(unit_id),
            function,
            register: register.register,
            words,
            optional: false,
        }
    }
}

impl Setpoint {
    /// The least change that all its registers can hold.
    pub fn resolution(&self) -> f64 {
        let whole =
            self.write.iter().filter(|write| write.value.is_none() && !matches!(write.kind, Type::F32 | Type::F64));
        whole.map(|write| write.scale.unwrap_or(1.0).abs()).fold(0.0, f64::max)
    }

    fn check(&self) -> Result<(), String> {
        unless(self.write.iter().any(|write| write.value.is_none()), "setpoint.write needs a register without value")?;
        unless(self.repeat_s.is_none_or(|seconds| seconds > 0), "repeat_s is at least 1")?;
        unless(self.step.is_none_or(|step| step.is_finite() && step > 0.0), "step is above 0")?;
        let (min, max) = (self.min.unwrap_or(0.0), self.max.unwrap_or(f64::INFINITY));
        unless((0.0..=max).contains(&min), "min is from 0 to max")?;
        self.state.iter().try_for_each(Register::check_read)?;
        check_writes(&self.write)?;
        [&self.take, &self.pause, &self.release].into_iter().try_for_each(|writes| check_fixed(writes))
    }
}

fn check_writes(writes: &[Register]) -> Result<(), String> {
    let most = MOST_REGISTERS / 2;
    unless(writes.len() <= most, format_args!("a list has at most {most} registers to write"))?;
    writes.iter().try_for_each(|write| {
        write.check()?;
        let register = write.register;
        unless(write.table.is_writable(), format_args!("register {register} is in a table that cannot be written"))?;
        let fits = |value| write.kind.decode(&write.kind.encode(value)).is_some_and(|kept| (kept - value).abs() < 1.0);
        unless(write.value.is_none_or(fits), format_args!("the value of register {register} does not fit its type"))?;
        let is_scaled = write.value.and(write.scale).is_some();
        unless(!is_scaled, format_args!("the value of register {register} is written as it is, so it has no scale"))
    })
}

fn check_fixed(writes: &[Register]) -> Result<(), String> {
    check_writes(writes)?;
    let lacks = |write: &Register| format!("register {} needs a value to write", write.register);
    writes.iter().try_for_each(|write| unless(write.value.is_some(), lacks(write)))
}

impl Register {
    fn check(&self) -> Result<(), String> {
        let register = self.register;
        let ends = register.checked_add(self.kind.words() - 1).is_some();
        unless(ends, format_args!("register {register} runs past 65535"))?;
        let scaled = self.scale.is_none_or(f64::is_normal);
        unless(scaled, format_args!("the scale of register {register} must be a number other than 0"))?;
        let is_plain = !self.table.holds_bits() || self.kind == Type::U16;
        unless(is_plain, format_args!("register {register} is one bit, so it has no type"))
    }

    fn check_read(&self) -> Result<(), String> {
        self.check()?;
        unless(self.value.is_none(), format_args!("register {} is read here, so it has no value", self.register))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shipped_profile_is_sound_and_names_its_source() {
        for (name, text) in SHIPPED {
            let profile = Profile::parse(text).unwrap_or_else(|problem| panic!("{name}: {problem}"));
            assert!(!profile.source.is_empty(), "{name}");
        }
        let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/profiles")).unwrap();
        assert_eq!(files.count(), SHIPPED.len());
    }

    #[test]
    fn a_faulty_profile_is_refused_with_its_cause() {
        for (text, cause) in [
            ("\n[read]\npower = { regster = 1 }", "line 3 of the profile: unknown field `regster`"),
            ("read.power = { register = 65535, type = 'u32' }", "runs past 65535"),
            ("read.power = { register = 1, scale = 0 }", "other than 0"),
            ("read.power = { register = 1, unit = 'C' }", "cannot have this unit"),
            ("setpoint.write = [{ register = 1, table = 'input' }]", "cannot be written"),
            ("setpoint.write = [{ register = 1, value = 2 }]", "without value"),
            ("[setpoint]\nwrite = [{ register = 1 }]\npause = [{ register = 2 }]", "needs a value"),
            ("[setpoint]\nwrite = [{ register = 1 }]\ntake = [{ register = 2, value = -1 }]", "does not fit"),
            ("[setpoint]\nwrite = [{ register = 1 }]\nmin = nan", "min is from 0"),
        ] {
            let problem = Profile::parse(text).unwrap_err();
            assert!(problem.contains(cause), "{problem}");
        }
    }
}

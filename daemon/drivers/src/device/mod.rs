//! One device's table in the configuration: the keys that every transport and dialect shares.

mod keys;
mod modes;

use std::sync::Arc;

pub(crate) use keys::{Keys, Table, read};
use mahas_protocol::Invalid;
use mahas_protocol::device::Fallback;
pub(crate) use mahas_protocol::device::Quantity;
pub(crate) use modes::Modes;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::via::{Need, Via};

/// From phase to neutral, in Europe.
const USUAL_VOLTS: f64 = 230.0;

/// # Every device
///
/// A table in one of an agent's roles, or `[grid] meter`. It has these keys, and those of one of the sections below. A
/// key that would have no effect in its role is refused. Payloads over 64 KiB and impossible values are ignored.
#[derive(Clone, Debug, JsonSchema)]
pub(crate) struct Device {
    /// The name of its connection. Without it, the device is on MQTT.
    #[schemars(with = "Option<String>")]
    pub via: Option<Via>,
    #[schemars(flatten, schema_with = "keys::of_every_dialect")]
    pub keys: Arc<dyn Keys>,
    /// It also names the quantity: `%` is a charge or, for a set-point, a share of the rating, and `K` shifts a heat
    /// pump's curve. `VA` are taken as watts. A sensor's default is `C`.
    pub unit: Option<Unit>,
    /// Reads only this from a sensor.
    pub quantity: Option<Quantity>,
    /// Flips the sign of a power, a sensor's yes and no, or a switch that blocks its load when closed.
    #[schemars(default)]
    pub invert: bool,
    /// Its dead-man timer, where the driver cannot find that out.
    pub timer: Option<TimerChoice>,
    /// What a set-point is a multiple of. Default: 1, or 0.001 for kW and 0.5 for degrees.
    pub step: Option<f64>,
    /// In its own unit. Less is sent as 0; a temperature is raised to it, and is never below 7 °C.
    pub min: Option<f64>,
    /// In its own unit. Default for `K`: 10.
    pub max: Option<f64>,
    /// How long it may take to obey a set-point. Default: 15, or 45 for `evcc`.
    pub settle_s: Option<u32>,
    /// With `volts`, turns amperes into watts. A set-point in `A` must give it.
    pub phases: Option<u8>,
    /// Default: 230.
    pub volts: Option<f64>,
    /// In place of `unit`, for a battery that takes modes.
    pub modes: Option<Modes>,
    /// For an `evcc` or `go-e` charger that can also charge on one phase. It stays counted on three.
    #[schemars(default)]
    pub switches_phases: bool,
}

/// By hand, since the derived comparison of a boxed trait does not compile.
impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        let shared = |device: &Self| {
            let Self {
                via,
                keys: _,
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
            } = device.clone();
            (via, unit, quantity, invert, timer, (step, min, max), settle_s, phases, volts, modes, switches_phases)
        };
        shared(self) == shared(other) && *self.keys == *other.keys
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Switch,
    Setpoint,
    Sensor,
    Meter,
}

impl Role {
    pub const ALL: [Self; 4] = [Self::Switch, Self::Setpoint, Self::Sensor, Self::Meter];

    /// A key that would do nothing is refused, because its author expects something of it. Each comes with whether it
    /// is given, and the roles that it serves.
    pub fn check_keys(self, keys: &[(&str, bool, &[Self])]) -> Result<(), Invalid> {
        keys.iter().try_for_each(|&(key, given, roles)| {
            Invalid::unless(!given || roles.contains(&self), key, format_args!("a {} has no {key}", self.key()))
        })
    }

    pub fn key(self) -> &'static str {
        match self {
            Self::Switch => "switch",
            Self::Setpoint => "setpoint",
            Self::Sensor => "sensor",
            Self::Meter => "meter",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[schemars(rename = "DeviceUnit")]
pub(crate) enum Unit {
    W,
    #[serde(rename = "kW")]
    Kw,
    #[serde(rename = "VA")]
    Va,
    #[serde(rename = "kVA")]
    Kva,
    A,
    Wh,
    #[serde(rename = "kWh")]
    Kwh,
    #[serde(alias = "°C")]
    C,
    #[serde(alias = "°F")]
    F,
    /// A shift of a heat pump's curve.
    K,
    #[serde(rename = "%")]
    Percent,
    #[serde(rename = "ppm")]
    Ppm,
    #[serde(rename = "lx")]
    Lux,
}

impl Unit {
    pub fn quantity(self) -> Quantity {
        match self {
            Self::W | Self::Kw | Self::Va | Self::Kva | Self::A => Quantity::Power,
            Self::Wh | Self::Kwh => Quantity::Energy,
            Self::C | Self::F | Self::K => Quantity::Temperature,
            Self::Percent => Quantity::Charge,
            Self::Ppm => Quantity::Co2,
            Self::Lux => Quantity::Illuminance,
        }
    }
}

/// The owner's word on the dead-man timer, where the driver cannot find out by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Timer")]
pub(crate) enum TimerChoice {
    None,
    /// The owner has set one on the device, and each command restarts it.
    Device,
    PulseTime,
    OnTime,
    Countdown,
}

impl Device {
    pub fn volts(&self) -> f64 {
        self.volts.unwrap_or(USUAL_VOLTS)
    }

    /// Turns a number in this device's unit into W, kWh or °C.
    pub fn normalize(&self, value: f64) -> f64 {
        match self.unit {
            Some(Unit::Kw | Unit::Kva) => value * 1000.0,
            Some(Unit::A) => value * self.volts() * f64::from(self.phases.unwrap_or(1)),
            Some(Unit::Wh) => value / 1000.0,
            Some(Unit::F) => celsius_from_fahrenheit(value),
            _ => value,
        }
    }

    /// What `field`, or a bare payload, holds. A switch's `field` is its state unless a unit says otherwise, and a
    /// set-point's is what it takes.
    pub fn picked(&self, role: Role) -> Option<Quantity> {
        let named = self.quantity.map(Quantity::as_reported).or(self.unit.map(Unit::quantity));
        match role {
            Role::Switch => named,
            Role::Setpoint => None,
            Role::Sensor => named.or(Some(Quantity::Temperature)),
            Role::Meter => named.or(Some(Quantity::Power)),
        }
    }

    pub fn takes_temperature(&self) -> bool {
        matches!(self.unit, Some(Unit::C | Unit::F))
    }

    /// Where the contact must go for the load to take this fallback.
    pub fn contact_fallback(&self, fallback: Fallback) -> Fallback {
        if (fallback == Fallback::On) != self.invert { Fallback::On } else { Fallback::Off }
    }

    /// A temperature, or an offset to one.
    pub fn takes_degrees(&self) -> bool {
        self.takes_temperature() || self.unit == Some(Unit::K)
    }

    /// Fills in what the dialect knows and the owner has left out.
    pub fn in_role(mut self, role: Role) -> Self {
        self.unit = self.unit.or(self.keys.usual_unit(role).filter(|_| self.modes.is_none()));
        self.phases = self.phases.or(self.keys.usual_phases());
        self
    }

    /// Gives the keys the file that they name. It comes before the device is first cloned.
    pub fn load(&mut self, read_file: &dyn Fn(&str) -> Result<String, String>) -> Result<(), Invalid> {
        let Some(file) = self.keys.file() else { return Ok(()) };
        let text = read_file(file).map_err(|cause| Invalid::new("", format_args!("{file}: {cause}")))?;
        Arc::get_mut(&mut self.keys).ok_or_else(|| Invalid::new("", "it is already in use"))?.load(&text)
    }

    pub fn need(&self, role: Role) -> Option<Need<'_>> {
        let via = self.via.as_ref()?;
        Some(Need { role: role.key(), connection: &via.connection, kind: via.kind, peer: self.keys.peer() })
    }

    pub fn check(&self, role: Role) -> Result<(), Invalid> {
        use Role::{Sensor, Setpoint, Switch};
        let dialect = self.keys.dialect();
        let problem = format_args!("{dialect} devices cannot be a {}", role.key());
        Invalid::unless(self.keys.roles().contains(&role), "dialect", problem)?;
        role.check_keys(&[
            ("quantity", self.quantity.is_some(), &[Sensor]),
            ("invert", self.invert, &Role::ALL),
            ("timer", self.timer.is_some(), &[Switch, Setpoint]),
            ("step", self.step.is_some(), &[Setpoint]),
            ("min", self.min.is_some(), &[Setpoint]),
            ("max", self.max.is_some(), &[Setpoint]),
            ("settle_s", self.settle_s.is_some(), &[Setpoint]),
            ("modes", self.modes.is_some(), &[Setpoint]),
            ("switches_phases", self.switches_phases, &[Setpoint]),
        ])?;
        self.check_modes()?;
        let problem = format_args!("{dialect} devices cannot switch phases");
        Invalid::unless(!self.switches_phases || self.keys.can_switch_phases(), "switches_phases", problem)?;
        Invalid::unless(!self.switches_phases || self.phases == Some(3), "switches_phases", "this needs phases = 3")?;
        self.check_numbers()?;
        self.check_unit(role)?;
        let offered =
            |timer| matches!(timer, TimerChoice::None | TimerChoice::Device) || self.keys.timers().contains(&timer);
        let problem = format_args!("{dialect} devices do not have this timer");
        Invalid::unless(self.timer.is_none_or(offered), "timer", problem)?;
        self.keys.check(self, role)
    }

    fn check_modes(&self) -> Result<(), Invalid> {
        let Some(modes) = &self.modes else { return Ok(()) };
        Invalid::unless(
            self.keys.takes_modes(),
            "modes",
            format_args!("{} devices take no modes", self.keys.dialect()),
        )?;
        let is_number = self.unit.is_some() || self.invert || self.step.or(self.min).or(self.max).is_some();
        Invalid::unless(!is_number, "modes", "a set-point with modes has no unit, invert, step, min or max")?;
        modes.check()
    }

    fn check_numbers(&self) -> Result<(), Invalid> {
        let within = |value: Option<f64>, low: f64, high: f64| value.is_none_or(|value| (low..=high).contains(&value));
        Invalid::unless(within(self.volts, 90.0, 260.0), "volts", "volts is from phase to neutral, 90 to 260")?;
        Invalid::unless(within(self.phases.map(f64::from), 1.0, 3.0), "phases", "phases is 1, 2 or 3")?;
        Invalid::unless(within(self.step, 0.001, 1e5), "step", "step is from 0.001 to 100000")?;
        Invalid::unless(within(self.min, 0.0, 1e7), "min", "min is from 0 to 10000000")?;
        Invalid::unless(within(self.max, self.min.unwrap_or(0.0), 1e7), "max", "max is from min to 10000000")?;
        Invalid::unless(within(self.settle_s.map(f64::from), 1.0, 600.0), "settle_s", "settle_s is from 1 to 600")
    }

    fn check_unit(&self, role: Role) -> Result<(), Invalid> {
        let is_power = |unit: Unit| unit.quantity() == Quantity::Power;
        let Some(unit) = self.unit else { return Ok(()) };
        let metered = is_power(unit) || unit.quantity() == Quantity::Energy;
        let (fits, problem) = match role {
            Role::Switch | Role::Sensor if unit == Unit::K => (false, "K is for a set-point that shifts a curve"),
            Role::Switch => (true, ""),
            Role::Meter => (metered, "a meter's unit is W, kW, VA, kVA, A, Wh or kWh"),
            Role::Sensor => (!metered, "power and energy are read by the meter, not by a sensor"),
            Role::Setpoint => (
                is_power(unit) || unit == Unit::Percent || self.takes_degrees(),
                "a set-point's unit is W, kW, A, %, C, F or K",
            ),
        };
        Invalid::unless(fits, "unit", problem)?;
        let agrees = |quantity| quantity == unit.quantity() || (quantity, unit) == (Quantity::Humidity, Unit::Percent);
        Invalid::unless(
            self.quantity.map(Quantity::as_reported).is_none_or(agrees),
            "unit",
            "this is not a unit of that quantity",
        )?;
        let counted = role != Role::Setpoint || unit != Unit::A || self.phases.is_some();
        Invalid::unless(counted, "unit", "a set-point in A needs phases = 1, 2 or 3, to be turned into watts")
    }
}

/// To a thousandth, so that 185 °F is exactly a probe's 85 °C.
pub(crate) fn celsius_from_fahrenheit(degrees: f64) -> f64 {
    ((degrees - 32.0) / 1.8 * 1000.0).round() / 1000.0
}

pub(crate) fn fahrenheit_from_celsius(degrees: f64) -> f64 {
    degrees * 1.8 + 32.0
}

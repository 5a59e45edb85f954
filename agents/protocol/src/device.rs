//! Where an agent and its driver meet: `mahas/device/<id>/…`.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::emergency::GrantId;
use crate::{Alarm, Celsius, Kwh, Validate, Watts};

/// All that a driver knows of its devices. The unknown is left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DeviceState {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub online: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on: Option<bool>,
    /// Positive when a load draws, a battery charges, the grid imports or a generator produces.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub power_w: Option<Watts>,
    /// L1, L2 and L3 of the reading in `power_w`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase_w: Option<[Watts; 3]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub energy_kwh: Option<Kwh>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperature_c: Option<Celsius>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outside_c: Option<Celsius>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tank_c: Option<Celsius>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub charge_percent: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub humidity_percent: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub co2_ppm: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub illuminance_lx: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub occupied: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window_open: Option<bool>,
    /// Whether a car is connected to the charger.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plugged_in: Option<bool>,
    /// The least set-point above 0 that the device takes, such as a charger's 6 A.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub least_w: Option<Watts>,
    /// For a mains meter that knows which price holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tariff: Option<MeterTariff>,
    /// When `power_w` was last reported.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub power_seen: Option<Seen>,
    /// When each of `phase_w` was last reported. A phase that never was is 0 there, and null here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase_seen: Option<[Option<Seen>; 3]>,
    /// When each quantity other than power and energy was last reported.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub seen: BTreeMap<Quantity, Seen>,
    /// When any of the temperature, charge, humidity and CO2 was last reported.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sensor_seen: Option<Seen>,
    /// Present whenever the driver commands something.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setting: Option<Setting>,
    /// The last time that a person switched the device.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub button: Option<Press>,
    /// For a load with a `min_off_s`: the last time that its relay moved, for whatever cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub switched: Option<Switched>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub alarms: Vec<Alarm>,
}

impl Validate for DeviceState {}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct MeterTariff {
    pub off_peak: bool,
    /// The one that holds now, which until 06:00 is yesterday's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub colour: Option<TempoColour>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tomorrow: Option<TempoColour>,
}

/// A day's class of prices in France's Tempo tariff.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TempoColour {
    Blue,
    White,
    Red,
}

/// What a device can measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Quantity {
    Power,
    Energy,
    Temperature,
    OutsideTemperature,
    /// For a heat pump that also has a room's temperature.
    TankTemperature,
    Charge,
    Humidity,
    Co2,
    Illuminance,
    Occupied,
    WindowOpen,
    PluggedIn,
}

impl Quantity {
    /// What the device itself calls it: a thermometer does not know where it hangs.
    pub fn as_reported(self) -> Self {
        if matches!(self, Self::OutsideTemperature | Self::TankTemperature) { Self::Temperature } else { self }
    }

    pub fn is_yes_or_no(self) -> bool {
        matches!(self, Self::Occupied | Self::WindowOpen | Self::PluggedIn)
    }
}

/// Marks one report, so that a reader can tell a new one from the same one repeated in a later state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Seen {
    pub at: Timestamp,
    /// Differs between reports, also within one instant.
    pub serial: u64,
    /// It was retained or cached on the way, so it may be much older than `at`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cached: bool,
}

/// What the device has been told, and how far that is known to hold. The power limit rests on this.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Setting {
    /// The lowest setting that may be in force: a closed relay's rating, a set-point, or 0.
    pub low_w: Watts,
    /// The most that the device may draw before it is next told anything. It covers commands that are unconfirmed, a
    /// device that cannot be reached or falls back to on, and one measured above its setting.
    pub high_w: Watts,
    /// The newest grant that the driver has seen. It will never again obey an older one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grant: Option<GrantId>,
    /// `power_w` was measured under the present setting, and no command is unconfirmed.
    #[serde(default)]
    pub measured: bool,
    /// The longest that the device has lately taken to show a command, where that is measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delay_ms: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Press {
    pub at: Timestamp,
    pub on: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Switched {
    pub on: bool,
    pub at: Timestamp,
}

/// What an agent wants of its device. It repeats this with every decision.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DeviceSet {
    /// Anything above 0 closes a relay. For a generator, the most that it may produce.
    pub power_w: Watts,
    /// For a thermostat or heat pump that takes a temperature.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setpoint_c: Option<Celsius>,
    /// For a battery that takes modes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<BatteryMode>,
    /// For a charger that can switch them. `power_w` still stands for the current on all its phases, so a switch that
    /// is slow or fails draws no more than was granted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub phases: Option<Phases>,
    /// For a heat pump: how far to shift its heating curve.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offset_k: Option<f64>,
    /// Closes the boost contact, as long as `power_w` is above 0.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub boost: bool,
    /// For a compressor: how long its relay stays open once it has opened, for whatever cause and across restarts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_off_s: Option<u32>,
    /// The grant that allows this. Left out by people who type the message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grant: Option<GrantId>,
    /// Unless repeated within this time, the device goes to its fallback. Default: the dead-man time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub valid_s: Option<u32>,
}

impl Validate for DeviceSet {}

/// What an inverter that has a control loop of its own is told to do with its battery.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum BatteryMode {
    /// Stores the surplus and covers the house.
    #[default]
    Normal,
    /// Does not discharge.
    Hold,
    /// Charges from the grid.
    Charge,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Phases {
    One,
    #[default]
    Three,
}

impl Phases {
    /// Of what three phases carry at the same current.
    pub const fn share(self) -> f64 {
        match self {
            Self::One => 1.0 / 3.0,
            Self::Three => 1.0,
        }
    }
}

/// What a device does when nobody looks after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fallback {
    Off,
    On,
}

/// What a driver must know about the equipment behind its devices. The agent's kind decides it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Equipment {
    /// The most that it draws, or for a generator produces.
    pub rating: Watts,
    pub flow: Flow,
    /// Unless the owner says otherwise.
    pub fallback: Fallback,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Load,
    /// Takes negative set-points too.
    Storage,
    /// Its watts are positive when producing.
    Generator,
}

/// Which roles an agent's devices fill, which is all that the agent knows of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Roles {
    pub switch: bool,
    pub setpoint: Option<SetpointKind>,
    /// A second contact that makes a heat pump run harder.
    pub boost: bool,
    pub sensor: bool,
    pub meter: bool,
    /// The set-point is a charger that can change between one phase and three.
    pub switches_phases: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetpointKind {
    /// In W, kW, A or percent of the rating.
    Power,
    Temperature,
    /// A [`BatteryMode`].
    Mode,
    /// A shift of a heating curve, in K.
    Offset,
}

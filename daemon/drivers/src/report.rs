//! What one message from a device says, whatever its dialect.

use std::ops::RangeInclusive;

use serde_json::Value;

use mahas_protocol::Watts;
use mahas_protocol::device::MeterTariff;

use crate::device::Quantity;

/// What a DS18B20 says before its first conversion.
const PROBE_STARTING_C: f64 = 85.0;
/// From a hard winter to boiling water. Error values, such as -127, lie outside.
const POSSIBLE_C: RangeInclusive<f64> = -50.0..=100.0;
/// Sensors say 0 while they warm up, and their range ends here.
const POSSIBLE_CO2_PPM: RangeInclusive<f64> = 100.0..=40_000.0;
/// Full sun is little more than half of this.
const POSSIBLE_LUX: RangeInclusive<f64> = 0.0..=200_000.0;

/// Whatever is `None` was not mentioned.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Report {
    /// From an availability topic.
    pub online: Option<bool>,
    /// Why it is offline, where a connection can say.
    pub fault: Option<String>,
    /// It has restarted or reconnected, and may have lost its state and its timer.
    pub restarted: bool,
    /// The device itself spoke, if only of things that are not read.
    pub alive: bool,
    /// Stored on the way, so of unknown age.
    pub cached: bool,
    pub on: Option<bool>,
    pub cause: Option<Cause>,
    /// The device shows that its dead-man timer was started within the last sixth of its time.
    pub timer_wound: bool,
    /// It took a command, or turned it down in these words.
    pub verdict: Option<Result<(), String>>,
    /// The set-point that it has, in its own unit: 0 if it is paused, and infinite if it runs at an unknown limit.
    pub setpoint: Option<f64>,
    /// The least set-point that it takes at present.
    pub least_setpoint: Option<f64>,
    /// The mode that a set-point with `modes` has, in its own words. If that is a number, `setpoint` will do.
    pub choice: Option<Value>,
    /// On how many phases a charger is set to charge: 0 if it chooses by itself.
    pub phase_setting: Option<u8>,
    pub total: Flows,
    pub phases: [Flows; 3],
    /// The phases were worked out from currents, which have no direction.
    pub unsigned_phases: bool,
    /// The power is a repeat of an earlier measurement.
    pub old_power: bool,
    pub tariff: Option<MeterTariff>,
    /// All but power, in kWh, °C and so on. Yes and no are 1 and 0.
    pub values: Vec<(Quantity, f64)>,
}

/// Why a relay moved, where the device says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    /// Its timer, or its state after a restart.
    Itself,
    Protection,
}

/// Watts each way. A signed reading is all `import`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Flows {
    pub import: Option<f64>,
    pub export: Option<f64>,
}

impl Report {
    pub fn availability(online: Option<bool>) -> Self {
        Self { online, ..Self::default() }
    }

    pub fn alive() -> Self {
        Self { alive: true, ..Self::default() }
    }

    /// Takes a value unless it is impossible, or the message has already given one.
    pub fn put(&mut self, quantity: Quantity, value: Option<f64>) {
        let Some(value) = value.filter(|&value| is_possible(quantity, value)) else { return };
        if quantity == Quantity::Power {
            self.total.import.get_or_insert(value);
        } else if self.values.iter().all(|(given, _)| *given != quantity) {
            self.values.push((quantity, value));
        }
    }

    pub fn drop_power_beyond(&mut self, most: Watts) {
        for flows in self.phases.iter_mut().chain([&mut self.total]) {
            let possible = |watts: &f64| watts.abs() <= most.as_f64();
            *flows = Flows { import: flows.import.filter(possible), export: flows.export.filter(possible) };
        }
    }

    pub fn put_flag(&mut self, quantity: Quantity, flag: Option<bool>) {
        self.put(quantity, flag.map(f64::from));
    }

    pub fn value(&self, quantity: Quantity) -> Option<f64> {
        self.values.iter().find(|(given, _)| *given == quantity).map(|&(_, value)| value)
    }

    pub fn has_power(&self) -> bool {
        self.phases.iter().chain([&self.total]).any(|flows| *flows != Flows::default())
    }
}

pub(crate) fn is_possible(quantity: Quantity, value: f64) -> bool {
    match quantity {
        // What is possible at this site is for `drop_power_beyond` to say.
        Quantity::Power => value.abs() <= Watts::MAX.as_f64(),
        Quantity::Energy => (0.0..1e9).contains(&value),
        Quantity::Temperature | Quantity::OutsideTemperature | Quantity::TankTemperature => {
            POSSIBLE_C.contains(&value) && value != PROBE_STARTING_C
        }
        Quantity::Charge | Quantity::Humidity => (0.0..=100.0).contains(&value),
        Quantity::Co2 => POSSIBLE_CO2_PPM.contains(&value),
        Quantity::Illuminance => POSSIBLE_LUX.contains(&value),
        Quantity::Occupied | Quantity::WindowOpen | Quantity::PluggedIn => true,
    }
}

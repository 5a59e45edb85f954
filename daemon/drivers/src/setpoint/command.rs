//! Between watts and degrees, and the numbers that a device takes.

use mahas_protocol::device::{BatteryMode, Equipment, Flow};
use mahas_protocol::{Kelvin, Watts};

use crate::device::{Device, Modes, Unit, celsius_from_fahrenheit, fahrenheit_from_celsius};

/// Some thermostats take half degrees and show whole ones.
const ROUNDING_K: Kelvin = Kelvin(1.0);
/// What a device's own rounding may change of any other number.
const ROUNDING_SHARE: f64 = 0.02;
const USUAL_STEP_DEGREES: f64 = 0.5;
const USUAL_STEP_OFFSET_K: Kelvin = Kelvin(1.0);
/// The range that most heat pumps give their curve's offset.
const MOST_OFFSET_K: Kelvin = Kelvin(10.0);

/// The least and the most that something may draw.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Span {
    pub low: Watts,
    pub high: Watts,
}

impl Span {
    pub fn exactly(watts: Watts) -> Self {
        Self { low: watts, high: watts }
    }

    /// All that the equipment can do.
    pub fn of(equipment: Equipment) -> Self {
        let low = if equipment.flow == Flow::Storage { -equipment.rating } else { Watts::ZERO };
        Self { low, high: equipment.rating.max(low) }
    }

    pub fn join(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }
}

/// A number in the device's unit, and the power that it stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Command {
    pub value: f64,
    pub span: Span,
}

pub(super) struct Scale<'a> {
    pub device: &'a Device,
    pub equipment: Equipment,
    /// The least that the device says it takes at present.
    pub shown_least: Option<f64>,
}

impl Scale<'_> {
    /// The watts in one of its units, and the usual step.
    fn unit(&self) -> (f64, f64) {
        match self.device.unit {
            Some(Unit::Percent) => (self.equipment.rating.as_f64().max(1.0) / 100.0, 1.0),
            Some(Unit::Kw | Unit::Kva) => (1000.0, 0.001),
            _ => (self.device.normalize(1.0), 1.0),
        }
    }

    fn least(&self) -> f64 {
        self.device.min.unwrap_or(self.device.keys.least_setpoint()).max(self.shown_least.unwrap_or(0.0))
    }

    fn most(&self) -> f64 {
        self.device.max.unwrap_or(f64::INFINITY)
    }

    /// Rounds down, so that the device never takes more than was granted.
    pub fn power(&self, watts: Watts) -> Command {
        let (range, (watts_each, usual_step)) = (Span::of(self.equipment), self.unit());
        let (watts, step) = (watts.clamp(range.low, range.high), self.device.step.unwrap_or(usual_step));
        // Rounding a discharge down deepens it, which must not take it past the limits.
        let deepest = 0.0 - round_down(self.most().min(range.high.as_f64() / watts_each), step);
        let value = round_down((watts.as_f64() / watts_each).min(self.most()), step).max(deepest);
        let value = if value.abs() < self.least() { 0.0 } else { value };
        Command { value, span: Span::exactly(Watts::from_f64(value * watts_each)) }
    }

    /// The nearest temperature that the device takes, in its unit.
    pub fn degrees(&self, celsius: f64) -> f64 {
        let degrees = if self.device.unit == Some(Unit::F) { fahrenheit_from_celsius(celsius) } else { celsius };
        round_down(degrees, self.device.step.unwrap_or(USUAL_STEP_DEGREES)).max(self.least()).min(self.most())
    }

    /// A shift of a heat pump's curve, which cannot keep it from running.
    pub fn offset(&self, kelvin: f64) -> Command {
        let most = self.device.max.unwrap_or(MOST_OFFSET_K.0);
        let step = self.device.step.unwrap_or(USUAL_STEP_OFFSET_K.0);
        let value = round_down(kelvin.clamp(-most, most), step).max(0.0 - round_down(most, step));
        Command { value, span: Span::of(self.equipment) }
    }

    /// What an inverter stores of a surplus is not counted here: it yields that by itself.
    pub fn mode(&self, mode: BatteryMode) -> Command {
        let range = Span::of(self.equipment);
        let span = match mode {
            BatteryMode::Normal => Span { high: Watts::ZERO, ..range },
            BatteryMode::Hold => Span::default(),
            BatteryMode::Charge => Span::exactly(range.high),
        };
        Command { value: Modes::number(Some(mode)), span }
    }

    /// The least power above 0 that the device takes, if it has such a bound.
    pub fn least_power(&self) -> Option<Watts> {
        let (watts_each, usual_step) = self.unit();
        let least = -round_down(-self.least(), self.device.step.unwrap_or(usual_step));
        (least > 0.0 && !self.device.takes_degrees()).then(|| Watts::from_f64((least * watts_each).ceil()))
    }

    pub fn celsius(&self, degrees: f64) -> f64 {
        if self.device.unit == Some(Unit::F) { celsius_from_fahrenheit(degrees) } else { degrees }
    }

    /// What the device may draw at a set-point that is not ours.
    pub fn span_at(&self, value: f64) -> Span {
        let range = Span::of(self.equipment);
        if self.device.modes.is_some() {
            return Modes::numbered(value).map_or(range, |mode| self.mode(mode).span);
        }
        if self.device.takes_degrees() || !value.is_finite() {
            return range;
        }
        Span::exactly(Watts::from_f64(value * self.unit().0).clamp(range.low, range.high))
    }

    /// Whether a device that shows one number has taken the other.
    pub fn agree(&self, shown: f64, told: f64) -> bool {
        if self.device.takes_temperature() {
            return (self.celsius(shown) - self.celsius(told)).abs() < ROUNDING_K.0;
        }
        (shown - told).abs() < (self.unit().1 / 2.0).max(told.abs() * ROUNDING_SHARE)
    }

    /// From our sign to the device's, and back.
    pub fn signed(&self, value: f64) -> f64 {
        if self.device.invert { 0.0 - value } else { value }
    }
}

/// To a multiple of `step`, without the dust that binary fractions leave.
fn round_down(value: f64, step: f64) -> f64 {
    ((value / step + 1e-9).floor() * step * 1e6).round() / 1e6 + 0.0
}

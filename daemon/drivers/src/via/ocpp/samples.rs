//! One set of meter values, in either version's spelling.

use serde_json::Value;

use crate::amperes::Amperes;
use crate::device::{Device, Quantity};
use crate::payload::number;
use crate::report::Report;

/// A voltage outside this range is between two phases, or not measured.
const PHASE_VOLTS: std::ops::RangeInclusive<f64> = 90.0..=260.0;

/// A measurand as a whole, and on each phase.
#[derive(Clone, Copy, Debug, Default)]
struct Measurand {
    whole: Option<f64>,
    phases: [Option<f64>; 3],
}

impl Measurand {
    fn highest(self) -> Option<f64> {
        self.phases.into_iter().flatten().reduce(f64::max).or(self.whole)
    }

    fn sum(self) -> Option<f64> {
        self.phases.into_iter().flatten().reduce(|sum, phase| sum + phase)
    }
}

#[derive(Debug, Default)]
pub(super) struct Sample {
    pub watts: Option<f64>,
    /// On the phase that carries most.
    pub amperes: Option<Amperes>,
    pub offered: Option<Amperes>,
    phase_watts: [Option<f64>; 3],
    kwh: Option<f64>,
    charge: Option<f64>,
}

impl Sample {
    pub fn read(values: &Value, device: &Device) -> Self {
        let [mut power, mut current, mut voltage, mut offered, mut energy, mut charge] = [Measurand::default(); 6];
        for value in values.as_array().into_iter().flatten() {
            // The others are means over a long time, or repeat how a transaction began or ended.
            let is_present = matches!(value["context"].as_str(), None | Some("Sample.Periodic" | "Trigger" | "Other"));
            let measurand = match value["measurand"].as_str() {
                // Chargers with a clamp on the mains report it as their inlet.
                _ if value["location"] == "Inlet" => continue,
                Some("Energy.Active.Import.Register") | None => &mut energy,
                Some("SoC") => &mut charge,
                Some("Power.Active.Import") if is_present => &mut power,
                Some("Current.Import") if is_present => &mut current,
                Some("Current.Offered") if is_present => &mut offered,
                Some("Voltage") => &mut voltage,
                Some(_) => continue,
            };
            let place = match value["phase"].as_str() {
                None => &mut measurand.whole,
                Some("L1" | "L1-N") => &mut measurand.phases[0],
                Some("L2" | "L2-N") => &mut measurand.phases[1],
                Some("L3" | "L3-N") => &mut measurand.phases[2],
                Some(_) => continue,
            };
            *place = in_plain_units(value).or(*place);
        }
        let volts = |given: Option<f64>| given.filter(|volts| PHASE_VOLTS.contains(volts)).unwrap_or(device.volts());
        let by_current = Measurand {
            whole: current.whole.map(|amperes| amperes * volts(voltage.whole) * f64::from(device.phases.unwrap_or(1))),
            phases: std::array::from_fn(|phase| Some(current.phases[phase]? * volts(voltage.phases[phase]))),
        };
        // Some give one phase's power as the whole, and others leave a phase out.
        let measured = power.whole.into_iter().chain(power.sum()).reduce(f64::max);
        Self {
            watts: measured.or(by_current.sum()).or(by_current.whole),
            amperes: current.highest().map(Amperes),
            offered: offered.highest().map(Amperes),
            phase_watts: std::array::from_fn(|phase| power.phases[phase].or(by_current.phases[phase])),
            kwh: energy.whole.or(energy.sum()).map(|watt_hours| watt_hours / 1000.0),
            // It says 0 for a car that does not tell.
            charge: charge.whole.filter(|&percent| percent > 0.0),
        }
    }

    pub fn has_phases(&self) -> bool {
        self.phase_watts.iter().any(Option::is_some)
    }

    pub fn report(&self, report: &mut Report) {
        report.put(Quantity::Power, self.watts);
        report.put(Quantity::Energy, self.kwh);
        report.put(Quantity::Charge, self.charge);
        report.phases.iter_mut().zip(self.phase_watts).for_each(|(phase, watts)| phase.import = watts);
    }
}

fn in_plain_units(value: &Value) -> Option<f64> {
    let unit = value["unit"].as_str().or(value["unitOfMeasure"]["unit"].as_str()).unwrap_or_default();
    let exponent = value["unitOfMeasure"]["multiplier"].as_f64().unwrap_or(0.0);
    let thousands = if unit.starts_with(['k', 'K']) { 1000.0 } else { 1.0 };
    Some(number(&value["value"])? * thousands * 10f64.powf(exponent)).filter(|number| number.is_finite())
}

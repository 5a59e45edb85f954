//! The thermostat that a tank is compared with, which always has power.

use super::{HotWater, LIFT_LOSS_PER_K};
use crate::equipment::Situation;
use crate::savings::{Setting, Thermostat};

/// The share of the energy by which the estimate may be wrong. Losses are those of a usual tank, and the water is not
/// seen whole.
const ELEMENT_MARGIN: f64 = 0.05;
const HEAT_PUMP_MARGIN: f64 = 0.15;

/// What heats a tank.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    pub thermostat_c: f64,
    pub hysteresis_k: f64,
    pub drawn_kw: f64,
    pub heat_kw: f64,
    pub full_kw: f64,
    pub heat_per_kw: f64,
}

impl HotWater {
    pub fn thermostat(&self, situation: &Situation, source: Source) -> Option<Thermostat> {
        let state = self.state().filter(|_| situation.is_reachable() && situation.manual().is_none())?;
        let is_heat_pump = source.heat_per_kw > 1.0;
        Some(Thermostat {
            level: state.mean_c,
            setting: Setting::At(self.mean_when_heated_to(source.thermostat_c) - source.hysteresis_k / 2.0),
            swing: source.hysteresis_k,
            band_edge: None,
            drawn_kw: source.drawn_kw,
            heat_kw: source.heat_kw,
            full_kw: source.full_kw,
            backup_kw: 0.0,
            backup_gap: None,
            heat_per_kw: source.heat_per_kw,
            lift_loss: if is_heat_pump { LIFT_LOSS_PER_K } else { 0.0 },
            capacity: self.capacity(),
            loss: self.loss_per_hour() * self.capacity(),
            mass: None,
            margin: if is_heat_pump { HEAT_PUMP_MARGIN } else { ELEMENT_MARGIN },
        })
    }
}

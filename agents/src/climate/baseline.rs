//! The plain thermostat that a space is compared with.

use jiff::SignedDuration;
use mahas_protocol::Kelvin;

use super::{Plant, Sight, Space};
use crate::equipment::Situation;
use crate::savings::{Setting, Thermostat};

/// It holds the room this far inside the band on average, like a common one whose dial is set half a kelvin inside.
const INSIDE_K: Kelvin = Kelvin(0.15);
const SWING_K: Kelvin = Kelvin(0.5);
/// It starts this early on a band that is about to rise. Tuning the agents must not move what they are compared with.
const PROGRAMMED_LEAD: SignedDuration = SignedDuration::from_hours(1);
/// The share of the energy by which the estimate may be wrong.
const HEATER_MARGIN: f64 = 0.02;
const COMPRESSOR_MARGIN: f64 = 0.05;
/// A room without a sensor, or one that has not been learned yet, gets so many times that.
const UNSURE_MARGINS: f64 = 2.0;

impl Space {
    /// One that follows the owner's schedule and wishes. `None` while a thermostat would do no other, or nothing is
    /// known of what it would do.
    pub fn thermostat(&self, situation: &Situation) -> Option<Thermostat> {
        let is_seen = matches!(self.sight, Sight::Measured | Sight::OwnThermostat);
        let is_free = situation.is_reachable() && situation.manual().is_none() && !situation.is_window_open();
        let learned = self.learned.as_ref().filter(|learned| is_seen && is_free && learned.model.is_trusted())?;
        let (estimate, level, inputs) = (learned.model.estimate(), self.level(situation)?, self.unmodelled.1);
        let (room, outside_c, cooling) = (estimate.physics(), inputs.weather.outside_c, self.bands.cooling);

        let edge = |time| {
            let band = self.bands.at(situation, time);
            if cooling { -band.high } else { band.low }
        };
        let (now, soon) = (situation.now.wall, situation.now.wall.saturating_add(PROGRAMMED_LEAD).ok()?);
        let dial = self.bands.dial.filter(|_| self.sight == Sight::OwnThermostat);
        let band_edge = edge(now);

        let labelled = self.plant.heat_per_kw(cooling, outside_c, estimate.air().round());
        let is_heat_pump = self.plant.is_heat_pump(cooling);
        let drawn_kw =
            if is_heat_pump { inputs.heat_kw + inputs.pumped_kw / labelled } else { inputs.heat_kw / labelled };
        let is_sure = self.sight == Sight::Measured && self.boldness() > 0.0;
        Some(Thermostat {
            level: level * self.sign(),
            setting: Setting::At(dial.unwrap_or(band_edge.max(edge(soon)) + INSIDE_K.0)),
            swing: SWING_K.0,
            band_edge: Some(band_edge),
            drawn_kw,
            heat_kw: (inputs.heat_kw + inputs.pumped_kw * estimate.pump_share(outside_c)) * self.sign(),
            full_kw: self.full_power().kw(),
            backup_kw: if is_heat_pump { inputs.heat_kw } else { 0.0 },
            backup_gap: self.response.backup_gap(outside_c).filter(|_| is_heat_pump && Self::is_steered(situation)),
            heat_per_kw: self.efficiency(outside_c, estimate.air().round()).abs(),
            lift_loss: if is_heat_pump { 1.0 / Plant::lift_k(outside_c, level) } else { 0.0 },
            capacity: room.air_capacity,
            loss: room.loss,
            mass: Some((room.mass_capacity, room.coupling)),
            margin: if is_heat_pump || cooling { COMPRESSOR_MARGIN } else { HEATER_MARGIN }
                * if is_sure { 1.0 } else { UNSURE_MARGINS },
        })
    }
}

//! A room or a tank under a plain thermostat, beside the real one.
//!
//! Only the difference between the two is modelled. Weather, sun, people and showers act on both alike and drop out, so
//! they need not be known, and what is left is the heat that each is given and what being warmer loses.

use std::time::Duration;

use mahas_protocol::InHours;
use serde::{Deserialize, Serialize};

const LONGEST_STEP: Duration = Duration::from_mins(1);
/// After a longer step the host has slept.
const MOST_STEPS: f64 = 60.0;
/// A controller's own setting is believed after this much undisturbed running.
const OWN_SETTING_PROOF: Duration = Duration::from_hours(2);
/// It is the mean level over this much of it.
const OWN_SETTING_MEMORY: Duration = Duration::from_hours(24);

/// The real room or tank now. Levels are as for heating: when cooling, they are negated. Units: kW, kWh, K.
#[derive(Clone, Copy, Debug)]
pub struct Thermostat {
    pub level: f64,
    pub setting: Setting,
    /// From switching on to switching off.
    pub swing: f64,
    /// Where discomfort begins.
    pub band_edge: Option<f64>,
    pub drawn_kw: f64,
    pub heat_kw: f64,
    /// What it draws when it is called, without a backup heater.
    pub full_kw: f64,
    /// The part of `drawn_kw` that goes to a heat pump's backup heater.
    pub backup_kw: f64,
    /// How far below its setting a thermostat would call that heater now.
    pub backup_gap: Option<f64>,
    pub heat_per_kw: f64,
    /// The share of that which a heat pump loses for each kelvin warmer.
    pub lift_loss: f64,
    pub capacity: f64,
    pub loss: f64,
    /// A room's walls: their capacity, and their conductance to the air.
    pub mass: Option<(f64, f64)>,
    /// The share of the energy by which the estimate may be wrong.
    pub margin: f64,
}

#[derive(Clone, Copy, Debug)]
pub enum Setting {
    /// The middle of its swing.
    At(f64),
    /// A controller whose setting is not known, and shows only while nothing blocks or boosts it.
    Own { is_left_alone: bool },
}

/// The baseline's level and walls less the real ones, and its thermostat.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Difference {
    level: f64,
    mass: f64,
    is_calling: bool,
    is_calling_backup: bool,
    /// The most that the real backup heater has drawn. One that has never run is not known to be there.
    backup_kw: f64,
    /// The mean of an own setting, and the hours that it rests on.
    own_setting: (f64, f64),
    /// What the real one would have to draw to be as warm.
    pub owed_kwh: f64,
}

/// The baseline less the real one, over some time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Outcome {
    pub more_kwh: f64,
    pub deferred_kwh: f64,
    pub margin_kwh: f64,
    pub more_comfort_k_h: f64,
}

impl Difference {
    fn setting(&mut self, real: &Thermostat, hours: f64) -> Option<f64> {
        let (mean, seen_hours) = &mut self.own_setting;
        match real.setting {
            Setting::At(level) => return Some(level),
            Setting::Own { is_left_alone: true } => {
                *seen_hours = (*seen_hours + hours).min(OWN_SETTING_MEMORY.in_hours().max(hours));
                *mean += (real.level - *mean) * hours / *seen_hours;
            }
            Setting::Own { is_left_alone: false } => {}
        }
        (*seen_hours >= OWN_SETTING_PROOF.in_hours()).then_some(*mean)
    }

    pub fn advance(&mut self, real: &Thermostat, hours: f64) -> Outcome {
        let Some(setting) = self.setting(real, hours) else { return Outcome::default() };
        let (mass_capacity, coupling) = real.mass.unwrap_or((real.capacity, 0.0));
        self.backup_kw = self.backup_kw.max(real.backup_kw);
        let steps = (hours / LONGEST_STEP.in_hours()).ceil().min(MOST_STEPS);
        let (hours, mut outcome) = ((hours / steps).min(LONGEST_STEP.in_hours()), Outcome::default());
        for _ in 0..steps as usize {
            let level = real.level + self.level;
            let is_cold = level < setting - real.swing / 2.0;
            self.is_calling = is_cold || self.is_calling && level < setting + real.swing / 2.0;
            let release = if self.is_calling_backup { real.swing } else { 0.0 };
            self.is_calling_backup = real.backup_gap.is_some_and(|gap| setting - level > gap - release);
            let pumped_kw = real.full_kw * real.heat_per_kw * (-real.lift_loss * self.level).exp();
            let (kw, heat_kw) = match self.is_calling {
                true if self.is_calling_backup => (real.full_kw + self.backup_kw, pumped_kw + self.backup_kw),
                // It is never taken to be weaker than the real one shows itself to be.
                true if is_cold && real.drawn_kw > real.full_kw => (real.drawn_kw, real.heat_kw),
                true => (real.full_kw, pumped_kw),
                false => (0.0, 0.0),
            };
            let stored = coupling * (self.level - self.mass);
            self.level += (heat_kw - real.heat_kw - stored - real.loss * self.level) * hours / real.capacity;
            self.mass += stored * hours / mass_capacity;
            let below = |level: f64| real.band_edge.map_or(0.0, |edge| (edge - level).max(0.0));
            outcome.more_kwh += (kw - real.drawn_kw) * hours;
            outcome.margin_kwh += real.margin * (kw + real.drawn_kw) / 2.0 * hours;
            outcome.more_comfort_k_h += (below(real.level) - below(level)) * hours;
        }
        let owed_kwh = (self.level * real.capacity + self.mass * mass_capacity) / real.heat_per_kw;
        Outcome { deferred_kwh: owed_kwh - std::mem::replace(&mut self.owed_kwh, owed_kwh), ..outcome }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: f64 = 1.0 / 60.0;

    /// Runs a 2 kW room for two weeks under a thermostat with `setting` by the hour, in weather that the estimate is not
    /// told. Gives the kWh that it used, and the sum of the estimates against a steady thermostat.
    fn live(setting: impl Fn(u32) -> f64) -> (f64, Outcome) {
        let (mut air, mut walls, mut is_on, mut kwh) = (20.0, 20.0, false, 0.0);
        let (mut difference, mut sum) = (Difference::default(), Outcome::default());
        for minute in 0..14 * 1440 {
            is_on = air < setting(minute / 60 % 24) + if is_on { 0.25 } else { -0.25 };
            let (kw, outside_c) = (2.0 * f64::from(is_on), 4.0 + 5.0 * (f64::from(minute) / 700.0).sin());
            let stored = 0.5 * (air - walls);
            air += (kw - stored - 0.05 * (air - outside_c)) * MINUTE / 0.3;
            walls += stored * MINUTE / 5.0;
            kwh += kw * MINUTE;
            let real = Thermostat {
                level: air,
                setting: Setting::At(20.0),
                swing: 0.5,
                band_edge: Some(19.5),
                drawn_kw: kw,
                heat_kw: kw,
                full_kw: 2.0,
                backup_kw: 0.0,
                backup_gap: None,
                heat_per_kw: 1.0,
                lift_loss: 0.0,
                capacity: 0.3,
                loss: 0.05,
                mass: Some((5.0, 0.5)),
                margin: 0.02,
            };
            let outcome = difference.advance(&real, MINUTE);
            sum.more_kwh += outcome.more_kwh;
            sum.more_comfort_k_h += outcome.more_comfort_k_h;
        }
        (kwh, sum)
    }

    #[test]
    fn the_heat_that_preheating_loses_is_what_a_paired_run_shows() {
        let (steady_kwh, same) = live(|_| 20.0);
        let (preheated_kwh, estimate) = live(|hour| if hour < 6 { 23.0 } else { 20.0 });
        assert!(same.more_kwh.abs() < 0.5 && preheated_kwh - steady_kwh > 10.0, "{same:?}");
        assert!((estimate.more_kwh - (steady_kwh - preheated_kwh)).abs() < 0.5, "{estimate:?}");
        assert_eq!(estimate.more_comfort_k_h, 0.0);
    }

    #[test]
    fn a_room_that_is_left_cool_saves_energy_and_shows_the_comfort_given_up() {
        let (_, estimate) = live(|_| 18.5);
        assert!(estimate.more_kwh > 20.0 && (300.0..340.0).contains(&estimate.more_comfort_k_h), "{estimate:?}");
    }
}

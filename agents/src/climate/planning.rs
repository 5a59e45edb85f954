//! A space as the planner sees it: the learned air and mass, as a store.

use mahas_protocol::anticipation::{Series, Slot, Store, StoreFlow};
use mahas_protocol::{Comfort, InHours, Kelvin, Money, Price, Watts, hours_between};

use super::{Plant, REGULATING_K, Sight, Space};
use crate::equipment::{Situation, Thermal};
use crate::learning::room_model::{PASSING_TIME, Physics, RoomModel, Weather};

/// The share of heat left in the walls at the plan's end that will save heating later.
const USEFUL_SHARE: f64 = 0.75;
/// Below this mean duty the room hardly needs heat, so what is left in it saves less.
const BUSY_DUTY: f64 = 0.15;
/// How far a device's own thermostat lets the room swing either way.
const THERMOSTAT_RIPPLE_K: Kelvin = Kelvin(0.45);
/// With no boldness, running flat out must be cheaper than resting by this share of the mean price.
const CAUTION: f64 = 0.6;
/// The same for a plant with its own controller, however bold: each step costs a write, and a compressor that runs
/// harder is less efficient.
const GENTLENESS: f64 = 0.05;
/// Without a sensor a room is let cool by no more than this.
const UNPROVEN_SETBACK_K: Kelvin = Kelvin(1.0);
/// The same once its model has proved good.
const PROVEN_SETBACK_K: Kelvin = Kelvin(4.0);
/// Neighbouring slots then mostly have one band, which halves the solver's bounds.
const MARGIN_STEPS_PER_K: f64 = 50.0;

/// The mean of a value for each slot, over the last `hours` of them.
fn mean_of_last(slots: &[Slot], hours: f64, value: impl Fn(usize) -> f64) -> f64 {
    let end = slots.last().map(|last| last.end).unwrap_or_default();
    let counted = slots.iter().enumerate().filter(|(_, slot)| hours_between(slot.start, end) <= hours);
    let (sum, total) = counted
        .fold((0.0, 0.0), |(sum, total), (index, slot)| (sum + value(index) * slot.hours(), total + slot.hours()));
    if total > 0.0 { sum / total } else { 0.0 }
}

/// What the weather asks of a space in each slot.
struct Outlook {
    weather: Vec<Weather>,
    bands: Vec<Comfort>,
    /// The edge of the band that power defends.
    held: Vec<f64>,
    efficiency: Vec<f64>,
    /// The share of full power that would hold that for good.
    duty: Vec<f64>,
}

impl Space {
    fn outlook(&self, situation: &Situation, slots: &[Slot], room: &Physics) -> Outlook {
        let weather = self.outside.during(situation, slots);
        let bands: Vec<Comfort> = slots.iter().map(|slot| self.bands.at(situation, slot.middle())).collect();
        let held: Vec<f64> = bands.iter().map(|band| if self.bands.cooling { band.high } else { band.low }).collect();
        let usual = held.iter().map(|held| held * self.sign()).fold(f64::MIN, f64::max) * self.sign();
        let efficiency: Vec<f64> = weather.iter().map(|weather| self.efficiency(weather.outside_c, usual)).collect();
        let duty = |slot: usize| {
            let (outside_c, sun_kw_m2) = (room.surroundings_c(weather[slot]), weather[slot].sun_kw_m2);
            let gained = room.steady_gain + (room.sun_to_air + room.sun_to_mass) * sun_kw_m2;
            (room.loss * (held[slot] - outside_c) - gained) / efficiency[slot] / self.full_power().kw()
        };
        Outlook { duty: (0..slots.len()).map(duty).collect(), weather, bands, held, efficiency }
    }

    /// What it will draw as a plain thermostat.
    pub fn expected_power(&self, situation: &Situation, slots: &[Slot]) -> Vec<Watts> {
        let guess = || RoomModel::new(self.plant.scale_kw(self.bands.cooling), super::USUAL_INSIDE_C.0).estimate();
        let duty = self.outlook(situation, slots, &self.estimate().unwrap_or_else(guess).physics()).duty;
        let power = |(slot, duty): (&Slot, f64)| {
            self.full_power().scaled(duty.clamp(0.0, 1.0)).min(situation.available_at(slot.start))
        };
        slots.iter().zip(duty).map(power).collect()
    }

    /// The level without the ripple of whatever switches the plant. A plan made from the ripple would chase it.
    fn mean_level(&self, situation: &Situation, thermal: &Thermal) -> f64 {
        let regulated = self.held().filter(|held| situation.running && (held - thermal.level).abs() <= REGULATING_K.0);
        regulated
            .unwrap_or_else(|| if Self::is_steered(situation) { thermal.level } else { thermal.mean_level(situation) })
    }

    /// The band for the mean level in a slot. `kelvin_cost` is what an hour costs more if the room is 1 K warmer.
    fn planned_band(
        &self,
        situation: &Situation,
        slot: &Slot,
        band: Comfort,
        ripple: f64,
        kelvin_cost: f64,
    ) -> Comfort {
        // A plan lets a steady room sag until discomfort outweighs the saving. A ripple's troughs cost more than its
        // crests give back, so its mean is best held higher: by this much, for a triangle.
        let slope = if self.bands.cooling { band.too_high - band.high } else { band.low - band.too_low };
        let sag = kelvin_cost.max(0.0) * slope * slope / (2.0 * situation.worth().0.max(f64::EPSILON));
        let margin = ((ripple.sqrt() - sag.sqrt()).max(0.0).powi(2) * MARGIN_STEPS_PER_K).round() / MARGIN_STEPS_PER_K;
        let Some(dial) = self.bands.dial else { return self.bands.tightened(band, margin) };
        let mut low = band.low + margin;
        if self.sight == Sight::OwnThermostat && !situation.is_away_at(slot.middle()) {
            let setback = UNPROVEN_SETBACK_K.0 + (PROVEN_SETBACK_K.0 - UNPROVEN_SETBACK_K.0) * self.boldness();
            low = if self.is_in_use_unseen(situation, slot.middle()) { dial } else { low.max(dial - setback) };
        }
        let band = band.with_low_moved(low.min(dial) - band.low);
        Comfort { high: band.high.min(dial).max(band.low), ..band }
    }

    /// `None` unless its temperature is known and its model has earned a plan.
    pub fn store(&mut self, situation: &Situation, slots: &[Slot]) -> Option<Store> {
        self.catch_up_model();
        let (thermal, estimate) = (self.thermal(situation).filter(|thermal| thermal.trusted)?, self.estimate()?);
        let (room, first) = (estimate.physics(), slots.first()?.start);
        let Outlook { weather, bands, held, efficiency, duty } = self.outlook(situation, slots, &room);
        let (full, each) = (self.full_power(), 0..slots.len());
        let mean = |value: &dyn Fn(usize) -> f64| mean_of_last(slots, f64::INFINITY, value);
        let (mean_duty, mean_price) = (mean(&|slot| duty[slot]).clamp(0.0, 1.0), mean(&|slot| slots[slot].import.0));

        // A warmer room costs a heat pump efficiency. Near the usual temperature, that acts as a further loss.
        let usual_c = held.iter().copied().fold(f64::MIN, f64::max);
        let lift_loss = if self.plant.is_heat_pump(self.bands.cooling) {
            mean_duty * full.kw() * mean(&|slot| efficiency[slot] / Plant::lift_k(weather[slot].outside_c, usual_c))
        } else {
            0.0
        };
        let to_air = |slot: usize| {
            let passing =
                room.passing_gain * (-hours_between(first, slots[slot].middle()) / PASSING_TIME.in_hours()).exp();
            let (outside_c, sun_kw_m2) = (room.surroundings_c(weather[slot]), weather[slot].sun_kw_m2);
            room.steady_gain + passing + room.sun_to_air * sun_kw_m2 + room.loss * outside_c + lift_loss * usual_c
        };

        // Heat that is left at the end is worth what it saves, if the room needs heat then.
        let last_day = |value: &dyn Fn(usize) -> f64| mean_of_last(slots, 24.0, value);
        let busy = (last_day(&|slot| duty[slot]) / BUSY_DUTY).clamp(0.0, 1.0);
        let heat_value = USEFUL_SHARE * busy * last_day(&|slot| slots[slot].import.0.max(0.0) / efficiency[slot]);

        // A price on the square of the distance from the mean duty: the less it is trusted, the more a shift must gain.
        let gentleness = if Self::is_steered(situation) { GENTLENESS } else { 0.0 };
        let reluctance = (gentleness + CAUTION * (1.0 - self.boldness())) * mean_price.abs();

        let (air, mass) = (1.0 / room.air_capacity, 1.0 / room.mass_capacity);
        let power = slots.iter().map(|slot| situation.available_at(slot.start).min(full)).collect();
        let effect = efficiency.iter().map(|efficiency| efficiency * air).collect();
        let band = |slot: usize| {
            let ripple =
                if Self::is_steered(situation) { THERMOSTAT_RIPPLE_K.0 } else { thermal.ripple(situation, duty[slot]) };
            let kelvin_cost = slots[slot].import.0 * (room.loss + lift_loss) / efficiency[slot].abs();
            self.planned_band(situation, &slots[slot], bands[slot], ripple, kelvin_cost)
        };
        Some(Store {
            levels: vec![self.mean_level(situation, &thermal), estimate.mass()],
            unit: "°C".into(),
            rates: vec![
                vec![-(room.coupling + room.loss + lift_loss) * air, room.coupling * air],
                vec![room.coupling * mass, -room.coupling * mass],
            ],
            drift: vec![
                each.clone().map(|slot| to_air(slot) * air).collect(),
                weather.iter().map(|weather| room.sun_to_mass * weather.sun_kw_m2 * mass).collect(),
            ],
            flows: vec![StoreFlow {
                on_off: !situation.takes_any_power(),
                cost_per_kwh: Some(Price(-reluctance * mean_duty)),
                rising_cost_per_kwh: Some(Price(reluctance)),
                ..StoreFlow::new(power, vec![effect, Series::Constant(0.0)])
            }],
            comfort: Some(each.map(band).collect()),
            owners_comfort: Some(Series::PerSlot(bands)),
            end_value: vec![Money(heat_value * room.air_capacity), Money(heat_value * room.mass_capacity)],
            ..Store::default()
        })
    }
}

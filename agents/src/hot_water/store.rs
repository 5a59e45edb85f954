//! The reserve that a tank keeps, and the store that it proposes to the plan.

use jiff::{SignedDuration, Timestamp};
use mahas_protocol::anticipation::{Goal, Series, Slot, Store, StoreFlow};
use mahas_protocol::{Comfort, InHours, Kelvin, Money, Watts};

use super::{AROUND_C, HotWater, State};
use crate::equipment::Situation;

/// A stirred tank keeps one heavy day's excess in hand. A layered one keeps so many, since its tap turns cold at once.
const LAYERED_MARGIN: f64 = 2.0;
/// Heat does nothing for a layered tank's tap until the cold part is hot, so it keeps the use of this long as well.
const REHEATING: SignedDuration = SignedDuration::from_mins(90);
/// The floor stays this far under the ceiling, so that there is always something to switch on.
const LEAST_RANGE_K: Kelvin = Kelvin(3.0);
/// A heat pump loses this share of its efficiency for each kelvin that the water is warmer.
pub const LIFT_LOSS_PER_K: f64 = 0.02;
/// Heat left at the end saves buying it, less what is lost before it is used.
const KEPT_SHARE: f64 = 0.9;
/// A kWh missing from a goal costs as much as so many at the usual price.
const GOAL_PRICES: f64 = 10.0;

/// How a tank is heated, for the plan.
#[derive(Clone, Copy, Debug)]
pub struct Heating {
    pub power: Watts,
    pub heat_per_kw: f64,
    /// The hottest that the heater makes the water.
    pub most_c: f64,
    /// By the end of this slot, all that the heater reaches should be this hot.
    pub goal: Option<(usize, f64)>,
}

impl HotWater {
    /// The kelvins that are kept in hand for a heavier use than usual.
    fn margin_k(&self, situation: &Situation, time: Timestamp) -> f64 {
        let excess_kwh = self.learned.usage.excess_kwh(&situation.home.timezone, time);
        let kwh = if self.is_layered() {
            let hours = REHEATING.in_hours();
            // Without a probe, the use that is assumed is already a heavy day's.
            let excesses = if self.is_blind() { 1.0 } else { LAYERED_MARGIN };
            excesses * excess_kwh + self.usual_kw(situation, time, time + REHEATING) * hours
        } else {
            excess_kwh
        };
        kwh / self.capacity()
    }

    /// The band for the mean temperature. `share` of the margin is kept.
    fn band(&self, situation: &Situation, state: State, time: Timestamp, share: f64, full_c: f64) -> Comfort {
        let band = self.bands.at(situation, time);
        if situation.is_away_at(time) || situation.is_boosted_at(time) {
            return band;
        }
        let margin_k = share * self.margin_k(situation, time);
        let low = band.low - state.credit_k + margin_k;
        let low = low.min((band.high.min(full_c) - LEAST_RANGE_K.0).max(band.low - state.credit_k.max(0.0)));
        // The margin is there to be used, so satisfaction reaches 0 no sooner for it.
        let too_low = (band.too_low - state.credit_k).min(low - (band.low - band.too_low));
        Comfort { too_low, low, high: band.high.max(low), too_high: band.too_high.max(low + 1.0) }
    }

    /// The kelvins by which the mean is above its floor, with `share` of the margin kept; negative when it is short.
    pub fn in_hand_k(&self, situation: &Situation, time: Timestamp, share: f64, most_c: f64) -> f64 {
        let full_c = self.mean_when_heated_to(most_c);
        self.state.map_or(0.0, |state| state.mean_c - self.band(situation, state, time, share, full_c).low)
    }

    pub fn store(&self, situation: &Situation, slots: &[Slot], heating: Heating) -> Option<Store> {
        let (state, capacity) = (self.state?, self.capacity());
        let highest = slots.iter().map(|slot| self.bands.at(situation, slot.middle()).high).fold(0.0, f64::max);
        let hot_c = heating.goal.map_or(0.0, |(_, celsius)| celsius);
        let full_c = self.mean_when_heated_to(highest.max(hot_c).min(heating.most_c));
        let band = |slot: &Slot| {
            let band = self.band(situation, state, slot.middle(), 1.0, full_c);
            let raised = (hot_c - band.high).max(0.0);
            Comfort { high: band.high + raised, too_high: band.too_high + raised, ..band }
        };
        let unseen_share = if self.is_blind() { 1.0 } else { self.learned.unseen_share };
        let used_k = |slot: &Slot| {
            self.usual_kw(situation, slot.start, slot.end) * (1.0 + self.caution() * unseen_share) / capacity
        };
        let hours: f64 = slots.iter().map(Slot::hours).sum();
        let mean_use_k = slots.iter().map(|slot| used_k(slot) * slot.hours()).sum::<f64>() / hours;
        // Keeping the water warmer makes all of a heat pump's heat dearer, which the plan sees as one more loss.
        let lift_loss = if heating.heat_per_kw > 1.0 { LIFT_LOSS_PER_K * mean_use_k } else { 0.0 };
        let steady = self.loss_per_hour() * AROUND_C.0 + lift_loss * state.mean_c;
        let power = slots.iter().map(|slot| situation.available_at(slot.start).min(heating.power)).collect();
        let kwh_per_k = capacity / heating.heat_per_kw;
        let cheapest = slots.iter().map(|slot| slot.import.0).fold(f64::INFINITY, f64::min);
        let goal = |(slot, celsius): (usize, f64)| Goal {
            slot,
            level: self.mean_when_heated_to(celsius).min(full_c),
            worth: Money(GOAL_PRICES * situation.home.usual_price().0 * kwh_per_k),
        };
        Some(Store {
            levels: vec![state.mean_c],
            unit: "°C".into(),
            rates: vec![vec![-self.loss_per_hour() - lift_loss]],
            drift: vec![slots.iter().map(|slot| steady - used_k(slot)).collect()],
            flows: vec![StoreFlow {
                on_off: !situation.takes_any_power(),
                ..StoreFlow::new(power, vec![Series::Constant(1.0 / kwh_per_k)])
            }],
            max: Some(full_c),
            comfort: Some(slots.iter().map(band).collect()),
            owners_comfort: Some(self.bands.during(situation, slots)),
            goals: heating.goal.map(goal).into_iter().collect(),
            end_value: vec![Money(KEPT_SHARE * cheapest.max(0.0) * kwh_per_k)],
            ..Store::default()
        })
    }
}

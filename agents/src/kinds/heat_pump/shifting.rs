//! When it pays to overrule the machine's own controller. The plan says where the rooms should be, and prices decide.

use std::time::Duration;

use mahas_protocol::{InHours, Kelvin, hours_between};

use super::contacts::{DWELL, Signal};
use super::curve::Demand;
use super::{HeatPump, takes_offset};
use crate::climate::Space;
use crate::equipment::{AcceptedPlan, Situation};

/// Making up for a block, and running under a boost, are less efficient by about this share.
const SHIFT_LOSS: f64 = 0.12;
/// What a block held back is made up within this time.
const RECOVERY_TIME: Duration = Duration::from_hours(2);
const MOMENT: Duration = Duration::from_mins(1);
/// Stored heat is still of use after this long.
const STORED_TIME: Duration = Duration::from_hours(8);
/// The machine knows nothing of our schedule, so it would answer rooms cooler than this with its backup heater.
const DEEPEST_DIP_K: Kelvin = Kelvin(0.5);
/// The same for a curve, whose floor would not be warm again in time.
const DEEPEST_SETBACK_K: Kelvin = Kelvin(1.0);
/// An aim this far above the usual stores heat.
const STORING_K: Kelvin = Kelvin(0.6);
/// A signal begins only when the rooms are this far from where it ends.
const SWING_K: Kelvin = Kelvin(0.2);
/// Rooms that are slower than this, in K an hour, are taken to be this slow.
const SLOWEST_FALL: f64 = 0.01;

/// The mean marginal price from so many hours ahead to so many.
fn mean_price(situation: &Situation, plan: &AcceptedPlan, from: f64, to: f64) -> f64 {
    let ahead = |time| hours_between(situation.now.wall, time).clamp(from, to);
    let each = plan.slots.iter().zip(&plan.setpoints.marginal_price);
    each.map(|(slot, price)| price.0 * (ahead(slot.end) - ahead(slot.start))).sum::<f64>() / (to - from)
}

fn is_clearly_cheaper(price: f64, than: f64) -> bool {
    price + SHIFT_LOSS * price.abs() < than
}

impl HeatPump {
    fn usual_c(&self, situation: &Situation) -> f64 {
        self.space.bands.week(situation).comfort.low
    }

    /// The rooms are below their band by more than a thermostat's swing.
    pub(super) fn is_cold(&self, situation: &Situation) -> bool {
        let edge_k = if self.contacts.signal() == Signal::Boost { 0.0 } else { DEEPEST_DIP_K.0 + SWING_K.0 };
        situation.temperature().trusted().is_some_and(|level| level < self.space.bands.now(situation).low - edge_k)
    }

    /// Whether a block from now on is over, and can be made up for, at a clearly lower price.
    fn block_pays(&self, situation: &Situation, plan: &AcceptedPlan, level: f64, aim: f64) -> bool {
        let blocked = self.contacts.signal() == Signal::Block;
        let in_hand_k = level - aim.max(self.usual_c(situation) - DEEPEST_DIP_K.0);
        let price = |from, to| mean_price(situation, plan, from, to);
        if blocked {
            let is_cheaper_from = |hours: f64| {
                is_clearly_cheaper(price(hours, hours + RECOVERY_TIME.in_hours()), price(0.0, MOMENT.in_hours()))
            };
            return in_hand_k > 0.0 && [0.0, 1.0, 2.0].into_iter().any(is_cheaper_from);
        }
        let dwell_hours = DWELL.in_hours();
        let lasts_hours = in_hand_k / (-self.space.drift(situation)).max(SLOWEST_FALL);
        let hours = lasts_hours.min(self.contacts.longest_block_hours()).max(dwell_hours);
        // Most is made up at once, so a block belongs at the end of the dear hours.
        let after = price(hours, hours + RECOVERY_TIME.in_hours()).max(price(hours, hours + dwell_hours));
        let has_had_its_run = self.running_hours == 0.0 || self.running_hours >= dwell_hours;
        has_had_its_run
            && in_hand_k >= SWING_K.0
            && lasts_hours >= dwell_hours
            && is_clearly_cheaper(after, price(0.0, hours).min(price(0.0, MOMENT.in_hours())))
    }

    fn boost_pays(&self, situation: &Situation, plan: &AcceptedPlan, level: f64, aim: f64) -> bool {
        let (boosted, high) = (self.contacts.signal() == Signal::Boost, self.space.bands.now(situation).high);
        let swing_k = if boosted { 0.0 } else { SWING_K.0 };
        // A set-point does that more gently.
        let for_rooms =
            situation.roles.setpoint.is_none() && aim >= self.usual_c(situation) + STORING_K.0 && level < aim - swing_k;
        let for_tank =
            self.tank.as_ref().is_some_and(|tank| tank.wants_boost(situation) || boosted && tank.is_served());
        let price = |hour: u8| mean_price(situation, plan, hour.into(), f64::from(hour) + 1.0);
        let dearest = (1..STORED_TIME.in_hours() as u8).map(price).fold(f64::MIN, f64::max);
        (for_rooms || for_tank)
            && level < high - swing_k
            && is_clearly_cheaper(mean_price(situation, plan, 0.0, MOMENT.in_hours()), dearest)
    }

    /// And whether it must not wait for the present signal's time.
    pub(super) fn wanted_signal(&self, situation: &Situation) -> (Signal, bool) {
        let boost_if = |wanted: bool| if wanted && situation.roles.boost { Signal::Boost } else { Signal::Normal };
        let (level, high) = (situation.temperature().trusted(), self.space.bands.now(situation).high);
        if situation.is_boosted() || situation.manual().is_some() {
            let has_room = level.is_none_or(|level| level < high);
            // Once it has been given, a boost stands its time like any signal.
            return (boost_if(situation.is_boosted() && has_room), self.contacts.signal() == Signal::Block || has_room);
        }
        if self.is_cold(situation) {
            return (boost_if(situation.roles.setpoint.is_none()), self.contacts.signal() == Signal::Block);
        }
        let planned = situation.planned().map(|(plan, _)| plan).filter(|plan| plan.has_levels());
        let Some(((plan, level), aim)) = planned.zip(level).zip(self.space.aim(situation)) else {
            return (Signal::Normal, false);
        };
        let tank_can_wait = self.tank.as_ref().is_none_or(|tank| !tank.is_served() && !tank.is_short(situation));
        // A set-point or an offset holds the rooms back without stopping the machine, so then only a tank is worth it.
        let is_needed = !Space::is_steered(situation) && !takes_offset(situation) || self.tank.is_some();
        if situation.roles.switch && is_needed && tank_can_wait && self.block_pays(situation, plan, level, aim) {
            return (Signal::Block, false);
        }
        (boost_if(self.boost_pays(situation, plan, level, aim)), false)
    }

    pub(super) fn curve_demand(&self, situation: &Situation) -> Option<Demand> {
        let (usual, is_away) = (self.usual_c(situation), situation.is_away_at(situation.now.wall));
        let aim = self.space.aim(situation)?.max(if is_away { f64::MIN } else { usual - DEEPEST_SETBACK_K.0 });
        Some(Demand {
            aim,
            level: situation.temperature().trusted()?,
            usual,
            is_away,
            is_wished: situation.is_boosted(),
        })
    }
}

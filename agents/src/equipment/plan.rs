//! An agent's part of the accepted plan.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use mahas_protocol::anticipation::{Setpoints, Slot};
use mahas_protocol::{Home, InHours, Money, Watts, hours_between};

use crate::phrases::{Saving, Wait};

/// After this, a plan that nobody has renewed is more guess than guide.
const LIFETIME: Duration = Duration::from_hours(6);
/// Another host's clock may be a little behind the planner's.
const CLOCK_SKEW: Duration = Duration::from_secs(72);
/// A marginal price this share above the tariff is more than the solver's tolerance.
const CROWDED_BY: f64 = 0.02;
/// Less of the rating is not worth announcing as a run.
const RUN_SHARE: f64 = 0.1;
/// What balancing leaves over.
const NO_IMPORT: Watts = Watts::new(50);
/// Less would be shown as 0 cents.
const LEAST_SAVING_EUROS: f64 = 0.005;
/// Variable power makes up a lag behind the plan within this time.
pub const CATCH_UP_TIME: Duration = Duration::from_mins(15);

/// A planned share of the rating this close to 0 or 1 means off or on throughout.
pub const NEARLY: f64 = 0.03;
/// Above this share of the rating, a plan leaves no room to catch up.
pub const FLAT_OUT: f64 = 0.9;

/// Every agent hears the same slots, and they are most of what it holds. So those of one process keep one copy.
pub fn shared(slots: Vec<Slot>) -> Arc<[Slot]> {
    static LATEST: Mutex<Option<Arc<[Slot]>>> = Mutex::new(None);
    let mut latest = LATEST.lock().unwrap_or_else(PoisonError::into_inner);
    latest.take_if(|latest| **latest != *slots);
    latest.get_or_insert_with(|| slots.into()).clone()
}

pub struct AcceptedPlan {
    pub slots: Arc<[Slot]>,
    pub setpoints: Setpoints,
    /// The store's first level when it was proposed.
    first_level: Option<f64>,
}

impl AcceptedPlan {
    /// `None` if the lists do not match the slots.
    pub fn new(slots: Arc<[Slot]>, setpoints: Setpoints, first_level: Option<f64>) -> Option<Self> {
        let lengths = [setpoints.power_w.len(), setpoints.grid_w.len(), setpoints.marginal_price.len()];
        let levels = if first_level.is_some() { slots.len() } else { 0 };
        (!slots.is_empty() && lengths == [slots.len(); 3] && setpoints.level.len() == levels).then_some(Self {
            slots,
            setpoints,
            first_level,
        })
    }

    pub fn slot_at(&self, time: Timestamp) -> Option<usize> {
        let index = self.slots.partition_point(|slot| slot.end <= time);
        let current = (-CLOCK_SKEW.in_hours()..LIFETIME.in_hours()).contains(&hours_between(self.slots[0].start, time));
        (current && index < self.slots.len()).then_some(index)
    }

    pub fn power(&self, slot: usize) -> Watts {
        self.setpoints.power_w[slot]
    }

    /// Without what goes to a machine's other services.
    pub fn first_store_power(&self, slot: usize) -> Watts {
        let others = self.setpoints.other_stores.iter().filter_map(|other| other.power_w.get(slot).copied());
        self.power(slot) - others.sum()
    }

    /// Whether it was made for a store. One that answers a plain expectation has no levels.
    pub fn has_levels(&self) -> bool {
        self.first_level.is_some()
    }

    /// Where a store's level should be.
    pub fn level_at(&self, slot: usize, time: Timestamp) -> Option<f64> {
        let (first, levels) = (self.first_level?, &self.setpoints.level);
        let before = slot.checked_sub(1).map_or(first, |earlier| levels[earlier]);
        let part = hours_between(self.slots[slot].start, time) / self.slots[slot].hours();
        Some(before + (levels[slot] - before) * part.clamp(0.0, 1.0))
    }

    /// Whether the limit, and not the price, is what holds the house back in a slot.
    pub fn is_crowded(&self, slot: usize) -> bool {
        let tariff = self.slots[slot].import.0;
        self.setpoints.marginal_price[slot].0 > tariff + CROWDED_BY * tariff.abs()
    }

    /// The house is planned to import next to nothing.
    pub fn is_own_power(&self, slot: usize) -> bool {
        self.setpoints.grid_w[slot] <= NO_IMPORT
    }

    /// The first slot from `slot` on with a good part of `rating`.
    pub fn next_run(&self, slot: usize, rating: Watts) -> Option<usize> {
        (slot..self.slots.len()).find(|&later| self.power(later) > rating.scaled(RUN_SHARE))
    }

    /// "until 02:15, when power is 11 cents cheaper".
    pub fn explain_wait(&self, home: &Home, slot: usize, until: usize) -> Wait {
        let (price, clock) = (|slot: usize| self.slots[slot].import.0, home.time_of_day(self.slots[until].start));
        let saving = price(slot) - price(until);
        if self.is_own_power(until) && !self.is_own_power(slot) {
            Wait::ForOwnPower { clock }
        } else if saving < LEAST_SAVING_EUROS * home.euro().0 {
            Wait::Until { clock }
        } else if home.euro().0 == 1.0 {
            let cents = (saving * 100.0).round();
            let saving = match (home.currency == "GBP", cents == 1.0) {
                (true, _) => Saving::Pence { pence: cents },
                (false, true) => Saving::Cent,
                (false, false) => Saving::Cents { cents },
            };
            Wait::ForCheaper { clock, saving }
        } else {
            Wait::ForCheaper { clock, saving: Saving::Other { amount: home.amount(Money(saving)) } }
        }
    }

    /// What `kwh` more would cost before `deadline`, in the cheapest slots in which `rating` is not used up.
    /// Whatever does not fit is priced at twice the dearest slot, so that an agent with time to spare wins.
    pub fn cost_of_more(&self, now: Timestamp, deadline: Timestamp, mut kwh: f64, rating: Watts) -> f64 {
        let room = |(index, slot): (usize, &Slot)| {
            let hours = hours_between(slot.start.max(now), slot.end.min(deadline)).max(0.0);
            (self.setpoints.marginal_price[index].0, hours * (rating - self.power(index)).kw().max(0.0))
        };
        let mut room: Vec<(f64, f64)> = self.slots.iter().enumerate().map(room).collect();
        room.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut cost = 0.0;
        for &(price, free_kwh) in &room {
            cost += price * free_kwh.min(kwh);
            kwh = (kwh - free_kwh).max(0.0);
        }
        cost + 2.0 * kwh * room.last().map_or(0.0, |dearest| dearest.0.abs())
    }
}

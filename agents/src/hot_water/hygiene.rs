//! When a tank is next heated right through: against legionella, and without a probe also to know that it is full.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use mahas_protocol::anticipation::Slot;
use mahas_protocol::{Celsius, InHours, hours_between};
use serde::{Deserialize, Serialize};

/// Legionella die within minutes at this.
pub const HYGIENE_C: Celsius = Celsius(60.0);
/// With no more than this factor of the heating time left, and an hour, it no longer waits for a plan.
const LAST_CHANCE: f64 = 1.5;
/// The plan aims this long before the time is up, and keeps its aim from this long before it must start.
const SPARE_TIME: Duration = Duration::from_hours(2);
/// The last of the heating is left to the agent, which goes on until the water is hot whatever the plan says.
const FINISH_WITHIN: Duration = Duration::from_mins(6);
/// A plan may begin the run this much early.
const NEAR_WITHIN: Duration = Duration::from_mins(30);
/// For water that is used meanwhile.
const EXTRA_TIME: Duration = Duration::from_mins(15);
/// A goal that leaves less of the time needed cannot be met, and would only be dear.
const LEAST_TIME_SHARE: f64 = 0.8;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Hygiene {
    last_hot: Option<Timestamp>,
    /// When the plan is to have it hot.
    hot_by: Option<Timestamp>,
}

/// How often the tank must be hot, and how long that would take from now.
#[derive(Clone, Copy, Debug)]
pub struct Cycle {
    pub every: SignedDuration,
    pub heating_hours: f64,
}

impl Hygiene {
    /// Starts the count, and keeps a clock that was once wrong from putting the heating off. Says whether it started.
    pub fn keep_time(&mut self, now: Timestamp) -> bool {
        self.last_hot.replace(self.last_hot.map_or(now, |last| last.min(now))).is_none()
    }

    /// Says whether that is news, which must be saved.
    pub fn was_hot(&mut self, now: Timestamp) -> bool {
        let last = self.last_hot.replace(now);
        self.hot_by.take().is_some() || last.is_none_or(|last| hours_between(last, now).abs() > 1.0)
    }

    fn due(&self, cycle: Cycle) -> Option<Timestamp> {
        self.last_hot?.checked_add(cycle.every).ok()
    }

    /// The plan's time for it has come, or there is no time left to wait for one.
    pub fn is_urgent(&self, now: Timestamp, cycle: Cycle) -> bool {
        self.due(cycle).is_some_and(|due| hours_between(now, due) < LAST_CHANCE * cycle.heating_hours + 1.0)
            || self.hot_by.is_some_and(|by| hours_between(now, by) < FINISH_WITHIN.in_hours())
    }

    pub fn is_planned(&self) -> bool {
        self.hot_by.is_some()
    }

    /// Heating now is part of it.
    pub fn is_near(&self, now: Timestamp, cycle: Cycle) -> bool {
        self.is_urgent(now, cycle)
            || self.hot_by.is_some_and(|by| hours_between(now, by) < cycle.heating_hours + NEAR_WITHIN.in_hours())
    }

    /// The slot at whose end the cheapest stretch of heating is over, if one is due within the plan.
    pub fn plan(&mut self, now: Timestamp, cycle: Option<Cycle>, slots: &[Slot]) -> Option<usize> {
        let horizon = slots.last()?.end;
        let Some((cycle, due)) = cycle.and_then(|cycle| Some((cycle, self.due(cycle).filter(|&due| due < horizon)?)))
        else {
            self.hot_by = None;
            return None;
        };
        let hours = cycle.heating_hours + EXTRA_TIME.in_hours();
        let price = |end: usize| {
            let stretch = slots[..=end].iter().filter(|slot| hours_between(slot.end, slots[end].end) < hours);
            let (cost, time) = stretch
                .fold((0.0, 0.0), |(cost, time), slot| (cost + slot.import.0 * slot.hours(), time + slot.hours()));
            // Rounded, so that equal prices tie.
            (cost / time * 1e6).round()
        };
        if self.hot_by.is_none_or(|by| by > due || hours_between(now, by) > hours + SPARE_TIME.in_hours()) {
            let possible = (0..slots.len()).filter(|&end| {
                hours_between(now, slots[end].end) >= hours
                    && hours_between(slots[end].end, due) >= SPARE_TIME.in_hours()
            });
            // Of equal prices the latest, which makes the cycle longest.
            let cheapest = possible.rev().min_by(|&a, &b| price(a).total_cmp(&price(b)));
            self.hot_by = Some(cheapest.map_or(now, |end| slots[end].end));
        }
        let by = self.hot_by?;
        slots
            .iter()
            .position(|slot| slot.end >= by && hours_between(now, slot.end) >= LEAST_TIME_SHARE * cycle.heating_hours)
    }
}

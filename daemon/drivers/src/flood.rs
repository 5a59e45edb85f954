//! Thins out the readings of a meter that floods: the newest counts, and no high one is lost.

use std::time::Duration;

use mahas_protocol::{Instant, Watts};

use crate::power::Reading;

/// The longest that a reading is held back.
const WINDOW: Duration = Duration::from_millis(10);
/// A meter that sends each quantity of each phase by itself stays within this many readings at once.
const MOST_IN_WINDOW: u32 = 16;
/// A reading this far above all that went before it in its window is not held back.
pub(crate) const CLEAR_RISE: Watts = Watts::new(100);

#[derive(Default)]
pub(crate) struct Flood {
    ends: Instant,
    passed: u32,
    highest_passed: Option<Reading>,
    /// The highest on each conductor, and the newest.
    held: Option<(Reading, Reading)>,
}

impl Flood {
    /// The readings to pass on now, in order.
    pub fn thin(&mut self, now: Instant, reading: Reading) -> Vec<Reading> {
        let mut due = self.release(now);
        if now >= self.ends {
            *self = Self { ends: now + WINDOW, ..Self::default() };
        }
        let highest = self.held.take().map_or(reading, |(highest, _)| higher(highest, reading));
        let rises =
            |before: Reading| conductors(reading).zip(conductors(before)).any(|(new, old)| new > old + CLEAR_RISE);
        if self.passed < MOST_IN_WINDOW || self.highest_passed.is_none_or(rises) {
            self.passed += 1;
            self.highest_passed = Some(higher(self.highest_passed.unwrap_or(highest), highest));
            due.extend(both(highest, reading));
        } else {
            self.held = Some((highest, reading));
        }
        due
    }

    /// Those that have been held back until now.
    pub fn release(&mut self, now: Instant) -> Vec<Reading> {
        self.held
            .take_if(|_| now >= self.ends)
            .into_iter()
            .flat_map(|(highest, newest)| both(highest, newest))
            .collect()
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.held.map(|_| self.ends)
    }
}

fn both(highest: Reading, newest: Reading) -> impl Iterator<Item = Reading> {
    (highest != newest).then_some(highest).into_iter().chain([newest])
}

fn conductors(reading: Reading) -> impl Iterator<Item = Watts> {
    [reading.watts].into_iter().chain(reading.phases.into_iter().flatten())
}

fn higher(earlier: Reading, later: Reading) -> Reading {
    let before = earlier.phases.or(later.phases).unwrap_or_default();
    Reading {
        watts: earlier.watts.max(later.watts),
        phases: later.phases.map(|phases| std::array::from_fn(|phase| phases[phase].max(before[phase]))),
        live_phases: std::array::from_fn(|phase| earlier.live_phases[phase] || later.live_phases[phase]),
        cached: earlier.cached || later.cached,
    }
}

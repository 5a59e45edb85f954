//! How long a device's own power reading holds.

use std::time::Duration;

use mahas_protocol::{Instant, SAME_BURST, Watts};

/// A reading is overdue after this many of the meter's longest recent gaps.
const MISSED_REPORTS: u32 = 3;
const LEAST_PATIENCE: Duration = Duration::from_secs(30);
/// A meter that may report only changes says nothing of a steady load.
const PATIENCE_ON_CHANGE: Duration = Duration::from_secs(600);
/// A longer gap was an outage, and says nothing of the rhythm.
const LONGEST_GAP: Duration = Duration::from_secs(600);
/// What is left of a long gap after each further report.
const FADING: f64 = 0.95;
/// So many equal readings in a row show that the meter goes by the clock.
const REPEATS_OF_A_CLOCK: u32 = 3;

#[derive(Debug, Default)]
pub(crate) struct Metering {
    /// The last reading, and from when its age counts.
    last: Option<(Watts, Instant)>,
    gap: Duration,
    repeats: u32,
    is_periodic: bool,
}

impl Metering {
    pub fn hear(&mut self, now: Instant, watts: Watts) {
        let Some((before, then)) = self.last.replace((watts, now)).filter(|&(_, then)| now - then > SAME_BURST) else {
            return;
        };
        self.gap = self.gap.mul_f64(FADING).max((now - then).min(LONGEST_GAP));
        self.repeats = if before == watts { self.repeats.saturating_add(1) } else { 0 };
        self.is_periodic |= self.repeats >= REPEATS_OF_A_CLOCK;
    }

    /// Behind an open relay nothing can change, so the reading does not age.
    pub fn excuse(&mut self, now: Instant) {
        self.last.iter_mut().for_each(|(_, at)| *at = now);
    }

    /// Whether its silence is a fault. `poll` is how often it is asked.
    pub fn is_regular(&self, poll: Option<Duration>) -> bool {
        self.is_periodic || poll.is_some()
    }

    fn patience(&self, poll: Option<Duration>) -> Duration {
        let least = if self.is_regular(poll) { LEAST_PATIENCE } else { PATIENCE_ON_CHANGE };
        (self.gap.max(poll.unwrap_or_default()) * MISSED_REPORTS).max(least)
    }

    /// When to ask a meter that is not polled, so that its answer comes in time.
    pub fn ask_at(&self) -> Option<Instant> {
        self.last.map(|(_, at)| at + self.patience(None) * 2 / 3)
    }

    pub fn expires_at(&self, poll: Option<Duration>) -> Option<Instant> {
        self.last.map(|(_, at)| at + self.patience(poll))
    }
}

use std::time::Duration;

use mahas_protocol::Instant;

/// A command and its answer are taken to arrive within this time, or never.
pub(crate) const ROUND_TRIP: Duration = Duration::from_secs(15);
/// How long a device may leave commands or questions unanswered before that is an alarm.
pub(crate) const PATIENCE: Duration = Duration::from_secs(20);

const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// When to try again: after a second, then ever more slowly.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Backoff {
    pub began: Instant,
    pub next: Instant,
    wait: Duration,
}

impl Backoff {
    /// The first try is due at once.
    pub fn new(now: Instant) -> Self {
        Self { began: now, next: now, wait: FIRST_WAIT }
    }

    /// Whether to try now. If so, the next try is set.
    pub fn take(&mut self, now: Instant) -> bool {
        let due = self.next <= now;
        if due {
            self.next = now + self.wait;
            self.wait = (self.wait * 2).min(LONGEST_WAIT);
        }
        due
    }
}

/// The first of these times that is still to come.
pub(crate) fn first_after(now: Instant, times: impl IntoIterator<Item = Option<Instant>>) -> Option<Instant> {
    times.into_iter().flatten().filter(|&at| at > now).min()
}

//! When the next emergency negotiation opens, and its number.

use std::time::Duration;

use mahas_protocol::Instant;

use crate::rate::Rate;

/// However many ask for help, so that none can keep the others answering.
const AT_MOST_EVERY: Duration = Duration::from_millis(500);
const BURST: u32 = 10;

pub struct Agenda {
    last_number: u64,
    next: Instant,
    rate: Rate,
}

impl Agenda {
    pub fn new() -> Self {
        Self { last_number: 0, next: Instant::START, rate: Rate::new(AT_MOST_EVERY, BURST) }
    }

    /// 0 before the first.
    pub fn last_number(&self) -> u64 {
        self.last_number
    }

    pub fn next(&self) -> Instant {
        self.next
    }

    pub fn start_at(&mut self, time: Instant) {
        self.next = time;
    }

    /// To `time`, or as soon after as the rate allows, unless one is due earlier.
    pub fn bring_forward(&mut self, time: Instant) {
        self.next = self.next.min(time.max(self.rate.allowed_from()));
    }

    /// The same, even if one was due earlier.
    pub fn move_to(&mut self, time: Instant) {
        self.next = time.max(self.rate.allowed_from());
    }

    pub fn open(&mut self, now: Instant, period: Duration) {
        self.rate.record(now);
        (self.last_number, self.next) = (self.last_number + 1, now + period);
    }
}

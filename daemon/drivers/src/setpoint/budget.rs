//! How often a set-point may be written. Each write can wear a flash cell or drain a valve's battery.

use std::time::Duration;

use mahas_protocol::Instant;

const DAY: Duration = Duration::from_secs(24 * 3600);
/// A quiet night saves up this share of a day's writes for a busy morning.
const SAVED_SHARE: f64 = 1.0 / 3.0;
/// Until this share of the savings is spent, every change is written as it comes.
const CAREFREE_SHARE: f64 = 0.5;
/// A change of this share of the rating is worth the last write.
const LARGE_CHANGE: f64 = 0.25;
/// The rest of a thermostat's writes are kept for changes that people feel.
const SMALL_STEPS_SHARE: f64 = 0.3;

/// A token bucket that keeps its last writes for the largest changes.
#[derive(Clone, Copy, Debug)]
pub(super) struct WriteBudget {
    interval: Duration,
    capacity: f64,
    left: f64,
    counted_at: Instant,
}

impl WriteBudget {
    pub fn new(writes_per_day: u32) -> Self {
        Self::saving(writes_per_day, SAVED_SHARE)
    }

    /// The part of a thermostat's writes that small steps may use. They come in ramps, so a whole day's are saved up.
    pub fn for_small_steps(writes_per_day: u32) -> Self {
        Self::saving((f64::from(writes_per_day) * SMALL_STEPS_SHARE) as u32, 1.0)
    }

    fn saving(writes_per_day: u32, saved_share: f64) -> Self {
        let capacity = (f64::from(writes_per_day) * saved_share).max(1.0);
        Self { interval: DAY / writes_per_day.max(1), capacity, left: capacity, counted_at: Instant::START }
    }

    fn left_at(&self, now: Instant) -> f64 {
        (self.left + (now - self.counted_at).div_duration_f64(self.interval)).min(self.capacity)
    }

    fn reserve(&self) -> f64 {
        self.capacity * (1.0 - CAREFREE_SHARE)
    }

    /// From when a change of this share of the rating may be written.
    pub fn allows_from(&self, share: f64) -> Instant {
        let needed = (self.reserve() * (1.0 - share / LARGE_CHANGE)).max(1.0);
        self.counted_at + self.interval.mul_f64((needed - self.left).max(0.0))
    }

    /// The share of the rating by which to cut deeper than asked, so that the next small cuts need no write. It is
    /// too small a change to be undone at once.
    pub fn cut_ahead(&self, now: Instant) -> f64 {
        LARGE_CHANGE / 2.0 * (1.0 - self.left_at(now) / self.reserve()).max(0.0)
    }

    /// A cut is written even when nothing is left, and runs up no debt that would keep the load off afterwards.
    pub fn spend(&mut self, now: Instant) {
        let left = self.left_at(now);
        let has_one = self.allows_from(LARGE_CHANGE) <= now;
        (self.left, self.counted_at) = (if has_one { (left - 1.0).max(0.0) } else { left }, now);
    }
}

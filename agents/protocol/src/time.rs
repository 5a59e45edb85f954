use std::ops::{Add, Sub};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

/// A point on the steady clock, which never jumps. It means nothing outside the running process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant(Duration);

impl Instant {
    pub const START: Self = Self(Duration::ZERO);
}

impl Add<Duration> for Instant {
    type Output = Self;
    fn add(self, wait: Duration) -> Self {
        Self(self.0.saturating_add(wait))
    }
}

impl Sub for Instant {
    type Output = Duration;
    /// Zero if `earlier` is in fact later.
    fn sub(self, earlier: Self) -> Duration {
        self.0.saturating_sub(earlier.0)
    }
}

/// Both clocks. Timers use `steady`; calendars and messages use `wall`, which can jump by hours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Now {
    pub steady: Instant,
    pub wall: Timestamp,
}

impl Now {
    /// When the wall clock will show `time`, if it does not jump; now, if that has passed.
    pub fn instant_of(self, time: Timestamp) -> Instant {
        self.steady + Duration::try_from(time.duration_since(self.wall)).unwrap_or_default()
    }

    /// How long ago the wall clock showed `time`; zero if that is still to come.
    pub fn age_of(self, time: Timestamp) -> Duration {
        Duration::try_from(self.wall.duration_since(time)).unwrap_or_default()
    }
}

impl Add<Duration> for Now {
    type Output = Self;
    fn add(self, wait: Duration) -> Self {
        Self { steady: self.steady + wait, wall: self.wall.checked_add(wait).unwrap_or(Timestamp::MAX) }
    }
}

/// The first of several optional deadlines.
pub fn earliest(deadlines: impl IntoIterator<Item = Option<Instant>>) -> Option<Instant> {
    deadlines.into_iter().flatten().min()
}

/// Energies and rates are reckoned by the hour.
pub trait InHours {
    fn in_hours(self) -> f64;
}

impl InHours for Duration {
    #[inline]
    fn in_hours(self) -> f64 {
        self.as_secs_f64() / 3600.0
    }
}

impl InHours for SignedDuration {
    #[inline]
    fn in_hours(self) -> f64 {
        self.as_secs_f64() / 3600.0
    }
}

/// Negative if `to` is before `from`.
pub fn hours_between(from: Timestamp, to: Timestamp) -> f64 {
    to.duration_since(from).in_hours()
}

//! A measurement with its age, the rhythm of its source, and how far it can be trusted.

use std::collections::VecDeque;
use std::time::Duration;

use crate::{Doubt, Instant};

/// Reports closer than this are parts of one, and say nothing of the rhythm.
pub const SAME_BURST: Duration = Duration::from_millis(500);
/// Enough for a median that one outage does not move, and few enough to follow a new rhythm soon.
const GAPS_KEPT: usize = 5;
/// A source may miss one report, and be late with the next.
const OVERDUE_RHYTHMS: f64 = 2.5;
/// However slowly a source reports, it is not waited for longer than so many times the patience.
const MOST_PATIENCES: u32 = 15;
/// Gaps within this share of their median come from a timer, and not from changes.
const REGULAR_WITHIN: f64 = 0.25;

/// The only way to a reading's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Trust<T> {
    Trusted(T),
    /// Take the worse of it and an estimate, and learn nothing from it.
    Doubted(T, Doubt),
    /// Never heard, or overdue. Take the safe assumption.
    Missing,
}

impl<T> Trust<T> {
    /// For callers whose safe assumption also serves for a doubted value.
    pub fn trusted(self) -> Option<T> {
        if let Self::Trusted(value) = self { Some(value) } else { None }
    }

    pub fn doubt(&self) -> Option<Doubt> {
        if let Self::Doubted(_, cause) = self { Some(*cause) } else { None }
    }
}

/// The least time for which a source may be silent. One with a slower rhythm gets longer.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    /// For a source that has shown a steady rhythm.
    pub periodic: Duration,
    /// For any other, whose silence may mean that nothing has changed.
    pub on_change: Duration,
}

impl From<Duration> for Patience {
    fn from(patience: Duration) -> Self {
        Self { periodic: patience, on_change: patience }
    }
}

#[derive(Clone, Copy, Debug)]
struct Sample<T> {
    value: T,
    heard_at: Instant,
    /// How old it was then.
    age: Duration,
    doubt: Option<Doubt>,
}

/// One quantity from one source.
#[derive(Clone, Debug)]
pub struct Reading<T> {
    patience: Patience,
    last: Option<Sample<T>>,
    changed_at: Instant,
    /// When the last trusted value was heard and how old it was, or when listening began.
    trusted_at: (Instant, Duration),
    /// When the last burst of live reports began.
    reported_at: Option<Instant>,
    gaps: VecDeque<Duration>,
    /// The median of the gaps, and whether all of them are near it.
    rhythm: Option<(Duration, bool)>,
}

impl<T: Copy + PartialEq> Reading<T> {
    /// Begins to listen at `now`.
    pub fn new(now: Instant, patience: impl Into<Patience>) -> Self {
        Self {
            patience: patience.into(),
            last: None,
            changed_at: now,
            trusted_at: (now, Duration::ZERO),
            reported_at: None,
            gaps: VecDeque::new(),
            rhythm: None,
        }
    }

    /// Takes a report that was measured `age` ago.
    pub fn record(&mut self, now: Instant, value: T, age: Duration, doubt: Option<Doubt>) {
        if !self.repeats(value) {
            self.changed_at = now;
        }
        if doubt.is_none() {
            self.trusted_at = (now, age);
        }
        if age.is_zero() && doubt != Some(Doubt::UnknownAge) {
            self.learn_rhythm(now);
        }
        self.last = Some(Sample { value, heard_at: now, age, doubt });
    }

    fn learn_rhythm(&mut self, now: Instant) {
        let gap = self.reported_at.map(|then| now - then);
        if gap.is_some_and(|gap| gap < SAME_BURST) {
            return;
        }
        self.reported_at = Some(now);
        self.gaps.truncate(GAPS_KEPT - 1);
        gap.into_iter().for_each(|gap| self.gaps.push_front(gap));
        let mut gaps = Vec::from(self.gaps.clone());
        gaps.sort();
        // One gap alone may be an outage.
        self.rhythm = (gaps.len() >= 2).then(|| {
            let median = gaps[(gaps.len() - 1) / 2];
            let near = gaps.iter().filter(|gap| gap.abs_diff(median) <= median.mul_f64(REGULAR_WITHIN));
            (median, near.count() == GAPS_KEPT)
        });
    }

    /// Doubts the present value, until the next report.
    pub fn doubt(&mut self, cause: Doubt) {
        self.last.iter_mut().for_each(|last| last.doubt = Some(cause));
    }

    /// The source has withdrawn its value.
    pub fn withdraw(&mut self) {
        self.last = None;
    }

    pub fn at(&self, now: Instant) -> Trust<T> {
        match self.last.filter(|last| now < self.overdue_from(last.heard_at, last.age)) {
            Some(Sample { value, doubt: None, .. }) => Trust::Trusted(value),
            Some(Sample { value, doubt: Some(cause), .. }) => Trust::Doubted(value, cause),
            None => Trust::Missing,
        }
    }

    /// From when there will have been no trusted value for too long, also if there never was one.
    pub fn trusted_until(&self) -> Instant {
        self.overdue_from(self.trusted_at.0, self.trusted_at.1)
    }

    fn overdue_from(&self, heard_at: Instant, age: Duration) -> Instant {
        let (rhythm, periodic) = self.rhythm.unwrap_or_default();
        let least = if periodic { self.patience.periodic } else { self.patience.on_change };
        heard_at + rhythm.mul_f64(OVERDUE_RHYTHMS).min(least * MOST_PATIENCES).max(least).saturating_sub(age)
    }

    /// How often the source usually reports, once that is known.
    pub fn rhythm(&self) -> Option<Duration> {
        self.rhythm.map(|(median, _)| median)
    }

    /// Whether there is a value, however old.
    pub fn has_reported(&self) -> bool {
        self.last.is_some()
    }

    /// Whether `value` is the last one again, however old that is.
    pub fn repeats(&self, value: T) -> bool {
        self.last.is_some_and(|last| last.value == value)
    }

    pub fn unchanged_for(&self, now: Instant) -> Duration {
        now - self.changed_at
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    fn at(seconds: u64) -> Instant {
        Instant::START + Duration::from_secs(seconds)
    }

    fn reported(patience: impl Into<Patience>, times: impl IntoIterator<Item = u64>) -> Reading<u8> {
        let mut reading = Reading::new(at(0), patience);
        times.into_iter().for_each(|time| reading.record(at(time), 7, Duration::ZERO, None));
        reading
    }

    #[test]
    fn a_value_expires_and_its_age_counts() {
        let mut reading = reported(MINUTE, [10]);
        assert_eq!((reading.at(at(69)), reading.at(at(70))), (Trust::Trusted(7), Trust::Missing));
        reading.record(at(100), 8, Duration::from_secs(50), None);
        assert_eq!((reading.at(at(109)), reading.at(at(110))), (Trust::Trusted(8), Trust::Missing));
    }

    #[test]
    fn a_slow_source_is_overdue_by_its_own_rhythm_which_one_outage_does_not_change() {
        assert_eq!(reported(MINUTE, [0, 62, 124]).trusted_until(), at(124 + 155));
        assert_eq!(reported(MINUTE, [0, 2, 4, 6, 3000]).trusted_until(), at(3060));
        assert_eq!(reported(MINUTE, [0, 86_400, 172_800]).trusted_until(), at(172_800 + 900));
    }

    #[test]
    fn only_a_source_with_a_steady_rhythm_is_soon_missed() {
        let patience = Patience { periodic: MINUTE, on_change: 60 * MINUTE };
        assert_eq!(reported(patience, [0, 5, 10, 15, 20, 25]).trusted_until(), at(85));
        assert_eq!(reported(patience, [0, 1, 10, 12, 20, 25]).trusted_until(), at(3625));
    }

    #[test]
    fn doubted_values_do_not_keep_a_source_trusted() {
        let mut reading = reported(MINUTE, [0]);
        reading.record(at(50), 9, Duration::ZERO, Some(Doubt::UnknownAge));
        assert_eq!((reading.at(at(80)), reading.trusted_until()), (Trust::Doubted(9, Doubt::UnknownAge), at(60)));
    }
}

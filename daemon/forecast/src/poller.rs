//! One source's last good points, and when to ask it again.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use mahas_protocol::forecast::MOST_POINTS;
use serde::{Deserialize, Serialize};

use crate::calendar::{day_at, market_zone};
use crate::series::{FeedPoint, add, clip, cover, known_until, merge, shift};
use crate::settings::Named;
use crate::source::{About, Ask, Cadence, Failure, Outlook, Reply, Source};

/// How many days of past prices a first fetch asks for, so that the estimate is good from the start.
const FIRST_FETCH_DAYS: i64 = 14;
/// A source without a daily rhythm is enough by itself while it reaches this many hours ahead.
const ENOUGH_H: i64 = 6;
/// Homes ask at different moments after prices are due.
const SPREAD: SignedDuration = SignedDuration::from_mins(20);
const FIRST_WAIT_WHEN_LATE: SignedDuration = SignedDuration::from_mins(10);
const LONGEST_BACKOFF: SignedDuration = SignedDuration::from_hours(1);
/// Caps on what headers can ask for, so that a wrong one cannot silence a source for good.
const LONGEST_FRESH_H: i64 = 3;
const LONGEST_RETRY_AFTER_H: i64 = 24;
const MOST_KEPT_POINTS: usize = 2 * MOST_POINTS;
/// Waits vary by this share either way, so that homes do not all ask at once.
const JITTER: f64 = 0.25;

/// What outlives a restart.
#[derive(Serialize, Deserialize)]
pub struct Kept<P> {
    subject: String,
    pub points: Vec<P>,
    version: Option<String>,
    pub asked_at: Option<Timestamp>,
    /// The provider's due. Our own backoff is not kept, so that a mended setting is tried at once.
    not_before: Option<Timestamp>,
}

pub struct Poller<P> {
    pub name: &'static str,
    pub about: About,
    pub source: Arc<dyn Source<P>>,
    pub kept: Kept<P>,
    pub failure: Option<Failure>,
    /// Attempts in a row that failed or fell short.
    pub setbacks: u32,
    retry_at: Option<Timestamp>,
    random: fastrand::Rng,
    delay: SignedDuration,
}

impl<P: FeedPoint> Poller<P> {
    pub fn new((name, source): Named<P>) -> Self {
        let about = source.about();
        let subject = about.subject.clone();
        let kept = Kept { subject, points: Vec::new(), version: None, asked_at: None, not_before: None };
        let mut random = fastrand::Rng::new();
        let delay = SPREAD.mul_f64(random.f64());
        Self { name, about, source: source.into(), kept, failure: None, setbacks: 0, retry_at: None, random, delay }
    }

    pub fn key(&self) -> String {
        format!("{}/{}", P::FEED.name(), self.name)
    }

    /// Says whether the saved points still apply.
    pub fn restore(&mut self, kept: Kept<P>) -> bool {
        let applies = kept.subject == self.about.subject;
        if applies && self.about.cadence == Cadence::Local {
            // The settings may have changed, so it is read at once.
            self.kept.points = kept.points;
        } else if applies {
            self.kept = kept;
        }
        applies
    }

    /// Whether prices that were due `hours` ago are still missing.
    pub fn is_late(&self, now: Timestamp, hours: i64) -> bool {
        let Cadence::DayAhead { published_at, day_ends_at } = self.about.cadence else { return false };
        let (zone, then) = (market_zone(), shift(now, -hours));
        let published = then >= add(day_at(&zone, then, 0, published_at), self.delay);
        known_until(&self.kept.points, now) < day_at(&zone, then, 1 + i64::from(published), day_ends_at).max(now)
    }

    /// Whether the sources after it can rest.
    pub fn suffices(&self, now: Timestamp) -> bool {
        match self.about.cadence {
            Cadence::DayAhead { .. } => !self.is_late(now, 0),
            _ => self.failure.is_none() && known_until(&self.kept.points, now) >= shift(now, ENOUGH_H),
        }
    }

    pub fn is_due(&self, now: Timestamp) -> bool {
        let clock_went_back = self.kept.asked_at.is_some_and(|asked| now < shift(asked, -1));
        let may = clock_went_back || self.kept.not_before.max(self.retry_at).is_none_or(|time| now >= time);
        match self.about.cadence {
            Cadence::DayAhead { .. } => may && self.is_late(now, 0),
            Cadence::Every(_) => may,
            Cadence::Local => self.kept.asked_at.is_none_or(|asked| now.duration_since(asked).abs().as_secs() >= 30),
            Cadence::Pushed => false,
        }
    }

    pub fn ask(&self, now: Timestamp) -> Ask {
        let mut ask = Ask::new(now);
        let oldest = day_at(&market_zone(), now, -FIRST_FETCH_DAYS, 0);
        let last_known = self.kept.points.iter().rfind(|point| !point.is_estimated());
        ask.since = Some(last_known.map_or(oldest, |point| point.end().max(oldest)));
        ask.version = self.kept.version.clone();
        ask
    }

    /// Takes the outcome of a fetch, and says whether the points changed.
    pub fn settle(&mut self, now: Timestamp, outcome: Result<Reply<P>, Failure>) -> bool {
        self.kept.asked_at = Some(now);
        let mut not_before = add(now, self.about.least_gap);
        let mut changed = false;
        match outcome {
            Ok(reply) => {
                self.failure = None;
                if let Some(points) = reply.points {
                    changed = self.take(now, &points);
                    self.kept.version = reply.version;
                }
                if let Cadence::Every(interval) = self.about.cadence {
                    not_before = not_before.max(add(now, self.jittered(interval)));
                }
                not_before = not_before.max(reply.fresh_until.unwrap_or(now).min(shift(now, LONGEST_FRESH_H)));
            }
            Err(failure) => {
                not_before = not_before.max(failure.retry_at.unwrap_or(now).min(shift(now, LONGEST_RETRY_AFTER_H)));
                self.failure = Some(failure);
            }
        }
        self.kept.not_before = Some(not_before);
        self.back_off(now);
        changed
    }

    fn back_off(&mut self, now: Timestamp) {
        let first_wait = match self.failure.as_ref().map(|failure| failure.outlook) {
            Some(Outlook::Lasting) => LONGEST_BACKOFF,
            Some(Outlook::Passing) => self.about.least_gap,
            Some(Outlook::Late) => FIRST_WAIT_WHEN_LATE,
            None if self.is_late(now, 0) => FIRST_WAIT_WHEN_LATE,
            None => {
                (self.setbacks, self.retry_at) = (0, None);
                return;
            }
        };
        let wait = (first_wait * (1 << self.setbacks.min(8))).min(LONGEST_BACKOFF);
        self.setbacks = self.setbacks.saturating_add(1);
        self.retry_at = Some(add(now, self.jittered(wait)));
    }

    fn jittered(&mut self, wait: SignedDuration) -> SignedDuration {
        wait.mul_f64(1.0 - JITTER + 2.0 * JITTER * self.random.f64())
    }

    /// Lays new points over the old, and says whether that changed anything.
    pub fn take(&mut self, now: Timestamp, points: &[P]) -> bool {
        let old = P::age(&self.kept.points, now);
        let merged = match self.about.cadence {
            // What the owner took out of a file is no longer meant.
            Cadence::Local => cover(&clip(&old, Timestamp::MIN, now), points),
            _ => merge(&old, points),
        };
        self.kept.points = P::age(&merged, now);
        self.kept.points.truncate(MOST_KEPT_POINTS);
        self.kept.points != old
    }
}

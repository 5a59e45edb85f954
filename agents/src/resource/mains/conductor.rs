//! Works out the rest of the house on the whole connection or one phase: the reading, less what the agents drew.

use std::time::Duration;

use mahas_protocol::device::Seen;
use mahas_protocol::{Doubt, Instant, Now, Reading, Trust, Watts};

use super::echo::Lag;
use super::history::{Draw, History};
use super::recent::Recent;
use super::{Cause, Supplies};
use crate::readings::{Age, Reported};
use crate::resource::budget::Rest;

/// A fall of the rest makes room once a second reading can have borne it out, or after this long.
const LONGEST_SECOND_OPINION: Duration = Duration::from_secs(15);
/// The next reading is due within so many rhythms, but no sooner than this.
const NEXT_READING_RHYTHMS: f64 = 1.5;
const SOONEST_NEXT_READING: Duration = Duration::from_secs(2);
/// A meter this slow gives no second chance to cut, so a new overload is met at its worst.
const SLOW_RHYTHM: Duration = Duration::from_secs(15);
/// A smaller rise of the rest is noise.
const NEW_LOAD: Watts = Watts::new(100);

/// The rest, by the last reading that was used.
#[derive(Clone, Copy, Debug)]
struct Estimate {
    reading: Watts,
    is_doubted: bool,
    /// If the reading is as late as is likely.
    likely: Watts,
    /// If it holds the least of what the agents have drawn within that time.
    most: Watts,
    /// Moved only as far as trusted readings forced it to, so that our own switching never shows in it.
    steady: Watts,
    /// The least rest when this value was first read. The same value again may be a meter that has frozen.
    least_since_change: Watts,
    /// The steady rest before this reading, and until when that holds back starts.
    previous: (Watts, Instant),
    /// If no reading has come by then, this one already showed all that had been switched.
    final_from: Instant,
    /// What loads have changed by themselves since. The reading may have known that first.
    drift: Watts,
    /// Presumed draws that have been switched off since. They may have been the rest's all along.
    presumed_off: Watts,
    supplies: Supplies,
    /// A draw that is presumed and not real must not pass for an export.
    floor: Watts,
}

pub struct Conductor {
    reported: Reported<Watts>,
    pub history: History,
    estimate: Option<Estimate>,
    pub recent: Recent,
}

impl Conductor {
    pub fn new(now: Instant, patience: Duration, horizon: Duration) -> Self {
        Self {
            reported: Reported::new(now, patience),
            history: History::new(horizon),
            estimate: None,
            recent: Recent::default(),
        }
    }

    pub fn reading(&self) -> &Reading<Watts> {
        &self.reported.reading
    }

    /// `None` unless the report is news; else whether it is live.
    pub fn news(&mut self, now: Now, watts: Watts, seen: Seen, retained: bool) -> Option<bool> {
        let age = self.reported.age_if_new(now, watts, Some(seen), retained)?;
        Some(!retained && age != Age::Unknown)
    }

    /// How far a reading would move the rest.
    pub fn jump(&self, now: Instant, reading: Watts, lag: Lag) -> Watts {
        let steady = self.estimate.filter(|_| self.is_trusted(now)).map(|last| last.steady - last.drift);
        steady.map_or(Watts::ZERO, |rest| {
            (self.history.within(now, lag.longest).nearest_rest(reading, rest) - rest).abs()
        })
    }

    /// A doubted reading can show that there is less room, but not that there is more.
    pub fn take(&mut self, now: Instant, reading: Watts, doubt: Option<Doubt>, lag: Lag, supplies: Supplies) {
        let (repeats, was_trusted) = (self.reading().repeats(reading), self.is_trusted(now));
        self.reported.reading.record(now, reading, Duration::ZERO, doubt);
        let last = self.estimate;
        if doubt.is_some() && was_trusted && last.is_some_and(|last| reading <= last.reading) {
            return;
        }
        let window = self.history.within(now, lag.likely);
        let (likely, most) = (reading - window.likely, reading - window.low);
        let before = last.filter(|_| was_trusted).map_or(likely, |last| last.steady - last.drift);
        let moved = self.history.within(now, lag.longest).nearest_rest(reading, before);
        let least_since_change =
            last.filter(|_| repeats).map_or(reading - self.history.now().high, |last| last.least_since_change);
        let steady = match doubt {
            Some(_) => before,
            None if repeats => moved.max(before.min(least_since_change)),
            None => moved,
        };
        let rhythm = self.reading().rhythm().unwrap_or_default();
        let next_reading = rhythm.mul_f64(NEXT_READING_RHYTHMS).max(SOONEST_NEXT_READING);
        let is_last_chance = rhythm >= SLOW_RHYTHM && moved > before + NEW_LOAD;
        let floor = (reading - supplies.booked).min(Watts::ZERO) + supplies.unbooked.min(Watts::ZERO);
        self.estimate = Some(Estimate {
            reading,
            is_doubted: doubt.is_some(),
            likely: if is_last_chance { most } else { likely },
            most,
            steady,
            least_since_change,
            previous: (before, now + next_reading.min(LONGEST_SECOND_OPINION)),
            final_from: now + next_reading + lag.likely,
            drift: Watts::ZERO,
            presumed_off: Watts::ZERO,
            supplies,
            floor,
        });
        if doubt.is_none() && !(repeats && was_trusted) {
            self.recent.record(now, steady.max(floor) - supplies.unbooked);
        }
    }

    pub fn change_draw(&mut self, now: Instant, change: Draw, cause: Cause) {
        match cause {
            Cause::Found => self.history.correct(change),
            _ => self.history.add(now, change),
        }
        let Some(estimate) = &mut self.estimate else { return };
        match cause {
            Cause::Found => {
                let Estimate { likely, most, steady, least_since_change, previous, .. } = estimate;
                [likely, most, steady, least_since_change, &mut previous.0]
                    .into_iter()
                    .for_each(|rest| *rest -= change.likely);
            }
            Cause::Itself => estimate.drift += change.likely,
            Cause::Presumed => estimate.presumed_off -= change.low.min(Watts::ZERO),
            Cause::Commanded | Cause::Promised => {}
        }
    }

    pub fn has_been_trusted(&self) -> bool {
        self.recent.has_recorded()
    }

    pub fn is_overdue(&self, now: Instant) -> bool {
        now >= self.reading().trusted_until()
    }

    pub fn is_trusted(&self, now: Instant) -> bool {
        !self.is_overdue(now) && self.has_been_trusted()
    }

    /// By the last reading, whatever its age.
    pub fn rest(&self, now: Instant) -> Option<Rest> {
        let it = self.estimate?;
        let likely = if now < it.final_from { it.likely } else { it.most } - it.drift.max(Watts::ZERO);
        let most =
            (it.most + it.presumed_off).max(it.steady).max(if now < it.previous.1 { it.previous.0 } else { it.most });
        Some(Rest {
            likely: likely.max(it.floor),
            most: (most - it.drift.min(Watts::ZERO)).max(it.floor),
            reading: Some(it.reading),
            awaited: !self.has_been_trusted(),
        })
    }

    /// The best guess at the rest now. Unlike [`rest`](Self::rest), it makes the reading add up.
    pub fn steady(&self) -> Watts {
        self.estimate
            .map_or(Watts::ZERO, |it| if it.is_doubted { it.likely.max(it.steady) } else { it.steady } - it.drift)
    }

    /// What generators and batteries added to the last reading on their own account.
    pub fn unbooked(&self) -> Watts {
        self.estimate.map_or(Watts::ZERO, |it| it.supplies.unbooked)
    }

    /// What the house draws on it beside all agents, whatever the sun does.
    pub fn base(&self) -> Watts {
        self.estimate.map_or(Watts::ZERO, |it| self.steady().max(it.floor) - it.supplies.unbooked)
    }

    /// The same, for when no reading is trusted: the worse of the recent past and a doubted reading that may be true.
    pub fn assumed_base(&self, now: Instant) -> Option<Watts> {
        let may_be_true = match self.reading().at(now) {
            Trust::Doubted(_, Doubt::UnknownAge | Doubt::Contradicted) => true,
            Trust::Doubted(_, Doubt::Frozen | Doubt::OutOfRange | Doubt::Outlier)
            | Trust::Trusted(_)
            | Trust::Missing => false,
        };
        let doubted = self.estimate.filter(|it| may_be_true && it.is_doubted).map(|it| it.likely - it.drift);
        self.recent.assumption(now).max(doubted)
    }

    /// When the likely rest may rise without a new reading.
    pub fn final_from(&self) -> Option<Instant> {
        self.estimate.filter(|it| it.likely < it.most).map(|it| it.final_from)
    }
}

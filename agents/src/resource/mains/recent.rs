//! What to assume for the rest of the house while no meter shows it.

use std::collections::VecDeque;
use std::time::Duration;

use mahas_protocol::{Instant, Watts};
use serde::{Deserialize, Serialize};

/// An oven or a hob that is resting comes back within this time.
const WORST_HOLDS: Duration = Duration::from_secs(300);
/// The worst is kept by such spans, which bounds what is kept.
const SPAN: Duration = Duration::from_secs(30);
/// Cooking is over by then, and must not keep the heating off for as long as the meter is away.
const LAST_HOLDS: Duration = Duration::from_hours(1);
/// The usual rest is a mean over about this time.
const USUAL_OVER: Duration = Duration::from_hours(6);

#[derive(Debug, Default)]
pub struct Recent {
    worst: VecDeque<(Instant, Watts)>,
    last: Option<(Instant, Watts)>,
    usual_w: f64,
    /// It holds more than what was handed over.
    has_recorded: bool,
}

/// What still holds of it. A successor takes that as new, which errs towards caution.
#[derive(Serialize, Deserialize)]
pub struct RecentLesson {
    worst: Option<Watts>,
    last: Option<Watts>,
    usual: Watts,
}

impl Recent {
    pub fn record(&mut self, now: Instant, rest: Watts) {
        self.has_recorded = true;
        while self.worst.pop_front_if(|(began, _)| now - *began > WORST_HOLDS).is_some() {}
        match self.worst.back_mut() {
            Some((began, worst)) if now - *began < SPAN => *worst = rest.max(*worst),
            _ => self.worst.push_back((now, rest)),
        }
        self.usual_w = match self.last.replace((now, rest)) {
            Some((then, last)) => {
                let weight = (now - then).min(WORST_HOLDS).as_secs_f64() / USUAL_OVER.as_secs_f64();
                self.usual_w + (last.as_f64() - self.usual_w) * weight
            }
            None => 0.0,
        };
    }

    pub fn has_recorded(&self) -> bool {
        self.has_recorded
    }

    /// `None` if no reading was ever trusted.
    pub fn assumption(&self, now: Instant) -> Option<Watts> {
        let RecentLesson { worst, last, usual } = self.lesson(now)?;
        Some(worst.into_iter().chain(last).fold(usual, Watts::max))
    }

    pub fn lesson(&self, now: Instant) -> Option<RecentLesson> {
        let (at, last) = self.last?;
        let worst = self.worst.iter().filter(|(began, _)| now - *began <= WORST_HOLDS).map(|(_, worst)| *worst);
        let last = (now - at < LAST_HOLDS).then_some(last);
        Some(RecentLesson { worst: worst.max(), last, usual: Watts::from_f64(self.usual_w) })
    }

    pub fn learn(&mut self, now: Instant, RecentLesson { worst, last, usual }: RecentLesson) {
        self.worst.extend(worst.map(|worst| (now, worst)));
        (self.last, self.usual_w) = (Some((now, last.unwrap_or(usual))), usual.as_f64());
    }
}

//! Learns what a load really takes when it is granted something, and forgets that again.

use std::time::Duration;

use mahas_protocol::device::Setting;
use mahas_protocol::{Instant, Watts};
use serde::{Deserialize, Serialize};

use super::budget::Overdraw;

/// A surge, or a set-point that is being followed, is over by then. What lasts longer is how the load works.
const LASTING: Duration = Duration::from_secs(60);
/// An overdraw that keeps a load from running is never measured again, so the load gets another try. It is later
/// than a relay's next turn, in which a load that fits after all is measured at no risk.
const FIRST_RETRY: Duration = Duration::from_mins(25);
/// Each overdraw that comes back doubles the wait, up to so many times.
const MOST_DOUBLINGS: u32 = 3;
/// A heater does not change its size, but it may be replaced.
const LASTING_RETRY: Duration = Duration::from_hours(72);

#[derive(Debug, Default)]
pub struct OverdrawLearner {
    learned: Overdraw,
    /// While it is seen above its grant.
    since: Option<Instant>,
    forgotten_at: Instant,
    repeats: u32,
}

#[derive(Serialize, Deserialize)]
pub struct OverdrawLesson {
    /// What the load was said to take.
    rating: Watts,
    least: Watts,
    extra: Watts,
    holds_for: Duration,
    repeats: u32,
}

impl OverdrawLearner {
    /// `running` is the setting and the grant, while the driver has seen a grant above 0.
    pub fn observe(&mut self, now: Instant, running: Option<(Setting, Watts)>, takes_any_power: bool) {
        let Some((setting, granted)) = running.filter(|(setting, granted)| setting.high_w > *granted) else {
            self.repeats += u32::from(self.since.take().is_some() && self.learned != Overdraw::default());
            if running.is_some_and(|(setting, _)| setting.measured) {
                *self = Self::default();
            } else if now >= self.forgotten_at {
                self.learned = Overdraw::default();
            }
            return;
        };
        let is_lasting = now - *self.since.get_or_insert(now) >= LASTING;
        if takes_any_power && is_lasting {
            self.learned.extra = setting.high_w - granted;
        } else if !takes_any_power && (setting.measured || is_lasting) {
            self.learned.least = setting.high_w;
        }
        let retry = FIRST_RETRY * (1 << self.repeats.min(MOST_DOUBLINGS));
        self.forgotten_at =
            now + if is_lasting && setting.measured && !takes_any_power { LASTING_RETRY } else { retry };
    }

    pub fn learned(&self) -> Overdraw {
        self.learned
    }

    pub fn lesson(&self, now: Instant, rating: Watts) -> Option<OverdrawLesson> {
        let (Overdraw { least, extra }, holds_for) = (self.learned, self.forgotten_at - now);
        let lesson = OverdrawLesson { rating, least, extra, holds_for, repeats: self.repeats };
        (self.learned != Overdraw::default()).then_some(lesson)
    }

    /// With another rating, the owner has corrected it or put in another load.
    pub fn learn(&mut self, now: Instant, rating: Watts, lesson: &OverdrawLesson) {
        if lesson.rating == rating {
            self.learned = Overdraw { least: lesson.least, extra: lesson.extra };
            (self.forgotten_at, self.repeats) = (now + lesson.holds_for, lesson.repeats);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sees `taken` watts under a grant of 2000 for a time, and gives the minutes for which that is remembered.
    fn remembered(learner: &mut OverdrawLearner, now: &mut Instant, seconds: u64, takes_any_power: bool) -> usize {
        let running =
            Some((Setting { high_w: Watts::new(4000), measured: true, ..Setting::default() }, Watts::new(2000)));
        learner.observe(*now, running, takes_any_power);
        *now = *now + Duration::from_secs(seconds);
        learner.observe(*now, running, takes_any_power);
        let holds = |_: &u32| {
            learner.observe(*now, None, takes_any_power);
            *now = *now + Duration::from_secs(60);
            learner.learned() != Overdraw::default()
        };
        (0..).take_while(holds).count()
    }

    #[test]
    fn a_surge_is_forgotten_soon_and_less_soon_each_time_that_it_comes_back() {
        let (mut learner, mut now) = (OverdrawLearner::default(), Instant::START);
        assert_eq!([(); 5].map(|()| remembered(&mut learner, &mut now, 3, false)), [25, 50, 100, 200, 200]);
    }

    #[test]
    fn a_heater_that_stays_above_its_rating_is_remembered_and_a_charger_that_jumps_once_is_not() {
        for (seconds, takes_any_power, minutes) in [(60, false, 72 * 60), (5, true, 0), (60, true, 25)] {
            let mut now = Instant::START;
            assert_eq!(remembered(&mut OverdrawLearner::default(), &mut now, seconds, takes_any_power), minutes);
        }
    }
}

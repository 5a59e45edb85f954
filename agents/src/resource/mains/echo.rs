//! How our own switching shows on the mains meter: how late, and whether at all.
//!
//! Each guess at the lag keeps its own idea of the rest of the house. Under the right guess that moves only when the
//! rest does. Under a wrong one it also moves twice for each switching, and that counts against the guess.

use std::time::Duration;

use mahas_protocol::{Doubt, Instant, Watts};
use serde::{Deserialize, Serialize};

use super::history::{Draw, History};

/// Guesses are a second apart, up to this. A longer lag has to be set in the configuration.
const LONGEST_LEARNED: Duration = Duration::from_secs(30);
/// Neighbouring guesses overlap by this, so that no lag falls between two.
const OVERLAP: Duration = Duration::from_millis(200);
/// A meter's lag varies from one reading to the next, by up to this factor.
const JITTER: f64 = 1.5;
/// Meters and plugs disagree by this much.
const NOISE: Watts = Watts::new(50);
/// A guess this much worse than the best is wrong: one heater that showed at another time.
const REFUTED: Watts = Watts::new(1500);
/// Evidence counts up to this, so that a few switchings can overturn it.
const MOST_EVIDENCE: Watts = Watts::new(5000);
/// Two heaters in a row did not show, which the rest of the house can hardly do by chance.
const CONTRADICTED: Watts = Watts::new(3500);
/// A reading that has moved as one explanation says, to within this share of our step, bears that explanation out.
const EXPLAINED_WITHIN: f64 = 0.15;
/// The rest of the house can undo a step twice over by chance, so one such step counts for no more than this.
const MOST_FOR_ONE_REVERSAL: Watts = Watts::new(2500);
/// Between readings further apart, the rest of the house may have done anything.
const LONGEST_GAP: Duration = Duration::from_secs(150);
/// What a meter that has shown our switching has in its favour.
const CREDIT: Watts = Watts::new(2000);
/// No house hides a change of this much to the watt.
const CLEAR_STEP: Watts = Watts::new(400);
/// A battery's own loop, or a meter that does not count exports, holds a reading within this of 0.
const HELD_AT_ZERO: Watts = Watts::new(200);
/// A draw that is known to within this share of a clear step cannot hide one.
const SETTLED_SHARE: f64 = 0.5;

#[derive(Clone, Copy, Debug, Default)]
struct Guess {
    rest: Watts,
    misfit: Watts,
    /// A reading has shown the switching of this moment, so no later one shows what was drawn before it.
    shown: Option<Instant>,
}

impl Guess {
    /// Returns how far the rest had to move.
    fn follow(&mut self, now: Instant, reading: Watts, history: &History, ages: (Duration, Duration)) -> Watts {
        let (youngest, oldest) = (ages.0, self.shown.map_or(ages.1, |shown| (now - shown).clamp(ages.0, ages.1)));
        let draw = history.between(now, youngest, oldest);
        let rest = draw.including(draw.low - NOISE).including(draw.high + NOISE).nearest_rest(reading, self.rest);
        let explains = |draw: Draw| (reading - draw.likely - rest).abs() <= NOISE + NOISE;
        self.shown = history.first_change_to(now, youngest, oldest, explains).or(self.shown);
        (std::mem::replace(&mut self.rest, rest) - rest).abs()
    }
}

/// The last reading that held all our switching, whatever the lag.
#[derive(Clone, Copy, Debug)]
struct Settled {
    reading: Watts,
    draw: Watts,
    /// How far the readings have strayed from it since.
    strayed: Watts,
}

impl Settled {
    /// What the next such reading adds to the evidence against the meter. Most changes of the rest explain nothing.
    fn unshown(self, next: Self) -> Watts {
        let (step, moved) = (next.draw - self.draw, next.reading - self.reading);
        let is_explained = |miss: Watts| step.abs() >= CLEAR_STEP && miss.abs() <= step.abs().scaled(EXPLAINED_WITHIN);
        if is_explained(moved - step) {
            -step.abs()
        } else if is_explained(self.strayed) {
            step.abs()
        } else if is_explained(moved + step) {
            step.abs().min(MOST_FOR_ONE_REVERSAL)
        } else {
            Watts::ZERO
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Lag {
    /// What is set, or else the least that explains the readings.
    pub likely: Duration,
    /// What is not ruled out.
    pub longest: Duration,
}

/// The evidence for each lag and against the meter, and the verdict.
#[derive(Serialize, Deserialize)]
pub struct EchoLesson {
    misfits: Vec<Watts>,
    unshown: Watts,
    is_contradicted: bool,
    frozen_at: Option<Watts>,
}

#[derive(Debug)]
pub struct Echo {
    set_lag: Duration,
    /// The house has a generator or a battery.
    has_supply: bool,
    /// By their lag in seconds.
    guesses: Vec<Guess>,
    settled: Option<Settled>,
    /// The switching that the meter has failed to show, less what it has shown.
    unshown: Watts,
    last: Option<(Watts, Instant)>,
    /// What was drawn when the present value was first read.
    draw_at_change: Option<Draw>,
    /// Readings up to then may hold a change of a load whose draw is not measured.
    blurred_until: Instant,
    /// Readings up to then may be held at 0.
    masked_until: Instant,
    fault: Option<Doubt>,
}

impl Echo {
    pub fn new(set_lag: Duration, has_supply: bool) -> Self {
        Self {
            set_lag,
            has_supply,
            guesses: vec![Guess::default(); LONGEST_LEARNED.as_secs() as usize + 1],
            settled: None,
            unshown: Watts::ZERO,
            last: None,
            draw_at_change: None,
            blurred_until: Instant::START,
            masked_until: Instant::START,
            fault: None,
        }
    }

    pub fn lesson(&self) -> EchoLesson {
        EchoLesson {
            misfits: self.guesses.iter().map(|guess| guess.misfit).collect(),
            unshown: self.unshown,
            is_contradicted: self.fault == Some(Doubt::Contradicted),
            frozen_at: self.last.map(|(reading, _)| reading).filter(|_| self.fault == Some(Doubt::Frozen)),
        }
    }

    pub fn learn(&mut self, now: Instant, EchoLesson { misfits, unshown, is_contradicted, frozen_at }: EchoLesson) {
        self.guesses.iter_mut().zip(misfits).for_each(|(guess, misfit)| guess.misfit = misfit);
        (self.unshown, self.last) = (unshown, frozen_at.map(|reading| (reading, now)));
        self.fault = frozen_at.map(|_| Doubt::Frozen).or(is_contradicted.then_some(Doubt::Contradicted));
    }

    /// No reading is taken to be later than this.
    pub fn horizon(&self) -> Duration {
        self.set_lag.max(LONGEST_LEARNED + OVERLAP)
    }

    /// A draw that is not measured has changed, or so it is thought.
    pub fn blur(&mut self, now: Instant) {
        self.blurred_until = now + self.horizon();
    }

    /// Frozen or contradicted, for as long as that lasts.
    pub fn fault(&self) -> Option<Doubt> {
        self.fault
    }

    pub fn lag(&self) -> Lag {
        let fits = |guess: &Guess| guess.misfit < REFUTED;
        let [least, most] = [self.guesses.iter().position(fits), self.guesses.iter().rposition(fits)]
            .map(|seconds| Self::ages(seconds.unwrap_or(0)).1);
        let likely = self.set_lag.max(least);
        Lag { likely, longest: most.mul_f64(JITTER).min(self.horizon()).max(likely) }
    }

    /// The ages of what a reading shows under a guess.
    fn ages(seconds: usize) -> (Duration, Duration) {
        let lag = Duration::from_secs(seconds as u64);
        (lag.saturating_sub(Duration::from_secs(1)), if lag.is_zero() { lag } else { lag + OVERLAP })
    }

    pub fn hear(&mut self, now: Instant, reading: Watts, history: &History) {
        if self.has_supply && reading.abs() < HELD_AT_ZERO {
            self.masked_until = now + self.horizon();
        }
        let last = self.last.replace((reading, now));
        let is_since = |time: Instant| last.is_some_and(|(_, at)| at >= time);
        let is_clear = is_since(self.blurred_until);
        let is_recent = last.is_some_and(|(_, at)| now - at <= LONGEST_GAP);
        let is_telling = is_clear && is_since(self.masked_until);
        let window = history.within(now, self.horizon());
        let repeats = last.is_some_and(|(last, _)| last == reading);
        let was_frozen = self.fault == Some(Doubt::Frozen);
        if repeats && was_frozen {
            return;
        }
        let first = self.draw_at_change.filter(|_| repeats && is_telling).unwrap_or(window);
        // A narrower window of the same value tells more.
        let is_narrower = window.low >= first.low && window.high <= first.high;
        self.draw_at_change = Some(if is_narrower { window } else { first });
        if first.distance(window) >= CLEAR_STEP {
            // What it has seemed to say since it froze is worth nothing.
            self.guesses.iter_mut().for_each(|guess| guess.misfit = Watts::ZERO);
            (self.unshown, self.settled, self.fault) = (Watts::ZERO, None, Some(Doubt::Frozen));
            return;
        }
        self.weigh_lags(now, reading, history, is_clear && is_recent && !was_frozen);
        self.settled.take_if(|_| !(is_telling && is_recent));
        self.weigh_echo(reading, window);
    }

    fn weigh_echo(&mut self, reading: Watts, window: Draw) {
        self.settled.iter_mut().for_each(|last| last.strayed = last.strayed.max((reading - last.reading).abs()));
        if window.high - window.low < CLEAR_STEP.scaled(SETTLED_SHARE) {
            let next = Settled { reading, draw: window.likely, strayed: Watts::ZERO };
            let more = self.settled.replace(next).map_or(Watts::ZERO, |last| last.unshown(next));
            self.unshown = (self.unshown + more).clamp(-CREDIT, MOST_EVIDENCE);
        }
        let enough = if self.fault == Some(Doubt::Contradicted) { REFUTED } else { CONTRADICTED };
        self.fault = (self.unshown >= enough).then_some(Doubt::Contradicted);
    }

    fn weigh_lags(&mut self, now: Instant, reading: Watts, history: &History, counts: bool) {
        for (seconds, guess) in self.guesses.iter_mut().enumerate() {
            let moved = guess.follow(now, reading, history, Self::ages(seconds));
            guess.misfit += if counts { moved } else { Watts::ZERO };
        }
        let best = self.guesses.iter().map(|guess| guess.misfit).min().unwrap_or_default();
        self.guesses.iter_mut().for_each(|guess| guess.misfit = (guess.misfit - best).min(MOST_EVIDENCE));
    }
}

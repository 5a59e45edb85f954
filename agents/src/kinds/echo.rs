//! Keeps a follower of the mains meter from chasing the echo of its own step.
//!
//! The resource agent corrects the reading for a lag that it knows. Until it does, or where a device's own meter is out
//! of step with the mains, a step seems to be followed by a change of the same size in the rest of the house.

use std::time::Duration;

use mahas_protocol::{Instant, Watts};

/// The wait shrinks to the first while steps have no echo, and grows to the last while echoes outlast it.
const SHORTEST_WAIT: Duration = Duration::from_secs(15);
const FIRST_WAIT: Duration = Duration::from_secs(30);
const LONGEST_WAIT: Duration = Duration::from_secs(150);
const SHRINKING: f64 = 0.8;
/// A device that has not followed by then will not.
const SLOWEST_DEVICE: Duration = Duration::from_secs(90);
/// An echo is no larger than so many times the step.
const LARGEST_ECHO: f64 = 1.25;
/// The echo of a smaller step is lost in the house's noise.
const CLEAR_STEP: Watts = Watts::new(150);
/// This much of a step can be told from the house's own noise.
const TELLING_SHARE: f64 = 0.5;

/// The house beside the follower.
#[derive(Clone, Copy, Debug)]
pub struct Rest {
    pub all: Watts,
    /// The part that no agent accounts for. An echo shows in both; another agent's switching only in `all`.
    pub base: Watts,
}

#[derive(Clone, Copy, Debug)]
struct Step {
    size: Watts,
    before: Rest,
    since: Instant,
    until: Instant,
    has_echoed: bool,
}

impl Step {
    fn echo(&self, rest: Rest) -> Watts {
        let (all, base) = (rest.all - self.before.all, rest.base - self.before.base);
        let in_both = all.clamp(base.min(Watts::ZERO), base.max(Watts::ZERO));
        if in_both.abs() <= self.size.scaled(LARGEST_ECHO) { in_both } else { Watts::ZERO }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Echo {
    wait: Duration,
    own: Watts,
    step: Option<Step>,
}

impl Default for Echo {
    fn default() -> Self {
        Self { wait: FIRST_WAIT, own: Watts::ZERO, step: None }
    }
}

impl Echo {
    /// What the rest of the house draws, without a change that may be an echo.
    pub fn believed(&self, rest: Rest) -> Watts {
        rest.all - self.step.map_or(Watts::ZERO, |step| step.echo(rest))
    }

    /// Takes the follower's setting, and whether its device has reached that. Says whether a change that was held
    /// back is now believed.
    pub fn follow(&mut self, now: Instant, own: Watts, has_followed: bool, rest: Option<Rest>) -> bool {
        let size = (own - std::mem::replace(&mut self.own, own)).abs();
        let Some(rest) = rest else { return self.step.take().is_some() };
        let mut is_believed = false;
        if let Some(step) = &mut self.step {
            let echo = step.echo(rest).abs();
            let echoes = echo >= step.size.scaled(TELLING_SHARE).max(CLEAR_STEP);
            step.has_echoed |= echoes;
            if !has_followed || size > step.size.scaled(TELLING_SHARE) {
                step.until = (now + self.wait).min(step.since + self.wait + SLOWEST_DEVICE);
            }
            if now >= step.until {
                if echoes {
                    self.wait = (2 * self.wait).min(LONGEST_WAIT);
                } else if !step.has_echoed && step.size >= CLEAR_STEP.scaled(2.0) {
                    self.wait = self.wait.mul_f64(SHRINKING).max(SHORTEST_WAIT);
                }
                (self.step, is_believed) = (None, echo > Watts::ZERO);
            } else if size > Watts::ZERO {
                // What it has just acted on is believed; what it has held back stays so.
                let echo = step.echo(rest);
                step.before = Rest { all: rest.all - echo, base: rest.base - echo };
                step.size = step.size.max(size) + step.size.min(size).scaled(TELLING_SHARE);
            }
        }
        if self.step.is_none() && size > Watts::ZERO {
            self.step = Some(Step { size, before: rest, since: now, until: now + self.wait, has_echoed: false });
        }
        is_believed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In seconds.
    #[derive(Clone, Copy, Debug)]
    struct Timing {
        device_delay: usize,
        own_rhythm: usize,
        lag: usize,
        rhythm: usize,
        offset: usize,
    }

    /// A battery evens out a load that steps every twenty minutes, by the bare difference of two meters. Returns its
    /// set-point at each second.
    fn follow(timing: Timing, load: impl Fn(usize) -> i64) -> Vec<i64> {
        let (mut echo, mut told) = (Echo::default(), vec![0_i64]);
        let (mut mains, mut own) = (0, 0);
        for second in 0..4 * 3600_usize {
            let flow = |at: usize| at.checked_sub(timing.device_delay).map_or(0, |at| told[at]);
            if second.is_multiple_of(timing.rhythm) {
                mains = second.checked_sub(timing.lag).map_or(0, |at| load(at) + flow(at));
            }
            if (second + timing.offset).is_multiple_of(timing.own_rhythm) {
                own = flow(second);
            }
            let rest = Rest { all: Watts::new(mains - own), base: Watts::new(mains - own) };
            let now = Instant::START + Duration::from_secs(second as u64);
            echo.follow(now, Watts::new(told[second]), own == told[second], Some(rest));
            let next = (-echo.believed(rest).get()).clamp(-3000, 3000);
            echo.follow(now, Watts::new(next), own == next, Some(rest));
            told.push(next);
        }
        told
    }

    #[test]
    fn it_settles_whatever_the_lag_rhythm_and_order_of_the_meters() {
        let mut random = fastrand::Rng::with_seed(2);
        let load = |second: usize| [500, 2000, 1200][second / 1200 % 3];
        for _ in 0..150 {
            let mut rhythm = || random.choice([1, 2, 5, 10, 30, 60]).unwrap();
            let (own_rhythm, rhythm) = (rhythm(), rhythm());
            let (device_delay, lag) = (random.usize(0..10), random.choice([0, 0, 2, 5, 10, 30]).unwrap());
            let timing = Timing { device_delay, own_rhythm, lag, rhythm, offset: random.usize(0..60) };
            let told = follow(timing, load);
            for (index, span) in told[1..].chunks(1200).enumerate() {
                assert!(span[900..].iter().all(|&watts| watts == -load(1200 * index)), "{timing:?} in span {index}");
            }
            let mut last_hour = told[3 * 3600..].to_vec();
            last_hour.dedup();
            assert!(last_hour.len() <= 8, "{timing:?}: {last_hour:?}");
        }
    }

    #[test]
    fn another_agents_switching_and_a_larger_change_are_believed_at_once() {
        let rest = |all, base| Rest { all: Watts::new(all), base: Watts::new(base) };
        let mut echo = Echo::default();
        echo.follow(Instant::START, Watts::new(-1000), true, Some(rest(1000, 1000)));
        let believed =
            [rest(2000, 2000), rest(2000, 1000), rest(1000, 0), rest(3000, 3000)].map(|rest| echo.believed(rest));
        assert_eq!(believed, [1000, 2000, 1000, 3000].map(Watts::new));
    }
}

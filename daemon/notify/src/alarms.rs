//! Decides which alarms are news, so that each is told once and called over once.

use std::collections::BTreeMap;
use std::time::Duration;

use mahas_protocol::{AgentId, Instant};
use mahas_web::ALARMS_RETURN_WITHIN;

/// An alarm that returns within a day is flapping, and is called over only when it stays away.
const FLAPPING_WITHIN: Duration = Duration::from_hours(24);
const QUIET_AFTER_FLAPPING: Duration = Duration::from_hours(6);
/// For each agent, so that one with endless alarms cannot displace the others'.
const MOST_PER_AGENT: usize = 16;
const MOST_ALARMS: usize = 2000;

/// An agent, and the name of one of its alarms.
pub type Key = (AgentId, String);

#[derive(Debug, PartialEq)]
pub enum Change {
    /// With the alarm's text.
    Raised(Key, String),
    Over(Key, String),
}

pub struct AlarmWatch {
    settle: Duration,
    started: Instant,
    known: BTreeMap<Key, Known>,
    /// When each was last called over.
    ended: BTreeMap<Key, Instant>,
}

struct Known {
    first_seen: Instant,
    last_seen: Instant,
    /// What the owner was told.
    told: Option<String>,
    /// It was told in an earlier run, and has not shown itself in this one.
    is_recalled: bool,
}

impl AlarmWatch {
    pub fn new(settle: Duration, now: Instant, told: Vec<(Key, String)>) -> Self {
        let recalled = |text| Known { first_seen: now, last_seen: now, told: Some(text), is_recalled: true };
        let known = told.into_iter().map(|(key, text)| (key, recalled(text))).collect();
        Self { settle, started: now, known, ended: BTreeMap::new() }
    }

    /// What [`Self::new`] needs after a restart.
    pub fn told(&self) -> Vec<(Key, String)> {
        self.known.iter().filter_map(|(key, known)| Some((key.clone(), known.told.clone()?))).collect()
    }

    /// Each of the `standing` alarms can say its text. An agent that `is_unheard` has not withdrawn its own.
    pub fn review(
        &mut self,
        now: Instant,
        standing: impl IntoIterator<Item = (Key, impl FnOnce() -> String)>,
        is_unheard: impl Fn(&AgentId) -> bool,
    ) -> Vec<Change> {
        let mut changes = Vec::new();
        for (key, say) in standing {
            if !self.known.contains_key(&key) && !self.has_room_for(&key.0) {
                continue;
            }
            let new = Known { first_seen: now, last_seen: now, told: None, is_recalled: false };
            let known = self.known.entry(key.clone()).or_insert(new);
            known.last_seen = now;
            // What is seen at first may be retained from the last run.
            known.is_recalled &= now - self.started < self.settle;
            if known.told.is_none() && now - known.first_seen >= self.settle {
                changes.push(Change::Raised(key, known.told.insert(say()).clone()));
            }
        }
        let (settle, ended) = (self.settle, &self.ended);
        let is_over = |key: &Key, known: &mut Known| {
            if known.told.is_some() && is_unheard(&key.0) {
                known.last_seen = now;
            }
            let quiet = match known.told {
                Some(_) if ended.contains_key(key) => QUIET_AFTER_FLAPPING,
                Some(_) if known.is_recalled && key.0 != AgentId::gateway() => ALARMS_RETURN_WITHIN,
                _ => settle,
            };
            now - known.last_seen >= quiet
        };
        let over: Vec<_> =
            self.known.extract_if(.., is_over).filter_map(|(key, known)| Some((key, known.told?))).collect();
        self.ended.retain(|key, &mut at| now - at < FLAPPING_WITHIN || self.known.contains_key(key));
        for (key, text) in over {
            if self.ended.len() < MOST_ALARMS {
                self.ended.insert(key.clone(), now);
            }
            changes.push(Change::Over(key, text));
        }
        changes
    }

    fn has_room_for(&self, agent: &AgentId) -> bool {
        let own = self.known.range((agent.clone(), String::new())..).take_while(|((id, _), _)| id == agent);
        self.known.len() < MOST_ALARMS && own.count() < MOST_PER_AGENT
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SETTLE: Duration = Duration::from_secs(30);
    const HOUR: u64 = 3600;

    fn at(second: u64) -> Instant {
        Instant::default() + Duration::from_secs(second)
    }

    fn cold() -> Key {
        ("attic".parse().unwrap(), "too_cold".into())
    }

    /// When the owner hears, and whether that is of a raised alarm.
    fn run(
        watch: &mut AlarmWatch,
        seconds: std::ops::Range<u64>,
        mut stands: impl FnMut(u64) -> bool,
    ) -> Vec<(u64, bool)> {
        let step = |second| {
            let changes = watch.review(at(second), stands(second).then(|| (cold(), || "cold".to_owned())), |_| false);
            changes.into_iter().map(move |change| (second, matches!(change, Change::Raised(..))))
        };
        seconds.step_by(5).flat_map(step).collect()
    }

    fn fresh() -> AlarmWatch {
        AlarmWatch::new(SETTLE, at(0), Vec::new())
    }

    #[test]
    fn a_blip_is_not_told_and_a_lasting_alarm_is_told_once() {
        assert_eq!(run(&mut fresh(), 0..HOUR, |second| second < 20), []);
        assert_eq!(run(&mut fresh(), 0..2 * HOUR, |second| second <= HOUR), [(30, true), (HOUR + 30, false)]);
    }

    #[test]
    fn days_of_flapping_at_any_pace_give_two_pairs_of_messages_at_most() {
        let mut dice = fastrand::Rng::with_seed(1);
        for _ in 0..12 {
            let (on, off) = (dice.u64(40..2000), 1 << dice.u64(3..14));
            let heard = run(&mut fresh(), 0..60 * HOUR, |second| second < 48 * HOUR && second % (on + off) < on);
            let raised: Vec<_> = heard.iter().map(|&(_, is_raised)| is_raised).collect();
            assert!(raised == [true, false] || raised == [true, false, true, false], "{on} {off}: {heard:?}");
        }
    }

    #[test]
    fn a_restart_neither_repeats_an_alarm_nor_calls_it_over_before_it_could_show_again() {
        let mut before = fresh();
        run(&mut before, 0..60, |_| true);
        let restarted = || AlarmWatch::new(SETTLE, at(0), before.told());
        let stands_again = |second| second < 10 || (HOUR..=2 * HOUR).contains(&second);
        assert_eq!(run(&mut restarted(), 0..4 * HOUR, stands_again), [(2 * HOUR + 30, false)]);
        assert_eq!(run(&mut restarted(), 0..4 * HOUR, |_| false), [(3 * HOUR, false)]);
    }

    #[test]
    fn an_agent_that_went_offline_has_not_recovered() {
        let mut watch = fresh();
        run(&mut watch, 0..60, |_| true);
        assert_eq!(watch.review(at(HOUR), None::<(Key, fn() -> String)>, |_| true), []);
    }

    #[test]
    fn an_agent_with_endless_alarms_displaces_no_other() {
        let mut watch = fresh();
        let keys = || (0..5000).map(|n| ("a".parse().unwrap(), n.to_string())).chain([cold()]);
        let [_, told] = [0, 30].map(|second| watch.review(at(second), keys().map(|key| (key, String::new)), |_| false));
        assert_eq!((told.len(), told.last()), (MOST_PER_AGENT + 1, Some(&Change::Raised(cold(), String::new()))));
    }
}

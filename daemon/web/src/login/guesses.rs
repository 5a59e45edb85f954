//! Slows down wrong logins, for each address on its own.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use super::Fingerprint;

/// Enough for someone who tries the passwords that they remember.
const FREE_GUESSES: u32 = 10;
/// It doubles with each further guess.
const FIRST_WAIT: Duration = Duration::from_secs(10);
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const FORGOTTEN_AFTER: Duration = Duration::from_secs(3600);
/// Further addresses share one count, or a host that keeps changing its address could guess freely.
const MOST_ADDRESSES: usize = 64;

/// By address; `None` is the shared count.
#[derive(Default)]
pub(super) struct Guesses(BTreeMap<Option<IpAddr>, Wrong>);

struct Wrong {
    count: u32,
    last: Fingerprint,
    at: Instant,
}

impl Guesses {
    /// How long it is until that address may try again.
    pub fn wait(&self, from: IpAddr, now: Instant) -> Option<Duration> {
        let wrong = self.0.get(&self.key(from))?;
        let doublings = wrong.count.checked_sub(FREE_GUESSES)?;
        let wait = FIRST_WAIT.saturating_mul(2u32.saturating_pow(doublings)).min(LONGEST_WAIT);
        wait.checked_sub(now - wrong.at)
    }

    /// False for a repeat of the last guess: a script with an old password must not lock out its host.
    pub fn count(&mut self, from: IpAddr, guess: Fingerprint, now: Instant) -> bool {
        self.0.retain(|_, wrong| now - wrong.at < FORGOTTEN_AFTER);
        let key = self.key(from);
        let before = self.0.get(&key);
        let is_new = before.is_none_or(|wrong| wrong.last != guess);
        if is_new {
            self.0.insert(key, Wrong { count: before.map_or(0, |wrong| wrong.count) + 1, last: guess, at: now });
        }
        is_new
    }

    fn key(&self, from: IpAddr) -> Option<IpAddr> {
        Some(from).filter(|&from| self.0.len() < MOST_ADDRESSES || self.0.contains_key(&Some(from)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host(number: u8) -> IpAddr {
        [192, 0, 2, number].into()
    }

    #[test]
    fn a_day_of_guessing_gets_few_answers_and_keeps_no_other_address_waiting() {
        let (mut guesses, start, mut answered) = (Guesses::default(), Instant::now(), 0_u32);
        for now in (0..86_400).map(|second| start + Duration::from_secs(second)) {
            if guesses.wait(host(1), now).is_none() {
                answered += u32::from(guesses.count(host(1), [answered as u8; 32], now));
            }
            assert_eq!(guesses.wait(host(2), now), None);
        }
        assert!((280..310).contains(&answered), "{answered}");
    }

    #[test]
    fn one_wrong_password_over_and_over_is_one_guess() {
        let (mut guesses, now) = (Guesses::default(), Instant::now());
        assert_eq!((0..100).filter(|_| guesses.count(host(1), [7; 32], now)).count(), 1);
        assert_eq!(guesses.wait(host(1), now), None);
    }

    #[test]
    fn changing_address_does_not_escape_the_wait() {
        let (mut guesses, now) = (Guesses::default(), Instant::now());
        (0..100).for_each(|number| _ = guesses.count(host(number), [number; 32], now));
        assert_eq!(guesses.0.len(), MOST_ADDRESSES + 1);
        assert!(guesses.wait(host(200), now).is_some());
        assert_eq!(guesses.wait(host(200), now + FORGOTTEN_AFTER), None);
    }
}

//! A limit that all logins share, so that none can use up another's part of it.

use std::collections::HashMap;

/// Holds what no login answers for, as after a restart. The logins share what it leaves.
pub(crate) const UNKNOWN_LOGIN: &str = "$restored";

/// Half of the limit is set aside for the logins in equal parts, and the other half is for whoever comes first.
pub(crate) struct Quota {
    limit: usize,
    logins: usize,
    used: HashMap<String, usize>,
}

impl Quota {
    pub fn new(limit: usize, logins: usize) -> Self {
        Self { limit, logins, used: HashMap::new() }
    }

    pub fn share_among(&mut self, logins: usize) {
        self.logins = logins;
    }

    pub fn admits(&self, login: &str, more: usize) -> bool {
        let limit = self.limit.saturating_sub(self.used.get(UNKNOWN_LOGIN).copied().unwrap_or(0));
        let own_part = limit / 2 / self.logins.max(1);
        let own = self.used.get(login).unwrap_or(&0) + more;
        let others =
            || self.used.iter().filter(|(name, _)| *name != login && *name != UNKNOWN_LOGIN).map(|(_, used)| *used);
        let beyond_parts: usize = others().chain([own]).map(|used| used.saturating_sub(own_part)).sum();
        own + others().sum::<usize>() <= limit && (own <= own_part || beyond_parts <= limit - own_part * self.logins)
    }

    pub fn take(&mut self, login: &str, amount: usize) {
        *self.used.entry(login.to_owned()).or_default() += amount;
    }

    pub fn try_take(&mut self, login: &str, amount: usize) -> bool {
        let fits = self.admits(login, amount);
        if fits {
            self.take(login, amount);
        }
        fits
    }

    pub fn give_back(&mut self, login: &str, amount: usize) {
        if let Some(used) = self.used.get_mut(login) {
            *used -= amount;
            if *used == 0 {
                self.used.remove(login);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_restored_leaves_each_login_a_part_of_the_rest() {
        let mut quota = Quota::new(100, 2);
        quota.take(UNKNOWN_LOGIN, 80);
        let mut fill = |login| (0..100).filter(|_| quota.try_take(login, 1)).count();
        assert_eq!([fill("greedy"), fill("other")], [15, 5]);
    }

    #[test]
    fn whatever_the_others_take_each_login_gets_its_part_and_all_stay_within_the_limit() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..200 {
            let (limit, logins) = (random.usize(1..100), random.usize(1..5));
            let (mut quota, mut used) = (Quota::new(limit, logins), vec![0; logins]);
            for _ in 0..200 {
                let (login, amount) = (random.usize(..logins), random.usize(1..6));
                if random.u8(..4) == 0 {
                    quota.give_back(&login.to_string(), std::mem::take(&mut used[login]));
                } else if quota.try_take(&login.to_string(), amount) {
                    used[login] += amount;
                } else {
                    assert!(used[login] + amount > if logins == 1 { limit } else { limit / 2 / logins });
                }
                assert!(used.iter().sum::<usize>() <= limit);
            }
        }
    }
}

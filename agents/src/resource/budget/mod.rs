//! The power budget: every limit, every booking, and the only operations that change them.
//!
//! **Invariant: no grant is given that takes any limit's bookings, plus its unmeasured rest, above that limit; and a
//! booking falls only on evidence.** [`Budget::grant`] holds the first half, and [`Booking`] the second.
//!
//! It knows five kinds of watts:
//!
//! | | |
//! |---|---|
//! | limit | What a set of loads may draw on one conductor |
//! | rest | What passes through a limit beside the agents' loads; see [`Rest`] |
//! | grant | What a load was last told that it may draw |
//! | booking | The most that a load can be drawing: by its grant, by earlier grants still under way, by its device |
//! | draw | What a load is believed to draw. It decides how much is cut, and never what may start |

mod booking;
#[cfg(test)]
mod model_check;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::time::Duration;

use mahas_protocol::{AgentId, Instant, Watts};

pub use self::booking::{Booking, Control, Evidence, Overdraw, Share};

/// The index of the limit on the whole house.
pub const MAIN: usize = 0;

/// What passes through a limit beside the agents' loads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rest {
    /// Cuts make room for this much.
    pub likely: Watts,
    /// Starts leave room for this much.
    pub most: Watts,
    /// What a meter shows on the whole limit. Without one the bookings are the load.
    pub reading: Option<Watts>,
    /// The first trusted reading has yet to come, and nothing may start.
    pub awaited: bool,
}

impl Rest {
    pub fn assumed(watts: Watts) -> Self {
        Self { likely: watts, most: watts, ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Limit {
    watts: Watts,
    rest: Rest,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Budget {
    limits: Vec<Limit>,
    /// A capacity tariff's limit on the whole house.
    soft_limit: Option<Watts>,
    bookings: BTreeMap<AgentId, Booking>,
    /// How long a grant holds.
    life: Duration,
    /// Where a new booking's serials start, so that a returning agent does not take its grants for old ones.
    first_serial: u32,
}

/// The operations.
impl Budget {
    /// Every limit is 0 until it is set.
    pub fn new(limits: usize, life: Duration) -> Self {
        let limits = vec![Limit::default(); limits];
        Self { limits, soft_limit: None, bookings: BTreeMap::new(), life, first_serial: 0 }
    }

    pub fn set_limit(&mut self, limit: usize, watts: Watts) {
        self.limits[limit].watts = watts;
    }

    pub fn set_soft_limit(&mut self, watts: Option<Watts>) {
        self.soft_limit = watts;
    }

    pub fn set_rest(&mut self, limit: usize, rest: Rest) {
        self.limits[limit].rest = rest;
    }

    /// Opens a booking. One without evidence is for an agent that has no driver, and is taken to draw its grant.
    pub fn open(&mut self, id: AgentId, shares: Vec<Share>, evidence: Option<Evidence>) {
        self.bookings.entry(id).or_insert_with(|| Booking::new(shares, evidence, self.first_serial));
    }

    /// Closes a booking that holds nothing.
    pub fn close(&mut self, id: &AgentId) {
        if let Some(booking) = self.bookings.get(id).filter(|booking| booking.is_empty()) {
            self.first_serial = self.first_serial.max(booking.serial());
            self.bookings.remove(id);
        }
    }

    /// After a restart, a grant of up to `watts` from the last run may still reach the load's driver.
    pub fn allow_for_last_run(&mut self, now: Instant, id: &AgentId, watts: Watts) {
        let until = self.last_arrival(now);
        self.bookings.get_mut(id).into_iter().for_each(|booking| booking.allow_for_last_run(watts, until));
    }

    /// Takes over a grant that the last run gave, and that still holds.
    pub fn inherit(&mut self, id: &AgentId, watts: Watts) {
        self.bookings.get_mut(id).into_iter().for_each(|booking| booking.inherit(watts));
    }

    /// Gives each of these grants, in order, unless the invariant forbids it. Says which were given.
    ///
    /// Keeping or lowering what a load holds is always allowed, and frees nothing by itself.
    pub fn grant<'a>(&mut self, now: Instant, grants: impl IntoIterator<Item = (&'a AgentId, Watts)>) -> Vec<bool> {
        let mut free: Option<Vec<Watts>> = None;
        let until = self.last_arrival(now);
        let give = |(id, watts): (&AgentId, Watts)| {
            let Some(before) = self.bookings.get(id) else { return false };
            let mut after = before.clone();
            after.grant(now, watts, until);
            let rise = |limit: usize| self.booked(&after, limit) - self.booked(before, limit);
            if watts > before.held() && before.is_cuttable() {
                let free = free.get_or_insert_with(|| self.free());
                let fits =
                    |limit: usize| !self.limits[limit].rest.awaited && rise(limit).max(Watts::ZERO) <= free[limit];
                if !(0..free.len()).filter(|&limit| before.loads(limit)).all(fits) {
                    return false;
                }
            }
            free.iter_mut().flatten().enumerate().for_each(|(limit, free)| *free -= rise(limit));
            self.bookings.insert(id.clone(), after);
            true
        };
        grants.into_iter().map(give).collect()
    }

    /// A load's driver has spoken, and `serial` is the newest grant of this run that it has seen. Says whether to
    /// believe it: a message that a newer one has overtaken is no evidence.
    pub fn hear_driver(&mut self, now: Instant, id: &AgentId, serial: Option<u32>) -> bool {
        self.bookings.get_mut(id).is_some_and(|booking| booking.hear_driver(now, serial))
    }

    pub fn take_evidence(&mut self, now: Instant, id: &AgentId, evidence: Evidence) {
        self.bookings.get_mut(id).into_iter().for_each(|booking| booking.take_evidence(now, evidence));
    }

    /// Forgets the earlier grants that can no longer arrive.
    pub fn expire(&mut self, now: Instant) {
        self.bookings.values_mut().for_each(|booking| booking.expire(now));
    }

    /// A grant may spend one life on the way to its agent, and one in the agent's hands.
    fn last_arrival(&self, now: Instant) -> Instant {
        now + 2 * self.life
    }
}

/// The questions.
impl Budget {
    pub fn limit(&self, limit: usize) -> Watts {
        self.limits[limit].watts
    }

    /// What must stay unused of the house's limit to keep the soft one.
    pub fn soft_reserve(&self) -> Watts {
        self.soft_limit.map_or(Watts::ZERO, |soft| (self.limit(MAIN) - soft).max(Watts::ZERO))
    }

    pub fn booking(&self, id: &AgentId) -> Option<&Booking> {
        self.bookings.get(id)
    }

    pub fn bookings(&self) -> impl Iterator<Item = (&AgentId, &Booking)> {
        self.bookings.iter()
    }

    /// The first limit that is exceeded: by its meter or, without one, by its bookings.
    pub fn overloaded(&self) -> Option<usize> {
        (0..self.limits.len()).find(|&limit| self.load(limit) > self.limit(limit))
    }

    /// As the meter shows it or, failing that, as it is booked.
    pub fn load(&self, limit: usize) -> Watts {
        let rest = &self.limits[limit].rest;
        rest.reading.unwrap_or_else(|| rest.likely + self.bookings.values().map(|one| self.kept(one, limit)).sum())
    }

    /// What a grant would put on each limit once it is obeyed. A `stuck` load takes its booking whatever it is told.
    pub fn claim(&self, booking: &Booking, watts: Watts, stuck: bool) -> Vec<Watts> {
        let on = |(limit, Limit { rest, .. }): (usize, &Limit)| {
            let most = booking.most(rest);
            booking.on(limit, rest, if stuck { booking.cost(watts).max(most) } else { booking.cost(watts) })
        };
        self.limits.iter().enumerate().map(on).collect()
    }

    /// What each limit has for the claims of the bidders. `stuck` says `None` for whoever is not one.
    ///
    /// The worst case only holds back starts: what runs is cut for an overload, and only by as much as is likely needed.
    pub fn room(&self, stuck: impl Fn(&AgentId) -> Option<bool>) -> Vec<Watts> {
        let mut held = vec![Watts::ZERO; self.limits.len()];
        let mut others = Vec::new();
        for (id, booking) in &self.bookings {
            match stuck(id).map(|stuck| self.claim(booking, booking.held(), stuck)) {
                Some(claim) => held.iter_mut().zip(claim).for_each(|(held, claim)| *held += claim),
                None => others.push(booking),
            }
        }
        let room = |(limit, &Limit { watts, rest }): (usize, &Limit)| {
            let is_shown_to_fit = rest.reading.is_some_and(|reading| reading <= watts);
            let least_rest = if is_shown_to_fit { rest.likely.min(Watts::ZERO) } else { rest.likely };
            let to_keep = watts - least_rest - others.iter().map(|other| self.kept(other, limit)).sum();
            let to_start = watts - rest.most - others.iter().map(|other| self.booked(other, limit)).sum();
            to_start.max(to_keep.min(held[limit]))
        };
        self.limits.iter().enumerate().map(room).collect()
    }

    /// What each limit has left if everything unconfirmed turns out for the worse.
    fn free(&self) -> Vec<Watts> {
        let free = |(limit, Limit { watts, rest }): (usize, &Limit)| {
            *watts - rest.most - self.bookings.values().map(|booking| self.booked(booking, limit)).sum()
        };
        self.limits.iter().enumerate().map(free).collect()
    }

    /// What a load counts for when another wants to start.
    fn booked(&self, booking: &Booking, limit: usize) -> Watts {
        let rest = &self.limits[limit].rest;
        booking.on(limit, rest, booking.most(rest).max(booking.of_last_run()))
    }

    /// What it counts for when others are to be cut.
    fn kept(&self, booking: &Booking, limit: usize) -> Watts {
        let rest = &self.limits[limit].rest;
        booking.on(limit, rest, booking.kept(rest))
    }
}

//! Keeps the budget supplied with what the devices and the mains meter show, and the meter's judge with what is granted.

use std::collections::BTreeMap;
use std::time::Duration;

use mahas_protocol::control::Wish;
use mahas_protocol::device::{DeviceState, Flow};
use mahas_protocol::emergency::{Balance, GrantId};
use mahas_protocol::{AgentId, Instant, Now, Watts};
use serde::{Deserialize, Serialize};

use super::budget::{Booking, Budget, Control, Evidence, MAIN};
use super::device::Device;
use super::limits::Limits;
use super::mains::{Cause, Draw, Mains, MainsLesson, Sight, Supplies};
use super::overdraw::OverdrawLesson;
use crate::House;

/// After a start, devices get this long to reconnect and say how they are, before they are told anything to their cost.
const RECONNECTING: Duration = Duration::from_secs(20);

/// What a run has found out about the meter and the loads. Only an overload or more switching would show it again.
#[derive(Serialize, Deserialize)]
pub struct Lessons {
    mains: MainsLesson,
    overdraws: BTreeMap<AgentId, OverdrawLesson>,
}

pub struct Ledger {
    pub limits: Limits,
    budget: Budget,
    mains: Mains,
    devices: BTreeMap<AgentId, Device>,
    batteries: Vec<AgentId>,
    /// Tells this run's grants from those of earlier runs.
    epoch: u32,
    starting_until: Instant,
    /// The last trusted reading, less what was measured by itself then.
    unmetered: Watts,
}

impl Ledger {
    pub fn new(now: Instant, house: &House, epoch: u32) -> Self {
        let limits = Limits::new(house);
        let mut budget = Budget::new(limits.list().len(), house.negotiation.grant_life());
        let mut devices = BTreeMap::new();
        for agent in &house.agents {
            budget.open(agent.id.clone(), limits.shares(&agent.id), Some(Evidence::default()));
            devices.insert(agent.id.clone(), Device::new(now, agent.kind.equipment(), agent.roles));
        }
        let has_supply = devices.values().any(|device| device.equipment().flow != Flow::Load);
        let mains = Mains::new(now, &house.grid, house.metered, has_supply);
        let batteries = devices.iter().filter(|(_, device)| device.equipment().flow == Flow::Storage);
        let (batteries, starting_until) = (batteries.map(|(id, _)| id.clone()).collect(), now + RECONNECTING);
        let mut ledger =
            Self { limits, budget, mains, devices, batteries, epoch, starting_until, unmetered: Watts::ZERO };
        ledger.reassess_all(now);
        ledger
    }

    /// There was an earlier run, whose last grants are not known.
    pub fn allow_for_last_run(&mut self, now: Instant) {
        for (id, device) in self.devices.iter().filter(|(_, device)| device.is_commanded()) {
            self.budget.allow_for_last_run(now, id, device.equipment().rating);
        }
    }

    pub fn inherit(&mut self, now: Instant, id: &AgentId, watts: Watts) {
        self.budget.inherit(id, watts);
        self.devices.get_mut(id).into_iter().for_each(|device| device.inherit(watts));
        if let Some(booking) = self.budget.booking(id) {
            self.mains.change_draw(now, booking.shares(), Draw::default(), Draw::exactly(watts), Cause::Found);
        }
        self.reassess(now, id);
    }

    /// An inherited grant has run out unclaimed. It may not have been drawn lately, so no reading is taken to hold it.
    pub fn disinherit(&mut self, now: Instant, id: &AgentId) {
        if let Some(booking) = self.budget.booking(id) {
            let booked = Draw::exactly(booking.granted());
            self.mains.change_draw(now, booking.shares(), booked, Draw::default(), Cause::Found);
        }
        self.budget.inherit(id, Watts::ZERO);
        self.dismiss(now, id);
    }

    pub fn lessons(&self, now: Instant) -> Lessons {
        let overdraws = self.devices.iter().filter_map(|(id, device)| Some((id.clone(), device.lesson(now)?)));
        Lessons { mains: self.mains.lesson(now), overdraws: overdraws.collect() }
    }

    pub fn learn(&mut self, now: Instant, lessons: Lessons) {
        self.mains.learn(now, lessons.mains);
        for (id, lesson) in &lessons.overdraws {
            self.devices.get_mut(id).into_iter().for_each(|device| device.learn(now, lesson));
        }
        self.reassess_all(now);
    }

    pub fn admit_outsider(&mut self, id: &AgentId) {
        self.budget.open(id.clone(), self.limits.shares(id), None);
    }

    pub fn dismiss(&mut self, now: Instant, id: &AgentId) {
        self.budget.close(id);
        self.set_programme(now, id, None);
    }

    /// Says whether any limit has changed.
    pub fn set_limits<'a>(&mut self, now: Now, wishes: impl Iterator<Item = &'a Wish>) -> bool {
        let mut is_news = false;
        for (limit, watts) in self.limits.at(now.wall, wishes).into_iter().enumerate() {
            is_news |= self.budget.limit(limit) != watts;
            self.budget.set_limit(limit, watts);
        }
        is_news
    }

    pub fn set_soft_limit(&mut self, watts: Option<Watts>) {
        self.budget.set_soft_limit(watts);
    }

    /// Says whether the state holds a new reading.
    pub fn hear_meter(&mut self, now: Now, state: &DeviceState, retained: bool) -> bool {
        let (budget, devices) = (&self.budget, &self.devices);
        let supplies = |limit: usize| {
            let mut sum = Supplies::default();
            for (id, device) in devices.iter().filter(|(_, device)| device.equipment().flow != Flow::Load) {
                let Some(share) = budget.booking(id).map(|booking| booking.shares()[limit]) else { continue };
                sum.booked += share.of(device.draw().low.min(Watts::ZERO));
                sum.unbooked += share.of(device.unbooked(now.steady));
            }
            sum
        };
        if !self.mains.hear(now, state, retained, supplies) {
            return false;
        }
        if let Some(total) = self.mains.trusted_total(now.steady) {
            self.unmetered = total - self.sum(now.steady, |device| device.is_measured(now.steady));
        }
        self.update_rests(now.steady);
        true
    }

    /// Says whether the evidence has changed.
    pub fn hear_device(&mut self, now: Now, id: &AgentId, state: &DeviceState, retained: bool) -> bool {
        let Some(device) = self.devices.get_mut(id) else { return false };
        let before = self.budget.booking(id).cloned();
        if let Some(setting) = state.setting {
            let serial = setting.grant.filter(|grant| grant.epoch == self.epoch).map(|grant| grant.serial);
            if !self.budget.hear_driver(now.steady, id, serial) {
                return false;
            }
        }
        device.hear(now, state, retained);
        self.reassess(now.steady, id);
        let told = |booking: &Booking| (booking.evidence(), booking.is_echoed(), booking.overdrawn_since());
        self.budget.booking(id).map(told) != before.as_ref().map(told)
    }

    pub fn set_programme(&mut self, now: Instant, id: &AgentId, watts: Option<Watts>) {
        self.devices.get_mut(id).into_iter().for_each(|device| device.set_programme(watts));
        self.reassess(now, id);
    }

    /// Gives the grants that the budget allows, and says which those are.
    pub fn grant(&mut self, now: Instant, grants: &[(&AgentId, Watts)]) -> Vec<bool> {
        let granted = |(id, _): &(&AgentId, Watts)| self.budget.booking(id).map(Booking::granted);
        let before: Vec<Option<Watts>> = grants.iter().map(granted).collect();
        let given = self.budget.grant(now, grants.iter().copied());
        for ((&(id, watts), before), _) in grants.iter().zip(before).zip(&given).filter(|(_, given)| **given) {
            if let Some((booking, before)) = self.budget.booking(id).zip(before).filter(|_| self.is_outsider(id)) {
                let (from, to) = (Draw::exactly(before), Draw::exactly(watts));
                // A test click books the most that it may draw, so its end frees nothing that a reading has not shown.
                let cause = if id.as_str() == super::clearance::ID { Cause::Presumed } else { Cause::Promised };
                self.mains.change_draw(now, booking.shares(), from, to, cause);
            }
            self.reassess(now, id);
        }
        given
    }

    /// Lets time pass for every booking: readings age, commands settle, grants run out.
    pub fn reassess_all(&mut self, now: Instant) {
        self.budget.expire(now);
        for (id, device) in &mut self.devices {
            assess(now, id, device, now < self.starting_until, &mut self.budget, &mut self.mains);
        }
        self.update_rests(now);
    }

    fn reassess(&mut self, now: Instant, id: &AgentId) {
        if let Some(device) = self.devices.get_mut(id) {
            assess(now, id, device, now < self.starting_until, &mut self.budget, &mut self.mains);
        }
        self.update_rests(now);
    }

    pub fn update_rests(&mut self, now: Instant) {
        for limit in 0..self.limits.list().len() {
            let mut rest = self.mains.rest(now, limit);
            // What a battery charges on its own account is in a reading, and in no assumption.
            let charging = |id: &AgentId| {
                let watts = self.devices.get(id)?.unbooked(now).max(Watts::ZERO);
                Some(self.budget.booking(id)?.shares()[limit].of(watts))
            };
            if rest.reading.is_none() {
                rest.most += self.batteries.iter().filter_map(charging).sum();
            }
            self.budget.set_rest(limit, rest);
        }
    }

    pub fn budget(&self) -> &Budget {
        &self.budget
    }

    pub fn mains(&self) -> &Mains {
        &self.mains
    }

    pub fn grant_id(&self, id: &AgentId) -> Option<GrantId> {
        self.budget.booking(id).map(|booking| GrantId { epoch: self.epoch, serial: booking.serial() })
    }

    pub fn epoch(&self) -> u32 {
        self.epoch
    }

    pub fn held(&self, id: &AgentId) -> Watts {
        self.budget.booking(id).map_or(Watts::ZERO, Booking::held)
    }

    pub fn is_outsider(&self, id: &AgentId) -> bool {
        !self.devices.contains_key(id)
    }

    pub fn outsiders(&self) -> usize {
        self.budget.bookings().count() - self.devices.len()
    }

    pub fn is_slow(&self, id: &AgentId) -> bool {
        self.devices.get(id).is_some_and(Device::is_slow)
    }

    pub fn is_awaited(&self, id: &AgentId) -> bool {
        self.budget.booking(id).is_some_and(|booking| booking.control() == Control::Awaited)
    }

    /// Until when some device may still be waited for.
    pub fn awaited_until(&self, now: Instant) -> Option<Instant> {
        Some(self.starting_until).filter(|&until| now < until && self.devices.keys().any(|id| self.is_awaited(id)))
    }

    /// What the devices that `counts` picks most likely draw together.
    fn sum(&self, now: Instant, counts: impl Fn(&Device) -> bool) -> Watts {
        let counted = self.devices.values().filter(|device| counts(device));
        counted.map(|device| device.draw().likely + device.unbooked(now)).sum()
    }

    /// The best guess at what passes through a limit now.
    pub fn flow(&self, now: Instant, limit: usize) -> Watts {
        self.mains.flow(now, limit).unwrap_or_else(|| self.mains.base(now, limit) + self.drawn_by_agents(now, limit))
    }

    pub fn drawn_by_agents(&self, now: Instant, limit: usize) -> Watts {
        let drawn = |(id, booking): (&AgentId, &Booking)| {
            let unbooked = self.devices.get(id).map_or(Watts::ZERO, |device| device.unbooked(now));
            booking.shares()[limit]
                .of(booking.evidence().map_or(booking.granted(), |evidence| evidence.draw) + unbooked)
        };
        self.budget.bookings().map(drawn).sum()
    }

    /// What the house draws without any agent, while that is known well enough to be learned from.
    pub fn base(&self, now: Instant) -> Option<Watts> {
        let is_known = match self.mains.sight(now) {
            Sight::Absent => true,
            Sight::Trusted => self.mains.trusted_total(now).is_some() && self.awaited_until(now).is_none(),
            Sight::Awaited | Sight::Blind => false,
        };
        is_known.then(|| self.mains.base(now, MAIN))
    }

    pub fn balance(&self, now: Instant) -> Option<Balance> {
        let of = |flow: Flow| move |device: &Device| device.equipment().flow == flow;
        let steered =
            |flow: Flow| self.devices.values().filter(move |device| of(flow)(device) && device.takes_any_power());
        let import_w = self.mains.flow(now, MAIN)?;
        Some(Balance {
            import_w,
            base_w: import_w - self.sum(now, |_| true),
            storage_w: self.sum(now, of(Flow::Storage)),
            storage_rating_w: steered(Flow::Storage).map(|device| device.equipment().rating).sum(),
            generation_w: -self.sum(now, of(Flow::Generator)),
            unmetered_w: self.unmetered,
            curtailable: steered(Flow::Generator).next().is_some(),
        })
    }
}

fn assess(now: Instant, id: &AgentId, device: &mut Device, is_starting: bool, budget: &mut Budget, mains: &mut Mains) {
    let Some(booking) = budget.booking(id) else { return };
    let before = device.draw();
    let (evidence, cause) = device.assess(now, booking, is_starting);
    mains.change_draw(now, booking.shares(), before, device.draw(), cause);
    budget.take_evidence(now, id, evidence);
}

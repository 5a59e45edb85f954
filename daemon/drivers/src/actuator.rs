//! A relay or a set-point, with what it is to do when nobody looks after it.

use mahas_protocol::device::{Equipment, Fallback, Flow};
use mahas_protocol::{AgentId, Context, Instant, Memory, Now, Watts};

use crate::device::Role;
use crate::handback::{Keeper, Original};
use crate::link::{DeviceLink, News};
use crate::orders::Order;
use crate::relay::Relay;
use crate::rest::Rest;
use crate::setpoint::{Goal, SetpointControl};
use crate::settings::Devices;
use crate::state::Outbox;
use crate::timing::first_after;

pub(crate) struct Switch {
    /// The index of its link.
    pub link: usize,
    pub relay: Relay,
    pub keeper: Keeper,
    pub rest: Rest,
    flow: Flow,
    restores: bool,
    /// What it was last told to be.
    wished: Option<bool>,
}

impl Switch {
    pub fn new(link: usize, id: &AgentId, devices: &Devices, equipment: Equipment) -> Self {
        Self {
            link,
            relay: Relay::new(equipment.rating, devices.fallback(equipment), devices.deadman(id)),
            keeper: Keeper::new(devices, Role::Switch),
            rest: Rest::default(),
            flow: equipment.flow,
            restores: devices.restores(),
            wished: None,
        }
    }

    pub fn recall(&mut self, now: Now, memory: &Memory, has_run: bool, link: &mut DeviceLink) {
        self.rest.recall(now, memory);
        self.keeper.recall(memory, has_run.then_some(Original::relay(false).value));
        self.follow_note(link);
    }

    /// A relay that never said how it was is left on, since its load has a thermostat or controller of its own.
    fn follow_note(&mut self, link: &mut DeviceLink) {
        if self.restores && self.keeper.has_taken_over() {
            let was_off = self.keeper.original() == Some(&Original::relay(false));
            if was_off && self.relay.fallback() == Fallback::On {
                let place = link.device.keys.place();
                log::info!("the switch {place:?} was found off, so a stop leaves it off; fallback = \"on\" would not");
            }
            self.relay.fall_to(if was_off { Fallback::Off } else { Fallback::On }, link);
        }
    }

    pub fn hear(&mut self, now: Now, link: &DeviceLink, news: &News) {
        self.relay.hear(now, link, news);
        if news.returned {
            self.rest.start_over(now.steady);
        }
        self.keeper.hear(news);
    }

    pub fn act(&mut self, now: Now, order: Order, link: &mut DeviceLink, outbox: &mut Outbox) {
        if let Order::Given(set) = order {
            self.rest.require(now, set.min_off_s);
        }
        self.relay.confirmed().into_iter().for_each(|on| self.rest.see(now, on));
        let now = now.steady;
        let found = self.relay.confirmed().filter(|_| !link.is_away(now)).map(Original::relay);
        self.keeper.look(now, link, found, !matches!(order, Order::Awaited), true);
        self.follow_note(link);
        let wish = match order {
            Order::Given(set) if self.flow == Flow::Storage => Some(set.power_w != Watts::ZERO),
            Order::Given(set) => Some(set.power_w > Watts::ZERO),
            Order::Lapsed => Some(self.relay.fallback() == Fallback::On),
            Order::Awaited => None,
        };
        let wish = wish.filter(|&on| {
            self.keeper.allows_commands() && (!on || self.rest.allows_start(now, self.relay.confirmed()))
        });
        self.wished = wish.or(self.wished);
        self.relay.act(now, wish, link, outbox);
    }

    pub fn next_deadline(&self, now: Instant, link: &DeviceLink) -> Option<Instant> {
        first_after(
            now,
            [self.relay.next_deadline(now, link), self.keeper.next_deadline(), self.rest.next_deadline(now)],
        )
    }

    /// A compressor that rests is left to the switch's own timer, if that is sure to hand it back.
    pub fn stop(&mut self, cx: &mut Context, link: &mut DeviceLink, outbox: &mut Outbox) {
        let waits = self.rest.is_resting(cx.now.steady) && self.relay.will_close_by_itself(link);
        let is_ours = !self.restores || self.keeper.has_taken_over();
        if is_ours && !waits && self.relay.fall_back(cx.now.steady, link, outbox) {
            self.rest.see(cx.now, self.relay.fallback() == Fallback::On);
            self.rest.save(cx);
        }
        let fallen = (!self.restores).then_some(self.relay.fallback() == Fallback::On);
        // Before its first order, it may still be as an earlier run left it.
        let last = self.wished.or(self.relay.reported);
        self.keeper.leave(cx, [last, fallen].map(|on| Some(Original::relay(on?).value)));
    }
}

pub(crate) struct Setpoint {
    /// The index of its link.
    pub link: usize,
    pub control: SetpointControl,
    pub keeper: Keeper,
    /// `None` if it is handed back.
    fallback: Option<Fallback>,
    has_asked: bool,
}

impl Setpoint {
    pub fn new(index: usize, link: &DeviceLink, id: &AgentId, devices: &Devices, equipment: Equipment) -> Self {
        // A battery that can run by itself is of more use so than held at 0 W.
        let is_released = equipment.flow == Flow::Storage && link.dialect.can_release();
        Self {
            link: index,
            control: SetpointControl::new(link, equipment, devices.deadman(id), devices.writes_per_day()),
            keeper: Keeper::new(devices, Role::Setpoint),
            fallback: (!devices.restores() && !is_released).then(|| devices.fallback(equipment)),
            has_asked: false,
        }
    }

    pub fn recall(&mut self, memory: &Memory, has_run: bool, link: &DeviceLink) {
        self.keeper.recall(memory, has_run.then(|| self.control.off_value(&link.device)));
    }

    pub fn start_over(&mut self) {
        self.control.start_over();
        self.has_asked = false;
    }

    pub fn hear(&mut self, now: Instant, link: &DeviceLink, news: &News) {
        self.control.hear(now, link, news);
        self.keeper.hear(news);
        self.has_asked &= !news.returned;
    }

    pub fn act(&mut self, now: Instant, order: Order, link: &mut DeviceLink, outbox: &mut Outbox) {
        // Noted as late as can be, since its number and its modes may come one by one.
        let is_due = !matches!(order, Order::Awaited) && !self.keeper.has_taken_over();
        let found = if is_due { self.control.as_found(link) } else { None };
        self.keeper.look(now, link, found, is_due, link.dialect.shows_setpoint());
        if !self.keeper.allows_commands() {
            if !self.keeper.has_taken_over() && !std::mem::replace(&mut self.has_asked, true) {
                outbox.later.extend(link.dialect.ask_setpoint());
            }
            return;
        }
        let goal = match order {
            Order::Awaited => return,
            Order::Given(set) => Goal::Follow(set),
            Order::Lapsed => self.fallback.map_or(Goal::HandBack(self.keeper.original()), Goal::Fall),
        };
        self.control.act(now, goal, link, outbox);
    }

    pub fn next_deadline(&self, now: Instant, link: &DeviceLink) -> Option<Instant> {
        first_after(now, [self.control.next_deadline(now, link), self.keeper.next_deadline()])
    }

    pub fn stop(&mut self, cx: &mut Context, link: &mut DeviceLink, outbox: &mut Outbox) {
        let last = self.control.last_value().or(self.control.as_found(link).map(|found| found.value));
        if self.fallback.is_some() || self.keeper.has_taken_over() {
            let goal = self.fallback.map_or(Goal::HandBack(self.keeper.original()), Goal::Fall);
            self.control.fall_back(cx.now.steady, goal, link, outbox);
        }
        self.keeper.leave(cx, [last, self.fallback.and(self.control.last_value())]);
    }
}

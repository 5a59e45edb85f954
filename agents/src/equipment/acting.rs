//! What an equipment agent does after each event: command its device, ask for attention, and say how it is.

use mahas_protocol::control::WishKind;
use mahas_protocol::device::DeviceSet;
use mahas_protocol::status::Status;
use mahas_protocol::{Context, Doing, InHours, Phrased, Topic, Watts};

use super::{Agent, Description, Reaction, doubts};
use crate::phrases::Reason;

impl Agent {
    /// Brings the models up to the time, before the event changes what they see.
    pub(super) fn catch_up(&mut self, cx: &mut Context) {
        let hours = (cx.now.steady - self.situation.now.steady).in_hours();
        self.situation.now = cx.now;
        self.situation.paced_cycle = self.relay.paced_cycle(cx.now.steady);
        if hours > 0.0 {
            self.behaviour.advance(&self.situation, hours);
            self.comparer.advance(cx, &self.situation, &self.behaviour.baseline(&self.situation, hours), hours);
            let duty = self.situation.draw().abs().as_f64() / self.situation.rating.as_f64();
            let renewed = self.situation.readings.advance(cx.now.steady, duty * hours);
            self.sense(&renewed);
        }
        if cx.now.steady >= self.grant.until {
            self.situation.granted = None;
        }
        if self.situation.expected_until.take_if(|until| *until <= cx.now.steady || !self.relay.is_on()).is_some() {
            self.ask_for_plan(cx);
            self.offer_again(cx);
        }
        if self.situation.overrides.expire(cx) {
            self.ask_for_plan(cx);
        }
    }

    pub(super) fn act(&mut self, cx: &mut Context) {
        let now = cx.now.steady;
        let situation = &self.situation;
        let mut reaction = Reaction {
            negotiate: false,
            replan: false,
            off_plan: false,
            save: false,
            progress: Vec::new(),
            alarms: &mut self.alarms,
        };
        self.behaviour.react(situation, &mut reaction);
        let Reaction { negotiate, replan, off_plan, save, progress, .. } = reaction;
        let switched = self.command(cx);
        if negotiate {
            self.ask_for_negotiation(cx);
        }
        if replan || off_plan && self.replanning_rate.admit(now) {
            self.ask_for_plan(cx);
        }
        if save || self.saving_rate.admit(now) {
            self.save(cx);
        }
        if self.habit_saving_rate.admit(now) {
            self.save_habit(cx);
        }
        self.report_progress(cx, progress);
        let (status, action, reason) = self.status();
        if switched {
            let (agent, power_w) = (self.situation.id.as_str(), self.commanded.map_or(0, |(set, _)| set.power_w.get()));
            log::info!(agent, power_w; "{agent}: {}: {}", status.action, status.reason);
        }
        if self.last_status.as_ref() != Some(&status) {
            // Only now, since most statuses are the same as the last.
            let mut phrases = self.alarms.phrases();
            phrases.add(action);
            phrases.add(reason);
            cx.retain(Topic::Status(self.situation.id.clone()), &Phrased { payload: &status, phrases });
            self.last_status = Some(status);
        }
    }

    pub(super) fn save(&self, cx: &mut Context) {
        self.behaviour.save(cx);
        self.comparer.save(cx);
    }

    pub(super) fn save_habit(&self, cx: &mut Context) {
        self.behaviour.habit().into_iter().for_each(|habit| habit.save(cx));
    }

    /// Sends the device's setting if it is new or due, and says whether that starts or stops it.
    fn command(&mut self, cx: &mut Context) -> bool {
        let now = cx.now.steady;
        let due = std::mem::take(&mut self.command_due);
        let Some(set) = self.behaviour.command(&self.situation) else {
            // The driver is now in charge, and what it does is no switching of ours.
            if let Some(setting) = self
                .situation
                .device
                .setting
                .filter(|setting| (setting.low_w > Watts::ZERO) == (setting.high_w > Watts::ZERO))
            {
                self.relay.adopt(setting.low_w > Watts::ZERO);
            }
            self.situation.running = self.relay.is_on();
            return false;
        };
        let same = |(last, at): &(DeviceSet, _)| *last == set && now - *at < self.rules.grant_life() / 2;
        if due || !self.commanded.as_ref().is_some_and(same) {
            let life = if self.situation.granted.is_some() { self.grant.until - now } else { self.rules.grant_life() };
            let valid_s = Some(life.as_secs().max(1) as u32);
            cx.publish(
                Topic::DeviceSet(self.situation.id.clone()),
                &DeviceSet { grant: self.grant.id, valid_s, min_off_s: self.relay.min_off_s(), ..set },
            );
            self.commanded = Some((set, now));
        }
        let switched = self.relay.set(cx.now, set.power_w > Watts::ZERO);
        self.situation.running = self.relay.is_on();
        switched.inspect(|switched| cx.save("relay", switched)).is_some()
    }

    fn status(&mut self) -> (Status, Doing, Reason) {
        let situation = &self.situation;
        doubts::raise(situation, &mut self.alarms);
        let Description { action, reason, satisfaction, level, unit, comfort, week } =
            self.behaviour.describe(situation);
        let (action, reason) = self.overruled(action, &reason).unwrap_or((action, reason));
        let status = Status {
            satisfaction: satisfaction.shown(),
            power_w: situation.net_draw(),
            action: action.to_string(),
            reason: reason.to_string(),
            level,
            unit,
            comfort,
            week,
            overrides: situation.overrides.list().to_vec(),
            alarms: self.alarms.list().to_vec(),
            ..Status::default()
        };
        (status, action, reason)
    }

    /// Why it is not doing as its kind would, if so: another action, and the reason.
    fn overruled(&self, action: Doing, reason: &Reason) -> Option<(Doing, Reason)> {
        let situation = &self.situation;
        let (now, home) = (situation.now, &situation.home);
        let until = || situation.overrides.until(WishKind::Manual).map(|until| home.time_of_day(until));
        if situation.device.is_offline() {
            return Some((Doing::Unreachable, Reason::DeviceOffline));
        }
        if situation.running {
            let by_hand = until().filter(|_| situation.manual() == Some(true)).map(|until| Reason::OnByHand { until });
            let turned_down = || self.grant.lacks_power().then(|| Reason::TurnedDown { reason: reason.clone().into() });
            return by_hand.or_else(turned_down).map(|reason| (action, reason));
        }
        if situation.manual() == Some(false) {
            return until().map(|until| (Doing::Off, Reason::OffByHand { until }));
        }
        let resting = self.relay.resting_until(now.steady, self.is_wished());
        let resting = resting.map(|end| move || home.time_of_day((now + (end - now.steady)).wall));
        if self.is_shed {
            return Some((Doing::Waiting, resting.map_or(Reason::Shed, |until| Reason::ShedUntil { until: until() })));
        }
        if self.wanted > Watts::ZERO {
            let reason = self.grant.reason.clone().map_or(Reason::AskedForPower, |why| Reason::Refused { why });
            return Some((Doing::Waiting, reason));
        }
        let until = resting?;
        let wants = self.behaviour.offer(situation).options.first().is_some_and(|best| best.power_w > Watts::ZERO);
        (wants || situation.manual() == Some(true)).then(|| (Doing::Waiting, Reason::Resting { until: until() }))
    }
}

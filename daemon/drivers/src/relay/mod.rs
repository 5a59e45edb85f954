//! An on/off device: gets commands confirmed, keeps the dead-man timer wound, and knows what the load may be drawing.

mod in_flight;
mod load;

use std::time::Duration;

use mahas_protocol::device::{Fallback, Press, Setting};
use mahas_protocol::{AlarmKind, Alarms, Instant, Now, Watts};

use self::in_flight::InFlight;
use self::load::Load;
use crate::dialect::Timer;
use crate::link::{DeviceLink, News};
use crate::phrases::{Advice, DeviceAlert};
use crate::report::Cause;
use crate::state::Outbox;
use crate::timing::{Backoff, PATIENCE, ROUND_TRIP, first_after};

/// How long a press stands by itself, so that the agent can get a grant for it.
const PRESS_GRACE: Duration = Duration::from_secs(5);
/// A change this soon after a device connects is its state at power-on.
const STARTING: Duration = Duration::from_secs(5);
/// How long a relay stays open after its own protection opened it.
const COOLING: Duration = Duration::from_secs(600);
/// The share of its time after which a timer on a fast clock may end.
const FAST_CLOCK: f64 = 0.95;

pub(crate) struct Relay {
    rating: Watts,
    falls_on: bool,
    deadman: Duration,
    /// The last word from the device, whatever its age.
    pub reported: Option<bool>,
    /// The state that it is in and, as far as our commands go, will stay in.
    confirmed: Option<bool>,
    in_flight: InFlight,
    /// The command that is being repeated until it is answered.
    attempt: Option<(bool, Backoff)>,
    asking: Option<Backoff>,
    /// When we last sent the command that starts the timer.
    wound_at: Option<Instant>,
    /// The timer may not be running, so it is wound without waiting for its turn.
    unwound: bool,
    /// If the relay is on, its timer runs.
    guarded: bool,
    /// The earliest that its timer may run out. Only a wind that the device has shown moves this.
    runs_out_from: Option<Instant>,
    may_have_run_out: bool,
    /// A timer may be left that has no more purpose.
    untidy: bool,
    pub press: Option<Press>,
    held_until: Option<Instant>,
    starting_until: Instant,
    cooling_until: Option<Instant>,
    load: Load,
    /// Why the last command failed, where the device or its connection says.
    refusal: Option<String>,
}

impl Relay {
    pub fn new(rating: Watts, fallback: Fallback, deadman: Duration) -> Self {
        Self {
            rating,
            falls_on: fallback == Fallback::On,
            deadman,
            reported: None,
            confirmed: None,
            in_flight: InFlight::default(),
            attempt: None,
            asking: None,
            wound_at: None,
            unwound: true,
            guarded: false,
            runs_out_from: None,
            may_have_run_out: false,
            untidy: true,
            press: None,
            held_until: None,
            starting_until: Instant::START,
            cooling_until: None,
            load: Load::default(),
            refusal: None,
        }
    }

    /// We or the device have been away, so anything may have happened.
    pub fn start_over(&mut self, link: &DeviceLink) {
        // One that reports only changes may already have said all that it will.
        if link.dialect.answers() {
            self.confirmed = None;
        }
        self.load.measured = false;
        self.attempt = None;
        self.asking = None;
        self.unwound = true;
        self.guarded = false;
        self.untidy = true;
    }

    /// It went out of reach while off, and is taken to be so until it answers.
    pub fn assume_off(&mut self, now: Instant, link: &mut DeviceLink) {
        self.confirmed = Some(false);
        self.starting_until = now + PATIENCE;
        if link.dialect.answers() {
            link.await_answer(now);
        }
    }

    pub fn confirmed(&self) -> Option<bool> {
        self.confirmed
    }

    pub fn fallback(&self) -> Fallback {
        if self.falls_on { Fallback::On } else { Fallback::Off }
    }

    pub fn fall_to(&mut self, fallback: Fallback, link: &mut DeviceLink) {
        if fallback != self.fallback() {
            (self.falls_on, self.unwound, self.wound_at, self.runs_out_from) = (!self.falls_on, true, None, None);
            link.dialect.fall_to(link.device.contact_fallback(fallback));
        }
    }

    pub fn will_close_by_itself(&self, link: &DeviceLink) -> bool {
        self.falls_on && self.is_off() && self.wound_at.is_some() && link.dialect.timer() == Timer::Trusted
    }

    pub fn is_off(&self) -> bool {
        self.confirmed == Some(false)
    }

    pub fn end_hold(&mut self) {
        self.held_until = None;
    }

    pub fn hear(&mut self, now: Now, link: &DeviceLink, news: &News) {
        let report = &news.report;
        if news.returned {
            self.start_over(link);
            self.starting_until = now.steady + STARTING;
        }
        if let Some(verdict) = report.verdict.clone() {
            self.refusal = verdict.err();
        }
        if report.cause == Some(Cause::Protection) && !report.cached {
            self.cooling_until.get_or_insert(now.steady + COOLING);
        }
        match report.on {
            // Where only changes are reported, the retained state is the present one.
            Some(on) if !report.cached || !link.dialect.answers() => self.hear_state(now, on, news),
            Some(on) if self.confirmed.is_none() => self.reported = Some(on),
            _ => {}
        }
        self.guarded |= report.timer_wound && !report.cached && self.confirmed == Some(true);
        if report.timer_wound && !report.cached {
            self.runs_out_from = Some(now.steady + (self.deadman * 5 / 6).saturating_sub(ROUND_TRIP));
        }
    }

    fn hear_state(&mut self, now: Now, on: bool, news: &News) {
        let moved = self.reported.replace(on) == Some(!on);
        if moved {
            self.load.switched(now.steady);
        }
        if on && self.wound_at.is_none_or(|at| now.steady - at > self.deadman) {
            self.guarded = false;
        }
        if !self.in_flight.settles(now.steady, on) {
            self.confirmed = self.confirmed.filter(|&state| state == on);
            return;
        }
        if self.confirmed.is_none() && self.attempt.is_some_and(|(wanted, _)| wanted != on) {
            return;
        }
        if self.confirmed == Some(!on) {
            self.moved_unasked(now, on, news);
        } else if self.confirmed.is_none() && !self.load.measured {
            self.load.ask_at = self.load.ask_at.or(Some(now.steady));
        }
        self.confirmed = Some(on);
        self.attempt.take_if(|(wanted, _)| *wanted == on);
        self.guarded |= !on;
    }

    fn moved_unasked(&mut self, now: Now, on: bool, news: &News) {
        let by_timer = on == self.falls_on && self.may_have_run_out;
        let by_itself = news.report.cause.is_some() || now.steady < self.starting_until;
        let by_protection = !on && self.cooling_until.is_some();
        if !(by_timer || by_itself || by_protection || news.report.cached) {
            self.press = Some(Press { at: now.wall, on });
            self.held_until = Some(now.steady + PRESS_GRACE);
            self.cooling_until = None;
        }
        self.attempt = None;
        self.unwound = true;
        self.guarded = false;
    }

    /// Takes a new measurement, from the relay itself or from a meter beside it.
    pub fn measure(&mut self, now: Instant, watts: Watts) {
        self.load.measure(now, watts, self.confirmed, self.rating);
    }

    pub fn forget_reading(&mut self) {
        self.load.forget_reading();
    }

    /// Whether to ask for a reading now, because the relay has moved or the last one was in doubt.
    pub fn take_question(&mut self, now: Instant) -> bool {
        self.confirmed.is_some() && self.load.ask_at.take_if(|at| *at <= now).is_some()
    }

    /// The last reading dates from before the relay opened.
    pub fn has_outdated_reading(&self) -> bool {
        self.is_off() && self.load.has_switched() && !self.load.measured
    }

    pub fn may_draw(&self) -> bool {
        self.setting().high_w > Watts::ZERO
    }

    /// Without a wish, the relay stays as it is found.
    pub fn act(&mut self, now: Instant, wish: Option<bool>, link: &mut DeviceLink, outbox: &mut Outbox) {
        self.held_until.take_if(|until| *until <= now);
        self.cooling_until.take_if(|until| *until <= now);
        self.load.age(now, self.confirmed);
        let away = link.is_away(now);
        if away {
            self.reckon_unreachable(now);
        } else if !link.dialect.answers() {
            self.believe_silence(now);
        }
        if self.confirmed == Some(self.falls_on) || link.dialect.timer() == Timer::Failing {
            self.runs_out_from = None;
        }
        self.may_have_run_out = self.runs_out_from.is_some_and(|from| from <= now);
        let target = wish.or(self.confirmed).map(|on| on && self.cooling_until.is_none());
        match target.filter(|&on| self.held_until.is_none() && !(on && away)) {
            Some(on) => self.drive(now, on, link, outbox),
            None => self.attempt = None,
        }
        self.ask(now, link, outbox);
    }

    fn reckon_unreachable(&mut self, now: Instant) {
        if self.off_by().is_some_and(|at| at <= now) && !self.is_off() {
            self.confirmed = Some(false);
            self.reported = Some(false);
            self.attempt = None;
            self.load.switched(now);
        } else if self.falls_on || self.confirmed == Some(true) {
            self.confirmed = None;
            self.load.measured = false;
        }
    }

    /// When its own timer must have opened it.
    fn off_by(&self) -> Option<Instant> {
        self.wound_at.filter(|_| self.guarded && !self.falls_on).map(|at| at + self.deadman + ROUND_TRIP)
    }

    /// A device that reports only changes says nothing when told to be what it already is.
    fn believe_silence(&mut self, now: Instant) {
        let Some((on, backoff)) = self.attempt else { return };
        if self.reported == Some(on) && now - backoff.began >= ROUND_TRIP && self.in_flight.until(now, !on).is_none() {
            self.confirmed = Some(on);
            self.attempt = None;
        }
    }

    fn drive(&mut self, now: Instant, on: bool, link: &mut DeviceLink, outbox: &mut Outbox) {
        let timed = on != self.falls_on && link.dialect.timer() != Timer::None;
        let there = self.confirmed == Some(on);
        self.attempt.take_if(|(wanted, _)| *wanted != on);
        let wind = timed && (self.unwound || self.wind_at().is_some_and(|at| at <= now));
        if self.attempt.is_none() && there && !wind {
            if on == self.falls_on && !link.is_away(now) && std::mem::take(&mut self.untidy) {
                outbox.later.extend(link.dialect.cancel_timer());
            }
            return;
        }
        let (_, backoff) = self.attempt.get_or_insert((on, Backoff::new(now)));
        if !backoff.take(now) {
            return;
        }
        // Answers count again from the moment that the opposite command can no longer arrive.
        backoff.next = backoff.next.min(self.in_flight.until(now, !on).unwrap_or(backoff.next));
        if there && !link.dialect.answers() {
            self.attempt = None;
        } else {
            self.in_flight.sent(now, on);
        }
        self.command(now, on, timed, link, outbox);
    }

    fn command(&mut self, now: Instant, on: bool, timed: bool, link: &mut DeviceLink, outbox: &mut Outbox) {
        if self.confirmed != Some(on) {
            self.confirmed = None;
            self.load.measured = false;
        }
        if on {
            self.guarded &= link.dialect.timer() == Timer::Trusted;
        }
        (if on { &mut outbox.later } else { &mut outbox.urgent })
            .extend(link.dialect.switch(now, on != link.device.invert));
        if timed {
            self.wound_at = Some(now);
            self.untidy = true;
            // A report of the state may be a routine one, so it does not prove that the command arrived.
            let proof = link.dialect.ask_timer();
            if proof.is_none() || self.runs_out_from.is_none() {
                self.runs_out_from = Some(now + self.deadman.mul_f64(FAST_CLOCK));
            }
            outbox.later.extend(proof);
        }
        self.unwound = !timed;
        if link.dialect.answers() {
            link.await_answer(now);
        }
    }

    fn wind_at(&self) -> Option<Instant> {
        let period = if self.may_have_run_out { PATIENCE } else { self.deadman };
        self.wound_at.filter(|_| !self.unwound).map(|at| at + period.min(self.deadman / 3))
    }

    /// Asks for the state while it is unknown, or while that is the only way to hear from the device again.
    fn ask(&mut self, now: Instant, link: &mut DeviceLink, outbox: &mut Outbox) {
        let in_the_dark = self.confirmed.is_none() || link.silent_from().is_some();
        if !in_the_dark || self.attempt.is_some() || link.said_offline() || !link.dialect.answers() {
            self.asking = None;
        } else if self.asking.get_or_insert(Backoff::new(now)).take(now) {
            outbox.later.extend(link.dialect.ask_state());
            link.await_answer(now);
        }
    }

    /// Sends the fallback, whatever the relay is thought to be: there will be no second try. Says whether it did.
    pub fn fall_back(&mut self, now: Instant, link: &mut DeviceLink, outbox: &mut Outbox) -> bool {
        let may = !self.falls_on || !(link.said_offline() || self.cooling_until.is_some());
        if may {
            self.command(now, self.falls_on, false, link, outbox);
        }
        may
    }

    pub fn setting(&self) -> Setting {
        let most = self.load.excess().unwrap_or(self.rating).max(self.load.stuck.unwrap_or_default());
        let (low_w, high_w) = match self.confirmed {
            Some(true) => (self.rating, most),
            Some(false) if !(self.falls_on && self.may_have_run_out) => {
                (Watts::ZERO, self.load.stuck.unwrap_or_default())
            }
            _ => (Watts::ZERO, most),
        };
        Setting { low_w, high_w, measured: self.confirmed.is_some() && self.load.measured, ..Setting::default() }
    }

    pub fn next_deadline(&self, now: Instant, link: &DeviceLink) -> Option<Instant> {
        let backoff = self.attempt.map(|(_, backoff)| backoff);
        let times = [
            backoff.map(|backoff| backoff.next),
            backoff.map(|backoff| backoff.began + PATIENCE),
            self.asking.map(|backoff| backoff.next),
            self.wind_at(),
            self.off_by().filter(|_| link.is_away(now)),
            self.runs_out_from,
            self.held_until,
            self.cooling_until,
            self.load.ask_at,
            link.silent_from(),
        ];
        first_after(now, times)
    }

    /// The state that it has long been told to take, although it can be reached.
    pub fn ignores(&self, now: Instant, link: &DeviceLink) -> Option<bool> {
        self.attempt.filter(|(_, backoff)| now - backoff.began >= PATIENCE && !link.is_away(now)).map(|(on, _)| on)
    }

    pub fn raise_alarms(&self, now: Instant, link: &DeviceLink, alarms: &mut Alarms) {
        let ignored = self.ignores(now, link);
        alarms.raise_while(AlarmKind::CommandUnconfirmed, ignored.is_some(), || {
            let cause = self.refusal.clone().map_or(Advice::MaybeLocked, |words| Advice::Quoted { words });
            if ignored == Some(true) {
                DeviceAlert::NotConfirmedOn { cause }
            } else {
                DeviceAlert::NotConfirmedOff { cause }
            }
        });
        // A blocked heat pump still runs its pump and its controller.
        alarms.raise_while(AlarmKind::RelayStuck, self.load.stuck.is_some() && !link.device.invert, || {
            DeviceAlert::RelayStuck { power: self.load.stuck.unwrap_or_default() }
        });
        alarms.raise_while(AlarmKind::AboveRating, self.load.lasting_excess().is_some(), || DeviceAlert::AboveRating {
            power: self.load.lasting_excess().unwrap_or_default(),
            rating: self.rating,
        });
        alarms.raise_while(AlarmKind::ProtectionTripped, self.cooling_until.is_some(), || {
            DeviceAlert::ProtectionTripped { minutes: COOLING.as_secs() / 60 }
        });
        alarms.raise_while(AlarmKind::NoDeadmanTimer, link.dialect.timer() == Timer::Failing, || {
            DeviceAlert::NoDeadmanTimer
        });
    }
}

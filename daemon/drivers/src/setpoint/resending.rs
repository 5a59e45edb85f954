//! When the present command is sent again.

use std::time::Duration;

use mahas_protocol::{Instant, Watts};

use super::SLEEPING_VALVE;
use super::command::Command;
use crate::device::{Device, TimerChoice};
use crate::link::DeviceLink;
use crate::timing::Backoff;

/// Inverters drop a set-point that is not repeated, commonly after a minute.
const KEEP_ALIVE: Duration = Duration::from_secs(45);
/// A command that nothing bears out is repeated after this long, and then ever more rarely.
const FIRST_REPEAT: Duration = Duration::from_secs(45);
pub(super) const REPEAT_GROWTH: u32 = 3;
pub(super) const RAREST_REPEAT: Duration = Duration::from_secs(3600);
/// A thermostat keeps its set-point, and each message to a radiator valve costs battery.
const REPEAT_TEMPERATURE: Duration = Duration::from_secs(6 * 3600);
/// A reading this soon after a command was probably taken before it.
const IN_TRANSIT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Resend {
    Now,
    WithBackoff,
}

pub(super) struct Resending {
    /// How often the set-point must be repeated to stay in force, whatever the device shows.
    keep_alive: Option<Duration>,
    sent_at: Instant,
    /// When to repeat a command that nothing bears out, and the wait before that.
    repeat: Option<(Instant, Duration)>,
    /// It may have lost its set-point, or does not follow it.
    resend: Option<Resend>,
    retry: Backoff,
}

impl Resending {
    pub fn new(device: &Device, deadman: Duration) -> Self {
        let watchdog = if device.takes_degrees() { deadman / 3 } else { KEEP_ALIVE.min(deadman / 3) };
        Self {
            keep_alive: (device.timer == Some(TimerChoice::Device)).then_some(watchdog),
            sent_at: Instant::START,
            repeat: None,
            resend: None,
            retry: Backoff::new(Instant::START),
        }
    }

    /// `is_blind` says that the device does not show its set-point.
    pub fn begin_command(&mut self, now: Instant, told: Command, device: &Device, is_blind: bool, settle: Duration) {
        let wait = match is_blind {
            false if device.takes_temperature() && told.span.high > Watts::ZERO => SLEEPING_VALVE,
            false => settle,
            true if device.takes_degrees() => REPEAT_TEMPERATURE,
            true => FIRST_REPEAT,
        };
        self.retry = Backoff::new(now);
        self.repeat_after(now, wait);
    }

    pub fn note_sent(&mut self, now: Instant) {
        (self.sent_at, self.resend) = (now, None);
    }

    /// Whether a load's reading can show the last command.
    pub fn has_arrived(&self, now: Instant) -> bool {
        now - self.sent_at >= IN_TRANSIT
    }

    /// The same for a thermostat, which may be asleep if it has missed the first try.
    pub fn has_reached_thermostat(&self, now: Instant, settle: Duration) -> bool {
        now - self.sent_at >= if self.sent_at == self.retry.began { settle } else { SLEEPING_VALVE }
    }

    pub fn resend_now(&mut self) {
        self.resend = Some(Resend::Now);
    }

    pub fn start_retrying(&mut self) {
        self.resend.get_or_insert(Resend::WithBackoff);
    }

    pub fn stop_retrying(&mut self) {
        self.resend.take_if(|resend| *resend == Resend::WithBackoff);
    }

    /// Whether a resend is due, which uses up a retry. `is_owners` says that the device has confirmed its hand-back.
    pub fn take_resend(&mut self, now: Instant, is_owners: bool) -> bool {
        match self.resend {
            Some(Resend::Now) => !is_owners,
            Some(Resend::WithBackoff) => self.retry.take(now),
            None => false,
        }
    }

    pub fn repeat_after(&mut self, now: Instant, wait: Duration) {
        self.repeat_at(now + wait, wait);
    }

    /// Later waits grow from `wait`.
    pub fn repeat_at(&mut self, at: Instant, wait: Duration) {
        self.repeat = Some((at, wait));
    }

    /// Whether a repeat is due, which sets the time of the next.
    pub fn take_repeat(&mut self, now: Instant, keeps_pace: bool) -> bool {
        let Some((_, wait)) = self.repeat.filter(|&(at, _)| at <= now) else { return false };
        self.repeat_after(now, if keeps_pace { wait } else { (wait * REPEAT_GROWTH).min(RAREST_REPEAT) });
        true
    }

    pub fn keep_alive_at(&self, link: &DeviceLink, is_inverter: bool) -> Option<Instant> {
        let period = link.dialect.keep_alive().or(self.keep_alive).or(is_inverter.then_some(KEEP_ALIVE));
        period.map(|period| self.sent_at + period)
    }

    pub fn next_repeat(&self) -> Option<Instant> {
        self.repeat.map(|(at, _)| at)
    }

    pub fn next_retry(&self) -> Option<Instant> {
        self.resend.map(|_| self.retry.next)
    }
}

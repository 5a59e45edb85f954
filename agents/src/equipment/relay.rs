//! Spares relays and compressors: minimum on and off times, and a least mean length of the cycle.

use std::time::Duration;

use mahas_protocol::device::Switched;
use mahas_protocol::emergency::{PowerOption, Proposal};
use mahas_protocol::{Instant, Now, Satisfaction, Watts};

use super::Traits;
use crate::CommonSettings;
use crate::precedence::Precedence;
use crate::rate::Rate;

/// Starts that a quiet spell saves up for a busy one.
const SAVED_STARTS: u32 = 16;
/// Those that it has to begin with.
const FIRST_STARTS: u32 = 3;
/// The share of the mean cycle to aim for with no starts saved up.
const SLOWEST_PACE: f64 = 1.15;
/// The same with all saved up.
const FASTEST_PACE: f64 = 0.6;
/// After a restart it stays as it is until the first plan has come.
const AWAITING_PLAN: Duration = Duration::from_secs(10);
/// A little over one, so that the first starts do not lift a day's count above the cycle's.
const CYCLES_PER_START: f64 = 1.05;

pub struct Relay {
    min_on: Duration,
    min_off: Duration,
    /// Its times hold even against a stop or a power cut. A plain heater would only lose warmth by that.
    is_delicate: bool,
    pub cycle: Duration,
    on: bool,
    /// Until when it stays as it is, for its own sake.
    locked_until: Instant,
    /// Until when it does not yield to others, so that taking turns makes whole cycles.
    turn_until: Instant,
    last_off: Option<Instant>,
    starts: Rate,
    /// The driver's last word on when the relay moved.
    heard: Option<Switched>,
    /// Until when the driver keeps it open, whatever it is told.
    held_until: Instant,
}

impl Relay {
    pub fn new(traits: &Traits, settings: &CommonSettings) -> Self {
        let set =
            |seconds: Option<u32>, default| seconds.map_or(default, |seconds| Duration::from_secs(seconds.into()));
        let cycle = set(settings.cycle_s, traits.cycle);
        Self {
            min_on: set(settings.min_on_s, traits.min_on),
            min_off: set(settings.min_off_s, traits.min_off),
            is_delicate: traits.min_off >= Traits::COMPRESSOR.min_off
                || settings.min_off_s.or(settings.min_on_s).is_some(),
            cycle,
            heard: None,
            held_until: Instant::START,
            on: false,
            locked_until: Instant::START,
            turn_until: Instant::START,
            last_off: None,
            starts: Rate::new(cycle.mul_f64(CYCLES_PER_START), SAVED_STARTS),
        }
    }

    pub fn recall(&mut self, now: Now, last: Option<Switched>) {
        (FIRST_STARTS..SAVED_STARTS).for_each(|_| self.starts.record(now.steady));
        let Some(last) = last else { return };
        self.on = last.on;
        let lock = if last.on { self.min_on } else { self.min_off };
        self.locked_until = now.steady + lock.saturating_sub(now.age_of(last.at)).max(lock.min(AWAITING_PLAN));
    }

    /// The cycle to aim for now. Short cycles keep a room steadier, so starts that were saved up are spent on them.
    pub fn paced_cycle(&self, now: Instant) -> Duration {
        let share = SLOWEST_PACE + (FASTEST_PACE - SLOWEST_PACE) * self.starts.spare_share(now);
        if self.is_delicate { self.cycle } else { self.cycle.mul_f64(share) }
    }

    pub fn is_on(&self) -> bool {
        self.on
    }

    /// Takes the state in which the device was found, which is no switching.
    pub fn adopt(&mut self, on: bool) {
        if std::mem::replace(&mut self.on, on) != on {
            self.locked_until = Instant::START;
        }
    }

    /// The rest that the driver is to see to.
    pub fn min_off_s(&self) -> Option<u32> {
        u32::try_from(self.min_off.as_secs()).ok().filter(|&seconds| self.is_delicate && seconds > 0)
    }

    /// Takes a switching that was not ours, as by a stop or a timer. A start against a grant is the grant's to settle.
    pub fn follow(&mut self, now: Now, switched: Option<Switched>, has_grant: bool) {
        let Some(switched) = switched.filter(|&switched| self.heard.replace(switched) != Some(switched)) else {
            return;
        };
        if switched.on != self.on && !(switched.on && has_grant) {
            let lock = if switched.on { self.min_on } else { self.min_off };
            (self.on, self.locked_until) = (switched.on, now.steady + lock.saturating_sub(now.age_of(switched.at)));
            self.held_until = if switched.on { Instant::START } else { self.locked_until };
        }
    }

    /// Returns what to remember if this is a switching.
    pub fn set(&mut self, now: Now, on: bool) -> Option<Switched> {
        let on = on && now.steady >= self.held_until;
        if std::mem::replace(&mut self.on, on) == on {
            return None;
        }
        if on {
            self.starts.record(now.steady);
            self.locked_until = now.steady + self.min_on;
            self.turn_until = self.last_off.map_or(now.steady + self.cycle / 2, |off| off + self.cycle);
        } else {
            self.locked_until = now.steady + self.min_off;
            self.last_off = Some(now.steady);
        }
        Some(Switched { on, at: now.wall })
    }

    /// When it may next switch on, if that is not now. The owner's own wish waits only for the minimum off time.
    pub fn resting_until(&self, now: Instant, wished: bool) -> Option<Instant> {
        let from = if wished { self.locked_until } else { self.locked_until.max(self.starts.allowed_from()) };
        (!self.on && now < from).then_some(from)
    }

    pub fn is_locked_on(&self, now: Instant) -> bool {
        self.on && now < self.locked_until
    }

    /// Takes out of an offer what would wear the relay. `least` is the least power at which it counts as on.
    pub fn spare(&self, now: Instant, offer: &mut Proposal, least: Watts, wished: bool) {
        if self.resting_until(now, wished).is_some() {
            offer.options.retain(|option| option.power_w <= Watts::ZERO);
        }
        let wants_on = offer.options.iter().any(|option| option.power_w > Watts::ZERO);
        let locked = self.is_locked_on(now) && (wants_on || !wished);
        if locked && !wants_on {
            let as_it_is = offer.options.first().map_or(Satisfaction::FULL, |option| option.satisfaction);
            offer.options.insert(0, PowerOption::new(least, as_it_is));
        }
        if locked {
            Precedence::Safety.claim(offer);
        } else if self.on && wants_on && now < self.turn_until {
            Precedence::Turn.claim(offer);
        }
    }
}

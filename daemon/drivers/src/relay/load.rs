//! What the power readings say about the load behind a relay.

use std::time::Duration;

use mahas_protocol::{Instant, Watts};

/// Plugs average over a second or two, so a reading this soon after a change may still show the time before.
const METER_LAG: Duration = Duration::from_secs(4);
const SECOND_LOOK: Duration = Duration::from_secs(5);
/// Mains voltage alone moves a heater's power by this much.
const CLEARLY_MORE: f64 = 1.1;
/// Less than this through an open relay is the meter's own offset.
const LEAK: Watts = Watts::new(25);
/// A machine that a contact has blocked still runs its pump and its controller: this share of its rating, or the most.
const STANDBY_SHARE: f64 = 0.06;
const MOST_STANDBY: Watts = Watts::new(200);

/// A motor's start is over within this time.
const LONGEST_SURGE: Duration = Duration::from_secs(10);
/// An excess that keeps a load from running is never measured again, so it is forgotten after this long.
const EXCESS_HOLDS: Duration = Duration::from_secs(6 * 3600);

/// A draw clearly above the rating.
#[derive(Clone, Copy, Debug)]
struct Excess {
    watts: Watts,
    since: Instant,
    seen_at: Instant,
    is_lasting: bool,
}

#[derive(Debug, Default)]
pub(super) struct Load {
    /// The last reading was taken in the present state.
    pub measured: bool,
    excess: Option<Excess>,
    /// When a run last ended in a surge. If the next begins with one, it is how the load works.
    surged_at: Option<Instant>,
    /// What it draws although the relay says that it is open.
    pub stuck: Option<Watts>,
    switched_at: Option<Instant>,
    pub ask_at: Option<Instant>,
}

impl Load {
    pub fn switched(&mut self, now: Instant) {
        self.measured = false;
        self.switched_at = Some(now);
        self.ask_at = Some(now);
    }

    pub fn has_switched(&self) -> bool {
        self.switched_at.is_some()
    }

    pub fn excess(&self) -> Option<Watts> {
        self.excess.map(|excess| excess.watts)
    }

    pub fn lasting_excess(&self) -> Option<Watts> {
        self.excess.filter(|excess| excess.is_lasting).map(|excess| excess.watts)
    }

    /// A surge ends with its run.
    pub fn age(&mut self, now: Instant, on: Option<bool>) {
        if self.excess.take_if(|excess| !excess.is_lasting && on == Some(false)).is_some() {
            self.surged_at = Some(now);
        }
        self.excess.take_if(|excess| now - excess.seen_at >= EXCESS_HOLDS);
    }

    pub fn forget_reading(&mut self) {
        (self.measured, self.stuck) = (false, None);
        self.excess.take_if(|excess| !excess.is_lasting);
    }

    fn note_excess(&mut self, now: Instant, watts: Watts, rating: Watts) {
        if watts <= rating.scaled(CLEARLY_MORE) + LEAK {
            // A reading from before the relay closed says nothing of the load.
            if watts > LEAK {
                (self.excess, self.surged_at) = (None, None);
            }
            self.excess.take_if(|excess| !excess.is_lasting);
            return;
        }
        let since = self.excess.map_or(now, |excess| excess.since);
        let has_recurred = self.surged_at.is_some_and(|at| now - at < EXCESS_HOLDS);
        let is_lasting = has_recurred || now - since >= LONGEST_SURGE;
        self.excess = Some(Excess { watts, since, seen_at: now, is_lasting });
    }

    pub fn measure(&mut self, now: Instant, watts: Watts, on: Option<bool>, rating: Watts) {
        if on != Some(false) {
            self.note_excess(now, watts, rating);
        }
        let Some(on) = on else { return };
        let as_expected =
            if on { watts > Watts::ZERO } else { watts <= rating.scaled(STANDBY_SHARE).clamp(LEAK, MOST_STANDBY) };
        let early = self.switched_at.filter(|&at| now - at < METER_LAG);
        if let Some(at) = early.filter(|_| !as_expected) {
            self.measured = false;
            self.ask_at = Some(at + SECOND_LOOK);
            return;
        }
        self.measured = true;
        self.ask_at = self.excess.filter(|excess| !excess.is_lasting).map(|excess| excess.since + LONGEST_SURGE);
        if !on {
            self.stuck = (!as_expected).then_some(watts);
        }
    }
}

//! Switches a charger between one phase and three. The booking covers all three either way.

use std::time::Duration;

use mahas_protocol::Instant;
use mahas_protocol::device::Phases;

use super::resending::{RAREST_REPEAT, REPEAT_GROWTH};

#[derive(Debug, Default)]
pub(super) struct PhaseSwitch {
    pub told: Option<Phases>,
    /// As in [`Report::phase_setting`](crate::report::Report::phase_setting).
    pub shown: Option<u8>,
    /// While the charger shows something else: when to tell it again, the wait before that, and whether it has been.
    repeat: Option<(Instant, Duration, bool)>,
}

impl PhaseSwitch {
    /// Whether `wanted` is to be sent now.
    pub fn tell(&mut self, now: Instant, wanted: Option<Phases>, settle: Duration) -> bool {
        let is_new = std::mem::replace(&mut self.told, wanted) != wanted;
        let count = wanted.map(|phases| if phases == Phases::One { 1 } else { 3 });
        if wanted.is_none() || self.shown == count && !(is_new && self.repeat.is_some()) {
            self.repeat = None;
            return false;
        }
        match self.repeat.filter(|_| !is_new) {
            // One that never shows its phases is told once.
            _ if self.shown.is_none() && !is_new => return false,
            None => self.repeat = Some((now + settle, settle, false)),
            Some((at, wait, _)) if at <= now => {
                let wait = (wait * REPEAT_GROWTH).min(RAREST_REPEAT);
                self.repeat = Some((now + wait, wait, true));
            }
            Some(_) => return false,
        }
        true
    }

    pub fn may_be_single(&self) -> bool {
        self.told == Some(Phases::One) || self.told.is_some() && self.shown.is_some_and(|count| count != 3)
    }

    pub fn is_refused(&self) -> bool {
        self.repeat.is_some_and(|(_, _, is_repeated)| is_repeated)
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.repeat.map(|(at, ..)| at)
    }
}

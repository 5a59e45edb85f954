//! Wills that wait out their delay, in case their client comes straight back.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use crate::hub::{Sender, SessionId};
use crate::message::Message;

/// Enough to ride out a reconnection. The house must not go on for longer believing that a device is there.
pub(crate) const LONGEST_WILL_DELAY: Duration = Duration::from_secs(10);

pub(crate) struct DelayedWill {
    pub due: Instant,
    pub sender: Sender,
    pub message: Message,
}

/// At most one for each offline session.
#[derive(Default)]
pub(crate) struct DelayedWills {
    waiting: Vec<DelayedWill>,
    /// Wakes whoever sleeps until [`Self::next_due`].
    pub added: Arc<Notify>,
}

impl DelayedWills {
    pub fn add(&mut self, will: DelayedWill) {
        self.waiting.push(will);
        self.added.notify_one();
    }

    pub fn cancel(&mut self, session: SessionId) {
        self.waiting.retain(|will| will.sender.session != session);
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.waiting.iter().map(|will| will.due).min()
    }

    pub fn take(&mut self, wanted: impl Fn(&DelayedWill) -> bool) -> Vec<DelayedWill> {
        self.waiting.extract_if(.., |will| wanted(will)).collect()
    }
}

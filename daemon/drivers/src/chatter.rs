//! Thins out the states of a driver whose devices flood it. Only readings wait, and the highest and the last go out.

use std::time::Duration;

use mahas_protocol::device::{DeviceState, Setting};
use mahas_protocol::{Instant, Watts};

use crate::flood::CLEAR_RISE;

/// The longest that a reading is held back.
const WINDOW: Duration = Duration::from_millis(100);
/// All of an agent's devices together, answering at once, stay within this many states.
const MOST_IN_WINDOW: u32 = 48;

#[derive(Default)]
pub(crate) struct Chatter {
    ends: Instant,
    passed: u32,
    highest_passed: Option<Watts>,
    /// The one with the highest power, while any is held back.
    held: Option<Box<DeviceState>>,
}

impl Chatter {
    /// Whether a new state waits for the end of the window. Without a `published` one to stand in for it, it does not.
    pub fn holds_back(&mut self, now: Instant, state: &DeviceState, published: Option<&DeviceState>) -> bool {
        if now >= self.ends {
            (self.ends, self.passed, self.highest_passed) = (now + WINDOW, 0, None);
        }
        let rises = state.power_w > self.highest_passed.map(|watts| watts + CLEAR_RISE);
        if self.passed < MOST_IN_WINDOW || rises || published.is_none_or(|last| is_more_than_a_reading(last, state)) {
            (self.passed, self.highest_passed) = (self.passed + 1, self.highest_passed.max(state.power_w));
            return false;
        }
        if self.held.as_ref().is_none_or(|held| state.power_w > held.power_w) {
            self.held = Some(Box::new(state.clone()));
        }
        true
    }

    /// What has to go out before a state that has passed.
    pub fn take_higher_than(&mut self, state: &DeviceState) -> Option<Box<DeviceState>> {
        self.held.take().filter(|held| held.power_w > state.power_w)
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.held.as_ref().map(|_| self.ends)
    }
}

/// The span of a load that is above its rating follows each reading, and so does the text of its alarm.
fn is_more_than_a_reading(before: &DeviceState, after: &DeviceState) -> bool {
    let facts = |state: &DeviceState| {
        let setting = state.setting.map(|setting| Setting { low_w: Watts::ZERO, high_w: Watts::ZERO, ..setting });
        (state.online, state.on, state.button, state.switched, setting, state.alarms.len())
    };
    let has_moved = |(old, new): (Setting, Setting)| {
        (new.low_w - old.low_w).abs().max((new.high_w - old.high_w).abs()) > CLEAR_RISE
    };
    facts(before) != facts(after) || before.setting.zip(after.setting).is_some_and(has_moved)
}

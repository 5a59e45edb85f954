//! Keeps each metering window under the peak that the plan chose, and the month's record on disk.

use std::time::Duration;

use jiff::Timestamp;
use mahas_protocol::status::PeakStanding;
use mahas_protocol::{Context, Kwh, Memory, Watts};

use super::peak::PeakTracker;
use crate::rate::Rate;

pub const KEY: &str = "peak";
/// A crash then loses little of a metering window.
const SAVE_EVERY: Duration = Duration::from_mins(1);

pub struct PeakShaving {
    tracker: PeakTracker,
    planned: Option<Watts>,
    saving_rate: Rate,
}

impl PeakShaving {
    pub fn new(tracker: PeakTracker) -> Self {
        Self { tracker, planned: None, saving_rate: Rate::new(SAVE_EVERY, 1) }
    }

    pub fn recall(&mut self, memory: &Memory) {
        self.tracker.record = memory.get(KEY).unwrap_or_default();
    }

    pub fn save(&self, cx: &mut Context) {
        cx.save(KEY, &self.tracker.record);
    }

    pub fn on_plan(&mut self, peak: Option<Watts>) {
        self.planned = peak;
    }

    pub fn on_reading(&mut self, cx: &mut Context, import: Watts, counter: Option<Kwh>) {
        self.tracker.on_reading(cx.now.wall, import, counter);
        if self.saving_rate.admit(cx.now.steady) {
            self.save(cx);
        }
    }

    /// The import that keeps this metering window under its target.
    pub fn allowance(&self, now: Timestamp, base: Watts) -> Option<Watts> {
        let target = self.tracker.target(now, self.planned?)?;
        Some(self.tracker.allowed(now, target, base))
    }

    pub fn standing(&self, now: Timestamp) -> PeakStanding {
        self.tracker.standing(now, self.planned)
    }

    pub fn paid(&self, now: Timestamp) -> Watts {
        self.tracker.paid(now)
    }
}

//! For equipment that cannot be scheduled: learns when it usually draws, so that the plan leaves room for it.

use mahas_protocol::anticipation::Slot;
use mahas_protocol::{Context, Memory, Watts};

use super::Situation;
use crate::learning::profile::Profile;

const KEY: &str = "habit";

#[derive(Debug, Default)]
pub struct Habit(Profile);

impl Habit {
    pub fn recall(&mut self, memory: &Memory) {
        self.0 = memory.get(KEY).unwrap_or_default();
    }

    pub(super) fn save(&self, cx: &mut Context) {
        cx.save(KEY, &self.0);
    }

    pub fn observe(&mut self, situation: &Situation, hours: f64, power: Watts) {
        self.0.add(&situation.home.timezone, situation.now.wall, hours, power.kw());
    }

    /// `unseen` stands in for times of day that it has not seen yet.
    pub fn expected(&self, situation: &Situation, slots: &[Slot], unseen: Watts) -> Vec<Watts> {
        let usual = |slot: &Slot| self.0.mean_over(&situation.home.timezone, slot.start, slot.end);
        slots.iter().map(|slot| usual(slot).map_or(unseen, Watts::from_kw)).collect()
    }
}

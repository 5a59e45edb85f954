//! What a plan shows cannot be met, and the ways out that the owner can be offered ahead of time.

use std::time::Duration;

use mahas_planner::Share;
use mahas_protocol::anticipation::{Proposal, Slot, Store};
use mahas_protocol::emergency::{Constraint, WayOut};
use mahas_protocol::{AgentId, Fixed, Home, InHours, Kelvin, Phrased, Satisfaction, Watts, hours_between};

use crate::equipment::FLAT_OUT;
use crate::phrases::Unmet;
use crate::questions::{by_relaxing, constraint, trouble};

/// A store that is on its way at full power and there within this time, as after a boost, needs no answer.
const CATCHING_UP_TIME: Duration = Duration::from_mins(90);
/// Discomfort further ahead rests on too many guesses to trouble the owner with.
const WARNING_TIME: Duration = Duration::from_hours(24);
/// Nobody would settle for a level further from the band than this.
const MOST_BEARABLE_K: Kelvin = Kelvin(10.0);

pub struct Foresight<'a> {
    pub home: &'a Home,
    pub slots: &'a [Slot],
    pub agent: &'a AgentId,
    pub proposal: &'a Proposal,
    pub share: &'a Share,
    /// Whether the agent takes the `relax` control.
    pub relaxable: bool,
}

impl Foresight<'_> {
    pub fn constraint(&self) -> Option<Phrased<Constraint>> {
        match &self.proposal.store {
            Some(store) => self.missed_goal(store).or_else(|| self.discomfort(store)),
            None => self.unplaced(),
        }
    }

    pub(super) fn unmet(
        &self,
        slot: usize,
        satisfaction: Satisfaction,
        problem: Unmet,
        ways_out: Vec<Phrased<WayOut>>,
    ) -> Option<Phrased<Constraint>> {
        Some(constraint(self.agent, satisfaction, Some(self.slots[slot].start), trouble(problem, ways_out)))
    }

    /// Only where power could help: a room that the sun overheats is not the heater's to mend.
    fn discomfort(&self, store: &Store) -> Option<Phrased<Constraint>> {
        let (comfort, effect) = (store.comfort.as_ref()?, store.flows.first()?.effect.first()?);
        let level = |slot: usize| self.share.level[slot];
        let lacking = |&slot: &usize| {
            let band = comfort.at(slot);
            if effect.at(slot) > 0.0 { level(slot) <= band.too_low } else { level(slot) >= band.too_high }
        };
        let near =
            self.slots.partition_point(|slot| hours_between(self.slots[0].start, slot.start) < WARNING_TIME.in_hours());
        let bad: Vec<usize> = (0..near).filter(lacking).collect();
        let (first, last) = (*bad.first()?, *bad.last()?);
        let flat_out =
            |slot: usize| self.share.power[slot] >= store.flows[0].power_w.at(slot).scaled(FLAT_OUT).max(Watts::new(1));
        if hours_between(self.slots[0].start, self.slots[last].end) <= CATCHING_UP_TIME.in_hours()
            && (0..=last).all(flat_out)
        {
            return None;
        }
        let worst = bad
            .into_iter()
            .max_by(|&a, &b| comfort.at(a).shortfall(level(a)).total_cmp(&comfort.at(b).shortfall(level(b))))?;
        let band = comfort.at(worst);
        let (too_cold, unit, clock) =
            (level(worst) < band.low, store.unit.clone(), self.home.time_of_day(self.slots[worst].end));
        let wanted = if too_cold { band.low } else { band.high };
        let problem = Unmet::Foreseen { level: Fixed(level(worst)), wanted: Fixed(wanted), unit, clock };
        let hours = hours_between(self.slots[0].start, self.slots[last].end).ceil();
        let by_k = (wanted - level(worst)).abs();
        let way_out =
            (self.relaxable && by_k <= MOST_BEARABLE_K.0).then(|| by_relaxing(self.agent, by_k, too_cold, hours));
        self.unmet(first, band.satisfaction(level(worst)), problem, way_out.into_iter().collect())
    }
}

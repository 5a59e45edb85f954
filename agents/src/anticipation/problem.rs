//! Puts the proposals of a round, the limits and the base load together for the solver.

use std::collections::BTreeSet;

use mahas_planner::{Circuit, Offer, Problem, Shape};
use mahas_protocol::anticipation::{Proposal, Slot, Store};
use mahas_protocol::{AgentId, Money, Watts, hours_between};

use super::packing::Packing;
use super::peak::peak_charge;
use super::{Planner, Round};
use crate::resource::limits::MAIN;

/// The indices of the options that count at an attempted satisfaction.
pub fn counted(proposal: &Proposal, attempted: f64) -> Vec<usize> {
    let best = proposal.options.iter().map(|option| option.satisfaction.get()).fold(f64::NEG_INFINITY, f64::max);
    let counts = |&index: &usize| {
        proposal.complete || attempted <= 0.0 || proposal.options[index].satisfaction.get() >= attempted.min(best)
    };
    (0..proposal.options.len()).filter(counts).collect()
}

impl Planner {
    /// Its offers are the round's proposals in order, and then their other stores.
    pub(super) fn problem(&self, round: &Round) -> Problem {
        let slots = &round.slots;
        let limits: Vec<Vec<Watts>> = slots.iter().map(|slot| self.limits_in(slot)).collect();
        let highest = |limit: usize| limits.iter().map(|limits| limits[limit]).max().unwrap_or_default();
        let ahead = |slot: usize| hours_between(slots[0].start, slots[slot].start);
        let firsts = round.proposals.iter().map(|(id, proposal)| (id, proposal, 0, self.shape(round, proposal)));
        let others = round.proposals.iter().flat_map(|(id, proposal)| {
            (1..).zip(&proposal.other_stores).map(move |(number, store)| (id, proposal, number, shape_of(store)))
        });
        let (mut offers, mut weights) = (Vec::new(), Vec::new());
        for (id, proposal, number, shape) in firsts.chain(others) {
            let worth = proposal.worth.unwrap_or(self.home.euro());
            offers.push(Offer { shape, worth, previous: self.previous(id, number, slots) });
            weights.push(self.limits.weights(id));
        }
        let base = self.base_loads.of_house(slots, highest(MAIN));
        let of_house = packing(&offers, &vec![1.0; offers.len()], slots.len());
        let usable = |slot: usize| {
            let (limit, spread) = (limits[slot][MAIN], self.base_loads.spread(&slots[slot]));
            limit - of_house.caution(limit - base[slot], spread, ahead(slot))
        };
        let circuit = |limit: usize| {
            let base = self.base_loads.of_circuit(&self.limits.list()[limit].name, slots, highest(limit));
            let weights: Vec<f64> = weights.iter().map(|weights| weights[limit]).collect();
            let packing = packing(&offers, &weights, slots.len());
            let room = limits.iter().zip(base).map(|(limits, base)| packing.fillable(limits[limit] - base)).collect();
            Circuit { room, weights }
        };
        let tariff = self.grid.peak.as_ref().zip(self.grid_status.supply.as_ref());
        let peak = tariff.and_then(|(settings, supply)| peak_charge(settings, supply, &self.home.timezone, slots));
        Problem {
            import_limit: (0..slots.len()).map(usable).collect(),
            export_limit: self.grid.export_limit_w,
            circuits: (1..self.limits.list().len()).map(circuit).collect(),
            peak,
            offers,
            cent: Money(self.home.euro().0 / 100.0),
            slots: slots.clone(),
            base,
        }
    }

    pub(super) fn limits_in(&self, slot: &Slot) -> Vec<Watts> {
        let wishes = self.grid_status.overrides.iter().filter(|kept| slot.start < kept.until).map(|kept| &kept.wish);
        self.limits.at(slot.middle(), wishes)
    }

    fn shape(&self, round: &Round, proposal: &Proposal) -> Shape {
        match (&proposal.store, proposal.options.first()) {
            (Some(store), _) => shape_of(store),
            (None, None) => Shape::Fixed(Vec::new()),
            (None, Some(first)) if proposal.must_run => Shape::Fixed(first.power_w.clone()),
            (None, Some(_)) => {
                let counted = counted(proposal, self.rules.attempted(round.round));
                Shape::OneOf(counted.into_iter().map(|index| proposal.options[index].clone()).collect())
            }
        }
    }

    /// What the last plan chose in these slots for an agent's offer.
    fn previous(&self, id: &AgentId, number: usize, slots: &[Slot]) -> Vec<Watts> {
        let chosen = self.plan.as_ref().zip(self.chosen.get(id).and_then(|offers| offers.get(number)));
        let Some((plan, power)) = chosen else { return Vec::new() };
        let during = |slot: &Slot| power.get(plan.slots.partition_point(|old| old.end <= slot.middle())).copied();
        slots.iter().map_while(during).collect()
    }
}

fn shape_of(store: &Store) -> Shape {
    Shape::Store(Box::new(store.clone()))
}

/// The relays among the offers, each with the weight that it has under a limit.
fn packing(offers: &[Offer], weights: &[f64], slots: usize) -> Packing {
    let (mut ratings, mut machines) = (Vec::new(), BTreeSet::new());
    for (offer, &weight) in offers.iter().zip(weights) {
        let Shape::Store(store) = &offer.shape else { continue };
        for flow in &store.flows {
            let most = (0..slots).map(|slot| flow.power_w.at(slot)).max().unwrap_or_default().scaled(weight);
            if most <= Watts::ZERO {
                continue;
            }
            // Anything that takes variable power fills the gaps that relays leave.
            if !flow.on_off {
                return Packing::new(&[]);
            }
            // Flows that share a machine are one relay.
            if flow.machine.as_ref().is_none_or(|machine| machines.insert(machine)) {
                ratings.push(most);
            }
        }
    }
    Packing::new(&ratings)
}

//! A mixture's Newton step. Its shares meet only in their sum, so there is a closed form.

use std::ops::Range;

use super::algebra::{add_scaled, dot};
use super::block::{Block, Entry, Span, Structure};
use super::response::Lanes;
use super::variables::{Room, Variables};
use crate::programme::{Mixture, Profile, Programme};

/// Added to each share's curvature, in cents. A chosen option has next to none, and its response would be the small
/// difference of two huge numbers. This only shortens steps, and does not move the optimum.
const DAMPING_CENTS: f64 = 1e-5;
/// The lane for the sum of the shares. Each of the others serves one option at a time, from its first slot to its last.
const SUM_LANE: usize = 0;

struct Share {
    profile: Profile,
    lane: usize,
}

struct Shares {
    shares: Vec<Share>,
    compliance: Vec<f64>,
    total_compliance: f64,
    /// A balance and the weight there.
    members: Vec<(usize, f64)>,
    lanes: usize,
    /// From the first slot of any option to the last.
    window: Range<usize>,
    damping: f64,
}

pub fn block(programme: &Programme, mixture: &Mixture, members: Vec<(usize, f64)>) -> Block {
    let count = mixture.options.len();
    let room = Room { variables: count, with_cost: count, bounds: count };
    let (mut variables, mut entries) = (Variables::new(programme.cent, 1.0, room), Vec::new());
    // The shares' sum is fixed, so only the differences in cost matter.
    let cheapest = mixture.options.iter().map(|option| option.cost).fold(f64::INFINITY, f64::min);
    for option in &mixture.options {
        let variable = variables.add(1.0 / count as f64, option.cost - cheapest, 0.0);
        variables.bound(variable, -1.0, 0.0, 0.0, 0.0);
    }
    // In this order neighbours seldom share a variable or a row, so no sum waits for the one before.
    for offset in 0..mixture.options.iter().map(|option| option.values.len()).max().unwrap_or(0) {
        for &(balance, weight) in &members {
            entries.extend(mixture.options.iter().enumerate().filter_map(|(variable, option)| {
                let row = (option.first + offset) * programme.balances.len() + balance;
                Some(Entry { variable: variable as u32, row: row as u32, weight: weight * option.values.get(offset)? })
            }));
        }
    }

    let share = |option: &Profile| Share { profile: option.clone(), lane: SUM_LANE };
    let mut shares: Vec<Share> = mixture.options.iter().map(share).collect();
    let mut lasting: Vec<&mut Share> = shares.iter_mut().filter(|share| share.profile.values.len() > 1).collect();
    lasting.sort_by_key(|share| share.profile.first);
    // By lane: the last slot of the option in it.
    let mut taken_until = vec![usize::MAX];
    for Share { profile, lane } in lasting {
        *lane = taken_until.iter().position(|&last| last <= profile.first).unwrap_or(taken_until.len());
        taken_until.resize(taken_until.len().max(*lane + 1), 0);
        taken_until[*lane] = profile.first + profile.values.len() - 1;
    }
    let windows = mixture.options.iter().map(|option| option.first..option.first + option.values.len());
    let window = windows.filter(|window| !window.is_empty()).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
    let structure = Box::new(Shares {
        shares,
        compliance: vec![0.0; count],
        total_compliance: 0.0,
        members,
        lanes: taken_until.len(),
        window: window.unwrap_or_default(),
        damping: DAMPING_CENTS * programme.cent,
    });
    Block::new(structure, variables, entries)
}

impl Structure for Shares {
    fn span(&self) -> Span {
        Span { lanes: self.lanes, coupled: 0, slots: self.window.clone() }
    }

    fn factor(&mut self, curvature: &[f64]) {
        self.compliance.iter_mut().zip(curvature).for_each(|(own, curvature)| *own = 1.0 / (curvature + self.damping));
        self.total_compliance = self.compliance.iter().sum();
    }

    fn solve(&self, gradient: &[f64], step: &mut [f64]) {
        let mean = dot(&self.compliance, gradient) / self.total_compliance;
        for ((step, compliance), gradient) in step.iter_mut().zip(&self.compliance).zip(gradient) {
            *step = compliance * (mean - gradient);
        }
        // What rounding left would move the shares' sum off 1 for good.
        let drift = step.iter().sum::<f64>() / self.total_compliance;
        add_scaled(step, -drift, &self.compliance);
    }

    fn respond(&self, _: &[Entry], mut lanes: Lanes) {
        // By slot, weighted by compliance: the sum of the options' values, and of their squares.
        let mut moments = vec![(0.0, 0.0); self.window.end];
        for (Share { profile, lane }, compliance) in self.shares.iter().zip(&self.compliance) {
            for (slot, value) in profile.slots() {
                moments[slot].0 += compliance * value;
                moments[slot].1 += compliance * value * value;
                let (begun, goes_on) = (slot > profile.first, slot + 1 < profile.first + profile.values.len());
                if begun && goes_on {
                    lanes.keep(slot, *lane);
                }
                for &(balance, weight) in &self.members {
                    if begun {
                        lanes.add_output(slot, balance, *lane, weight * value);
                    }
                    if goes_on {
                        lanes.add_input(slot, balance, *lane, weight * compliance * value);
                    }
                }
            }
        }
        for (slot, (sum, squares)) in moments.into_iter().enumerate().skip(self.window.start) {
            let mean = sum / self.total_compliance;
            lanes.keep(slot, SUM_LANE);
            for &(balance, weight) in &self.members {
                lanes.add_output(slot, balance, SUM_LANE, weight * sum);
                lanes.add_input(slot, balance, SUM_LANE, -weight * mean);
                for &(other, other_weight) in &self.members {
                    lanes.add_direct(slot, balance, other, weight * other_weight * (squares - mean * sum));
                }
            }
        }
    }
}

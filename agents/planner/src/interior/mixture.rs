//! A mixture's Newton step. Its shares meet only in their sum, so there is a closed form.

use super::algebra::{add_scaled, dot};
use super::block::{Block, Entry, Structure};
use super::response::Lanes;
use super::variables::Variables;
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
    slots: usize,
    damping: f64,
}

pub fn block(programme: &Programme, mixture: &Mixture, members: Vec<(usize, f64)>) -> Block {
    let count = mixture.options.len();
    let (mut variables, mut entries) = (Variables::new(programme.cent, 1.0, count, count), Vec::new());
    // The shares' sum is fixed, so only the differences in cost matter.
    let cheapest = mixture.options.iter().map(|option| option.cost).fold(f64::INFINITY, f64::min);
    for option in &mixture.options {
        let variable = variables.add(1.0 / count as f64, option.cost - cheapest, 0.0);
        variables.bound(variable, -1.0, 0.0, 0.0, 0.0);
        for ((slot, value), (balance, weight)) in option.slots().flat_map(|at| members.iter().map(move |of| (at, of))) {
            let row = slot * programme.balances.len() + balance;
            entries.push(Entry { variable: variable as u32, row: row as u32, weight: weight * value });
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
    let structure = Box::new(Shares {
        shares,
        compliance: vec![0.0; count],
        total_compliance: 0.0,
        members,
        lanes: taken_until.len(),
        slots: programme.slots,
        damping: DAMPING_CENTS * programme.cent,
    });
    Block::new(structure, variables, entries)
}

impl Structure for Shares {
    fn lanes(&self) -> (usize, usize) {
        (self.lanes, 0)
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

    fn respond(&self, _: &[Entry], lanes: &mut Lanes) {
        // By slot, weighted by compliance: the sum of the options' values, and of their squares.
        let mut moments = vec![(0.0, 0.0); self.slots];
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
        let window = moments.iter().rposition(|&(_, squares)| squares > 0.0).map_or(0, |last| last + 1);
        for (slot, (sum, squares)) in
            moments.into_iter().enumerate().take(window).skip_while(|(_, (_, squares))| *squares == 0.0)
        {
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

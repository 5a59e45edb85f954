//! A part of the programme that meets the others only in the balances.

use std::ops::Range;

use super::pair::Pair;
use super::response::Lanes;
use super::variables::{Distance, Reach, Target, Variables};

/// A block whose predictor gets less far than this knows little about the curve ahead, and heeds it in proportion.
const TRUSTED_LENGTH: f64 = 0.5;
/// One whose predictor gets nowhere is held to so many times more barrier, or it would cut the next step short too.
const STUCK_BARRIER: f64 = 3.0;
/// How often a block is recentred before the others must be heard. That is cheap, but takes the prices as given.
const MOST_TRIES: usize = 4;

/// The equations among a block's own variables.
pub trait Structure: Send {
    fn span(&self) -> Span;

    fn factor(&mut self, curvature: &[f64]);

    /// The step that minimises the quadratic model, among those that keep the equations.
    fn solve(&self, gradient: &[f64], step: &mut [f64]);

    /// Says how that step's part in the balances falls with their prices.
    fn respond(&self, entries: &[Entry], lanes: Lanes);
}

/// The room that a block takes in a response.
pub struct Span {
    /// How many numbers carry the effect of a price in one slot on to later ones.
    pub lanes: usize,
    /// How many of them, from the first, act on one another.
    pub coupled: usize,
    /// Outside these it leaves them alone.
    pub slots: Range<usize>,
}

/// A variable's part in a balance in one slot. Rows go by slot, then by balance.
pub struct Entry {
    pub variable: u32,
    pub row: u32,
    pub weight: f64,
}

/// Each method does all that can be done before the other blocks must be heard, while this one is in the cache.
pub struct Block {
    structure: Box<dyn Structure>,
    pub variables: Variables,
    entries: Vec<Entry>,
    gradient: Vec<f64>,
    step: Vec<f64>,
    /// How much of that step its own bounds allow.
    length: f64,
    /// From before the last recentring, or empty if that left this block alone.
    pulls: Vec<Pair>,
}

impl Block {
    pub fn new(structure: Box<dyn Structure>, variables: Variables, entries: Vec<Entry>) -> Self {
        let [gradient, step] = [(); 2].map(|()| vec![0.0; variables.values.len()]);
        Self { structure, variables, entries, gradient, step, length: 0.0, pulls: Vec::new() }
    }

    /// Goes `length` along the last step, and finds the predictor's for unchanged `prices`.
    pub fn advance(&mut self, length: f64, prices: &[f64], scratch: &mut Vec<f64>) -> Distance {
        scratch.resize(self.step.len(), 0.0);
        let distance = self.variables.advance(&self.step, length, &mut self.gradient, scratch);
        charge(&self.entries, prices, &mut self.gradient);
        self.structure.factor(scratch);
        self.structure.solve(&self.gradient, &mut self.step);
        distance
    }

    /// Finds the corrector's step for unchanged prices, by how far its own bounds let the predictor go.
    pub fn correct(&mut self, barrier: f64) {
        let trust = (self.length / TRUSTED_LENGTH).min(1.0);
        let barrier = barrier * (1.0 + STUCK_BARRIER * (1.0 - self.length).max(0.0).powi(3));
        self.variables.correct(&self.step, &mut self.gradient, barrier, trust);
        self.structure.solve(&self.gradient, &mut self.step);
    }

    /// Finds the step again for this change of prices.
    pub fn follow(&mut self, price_step: &[f64], scratch: &mut Vec<f64>) -> Reach {
        scratch.clone_from(&self.gradient);
        charge(&self.entries, price_step, scratch);
        self.structure.solve(scratch, &mut self.step);
        let reach = self.variables.reach(&self.step);
        self.length = reach.length;
        reach
    }

    pub fn is_short_of(&self, length: f64) -> bool {
        self.length < length
    }

    /// If its step falls short of `target`, seeks a longer one for the same prices, and adds the change to `rows`.
    pub fn recentre(&mut self, target: Target, price_step: &[f64], rows: &mut [f64], scratch: &mut Vec<f64>) {
        self.pulls.clear();
        if !self.is_short_of(target.length) {
            return;
        }
        self.pulls.extend(self.variables.pulls());
        sum_rows(&self.entries, -1.0, &self.step, rows);
        for _ in 0..MOST_TRIES {
            self.variables.recentre(&self.step, &mut self.gradient, target);
            let before = self.length;
            self.follow(price_step, scratch);
            if self.length <= before || !self.is_short_of(target.length) {
                break;
            }
        }
        self.add_step_to(rows);
    }

    /// Takes back the last [`Self::recentre`]. The step must then be found again.
    pub fn restore(&mut self, prices: &[f64]) {
        if !self.pulls.is_empty() {
            self.variables.restore(&self.pulls, &mut self.gradient);
            charge(&self.entries, prices, &mut self.gradient);
        }
    }

    pub fn span(&self) -> Span {
        self.structure.span()
    }

    pub fn respond(&self, lanes: Lanes) {
        self.structure.respond(&self.entries, lanes);
    }

    pub fn add_values_to(&self, rows: &mut [f64]) {
        sum_rows(&self.entries, 1.0, &self.variables.values, rows);
    }

    pub fn add_step_to(&self, rows: &mut [f64]) {
        sum_rows(&self.entries, 1.0, &self.step, rows);
    }
}

#[inline]
fn sum_rows(entries: &[Entry], sign: f64, values: &[f64], rows: &mut [f64]) {
    entries.iter().for_each(|entry| rows[entry.row as usize] += sign * entry.weight * values[entry.variable as usize]);
}

fn charge(entries: &[Entry], prices: &[f64], gradient: &mut [f64]) {
    entries.iter().for_each(|entry| gradient[entry.variable as usize] += entry.weight * prices[entry.row as usize]);
}

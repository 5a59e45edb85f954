//! A part of the programme that meets the others only in the balances.

use super::response::Lanes;
use super::variables::{Distance, Reach, Variables};

/// The equations among a block's own variables.
pub trait Structure: Send {
    /// How many numbers carry the effect of a price in one slot on to later ones, and how many of them, from the
    /// first, act on one another.
    fn lanes(&self) -> (usize, usize);

    fn factor(&mut self, curvature: &[f64]);

    /// The step that minimises the quadratic model, among those that keep the equations.
    fn solve(&self, gradient: &[f64], step: &mut [f64]);

    /// Says how that step's part in the balances falls with their prices.
    fn respond(&self, entries: &[Entry], lanes: &mut Lanes);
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
    /// In the order of the variables.
    entries: Vec<Entry>,
    gradient: Vec<f64>,
    step: Vec<f64>,
}

impl Block {
    pub fn new(structure: Box<dyn Structure>, variables: Variables, entries: Vec<Entry>) -> Self {
        let [gradient, step] = [(); 2].map(|()| vec![0.0; variables.values.len()]);
        Self { structure, variables, entries, gradient, step }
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

    /// Finds the corrector's step for unchanged prices.
    pub fn correct(&mut self, barrier: f64, trust: f64) {
        self.variables.correct(&self.step, &mut self.gradient, barrier, trust);
        self.structure.solve(&self.gradient, &mut self.step);
    }

    /// Finds the step again for this change of prices. `length` is as far as other blocks can go.
    pub fn follow(&mut self, price_step: &[f64], length: f64, scratch: &mut Vec<f64>) -> Reach {
        scratch.clone_from(&self.gradient);
        charge(&self.entries, price_step, scratch);
        self.structure.solve(scratch, &mut self.step);
        self.variables.follow(&self.step, length)
    }

    pub fn lanes(&self) -> (usize, usize) {
        self.structure.lanes()
    }

    pub fn respond(&self, lanes: &mut Lanes) {
        self.structure.respond(&self.entries, lanes);
    }

    pub fn add_values_to(&self, rows: &mut [f64]) {
        sum_rows(&self.entries, &self.variables.values, rows);
    }

    pub fn add_step_to(&self, rows: &mut [f64]) {
        sum_rows(&self.entries, &self.step, rows);
    }
}

fn sum_rows(entries: &[Entry], values: &[f64], rows: &mut [f64]) {
    entries.iter().for_each(|entry| rows[entry.row as usize] += entry.weight * values[entry.variable as usize]);
}

fn charge(entries: &[Entry], prices: &[f64], gradient: &mut [f64]) {
    entries.iter().for_each(|entry| gradient[entry.variable as usize] += entry.weight * prices[entry.row as usize]);
}

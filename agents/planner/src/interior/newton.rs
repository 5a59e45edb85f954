//! One Newton step. Each block finds its own for given prices; the prices are those that then settle the balances.

use std::iter::Sum;

use super::algebra::add_scaled;
use super::block::Block;
use super::schur::{BLOCKS_AT_ONCE, DenseSum, Schur};
use super::threads::in_parallel;
use super::variables::{Distance, Reach, Target, Variables};
use super::{chain, mixture};
use crate::programme::{Member, Point, Programme};

/// With fewer, starting and awaiting the thread takes what it saves. So a home is planned on one.
const BLOCKS_PER_THREAD: usize = 250;
/// As many as a small board has cores.
const MOST_THREADS: usize = 4;
/// The balances of a larger site may be off by more in proportion: still far less than rounding each store to watts.
const BLOCKS_PER_HOME: f64 = 20.0;

/// The blocks that one thread works on, and their sums.
struct Group {
    blocks: Vec<Block>,
    /// By row: their part in the balances, and the change that their steps make to it.
    values: Vec<f64>,
    steps: Vec<f64>,
    response: Option<DenseSum>,
    scratch: Vec<f64>,
}

impl Group {
    fn advance(&mut self, length: f64, prices: &[f64]) -> Distance {
        self.values.fill(0.0);
        self.steps.fill(0.0);
        self.response.iter_mut().for_each(DenseSum::clear);
        let advance_few = |blocks: &mut [Block]| {
            let advance_one = |block: &mut Block| {
                let distance = block.advance(length, prices, &mut self.scratch);
                block.add_values_to(&mut self.values);
                block.add_step_to(&mut self.steps);
                distance
            };
            let distance: Distance = blocks.iter_mut().map(advance_one).sum();
            self.response.iter_mut().for_each(|response| response.add(blocks));
            distance
        };
        self.blocks.chunks_mut(BLOCKS_AT_ONCE).map(advance_few).sum()
    }

    fn correct(&mut self, barrier: f64) {
        self.steps.fill(0.0);
        for block in &mut self.blocks {
            block.correct(barrier);
            block.add_step_to(&mut self.steps);
        }
    }

    fn recentre(&mut self, target: Target, price_step: &[f64]) {
        self.steps.fill(0.0);
        self.blocks.iter_mut().for_each(|block| block.recentre(target, price_step, &mut self.steps, &mut self.scratch));
    }

    fn follow(&mut self, price_step: &[f64]) -> Reach {
        self.blocks.iter_mut().map(|block| block.follow(price_step, &mut self.scratch)).sum()
    }
}

fn summed<T: Send + Sum>(groups: &mut [Group], work: impl Fn(&mut Group) -> T + Sync) -> T {
    in_parallel(groups, work).into_iter().sum()
}

pub struct Newton {
    /// The chains, then the mixtures. There is at least one group.
    groups: Vec<Group>,
    schur: Schur,
    sides: Vec<f64>,
    pub prices: Vec<f64>,
    price_step: Vec<f64>,
    imbalance: Vec<f64>,
    /// How many times a home's imbalance it may be left with.
    homes: f64,
}

impl Newton {
    /// At the variables' starting values.
    pub fn new(programme: &Programme) -> Option<Self> {
        let mut blocks = blocks_of(programme);
        let schur = Schur::new(programme.slots, programme.balances.len(), &blocks)?;
        let count = blocks.len();
        let homes = (count as f64 / BLOCKS_PER_HOME).max(1.0);
        let sides: Vec<f64> = (0..programme.slots)
            .flat_map(|slot| programme.balances.iter().map(move |balance| balance.sides[slot]))
            .collect();
        let rows = || vec![0.0; sides.len()];
        let group = |groups_left: usize| Group {
            blocks: blocks.drain(..blocks.len() / groups_left).collect(),
            values: rows(),
            steps: rows(),
            response: schur.dense_sum(),
            scratch: Vec::new(),
        };
        let groups = (1..=(count / BLOCKS_PER_THREAD).clamp(1, MOST_THREADS)).rev().map(group).collect();
        Some(Self { groups, schur, prices: rows(), price_step: rows(), imbalance: rows(), homes, sides })
    }

    pub fn variables(&self) -> impl Iterator<Item = &Variables> {
        self.groups.iter().flat_map(|group| &group.blocks).map(|block| &block.variables)
    }

    pub fn variables_mut(&mut self) -> impl Iterator<Item = &mut Variables> {
        self.groups.iter_mut().flat_map(|group| &mut group.blocks).map(|block| &mut block.variables)
    }

    /// Goes `length` along the last step. [`Self::predict`] and [`Self::correct`] then find the next.
    pub fn advance(&mut self, length: f64) -> Distance {
        add_scaled(&mut self.prices, length, &self.price_step);
        let distance = summed(&mut self.groups, |group| group.advance(length, &self.prices));
        self.imbalance.iter_mut().zip(&self.sides).for_each(|(imbalance, side)| *imbalance = -side);
        self.groups.iter().for_each(|group| add_scaled(&mut self.imbalance, 1.0, &group.values));
        // Unlike `max`, this keeps a NaN.
        let residual =
            self.imbalance.iter().map(|off| off.abs() / self.homes).chain([distance.residual]).max_by(f64::total_cmp);
        Distance { residual: residual.unwrap_or_default(), ..distance }
    }

    pub fn predict(&mut self) -> Reach {
        let blocks = self.groups.iter().flat_map(|group| &group.blocks);
        self.schur.factor(blocks, self.groups.iter().flat_map(|group| &group.response));
        self.settle()
    }

    /// Aims for `slack × dual = barrier`.
    pub fn correct(&mut self, barrier: f64) -> Reach {
        in_parallel(&mut self.groups, |group| group.correct(barrier));
        self.settle()
    }

    /// The share of the blocks that cannot go so far along the step.
    pub fn share_short_of(&self, length: f64) -> f64 {
        let blocks = self.groups.iter().flat_map(|group| &group.blocks);
        blocks.clone().filter(|block| block.is_short_of(length)).count() as f64 / blocks.count() as f64
    }

    /// Tries for a step that gets to `target`. If that gets further than `length` it is kept, and this says how far.
    pub fn recentre(&mut self, target: Target, length: f64) -> Option<f64> {
        in_parallel(&mut self.groups, |group| group.recentre(target, &self.price_step));
        let mut price_step = vec![0.0; self.price_step.len()];
        self.groups.iter().for_each(|group| add_scaled(&mut price_step, 1.0, &group.steps));
        self.schur.solve(&mut price_step);
        add_scaled(&mut price_step, 1.0, &self.price_step);
        let reach = summed(&mut self.groups, |group| group.follow(&price_step));
        if reach.length > length {
            self.price_step = price_step;
            return Some(reach.length);
        }
        in_parallel(&mut self.groups, |group| {
            group.blocks.iter_mut().for_each(|block| block.restore(&self.prices));
            group.follow(&self.price_step)
        });
        None
    }

    fn settle(&mut self) -> Reach {
        self.price_step.copy_from_slice(&self.imbalance);
        self.groups.iter().for_each(|group| add_scaled(&mut self.price_step, 1.0, &group.steps));
        self.schur.solve(&mut self.price_step);
        summed(&mut self.groups, |group| group.follow(&self.price_step))
    }

    pub fn point(&self, programme: &Programme) -> Point {
        // Both a chain's flows and the balances' rows go by slot first.
        let unzip = |values: &[f64], count: usize| {
            let one = |index| values[index..].iter().step_by(count).take(programme.slots).copied().collect();
            (0..count).map(one).collect()
        };
        let mut values = self.variables().map(|variables| &variables.values);
        let chains = programme.chains.iter().zip(&mut values);
        Point {
            flows: chains.map(|(chain, values)| unzip(values, chain.flows.len())).collect(),
            shares: values.cloned().collect(),
            prices: unzip(&self.prices, programme.balances.len()),
        }
    }
}

fn blocks_of(programme: &Programme) -> Vec<Block> {
    let mut of_chain = vec![Vec::new(); programme.chains.len()];
    let mut of_mixture = vec![Vec::new(); programme.mixtures.len()];
    for (index, balance) in programme.balances.iter().enumerate() {
        for member in &balance.members {
            match member {
                Member::Flow { chain, flow, weight } => of_chain[*chain].push((index, *flow, weight)),
                Member::Mixture { mixture, weight } => of_mixture[*mixture].push((index, *weight)),
            }
        }
    }
    let chains = programme.chains.iter().zip(of_chain).map(|(chain, members)| chain::block(programme, chain, &members));
    let mixtures = programme.mixtures.iter().zip(of_mixture);
    chains.chain(mixtures.map(|(mixture, members)| mixture::block(programme, mixture, members))).collect()
}

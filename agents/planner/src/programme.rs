//! The quadratic programme in the shape that it has: chains in time and mixtures of options, which meet only in a few
//! balances in each slot. Both solvers read this. Power is in kW.

use std::array::from_fn;
use std::rc::Rc;

use mahas_protocol::anticipation::{MOST_LEVELS, Series};

pub type Levels = [f64; MOST_LEVELS];

/// How far a bound that must never bind lies beyond what can be reached.
pub const OUT_OF_REACH: f64 = 1.0;
/// What the sum of a reach may be off by.
const ROUNDING: f64 = 1e-9;

pub struct Programme {
    pub slots: usize,
    pub chains: Vec<Chain>,
    pub mixtures: Vec<Mixture>,
    pub balances: Vec<Balance>,
    /// What is paid whatever is decided.
    pub constant: f64,
    /// The scale of money, so that tolerances mean the same in every currency.
    pub cent: f64,
}

/// Levels start at 0, and in each slot become `keep × levels + Σ effect × flow`.
#[derive(Default)]
pub struct Chain {
    /// How many levels it has.
    pub order: usize,
    /// By slot, in rows; empty without levels. Slots of one length share theirs.
    pub keep: Vec<Rc<[Levels; MOST_LEVELS]>>,
    /// By flow, then by slot. There is at least one flow.
    pub flows: Vec<Vec<Stage>>,
    pub bounds: Vec<LevelBound>,
    pub goals: Vec<LevelGoal>,
    /// For how many other members it settles a balance.
    pub settles: usize,
}

/// A flow in one slot. It costs `price × flow + curvature × flow² / 2`.
#[derive(Clone, Copy, Default)]
pub struct Stage {
    pub least: f64,
    pub most: f64,
    pub price: f64,
    pub curvature: f64,
    pub effect: Levels,
}

impl Stage {
    /// Otherwise it stays at 0.
    pub fn is_open(&self) -> bool {
        self.most > self.least
    }
}

/// `sign × first level ≤ side` at the end of `slot`. Passing it by `excess` costs `excess² / (2 × softness)`.
#[derive(Clone, Copy)]
pub struct LevelBound {
    pub slot: usize,
    pub sign: f64,
    pub side: f64,
    /// 0 makes it hard.
    pub softness: f64,
}

/// Each unit by which the first level ends `slot` below `level` costs `price`.
#[derive(Clone, Copy)]
pub struct LevelGoal {
    pub slot: usize,
    pub level: f64,
    pub price: f64,
}

/// Shares of its options, which add up to 1.
pub struct Mixture {
    pub options: Vec<Profile>,
}

#[derive(Clone, Default)]
pub struct Profile {
    pub cost: f64,
    /// The slot of the first value; outside the values it is 0.
    pub first: usize,
    pub values: Vec<f64>,
}

impl Profile {
    pub fn slots(&self) -> impl Iterator<Item = (usize, f64)> {
        (self.first..).zip(self.values.iter().copied())
    }
}

/// In each slot, the weighted members add up to that slot's side.
pub struct Balance {
    pub members: Vec<Member>,
    pub sides: Vec<f64>,
}

pub enum Member {
    Flow { chain: usize, flow: usize, weight: Series<f64> },
    Mixture { mixture: usize, weight: f64 },
}

/// What a solver finds.
pub struct Point {
    /// By chain, flow and slot.
    pub flows: Vec<Vec<Vec<f64>>>,
    /// By mixture and option.
    pub shares: Vec<Vec<f64>>,
    /// By balance and slot: how much the cost rises when the members' sum gains one.
    pub prices: Vec<Vec<f64>>,
}

impl Chain {
    /// Flows that fill nothing and take up what `members` leave, such as what is bought and sold.
    pub fn settling(members: &[Member], flows: Vec<Vec<Stage>>) -> Self {
        Self { flows, settles: members.len(), ..Self::default() }
    }

    /// The first level at the end of each slot.
    pub fn trajectory(&self, flows: &[Vec<f64>]) -> Vec<f64> {
        let mut levels = Levels::default();
        let step = |(slot, keep): (usize, &Rc<[Levels; MOST_LEVELS]>)| {
            levels = from_fn(|row| keep[row].iter().zip(&levels).map(|(keep, level)| keep * level).sum());
            for (stages, flow) in self.flows.iter().zip(flows) {
                levels = from_fn(|row| levels[row] + stages[slot].effect[row] * flow[slot]);
            }
            levels[0]
        };
        self.keep.iter().enumerate().map(step).collect()
    }

    fn cost(&self, flows: &[Vec<f64>]) -> f64 {
        let trajectory = self.trajectory(flows);
        let stages = self.flows.iter().flatten().zip(flows.iter().flatten());
        let running = stages.map(|(stage, flow)| flow * (stage.price + stage.curvature * flow / 2.0));
        let soft = self.bounds.iter().filter(|bound| bound.softness > 0.0);
        let passing = soft
            .map(|bound| (bound.sign * trajectory[bound.slot] - bound.side).max(0.0).powi(2) / (2.0 * bound.softness));
        let missing = self.goals.iter().map(|goal| goal.price * (goal.level - trajectory[goal.slot]).max(0.0));
        running.chain(passing).chain(missing).sum()
    }
}

impl Programme {
    pub fn new(slots: usize, cent: f64) -> Self {
        Self { slots, chains: Vec::new(), mixtures: Vec::new(), balances: Vec::new(), constant: 0.0, cent }
    }

    pub fn add_chain(&mut self, chain: Chain) -> usize {
        self.chains.push(chain);
        self.chains.len() - 1
    }

    pub fn add_mixture(&mut self, options: Vec<Profile>) -> usize {
        self.mixtures.push(Mixture { options });
        self.mixtures.len() - 1
    }

    pub fn equal(&mut self, members: Vec<Member>, sides: Vec<f64>) -> usize {
        self.balances.push(Balance { members, sides });
        self.balances.len() - 1
    }

    /// A limit that can never bind is left out, since every balance slows the solver.
    pub fn at_most(&mut self, mut members: Vec<Member>, room: &[f64]) {
        let reach = self.reach(&members);
        if reach.iter().zip(room).all(|(&(_, most), &room)| most <= room + ROUNDING) {
            return;
        }
        let sides: Vec<f64> = reach.iter().zip(room).map(|(&(_, most), room)| room.min(most + OUT_OF_REACH)).collect();
        let unused =
            |(&(least, _), side): (&(f64, f64), &f64)| Stage { most: side - least + OUT_OF_REACH, ..Stage::default() };
        let chain = self.add_chain(Chain::settling(&members, vec![reach.iter().zip(&sides).map(unused).collect()]));
        members.push(Member::Flow { chain, flow: 0, weight: Series::Constant(1.0) });
        self.equal(members, sides);
    }

    /// By slot: the members' sum stays between these two.
    pub fn reach(&self, members: &[Member]) -> Vec<(f64, f64)> {
        let mut reach = vec![(0.0, 0.0); self.slots];
        for member in members {
            let ends: Vec<(f64, f64)> = match member {
                Member::Flow { chain, flow, weight } => (self.chains[*chain].flows[*flow].iter().enumerate())
                    .map(|(slot, stage)| (weight.at(slot) * stage.least, weight.at(slot) * stage.most))
                    .collect(),
                Member::Mixture { mixture, weight } => {
                    let mut ends = vec![(0.0_f64, 0.0_f64); self.slots];
                    for (slot, value) in self.mixtures[*mixture].options.iter().flat_map(Profile::slots) {
                        ends[slot] = (ends[slot].0.min(weight * value), ends[slot].1.max(weight * value));
                    }
                    ends
                }
            };
            for ((least, most), (one, other)) in reach.iter_mut().zip(ends) {
                *least += one.min(other);
                *most += one.max(other);
            }
        }
        reach
    }

    /// Worked out from the flows and shares alone, so it does not rest on a solver's own account.
    pub fn cost(&self, point: &Point) -> f64 {
        let chains = self.chains.iter().zip(&point.flows).map(|(chain, flows)| chain.cost(flows));
        let options = self.mixtures.iter().flat_map(|mixture| &mixture.options).zip(point.shares.iter().flatten());
        self.constant + chains.chain(options.map(|(option, share)| option.cost * share)).sum::<f64>()
    }
}

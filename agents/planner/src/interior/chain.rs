//! A chain's Newton step, by a Riccati recursion: backwards for each flow's feedback, forwards for the levels.
//!
//! A slot's flows are taken one after another, each as a stage of its own, so no matrix is ever inverted. The variables
//! are each stage's flow, then the first level after each stage, then two for each goal: what is missing, and the level
//! with that added.

use std::array::from_fn;

use mahas_protocol::anticipation::{MOST_LEVELS, Series};

use super::algebra::{Matrix, Vector, congruent, identity, inner, product, times, transposed};
use super::block::{Block, Entry, Span, Structure};
use super::response::Lanes;
use super::variables::{Room, Variables};
use crate::programme::{Chain, Programme};

/// So stiff that a flow stays at 0, yet finite, so that it needs no case of its own.
const CLOSED: f64 = 1e30;
/// The share of its range at which a flow starts.
const START: f64 = 0.3;
/// The scale of a level that no flow can move.
const LEAST_STRIDE: f64 = 1e-3;
/// A limit is one bound against those of all the stores under it. Unless its barrier grows with their number, they
/// push the iterates against it early, and steps stay short.
const WEIGHT_PER_MEMBER: f64 = 0.15;

struct Stage<const N: usize> {
    effect: Vector<N>,
    /// The flow falls by `feedback · levels`.
    feedback: Vector<N>,
    /// What is kept of the levels, with that feedback.
    closed_loop: Matrix<N>,
    /// How far the flow falls for one more unit of price.
    compliance: f64,
}

struct Goal {
    stage: usize,
    missing_curvature: f64,
    total_curvature: f64,
}

struct Riccati<const N: usize> {
    flows: usize,
    stages: Vec<Stage<N>>,
    /// What is kept of the levels, each from its slot on. A slot's later flows keep all.
    keeps: Vec<(usize, Matrix<N>)>,
    balances: usize,
    /// In the order of the stages.
    goals: Vec<Goal>,
}

/// `members` are a balance, a flow and its weight there.
pub fn block(programme: &Programme, chain: &Chain, members: &[(usize, usize, &Series<f64>)]) -> Block {
    let (flows, mut entries) = (chain.flows.len(), Vec::with_capacity(programme.slots * members.len()));
    for slot in 0..programme.slots {
        for &(balance, flow, weight) in members.iter().filter(|member| chain.flows[member.1][slot].is_open()) {
            let (stage, weight) = (slot * flows + flow, weight.at(slot));
            let row = slot * programme.balances.len() + balance;
            entries.push(Entry { variable: stage as u32, row: row as u32, weight });
        }
    }
    // `respond` reads them stage by stage.
    entries.sort_by_key(|entry| entry.variable);
    let weight = (WEIGHT_PER_MEMBER * chain.settles as f64).max(1.0);
    let mut variables = Variables::new(programme.cent, weight, room_for(chain, programme.slots));
    let goals = add_variables(chain, programme.slots, &mut variables);
    let structure: Box<dyn Structure> = match chain.order {
        0 => Box::new(Riccati::<0>::new(chain, programme, goals)),
        1 => Box::new(Riccati::<1>::new(chain, programme, goals)),
        2 => Box::new(Riccati::<2>::new(chain, programme, goals)),
        _ => Box::new(Riccati::<MOST_LEVELS>::new(chain, programme, goals)),
    };
    Block::new(structure, variables, entries)
}

fn room_for(chain: &Chain, slots: usize) -> Room {
    let (stages, of_goals) = (slots * chain.flows.len(), 2 * chain.goals.len());
    let variables = stages * if chain.order == 0 { 1 } else { 2 } + of_goals;
    let open = chain.flows.iter().flatten().filter(|stage| stage.is_open()).count();
    let of_levels = chain.bounds.chunk_by(|a, b| a.slot == b.slot && a.sign != b.sign).map(|run| run.len().div_ceil(2));
    let with_cost = if of_goals == 0 { stages } else { variables };
    Room { variables, with_cost, bounds: open + of_levels.sum::<usize>() + of_goals }
}

fn add_variables(chain: &Chain, slots: usize, variables: &mut Variables) -> Vec<Goal> {
    let flows = chain.flows.len();
    let start: Vec<Vec<f64>> = (chain.flows.iter())
        .map(|stages| stages.iter().map(|stage| stage.least + START * (stage.most - stage.least)).collect())
        .collect();
    for slot in 0..slots {
        for (stage, value) in chain.flows.iter().zip(&start).map(|(stages, start)| (&stages[slot], start[slot])) {
            if stage.is_open() {
                let flow = variables.add(value, stage.price, stage.curvature);
                variables.bound(flow, -1.0, -stage.least, 0.0, 0.0);
                variables.bound(flow, 1.0, stage.most, 0.0, 0.0);
            } else {
                variables.add(0.0, 0.0, CLOSED);
            }
        }
    }
    let (trajectory, first_level) = (chain.trajectory(&start), variables.values.len());
    for &level in &trajectory {
        (0..flows).for_each(|_| _ = variables.add_costless(level));
    }
    let last_stage = |slot: usize| (slot + 1) * flows - 1;
    // What one slot at full power does is the scale of a level, whatever its unit.
    let stride =
        chain.flows.iter().flatten().map(|stage| (stage.most * stage.effect[0]).abs()).fold(LEAST_STRIDE, f64::max);
    for bound in &chain.bounds {
        variables.bound(first_level + last_stage(bound.slot), bound.sign, bound.side, bound.softness, stride);
    }
    let mut goals = chain.goals.clone();
    goals.sort_by_key(|goal| goal.slot);
    for goal in &goals {
        let lacking = (goal.level - trajectory[goal.slot]).max(0.0) + stride;
        let missing = variables.add(lacking, goal.price, 0.0);
        let total = variables.add_costless(trajectory[goal.slot] + lacking);
        variables.bound(missing, -1.0, 0.0, 0.0, 0.0);
        variables.bound(total, -1.0, -goal.level, 0.0, 0.0);
    }
    goals
        .iter()
        .map(|goal| Goal { stage: last_stage(goal.slot), missing_curvature: 0.0, total_curvature: 0.0 })
        .collect()
}

impl<const N: usize> Riccati<N> {
    fn new(chain: &Chain, programme: &Programme, goals: Vec<Goal>) -> Self {
        let flows = chain.flows.len();
        let stage = |slot: usize, flow: usize| Stage {
            effect: from_fn(|row| chain.flows[flow][slot].effect[row]),
            feedback: [0.0; N],
            closed_loop: identity(),
            compliance: 0.0,
        };
        let stages = (0..programme.slots * flows).map(|index| stage(index / flows, index % flows)).collect();
        let changes = chain.keep.iter().enumerate().filter(|&(slot, keep)| slot == 0 || *keep != chain.keep[slot - 1]);
        let keeps = changes.map(|(slot, keep)| (slot, from_fn(|row| from_fn(|column| keep[row][column])))).collect();
        Self { flows, stages, keeps, balances: programme.balances.len(), goals }
    }

    /// Where the goals' variables begin. A chain without levels has no variables for them.
    fn first_goal(&self) -> usize {
        self.stages.len() * if N == 0 { 1 } else { 2 }
    }
}

impl<const N: usize> Structure for Riccati<N> {
    fn span(&self) -> Span {
        Span { lanes: N, coupled: N, slots: 0..self.stages.len() / self.flows }
    }

    fn factor(&mut self, curvature: &[f64]) {
        let (count, of_goals) = (self.stages.len(), &curvature[self.first_goal()..]);
        for (goal, pair) in self.goals.iter_mut().zip(of_goals.chunks_exact(2)) {
            (goal.missing_curvature, goal.total_curvature) = (pair[0], pair[1]);
        }
        let mut goals = self.goals.iter().rev().peekable();
        // The curvature of all later cost in the levels.
        let mut ahead = [[0.0; N]; N];
        let mut keeps = self.keeps.iter().rev().peekable();
        let slots = self.stages.chunks_exact_mut(self.flows).enumerate().rev();
        for (slot, flow, stage) in slots.flat_map(|(slot, stages)| {
            stages.iter_mut().enumerate().rev().map(move |(flow, stage)| (slot, flow, stage))
        }) {
            keeps.next_if(|&&(from, _)| from > slot);
            let keep = keeps.peek().filter(|_| flow == 0).map_or_else(identity, |&&(_, keep)| keep);
            let index = slot * self.flows + flow;
            if let Some(first) = ahead.as_flattened_mut().first_mut() {
                *first += curvature[count + index];
                while let Some(goal) = goals.next_if(|goal| goal.stage == index) {
                    *first += 1.0 / (1.0 / goal.missing_curvature + 1.0 / goal.total_curvature);
                }
            }
            let pull = times(&ahead, &stage.effect);
            stage.compliance = 1.0 / (curvature[index] + inner(&stage.effect, &pull));
            stage.feedback = times(&transposed(&keep), &pull).map(|pull| pull * stage.compliance);
            stage.closed_loop =
                from_fn(|row| from_fn(|column| keep[row][column] - stage.effect[row] * stage.feedback[column]));
            ahead = congruent(&transposed(&stage.closed_loop), &ahead, curvature[index], &stage.feedback);
        }
    }

    fn solve(&self, gradient: &[f64], step: &mut [f64]) {
        let (count, first_goal) = (self.stages.len(), self.first_goal());
        let (flow_step, rest) = step.split_at_mut(count);
        if N == 0 {
            let stages = self.stages.iter().zip(gradient);
            flow_step.iter_mut().zip(stages).for_each(|(step, (stage, gradient))| *step = -stage.compliance * gradient);
            return;
        }
        let (level_step, goal_step) = rest.split_at_mut(count);
        let of_goals = || self.goals.iter().zip(gradient[first_goal..].chunks_exact(2));
        // Until the forward sweep, this holds the levels' gradient with the goals folded in.
        level_step.copy_from_slice(&gradient[count..first_goal]);
        for (goal, pair) in of_goals() {
            level_step[goal.stage] += (pair[1] * goal.missing_curvature - pair[0] * goal.total_curvature)
                / (goal.missing_curvature + goal.total_curvature);
        }

        let mut ahead = [0.0; N];
        let slopes = gradient[..count].iter().zip(level_step.iter());
        for ((stage, step), (&of_flow, of_level)) in self.stages.iter().zip(flow_step.iter_mut()).zip(slopes).rev() {
            *step = -stage.compliance * (of_flow + stage.effect[0] * of_level + inner(&stage.effect, &ahead));
            // Each stage waits for `ahead`, so what does not depend on that is summed apart.
            let own: Vector<N> = from_fn(|row| stage.closed_loop[0][row] * of_level - stage.feedback[row] * of_flow);
            let carried = times(&transposed(&stage.closed_loop), &ahead);
            ahead = from_fn(|row| carried[row] + own[row]);
        }
        let mut levels = [0.0; N];
        for ((stage, step), level) in self.stages.iter().zip(flow_step).zip(level_step.iter_mut()) {
            let (own, carried) = (*step, times(&stage.closed_loop, &levels));
            *step -= inner(&stage.feedback, &levels);
            levels = from_fn(|row| carried[row] + stage.effect[row] * own);
            *level = levels[0];
        }

        for ((goal, pair), step) in of_goals().zip(goal_step.chunks_exact_mut(2)) {
            let level = level_step[goal.stage];
            step[0] =
                -(pair[0] + pair[1] + goal.total_curvature * level) / (goal.missing_curvature + goal.total_curvature);
            step[1] = level + step[0];
        }
    }

    /// The inverse of the model's curvature is the covariance of the closed loop driven by noise of each stage's
    /// compliance, so this follows the levels' covariance forwards.
    fn respond(&self, mut loads: &[Entry], mut lanes: Lanes) {
        let mut covariance = [[0.0; N]; N];
        // Of the slot's loads so far: each one's covariance with the levels.
        let mut earlier = vec![[0.0; N]; self.flows * self.balances];
        for (slot, stages) in self.stages.chunks_exact(self.flows).enumerate() {
            let (mut carried, mut count) = (identity::<N>(), 0);
            let balance_of = |load: &Entry| load.row as usize - slot * self.balances;
            for (index, stage) in (slot * self.flows..).zip(stages) {
                let against = times(&covariance, &stage.feedback);
                let variance = stage.compliance + inner(&stage.feedback, &against);
                let passed = times(&stage.closed_loop, &against);
                let with_levels: Vector<N> = from_fn(|row| stage.effect[row] * stage.compliance - passed[row]);
                let from_levels = times(&transposed(&carried), &stage.feedback);
                let first = count;
                while let Some(load) = loads.get(count).filter(|load| load.variable as usize == index) {
                    let balance = balance_of(load);
                    for (place, other) in loads[..count].iter().enumerate() {
                        let shared = if place < first {
                            -inner(&stage.feedback, &earlier[place])
                        } else {
                            other.weight * variance
                        };
                        lanes.add_pair(slot, balance_of(other), balance, load.weight * shared);
                    }
                    lanes.add_direct(slot, balance, balance, load.weight * load.weight * variance);
                    for (lane, value) in from_levels.iter().enumerate() {
                        lanes.add_output(slot, balance, lane, -load.weight * value);
                    }
                    earlier[count] = with_levels.map(|value| load.weight * value);
                    count += 1;
                }
                earlier[..first]
                    .iter_mut()
                    .for_each(|with_levels| *with_levels = times(&stage.closed_loop, with_levels));
                carried = product(&stage.closed_loop, &carried);
                covariance = congruent(&stage.closed_loop, &covariance, stage.compliance, &stage.effect);
            }
            let own;
            (own, loads) = loads.split_at(count);
            for (load, with_levels) in own.iter().zip(&earlier) {
                with_levels
                    .iter()
                    .enumerate()
                    .for_each(|(lane, &value)| lanes.add_input(slot, balance_of(load), lane, value));
            }
            lanes.set_transition(slot, &carried);
        }
    }
}

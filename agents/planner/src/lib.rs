//! Turns proposals and prices into the cheapest comfortable plan.
//!
//! It knows sequences and stores, and nothing of appliances. Limits are hard and everything else has a price, so doing
//! nothing is always feasible and there is always a plan. Yes/no choices are relaxed, fixed, and solved again.

mod formulation;
mod interior;
mod peak;
mod programme;
mod reference;
mod rounding;
mod store;
mod trade;

use mahas_protocol::anticipation::{Sequence, Slot, Store};
use mahas_protocol::{Money, Price, Watts};

use crate::formulation::{Relaxed, solve_with};
use crate::interior::Midway;
use crate::programme::{Point, Programme};
use crate::rounding::Choices;

/// More would seldom change the plan, and each costs a solve.
const MOST_SOLVES: usize = 6;

#[derive(Clone, Debug)]
pub struct Problem {
    pub slots: Vec<Slot>,
    /// What the house draws without any agent.
    pub base: Vec<Watts>,
    pub import_limit: Vec<Watts>,
    pub export_limit: Option<Watts>,
    pub circuits: Vec<Circuit>,
    pub peak: Option<PeakCharge>,
    pub offers: Vec<Offer>,
    /// The size of an amount of money that matters little: about a cent.
    pub cent: Money,
}

/// A limit on some of the offers together.
#[derive(Clone, Debug)]
pub struct Circuit {
    /// What is left for them in each slot.
    pub room: Vec<Watts>,
    /// The share of each offer's power that passes here.
    pub weights: Vec<f64>,
}

/// What a higher monthly peak would cost, as far as this plan should bear it.
#[derive(Clone, Debug)]
pub enum PeakCharge {
    Linear {
        paid: Watts,
        per_kw: Money,
    },
    /// The same where some hours count less.
    Weighted {
        paid: Watts,
        per_kw: Money,
        /// How much of the import counts, in each slot that this charge is for.
        shares: Vec<f64>,
    },
    /// Rising peaks, each with what it costs more than the first.
    Steps(Vec<(Watts, Money)>),
    /// Where a month ends within the plan: one of the above for the slots of each.
    Monthly(Vec<(std::ops::Range<usize>, PeakCharge)>),
}

#[derive(Clone, Debug)]
pub struct Offer {
    pub shape: Shape,
    /// Money for an hour at satisfaction 0.
    pub worth: Money,
    /// What the last plan gave it in these slots, or nothing. Leaving that has a small price.
    pub previous: Vec<Watts>,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Fixed(Vec<Watts>),
    OneOf(Vec<Sequence>),
    Store(Box<Store>),
}

#[derive(Clone, Debug)]
pub struct Solution {
    /// In the order of the offers.
    pub shares: Vec<Share>,
    pub grid: Vec<Watts>,
    pub marginal_price: Vec<Price>,
    pub bill: Money,
    pub peak: Option<Watts>,
    /// The cost of the relaxed problem, which no plan can beat: bill and discomfort, less what is left in the stores.
    pub bound: Money,
    /// How much the yes/no choices cost beyond that.
    pub gap: Money,
}

#[derive(Clone, Debug, Default)]
pub struct Share {
    pub power: Vec<Watts>,
    /// A store's first level at the end of each slot.
    pub level: Vec<f64>,
    /// For a list: the option chosen, or `None` if none fits.
    pub option: Option<usize>,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("the solver gave up: {0}")]
pub struct SolverFailure(String);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Solver {
    /// The interior-point method that uses the problem's shape.
    Structured,
    /// clarabel, which takes any quadratic programme.
    Reference,
    /// The first, and the second for whatever the first gives up on.
    WithFallback,
}

impl Solver {
    fn solve(self, programme: &Programme, earlier: Option<&Midway>) -> Result<(Point, Option<Midway>), SolverFailure> {
        match self {
            Self::Structured => {
                interior::solve(programme, earlier).ok_or_else(|| SolverFailure("no convergence".into()))
            }
            Self::Reference => Ok((reference::solve(programme)?, None)),
            Self::WithFallback => {
                Self::Structured.solve(programme, earlier).or_else(|_| Self::Reference.solve(programme, None))
            }
        }
    }
}

/// The offers must have passed `Proposal::check` for these slots.
pub fn plan(problem: &Problem) -> Result<Solution, SolverFailure> {
    plan_with(problem, Solver::WithFallback)
}

/// Like [`plan`], for comparing the solvers.
pub fn plan_with(problem: &Problem, solver: Solver) -> Result<Solution, SolverFailure> {
    let mut choices = Choices::open(problem);
    let mut current = cheapest_peak_step(problem, &mut choices, solver)?;
    let bound = current.objective;
    for solves in 1..MOST_SOLVES {
        if !choices.narrow(problem, &current, solves + 2 >= MOST_SOLVES) {
            break;
        }
        current = solve_with(problem, &choices, solver, current.midway.as_ref())?;
    }
    Ok(current.into_solution(problem, &choices, bound))
}

/// Climbs the steps of a capacity tariff for as long as that pays.
fn cheapest_peak_step(problem: &Problem, choices: &mut Choices, solver: Solver) -> Result<Relaxed, SolverFailure> {
    let mut best = solve_with(problem, choices, solver, None)?;
    for (month, (_, charge)) in peak::charges(problem).into_iter().enumerate() {
        let PeakCharge::Steps(steps) = charge else { continue };
        for step in 1..steps.len() {
            if !best.touches_peak(month) {
                break;
            }
            choices.peak_steps[month] = step;
            let higher = solve_with(problem, choices, solver, None)?;
            if higher.objective >= best.objective {
                choices.peak_steps[month] = step - 1;
                break;
            }
            best = higher;
        }
    }
    Ok(best)
}

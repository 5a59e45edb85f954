//! A primal-dual interior-point method (Mehrotra's predictor and corrector) whose steps use the programme's shape.
//!
//! This file iterates on variables that are known only by their prices and bounds. `newton` finds each step: a Riccati
//! recursion for each `chain`, a closed form for each `mixture`, and one `schur` complement for the balances. It reads
//! no clock and runs on one thread, so the same programme always gives the same bits.

mod algebra;
mod chain;
mod midway;
mod mixture;
mod newton;
mod response;
mod schur;

pub use self::midway::Midway;
use self::newton::Newton;
use crate::programme::{Point, Programme};

/// Houses take 10 to 30. What is still far off after so many will not get there.
const MOST_ITERATIONS: usize = 70;
/// A resumed solve that takes longer than a fresh one had a poor start, and begins anew.
const MOST_RESUMED_ITERATIONS: usize = 16;
/// The mean `slack × dual` at which an iterate is kept to resume from. A later one stalls when a choice moves much.
const MIDWAY_CENTS: f64 = 0.03;
/// The cost is within this many cents of the best, or within this share of the money that the flows move.
const GAP_CENTS: f64 = 0.05;
const GAP_SHARE: f64 = 2e-5;
/// In kW for a balance, and in a level's own unit for its bounds.
const FEASIBLE: f64 = 1e-5;
/// The share of the starting point's error in the prices that may be left.
const DUAL_FEASIBLE: f64 = 1e-5;
/// A step goes this share of the way to the nearest bound.
const TO_THE_BOUND: f64 = 0.995;
/// However short the predictor's step, the barrier falls to this share. Among many stores some one always shortens it.
const SLOWEST_FALL: f64 = 0.2;
/// A predictor that gets less far than this says little about the curve ahead, and is heeded in proportion.
const TRUSTED_LENGTH: f64 = 0.5;
/// `slack × dual` of every bound at the start. About what a slot's power costs, which takes the fewest iterations.
const FIRST_BARRIER_CENTS: f64 = 10.0;

/// `sign × variable + slack = side + softness × dual`. So a soft bound needs no variable for its excess.
#[derive(Clone, Copy, Default)]
struct Bound {
    variable: usize,
    /// How many times the common barrier it is held to.
    weight: f64,
    sign: f64,
    softness: f64,
    slack: f64,
    dual: f64,
    /// The right of the equation less its left.
    residual: f64,
    /// `1 / (slack + softness × dual)`.
    inverse: f64,
    slack_step: f64,
    dual_step: f64,
}

/// The variables of all blocks in one list.
#[derive(Default)]
struct Variables {
    values: Vec<f64>,
    price: Vec<f64>,
    curvature: Vec<f64>,
    bounds: Vec<Bound>,
    first_barrier: f64,
    /// Of the bounds that are added next.
    weight: f64,
}

impl Variables {
    fn add(&mut self, value: f64, price: f64, curvature: f64) -> usize {
        self.values.push(value);
        self.price.push(price);
        self.curvature.push(curvature);
        self.values.len() - 1
    }

    /// The start may be on the wrong side of it, and then pretends to have at least `least_slack`.
    fn bound(&mut self, variable: usize, sign: f64, side: f64, softness: f64, least_slack: f64) {
        let room = side - sign * self.values[variable];
        let slack = room.abs().max(least_slack);
        // A steep price, such as a goal's, starts out borne by the bound that it pushes against.
        let dual = (self.weight * self.first_barrier / slack).max(-sign * self.price[variable]);
        let residual = room + softness * dual - slack;
        self.bounds.push(Bound {
            variable,
            weight: self.weight,
            sign,
            softness,
            slack,
            dual,
            residual,
            ..Bound::default()
        });
    }

    /// Fills in the quadratic model whose minimum is the predictor's step. Gives the gap and the largest residual.
    fn linearise(&mut self, gradient: &mut [f64], curvature: &mut [f64]) -> (f64, f64) {
        curvature.copy_from_slice(&self.curvature);
        let costs = self.price.iter().zip(&self.curvature).zip(&self.values);
        for (gradient, ((price, curvature), value)) in gradient.iter_mut().zip(costs) {
            *gradient = price + curvature * value;
        }
        let (mut gap, mut worst) = (0.0, 0.0);
        for bound in &mut self.bounds {
            bound.inverse = 1.0 / (bound.slack + bound.softness * bound.dual);
            let stiffness = bound.dual * bound.inverse;
            bound.dual_step = -stiffness * (bound.slack + bound.residual);
            curvature[bound.variable] += stiffness;
            gradient[bound.variable] += bound.sign * (bound.dual + bound.dual_step);
            gap += bound.slack * bound.dual;
            if bound.residual.abs() > worst {
                worst = bound.residual.abs();
            }
        }
        (gap, worst)
    }

    /// Turns the model into the corrector's, which aims for `slack × dual = barrier`.
    fn correct(&mut self, gradient: &mut [f64], barrier: f64, trust: f64) {
        for bound in &mut self.bounds {
            let shift = (barrier * bound.weight - trust * bound.slack_step * bound.dual_step) * bound.inverse;
            bound.dual_step = shift - bound.dual * bound.inverse * (bound.slack + bound.residual);
            gradient[bound.variable] += bound.sign * shift;
        }
    }

    /// Completes the bounds' steps. Gives how much of them keeps all positive, and the sum of their products.
    fn follow(&mut self, step: &[f64]) -> (f64, f64) {
        let (mut length, mut products) = (1.0 / TO_THE_BOUND, 0.0);
        for bound in &mut self.bounds {
            let towards = bound.sign * step[bound.variable];
            bound.dual_step += bound.dual * bound.inverse * towards;
            bound.slack_step = bound.residual - towards + bound.softness * bound.dual_step;
            products += bound.slack_step * bound.dual_step;
            for (value, step) in [(bound.slack, bound.slack_step), (bound.dual, bound.dual_step)] {
                if value + length * step < 0.0 {
                    length = -value / step;
                }
            }
        }
        (length, products)
    }

    fn advance(&mut self, step: &[f64], length: f64) {
        algebra::add_scaled(&mut self.values, length, step);
        for bound in &mut self.bounds {
            bound.slack += length * bound.slack_step;
            bound.dual += length * bound.dual_step;
            bound.residual *= 1.0 - length;
        }
    }

    fn turnover(&self) -> f64 {
        self.price.iter().zip(&self.values).map(|(price, value)| (price * value).abs()).sum()
    }
}

/// `None` if it does not converge, or if the programme has so many balances that a general solver is quicker.
///
/// `earlier` is from the same house with fewer choices made. One is given back while choices are open.
pub fn solve(programme: &Programme, earlier: Option<&Midway>) -> Option<(Point, Option<Midway>)> {
    earlier.and_then(|earlier| iterate(programme, Some(earlier))).or_else(|| iterate(programme, None))
}

fn iterate(programme: &Programme, earlier: Option<&Midway>) -> Option<(Point, Option<Midway>)> {
    let mut variables = Variables { first_barrier: FIRST_BARRIER_CENTS * programme.cent, ..Variables::default() };
    let mut newton = Newton::new(programme, &mut variables)?;
    let [mut gradient, mut curvature, mut step] = [(); 3].map(|()| vec![0.0; variables.values.len()]);
    let weights: f64 = variables.bounds.iter().map(|bound| bound.weight).sum();
    let resumed = earlier.is_some_and(|earlier| earlier.resume(programme, &mut variables, &mut newton));
    let (mut dual_error, mut midway) = (1.0, None);
    for _ in 0..if resumed { MOST_RESUMED_ITERATIONS } else { MOST_ITERATIONS } {
        let (gap, residual) = variables.linearise(&mut gradient, &mut curvature);
        let imbalance = newton.linearise(&variables.values, &mut gradient);
        if !(gap + imbalance).is_finite() {
            return None;
        }
        if residual.max(imbalance) <= FEASIBLE
            && dual_error <= DUAL_FEASIBLE
            && gap <= GAP_CENTS * programme.cent + GAP_SHARE * variables.turnover()
        {
            return Some((newton.point(programme, &variables.values), midway));
        }
        if midway.is_none() && !programme.mixtures.is_empty() && gap <= MIDWAY_CENTS * programme.cent * weights {
            midway = Some(Midway::of(programme, &variables, &newton));
        }
        newton.factor(&curvature);

        newton.solve(&gradient, &mut step);
        let (length, products) = variables.follow(&step);
        let length = length.min(1.0);
        let gap_left = (1.0 - length + length * length * products / gap).clamp(0.0, 1.0);
        let barrier = gap_left.powi(3).min(SLOWEST_FALL) * gap / weights;
        variables.correct(&mut gradient, barrier, (length / TRUSTED_LENGTH).min(1.0));

        newton.solve(&gradient, &mut step);
        let length = TO_THE_BOUND * variables.follow(&step).0;
        variables.advance(&step, length);
        newton.advance(length);
        dual_error *= 1.0 - length;
    }
    None
}

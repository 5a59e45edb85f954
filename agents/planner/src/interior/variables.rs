//! One block's variables, known only by their prices and bounds.

use std::iter::Sum;

use super::algebra::{add_scaled, dot_abs};
use super::pair::Pair;

/// `slack × dual` of every bound at the start. About what a slot's power costs, which takes the fewest iterations.
const FIRST_BARRIER_CENTS: f64 = 10.0;
/// No step is longer than a whole one, so the bounds beyond this need not be looked for.
const FURTHEST: f64 = 1.01;
/// The slack of a side without a bound: too large to matter, yet finite, so that it needs no case of its own.
const UNBOUNDED: f64 = 1e30;
/// A bound is well centred while its `slack × dual` is within this factor of the mean.
const CENTRED_WITHIN: f64 = 5.0;
/// Of the slacks and duals of a lower and an upper bound.
const SIGNS: Pair = Pair([-1.0, 1.0]);

/// A lower and an upper bound on one variable, each as `variable + slack = edge + softness × dual`. So a soft bound
/// needs no variable for its excess, and the lower one differs only in that its slack and dual are negative.
#[derive(Clone, Copy)]
struct Bounds {
    variable: usize,
    softness: Pair,
    slack: Pair,
    dual: Pair,
    /// The right of the equation less its left.
    residual: Pair,
    /// `1 / (slack + softness × dual)`.
    inverse: Pair,
    /// The dual's step if the variable stays where it is.
    pull: Pair,
}

impl Bounds {
    /// The steps of the slacks and of the duals that go with the variables' `step`.
    #[inline(always)]
    fn steps(&self, step: &[f64]) -> (Pair, Pair) {
        let towards = step[self.variable];
        let dual_step = self.pull + self.dual * self.inverse * towards;
        (self.residual - towards + self.softness * dual_step, dual_step)
    }

    #[inline(always)]
    fn add_pull(&mut self, more: Pair, gradient: &mut [f64]) {
        self.pull = self.pull + more;
        gradient[self.variable] += more.sum();
    }
}

/// How far an iterate is from the optimum.
#[derive(Clone, Copy, Default)]
pub struct Distance {
    /// The sum of `slack × dual`.
    pub gap: f64,
    /// The most by which an equation is off.
    pub residual: f64,
    /// The money that the flows move.
    pub turnover: f64,
}

impl Sum for Distance {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |all, one| Self {
            gap: all.gap + one.gap,
            residual: all.residual.max(one.residual),
            turnover: all.turnover + one.turnover,
        })
    }
}

/// How far a step can be followed.
#[derive(Clone, Copy)]
pub struct Reach {
    /// How much of it keeps every slack and dual positive.
    pub length: f64,
    /// The sum of the products of their steps.
    pub products: f64,
}

impl Sum for Reach {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self { length: FURTHEST, products: 0.0 }, |all, one| Self {
            length: all.length.min(one.length),
            products: all.products + one.products,
        })
    }
}

/// Where a step should get to.
#[derive(Clone, Copy)]
pub struct Target {
    pub length: f64,
    /// The mean `slack × dual` there.
    pub barrier: f64,
}

/// How many of each to allocate for.
pub struct Room {
    pub variables: usize,
    pub with_cost: usize,
    /// In pairs.
    pub bounds: usize,
}

#[derive(Clone)]
pub struct Variables {
    pub values: Vec<f64>,
    /// These two end with the last variable that has a cost.
    price: Vec<f64>,
    curvature: Vec<f64>,
    bounds: Vec<Bounds>,
    /// How many times the common barrier its bounds are held to.
    weight: f64,
    first_barrier: f64,
}

impl Variables {
    pub fn new(cent: f64, weight: f64, room: Room) -> Self {
        let [values, price, curvature] = [room.variables, room.with_cost, room.with_cost].map(Vec::with_capacity);
        let first_barrier = weight * FIRST_BARRIER_CENTS * cent;
        Self { values, price, curvature, bounds: Vec::with_capacity(room.bounds), weight, first_barrier }
    }

    pub fn add(&mut self, value: f64, price: f64, curvature: f64) -> usize {
        for (costs, cost) in [(&mut self.price, price), (&mut self.curvature, curvature)] {
            costs.resize(self.values.len(), 0.0);
            costs.push(cost);
        }
        self.add_costless(value)
    }

    pub fn add_costless(&mut self, value: f64) -> usize {
        self.values.push(value);
        self.values.len() - 1
    }

    /// The start may be on the wrong side of it, and then pretends to have at least `least_slack`.
    pub fn bound(&mut self, variable: usize, sign: f64, side: f64, softness: f64, least_slack: f64) {
        let half = usize::from(sign > 0.0);
        if !self.bounds.last().is_some_and(|last| last.variable == variable && last.slack.0[half].abs() == UNBOUNDED) {
            let (slack, dual) = (SIGNS * UNBOUNDED, SIGNS * (self.first_barrier / UNBOUNDED));
            let (softness, residual, inverse, pull) = Default::default();
            self.bounds.push(Bounds { variable, softness, slack, dual, residual, inverse, pull });
        }
        let room = side - sign * self.values[variable];
        let slack = room.abs().max(least_slack);
        // A steep price, such as a goal's, starts out borne by the bound that it pushes against.
        let dual = (self.first_barrier / slack).max(-sign * self.price.get(variable).unwrap_or(&0.0));
        let last = self.bounds.len() - 1;
        let bounds = &mut self.bounds[last];
        (bounds.softness.0[half], bounds.slack.0[half], bounds.dual.0[half]) = (softness, sign * slack, sign * dual);
        bounds.residual.0[half] = sign * (room + softness * dual - slack);
    }

    pub fn total_weight(&self) -> f64 {
        self.weight * (2 * self.bounds.len()) as f64
    }

    /// Moves to where `earlier` was, if that has the same variables and bounds.
    pub fn resume(&mut self, earlier: &Self) {
        let [own, theirs] = [&*self, earlier].map(|variables| variables.bounds.iter().map(|bounds| bounds.variable));
        if self.values.len() != earlier.values.len() || !own.eq(theirs) {
            return;
        }
        for (bounds, from) in self.bounds.iter_mut().zip(&earlier.bounds) {
            let is_bound = bounds.slack.map(|slack| f64::from(slack.abs() < UNBOUNDED));
            let moved = is_bound * (earlier.values[bounds.variable] - self.values[bounds.variable]);
            let change = bounds.softness * (from.dual - bounds.dual) - moved - (from.slack - bounds.slack);
            (bounds.slack, bounds.dual, bounds.residual) = (from.slack, from.dual, bounds.residual + change);
        }
        self.values.copy_from_slice(&earlier.values);
    }

    fn slope_of_cost(&self, gradient: &mut [f64]) {
        let costs = self.price.iter().zip(&self.curvature).zip(&self.values);
        for (gradient, ((price, curvature), value)) in gradient.iter_mut().zip(costs) {
            *gradient = price + curvature * value;
        }
        gradient[self.price.len()..].fill(0.0);
    }

    /// Goes `length` along the step, and there fills in the quadratic model whose minimum is the predictor's step.
    pub fn advance(&mut self, step: &[f64], length: f64, gradient: &mut [f64], curvature: &mut [f64]) -> Distance {
        add_scaled(&mut self.values, length, step);
        let with_cost = self.price.len();
        curvature[..with_cost].copy_from_slice(&self.curvature);
        curvature[with_cost..].fill(0.0);
        self.slope_of_cost(gradient);
        let (mut gap, mut worst) = (Pair::default(), Pair::default());
        for bounds in &mut self.bounds {
            let (slack_step, dual_step) = bounds.steps(step);
            let (slack, dual) = (bounds.slack + slack_step * length, bounds.dual + dual_step * length);
            let (residual, inverse) =
                (bounds.residual * (1.0 - length), (slack + bounds.softness * dual).map(f64::recip));
            let stiffness = dual * inverse;
            let pull = stiffness * (slack + residual) * -1.0;
            *bounds = Bounds { slack, dual, residual, inverse, pull, ..*bounds };
            curvature[bounds.variable] += stiffness.sum();
            gradient[bounds.variable] += (dual + pull).sum();
            gap = gap + slack * dual;
            worst = worst.max(residual.map(f64::abs));
        }
        Distance { gap: gap.sum(), residual: worst.0[0].max(worst.0[1]), turnover: dot_abs(&self.price, &self.values) }
    }

    /// Turns the model whose minimum was `step` into the corrector's, which aims for `slack × dual = barrier`.
    pub fn correct(&mut self, step: &[f64], gradient: &mut [f64], barrier: f64, trust: f64) {
        let aim = Pair::from(barrier * self.weight);
        for bounds in &mut self.bounds {
            let (slack_step, dual_step) = bounds.steps(step);
            bounds.add_pull((aim - slack_step * dual_step * trust) * bounds.inverse, gradient);
        }
    }

    /// Changes the model for the bounds that would be badly centred at `target`, and for no others.
    pub fn recentre(&mut self, step: &[f64], gradient: &mut [f64], target: Target) {
        let mean = target.barrier * self.weight;
        let [least, most] = [mean / CENTRED_WITHIN, mean * CENTRED_WITHIN].map(Pair::from);
        for bounds in &mut self.bounds {
            let (slack_step, dual_step) = bounds.steps(step);
            let product = (bounds.slack + slack_step * target.length) * (bounds.dual + dual_step * target.length);
            // A product that is far too large hinders nothing, and must not take over the step.
            let change = (product.max(least).min(most) - product).max(most * -1.0);
            bounds.add_pull(change * bounds.inverse, gradient);
        }
    }

    /// All that [`Self::recentre`] changes.
    pub fn pulls(&self) -> impl Iterator<Item = Pair> {
        self.bounds.iter().map(|bounds| bounds.pull)
    }

    /// Fills in the gradient anew, since a failed change can be so large that taking it off again would leave noise.
    pub fn restore(&mut self, pulls: &[Pair], gradient: &mut [f64]) {
        self.slope_of_cost(gradient);
        for (bounds, &pull) in self.bounds.iter_mut().zip(pulls) {
            bounds.pull = pull;
            gradient[bounds.variable] += (bounds.dual + pull).sum();
        }
    }

    pub fn reach(&self, step: &[f64]) -> Reach {
        let (mut length, mut products) = (FURTHEST, Pair::default());
        for bounds in &self.bounds {
            let (slack_step, dual_step) = bounds.steps(step);
            products = products + slack_step * dual_step;
            let kept = |values: Pair, steps: Pair| (values + steps * length) * values;
            let Pair(least) = kept(bounds.slack, slack_step).min(kept(bounds.dual, dual_step));
            if (least[0] < 0.0) | (least[1] < 0.0) {
                length = shortened(shortened(length, bounds.slack, slack_step), bounds.dual, dual_step);
            }
        }
        Reach { length, products: products.sum() }
    }
}

/// As much of `length` as changes no value's sign.
#[inline(always)]
fn shortened(length: f64, values: Pair, steps: Pair) -> f64 {
    let each = values.0.into_iter().zip(steps.0);
    each.fold(
        length,
        |length, (value, step)| if (value + length * step) * value < 0.0 { -value / step } else { length },
    )
}

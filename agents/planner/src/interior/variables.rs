//! One block's variables, known only by their prices and bounds.

use std::iter::Sum;

use super::algebra::{add_scaled, dot_abs};

/// `slack × dual` of every bound at the start. About what a slot's power costs, which takes the fewest iterations.
const FIRST_BARRIER_CENTS: f64 = 10.0;
/// No step is longer than a whole one, so the bounds beyond this need not be looked for.
const FURTHEST: f64 = 2.0;

/// `sign × variable + slack = side + softness × dual`. So a soft bound needs no variable for its excess.
#[derive(Clone, Copy)]
struct Bound {
    variable: u32,
    sign: f32,
    softness: f64,
    slack: f64,
    dual: f64,
    /// The right of the equation less its left.
    residual: f64,
    /// `1 / (slack + softness × dual)`.
    inverse: f64,
    dual_step: f64,
}

impl Bound {
    #[inline(always)]
    fn signed(&self, of_variables: &[f64]) -> f64 {
        f64::from(self.sign) * of_variables[self.variable as usize]
    }

    #[inline(always)]
    fn slack_step(&self, towards: f64) -> f64 {
        self.residual - towards + self.softness * self.dual_step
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

#[derive(Clone)]
pub struct Variables {
    pub values: Vec<f64>,
    price: Vec<f64>,
    curvature: Vec<f64>,
    bounds: Vec<Bound>,
    /// How many times the common barrier its bounds are held to.
    weight: f64,
    first_barrier: f64,
}

impl Variables {
    /// With room for so many variables and bounds.
    pub fn new(cent: f64, weight: f64, count: usize, bounds: usize) -> Self {
        let [values, price, curvature] = [(); 3].map(|()| Vec::with_capacity(count));
        let first_barrier = weight * FIRST_BARRIER_CENTS * cent;
        Self { values, price, curvature, bounds: Vec::with_capacity(bounds), weight, first_barrier }
    }

    pub fn add(&mut self, value: f64, price: f64, curvature: f64) -> usize {
        self.values.push(value);
        self.price.push(price);
        self.curvature.push(curvature);
        self.values.len() - 1
    }

    /// The start may be on the wrong side of it, and then pretends to have at least `least_slack`.
    pub fn bound(&mut self, variable: usize, sign: f64, side: f64, softness: f64, least_slack: f64) {
        let room = side - sign * self.values[variable];
        let slack = room.abs().max(least_slack);
        // A steep price, such as a goal's, starts out borne by the bound that it pushes against.
        let dual = (self.first_barrier / slack).max(-sign * self.price[variable]);
        let residual = room + softness * dual - slack;
        let (variable, sign) = (variable as u32, sign as f32);
        self.bounds.push(Bound { variable, sign, softness, slack, dual, residual, inverse: 0.0, dual_step: 0.0 });
    }

    pub fn total_weight(&self) -> f64 {
        self.weight * self.bounds.len() as f64
    }

    /// Moves to where `earlier` was, if that has the same variables and bounds.
    pub fn resume(&mut self, earlier: &Self) {
        let [own, theirs] = [&*self, earlier].map(|variables| variables.bounds.iter().map(|bound| bound.variable));
        if self.values.len() != earlier.values.len() || !own.eq(theirs) {
            return;
        }
        for (bound, from) in self.bounds.iter_mut().zip(&earlier.bounds) {
            let moved = bound.signed(&earlier.values) - bound.signed(&self.values);
            bound.residual += bound.softness * (from.dual - bound.dual) - moved - (from.slack - bound.slack);
            (bound.slack, bound.dual) = (from.slack, from.dual);
        }
        self.values.copy_from_slice(&earlier.values);
    }

    /// Goes `length` along the step, and there fills in the quadratic model whose minimum is the predictor's step.
    pub fn advance(&mut self, step: &[f64], length: f64, gradient: &mut [f64], curvature: &mut [f64]) -> Distance {
        add_scaled(&mut self.values, length, step);
        curvature.copy_from_slice(&self.curvature);
        let costs = self.price.iter().zip(&self.curvature).zip(&self.values);
        for (gradient, ((price, curvature), value)) in gradient.iter_mut().zip(costs) {
            *gradient = price + curvature * value;
        }
        let (mut gap, mut residual) = (0.0, 0.0);
        for bound in &mut self.bounds {
            bound.slack += length * bound.slack_step(bound.signed(step));
            bound.dual += length * bound.dual_step;
            bound.residual *= 1.0 - length;
            bound.inverse = 1.0 / (bound.slack + bound.softness * bound.dual);
            let stiffness = bound.dual * bound.inverse;
            bound.dual_step = -stiffness * (bound.slack + bound.residual);
            curvature[bound.variable as usize] += stiffness;
            gradient[bound.variable as usize] += f64::from(bound.sign) * (bound.dual + bound.dual_step);
            gap += bound.slack * bound.dual;
            if bound.residual.abs() > residual {
                residual = bound.residual.abs();
            }
        }
        Distance { gap, residual, turnover: dot_abs(&self.price, &self.values) }
    }

    /// Turns the model whose minimum was `step` into the corrector's, which aims for `slack × dual = barrier`.
    pub fn correct(&mut self, step: &[f64], gradient: &mut [f64], barrier: f64, trust: f64) {
        let aim = barrier * self.weight;
        for bound in &mut self.bounds {
            let shift = (aim - trust * bound.slack_step(bound.signed(step)) * bound.dual_step) * bound.inverse;
            bound.dual_step = shift - bound.dual * bound.inverse * (bound.slack + bound.residual);
            gradient[bound.variable as usize] += f64::from(bound.sign) * shift;
        }
    }

    /// Completes the bounds' steps. `length` is as far as other blocks can go.
    pub fn follow(&mut self, step: &[f64], mut length: f64) -> Reach {
        let mut products = 0.0;
        for bound in &mut self.bounds {
            let towards = bound.signed(step);
            bound.dual_step += bound.dual * bound.inverse * towards;
            let slack_step = bound.slack_step(towards);
            products += slack_step * bound.dual_step;
            for (value, step) in [(bound.slack, slack_step), (bound.dual, bound.dual_step)] {
                if value + length * step < 0.0 {
                    length = -value / step;
                }
            }
        }
        Reach { length, products }
    }
}

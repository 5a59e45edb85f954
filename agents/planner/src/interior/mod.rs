//! A primal-dual interior-point method (Mehrotra's predictor and corrector) whose steps use the programme's shape.
//!
//! This file chooses each step's aim and length. `newton` finds the step: a Riccati recursion for each `chain`, a closed
//! form for each `mixture`, and one `schur` complement for the balances. It reads no clock, and divides its work by the
//! programme's size alone, so the same programme always gives the same bits.

mod algebra;
mod block;
mod chain;
mod explained;
mod midway;
mod mixture;
mod newton;
mod pair;
mod recursive;
mod response;
mod schur;
mod threads;
mod variables;

pub use self::midway::Midway;
use self::newton::Newton;
use self::variables::{Distance, Reach, Target};
use crate::programme::{Point, Programme};

/// Houses take 10 to 30. What is still far off after so many will not get there.
const MOST_ITERATIONS: usize = 70;
/// A resumed solve that takes longer than a fresh one had a poor start, and begins anew.
const MOST_RESUMED_ITERATIONS: usize = 16;
/// The mean `slack × dual` at which an iterate is kept to resume from. A later one stalls when a choice moves much.
const MIDWAY_CENTS: f64 = 0.03;
/// The cost is within this many cents of the best, or within this share of the money that the flows move.
const GAP_CENTS: f64 = 0.05;
const GAP_SHARE: f64 = 5e-5;
/// In kW for a balance, and in a level's own unit for its bounds.
const FEASIBLE: f64 = 1e-5;
/// The share of the starting point's error in the prices that may be left.
const DUAL_FEASIBLE: f64 = 1e-5;
/// A step goes this share of the way to the nearest bound.
const TO_THE_BOUND: f64 = 0.995;
/// However short the predictor's step, the barrier falls to this share. Among many stores some one always shortens it.
const SLOWEST_FALL: f64 = 0.2;
/// Recentring costs up to half an iteration. That pays for a short step, and for any but a long one if only this share
/// of the blocks is to blame: among thousands of stores, a few always are.
const SHORT_STEP: f64 = 0.4;
const LONG_STEP: f64 = 0.8;
const FEW_BLOCKS: f64 = 0.1;
/// What a recentring tries to add to the step. Asking for more gets less.
const FURTHER_BY: f64 = 0.3;
/// In one iteration. A third gains less than it costs.
const MOST_RECENTRINGS: usize = 2;

/// `None` if it does not converge, or if the programme has so many balances that a general solver is quicker.
///
/// `earlier` is from the same house with fewer choices made. One is given back while choices are open.
pub fn solve(programme: &Programme, earlier: Option<&Midway>) -> Option<(Point, Option<Midway>)> {
    earlier.and_then(|earlier| iterate(programme, Some(earlier))).or_else(|| iterate(programme, None))
}

fn iterate(programme: &Programme, earlier: Option<&Midway>) -> Option<(Point, Option<Midway>)> {
    let mut newton = Newton::new(programme)?;
    let weights: f64 = newton.variables().map(|variables| variables.total_weight()).sum();
    let resumed = earlier.is_some_and(|earlier| earlier.resume(programme, &mut newton));
    let (mut length, mut dual_error, mut midway) = (0.0, 1.0, None);
    for _ in 0..if resumed { MOST_RESUMED_ITERATIONS } else { MOST_ITERATIONS } {
        let Distance { gap, residual, turnover } = newton.advance(length);
        if !(gap + residual).is_finite() {
            return None;
        }
        if residual <= FEASIBLE
            && dual_error <= DUAL_FEASIBLE
            && gap <= GAP_CENTS * programme.cent + GAP_SHARE * turnover
        {
            return Some((newton.point(programme), midway));
        }
        if midway.is_none() && !programme.mixtures.is_empty() && gap <= MIDWAY_CENTS * programme.cent * weights {
            midway = Some(Midway::of(programme, &newton));
        }

        let Reach { length: predicted, products } = newton.predict();
        let predicted = predicted.min(1.0);
        let gap_left = (1.0 - predicted + predicted * predicted * products / gap).clamp(0.0, 1.0);
        let barrier = gap_left.powi(3).min(SLOWEST_FALL) * gap / weights;
        let reach = newton.correct(barrier).length;
        length = (TO_THE_BOUND * lengthen(&mut newton, reach, gap / weights, barrier)).min(1.0);
        dual_error *= 1.0 - length;
    }
    None
}

/// Recentres the blocks that cut the step short (Gondzio's correctors), and says how far it then gets. A whole step
/// takes the mean `slack × dual` from `mean` to `barrier`.
fn lengthen(newton: &mut Newton, mut reach: f64, mean: f64, barrier: f64) -> f64 {
    for _ in 0..MOST_RECENTRINGS {
        let length = (reach + FURTHER_BY).min(1.0);
        let pays = reach < SHORT_STEP || reach < LONG_STEP && newton.share_short_of(length) <= FEW_BLOCKS;
        if !pays {
            break;
        }
        match newton.recentre(Target { length, barrier: mean + length * (barrier - mean) }, reach) {
            Some(further) => reach = further,
            None => break,
        }
    }
    reach
}

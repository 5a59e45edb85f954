//! A capacity tariff's bounds on the import, for each month that the plan reaches into.

use std::ops::Range;

use mahas_protocol::Watts;
use mahas_protocol::anticipation::Series;

use crate::programme::{Member, OUT_OF_REACH, Point, Profile, Programme};
use crate::{PeakCharge, Problem};

/// With a share of 0 and no peak paid for, the bound on a slot would have no room inside it.
const LEAST_SHARE: f64 = 1e-3;
/// An import this close to the peak is held back by it.
const TOUCHING_KW: f64 = 0.01;

/// Each charge, with the slots that it is for.
pub fn charges(problem: &Problem) -> Vec<(Range<usize>, &PeakCharge)> {
    match &problem.peak {
        Some(PeakCharge::Monthly(months)) => months.iter().map(|(slots, charge)| (slots.clone(), charge)).collect(),
        whole => whole.iter().map(|charge| (0..problem.slots.len(), charge)).collect(),
    }
}

pub struct Month {
    pub slots: Range<usize>,
    /// The peak that is paid for.
    paid: Watts,
    /// That of a step, which no import may pass.
    pub ceiling: Watts,
    /// The mixture of no rise of the peak and the greatest, and the kW of the greatest.
    rise: Option<(usize, f64)>,
}

impl Month {
    /// In the order of [`charges`], as are the `steps` chosen. Their prices go into the programme.
    pub fn all(programme: &mut Programme, problem: &Problem, steps: &[usize]) -> Vec<Self> {
        let month = |((slots, charge), &step): ((Range<usize>, &PeakCharge), &usize)| {
            let (paid, ceiling) = match charge {
                PeakCharge::Steps(steps) => {
                    programme.constant += steps[step].1.0;
                    (steps[step].0, steps[step].0)
                }
                PeakCharge::Linear { paid, .. } | PeakCharge::Weighted { paid, .. } => (*paid, Watts::MAX),
                PeakCharge::Monthly(_) => (Watts::MAX, Watts::MAX),
            };
            Self { slots, paid, ceiling, rise: None }
        };
        charges(problem).into_iter().zip(steps).map(month).collect()
    }

    /// Lets each peak that is billed by the kW rise at its price, and holds the import under it.
    pub fn price_rises(
        months: &mut [Self],
        programme: &mut Programme,
        problem: &Problem,
        most_kw: &[f64],
        weighted_import: impl FnOnce(Series<f64>) -> Member,
    ) {
        let mut bounds: Vec<f64> = most_kw.iter().map(|most| most + OUT_OF_REACH).collect();
        let (mut weights, mut rises) = (vec![1.0; most_kw.len()], Vec::new());
        for (month, (_, charge)) in months.iter_mut().zip(charges(problem)) {
            let (per_kw, shares) = match charge {
                PeakCharge::Linear { per_kw, .. } => (per_kw, &[][..]),
                PeakCharge::Weighted { per_kw, shares, .. } => (per_kw, &shares[..]),
                PeakCharge::Steps(_) | PeakCharge::Monthly(_) => continue,
            };
            let (slots, paid) = (month.slots.clone(), month.paid.kw());
            let highest = most_kw[slots.clone()].iter().copied().fold(0.0, f64::max);
            if highest <= paid {
                continue;
            }
            let greatest = highest - paid + OUT_OF_REACH;
            let risen = Profile { cost: per_kw.0 * greatest, first: slots.start, values: vec![greatest; slots.len()] };
            let mixture = programme.add_mixture(vec![risen, Profile::default()]);
            rises.push(Member::Mixture { mixture, weight: -1.0 });
            month.rise = Some((mixture, greatest));
            bounds[slots.clone()].fill(paid);
            for (weight, share) in weights[slots].iter_mut().zip(shares) {
                *weight = share.max(LEAST_SHARE);
            }
        }
        if !rises.is_empty() {
            rises.insert(0, weighted_import(Series::PerSlot(weights)));
            programme.at_most(rises, &bounds);
        }
    }

    pub fn peak(&self, point: &Point) -> Watts {
        self.paid + Watts::from_kw(self.rise.map_or(0.0, |(mixture, greatest)| greatest * point.shares[mixture][0]))
    }

    pub fn is_touched(&self, point: &Point, import_kw: &[f64]) -> bool {
        import_kw[self.slots.clone()].iter().any(|&import| import > self.peak(point).kw() - TOUCHING_KW)
    }
}

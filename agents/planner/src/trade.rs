//! What the house buys from the grid and sells to it: the prices, the limits and the monthly peak.

use mahas_protocol::Watts;
use mahas_protocol::anticipation::Series;

use crate::programme::{Chain, Member, OUT_OF_REACH, Point, Profile, Programme, Stage};
use crate::{PeakCharge, Problem};

/// Keeps some room inside a limit that fixed loads already fill, which a solver needs.
pub const SLACK_KW: f64 = 1e-4;
/// Selling pays at least this many cents per kWh less than buying costs, or a plan would import in order to export.
const LEAST_SPREAD_CENTS: f64 = 0.1;
/// With a share of 0 and no peak paid for, the bound on a slot would have no room inside it.
const LEAST_SHARE: f64 = 1e-3;
/// An import this close to the peak is held back by it.
const TOUCHING_KW: f64 = 0.01;

const IMPORT: usize = 0;
const EXPORT: usize = 1;

/// The weighted power of some offers.
pub struct Sum {
    pub members: Vec<Member>,
    /// By slot.
    pub fixed_kw: Vec<f64>,
}

pub struct Trade {
    chain: usize,
    balance: usize,
    /// The monthly peak that is paid for.
    paid: Option<Watts>,
    /// The mixture of no rise of that peak and the greatest, and the kW of the greatest.
    rise: Option<(usize, f64)>,
}

impl Trade {
    /// `net` is the power at the meter.
    pub fn add(programme: &mut Programme, problem: &Problem, mut net: Sum, peak_step: usize) -> Self {
        let (paid, ceiling) = match &problem.peak {
            Some(PeakCharge::Steps(steps)) => {
                programme.constant += steps[peak_step].1.0;
                (Some(steps[peak_step].0), steps[peak_step].0)
            }
            Some(PeakCharge::Linear { paid, .. } | PeakCharge::Weighted { paid, .. }) => (Some(*paid), Watts::MAX),
            None => (None, Watts::MAX),
        };
        let (mut import, mut export) = (Vec::new(), Vec::new());
        for (index, (least, most)) in programme.reach(&net.members).into_iter().enumerate() {
            let (slot, fixed) = (&problem.slots[index], net.fixed_kw[index]);
            let (least, most, hours) = (fixed + least, fixed + most, slot.hours());
            let allowed = problem.import_limit[index].min(ceiling).kw().max(fixed).max(0.0) + SLACK_KW;
            let most = allowed.min(most.max(0.0) + OUT_OF_REACH);
            let buying = Stage { most, price: slot.import.0 * hours, ..Stage::default() };
            if least < 0.0 {
                let allowed = problem.export_limit.unwrap_or(Watts::MAX).kw().max(-fixed) + SLACK_KW;
                let price = -slot.export.0.min(slot.import.0 - LEAST_SPREAD_CENTS * problem.cent.0) * hours;
                import.push(buying);
                export.push(Stage { most: allowed.min(OUT_OF_REACH - least), price, ..Stage::default() });
            } else {
                // A bound at 0 would leave the price of a slot without any load undetermined.
                import.push(Stage { least: least - OUT_OF_REACH, ..buying });
                export.push(Stage::default());
            }
        }
        let highest = import.iter().map(|stage| stage.most).fold(0.0, f64::max);
        let flows = if export.iter().any(Stage::is_open) { vec![import, export] } else { vec![import] };
        let directions = [(IMPORT, -1.0), (EXPORT, 1.0)].into_iter().take(flows.len());
        let chain = programme.add_chain(Chain::settling(&net.members, flows));
        let member = |(flow, weight)| Member::Flow { chain, flow, weight: Series::Constant(weight) };
        net.members.extend(directions.map(member));
        let balance = programme.equal(net.members, net.fixed_kw.iter().map(|fixed| -fixed).collect());

        let mut rise = None;
        if let Some(PeakCharge::Linear { paid, per_kw } | PeakCharge::Weighted { paid, per_kw, .. }) = &problem.peak
            && highest > paid.kw()
        {
            let greatest = highest - paid.kw() + OUT_OF_REACH;
            let risen = Profile { cost: per_kw.0 * greatest, first: 0, values: vec![greatest; programme.slots] };
            let mixture = programme.add_mixture(vec![risen, Profile::default()]);
            let weight = match &problem.peak {
                Some(PeakCharge::Weighted { shares, .. }) => {
                    Series::PerSlot(shares.iter().map(|share| share.max(LEAST_SHARE)).collect())
                }
                _ => Series::Constant(1.0),
            };
            let counted = Member::Flow { chain, flow: IMPORT, weight };
            let members = vec![counted, Member::Mixture { mixture, weight: -1.0 }];
            programme.at_most(members, &vec![paid.kw(); programme.slots]);
            rise = Some((mixture, greatest));
        }
        Self { chain, balance, paid, rise }
    }

    pub fn peak(&self, point: &Point) -> Option<Watts> {
        let rise = self.rise.map_or(0.0, |(mixture, greatest)| greatest * point.shares[mixture][0]);
        Some(self.paid? + Watts::from_kw(rise))
    }

    pub fn touches_peak(&self, point: &Point) -> bool {
        let imports = &point.flows[self.chain][IMPORT];
        self.peak(point).is_some_and(|peak| imports.iter().any(|&import| import > peak.kw() - TOUCHING_KW))
    }

    /// By slot: what one more kW throughout it would cost.
    pub fn cost_per_kw<'a>(&self, point: &'a Point) -> &'a [f64] {
        &point.prices[self.balance]
    }
}

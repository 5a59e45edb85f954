//! What the house buys from the grid and sells to it: the prices, the limits and the monthly peak.

use mahas_protocol::Watts;
use mahas_protocol::anticipation::Series;

use crate::Problem;
use crate::peak::Month;
use crate::programme::{Chain, Member, OUT_OF_REACH, Point, Programme, Stage};

/// Keeps some room inside a limit that fixed loads already fill, which a solver needs.
pub const SLACK_KW: f64 = 1e-4;
/// Selling pays at least this many cents per kWh less than buying costs, or a plan would import in order to export.
const LEAST_SPREAD_CENTS: f64 = 0.1;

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
    months: Vec<Month>,
}

impl Trade {
    /// `net` is the power at the meter.
    pub fn add(programme: &mut Programme, problem: &Problem, mut net: Sum, peak_steps: &[usize]) -> Self {
        let mut months = Month::all(programme, problem, peak_steps);
        let (mut import, mut export) = (Vec::new(), Vec::new());
        for (index, (least, most)) in programme.reach(&net.members).into_iter().enumerate() {
            let (slot, fixed) = (&problem.slots[index], net.fixed_kw[index]);
            let (least, most, hours) = (fixed + least, fixed + most, slot.hours());
            let ceiling =
                months.iter().find(|month| month.slots.contains(&index)).map_or(Watts::MAX, |month| month.ceiling);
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
        let most_kw: Vec<f64> = import.iter().map(|stage| stage.most).collect();
        let flows = if export.iter().any(Stage::is_open) { vec![import, export] } else { vec![import] };
        let directions = [(IMPORT, -1.0), (EXPORT, 1.0)].into_iter().take(flows.len());
        let chain = programme.add_chain(Chain::settling(&net.members, flows));
        let member = |(flow, weight)| Member::Flow { chain, flow, weight: Series::Constant(weight) };
        net.members.extend(directions.map(member));
        let balance = programme.equal(net.members, net.fixed_kw.iter().map(|fixed| -fixed).collect());
        let weighted_import = |weight| Member::Flow { chain, flow: IMPORT, weight };
        Month::price_rises(&mut months, programme, problem, &most_kw, weighted_import);
        Self { chain, balance, months }
    }

    /// That of the month in which the plan begins.
    pub fn peak(&self, point: &Point) -> Option<Watts> {
        self.months.iter().find(|month| month.slots.contains(&0)).map(|month| month.peak(point))
    }

    pub fn touches_peak(&self, point: &Point, month: usize) -> bool {
        self.months[month].is_touched(point, &point.flows[self.chain][IMPORT])
    }

    /// By slot: what one more kW throughout it would cost.
    pub fn cost_per_kw<'a>(&self, point: &'a Point) -> &'a [f64] {
        &point.prices[self.balance]
    }
}

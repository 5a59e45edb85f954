//! A store's model, as a chain of the programme.

use std::array::from_fn;
use std::rc::Rc;

use mahas_protocol::anticipation::{MOST_LEVELS, Store, StoreFlow};
use mahas_protocol::{Comfort, Watts};
use nalgebra::{SMatrix, SVector};

use crate::programme::{Chain, LevelBound, LevelGoal, Levels, Point, Programme, Stage};

/// Flows below a watt are not worth a variable.
const LEAST_KW: f64 = 1e-3;
/// Keeps some room inside a bound that the level passes by itself, which a solver needs.
const SLACK: f64 = 1e-4;

type Square = SMatrix<f64, MOST_LEVELS, MOST_LEVELS>;
type Column = SVector<f64, MOST_LEVELS>;

/// The exact step over one slot: `next = keep × levels + gain × (constant rates of change)`.
struct Step {
    hours: f64,
    keep: Square,
    gain: Square,
    keep_in_rows: Rc<[Levels; MOST_LEVELS]>,
}

impl Step {
    fn new(rates: &Square, hours: f64) -> Self {
        let mut joined = SMatrix::<f64, { 2 * MOST_LEVELS }, { 2 * MOST_LEVELS }>::zeros();
        joined.fixed_view_mut::<MOST_LEVELS, MOST_LEVELS>(0, 0).copy_from(rates);
        joined.fixed_view_mut::<MOST_LEVELS, MOST_LEVELS>(0, MOST_LEVELS).fill_with_identity();
        let step = (joined * hours).exp();
        let block = |column| step.fixed_view::<MOST_LEVELS, MOST_LEVELS>(0, column).into_owned();
        Self { hours, keep: block(0), gain: block(MOST_LEVELS), keep_in_rows: Rc::new(block(0).transpose().into()) }
    }
}

fn column(values: impl IntoIterator<Item = f64>) -> Column {
    let mut column = Column::zeros();
    column.iter_mut().zip(values).for_each(|(entry, value)| *entry = value);
    column
}

pub struct StoreChain {
    /// Its place in the programme.
    pub chain: usize,
    /// By flow and slot: 1 where it draws and -1 where it supplies.
    pub signs: Vec<Vec<f64>>,
    /// By slot: the first level at its end with no flow at all. The chain's levels are the change to that, which keeps
    /// the numbers small and makes zero feasible.
    untouched: Vec<f64>,
}

impl StoreChain {
    /// `hours` are the slots' lengths. `most_kw` may lower what a flow is allowed in a slot, from its signed power.
    pub fn add(
        programme: &mut Programme,
        store: &Store,
        worth: f64,
        hours: &[f64],
        most_kw: impl Fn(usize, &StoreFlow, f64) -> f64,
    ) -> Self {
        let rates =
            Square::from_fn(|row, column| *store.rates.get(row).and_then(|row| row.get(column)).unwrap_or(&0.0));
        let mut step = Step::new(&rates, hours[0]);
        let flows = vec![vec![Stage::default(); hours.len()]; store.flows.len().max(1)];
        let mut chain = Chain { order: store.levels.len(), flows, ..Chain::default() };
        let (mut levels, mut untouched) = (column(store.levels.iter().copied()), Vec::new());
        for (slot, &hours) in hours.iter().enumerate() {
            if step.hours != hours {
                step = Step::new(&rates, hours);
            }
            for (flow, stages) in store.flows.iter().zip(&mut chain.flows) {
                let full = flow.power_w.at(slot).kw();
                let most = most_kw(slot, flow, full);
                if most >= LEAST_KW {
                    stages[slot] = Stage {
                        least: 0.0,
                        most,
                        price: flow.cost_per_kwh.unwrap_or_default().0 * hours,
                        curvature: flow.rising_cost_per_kwh.unwrap_or_default().0 * hours / full.abs(),
                        effect: (step.gain * column(flow.effect.iter().map(|effect| effect.at(slot)))).into(),
                    };
                }
            }
            if chain.order > 0 {
                levels = step.keep * levels + step.gain * column(store.drift.iter().map(|drift| drift.at(slot)));
                untouched.push(levels[0]);
                chain.keep.push(step.keep_in_rows.clone());
            }
        }
        credit_end_value(&mut chain, store);
        add_bounds(&mut chain, store, &untouched);
        add_comfort(&mut chain, store, &untouched, worth, hours);
        let signs = |flow: &StoreFlow| (0..hours.len()).map(|slot| flow.power_w.at(slot).kw().signum()).collect();
        Self { chain: programme.add_chain(chain), signs: store.flows.iter().map(signs).collect(), untouched }
    }

    /// By slot: the kW drawn and the kW supplied.
    pub fn both_ways(&self, point: &Point) -> Vec<(f64, f64)> {
        let flows = &point.flows[self.chain];
        let total = |slot: usize, sign: f64| -> f64 {
            self.signs.iter().zip(flows).filter(|(signs, _)| signs[slot] == sign).map(|(_, flow)| flow[slot]).sum()
        };
        (0..flows[0].len()).map(|slot| (total(slot, 1.0), total(slot, -1.0))).collect()
    }

    pub fn power(&self, point: &Point) -> Vec<Watts> {
        self.both_ways(point).into_iter().map(|(drawn, supplied)| Watts::from_kw(drawn - supplied)).collect()
    }

    pub fn levels(&self, programme: &Programme, point: &Point) -> Vec<f64> {
        let changes = programme.chains[self.chain].trajectory(&point.flows[self.chain]);
        self.untouched.iter().zip(changes).map(|(untouched, change)| untouched + change).collect()
    }
}

/// Lowers each flow's price by what is left of it at the end.
fn credit_end_value(chain: &mut Chain, store: &Store) {
    let mut value: [f64; MOST_LEVELS] = column(store.end_value.iter().map(|value| value.0)).into();
    for (slot, keep) in chain.keep.iter().enumerate().rev() {
        for stage in chain.flows.iter_mut().map(|stages| &mut stages[slot]) {
            stage.price -= stage.effect.iter().zip(value).map(|(effect, value)| effect * value).sum::<f64>();
        }
        value = from_fn(|column| keep.iter().zip(value).map(|(row, value)| row[column] * value).sum());
    }
}

fn add_bounds(chain: &mut Chain, store: &Store, untouched: &[f64]) {
    for (slot, untouched) in untouched.iter().enumerate() {
        let hard = |sign: f64, level: f64| LevelBound {
            slot,
            sign,
            side: (sign * (level - untouched)).max(SLACK),
            softness: 0.0,
        };
        chain
            .bounds
            .extend(store.max.map(|max| hard(1.0, max)).into_iter().chain(store.min.map(|min| hard(-1.0, min))));
    }
    for goal in store.goals.iter().filter(|goal| goal.worth.0 > 0.0) {
        chain.goals.push(LevelGoal { slot: goal.slot, level: goal.level - untouched[goal.slot], price: goal.worth.0 });
    }
}

/// A level counts for half of the slot before it and half of the one after, each by its own band.
fn add_comfort(chain: &mut Chain, store: &Store, untouched: &[f64], worth: f64, hours: &[f64]) {
    let Some(comfort) = store.comfort.as_ref().filter(|_| worth > 0.0) else { return };
    for (slot, untouched) in untouched.iter().enumerate() {
        let mut charge = |band: Comfort, hours: f64| {
            for (sign, edge, unbearable) in [(-1.0, band.low, band.too_low), (1.0, band.high, band.too_high)] {
                let softness = (edge - unbearable).powi(2) / (2.0 * worth * hours);
                chain.bounds.push(LevelBound { slot, sign, side: sign * (edge - untouched), softness });
            }
        };
        let (band, half) = (comfort.at(slot), hours[slot] / 2.0);
        match hours.get(slot + 1).map(|next| (comfort.at(slot + 1), next / 2.0)) {
            Some((next, next_half)) if next != band => {
                charge(band, half);
                charge(next, next_half);
            }
            next => charge(band, half + next.map_or(half, |(_, next_half)| next_half)),
        }
    }
}

//! The whole house as one programme, under the yes/no choices made so far.

use std::collections::BTreeMap;

use mahas_protocol::anticipation::{Sequence, Slot};
use mahas_protocol::{Money, Price, Satisfaction, Watts, hours_between};

use crate::interior::Midway;
use crate::programme::{Member, Point, Profile, Programme};
use crate::rounding::{Choices, Pick};
use crate::store::StoreChain;
use crate::trade::{SLACK_KW, Sum, Trade};
use crate::{Offer, Problem, Shape, Share, Solution, Solver, SolverFailure};

/// Cents for an hour spent one kW away from the last plan, rising with the square. It keeps relays from flipping for
/// a fraction of a cent.
const STEADINESS: f64 = 0.3;
/// Only what is about to happen needs to be steady.
const STEADY_HOURS: f64 = 1.0;
/// Refusing a list costs as much as this many hours at satisfaction 0, beyond its dearest option.
const REFUSAL_HOURS: f64 = 10.0;

pub enum Part {
    Fixed(Vec<Watts>),
    /// Its place in the programme. After the offer's options comes their refusal.
    Mixture(usize),
    Store(StoreChain),
}

/// An optimum in which open choices may be fractions.
pub struct Relaxed {
    pub objective: f64,
    pub parts: Vec<Part>,
    pub point: Point,
    pub midway: Option<Midway>,
    programme: Programme,
    trade: Trade,
}

pub fn power_in(sequence: &[Watts], slot: usize) -> Watts {
    sequence.get(slot).copied().unwrap_or_default()
}

pub fn solve_with(
    problem: &Problem,
    choices: &Choices,
    solver: Solver,
    earlier: Option<&Midway>,
) -> Result<Relaxed, SolverFailure> {
    let mut programme = Programme::new(problem.slots.len(), problem.cent.0);
    let surplus = surplus_kw(problem);
    let hours: Vec<f64> = problem.slots.iter().map(Slot::hours).collect();
    let mut parts = Vec::new();
    for (index, offer) in problem.offers.iter().enumerate() {
        parts.push(match &offer.shape {
            Shape::Fixed(power) => Part::Fixed(power.clone()),
            Shape::OneOf(options) => add_list(&mut programme, problem, index, options, choices),
            Shape::Store(store) => {
                let chain = StoreChain::add(&mut programme, store, offer.worth.0, &hours, |slot, flow, kw| {
                    match (choices.forbids(index, slot, kw > 0.0), flow.surplus_only) {
                        (true, _) => 0.0,
                        (false, true) => kw.abs().min(surplus[slot]),
                        (false, false) => kw.abs(),
                    }
                });
                keep_steady(&mut programme, problem, offer, &chain);
                Part::Store(chain)
            }
        });
    }

    let mut net = sum_of(problem, &parts, |_| 1.0);
    net.fixed_kw.iter_mut().zip(&problem.base).for_each(|(fixed, base)| *fixed += base.kw());
    let trade = Trade::add(&mut programme, problem, net, &choices.peak_steps);
    for circuit in &problem.circuits {
        let Sum { members, fixed_kw } = sum_of(problem, &parts, |offer| circuit.weights[offer]);
        let room = circuit.room.iter().zip(fixed_kw).map(|(room, fixed)| (room.kw() - fixed).max(SLACK_KW));
        programme.at_most(members, &room.collect::<Vec<_>>());
    }
    for members in machines(problem, &parts).into_values() {
        programme.at_most(members, &vec![1.0; hours.len()]);
    }

    let (point, midway) = solver.solve(&programme, earlier)?;
    Ok(Relaxed { objective: programme.cost(&point), parts, point, midway, programme, trade })
}

fn add_list(
    programme: &mut Programme,
    problem: &Problem,
    index: usize,
    options: &[Sequence],
    choices: &Choices,
) -> Part {
    let offer = &problem.offers[index];
    match choices.picks[index] {
        Pick::Option(chosen) => {
            programme.constant += option_cost(problem, offer, &options[chosen]);
            Part::Fixed(options[chosen].power_w.clone())
        }
        Pick::Refused => {
            programme.constant += refusal_cost(problem, offer, options);
            Part::Fixed(Vec::new())
        }
        Pick::Open => {
            let refusal = Profile { cost: refusal_cost(problem, offer, options), ..Profile::default() };
            let profile = |(number, option): (usize, &Sequence)| {
                if choices.is_too_large(index, number) {
                    return refusal.clone();
                }
                let runs = |power: &Watts| *power != Watts::ZERO;
                let end = option.power_w.iter().rposition(runs).map_or(0, |last| last + 1);
                let first = option.power_w.iter().position(runs).unwrap_or(0);
                let values = option.power_w[first..end].iter().map(|power| power.kw()).collect();
                Profile { cost: option_cost(problem, offer, option), first, values }
            };
            let profiles = options.iter().enumerate().map(profile).chain([refusal.clone()]);
            Part::Mixture(programme.add_mixture(profiles.collect()))
        }
    }
}

/// Charges for the square of each flow's distance from the last plan.
fn keep_steady(programme: &mut Programme, problem: &Problem, offer: &Offer, store: &StoreChain) {
    let soon = problem.slots.iter().take_while(|slot| hours_between(problem.slots[0].start, slot.start) < STEADY_HOURS);
    for (index, (slot, previous)) in soon.zip(&offer.previous).enumerate() {
        let weight = STEADINESS * problem.cent.0 * slot.hours();
        for (stages, signs) in programme.chains[store.chain].flows.iter_mut().zip(&store.signs) {
            let (stage, centre) = (&mut stages[index], (previous.kw() * signs[index]).max(0.0));
            stage.curvature += 2.0 * weight;
            stage.price -= 2.0 * weight * centre;
            programme.constant += weight * centre * centre;
        }
    }
}

/// For each machine, the shares of its time that its flows take.
fn machines<'a>(problem: &'a Problem, parts: &[Part]) -> BTreeMap<&'a str, Vec<Member>> {
    let mut machines: BTreeMap<&str, Vec<Member>> = BTreeMap::new();
    for (offer, part) in problem.offers.iter().zip(parts) {
        let (Shape::Store(store), Part::Store(StoreChain { chain, .. })) = (&offer.shape, part) else { continue };
        for (index, flow) in store.flows.iter().enumerate() {
            let Some(machine) = &flow.machine else { continue };
            let weight = (0..problem.slots.len()).map(|slot| 1.0 / flow.power_w.at(slot).abs().max(Watts::new(1)).kw());
            machines.entry(machine).or_default().push(Member::Flow {
                chain: *chain,
                flow: index,
                weight: weight.collect(),
            });
        }
    }
    machines
}

/// Its discomfort, and up to a cent for differing from the last plan.
fn option_cost(problem: &Problem, offer: &Offer, option: &Sequence) -> f64 {
    let (mut apart, mut together) = (0.0, 1e-9);
    for (index, (slot, previous)) in problem.slots.iter().zip(&offer.previous).enumerate() {
        let power = power_in(&option.power_w, index);
        apart += (power - *previous).abs().kw() * slot.hours();
        together += (power.abs() + previous.abs()).kw() * slot.hours();
    }
    discomfort(offer, option.satisfaction) + problem.cent.0 * apart / together
}

fn discomfort(offer: &Offer, satisfaction: Satisfaction) -> f64 {
    offer.worth.0 * (1.0 - satisfaction.get() / 100.0).powi(2)
}

/// High enough that only a limit, never a price, makes a list go without.
fn refusal_cost(problem: &Problem, offer: &Offer, options: &[Sequence]) -> f64 {
    let dearest = |option: &Sequence| {
        let slots = problem.slots.iter().zip(&option.power_w).filter(|(_, power)| **power != Watts::ZERO);
        let bill: f64 = slots.map(|(slot, power)| (slot.import.0 * power.kw()).abs() * slot.hours()).sum();
        bill + discomfort(offer, option.satisfaction)
    };
    options.iter().map(dearest).fold(0.0, f64::max) + REFUSAL_HOURS * offer.worth.0.max(100.0 * problem.cent.0)
}

fn sum_of(problem: &Problem, parts: &[Part], weight: impl Fn(usize) -> f64) -> Sum {
    let mut sum = Sum { members: Vec::new(), fixed_kw: vec![0.0; problem.slots.len()] };
    for (part, weight) in parts.iter().zip((0..).map(weight)).filter(|(_, weight)| *weight != 0.0) {
        match part {
            Part::Fixed(power) => {
                sum.fixed_kw.iter_mut().zip(power).for_each(|(sum, power)| *sum += weight * power.kw())
            }
            Part::Mixture(mixture) => sum.members.push(Member::Mixture { mixture: *mixture, weight }),
            Part::Store(store) => sum.members.extend(store.signs.iter().enumerate().map(|(flow, signs)| {
                Member::Flow { chain: store.chain, flow, weight: signs.iter().map(|sign| weight * sign).collect() }
            })),
        }
    }
    sum
}

/// What generators would export beyond the base load and whatever must run.
fn surplus_kw(problem: &Problem) -> Vec<f64> {
    let certain = |offer: &Offer, slot: usize| match &offer.shape {
        Shape::Fixed(power) => power_in(power, slot),
        Shape::Store(store) if store.levels.is_empty() => {
            store.flows.iter().map(|flow| flow.power_w.at(slot).min(Watts::ZERO)).sum()
        }
        _ => Watts::ZERO,
    };
    let net = |slot: usize| problem.base[slot] + problem.offers.iter().map(|offer| certain(offer, slot)).sum();
    (0..problem.slots.len()).map(|slot| (-net(slot).kw()).max(0.0)).collect()
}

impl Relaxed {
    pub fn touches_peak(&self, month: usize) -> bool {
        self.trade.touches_peak(&self.point, month)
    }

    /// What an option would cost at this optimum's marginal prices.
    pub fn marginal_cost(&self, problem: &Problem, offer: &Offer, option: &Sequence) -> f64 {
        let slots = option.power_w.iter().zip(self.trade.cost_per_kw(&self.point));
        let bill: f64 = slots.map(|(power, cost)| cost * power.kw()).sum();
        bill + option_cost(problem, offer, option)
    }

    /// Every list must have been picked.
    pub fn into_solution(self, problem: &Problem, choices: &Choices, bound: f64) -> Solution {
        let slots = 0..problem.slots.len();
        let share = |(index, part): (usize, &Part)| {
            let listed = |power: &[Watts]| slots.clone().map(|slot| power_in(power, slot)).collect();
            match (part, &problem.offers[index].shape, choices.picks[index]) {
                (Part::Store(store), ..) => Share {
                    power: store.power(&self.point),
                    level: store.levels(&self.programme, &self.point),
                    option: None,
                },
                (_, Shape::OneOf(options), Pick::Option(chosen)) => {
                    Share { power: listed(&options[chosen].power_w), level: Vec::new(), option: Some(chosen) }
                }
                (Part::Fixed(power), ..) => Share { power: listed(power), ..Share::default() },
                (Part::Mixture(_), ..) => Share { power: listed(&[]), ..Share::default() },
            }
        };
        let shares: Vec<Share> = self.parts.iter().enumerate().map(share).collect();
        let net = |slot: usize| problem.base[slot] + shares.iter().map(|share| share.power[slot]).sum();
        let grid: Vec<Watts> = slots.clone().map(net).collect();
        let billed = problem.slots.iter().zip(&grid).map(|(slot, &power)| {
            power.kw() * slot.hours() * if power > Watts::ZERO { slot.import.0 } else { slot.export.0 }
        });
        Solution {
            bill: Money(billed.sum()),
            marginal_price: (self.trade.cost_per_kw(&self.point).iter().zip(&problem.slots))
                .map(|(cost, slot)| Price(cost / slot.hours()))
                .collect(),
            peak: self.trade.peak(&self.point),
            bound: Money(bound),
            gap: Money((self.objective - bound).max(0.0)),
            shares,
            grid,
        }
    }
}

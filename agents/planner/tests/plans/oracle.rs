//! The structured solver against clarabel, on random houses with everything that a proposal can hold.

use fastrand::Rng;
use jiff::SignedDuration;
use mahas_planner::{Circuit, PeakCharge, Problem, Shape, Solution, Solver, plan_with};
use mahas_protocol::anticipation::{Goal, MOST_FLOWS, MOST_LEVELS, Proposal, Sequence, Series, Store, StoreFlow};
use mahas_protocol::{Comfort, Money, Price, Satisfaction, Watts};

use crate::{battery, charger, hourly, programme, room};

fn between(random: &mut Rng, least: f64, most: f64) -> f64 {
    least + (most - least) * random.f64()
}

/// Levels that leak and exchange heat, with flows that come and go.
fn any_store(random: &mut Rng, slots: usize) -> Shape {
    let order = random.usize(0..=MOST_LEVELS);
    let row = |own: usize| {
        let mut row: Vec<f64> = (0..order).map(|_| between(random, 0.0, 1.2).powi(3)).collect();
        row[own] -= row.iter().sum::<f64>() + between(random, 0.0, 0.1);
        row
    };
    let rates = (0..order).map(row).collect();
    let flow = |_| {
        let watts = random.i64(200..6000) * if random.u8(0..4) == 0 { -1 } else { 1 };
        let power = (0..slots).map(|_| Watts::new(watts * i64::from(random.u8(0..8) > 0))).collect();
        let effect = (0..order).map(|_| Series::Constant(between(random, 0.1, 4.0).copysign(watts as f64))).collect();
        StoreFlow {
            cost_per_kwh: random.bool().then(|| Price(between(random, 0.0, 0.1))),
            rising_cost_per_kwh: random.bool().then(|| Price(between(random, 0.0, 0.1))),
            machine: (random.u8(0..4) == 0).then(|| "shared".into()),
            surplus_only: random.u8(0..10) == 0,
            ..StoreFlow::new(power, effect)
        }
    };
    let mut store = Store { rates, flows: (0..1 + slots % MOST_FLOWS).map(flow).collect(), ..Store::default() };
    store.flows.truncate(random.usize(0..=MOST_FLOWS + 2));
    if order > 0 {
        store.levels = (0..order).map(|_| between(random, 12.0, 26.0)).collect();
        store.drift = (0..order).map(|_| (0..slots).map(|_| between(random, -0.5, 1.0)).collect()).collect();
        store.end_value = (0..order).map(|_| Money(between(random, 0.0, 0.05))).collect();
        store.min = random.bool().then(|| between(random, 5.0, 18.0));
        store.max = random.bool().then(|| between(random, 20.0, 30.0));
        let band = Comfort { too_low: 18.0, low: 20.0, high: 22.0, too_high: 24.0 };
        let night = |slot: usize| band.with_low_moved(if slot % 12 > 7 { -4.0 } else { 0.0 });
        store.comfort = (random.u8(0..4) > 0).then(|| (0..slots).map(night).collect());
        for _ in 0..random.u8(0..3) {
            let (level, worth) = (between(random, 15.0, 30.0), Money(between(random, 0.0, 5.0)));
            store.goals.push(Goal { slot: random.usize(0..slots), level, worth });
        }
    }
    Proposal { store: Some(store.clone()), ..Proposal::default() }.check(slots).unwrap();
    Shape::Store(Box::new(store))
}

fn any_list(random: &mut Rng, slots: usize) -> Shape {
    let options = random.usize(1..8);
    let option = |_| Sequence {
        power_w: (0..random.usize(0..=slots)).map(|_| Watts::new(random.i64(-2000..3000).max(0))).collect(),
        satisfaction: Satisfaction::new(between(random, 0.0, 100.0)),
    };
    Shape::OneOf((0..options).map(option).collect())
}

fn any_house(seed: u64, offers: usize) -> Problem {
    let random = &mut Rng::with_seed(seed);
    let slots = random.usize(6..40);
    let shape = |_| match random.u8(0..8) {
        0 => room(random.i64(500..3000), between(random, 10.0, 25.0)),
        1 => charger(random.i64(1000..11_000), between(random, 0.0, 40.0), random.usize(0..slots)),
        2 => programme(random.i64(500..4000), random.usize(1..4), random.usize(1..slots - 3)),
        3 => battery(between(random, 0.0, 5.0)),
        4 => any_list(random, slots),
        _ => any_store(random, slots),
    };
    let shapes = (0..offers).map(shape).collect();
    let prices: Vec<f64> = (0..slots).map(|_| between(random, -0.05, 0.5)).collect();
    let mut problem = hourly(&prices, 500 + random.i64(0..=1500 * offers as i64), shapes);
    let mut start = problem.slots[0].start;
    for slot in &mut problem.slots {
        (slot.start, slot.end) = (start, start + SignedDuration::from_mins([2, 15, 30, 60, 120][random.usize(0..5)]));
        start = slot.end;
    }
    problem.base = (0..slots).map(|_| Watts::new(random.i64(-3000..3000))).collect();
    problem.export_limit = random.bool().then(|| Watts::new(random.i64(-1000..4000).max(0)));
    for _ in 0..random.u8(0..4) {
        let weights = (0..offers).map(|_| [0.0, 1.0 / 3.0, 1.0][random.usize(0..3)]).collect();
        let room = (0..slots).map(|_| Watts::new(random.i64(-300..5000))).collect();
        problem.circuits.push(Circuit { room, weights });
    }
    if random.u8(0..3) == 0 {
        let (paid, per_kw) = (Watts::new(random.i64(0..5000)), Money(between(random, 0.0, 2.0)));
        problem.peak = Some(PeakCharge::Linear { paid, per_kw });
    }
    for offer in &mut problem.offers {
        offer.worth = Money([0.0, 0.2, 1.0, 1.0, 10.0][random.usize(0..5)]);
        offer.previous = (0..random.usize(0..slots)).map(|_| Watts::new(random.i64(0..2000))).collect();
    }
    problem
}

fn solved(problem: &Problem, solver: Solver, seed: u64) -> Solution {
    plan_with(problem, solver).unwrap_or_else(|failure| panic!("seed {seed}, {solver:?}: {failure}"))
}

/// The relaxed problem has one optimal cost. Which of two equal options is picked after it may differ.
fn assert_agree(seeds: std::ops::Range<u64>, offers: impl Fn(u64) -> usize) {
    for seed in seeds {
        let problem = any_house(seed, offers(seed));
        let [own, reference] = [Solver::Structured, Solver::Reference].map(|solver| solved(&problem, solver, seed));
        let apart = (own.bound.0 - reference.bound.0).abs();
        assert!(apart <= 0.001 + 1e-4 * reference.bound.0.abs(), "seed {seed}: {:?} {:?}", own.bound, reference.bound);
    }
}

#[test]
fn houses_cost_the_same_as_by_clarabel() {
    assert_agree(0..200, |seed| seed as usize % 8);
}

#[test]
fn so_do_houses_with_more_levels_than_slots() {
    assert_agree(100_000..100_006, |_| 40);
}

/// A few of their stores cut step after step short, so the solver gives up unless it centres those.
#[test]
fn so_do_houses_in_which_steps_stay_short() {
    for (seed, offers) in [(837, 5), (1791, 7), (100_037, 40)] {
        assert_agree(seed..seed + 1, |_| offers);
    }
}

/// The last solve resumes from the one before, and must end where a fresh one of the same choices does.
#[test]
fn the_plan_after_the_choices_costs_the_same_as_by_clarabel() {
    let mut compared = 0;
    for seed in 1000..1080 {
        let mut problem = any_house(seed, 5);
        let slots = problem.slots.len();
        // Flows of both signs bring choices of their own, which a solution does not show.
        let one_way =
            |store: &Store| store.flows.iter().all(|flow| (0..slots).all(|slot| flow.power_w.at(slot) >= Watts::ZERO));
        for offer in &mut problem.offers {
            if matches!(&offer.shape, Shape::Store(store) if !one_way(store)) {
                offer.shape = programme(1500, 2, 3);
            }
        }
        let own = solved(&problem, Solver::Structured, seed);
        let reference = solved(&problem, Solver::Reference, seed);
        let picks = |solution: &Solution| solution.shares.iter().map(|share| share.option).collect::<Vec<_>>();
        if picks(&own) == picks(&reference) && own.gap.0 > 0.01 {
            let [own, reference] = [own, reference].map(|solution| solution.bound.0 + solution.gap.0);
            assert!((own - reference).abs() <= 0.002 + 1e-4 * reference.abs(), "seed {seed}: {own} {reference}");
            compared += 1;
        }
    }
    assert!(compared >= 10, "{compared}");
}

#[test]
fn the_same_problem_gives_the_same_bits() {
    let problem = any_house(7, 7);
    let [first, second] = [(); 2].map(|()| format!("{:?}", solved(&problem, Solver::Structured, 7)));
    assert_eq!(first, second);
}

#[test]
fn a_site_that_is_shared_among_threads_costs_the_same_as_by_clarabel_and_repeats_exactly() {
    let random = &mut Rng::with_seed(3);
    let rooms = (0..800).map(|_| room(random.i64(500..3000), between(random, 17.0, 23.0))).collect();
    let problem = hourly(&[0.3, 0.1, 0.2, 0.4, 0.15, 0.35], 400_000, rooms);
    let [first, second, reference] =
        [Solver::Structured, Solver::Structured, Solver::Reference].map(|solver| solved(&problem, solver, 3));
    assert!((first.bound.0 / reference.bound.0 - 1.0).abs() <= 1e-4, "{:?} {:?}", first.bound, reference.bound);
    assert_eq!(format!("{first:?}"), format!("{second:?}"));
}

#[test]
fn a_currency_of_small_units_gives_the_same_plan() {
    let in_units = |per_euro: f64| {
        let prices = [0.3, 0.1, 0.2, 0.4, 0.15, 0.35].map(|price| price * per_euro);
        let mut problem = hourly(&prices, 3000, vec![room(2500, 19.0), battery(2.0)]);
        problem.slots.iter_mut().for_each(|slot| slot.export = Price(0.0));
        problem.offers.iter_mut().for_each(|offer| offer.worth = Money(per_euro));
        problem.cent = Money(0.01 * per_euro);
        solved(&problem, Solver::Structured, 0).grid
    };
    assert_eq!(in_units(1.0), in_units(400.0));
}

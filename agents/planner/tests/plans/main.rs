//! What every plan promises, whatever is proposed.

mod oracle;

use jiff::{SignedDuration, Timestamp};
use mahas_planner::{Circuit, Offer, PeakCharge, Problem, Shape, plan};
use mahas_protocol::anticipation::{Goal, Sequence, Series, Slot, Store, StoreFlow};
use mahas_protocol::{Comfort, Money, Price, Satisfaction, Watts};

/// The solver's tolerance, and each agent's rounding to whole watts.
const SLACK: Watts = Watts::new(8);

fn hourly(prices: &[f64], limit: i64, shapes: Vec<Shape>) -> Problem {
    let slot = |(hour, &price): (usize, &f64)| Slot {
        start: Timestamp::UNIX_EPOCH + SignedDuration::from_hours(hour as i64),
        end: Timestamp::UNIX_EPOCH + SignedDuration::from_hours(hour as i64 + 1),
        import: Price(price),
        export: Price(price - 0.1),
        estimated: false,
        temperature_c: None,
        irradiance_w_m2: None,
        wind_m_s: None,
        solar_share: None,
    };
    Problem {
        slots: prices.iter().enumerate().map(slot).collect(),
        base: vec![Watts::ZERO; prices.len()],
        import_limit: vec![Watts::new(limit); prices.len()],
        export_limit: None,
        circuits: Vec::new(),
        peak: None,
        offers: shapes.into_iter().map(|shape| Offer { shape, worth: Money(1.0), previous: Vec::new() }).collect(),
        cent: Money(0.01),
    }
}

fn flow(watts: i64, effect: f64) -> StoreFlow {
    StoreFlow::new(Series::Constant(Watts::new(watts)), vec![Series::Constant(effect)])
}

fn charger(watts: i64, kwh: f64, slot: usize) -> Shape {
    let goals = vec![Goal { slot, level: kwh, worth: Money(5.0) }];
    Shape::Store(Box::new(Store {
        levels: vec![0.0],
        flows: vec![flow(watts, 1.0)],
        max: Some(kwh),
        goals,
        ..Store::default()
    }))
}

fn battery(kwh: f64) -> Shape {
    let flows = vec![flow(3000, 0.9), flow(-3000, -1.0 / 0.9)];
    Shape::Store(Box::new(Store { levels: vec![kwh], flows, min: Some(0.0), max: Some(5.0), ..Store::default() }))
}

fn room(watts: i64, level: f64) -> Shape {
    Shape::Store(Box::new(Store {
        levels: vec![level],
        rates: vec![vec![-0.1]],
        flows: vec![flow(watts, 2.0)],
        comfort: Some(Series::Constant(Comfort { too_low: 18.0, low: 20.0, high: 22.0, too_high: 24.0 })),
        ..Store::default()
    }))
}

fn programme(watts: i64, hours: usize, starts: usize) -> Shape {
    let power = |start| [vec![Watts::ZERO; start], vec![Watts::new(watts); hours]].concat();
    Shape::OneOf(
        (0..starts).map(|start| Sequence { power_w: power(start), satisfaction: Satisfaction::FULL }).collect(),
    )
}

fn kw(power: &[Watts]) -> Vec<f64> {
    power.iter().map(|power| (power.kw() * 10.0).round() / 10.0).collect()
}

#[test]
fn energy_goes_to_the_cheapest_slots_that_the_limit_allows() {
    let solution = plan(&hourly(&[0.3, 0.1, 0.2, 0.4], 3000, vec![charger(7000, 5.0, 3)])).unwrap();
    assert_eq!(kw(&solution.shares[0].power), [0.0, 3.0, 2.0, 0.0]);
    assert!((solution.marginal_price[1].0 - 0.2).abs() < 0.005, "{:?}", solution.marginal_price);
}

#[test]
fn two_programmes_that_cannot_share_the_cheap_hour_are_not_split() {
    let solution = plan(&hourly(&[0.3, 0.1, 0.2], 3000, vec![programme(2000, 1, 3), programme(2000, 1, 3)])).unwrap();
    assert_eq!(kw(&solution.grid), [0.0, 2.0, 2.0]);
    assert!((solution.gap.0 - 0.1).abs() < 0.005);
}

#[test]
fn a_programme_beyond_the_limit_is_refused_and_the_rest_planned() {
    let solution = plan(&hourly(&[0.3, 0.1], 3000, vec![programme(4000, 1, 2), programme(1000, 1, 2)])).unwrap();
    assert_eq!([solution.shares[0].option, solution.shares[1].option], [None, Some(1)]);
}

#[test]
fn a_full_battery_does_not_burn_energy_for_a_negative_price() {
    let solution = plan(&hourly(&[-0.5], 9000, vec![battery(5.0)])).unwrap();
    assert_eq!(kw(&solution.shares[0].power), [0.0]);
}

#[test]
fn a_higher_peak_is_bought_only_when_it_pays() {
    let peak_for = |charge| {
        let problem = Problem { peak: Some(charge), ..hourly(&[0.1, 0.4], 9000, vec![charger(7000, 6.0, 1)]) };
        kw(&[plan(&problem).unwrap().peak.unwrap()])[0]
    };
    let steps = |price| PeakCharge::Steps(vec![(Watts::new(4000), Money(0.0)), (Watts::new(8000), Money(price))]);
    let linear = |price| PeakCharge::Linear { paid: Watts::new(4000), per_kw: Money(price) };
    assert_eq!(
        [peak_for(steps(0.5)), peak_for(steps(0.7)), peak_for(linear(0.2)), peak_for(linear(0.4))],
        [8.0, 4.0, 6.0, 4.0]
    );
    let halved = PeakCharge::Weighted { paid: Watts::new(1000), per_kw: Money(0.4), shares: vec![0.5, 1.0] };
    assert_eq!(peak_for(halved), 3.0, "all 6 kWh go in the hour that counts by half");
}

#[test]
fn each_month_has_a_peak_of_its_own() {
    let linear = |paid| PeakCharge::Linear { paid: Watts::new(paid), per_kw: Money(1.0) };
    let steps = |paid| PeakCharge::Steps(vec![(Watts::new(paid), Money(0.0)), (Watts::new(9000), Money(5.0))]);
    for months in [vec![(0..1, linear(7000)), (1..2, linear(2000))], vec![(0..1, steps(7000)), (1..2, steps(2000))]] {
        let house = hourly(&[0.4, 0.1], 9000, vec![charger(7000, 6.0, 1)]);
        let solution = plan(&Problem { peak: Some(PeakCharge::Monthly(months)), ..house }).unwrap();
        assert_eq!((kw(&solution.grid), kw(&[solution.peak.unwrap()])), (vec![4.0, 2.0], vec![7.0]));
    }
}

fn with_flow(shape: Shape, change: impl Fn(&mut StoreFlow)) -> Shape {
    let Shape::Store(mut store) = shape else { return shape };
    store.flows.iter_mut().for_each(change);
    Shape::Store(store)
}

#[test]
fn stores_on_one_machine_take_turns() {
    let served = |watts, kwh| with_flow(charger(watts, kwh, 2), |flow| flow.machine = Some("pump".into()));
    let solution = plan(&hourly(&[0.1, 0.2, 0.3], 9000, vec![served(2000, 1.0), served(4000, 4.0)])).unwrap();
    assert_eq!([kw(&solution.shares[0].power), kw(&solution.shares[1].power)], [[0.0, 1.0, 0.0], [4.0, 0.0, 0.0]]);
}

#[test]
fn a_rising_cost_spreads_power_until_the_last_kwh_costs_the_same_everywhere() {
    let lossy = with_flow(charger(4000, 4.0, 1), |flow| flow.rising_cost_per_kwh = Some(Price(0.2)));
    assert_eq!(kw(&plan(&hourly(&[0.2, 0.3], 9000, vec![lossy])).unwrap().shares[0].power), [3.0, 1.0]);
}

#[test]
fn at_a_flat_price_no_heat_is_bought_early_or_for_the_end() {
    let Shape::Store(mut store) = room(3000, 20.0) else { unreachable!() };
    store.end_value = vec![Money(0.9 * 0.3 / 2.0)];
    let solution = plan(&hourly(&[0.3; 72], 9000, vec![Shape::Store(store)])).unwrap();
    assert!(solution.shares[0].level.iter().all(|level| (19.8..=20.0).contains(level)), "{:?}", solution.shares[0]);
}

#[test]
fn there_is_always_a_plan_and_it_keeps_every_limit() {
    let mut random = fastrand::Rng::with_seed(11);
    for _ in 0..150 {
        let prices: Vec<f64> = (0..12).map(|_| random.f64() * 0.7 - 0.2).collect();
        let mut shape = || match random.u8(0..4) {
            0 => room(random.i64(500..3000), 10.0 + 15.0 * random.f64()),
            1 => charger(random.i64(1000..11_000), 40.0 * random.f64(), random.usize(0..12)),
            2 => programme(random.i64(500..4000), random.usize(1..4), random.usize(1..9)),
            _ => battery(5.0 * random.f64()),
        };
        let shapes = (0..5).map(|_| shape()).collect();
        let mut problem = hourly(&prices, random.i64(500..9000), shapes);
        problem.base = (0..12).map(|_| Watts::new(random.i64(-3000..3000))).collect();
        problem.circuits = vec![Circuit { room: vec![Watts::new(2500); 12], weights: vec![1.0, 1.0, 0.0, 0.0, 0.0] }];
        let solution = plan(&problem).unwrap();
        for slot in 0..12 {
            assert!(solution.grid[slot] <= problem.import_limit[slot].max(problem.base[slot]) + SLACK);
            assert!(solution.shares[0].power[slot] + solution.shares[1].power[slot] <= Watts::new(2500) + SLACK);
        }
    }
}

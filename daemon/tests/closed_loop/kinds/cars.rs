//! Cars as they are: slow, sleepy, choosy, and plugged in without an order.

use serde_json::{Value, json};

use super::{cheap_night, order, order_status};
use crate::house::{House, METER, Physics, Setup, Surroundings, hours, minutes, seconds};

const AMPERES: &str = r#"setpoint = { dialect = "generic", topic = "car/set", unit = "A", phases = 3, min = 6 }"#;
const SENSORS: &str = r#"sensor = [
    { dialect = "generic", topic = "z/car", field = "state", quantity = "plugged_in" },
    { dialect = "generic", topic = "z/car", field = "charge", unit = "%" },
]"#;

/// It has 80 kWh, counted at the wall.
pub struct Car {
    pub watts_per_unit: f64,
    pub room_kwh: f64,
    pub least_w: f64,
    pub most_w: f64,
    pub plugged_in: bool,
}

impl Car {
    pub fn new(watts_per_unit: f64) -> Self {
        Self { watts_per_unit, room_kwh: 80.0, least_w: 1380.0, most_w: 22_000.0, plugged_in: true }
    }
}

impl Physics for Car {
    fn power_w(&self, setpoint: Option<f64>, _: &Surroundings) -> f64 {
        let offered = setpoint.unwrap() * self.watts_per_unit;
        if offered >= self.least_w && self.room_kwh > 0.0 && self.plugged_in { offered.min(self.most_w) } else { 0.0 }
    }

    fn advance(&mut self, hours: f64, power_w: f64, _: &Surroundings) {
        self.room_kwh -= power_w / 1000.0 * hours;
    }

    fn sensed(&self) -> Option<Value> {
        let state = if self.plugged_in { "Awaiting start" } else { "Disconnected" };
        Some(json!({ "state": state, "charge": (100.0 - self.room_kwh / 0.8).floor() }))
    }
}

/// On a charger of 16 A on three phases.
pub fn with_car(setup: Setup, more: &str, car: Car) -> Setup {
    setup.agent("car", &["kind = 'ev-charger'", "power_w = 11040", AMPERES, METER, more], car)
}

/// A Monday.
pub fn evening(limit_w: i64) -> Setup {
    Setup::new(limit_w).coarse().at("2026-01-12T20:00[Europe/Amsterdam]").prices(cheap_night)
}

pub fn ordered(setup: Setup, orders: &[(&str, u64, f64)]) -> House {
    let mut house = setup.start();
    house.run(minutes(5));
    for &(service, within_hours, kwh) in orders {
        order(&mut house, service, within_hours, json!({ "energy_kwh": kwh }));
    }
    house
}

fn car(house: &mut House) -> &mut Car {
    house.load("car").physics()
}

/// The amperes that the charger was sent, without repeats.
fn writes(house: &House) -> Vec<f64> {
    let mut writes: Vec<f64> = house.heard("car/set").iter().filter_map(Value::as_f64).collect();
    writes.dedup();
    writes
}

fn assert_charged(house: &mut House, kwh: f64) {
    let charged = house.load("car").kwh;
    assert!(
        (kwh - 0.05..kwh + 0.6).contains(&charged),
        "{charged} of {kwh} kWh by {}: {:?}",
        house.now(),
        writes(house)
    );
}

#[test]
fn on_a_months_last_evening_the_car_takes_the_peak_that_is_paid_and_spares_the_next_month() {
    let setup = Setup::new(12_000).coarse().at("2026-01-31T19:00[Europe/Amsterdam]");
    let setup = setup.prices(|time| if time.hour() < 6 { 0.24 } else { 0.25 });
    let setup = setup.set("grid.peak.scheme", "'flanders'").set("grid.peak.price_per_kw", 4.5);
    let setup = setup.set("grid.peak.reached_w", "{ 2026-01-05 = 11500 }");
    let mut house = ordered(with_car(setup, "", Car::new(690.0)), &[("car", 11, 50.0)]);
    house.run(hours(5));
    assert!(house.load("car").kwh > 34.0, "{} kWh", house.load("car").kwh);
    let midnight = house.now().start_of_day().unwrap().timestamp();
    house.run(hours(6));
    let mean_w = |quarter: u64| house.mean_w(midnight + minutes(15 * quarter), midnight + minutes(15 * (quarter + 1)));
    let peak_w = (0..24).map(mean_w).fold(0.0, f64::max);
    assert!(peak_w < 2800.0, "{peak_w} W");
    assert!(house.plan().peak_w.unwrap().get() < 3000, "its usual charging has bought {:?}", house.plan().peak_w);
    assert_charged(&mut house, 50.0);
}

#[test]
fn plugging_in_is_enough_for_each_days_departure_also_across_a_crash() {
    let departures =
        "departures = [{ days = 'tue', at = '7:30', energy_kwh = 15 }, { days = 'wed', at = '5:00', energy_kwh = 8 }]";
    let away = Car { plugged_in: false, ..Car::new(690.0) };
    let mut house = with_car(evening(12_000), &[departures, SENSORS].join("\n"), away).start();
    house.run(hours(1));
    car(&mut house).plugged_in = true;
    house.run(hours(6));
    house.restart();
    house.run(minutes(270));
    assert_charged(&mut house, 15.0);
    car(&mut house).plugged_in = false;
    house.run(hours(11));
    car(&mut house).plugged_in = true;
    house.run(minutes(630));
    assert_charged(&mut house, 23.0);
    assert!(house.bill < 0.16 * 23.5, "{}", house.bill);
}

#[test]
fn the_minimum_comes_at_once_and_the_target_in_percent_in_the_cheap_hours() {
    let keys = "capacity_kwh = 72\nminimum_percent = 25\ndepartures = [{ at = '7:30', percent = 70 }]";
    let low = Car { room_kwh: 68.0, ..Car::new(690.0) };
    let mut house = with_car(evening(12_000), &[keys, SENSORS].join("\n"), low).start();
    house.run(hours(1));
    assert!((8.0..9.2).contains(&house.load("car").kwh), "{}", house.load("car").kwh);
    house.run(minutes(630) - minutes(5));
    assert!((43.7..45.2).contains(&house.load("car").kwh), "{}", house.load("car").kwh);
    assert!(house.bill < 0.35 * 10.0 + 0.15 * 36.0, "{}", house.bill);
    assert_eq!(house.status("car").reason, "Ready for Tuesday 07:30");
}

#[test]
fn a_departure_that_cannot_be_met_raises_an_alarm() {
    let keys = "departures = [{ at = '23:00', energy_kwh = 25 }]";
    let mut house = with_car(evening(6000), keys, Car::new(690.0)).start();
    house.run(minutes(1));
    assert_eq!(house.alarms("car"), ["departure_short"]);
}

#[test]
fn a_surplus_that_no_forecast_told_of_comes_before_the_night() {
    let setup = evening(12_000).at("2026-06-01T12:00[Europe/Amsterdam]");
    let mut house = with_car(setup, "departures = [{ at = '7:30', energy_kwh = 12 }]", Car::new(690.0)).start();
    house.run(minutes(16));
    house.base_w[0] = -5000.0;
    house.run(hours(3));
    assert_charged(&mut house, 12.0);
    assert!(house.bill < 0.1, "{}", house.bill);
}

#[test]
fn a_car_on_one_phase_of_three_is_found_out_in_time_and_planned_with_that_the_next_night() {
    let mut house = ordered(with_car(evening(17_000), "", Car::new(230.0)), &[("car", 11, 14.0)]);
    house.run(hours(9));
    assert_eq!(house.alarms("car"), ["car_takes_less"]);
    house.run(hours(2));
    assert_charged(&mut house, 14.0);
    house.run(hours(13));
    house.bill = 0.0;
    order(&mut house, "car", 11, json!({ "energy_kwh": 14 }));
    house.run(hours(11));
    assert_charged(&mut house, 28.0);
    assert!(house.bill < 0.17 * 14.0, "{}", house.bill);
}

#[test]
fn what_a_car_does_not_take_goes_to_a_room() {
    let small = Car { most_w: 5000.0, ..Car::new(690.0) };
    let setup = with_car(Setup::new(11_500).room("cool", 3000, 18.5), "", small);
    let mut house = ordered(setup, &[("car", 2, 30.0)]);
    house.run(minutes(8));
    assert_eq!((house.load("car").power_w, house.load("cool").is_on()), (5000.0, true));
    assert_eq!((house.load("car").setpoint, house.alarms("car")), (Some(9.0), vec!["car_takes_less".into()]));
}

#[test]
fn a_car_that_needs_eight_amperes_gets_them_or_nothing() {
    let choosy = Car { least_w: 8.0 * 690.0, ..Car::new(690.0) };
    let setup = Setup::new(12_000).at("2026-01-12T02:00[Europe/Amsterdam]").prices(cheap_night);
    let mut house = ordered(with_car(setup, "", choosy), &[("car", 6, 12.0)]);
    house.run(minutes(30));
    assert_eq!((writes(&house), house.alarms("car")), (vec![0.0, 6.0, 10.0], vec!["car_needs_more".into()]));
    for (base_w, amperes) in [(6200.0, 8.0), (7000.0, 0.0)] {
        house.base_w[0] = base_w;
        house.run(minutes(1));
        assert_eq!(house.load("car").setpoint, Some(amperes));
    }
}

#[test]
fn a_car_that_pauses_for_an_hour_is_not_full() {
    let mut house = ordered(with_car(evening(12_000), "", Car::new(690.0)), &[("car", 11, 25.0)]);
    house.run(hours(7));
    car(&mut house).most_w = 0.0;
    house.run(hours(1));
    assert_eq!((order_status(&house, 1), house.load("car").setpoint), (json!("running"), Some(10.0)));
    car(&mut house).most_w = 22_000.0;
    house.run(hours(3));
    assert_charged(&mut house, 25.0);
}

#[test]
fn a_small_order_takes_one_start_and_a_restless_house_few_writes() {
    let mut house = ordered(with_car(evening(12_000), "", Car::new(690.0)), &[("car", 11, 11.0)]);
    house.run(hours(11));
    let written = writes(&house);
    assert!(written.len() <= 5 && written.iter().filter(|&&amperes| amperes == 0.0).count() == 2, "{written:?}");

    let mut house = ordered(with_car(Setup::new(9000), "", Car::new(690.0)), &[("car", 1, 11.0)]);
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..360 {
        house.base_w[0] = 300.0 + 900.0 * random.f64();
        house.run(seconds(10));
    }
    assert!(writes(&house).len() < 30 && house.load("car").kwh > 7.4, "{:?}", writes(&house));
}

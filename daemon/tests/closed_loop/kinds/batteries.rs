use std::time::Duration;

use serde_json::{Value, json};

use super::cars::{Car, evening, ordered, with_car};
use super::cheap_night;
use crate::house::{House, METER, Physics, Setup, Surroundings, hours, minutes, seconds, setpoint};

const CHARGE: &str = r#"sensor = { dialect = "generic", topic = "z/{id}", field = "charge", unit = "%" }"#;
const MODES: &str =
    r#"setpoint = { dialect = "generic", topic = "{id}/set", modes = { normal = 0, hold = 1, charge = 2 } }"#;

/// 5 kWh and 3 kW.
struct Battery {
    percent: f64,
    /// It gives nothing below this.
    floor: f64,
    /// With a loop of its own: what the rest of the house draws. Its set-point is then a mode.
    rest_w: Option<f64>,
}

impl Physics for Battery {
    fn power_w(&self, setpoint: Option<f64>, _: &Surroundings) -> f64 {
        let wanted = match (self.rest_w, setpoint) {
            (None, _) => setpoint.unwrap(),
            (Some(_), Some(1.0)) => 0.0,
            (Some(_), Some(2.0)) => 3000.0,
            (Some(rest_w), _) => -rest_w,
        };
        wanted.clamp(-3000.0 * f64::from(self.percent > self.floor), 3000.0 * f64::from(self.percent < 100.0))
    }

    fn advance(&mut self, hours: f64, power_w: f64, _: &Surroundings) {
        self.percent += power_w * hours / 50.0 * if power_w > 0.0 { 0.95 } else { 1.0 / 0.95 };
    }

    fn sensed(&self) -> Option<Value> {
        Some(json!({ "charge": self.percent.clamp(0.0, 100.0) }))
    }
}

pub fn with_battery(setup: Setup, percent: f64, more: &str) -> Setup {
    let lines = ["kind = 'battery'", "power_w = 3000", "capacity_kwh = 5", &setpoint("W"), METER, CHARGE, more];
    setup.agent("battery", &lines, Battery { percent, floor: 0.0, rest_w: None })
}

/// Its inverter balances the house while [`run_balanced`] runs it.
fn with_inverter(setup: Setup, percent: f64, more: &str) -> Setup {
    let lines = ["kind = 'battery'", "power_w = 3000", "capacity_kwh = 5", METER, CHARGE, more];
    setup.agent("battery", &lines, Battery { percent, floor: 0.0, rest_w: Some(0.0) })
}

fn run_balanced(house: &mut House, time: Duration) {
    house.run_until(time, |house| {
        let rest_w = house.import_w() - house.load("battery").power_w;
        house.load("battery").physics::<Battery>().rest_w = Some(rest_w);
        false
    });
}

pub fn percent(house: &mut House) -> f64 {
    house.load("battery").physics::<Battery>().percent
}

#[test]
fn a_battery_buys_at_night_covers_the_house_by_day_and_keeps_its_reserve() {
    let mut house =
        with_battery(Setup::new(6000).coarse().base(500.0).prices(cheap_night), 20.0, "reserve_percent = 20").start();
    house.run(hours(6));
    assert!(percent(&mut house) > 95.0);
    let (lowest, _) = house.range(hours(20), percent);
    assert!((19.0..25.0).contains(&lowest), "{lowest}");
    let exports: Vec<_> = house.trace.iter().filter(|sample| sample.import_w < -100.0).collect();
    assert!(exports.is_empty(), "{exports:?}");
}

#[test]
fn wear_that_outweighs_the_spread_keeps_a_battery_still() {
    let mut house =
        with_battery(Setup::new(6000).coarse().base(500.0).prices(cheap_night), 3.0, "wear_per_kwh = 0.25").start();
    assert!(house.range(hours(8), percent).1 < 5.0);
}

#[test]
fn between_plans_a_battery_follows_the_meter() {
    let mut house = with_battery(Setup::new(6000).base(200.0).prices(|_| 0.3), 90.0, "").start();
    house.run(minutes(1));
    for base_w in [-1500.0, -400.0, 100.0] {
        house.base_w[0] = base_w;
        house.run(seconds(35));
        assert!(house.import_w().abs() < 60.0, "{} W beside {base_w} W", house.import_w());
    }
}

#[test]
fn in_an_overload_the_battery_steps_in_and_a_cold_room_stays_on() {
    let mut house = with_battery(Setup::new(3000).prices(|time| if time.hour() < 8 { 0.1 } else { 0.9 }), 99.5, "")
        .room("cold", 2000, 16.0)
        .start();
    house.run(minutes(2));
    house.base_w[0] = 2500.0;
    house.run(seconds(4));
    assert!(house.import_w() <= 3000.0 && house.load("battery").power_w <= -1500.0);
    house.run(minutes(2));
    assert_eq!(house.load("cold").switchings.len(), 1);
}

#[test]
fn it_settles_behind_a_meter_whose_lag_nobody_declared() {
    let dear_hour = |time: &jiff::Zoned| if time.day() == 12 && time.hour() == 0 { 0.5 } else { 0.2 };
    for lag_s in [4, 12, 40] {
        let mut house = with_battery(Setup::new(9000).base(500.0).prices(dear_hour), 80.0, "").start();
        house.meter_lag = seconds(lag_s);
        for base_w in [500.0, 1500.0, 400.0] {
            house.base_w[0] = base_w;
            house.run(minutes(6));
            let (lowest, highest) = house.range(minutes(3), |house| house.import_w());
            assert!(highest - lowest < 60.0 && lowest > -60.0, "{lag_s} s late: {lowest} to {highest} W");
        }
    }
}

#[test]
fn a_floor_of_its_own_is_learned_and_nothing_counts_on_more() {
    let mut house =
        with_battery(Setup::new(3000).base(500.0), 30.0, "").room("a", 2000, 10.0).room("b", 2000, 10.0).start();
    house.load("battery").physics::<Battery>().floor = 20.0;
    assert!(house.run_until(hours(1), |house| percent(house) <= 20.0));
    house.run(seconds(20));
    house.forget();
    house.run(minutes(50));
    assert!(house.peak_w() <= 3000.0 && house.running().len() == 1, "{} W", house.peak_w());
    assert_eq!(house.alarms("battery"), ["battery_stops"]);
}

#[test]
fn it_is_not_planned_with_until_its_charge_is_known_and_then_at_once() {
    let mut house = with_battery(Setup::new(6000).base(500.0).prices(cheap_night), 50.0, "").start();
    let planned = |house: &House| house.plan().agents[&"battery".parse().unwrap()].level.first().copied();
    house.load("battery").sensor_silent = true;
    house.run(minutes(3) - seconds(10));
    assert_eq!((planned(&house), house.load("battery").kwh), (None, 0.0));
    house.load("battery").sensor_silent = false;
    house.run(seconds(30));
    assert!(planned(&house).is_some_and(|level| (45.0..55.0).contains(&level)));
}

#[test]
fn by_mode_it_buys_at_night_and_is_not_emptied_into_the_car() {
    let setup = with_car(with_inverter(evening(16_000).base(500.0), 60.0, MODES), "", Car::new(690.0));
    let mut house = ordered(setup, &[("car", 11, 25.0)]);
    run_balanced(&mut house, hours(10) - minutes(5));
    assert!(percent(&mut house) > 92.0 && house.load("car").kwh > 24.9, "{} %", percent(&mut house));
    let morning = house.now().timestamp() + minutes(15);
    run_balanced(&mut house, hours(8));
    assert!(house.mean_w(morning, house.now().timestamp()).abs() < 20.0);
    let mut modes = house.heard("battery/set");
    modes.dedup();
    assert!(modes.len() <= 7, "{modes:?}");
}

#[test]
fn by_mode_it_is_left_alone_at_a_flat_price_and_let_go_in_an_overload() {
    let mut house = with_inverter(Setup::new(6000).coarse().base(300.0).prices(|_| 0.3), 60.0, MODES).start();
    run_balanced(&mut house, hours(12));
    assert!(house.heard("battery/set").iter().all(|mode| *mode == 0));

    let setup = Setup::new(3000).at("2026-01-12T05:00[Europe/Amsterdam]").base(500.0).prices(cheap_night);
    let mut house = with_inverter(setup, 99.0, MODES).start();
    run_balanced(&mut house, minutes(12));
    assert_eq!((house.status("battery").action.as_str(), house.import_w()), ("holding", 500.0));
    house.base_w[0] = 4000.0;
    run_balanced(&mut house, seconds(10));
    assert_eq!(house.import_w(), 1000.0);
}

#[test]
fn only_watched_its_plan_is_foreseen_and_a_car_takes_none_of_it_for_a_surplus() {
    let setup = with_inverter(Setup::new(12_000).coarse().base(500.0), 60.0, "reserve_percent = 10");
    let mut house = with_car(setup, "surplus_only = true", Car::new(690.0)).start();
    run_balanced(&mut house, hours(1));
    let plan = house.plan();
    let power = &plan.agents[&"battery".parse().unwrap()].power_w;
    let kwh: f64 = plan.slots.iter().zip(power).map(|(slot, power)| slot.hours() * power.kw()).sum();
    assert!(power[0].get() == -500 && (-2.2..-1.8).contains(&kwh), "{kwh} kWh, from {}", power[0]);
    house.base_w[0] = -8000.0;
    run_balanced(&mut house, minutes(20));
    assert_eq!((house.load("car").power_w, house.load("battery").power_w), (4830.0, 3000.0));
    house.base_w[0] = 500.0;
    let before = percent(&mut house);
    run_balanced(&mut house, minutes(15));
    assert!(house.load("car").power_w == 0.0 && before - percent(&mut house) < 10.0, "{before} %");
}

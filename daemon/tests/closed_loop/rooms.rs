//! Rooms, by each way of heating and cooling them.

use crate::house::{House, METER, PLUG, Room, SENSOR, Setup, hours, minutes, setpoint};

fn winter() -> Setup {
    Setup::new(5000).coarse().weather(|_| 2.0).prices(|time| if time.hour() < 6 { 0.22 } else { 0.25 })
}

fn assert_stays(house: &mut House, time: u64, (least, most): (f64, f64)) {
    let (coldest, warmest) = house.range(hours(time), |house| house.room("a").air_c);
    assert!(coldest > least && warmest < most, "{coldest} to {warmest}");
}

#[test]
fn with_no_forecast_at_all_the_house_stays_warm_and_under_its_limit() {
    let setup = Setup::new(3500).coarse().base(300.0);
    let mut house = setup.room("a", 2000, 20.0).room("b", 1500, 20.0).room("c", 1000, 20.0).start();
    let (coldest, _) = house.range(hours(18), |house| house.coldest_c(&["a", "b", "c"]));
    assert!(coldest > 19.0 && house.peak_w() <= 3500.0, "{coldest}");
    assert!(house.heard("mahas/error").is_empty());
}

#[test]
fn a_room_is_cooled_and_its_compressor_spared() {
    let lines = ["kind = 'room'", "power_w = 800", "mode = 'cool'", "comfort = [18, 20, 25, 28]", PLUG, SENSOR];
    let mut house = winter().weather(|_| 38.0).agent("a", &lines, Room::heat_pump(800.0, -3.0, 27.0)).start();
    house.run(hours(2));
    assert_stays(&mut house, 10, (22.0, 26.2));
    assert!((3..=12 * 2 + 6).contains(&house.load("a").starts()), "{}", house.load("a").starts());
}

#[test]
fn a_heat_pump_is_led_by_its_set_point_and_shed_by_it() {
    let lines = ["kind = 'room'", "power_w = 1000", "cop = 3.5", &setpoint("C"), METER, SENSOR];
    let mut pump = Room::heat_pump(1000.0, 3.0, 20.0);
    pump.thermostat = true;
    let mut house = winter().agent("a", &lines, pump).start();
    assert_stays(&mut house, 12, (18.9, 22.3));
    assert!(house.run_until(hours(1), |house| house.load("a").is_on()));
    house.base_w[0] = 4500.0;
    house.run(minutes(1));
    assert_eq!(house.import_w(), 4500.0);
}

#[test]
fn variable_power_holds_a_room_steady_and_takes_what_room_is_left() {
    let lines = ["kind = 'room'", "power_w = 2000", &setpoint("W"), METER, SENSOR];
    let mut setup = winter().prices(|_| 0.25);
    setup.tick = minutes(1) / 3;
    let mut house = setup.agent("a", &lines, Room::new(2000.0, 20.0)).start();
    assert_stays(&mut house, 4, (19.4, 20.6));
    house.base_w[0] = 4500.0;
    house.run(minutes(5));
    let (least, most) = house.range(hours(1), |house| house.load("a").power_w);
    assert!(least > 300.0 && most <= 500.0, "{least} to {most}");
}

#[test]
fn an_open_window_pauses_the_heating() {
    let mut house = winter().room("a", 2000, 19.0).start();
    house.run(minutes(10));
    house.room("a").window_open = true;
    house.run(minutes(6));
    assert_eq!(house.range(minutes(30), |house| house.load("a").power_w), (0.0, 0.0));
    assert_eq!(house.status("a").action, "paused");
    house.room("a").window_open = false;
    house.run(minutes(6));
    assert_eq!(house.running(), ["a"]);
    house.run(hours(2));
    assert_stays(&mut house, 3, (19.0, 22.3));
}

#[test]
fn a_room_whose_sensor_falls_silent_is_heated_by_estimate() {
    let mut house = winter().room("a", 2000, 20.0).start();
    house.run(hours(12));
    house.load("a").sensor_silent = true;
    assert_stays(&mut house, 12, (18.0, 23.0));
    assert_eq!(house.alarms("a"), ["sensor_silent"]);
    house.load("a").sensor_silent = false;
    // Its first value may happen to be its last, which after half a day looks frozen until it moves.
    house.run(minutes(15));
    assert!(house.alarms("a").is_empty());
}

#[test]
fn a_room_that_defies_its_model_falls_back_to_a_thermostat() {
    let (mut house, mut random) = (winter().room("a", 2000, 20.0).start(), fastrand::Rng::with_seed(3));
    for _ in 0..60 {
        house.room("a").air_c = 18.0 + 4.0 * random.f64();
        house.run(minutes(3));
    }
    assert_eq!(house.alarms("a"), ["model_poor"]);
    for (celsius, on) in [(19.0, true), (21.5, false)] {
        let obeys = |house: &mut House| {
            house.room("a").air_c = celsius;
            house.load("a").is_on() == on
        };
        assert!(house.run_until(minutes(25), obeys), "{celsius}");
    }
    house.run(hours(1));
    assert_stays(&mut house, 12, (19.0, 22.3));
    assert!(house.alarms("a").is_empty());
}

#[test]
fn a_room_that_was_cold_is_still_cold_after_a_restart() {
    let mut house = winter().room("a", 2000, 19.0).start();
    house.room("a").loss_w_k *= 6.0;
    let is_cold = |house: &mut House| house.alarms("a").contains(&"too_cold".into());
    assert!(house.run_until(hours(6), is_cold));
    house.restart();
    house.run(minutes(3));
    assert!(is_cold(&mut house));
}

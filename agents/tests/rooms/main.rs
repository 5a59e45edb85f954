//! Rooms whose physics the agent does not share, each beside the same room under a plain thermostat.

mod home;
mod physics;
mod starting;

use mahas_protocol::device::Roles;
use serde_json::{Value, json};

use self::home::{DAY, Home, Tally, low_c, steered, switched, with_nights};
use self::physics::{Heater, Hour, Masonry, season};

const PLAN_EVERY_MIN: f64 = 60.0;

fn flat(_: usize) -> f64 {
    0.3
}

fn dear_evenings(hour: usize) -> f64 {
    match hour {
        0..6 => 0.18,
        17..21 => 0.6,
        _ => 0.3,
    }
}

fn pump_keys() -> Value {
    with_nights(json!({ "power_w": 2200, "cop": 3.0 }))
}

fn small_room(heater: Heater, hours: Vec<Hour>) -> Home {
    Home::plain(Masonry::new(2.0), heater, hours)
}

fn house(heater: Heater, hours: Vec<Hour>) -> Home {
    Home::plain(Masonry::new(5.0), heater, hours)
}

/// Two days, after three to settle.
fn score(home: &mut Home, mut each: impl FnMut(&mut Home)) -> Tally {
    home.run_with(3 * DAY, &mut each);
    home.run_with(2 * DAY, each)
}

/// The better of a steady thermostat and one with a night setback.
fn by_thermostat(home: impl Fn() -> Home) -> Tally {
    let steady = score(&mut home(), |_| {});
    let setback = score(&mut home(), |home| home.setpoint_c = low_c(home.minute).max(low_c(home.minute + 60)) + 0.5);
    if steady.cost() < setback.cost() { steady } else { setback }
}

#[test]
fn a_heat_pump_saves_by_few_steps_without_its_backup_heater_or_more_starts() {
    for heater in [Heater::HEAT_PUMP, Heater::INVERTER] {
        let home = || house(heater, season(2.0, dear_evenings));
        let plain = by_thermostat(home);
        let ours = score(&mut home().managed(&pump_keys(), steered(), PLAN_EVERY_MIN), |_| {});
        assert!(ours.cost() < 0.95 * plain.cost() && ours.backup_kwh == 0.0, "{ours:?} against {plain:?}");
        assert!(ours.starts <= plain.starts.max(2 * 6) && ours.writes <= 2 * 16, "{ours:?} against {plain:?}");
    }
}

#[test]
fn at_a_flat_price_nothing_is_stored_and_it_says_so() {
    let home = || small_room(Heater::CONVECTOR, season(2.0, flat));
    let mut managed = home().managed(&with_nights(json!({ "power_w": 2000 })), steered(), PLAN_EVERY_MIN);
    let (ours, plain) = (score(&mut managed, |_| {}), by_thermostat(home));
    assert!(
        ours.cost() <= 1.01 * plain.cost() && ours.warmest_c < 21.0 && ours.writes <= 2 * 8,
        "{ours:?} against {plain:?}"
    );
    assert!(managed.status().reason.ends_with("Prices are flat, so nothing is shifted for them"));
}

#[test]
fn in_a_frost_that_needs_the_backup_heater_it_does_no_worse_than_the_thermostat() {
    let home = || house(Heater::HEAT_PUMP, season(-11.0, dear_evenings));
    let plain = by_thermostat(home);
    let ours = score(&mut home().managed(&pump_keys(), steered(), PLAN_EVERY_MIN), |_| {});
    assert!(plain.backup_kwh > 1.0 && ours.cost() < 1.01 * plain.cost(), "{ours:?} against {plain:?}");
}

#[test]
fn an_emergency_stops_a_heat_pump_at_once_and_recovery_needs_no_backup_heater() {
    let mut home = house(Heater::HEAT_PUMP, season(1.0, flat)).managed(&pump_keys(), steered(), PLAN_EVERY_MIN);
    home.run(8 * 60);
    home.has_power = false;
    let cut = home.run(120);
    assert!(cut.kwh == 0.0 && cut.coldest_c < 18.5 && cut.writes <= 3, "{cut:?}");
    home.has_power = true;
    let recovery = home.run(240);
    assert!(recovery.backup_kwh == 0.0 && home.air_c > 19.3, "{recovery:?}");
}

#[test]
fn a_thermostat_whose_probe_reads_warm_is_set_higher() {
    for meter in [true, false] {
        let mut home = small_room(Heater { probe_k: 2.5, ..Heater::CONVECTOR }, season(2.0, flat)).managed(
            &json!({ "power_w": 2000 }),
            Roles { meter, ..steered() },
            PLAN_EVERY_MIN,
        );
        home.run(2 * DAY);
        let settled = home.run(DAY / 2);
        assert!(settled.coldest_c > 19.0 && settled.warmest_c < 21.5, "{meter}: {settled:?}");
    }
}

#[test]
fn a_thermostat_with_no_temperature_at_all_follows_the_schedule() {
    let roles = Roles { sensor: false, meter: false, ..steered() };
    let keys = with_nights(json!({ "power_w": 2000 }));
    let mut home = small_room(Heater::CONVECTOR, season(2.0, dear_evenings)).managed(&keys, roles, PLAN_EVERY_MIN);
    let setpoints = [1, 5 * 60, 60, 12 * 60, 6 * 60].map(|minutes| (home.run(minutes), home.setpoint_c).1);
    assert_eq!((setpoints, home.status().level), ([16.0, 16.0, 20.0, 20.0, 16.0], None));
}

#[test]
fn a_heater_with_its_own_thermostat_and_no_sensor_saves_and_shows_no_temperature() {
    let keys = with_nights(json!({ "power_w": 2000, "thermostat_c": 20.5 }));
    for meter in [true, false] {
        let home = || small_room(Heater::CONVECTOR, season(2.0, dear_evenings));
        let roles = Roles { sensor: false, meter, ..switched() };
        let mut managed = home().managed(&keys, roles, PLAN_EVERY_MIN);
        let (ours, always_on) = (score(&mut managed, |_| {}), score(&mut home(), |_| {}));
        assert!(ours.cost() < always_on.cost() && ours.discomfort < 0.1, "{meter}: {ours:?} against {always_on:?}");
        assert!(managed.status().level.is_none() && managed.status().reason.contains("by estimate"));
    }
}

/// A heater that nothing but its relay stops.
fn bare_heater(outside_c: f64) -> Home {
    let mut home = small_room(Heater::CONVECTOR, season(outside_c, dear_evenings));
    home.setpoint_c = 99.0;
    home.managed(&json!({ "power_w": 2000 }), switched(), PLAN_EVERY_MIN)
}

#[test]
fn until_its_sensor_speaks_a_heater_stays_as_found_and_then_goes_by_the_weather() {
    for found_on in [true, false] {
        let mut home = bare_heater(5.0);
        (home.closed, home.sensor) = (found_on, Box::new(|_| None));
        assert!((home.run(44).kwh - f64::from(found_on) * 2.0 * 44.0 / 60.0).abs() < 1e-9);
        home.run(4 * 60);
        let blind = home.run(DAY);
        assert!(blind.coldest_c > 17.0 && blind.warmest_c < 24.0, "{blind:?}");
    }
}

#[test]
fn a_sensor_that_is_lost_while_a_cold_room_warms_up_does_not_leave_the_heater_on() {
    let mut home = bare_heater(8.0);
    (home.building, home.air_c) = (Box::new(Masonry::at(2.0, 10.0)), 10.0);
    home.run(30);
    home.sensor = Box::new(|_| None);
    home.run(130);
    let blind = home.run(DAY / 2);
    assert!((0.2..0.7).contains(&(blind.kwh / 24.0)), "{blind:?}");
}

#[test]
fn a_frozen_sensor_neither_overheats_the_room_for_good_nor_spoils_its_model() {
    let mut home = bare_heater(5.0);
    home.run(DAY);
    let working = std::mem::replace(&mut home.sensor, Box::new(|_| Some(19.0)));
    home.run(DAY);
    let blind = home.run(DAY);
    assert!(blind.coldest_c > 18.0 && blind.warmest_c < 24.0, "{blind:?}");
    assert_eq!((home.status().level, home.status().alarms[0].name.as_str()), (None, "sensor_frozen"));
    home.sensor = working;
    home.run(60);
    assert!(home.run(DAY / 2).coldest_c > 19.0 && home.status().alarms.is_empty());
}

#[test]
fn an_outdoor_sensor_makes_up_for_a_wrong_forecast() {
    let coldest = [true, false].map(|has_outdoor_sensor| {
        let mut home = bare_heater(0.0);
        (home.has_outdoor_sensor, home.forecast_error_k, home.sensor) = (has_outdoor_sensor, 10.0, Box::new(|_| None));
        home.run(DAY).coldest_c
    });
    assert!(coldest[0] > 18.0 && coldest[1] < 17.0, "{coldest:?}");
}

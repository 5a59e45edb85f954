//! A mains meter that lags or falls silent.

use crate::house::{Mains, Setup, minutes, seconds};
use crate::shedding::heating;

#[test]
fn a_meter_that_is_set_to_lag_does_not_shed_twice() {
    let mut house = heating(Setup::new(3500).set("grid.meter_lag_s", 8));
    house.meter_lag = seconds(7);
    house.base_w[0] = 1000.0;
    house.run(minutes(2));
    assert_eq!(house.running(), ["a", "b"]);
}

#[test]
fn a_start_that_a_lagging_meter_has_not_shown_makes_no_room() {
    let setup = Setup::new(3500).base(1000.0).set("grid.meter_lag_s", 20).set("negotiation.checking_period_s", 3);
    let mut house = setup.room("a", 2000, 16.0).room("b", 1000, 17.0).start();
    house.meter_lag = seconds(18);
    for watts in [1990.0, 1960.0, 2000.0, 1970.0, 2000.0] {
        house.run(seconds(3));
        house.room("a").power_w = watts;
    }
    house.run(minutes(1));
    assert_eq!((house.running(), house.peak_w()), (vec!["a"], 3000.0));
}

#[test]
fn a_lag_that_nobody_has_set_is_seen() {
    let mut house = heating(Setup::new(3500));
    house.meter_lag = seconds(7);
    let mut left_on = Vec::new();
    for _ in 0..3 {
        house.base_w[0] = 1000.0;
        house.run(minutes(1));
        left_on.push(house.running().len());
        house.base_w[0] = 0.0;
        house.run(minutes(5));
    }
    assert!(left_on[0] < 2 && left_on[2] == 2, "{left_on:?}");
}

#[test]
fn a_silent_meter_leaves_what_fits_beside_a_cautious_base_load_and_raises_an_alarm() {
    let mut house = heating(Setup::new(3600));
    house.meter_silent = true;
    house.run(seconds(55));
    assert_eq!(house.running().len(), 3);
    house.run(seconds(10));
    assert_eq!((house.running(), house.alarms("grid")), (vec!["a", "b"], vec!["meter_silent".to_owned()]));
    let grid = house.status("grid");
    assert_eq!([grid.power_w.get(), grid.counted_w().get()], [3200, 2000], "the assumption is no part of the bill");
    house.meter_silent = false;
    house.run(minutes(4));
    assert_eq!((house.running().len(), house.alarms("grid").len()), (3, 0));
}

#[test]
fn a_silent_meter_is_not_a_zero() {
    let mut house = Setup::new(3600).base(3000.0).room("a", 1000, 15.0).start();
    house.run(seconds(10));
    house.meter_silent = true;
    house.run(minutes(10));
    assert_eq!(house.load("a").starts(), 0);
}

#[test]
fn nothing_starts_before_the_first_reading_is_in_or_overdue() {
    let mut house = Setup::new(3600).room("a", 1000, 15.0).start();
    house.meter_silent = true;
    house.run(seconds(55));
    assert!(house.running().is_empty());
    house.run(seconds(10));
    assert_eq!(house.running(), ["a"]);
}

#[test]
fn a_silent_meter_leaves_room_on_every_phase() {
    let setup = Setup::new(11_040).mains(Mains::Phases).set("grid.phase_limit_a", 16);
    let mut house = setup.room_with("a", 2000, 15.0, "phase = 1").room_with("b", 2000, 15.0, "phase = 2").start();
    house.run(seconds(10));
    house.meter_silent = true;
    house.run(minutes(3));
    assert_eq!(house.running(), ["a", "b"]);
}

#[test]
fn plugs_and_a_meter_that_are_slow_to_speak_at_the_start_are_no_overload() {
    let mut house = Setup::new(2500).room("a", 2000, 15.0).room("b", 2000, 15.0).start();
    house.network().cut = ["mains", "stat/#", "tele/#"].map(String::from).into();
    house.restart();
    house.run(seconds(50));
    assert!(house.heard("mahas/agent/grid/status").iter().all(|status| status["alarms"].is_null()));
}

//! Overloads, and how power passes from one agent to another.

use serde_json::json;

use crate::house::{House, Mains, PLUG, Room, SENSOR, Setup, minutes, seconds};

/// Three 1 kW heaters that all run; `a` is the coldest and `c` the warmest.
pub fn heating(setup: Setup) -> House {
    let mut house = setup.room("a", 1000, 15.0).room("b", 1000, 16.0).room("c", 1000, 17.0).start();
    house.run(seconds(29));
    assert_eq!(house.running(), ["a", "b", "c"]);
    house.forget();
    house
}

/// `a` runs, and `b` has just come to need the only room that there is.
fn handing_over(mains: Mains, meddle: impl Fn(&mut House)) -> House {
    let setup = Setup::new(1500).mains(mains).room_with("a", 1000, 19.0, "min_on_s = 0\ncycle_s = 0");
    let mut house = setup.room("b", 1000, 21.0).start();
    house.run(seconds(59));
    assert_eq!(house.running(), ["a"]);
    meddle(&mut house);
    house.room("b").air_c = 15.0;
    house.room("b").mass_c = 15.0;
    house
}

#[test]
fn four_heaters_that_call_at_once_start_as_far_as_they_fit() {
    for mains in [Mains::Total, Mains::None] {
        let setup = ["a", "b", "c", "d"].iter().fold(Setup::new(5000), |setup, id| setup.room(id, 2000, 17.0));
        let mut house = setup.mains(mains).start();
        house.run(seconds(5));
        assert_eq!((house.running().len(), house.peak_w()), (2, 4000.0));
    }
}

#[test]
fn an_overload_is_shed_at_once_from_the_warmest_room_and_negotiated_afterwards() {
    let mut house = heating(Setup::new(3500));
    house.base_w[0] = 1000.0;
    house.run(seconds(1));
    assert_eq!(house.running(), ["a", "b"]);
    assert!(house.heard("mahas/emergency/demand/grid").is_empty());
    house.run(seconds(1));
    assert_eq!(house.heard("mahas/emergency/demand/grid").len(), 1);
}

#[test]
fn one_overload_is_not_shed_twice_however_slow_the_meter() {
    let mut setup = Setup::new(3500);
    setup.tick = seconds(15);
    let mut house = heating(setup);
    house.base_w[0] = 1000.0;
    house.run(minutes(2));
    assert_eq!(house.running(), ["a", "b"]);
    assert_eq!(house.status("grid").supply.unwrap().overloads, 1);
}

#[test]
fn an_overload_is_reported_with_its_size_its_length_and_who_yielded() {
    let mut house = heating(Setup::new(3500));
    assert_eq!(house.status("grid").supply.unwrap().last_overload, None);
    house.base_w[0] = 1000.0;
    house.run(seconds(10));
    let overload = house.status("grid").supply.unwrap().last_overload.unwrap();
    assert_eq!((overload.power_w.get(), overload.limit_w.get(), overload.estimated), (4000, 3500, false));
    assert_eq!(json!(overload.yielded_w), json!({ "c": 1000 }));
    assert!(overload.until.unwrap().duration_since(overload.at).as_secs() <= 2, "{overload:?}");

    house.base_w[0] = 4000.0;
    house.run(seconds(30));
    let lasting = house.status("grid").supply.unwrap().last_overload.unwrap();
    assert!(lasting.at > overload.at && lasting.until.is_none() && lasting.yielded_w.len() == 2, "{lasting:?}");
}

#[test]
fn a_heater_within_its_minimum_on_time_is_the_last_to_be_shed() {
    let setup = Setup::new(2500).room_with("cold", 1000, 16.0, "min_on_s = 0\ncycle_s = 0");
    let mut house = setup.room("mild", 1000, 19.0).start();
    house.run(seconds(29));
    house.base_w[0] = 1000.0;
    house.run(seconds(30));
    assert_eq!(house.running(), ["mild"]);
    house.base_w[0] = 2000.0;
    house.run(seconds(2));
    assert!(house.running().is_empty());
}

#[test]
fn a_base_load_over_the_limit_raises_an_alarm() {
    let mut house = heating(Setup::new(3500));
    house.base_w[0] = 4000.0;
    house.run(seconds(20));
    assert!(house.running().is_empty());
    assert_eq!(house.alarms("grid"), ["overload"]);
    house.base_w[0] = 0.0;
    house.run(minutes(4));
    assert_eq!((house.running().len(), house.alarms("grid").len()), (3, 0));
}

#[test]
fn a_relay_that_does_not_open_in_an_overload_makes_the_next_give_way_within_a_second() {
    let mut house = heating(Setup::new(3500));
    house.plug("c").locked = true;
    house.base_w[0] = 1000.0;
    house.run(seconds(2));
    assert_eq!(house.running(), ["a", "c"]);
    house.run(minutes(4));
    assert_eq!(house.running(), ["a", "c"]);
    assert!(house.alarms("c").contains(&"command_unconfirmed".into()));
}

#[test]
fn power_passes_on_only_once_the_release_is_confirmed() {
    for mains in [Mains::Total, Mains::None] {
        let mut house = handing_over(mains, |house| house.network().cut.push("stat/a/#".into()));
        house.run(seconds(10));
        assert!(house.running().is_empty());
        house.network().cut.clear();
        house.run(seconds(30));
        assert_eq!((house.running(), house.peak_w()), (vec!["b"], 1000.0));
    }
}

#[test]
fn a_heater_that_has_failed_to_stop_is_granted_again_when_there_is_room_for_all() {
    let mut house = Setup::new(3000).room_with("a", 1000, 15.0, "min_off_s = 0\ncycle_s = 0").start();
    house.run(seconds(10));
    house.plug("a").locked = true;
    house.base_w[0] = 2500.0;
    house.run(minutes(2));
    assert_eq!(house.granted("a"), Some(0));
    house.base_w[0] = 0.0;
    house.run(minutes(1));
    assert_eq!(house.granted("a"), Some(1000));
}

#[test]
fn a_heater_that_has_failed_to_stop_is_granted_again_in_the_end_although_another_is_short() {
    let setup = Setup::new(3000).room_with("a", 1000, 15.0, "min_off_s = 0\ncycle_s = 0");
    let mut house = setup.room("big", 2500, 19.0).start();
    house.run(seconds(10));
    house.plug("a").locked = true;
    house.base_w[0] = 2500.0;
    house.run(minutes(2));
    house.base_w[0] = 0.0;
    house.run(minutes(1));
    assert_eq!(house.granted("a"), Some(0));
    house.run(minutes(3));
    assert_eq!(house.granted("a"), Some(1000));
}

#[test]
fn a_release_that_never_happens_starts_nothing() {
    for mains in [Mains::Total, Mains::None] {
        let mut house = handing_over(mains, |house| house.plug("a").locked = true);
        house.run(minutes(5));
        assert_eq!((house.running(), house.peak_w()), (vec!["a"], 1000.0));
    }
}

#[test]
fn a_heater_out_of_reach_counts_until_its_own_timer_has_opened_it() {
    let mut house = handing_over(Mains::None, |house| house.set_online("a", false));
    house.run(minutes(8));
    assert_eq!(house.running(), ["a"]);
    house.run(minutes(3));
    assert_eq!((house.running(), house.peak_w()), (vec!["b"], 1000.0));
}

#[test]
fn the_power_of_an_agent_that_dies_passes_on_when_its_grant_has_expired() {
    for mains in [Mains::Total, Mains::None] {
        let mut house = handing_over(mains, |house| house.kill("agent/a"));
        house.run(minutes(2));
        assert_eq!((house.running(), house.peak_w()), (vec!["b"], 1000.0));
    }
}

#[test]
fn a_heater_above_its_rating_is_counted_as_measured() {
    for mains in [Mains::Total, Mains::None] {
        let lines = ["kind = 'room'", "power_w = 1000", PLUG, SENSOR];
        let setup = Setup::new(2400).mains(mains).agent("big", &lines, Room::new(1800.0, 17.0));
        let mut house = setup.room("other", 1000, 17.0).start();
        house.run(seconds(5));
        house.forget();
        house.run(minutes(60));
        assert_eq!(house.peak_w(), 1800.0);
        assert!(house.loads().values().all(|load| load.kwh > 0.15));
    }
}

#[test]
fn without_a_meter_the_grants_and_the_set_base_load_are_the_load() {
    let setup = Setup::new(3500).mains(Mains::None).set("grid.base_w", 600);
    let mut house = setup.room("a", 1000, 15.0).room("b", 1000, 16.0).room("c", 1000, 17.0).start();
    house.run(minutes(2));
    assert_eq!((house.running(), house.status("grid").power_w.get()), (vec!["a", "b"], 2600));
}

#[test]
fn a_heater_switched_on_by_hand_yields_to_the_limit() {
    let mut house = Setup::new(3000).room("a", 2000, 21.0).start();
    house.control("a", json!({ "type": "manual", "on": true }));
    house.run(seconds(10));
    assert_eq!(house.running(), ["a"]);
    house.base_w[0] = 1500.0;
    house.run(seconds(2));
    assert!(house.running().is_empty());
    house.press("a");
    house.run(seconds(3));
    assert!(house.running().is_empty());
}

//! What outlasts a reload, and the gaps that one leaves.

use mahas_protocol::Message;
use serde_json::json;

use crate::house::{House, METER, Mains, PLUG, Room, SENSOR, Setup, minutes, options, seconds, setpoint};
use crate::shedding::heating;

const RESOURCE: &[&str] = &["agent/grid"];

/// Lets time pass with a meter that says what `reading` makes of the count of its reports.
fn run_with_meter(house: &mut House, reports: i64, reading: impl Fn(i64) -> i64) {
    house.meter_silent = true;
    for count in 0..reports {
        house.send("mains", json!({ "w": reading(count) }));
        house.run(seconds(2));
    }
}

#[test]
fn a_meter_that_lies_is_still_doubted_and_is_trusted_again_when_it_stops() {
    for (noise_w, alarm) in [(1, "meter_frozen"), (7, "meter_contradicted")] {
        let mut house = Setup::new(6000).base(300.0).room_with("a", 2000, 21.0, "min_off_s = 0").start();
        let switch = |house: &mut House, on| house.control("a", json!({ "type": "manual", "on": on }));
        for on in [false, true, false, true, false] {
            switch(&mut house, on);
            run_with_meter(&mut house, 45, |count| 300 + count % noise_w);
        }
        assert_eq!(house.alarms("grid"), [alarm]);
        house.reload(RESOURCE);
        run_with_meter(&mut house, 45, |count| 300 + count % noise_w);
        assert_eq!(house.alarms("grid"), [alarm]);
        house.meter_silent = false;
        for on in [true, false, true] {
            switch(&mut house, on);
            house.run(seconds(90));
        }
        assert!(house.alarms("grid").is_empty(), "{alarm}");
    }
}

#[test]
fn a_lag_that_was_learned_still_spares_a_second_cut() {
    let mut house = heating(Setup::new(3500));
    house.meter_lag = seconds(7);
    for _ in 0..2 {
        house.base_w[0] = 1000.0;
        house.run(minutes(1));
        house.base_w[0] = 0.0;
        house.run(minutes(5));
    }
    house.reload(RESOURCE);
    house.run(seconds(10));
    house.base_w[0] = 1000.0;
    house.run(minutes(1));
    assert_eq!(house.running().len(), 2);
}

#[test]
fn a_silent_meter_still_leaves_the_recent_base_load() {
    let mut house = Setup::new(3600).base(3000.0).room("a", 1000, 15.0).start();
    house.run(seconds(10));
    house.meter_silent = true;
    for _ in 0..2 {
        house.reload(RESOURCE);
        house.run(minutes(5));
    }
    assert_eq!(house.load("a").starts(), 0);
}

#[test]
fn a_heater_above_its_rating_is_still_booked_as_measured() {
    let lines = ["kind = 'room'", "power_w = 2000", PLUG, SENSOR];
    let mut house = Setup::new(3500).agent("big", &lines, Room::new(3000.0, 15.0)).start();
    house.run(minutes(2));
    house.base_w[0] = 1000.0;
    house.run(minutes(1));
    house.reload(RESOURCE);
    house.run(minutes(30));
    assert_eq!((house.load("big").starts(), house.running().len()), (1, 0));
}

/// The sauna negotiates, and is given 3 kW if that fits.
fn ask_for_sauna(house: &mut House) -> Option<i64> {
    house.negotiate("emergency", &["sauna"], |_, _| json!({ "complete": true, "options": options(&[(3000, 100)]) }));
    house.granted("sauna")
}

fn with_sauna(setup: Setup) -> House {
    let mut house = setup.start();
    house.run(seconds(3));
    house.join("sauna", "emergency");
    assert_eq!(ask_for_sauna(&mut house), Some(3000));
    house.base_w[0] += 3000.0;
    house.run(seconds(4));
    house
}

#[test]
fn an_outside_agent_keeps_its_grant() {
    let mut house = with_sauna(Setup::new(5000).base(300.0));
    house.reload(RESOURCE);
    house.run(seconds(3));
    house.join("sauna", "emergency");
    assert_eq!(ask_for_sauna(&mut house), Some(3000));
}

#[test]
fn the_grant_of_an_outside_agent_that_is_not_back_after_a_stop_or_a_crash_is_booked_until_it_runs_out() {
    for (mains, is_clean) in [(Mains::None, true), (Mains::None, false), (Mains::Total, false)] {
        let mut house = with_sauna(Setup::new(4000).mains(mains).room("a", 2000, 21.0));
        for _ in 0..10 {
            assert_eq!(ask_for_sauna(&mut house), Some(3000));
        }
        if is_clean {
            house.bus.stop(house.bus.find("agent/grid").unwrap());
        }
        house.crash();
        house.inject(Message::new("mahas/agent/sauna/presence", "").retained());
        house.revive_all();
        house.control("a", json!({ "type": "manual", "on": true }));
        house.run(seconds(35));
        house.base_w[0] = 0.0;
        house.run(seconds(45));
        assert_eq!((house.running(), house.peak_w()), (vec!["a"], 3000.0));
    }
}

#[test]
fn a_grant_from_long_before_a_crash_must_fit_anew() {
    let mut house = with_sauna(Setup::new(6000).base(300.0));
    house.crash();
    house.base_w[0] = 5000.0;
    house.run(minutes(10));
    house.revive_all();
    house.run(seconds(5));
    house.join("sauna", "emergency");
    assert_ne!(ask_for_sauna(&mut house), Some(3000));
}

#[test]
fn the_grant_of_an_agent_that_was_removed_is_not_kept() {
    let mut house = Setup::new(1500).mains(Mains::None).room("a", 1000, 21.0).room("b", 1000, 15.0).start();
    house.run(seconds(10));
    house.config.house.agents.pop();
    house.bus.hand_over(house.bus.find("agent/grid").unwrap());
    ["agent/b", "driver/b"].into_iter().for_each(|name| house.bus.stop(house.bus.find(name).unwrap()));
    house.revive("agent/grid");
    house.control("a", json!({ "type": "manual", "on": true }));
    house.run(seconds(5));
    assert_eq!(house.running(), ["a"]);
}

#[test]
fn a_load_that_is_out_of_reach_for_a_moment_keeps_its_grant_and_one_that_stays_so_does_not() {
    for replaced in [&[][..], &["agent/grid", "agent/a"]] {
        let mut house = heating(Setup::new(3500));
        house.run(minutes(5));
        house.set_online("a", false);
        house.reload(replaced);
        house.run(seconds(18));
        house.set_online("a", true);
        house.run(minutes(1));
        assert_eq!(house.load("a").switchings.len(), 1, "{replaced:?}");
        house.set_online("a", false);
        house.run(seconds(36));
        assert_eq!(house.granted("a"), Some(0));
    }
}

#[test]
fn an_overload_meanwhile_is_met_by_the_others() {
    let mut house = heating(Setup::new(3500));
    house.set_online("c", false);
    house.base_w[0] = 1000.0;
    house.run(seconds(2));
    assert_eq!(house.running(), ["a", "c"]);
}

#[test]
fn a_load_that_is_out_of_reach_is_given_no_more_than_it_holds() {
    let lines = ["kind = 'room'", "power_w = 2000", &setpoint("W"), METER, SENSOR];
    let mut house = Setup::new(3000).base(1900.0).agent("a", &lines, Room::new(2000.0, 15.0)).start();
    house.run(minutes(1));
    let held = house.granted("a");
    assert!((Some(1)..Some(2000)).contains(&held), "{held:?}");
    house.kill("driver/a");
    house.base_w[0] = 0.0;
    house.run(seconds(18));
    assert_eq!(house.granted("a"), held);
}

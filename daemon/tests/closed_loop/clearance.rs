//! The room for a test click, under every kind of limit.

use std::sync::mpsc;

use mahas_agents::NoRoom::{self, Full, Unmeasured};
use mahas_agents::TestedLoad::{self, Agent, Rated, Unknown};
use mahas_protocol::Watts;
use serde_json::json;

use crate::house::{House, Mains, Setup, minutes, seconds};

/// Leaves the node running.
fn hold(house: &mut House, load: &TestedLoad, is_watching: bool) -> Result<(), NoRoom> {
    let (report, reported) = mpsc::channel();
    house.bus.start([house.config.house.clearance(load, is_watching, move |room| report.send(room).unwrap())]);
    let mut outcome = None;
    house.run_until(seconds(10), |_| {
        outcome = outcome.or(reported.try_recv().ok());
        outcome.is_some()
    });
    outcome.unwrap()
}

fn release(house: &mut House) {
    house.bus.stop(house.bus.find("clearance").unwrap());
}

fn ask(house: &mut House, load: &TestedLoad, is_watching: bool) -> Result<(), NoRoom> {
    house.run(minutes(1));
    let outcome = hold(house, load, is_watching);
    release(house);
    outcome
}

/// Steering or watching, `room_w` fits, more does not, and nothing yields.
#[track_caller]
fn assert_room(house: &mut House, room_w: i64) {
    house.run(minutes(1));
    let running = house.running().join(" ");
    for is_watching in [false, true] {
        let outcomes = [room_w, room_w + 50].map(|watts| ask(house, &Rated(Watts::new(watts)), is_watching));
        assert_eq!((outcomes, house.running().join(" ")), ([Ok(()), Err(Full)], running.clone()), "{is_watching}");
    }
}

#[test]
fn a_load_must_fit_under_the_house_and_one_that_is_unknown_takes_all_of_a_socket() {
    for mains in [Mains::Total, Mains::None] {
        let mut house = Setup::new(6000).mains(mains).base(500.0).set("grid.base_w", 500).room("a", 2000, 12.0).start();
        assert_room(&mut house, 3500);
        assert_eq!(ask(&mut house, &Unknown, false), Err(Full));
    }
    assert_eq!(ask(&mut Setup::new(6000).base(2300.0).start(), &Unknown, false), Ok(()));
}

#[test]
fn it_must_fit_on_the_fullest_phase_unless_it_is_known_to_be_on_another() {
    let setup = Setup::new(11_000).mains(Mains::Phases).set("grid.phase_limit_a", 16);
    let mut house = setup.room_with("a", 2000, 30.0, "phase = 1").room_with("b", 2000, 30.0, "phase = 2").start();
    house.base_w = [100.0, 3000.0, 100.0];
    assert_room(&mut house, 680);
    assert_eq!(["a", "b"].map(|id| ask(&mut house, &Agent(id.parse().unwrap()), true)), [Ok(()), Err(Full)]);
}

#[test]
fn it_must_fit_on_every_circuit() {
    let setup = Setup::new(11_000).set("grid.circuits.attic.limit_w", 2300).set("grid.circuits.attic.agents", "['a']");
    assert_room(&mut setup.room("a", 2000, 12.0).start(), 300);
}

#[test]
fn a_limit_that_was_sent_counts_and_nothing_fits_beside_a_silent_meter() {
    let mut house = Setup::new(11_000).base(500.0).start();
    house.control("grid", json!({ "type": "limit", "limit_w": 1500 }));
    assert_room(&mut house, 1000);
    house.meter_silent = true;
    house.run(minutes(5));
    assert_eq!(
        [false, true].map(|is_watching| ask(&mut house, &Rated(Watts::new(10)), is_watching)),
        [Err(Unmeasured); 2]
    );
}

#[test]
fn no_agent_is_given_the_room_during_the_click() {
    let mut house = Setup::new(6000).base(2000.0).room("a", 2000, 12.0).start();
    house.control("a", json!({ "type": "manual", "on": false }));
    house.run(minutes(10));
    assert_eq!(hold(&mut house, &Unknown, false), Ok(()));
    house.control("a", json!({ "type": "manual", "on": true }));
    // The switch takes a while to say how it is, and to move.
    house.run(seconds(2));
    house.base_w[0] += 3680.0;
    house.run(seconds(2));
    house.base_w[0] -= 3680.0;
    release(&mut house);
    house.run(minutes(1));
    assert_eq!((house.running(), house.peak_w()), (vec!["a"], 5680.0));
}

#[test]
fn the_end_of_a_click_that_drew_nothing_makes_no_room() {
    let setup = Setup::new(9000).base(5000.0).set("negotiation.max_outside_agents", 0);
    let mut house = setup.room("a", 4500, 12.0).start();
    house.run(minutes(1));
    assert_eq!(hold(&mut house, &Unknown, false), Ok(()));
    house.run(seconds(40));
    release(&mut house);
    house.run(minutes(1));
    assert_eq!(house.load("a").starts(), 0);
}

//! The rounds of the emergency mechanism, with outside agents.

use mahas_protocol::Message;
use serde_json::{Value, json};

use crate::house::{House, Mains, Setup, minutes, options, seconds};

const HEATERS: [&str; 3] = ["heater1", "heater2", "heater3"];

fn unmetered(limit_w: i64) -> Setup {
    Setup::new(limit_w).mains(Mains::None)
}

fn with_heaters(setup: Setup) -> House {
    let mut house = setup.start();
    house.run(seconds(1));
    HEATERS.iter().for_each(|id| house.join(id, "emergency"));
    house
}

fn grants(house: &House) -> [i64; 3] {
    HEATERS.map(|id| house.granted(id).unwrap())
}

#[test]
fn the_papers_negotiation_settles_in_its_third_round() {
    let mut house = with_heaters(unmetered(2100).set("negotiation.opening", 90));
    let attempted = house.negotiate("emergency", &HEATERS, |id, request| {
        let rounds = match id {
            "heater1" => [(900, 90), (700, 70), (650, 65)],
            "heater2" => [(900, 90), (750, 75), (600, 60)],
            _ => [(900, 90), (800, 80), (700, 70)],
        };
        json!({ "options": options(&[rounds[request["round"].as_u64().unwrap() as usize - 1]]) })
    });
    assert_eq!(attempted, [90.0, 80.0, 70.0]);
    assert_eq!(grants(&house), [650, 600, 700]);
    assert!(house.heard("mahas/emergency/decision/user").is_empty());
}

#[test]
fn a_silent_agent_is_refused_and_delays_nobody_beyond_the_answer_time() {
    let mut house = with_heaters(unmetered(2100));
    let script =
        |id: &str, _: &Value| if id == "heater3" { Value::Null } else { json!({ "options": options(&[(900, 90)]) }) };
    assert_eq!(house.negotiate("emergency", &HEATERS, script), [100.0]);
    assert_eq!(grants(&house), [900, 900, 0]);
    assert_eq!(house.last("mahas/emergency/decision/heater3")["reason"], "no answer");
    let time = |topic: &str| house.log().iter().find(|(_, message)| message.topic == topic).unwrap().0;
    let waited = time("mahas/emergency/decision/heater1").duration_since(time("mahas/emergency/demand/grid"));
    assert_eq!(waited.as_millis(), 250);
}

#[test]
fn a_large_house_waits_longer_for_its_answers() {
    let rooms = 130;
    let mut house = (0..rooms).fold(unmetered(200_000), |setup, n| setup.room(&format!("r{n}"), 1000, 15.0)).start();
    house.network().longest_delay = seconds(1) / 5;
    assert!(house.run_until(minutes(1), |house| house.running().len() == rooms));
    assert!(house.heard("mahas/emergency/decision/+").iter().all(|decision| decision["reason"] != "no answer"));
}

#[test]
fn a_configured_agent_is_refused_only_for_its_second_missed_answer_in_a_row() {
    let mut house = Setup::new(3000).room("a", 1000, 15.0).start();
    house.run(seconds(10));
    house.network().cut.push("mahas/emergency/proposition/a".into());
    house.run(seconds(15));
    assert_eq!(house.running(), ["a"]);
    house.run(seconds(15));
    assert!(house.running().is_empty());
}

#[test]
fn the_round_at_zero_settles_and_the_owner_hears_who_went_without() {
    let mut house = with_heaters(unmetered(2100).set("negotiation.step", 40));
    let attempted = house.negotiate("emergency", &HEATERS, |_, _| json!({ "options": options(&[(1000, 100)]) }));
    assert_eq!(attempted, [100.0, 60.0, 20.0, 0.0]);
    assert_eq!(grants(&house), [1000, 1000, 0]);
    assert_eq!(house.last("mahas/emergency/decision/heater3")["type"], "refuse");
    let question = house.last("mahas/emergency/decision/user");
    assert_eq!((&question["type"], &question["constraints"][0]["agent"]), (&json!("renegotiate"), &json!("heater3")));
}

#[test]
fn complete_proposals_are_asked_once_and_the_least_satisfied_is_made_best_off() {
    let mut house = with_heaters(unmetered(2100));
    let attempted = house.negotiate("emergency", &HEATERS, |id, _| {
        let listed = match id {
            "heater1" => options(&[(1000, 100), (0, 70)]),
            "heater2" => options(&[(2000, 100), (1000, 60), (0, 10)]),
            _ => options(&[(1000, 100), (0, 40)]),
        };
        json!({ "complete": true, "options": listed })
    });
    assert_eq!(attempted, [100.0]);
    assert_eq!(grants(&house), [0, 1000, 1000]);
}

#[test]
fn an_empty_proposal_is_an_answer() {
    let mut house = with_heaters(unmetered(2100));
    assert_eq!(house.negotiate("emergency", &HEATERS, |_, _| json!({ "options": [] })), [100.0]);
    assert_eq!(house.last("mahas/emergency/decision/heater1")["reason"], "nothing was proposed");
}

#[test]
fn the_resource_gives_up_its_own_satisfaction_only_as_far_as_an_agent_would() {
    let mut house = unmetered(3000).set("grid.nominal_w", 1000).start();
    house.offer("kiln", &[(2000, 100), (1000, 80), (0, 0)]);
    assert_eq!((house.granted("kiln"), house.status("grid").satisfaction.get()), (Some(1000), 100.0));
    house.offer("kiln", &[(2000, 100), (1000, 30), (0, 0)]);
    assert_eq!((house.granted("kiln"), house.status("grid").satisfaction.get()), (Some(2000), 50.0));
}

#[test]
fn a_standing_offer_holds_until_it_is_replaced_withdrawn_or_ten_minutes_old() {
    let mut house = unmetered(2100).start();
    house.offer("kiln", &[(9000, 100), (1500, 60), (0, 20)]);
    assert_eq!(house.granted("kiln"), Some(1500));
    house.offer("kiln", &[(2100, 100)]);
    assert_eq!(house.granted("kiln"), Some(2100));
    let serial = |house: &House| house.last("mahas/emergency/decision/kiln")["grant"]["serial"].as_u64();
    house.offer("kiln", &[]);
    let withdrawn = serial(&house);
    assert_eq!(house.granted("kiln"), Some(0));

    house.offer("kiln", &[(800, 100)]);
    assert!(serial(&house) > withdrawn);
    house.run(minutes(9));
    house.forget();
    house.run(seconds(50));
    assert_eq!(house.granted("kiln"), Some(800));
    house.run(seconds(30));
    assert_eq!(house.granted("kiln"), Some(0));
}

#[test]
fn a_retained_offer_is_ignored() {
    let mut house = unmetered(2100).start();
    let offer = json!({ "type": "propose", "options": options(&[(500, 100)]) });
    house.inject(Message::json("mahas/emergency/proposition/kiln", &offer).retained());
    house.run(seconds(20));
    assert_eq!(house.granted("kiln"), None);
}

#[test]
fn an_outsider_cannot_take_a_known_id_or_offer_to_supply() {
    let mut house = unmetered(2100).room("living", 1000, 21.0).start();
    for (id, watts) in [("grid", 500), ("user", 500), ("dispatcher", 500), ("living", 500), ("kiln", -500)] {
        house.forget();
        house.offer(id, &[(watts, 100)]);
        assert_eq!(house.heard("mahas/error").len(), 1, "{id}");
        assert_eq!(house.granted(id).unwrap_or(0), 0, "{id}");
    }
}

#[test]
fn outsiders_together_get_no_more_than_their_cap() {
    let mut house = unmetered(6000).set("grid.outside_w", 1500).room("living", 2000, 17.0).start();
    house.offer("kiln", &[(1000, 100), (0, 10)]);
    house.offer("lathe", &[(1000, 100), (500, 50), (0, 10)]);
    assert_eq!(["kiln", "lathe", "living"].map(|id| house.granted(id).unwrap()), [1000, 500, 2000]);
}

#[test]
fn a_room_that_turns_cold_calls_for_help_and_is_served_before_the_next_period() {
    let mut house = Setup::new(3000).set("negotiation.checking_period_s", 300).room("living", 2000, 21.0).start();
    house.run(seconds(70));
    house.forget();
    assert!(house.running().is_empty());
    house.room("living").air_c = 16.0;
    house.run(seconds(55));
    assert_eq!(house.heard("mahas/emergency/demand/living"), [json!({ "type": "help" })]);
    assert_eq!(house.running(), ["living"]);
}

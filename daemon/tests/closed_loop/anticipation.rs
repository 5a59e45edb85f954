//! Planning: its rounds, when it runs, and what the house does with a plan.

use jiff::Zoned;
use mahas_protocol::hours_between;
use serde_json::{Value, json};

use crate::house::{House, Mains, Setup, hours, minutes, seconds};

fn dear_evening(time: &Zoned) -> f64 {
    if (17..21).contains(&time.hour()) { 0.6 } else { 0.2 }
}

fn sequence(first_slot: usize, satisfaction: i64) -> Value {
    let power_w: Vec<i64> = (0..first_slot + 4).map(|slot| if slot < first_slot { 0 } else { 2000 }).collect();
    json!({ "power_w": power_w, "satisfaction": satisfaction })
}

fn with_outsiders(setup: Setup, ids: &[&str]) -> House {
    let mut house = setup.start();
    house.run(seconds(5));
    ids.iter().for_each(|id| house.join(id, "anticipation"));
    house
}

#[test]
fn incomplete_lists_that_cannot_fit_together_are_asked_for_again_lower() {
    let mut house = with_outsiders(Setup::new(3000), &["washer", "dryer"]);
    let attempted = house.negotiate("anticipation", &["washer", "dryer"], |id, request| {
        let later = (id == "dryer" && request["satisfaction"].as_f64() <= Some(80.0)).then(|| sequence(4, 80));
        json!({ "options": std::iter::once(sequence(0, 100)).chain(later).collect::<Value>() })
    });
    assert_eq!(attempted, [100.0, 90.0, 80.0]);
    let chosen =
        ["washer", "dryer"].map(|id| house.last(&format!("mahas/anticipation/decision/{id}"))["option"].clone());
    assert_eq!(chosen, [0, 1]);
    assert!(house.plan().grid_w.iter().all(|watts| watts.get() <= 3000));
}

#[test]
fn there_is_a_plan_even_if_a_list_never_fits_or_an_agent_never_answers() {
    let setup = Setup::new(1500).set("negotiation.step", 50).room("a", 1000, 19.0);
    let mut house = with_outsiders(setup, &["kiln", "mute"]);
    let attempted = house.negotiate("anticipation", &["kiln"], |_, _| json!({ "options": [sequence(0, 100)] }));
    assert_eq!(attempted, [100.0, 50.0, 0.0]);
    assert!(
        ["kiln", "mute"].iter().all(|id| house.last(&format!("mahas/anticipation/decision/{id}"))["type"] == "refuse")
    );
    assert_eq!(house.last("mahas/anticipation/decision/a")["type"], "accept");
    assert_eq!(house.last("mahas/anticipation/decision/user")["constraints"][0]["agent"], "kiln");
}

#[test]
fn every_option_of_a_complete_list_counts_and_worth_prices_its_discomfort() {
    for (worth, option) in [(1.0, 1), (10.0, 0)] {
        let setup = Setup::new(3000).prices(|time| if time.hour() == 0 { 0.5 } else { 0.1 });
        let mut house = with_outsiders(setup, &["washer"]);
        let proposal = json!({ "complete": true, "worth": worth, "options": [sequence(0, 100), sequence(4, 50)] });
        assert_eq!(house.negotiate("anticipation", &["washer"], |_, _| proposal.clone()), [100.0]);
        assert_eq!(house.last("mahas/anticipation/decision/washer")["option"], option);
    }
}

#[test]
fn a_store_of_an_unknown_kind_is_filled_in_the_cheap_hour() {
    let setup = Setup::new(3000).prices(|time| if time.hour() == 2 { 0.1 } else { 0.3 });
    let mut house = with_outsiders(setup, &["ice"]);
    let store = json!({
        "levels": [0.0], "flows": [{ "power_w": 2000, "effect": [1.0] }],
        "goals": [{ "slot": 15, "level": 2.0, "worth": 5.0 }],
    });
    house.negotiate("anticipation", &["ice"], |_, _| json!({ "store": store }));
    let accepted = house.last("mahas/anticipation/decision/ice");
    assert!((8..12).all(|slot| accepted["power_w"][slot].as_i64() > Some(1950)), "{accepted}");
    assert!((accepted["level"][15].as_f64().unwrap() - 2.0).abs() < 0.05);
}

#[test]
fn it_plans_each_period_and_when_prices_agents_or_reality_change() {
    let mut house = Setup::new(3000).prices(dear_evening).weather(|_| 5.0).room("a", 2000, 21.0).start();
    let mut plans_after = |time, change: &dyn Fn(&mut House)| {
        house.forget();
        change(&mut house);
        house.run(time);
        house.heard("mahas/plan").len()
    };
    assert_eq!(plans_after(minutes(16), &|_| {}), 2);
    let price =
        json!({ "points": [{ "start": "2026-01-12T03:00:00Z", "end": "2026-01-12T04:00:00Z", "import": 0.9 }] });
    assert_eq!(plans_after(seconds(5), &|house| house.send("mahas/forecast/tariff/set", price.clone())), 1);
    assert_eq!(plans_after(seconds(5), &|house| house.join("washer", "anticipation")), 1);
    assert_eq!(plans_after(minutes(3), &|_| {}), 0);
    assert!(plans_after(minutes(3), &|house| house.room("a").air_c = 18.0) >= 1);
}

#[test]
fn a_room_is_warmed_ahead_of_a_dear_evening() {
    let day = |with_planner: bool| {
        let setup = Setup::new(5000).coarse().at("2026-01-12T06:00[Europe/Amsterdam]").prices(dear_evening);
        let mut house = setup.weather(|_| 5.0).room("a", 2000, 20.2).start();
        if !with_planner {
            house.kill("agent/planner");
        }
        let (coldest, warmest) = house.range(hours(24), |house| house.room("a").air_c);
        assert!(coldest > 18.7 && warmest < 22.8, "{coldest} to {warmest}");
        house.bill
    };
    let (planned, thermostat) = (day(true), day(false));
    assert!(planned < 0.9 * thermostat, "{planned} against {thermostat}");
}

#[test]
fn two_replans_on_nearly_equal_prices_leave_the_plan_and_the_relays_alone() {
    let lines = ["kind = 'water-heater'", "power_w = 2000", "litres = 200", crate::house::PLUG, crate::house::SENSOR];
    let setup = Setup::new(5000).prices(|_| 0.25).weather(|_| 5.0).room("a", 2000, 20.2);
    let mut house = setup.agent("tank", &lines, crate::house::Tank::new(2000.0, 55.0)).start();
    house.run(minutes(4));
    let mut first_hours = Vec::new();
    for flip in [1.0, -1.0, 1.0, -1.0] {
        let start = "2026-01-11T23:00:00Z".parse::<jiff::Timestamp>().unwrap();
        let point = |quarter: u64| {
            let import = 0.25 + flip * if quarter.is_multiple_of(2) { 0.0002 } else { -0.0002 };
            json!({ "start": start + minutes(15 * quarter), "end": start + minutes(15 * quarter + 15), "import": import })
        };
        house.send("mahas/forecast/tariff/set", json!({ "points": (0..192).map(point).collect::<Value>() }));
        house.run(minutes(1));
        first_hours
            .push(house.plan().agents.values().flat_map(|agent| agent.power_w[..4].to_vec()).collect::<Vec<_>>());
    }
    for pair in first_hours.windows(2) {
        assert!(pair[0].iter().zip(&pair[1]).all(|(one, other)| (*one - *other).abs().get() < 300), "{pair:?}");
    }
    assert!(house.loads().values().all(|load| load.switchings.len() <= 1));
}

#[test]
fn days_of_23_and_25_hours_plan_normally_and_schedules_follow_the_wall_clock() {
    for start in ["2025-10-04T20:00[Australia/Sydney]", "2025-10-25T20:00[Europe/Paris]"] {
        let night = "schedule = [{ from = '22:00', to = '07:00', comfort = [14, 16, 22, 24] }]";
        // Too little dearer to be worth heating for at night.
        let price = |time: &Zoned| 0.2 + dear_evening(time) / 64.0;
        let setup = Setup::new(5000).coarse().at(start).prices(price).weather(|_| 5.0);
        let mut house = setup.room_with("a", 2000, 20.0, night).start();
        house.run(minutes(1));
        let (plan, zone) = (house.plan(), house.now().time_zone().clone());
        assert!(plan.slots.windows(2).all(|pair| pair[0].end == pair[1].start));
        assert!((72.0..74.1).contains(&hours_between(plan.made, plan.slots.last().unwrap().end + minutes(1))));
        for (slot, band) in plan.slots.iter().zip(&plan.agents.values().next().unwrap().comfort).take(62) {
            let time = slot.middle().to_zoned(zone.clone());
            assert_eq!(
                (band.low >= 20.0, slot.import.0 > 0.205),
                ((7..22).contains(&time.hour()), (17..21).contains(&time.hour())),
                "{time}"
            );
        }
        house.run_until(hours(12), |house| house.now().hour() == 4);
        assert!(house.room("a").air_c < 19.5, "{}", house.room("a").air_c);
        house.run_until(hours(12), |house| (house.now().hour(), house.now().minute()) == (7, 15));
        assert!(house.room("a").air_c > 19.2, "{}", house.room("a").air_c);
    }
}

#[test]
fn a_phase_is_planned_with_its_lasting_base_load_and_not_with_a_kettle() {
    let planned_beside = |base_for| {
        let setup = Setup::new(11_000).mains(Mains::Phases).set("grid.phase_limit_a", 16).weather(|_| -10.0);
        let mut house = setup.room_with("a", 2000, 12.0, "phase = 1").start();
        house.run(minutes(29) - base_for);
        house.base_w[0] = 2680.0;
        house.run(base_for + seconds(70));
        house.plan().agents[&"a".parse().unwrap()].power_w[0].get()
    };
    assert_eq!(planned_beside(minutes(1)), 2000);
    assert!((950..1300).contains(&planned_beside(minutes(14))));
}

#[test]
fn a_first_start_during_a_busy_quarter_of_an_hour_asks_nothing_about_the_night() {
    let mut house = Setup::new(4000).base(3900.0).weather(|_| 5.0).room("a", 2000, 21.5).start();
    house.run(minutes(17));
    let plan = house.plan();
    assert!(plan.base_w[0].get() > 3000 && plan.base_w[20].get() < 1100, "{:?}", plan.base_w);
    assert!(house.heard("mahas/anticipation/decision/user").is_empty());
}

#[test]
fn the_services_of_one_machine_take_turns_and_each_gets_its_own_plan() {
    let setup = Setup::new(9000).prices(|time| if time.hour() == 2 { 0.1 } else { 0.3 });
    let mut house = with_outsiders(setup, &["pump"]);
    let store = |kwh: f64| {
        json!({
            "levels": [0.0], "flows": [{ "power_w": 2000, "effect": [1.0], "machine": "pump" }],
            "goals": [{ "slot": 15, "level": kwh, "worth": 5.0 }],
        })
    };
    house.negotiate("anticipation", &["pump"], |_, _| json!({ "store": store(2.0), "other_stores": [store(1.0)] }));
    let accepted = house.last("mahas/anticipation/decision/pump");
    assert!((8..12).all(|slot| (1950..2005).contains(&accepted["power_w"][slot].as_i64().unwrap())), "{accepted}");
    for (plan, kwh) in [(&accepted, 2.0), (&accepted["other_stores"][0], 1.0)] {
        assert!((plan["level"][15].as_f64().unwrap() - kwh).abs() < 0.05, "{accepted}");
    }
}

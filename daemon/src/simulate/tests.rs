use std::time::Duration;

use jiff::Timestamp;
use mahas_protocol::savings::{Saving, Statement};
use mahas_protocol::status::Status;
use mahas_protocol::{AgentId, Topic, Watts};
use mahas_sim::{Circumstances, Load, Prices, Routine, Simulation, Weather};
use mahas_store::Store;
use serde_json::Value;

use super::{Scenario, Sources, Study, WhatIfs, start};
use crate::config::{Draft, Pace};

/// Every way of wiring that the demo house lacks, and no band given, so that the defaults count.
const HOUSE: &str = r#"
    home = { timezone = "UTC" }
    grid = { limit_w = 9000, meter = { dialect = "tasmota", topic = "mains" } }
    [agents]
    valve = { kind = "room", power_w = 1500, setpoint = { dialect = "generic", topic = "a", unit = "C" } }
    pump = { kind = "room", power_w = 900, cop = 3.5, setpoint = { dialect = "generic", topic = "b", unit = "W" } }
    tank = { kind = "water-heater", power_w = 2000, litres = 200, switch = { dialect = "shelly", topic = "c" } }
    fridge = { kind = "fridge", power_w = 100 }
    turbine = { kind = "wind", curve = [[2, 0], [11, 1000], [25, 1000]] }
"#;

#[test]
fn the_owners_kinds_of_device_are_kept_and_a_days_history_can_be_simulated_again() {
    let invented = Circumstances { prices: Prices::Invented, weather: Weather::Invented, load: Load::Invented };
    let simulated = Draft::built_in(HOUSE).unwrap().simulated(invented, 1, Pace::COARSE).unwrap();
    let (begin, dir) = ("2026-01-12T00:00Z".parse::<Timestamp>().unwrap(), tempfile::tempdir().unwrap());
    let (house, store) = (
        Simulation::new(&simulated.description, begin..Timestamp::MAX, Pace::COARSE.step_s),
        Store::open(dir.path()).unwrap(),
    );
    let mut bus = start(&simulated.config, &house, begin);
    bus.start([store.recorder(&simulated.description.home)]);
    bus.run_for(Duration::from_secs(24 * 3600));
    store.close();

    let tally = house.tally_at(bus.now().wall);
    let mut levels = tally.samples.last().unwrap().levels.iter();
    for account in &tally.accounts {
        let status: Status = bus.retained(&Topic::Status(account.id.clone()).to_string()).unwrap().parse().unwrap();
        assert!(status.alarms.is_empty() && account.kwh.abs() > 0.3, "{status:?} {account:?}");
        if let Some(comforts) = account.comforts {
            let (_, band) = levels.next().unwrap();
            assert!(status.week.is_none_or(|week| week.comfort == *band), "{} has another default band", account.id);
            assert!(comforts.squared_hours < 2.0, "{account:?}");
        }
    }

    let history = Some(dir.path().to_owned());
    let sources = Sources { prices: None, weather: None, load: None, history, from: None, days: None, scenario: None };
    let inputs = sources.read(&simulated.config).unwrap();
    let Load::Given(load) = inputs.circumstances.load else { panic!("the load is not from the history") };
    let stored_kwh = load.iter().map(|point| point.power_w).sum::<Watts>().kw() / 4.0;
    let true_kwh = tally.imported_kwh - tally.exported_kwh - tally.accounts.iter().map(|one| one.kwh).sum::<f64>();
    assert_eq!(inputs.span, begin..bus.now().wall);
    assert!((stored_kwh / true_kwh - 1.0).abs() < 0.1, "{stored_kwh} against {true_kwh}");
}

/// The saving that the agents estimate over three days, and the true difference between the bills of two runs.
fn estimated_and_paired(agents: &str) -> (Saving, f64) {
    let text = format!(
        "home = {{ timezone = 'UTC', latitude = 52, longitude = 5 }}\ngrid.limit_w = 20000\n[agents]\n{agents}"
    );
    let invented = Circumstances { prices: Prices::Invented, weather: Weather::Invented, load: Load::Invented };
    let pace = Pace { step_s: 100, checking_period_s: 100, ..Pace::COARSE };
    let simulated = Draft::built_in(&text).unwrap().simulated(invented, 1, pace).unwrap();
    let (begin, time) = ("2026-03-16T16:00Z".parse::<Timestamp>().unwrap(), Duration::from_hours(72));
    let [managed, plain] = [(); 2].map(|()| Simulation::new(&simulated.description, begin..begin + time, pace.step_s));
    let mut bus = start(&simulated.config, &managed, begin);
    bus.tap(|topic| topic == Topic::SAVINGS);
    bus.run_for(time);
    plain.run_unmanaged(Routine::Thermostats, begin + time);
    let bill = |house: &Simulation| house.tally_at(begin + time).samples.iter().map(|sample| sample.cost).sum::<f64>();
    let statements = bus.take_tapped().into_iter().map(|(_, message)| message.parse::<Statement>().unwrap());
    let estimate = statements.filter_map(|statement| statement.agents[&AgentId::grid()].saving).sum();
    (estimate, bill(&plain) - bill(&managed))
}

#[test]
fn the_estimated_saving_of_a_car_and_an_appliance_is_that_of_a_paired_run() {
    let moved = "car = { kind = 'ev-charger', power_w = 7400 }\nwasher = { kind = 'appliance', power_w = 2000 }";
    let own_power =
        "roof = { kind = 'solar', peak_w = 5000 }\ncells = { kind = 'battery', power_w = 2500, capacity_kwh = 5 }";
    for agents in [moved.to_owned(), format!("{moved}\n{own_power}")] {
        let (estimate, paired) = estimated_and_paired(&agents);
        eprintln!("{estimate:?} against {paired}");
        let (error, margin) = ((estimate.money.0 - paired).abs(), estimate.margin.0);
        assert!(error <= margin && margin < paired, "{estimate:?} against {paired}");
    }
}

/// The report of one coarse day.
fn studied(draft: Draft, faults: &[&str]) -> Value {
    let (from, days) = (None, Some(1));
    let sources = Sources { prices: None, weather: None, load: None, history: None, from, days, scenario: None };
    let study = Study {
        title: String::new(),
        inputs: sources.read(&draft.config).unwrap(),
        draft,
        what_ifs: WhatIfs { limit_w: None, tariff: None, battery: None },
        faults: faults.iter().map(|fault| fault.parse().unwrap()).collect(),
        pace: Pace::COARSE,
        seed: 1,
    };
    serde_json::to_value(super::run(study).unwrap()).unwrap()
}

#[test]
fn phases_and_circuits_are_kept_and_a_stuck_relay_shows_on_its_own_circuit() {
    let house = r#"
        home = { timezone = "UTC" }
        [grid]
        limit_w = 17000
        phase_limit_a = 20
        circuits.hall = { limit_a = 10, agents = ["a", "b"], schedule = [{ from = "12:00", to = "13:00", limit_w = 0 }] }
        circuits.shed = { limit_a = 16, three_phase = true, agents = ["c"] }
        [agents]
        a = { kind = "room", power_w = 2000, phase = 1 }
        b = { kind = "room", power_w = 2000, phase = 1 }
        c = { kind = "room", power_w = 2000, phase = 1 }
    "#;
    // The one that is on at that time stays on.
    let report = studied(Draft::built_in(house).unwrap(), &["a=refusing@7h", "b=refusing@7h"]);
    let longest_s = |run: &str| -> Vec<(String, f64)> {
        let run = report["runs"].as_array().unwrap().iter().find(|one| one["name"] == run).unwrap();
        let read = |one: &Value| (one["limit"].as_str().unwrap().to_owned(), one["longest_s"].as_f64().unwrap());
        run["overloads"].as_array().unwrap().iter().map(read).collect()
    };
    let names: Vec<_> = longest_s("mahas").into_iter().map(|(name, _)| name).collect();
    assert_eq!(names.join("; "), "L1; L2; L3; circuit hall; circuit shed, L1; circuit shed, L2; circuit shed, L3");
    for run in ["without_faults", "thermostats"] {
        assert!(longest_s(run).iter().all(|(_, seconds)| *seconds <= 5.0), "{run}: {:?}", longest_s(run));
    }
    assert_eq!(longest_s("mahas")[3].1, 3600.0);
    assert!(report["notes"].to_string().contains("the device of a refuses commands from 7h in"));
}

#[test]
fn the_agents_keep_houses_warm_whose_physics_they_do_not_know() {
    for scenario in [Scenario::HeatPump, Scenario::HeavyWalls] {
        let report = studied(scenario.house().unwrap().1, &[]);
        let agents = report["runs"][0]["agents"].as_object().unwrap();
        assert_eq!(agents.values().any(|agent| agent["heat_pump"].is_object()), scenario == Scenario::HeatPump);
        assert!(agents.values().all(|agent| agent["comfort"]["lowest_c"].as_f64() > Some(15.0)), "{agents:?}");
    }
}

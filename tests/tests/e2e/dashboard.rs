//! What the page asks and is told, against the real daemon.

use jiff::{SignedDuration, Timestamp};
use mahas_tests::{Daemon, Plugs, heated_rooms, http_get, http_send, mahas, wait_for, wait_until};
use serde_json::{Value, json};

const CHARGER: &str = "[grid]\nlimit_w = 17000\n[negotiation]\nchecking_period_s = 0.2\nanswer_ms = 2000\n\
    [agents.car]\nkind = 'ev-charger'\npower_w = 11000\nsetpoint = { dialect = 'generic', topic = 'car', unit = 'W' }\n";

fn get(daemon: &Daemon, path: &str) -> Value {
    serde_json::from_str(&http_get(daemon.web_port, &format!("/api/{path}")).1).unwrap()
}

fn send(daemon: &Daemon, method: &str, path: &str, body: Value) -> (u16, Value) {
    let (status, reply) = http_send(daemon.web_port, method, &format!("/api/{path}"), &body.to_string());
    (status, serde_json::from_str(&reply).unwrap_or_default())
}

fn wait_for_status(daemon: &Daemon, id: &str, wanted: impl Fn(&Value) -> bool) -> Value {
    wait_for("a certain status", || Some(get(daemon, &format!("agents/{id}"))["status"].take()).filter(&wanted))
}

fn terminal(daemon: &Daemon, line: &str) -> String {
    let output = mahas(line.split(' ')).env("MAHAS_URL", format!("127.0.0.1:{}", daemon.web_port)).output().unwrap();
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn wishes_the_map_and_the_history_outlast_a_restart() {
    let daemon = Daemon::new(&heated_rooms(1500, &["attic"]));
    let (mut running, plugs) = (daemon.start(), Plugs::start(&daemon.access, &["attic"]));
    plugs.wait_until_on(&["attic"]);
    let wish = |wish: Value| send(&daemon, "POST", "agents/attic/control", wish);
    let warm_days = json!([{ "from": "00:00", "to": "00:00", "comfort": [22, 24, 26, 28] }]);
    for accepted in [json!({ "type": "comfort", "schedule": warm_days }), json!({ "type": "boost" })] {
        assert_eq!(wish(accepted), (202, json!({ "unconfirmed": [] })));
    }
    let before = get(&daemon, "agents/attic")["status"].take();
    assert_eq!(before["comfort"][1], 25.5, "a boost starts from the schedule where that is warmer");
    let owners = |plan: Value| plan["agents"]["attic"]["comfort"].as_array().and_then(|bands| bands.last().cloned());
    wait_until("the owner's band in the plan", || {
        owners(get(&daemon, "plan")) == Some(json!([22.0, 24.0, 26.0, 28.0]))
    });
    let (status, refusal) = wish(json!({ "type": "comfort", "comfort": [18, 20, 50, 52] }));
    assert!(status == 400 && refusal["error"].as_str().unwrap().contains("must lie between"), "{refusal}");
    send(&daemon, "PUT", "agents/attic/place", json!({ "x": 20, "y": 45 }));
    wait_until("the place", || get(&daemon, "agents/attic")["place"].is_object());
    plugs.set_base_w(1000);
    plugs.wait_until_on(&[]);
    wait_for_status(&daemon, "grid", |status| status["supply"]["overloads"] == 1);
    running.stop();

    let _running = daemon.start();
    assert_eq!(wait_for_status(&daemon, "attic", Value::is_object)["overrides"], before["overrides"]);
    assert_eq!(get(&daemon, "agents/attic")["place"], json!({ "x": 20.0, "y": 45.0 }));
    assert_eq!(get(&daemon, "history/overloads")[0]["limit_w"], 1500);
    assert!(get(&daemon, "history/decisions/attic").as_array().unwrap().iter().any(|one| one["action"] == "heating"));
    let energy = get(
        &daemon,
        &format!("history/energy?from={}", &(Timestamp::now() - SignedDuration::from_hours(1)).to_string()[..10]),
    );
    let is_drawn = |row: &Value| row["agent"] == "attic" && row["drawn_kwh"].as_f64() > Some(0.0);
    assert!(energy.as_array().unwrap().iter().any(is_drawn), "{energy}");
}

#[test]
fn the_terminal_tells_of_an_overload_a_capacity_tariff_and_an_agent_that_runs_elsewhere() {
    let rooms = heated_rooms(1500, &["attic", "shed"]);
    let peak =
        "[grid.peak]\nscheme = 'norway'\nsteps = [{ up_to_w = 5000, price = 210 }, { up_to_w = 10000, price = 350 }]";
    let daemon = Daemon::new(&format!("{rooms}elsewhere = ['agent']\n{peak}"));
    let (_running, plugs) = (daemon.start(), Plugs::start(&daemon.access, &["attic", "shed"]));
    plugs.wait_until_on(&["attic"]);
    plugs.set_base_w(800);
    let says = |line: &str, words: &[&str]| {
        wait_until(line, || Some(terminal(&daemon, line)).is_some_and(|text| words.iter().all(|it| text.contains(it))));
    };
    let step = "210.00 EUR, and 350.00 EUR above 5.0 kW. The mean of these 60 minutes is kept under";
    says("status", &["the house, 300 W over 1.5 kW, for", "Yielded: attic 1.0 kW", step, "shed   offline"]);
    says("why attic", &["Paused for the power limit", step]);
}

#[test]
fn of_two_open_orders_the_late_one_names_the_other_and_is_met_once_that_is_cancelled() {
    let daemon = Daemon::new(CHARGER);
    let _running = daemon.start();
    wait_for_status(&daemon, "car", Value::is_object);
    let order = |minutes: i64| {
        let finish_by = Timestamp::now() + SignedDuration::from_mins(minutes);
        let (status, order) =
            send(&daemon, "POST", "orders", json!({ "service": "car", "energy_kwh": 10, "finish_by": finish_by }));
        assert!(status == 201 && order["agent"] == "car", "{order}");
    };
    let questions = || wait_for_status(&daemon, "planner", Value::is_object)["questions"].take();
    order(69);
    wait_until("a plan for it", || get(&daemon, "plan")["agents"]["car"]["power_w"][0].as_f64() > Some(0.0));
    assert_eq!(questions(), Value::Null, "10 kWh fit into 69 minutes at 11 kW");

    order(80);
    let question = wait_for("a warning", || questions().get(0).cloned());
    let problem = question["problem"].as_str().unwrap();
    assert!(problem.starts_with("order 2 will be") && problem.ends_with("for order 1"), "{problem}");

    wait_until("both to say how they stand", || {
        let orders = get(&daemon, "orders");
        orders[0]["reason"] == "waiting for order 1, which comes first" && orders[1]["reason"] == "0 % charged"
    });
    assert_eq!(send(&daemon, "DELETE", "orders/1", json!({})), (202, json!({ "unconfirmed": [] })));
    assert_eq!(send(&daemon, "DELETE", "orders/1", json!({})).0, 409);
    wait_until("the warning to go", || questions().is_null());
    wait_until("the other to run", || get(&daemon, "orders")[0]["status"] == "running");
}

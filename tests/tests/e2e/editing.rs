//! The first run, and edits of the configuration by the page's API.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;

use base64::prelude::{BASE64_STANDARD, Engine};
use mahas_store::Store;
use mahas_tests::http::HttpPlug;
use mahas_tests::{
    Access, Daemon, Family, Mosquitto, Plugs, Process, Signal, free_port, heated_rooms, http_request, mahas, wait_for,
    wait_until,
};
use serde_json::{Value, json};
use tempfile::TempDir;

struct Page {
    port: u16,
    password: String,
}

impl Page {
    fn of(daemon: &Daemon) -> Self {
        Self { port: daemon.web_port, password: String::new() }
    }

    fn request(&self, method: &str, path: &str, body: &Value) -> (u16, Value) {
        let (login, body) = (BASE64_STANDARD.encode(format!("owner:{}", self.password)), body.to_string());
        let headers = format!("Host: 127.0.0.1\r\nAuthorization: Basic {login}");
        let (status, body) = http_request(self.port, &format!("{method} /api/{path}"), &headers, &body);
        (status, serde_json::from_str(&body).unwrap_or_default())
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        let (status, body) = self.request("GET", path, &Value::Null);
        assert_eq!(status, 200, "{body}");
        body
    }

    /// `edits` has dots between a key's levels, and `change` the request's other fields.
    fn send(&self, edits: Value, mut change: Value) -> (u16, Value) {
        let edit =
            |(key, value): (&String, &Value)| json!({ "key": key.split('.').collect::<Vec<_>>(), "value": value });
        change["edits"] = edits.as_object().unwrap().iter().map(edit).collect();
        if change["revision"].is_null() {
            change["revision"] = self.get("setup")["revision"].take();
        }
        self.request("POST", "setup", &change)
    }

    #[track_caller]
    fn edit(&self, edits: Value) -> Value {
        let (status, body) = self.send(edits, json!({}));
        assert_eq!(status, 200, "{body}");
        body
    }

    /// The cause and the key.
    #[track_caller]
    fn refusal(&self, edits: Value, change: Value) -> String {
        let (status, body) = self.send(edits, change);
        assert!(status >= 400, "{body}");
        let key: Vec<_> = body["key"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
        format!("{} {}", body["cause"].as_str().unwrap(), key.join("."))
    }

    fn found(&self, name: &str) -> Value {
        wait_for(name, || {
            let devices = self.get("setup/devices")["devices"].take();
            devices.as_array()?.iter().find(|one| one["name"] == name && one["state"]["on"].is_boolean()).cloned()
        })
    }

    fn click(&self, device: &Value, power_w: Option<u32>) -> Value {
        self.request("POST", "setup/click", &json!({ "device": device, "power_w": power_w })).1
    }
}

fn room(name: &str) -> Value {
    json!({
        "kind": "room", "power_w": 1000, "comfort": [10, 20, 22, 24], "min_on_s": 0, "min_off_s": 0, "cycle_s": 0,
        "switch": { "dialect": "tasmota", "topic": name },
        "sensor": { "dialect": "generic", "topic": format!("{name}/temperature"), "unit": "C" },
    })
}

struct EmptyHome {
    dir: TempDir,
    preset: TempDir,
    web_port: u16,
}

impl EmptyHome {
    fn new() -> Self {
        let home = Self { dir: TempDir::new().unwrap(), preset: TempDir::new().unwrap(), web_port: free_port() };
        let preset = format!(
            "home.state_dir = 'state'\nweb.listen = '127.0.0.1:{}'\nmqtt.listen = '127.0.0.1:{}'\n\
             negotiation.checking_period_s = 0.2",
            home.web_port,
            free_port()
        );
        fs::write(home.preset.path().join("preset.toml"), preset).unwrap();
        home
    }

    fn file(&self) -> std::path::PathBuf {
        self.dir.path().join("mahas.toml")
    }

    /// The page has the code from the log, if there is one.
    fn start(&self) -> (Process, Page) {
        let mut command = mahas(["run", "--config", self.file().to_str().unwrap()]);
        let mut running = Process::spawn(command.arg("--preset").arg(self.preset.path().join("preset.toml")));
        running.wait_for_log(" is ready", 1);
        let code = running.log().split_once("the code ").map(|(_, rest)| rest.lines().next().unwrap().to_owned());
        (running, Page { port: self.web_port, password: code.unwrap_or_default() })
    }
}

#[test]
fn an_empty_folder_becomes_a_steered_house_by_the_api_alone() {
    let (home, broker_port) = (EmptyHome::new(), free_port());
    let (mut running, first) = home.start();
    assert_eq!(Page { password: "a-guess".into(), ..first }.request("GET", "setup", &Value::Null).0, 401);
    let mqtt = json!({ "listen": format!("127.0.0.1:{broker_port}"), "users": { "plugs": { "role": "device", "password": "typed-in" } } });
    let setup = first.edit(json!({ "home.timezone": "Europe/Oslo", "grid.limit_w": 1500, "mqtt": mqtt }));
    assert!(setup["first_run"] == true && setup["needs_password"] == true && !setup.to_string().contains("typed-in"));
    assert!(first.get("status").to_string().contains("Europe/Oslo"));

    // A restart keeps what was entered, but not the code.
    running.stop();
    let (mut running, mut page) = home.start();
    assert_eq!(first.request("GET", "setup", &Value::Null).0, 401);
    let plugs = Plugs::start(&Access::at(broker_port).as_user("plugs", "typed-in"), &["attic", "hall"]);
    assert_eq!(page.found("attic")["device"], room("attic")["switch"]);
    assert_eq!(page.click(&room("hall")["switch"], Some(1000)), json!({ "was_on": false }));
    let prices = json!({ "name": "gb-economy-7", "per_kwh": 0.3, "off_peak_per_kwh": 0.1 });
    page.edit(json!({ "agents.attic": room("attic"), "agents.hall": room("hall"), "tariff": prices }));
    assert_eq!(page.found("hall")["used_by"], "hall");
    assert_eq!((plugs.switchings("attic"), plugs.switchings("hall"), plugs.on().len()), (0, 2, 0));

    assert_eq!(page.refusal(json!({}), json!({ "finish": true })), "password_needed web.password");
    assert!(!home.file().exists());
    let (status, setup) = page.send(json!({ "web.password": "sesame" }), json!({ "finish": true }));
    assert_eq!(
        (status, &setup["first_run"], &setup["config"]["home"]["watch_only"]),
        (200, &json!(false), &json!(true))
    );
    assert_eq!(page.request("GET", "setup", &Value::Null).0, 401);
    assert_eq!(fs::metadata(home.file()).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(mahas(["check", "--config"]).arg(home.file()).output().unwrap().status.success());
    assert_eq!(plugs.switchings("attic"), 0);

    page.password = "sesame".into();
    page.edit(json!({ "home.watch_only": false }));
    plugs.wait_until_on(&["attic"]);
    assert_eq!(page.click(&room("hall")["switch"], None)["cause"], "in_use");
    running.stop();
    assert_eq!((plugs.most_on(), plugs.probe().connections()), (1, 1));
    assert!(!running.log().contains("sesame") && !running.log().contains("typed-in"));
    let mut left: Vec<_> = fs::read_dir(home.dir.path()).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    left.sort();
    assert_eq!(left, ["mahas.toml", "mahas.toml.previous", "state"]);
}

#[test]
fn a_file_that_is_written_by_hand_during_the_first_run_wins() {
    let (home, by_hand) = (EmptyHome::new(), Daemon::new("[grid]\nlimit_w = 4321"));
    let (mut running, page) = home.start();
    let revision = page.get("setup")["revision"].take();
    fs::copy(by_hand.config(), home.file()).unwrap();
    let finish = json!({ "finish": true, "revision": revision });
    assert_eq!(page.refusal(json!({ "web.password": "sesame" }), finish), "file_invalid ");
    running.signal(Signal::HUP);
    running.wait_for_log(" is ready", 2);
    assert_eq!(Page::of(&by_hand).get("setup")["config"]["grid"]["limit_w"], 4321);
}

#[test]
fn edits_under_load_leave_other_plugs_alone_keep_the_limit_and_keep_the_comments() {
    let daemon = Daemon::new(&format!("# Ask Kari before changing this.\n{}", heated_rooms(2500, &["attic", "hall"])));
    let (_running, page) = (daemon.start(), Page::of(&daemon));
    let (probe, plugs) = (daemon.probe(), Plugs::start(&daemon.access, &["attic", "hall", "study"]));
    plugs.wait_until_on(&["attic", "hall"]);
    let original = fs::read_to_string(daemon.config()).unwrap();

    let mut study = room("study");
    study["comfort"] = json!([5, 15, 22, 24]);
    page.edit(json!({ "agents.study": study }));
    assert_eq!(fs::read_to_string(daemon.dir.path().join("home.toml.previous")).unwrap(), original);
    page.edit(json!({ "tariff": { "name": "fr-base", "per_kwh": 0.2 }, "agents.hall.deadman_s": 300 }));
    probe.wait_more("mahas/emergency/decision/study", 3);
    assert_eq!((plugs.most_on(), plugs.switchings("study")), (2, 0));

    page.edit(json!({ "grid.limit_w": 3500 }));
    plugs.wait_until_on(&["attic", "hall", "study"]);
    page.edit(json!({ "agents.study": null, "tariff": null, "agents.hall.deadman_s": null, "grid.limit_w": 2500 }));
    plugs.wait_until_on(&["attic", "hall"]);
    assert_eq!((plugs.switchings("attic"), plugs.switchings("hall"), plugs.probe().connections()), (1, 1, 1));
    assert_eq!(fs::read_to_string(daemon.config()).unwrap(), original);
    assert!(probe.heard("mahas/error").is_empty());
}

#[test]
fn a_refused_edit_names_its_key_and_changes_nothing() {
    let elsewhere =
        format!("[connections.ha]\nkind = 'http'\nurl = 'http://127.0.0.1:{}'\ntoken = 'hush'", free_port());
    let daemon = Daemon::new(&format!("{}\n{elsewhere}", heated_rooms(2500, &["hall"])));
    let (_running, page) = (daemon.start(), Page::of(&daemon));
    let (probe, plugs) = (daemon.probe(), Plugs::start(&daemon.access, &["hall"]));
    plugs.wait_until_on(&["hall"]);
    let (original, before) = (fs::read_to_string(daemon.config()).unwrap(), page.get("setup"));
    assert!(!before.to_string().contains("hush"));

    let occupant = TcpListener::bind("127.0.0.1:0").unwrap();
    let (taken, own) = (occupant.local_addr().unwrap(), format!("127.0.0.1:{}", daemon.access.port));
    let wallboxes =
        |listen: Value| json!({ "kind": "ocpp", "listen": listen, "chargers": { "a": { "password": "x" } } });
    for (key, value, expected) in [
        ("agents.hall.power_w", json!(null), "missing agents.hall.power_w"),
        ("agents.hall.power_w", json!("2 kW"), "wrong_type agents.hall.power_w"),
        ("agents.hall.colour", json!(1), "unknown_key agents.hall.colour"),
        ("agents.twin", room("hall"), "invalid agents.twin.switch"),
        ("agents.hall.comfort.0", json!(1), "invalid agents.hall.comfort.0"),
        ("home.state_dir", json!("other"), "file_only home.state_dir"),
        ("connections.ha.token_file", json!("home.toml"), "file_only connections.ha.token_file"),
        ("connections.ha.url", json!(format!("http://{taken}")), "secret_needed connections.ha.token"),
        ("connections.cars", wallboxes(json!(taken)), "port_busy connections.cars.listen"),
        ("connections.cars", wallboxes(json!(own)), "invalid connections.cars.listen"),
        ("mqtt.listen", json!(taken), "port_busy mqtt.listen"),
        ("mqtt", json!({ "url": format!("mqtt://127.0.0.1:{}", free_port()) }), "unreachable mqtt.url"),
        ("mqtt", json!({ "url": format!("mqtt://{own}") }), "invalid mqtt.url"),
    ] {
        assert_eq!(page.refusal(json!({ key: value }), json!({})), expected);
    }
    let lower = json!({ "grid.limit_w": 500 });
    assert_eq!(page.send(lower.clone(), json!({ "check_only": true })).1["config"]["grid"]["limit_w"], 500);
    assert_eq!((fs::read_to_string(daemon.config()).unwrap(), page.get("setup")), (original.clone(), before.clone()));

    fs::write(daemon.config(), format!("# By hand.\n{original}")).unwrap();
    assert_eq!(page.refusal(lower.clone(), json!({ "revision": before["revision"] })), "stale ");
    fs::set_permissions(daemon.config(), fs::Permissions::from_mode(0o400)).unwrap();
    assert_eq!(page.refusal(lower, json!({})), "read_only ");
    probe.wait_more("mahas/emergency/decision/hall", 2);
    assert_eq!((plugs.switchings("hall"), plugs.probe().connections()), (1, 1));
    assert!(probe.heard("mahas/agent/gateway/status").iter().all(|status| status.json()["alarms"][0].is_null()));
}

#[test]
fn watch_only_hands_back_and_the_gateway_moves_to_the_owners_broker() {
    let daemon = Daemon::new(&format!("{}fallback = 'restore'", heated_rooms(2500, &["hall"])));
    let (_running, page) = (daemon.start(), Page::of(&daemon));
    let (probe, plugs) = (daemon.probe(), Plugs::start(&daemon.access, &["hall"]));
    plugs.wait_until_on(&["hall"]);
    page.edit(json!({ "home.watch_only": true }));
    plugs.wait_until_on(&[]);
    probe.wait_latest("mahas/agent/gateway/status", |status| status.json()["action"] == "dry run");
    probe.wait_more("mahas/emergency/decision/hall", 3);
    assert_eq!(plugs.switchings("hall"), 2);

    let Some(mosquitto) = Mosquitto::start() else { return };
    let moved = Plugs::start(&Access::at(mosquitto.port), &["hall"]);
    page.edit(json!({ "home.watch_only": null, "mqtt": { "url": format!("mqtt://127.0.0.1:{}", mosquitto.port) } }));
    moved.wait_until_on(&["hall"]);
    assert!(TcpStream::connect(("127.0.0.1", daemon.access.port)).is_err());
}

#[test]
fn devices_behind_new_connections_are_found_and_a_clicked_plug_is_left_as_it_was() {
    let daemon = Daemon::new("[grid]\nlimit_w = 3000");
    let (_running, page) = (daemon.start(), Page::of(&daemon));
    let plug = HttpPlug::start(Family::Shelly, None);
    plug.state().firmware.on = true;
    let table = json!({ "kind": "http", "url": plug.server.url });
    let gone = json!({ "kind": "http", "url": format!("http://127.0.0.1:{}", free_port()) });
    page.edit(json!({ "connections.plug": table, "connections.gone": gone }));
    let device = page.found("plug")["device"].take();
    wait_until("the other to be given up", || page.get("setup/devices")["fruitless"][0]["connection"] == "gone");
    std::thread::scope(|scope| {
        scope.spawn(|| {
            wait_until("the plug to be off, with a timer", || {
                Some(plug.state()).is_some_and(|it| !it.firmware.on && it.has_timer())
            })
        });
        assert_eq!(page.click(&device, Some(2000)), json!({ "was_on": true }));
    });
    assert!(plug.state().firmware.on);
    assert!(!plug.state().has_timer());

    let listen = format!("127.0.0.1:{}", free_port());
    let wallboxes = json!({ "kind": "ocpp", "listen": listen, "chargers": { "garage": { "password": "x" } } });
    page.edit(json!({ "connections.cars": wallboxes, "connections.plug": null }));
    let listed = wait_for("the wallbox alone", || {
        Some(page.get("setup/devices")["devices"].take())
            .filter(|listed| listed[0]["name"] == "garage" && listed[1].is_null())
    });
    assert_eq!(listed[0]["proposal"]["kind"], "ev-charger");
    page.edit(json!({ "agents.car": { "kind": "ev-charger", "power_w": 2900, "setpoint": listed[0]["device"] } }));
}

#[test]
fn a_switch_is_clicked_only_if_its_load_is_known_to_fit() {
    let daemon = Daemon::new("[grid]\nlimit_w = 6000\nmeter = { dialect = 'generic', topic = 'meter', unit = 'W' }");
    let (_running, page) = (daemon.start(), Page::of(&daemon));
    let (probe, plugs) = (daemon.probe(), Plugs::start(&daemon.access, &["hall"]));
    let switch = &room("hall")["switch"];
    assert_eq!(page.click(switch, Some(1000))["cause"], "load_unknown");
    probe.publish("meter", "2400");
    probe.wait_latest("mahas/agent/grid/status", |status| status.json()["power_w"] == 2400);
    assert_eq!(page.click(switch, None)["cause"], "near_limit");
    assert_eq!(page.click(switch, Some(0))["key"], json!(["power_w"]));
    assert_eq!(plugs.switchings("hall"), 0);
    assert_eq!(page.click(switch, Some(1000)), json!({ "was_on": false }));
    probe.wait("mahas/emergency/decision/test_click", |decision| decision.json()["power_w"] == 1000);
    probe.wait_latest("mahas/emergency/decision/test_click", |decision| decision.json()["type"] == "refuse");
}

#[test]
fn wishes_orders_the_peak_and_history_outlast_watching_and_what_was_pretended_does_not() {
    let peak = "[grid.peak]\nscheme = 'norway'\nsteps = [{ up_to_w = 20000, price = 130 }]";
    let daemon = Daemon::new(&format!("{}{peak}", heated_rooms(2500, &["hall"])));
    let text = fs::read_to_string(daemon.config()).unwrap();
    fs::write(daemon.config(), text.replace("[home]", "[home]\nwatch_only = true")).unwrap();
    let (mut running, page) = (daemon.start(), Page::of(&daemon));
    let (probe, plugs) = (daemon.probe(), Plugs::start(&daemon.access, &["hall"]));
    probe.publish("mahas/control/hall", json!({ "type": "comfort", "comfort": [10, 21, 22, 24] }).to_string());
    probe.publish("mahas/order/new", json!({ "service": "mower" }).to_string());
    let is_heating_as_wished = |status: &Value| status["comfort"][1] == 21.0 && status["power_w"] == 1000;
    probe.wait_latest("mahas/agent/hall/status", |status| is_heating_as_wished(&status.json()));
    probe.wait("mahas/order/1", |order| order.json()["status"] == "queued");
    assert_eq!(page.request("PUT", "agents/hall/place", &json!({ "x": 10, "y": 20 })).0, 202);
    running.stop();
    let store = || Store::open(daemon.dir.path().join("state")).unwrap();
    let keys = |node: &str| store().memory(node).0.into_keys().collect::<Vec<_>>();
    assert_eq!(keys("agent/hall"), ["overrides", "preferences"]);
    assert_eq!(keys("agent/grid"), ["epoch", "peak"]);
    assert!(keys("agent/planner").is_empty() && keys("driver/hall").is_empty() && keys("accountant").is_empty());
    assert!(keys("watching/agent/hall").contains(&"relay".to_owned()));
    assert!(store().history().totals().unwrap().iter().all(|total| total.agent.as_str() != "hall"));

    let mut running = daemon.start();
    page.edit(json!({ "home.watch_only": false }));
    plugs.wait_until_on(&["hall"]);
    wait_until("the wish to be followed", || is_heating_as_wished(&page.get("agents/hall")["status"]));
    assert_eq!(page.get("agents/hall")["place"], json!({ "x": 10.0, "y": 20.0 }));
    wait_until("the order", || page.get("orders")[0]["status"] == "queued");
    assert!(page.get("history/decisions/hall").to_string().contains("watching only: "));
    running.stop();
    assert!(keys("watching/agent/hall").is_empty());
}

#[test]
fn the_catalogue_names_tariffs_that_need_no_more_than_it_asks() {
    let daemon = Daemon::new("[grid]\nlimit_w = 3000");
    let (_running, page) = (daemon.start(), Page::of(&daemon));
    let tariffs = page.get("setup/catalogue")["tariffs"].take();
    let listed = tariffs.as_array().unwrap().iter().find(|tariff| tariff["name"] == "gb-economy-7").unwrap();
    let mut tariff = json!({ "name": listed["name"] });
    for question in listed["asks"].as_array().unwrap().iter().filter(|question| question["optional"] == false) {
        tariff[question["key"].as_str().unwrap()] = json!(0.2);
    }
    assert_eq!(page.edit(json!({ "tariff": tariff }))["config"]["tariff"]["off_peak_per_kwh"], 0.2);
}

#[test]
fn a_band_that_is_edited_in_the_file_holds_in_place_of_an_earlier_wish() {
    let tables = heated_rooms(2500, &["hall"]);
    let daemon = Daemon::new(&tables);
    let (mut running, page) = (daemon.start(), Page::of(&daemon));
    let (probe, _plugs) = (daemon.probe(), Plugs::start(&daemon.access, &["hall"]));
    let wait_for_band =
        |low: f64| probe.wait_latest("mahas/agent/hall/status", |status| status.json()["comfort"][1] == low);
    probe.publish("mahas/control/hall", json!({ "type": "comfort", "comfort": [10, 21, 22, 24] }).to_string());
    wait_for_band(21.0);
    page.edit(json!({ "agents.hall.worth": 2 }));
    probe.wait_more("mahas/emergency/decision/hall", 2);
    wait_for_band(21.0);
    daemon.configure(&tables.replace("[10, 20,", "[10, 18,"));
    running.signal(Signal::HUP);
    assert!(wait_for_band(18.0).json()["overrides"][0].is_null());
}

//! Against Home Assistant itself, with the entities of `tests/peers/home_assistant.py`.

use std::path::PathBuf;

use mahas_tests::{Daemon, Process, Signal, free_port, http_request, mahas, wait_until};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::panel::wait_state;

const METER: &str = "[grid]\nlimit_w = 1500\nmeter = { via = 'ha', entity = 'sensor.house_power' }\n";
const ATTIC: &str = "[negotiation]\nchecking_period_s = 0.2\nanswer_ms = 2000\n\
                     [agents.attic]\nkind = 'room'\npower_w = 1000\ncomfort = [10, 20, 22, 24]\n\
                     min_on_s = 0\nmin_off_s = 0\ncycle_s = 0\n\
                     switch = { via = 'ha', entity = 'switch.heater' }\n\
                     sensor = { via = 'ha', entity = 'sensor.attic_temperature' }\n";

pub struct HomeAssistant {
    port: u16,
    dir: TempDir,
    process: Process,
}

impl HomeAssistant {
    pub fn start() -> Self {
        let (port, dir) = (free_port(), TempDir::new().unwrap());
        Self { process: Self::launch(port, &dir), port, dir }
    }

    fn launch(port: u16, dir: &TempDir) -> Process {
        let mut process = Process::spawn(crate::peer("home_assistant.py").arg(port.to_string()).arg(dir.path()));
        process.wait_for_log("is ready", 1);
        process
    }

    fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    fn token_file(&self) -> PathBuf {
        self.dir.path().join("token")
    }

    pub fn connection(&self) -> String {
        format!(
            "[connections.ha]\nkind = 'home-assistant'\nurl = '{}'\ntoken_file = {:?}\n",
            self.url(),
            self.token_file()
        )
    }

    /// Its REST API, which the gateway's drivers do not use.
    fn rest(&self, request: &str, body: &str) -> Value {
        let login = format!("Authorization: Bearer {}", std::fs::read_to_string(self.token_file()).unwrap());
        let (status, reply) = http_request(self.port, request, &login, body);
        assert_eq!(status, 200, "{reply}");
        serde_json::from_str(&reply).unwrap()
    }

    fn set(&self, number: &str, value: u32) {
        let data = json!({ "entity_id": format!("input_number.{number}"), "value": value });
        self.rest("POST /api/services/input_number/set_value", &data.to_string());
    }

    fn turn(&self, flag: &str, word: &str) {
        let data = json!({ "entity_id": format!("input_boolean.{flag}") });
        self.rest(&format!("POST /api/services/input_boolean/turn_{word}"), &data.to_string());
    }

    /// `what` is an entity, and perhaps after a space an attribute.
    pub fn shows(&self, what: &str) -> String {
        let (entity, attribute) = what.split_once(' ').unzip();
        let state = self.rest(&format!("GET /api/states/{}", entity.unwrap_or(what)), "");
        attribute
            .map_or(&state["state"], |name| &state["attributes"][name])
            .to_string()
            .replace('"', "")
            .replace(".0", "")
    }

    #[track_caller]
    pub fn wait(&self, what: &str, value: &str) {
        wait_until(&format!("{what} to be {value}"), || self.shows(what) == value);
    }
}

#[test]
fn an_overload_is_shed_and_a_switch_that_refuses_or_lags_stays_counted() {
    let ha = HomeAssistant::start();
    let daemon = Daemon::new(&format!("{}{METER}{ATTIC}", ha.connection()));
    let (mut running, probe) = (daemon.start(), daemon.probe());
    ha.wait("switch.heater", "on");
    wait_state(&probe, "grid", |state| state["power_w"] == 1100);
    probe.wait("mahas/via/ha/from/grid.0/event", |event| event.json()["repeated"] == true);
    ha.set("base", 1200);
    ha.wait("switch.heater", "off");
    ha.set("base", 100);
    ha.wait("switch.heater", "on");

    ha.turn("locked", "on");
    ha.set("base", 1200);
    probe.wait("mahas/via/ha/from/attic.0/reply", |reply| reply.json()["outcome"]["Err"]["refused"].is_string());
    assert_eq!(wait_state(&probe, "attic", |_| true)["setting"]["high_w"], 1000);
    ha.turn("locked", "off");
    ha.wait("switch.heater", "off");

    ha.set("lag", 7);
    ha.set("base", 100);
    ha.wait("switch.heater", "on");
    wait_state(&probe, "attic", |state| state["setting"]["delay_ms"].as_u64() >= Some(7000));
    ha.set("lag", 0);
    ha.turn("meter_gone", "on");
    wait_state(&probe, "grid", |state| state["online"] == false && state.to_string().contains("is unavailable"));
    running.stop();
    assert_eq!(ha.shows("switch.heater"), "off");
}

#[test]
fn it_is_missed_while_it_hangs_and_steered_again_after_its_restart() {
    let mut ha = HomeAssistant::start();
    let daemon = Daemon::new(&format!("{}{METER}{ATTIC}", ha.connection()));
    let (_running, probe) = (daemon.start(), daemon.probe());
    wait_state(&probe, "attic", |state| state["on"] == true);

    ha.process.signal(Signal::STOP);
    assert_eq!(wait_state(&probe, "attic", |state| state["online"] == false)["setting"]["high_w"], 1000);
    wait_state(&probe, "grid", |state| state["online"] == false);
    ha.process.signal(Signal::CONT);
    wait_state(&probe, "attic", |state| state["online"] == true);

    ha.process.stop();
    wait_state(&probe, "attic", |state| state["online"] == false);
    ha.process = HomeAssistant::launch(ha.port, &ha.dir);
    ha.wait("switch.heater", "on");
    ha.set("base", 1200);
    ha.wait("switch.heater", "off");
}

#[test]
fn each_domain_is_commanded_within_its_range_and_handed_back() {
    const ROOM: &str =
        "kind = 'room'\ncomfort = [18, 20, 22, 24]\nsensor = { via = 'ha', entity = 'climate.heatpump' }";
    const CAR: &str = "kind = 'ev-charger'";
    const LIGHT: &str = "kind = 'light'";
    let buttons = "turn_on = 'input_button.start', turn_off = { action = 'input_boolean.turn_off', data = { entity_id = 'input_boolean.car' } }";
    let (degrees, full) =
        (|celsius: f64| json!({ "power_w": 3680, "setpoint_c": celsius }), json!({ "power_w": 3680 }));
    // The agent, its device, what it is told, and what that changes in Home Assistant.
    let cases = [
        (ROOM, "setpoint", "climate.heatpump'", degrees(21.5), "climate.heatpump temperature", "21.5"),
        // Its own probe reads 2 K less than the room's sensor.
        (ROOM, "setpoint", "climate.ecobee'", degrees(21.0), "climate.ecobee target_temp_low", "19"),
        (
            ROOM,
            "setpoint",
            "water_heater.demo_water_heater_celsius'",
            degrees(85.0),
            "water_heater.demo_water_heater_celsius temperature",
            "60",
        ),
        (CAR, "setpoint", "input_number.amperes', phases = 1", json!({ "power_w": 2200 }), "input_number.amperes", "8"),
        (LIGHT, "setpoint", "light.bed_light'", json!({ "power_w": 1472 }), "light.bed_light brightness", "102"),
        (
            ROOM,
            "switch",
            "input_select.pilot_wire', state_on = 'comfort', state_off = 'eco'",
            full.clone(),
            "input_select.pilot_wire",
            "comfort",
        ),
        (ROOM, "switch", "climate.hvac'", json!({ "power_w": 0 }), "climate.hvac", "off"),
        (
            ROOM,
            "switch",
            "water_heater.demo_water_heater'",
            json!({ "power_w": 0 }),
            "water_heater.demo_water_heater",
            "off",
        ),
        (ROOM, "switch", &format!("input_boolean.car', {buttons}"), full, "input_boolean.car", "on"),
    ];
    let agents = cases.iter().enumerate().map(|(index, (kind, role, device, ..))| {
        format!(
            "[agents.load{index}]\n{kind}\npower_w = 3680\nelsewhere = ['agent']\nfallback = 'restore'\n\
             {role} = {{ via = 'ha', entity = '{device} }}\n"
        )
    });
    let ha = HomeAssistant::start();
    let daemon = Daemon::new(&format!("{}[grid]\nlimit_w = 50000\n{}", ha.connection(), agents.collect::<String>()));
    let found: Vec<String> = cases.iter().map(|case| ha.shows(case.4)).collect();
    let (mut running, probe) = (daemon.start(), daemon.probe());
    for (index, (.., set, what, value)) in cases.iter().enumerate() {
        assert_ne!(found[index], *value);
        probe.publish(&format!("mahas/device/load{index}/set"), set.to_string());
        ha.wait(what, value);
    }
    assert_eq!(wait_state(&probe, "load0", |state| state["temperature_c"].is_number())["temperature_c"], 25.0);
    running.stop();
    assert_eq!(cases.iter().map(|case| ha.shows(case.4)).collect::<Vec<_>>(), found);
}

#[test]
fn entities_are_listed_by_area_and_become_a_house_with_prices_and_weather() {
    let (ha, dir) = (HomeAssistant::start(), TempDir::new().unwrap());
    let (config, listen) = (dir.path().join("home.toml"), format!("127.0.0.1:{}", free_port()));
    let run = |words: &[&str]| {
        let mut command = mahas(words.iter().copied());
        if ["discover", "init"].contains(&words[0]) {
            command.args(["--listen", &listen, "--wait-s", "8", "--home-assistant", &ha.url(), "--token-file"]);
            command.arg(ha.token_file());
        }
        let output = command.arg("--config").arg(&config).output().unwrap();
        let [said, logged] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        (output.status.success(), said, logged)
    };
    let (_, listed, logged) = run(&["discover", "--count", "10"]);
    let has_row = |words: &[&str]| listed.lines().any(|line| words.iter().all(|word| line.contains(word)));
    assert!(
        has_row(&["Attic", "attic-temperature", "12.0 °C"]) && has_row(&["Living room", "climate.ecobee"]),
        "{listed}{logged}"
    );
    let proposed = "heater,kind=room,power_w=WATTS,switch=heater,sensor=attic-temperature";
    assert!(has_row(&["house-power", "mains", "100 W"]) && has_row(&[proposed]), "{listed}");

    let init =
        run(&["init", "--limit-w", "1500", "--meter", "house-power", "--agent", &proposed.replace("WATTS", "1000")]);
    assert!(init.0, "{init:?}");
    let feeds = "[tariff]\nsource = 'home-assistant'\nvia = 'ha'\nentity = 'sensor.prices'\n\
                 [weather]\nsource = 'home-assistant'\nvia = 'ha'\nentity = 'weather.demo_weather_north'\n";
    let written = std::fs::read_to_string(&config).unwrap() + feeds;
    std::fs::write(&config, &written).unwrap();
    let forecast = run(&["forecast", "--json"]);
    assert!(forecast.0, "{forecast:?}");
    let forecast: Value = serde_json::from_str(&forecast.1).unwrap();
    let (prices, weather) = (forecast["tariff"]["points"].as_array().unwrap(), &forecast["weather"]["points"]);
    assert_eq!((prices.len(), &prices[5]["import"], weather[0]["temperature_c"].is_number()), (48, &json!(0.15), true));
    let (_, report, _) = run(&["doctor", "--wait-s", "20"]);
    assert!(report.contains("ok      heater switch: off") && !report.contains("PROBLEM"), "{report}");

    std::fs::write(ha.token_file(), "mistaken").unwrap();
    let (is_fine, report, logged) = run(&["doctor", "--wait-s", "4"]);
    assert!(!is_fine && report.contains("refuses the token") && !(report + &logged).contains("mistaken"));
}

use std::net::TcpListener;

use mahas_tests::{Access, Probe, Process, Signal, free_port, http_get, http_send, mahas, program};
use serde_json::Value;
use tempfile::TempDir;

struct Demo {
    process: Process,
    scratch: TempDir,
    mqtt_port: u16,
    web_port: u16,
}

impl Demo {
    fn start(mqtt_port: u16, web_port: u16) -> Self {
        let (scratch, mqtt, web) = (TempDir::new().unwrap(), mqtt_port.to_string(), web_port.to_string());
        let mut process =
            Process::spawn(mahas(["demo", "--mqtt-port", &mqtt, "--web-port", &web]).env("TMPDIR", scratch.path()));
        process.wait_for_log("a kWh costs", 1);
        let log = process.log();
        let port_after =
            |words: &str| log.split(words).nth(1).unwrap().split([' ', '/']).next().unwrap().parse().unwrap();
        Self { mqtt_port: port_after(" -p "), web_port: port_after("http://127.0.0.1:"), process, scratch }
    }

    fn get(&self, path: &str) -> Value {
        serde_json::from_str(&http_get(self.web_port, path).1).unwrap()
    }

    fn press(&self, words: &str) {
        let status = self.get("/api/status");
        let index =
            status["buttons"].as_array().unwrap().iter().position(|label| label.as_str().unwrap().contains(words));
        assert_eq!(http_send(self.web_port, "POST", &format!("/api/buttons/{}", index.unwrap()), "{}").0, 202);
    }
}

#[test]
fn the_demo_negotiates_obeys_its_buttons_and_leaves_nothing_behind() {
    let mut demo = Demo::start(free_port(), free_port());
    let probe = Probe::connect(&Access::at(demo.mqtt_port), &["mahas/#", "house/#", "tele/#"]);
    probe.wait("mahas/plan", |plan| plan.json()["agents"]["living"]["level"].is_array());
    probe.wait("mahas/emergency/decision/+", |decision| decision.json()["power_w"].as_f64() >= Some(500.0));

    let weeks = demo.get("/api/savings?period=week");
    let week = weeks.as_array().unwrap().last().unwrap();
    assert!(week["agents"]["living"]["saving"]["margin"].as_f64() > Some(0.0), "{week}");
    assert!(http_get(demo.web_port, "/api/savings.csv").1.contains(",everything else,"));
    assert_eq!(http_get(demo.web_port, "/api/savings?from=2030-01-01").0, 400);
    let table = mahas(["savings", "Month", "--url", &format!("127.0.0.1:{}", demo.web_port)]).output().unwrap().stdout;
    assert!(String::from_utf8(table).unwrap().contains("2026-02-01"));

    demo.press("kettle");
    probe.wait("mahas/agent/grid/status", |status| status.json()["supply"]["base_w"].as_f64() > Some(1900.0));
    probe.wait("mahas/agent/grid/status", |status| {
        status.json()["supply"]["last_overload"]["yielded_w"].as_object().is_some_and(|cuts| !cuts.is_empty())
    });
    demo.press("Unplug");
    probe.wait_latest("mahas/device/living/state", |state| state.json()["online"] == false);
    demo.press("car");
    probe.wait("mahas/order/+", |order| order.json()["agent"] == "car" && order.json()["energy_kwh"] == 7.4);
    demo.press("dishwasher");
    probe.wait("mahas/device/dishwasher/state", |state| state.json()["power_w"].as_f64() > Some(50.0));
    assert!(probe.heard("mahas/error").is_empty());

    demo.process.signal(Signal::INT);
    assert!(demo.process.wait().success());
    assert_eq!(demo.scratch.path().read_dir().unwrap().count(), 0);
}

#[test]
fn busy_ports_are_avoided_and_the_printed_commands_work_as_typed() {
    let (mqtt_port, web_port) = (free_port(), free_port());
    let _busy = [mqtt_port, web_port].map(|port| TcpListener::bind(("127.0.0.1", port)).unwrap());
    let mut demo = Demo::start(mqtt_port, web_port);
    assert!(demo.mqtt_port != mqtt_port && demo.web_port != web_port);
    assert_eq!(http_get(demo.web_port, "/").0, 200);
    let log = demo.process.log();
    let status = mahas(log.split("\n  mahas ").nth(1).unwrap().lines().next().unwrap().split(' ')).output().unwrap();
    assert!(String::from_utf8_lossy(&status.stdout).contains("dishwasher"));
    if program("mosquitto_pub").is_none() {
        return;
    }
    let probe = Probe::connect(&Access::at(demo.mqtt_port), &["mahas/#"]);
    let printed = |name: &'static str| log.lines().filter(move |line| line.trim_start().starts_with(name));
    let typed = |line: &str| Process::spawn(std::process::Command::new("sh").arg("-c").arg(format!("exec {line}")));
    let mut follower = typed(printed("mosquitto_sub").next().unwrap());
    follower.wait_for_log("mahas/emergency/demand/grid", 1);
    for line in printed("mosquitto_pub") {
        assert!(typed(line).wait().success(), "{line}");
    }
    follower.wait_for_log("mahas/emergency/decision/iron", 1);
    probe.wait("mahas/agent/office/status", |status| status.json()["overrides"][0]["type"] == "boost");
    probe.wait("mahas/agent/grid/status", |status| status.json()["supply"]["limit_w"] == 2500);
    demo.process.wait_for_log("gives iron", 1);
    assert!(probe.heard("mahas/error").is_empty());
    demo.process.stop();
}

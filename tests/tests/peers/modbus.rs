//! Against pymodbus and pysunspec2, with the units of `tests/peers/modbus_devices.py`.

use mahas_tests::{Daemon, Signal, free_port, wait_until};
use serde_json::{Value, json};

use crate::panel::{Panel, wait_alarm, wait_state};

const HEATER: &str = "[grid]\nlimit_w = 1500\nmeter = { via = 'bus', profile = 'eastron-sdm630', unit_id = 2 }\n\
                      [agents.attic]\nkind = 'room'\npower_w = 1000\ncomfort = [10, 20, 22, 24]\n\
                      min_on_s = 0\nmin_off_s = 0\ncycle_s = 0\n\
                      switch = { via = 'bus', unit_id = 3, register = 10 }\n\
                      sensor = { via = 'bus', unit_id = 3, register = 11, scale = 0.1 }\n";
const MAINS: &str = "[grid]\nlimit_w = 3000\nmeter = { via = 'bus', dialect = 'sunspec', unit_id = 200 }\n";
const BATTERY: &str = "[agents.battery]\nkind = 'battery'\npower_w = 5000\ncapacity_kwh = 10\ndeadman_s = 30\n\
                       sensor = { via = 'bus', dialect = 'sunspec' }\n\
                       setpoint = { via = 'bus', dialect = 'sunspec' }\n";

pub fn devices(port: u16, knobs: Value) -> Panel {
    Panel::start("modbus_devices.py", port, &[], knobs)
}

fn house(tables: &str, knobs: Value) -> (Panel, Daemon) {
    let port = free_port();
    let connection = format!("[connections.bus]\nkind = 'modbus'\naddress = '127.0.0.1:{port}'");
    let negotiation = "[negotiation]\nchecking_period_s = 1\nanswer_ms = 2000";
    (devices(port, knobs), Daemon::new(&format!("{connection}\n{negotiation}\n{tables}")))
}

#[test]
fn an_overload_is_shed_and_a_refused_cut_stays_counted() {
    let (bus, daemon) = house(HEATER, json!({ "base_w": 100 }));
    let (mut running, probe) = (daemon.start(), daemon.probe());
    bus.wait("heater", |on| on == 1.0);
    wait_state(&probe, "grid", |state| state["power_w"] == 1100);
    bus.set(json!({ "base_w": 1200 }));
    bus.wait("heater", |on| on == 0.0);
    bus.set(json!({ "base_w": 100 }));
    bus.wait("heater", |on| on == 1.0);

    bus.set(json!({ "base_w": 1200, "refuses": true }));
    assert_eq!(wait_alarm(&probe, "attic", "command_unconfirmed")["setting"]["high_w"], 1000);
    bus.set(json!({ "base_w": 1200 }));
    wait_state(&probe, "attic", |state| state["setting"]["high_w"] == 0);
    bus.wait("heater", |on| on == 0.0);
    running.stop();
    bus.assert_faultless();
}

#[test]
fn it_is_missed_while_it_hangs_and_steered_again_after_its_restart() {
    let (mut bus, daemon) = house(HEATER, json!({ "base_w": 100 }));
    let (mut running, probe) = (daemon.start(), daemon.probe());
    bus.wait("heater", |on| on == 1.0);
    bus.process.signal(Signal::STOP);
    wait_alarm(&probe, "grid", "does not answer");
    assert_eq!(wait_state(&probe, "attic", |state| state["online"] == false)["setting"]["high_w"], 1000);
    bus.restart(&[]);
    bus.wait("heater", |on| on == 1.0);
    wait_state(&probe, "grid", |state| state["power_w"] == 1100 && state["online"] == true);
    running.stop();
    bus.wait("heater", |on| on == 0.0);
}

/// Modbus has no password. The nearest mistake is the wrong unit.
#[test]
fn a_wrong_unit_is_named_and_the_others_are_served() {
    let roof =
        "[agents.roof]\nkind = 'solar'\npeak_w = 8000\nsetpoint = { via = 'bus', dialect = 'sunspec', unit_id = 3 }\n";
    let fan = "[agents.fan]\nkind = 'solar'\npeak_w = 100\nmeter = { via = 'bus', profile = 'eastron-sdm120', unit_id = 77 }\n";
    let (bus, daemon) = house(&[HEATER, roof, fan].concat(), json!({ "base_w": 100 }));
    let (_running, probe) = (daemon.start(), daemon.probe());
    wait_alarm(&probe, "roof", "no SunSpec marker");
    wait_alarm(&probe, "fan", "unit 77");
    bus.wait("heater", |on| on == 1.0);
    bus.assert_faultless();
}

#[test]
fn a_sunspec_battery_covers_an_overload_and_its_own_timer_frees_it_after_a_crash() {
    let knobs = |base_w: u32, refuses| json!({ "has_battery": true, "base_w": base_w, "refuses": refuses });
    let (mut bus, daemon) = house(&[MAINS, BATTERY].concat(), knobs(300, false));
    let (mut running, probe) = (daemon.start(), daemon.probe());
    let is_steered =
        |bus: &Panel, yes: bool| wait_until("the battery to change hands", || bus.state()["is_steered"] == yes);
    wait_state(&probe, "battery", |state| {
        state["charge_percent"].as_f64().is_some_and(|percent| (45.0..51.0).contains(&percent))
    });
    is_steered(&bus, true);
    bus.set(knobs(6000, false));
    bus.wait("battery_w", |watts| watts <= -3000.0);
    wait_state(&probe, "battery", |state| state["power_w"].as_f64().is_some_and(|watts| watts <= -3000.0));

    bus.set(knobs(300, true));
    wait_alarm(&probe, "battery", "Illegal data value");
    bus.set(knobs(300, false));
    bus.restart(&[]);
    is_steered(&bus, true);
    running.kill();
    is_steered(&bus, false);

    let mut running = daemon.start();
    is_steered(&bus, true);
    running.stop();
    is_steered(&bus, false);
    bus.assert_faultless();
}

#[test]
fn a_sunspec_inverter_is_limited_and_freed() {
    let roof = "[agents.roof]\nkind = 'solar'\npeak_w = 8000\nelsewhere = ['agent']\nsetpoint = { via = 'bus', dialect = 'sunspec' }\n";
    let (bus, daemon) = house(&[MAINS, roof].concat(), json!({ "has_battery": true, "sun_w": 7000, "base_w": 7000 }));
    let (mut running, probe) = (daemon.start(), daemon.probe());
    wait_state(&probe, "roof", |state| state["power_w"] == 7000);
    probe.publish("mahas/device/roof/set", r#"{"power_w":2000}"#);
    wait_state(&probe, "roof", |state| state["power_w"] == 2000 && state["setting"]["high_w"] == 2000);
    wait_state(&probe, "grid", |state| state["power_w"] == 5000);
    running.stop();
    bus.wait("solar_w", |watts| watts == 7000.0);
    bus.assert_faultless();
}

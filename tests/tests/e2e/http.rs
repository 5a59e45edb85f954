//! Devices that are reached over HTTP.

use std::net::UdpSocket;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use mahas_tests::http::{Condition, HttpPlug, Server, meter};
use mahas_tests::{Daemon, Family, Probe, Signal, free_port, mahas, wait_until};
use serde_json::Value;
use simple_dns::rdata::{PTR, RData, SRV};
use simple_dns::{CLASS, Name, Packet, ResourceRecord};
use tempfile::TempDir;

const PASSWORD: &str = "right & proper";

/// A heater on a plug of each family, with room for all of them.
struct House {
    plugs: Arc<[HttpPlug; 5]>,
    base_w: Arc<AtomicU32>,
    meter: Server,
}

impl House {
    fn new(password: Option<&'static str>) -> Self {
        let (plugs, base_w) =
            (Arc::new(Family::ON_HTTP.map(|family| HttpPlug::start(family, password))), Arc::new(AtomicU32::new(100)));
        let (loads, rest) = (plugs.clone(), base_w.clone());
        let meter =
            meter(move || rest.load(Ordering::SeqCst) + loads.iter().map(|plug| plug.state().watts()).sum::<u32>());
        Self { plugs, base_w, meter }
    }

    fn tables(&self, meter: &str, password: &str) -> String {
        let room = |plug: &HttpPlug| {
            let name = plug.family.dialect();
            format!(
                "{}password = '{password}'\n[agents.{name}]\nkind = 'room'\npower_w = 1000\ncomfort = [10, 20, 22, 24]\n\
                 min_on_s = 0\nmin_off_s = 0\ncycle_s = 0\nswitch = {}\n\
                 sensor = {{ via = 'meter', dialect = 'generic', path = '/air', field = 'air.celsius' }}\n",
                plug.server.connection(name),
                plug.family.switch(),
            )
        };
        format!(
            "[negotiation]\nchecking_period_s = 0.2\nanswer_ms = 2000\n[grid]\nlimit_w = 5500\n\
             meter = {{ via = 'meter', dialect = '{meter}', poll_s = 0.2 }}\n{}{}",
            self.meter.connection("meter"),
            self.plugs.iter().map(room).collect::<String>(),
        )
    }

    fn set_overload(&self, is_overloaded: bool) {
        self.base_w.store(if is_overloaded { 5400 } else { 100 }, Ordering::SeqCst);
    }

    #[track_caller]
    fn wait_for_each(&self, what: &str, holds: impl Fn(&HttpPlug) -> bool) {
        self.plugs.iter().for_each(|plug| wait_until(&format!("{:?} {what}", plug.family), || holds(plug)));
    }

    #[track_caller]
    fn wait_until_heating(&self) {
        self.wait_for_each("to be on, with its timer", |plug| {
            let state = plug.state();
            state.firmware.on && (state.has_timer() || matches!(plug.family, Family::HomeWizard | Family::Generic))
        });
    }
}

fn state(probe: &Probe, plug: &HttpPlug) -> Value {
    probe
        .heard(&format!("mahas/device/{}/state", plug.family.dialect()))
        .pop()
        .map(|heard| heard.json())
        .unwrap_or_default()
}

#[test]
fn every_family_is_shed_and_is_counted_while_it_refuses() {
    let house = House::new(Some(PASSWORD));
    let daemon = Daemon::new(&house.tables("homewizard", PASSWORD));
    let (mut running, probe) = (daemon.start(), daemon.probe());
    house.wait_until_heating();

    // On a busy machine one may be paused for a moment, and would be locked off.
    house.wait_for_each("to be locked on", |plug| {
        let firmware = &mut plug.state().firmware;
        firmware.locked = firmware.on;
        firmware.locked
    });
    house.set_overload(true);
    house.wait_for_each("to be told again", |plug| plug.state().refusals >= 2);
    assert!(house.plugs.iter().all(|plug| state(&probe, plug)["setting"]["high_w"] == 1000));
    house.plugs.iter().for_each(|plug| plug.state().firmware.locked = false);
    house.wait_for_each("to be off", |plug| !plug.state().firmware.on && state(&probe, plug)["setting"]["high_w"] == 0);

    house.set_overload(false);
    house.wait_until_heating();
    running.stop();
    assert!(house.plugs.iter().all(|plug| !plug.state().firmware.on), "a stop leaves each at its fallback");
    assert!(
        !running.log().contains("proper") && probe.heard("#").iter().all(|heard| !heard.payload.contains("proper"))
    );
}

#[test]
fn a_plug_that_restarts_gets_its_timer_back_and_silent_ones_keep_no_other_from_being_shed() {
    let house = House::new(Some(PASSWORD));
    let daemon = Daemon::new(&house.tables("fronius", PASSWORD));
    let (_running, probe) = (daemon.start(), daemon.probe());
    house.wait_until_heating();

    house.plugs.iter().for_each(|plug| plug.server.set(Condition::Down));
    house.wait_for_each("to be missed", |plug| state(&probe, plug)["online"] == false);
    for plug in house.plugs.iter() {
        plug.state().restart();
        plug.server.set(Condition::Serving);
    }
    house.wait_for_each("to be back", |plug| state(&probe, plug)["online"] == true);
    house.wait_until_heating();

    let (prompt, silent) = house.plugs.split_last().unwrap();
    silent.iter().for_each(|plug| plug.server.set(Condition::Silent));
    house.set_overload(true);
    wait_until("the prompt plug to be off", || !prompt.state().firmware.on);
    for plug in silent {
        wait_until("a silent plug to be missed", || state(&probe, plug)["online"] == false);
        assert_eq!(state(&probe, plug)["setting"]["high_w"], 1000);
        plug.server.set(Condition::Serving);
    }
    house.wait_for_each("to be off", |plug| !plug.state().firmware.on);
}

#[test]
fn a_plug_whose_connection_is_pointed_at_another_goes_to_its_fallback() {
    let (house, spare) = (House::new(Some(PASSWORD)), HttpPlug::start(Family::ON_HTTP[0], Some(PASSWORD)));
    let (tables, old) = (house.tables("homewizard", PASSWORD), &house.plugs[0]);
    let daemon = Daemon::new(&tables);
    let mut running = daemon.start();
    house.wait_until_heating();
    let name = old.family.dialect();
    daemon.configure(&tables.replace(&old.server.connection(name), &spare.server.connection(name)));
    running.signal(Signal::HUP);
    wait_until("the other plug to be on", || spare.state().firmware.on);
    assert!(!old.state().firmware.on);
}

#[test]
fn the_doctor_names_a_wrong_password_and_switches_nothing() {
    let house = House::new(Some(PASSWORD));
    let output =
        Daemon::new(&house.tables("homewizard", "mistaken")).command(["doctor", "--wait-s", "4"]).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    for name in ["shelly", "shelly-gen1", "tasmota", "generic"] {
        assert!(text.contains(&format!("connection {name}: the device refuses the password")), "{text}");
    }
    assert!(text.contains("ok      homewizard switch: off") && !text.contains("mistaken"), "{text}");
    assert!(!output.status.success() && house.plugs.iter().all(|plug| !plug.state().firmware.on));
}

/// Answers every query with one device, and gives its own address.
fn responder(service: &'static str, name: &str, server: &Server) -> String {
    let (socket, instance) = (UdpSocket::bind("127.0.0.1:0").unwrap(), format!("{name}.{service}"));
    let (address, port) = (socket.local_addr().unwrap(), server.url.rsplit(':').next().unwrap().parse().unwrap());
    std::thread::spawn(move || {
        let (instance, target) = (Name::new_unchecked(&instance), Name::new_unchecked("device.local"));
        let (mut reply, mut bytes) = (Packet::new_reply(0), [0; 1500]);
        reply.answers.extend([
            ResourceRecord::new(Name::new_unchecked(service), CLASS::IN, 120, RData::PTR(PTR(instance.clone()))),
            ResourceRecord::new(instance, CLASS::IN, 120, RData::SRV(SRV { priority: 0, weight: 0, port, target })),
        ]);
        while let Ok((length, asker)) = socket.recv_from(&mut bytes) {
            if Packet::parse(&bytes[..length]).unwrap().questions.iter().any(|one| one.qname.to_string() == service) {
                socket.send_to(&reply.build_bytes_vec().unwrap(), asker).unwrap();
            }
        }
    });
    address.to_string()
}

#[test]
fn devices_are_found_by_their_address_or_by_mdns_and_written_into_a_configuration() {
    let (house, dir) = (House::new(None), TempDir::new().unwrap());
    let (config, mdns) = (dir.path().join("home.toml"), responder("_hwenergy._tcp.local", "P1meter", &house.meter));
    let run = |words: &[&str]| {
        let mut command = mahas(words.iter().copied());
        command.args(["--listen", &format!("127.0.0.1:{}", free_port()), "--mdns", &mdns, "--config"]).arg(&config);
        for plug in house.plugs.iter() {
            command.args(["--http", &format!("{}={}", plug.family.dialect(), plug.server.url)]);
        }
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    };
    let found: Vec<Value> = serde_json::from_slice(&run(&["discover", "--json", "--count", "5"])).unwrap();
    let names: Vec<String> =
        found.iter().map(|one| format!("{} {}", one["use"], one["name"]).replace('"', "")).collect();
    assert_eq!(names, ["mains p1meter", "switch homewizard", "switch shelly", "switch shelly-gen1", "switch tasmota"]);

    run(&[
        "init",
        "--limit-w",
        "5000",
        "--meter",
        "p1meter",
        "--agent",
        "pump,kind=runtime,power_w=1000,hours_per_day=2,switch=shelly",
    ]);
    let text = std::fs::read_to_string(&config).unwrap();
    assert!(text.contains(r#"meter = { via = "p1meter", dialect = "homewizard" }"#), "{text}");
    assert!(
        text.contains("[connections.shelly]") && !text.contains("tasmota") && !text.contains("users.shelly"),
        "{text}"
    );
    assert!(house.plugs.iter().all(|plug| !plug.state().firmware.on));
}

//! From a drawer of devices to a running house: `discover`, `init` and `doctor`.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mahas_tests::{Access, Family, Messages, Mosquitto, Plug, Probe, Process, free_port, mahas, wait_until};
use serde_json::{Value, json};
use tempfile::TempDir;

const REPORT_PERIOD: Duration = Duration::from_millis(200);
/// The MQTT clients, by the names of the logins that `init` gives them.
const CLIENTS: [&str; 6] = ["plug-a", "shellyplus", "shellies-old", "zigbee2mqtt", "attic", "dsmr"];
/// The plugs of the first five clients.
const PLUGS: [(Family, &str); 5] = [
    (Family::Tasmota, "plug-a"),
    (Family::Shelly, "shellyplus"),
    (Family::ShellyGen1, "old"),
    (Family::Zigbee2mqtt, "Towel rail"),
    (Family::Esphome, "attic"),
];
/// Coldest first.
const AGENTS: [&str; 5] = [
    "lounge,kind=room,power_w=1000,switch=lounge-heater,sensor=t0",
    "study,kind=room,power_w=1000,switch=shellyplus,sensor=t1",
    "hall,kind=room,power_w=1000,switch=old,sensor=t2",
    "bath,kind=room,power_w=1000,switch=towel-rail,sensor=t3",
    "attic,kind=room,power_w=1000,switch=attic,sensor=attic-air",
];

fn one(topic: &str, payload: impl ToString) -> Messages {
    vec![(topic.to_owned(), payload.to_string())]
}

/// Five heaters in five dialects, their sensors, and a mains meter.
struct House {
    plugs: [Plug; 5],
    base_w: u32,
}

impl House {
    fn new(base_w: u32) -> Arc<Mutex<Self>> {
        Arc::new(Mutex::new(Self { plugs: PLUGS.map(|(family, _)| Plug::new(family)), base_w }))
    }

    fn on(&self) -> [bool; 5] {
        self.plugs.each_ref().map(|plug| plug.firmware.on)
    }

    /// What a client retains when it connects.
    fn hello(&self, client: &str) -> Messages {
        let sensor =
            |n| json!({"friendly_name": format!("t{n}"), "definition": {"exposes": [{"property": "temperature"}]}});
        let relay = json!({"type": "switch", "features": [{"name": "state", "property": "state"}]});
        let plug = json!({"friendly_name": "Towel rail", "definition": {"exposes": [relay]}});
        let tasmota = json!({"t": "plug-a", "ft": "%prefix%/%topic%/", "fn": ["Lounge heater"], "rl": [1]});
        let air =
            json!({"name": "Air", "stat_t": "attic/sensor/air/state", "unit_of_meas": "°C", "dev": {"name": "attic"}});
        match client {
            "plug-a" => [one("tasmota/discovery/A/config", tasmota), one("tele/plug-a/LWT", "Online")].concat(),
            "shellyplus" => one("shellyplus/online", true),
            "shellies-old" => one("shellies/old/online", true),
            "zigbee2mqtt" => one("zigbee2mqtt/bridge/devices", (0..4).map(sensor).chain([plug]).collect::<Value>()),
            "attic" => [
                one("homeassistant/sensor/attic/air/config", air),
                one("attic/switch/relay/state", self.plugs[4].firmware.word()),
            ]
            .concat(),
            _ => Vec::new(),
        }
    }

    fn readings(&self, client: &str) -> Messages {
        let kilowatts = f64::from(self.base_w + self.plugs.iter().map(Plug::watts).sum::<u32>()) / 1000.0;
        match client {
            "zigbee2mqtt" => {
                (0..4).flat_map(|n| one(&format!("zigbee2mqtt/t{n}"), json!({"temperature": 12 + n}))).collect()
            }
            "attic" => one("attic/sensor/air/state", 16),
            "dsmr" => one("dsmr/json", json!({"electricity_currently_delivered": format!("{kilowatts:.3}")})),
            _ => Vec::new(),
        }
    }
}

/// Connects each client, until the result is dropped.
fn connect(house: &Arc<Mutex<House>>, access: impl Fn(&str) -> Access) -> Vec<Arc<Probe>> {
    let start = |(index, client): (usize, &'static str)| {
        let (obeying, reporting) = (house.clone(), house.clone());
        let probe = Probe::answering(&access(client), &["#"], move |heard| match PLUGS.get(index) {
            Some((_, name)) => obeying.lock().unwrap().plugs[index].hear(name, heard),
            None => Vec::new(),
        });
        probe.reporting(REPORT_PERIOD, move |probe, is_new_connection| {
            let house = reporting.lock().unwrap();
            if is_new_connection {
                house.hello(client).into_iter().for_each(|(topic, payload)| probe.retain(&topic, payload));
            }
            house.readings(client).into_iter().for_each(|(topic, payload)| probe.publish(&topic, payload));
        })
    };
    CLIENTS.into_iter().enumerate().map(start).collect()
}

fn command<'a>(file: &Path, args: impl IntoIterator<Item = &'a str>) -> Command {
    let mut command = mahas(args);
    command.arg("--config").arg(file);
    command
}

fn text(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

/// The password that a command printed after these words.
fn password_after(printed: &str, words: &str) -> String {
    let line =
        printed.split_once(words).unwrap_or_else(|| panic!("no {words:?} in {printed}")).1.lines().next().unwrap();
    line.rsplit(' ').next().unwrap().to_owned()
}

#[test]
fn a_mixed_set_of_devices_goes_from_discover_through_init_to_shedding() {
    let (folder, broker) = (TempDir::new().unwrap(), Access::at(free_port()));
    let (file, listen) = (folder.path().join("home.toml"), format!("127.0.0.1:{}", broker.port));
    let house = House::new(300);

    let mut discover =
        Process::spawn(&mut command(&file, ["discover", "--listen", &listen, "--count=11", "--wait-s=55"]));
    discover.wait_for_log("Listening", 1);
    let shared = broker.as_user("setup", &password_after(&discover.log(), "user setup"));
    let devices = connect(&house, |_| shared.clone());
    assert!(discover.wait().success());
    let listed: Vec<String> =
        discover.log().lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    for row in ["dsmr-json mains dsmr-reader 300 W dsmr/json", "t1 sensor zigbee2mqtt 13.0 °C zigbee2mqtt/t1"] {
        assert!(listed.contains(&row.to_owned()), "{row}");
    }

    let mut init = command(&file, ["init", "--listen", &listen, "--limit-w=5500", "--meter=dsmr-json", "--wait-s=55"]);
    init.args(AGENTS.map(|agent| format!("--agent={agent}"))).arg(format!("--web-listen=127.0.0.1:{}", free_port()));
    let output = init.arg("--state-dir").arg(folder.path().join("state")).output().unwrap();
    let printed = text(&output);
    assert!(output.status.success(), "{printed}");
    assert!(printed.contains("Backlog MqttHost 127.0.0.1;") && printed.contains("hall: its shelly-gen1 switch has no"));
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o077, 0);
    assert_eq!(fs::read_to_string(&file).unwrap().matches("\nfallback = \"restore\"").count(), AGENTS.len());
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1, "no stray file is left");
    assert_eq!(house.lock().unwrap().on(), [false; 5], "looking switches nothing");
    drop(devices);

    let mut gateway = Process::spawn(&mut command(&file, ["run"]));
    gateway.wait_for_log(" is ready", 1);
    let _devices =
        connect(&house, |client| broker.as_user(client, &password_after(&printed, &format!("  {client}, "))));
    wait_until("every heater to be on", || house.lock().unwrap().on() == [true; 5]);
    let doctor = command(&file, ["doctor"]).output().unwrap();
    assert!(doctor.status.success() && text(&doctor).contains("study switch: on, 1000 W"), "{}", text(&doctor));

    house.lock().unwrap().base_w = 2400;
    wait_until("the two warmest rooms to be shed", || house.lock().unwrap().on() == [true, true, true, false, false]);
    house.lock().unwrap().base_w = 5400;
    wait_until("every room to be shed", || house.lock().unwrap().on() == [false; 5]);
    gateway.stop();
}

#[test]
fn init_asks_its_questions_about_the_devices_on_the_owners_broker() {
    let Some(mosquitto) = Mosquitto::start() else { return };
    let (folder, url) = (TempDir::new().unwrap(), format!("mqtt://127.0.0.1:{}", mosquitto.port));
    let (file, device) = (folder.path().join("home.toml"), Probe::connect(&Access::at(mosquitto.port), &[]));
    device.retain("stat/boiler/RESULT", r#"{"POWER":"ON"}"#);
    device.retain("tele/boiler/SENSOR", r#"{"ENERGY":{"Power":2950},"DS18B20":{"Temperature":52}}"#);
    device.catch_up();

    let mut init = command(&file, ["init", "--url", &url, "--wait-s=3"]);
    let mut init = init.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let answers =
        ["", "Europe/Oslo", "25", "9,2 kW", "water-heeter", "water-heater", "grid", "tank", "", "200", "", "", "", ""];
    init.stdin.take().unwrap().write_all((answers.join("\r\n") + "\r\n").as_bytes()).unwrap();
    let output = init.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", text(&output));
    let written = fs::read_to_string(&file).unwrap();
    let sensor = r#"sensor = { dialect = "tasmota", topic = "boiler" }"#;
    for line in ["limit_w = 9200", "[agents.tank]", "power_w = 2950", "litres = 200", sensor, &format!("url = {url:?}")]
    {
        assert!(written.lines().any(|one| one == line), "{line} in {written}");
    }
}

#[test]
fn init_never_replaces_a_file_silently_and_keeps_the_logins_that_devices_have() {
    let folder = TempDir::new().unwrap();
    let (file, listen) = (folder.path().join("home.toml"), format!("127.0.0.1:{}", free_port()));
    let init = |more: &[&str]| command(&file, ["init", "--listen", &listen]).args(more).output().unwrap();
    assert!(init(&["--limit-w=6000"]).status.success());
    let first = fs::read_to_string(&file).unwrap();
    for (more, complaint) in [
        (&["--limit-w=7000"][..], "--force"),
        (&[], "no answer came"),
        (&["--force", "--currency=euro"], "three letters"),
        (&["--force", "--web-listen=0.0.0.0:8410"], "needs a password"),
        (&["--limit-w=7000", "--force", "--wait-s=2", "--meter=p1"], "no mains was found"),
        (&["--limit-w=7000", "--force", "--agent=a,kind=rom"], "nothing was written"),
    ] {
        let output = init(more);
        assert!(!output.status.success() && text(&output).contains(complaint), "{}", text(&output));
        assert_eq!(fs::read_to_string(&file).unwrap(), first);
    }
    assert!(init(&["--limit-w=7000", "--force"]).status.success());
    assert_eq!(fs::read_to_string(&file).unwrap(), first.replace("limit_w = 6000", "limit_w = 7000"));
    assert_eq!(fs::read_to_string(folder.path().join("home.toml.old1")).unwrap(), first);

    let (state, web) =
        ("state_dir = \"kept\"", "[web]\nhosts = [\"pi.local\"]\nlisten = \"0.0.0.0:80\"\npassword = \"x\"");
    let broken = first.replace("limit_w", "limit").replace("[home]\n", &format!("[home]\n{state}\n"));
    fs::write(&file, format!("{broken}\n{web}")).unwrap();
    assert!(text(&init(&["--limit-w=7000", "--force"])).contains("no login is carried over"));
    let written = fs::read_to_string(&file).unwrap();
    assert!(written.contains(state) && written.contains(web), "{written}");
}

#[test]
fn init_lets_the_services_group_read_the_file_whatever_the_umask() {
    let folder = TempDir::new().unwrap();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o2750)).unwrap();
    let (file, listen) = (folder.path().join("home.toml"), format!("127.0.0.1:{}", free_port()));
    let init = command(&file, ["init", "--listen", &listen, "--limit-w=6000"]);
    let mut strict = Command::new("sh");
    strict.args(["-c", r#"umask 077 && exec "$@""#, "sh"]).arg(init.get_program()).args(init.get_args());
    let output = strict.output().unwrap();
    assert!(output.status.success(), "{}", text(&output));
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn doctor_names_each_problem_and_its_remedy() {
    let tables = "[grid]\nlimit_w = 6000\nmeter = { dialect = 'dsmr-reader', topic = 'dsmr/json', invert = true }\n\
         [weather]\nsource = 'file'\npath = 'missing.csv'\n\
         [agents.lounge]\nkind = 'room'\npower_w = 1000\ncomfort = [16, 20, 22, 25]\n\
         switch = { dialect = 'tasmota', topic = 'Plug_a' }\nsensor = { dialect = 'generic', topic = 'zigbee2mqtt/t0' }";
    let daemon = mahas_tests::Daemon::new(tables);
    let mut doctor = Process::spawn(&mut daemon.command(["doctor", "--wait-s=8"]));
    doctor.wait_for_log("Listening", 1);
    let house = House::new(800);
    let _devices = connect(&house, |_| daemon.access.clone());
    assert!(!doctor.wait().success());
    for advice in [
        "invert = true",
        r#"did you mean { dialect = "tasmota", topic = "plug-a" }"#,
        "check channel, field",
        "check [weather]",
    ] {
        assert!(doctor.log().contains(advice), "{advice}");
    }

    let nowhere = mahas_tests::Daemon::using(free_port(), "[grid]\nlimit_w = 6000");
    assert!(text(&nowhere.command(["doctor"]).output().unwrap()).contains("is not running"));
}

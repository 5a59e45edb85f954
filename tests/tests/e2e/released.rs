//! A home that ran version 0.1.0 is upgraded: its configurations, store, topics and routes still work.
//!
//! The files in `tests/released/0.1.0` are that version's, and are never edited. So are the lists here.

use std::fs;
use std::path::{Path, PathBuf};

use mahas_tests::{Access, Probe, Process, free_port, http_get, http_send, mahas, wait_until};
use serde_json::Value;
use tempfile::TempDir;

const PASSWORD: &str = "a long enough secret";
const ALWAYS: &str = "from=2020-01-01T00:00:00Z&to=2040-01-01T00:00:00Z";

/// What the owner, the devices and an outside agent send.
const SENT: [(&str, &str); 6] = [
    ("meter/power", "300"),
    ("tele/living/LWT", "Online"),
    ("zigbee2mqtt/living", r#"{"temperature":12.5}"#),
    ("mahas/control/living", r#"{"type":"boost","for_min":30}"#),
    ("mahas/order/new", r#"{"service":"heat","details":{"degrees":80}}"#),
    ("mahas/emergency/proposition/heater2", r#"{"type":"propose","options":[{"power_w":900,"satisfaction":90}]}"#),
];

/// Topics, each with fields that some message on it has.
const PUBLISHED: [(&str, &str); 14] = [
    ("mahas/agent/living/presence", "online kind services controls"),
    ("mahas/agent/living/status", "satisfaction power_w action reason level unit comfort week overrides"),
    ("mahas/agent/grid/status", "satisfaction power_w action reason supply/limit_w supply/overloads"),
    ("mahas/device/living/state", "temperature_c"),
    ("mahas/device/grid/state", "power_w"),
    ("mahas/device/living/set", "power_w"),
    ("mahas/emergency/demand/grid", "type negotiation round period_s satisfaction"),
    ("mahas/emergency/proposition/living", "type negotiation round options/0/power_w options/0/satisfaction"),
    ("mahas/emergency/decision/heater2", "type negotiation power_w satisfaction valid_s"),
    ("mahas/anticipation/demand/grid", "type negotiation round satisfaction slots/0/start slots/0/end slots/0/import"),
    ("mahas/anticipation/proposition/living", "type negotiation"),
    ("mahas/anticipation/decision/living", "type negotiation power_w grid_w marginal_price"),
    ("mahas/plan", "negotiation made slots limit_w base_w grid_w cost agents/living/power_w"),
    ("mahas/order/+", "number service status placed updated details/degrees"),
];

/// Routes, each with the fields of its reply.
const READ: [(&str, &str); 10] = [
    (
        "status",
        "version now timezone currency connected dry_run grid agents parts alarms questions tariff weather credits \
         discovered buttons",
    ),
    ("agents/living", "id online kind invites_orders status device place"),
    ("plan", "negotiation made slots limit_w base_w grid_w cost agents"),
    ("trail", "0/at 0/power_w 0/limit_w"),
    ("orders", "0/number 0/service 0/status"),
    (
        "negotiations",
        "0/id 0/mechanism 0/number 0/started 0/routine 0/changes 0/steps/0/from 0/steps/0/type 0/steps/0/text",
    ),
    ("history/energy?period=month&from=2020-01-01&to=2040-01-01", "0/start 0/agent 0/drawn_kwh 0/supplied_kwh 0/cost"),
    ("history/levels/living?ALWAYS", "0/at 0/measured 0/predicted"),
    ("history/overloads?ALWAYS", "0/at 0/count 0/limit_w"),
    ("history/decisions/living", "0/at 0/agent 0/action 0/power_w 0/reason"),
];

/// Routes whose reply is text, each with a part of it.
const TEXTS: [(&str, &str); 5] = [
    ("/", "<html"),
    ("/healthz", "ok"),
    ("/metrics", "mahas_grid_limit_watts 9000"),
    ("/api/openapi.json", "/api/events"),
    ("/api/history/energy.csv", "start,agent,drawn_kwh,supplied_kwh,cost,currency"),
];

/// Method, route, body, and the status of the reply.
const STEERED: [(&str, &str, &str, u16); 6] = [
    ("POST", "agents/tank/control", r#"{"type":"boost","for_min":30}"#, 202),
    ("POST", "answers", r#"{"label":"","topic":"mahas/control/tank","payload":{"type":"resume"}}"#, 202),
    ("PUT", "agents/living/place", r#"{"x":20,"y":45}"#, 202),
    ("DELETE", "agents/living/place", "", 202),
    ("POST", "buttons/0", "{}", 404),
    ("POST", "orders", r#"{"service":"car","energy_kwh":12}"#, 201),
];

fn tests_folder() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Puts a released configuration in a folder, with the secrets that it names.
fn install(name: &str, edit: impl Fn(String) -> String) -> (TempDir, PathBuf) {
    let dir = TempDir::new().unwrap();
    for secret in ["owner.password", "plugs.password"] {
        fs::write(dir.path().join(secret), PASSWORD).unwrap();
    }
    let file = dir.path().join(name);
    fs::write(&file, edit(fs::read_to_string(tests_folder().join("released/0.1.0").join(name)).unwrap())).unwrap();
    (dir, file)
}

fn has(value: &Value, fields: &str) -> bool {
    fields.split_whitespace().all(|field| value.pointer(&format!("/{field}")).is_some())
}

#[test]
fn the_released_configurations_are_valid() {
    for name in ["mahas.toml", "example.toml", "house.toml", "network.toml"] {
        let (_dir, file) = install(name, |text| text);
        let output = mahas(["check", "--config"]).arg(file).output().unwrap();
        assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn the_released_example_runs_on_the_released_store_with_its_topics_and_routes() {
    let (mqtt_port, web_port, nowhere) = (free_port(), free_port(), free_port());
    let (dir, file) = install("example.toml", |text| {
        text.replace("0.0.0.0:1883", &format!("127.0.0.1:{mqtt_port}"))
            .replace("127.0.0.1:8410", &format!("127.0.0.1:{web_port}"))
            .replace("\nsource = ", &format!("\nurl = 'http://127.0.0.1:{nowhere}'\nsource = "))
    });
    fs::copy(tests_folder().join("stores/0.1.0.db"), dir.path().join("mahas.db")).unwrap();
    let mut process = Process::spawn(mahas(["run", "--config"]).arg(file).env("STATE_DIRECTORY", dir.path()));
    process.wait_for_log(" is ready", 1);

    let probe = Probe::connect(&Access::at(mqtt_port).as_user("owner", PASSWORD), &["#"]);
    probe.wait("mahas/status", |status| status.payload == "online");
    SENT.iter().for_each(|(topic, payload)| probe.publish(topic, *payload));
    for (topic, fields) in PUBLISHED {
        probe.wait(topic, |message| has(&message.json(), fields));
    }
    probe.wait("cmnd/living/#", |_| true);

    for (route, fields) in READ {
        let path = format!("/api/{}", route.replace("ALWAYS", ALWAYS));
        let reply = || serde_json::from_str(&http_get(web_port, &path).1).unwrap();
        wait_until(&format!("{fields} in {path}"), || has(&reply(), fields));
    }
    for (path, part) in TEXTS {
        let (status, text) = http_get(web_port, path);
        assert!(status == 200 && text.contains(part), "{path}: {status} {text}");
    }
    let mut reply = String::new();
    for (method, route, body, expected) in STEERED {
        let status;
        (status, reply) = http_send(web_port, method, &format!("/api/{route}"), body);
        assert_eq!(status, expected, "{method} {route}: {reply}");
    }
    let number = &serde_json::from_str::<Value>(&reply).unwrap()["number"];
    assert_eq!(http_send(web_port, "DELETE", &format!("/api/orders/{number}"), "").0, 202);
    probe.wait(&format!("mahas/order/{number}"), |order| order.json()["status"] == "cancelled");

    assert!(probe.heard("mahas/error").is_empty());
    assert!(!probe.heard("mahas/agent/gateway/status").iter().any(|status| status.payload.contains("store_")));
}

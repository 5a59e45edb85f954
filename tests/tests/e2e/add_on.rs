//! The add-on's start, against a stand-in for Home Assistant's Supervisor that is written after its source.

use std::path::Path;

use mahas_tests::http::{Request, Response, Server};
use mahas_tests::{
    Access, HomeAssistant, Mosquitto, Probe, Process, free_port, http_get, http_request, mahas, program, wait_for,
};
use serde_json::{Value, json};
use tempfile::TempDir;

const TOKEN: &str = "given-by-the-supervisor";

enum Offer {
    Broker { port: u16, password: &'static str },
    NoBroker,
    NotReady,
}

struct AddOn {
    dir: TempDir,
    web_port: u16,
    supervisor: Server,
}

impl AddOn {
    fn new(offer: Offer) -> Self {
        let supervisor = Server::start(move |request| answer(request, &offer));
        Self { dir: TempDir::new().unwrap(), web_port: free_port(), supervisor }
    }

    fn spawn(&self) -> Process {
        let mut command = mahas(["add-on", "--listen", &format!("127.0.0.1:{}", self.web_port)]);
        command
            .env("SUPERVISOR_TOKEN", TOKEN)
            .env("MAHAS_SUPERVISOR", self.supervisor.url.trim_start_matches("http://"));
        command.env("MAHAS_CONFIG", self.dir.path().join("mahas.toml"));
        Process::spawn(command.env("STATE_DIRECTORY", self.dir.path().join("state")))
    }

    fn start(&self) -> Process {
        let mut process = self.spawn();
        process.wait_for_log(" is ready", 1);
        process
    }

    /// With no login, as through ingress.
    fn get(&self, path: &str) -> Value {
        let (status, body) = http_get(self.web_port, path);
        assert_eq!(status, 200, "{body}");
        serde_json::from_str(&body).unwrap()
    }

    fn finish_the_guide(&self) {
        let body = json!({ "revision": self.get("/api/setup")["revision"], "edits": [], "finish": true }).to_string();
        let (status, reply) = http_request(self.web_port, "POST /api/setup", "Host: homeassistant.local:8123", &body);
        assert_eq!(status, 200, "{reply}");
    }
}

fn answer(request: &Request, offer: &Offer) -> Response {
    let ok = |data| Response::ok(json!({ "result": "ok", "data": data }));
    let error = |message| Response::status(400, json!({ "result": "error", "message": message }));
    match (request.path.as_str(), offer) {
        ("/core/websocket", _) => Response::websocket(request, |mut socket| {
            let mut ha = HomeAssistant::new(TOKEN, json!({ "switch.tank": { "s": "on", "a": {} } }));
            while ha.converse(&mut socket).is_some() {}
        }),
        _ if request.headers.get("authorization") != Some(&format!("Bearer {TOKEN}")) => Response::status(401, "null"),
        (_, Offer::NotReady) => error("System is not ready with state: setup"),
        ("/services", _) => ok(json!({ "services": [
            { "slug": "mysql", "available": true, "providers": ["core_mariadb"] },
            { "slug": "mqtt", "available": matches!(offer, Offer::Broker { .. }), "providers": [] },
        ] })),
        ("/services/mqtt", Offer::Broker { port, password }) => ok(json!({
            "addon": "core_mosquitto", "host": "127.0.0.1", "port": port, "ssl": false, "protocol": "3.1.1",
            "username": "addons", "password": password,
        })),
        ("/services/mqtt", _) => error("Service not enabled"),
        ("/core/api/config", _) => {
            Response::ok(json!({ "time_zone": "Europe/Oslo", "latitude": 60, "longitude": 10.75, "currency": "EUR" }))
        }
        _ => Response::not_found(),
    }
}

/// The one login that Mosquitto's add-on shares.
fn write_login(file: &Path, password: &str) -> Option<()> {
    let status = program("mosquitto_passwd")?.args(["-c", "-b"]).arg(file).args(["addons", password]).status();
    assert!(status.unwrap().success());
    Some(())
}

#[test]
fn without_a_broker_the_guide_knows_the_place_and_the_entities_and_asks_for_no_secret() {
    let add_on = AddOn::new(Offer::NoBroker);
    let mut process = add_on.start();

    let setup = add_on.get("/api/setup");
    assert_eq!((&setup["first_run"], &setup["needs_password"]), (&json!(true), &json!(false)));
    let home = &setup["config"]["home"];
    assert_eq!((&home["timezone"], home["latitude"].as_f64()), (&json!("Europe/Oslo"), Some(60.0)));
    assert!(setup["config"]["mqtt"]["url"].is_null());
    let found = wait_for("an entity", || add_on.get("/api/setup/devices")["devices"].as_array()?.first().cloned());
    assert_eq!(found["device"], json!({ "via": "home-assistant", "entity": "switch.tank" }));

    add_on.finish_the_guide();
    process.stop();
    let file = std::fs::read_to_string(add_on.dir.path().join("mahas.toml")).unwrap();
    assert!(!file.contains(TOKEN) && !process.log().contains(TOKEN));
}

#[test]
fn home_assistants_broker_is_used_also_with_a_new_password_and_while_the_supervisor_ails() {
    let (dir, first, second) = (TempDir::new().unwrap(), "first \"password\"", "second password");
    let logins = dir.path().join("logins");
    let Some(()) = write_login(&logins, first) else { return };
    let Some(mut mosquitto) = Mosquitto::with(&format!("password_file {}", logins.display())) else { return };
    let access = Access::at(mosquitto.port).as_user("addons", first);
    let add_on = AddOn::new(Offer::Broker { port: mosquitto.port, password: first });
    let mut process = add_on.start();
    Probe::connect(&access, &["homeassistant/#"]).wait("homeassistant/device/+/config", |_| true);
    add_on.finish_the_guide();
    process.stop();

    write_login(&logins, second);
    mosquitto.restart();
    for offer in [Offer::Broker { port: mosquitto.port, password: second }, Offer::NotReady] {
        add_on.supervisor.change(move |request| answer(request, &offer));
        let mut process = add_on.start();
        assert_eq!(add_on.get("/api/setup")["first_run"], false);
        process.stop();
        assert!(!process.log().contains(second));
    }
}

#[test]
fn a_first_run_chooses_no_broker_while_the_supervisor_ails() {
    let add_on = AddOn::new(Offer::NotReady);
    let mut process = add_on.spawn();
    assert!(!process.wait().success());
    assert!(process.log().contains("cannot get Home Assistant's broker"));
    assert_eq!(std::fs::read_dir(add_on.dir.path()).unwrap().count(), 0);
}

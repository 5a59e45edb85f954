//! Messages to the owner, against stand-ins for ntfy, a webhook, Home Assistant and a heartbeat service.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use mahas_tests::http::{Response, Server};
use mahas_tests::{Daemon, Probe, Signal, http_get, http_send, wait_for, wait_until};
use serde_json::{Value, json};

const NTFY: &str = "/";
const WEBHOOK: &str = "/hook-hush";
const HOME_ASSISTANT: &str = "/api/services/notify/mobile_app_pixel";
const HEARTBEAT: &str = "/ping-hush";
const CABIN: &str = "[grid]\nlimit_w = 9000\n[agents.stue]\nkind = 'room'\npower_w = 1000\n\
    switch = { dialect = 'generic', topic = 'stue/relay', command_topic = 'stue/command' }\n\
    sensor = { dialect = 'generic', topic = 'stue/temperature', unit = 'C' }\n";

/// All four services, on one port.
struct Services {
    server: Server,
    accepted: Arc<Mutex<Vec<(String, Value)>>>,
    is_webhook_down: Arc<AtomicBool>,
}

impl Services {
    fn start() -> Self {
        let (accepted, is_webhook_down) = (Arc::<Mutex<Vec<_>>>::default(), Arc::<AtomicBool>::default());
        let (kept, is_down) = (accepted.clone(), is_webhook_down.clone());
        let server = Server::start(move |request| {
            let token = request.headers.get("authorization").map(String::as_str);
            match (request.method.as_str(), request.path.as_str(), token) {
                ("POST", WEBHOOK, None) if is_down.load(Ordering::SeqCst) => return Response::status(500, "hush"),
                ("POST", WEBHOOK, None) | ("GET", HEARTBEAT, None) => {}
                ("POST", NTFY, Some("Bearer tk_hush")) | ("POST", HOME_ASSISTANT, Some("Bearer ha-hush")) => {}
                _ => return Response::not_found(),
            }
            kept.lock().unwrap().push((request.path.clone(), request.json()));
            Response::ok("{}")
        });
        Self { server, accepted, is_webhook_down }
    }

    fn tables(&self) -> String {
        let url = &self.server.url;
        format!(
            "[connections.ha]\nkind = 'home-assistant'\nurl = '{url}'\ntoken = 'ha-hush'\n\
             [notify]\nsettle_s = 1\nheartbeat_url = '{url}{HEARTBEAT}'\nwebhook.url = '{url}{WEBHOOK}'\n\
             ntfy = {{ url = '{url}/topic-hush', token = 'tk_hush' }}\n\
             home_assistant = {{ connection = 'ha', service = 'notify.mobile_app_pixel' }}\n"
        )
    }

    /// Those whose message has these words.
    fn got(&self, path: &str, words: &str) -> Vec<Value> {
        let accepted = self.accepted.lock().unwrap();
        let bodies = accepted.iter().filter(|(to, _)| to == path).map(|(_, body)| body.clone());
        bodies.filter(|body| body["message"].as_str().unwrap_or_default().contains(words)).collect()
    }

    #[track_caller]
    fn wait(&self, path: &str, words: &str, count: usize) -> Value {
        wait_until(&format!("{count} of {words:?} at {path}"), || self.got(path, words).len() >= count);
        self.got(path, words).remove(count - 1)
    }
}

fn status(daemon: &Daemon) -> Value {
    serde_json::from_str(&http_get(daemon.web_port, "/api/status").1).unwrap()
}

fn report_cold(probe: &Probe) {
    let is_cold = |status: &Value| status["alarms"].to_string().contains("too_cold");
    wait_until("the cold alarm", || {
        probe.publish("stue/temperature", "4.5");
        probe.heard("mahas/agent/stue/status").last().is_some_and(|status| is_cold(&status.json()))
    });
}

#[test]
fn a_cold_house_is_told_once_in_norwegian_across_a_restart_and_a_dead_webhook() {
    let services = Services::start();
    services.is_webhook_down.store(true, Ordering::SeqCst);
    let daemon = Daemon::new(&format!("{CABIN}{}", services.tables()));
    let text = std::fs::read_to_string(daemon.config()).unwrap();
    std::fs::write(daemon.config(), text.replace("[home]", "[home]\nlanguage = 'nb'")).unwrap();
    let mut running = daemon.start();
    report_cold(&daemon.probe());
    let (title, message) = ("Alarm: stue", "Det er kaldt: 4,5 °C, mens det skulle vært minst 18,0 °C.");
    let for_ntfy =
        json!({ "topic": "topic-hush", "title": title, "message": message, "priority": 4, "tags": ["warning"] });
    assert_eq!(services.wait(NTFY, "kaldt", 1), for_ntfy);
    assert_eq!(services.wait(HOME_ASSISTANT, "kaldt", 1), json!({ "title": title, "message": message }));
    services.wait(HEARTBEAT, "", 1);

    let cold = json!({ "agent": "stue", "name": "too_cold" });
    assert_eq!(http_send(daemon.web_port, "POST", "/api/alarms/acknowledge", &cold.to_string()).0, 202);
    wait_until("the acknowledgement", || status(&daemon)["acknowledged"] == json!([cold]));
    running.wait_for_log("could not be sent by webhook", 1);
    running.wait_for_log("told the owner by ntfy: Alarm: stue", 1);
    running.wait_for_log("told the owner by home_assistant: Alarm: stue", 1);
    running.stop();
    assert!(!running.log().contains("hush"), "{}", running.log());

    services.is_webhook_down.store(false, Ordering::SeqCst);
    let _running = daemon.start();
    let probe = daemon.probe();
    report_cold(&probe);
    let posted = services.wait(WEBHOOK, "kaldt", 1);
    assert_eq!([&posted["event"], &posted["agent"], &posted["alarm"]], ["alarm", "stue", "too_cold"]);
    assert_eq!(status(&daemon)["acknowledged"], json!([cold]));

    // What is raised now comes after anything that the restart could have repeated.
    probe.publish("mahas/agent/guest/status", r#"{"alarms":[{"name":"a","text":"{{ states }}"}]}"#);
    assert_eq!(services.wait(HOME_ASSISTANT, "states", 1)["message"], "(( states )).");
    assert_eq!([NTFY, WEBHOOK, HOME_ASSISTANT].map(|path| services.got(path, "kaldt").len()), [1; 3]);
}

#[test]
fn a_recovery_and_a_failed_order_are_told_and_an_acknowledgement_ends_with_its_alarm() {
    let services = Services::start();
    let daemon = Daemon::new(&format!("[grid]\nlimit_w = 9000\n{}", services.tables()));
    let (_running, probe) = (daemon.start(), daemon.probe());
    let (leaking, leak) =
        (r#"{"alarms":[{"name":"leak","text":"it leaks"}]}"#, json!({ "agent": "pump", "name": "leak" }));
    let acknowledge = || http_send(daemon.web_port, "POST", "/api/alarms/acknowledge", &leak.to_string()).0;
    assert_eq!(acknowledge(), 404);
    probe.publish("mahas/agent/pump/status", leaking);
    services.wait(WEBHOOK, "It leaks.", 1);
    assert_eq!([acknowledge(), acknowledge()], [202, 202]);
    wait_until("the acknowledgement", || status(&daemon)["acknowledged"] == json!([leak]));

    probe.publish("mahas/agent/pump/status", "{}");
    let recovery = services.wait(WEBHOOK, "It leaks.", 2);
    assert_eq!([&recovery["event"], &recovery["title"]], ["recovery", "Alarm over: pump"]);
    probe.publish("mahas/agent/pump/status", leaking);
    services.wait(WEBHOOK, "It leaks.", 3);
    assert_eq!(status(&daemon)["acknowledged"], json!([]));

    probe.publish("mahas/agent/pump/presence", r#"{"online":true}"#);
    probe.catch_up();
    // On a busy machine the deadline may be past by the time it arrives, and the order is refused.
    let order: Value = wait_for("the order to be taken", || {
        let order =
            json!({ "service": "pump", "finish_by": jiff::Timestamp::now() + jiff::SignedDuration::from_secs(2) });
        let (status, reply) = http_send(daemon.web_port, "POST", "/api/orders", &order.to_string());
        (status == 201).then(|| serde_json::from_str(&reply).unwrap())
    });
    assert_eq!(
        services.wait(WEBHOOK, &format!("Order {} has failed.", order["number"]), 1)["event"],
        "missed_deadline"
    );
}

#[test]
fn the_test_says_what_each_server_answered() {
    let services = Services::start();
    services.is_webhook_down.store(true, Ordering::SeqCst);
    let daemon = Daemon::new("[grid]\nlimit_w = 9000");
    let mut running = daemon.start();
    let test = || http_send(daemon.web_port, "POST", "/api/notify/test", "");
    assert_eq!(test().0, 409);
    daemon.configure(&format!("[grid]\nlimit_w = 9000\n{}", services.tables()));
    running.signal(Signal::HUP);
    running.wait_for_log("reloaded: ", 1);
    services.wait(HEARTBEAT, "", 1);
    let expected = json!({ "channels": [
        { "channel": "ntfy", "delivered": true },
        { "channel": "webhook", "delivered": false, "error": "HTTP 500 Internal Server Error" },
        { "channel": "home_assistant", "delivered": true },
        { "channel": "heartbeat", "delivered": true },
    ] });
    assert_eq!(serde_json::from_str::<Value>(&test().1).unwrap(), expected);
    assert_eq!(services.got(NTFY, "will arrive here").len(), 1);
}

#[test]
fn a_channel_that_keeps_failing_is_an_alarm_which_the_others_tell_until_it_works_again() {
    let services = Services::start();
    services.is_webhook_down.store(true, Ordering::SeqCst);
    let daemon = Daemon::new(&format!("[grid]\nlimit_w = 9000\n{}", services.tables()));
    let (_running, probe) = (daemon.start(), daemon.probe());
    let raise = |name: &str| {
        let status = json!({ "alarms": [{ "name": name, "text": format!("it {name}") }] });
        probe.publish(&format!("mahas/agent/{name}/status"), status.to_string());
    };
    raise("leaks");
    let failing = "Notifications by webhook do not get through (HTTP 500 Internal Server Error)";
    assert_eq!(services.wait(NTFY, failing, 1)["title"], "Alarm: gateway");
    assert!(status(&daemon)["alarms"].to_string().contains("notify_webhook_failing"));

    services.is_webhook_down.store(false, Ordering::SeqCst);
    assert_eq!(services.wait(NTFY, failing, 2)["title"], "Alarm over: gateway");
    // A channel keeps its order, so this comes after all that the webhook was ever given.
    raise("smokes");
    services.wait(WEBHOOK, "It smokes.", 1);
    assert_eq!([services.got(WEBHOOK, "It leaks.").len(), services.got(WEBHOOK, failing).len()], [1, 0]);
}

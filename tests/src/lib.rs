//! A harness for end-to-end tests: the real binary, real MQTT clients, and Mosquitto. Everything stays on loopback.
//! Its fake devices and its HTTP server also serve the other crates' tests.
//!
//! Nothing here sleeps for a result. It waits for a condition, and gives up only after [`PATIENCE`].

pub mod http;
pub mod modbus;

mod daemon;
mod home_assistant;
mod mosquitto;
mod plug;
mod plugs;
mod probe;
mod process;
mod proxy;

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Mutex;
use std::time::{Duration, Instant};

pub use daemon::{Daemon, on_both_brokers};
pub use home_assistant::HomeAssistant;
pub use mosquitto::{Mosquitto, mosquitto_pub, mosquitto_sub};
pub use plug::{Family, Plug};
pub use plugs::{Plugs, heated_rooms};
pub use probe::{Access, Heard, Messages, Probe};
pub use process::{Process, Signal, binary, couriers_binary, mahas, program};
pub use proxy::Proxy;

/// Long enough for a loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Polls until `found` gives something.
#[track_caller]
pub fn wait_for<T>(what: &str, mut found: impl FnMut() -> Option<T>) -> T {
    let give_up = Instant::now() + PATIENCE;
    loop {
        if let Some(value) = found() {
            return value;
        }
        assert!(Instant::now() < give_up, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

/// A port below the range from which the system picks, so that no outgoing connection takes it in the meantime.
pub fn free_port() -> u16 {
    static GIVEN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    wait_for("a free port", || {
        let port = fastrand::u16(12_000..32_000);
        (GIVEN.lock().unwrap().insert(port) && TcpListener::bind(("127.0.0.1", port)).is_ok()).then_some(port)
    })
}

/// The status and body of a GET.
pub fn http_get(port: u16, path: &str) -> (u16, String) {
    http_send(port, "GET", path, "")
}

/// The status and body of the reply to a request with JSON.
pub fn http_send(port: u16, method: &str, path: &str, json: &str) -> (u16, String) {
    http_request(port, &format!("{method} {path}"), &format!("Host: 127.0.0.1:{port}"), json)
}

/// Likewise for a `request` such as `GET /`, with these lines of headers.
pub fn http_request(port: u16, request: &str, headers: &str, json: &str) -> (u16, String) {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let headers = format!("{headers}\r\nContent-Type: application/json\r\nContent-Length: {}", json.len());
    stream.write_all(format!("{request} HTTP/1.0\r\n{headers}\r\n\r\n{json}").as_bytes()).unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    let (head, body) = reply.split_once("\r\n\r\n").unwrap();
    (head.split(' ').nth(1).unwrap().parse().unwrap(), body.to_owned())
}

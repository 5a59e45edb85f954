//! The server over real sockets, with the mirror on an in-memory bus.

mod guard;
mod limits;
mod login;
mod reading;
mod steering;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use mahas_protocol::{Bus, Home, Message};
use mahas_store::Store;
use mahas_web::{BrokerAccess, Button, Picture, Server, Serving, Settings, Site};
use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};

const START: &str = "2026-01-09T12:00:00Z";
const NEIGHBOUR: [u8; 4] = [127, 0, 0, 2];

#[derive(Default)]
struct Outbox {
    sent: Mutex<Vec<Message>>,
    is_down: AtomicBool,
}

impl BrokerAccess for Outbox {
    fn now(&self) -> Timestamp {
        START.parse().unwrap()
    }

    fn is_connected(&self) -> bool {
        !self.is_down.load(Ordering::SeqCst)
    }

    fn publish(&self, message: Message) -> bool {
        self.sent.lock().unwrap().extend(self.is_connected().then_some(message));
        self.is_connected()
    }
}

struct Rig {
    bus: Bus,
    picture: Picture,
    outbox: Arc<Outbox>,
    address: std::net::SocketAddr,
    client: Client,
    serving: Serving,
    _running: (Store, tempfile::TempDir),
}

impl Rig {
    async fn with(settings: &str) -> Self {
        Self::on(Server::bind(&on_loopback(settings), Path::new("")).await.unwrap())
    }

    fn on(server: Server) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(dir.path()).unwrap();
        let (address, picture, outbox) = (server.address(), Picture::default(), Arc::new(Outbox::default()));
        let site = Site {
            picture: picture.clone(),
            home: Home::in_zone(TimeZone::UTC),
            link: outbox.clone(),
            history: store.history(),
            buttons: vec![Button { label: "Kettle".into(), message: Message::new("sim/kettle", "on") }],
        };
        let mut bus = Bus::new(START.parse().unwrap());
        bus.start([picture.mirror()]);
        let client = Client::builder().no_proxy().build().unwrap();
        Self { bus, picture, outbox, address, client, serving: server.start(site).unwrap(), _running: (store, dir) }
    }

    /// With the resource agent and one room.
    async fn new() -> Self {
        let mut rig = Self::with("").await;
        rig.hear("agent/grid/presence", json!({ "online": true, "kind": "grid" }));
        rig.hear("agent/grid/status", json!({ "power_w": 2300, "supply": { "limit_w": 6000, "overloads": 2 } }));
        rig.hear("agent/living/presence", json!({ "online": true, "kind": "room", "controls": ["boost"] }));
        rig.hear("agent/living/status", json!({ "power_w": 2000, "satisfaction": -20, "action": "heating" }));
        rig
    }

    fn hear(&mut self, topic: &str, payload: Value) {
        self.bus.inject(Message::json(format!("mahas/{topic}"), &payload));
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("http://{}{path}", self.address))
    }

    /// From another address of the loopback network.
    fn neighbour_requests(&self, method: Method, path: &str) -> RequestBuilder {
        let client = Client::builder().no_proxy().local_address(Some(NEIGHBOUR.into())).build().unwrap();
        client.request(method, format!("http://{}{path}", self.address))
    }

    async fn get(&self, path: &str) -> Value {
        self.request(Method::GET, path).send().await.unwrap().error_for_status().unwrap().json().await.unwrap()
    }

    fn sent(&self) -> Vec<Message> {
        std::mem::take(&mut self.outbox.sent.lock().unwrap())
    }
}

fn on_loopback(settings: &str) -> Settings {
    toml::from_str(&format!("listen = '127.0.0.1:0'\n{settings}")).unwrap()
}

async fn code(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

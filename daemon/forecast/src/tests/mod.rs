mod bills;
mod entities;
mod estimating;
mod files;
mod linky;
mod mangling;
mod polling;
mod publishing;
mod refusing;
mod replies;
mod requests;
mod transport;

use std::time::Duration;

use jiff::Timestamp;
use mahas_protocol::forecast::{Forecast, TariffPoint};
use mahas_protocol::status::Status;
use mahas_protocol::{Bus, ErrorReport, Home, Message, Validate};
use serde_json::{Value, json};

use crate::calendar::market_zone;
use crate::series::shift;
use crate::{Fetched, Network, Settings, fetch_once, gateway};

const TOKEN: &str = "s3cret-t0ken-value";
const TARIFF: &str = "mahas/forecast/tariff";

fn at(time: &str) -> Timestamp {
    time.parse().unwrap()
}

fn hours(count: u64) -> Duration {
    Duration::from_secs(3600 * count)
}

fn home() -> Home {
    Home { latitude: Some(51.961_234), longitude: Some(4.45), ..Home::in_zone(market_zone()) }
}

fn settings(text: &str) -> Settings {
    toml::from_str(text).unwrap()
}

fn fetch(text: &str, home: &Home, time: &str) -> Fetched {
    fetch_once(&settings(text), home, at(time)).unwrap()
}

impl Fetched {
    fn prices(&self) -> &[TariffPoint] {
        assert_eq!(self.problems, []);
        &self.tariff.as_ref().unwrap().points
    }

    fn problem(&self) -> &str {
        &self.problems.first().expect("a problem").text
    }
}

/// A gateway on a virtual clock.
struct Rig {
    bus: Bus,
    settings: Settings,
    network: Network,
}

impl Rig {
    fn start(time: &str, text: &str, network: Network) -> Self {
        let mut rig = Self { bus: Bus::new(at(time)), settings: settings(text), network };
        rig.settings.check(&home()).unwrap();
        rig.bus.tap(|_| true);
        rig.bus.start([gateway(&rig.settings, &home(), network)]);
        rig
    }

    /// After a crash that took the broker's retained tariff with it.
    fn restart(&mut self) {
        self.bus.kill(self.bus.find("agent/forecast").unwrap());
        self.bus.inject(Message::new(TARIFF, "").retained());
        self.bus.start([gateway(&self.settings, &home(), self.network)]);
    }

    fn now(&self) -> Timestamp {
        self.bus.now().wall
    }

    fn retained<T: Validate>(&self, topic: &str) -> T {
        self.bus.retained(topic).unwrap().parse().unwrap()
    }

    fn tariff(&self) -> Forecast<TariffPoint> {
        self.retained(TARIFF)
    }

    fn price(&self, time: &str) -> TariffPoint {
        *self.tariff().at(at(time)).unwrap()
    }

    fn status(&self) -> Status {
        self.retained("mahas/agent/forecast/status")
    }

    fn alarms(&self) -> Vec<String> {
        self.status().alarms.into_iter().map(|alarm| alarm.name).collect()
    }

    /// What was published on a topic since the last look at any.
    fn published(&mut self, topic: &str) -> Vec<Message> {
        self.bus.take_tapped().into_iter().map(|(_, message)| message).filter(|sent| sent.topic == topic).collect()
    }

    fn errors(&mut self) -> Vec<ErrorReport> {
        self.published("mahas/error").iter().map(|message| message.parse().unwrap()).collect()
    }

    fn set(&mut self, feed: &str, points: impl Into<Value>) {
        self.bus.inject(Message::json(format!("mahas/forecast/{feed}/set"), &json!({ "points": points.into() })));
    }
}

fn hourly(start: &str, prices: impl IntoIterator<Item = f64>) -> Vec<Value> {
    let point =
        |(hour, price)| json!({"start": shift(at(start), hour), "end": shift(at(start), hour + 1), "import": price});
    (0..).zip(prices).map(point).collect()
}

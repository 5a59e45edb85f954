//! An MQTT client that remembers all that it hears.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mahas_protocol::matches;
use rumqttc::{Client, Event, MqttOptions, Packet, QoS, SubscribeFilter};
use serde_json::Value;

use crate::{wait_for, wait_until};

/// A broker on loopback.
#[derive(Clone)]
pub struct Access {
    pub port: u16,
    pub login: Option<(String, String)>,
}

impl Access {
    pub fn at(port: u16) -> Self {
        Self { port, login: None }
    }

    pub fn as_user(&self, name: &str, password: &str) -> Self {
        Self { port: self.port, login: Some((name.into(), password.into())) }
    }
}

#[derive(Clone, Debug)]
pub struct Heard {
    pub topic: String,
    pub payload: String,
    pub retained: bool,
}

impl Heard {
    /// Null if the payload is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.payload).unwrap_or_default()
    }
}

/// Topics and payloads.
pub type Messages = Vec<(String, String)>;

#[derive(Default)]
struct Shared {
    heard: Mutex<Vec<Heard>>,
    connections: AtomicUsize,
    is_dropped: AtomicBool,
}

/// It reconnects by itself.
pub struct Probe {
    client: Client,
    shared: Arc<Shared>,
    /// Where it sends messages to itself.
    echo: String,
}

impl Probe {
    /// Returns once it is subscribed.
    pub fn connect(access: &Access, filters: &[&str]) -> Self {
        Self::answering(access, filters, |_| Vec::new())
    }

    /// Publishes at once what `answer` gives for each message.
    pub fn answering(
        access: &Access,
        filters: &[&str],
        mut answer: impl FnMut(&Heard) -> Messages + Send + 'static,
    ) -> Self {
        let id = format!("probe{:x}", fastrand::u64(..));
        let echo = format!("probe/{id}");
        let mut options = MqttOptions::new(id, "127.0.0.1", access.port);
        options.set_max_packet_size(1 << 25, 1 << 25);
        if let Some((name, password)) = &access.login {
            options.set_credentials(name, password);
        }
        let (client, mut connection) = Client::new(options, 4096);
        connection.eventloop.network_options.set_tcp_nodelay(true);
        let own = (!filters.contains(&"#")).then_some(echo.as_str());
        let filters = filters.iter().copied().chain(own).map(|one| SubscribeFilter::new(one.into(), QoS::AtMostOnce));
        let filters: Vec<_> = filters.collect();
        let probe = Self { client: client.clone(), shared: Arc::default(), echo };
        let shared = probe.shared.clone();
        std::thread::spawn(move || {
            for event in connection.iter().take_while(|_| !shared.is_dropped.load(Ordering::Relaxed)) {
                match event {
                    Ok(Event::Incoming(Packet::ConnAck(_))) => drop(client.try_subscribe_many(filters.clone())),
                    Ok(Event::Incoming(Packet::SubAck(_))) => drop(shared.connections.fetch_add(1, Ordering::SeqCst)),
                    Ok(Event::Incoming(Packet::Publish(publish))) => {
                        let payload = String::from_utf8_lossy(&publish.payload).into_owned();
                        let heard = Heard { topic: publish.topic, payload, retained: publish.retain };
                        for (topic, payload) in answer(&heard) {
                            let _ = client.try_publish(topic, QoS::AtMostOnce, false, payload);
                        }
                        shared.heard.lock().unwrap().push(heard);
                    }
                    Ok(_) => {}
                    Err(_) => std::thread::sleep(Duration::from_millis(50)),
                }
            }
        });
        wait_until("a probe to connect", || probe.connections() > 0);
        probe
    }

    /// Calls `report` every `period` until the result is dropped, and tells it whether the connection is new.
    pub fn reporting(self, period: Duration, report: impl Fn(&Self, bool) + Send + 'static) -> Arc<Self> {
        let probe = Arc::new(self);
        let (alive, mut greeted) = (Arc::downgrade(&probe), 0);
        std::thread::spawn(move || {
            while let Some(probe) = alive.upgrade() {
                report(&probe, std::mem::replace(&mut greeted, probe.connections()) != greeted);
                drop(probe);
                std::thread::sleep(period);
            }
        });
        probe
    }

    /// How many times it has connected.
    pub fn connections(&self) -> usize {
        self.shared.connections.load(Ordering::SeqCst)
    }

    pub fn publish(&self, topic: &str, payload: impl Into<Vec<u8>>) {
        let _ = self.client.publish(topic, QoS::AtMostOnce, false, payload);
    }

    pub fn retain(&self, topic: &str, payload: impl Into<Vec<u8>>) {
        let _ = self.client.publish(topic, QoS::AtMostOnce, true, payload);
    }

    /// Waits until the broker has taken all that this probe sent, and the probe has heard all that came before.
    #[track_caller]
    pub fn catch_up(&self) {
        let token = fastrand::u64(..).to_string();
        self.publish(&self.echo, token.as_str());
        self.wait(&self.echo, |heard| heard.payload == token);
    }

    /// All that was heard on `filter`, in order.
    pub fn heard(&self, filter: &str) -> Vec<Heard> {
        self.shared.heard.lock().unwrap().iter().filter(|heard| matches(filter, &heard.topic)).cloned().collect()
    }

    pub fn forget(&self) {
        self.shared.heard.lock().unwrap().clear();
    }

    /// The first message on `filter`, past or to come, that is `wanted`.
    #[track_caller]
    pub fn wait(&self, filter: &str, wanted: impl Fn(&Heard) -> bool) -> Heard {
        wait_for(&format!("a certain message on {filter}"), || self.heard(filter).into_iter().find(&wanted))
    }

    /// Until the latest message on `topic` is `wanted`.
    #[track_caller]
    pub fn wait_latest(&self, topic: &str, wanted: impl Fn(&Heard) -> bool) -> Heard {
        wait_for(&format!("a certain state of {topic}"), || self.heard(topic).pop().filter(&wanted))
    }

    /// Until `count` more messages have come on `filter`: a way to let something run without sleeping.
    #[track_caller]
    pub fn wait_more(&self, filter: &str, count: usize) {
        let wanted = self.heard(filter).len() + count;
        wait_until(&format!("{count} more messages on {filter}"), || self.heard(filter).len() >= wanted);
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        self.shared.is_dropped.store(true, Ordering::Relaxed);
        let _ = self.client.try_disconnect();
    }
}

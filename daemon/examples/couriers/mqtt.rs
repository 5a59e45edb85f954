//! An MQTT connection that keeps coming back.

use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use rumqttc::{Client, LastWill, MqttOptions, Packet, QoS};
use serde::Serialize;
use serde_json::Value;

const MOST_PACKET_BYTES: usize = 128 * 1024;

#[derive(clap::Args)]
pub struct Broker {
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    #[arg(long, default_value_t = 1883)]
    port: u16,
    #[arg(long, requires = "password")]
    username: Option<String>,
    #[arg(long, env = "MQTT_PASSWORD", hide_env_values = true)]
    password: Option<String>,
}

pub enum Event {
    /// The broker may have forgotten everything, so say it all again.
    Connected,
    /// The topic is without `mahas/`. A payload that is empty, or not JSON, is null.
    Message(String, Value),
}

pub struct Mqtt(Client);

impl Mqtt {
    /// Topics and filters are given without `mahas/`. The will is retained.
    pub fn open(broker: &Broker, name: &str, filters: &[&str], will: (&str, &str)) -> (Self, Receiver<Event>) {
        let mut options = MqttOptions::new(format!("couriers-{name}"), &broker.host, broker.port);
        options.set_keep_alive(Duration::from_secs(10)).set_max_packet_size(MOST_PACKET_BYTES, MOST_PACKET_BYTES);
        options.set_last_will(LastWill::new(format!("mahas/{}", will.0), will.1, QoS::AtMostOnce, true));
        if let (Some(username), Some(password)) = (&broker.username, &broker.password) {
            options.set_credentials(username, password);
        }
        let (client, mut connection) = Client::new(options, 256);
        let (sender, events) = mpsc::channel();
        let subscriber = client.clone();
        let filters: Vec<_> = filters.iter().map(|filter| format!("mahas/{filter}")).collect();
        thread::spawn(move || -> anyhow::Result<()> {
            for event in connection.iter() {
                match event {
                    Ok(rumqttc::Event::Incoming(Packet::ConnAck(_))) => {
                        filters.iter().try_for_each(|filter| subscriber.try_subscribe(filter, QoS::AtMostOnce))?;
                        sender.send(Event::Connected)?;
                    }
                    Ok(rumqttc::Event::Incoming(Packet::Publish(message))) => {
                        let topic = message.topic.trim_start_matches("mahas/").to_owned();
                        sender.send(Event::Message(
                            topic,
                            serde_json::from_slice(&message.payload).unwrap_or_default(),
                        ))?;
                    }
                    Ok(_) => {}
                    Err(error) => {
                        eprintln!("no connection to the broker: {error}");
                        thread::sleep(Duration::from_secs(1));
                    }
                }
            }
            Ok(())
        });
        (Self(client), events)
    }

    pub fn publish(&self, topic: &str, payload: &impl Serialize) -> anyhow::Result<()> {
        self.send(topic, payload, false)
    }

    pub fn retain(&self, topic: &str, payload: &impl Serialize) -> anyhow::Result<()> {
        self.send(topic, payload, true)
    }

    fn send(&self, topic: &str, payload: &impl Serialize, retain: bool) -> anyhow::Result<()> {
        Ok(self.0.publish(format!("mahas/{topic}"), QoS::AtMostOnce, retain, serde_json::to_vec(payload)?)?)
    }
}

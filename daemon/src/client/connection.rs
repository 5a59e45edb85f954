//! One node's connection to the broker, made again whenever it is lost.
//!
//! There is no queue on the way out: messages go straight into the socket of the present connection or nowhere, so no
//! command from an outage is sent on the next one, and a burst of any size leaves in one write.

#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use mahas_protocol::Message;
use rumqttc::{
    AsyncClient, ConnectReturnCode, ConnectionError, Event, EventLoop, LastWill, MqttOptions, Packet, Publish, QoS,
    StateError, SubscribeFilter, SubscribeReasonCode,
};
use tokio::sync::{Barrier, Semaphore};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::Endpoint;
use super::socket::Socket;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
pub const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// A connection that lasted this long was no part of a run of failures.
const SETTLED: Duration = Duration::from_secs(10);
/// For connecting and subscribing, which a slow board does for dozens of nodes at once. rumqttc gives up sooner,
/// after 5 s, on a broker that has not accepted the connection.
const DIAL_PATIENCE: Duration = Duration::from_secs(15);
/// For each thread, and more than a home has. A dial holds a whole event loop, whose memory the next one then reuses.
const MOST_DIALS: usize = 32;
const WRITE_PATIENCE: Duration = Duration::from_secs(5);
const GATE_PATIENCE: Duration = Duration::from_secs(3);
const CLOSE_PATIENCE: Duration = Duration::from_secs(2);
/// Retained messages that may come before the subscription is acknowledged.
const MOST_EARLY: usize = 20_000;
/// A PUBLISH packet's size beyond its topic and payload.
const HEADER_BYTES: usize = 7;

pub enum Happening {
    /// Connected and subscribed.
    Up,
    Message(Message),
    Down,
}

struct Connection {
    socket: Socket,
    early: VecDeque<Publish>,
    since: Instant,
}

enum State {
    Dialling(Pin<Box<dyn Future<Output = Result<Connection, String>>>>),
    Up(Box<Connection>),
}

pub struct BrokerConnection {
    endpoint: Endpoint,
    options: MqttOptions,
    filters: Vec<String>,
    state: State,
    pause: Duration,
}

impl BrokerConnection {
    /// With a `gate`, the first connection counts as up only when all who share it have subscribed.
    pub fn new(
        endpoint: Endpoint,
        client_id: &str,
        filters: Vec<String>,
        will: Option<Message>,
        gate: Option<Arc<Barrier>>,
    ) -> Self {
        let mut options = endpoint.mqtt_options(client_id);
        // rumqttc reserves room for each message in flight, and ours are never acknowledged.
        options.set_inflight(1);
        if let Some(will) = will {
            options.set_last_will(LastWill::new(will.topic, will.payload, QoS::AtMostOnce, will.retain));
        }
        let first = first_dial(options.clone(), filters.clone(), gate);
        Self { endpoint, options, filters, state: State::Dialling(Box::pin(first)), pause: FIRST_PAUSE }
    }

    pub fn is_up(&self) -> bool {
        matches!(self.state, State::Up(_))
    }

    /// Cancelling this loses nothing.
    pub async fn next(&mut self) -> Happening {
        loop {
            let connection = match &mut self.state {
                State::Up(connection) => connection,
                State::Dialling(dialling) => match dialling.await {
                    Ok(connection) => {
                        self.state = State::Up(Box::new(connection));
                        return Happening::Up;
                    }
                    Err(cause) => {
                        self.redial(&cause);
                        continue;
                    }
                },
            };
            let publish = match connection.early.pop_front() {
                Some(publish) => publish,
                None => match connection.socket.hear().await {
                    Ok(publish) => publish,
                    Err(error) => {
                        self.redial(&explain(&error));
                        return Happening::Down;
                    }
                },
            };
            if self.fits(&publish.topic, &publish.payload) {
                // A copy, so that a node that keeps the message does not keep the whole read buffer.
                let payload = Bytes::copy_from_slice(&publish.payload);
                return Happening::Message(Message { topic: publish.topic, payload, retain: publish.retain });
            }
        }
    }

    /// Drops the messages if the connection is down or goes down.
    pub async fn send(&mut self, mut messages: Vec<Message>) {
        // A broker answers either fault by closing the connection.
        messages.retain(|message| self.fits(&message.topic, &message.payload) && is_publishable(&message.topic));
        let packets = messages.into_iter().map(|Message { topic, payload, retain }| {
            Packet::Publish(Publish { retain, ..Publish::from_bytes(topic, QoS::AtMostOnce, payload) })
        });
        if let State::Up(connection) = &mut self.state
            && let Err(cause) = connection.write(packets.collect()).await
        {
            self.redial(&cause);
        }
    }

    /// Leaves without a will. The broker's hanging up shows that it has taken all that was sent.
    pub async fn close(self) {
        if let State::Up(mut connection) = self.state
            && connection.write(vec![Packet::Disconnect]).await.is_ok()
        {
            let _ = timeout(CLOSE_PATIENCE, connection.socket.wait_for_hang_up()).await;
        }
    }

    fn fits(&self, topic: &str, payload: &[u8]) -> bool {
        let (size, most) = (HEADER_BYTES + topic.len() + payload.len(), self.endpoint.max_packet_bytes);
        if size > most {
            log::warn!("a message of {size} bytes on {topic} was dropped: the limit is {most}");
        }
        size <= most
    }

    fn redial(&mut self, cause: &str) {
        // The same words from every node, so that the log folds them.
        log::warn!("no connection to {}: {cause}", self.endpoint);
        log::debug!("{} is not connected: {cause}", self.options.client_id());
        if matches!(&self.state, State::Up(connection) if connection.since.elapsed() >= SETTLED) {
            self.pause = FIRST_PAUSE;
        }
        let pause = self.pause.mul_f64(0.5 + fastrand::f64() / 2.0);
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        let dialling = dial(self.options.clone(), self.filters.clone());
        self.state = State::Dialling(Box::pin(async move {
            sleep(pause).await;
            dialling.await
        }));
    }
}

impl Connection {
    async fn write(&mut self, packets: Vec<Packet>) -> Result<(), String> {
        let written = timeout(WRITE_PATIENCE, self.socket.write(packets)).await;
        written.map_err(|_| "the broker has stopped reading")?.map_err(|error| explain(&error))
    }
}

async fn first_dial(
    options: MqttOptions,
    filters: Vec<String>,
    gate: Option<Arc<Barrier>>,
) -> Result<Connection, String> {
    let connection = dial(options, filters).await?;
    if let Some(gate) = gate {
        // Waiting past a ping would have the broker cut the connection, and publish the will.
        let give_up = (Instant::now() + GATE_PATIENCE).min(connection.socket.next_ping());
        let _ = timeout_at(give_up, gate.wait()).await;
    }
    Ok(connection)
}

async fn dial(options: MqttOptions, filters: Vec<String>) -> Result<Connection, String> {
    thread_local!(static DIALS: Rc<Semaphore> = Rc::new(Semaphore::new(MOST_DIALS)));
    let dials = DIALS.with(Rc::clone);
    let _turn = dials.acquire().await;
    // Boxed, so that a node that waits for its turn has not yet taken that memory.
    timeout(DIAL_PATIENCE, Box::pin(connect_and_subscribe(options, &filters)))
        .await
        .map_err(|_| "the broker does not answer")?
}

async fn connect_and_subscribe(options: MqttOptions, filters: &[String]) -> Result<Connection, String> {
    let dialled = Instant::now();
    let (client, mut events) = AsyncClient::new(options, 1);
    events.network_options.set_tcp_nodelay(true);
    // It comes with room for a hundred, and a node hears one message at a time.
    events.state.events.shrink_to_fit();
    events.poll().await.map_err(|error| explain(&error))?;
    let mut early = if filters.is_empty() { VecDeque::new() } else { subscribe(&client, &mut events, filters).await? };
    // The loop reads ahead.
    early.extend(events.state.events.drain(..).filter_map(|event| match event {
        Event::Incoming(Packet::Publish(publish)) => Some(publish),
        _ => None,
    }));
    Ok(Connection {
        socket: Socket::take_from(events, dialled).ok_or("the connection is closed")?,
        early,
        since: Instant::now(),
    })
}

/// Gives the messages that came before the acknowledgement.
async fn subscribe(
    client: &AsyncClient,
    events: &mut EventLoop,
    filters: &[String],
) -> Result<VecDeque<Publish>, String> {
    let wanted = filters.iter().map(|filter| SubscribeFilter::new(filter.clone(), QoS::AtMostOnce));
    client.try_subscribe_many(wanted).map_err(|_| format!("one of {filters:?} is not a valid MQTT filter"))?;
    let mut early = VecDeque::new();
    loop {
        match events.poll().await.map_err(|error| explain(&error))? {
            Event::Incoming(Packet::Publish(publish)) if early.len() < MOST_EARLY => early.push_back(publish),
            Event::Incoming(Packet::SubAck(ack)) => {
                let refused =
                    filters.iter().zip(ack.return_codes).find(|(_, code)| *code == SubscribeReasonCode::Failure);
                return match refused {
                    Some((filter, _)) => Err(format!("the broker does not let this login subscribe to {filter}")),
                    None => Ok(early),
                };
            }
            _ => {}
        }
    }
}

fn is_publishable(topic: &str) -> bool {
    let valid = (1..=usize::from(u16::MAX)).contains(&topic.len()) && !topic.contains(['+', '#', '\0']);
    if !valid {
        log::warn!("a message was dropped: {topic:?} is not a valid MQTT topic");
    }
    valid
}

fn explain(error: &ConnectionError) -> String {
    use ConnectReturnCode::{BadUserNamePassword, NotAuthorized};
    match error {
        ConnectionError::ConnectionRefused(BadUserNamePassword | NotAuthorized) => {
            "the broker refuses the login; check username and password in [mqtt]".into()
        }
        ConnectionError::MqttState(StateError::ConnectionAborted) => "the broker closed the connection".into(),
        ConnectionError::MqttState(StateError::AwaitPingResp)
        | ConnectionError::NetworkTimeout
        | ConnectionError::FlushTimeout => "the broker does not answer".into(),
        ConnectionError::Io(cause)
        | ConnectionError::MqttState(StateError::Io(cause) | StateError::Deserialization(rumqttc::Error::Io(cause))) => {
            cause.to_string()
        }
        other => other.to_string(),
    }
}

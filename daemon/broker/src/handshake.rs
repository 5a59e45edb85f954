//! From a new stream to a client that has logged in and holds its session.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rumqttd::protocol::{
    ConnAck, ConnAckProperties, ConnectReturnCode, LastWill, LastWillProperties, Packet, PublishProperties,
};
use tokio::io::AsyncWriteExt;
use tokio::sync::Notify;

use crate::broker::Shared;
use crate::close::{Close, Refusal};
use crate::hub::{Attached, SessionId};
use crate::logins::OWN_NAME;
use crate::message::Message;
use crate::password::random_text;
use crate::session::Client;
use crate::wills::LONGEST_WILL_DELAY;
use crate::wire::{self, Frame, Input, Output, Stream, Version};

/// Before it has logged in, a peer gets little memory.
const MAX_CONNECT_BYTES: usize = 64 * 1024;
const MAX_MQTT_PACKET_BYTES: usize = 268_435_455;
const MAX_IN_FLIGHT: usize = 256;
/// QoS 2 messages that an MQTT 5 client may leave unreleased. Libraries keep to far fewer by themselves.
pub(crate) const RECEIVE_MAXIMUM: u16 = 1024;
const LINGER: Duration = Duration::from_millis(500);

/// Where a stream came from.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub peer: IpAddr,
    /// The private port, where only the daemon's own login is valid.
    pub own_port: bool,
}

/// What was agreed in CONNECT.
pub(crate) struct Terms {
    pub client: Client,
    pub keep_alive_s: u16,
    pub will: Option<Message>,
    pub will_delay: Duration,
    /// How many messages the client may leave unacknowledged.
    pub window: usize,
    pub max_packet_bytes: usize,
}

/// A connection's hold on its session, given up on drop so that even a panic frees the client id.
pub(crate) struct Seat {
    pub shared: Arc<Shared>,
    pub session: SessionId,
    pub expiry: Duration,
    pub wake: Arc<Notify>,
}

impl Drop for Seat {
    fn drop(&mut self) {
        if let Ok(mut hub) = self.shared.hub.lock() {
            hub.detach(self.session, self.expiry, Instant::now());
        }
    }
}

pub(crate) struct Admitted {
    pub stream: Box<dyn Stream>,
    pub input: Input,
    /// Holds the CONNACK.
    pub output: Output,
    pub terms: Terms,
    pub seat: Seat,
}

enum Failure {
    Closed(Close),
    /// With the login's name, if it is a configured one.
    Refused(Refusal, String),
}

impl From<Close> for Failure {
    fn from(why: Close) -> Self {
        Self::Closed(why)
    }
}

/// Reads CONNECT and checks it. A client that is refused has been told why. Cancel safe.
pub(crate) async fn admit(shared: &Arc<Shared>, mut stream: Box<dyn Stream>, origin: Origin) -> Option<Admitted> {
    let (mut input, mut output) = (Input::default(), Output::new(Version::V3));
    let outcome = match read_connect(&mut stream, &mut input).await {
        Ok(frame) => log_in(shared, frame, origin, &mut output).await,
        Err(why) => Err(why.into()),
    };
    let peer = origin.peer;
    match outcome {
        Ok((terms, seat)) => return Some(Admitted { stream, input, output, terms, seat }),
        Err(Failure::Closed(Close::Lost)) => {}
        Err(Failure::Closed(_)) => {
            let problem = "closed a connection that did not start with a valid CONNECT (TLS on the plain port?)";
            shared.complaints.warn("", problem, format_args!("from {peer}"));
        }
        Err(Failure::Refused(refusal, login)) => {
            // An unknown name stays out of the log: it may be a password typed into the wrong field.
            let whom = if login.is_empty() { String::new() } else { format!(" as {login:?}") };
            shared.complaints.warn(&login, refusal.problem(), format_args!("from {peer}{whom}"));
            let answer = ConnAck { session_present: false, code: refusal.code(output.version) };
            let properties = ConnAckProperties { reason_string: Some(refusal.problem().into()), ..Default::default() };
            output.push(Packet::ConnAck(answer, Some(properties)));
            hang_up(stream, output).await;
        }
    }
    None
}

/// Sends what is left, and waits briefly for the peer to close: closing on unread input would reset the connection,
/// and the peer might lose our last words.
pub(crate) async fn hang_up(mut stream: impl Stream, mut output: Output) {
    let goodbye = async {
        while !output.is_idle() {
            output.write(&mut stream).await?;
        }
        stream.shutdown().await?;
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    };
    let _ = tokio::time::timeout(LINGER, goodbye).await;
}

async fn read_connect(stream: &mut impl Stream, input: &mut Input) -> Result<Frame, Close> {
    loop {
        input.fill(stream).await?;
        if input.first_byte() != Some(0x10) {
            return Err(Close::Malformed);
        }
        if let Some(frame) = input.frame(MAX_CONNECT_BYTES)? {
            return Ok(frame);
        }
    }
}

async fn log_in(
    shared: &Arc<Shared>,
    mut frame: Frame,
    origin: Origin,
    output: &mut Output,
) -> Result<(Terms, Seat), Failure> {
    let refuse_stranger = |refusal| Failure::Refused(refusal, String::new());
    output.version = frame.negotiate().ok_or(refuse_stranger(Refusal::Version))?;
    let Packet::Connect(connect, properties, will, will_properties, credentials) = frame.decode(output.version)? else {
        return Err(Close::Malformed.into());
    };
    let properties = properties.as_ref();
    let will_delay_s = will_properties.as_ref().and_then(|given| given.delay_interval).unwrap_or(0);
    let will = will.map(|will| will_message(will, will_properties)).transpose()?;
    if properties.is_some_and(|asked| asked.receive_maximum == Some(0) || asked.max_packet_size == Some(0)) {
        return Err(Close::Malformed.into());
    }
    if properties.is_some_and(|asked| asked.authentication_method.is_some()) {
        return Err(refuse_stranger(Refusal::AuthenticationMethod));
    }

    let (name, password) = credentials.map(|given| (given.username, given.password)).unwrap_or_default();
    let login = match name.as_str() {
        OWN_NAME => Some(shared.own_login.clone()),
        _ if origin.own_port => None,
        name => shared.hub().logins.find(name),
    };
    let login = login.ok_or(refuse_stranger(Refusal::BadLogin))?;
    let refuse = |refusal| Failure::Refused(refusal, login.name.clone());
    shared.doorman.check(origin.peer, &login, password).await.map_err(refuse)?;

    let persistent_v3 = output.version == Version::V3 && !connect.clean_session;
    if connect.client_id.len() > shared.bounds.max_topic_bytes || (connect.client_id.is_empty() && persistent_v3) {
        return Err(refuse(Refusal::ClientId));
    }
    let assigned_id = connect.client_id.is_empty().then(|| format!("auto-{}", random_text()));
    let client = Client { login: login.clone(), id: assigned_id.clone().unwrap_or(connect.client_id) };
    let wanted_s = if persistent_v3 { Some(u32::MAX) } else { properties.and_then(|p| p.session_expiry_interval) };
    let expiry = shared.bounds.session_expiry(wanted_s.unwrap_or(0));
    let (seat, resumed) = take_seat(shared, &client, connect.clean_session, expiry).await.map_err(refuse)?;

    let granted = ConnAckProperties {
        session_expiry_interval: wanted_s.map(|_| expiry.as_secs() as u32),
        max_packet_size: Some(shared.max_packet_bytes(&login).min(MAX_MQTT_PACKET_BYTES) as u32),
        assigned_client_identifier: assigned_id,
        receive_max: Some(RECEIVE_MAXIMUM),
        ..Default::default()
    };
    output.push(Packet::ConnAck(ConnAck { session_present: resumed, code: ConnectReturnCode::Success }, Some(granted)));
    log::debug!("MQTT: {client} connected from {}", origin.peer);
    let terms = Terms {
        client,
        keep_alive_s: connect.keep_alive,
        will,
        will_delay: Duration::from_secs(will_delay_s.into()).min(LONGEST_WILL_DELAY),
        window: properties.and_then(|p| p.receive_maximum).map_or(usize::MAX, usize::from).min(MAX_IN_FLIGHT),
        max_packet_bytes: properties
            .and_then(|asked| asked.max_packet_size)
            .map_or(usize::MAX, |bytes| bytes as usize)
            .min(MAX_MQTT_PACKET_BYTES),
    };
    Ok((terms, seat))
}

/// Waits out an earlier connection of the same client, so that its will comes before anything that this one sends.
async fn take_seat(
    shared: &Arc<Shared>,
    client: &Client,
    clean: bool,
    expiry: Duration,
) -> Result<(Seat, bool), Refusal> {
    let wake = Arc::new(Notify::new());
    loop {
        let attached = shared.hub().attach(client, clean, &wake, Instant::now())?;
        match attached {
            Attached::Now { session, resumed } => {
                return Ok((Seat { shared: shared.clone(), session, expiry, wake }, resumed));
            }
            Attached::After(mut gone) => drop(gone.changed().await),
        }
    }
}

fn will_message(will: LastWill, properties: Option<LastWillProperties>) -> Result<Message, Close> {
    let properties = properties.map(|given| PublishProperties {
        payload_format_indicator: given.payload_format_indicator,
        message_expiry_interval: given.message_expiry_interval,
        content_type: given.content_type,
        response_topic: given.response_topic,
        correlation_data: given.correlation_data,
        user_properties: given.user_properties,
        ..Default::default()
    });
    wire::message(&will.topic, will.message.to_vec().into(), will.qos, will.retain, properties)
}

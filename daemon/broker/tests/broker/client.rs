//! A blocking MQTT client that spells its own packets, so that it shares no code with the broker and can misbehave.

use std::collections::VecDeque;
use std::io::{BufReader, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

pub const PATIENCE: Duration = Duration::from_secs(60);
pub const RETAIN: u8 = 1;
pub const QOS1: u8 = 2;
pub const QOS2: u8 = 4;
pub const DUP: u8 = 8;

pub fn field(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    [&(bytes.as_ref().len() as u16).to_be_bytes(), bytes.as_ref()].concat()
}

pub fn frame(first_byte: u8, body: &[u8]) -> Vec<u8> {
    let (mut bytes, mut length) = (vec![first_byte], body.len());
    while length > 127 {
        bytes.push(length as u8 | 128);
        length >>= 7;
    }
    bytes.push(length as u8);
    bytes.extend_from_slice(body);
    bytes
}

/// A CONNECT packet.
#[derive(Clone)]
pub struct Hello {
    pub address: SocketAddr,
    pub level: u8,
    pub id: String,
    pub clean: bool,
    pub keep_alive_s: u16,
    pub login: Option<(String, String)>,
    pub will: Option<(String, String)>,
    pub will_properties: Vec<u8>,
    pub properties: Vec<u8>,
}

impl Hello {
    pub fn to(address: SocketAddr) -> Self {
        let (id, will_properties, properties) = Default::default();
        Self {
            address,
            level: 4,
            id,
            clean: true,
            keep_alive_s: 0,
            login: None,
            will: None,
            will_properties,
            properties,
        }
    }

    pub fn v5(self, properties: &[u8]) -> Self {
        Self { level: 5, properties: properties.into(), ..self }
    }

    pub fn id(self, id: &str) -> Self {
        Self { id: id.into(), ..self }
    }

    pub fn persistent(self, id: &str) -> Self {
        Self { clean: false, ..self.id(id) }
    }

    pub fn login(self, name: &str, password: &str) -> Self {
        Self { login: Some((name.into(), password.into())), ..self }
    }

    pub fn will(self, topic: &str, payload: &str) -> Self {
        Self { will: Some((topic.into(), payload.into())), ..self }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let flags =
            u8::from(self.clean) << 1 | u8::from(self.will.is_some()) << 2 | (u8::from(self.login.is_some()) * 0xc0);
        let mut body = field(if self.level == 3 { "MQIsdp" } else { "MQTT" });
        body.extend([self.level, flags]);
        body.extend(self.keep_alive_s.to_be_bytes());
        body.extend(properties(self.level, &self.properties));
        body.extend(field(&self.id));
        if let Some((topic, payload)) = &self.will {
            body.extend([properties(self.level, &self.will_properties), field(topic), field(payload)].concat());
        }
        if let Some((name, password)) = &self.login {
            body.extend([field(name), field(password)].concat());
        }
        frame(0x10, &body)
    }

    /// Opens the socket and sends nothing.
    pub fn dial(&self) -> Client {
        let socket = TcpStream::connect(self.address).unwrap();
        socket.set_nodelay(true).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.set_write_timeout(Some(PATIENCE)).unwrap();
        let socket = BufReader::with_capacity(1024, socket);
        Client { socket, level: self.level, inbox: VecDeque::new(), last_id: 0, resumed: false, acknowledges: true }
    }

    /// The error is the CONNACK's code.
    pub fn try_connect(&self) -> Result<Client, u8> {
        let mut client = self.dial();
        client.send(&self.bytes());
        let answer = client.expect(0x20);
        client.resumed = answer[0] == 1;
        if answer[1] == 0 { Ok(client) } else { Err(answer[1]) }
    }

    pub fn connect(&self) -> Client {
        self.try_connect().unwrap()
    }

    pub fn subscribed(&self, filter: &str) -> Client {
        let mut client = self.connect();
        assert_eq!(client.subscribe(filter, 1), 1, "{filter}");
        client
    }
}

fn properties(level: u8, bytes: &[u8]) -> Vec<u8> {
    if level == 5 { frame(0, bytes).split_off(1) } else { Vec::new() }
}

#[derive(Debug)]
pub struct Message {
    pub topic: String,
    pub payload: Vec<u8>,
    pub flags: u8,
    pub properties: Vec<u8>,
}

impl Message {
    pub fn text(&self) -> String {
        format!("{} {}", self.topic, String::from_utf8_lossy(&self.payload))
    }
}

pub struct Client {
    socket: BufReader<TcpStream>,
    level: u8,
    inbox: VecDeque<Message>,
    last_id: u16,
    pub resumed: bool,
    pub acknowledges: bool,
}

impl Client {
    /// A closed connection shows at the next read.
    pub fn send(&mut self, bytes: &[u8]) {
        let _ = self.socket.get_mut().write_all(bytes);
    }

    fn read(&mut self, count: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; count];
        let timed_out =
            |error: &std::io::Error| assert_ne!(error.kind(), ErrorKind::WouldBlock, "the broker is silent");
        self.socket.read_exact(&mut bytes).inspect_err(timed_out).ok().map(|()| bytes)
    }

    /// Reads one packet, and files and acknowledges it if it is a message. `None` if the connection has closed.
    fn packet(&mut self) -> Option<(u8, Vec<u8>)> {
        let (first_byte, mut length) = (self.read(1)?[0], 0);
        for shift in [0, 7, 14, 21] {
            let byte = self.read(1)?[0];
            length |= usize::from(byte & 127) << shift;
            if byte < 128 {
                break;
            }
        }
        let body = self.read(length)?;
        if first_byte >> 4 == 3 {
            let (topic, rest) = body[2..].split_at(usize::from(u16::from_be_bytes([body[0], body[1]])));
            let (id, rest) = rest.split_at(if first_byte & (QOS1 | QOS2) == 0 { 0 } else { 2 });
            let (properties, payload) =
                if self.level == 5 { rest[1..].split_at(rest[0].into()) } else { (&[][..], rest) };
            if !id.is_empty() && self.acknowledges {
                self.send(&frame(if first_byte & QOS1 == 0 { 0x50 } else { 0x40 }, id));
            }
            let topic = String::from_utf8(topic.into()).unwrap();
            self.inbox.push_back(Message {
                topic,
                payload: payload.into(),
                flags: first_byte & 15,
                properties: properties.into(),
            });
        }
        Some((first_byte, body))
    }

    /// The body of the next packet that is not a message.
    pub fn expect(&mut self, first_byte: u8) -> Vec<u8> {
        loop {
            let (got, body) = self.packet().expect("the connection is open");
            if got >> 4 != 3 {
                assert_eq!(got, first_byte, "{body:?}");
                return body;
            }
        }
    }

    pub fn message(&mut self) -> Message {
        while self.inbox.is_empty() {
            self.packet().expect("the connection is open");
        }
        self.inbox.pop_front().unwrap()
    }

    pub fn unread_messages(&self) -> usize {
        self.inbox.len()
    }

    pub fn ping(&mut self) {
        self.send(&[0xc0, 0]);
        self.expect(0xd0);
    }

    /// The few small messages that have been routed to this client. The first ping's answer may overtake them.
    pub fn received(&mut self) -> Vec<String> {
        self.ping();
        self.ping();
        self.inbox.drain(..).map(|message| message.text()).collect()
    }

    /// Reads until the broker closes the connection. Returns the code of its DISCONNECT, if it sent one.
    pub fn closed(&mut self) -> Option<u8> {
        std::iter::from_fn(|| self.packet())
            .filter(|(first_byte, _)| *first_byte == 0xe0)
            .last()
            .map(|(_, body)| body[0])
    }

    pub fn leave(mut self) {
        self.send(&[0xe0, 0]);
        self.closed();
    }

    fn next_id(&mut self) -> Vec<u8> {
        self.last_id = self.last_id % u16::MAX + 1;
        self.last_id.to_be_bytes().into()
    }

    /// Returns the SUBACK's code.
    pub fn subscribe(&mut self, filter: &str, options: u8) -> u8 {
        let body = [self.next_id(), properties(self.level, &[]), field(filter), vec![options]].concat();
        self.send(&frame(0x82, &body));
        self.expect(0x90).pop().unwrap()
    }

    pub fn unsubscribe(&mut self, filter: &str) {
        let body = [self.next_id(), properties(self.level, &[]), field(filter)].concat();
        self.send(&frame(0xa2, &body));
        self.expect(0xb0);
    }

    pub fn encode(&mut self, flags: u8, topic: &str, with: &[u8], payload: impl AsRef<[u8]>) -> Vec<u8> {
        let id = if flags & (QOS1 | QOS2) == 0 { Vec::new() } else { self.next_id() };
        frame(0x30 | flags, &[&field(topic), &id, &properties(self.level, with), payload.as_ref()].concat())
    }

    /// Publishes at QoS 1, and returns the PUBACK's code.
    pub fn publish_with(&mut self, flags: u8, topic: &str, with: &[u8], payload: impl AsRef<[u8]>) -> u8 {
        let bytes = self.encode(flags | QOS1, topic, with, payload);
        self.send(&bytes);
        self.expect(0x40).get(2).copied().unwrap_or(0)
    }

    pub fn publish(&mut self, topic: &str, payload: impl AsRef<[u8]>) -> u8 {
        self.publish_with(0, topic, &[], payload)
    }

    pub fn retain(&mut self, topic: &str, payload: impl AsRef<[u8]>) -> u8 {
        self.publish_with(RETAIN, topic, &[], payload)
    }
}

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::Value;
use tokio_tungstenite::tungstenite::WebSocket;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::Role;

pub type Socket = WebSocket<TcpStream>;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// With its query.
    pub target: String,
    pub path: String,
    pub query: BTreeMap<String, String>,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

impl Request {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    pub fn parameter(&self, name: &str) -> &str {
        self.query.get(name).map_or("", String::as_str)
    }

    /// Sorted and decoded.
    pub fn query_text(&self) -> String {
        self.query.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(" ")
    }
}

#[derive(Clone, Default)]
pub struct Response {
    status: u16,
    headers: String,
    body: Vec<u8>,
    hangs_after: Option<usize>,
    talk: Option<Arc<dyn Fn(Socket) + Send + Sync>>,
}

impl Response {
    pub fn ok(body: impl ToString) -> Self {
        Self::status(200, body)
    }

    pub fn status(status: u16, body: impl ToString) -> Self {
        Self { status, ..Self::bytes(body.to_string().into()) }
    }

    pub fn bytes(body: Vec<u8>) -> Self {
        Self { status: 200, body, ..Self::default() }
    }

    pub fn not_found() -> Self {
        Self::status(404, "Not Found")
    }

    /// Hands the connection over to `talk`.
    pub fn websocket(request: &Request, talk: impl Fn(Socket) + Send + Sync + 'static) -> Self {
        let accept = derive_accept_key(request.headers["sec-websocket-key"].as_bytes());
        let upgrade = Self { status: 101, talk: Some(Arc::new(talk)), ..Self::default() };
        upgrade.with("Connection", "Upgrade").with("Upgrade", "websocket").with("Sec-WebSocket-Accept", &accept)
    }

    pub fn with(self, name: &str, value: &str) -> Self {
        Self { headers: format!("{}{name}: {value}\r\n", self.headers), ..self }
    }

    pub fn hanging_after(self, bytes: usize) -> Self {
        Self { hangs_after: Some(bytes), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Serving,
    /// It takes requests, and neither obeys nor answers.
    Silent,
    /// It hangs up on everybody.
    Down,
}

struct State {
    condition: Condition,
    answer: Box<dyn Fn(&Request) -> Response + Send>,
    answered: Vec<Request>,
}

/// An HTTP/1.1 server on loopback that keeps connections open.
pub struct Server {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub fn start(answer: impl Fn(&Request) -> Response + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = State { condition: Condition::Serving, answer: Box::new(answer), answered: Vec::new() };
        let state = Arc::new(Mutex::new(state));
        let shared = state.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = shared.clone();
                thread::spawn(move || serve(&stream, &state));
            }
        });
        Self { url, state }
    }

    pub fn always(response: Response) -> Self {
        Self::start(move |_| response.clone())
    }

    pub fn change(&self, answer: impl Fn(&Request) -> Response + Send + 'static) {
        self.state.lock().unwrap().answer = Box::new(answer);
    }

    pub fn answer(&self, response: Response) {
        self.change(move |_| response.clone());
    }

    pub fn set(&self, condition: Condition) {
        self.state.lock().unwrap().condition = condition;
    }

    /// Those that it has answered since the last call.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.state.lock().unwrap().answered)
    }

    /// The table of a forecast whose source it is.
    pub fn table(&self, table: &str, source: &str, more: &str) -> String {
        format!("[{table}]\nsource = '{source}'\nurl = '{}'\n{more}", self.url)
    }

    /// The table of a connection to it.
    pub fn connection(&self, name: &str) -> String {
        format!("[connections.{name}]\nkind = 'http'\nurl = '{}'\n", self.url)
    }
}

fn serve(mut stream: &TcpStream, state: &Mutex<State>) -> Option<()> {
    stream.set_nodelay(true).ok()?;
    let mut reader = BufReader::new(stream);
    loop {
        let (request, mut state) = (read(&mut reader)?, state.lock().unwrap());
        let Response { status, headers, body, hangs_after, talk } = match state.condition {
            Condition::Serving => (state.answer)(&request),
            Condition::Silent => continue,
            Condition::Down => return None,
        };
        state.answered.push(request);
        drop(state);
        let head = format!("HTTP/1.1 {status} X\r\nContent-Length: {}\r\n{headers}\r\n", body.len());
        let whole = [head.into_bytes(), body].concat();
        stream.write_all(&whole[..hangs_after.unwrap_or(whole.len())]).ok()?;
        if let Some(talk) = talk {
            talk(Socket::from_raw_socket(stream.try_clone().ok()?, Role::Server, None));
            return None;
        }
    }
}

fn read(reader: &mut impl BufRead) -> Option<Request> {
    let head: Vec<String> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut words = head.first()?.split(' ').map(str::to_owned);
    let (method, target) = (words.next()?, words.next()?);
    let pairs = head[1..].iter().filter_map(|line| line.split_once(": "));
    let headers: BTreeMap<_, _> = pairs.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    let (length, mut body) =
        (headers.get("content-length").map_or(Some(0), |length| length.parse().ok())?, String::new());
    reader.by_ref().take(length).read_to_string(&mut body).ok()?;
    let (path, query) = target.split_once('?').unwrap_or((&target, ""));
    let (path, query) = (path.to_owned(), url::form_urlencoded::parse(query.as_bytes()).into_owned().collect());
    Some(Request { method, target, path, query, headers, body })
}

//! An OCPP 1.6J and 2.0.1 central system. It admits chargers, acknowledges and passes on what they report, and carries
//! the drivers' calls.
//!
//! Messages stay JSON values, because real chargers break the schemas and must be served all the same.

mod answers;
mod login;
mod session;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use mahas_protocol::Invalid;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};

use self::login::{Arrival, Refusal};
use self::session::Session;
use crate::{Allowance, Failure, Port, Request, Secret, Transport, secret};

const MOST_CHARGERS: usize = 64;
/// OCPP's own limit.
const LONGEST_ID: usize = 48;
const MOST_HANDSHAKES: usize = 64;
/// New connections, as a burst and then each second. It also bounds the guessing of passwords.
const MOST_ARRIVALS: (u32, u32) = (100, 5);
/// Calls that wait for one charger.
const MOST_WAITING: usize = 32;
/// Accepting fails when files run out, which may pass.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// # ocpp
///
/// A central system for OCPP 1.6J and 2.0.1, without TLS. Give the charger `ws://<this machine>:<port>/`, its identity
/// and its password; if it has no field for one, add `<password>/` to the address. A message may have 256 KiB, a
/// charger is read at 20 a second, and it is offline after 25 s of silence.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "OcppConnection")]
pub(crate) struct Settings {
    /// Such as `0.0.0.0:8887`.
    pub listen: SocketAddr,
    /// Up to 64, by identity.
    chargers: BTreeMap<String, Charger>,
}

/// # A charger's login
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "OcppLogin")]
struct Charger {
    /// Required, here or in a file.
    #[schemars(with = "Option<String>")]
    password: Option<Secret>,
    /// A file that holds it.
    password_file: Option<PathBuf>,
    /// The cards that may charge. Without the list, any may.
    #[schemars(with = "Option<Vec<String>>")]
    id_tags: Option<Vec<Secret>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
enum Version {
    #[serde(rename = "ocpp1.6")]
    V16,
    #[serde(rename = "ocpp2.0.1")]
    V201,
}

impl Settings {
    pub fn charger_ids(&self) -> Vec<String> {
        self.chargers.keys().cloned().collect()
    }
}

impl Transport for Settings {
    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless(self.listen.port() != 0, "listen", "chargers need a fixed port, such as 8887")?;
        let problem =
            format_args!("list 1 to {MOST_CHARGERS} chargers, as in chargers.garage = {{ password = \"…\" }}");
        Invalid::unless((1..=MOST_CHARGERS).contains(&self.chargers.len()), "chargers", problem)?;
        self.chargers
            .iter()
            .try_for_each(|(id, charger)| charger.check(id).map_err(|fault| fault.under(&["chargers", id])))
    }

    fn load(&mut self, dir: &Path) -> Result<(), Invalid> {
        self.chargers.iter_mut().try_for_each(|(id, Charger { password, password_file, .. })| {
            secret::load("password", password, password_file, dir).map_err(|fault| fault.under(&["chargers", id]))
        })
    }

    fn has_peer(&self, name: &str) -> bool {
        self.chargers.contains_key(name)
    }

    async fn run(self, port: Port) {
        let settings = Arc::new(self);
        let listening = || async {
            let listener = TcpListener::bind(settings.listen).await;
            let listener = listener.map_err(|error| format!("cannot listen on {}: {error}", settings.listen))?;
            serve(listener, &settings, &port).await
        };
        port.reconnecting(listening).await;
    }
}

impl Charger {
    fn check(&self, id: &str) -> Result<(), Invalid> {
        let is_plain = id.chars().all(|c| c.is_ascii_alphanumeric() || "-_.*=:@".contains(c));
        let problem = format_args!("a charger's id has up to {LONGEST_ID} letters, digits and -_.*=:@");
        Invalid::unless(is_plain && (1..=LONGEST_ID).contains(&id.len()), "", problem)?;
        let is_given = secret::is_given("password", &self.password, &self.password_file)?;
        let is_empty = self.password.as_ref().is_some_and(|password| password.expose().is_empty());
        Invalid::unless(is_given && !is_empty, "", "each charger needs a password or a password_file")
    }
}

enum Seat {
    Taken {
        requests: mpsc::Sender<Request>,
        task: AbortHandle,
    },
    /// With the cause.
    Empty(String),
}

struct Central<'a> {
    settings: &'a Arc<Settings>,
    port: &'a Port,
    seats: BTreeMap<String, Seat>,
    /// Each ends with its charger's id and the cause.
    sessions: JoinSet<(String, String)>,
    /// Strangers may knock without end, so only so much of it is logged.
    complaints: Allowance,
}

async fn serve(listener: TcpListener, settings: &Arc<Settings>, port: &Port) -> Result<Infallible, String> {
    let absent = |id: &String| Seat::Empty(format!("it has not connected to ws://…:{}/{id}", settings.listen.port()));
    let seats = settings.chargers.keys().map(|id| (id.clone(), absent(id))).collect();
    let mut central = Central { settings, port, seats, sessions: JoinSet::new(), complaints: Allowance::new(10, 0) };
    let (mut handshakes, mut arrivals) = (JoinSet::new(), Allowance::new(MOST_ARRIVALS.0, MOST_ARRIVALS.1));
    port.online();
    loop {
        tokio::select! {
            request = port.next() => central.pass_on(request),
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) if handshakes.len() < MOST_HANDSHAKES && arrivals.take(Instant::now()) => {
                    handshakes.spawn(login::admit(stream, settings.clone()));
                }
                Ok(_) => {}
                Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
            },
            Some(outcome) = handshakes.join_next() => match outcome {
                Ok(Ok(arrival)) => central.seat(arrival),
                Ok(Err(Some(refusal))) => central.note_refusal(refusal),
                Ok(Err(None)) | Err(_) => {}
            },
            Some(outcome) = central.sessions.join_next_with_id() => {
                if let Ok((task, (id, cause))) = outcome {
                    central.vacate(task, &id, cause);
                }
            }
        }
    }
}

impl Central<'_> {
    fn pass_on(&self, request: Request) {
        let (request, cause) = match self.seats.get(&request.address) {
            Some(Seat::Taken { requests, .. }) => match requests.try_send(request) {
                Ok(()) => return,
                Err(unsent) => (unsent.into_inner(), "it does not keep up"),
            },
            Some(Seat::Empty(cause)) => (request, cause.as_str()),
            None => (request, "the connection does not list this charger"),
        };
        request.reply(Err(Failure::Unreachable(cause.into())));
    }

    /// A charger that lost its network comes back before its old connection is known to be dead.
    fn seat(&mut self, arrival: Arrival) {
        let (id, (requests, waiting)) = (arrival.id.clone(), mpsc::channel(MOST_WAITING));
        log::info!("charger {id} has connected");
        let charger = self.settings.chargers[&id].clone();
        let task = self.sessions.spawn(Session::new(arrival, charger, self.port.clone()).run(waiting));
        if let Some(Seat::Taken { task, .. }) = self.seats.insert(id, Seat::Taken { requests, task }) {
            task.abort();
        }
    }

    fn vacate(&mut self, ended: tokio::task::Id, id: &str, cause: String) {
        if matches!(&self.seats[id], Seat::Taken { task, .. } if task.id() == ended) {
            log::warn!("charger {id} is gone: {cause}");
            self.port.event(id, &json!({ "gone": cause }));
            self.seats.insert(id.into(), Seat::Empty(cause));
        }
    }

    fn note_refusal(&mut self, Refusal { id, cause }: Refusal) {
        match id.as_ref().and_then(|id| self.seats.get_mut(id)).zip(id.as_ref()) {
            Some((Seat::Empty(known), id)) if *known != cause => {
                log::warn!("charger {id} is turned away: {cause}");
                *known = cause;
            }
            Some((Seat::Empty(_), _)) => {}
            _ if self.complaints.take(Instant::now()) => log::warn!("a charger is turned away: {cause}"),
            _ => {}
        }
    }
}

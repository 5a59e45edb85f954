//! Accepting connections, without letting those that never log in keep out those that would.
//!
//! rumqttd's listeners take one MQTT version each, cannot set `TCP_NODELAY` or be stopped, and lock up for good when a
//! refused client tries again.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot, watch};
use tokio::task::JoinSet;
use tokio::time::{self, Instant};
use tokio_rustls::TlsAcceptor;

use crate::broker::Shared;
use crate::handshake::{self, Admitted, Origin};
use crate::wire::Stream;
use crate::{Error, connection};

/// Room for every agent's client to connect at the same moment.
const BACKLOG: u32 = 2048;
/// However crowded the lobby, a connection has this long to log in.
const GRACE: Duration = Duration::from_secs(1);
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub(crate) enum Port {
    Plain,
    /// A reload renews the certificate.
    Tls(watch::Receiver<TlsAcceptor>),
    Own,
}

pub(crate) struct Listener {
    socket: TcpListener,
    port: Port,
    pub address: SocketAddr,
}

impl Listener {
    pub fn bind(address: SocketAddr, port: Port) -> Result<Self, Error> {
        let bind = || -> io::Result<Self> {
            let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
            socket.set_reuseaddr(true)?;
            // Connections inherit this. It ends dead ones that asked for no MQTT keep-alive.
            socket.set_keepalive(true)?;
            socket.bind(address)?;
            let socket = socket.listen(BACKLOG)?;
            Ok(Self { address: socket.local_addr()?, socket, port })
        };
        bind().map_err(|cause| Error::Bind { address, cause })
    }

    /// Accepts until `stop` changes, then waits for its connections to end. Dropping it ends them at once.
    pub async fn run(self, shared: Arc<Shared>, mut stop: watch::Receiver<()>) {
        let mut connections = JoinSet::new();
        tokio::select! {
            () = self.accept(&shared, &mut connections) => {}
            _ = stop.changed() => {}
        }
        drop(self);
        while connections.join_next().await.is_some() {}
    }

    async fn accept(&self, shared: &Arc<Shared>, connections: &mut JoinSet<()>) {
        let mut lobby = Lobby::new(shared.bounds.max_pending_logins);
        loop {
            let accepted = tokio::select! {
                accepted = self.socket.accept() => accepted,
                Some(_) = connections.join_next() => continue,
            };
            match accepted {
                Ok((stream, peer)) => {
                    let origin = Origin { peer: peer.ip().to_canonical(), own_port: matches!(self.port, Port::Own) };
                    let place = lobby.enter(shared).await;
                    connections.spawn(attend(shared.clone(), stream, self.port.clone(), origin, place));
                }
                Err(cause) => {
                    shared.complaints.warn("", "cannot accept a connection", format_args!("{cause}"));
                    time::sleep(ACCEPT_RETRY).await;
                }
            }
        }
    }
}

async fn attend(shared: Arc<Shared>, stream: TcpStream, port: Port, origin: Origin, mut place: Place) {
    // Boxed, so that the space for a handshake is given back afterwards.
    let greeting = Box::pin(time::timeout(shared.bounds.login_timeout(), greet(&shared, stream, port, origin)));
    let admitted = tokio::select! {
        biased;
        greeted = greeting => greeted.unwrap_or_else(|_| {
            let problem = "closed a connection that did not log in within login_timeout_s";
            shared.complaints.warn("", problem, format_args!("from {}", origin.peer));
            None
        }),
        _ = &mut place.evicted => None,
    };
    drop(place);
    if let Some(admitted) = admitted {
        connection::serve(admitted).await;
    }
}

async fn greet(shared: &Arc<Shared>, stream: TcpStream, port: Port, origin: Origin) -> Option<Box<Admitted>> {
    stream.set_nodelay(true).ok()?;
    let stream: Box<dyn Stream> = match port {
        Port::Plain | Port::Own => Box::new(stream),
        Port::Tls(acceptor) => {
            let acceptor = acceptor.borrow().clone();
            let complain = |cause: &io::Error| {
                shared.complaints.warn("", "a TLS handshake failed", format_args!("from {}: {cause}", origin.peer));
            };
            Box::new(acceptor.accept(stream).await.inspect_err(complain).ok()?)
        }
    };
    handshake::admit(shared, stream, origin).await.map(Box::new)
}

/// The connections that have not logged in yet, oldest first.
struct Lobby {
    places: Arc<Semaphore>,
    waiting: VecDeque<(Instant, oneshot::Sender<()>)>,
}

struct Place {
    evicted: oneshot::Receiver<()>,
    _permit: OwnedSemaphorePermit,
}

impl Lobby {
    fn new(places: usize) -> Self {
        Self { places: Arc::new(Semaphore::new(places.min(Semaphore::MAX_PERMITS))), waiting: VecDeque::new() }
    }

    /// When the lobby is full, waits for a place or until the oldest has had its grace and must give way.
    async fn enter(&mut self, shared: &Shared) -> Place {
        self.waiting.retain(|(_, evict)| !evict.is_closed());
        let mut acquire = Box::pin(self.places.clone().acquire_owned());
        let oldest = self.waiting.front().map_or_else(Instant::now, |(since, _)| *since);
        let permit = match time::timeout_at(oldest + GRACE, &mut acquire).await {
            Ok(permit) => permit,
            Err(_) => {
                self.waiting.pop_front();
                let problem = "closed the oldest connection that had not logged in";
                shared.complaints.warn("", problem, format_args!("max_pending_logins is reached"));
                acquire.await
            }
        };
        let (evict, evicted) = oneshot::channel();
        self.waiting.push_back((Instant::now(), evict));
        Place { evicted, _permit: permit.expect("the lobby is never closed") }
    }
}

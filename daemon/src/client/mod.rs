//! Runs a [`Node`] against a real broker.
//!
//! Each node is a task with an MQTT connection and a will of its own. One that panics ends alone.

mod connection;
mod endpoint;
mod session;
mod socket;
mod transport;
mod worker;

use std::any::Any;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use mahas_protocol::{Message, Node};
use mahas_store::Store;
use mahas_transports::Connection;
use tokio::sync::{Barrier, Notify, mpsc, oneshot, watch};

use crate::Clock;
pub(crate) use connection::LONGEST_PAUSE;
pub use endpoint::Endpoint;
use session::Session;
pub(crate) use worker::{Lane, Worker};

const MOST_WAITING_REQUESTS: usize = 256;
const STOP_PATIENCE: Duration = Duration::from_secs(4);

/// The journal's `AGENT` for a node, such as `living` for `driver/living`.
pub(crate) fn agent_of(node: &str) -> &str {
    node.rsplit('/').next().unwrap_or_default()
}

/// What a node runs on.
#[derive(Clone)]
pub struct Setup {
    pub endpoint: Endpoint,
    pub clock: Clock,
    /// Without one, the node starts with no memory and what it saves is dropped.
    pub store: Option<Store>,
    /// Drops whatever the node would send to a device.
    pub(crate) dry_run: bool,
    /// Added to the client id of a node that must not displace its namesake in another process.
    pub(crate) id_suffix: String,
    /// Shared by nodes that start together, so that all subscribe before any speaks.
    pub(crate) gate: Option<Arc<Barrier>>,
    /// Rung whenever a client connects, loses its connection or ends.
    pub(crate) bell: Arc<Notify>,
    /// Without one, the node gets a thread to itself.
    pub(crate) worker: Option<Worker>,
}

impl Setup {
    pub fn new(endpoint: Endpoint, clock: Clock) -> Self {
        Self {
            endpoint,
            clock,
            store: None,
            dry_run: false,
            id_suffix: String::new(),
            gate: None,
            bell: Arc::default(),
            worker: None,
        }
    }
}

/// Starts the node. It connects, and reconnects, by itself.
pub fn spawn(node: Box<dyn Node>, setup: &Setup) -> io::Result<Client> {
    start(node.name(), setup, async move |setup, pulse, requested, stopped| {
        Session::new(node, setup, pulse).run(requested, stopped).await;
    })
}

/// Starts the transport of `[connections.<name>]`.
pub(crate) fn spawn_transport(name: &str, connection: Connection, setup: &Setup) -> io::Result<Client> {
    let own_name = name.to_owned();
    start(format!("connection/{name}"), setup, async move |setup, pulse, _, stopped| {
        transport::serve(own_name, connection, setup, pulse, stopped).await;
    })
}

fn start(
    name: String,
    setup: &Setup,
    work: impl AsyncFnOnce(Setup, Arc<Pulse>, mpsc::Receiver<Request>, oneshot::Receiver<Ending>) + Send + 'static,
) -> io::Result<Client> {
    let worker = setup.worker.clone().map_or_else(|| Worker::start(&name), Ok)?;
    let pulse =
        Arc::new(Pulse { phase: watch::Sender::new(Phase::Away), call: Mutex::default(), bell: setup.bell.clone() });
    let ((requests, requested), (stop, stopped)) = (mpsc::channel(MOST_WAITING_REQUESTS), oneshot::channel());
    let (setup, end) = (setup.clone(), EndOnDrop(pulse.clone()));
    worker.spawn(move || async move {
        work(setup, end.0.clone(), requested, stopped).await;
        drop(end);
    })?;
    Ok(Client { name, handle: Handle { pulse, requests }, stop: Some(stop) })
}

/// Also after a panic, which the panic hook has logged. The closing socket then makes the broker publish the will.
struct EndOnDrop(Arc<Pulse>);

impl Drop for EndOnDrop {
    fn drop(&mut self) {
        self.0.call().began = None;
        self.0.enter(Phase::Ended);
    }
}

/// How a node leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// [`Node::on_stop`], and then its will.
    Stop,
    /// [`Node::on_handover`], and no will: a successor follows.
    Handover,
}

/// A running node. Dropping this cuts its connection, as a crash would.
pub struct Client {
    name: String,
    handle: Handle,
    stop: Option<oneshot::Sender<Ending>>,
}

impl Client {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// Asks the node to end at once. The future waits, for a few seconds at most, until the broker has its last words.
    pub fn stop(mut self, ending: Ending) -> impl Future<Output = ()> + Send + use<> {
        let _ = self.stop.take().map(|stop| stop.send(ending));
        let give_up = tokio::time::Instant::now() + STOP_PATIENCE;
        async move {
            let mut phase = self.handle.pulse.phase.subscribe();
            if tokio::time::timeout_at(give_up, phase.wait_for(|&phase| phase == Phase::Ended)).await.is_err() {
                log::warn!("{} did not stop in time", self.name);
            }
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.handle.pulse.call().disowned = true;
    }
}

/// Watches a client, and speaks through its connection.
#[derive(Clone)]
pub struct Handle {
    pulse: Arc<Pulse>,
    requests: mpsc::Sender<Request>,
}

impl Handle {
    /// Subscribed, and what the node said on connecting has been sent.
    pub fn is_connected(&self) -> bool {
        *self.pulse.phase.borrow() == Phase::Connected
    }

    /// Waits until [`Self::is_connected`]; false if the node ends first.
    pub async fn connected(&self) -> bool {
        let mut phase = self.pulse.phase.subscribe();
        phase.wait_for(|&phase| phase != Phase::Away).await.is_ok_and(|phase| *phase == Phase::Connected)
    }

    /// False if the client is not connected, or too far behind.
    pub fn publish(&self, message: Message) -> bool {
        self.is_connected() && self.requests.try_send(Request::Publish(Box::new(message))).is_ok()
    }

    /// Hands a value to [`Node::on_job`].
    pub(crate) fn tell(&self, news: impl Any + Send) -> bool {
        self.requests.try_send(Request::Tell(Box::new(news))).is_ok()
    }

    pub(crate) fn has_ended(&self) -> bool {
        *self.pulse.phase.borrow() == Phase::Ended
    }

    /// How long the node has been inside its present call.
    pub(crate) fn busy_for(&self) -> Duration {
        self.pulse.call().began.map_or(Duration::ZERO, |began| began.elapsed())
    }
}

enum Request {
    /// Boxed, since each node's channel starts with room for 32.
    Publish(Box<Message>),
    Tell(Box<dyn Any + Send>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Away,
    Connected,
    Ended,
}

/// What can be seen of a node's task from outside.
struct Pulse {
    phase: watch::Sender<Phase>,
    call: Mutex<Call>,
    bell: Arc<Notify>,
}

#[derive(Default)]
struct Call {
    began: Option<Instant>,
    /// Nobody holds the client any more. A node that wakes from a hang must not act beside its successor.
    disowned: bool,
}

impl Pulse {
    fn enter(&self, next: Phase) {
        if self.phase.send_if_modified(|phase| std::mem::replace(phase, next) != next) {
            self.bell.notify_one();
        }
    }

    fn call(&self) -> MutexGuard<'_, Call> {
        self.call.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

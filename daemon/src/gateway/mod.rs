//! The running daemon: store, broker, web server and a client for each node, under one supervisor.

mod claim;
mod daemon_node;
mod discovery;
mod embedded;
mod phrases;
mod running;
mod supervisor;
mod web;

use std::net::SocketAddr;
use std::time::Duration;

use mahas_forecast::Network;
use mahas_web::setup::{Refusal, RefusalCause, Request};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinHandle;

use crate::client::{Endpoint, Setup};
use crate::{Blueprint, Clock, Config};
pub(crate) use discovery::Search;
use supervisor::{Order, Supervisor};

/// What the configuration file does not say.
pub struct Options {
    pub clock: Clock,
    pub network: Network,
    /// Decide and explain, but switch nothing.
    pub dry_run: bool,
    /// They run beside the configured nodes, or in place of one with the same name.
    pub extra_nodes: Vec<Blueprint>,
    /// For the web page of the demo.
    pub buttons: Vec<mahas_web::Button>,
    /// A node that spends this long on one message is taken to hang.
    pub hang_after: Duration,
    /// Run only these, with no broker or web server.
    pub parts: Option<Parts>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            clock: Clock::real(),
            network: Network::Online,
            dry_run: false,
            extra_nodes: Vec::new(),
            buttons: Vec::new(),
            hang_after: Duration::from_secs(10),
            parts: None,
        }
    }
}

/// What the page needs to edit the configuration.
#[derive(Default)]
pub(crate) struct Editing {
    pub requests: Option<mpsc::Sender<Request>>,
    /// It stands in for the page's password during the first run.
    pub code: Option<String>,
}

/// Some nodes of a gateway that runs elsewhere.
pub struct Parts {
    /// Such as `driver/living`.
    pub names: Vec<String>,
    pub endpoint: Endpoint,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Health {
    /// Every node is connected and subscribed.
    pub is_ready: bool,
    /// False when restarting the process is the best hope: the control loop has stopped, and not for lack of an
    /// outside broker.
    pub is_alive: bool,
    /// One line for people.
    pub summary: String,
}

/// Dropping it stops the gateway in the background; [`Gateway::stop`] waits for that.
pub struct Gateway {
    setup: Setup,
    broker_address: Option<SocketAddr>,
    web_address: Option<SocketAddr>,
    health: watch::Receiver<Health>,
    orders: mpsc::Sender<Order>,
    supervisor: JoinHandle<anyhow::Result<()>>,
}

impl Gateway {
    /// Returns once the state is locked and the ports are bound. The rest goes on in a task of the current runtime.
    pub async fn start(config: Config, options: Options) -> anyhow::Result<Self> {
        Self::start_editable(config, options, Editing::default()).await
    }

    pub(crate) async fn start_editable(config: Config, options: Options, editing: Editing) -> anyhow::Result<Self> {
        allow_many_files();
        let supervisor = Supervisor::new(config, options, editing).await?;
        let (orders, ordered) = mpsc::channel(1);
        Ok(Self {
            setup: Setup::new(supervisor.endpoint().clone(), supervisor.clock()),
            broker_address: supervisor.broker_address(),
            web_address: supervisor.web_address(),
            health: supervisor.health(),
            orders,
            supervisor: tokio::spawn(supervisor.run(ordered)),
        })
    }

    /// For running further nodes on this gateway's broker and clock, with an owner's rights.
    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    /// Where the embedded broker listens.
    pub fn broker_address(&self) -> Option<SocketAddr> {
        self.broker_address
    }

    pub fn web_address(&self) -> Option<SocketAddr> {
        self.web_address
    }

    /// It closes when the gateway ends.
    pub fn health(&self) -> watch::Receiver<Health> {
        self.health.clone()
    }

    /// Waits until every node is subscribed. False if the gateway fails first; [`Gateway::stop`] then says why.
    pub async fn ready(&self) -> bool {
        self.health().wait_for(|health| health.is_ready).await.is_ok()
    }

    /// Resolves if the gateway ends by itself; [`Gateway::stop`] then says why.
    pub async fn failed(&self) {
        self.orders.closed().await;
    }

    /// Changes to a configuration that was read again, or keeps the present one and raises an alarm.
    pub async fn reload(&self, config: Result<Config, crate::ConfigError>) -> anyhow::Result<()> {
        self.order(|done| Order::Reload(Box::new(config), done)).await?
    }

    /// As [`Self::reload`], but it also moves to another broker, and a refusal raises no alarm.
    pub(crate) async fn apply(&self, config: Config) -> Result<(), Refusal> {
        self.order(|done| Order::Apply(Box::new(config), done)).await?
    }

    /// Starts to look for devices, or goes on for a while longer.
    pub(crate) async fn search(&self) -> Result<Search, Refusal> {
        self.order(Order::Search).await
    }

    /// As [`Self::setup`], also after a move to another broker.
    pub(crate) async fn present_setup(&self) -> Result<Setup, Refusal> {
        self.order(Order::TellSetup).await
    }

    async fn order<T>(&self, order: impl FnOnce(oneshot::Sender<T>) -> Order) -> Result<T, Refusal> {
        let (done, outcome) = oneshot::channel();
        let _ = self.orders.send(order(done)).await;
        outcome.await.map_err(|_| Refusal::new(RefusalCause::Busy, "the gateway has stopped"))
    }

    /// Stops the agents, lets the drivers apply their fallbacks, writes the store and closes the broker.
    pub async fn stop(self) -> anyhow::Result<()> {
        drop(self.orders);
        self.supervisor.await?
    }
}

/// Each node takes two descriptors, and the usual soft limit is 1024.
fn allow_many_files() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(65_536);
    if limit.current.is_some_and(|current| current < wanted) {
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
    }
}

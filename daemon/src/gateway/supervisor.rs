//! The task that owns everything that runs, from start to stop.

mod change;

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::bail;
use mahas_protocol::device::Flow;
use mahas_protocol::{Alarm, AlarmKind, Phrased};
use mahas_store::Store;
use mahas_web::setup::Refusal;
use tokio::sync::{mpsc, oneshot, watch};

use super::daemon_node::{self, Board, DaemonNode};
use super::discovery::Search;
use super::embedded::Embedded;
use super::phrases::GatewayAlert;
use super::running::{Changes, RunningNodes};
use super::web::Web;
use super::{Editing, Health, Options, claim};
use crate::blueprint::Stage;
use crate::client::{Endpoint, Setup};
use crate::config::{Connections, Lineup};
use crate::{Blueprint, Clock, Config, ConfigError};

const RESOURCE: &str = "agent/grid";
/// What it has fetched and learned holds whether or not relays move.
const FORECASTS: &str = "agent/forecast";
/// In the state folder. A dry run may run beside a real gateway, and leaves no trace in its store.
const DRY_RUN_FOLDER: &str = "dry-run";
/// After the page last asked for devices.
const SEARCH_TIME: Duration = Duration::from_secs(60);
const ROUND: Duration = Duration::from_secs(1);
/// Nodes connect in flurries. Looking at all of them after each would hold up the broker, whose thread this is.
const GATHERING: Duration = Duration::from_millis(20);
/// Shorter breaks in a connection raise no alarm.
const BRIEF_OUTAGE: Duration = Duration::from_secs(10);
/// Beyond two missed requests, before the resource agent's silence counts as a stall.
const REQUEST_SLACK: Duration = Duration::from_secs(5);

pub enum Order {
    Reload(Box<Result<Config, ConfigError>>, oneshot::Sender<anyhow::Result<()>>),
    Apply(Box<Config>, oneshot::Sender<Result<(), Refusal>>),
    Search(oneshot::Sender<Search>),
    TellSetup(oneshot::Sender<Setup>),
}

pub struct Supervisor {
    /// As it was at the start, for the keys that need a restart.
    first_config: Config,
    config: Config,
    /// With their secrets, as they were when `config` was adopted.
    connections: Connections,
    options: Options,
    setup: Setup,
    instance: String,
    embedded: Option<Embedded>,
    /// No other gateway runs on the broker.
    is_alone: bool,
    web: Option<Web>,
    search: Search,
    searching_until: Option<Instant>,
    running: RunningNodes,
    board: Board,
    health: watch::Sender<Health>,
    reload_alarm: Option<Phrased<Alarm>>,
    /// Since when some node has had no connection.
    outage: Option<Instant>,
    /// The last time that the resource agent could not be expected to have been heard.
    excused: Instant,
}

impl Supervisor {
    pub async fn new(config: Config, options: Options, editing: Editing) -> anyhow::Result<Self> {
        let connections = check(&config, &options)?;
        let state_dir = config.state_dir()?;
        let (mut own_stores, mut embedded, mut web) = (BTreeMap::new(), None, None);
        let mut setup;
        if let Some(parts) = &options.parts {
            for name in &parts.names {
                own_stores.insert(name.clone(), Store::open(state_dir.join(name))?);
            }
            setup = Setup::new(parts.endpoint.clone(), options.clock);
        } else {
            let store = Store::open(if options.dry_run { state_dir.join(DRY_RUN_FOLDER) } else { state_dir.clone() })?;
            if let Some(broker) = config.broker() {
                let started = Embedded::start(broker, store.clone()).await;
                embedded = Some(started.map_err(|error| config.broker_fault(&error))?);
            }
            let started = Web::start(&config, &options, editing, &store).await;
            web = Some(started.map_err(|error| config.fault(&["web"], error))?);
            let endpoint = embedded.as_ref().map_or_else(|| config.endpoint(), |embedded| Ok(embedded.endpoint()))?;
            setup = Setup { store: Some(store), ..Setup::new(endpoint, options.clock) };
        }
        setup.dry_run = options.dry_run;
        let instance = format!("{:016x}", fastrand::u64(..));
        let summary = format!("waiting for the broker {}", setup.endpoint);
        Ok(Self {
            running: RunningNodes::new(setup.clone(), own_stores, instance.clone(), options.hang_after),
            health: watch::Sender::new(Health { is_ready: false, is_alive: true, summary }),
            is_alone: embedded.is_some() || options.parts.is_some(),
            first_config: config.clone(),
            config,
            connections,
            options,
            setup,
            instance,
            embedded,
            web,
            search: Search::default(),
            searching_until: None,
            board: Board::default(),
            reload_alarm: None,
            outage: None,
            excused: Instant::now(),
        })
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.setup.endpoint
    }

    pub fn clock(&self) -> Clock {
        self.setup.clock
    }

    pub fn broker_address(&self) -> Option<SocketAddr> {
        self.embedded.as_ref()?.broker.address()
    }

    pub fn web_address(&self) -> Option<SocketAddr> {
        self.web.as_ref().map(|web| web.address)
    }

    pub fn health(&self) -> watch::Receiver<Health> {
        self.health.subscribe()
    }

    /// Until `orders` closes or something fatal happens.
    pub async fn run(mut self, mut orders: mpsc::Receiver<Order>) -> anyhow::Result<()> {
        let outcome = self.supervise(&mut orders).await;
        self.running.align_with(Vec::new()).await;
        self.web = None;
        self.embedded.iter().for_each(Embedded::save_retained);
        let stores: Vec<_> = self.running.stores().cloned().collect();
        tokio::task::spawn_blocking(move || stores.iter().for_each(Store::close)).await?;
        if let Some(embedded) = &self.embedded {
            embedded.broker.shutdown().await;
        }
        outcome
    }

    async fn supervise(&mut self, orders: &mut mpsc::Receiver<Order>) -> anyhow::Result<()> {
        let (setup, instance) = (self.setup.clone(), self.instance.clone());
        let mut alone = Box::pin(claim::ensure_alone(&setup, &instance));
        while !self.is_alone {
            tokio::select! {
                alone = &mut alone => self.is_alone = alone.map(|()| true)?,
                order = orders.recv() => match order {
                    Some(order) => self.obey(order).await,
                    None => return Ok(()),
                },
            }
        }
        drop(alone);
        self.align().await;
        self.excused = Instant::now();
        loop {
            if self.searching_until.take_if(|until| *until <= Instant::now()).is_some() {
                self.align().await;
            }
            self.tend(Instant::now());
            tokio::select! {
                () = async {
                    self.setup.bell.notified().await;
                    tokio::time::sleep(GATHERING).await;
                } => {}
                () = tokio::time::sleep(ROUND) => {}
                Some(failure) = broker_failure(self.embedded.as_ref()) => return Err(failure.into()),
                order = orders.recv() => match order {
                    Some(order) => self.obey(order).await,
                    None => return Ok(()),
                },
            }
        }
    }

    async fn obey(&mut self, order: Order) {
        match order {
            Order::Reload(config, done) => drop(done.send(self.reload(*config).await)),
            Order::Apply(config, done) => drop(done.send(self.apply(*config).await)),
            Order::Search(done) => {
                if self.searching_until.replace(Instant::now() + SEARCH_TIME).is_none() {
                    self.align().await;
                }
                drop(done.send(self.search.clone()));
            }
            Order::TellSetup(done) => drop(done.send(Setup::new(self.setup.endpoint.clone(), self.setup.clock))),
        }
    }

    /// Makes the running nodes those that are wanted now. None starts until the broker is known to have no other gateway.
    async fn align(&mut self) -> Changes {
        let searched = self.searching_until.map(|_| self.connections.clone()).unwrap_or_default();
        self.search.direct(searched, self.config.house.agents.is_empty());
        let changes = self.running.align_with(if self.is_alone { self.blueprints() } else { Vec::new() }).await;
        self.setup.store.iter().filter(|_| !self.is_watching()).for_each(Store::forget_watching);
        changes
    }

    fn is_dry(&self) -> bool {
        self.options.dry_run || self.config.is_watch_only()
    }

    /// Whether nodes that switch nothing use the real store.
    fn is_watching(&self) -> bool {
        self.config.is_watch_only() && !self.options.dry_run
    }

    fn recorder(&self, store: Store) -> Blueprint {
        let house = &self.config.house;
        // A generator's status holds what it is measured to make, whatever it was told.
        let commanding = house.agents.iter().filter(|agent| agent.kind.equipment().flow != Flow::Generator);
        let watched = self.is_watching().then(|| commanding.map(|agent| agent.id.clone()).collect::<BTreeSet<_>>());
        Blueprint::of(Stage::Observer, (house.home.clone(), watched), move |(home, watched)| match watched {
            Some(commanding) => store.watching_recorder(home, commanding.clone()),
            None => store.recorder(home),
        })
    }

    fn blueprints(&self) -> Vec<Blueprint> {
        let (network, is_dry) = (self.options.network, self.is_dry());
        if let Some(parts) = &self.options.parts {
            let all = self.config.blueprints(network, Lineup::All).into_iter();
            return all.filter(|blueprint| parts.names.contains(&blueprint.name)).collect();
        }
        let mut all = self.config.blueprints(network, if is_dry { Lineup::DryRun } else { Lineup::Here });
        all.extend(self.setup.store.clone().map(|store| self.recorder(store)));
        let watching = self.setup.store.as_ref().filter(|_| self.is_watching());
        let watching = watching.map(|store| store.for_watching(mahas_agents::outlasts_watching));
        all.iter_mut().filter(|one| one.name != FORECASTS).for_each(|one| one.watching = watching.clone());
        all.extend(self.connections.clone().into_iter().map(Blueprint::transport));
        let (board, instance) = (self.board.clone(), self.instance.clone());
        all.push(Blueprint::of(Stage::Daemon, (self.config.retained_topics(), is_dry), move |(topics, is_dry)| {
            Box::new(DaemonNode::new(board.clone(), instance.clone(), *is_dry, topics.clone()))
        }));
        let is_searching =
            self.searching_until.is_some() || self.config.is_draft || self.config.house.agents.is_empty();
        let search = is_searching.then(|| self.search.clone());
        all.extend(self.web.iter().flat_map(|web| web.blueprints(&self.config, search.clone())));
        all.extend(self.web.iter().filter_map(|web| web.notifier(&self.config, self.health())));
        all.extend(self.options.extra_nodes.iter().cloned());
        all
    }

    fn tend(&mut self, now: Instant) {
        self.running.tend(now);
        self.web.iter().for_each(|web| web.follow(&self.running));
        self.embedded.iter().for_each(Embedded::save_retained);

        let is_ready = self.running.disconnected() == 0;
        let was_ready = self.health.borrow().is_ready;
        if is_ready && !was_ready && self.embedded.is_none() {
            log::info!("connected to {}", self.setup.endpoint);
        }
        self.outage = (!is_ready).then(|| self.outage.unwrap_or(now));
        let alarms = self.alarms(now);
        let summary = self.summary(&alarms);
        let mut notes = self.board.notes();
        if (notes.all_subscribed, &notes.alarms) != (is_ready, &alarms) {
            (notes.all_subscribed, notes.alarms) = (is_ready, alarms);
            self.running.handle(daemon_node::NAME).map(|daemon_node| daemon_node.tell(()));
        }
        drop(notes);
        let health = Health { is_ready, is_alive: self.is_alive(now), summary };
        if !health.is_alive && self.health.borrow().is_alive {
            log::error!(agent = "gateway"; "the control loop has stalled, so the watchdog is no longer fed");
        }
        self.health.send_if_modified(|known| std::mem::replace(known, health.clone()) != health);
    }

    fn alarms(&self, now: Instant) -> Vec<Phrased<Alarm>> {
        let failed = self
            .running
            .failures(now)
            .map(|(name, mishap)| alarm(AlarmKind::NodeFailed, GatewayAlert::NodeFailed { name: name.into(), mishap }));
        let outage = self.outage.filter(|&since| now - since >= BRIEF_OUTAGE);
        let outage = outage.map(|_| {
            alarm(AlarmKind::Broker, GatewayAlert::BrokerOutage { endpoint: self.setup.endpoint.to_string() })
        });
        self.running
            .stores()
            .flat_map(Store::phrased_alarms)
            .chain(self.web.iter().flat_map(Web::alarms))
            .chain(failed)
            .chain(outage)
            .chain(self.reload_alarm.clone())
            .collect()
    }

    fn is_alive(&mut self, now: Instant) -> bool {
        if self.options.parts.is_some() {
            return self.running.stuck().next().is_none();
        }
        let mut patience = 2 * self.config.request_gap() + REQUEST_SLACK;
        if self.embedded.is_none() {
            // A restart does not bring the owner's broker back, and a cut link takes a while to show.
            patience += 2 * self.setup.endpoint.keep_alive;
            let is_cut_off = |name| self.running.handle(name).is_some_and(|client| !client.is_connected());
            let has_failed = self.running.failures(now).any(|(name, _)| name == RESOURCE);
            if is_cut_off(daemon_node::NAME) || is_cut_off(RESOURCE) && !has_failed {
                self.excused = now;
            }
        }
        let heard = self.board.notes().last_request.map_or(self.excused, |at| at.max(self.excused));
        now.saturating_duration_since(heard) <= patience && self.running.stuck().all(|name| name != RESOURCE)
    }

    fn summary(&self, alarms: &[Phrased<Alarm>]) -> String {
        let state = match (&self.board.notes().grid, &self.options.parts) {
            _ if self.outage.is_some() => format!("waiting for the broker {}", self.setup.endpoint),
            (_, Some(parts)) => format!("running {}", parts.names.join(", ")),
            (Some(grid), None) => {
                let limit = grid.supply.as_ref().map_or(self.config.house.grid.limit_w, |supply| supply.limit_w);
                let alarm = grid.alarms.first().map_or(String::new(), |alarm| format!("; {}", alarm.text));
                format!("{} W of {} W{alarm}", grid.power_w.get(), limit.get())
            }
            (None, None) => format!("limit {} W", self.config.house.grid.limit_w.get()),
        };
        let dry_run = self.is_dry().then_some(if self.options.dry_run { "dry run" } else { "watching only" });
        let all =
            dry_run.into_iter().chain([state.as_str()]).chain(alarms.first().map(|alarm| alarm.payload.text.as_str()));
        all.collect::<Vec<_>>().join("; ").replace(char::is_control, " ")
    }
}

/// Whether this process can run on `config`, and if so the connections that it serves.
fn check(config: &Config, options: &Options) -> anyhow::Result<Connections> {
    if options.parts.is_some() {
        return Ok(Connections::new());
    }
    config.check_files()?;
    if let Some(id) = config.driver_elsewhere().filter(|_| options.dry_run) {
        bail!("no dry run is possible: the driver of {id} runs elsewhere, and would switch");
    }
    Ok(config.loaded_connections()?)
}

async fn broker_failure(embedded: Option<&Embedded>) -> Option<mahas_broker::Error> {
    Some(embedded?.broker.failed().await)
}

fn alarm(kind: AlarmKind, text: GatewayAlert) -> Phrased<Alarm> {
    Phrased::new(Alarm { name: kind.name().into_owned(), text: text.to_string() }, [text])
}

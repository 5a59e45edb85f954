//! The task that owns everything that runs, from start to stop.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::bail;
use mahas_protocol::Alarm;
use mahas_store::Store;
use tokio::sync::{mpsc, oneshot, watch};

use super::daemon_node::{self, Board, DaemonNode};
use super::embedded::Embedded;
use super::running::{Changes, RunningNodes};
use super::web::Web;
use super::{Health, Options, claim};
use crate::blueprint::Stage;
use crate::client::{Endpoint, Setup};
use crate::config::{Connections, Lineup};
use crate::{Blueprint, Clock, Config, ConfigError};

const RESOURCE: &str = "agent/grid";
const ROUND: Duration = Duration::from_secs(1);
/// Shorter breaks in a connection raise no alarm.
const BRIEF_OUTAGE: Duration = Duration::from_secs(10);
/// Beyond two missed requests, before the resource agent's silence counts as a stall.
const REQUEST_SLACK: Duration = Duration::from_secs(5);

pub enum Order {
    Reload(Box<Result<Config, ConfigError>>, oneshot::Sender<anyhow::Result<()>>),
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
    web: Option<Web>,
    running: RunningNodes,
    board: Board,
    health: watch::Sender<Health>,
    reload_alarm: Option<Alarm>,
    /// Since when some node has had no connection.
    outage: Option<Instant>,
    /// The last time that the resource agent could not be expected to have been heard.
    excused: Instant,
}

impl Supervisor {
    pub async fn new(config: Config, options: Options) -> anyhow::Result<Self> {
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
            // What is learned from relays that never move must not reach a real run.
            let store = Store::open(if options.dry_run { state_dir.join("dry-run") } else { state_dir })?;
            if let Some(broker) = config.broker() {
                let started = Embedded::start(broker, store.clone()).await;
                embedded = Some(started.map_err(|error| config.broker_fault(&error))?);
            }
            web = Some(Web::start(&config, &options, &store).await.map_err(|error| config.fault(&["web"], error))?);
            let endpoint = embedded.as_ref().map_or_else(|| config.endpoint(), |embedded| Ok(embedded.endpoint()))?;
            setup = Setup { store: Some(store), ..Setup::new(endpoint, options.clock) };
        }
        setup.dry_run = options.dry_run;
        let instance = format!("{:016x}", fastrand::u64(..));
        let summary = format!("waiting for the broker {}", setup.endpoint);
        Ok(Self {
            running: RunningNodes::new(setup.clone(), own_stores, instance.clone(), options.hang_after),
            health: watch::Sender::new(Health { is_ready: false, is_alive: true, summary }),
            first_config: config.clone(),
            config,
            connections,
            options,
            setup,
            instance,
            embedded,
            web,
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
        if self.embedded.is_none() && self.options.parts.is_none() {
            let (setup, instance) = (self.setup.clone(), self.instance.clone());
            let mut alone = std::pin::pin!(claim::ensure_alone(&setup, &instance));
            loop {
                tokio::select! {
                    alone = &mut alone => break alone?,
                    order = orders.recv() => match order {
                        Some(Order::Reload(config, done)) => drop(done.send(self.adopt(*config))),
                        None => return Ok(()),
                    },
                }
            }
        }
        self.running.align_with(self.blueprints()).await;
        self.excused = Instant::now();
        loop {
            self.tend(Instant::now());
            tokio::select! {
                () = self.setup.bell.notified() => {}
                () = tokio::time::sleep(ROUND) => {}
                Some(failure) = broker_failure(self.embedded.as_ref()) => return Err(failure.into()),
                order = orders.recv() => match order {
                    Some(Order::Reload(config, done)) => {
                        let outcome = self.reload(*config).await;
                        self.tend(Instant::now());
                        let _ = done.send(outcome);
                    }
                    None => return Ok(()),
                },
            }
        }
    }

    fn blueprints(&self) -> Vec<Blueprint> {
        let Options { network, dry_run, .. } = self.options;
        let lineup = if dry_run { Lineup::DryRun } else { Lineup::Here };
        if let Some(parts) = &self.options.parts {
            let all = self.config.blueprints(network, Lineup::All).into_iter();
            return all.filter(|blueprint| parts.names.contains(&blueprint.name)).collect();
        }
        let mut all = self.config.blueprints(network, lineup);
        all.extend(self.connections.clone().into_iter().map(Blueprint::transport));
        let (board, instance) = (self.board.clone(), self.instance.clone());
        all.push(Blueprint::of(Stage::Daemon, self.config.retained_topics(), move |topics| {
            Box::new(DaemonNode::new(board.clone(), instance.clone(), dry_run, topics.clone()))
        }));
        if let Some(store) = self.setup.store.clone() {
            all.push(Blueprint::of(Stage::Observer, self.config.house.home.clone(), move |home| store.recorder(home)));
        }
        all.extend(self.web.iter().flat_map(|web| web.blueprints(&self.config)));
        all.extend(self.options.extra_nodes.iter().cloned());
        all
    }

    async fn reload(&mut self, config: Result<Config, ConfigError>) -> anyhow::Result<()> {
        self.adopt(config)?;
        let Changes { started, replaced, stopped } = self.running.align_with(self.blueprints()).await;
        log::info!("reloaded: {started} nodes started, {replaced} replaced, {stopped} stopped");
        self.excused = Instant::now();
        Ok(())
    }

    /// Takes the new configuration if it is sound, and raises an alarm if it is not or cannot all take effect.
    fn adopt(&mut self, config: Result<Config, ConfigError>) -> anyhow::Result<()> {
        let adopted = config.map_err(anyhow::Error::from).and_then(|config| {
            let connections = check(&config, &self.options)?;
            if let (Some(embedded), Some(broker)) = (&self.embedded, config.broker()) {
                embedded.broker.reload(&broker.access).map_err(|error| config.broker_fault(&error))?;
            }
            self.web.iter().try_for_each(|web| web.reload(&config))?;
            (self.config, self.connections) = (config, connections);
            Ok(())
        });
        let fixed = self.first_config.fixed_differences(&self.config);
        self.reload_alarm = match &adopted {
            Err(error) => {
                Some(alarm("reload_refused", format!("the reload is refused, and nothing has changed: {error:#}")))
            }
            Ok(()) if fixed.is_empty() => None,
            Ok(()) => Some(alarm("restart_needed", format!("these change only with a restart: {}", fixed.join(", ")))),
        };
        if let Some(Alarm { name, text }) = &self.reload_alarm {
            log::warn!(agent = "gateway", alarm = name.as_str(); "{text}");
        }
        adopted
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

    fn alarms(&self, now: Instant) -> Vec<Alarm> {
        let failed =
            self.running.failures().map(|(name, what)| alarm("node_failed", format!("{name} {what}; see the log")));
        let outage = self.outage.filter(|&since| now - since >= BRIEF_OUTAGE);
        let outage = outage.map(|_| alarm("broker", format!("not every node can reach {}", self.setup.endpoint)));
        self.running
            .stores()
            .flat_map(Store::alarms)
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
            let has_failed = self.running.failures().any(|(name, _)| name == RESOURCE);
            if is_cut_off(daemon_node::NAME) || is_cut_off(RESOURCE) && !has_failed {
                self.excused = now;
            }
        }
        let heard = self.board.notes().last_request.map_or(self.excused, |at| at.max(self.excused));
        now.saturating_duration_since(heard) <= patience && self.running.stuck().all(|name| name != RESOURCE)
    }

    fn summary(&self, alarms: &[Alarm]) -> String {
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
        let dry_run = self.options.dry_run.then_some("dry run");
        let all = dry_run.into_iter().chain([state.as_str()]).chain(alarms.first().map(|alarm| alarm.text.as_str()));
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

fn alarm(name: &str, text: String) -> Alarm {
    Alarm { name: name.to_owned(), text }
}

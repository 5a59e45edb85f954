//! The running nodes of one process: starting, rebuilding, replacing and stopping them.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mahas_store::Store;
use tokio::sync::Barrier;

use super::phrases::Mishap;
use crate::blueprint::{Blueprint, Stage};
use crate::client::{Client, Ending, Endpoint, Handle, Lane, Setup, Worker, agent_of};

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// A node that was rebuilt once, and has run this long, is no longer worth an alarm.
const RECOVERY: Duration = Duration::from_secs(15);
/// One that fails again within this time keeps its alarm, and waits longer to be rebuilt.
const PROBATION: Duration = Duration::from_secs(300);
/// A thread that hangs cannot be ended, so a node that keeps hanging is given up.
const MOST_STUCK_THREADS: usize = 3;
/// A motor's inrush is over by then.
const HAND_BACK_PAUSE: Duration = Duration::from_millis(500);
/// For all devices together. Docker kills what takes 10 s to stop.
const LONGEST_HAND_BACK: Duration = Duration::from_secs(5);
/// For a node that was down to reach the broker, so that it can leave as the others do.
const REVIVAL_PATIENCE: Duration = Duration::from_secs(1);

struct Member {
    blueprint: Blueprint,
    /// `None` while it waits to be rebuilt.
    client: Option<Client>,
    failure: Option<Failure>,
    /// Its earlier threads that have not come back.
    stuck: Vec<Handle>,
}

struct Failure {
    what: Mishap,
    pause: Duration,
    rebuild_at: Instant,
}

/// The order in which nodes leave. At a reload, those that keep the limit go on until nothing slow is left to wait for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    /// Nobody takes over from it.
    Stopping(Stage),
    Bystanders,
    Transports,
    /// The resource agent, the agents and the drivers, in one go.
    Control,
}

impl Turn {
    fn of(stage: Stage, ending: Ending) -> Self {
        match stage {
            _ if ending == Ending::Stop => Self::Stopping(stage),
            Stage::Coordinator | Stage::Observer | Stage::Daemon => Self::Bystanders,
            Stage::Transport => Self::Transports,
            Stage::Resource
            | Stage::Agent
            | Stage::DriverFallingOff
            | Stage::DriverFallingOn
            | Stage::DriverHandingBack => Self::Control,
        }
    }
}

/// The number of nodes that a reload touched.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Changes {
    pub started: usize,
    pub replaced: usize,
    pub stopped: usize,
}

pub struct RunningNodes {
    setup: Setup,
    /// For the nodes that do not use the store in `setup`.
    own_stores: BTreeMap<String, Store>,
    /// Tells this process's daemon node from another's.
    instance: String,
    hang_after: Duration,
    members: BTreeMap<String, Member>,
    workers: BTreeMap<Lane, Worker>,
    /// Those that did not stop in time. One that hangs still holds up its thread.
    lingering: Vec<(Lane, Handle)>,
}

impl RunningNodes {
    pub fn new(setup: Setup, own_stores: BTreeMap<String, Store>, instance: String, hang_after: Duration) -> Self {
        let (members, workers) = (BTreeMap::new(), BTreeMap::new());
        Self { setup, own_stores, instance, hang_after, members, workers, lingering: Vec::new() }
    }

    /// Makes the running nodes those of `wanted`, leaving alone the ones that are the same. Of two blueprints with
    /// one name, the later counts.
    pub async fn align_with(&mut self, wanted: Vec<Blueprint>) -> Changes {
        let mut wanted: BTreeMap<_, _> = wanted.into_iter().map(|one| (one.name.clone(), one)).collect();
        let (mut leaving, mut changes) = (Vec::new(), Changes::default());
        for (name, member) in std::mem::take(&mut self.members) {
            match wanted.get(&name) {
                Some(next) if next.builds_the_same_as(&member.blueprint) => {
                    wanted.remove(&name);
                    self.members.insert(name, member);
                }
                Some(next) => {
                    // A relay that nobody takes over must go to its fallback.
                    let inherits = member.blueprint.actuators.iter().all(|actuator| next.actuators.contains(actuator));
                    let inherits = inherits && next.has_the_mode_of(&member.blueprint);
                    leaving.push((member, if inherits { Ending::Handover } else { Ending::Stop }));
                    changes.replaced += 1;
                }
                None => {
                    leaving.push((member, Ending::Stop));
                    changes.stopped += 1;
                }
            }
        }
        changes.started = wanted.len() - changes.replaced;
        self.revive_for_fallback(&mut leaving).await;
        let on_lane = |member: &Member| Some((member.blueprint.lane?, member.client.as_ref()?.handle().clone()));
        self.lingering.extend(leaving.iter().filter_map(|(member, _)| on_lane(member)));
        dismiss(leaving).await;
        self.lingering.retain(|(_, handle)| !handle.has_ended());
        let gate = Arc::new(Barrier::new(wanted.len()));
        for (name, blueprint) in wanted {
            let client = self.launch(&blueprint, Some(gate.clone()));
            self.members.insert(name, Member { blueprint, client, failure: None, stuck: Vec::new() });
        }
        changes
    }

    /// Starts those that are down and have a device to leave at its fallback.
    async fn revive_for_fallback(&mut self, leaving: &mut [(Member, Ending)]) {
        let mut revived = Vec::new();
        for (Member { blueprint, client, .. }, ending) in leaving {
            let is_down = client.as_ref().is_none_or(|client| client.handle().has_ended());
            if is_down && *ending == Ending::Stop && !blueprint.actuators.is_empty() {
                // On a thread of its own, since it may fail again.
                blueprint.lane = None;
                *client = self.launch(blueprint, None);
                revived.extend(client.as_ref().map(|client| (blueprint.name.clone(), client.handle().clone())));
            }
        }
        let give_up = tokio::time::Instant::now() + REVIVAL_PATIENCE;
        for (name, handle) in revived {
            if tokio::time::timeout_at(give_up, handle.connected()).await != Ok(true) {
                let agent = agent_of(&name);
                log::error!(agent; "{name} is down, so its devices may not get their fallback");
            }
        }
    }

    /// Notices the nodes that have panicked or hang, and rebuilds those whose pause is over.
    ///
    /// One that hangs takes its thread with it. The others there start again on a new one, and it gets one to itself.
    pub fn tend(&mut self, now: Instant) {
        let (mut due, mut blocked) = (Vec::new(), BTreeSet::new());
        for (name, member) in &mut self.members {
            member.stuck.retain(|handle| !handle.has_ended());
            match member.client.as_ref().map(Client::handle) {
                Some(handle) if handle.has_ended() => member.fail(Mishap::Panicked, now),
                Some(handle) if handle.busy_for() >= self.hang_after => {
                    member.stuck.push(handle.clone());
                    blocked.extend(member.blueprint.lane.take());
                    member.fail(Mishap::Hung, now);
                }
                Some(_) => drop(member.failure.take_if(|failure| now >= failure.rebuild_at + PROBATION)),
                None if member.stuck.len() >= MOST_STUCK_THREADS => {}
                None if member.failure.as_ref().is_some_and(|failure| now < failure.rebuild_at) => {}
                None => due.push(name.clone()),
            }
        }
        self.lingering.retain(|(_, handle)| !handle.has_ended());
        let hung = self.lingering.iter().filter(|(_, handle)| handle.busy_for() >= self.hang_after);
        blocked.extend(hung.map(|(lane, _)| *lane));
        self.lingering.retain(|(lane, _)| !blocked.contains(lane));
        self.workers.retain(|lane, _| !blocked.contains(lane));
        let is_blocked = |member: &&mut Member| member.blueprint.lane.is_some_and(|lane| blocked.contains(&lane));
        for member in self.members.values_mut().filter(is_blocked).filter(|member| member.client.is_some()) {
            let name = &member.blueprint.name;
            let agent = agent_of(name);
            log::warn!(agent; "{name} was held up by a node that hung; it restarts from its memory");
            member.client = None;
            due.push(name.clone());
        }
        for name in due {
            let client = self.launch(&self.members[&name].blueprint.clone(), None);
            self.members.entry(name).and_modify(|member| member.client = client);
        }
    }

    /// For the nodes that start from now on.
    pub fn use_broker(&mut self, endpoint: Endpoint) {
        self.setup.endpoint = endpoint;
    }

    pub fn handle(&self, name: &str) -> Option<&Handle> {
        self.members.get(name)?.client.as_ref().map(Client::handle)
    }

    /// How many running nodes have no connection. One that has failed is not waited for.
    pub fn disconnected(&self) -> usize {
        let clients = self.members.values().filter_map(|member| member.client.as_ref());
        clients.filter(|client| !client.handle().is_connected()).count()
    }

    /// Each node that has failed and not yet recovered, and how.
    pub fn failures(&self, now: Instant) -> impl Iterator<Item = (&str, Mishap)> {
        let unwell = self.members.iter().filter(move |(_, member)| !member.has_recovered(now));
        unwell.filter_map(|(name, member)| Some((name.as_str(), member.failure.as_ref()?.what)))
    }

    /// The nodes of which a thread still hangs.
    pub fn stuck(&self) -> impl Iterator<Item = &str> {
        self.members.iter().filter(|(_, member)| !member.stuck.is_empty()).map(|(name, _)| name.as_str())
    }

    pub fn stores(&self) -> impl Iterator<Item = &Store> {
        self.own_stores.values().chain(&self.setup.store)
    }

    fn launch(&mut self, blueprint: &Blueprint, gate: Option<Arc<Barrier>>) -> Option<Client> {
        let own_store = blueprint.watching.as_ref().or(self.own_stores.get(&blueprint.name));
        let store = own_store.or(self.setup.store.as_ref()).cloned();
        let dry_run = self.setup.dry_run || blueprint.watching.is_some();
        let id_suffix = if blueprint.stage == Stage::Daemon { format!("-{}", self.instance) } else { String::new() };
        let worker = blueprint.lane.map(|lane| self.worker(lane)).transpose();
        let client = worker.and_then(|worker| {
            blueprint.start(&Setup { store, dry_run, gate, id_suffix, worker, ..self.setup.clone() })
        });
        client.inspect_err(|error| log::error!("cannot start {}: {error}", blueprint.name)).ok()
    }

    fn worker(&mut self, lane: Lane) -> io::Result<Worker> {
        let worker = self.workers.get(&lane).cloned().map_or_else(|| Worker::for_lane(lane), Ok)?;
        Ok(self.workers.entry(lane).or_insert(worker).clone())
    }
}

impl Member {
    fn has_recovered(&self, now: Instant) -> bool {
        let was_once = |failure: &Failure| failure.pause == FIRST_PAUSE && now >= failure.rebuild_at + RECOVERY;
        self.client.as_ref().is_some_and(|client| client.handle().is_connected())
            && self.failure.as_ref().is_none_or(was_once)
    }

    fn fail(&mut self, what: Mishap, now: Instant) {
        let pause = self.failure.as_ref().map_or(FIRST_PAUSE, |last| (last.pause * 2).min(LONGEST_PAUSE));
        let name = &self.blueprint.name;
        let agent = agent_of(name);
        if self.stuck.len() >= MOST_STUCK_THREADS {
            log::error!(agent; "{name} {what} again, and stays down until the gateway is restarted");
        } else {
            log::error!(agent; "{name} {what}; it restarts from its memory in {:.1} s", pause.as_secs_f64());
        }
        self.failure = Some(Failure { what, pause, rebuild_at: now + pause });
        self.client = None;
    }
}

/// Turn by turn, each with all its nodes at once, except those that hand a device back.
async fn dismiss(mut leaving: Vec<(Member, Ending)>) {
    let turn_of = |(member, ending): &(Member, Ending)| Turn::of(member.blueprint.stage, *ending);
    let turns: BTreeSet<_> = leaving.iter().map(turn_of).collect();
    for turn in turns {
        let going = leaving.extract_if(.., |one| turn_of(one) == turn);
        let going: Vec<_> = going.filter_map(|(member, ending)| Some((member.client?, ending))).collect();
        let pause = HAND_BACK_PAUSE.min(LONGEST_HAND_BACK / u32::try_from(going.len().max(1)).unwrap_or(u32::MAX));
        let (mut stopping, mut is_first) = (Vec::new(), true);
        for (client, ending) in going {
            if turn == Turn::Stopping(Stage::DriverHandingBack) && !std::mem::take(&mut is_first) {
                tokio::time::sleep(pause).await;
            }
            stopping.push(client.stop(ending));
        }
        for stopped in stopping {
            stopped.await;
        }
    }
}

#[cfg(test)]
mod tests;

//! A node's loop: wait for something, call the node, do what it asks.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use mahas_protocol::{Action, Context, Instant, JobResult, LEAST_TICK, Message, Node, Topic, via};
use mahas_store::Store;
use mahas_transports::Allowance;
use tokio::sync::{mpsc, oneshot};
use tokio::task::{JoinError, JoinSet};

use super::connection::{BrokerConnection, Happening};
use super::{Ending, Phase, Pulse, Request, Setup, Worker, agent_of};
use crate::replay::is_for_device;

/// Messages that are already here go before a deadline, but no more than this many: a flood must not stop the clock.
const MOST_BEFORE_DEADLINE: u32 = 1000;
/// As a burst, and then each second. Deciding for a thousand agents ten times a second still fits.
const MOST_MESSAGES: (u32, u32) = (20_000, 10_000);
const MOST_ERROR_REPORTS: (u32, u32) = (500, 50);
/// They take a node long enough to delay the shedding of others on its thread, so they wait for their turn.
const PLANNING_TOPICS: [&str; 2] = ["mahas/anticipation/", "mahas/forecast/"];
/// Beyond this many, the oldest no longer waits.
const MOST_WAITING_FOR_TURN: usize = 8;

type Committing = oneshot::Receiver<Result<(), String>>;

pub struct Session {
    node: Box<dyn Node>,
    name: String,
    setup: Setup,
    pulse: Arc<Pulse>,
    connection: BrokerConnection,
    deadline: Option<Instant>,
    outgoing: Vec<Message>,
    jobs: JoinSet<Box<dyn Any + Send>>,
    /// Each with when it is taken to have failed.
    commits: VecDeque<(String, tokio::time::Instant, Committing)>,
    waiting_for_turn: VecDeque<Message>,
    messages: Allowance,
    /// Apart from the other messages, so that no flood of those costs a device its command.
    to_devices: Allowance,
    error_reports: Allowance,
    error_topic: String,
}

impl Session {
    /// Boxed, since a future keeps room for every copy of what is moved through it.
    pub fn new(node: Box<dyn Node>, setup: Setup, pulse: Arc<Pulse>) -> Box<Self> {
        let name = node.name();
        let client_id = format!("mahas-{}{}", name.replace('/', "-"), setup.id_suffix);
        Box::new(Self {
            connection: BrokerConnection::new(
                setup.endpoint.clone(),
                &client_id,
                node.subscriptions(),
                node.will(),
                setup.gate.clone(),
            ),
            node,
            name,
            setup,
            pulse,
            deadline: None,
            outgoing: Vec::new(),
            jobs: JoinSet::new(),
            commits: VecDeque::new(),
            waiting_for_turn: VecDeque::new(),
            messages: Allowance::new(MOST_MESSAGES.0, MOST_MESSAGES.1),
            to_devices: Allowance::new(MOST_MESSAGES.0, MOST_MESSAGES.1),
            error_reports: Allowance::new(MOST_ERROR_REPORTS.0, MOST_ERROR_REPORTS.1),
            error_topic: Topic::Error.into(),
        })
    }

    pub async fn run(mut self: Box<Self>, mut requests: mpsc::Receiver<Request>, mut stop: oneshot::Receiver<Ending>) {
        let memory = self.setup.store.as_ref().map(|store| store.memory(&self.name)).unwrap_or_default();
        self.call(move |node, cx| node.recall(cx.now, &memory));
        let (clock, worker, mut overtaken) = (self.setup.clock, self.setup.worker.clone(), 0);
        loop {
            let wait = self.deadline.map(|deadline| clock.wait_for(deadline));
            overtaken = if wait == Some(Duration::ZERO) { overtaken + 1 } else { 0 };
            let listening = overtaken <= MOST_BEFORE_DEADLINE;
            tokio::select! {
                biased;
                ending = &mut stop => match ending {
                    Ok(ending) => return Box::pin(self.end(ending)).await,
                    Err(_) => return,
                },
                Some(request) = requests.recv(), if listening => match request {
                    Request::Publish(message) => self.publish(*message),
                    Request::Tell(news) => self.call(|node, cx| node.on_job(cx, Ok(news))),
                },
                Some(joined) = self.jobs.join_next(), if listening => {
                    self.call(|node, cx| node.on_job(cx, job_result(joined)));
                }
                Some((key, result)) = next_commit(&mut self.commits), if listening => {
                    self.call(|node, cx| node.on_commit(cx, &key, result));
                }
                happening = self.connection.next(), if listening => match happening {
                    Happening::Up => self.call(|node, cx| node.on_connect(cx)),
                    Happening::Message(message) => self.hear(message),
                    Happening::Down => {}
                },
                _turn = async { worker.as_ref()?.planning_turn().await }, if listening && !self.waiting_for_turn.is_empty() => {
                    self.take_turn();
                }
                () = pause(wait) => {
                    overtaken = 0;
                    self.meet_deadline();
                }
            }
            self.send().await;
            // A node that is flooded must not keep the thread to itself.
            tokio::task::coop::consume_budget().await;
        }
    }

    fn hear(&mut self, message: Message) {
        let is_planning = PLANNING_TOPICS.iter().any(|prefix| message.topic.starts_with(prefix));
        if !(is_planning && self.setup.worker.as_ref().is_some_and(Worker::rations_planning)) {
            return self.call(|node, cx| node.on_message(cx, &message));
        }
        self.waiting_for_turn.push_back(message);
        if self.waiting_for_turn.len() > MOST_WAITING_FOR_TURN {
            self.take_turn();
        }
    }

    fn take_turn(&mut self) {
        if let Some(message) = self.waiting_for_turn.pop_front() {
            self.call(|node, cx| node.on_message(cx, &message));
        }
    }

    fn meet_deadline(&mut self) {
        let now = self.setup.clock.now().steady;
        if self.deadline.is_some_and(|deadline| deadline <= now) {
            self.call(|node, cx| node.on_deadline(cx));
            // A node that leaves its deadline where it was must not spin.
            if let Some(deadline) = self.deadline.as_mut().filter(|deadline| **deadline <= now) {
                *deadline = self.setup.clock.now().steady + LEAST_TICK;
            }
        }
    }

    async fn end(mut self: Box<Self>, ending: Ending) {
        match ending {
            Ending::Handover => self.call(|node, cx| node.on_handover(cx)),
            Ending::Stop => {
                self.call(|node, cx| node.on_stop(cx));
                self.outgoing.extend(self.node.will());
            }
        }
        self.send().await;
        self.connection.close().await;
    }

    fn call(&mut self, handler: impl FnOnce(&mut dyn Node, &mut Context)) {
        let mut cx = Context::new(self.setup.clock.now());
        self.pulse.call().began = Some(std::time::Instant::now());
        handler(self.node.as_mut(), &mut cx);
        self.deadline = self.node.next_deadline();
        let disowned = {
            let mut call = self.pulse.call();
            call.began = None;
            call.disowned
        };
        if !disowned {
            cx.into_actions().into_iter().for_each(|action| self.perform(action));
        }
    }

    fn perform(&mut self, action: Action) {
        match (action, &self.setup.store) {
            (Action::Publish(message), _) => self.publish(message),
            (Action::Spawn(job), _) => drop(self.jobs.spawn_blocking(job)),
            (Action::Save { key, json }, Some(store)) => store.save(&self.name, key, json),
            (Action::Save { .. }, None) => {}
            (Action::Commit { key, json }, store) => {
                let (done, outcome) = oneshot::channel();
                self.commits.push_back((key.clone(), tokio::time::Instant::now() + Store::HUNG_AFTER, outcome));
                match store {
                    Some(store) => store.commit(&self.name, key, json, |result| drop(done.send(result))),
                    None => drop(done.send(Ok(()))),
                }
            }
        }
    }

    fn publish(&mut self, message: Message) {
        let (name, now) = (&self.name, std::time::Instant::now());
        let agent = agent_of(name);
        let is_for_device = is_for_device(&message.topic);
        let allowance = if is_for_device { &mut self.to_devices } else { &mut self.messages };
        if self.setup.dry_run && is_for_device && !via::is_question(&message.topic) {
            log::debug!(agent; "dry run: {name} does not publish on {}", message.topic);
        } else if message.topic == self.error_topic && !self.error_reports.take(now) {
            log::warn!(agent; "{name} hears too many bad messages to report each one");
        } else if !allowance.take(now) {
            log::warn!(agent; "{name} publishes over {} messages a second; the rest are dropped", MOST_MESSAGES.1);
        } else {
            self.outgoing.push(message);
        }
    }

    async fn send(&mut self) {
        if !self.outgoing.is_empty() {
            self.connection.send(std::mem::take(&mut self.outgoing)).await;
        }
        self.pulse.enter(if self.connection.is_up() { Phase::Connected } else { Phase::Away });
    }
}

async fn pause(wait: Option<Duration>) {
    match wait {
        // Lets the socket be looked at once more, without the millisecond that a timer would take.
        Some(Duration::ZERO) => tokio::task::yield_now().await,
        Some(wait) => tokio::time::sleep(wait).await,
        None => std::future::pending().await,
    }
}

async fn next_commit(
    commits: &mut VecDeque<(String, tokio::time::Instant, Committing)>,
) -> Option<(String, Result<(), String>)> {
    let (_, give_up, outcome) = commits.front_mut()?;
    let result = match tokio::time::timeout_at(*give_up, outcome).await {
        Ok(answer) => answer.unwrap_or_else(|_| Err("the store has closed".into())),
        Err(_) => Err("the disk does not answer".into()),
    };
    commits.pop_front().map(|(key, ..)| (key, result))
}

fn job_result(joined: Result<Box<dyn Any + Send>, JoinError>) -> JobResult {
    joined.map_err(|error| match error.try_into_panic() {
        Ok(panic) => match panic.downcast::<String>() {
            Ok(text) => *text,
            Err(panic) => panic.downcast_ref::<&str>().unwrap_or(&"the job panicked").to_string(),
        },
        Err(error) => error.to_string(),
    })
}

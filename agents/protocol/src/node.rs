use std::any::Any;
use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{BadMessage, ErrorReport, Instant, Message, Now, Phrased, Say, Topic, Words};

/// By which a runtime puts off a deadline that a node has left in the past. Too short for any node's timing to notice.
pub const LEAST_TICK: Duration = Duration::from_millis(1);

/// A state machine: a message or the time goes in, messages and the next deadline come out.
///
/// A runtime calls [`recall`](Node::recall) once, then [`on_connect`](Node::on_connect) each time its subscriptions
/// are in place, and the other handlers as things happen. Deadlines keep coming while it is disconnected, but what it
/// publishes then is dropped, never queued: a late command is worse than none.
pub trait Node: Send {
    /// Unique in the home. It names the MQTT client and the node's memory: `agent/living`, `driver/living`.
    fn name(&self) -> String;

    /// Fixed for the node's life. Filters must not overlap, or a broker may deliver a message twice.
    fn subscriptions(&self) -> Vec<String>;

    /// Published when the node vanishes, and after a clean stop.
    fn will(&self) -> Option<Message> {
        None
    }

    /// Hands back what the node saved in earlier runs.
    fn recall(&mut self, _now: Now, _memory: &Memory) {}

    fn on_connect(&mut self, cx: &mut Context);

    fn on_message(&mut self, cx: &mut Context, message: &Message);

    /// When to call [`on_deadline`](Node::on_deadline), which must move it into the future or remove it.
    fn next_deadline(&self) -> Option<Instant>;

    fn on_deadline(&mut self, cx: &mut Context);

    /// The outcome of a [`Context::spawn`].
    fn on_job(&mut self, _cx: &mut Context, _result: JobResult) {}

    /// The outcome of a [`Context::commit`], in the order of the commits.
    fn on_commit(&mut self, _cx: &mut Context, _key: &str, _result: Result<(), String>) {}

    /// The last call before the gateway stops or the node is removed. A node that is only being replaced by a
    /// reconfigured one gets [`on_handover`](Node::on_handover) instead.
    fn on_stop(&mut self, cx: &mut Context) {
        self.on_handover(cx);
    }

    /// Saves what a successor should know, and leaves devices as they are.
    fn on_handover(&mut self, _cx: &mut Context) {}
}

/// Slow work, which a runtime keeps away from the threads that negotiate.
pub type Job = Box<dyn FnOnce() -> Box<dyn Any + Send> + Send>;

/// What a [`Job`] returned, or the message of its panic.
pub type JobResult = Result<Box<dyn Any + Send>, String>;

pub enum Action {
    Publish(Message),
    /// Stores JSON under a key, or with `None` removes it. Written in the next batch.
    Save {
        key: String,
        json: Option<String>,
    },
    /// Like `Save`, but written at once, together with all earlier saves, and answered by [`Node::on_commit`].
    Commit {
        key: String,
        json: String,
    },
    Spawn(Job),
}

/// The time of one call to a node, and what the node wants done after it.
pub struct Context {
    pub now: Now,
    actions: Vec<Action>,
}

impl Context {
    pub fn new(now: Now) -> Self {
        Self { now, actions: Vec::new() }
    }

    pub fn into_actions(self) -> Vec<Action> {
        self.actions
    }

    pub fn send(&mut self, message: Message) {
        self.actions.push(Action::Publish(message));
    }

    pub fn publish(&mut self, topic: Topic, payload: &impl Serialize) {
        self.send(Message::json(topic, payload));
    }

    pub fn retain(&mut self, topic: Topic, payload: &impl Serialize) {
        self.send(Message::json(topic, payload).retained());
    }

    /// Says on `mahas/error` that a message was not understood. Each topic has one node that does this.
    pub fn report(&mut self, message: &Message, problem: BadMessage) {
        self.refuse(message, problem.0);
    }

    /// The same with a phrase, for what an owner may well have meant.
    pub fn refuse(&mut self, message: &Message, why: impl Say) {
        // Both may quote the sender at any length.
        const MOST_CHARS: usize = 300;
        let why = Words::of(why).clipped(MOST_CHARS);
        let report = ErrorReport { topic: message.topic.chars().take(MOST_CHARS).collect(), error: why.to_string() };
        self.publish(Topic::Error, &Phrased::new(report, [why]));
    }

    pub fn save(&mut self, key: impl Into<String>, value: &impl Serialize) {
        self.actions.push(Action::Save { key: key.into(), json: Some(to_json(value)) });
    }

    pub fn forget(&mut self, key: impl Into<String>) {
        self.actions.push(Action::Save { key: key.into(), json: None });
    }

    pub fn commit(&mut self, key: impl Into<String>, value: &impl Serialize) {
        self.actions.push(Action::Commit { key: key.into(), json: to_json(value) });
    }

    pub fn spawn<T: Any + Send>(&mut self, work: impl FnOnce() -> T + Send + 'static) {
        self.actions.push(Action::Spawn(Box::new(|| Box::new(work()))));
    }
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("saved types have only text for keys")
}

/// What one node saved: JSON by key.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Memory(pub BTreeMap<String, String>);

impl Memory {
    /// `None` if the key is absent or unreadable; the latter is logged.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        let read = serde_json::from_str(self.0.get(key)?);
        read.inspect_err(|error| log::warn!("the stored {key:?} cannot be read: {error}")).ok()
    }

    /// Every readable value whose key starts with `prefix`.
    pub fn all<T: DeserializeOwned>(&self, prefix: &str) -> Vec<T> {
        self.0.keys().filter(|key| key.starts_with(prefix)).filter_map(|key| self.get(key)).collect()
    }

    pub fn put(&mut self, key: String, json: Option<String>) {
        match json {
            Some(json) => self.0.insert(key, json),
            None => self.0.remove(&key),
        };
    }
}

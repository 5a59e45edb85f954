//! A broker and runtime in memory, on a virtual clock. The same input always gives the same output.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use crate::{Action, Context, Instant, LEAST_TICK, Memory, Message, Node, Now, matches};

/// Keeps the cache of routes small when a recording has endless distinct topics.
const MOST_CACHED_ROUTES: usize = 50_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeIndex(usize);

/// Decides each delivery from sender (`None` for outside) to receiver: how long it takes, or `None` to lose it.
pub type Network = Box<dyn FnMut(Instant, Option<NodeIndex>, NodeIndex, &Message) -> Option<Duration>>;

struct Seat {
    node: Box<dyn Node>,
    name: String,
    filters: Vec<String>,
}

pub struct Bus {
    now: Now,
    seats: Vec<Option<Seat>>,
    deadlines: Vec<Option<Instant>>,
    routes: HashMap<String, Vec<NodeIndex>>,
    retained: BTreeMap<String, Message>,
    memories: HashMap<String, Memory>,
    ready: VecDeque<(NodeIndex, Message)>,
    /// By arrival, then by order of sending.
    delayed: BTreeMap<(Instant, u64), (NodeIndex, Message)>,
    sent: u64,
    link: Option<Network>,
    tap: Box<dyn Fn(&str) -> bool>,
    tapped: Vec<(Timestamp, Message)>,
}

impl Bus {
    pub fn new(start: Timestamp) -> Self {
        Self {
            now: Now { steady: Instant::START, wall: start },
            seats: Vec::new(),
            deadlines: Vec::new(),
            routes: HashMap::new(),
            retained: BTreeMap::new(),
            memories: HashMap::new(),
            ready: VecDeque::new(),
            delayed: BTreeMap::new(),
            sent: 0,
            link: None,
            tap: Box::new(|_| false),
            tapped: Vec::new(),
        }
    }

    pub fn now(&self) -> Now {
        self.now
    }

    /// Keeps what nodes publish on the topics that `wanted` picks, for [`Bus::take_tapped`].
    pub fn tap(&mut self, wanted: impl Fn(&str) -> bool + 'static) {
        self.tap = Box::new(wanted);
    }

    pub fn take_tapped(&mut self) -> Vec<(Timestamp, Message)> {
        std::mem::take(&mut self.tapped)
    }

    /// Without a link, every message arrives at once.
    pub fn set_link(&mut self, link: Option<Network>) {
        self.link = link;
    }

    pub fn retained(&self, topic: &str) -> Option<&Message> {
        self.retained.get(topic)
    }

    pub fn find(&self, name: &str) -> Option<NodeIndex> {
        self.seats.iter().position(|seat| seat.as_ref().is_some_and(|seat| seat.name == name)).map(NodeIndex)
    }

    /// Starts nodes together: each gets what an earlier node of its name saved, and all subscribe before any speaks.
    pub fn start(&mut self, nodes: impl IntoIterator<Item = Box<dyn Node>>) {
        let first = self.seats.len();
        for mut node in nodes {
            let (index, name, filters) = (NodeIndex(self.seats.len()), node.name(), node.subscriptions());
            node.recall(self.now, self.memories.entry(name.clone()).or_default());
            let stored = self.retained.values().filter(|kept| filters.iter().any(|one| matches(one, &kept.topic)));
            self.ready.extend(stored.map(|message| (index, message.clone())));
            self.seats.push(Some(Seat { node, name, filters }));
            self.deadlines.push(None);
        }
        self.routes.clear();
        for index in first..self.seats.len() {
            self.call(NodeIndex(index), |node, cx| node.on_connect(cx));
        }
        self.settle();
    }

    /// Ends a node without warning, as a crash does. Its will is published and its memory stays.
    pub fn kill(&mut self, index: NodeIndex) {
        self.deadlines[index.0] = None;
        if let Some(will) = self.seats[index.0].take().and_then(|seat| seat.node.will()) {
            self.route(Some(index), will);
        }
        self.settle();
    }

    /// Ends a node cleanly.
    pub fn stop(&mut self, index: NodeIndex) {
        self.call(index, |node, cx| node.on_stop(cx));
        self.kill(index);
    }

    /// Ends a node as a reload does: it saves for its successor, and leaves no will.
    pub fn hand_over(&mut self, index: NodeIndex) {
        self.call(index, |node, cx| node.on_handover(cx));
        (self.deadlines[index.0], self.seats[index.0]) = (None, None);
        self.settle();
    }

    /// Delivers a message from outside, and all that follows from it at this instant. Its `retain` flag reaches the
    /// nodes as given, as in a recording.
    pub fn inject(&mut self, message: Message) {
        self.keep(&message);
        self.deliver(None, &message);
        self.settle();
    }

    /// Moves the wall clock alone.
    pub fn jump_wall_clock(&mut self, by: SignedDuration) {
        self.now.wall = self.now.wall.checked_add(by).unwrap_or(self.now.wall);
    }

    /// Goes to the next instant at which something is due and does all of it. If there is none up to `limit`, goes
    /// to `limit` and returns false.
    pub fn step(&mut self, limit: Instant) -> bool {
        let next = self.next_event().filter(|&next| next <= limit);
        self.now = self.now + (next.unwrap_or(limit) - self.now.steady);
        self.settle();
        next.is_some()
    }

    pub fn run_for(&mut self, time: Duration) {
        let limit = self.now.steady + time;
        while self.step(limit) {}
    }

    fn next_event(&self) -> Option<Instant> {
        let arrival = self.delayed.first_key_value().map(|((at, _), _)| *at);
        self.deadlines.iter().flatten().copied().chain(arrival).min()
    }

    /// Does everything that is due now, messages before deadlines.
    fn settle(&mut self) {
        let now = self.now.steady;
        loop {
            while let Some(arrived) = self.delayed.first_entry().filter(|entry| entry.key().0 <= now) {
                self.ready.push_back(arrived.remove());
            }
            while let Some((index, message)) = self.ready.pop_front() {
                self.call(index, |node, cx| node.on_message(cx, &message));
            }
            if self.delayed.first_key_value().is_some_and(|((at, _), _)| *at <= now) {
                continue;
            }
            let Some(due) = self.deadlines.iter().position(|at| at.is_some_and(|at| at <= now)) else { return };
            self.call(NodeIndex(due), |node, cx| node.on_deadline(cx));
            // A node that leaves its deadline where it was must not stop the clock.
            if let Some(deadline) = self.deadlines[due].as_mut().filter(|at| **at <= now) {
                *deadline = now + LEAST_TICK;
            }
        }
    }

    fn call(&mut self, index: NodeIndex, handler: impl FnOnce(&mut dyn Node, &mut Context)) {
        let Some(seat) = &mut self.seats[index.0] else { return };
        let mut cx = Context::new(self.now);
        handler(seat.node.as_mut(), &mut cx);
        self.deadlines[index.0] = seat.node.next_deadline();
        for action in cx.into_actions() {
            self.perform(index, action);
        }
    }

    fn perform(&mut self, index: NodeIndex, action: Action) {
        match action {
            Action::Publish(message) => self.route(Some(index), message),
            Action::Save { key, json } => self.save(index, key, json),
            Action::Commit { key, json } => {
                self.save(index, key.clone(), Some(json));
                self.call(index, |node, cx| node.on_commit(cx, &key, Ok(())));
            }
            Action::Spawn(job) => self.call(index, |node, cx| node.on_job(cx, Ok(job()))),
        }
    }

    fn save(&mut self, index: NodeIndex, key: String, json: Option<String>) {
        if let Some(memory) = self.seats[index.0].as_ref().and_then(|seat| self.memories.get_mut(&seat.name)) {
            memory.put(key, json);
        }
    }

    fn route(&mut self, sender: Option<NodeIndex>, message: Message) {
        if (self.tap)(&message.topic) {
            self.tapped.push((self.now.wall, message.clone()));
        }
        self.keep(&message);
        self.deliver(sender, &Message { retain: false, ..message });
    }

    fn keep(&mut self, message: &Message) {
        if message.retain && message.payload.is_empty() {
            self.retained.remove(&message.topic);
        } else if message.retain {
            self.retained.insert(message.topic.clone(), message.clone());
        }
    }

    fn deliver(&mut self, sender: Option<NodeIndex>, message: &Message) {
        if !self.routes.contains_key(&message.topic) {
            if self.routes.len() >= MOST_CACHED_ROUTES {
                self.routes.clear();
            }
            let listens = |seat: &Seat| seat.filters.iter().any(|filter| matches(filter, &message.topic));
            let receivers = (0..self.seats.len()).filter(|&index| self.seats[index].as_ref().is_some_and(listens));
            self.routes.insert(message.topic.clone(), receivers.map(NodeIndex).collect());
        }
        for &receiver in &self.routes[&message.topic] {
            let Some(link) = &mut self.link else {
                self.ready.push_back((receiver, message.clone()));
                continue;
            };
            if let Some(delay) = link(self.now.steady, sender, receiver, message) {
                self.sent += 1;
                self.delayed.insert((self.now.steady + delay, self.sent), (receiver, message.clone()));
            }
        }
    }
}

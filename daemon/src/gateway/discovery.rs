//! Looks for devices while the page asks for them, and for the page of a house that has no agents yet.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use mahas_drivers::{Discovery, Found};
use mahas_protocol::{Context, Instant, Message, Node};
use mahas_web::Picture;
use mahas_web::snapshot::Discovered;

use crate::config::Connections;

const TICK: Duration = Duration::from_secs(1);
/// A connection is searched again after this time if nothing was found on it, as when it had yet to come up.
const RETRY: Duration = Duration::from_secs(3);
/// For new devices, and for the readings that come with Home Assistant's list.
const RENEWAL: Duration = Duration::from_secs(10);
const LONGEST_TOPIC: usize = 200;

/// What the supervisor wants searched, and what the node has found.
#[derive(Clone, Default)]
pub struct Search(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    discovery: Discovery,
    connections: Connections,
    searched_at: BTreeMap<String, Instant>,
    /// Whether the list goes into the snapshot too.
    is_shown: bool,
}

impl Search {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The broker is always searched.
    pub fn direct(&self, connections: Connections, is_shown: bool) {
        let state = &mut *self.state();
        for (name, _) in state.connections.iter().filter(|(name, known)| connections.get(*name) != Some(known)) {
            state.discovery.forget(name);
            state.searched_at.remove(name);
        }
        (state.connections, state.is_shown) = (connections, is_shown);
    }

    /// The devices, and the connections without any, each with why.
    pub fn findings(&self) -> (Vec<Found>, Vec<(String, String)>) {
        let discovery = &self.state().discovery;
        (discovery.found(), discovery.fruitless())
    }
}

pub struct DiscoveryNode {
    search: Search,
    picture: Picture,
    has_news: bool,
    next_tick: Option<Instant>,
}

impl DiscoveryNode {
    pub fn new(search: Search, picture: Picture) -> Self {
        Self { search, picture, has_news: false, next_tick: None }
    }
}

impl Node for DiscoveryNode {
    fn name(&self) -> String {
        "discovery".into()
    }

    fn subscriptions(&self) -> Vec<String> {
        vec![Discovery::FILTER.into()]
    }

    fn on_connect(&mut self, cx: &mut Context) {
        self.search.state().discovery.greeting().into_iter().for_each(|question| cx.send(question));
        self.on_deadline(cx);
    }

    fn on_message(&mut self, cx: &mut Context, message: &Message) {
        self.search.state().discovery.hear(cx.now, message).into_iter().for_each(|question| cx.send(question));
        self.has_news = true;
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.next_tick
    }

    fn on_deadline(&mut self, cx: &mut Context) {
        let State { discovery, connections, searched_at, is_shown } = &mut *self.search.state();
        let (now, fruitless) = (cx.now, discovery.fruitless());
        let mut questions = discovery.refresh(now);
        for (name, connection) in connections {
            let is_fruitless = fruitless.iter().any(|(listed, _)| listed == name);
            let pause = if is_fruitless { RETRY } else { RENEWAL };
            if searched_at.get(name).is_none_or(|&at| at + pause <= now.steady) {
                searched_at.insert(name.clone(), now.steady);
                questions.extend(discovery.look_at(now, name, connection.kind(), &connection.peers()));
            }
        }
        questions.into_iter().for_each(|question| cx.send(question));
        if std::mem::take(&mut self.has_news) {
            let found = if *is_shown { discovery.found() } else { Vec::new() };
            self.picture.show_discovered(found.into_iter().map(shown).collect());
        }
        self.next_tick = Some(now.steady + TICK);
    }

    fn on_handover(&mut self, _cx: &mut Context) {
        let state = &mut *self.search.state();
        (state.discovery, state.searched_at) = Default::default();
        self.picture.show_discovered(Vec::new());
    }
}

fn shown(Found { name, purpose, observation, .. }: Found) -> Discovered {
    Discovered {
        name,
        purpose: purpose.name().into(),
        dialect: observation.dialect.into(),
        topic: observation.topic.chars().take(LONGEST_TOPIC).collect(),
        readings: observation.summary(),
    }
}

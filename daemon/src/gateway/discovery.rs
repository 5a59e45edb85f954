//! Lists the devices on the broker for the page of a house that has no agents yet.

use std::time::Duration;

use mahas_drivers::{Discovery, Found};
use mahas_protocol::{Context, Instant, Message, Node};
use mahas_web::Picture;
use mahas_web::snapshot::Discovered;

/// What is heard is gathered for this long before the list is made anew.
const GATHERING: Duration = Duration::from_secs(1);
const LONGEST_TOPIC: usize = 200;

pub struct DiscoveryNode {
    discovery: Discovery,
    picture: Picture,
    next_list: Option<Instant>,
}

impl DiscoveryNode {
    pub fn new(picture: Picture) -> Self {
        Self { discovery: Discovery::default(), picture, next_list: None }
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
        self.discovery.greeting().into_iter().for_each(|question| cx.send(question));
    }

    fn on_message(&mut self, cx: &mut Context, message: &Message) {
        self.discovery.hear(cx.now, message).into_iter().for_each(|question| cx.send(question));
        self.next_list.get_or_insert(cx.now.steady + GATHERING);
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.next_list
    }

    fn on_deadline(&mut self, _cx: &mut Context) {
        self.next_list = None;
        let shown = |Found { name, purpose, observation, .. }| Discovered {
            name,
            purpose: purpose.name().into(),
            dialect: observation.dialect.into(),
            topic: observation.topic.chars().take(LONGEST_TOPIC).collect(),
            readings: observation.summary(),
        };
        self.picture.show_discovered(self.discovery.found().into_iter().map(shown).collect());
    }

    fn on_handover(&mut self, _cx: &mut Context) {
        self.picture.show_discovered(Vec::new());
    }
}

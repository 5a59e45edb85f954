//! The node that speaks for the daemon itself, and listens for it.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use mahas_protocol::emergency::Demand;
use mahas_protocol::status::Status;
use mahas_protocol::{
    AgentId, Alarm, AlarmKind, Alarms, Context, Doing, Instant, JobResult, Mechanism, Memory, Message, Node, Now,
    Phrased, Topic,
};

use super::claim::Claim;
use super::phrases::{GatewayAlert, GatewayReason};

pub const NAME: &str = "agent/gateway";
const MEMORY_KEY: &str = "topics";
/// A rival is asked again after this time, and taken to have gone if it is silent for as long again.
const RIVAL_CHECK: Duration = Duration::from_secs(30);

/// What the supervisor and the daemon node tell each other.
#[derive(Clone, Default)]
pub struct Board(Arc<Mutex<Notes>>);

#[derive(Default)]
pub struct Notes {
    pub all_subscribed: bool,
    pub alarms: Vec<Phrased<Alarm>>,
    /// When the resource agent last asked for proposals.
    pub last_request: Option<std::time::Instant>,
    pub grid: Option<Status>,
}

impl Board {
    pub fn notes(&self) -> MutexGuard<'_, Notes> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct DaemonNode {
    board: Board,
    instance: String,
    dry_run: bool,
    /// The retained topics of the configured agents and drivers, now and in the last run.
    topics: BTreeSet<String>,
    earlier_topics: BTreeSet<String>,
    is_announced: bool,
    published: Option<Phrased<Status>>,
    alarms: Alarms,
    /// When to look for the rival again, and whether it was heard since the last time.
    rival: Option<(Instant, bool)>,
}

impl DaemonNode {
    pub fn new(board: Board, instance: String, dry_run: bool, topics: BTreeSet<String>) -> Self {
        let (earlier_topics, alarms) = (BTreeSet::new(), Alarms::new(AgentId::gateway()));
        Self {
            board,
            instance,
            dry_run,
            topics,
            earlier_topics,
            is_announced: false,
            published: None,
            alarms,
            rival: None,
        }
    }

    fn claim(&self, cx: &mut Context, running: bool) {
        cx.publish(Topic::Claim, &Claim { instance: self.instance.clone(), running });
    }

    fn on_claim(&mut self, cx: &mut Context, other: &Claim) {
        if other.instance == self.instance {
            return;
        }
        if !other.running || self.rival.is_none() {
            self.claim(cx, true);
        }
        if other.running {
            self.rival = Some((self.rival.map_or(cx.now.steady + RIVAL_CHECK, |(at, _)| at), true));
        }
    }

    /// Publishes whatever is news.
    fn speak(&mut self, cx: &mut Context) {
        self.alarms.raise_while(AlarmKind::SecondGateway, self.rival.is_some(), || GatewayAlert::SecondGateway);
        let notes = self.board.notes();
        let (action, reason) = match self.dry_run {
            true => (Doing::DryRun, GatewayReason::DryRun),
            false => (Doing::Running, GatewayReason::Version { version: env!("CARGO_PKG_VERSION") }),
        };
        let mut status = Status::saying(action, reason, &self.alarms);
        let Phrased { payload: alarms, phrases } = notes.alarms.iter().cloned().chain(self.alarms.phrased()).collect();
        status.payload.alarms = alarms;
        status.phrases.merge(phrases);
        if self.published.as_ref() != Some(&status) {
            cx.retain(Topic::Status(AgentId::gateway()), &status);
            self.published = Some(status);
        }
        if notes.all_subscribed && !std::mem::replace(&mut self.is_announced, true) {
            cx.send(Message::new(Topic::Daemon, "online").retained());
        }
    }
}

impl Node for DaemonNode {
    fn name(&self) -> String {
        NAME.into()
    }

    fn subscriptions(&self) -> Vec<String> {
        let requests = Topic::Demand(Mechanism::Emergency, AgentId::grid());
        [Topic::Daemon, Topic::Claim, requests, Topic::Status(AgentId::grid())].map(String::from).into()
    }

    fn will(&self) -> Option<Message> {
        Some(Message::new(Topic::Daemon, "offline").retained())
    }

    fn recall(&mut self, _: Now, memory: &Memory) {
        self.earlier_topics = memory.get(MEMORY_KEY).unwrap_or_default();
    }

    fn on_connect(&mut self, cx: &mut Context) {
        if self.earlier_topics != self.topics {
            for topic in self.earlier_topics.difference(&self.topics) {
                cx.send(Message::new(topic, "").retained());
            }
            cx.commit(MEMORY_KEY, &self.topics);
            self.earlier_topics = self.topics.clone();
        }
        (self.is_announced, self.published) = (false, None);
        self.claim(cx, true);
        self.speak(cx);
    }

    fn on_message(&mut self, cx: &mut Context, message: &Message) {
        match Topic::parse(&message.topic) {
            Some(Topic::Status(_)) => return self.board.notes().grid = message.parse().ok(),
            _ if message.retain => return,
            Some(Topic::Demand(..)) => {
                if let Ok(Demand::Request(_)) = message.parse() {
                    self.board.notes().last_request = Some(std::time::Instant::now());
                }
                return;
            }
            Some(Topic::Claim) => match message.parse() {
                Ok(claim) => self.on_claim(cx, &claim),
                Err(problem) => cx.report(message, problem),
            },
            // The will of an earlier run, which the broker gave up on only now.
            _ => self.is_announced &= message.payload == "online",
        }
        self.speak(cx);
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.rival.map(|(at, _)| at)
    }

    fn on_deadline(&mut self, cx: &mut Context) {
        self.rival = self.rival.filter(|&(_, heard)| heard).map(|_| (cx.now.steady + RIVAL_CHECK, false));
        if self.rival.is_some() {
            self.claim(cx, false);
        }
        self.speak(cx);
    }

    /// The supervisor has changed the board.
    fn on_job(&mut self, cx: &mut Context, _: JobResult) {
        self.speak(cx);
    }

    fn on_stop(&mut self, cx: &mut Context) {
        cx.retain(
            Topic::Status(AgentId::gateway()),
            &Phrased::new(Status { action: Doing::Stopped.to_string(), ..Status::default() }, [Doing::Stopped]),
        );
    }
}

#[cfg(test)]
mod tests {
    use mahas_protocol::Bus;

    use super::*;

    fn daemon_node(instance: &str, topics: &[&str]) -> Box<dyn Node> {
        let board = Board::default();
        board.notes().all_subscribed = true;
        Box::new(DaemonNode::new(board, instance.into(), false, topics.iter().map(|&topic| topic.into()).collect()))
    }

    fn alarms(bus: &Bus) -> Vec<String> {
        let status: Status = bus.retained("mahas/agent/gateway/status").unwrap().parse().unwrap();
        status.alarms.into_iter().map(|alarm| alarm.name).collect()
    }

    #[test]
    fn the_late_will_of_an_earlier_run_is_corrected() {
        let mut bus = Bus::new(jiff::Timestamp::UNIX_EPOCH);
        bus.start([daemon_node("a", &[])]);
        bus.tap(|topic| topic == "mahas/status");
        bus.inject(Message::new("mahas/status", "offline"));
        assert_eq!(bus.take_tapped().pop().unwrap().1, Message::new("mahas/status", "online").retained());
    }

    #[test]
    fn only_topics_that_were_configured_and_no_longer_are_get_cleared() {
        let mut bus = Bus::new(jiff::Timestamp::UNIX_EPOCH);
        ["kept", "gone", "guest"].into_iter().for_each(|topic| bus.inject(Message::new(topic, "x").retained()));
        bus.start([daemon_node("a", &["kept", "gone"])]);
        bus.kill(bus.find(NAME).unwrap());
        bus.start([daemon_node("b", &["kept"])]);
        assert_eq!(["kept", "gone", "guest"].map(|topic| bus.retained(topic).is_some()), [true, false, true]);
    }

    #[test]
    fn two_running_gateways_raise_an_alarm_until_one_has_gone() {
        let mut bus = Bus::new(jiff::Timestamp::UNIX_EPOCH);
        bus.start([daemon_node("a", &[]), daemon_node("b", &[])]);
        bus.run_for(RIVAL_CHECK * 5);
        assert_eq!(alarms(&bus), ["second_gateway"]);
        bus.kill(bus.find(NAME).unwrap());
        bus.run_for(RIVAL_CHECK * 3);
        assert!(alarms(&bus).is_empty());
    }
}

//! The node that looks at the house every few seconds, and sends what is news.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, OptionFuture, join_all};
use jiff::ToSpan;
use jiff::civil::Date;
use mahas_protocol::{Context, Instant, JobResult, Memory, Message, Node, Now, Phrased};
use mahas_store::{Grouping, Savings};
use mahas_web::snapshot::Snapshot;
use mahas_web::{ChannelTest, Language, NotifyTest, Site};
use reqwest::Url;
use serde::{Deserialize, Serialize};

use crate::alarms::{AlarmWatch, Key};
use crate::channel::{self, Channel, HEARTBEAT, Outcome};
use crate::deadlines::Deadlines;
use crate::notice::Notice;
use crate::outbox::Outbox;
use crate::wording::Wording;
use crate::{Delivery, Failures, weekly};

const MEMORY_KEY: &str = "told";
/// It also paces each channel, within what ntfy's public server allows.
const ROUND: Duration = Duration::from_secs(5);
const HEARTBEAT_EVERY: Duration = Duration::from_mins(1);

#[derive(Clone)]
pub struct Notifier {
    pub delivery: Delivery,
    pub language: Language,
    pub site: Arc<Site>,
    /// Whether every node is connected and the control loop runs.
    pub is_working: Arc<dyn Fn() -> bool + Send + Sync>,
    pub failures: Failures,
}

impl Notifier {
    pub fn node(&self) -> Box<dyn Node> {
        Box::new(NotifierNode { notifier: self.clone(), running: None })
    }

    async fn beat_if_working(&self, url: &Url) -> Outcome {
        if (self.is_working)() { channel::beat(url).await } else { Err("held back while mahas is not working".into()) }
    }

    fn wording(&self) -> Wording<'_> {
        Wording::new(self.language, &self.site.home, self.site.link.now())
    }
}

impl NotifyTest for Notifier {
    /// It goes past the outbox, so that the outcome is that of this very message.
    fn run(&self) -> BoxFuture<'_, Vec<ChannelTest>> {
        let notice = self.wording().test();
        Box::pin(async move {
            let Delivery { destinations, heartbeat, .. } = &self.delivery;
            let sent =
                destinations.iter().map(|to| to.send(&notice).map(|outcome| (to.channel.name(), outcome)).boxed());
            let beat =
                heartbeat.iter().map(|url| self.beat_if_working(url).map(|outcome| (HEARTBEAT, outcome)).boxed());
            let requests: Vec<_> = sent.chain(beat).collect();
            let outcomes = join_all(requests).await;
            // A failure is on the owner's screen already, and nothing would try again to end its alarm.
            for (channel, outcome) in outcomes.iter().filter(|(_, outcome)| outcome.is_ok()) {
                self.failures.note(channel, outcome);
            }
            outcomes.into_iter().map(|(channel, outcome)| ChannelTest::new(channel, outcome)).collect()
        })
    }
}

struct NotifierNode {
    notifier: Notifier,
    running: Option<Running>,
}

/// One record, so that a notice and the mark that it was made are stored together or not at all.
#[derive(Default, Serialize, Deserialize)]
struct Told {
    alarms: Vec<(Key, String)>,
    deadlines: Deadlines,
    /// The Monday of the last week that was dealt with.
    week: Option<Date>,
    outbox: Outbox,
    /// The channels that have an alarm, each with the cause.
    #[serde(default)]
    failing: BTreeMap<String, String>,
}

struct Running {
    told: Told,
    alarms: AlarmWatch,
    next_round: Instant,
    next_heartbeat: Instant,
    is_heartbeat_failing: bool,
    /// One job at a time, so that dead servers tie up one thread.
    is_busy: bool,
}

/// What a job did.
#[derive(Default)]
struct Errands {
    sent: Vec<(Channel, Notice, Outcome)>,
    heartbeat: Option<Outcome>,
    week: Option<(Date, Option<Savings>)>,
}

impl Node for NotifierNode {
    fn name(&self) -> String {
        "notifier".into()
    }

    /// It reads the page's picture, so that both show the same alarms.
    fn subscriptions(&self) -> Vec<String> {
        Vec::new()
    }

    fn recall(&mut self, now: Now, memory: &Memory) {
        let delivery = &self.notifier.delivery;
        let mut told: Told = memory.get(MEMORY_KEY).unwrap_or_default();
        told.outbox.serve(delivery.destinations.iter().map(|to| to.channel));
        let channels = delivery.destinations.iter().map(|to| to.channel.name());
        self.notifier.failures.restore(channels.chain(delivery.heartbeat.as_ref().map(|_| HEARTBEAT)), &told.failing);
        self.running = Some(Running {
            alarms: AlarmWatch::new(delivery.settle, now.steady, told.alarms.clone()),
            told,
            next_round: now.steady + ROUND.min(delivery.settle),
            next_heartbeat: now.steady,
            is_heartbeat_failing: false,
            is_busy: false,
        });
    }

    fn on_connect(&mut self, _: &mut Context) {}

    fn on_message(&mut self, _: &mut Context, _: &Message) {}

    fn next_deadline(&self) -> Option<Instant> {
        Some(self.running.as_ref()?.next_round)
    }

    fn on_deadline(&mut self, cx: &mut Context) {
        let (notifier, Some(running)) = (&self.notifier, &mut self.running) else { return };
        running.next_round = cx.now.steady + ROUND.min(notifier.delivery.settle);
        running.keep_failures(cx, notifier);
        if !notifier.delivery.destinations.is_empty() {
            running.look(cx, notifier);
        }
        if !running.is_busy {
            running.run_errands(cx, notifier);
        }
    }

    fn on_job(&mut self, cx: &mut Context, result: JobResult) {
        let Some(running) = &mut self.running else { return };
        running.is_busy = false;
        if let Some(errands) = result.ok().and_then(|errands| errands.downcast().ok()) {
            running.take_in(cx, &self.notifier, *errands);
        }
    }

    fn on_handover(&mut self, cx: &mut Context) {
        self.running.iter_mut().for_each(|running| running.keep_failures(cx, &self.notifier));
    }

    fn on_stop(&mut self, cx: &mut Context) {
        self.on_handover(cx);
        self.notifier.failures.clear();
    }
}

impl Running {
    fn keep_failures(&mut self, cx: &mut Context, notifier: &Notifier) {
        let failing = notifier.failures.standing();
        if !failing.keys().eq(self.told.failing.keys()) {
            self.told.failing = failing;
            cx.save(MEMORY_KEY, &self.told);
        }
    }

    fn look(&mut self, cx: &mut Context, notifier: &Notifier) {
        let (Phrased { payload: house, phrases }, wording) = (Snapshot::take(&notifier.site), notifier.wording());
        let offline: BTreeSet<_> =
            house.everyone().filter(|agent| !agent.presence.online).map(|agent| &agent.id).collect();
        let standing = house.alarms.iter().map(|raised| {
            ((raised.agent.clone(), format!("{:.64}", raised.alarm.name)), || {
                wording.sentence(&phrases.words(&raised.alarm.text))
            })
        });
        let changes = self.alarms.review(cx.now.steady, standing, |id| !house.connected || offline.contains(id));
        let missed = self.told.deadlines.newly_missed(cx.now.wall, notifier.site.picture.orders());
        if changes.is_empty() && missed.is_empty() {
            return;
        }
        let of_orders = missed.iter().map(|order| wording.missed(order));
        for notice in changes.into_iter().map(|change| wording.change(change)).chain(of_orders) {
            self.told.outbox.post(&notice);
        }
        self.told.alarms = self.alarms.told();
        cx.commit(MEMORY_KEY, &self.told);
    }

    fn run_errands(&mut self, cx: &mut Context, notifier: &Notifier) {
        let (Now { steady, wall, .. }, delivery, wording) = (cx.now, &notifier.delivery, notifier.wording());
        let mut letters = Vec::new();
        for to in &delivery.destinations {
            let due = self.told.outbox.due(to.channel, steady, wall);
            letters.extend(due.map(|notice| (to.clone(), notice.clone(), wording.dated_if_late(notice))));
        }
        let heartbeat = delivery.heartbeat.clone().filter(|_| steady >= self.next_heartbeat && (notifier.is_working)());
        if heartbeat.is_some() {
            self.next_heartbeat = steady + HEARTBEAT_EVERY;
        }
        let week = self.week_to_read(cx, notifier);
        if letters.is_empty() && heartbeat.is_none() && week.is_none() {
            return;
        }
        self.is_busy = true;
        let history = notifier.site.history.clone();
        cx.spawn(move || {
            let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_all().build() else {
                return Errands::default();
            };
            let sending = letters
                .into_iter()
                .map(|(to, notice, dated)| async move { (to.channel, notice, to.send(&dated).await) });
            let beating = OptionFuture::from(heartbeat.as_ref().map(channel::beat));
            let (sent, heartbeat) = runtime.block_on(async { tokio::join!(join_all(sending), beating) });
            // A plain drop would wait for a name lookup that hangs.
            runtime.shutdown_background();
            // An unreadable store has an alarm of its own, and is asked again in the next round.
            let read = |monday: Date| history.savings(Grouping::Week, monday, monday.saturating_add(6.days())).ok();
            Errands { sent, heartbeat, week: week.and_then(|monday| Some((monday, read(monday)?.pop()))) }
        });
    }

    /// The week that had already ended when messages were first set up is passed over.
    fn week_to_read(&mut self, cx: &mut Context, notifier: &Notifier) -> Option<Date> {
        let due = weekly::latest_due(cx.now.wall, &notifier.site.home.timezone);
        match self.told.week {
            Some(last) if last >= due => None,
            Some(_) if notifier.delivery.weekly_summary => Some(due),
            _ => {
                self.told.week = Some(due);
                cx.save(MEMORY_KEY, &self.told);
                None
            }
        }
    }

    fn take_in(&mut self, cx: &mut Context, notifier: &Notifier, Errands { sent, heartbeat, week }: Errands) {
        let is_changed = week.is_some() || sent.iter().any(|(.., outcome)| outcome.is_ok());
        for (channel, notice, outcome) in sent {
            self.told.outbox.report(channel, &notice, &outcome, cx.now.steady);
            notifier.failures.note(channel.name(), &outcome);
        }
        heartbeat.iter().for_each(|outcome| notifier.failures.note(HEARTBEAT, outcome));
        if let Some(outcome) = heartbeat
            && !std::mem::replace(&mut self.is_heartbeat_failing, outcome.is_err())
            && let Err(cause) = outcome
        {
            log::warn!("the heartbeat could not be sent: {cause}");
        }
        if let Some((monday, figures)) = week {
            self.told.week = Some(monday);
            figures.iter().for_each(|figures| self.told.outbox.post(&notifier.wording().week(figures)));
        }
        if is_changed {
            cx.commit(MEMORY_KEY, &self.told);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use jiff::Timestamp;
    use jiff::tz::TimeZone;
    use mahas_protocol::{Action, Home};
    use mahas_store::Store;
    use mahas_web::{BrokerAccess, Picture};

    use super::*;

    struct Connected;

    impl BrokerAccess for Connected {
        fn now(&self) -> Timestamp {
            Timestamp::UNIX_EPOCH
        }

        fn is_connected(&self) -> bool {
            true
        }

        fn publish(&self, _: Message) -> bool {
            true
        }
    }

    /// The hours from a Thursday's midnight in which the node, looked at hourly, starts a job. No request is made.
    fn busy_hours(heartbeat: Option<&str>, works: impl Fn(u64) -> bool, hours: u64) -> Vec<u64> {
        let dir = tempfile::tempdir().unwrap();
        let (store, is_working) = (Store::open(dir.path()).unwrap(), Arc::new(AtomicBool::new(false)));
        let (home, link, flag) = (Home::in_zone(TimeZone::UTC), Arc::new(Connected), is_working.clone());
        let heartbeat = heartbeat.map(|url| url.parse().unwrap());
        let notifier = Notifier {
            delivery: Delivery { destinations: Vec::new(), heartbeat, weekly_summary: true, settle: ROUND },
            language: Language::En,
            site: Arc::new(Site { picture: Picture::default(), home, link, history: store.history(), buttons: vec![] }),
            is_working: Arc::new(move || flag.load(Ordering::SeqCst)),
            failures: Failures::default(),
        };
        let at = |hour| {
            let passed = Duration::from_hours(hour);
            Now { steady: Instant::default() + passed, wall: Timestamp::UNIX_EPOCH + passed }
        };
        let mut node = notifier.node();
        node.recall(at(0), &Memory::default());
        let starts_a_job = |&hour: &u64| {
            is_working.store(works(hour), Ordering::SeqCst);
            let mut cx = Context::new(at(hour));
            node.on_deadline(&mut cx);
            let job = cx.into_actions().into_iter().find(|action| matches!(action, Action::Spawn(_)));
            let Some(Action::Spawn(job)) = job else { return false };
            let result = if notifier.delivery.heartbeat.is_some() { Err("not run".into()) } else { Ok(job()) };
            node.on_job(&mut Context::new(at(hour)), result);
            true
        };
        (0..hours).filter(starts_a_job).collect()
    }

    #[test]
    fn the_heartbeat_goes_only_while_the_gateway_works() {
        assert_eq!(busy_hours(Some("http://127.0.0.1/"), |hour| hour != 2, 4), [0, 1, 3]);
    }

    #[test]
    fn a_week_is_read_once_and_only_if_it_ended_after_the_first_start() {
        let monday_morning = 4 * 24 + 9;
        assert_eq!(busy_hours(None, |_| true, 14 * 24), [monday_morning, monday_morning + 7 * 24]);
    }
}

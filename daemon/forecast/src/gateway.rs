//! The node that publishes the forecasts.

use std::time::Duration;

use mahas_protocol::device::DeviceState;
use mahas_protocol::forecast::{Feed, Forecast};
use mahas_protocol::status::{Presence, Status};
use mahas_protocol::{
    AgentId, AlarmKind, Alarms, BadMessage, Clauses, Context, Doing, Home, Instant, Invalid, JobResult, Memory,
    Message, Node, Now, Phrased, Topic,
};

use crate::chain::{AnyChain, Chain};
use crate::meter::Heard;
use crate::phrases::{ForecastAlert, ForecastReason};
use crate::series::FeedPoint;
use crate::settings::Settings;

const KIND: &str = "forecast";
const METER_KEY: &str = "meter";
/// What is due goes by the wall clock, which can jump, so it is looked at regularly.
const TICK: Duration = Duration::from_secs(60);
/// How long the first data may take before its absence is an alarm.
const GRACE: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Network {
    Online,
    /// Opens no socket. Files, schedules and messages still work.
    Offline,
}

/// The node `agent/forecast`. A table that fails [`Settings::check`] is left out, with an alarm.
pub fn gateway(settings: &Settings, home: &Home, network: Network) -> Box<dyn Node> {
    let mut gateway = Gateway {
        chains: Vec::new(),
        network,
        meter: settings.reads_meter().then(Heard::default),
        meter_has_news: false,
        fetching: None,
        leftovers: Vec::new(),
        alarms: Alarms::new(AgentId::forecast()),
        status: None,
        started: Instant::START,
        tick: None,
    };
    gateway.add(settings.tariff_chain(home));
    gateway.add(settings.weather_chain(home));
    gateway.add(settings.solar_chain(home));
    Box::new(gateway)
}

struct Gateway {
    chains: Vec<Box<dyn AnyChain>>,
    network: Network,
    /// Present if a source reads the mains meter.
    meter: Option<Heard>,
    /// It has told something that no fetch has seen.
    meter_has_news: bool,
    /// The chain whose job is running. One at a time keeps memory low.
    fetching: Option<usize>,
    /// Keys saved for sources, zones or places that are no longer configured.
    leftovers: Vec<String>,
    alarms: Alarms,
    status: Option<Phrased<Status>>,
    started: Instant,
    tick: Option<Instant>,
}

impl Gateway {
    fn add<P: FeedPoint>(&mut self, chain: Option<Result<Chain<P>, Invalid>>) {
        match chain {
            Some(Ok(chain)) => self.chains.push(Box::new(chain)),
            Some(Err(invalid)) => {
                self.alarms.raise_while(AlarmKind::FeedInvalid(P::FEED), true, || ForecastAlert::Invalid {
                    fault: invalid.to_string(),
                });
            }
            None => {}
        }
    }

    fn advance(&mut self, cx: &mut Context) {
        let now = cx.now;
        for chain in &mut self.chains {
            chain.publish(cx, false);
        }
        let is_starting = now.steady - self.started < GRACE;
        let states: Vec<_> =
            self.chains.iter().map(|chain| chain.review(now.wall, is_starting, &mut self.alarms)).collect();
        let (action, reason) = match states.is_empty() {
            true => (Doing::Idle, ForecastReason::NoSource),
            false => (Doing::Forecasting, ForecastReason::Feeds { feeds: Clauses(states) }),
        };
        let status = Status::saying(action, reason, &self.alarms);
        if self.status.as_ref() != Some(&status) {
            cx.retain(Topic::Status(AgentId::forecast()), &status);
            self.status = Some(status);
        }
        if self.fetching.is_none() {
            if std::mem::take(&mut self.meter_has_news) {
                self.chains.iter_mut().for_each(|chain| chain.retry_meter());
            }
            let mut chains = self.chains.iter_mut().enumerate();
            if let Some((index, job)) = chains
                .find_map(|(index, chain)| Some((index, chain.next_job(now.wall, self.network, self.meter.as_ref())?)))
            {
                self.fetching = Some(index);
                cx.spawn(job);
            }
        }
    }

    /// A retained state may be of any age.
    fn hear_meter(&mut self, cx: &mut Context, message: &Message) {
        let state = message.parse::<DeviceState>().ok().filter(|state| !message.retain && state.online != Some(false));
        if let Some((heard, said)) = self.meter.as_mut().zip(state.and_then(|state| state.tariff))
            && heard.hear(cx.now.wall, said)
        {
            cx.save(METER_KEY, &*heard);
            self.meter_has_news = true;
            self.advance(cx);
        }
    }

    fn push(&mut self, cx: &mut Context, feed: Feed, message: &Message) -> Result<(), BadMessage> {
        let taken = self.chains.iter_mut().find(|chain| chain.feed() == feed).and_then(|chain| chain.push(cx, message));
        taken.unwrap_or_else(|| Err(BadMessage(format!("the source of [{}] is not \"mqtt\"", feed.name()))))
    }
}

impl Node for Gateway {
    fn name(&self) -> String {
        format!("agent/{}", AgentId::forecast())
    }

    fn subscriptions(&self) -> Vec<String> {
        let meter = self.meter.as_ref().map(|_| Topic::DeviceState(AgentId::grid()));
        Feed::ALL.map(Topic::ForecastSet).into_iter().chain(meter).map(String::from).collect()
    }

    fn will(&self) -> Option<Message> {
        Some(Presence::will(&AgentId::forecast(), KIND))
    }

    fn recall(&mut self, now: Now, memory: &Memory) {
        self.started = now.steady;
        let mut keys: Vec<_> = self.chains.iter_mut().flat_map(|chain| chain.recall(memory)).collect();
        if let Some(heard) = &mut self.meter {
            *heard = memory.get(METER_KEY).unwrap_or_default();
            keys.push(METER_KEY.to_owned());
        }
        self.leftovers = memory.0.keys().filter(|key| !keys.contains(key)).cloned().collect();
    }

    fn on_connect(&mut self, cx: &mut Context) {
        cx.retain(Topic::Presence(AgentId::forecast()), &Presence::of_service(KIND));
        for feed in Feed::ALL {
            let chain = self.chains.iter_mut().find(|chain| chain.feed() == feed);
            let published = chain.is_some_and(|chain| chain.publish(cx, true));
            // The broker may still hold what a source gave before it was taken out.
            if !published && self.leftovers.iter().any(|key| key.starts_with(feed.name())) {
                cx.retain(Topic::Forecast(feed), &Forecast::<()>::default());
            }
        }
        for key in self.leftovers.drain(..) {
            cx.forget(key);
        }
        self.status = None;
        self.on_deadline(cx);
    }

    fn on_message(&mut self, cx: &mut Context, message: &Message) {
        let Some(Topic::ForecastSet(feed)) = Topic::parse(&message.topic) else { return self.hear_meter(cx, message) };
        // An empty payload is how a retained message is cleared.
        if message.payload.is_empty() {
            return;
        }
        match self.push(cx, feed, message) {
            Ok(()) => self.advance(cx),
            Err(problem) => cx.report(message, problem),
        }
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.tick
    }

    fn on_deadline(&mut self, cx: &mut Context) {
        self.tick = (!self.chains.is_empty()).then(|| cx.now.steady + TICK);
        self.advance(cx);
    }

    fn on_job(&mut self, cx: &mut Context, result: JobResult) {
        if let Some(index) = self.fetching.take() {
            // `spawn` boxed the job's own box.
            let unwrapped = result.and_then(|any| any.downcast().map(|inner| *inner).map_err(|_| String::new()));
            self.chains[index].settle(cx, unwrapped);
            self.advance(cx);
        }
    }
}

//! One feed: its sources in order of preference, and the forecast that is made of them.

use std::any::Any;

use jiff::Timestamp;
use mahas_protocol::forecast::{Feed, Forecast, MOST_POINTS};
use mahas_protocol::{
    AlarmKind, Alarms, BadMessage, Context, Day, Home, Job, JobResult, Memory, Message, Topic, Validate, Words,
};
use serde::Deserialize;

use crate::gateway::Network;
use crate::meter::{Heard, LONGEST_SILENCE};
use crate::phrases::{FeedName, ForecastAlert, ForecastReason};
use crate::poller::Poller;
use crate::series::{FeedPoint, PAST_H, add, clip, hour_of, known_until, merge, shift, tidy};
use crate::settings::Named;
use crate::source::{About, Cadence, Failure, Outlook, Reply};

const FURTHEST_H: i64 = 7 * 24;
/// A forecast is composed anew at least this often, and so always reaches more than 40 hours ahead.
const RENEWED_H: i64 = 24;
const ESTIMATED_H: i64 = 66;
const LATE_ALARM_H: i64 = 2;
const SETBACKS_BEFORE_ALARM: u32 = 3;

/// A source's points as it gave them.
pub type Given<'a, P> = (&'a About, Vec<P>);

/// Each source fills what those before it leave open.
pub fn layered<P: FeedPoint>(given: &[Given<P>], adjust: impl Fn(&About, &[P]) -> Vec<P>) -> Vec<P> {
    given.iter().fold(Vec::new(), |known, (source, points)| merge(&adjust(source, points), &known))
}

/// The steps from a source's points to published ones.
pub trait Finish<P: FeedPoint>: Send {
    /// Refuses the owner's points if they make no sense in this home.
    fn check(&self, _points: &[P], _home: &Home) -> Result<(), String> {
        Ok(())
    }

    fn adjust(&self, _source: &About, points: &[P]) -> Vec<P> {
        points.to_vec()
    }

    /// The adjusted points from `from` on, with estimates up to `until` where the feed has those.
    fn extend(&self, given: &[Given<P>], from: Timestamp, _until: Timestamp) -> Vec<P> {
        clip(&layered(given, |source, points| self.adjust(source, points)), from, Timestamp::MAX)
    }

    fn complete(&self, points: Vec<P>) -> Vec<P> {
        points
    }

    /// What the owner must bring up to date.
    fn outdated(&self, _now: Timestamp) -> Option<ForecastAlert> {
        None
    }
}

pub struct AsGiven;

impl<P: FeedPoint> Finish<P> for AsGiven {}

/// A [`Chain`] of any feed.
pub trait AnyChain: Send {
    fn feed(&self) -> Feed;
    /// Gives the keys whose values it took.
    fn recall(&mut self, memory: &Memory) -> Vec<String>;
    /// Takes a message on the feed's `set` topic, or `None` if it has no `mqtt` source.
    fn push(&mut self, cx: &mut Context, message: &Message) -> Option<Result<(), BadMessage>>;
    /// The fetch that is due, whose result goes to [`AnyChain::settle`].
    fn next_job(&mut self, now: Timestamp, network: Network, meter: Option<&Heard>) -> Option<Job>;
    fn settle(&mut self, cx: &mut Context, result: JobResult);
    /// Makes a source due at once that has been waiting for the meter to tell something.
    fn retry_meter(&mut self);
    /// Publishes if there is news, or `anyway`, and says whether it did.
    fn publish(&mut self, cx: &mut Context, anyway: bool) -> bool;
    /// Sets the feed's alarms, and says how it stands.
    fn review(&self, now: Timestamp, is_starting: bool, alarms: &mut Alarms) -> ForecastReason;
}

pub struct Chain<P> {
    pub pollers: Vec<Poller<P>>,
    pub finish: Box<dyn Finish<P>>,
    home: Home,
    asking: usize,
    published: Forecast<P>,
    /// When the forecast was composed and from how many sources, or `None` if points have changed since.
    composed: Option<(Timestamp, usize)>,
}

#[derive(Deserialize)]
struct Pushed<P> {
    points: Vec<P>,
}

impl<P: FeedPoint> Validate for Pushed<P> {
    const MOST_BYTES: usize = Forecast::<P>::MOST_BYTES;

    fn validate(&self) -> Result<(), BadMessage> {
        BadMessage::unless(self.points.len() <= MOST_POINTS, format_args!("more than {MOST_POINTS} points"))
    }
}

impl<P: FeedPoint> Chain<P> {
    pub fn new(sources: Vec<Named<P>>, finish: impl Finish<P> + 'static, home: &Home) -> Self {
        let pollers = sources.into_iter().map(Poller::new).collect();
        let (finish, home) = (Box::new(finish), home.clone());
        Self { pollers, finish, home, asking: 0, published: Forecast::default(), composed: None }
    }

    /// How many sources are in use: those up to the first that suffices.
    fn needed(&self, now: Timestamp) -> usize {
        self.pollers.iter().position(|poller| poller.suffices(now)).map_or(self.pollers.len(), |index| index + 1)
    }

    fn compose(&self, now: Timestamp) -> Forecast<P> {
        let (hour, needed) = (hour_of(now), self.needed(now));
        let from = shift(hour, -PAST_H);
        let (mut given, mut credits) = (Vec::new(), Vec::new());
        for (index, poller) in self.pollers.iter().enumerate() {
            // A resting source still fills gaps in the history.
            let until = if index < needed { shift(hour, FURTHEST_H) } else { from };
            let points = clip(&poller.kept.points, Timestamp::MIN, until);
            if index < needed && !points.is_empty() {
                credits.extend(poller.about.credit.clone());
            }
            given.push((&poller.about, points));
        }
        let mut points = self.finish.complete(self.finish.extend(&given, from, shift(hour, ESTIMATED_H)));
        points.retain(P::is_plausible);
        points.truncate(MOST_POINTS);
        Forecast { points, credits }
    }
}

impl<P: FeedPoint> AnyChain for Chain<P> {
    fn feed(&self) -> Feed {
        P::FEED
    }

    fn recall(&mut self, memory: &Memory) -> Vec<String> {
        let restore = |poller: &mut Poller<P>| poller.restore(memory.get(&poller.key())?).then(|| poller.key());
        self.pollers.iter_mut().filter_map(restore).collect()
    }

    fn push(&mut self, cx: &mut Context, message: &Message) -> Option<Result<(), BadMessage>> {
        let poller = self.pollers.iter_mut().find(|poller| poller.about.cadence == Cadence::Pushed)?;
        let points = message.parse().and_then(|pushed: Pushed<P>| tidy(pushed.points).map_err(BadMessage));
        let points =
            points.and_then(|points| self.finish.check(&points, &self.home).map(|()| points).map_err(BadMessage));
        Some(points.map(|points| {
            if poller.take(cx.now.wall, &points) {
                cx.save(poller.key(), &poller.kept);
                self.composed = None;
            }
        }))
    }

    fn next_job(&mut self, now: Timestamp, network: Network, meter: Option<&Heard>) -> Option<Job> {
        let may_ask = |poller: &Poller<P>| network == Network::Online || poller.about.cadence == Cadence::Local;
        let in_use = &self.pollers[..self.needed(now)];
        self.asking = in_use.iter().position(|poller| may_ask(poller) && poller.is_due(now))?;
        let poller = &self.pollers[self.asking];
        let (mut ask, source) = (poller.ask(now), poller.source.clone());
        ask.meter = meter.filter(|_| poller.about.reads_meter).cloned();
        Some(Box::new(move || {
            // A file may hold years. It is read again each day.
            let near = |points: Vec<P>| clip(&points, Timestamp::MIN, shift(hour_of(now), FURTHEST_H + 48));
            Box::new(ask.run(&*source).map(|reply| Reply { points: reply.points.map(near), ..reply }))
        }))
    }

    fn settle(&mut self, cx: &mut Context, result: JobResult) {
        let outcome = result.ok().and_then(|any: Box<dyn Any + Send>| any.downcast().ok());
        let outcome = outcome.map_or_else(|| Err(Failure::passing("the fetch panicked")), |outcome| *outcome);
        let poller = &mut self.pollers[self.asking];
        let (feed, name, before) = (P::FEED.name(), poller.name, poller.failure.take().map(|failure| failure.text));
        let changed = poller.settle(cx.now.wall, outcome);
        if let Some(failure) = poller.failure.as_ref().filter(|failure| Some(&failure.text) != before.as_ref()) {
            log::info!(agent = "forecast"; "forecast: no {feed} from {name}: {}", failure.text);
        }
        if changed || poller.about.cadence != Cadence::Local {
            cx.save(poller.key(), &poller.kept);
        }
        if changed {
            log::debug!(agent = "forecast"; "forecast: new {feed} from {name}");
            self.composed = None;
        }
    }

    fn retry_meter(&mut self) {
        let waiting = self.pollers.iter_mut().filter(|poller| poller.about.reads_meter && poller.failure.is_some());
        waiting.for_each(|poller| poller.kept.asked_at = None);
    }

    fn publish(&mut self, cx: &mut Context, anyway: bool) -> bool {
        let (now, needed) = (cx.now.wall, self.needed(cx.now.wall));
        let holds = |(at, from)| from == needed && (shift(at, -1)..shift(at, RENEWED_H)).contains(&now);
        let mut is_news = false;
        if !self.composed.is_some_and(holds) {
            self.composed = Some((now, needed));
            let forecast = self.compose(now);
            is_news = forecast.points != clip(&self.published.points, shift(hour_of(now), -PAST_H), Timestamp::MAX);
            self.published = forecast;
        }
        let publishes = is_news || (anyway && !self.published.points.is_empty());
        if publishes {
            cx.retain(Topic::Forecast(P::FEED), &self.published);
        }
        publishes
    }

    fn review(&self, now: Timestamp, is_starting: bool, alarms: &mut Alarms) -> ForecastReason {
        let feed = FeedName::from(P::FEED);
        let in_use = &self.pollers[..self.needed(now)];
        let until = known_until(&self.published.points, now);
        let is_estimating = self.published.points.last().is_some_and(|last| last.is_estimated() && last.end() > now);

        for (index, poller) in self.pollers.iter().enumerate() {
            let is_serious =
                |failure: &&Failure| failure.outlook == Outlook::Lasting || poller.setbacks >= SETBACKS_BEFORE_ALARM;
            let failure = poller.failure.as_ref().filter(is_serious).filter(|_| index < in_use.len());
            alarms.raise_while(AlarmKind::SourceFailing(P::FEED, poller.name), failure.is_some(), || {
                let failure = failure.map(|failure| failure.text.clone()).unwrap_or_default();
                ForecastAlert::Failing { feed, source: poller.name, failure }
            });
        }
        let mut daily =
            in_use.iter().filter(|poller| matches!(poller.about.cadence, Cadence::DayAhead { .. })).peekable();
        let is_late = is_estimating && daily.peek().is_some() && daily.all(|poller| poller.is_late(now, LATE_ALARM_H));
        alarms.raise_while(AlarmKind::FeedLate(P::FEED), is_late && !is_starting, || ForecastAlert::Late);
        let outdated = self.finish.outdated(now);
        alarms.raise_while(AlarmKind::FeedOutdated(P::FEED), outdated.is_some(), || {
            outdated.as_ref().map(Words::of).unwrap_or_default()
        });
        // A meter tells a new price only once it holds.
        let then = if in_use.iter().any(|poller| poller.about.reads_meter) { add(now, -LONGEST_SILENCE) } else { now };
        let is_missing = until == now && known_until(&self.published.points, then) == then;
        alarms.raise_while(AlarmKind::FeedMissing(P::FEED), is_missing && !is_starting, || match is_estimating {
            true => ForecastAlert::PriceUnknown,
            false => ForecastAlert::Missing { feed },
        });

        let (day, clock) = (Day::Near(self.home.timezone.to_datetime(until).date()), self.home.time_of_day(until));
        match (until > now, is_estimating) {
            (true, true) => ForecastReason::KnownThenEstimated { feed, day, clock },
            (true, false) => ForecastReason::Known { feed, day, clock },
            (false, true) => ForecastReason::Estimated { feed },
            (false, false) => ForecastReason::Missing { feed },
        }
    }
}

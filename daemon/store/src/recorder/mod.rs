//! The node that turns MQTT traffic into history. It only listens.

mod meter;
mod prediction;
mod watched;

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use mahas_protocol::anticipation::Plan;
use mahas_protocol::device::DeviceState;
use mahas_protocol::dispatch::Order;
use mahas_protocol::forecast::{Feed, Forecast, TariffPoint, WeatherPoint};
use mahas_protocol::savings::Statement;
use mahas_protocol::status::{Presence, Status, Supply};
use mahas_protocol::{AgentId, BadMessage, Context, Instant, Mechanism, Message, Node, Now, Topic, Watts, emergency};

use self::meter::{Amounts, Meter, Rates};
use self::prediction::Predictions;
pub use self::watched::Watched;
use crate::record::{AgentSample, HouseSample, Record};
use crate::{Decision, Overload, Store};

/// In seconds. Every time zone is a whole number of quarters from UTC, so none straddles midnight.
const QUARTER: i64 = 900;
/// In seconds. It divides a quarter, and is the most energy history that a crash loses.
const SAMPLE: i64 = 300;
/// The resource agent speaks every checking period. After this much silence, powers are no longer known.
const LONGEST_SILENCE: Duration = Duration::from_secs(600);
/// The two clocks drift, so a deadline can come just before the wall clock reaches the boundary.
const CLOCK_DRIFT: SignedDuration = SignedDuration::from_secs(1);

const MOST_AGENTS: usize = 2000;
/// For each agent in a sample, so that one which flaps does not push out the history of the others.
const MOST_DECISIONS: u32 = 20;
const LONGEST_ACTION: usize = 40;
const LONGEST_REASON: usize = 300;

#[derive(Default)]
struct Tracked {
    meter: Meter,
    /// A retained status outlives its agent, and counts only if the presence does not say so.
    gone: bool,
    power: Option<Watts>,
    level: Option<f64>,
    action: Option<String>,
    granted: Option<Watts>,
    predictions: Predictions,
    decisions: u32,
}

pub struct Recorder {
    store: Store,
    timezone: TimeZone,
    watched: Option<Watched>,
    agents: BTreeMap<AgentId, Tracked>,
    base: Meter,
    tariff: Forecast<TariffPoint>,
    weather: Forecast<WeatherPoint>,
    overloads: Option<u64>,
    /// The start of the last overload that ended with nothing switched off.
    unrelieved: Option<Timestamp>,
    heard: Option<Instant>,
    /// Of the sample under way: the wall clock at its start, which decides where it is filed, and its end.
    sample: Option<(Timestamp, Instant)>,
}

impl Recorder {
    pub fn new(store: Store, timezone: TimeZone, watched: Option<Watched>) -> Self {
        Self {
            store,
            timezone,
            watched,
            agents: BTreeMap::new(),
            base: Meter::default(),
            tariff: Forecast::default(),
            weather: Forecast::default(),
            overloads: None,
            unrelieved: None,
            heard: None,
            sample: None,
        }
    }

    fn read(&mut self, now: Now, message: &Message) -> Result<(), BadMessage> {
        match Topic::parse(&message.topic) {
            Some(Topic::Presence(id)) => {
                let gone = !Presence::read(message)?.online;
                let agent = self.tracked(&id)?;
                agent.gone = gone;
                agent.power = agent.power.filter(|_| !gone);
                agent.meter.set(now.steady, agent.power);
            }
            Some(Topic::Status(id)) if message.payload.is_empty() => self.tracked(&id)?.lose(now.steady),
            Some(Topic::Status(id)) => self.on_status(now, id, message.parse()?, message.retain)?,
            Some(Topic::DeviceState(id)) => self.on_device(now, &id, &message.parse().unwrap_or_default()),
            Some(Topic::Decision(_, id)) => self.on_decision(now, id, message.parse()?)?,
            Some(Topic::Forecast(Feed::Tariff)) => self.tariff = message.parse()?,
            Some(Topic::Forecast(Feed::Weather)) => self.weather = message.parse()?,
            // A plan that nobody follows predicts nothing.
            Some(Topic::Plan) if self.watched.is_none() => {
                let plan: Plan = message.parse()?;
                for (id, part) in &plan.agents {
                    self.tracked(id)?.predictions.update(now.wall, &plan.slots, &part.level);
                }
            }
            Some(Topic::Order(number)) => {
                let json = serde_json::to_string(&message.parse::<Order>()?).expect("an order has only text for keys");
                self.store.record(Record::Order(number, json));
            }
            None if message.topic == Topic::SAVINGS && !message.retain => {
                let statement: Statement = message.parse()?;
                self.store.record(Record::Savings(self.timezone.to_datetime(statement.start).date(), statement));
            }
            _ => {}
        }
        Ok(())
    }

    fn tracked(&mut self, id: &AgentId) -> Result<&mut Tracked, BadMessage> {
        BadMessage::unless(self.agents.len() < MOST_AGENTS || self.agents.contains_key(id), "too many agents")?;
        Ok(self.agents.entry(id.clone()).or_default())
    }

    fn on_device(&mut self, now: Now, id: &AgentId, state: &DeviceState) {
        let Some(watched) = self.watched.as_mut().filter(|watched| watched.covers(id)) else { return };
        watched.hear_device(id, state);
        if let Some(agent) = self.agents.get_mut(id).filter(|agent| !agent.gone && agent.action.is_some()) {
            agent.power = watched.power(id);
            agent.meter.set(now.steady, agent.power);
        }
    }

    fn on_status(&mut self, now: Now, id: AgentId, status: Status, retained: bool) -> Result<(), BadMessage> {
        // While watching, no overload is relieved, and the base load is off by the loads that were never switched.
        if let Some(supply) = status.supply.as_ref().filter(|_| id == AgentId::grid() && self.watched.is_none()) {
            self.on_supply(now, supply, retained);
        }
        let (power, level) = match self.watched.as_mut().filter(|watched| watched.covers(&id)) {
            Some(watched) => {
                watched.hear_status(&id, &status);
                (watched.power(&id), status.level.filter(|_| watched.has_sensor(&id)))
            }
            None => (Some(status.counted_w()), status.level),
        };
        let agent = self.tracked(&id)?;
        if retained && agent.gone {
            return Ok(());
        }
        (agent.gone, agent.power, agent.level) = (false, power, level);
        agent.meter.set(now.steady, agent.power);
        let action = clipped(&status.action, LONGEST_ACTION);
        let changed = agent.action.replace(action.clone()).as_ref() != Some(&action);
        // A new action is told before the device has followed, so its reading is still the old one.
        let power_w = agent.granted.unwrap_or(status.power_w);
        // The parts of the gateway report their routine, which decides nothing.
        if changed && !retained && !action.is_empty() && (!id.is_reserved() || id == AgentId::grid()) {
            self.note(now, id, action, power_w, &status.reason)?;
        }
        Ok(())
    }

    fn on_supply(&mut self, now: Now, supply: &Supply, retained: bool) {
        self.base.set(now.steady, supply.base_w);
        let new = match self.overloads.replace(supply.overloads) {
            None if retained => 0,
            Some(before) if before <= supply.overloads => supply.overloads - before,
            // The resource agent counts from its own start.
            _ => supply.overloads,
        };
        if new > 0 {
            let count = u32::try_from(new).unwrap_or(u32::MAX);
            self.store.record(Record::Overload(Overload { at: now.wall, count, limit_w: supply.limit_w }));
        }
        let unrelieved = supply.last_overload.as_ref().filter(|last| last.until.is_some() && last.yielded_w.is_empty());
        if let Some(last) = unrelieved.filter(|last| self.unrelieved.replace(last.at) != Some(last.at) && !retained) {
            self.store.record(Record::Overload(Overload { at: last.at, count: 0, limit_w: last.limit_w }));
        }
    }

    fn on_decision(&mut self, now: Now, id: AgentId, decision: emergency::Decision) -> Result<(), BadMessage> {
        let (action, power, reason) = match decision {
            emergency::Decision::Accept { power_w, reason, .. } => ("granted", power_w, reason),
            emergency::Decision::Refuse { reason, .. } => ("refused", Watts::ZERO, Some(reason)),
            emergency::Decision::Renegotiate(_) => return Ok(()),
        };
        let agent = self.tracked(&id)?;
        let changed = agent.granted.replace(power).unwrap_or_default() != power;
        // When an agent gets what it wanted, its status tells the story better.
        if changed && (reason.is_some() || agent.action.is_none()) {
            self.note(now, id, action.to_owned(), power, &reason.unwrap_or_default())?;
        }
        Ok(())
    }

    fn note(&mut self, now: Now, id: AgentId, action: String, power_w: Watts, reason: &str) -> Result<(), BadMessage> {
        let mark = if self.watched.as_ref().is_some_and(|watched| watched.covers(&id)) { watched::MARK } else { "" };
        let agent = self.tracked(&id)?;
        if agent.decisions < MOST_DECISIONS {
            agent.decisions += 1;
            let reason = clipped(&format!("{mark}{reason}"), LONGEST_REASON);
            self.store.record(Record::Decision(Decision { at: now.wall, agent: id, action, power_w, reason }));
        }
        Ok(())
    }

    /// Stops all meters at the last thing heard.
    fn lose_track(&mut self) {
        if let Some(heard) = self.heard.take() {
            self.agents.values_mut().for_each(|agent| agent.lose(heard));
            self.base.set(heard, None);
        }
    }

    fn notice_silence(&mut self, now: Instant) {
        if self.heard.is_some_and(|heard| now - heard > LONGEST_SILENCE) {
            self.lose_track();
        }
    }

    fn begin_sample(&mut self, now: Now) {
        let start = now.wall.checked_add(CLOCK_DRIFT).unwrap_or(now.wall);
        let length = Duration::from_secs(SAMPLE.unsigned_abs());
        let end = floor(start, SAMPLE).checked_add(length).map_or(now.steady + length, |end| now.instant_of(end));
        self.sample = Some((start, end));
    }

    fn end_sample(&mut self, now: Instant) {
        self.notice_silence(now);
        let Some((start, _)) = self.sample.take() else { return };
        let quarter = floor(start, QUARTER);
        let end = quarter.checked_add(SignedDuration::from_secs(QUARTER)).unwrap_or(quarter);
        let house = self.house_sample(now, quarter, end);

        let read: Vec<Amounts> = self.agents.values_mut().map(|agent| agent.meter.read(now)).collect();
        let (grid_id, mut grid, mut produced_kwh) = (AgentId::grid(), Amounts::default(), 0.0);
        for (id, &amounts) in self.agents.keys().zip(&read) {
            if *id == grid_id { grid = amounts } else { produced_kwh += amounts.supplied_kwh }
        }
        let import = self.tariff.mean(quarter, end, |point| Some(point.import.0));
        let export = self.tariff.mean(quarter, end, |point| Some(point.export?.0));
        let guessed_share = self.tariff.mean(quarter, end, |point| Some(point.estimated.into())).unwrap_or(0.0);
        let rates = Rates::new(import.unwrap_or(0.0), export.unwrap_or(0.0), grid, produced_kwh);

        let day = self.timezone.to_datetime(quarter).date();
        for ((id, agent), amounts) in self.agents.iter_mut().zip(read) {
            agent.decisions = 0;
            let level = agent.level.filter(|_| agent.power.is_some());
            let is_service = id.is_reserved() && *id != grid_id;
            let all_kwh = amounts.drawn_kwh + amounts.supplied_kwh;
            if !is_service && (all_kwh > 0.0 || level.is_some()) {
                self.store.record(Record::Agent(AgentSample {
                    quarter,
                    day,
                    agent: id.clone(),
                    drawn_kwh: amounts.drawn_kwh,
                    supplied_kwh: amounts.supplied_kwh,
                    cost: if *id == grid_id { rates.bill(amounts) } else { rates.cost(amounts) },
                    unpriced_kwh: if import.is_none() { all_kwh } else { 0.0 },
                    guessed_kwh: guessed_share * all_kwh,
                    level,
                    predicted_level: agent.predictions.at(end),
                }));
            }
        }
        if self.heard.is_some() {
            self.store.record(Record::House(Box::new(house)));
        }
        if self.agents.len() > MOST_AGENTS / 2 {
            self.agents.retain(|_, agent| agent.power.is_some());
        }
    }

    fn house_sample(&mut self, now: Instant, start: Timestamp, end: Timestamp) -> HouseSample {
        let base = self.base.read(now);
        HouseSample {
            quarter: start,
            base_kwh: base.drawn_kwh - base.supplied_kwh,
            base_hours: base.hours,
            import_price: self.tariff.mean(start, end, |point| (!point.estimated).then_some(point.import.0)),
            export_price: self.tariff.mean(start, end, |point| (!point.estimated).then_some(point.export?.0)),
            temperature_c: self.weather.mean(start, end, |point| Some(point.temperature_c.0)),
            irradiance_w_m2: self.weather.mean(start, end, |point| point.irradiance_w_m2),
            wind_m_s: self.weather.mean(start, end, |point| point.wind_m_s),
        }
    }
}

impl Tracked {
    fn lose(&mut self, since: Instant) {
        self.power = None;
        self.meter.set(since, None);
    }
}

impl Node for Recorder {
    fn name(&self) -> String {
        "recorder".into()
    }

    fn subscriptions(&self) -> Vec<String> {
        let mut filters = vec![
            Topic::PRESENCES.into(),
            Topic::STATUSES.into(),
            Topic::FORECASTS.into(),
            Topic::ORDERS.into(),
            Topic::SAVINGS.into(),
            Topic::Plan.into(),
            Topic::Demand(Mechanism::Emergency, AgentId::grid()).into(),
            Mechanism::Emergency.decisions(),
        ];
        filters.extend(self.watched.as_ref().map(|_| Topic::DEVICE_STATES.into()));
        filters
    }

    fn on_connect(&mut self, cx: &mut Context) {
        // Retained statuses will start the meters again.
        self.lose_track();
        if self.sample.is_none() {
            self.begin_sample(cx.now);
        }
    }

    fn on_message(&mut self, cx: &mut Context, message: &Message) {
        self.notice_silence(cx.now.steady);
        self.heard = Some(cx.now.steady);
        // Each topic has its own node to report what is wrong with a message.
        let _ = self.read(cx.now, message);
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.sample.map(|(_, end)| end)
    }

    fn on_deadline(&mut self, cx: &mut Context) {
        self.end_sample(cx.now.steady);
        self.begin_sample(cx.now);
    }

    fn on_handover(&mut self, cx: &mut Context) {
        self.end_sample(cx.now.steady);
    }
}

/// The last multiple of `seconds` up to `time`.
fn floor(time: Timestamp, seconds: i64) -> Timestamp {
    Timestamp::from_second(time.as_second().div_euclid(seconds) * seconds).unwrap_or(time)
}

fn clipped(text: &str, most: usize) -> String {
    text.chars().take(most).collect()
}

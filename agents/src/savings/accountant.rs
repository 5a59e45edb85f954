//! The node that gathers each interval's comparisons, and publishes what it saved. It only listens.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use mahas_protocol::forecast::{Feed, Forecast, TariffPoint};
use mahas_protocol::savings::{Comparison, Entry, INTERVAL, Saving, Statement, interval_of};
use mahas_protocol::status::{Presence, Status};
use mahas_protocol::{
    AgentId, BadMessage, Context, Doing, InHours, Instant, Memory, Message, Node, Now, Topic, Watts, earliest,
};

use super::accounts::{Accounts, Trade};

const KEY: &str = "accounts";
const MOST_AGENTS: usize = 2000;
/// The two clocks drift, so a deadline can come just before the wall clock reaches an interval's end.
const CLOCK_DRIFT: SignedDuration = SignedDuration::from_secs(1);

struct Interval {
    start: Timestamp,
    end: Instant,
    hours: f64,
    net_kwh: f64,
    is_measured: bool,
    watch_only: bool,
    agents: BTreeMap<AgentId, Comparison>,
}

/// The house at its meter, since an instant.
#[derive(Clone, Copy)]
struct Flow {
    power: Watts,
    is_measured: bool,
    since: Instant,
}

pub struct Accountant {
    /// How long after an interval its last comparison may come.
    patience: Duration,
    has_meter: bool,
    accounts: Accounts,
    tariff: Forecast<TariffPoint>,
    export_limit: Option<Watts>,
    watch_only: bool,
    flow: Option<Flow>,
    /// Oldest first; the last is under way.
    intervals: VecDeque<Interval>,
}

impl Accountant {
    pub fn new(patience: Duration, has_meter: bool) -> Self {
        let (accounts, tariff, export_limit, watch_only, flow, intervals) = Default::default();
        Self { patience, has_meter, accounts, tariff, export_limit, watch_only, flow, intervals }
    }

    fn begin_interval(&mut self, now: Now) {
        let start = interval_of(now.wall.saturating_add(CLOCK_DRIFT).unwrap_or(now.wall));
        let end = now
            .instant_of(start.saturating_add(INTERVAL).unwrap_or(start))
            .max(now.steady + CLOCK_DRIFT.unsigned_abs());
        let (hours, net_kwh, watch_only, agents) = Default::default();
        self.intervals.push_back(Interval { start, end, hours, net_kwh, is_measured: true, watch_only, agents });
    }

    /// Counts the time up to now, before a message changes what holds.
    fn count(&mut self, now: Instant) {
        let Some((flow, interval)) = self.flow.as_mut().zip(self.intervals.back_mut()) else { return };
        // A host that has slept knows nothing of the time since.
        let hours = (now.min(interval.end) - std::mem::replace(&mut flow.since, now)).in_hours();
        if hours > 0.0 {
            interval.hours += hours;
            interval.net_kwh += flow.power.kw() * hours;
            interval.is_measured &= flow.is_measured;
            interval.watch_only |= self.watch_only;
        }
    }

    fn read(&mut self, now: Instant, message: &Message) -> Result<(), BadMessage> {
        match Topic::parse(&message.topic) {
            Some(Topic::Forecast(_)) => self.tariff = message.parse()?,
            Some(Topic::Presence(_)) if !Presence::read(message)?.online => self.flow = None,
            Some(Topic::Status(id)) if id == AgentId::gateway() => {
                self.watch_only = message.parse::<Status>()?.is_doing(Doing::DryRun);
            }
            Some(Topic::Status(_)) => {
                let status: Status = message.parse()?;
                let (power, supply) = (status.counted_w(), status.supply);
                self.export_limit = supply.as_ref().and_then(|supply| supply.export_limit_w);
                self.flow = supply.map(|supply| Flow {
                    power,
                    is_measured: self.has_meter && supply.base_w.is_some(),
                    since: now,
                });
            }
            _ => {
                let Some(id) = Topic::of_baseline(&message.topic).filter(|id| !id.is_reserved()) else { return Ok(()) };
                let comparison: Comparison = message.parse()?;
                let interval = self.intervals.iter_mut().rfind(|interval| interval.start == comparison.start);
                if let Some(interval) = interval.filter(|interval| interval.agents.len() < MOST_AGENTS) {
                    interval.agents.insert(id, comparison);
                }
            }
        }
        Ok(())
    }

    fn settle(&mut self, interval: Interval) -> Statement {
        let Interval { start, hours, net_kwh, is_measured, watch_only, agents, .. } = interval;
        let end = start.saturating_add(INTERVAL).unwrap_or(start);
        let trade = self.tariff.mean(start, end, |point| Some(point.import.0)).map(|import_price| Trade {
            hours,
            net_kwh,
            import_price,
            export_price: self.tariff.mean(start, end, |point| Some(point.export?.0)).unwrap_or(0.0),
            most_export_kwh: self.export_limit.map_or(f64::INFINITY, |limit| limit.kw() * hours),
        });
        // A plan always looks good at the guesses that it was made for. The accounts go on, as they do while watching.
        let is_published = self.tariff.during(start, end).any(|point| !point.estimated);
        let entry = |measured| Entry { measured, saving: None };
        let mut entries: BTreeMap<_, _> = agents.iter().map(|(id, one)| (id.clone(), entry(one.measured))).collect();
        self.accounts.limit(MOST_AGENTS, |id| agents.contains_key(id));
        let mut savings = trade.map(|trade| self.accounts.settle(trade, agents)).filter(|_| is_published);
        for (id, saving) in savings.iter_mut().flatten() {
            // The accounts go on all the same, so that what was done meanwhile is never credited later.
            *saving = if watch_only { Saving::default() } else { *saving };
            entries.entry(id.clone()).or_default().saving = Some(*saving);
        }
        let saving = savings.map(|savings| savings.into_values().sum());
        entries.insert(AgentId::grid(), Entry { measured: is_measured, saving });
        Statement { start, hours, watch_only, agents: entries }
    }
}

impl Node for Accountant {
    fn name(&self) -> String {
        "accountant".into()
    }

    fn subscriptions(&self) -> Vec<String> {
        let topics = [
            Topic::Forecast(Feed::Tariff),
            Topic::Presence(AgentId::grid()),
            Topic::Status(AgentId::grid()),
            Topic::Status(AgentId::gateway()),
        ];
        topics.into_iter().map(String::from).chain([Topic::BASELINES.into()]).collect()
    }

    fn recall(&mut self, _: Now, memory: &Memory) {
        self.accounts = memory.get(KEY).unwrap_or_default();
    }

    fn on_connect(&mut self, cx: &mut Context) {
        // The retained status will say what flows now.
        self.flow = None;
        if self.intervals.is_empty() {
            self.begin_interval(cx.now);
        }
    }

    fn on_message(&mut self, cx: &mut Context, message: &Message) {
        self.count(cx.now.steady);
        // The other topics have their own nodes to report faults, and an agent may use those below its id as it likes.
        let _ = self.read(cx.now.steady, message);
    }

    fn next_deadline(&self) -> Option<Instant> {
        let (first, last) = (self.intervals.front(), self.intervals.back());
        earliest([first.map(|first| first.end + self.patience), last.map(|last| last.end)])
    }

    fn on_deadline(&mut self, cx: &mut Context) {
        let now = cx.now.steady;
        self.count(now);
        if self.intervals.back().is_some_and(|last| last.end <= now) {
            self.begin_interval(cx.now);
            // History is written now too, so this costs no write of its own.
            cx.save(KEY, &self.accounts);
        }
        while let Some(interval) = self.intervals.pop_front_if(|first| first.end + self.patience <= now) {
            if interval.hours > 0.0 {
                let statement = self.settle(interval);
                cx.send(Message::json(Topic::SAVINGS, &statement));
            }
        }
    }

    fn on_handover(&mut self, cx: &mut Context) {
        cx.save(KEY, &self.accounts);
    }
}

#[cfg(test)]
mod tests {
    use mahas_protocol::Bus;
    use mahas_protocol::status::DRY_RUN;
    use serde_json::json;

    use super::*;

    const START: Timestamp = Timestamp::constant(1_800_000_000, 0);
    const STEP: Duration = INTERVAL.unsigned_abs();

    fn start(bus: &mut Bus) {
        bus.start([Box::new(Accountant::new(Duration::from_secs(45), true)) as Box<dyn Node>]);
    }

    /// A metered house whose price falls from 0.4 to 0.1 after five minutes.
    fn house(is_priced: bool) -> Bus {
        let mut bus = Bus::new(START);
        let point = |from: i32, to: i32, import: f64| json!({ "start": START + INTERVAL * from, "end": START + INTERVAL * to, "import": import });
        if is_priced {
            let tariff = json!({ "points": [point(0, 1, 0.4), point(1, 99, 0.1)] });
            bus.inject(Message::json(Topic::Forecast(Feed::Tariff), &tariff).retained());
        }
        let grid = json!({ "power_w": 24_000, "supply": { "base_w": 300 } });
        bus.inject(Message::json(Topic::Status(AgentId::grid()), &grid).retained());
        bus.tap(|topic| topic == Topic::SAVINGS);
        start(&mut bus);
        bus
    }

    /// Lets an interval pass in which the car put off `kwh`, or made up for it. Gives the house's entry.
    fn put_off(bus: &mut Bus, kwh: f64) -> Option<Entry> {
        let start = interval_of(bus.now().wall);
        bus.run_for(bus.now().instant_of(start + INTERVAL) - bus.now().steady);
        let (baseline_kwh, real_kwh) = (kwh.max(0.0), (-kwh).max(0.0));
        let comparison = json!({ "start": start, "kwh": real_kwh, "baseline_kwh": baseline_kwh, "deferred_kwh": kwh,
            "owed_kwh": baseline_kwh });
        bus.inject(Message::json("mahas/agent/car/baseline", &comparison));
        bus.run_for(STEP / 5);
        let (_, message) = bus.take_tapped().pop()?;
        Some(message.parse::<Statement>().unwrap().agents[&AgentId::grid()])
    }

    fn cents(entry: Option<Entry>) -> Option<f64> {
        Some((100.0 * entry?.saving?.money.0).round())
    }

    #[test]
    fn the_price_at_which_work_was_put_off_survives_a_crash() {
        let mut bus = house(true);
        assert_eq!(cents(put_off(&mut bus, 1.0)), Some(0.0));
        bus.run_for(STEP);
        bus.kill(bus.find("accountant").unwrap());
        start(&mut bus);
        assert_eq!(cents(put_off(&mut bus, -1.0)), Some(30.0));
    }

    #[test]
    fn watching_saves_nothing() {
        let mut bus = house(true);
        bus.inject(Message::json(Topic::Status(AgentId::gateway()), &json!({ "action": DRY_RUN })));
        assert_eq!([1.0, -1.0].map(|kwh| cents(put_off(&mut bus, kwh))), [Some(0.0); 2]);
    }

    #[test]
    fn nothing_is_saved_at_an_estimated_price_nor_credited_for_it_later() {
        let mut bus = house(true);
        let point = |at: i32, import: f64, estimated: bool| {
            let start = START + INTERVAL * at;
            json!({ "start": start, "end": start + INTERVAL, "import": import, "estimated": estimated })
        };
        let points = [point(0, 0.4, false), point(1, 0.1, true), point(2, 0.2, false), point(3, 0.1, false)];
        bus.inject(Message::json(Topic::Forecast(Feed::Tariff), &json!({ "points": points })));
        let saved = [1.0, -1.0, 1.0, -1.0].map(|kwh| cents(put_off(&mut bus, kwh)));
        assert_eq!(saved, [Some(0.0), None, Some(0.0), Some(10.0)]);
    }

    #[test]
    fn without_a_price_or_the_houses_power_nothing_is_said_to_be_zero() {
        assert_eq!(put_off(&mut house(false), 1.0), Some(Entry { measured: true, saving: None }));
        let mut bus = house(true);
        bus.inject(Presence::will(&AgentId::grid(), "resource"));
        assert_eq!(put_off(&mut bus, 1.0), None);
    }
}

//! So many hours of running in each calendar day, at the cheapest times.

use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::Date;
use mahas_protocol::anticipation::{self, Goal, Series, Slot, Store, StoreFlow};
use mahas_protocol::{
    ClockTime, Context, Days, Doing, InHours, Invalid, Memory, Money, Watts, Window, emergency, hours_between,
};
use serde::{Deserialize, Serialize};

use crate::equipment::{Description, NEARLY, Situation, doing, offer_of, storing};
use crate::phrases::Reason;
use crate::precedence::Precedence;
use crate::rounding::tenths;
use crate::savings::Work;

const KEY: &str = "hours";
/// It stops waiting for a better time this long before it must.
const SPARE_TIME: Duration = Duration::from_mins(15);
/// It runs this far ahead of its plan and behind it, so that runs are not too short.
const SWING_TIME: Duration = Duration::from_mins(6);
/// The satisfaction of going without. Missed hours are a nuisance, and never outrank a cold room.
const WAITING_AT_DEADLINE: f64 = 60.0;
const WAITING_PER_HOUR: f64 = 20.0;
const WAITING_LATE: f64 = 20.0;
/// A missed hour costs as much as so many at the dearest price, so only a limit makes it miss one.
const GOAL_PRICES: f64 = 3.0;
/// Keeps satisfaction finite when next to nothing is asked for.
const LEAST_DAILY_TIME: Duration = Duration::from_mins(6);

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Done {
    day: Option<Date>,
    hours: f64,
}

#[derive(Clone, Debug)]
pub struct DailyHours {
    hours: f64,
    window: Window,
    done: Done,
}

impl DailyHours {
    /// It runs only between `from` and `to`.
    pub fn new(hours: f64, from: Option<ClockTime>, to: Option<ClockTime>) -> Self {
        let (from, to) = (from.unwrap_or(ClockTime::MIDNIGHT), to.unwrap_or(ClockTime::MIDNIGHT));
        Self { hours, window: Window { days: Days::ALL, from, to }, done: Done::default() }
    }

    pub fn check(&self) -> Result<(), Invalid> {
        Invalid::range(self.hours, "hours_per_day", 0.0, self.window_hours())
    }

    fn window_hours(&self) -> f64 {
        let open = self.window.to.time().duration_since(self.window.from.time()).in_hours();
        if open > 0.0 { open } else { open + 24.0 }
    }

    /// Nobody knows how a time switch would be set, so the baseline is the mean of all settings.
    pub fn spread_evenly(&self, situation: &Situation) -> Work {
        let (left_hours, rating_kw) = (self.hours - self.done(situation), situation.rating.kw());
        let kw = rating_kw * self.hours / self.window_hours();
        Work {
            kw: if self.is_open(situation, situation.now.wall) { kw } else { 0.0 },
            left_kwh: left_hours.max(0.0) * rating_kw,
            lead_kwh: (self.slack(situation) + left_hours).max(0.0) * kw,
        }
    }

    pub fn recall(&mut self, memory: &Memory) {
        self.done = memory.get(KEY).unwrap_or_default();
    }

    pub fn save(&self, cx: &mut Context) {
        cx.save(KEY, &self.done);
    }

    fn day(situation: &Situation, time: Timestamp) -> Date {
        situation.home.timezone.to_datetime(time).date()
    }

    fn done(&self, situation: &Situation) -> f64 {
        if self.done.day == Some(Self::day(situation, situation.now.wall)) { self.done.hours } else { 0.0 }
    }

    pub fn advance(&mut self, situation: &Situation, hours: f64) {
        let on = situation.device.setting.is_some_and(|setting| setting.low_w > Watts::ZERO);
        self.done = Done {
            hours: self.done(situation) + if on { hours } else { 0.0 },
            day: Some(Self::day(situation, situation.now.wall)),
        };
    }

    fn is_open(&self, situation: &Situation, time: Timestamp) -> bool {
        self.window.contains(situation.home.timezone.to_datetime(time))
    }

    /// Hours of today's window that it can still let pass.
    fn slack(&self, situation: &Situation) -> f64 {
        let local = situation.now.wall.to_zoned(situation.home.timezone.clone());
        let until = |time: ClockTime| {
            local
                .with()
                .time(time.time())
                .build()
                .map_or(0.0, |at| hours_between(situation.now.wall, at.timestamp()).max(0.0))
        };
        let midnight = local.end_of_day().map_or(0.0, |end| hours_between(situation.now.wall, end.timestamp()));
        let (from, to) = (until(self.window.from), until(self.window.to));
        let open = if self.window.from < self.window.to { to - from } else { to + midnight - from };
        open - (self.hours - self.done(situation))
    }

    pub fn satisfaction(&self, situation: &Situation) -> f64 {
        100.0 * (1.0 + self.slack(situation).min(0.0) / self.hours.max(LEAST_DAILY_TIME.in_hours()))
    }

    pub fn offer(&self, situation: &Situation) -> emergency::Proposal {
        let (done, slack, now) = (self.done(situation), self.slack(situation), situation.now.wall);
        let planned = situation.planned().and_then(|(plan, slot)| {
            let duty = plan.power(slot).as_f64() / situation.rating.as_f64();
            let behind = plan.level_at(slot, now)?.min(self.hours) - done;
            Some(
                duty > 1.0 - NEARLY
                    || duty > NEARLY
                        && behind > if situation.running { -SWING_TIME.in_hours() } else { SWING_TIME.in_hours() },
            )
        });
        let due = done < self.hours
            && self.is_open(situation, now)
            && (slack < SPARE_TIME.in_hours() || planned.unwrap_or(situation.running));
        if due || situation.is_boosted() {
            offer_of([
                (situation.rating, 100.0),
                (
                    Watts::ZERO,
                    (WAITING_AT_DEADLINE + WAITING_PER_HOUR * slack).clamp(WAITING_LATE, Precedence::Trade.without()),
                ),
            ])
        } else {
            offer_of([(Watts::ZERO, 100.0)])
        }
    }

    /// The level is today's hours. It is set back at midnight, so that no day can work for the next.
    pub fn propose(&self, situation: &Situation, slots: &[Slot]) -> anticipation::Proposal {
        let day = |index: usize| Self::day(situation, slots[index].middle());
        let new_day = |index: usize| index > 0 && day(index) != day(index - 1);
        let dearest = slots.iter().map(|slot| slot.import.0).fold(situation.home.usual_price().0, f64::max);
        let goal = |index: usize| Goal {
            slot: index - 1,
            level: self.hours,
            worth: Money(GOAL_PRICES * dearest * situation.rating.kw()),
        };
        let power = slots
            .iter()
            .map(|slot| situation.available_at(slot.start).scaled(f64::from(self.is_open(situation, slot.middle()))));
        // Hours that today can no longer give are not owed by tomorrow.
        let today = self.hours + self.slack(situation).min(0.0);
        let reset = |index: usize| if day(index - 1) == day(0) { today } else { self.hours } / slots[index].hours();
        storing(Store {
            levels: vec![self.done(situation).min(self.hours)],
            unit: "h".into(),
            drift: vec![(0..slots.len()).map(|index| if new_day(index) { -reset(index) } else { 0.0 }).collect()],
            flows: vec![StoreFlow {
                on_off: true,
                ..StoreFlow::new(power.collect(), vec![Series::Constant(1.0 / situation.rating.kw())])
            }],
            max: Some(self.hours),
            goals: (0..slots.len()).filter(|&index| new_day(index)).map(goal).collect(),
            ..Store::default()
        })
    }

    pub fn describe(&self, situation: &Situation) -> Description {
        let done = tenths(self.done(situation));
        let next = situation.planned().and_then(|(plan, slot)| {
            Some(plan.explain_wait(&situation.home, slot, plan.next_run(slot + 1, situation.rating)?))
        });
        let count = Reason::HoursDone { done, hours: self.hours };
        let (action, reason) = match (situation.running, next) {
            (true, _) => (Doing::Running, count),
            (false, Some(wait)) => (Doing::Idle, Reason::OffUntil { wait }.and(count)),
            (false, None) => (Doing::Idle, Reason::Off.and(count)),
        };
        Description { level: Some(done), unit: "h".into(), ..doing(action, reason, self.satisfaction(situation)) }
    }
}

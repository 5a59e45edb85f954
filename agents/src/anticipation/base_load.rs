//! What the house, a phase or a circuit draws without any agent: its usual day, corrected by how today is going.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use jiff::tz::TimeZone;
use mahas_protocol::anticipation::Slot;
use mahas_protocol::status::Supply;
use mahas_protocol::{Context, InHours, Instant, Memory, Now, Watts, hours_between};

use crate::learning::profile::Profile;

const HOUSE_KEY: &str = "base_load";
const CIRCUITS_KEY: &str = "circuit_base_loads";
/// A typical home, until this one has been seen for long enough or shows less.
const FIRST_GUESS: Watts = Watts::new(300);
/// The present load is the mean of the middle half of this span's values, so a kettle's few minutes do not count.
const RECENT: Duration = Duration::from_secs(12 * 60);
/// Less than this cannot tell a kettle, or heaters that have yet to report, from a lasting load.
const LEAST_RECENT: Duration = Duration::from_secs(8 * 60);
/// A plan that waits for that is not made again sooner than this.
const LEAST_WAIT: Duration = Duration::from_secs(60);
/// Values are merged into spans of this length, which bounds their number.
const SHORTEST_SPAN: Duration = Duration::from_secs(15);
/// How long a departure from the usual tends to last.
const FADING_TIME: Duration = Duration::from_mins(45);
/// A half hour may be this much further from the usual than its spread explains, and still be believed in full.
const PLAUSIBLE_POWER: Watts = Watts::new(1000);
/// A first start may fall in the cooking of a meal. So a time of day that has not been seen is taken to use at most
/// this share of the limit, and as much again for each hour that has.
const UNSEEN_SHARE: f64 = 0.25;

#[derive(Clone, Copy, Debug)]
struct Span {
    end: Instant,
    length: Duration,
    kw: f64,
}

#[derive(Debug, Default)]
struct BaseLoad {
    profile: Profile,
    last: Option<(Instant, Watts)>,
    recent: VecDeque<Span>,
}

impl BaseLoad {
    /// `None` while it is not known.
    fn observe(&mut self, now: Now, zone: &TimeZone, base: Option<Watts>) {
        if let Some((since, watts)) = self.last.filter(|(since, _)| *since < now.steady) {
            let span = Span { end: now.steady, length: now.steady - since, kw: watts.kw() };
            self.profile.add_robustly(zone, now.wall, span.length.in_hours(), span.kw, PLAUSIBLE_POWER.kw());
            match self.recent.back_mut().filter(|last| last.end == since && last.length + span.length <= SHORTEST_SPAN)
            {
                Some(last) => {
                    let length = last.length + span.length;
                    *last = Span {
                        length,
                        kw: last.kw + (span.kw - last.kw) * span.length.div_duration_f64(length),
                        ..span
                    };
                }
                None => self.recent.push_back(span),
            }
        }
        self.recent.retain_mut(|span| {
            span.length = span.length.min(RECENT.saturating_sub(now.steady - span.end));
            !span.length.is_zero()
        });
        self.last = base.map(|base| (now.steady, base));
    }

    fn seen(&self) -> Duration {
        self.recent.iter().map(|span| span.length).sum()
    }

    fn recent_kw(&self) -> Option<f64> {
        let mut spans: Vec<Span> = self.recent.iter().copied().collect();
        spans.sort_by(|a, b| a.kw.total_cmp(&b.kw));
        let seen = Some(self.seen()).filter(|&seen| seen >= LEAST_RECENT)?;
        let (from, to) = (seen / 4, seen - seen / 4);
        let (mut passed, mut mean) = (Duration::ZERO, 0.0);
        for span in spans {
            let within = (passed + span.length).min(to).saturating_sub(passed.max(from));
            mean += span.kw * within.div_duration_f64(to - from);
            passed += span.length;
        }
        Some(mean)
    }

    fn forecast(&self, zone: &TimeZone, slots: &[Slot], first_guess_kw: f64, limit: Watts) -> Vec<Watts> {
        let recent = self.recent_kw();
        let most_kw = UNSEEN_SHARE * (1.0 + self.profile.hours_seen()) * limit.kw();
        let guess = self.last.map_or(first_guess_kw, |(_, watts)| watts.kw().min(first_guess_kw));
        let unseen = self.profile.median().or(recent).unwrap_or(guess).min(most_kw);
        let usual: Vec<f64> =
            slots.iter().map(|slot| self.profile.mean_over(zone, slot.start, slot.end).unwrap_or(unseen)).collect();
        let departure = recent.map_or(0.0, |recent| recent - usual[0]);
        let fading = |slot: &Slot| (-hours_between(slots[0].start, slot.middle()) / FADING_TIME.in_hours()).exp();
        let expected =
            |(slot, &usual): (&Slot, &f64)| Watts::from_kw((usual + departure * fading(slot)).max(usual.min(0.0)));
        slots.iter().zip(&usual).map(expected).collect()
    }
}

pub struct BaseLoads {
    zone: TimeZone,
    house: BaseLoad,
    /// The configured phases and circuits, by name.
    circuits: BTreeMap<String, BaseLoad>,
}

impl BaseLoads {
    pub fn new(zone: TimeZone, circuits: impl Iterator<Item = String>) -> Self {
        Self { zone, house: BaseLoad::default(), circuits: circuits.map(|name| (name, BaseLoad::default())).collect() }
    }

    pub fn recall(&mut self, memory: &Memory) {
        self.house.profile = memory.get(HOUSE_KEY).unwrap_or_default();
        let mut saved: BTreeMap<String, Profile> = memory.get(CIRCUITS_KEY).unwrap_or_default();
        self.circuits.iter_mut().for_each(|(name, load)| load.profile = saved.remove(name).unwrap_or_default());
    }

    pub fn save_house(&self, cx: &mut Context) {
        cx.save(HOUSE_KEY, &self.house.profile);
    }

    pub fn save_circuits(&self, cx: &mut Context) {
        if !self.circuits.is_empty() {
            let profiles: BTreeMap<_, _> = self.circuits.iter().map(|(name, load)| (name, &load.profile)).collect();
            cx.save(CIRCUITS_KEY, &profiles);
        }
    }

    pub fn observe(&mut self, now: Now, supply: Option<&Supply>) {
        // While the house's is unknown, a circuit's is the resource agent's safe assumption and no measurement.
        let supply = supply.filter(|supply| supply.base_w.is_some());
        self.house.observe(now, &self.zone, supply.and_then(|supply| supply.base_w));
        for (name, load) in &mut self.circuits {
            load.observe(now, &self.zone, supply.and_then(|supply| Some(supply.circuits.get(name)?.base_w)));
        }
    }

    /// In a new house that shows more than the first guess: when that will be believed, and worth a new plan.
    pub fn believed_at(&self) -> Option<Instant> {
        let (since, watts) = self.house.last.filter(|_| self.house.profile.hours_seen() == 0.0)?;
        let wait = LEAST_RECENT.saturating_sub(self.house.seen());
        (watts.kw() > FIRST_GUESS.kw() && !wait.is_zero()).then(|| since + wait.max(LEAST_WAIT))
    }

    pub fn of_house(&self, slots: &[Slot], limit: Watts) -> Vec<Watts> {
        self.house.forecast(&self.zone, slots, FIRST_GUESS.kw(), limit)
    }

    pub fn of_circuit(&self, name: &str, slots: &[Slot], limit: Watts) -> Vec<Watts> {
        let forecast = |load: &BaseLoad| load.forecast(&self.zone, slots, 0.0, limit);
        self.circuits.get(name).map_or_else(|| vec![Watts::ZERO; slots.len()], forecast)
    }

    pub fn spread(&self, slot: &Slot) -> Watts {
        Watts::from_kw(self.house.profile.spread(&self.zone, slot.middle()).unwrap_or(0.0))
    }
}

#[cfg(test)]
mod tests {
    use jiff::{SignedDuration, Timestamp};
    use mahas_protocol::Price;

    use super::*;
    use crate::anticipation::slots::Forecasts;

    const DAY: u64 = 1440;

    /// The forecast after so many minutes of a load, from a Monday's midnight.
    fn forecast_after(minutes: u64, watts: impl Fn(u64) -> Option<i64>) -> Vec<i64> {
        let monday: Timestamp = "2026-01-05T00:00:00Z".parse().unwrap();
        let at = |minute: u64| Now {
            steady: Instant::START + Duration::from_secs(60 * minute),
            wall: monday + SignedDuration::from_mins(minute as i64),
        };
        let mut load = BaseLoad::default();
        (0..=minutes).for_each(|minute| load.observe(at(minute), &TimeZone::UTC, watts(minute).map(Watts::new)));
        let slots = Forecasts::default().slots(at(minutes).wall, Price(0.3));
        load.forecast(&TimeZone::UTC, &slots, FIRST_GUESS.kw(), Watts::new(6000)).into_iter().map(Watts::get).collect()
    }

    #[test]
    fn a_kettle_at_the_moment_of_planning_is_not_planned_for_and_an_oven_is() {
        let kettle = forecast_after(DAY, |minute| Some(if minute + 3 >= DAY { 2400 } else { 200 }));
        assert!(kettle.iter().all(|&watts| watts == 200), "{kettle:?}");
        let oven = forecast_after(DAY, |minute| Some(if minute + 15 >= DAY { 2400 } else { 200 }));
        assert!(oven[0] > 2000 && oven[15] < 250, "{oven:?}");
    }

    #[test]
    fn the_first_minutes_and_what_came_before_a_silence_say_nothing_of_the_present() {
        assert!(forecast_after(2, |_| Some(6000)).iter().all(|&watts| watts == 300));
        assert!(forecast_after(2, |_| Some(80)).iter().all(|&watts| watts == 80));
        assert!(forecast_after(10, |_| Some(900)).iter().all(|&watts| watts == 900));
        assert!(forecast_after(30, |minute| (minute < 10).then_some(6000)).iter().all(|&watts| watts == 300));
    }

    #[test]
    fn a_meal_cooked_at_the_first_start_is_not_expected_all_night_but_a_lasting_load_is() {
        let cooking = forecast_after(20, |_| Some(5500));
        assert!(cooking[0] > 5000 && cooking[20..].iter().all(|&watts| watts < 1550), "{cooking:?}");
        let cooked = forecast_after(125, |minute| Some(if minute < 55 { 5500 } else { 200 }));
        assert_eq!(cooked[20], 200);
        assert!(forecast_after(240, |_| Some(5500)).iter().all(|&watts| watts == 5500));
    }

    #[test]
    fn one_wild_half_hour_is_not_learned_on_any_day_but_a_new_habit_is() {
        let noon = |minute: u64| (720..750).contains(&(minute % DAY));
        for day in 0..6 {
            let once =
                forecast_after(7 * DAY, |minute| Some(if noon(minute) && minute / DAY == day { 60_000 } else { 200 }));
            assert!(once.iter().all(|&watts| watts < 320), "day {day}: {once:?}");
        }
        let midday = |minute: u64| (600..840).contains(&(minute % DAY)) && minute >= 7 * DAY;
        let habit = forecast_after(28 * DAY, |minute| Some(if midday(minute) { 3200 } else { 200 }));
        assert!(habit.iter().any(|&watts| watts > 2200), "{habit:?}");
    }
}

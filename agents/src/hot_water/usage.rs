//! When hot water is used, and how much, from the last weeks' half hours.
//!
//! Use that no probe shows is entered as expected. When the heat in the tank is known again, the energy balance says
//! how much it really was, and the entries are corrected before anything is learned from them.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use mahas_protocol::{InHours, Kwh};
use serde::{Deserialize, Serialize};

/// Keeps the shares of the blame defined when no use was assumed.
const LEAST_BLAMED_KWH: Kwh = Kwh(1e-6);

const BINS: i64 = 48;
const BIN_SECONDS: i64 = 86_400 / BINS;
const BIN: Duration = Duration::from_mins(24 * 60 / BINS as u64);
const REMEMBERED_DAYS: usize = 21;
/// The first guess counts as so many days.
const FIRST_GUESS_DAYS: f64 = 0.4;
/// A weekday counts so many times more for weekdays, and a weekend for weekends.
const SAME_KIND: f64 = 2.5;
/// Habits are not punctual, so each half hour shares in its neighbours.
const SMOOTHING: [(i64, f64); 3] = [(-1, 0.25), (0, 0.5), (1, 0.25)];
/// The first guess by hour of the day: a morning and an evening peak.
const USUAL_DAY: [f64; 24] =
    [1., 0., 0., 0., 0., 2., 6., 10., 8., 5., 4., 4., 4., 4., 3., 3., 3., 5., 7., 8., 8., 8., 5., 2.];
/// Even where none is expected, an unseen half hour takes this share of an average one's correction.
const LEAST_BLAME: f64 = 0.15;
/// Entries that stay uncorrected for longer than this are dropped.
const LONGEST_UNSEEN_BINS: i64 = 3 * BINS;

/// Half hours since the epoch, by the home's clock.
fn bin_at(zone: &TimeZone, time: Timestamp) -> i64 {
    (time.as_second() + i64::from(zone.to_offset(time).seconds())).div_euclid(BIN_SECONDS)
}

fn is_weekend(bin: i64) -> bool {
    // The epoch was a Thursday.
    matches!(bin.div_euclid(BINS).rem_euclid(7), 2 | 3)
}

#[derive(Clone, Copy, Debug, Default)]
struct Habit {
    kwh: f64,
    /// The root mean square by which a heavy day's use in the hour from now exceeds the mean.
    excess_kwh: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    /// Wh by day and half hour; `None` where nobody watched.
    days: BTreeMap<i64, Vec<Option<f32>>>,
    /// The kWh that were assumed, by half hour, since the last correction.
    unseen: BTreeMap<i64, f64>,
    #[serde(skip)]
    present: i64,
    /// For weekdays, then for weekends.
    #[serde(skip)]
    habits: Vec<Habit>,
}

impl Usage {
    fn entry(&mut self, bin: i64) -> &mut Option<f32> {
        let day = self.days.entry(bin.div_euclid(BINS)).or_default();
        day.resize(BINS as usize, None);
        &mut day[bin.rem_euclid(BINS) as usize]
    }

    fn known_kwh(&self, bin: i64) -> Option<f64> {
        let wh = (*self.days.get(&bin.div_euclid(BINS))?.get(bin.rem_euclid(BINS) as usize)?)?;
        (bin != self.present && !self.unseen.contains_key(&bin)).then(|| f64::from(wh) / 1000.0)
    }

    /// Enters use at `time`. `assumed_kwh` is `Some` if there may have been use that nothing showed.
    pub fn add(&mut self, zone: &TimeZone, time: Timestamp, seen_kwh: f64, assumed_kwh: Option<f64>) {
        let bin = bin_at(zone, time);
        *self.entry(bin).get_or_insert(0.0) += ((seen_kwh + assumed_kwh.unwrap_or(0.0)) * 1000.0) as f32;
        if let Some(kwh) = assumed_kwh {
            *self.unseen.entry(bin).or_default() += kwh;
        }
    }

    /// What has been assumed since the last correction.
    pub fn assumed_kwh(&self) -> f64 {
        self.unseen.values().sum()
    }

    /// So much more was used than was entered. `None` if that cannot be known, which drops what was assumed.
    pub fn correct(&mut self, more_kwh: Option<f64>) {
        let (assumed, count) = (self.assumed_kwh(), self.unseen.len() as f64);
        let least = (LEAST_BLAME * assumed / count.max(1.0)).max(LEAST_BLAMED_KWH.0);
        for (bin, kwh) in std::mem::take(&mut self.unseen) {
            let blame = (kwh + least) / (assumed + least * count);
            let entry = self.entry(bin);
            *entry = entry.zip(more_kwh).map(|(wh, more)| (wh + (more * blame * 1000.0) as f32).max(0.0));
        }
        self.habits.clear();
    }

    /// Works the habits out again when a half hour has ended. Call it before asking for them.
    pub fn refresh(&mut self, zone: &TimeZone, now: Timestamp, first_daily_kwh: f64) {
        let present = bin_at(zone, now);
        if std::mem::replace(&mut self.present, present) == present && !self.habits.is_empty() {
            return;
        }
        if self.unseen.keys().any(|bin| (present - bin).abs() > LONGEST_UNSEEN_BINS) {
            self.correct(None);
        }
        let mut days: Vec<i64> = self.days.keys().copied().collect();
        days.sort_by_key(|day| (day - present.div_euclid(BINS)).abs());
        for day in days.iter().skip(REMEMBERED_DAYS) {
            self.days.remove(day);
        }
        // Whole watt-hours keep what is saved short.
        self.days.values_mut().flatten().flatten().for_each(|wh| *wh = wh.round());
        let habits = (0..2 * BINS).map(|index| self.habit(index % BINS, index >= BINS, first_daily_kwh));
        self.habits = habits.collect();
    }

    fn habit(&self, of_day: i64, weekend: bool, first_daily_kwh: f64) -> Habit {
        let guess = |of_day: i64| {
            let hour = of_day.rem_euclid(BINS) as usize * USUAL_DAY.len() / BINS as usize;
            first_daily_kwh * USUAL_DAY[hour] / USUAL_DAY.iter().sum::<f64>() * BIN.in_hours()
        };
        let weight = |bin: i64| if is_weekend(bin) == weekend { 1.0 } else { 1.0 / SAME_KIND };
        let bins = || self.days.keys().map(|day| day * BINS + of_day);
        let (mut sum, mut weights) = (FIRST_GUESS_DAYS * guess(of_day), FIRST_GUESS_DAYS);
        for (bin, (offset, share)) in bins().flat_map(|bin| SMOOTHING.map(|near| (bin, near))) {
            if let Some(kwh) = self.known_kwh(bin + offset) {
                sum += kwh * share * weight(bin);
                weights += share * weight(bin);
            }
        }
        let around = |bin: i64| Some(self.known_kwh(bin)? + self.known_kwh(bin + 1)?);
        let days: Vec<f64> = bins().filter_map(around).collect();
        let mean = days.iter().sum::<f64>() / days.len().max(1) as f64;
        // A day that has not been seen may as well use twice the first guess.
        let unseen = guess(of_day) + guess(of_day + 1);
        let squares: f64 = days.iter().map(|kwh| (kwh - mean).max(0.0).powi(2)).sum();
        let excess_kwh = ((2.0 * squares + unseen.powi(2)) / (days.len() + 1) as f64).sqrt();
        Habit { kwh: (sum / weights).max(0.0), excess_kwh }
    }

    fn habit_at(&self, bin: i64) -> Habit {
        let index = bin.rem_euclid(BINS) + if is_weekend(bin) { BINS } else { 0 };
        self.habits.get(index as usize).copied().unwrap_or_default()
    }

    /// The usual kW from `start` to `end`.
    pub fn usual_kw(&self, zone: &TimeZone, start: Timestamp, end: Timestamp) -> f64 {
        let first = bin_at(zone, start);
        let count = ((end.as_second() - start.as_second() + BIN_SECONDS / 2) / BIN_SECONDS).clamp(1, BINS);
        (first..first + count).map(|bin| self.habit_at(bin).kwh).sum::<f64>() / (count as f64 * BIN.in_hours())
    }

    /// By how much a heavy day's use around `time` exceeds the usual.
    pub fn excess_kwh(&self, zone: &TimeZone, time: Timestamp) -> f64 {
        let bin = bin_at(zone, time);
        SMOOTHING
            .iter()
            .map(|(offset, share)| share * self.habit_at(bin + offset).excess_kwh.powi(2))
            .sum::<f64>()
            .sqrt()
    }

    /// Starts from a week in which `usual_kw` was used, where it knows.
    pub fn from_habit(zone: &TimeZone, now: Timestamp, usual_kw: impl Fn(Timestamp) -> Option<f64>) -> Self {
        let mut usage = Self::default();
        for ago in 1..=7 * BINS {
            let time = now - jiff::SignedDuration::from_secs(ago * BIN_SECONDS);
            usual_kw(time).into_iter().for_each(|kw| usage.add(zone, time, kw * BIN.in_hours(), None));
        }
        usage
    }
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use super::*;

    fn at(half_hours: i64) -> Timestamp {
        "2026-01-05T00:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_mins(30 * half_hours)
    }

    #[test]
    fn a_habit_and_its_heavy_days_are_learned() {
        let (zone, mut usage) = (TimeZone::UTC, Usage::default());
        for bin in 0..30 * BINS {
            let bath = if bin / BINS % 2 == 0 { 3.0 } else { 1.0 };
            usage.refresh(&zone, at(bin), 6.0);
            usage.add(&zone, at(bin), if bin % BINS == 40 { bath } else { 0.0 }, None);
        }
        let day = 30 * BINS;
        assert!((usage.usual_kw(&zone, at(day + 38), at(day + 43)) * 2.5 - 2.0).abs() < 0.15);
        assert!(usage.usual_kw(&zone, at(day + 14), at(day + 15)) < 0.03);
        assert!(usage.excess_kwh(&zone, at(day + 40)) > 0.7 && usage.excess_kwh(&zone, at(day + 6)) < 0.05);
        assert_eq!(usage.days.len(), REMEMBERED_DAYS);
    }

    #[test]
    fn assumed_use_teaches_nothing_until_the_balance_corrects_it() {
        let zone = TimeZone::UTC;
        let daily_kwh_after = |true_kwh: Option<f64>| {
            let mut usage = Usage::default();
            for bin in 0..10 * BINS {
                usage.refresh(&zone, at(bin), 6.0);
                usage.add(&zone, at(bin), 0.0, Some(usage.usual_kw(&zone, at(bin), at(bin)) * BIN.in_hours()));
                if let Some(kwh) = true_kwh.filter(|_| bin % BINS == BINS - 1) {
                    usage.correct(Some(kwh - usage.assumed_kwh()));
                }
            }
            usage.refresh(&zone, at(10 * BINS), 6.0);
            24.0 * usage.usual_kw(&zone, at(10 * BINS), at(11 * BINS))
        };
        assert!((daily_kwh_after(None) - 6.0).abs() < 0.01);
        assert!((daily_kwh_after(Some(3.0)) - 3.0).abs() < 0.25);
    }
}

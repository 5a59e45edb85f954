//! A quantity's usual profile over the day: the base load, the use of hot water, an appliance's habits.

use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::Weekday;
use jiff::tz::TimeZone;
use mahas_protocol::{InHours, hours_between};
use serde::{Deserialize, Serialize};

const BINS: usize = 48;
const BIN_SECONDS: i64 = 86_400 / BINS as i64;
/// Habits are averaged over about this many days.
const MEMORY_DAYS: f64 = 20.0;
/// So many days of its own kind are needed before a weekday or weekend counts as half as different as it looks.
const DAYS_TO_TRUST: f64 = 6.0;
/// A longer one is a gap, and teaches nothing.
const LONGEST_SAMPLE: Duration = Duration::from_hours(3);
/// A bin counts once half of it was seen.
const LEAST_SEEN_TIME: Duration = Duration::from_mins(15);
/// Fewer days show no variance worth the name.
const LEAST_DAYS_FOR_SPREAD: f64 = 3.0;
/// Habits are not punctual, so each half hour shares in its neighbours.
const SMOOTHING: [(usize, f64); 3] = [(BINS - 1, 0.25), (0, 0.5), (1, 0.25)];

/// A half hour further from the usual than this many standard deviations, and a margin, is an outlier.
const OUTLIER_SPREADS: f64 = 3.0;
/// So many days are needed to tell which of them was the odd one.
const DAYS_TO_COMPARE: usize = 3;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Average {
    days: f64,
    mean: f64,
    variance: f64,
}

impl Average {
    fn add(&mut self, value: f64) {
        self.days = (self.days + 1.0).min(MEMORY_DAYS);
        let off = value - self.mean;
        self.mean += off / self.days;
        self.variance += (off * (value - self.mean) - self.variance) / self.days;
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Bin {
    every_day: Average,
    /// Weekdays, then weekends.
    by_kind: [Average; 2],
    /// The kind and value of the first days, until there are enough to compare.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    first_days: Vec<(usize, f64)>,
}

impl Bin {
    fn add(&mut self, kind: usize, value: f64) {
        self.every_day.add(value);
        self.by_kind[kind.min(1)].add(value);
    }

    /// An outlier counts only as far as the edge of the plausible. That widens the spread, so a new habit gets in.
    fn add_robustly(&mut self, kind: usize, value: f64, margin: f64) {
        let within = |value: f64, centre: f64, reach: f64| value.max(centre - reach).min(centre + reach);
        let Average { days, mean, variance } = self.every_day;
        if days >= DAYS_TO_COMPARE as f64 {
            return self.add(kind, within(value, mean, margin + OUTLIER_SPREADS * variance.max(0.0).sqrt()));
        }
        self.add(kind, value);
        self.first_days.push((kind, value));
        if self.every_day.days >= DAYS_TO_COMPARE as f64 {
            let mut first_days = std::mem::take(&mut self.first_days);
            first_days.sort_by(|a, b| a.1.total_cmp(&b.1));
            if first_days.len() == DAYS_TO_COMPARE {
                *self = Self::default();
                let median = first_days[DAYS_TO_COMPARE / 2].1;
                first_days.into_iter().for_each(|(kind, value)| self.add(kind, within(value, median, margin)));
            }
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Profile {
    bins: std::collections::BTreeMap<usize, Bin>,
    /// The half hour being gathered: its number since the epoch, its integral and the hours that this covers.
    gathering: (i64, f64, f64),
}

fn place(zone: &TimeZone, time: Timestamp) -> (usize, usize) {
    let local = zone.to_datetime(time);
    let weekend = matches!(local.weekday(), Weekday::Saturday | Weekday::Sunday);
    (local.hour() as usize * 2 + usize::from(local.minute() >= 30), usize::from(weekend))
}

impl Profile {
    /// Records that the quantity averaged `value` over the `hours` up to `end`. Gaps teach nothing.
    pub fn add(&mut self, zone: &TimeZone, end: Timestamp, hours: f64, value: f64) {
        self.gather(zone, end, hours, value, Bin::add);
    }

    /// Like [`Self::add`], but a half hour more than `margin` beyond what other days explain is not believed in full.
    /// Not for a quantity that comes in rare bursts, whose total would come out too low.
    pub fn add_robustly(&mut self, zone: &TimeZone, end: Timestamp, hours: f64, value: f64, margin: f64) {
        self.gather(zone, end, hours, value, |bin, kind, mean| bin.add_robustly(kind, mean, margin));
    }

    fn gather(
        &mut self,
        zone: &TimeZone,
        end: Timestamp,
        hours: f64,
        value: f64,
        learn: impl Fn(&mut Bin, usize, f64),
    ) {
        if !(hours > 0.0 && hours <= LONGEST_SAMPLE.in_hours() && value.is_finite()) {
            return;
        }
        let mut from = end - jiff::SignedDuration::from_secs_f64(hours * 3600.0);
        while from < end {
            let number = from.as_second().div_euclid(BIN_SECONDS);
            if number != self.gathering.0 {
                self.close(zone, &learn);
                self.gathering = (number, 0.0, 0.0);
            }
            let to = Timestamp::from_second((number + 1) * BIN_SECONDS).map_or(end, |next| next.min(end));
            self.gathering.1 += value * hours_between(from, to);
            self.gathering.2 += hours_between(from, to);
            from = to;
        }
    }

    fn close(&mut self, zone: &TimeZone, learn: impl Fn(&mut Bin, usize, f64)) {
        let (number, integral, hours) = self.gathering;
        if let Ok(start) = Timestamp::from_second(number * BIN_SECONDS)
            && hours > LEAST_SEEN_TIME.in_hours()
        {
            let (bin, kind) = place(zone, start);
            learn(self.bins.entry(bin).or_default(), kind, integral / hours);
        }
    }

    fn smoothed(&self, zone: &TimeZone, time: Timestamp, value: impl Fn(&Bin, usize) -> f64) -> Option<f64> {
        let (centre, kind) = place(zone, time);
        self.bins.get(&centre)?;
        let near = SMOOTHING
            .iter()
            .filter_map(|&(offset, weight)| Some((self.bins.get(&((centre + offset) % BINS))?, weight)));
        let (sum, weights) =
            near.fold((0.0, 0.0), |(sum, all), (bin, weight)| (sum + value(bin, kind) * weight, all + weight));
        Some(sum / weights)
    }

    /// `None` for a time of day that has not been seen.
    pub fn mean(&self, zone: &TimeZone, time: Timestamp) -> Option<f64> {
        self.smoothed(zone, time, |bin, kind| {
            let own = bin.by_kind[kind];
            bin.every_day.mean + (own.mean - bin.every_day.mean) * own.days / (own.days + DAYS_TO_TRUST)
        })
    }

    /// The mean over a span, from one point in each of its half hours.
    pub fn mean_over(&self, zone: &TimeZone, start: Timestamp, end: Timestamp) -> Option<f64> {
        let span = end.duration_since(start);
        let points = ((span.as_secs() + BIN_SECONDS - 1) / BIN_SECONDS).clamp(1, BINS as i64) as i32;
        let means = (0..points).map(|point| self.mean(zone, start + span * (2 * point + 1) / (2 * points)));
        Some(means.sum::<Option<f64>>()? / f64::from(points))
    }

    /// The standard deviation of a half hour's mean from day to day, once there are a few days.
    pub fn spread(&self, zone: &TimeZone, time: Timestamp) -> Option<f64> {
        let days = self.bins.get(&place(zone, time).0)?.every_day.days;
        self.smoothed(zone, time, |bin, _| bin.every_day.variance)
            .filter(|_| days >= LEAST_DAYS_FOR_SPREAD)
            .map(|variance| variance.max(0.0).sqrt())
    }

    /// Over all the times of day that have been seen, so a few odd half hours do not move it.
    pub fn median(&self) -> Option<f64> {
        let mut means: Vec<f64> = self.bins.values().map(|bin| bin.every_day.mean).collect();
        means.sort_by(f64::total_cmp);
        means.get(means.len().checked_sub(1)? / 2).copied()
    }

    /// How many of the day's 24 hours have been seen.
    pub fn hours_seen(&self) -> f64 {
        24.0 * self.bins.len() as f64 / BINS as f64
    }
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use super::*;

    #[test]
    fn an_evening_habit_and_a_quiet_weekend_are_learned() {
        let (zone, monday) = (TimeZone::UTC, "2026-01-05T00:00:00Z".parse::<Timestamp>().unwrap());
        let at = |minutes: i64| monday + SignedDuration::from_mins(minutes);
        let mut profile = Profile::default();
        for minute in (0..28 * 1440).step_by(5) {
            let evening = (18 * 60..21 * 60).contains(&(minute % 1440)) && minute / 1440 % 7 < 5;
            profile.add(&zone, at(minute + 5), 5.0 / 60.0, if evening { 2.0 } else { 0.2 });
        }
        let mean = |day: i64, hour: i64| profile.mean(&zone, at(day * 1440 + hour * 60)).unwrap();
        assert!((mean(0, 3) - 0.2).abs() < 1e-6);
        assert!(mean(0, 19) > 1.7 && mean(5, 19) < 0.9, "{} {}", mean(0, 19), mean(5, 19));
        assert!(profile.spread(&zone, at(19 * 60)).unwrap() > 0.5 && profile.spread(&zone, at(180)).unwrap() < 1e-3);
    }
}

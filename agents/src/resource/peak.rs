//! Capacity tariffs: the mean import of each metering window, and the peak that this month's bill already holds.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use mahas_protocol::status::PeakStanding;
use mahas_protocol::{InHours, Kwh, Watts, hours_between};
use serde::{Deserialize, Serialize};

use super::capacity::{PeakScheme, PeakSettings};

/// Aims this far under the peak, since the rest of the house can still add to a window after the last load is off.
const AIM: f64 = 0.97;
/// Spare energy is spread over this share of the time left, so that whole heaters get to run.
const SPENDING_SHARE: f64 = 0.7;
/// Beyond this, the last power says nothing about a gap in the readings.
const LONGEST_GAP: Duration = Duration::from_mins(15);
/// Readings closer than this tell the energy between them better than a counter, which may tick only once an hour.
const SHORTEST_GAP: Duration = Duration::from_mins(1);
/// A counter that gives a mean power outside this has been reset, or has dropped out for a while.
const COUNTED_KW: std::ops::Range<f64> = 1e-3..100.0;
/// What starts stays on for its minimum time, so spare energy is not spent faster than in this time.
const SHORTEST_RUN: Duration = Duration::from_mins(3);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Sample {
    at: Timestamp,
    import_w: Watts,
    counter_kwh: Option<Kwh>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PeakRecord {
    last: Option<Sample>,
    /// Imported since the start of the window that holds `last`.
    window_kwh: f64,
    /// This month's highest window of each day, as it counts.
    days: BTreeMap<Date, Watts>,
    #[serde(default)]
    since_tick: SinceTick,
}

/// What has happened since the energy counter last moved.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct SinceTick {
    /// Imported between readings that were close together.
    seen_kwh: f64,
    /// The gaps, over which the rest of the counter's step is spread.
    gap_hours: f64,
    /// That move was seen. Otherwise the counter's value may be older than these sums.
    is_whole: bool,
}

impl SinceTick {
    /// Takes the next stretch between two readings. If that is a gap, returns its mean power as far as the counter tells.
    fn gap_kw(&mut self, hours: f64, last: Watts, step_kwh: Option<f64>) -> Option<f64> {
        let is_gap = hours > SHORTEST_GAP.in_hours();
        if is_gap {
            self.gap_hours += hours;
        } else {
            self.seen_kwh += last.kw() * hours;
        }
        if step_kwh == Some(0.0) {
            return None;
        }
        let since = std::mem::replace(self, Self { is_whole: step_kwh.is_some(), ..Self::default() });
        let kw = (step_kwh? - since.seen_kwh) / since.gap_hours;
        (is_gap && (since.is_whole || since.seen_kwh == 0.0) && COUNTED_KW.contains(&kw)).then_some(kw)
    }
}

pub struct PeakTracker {
    settings: PeakSettings,
    timezone: TimeZone,
    pub record: PeakRecord,
}

impl PeakTracker {
    pub fn new(settings: &PeakSettings, timezone: &TimeZone) -> Self {
        Self { settings: settings.clone(), timezone: timezone.clone(), record: PeakRecord::default() }
    }

    fn window(&self) -> SignedDuration {
        self.settings.window()
    }

    fn window_end(&self, time: Timestamp) -> Timestamp {
        let length = self.window().as_secs();
        Timestamp::from_second((time.as_second().div_euclid(length) + 1) * length).unwrap_or(Timestamp::MAX)
    }

    /// Adds the energy since the last reading, split evenly over the time between them.
    pub fn on_reading(&mut self, at: Timestamp, import_w: Watts, counter_kwh: Option<Kwh>) {
        let sample = Sample { at, import_w: import_w.max(Watts::ZERO), counter_kwh };
        let Some(last) = self.record.last.replace(sample) else { return };
        let hours = hours_between(last.at, at);
        if !(0.0..=24.0).contains(&hours) {
            (self.record.window_kwh, self.record.since_tick) = (0.0, SinceTick::default());
            return;
        }
        let step_kwh = counter_kwh.zip(last.counter_kwh).map(|(now, before)| now.0 - before.0);
        let counted = self.record.since_tick.gap_kw(hours, last.import_w, step_kwh);
        let kw = counted.unwrap_or(if hours <= LONGEST_GAP.in_hours() { last.import_w.kw() } else { 0.0 });
        let mut from = last.at;
        while self.window_end(from) <= at {
            let end = self.window_end(from);
            let kwh = std::mem::take(&mut self.record.window_kwh) + kw * hours_between(from, end);
            self.close(from, Watts::from_kw(kwh * 3600.0 / self.window().as_secs_f64()));
            from = end;
        }
        self.record.window_kwh += kw * hours_between(from, at);
    }

    fn close(&mut self, during: Timestamp, mean: Watts) {
        let local = self.timezone.to_datetime(during);
        let (day, mean) = (local.date(), mean.scaled(self.settings.share_at(local)));
        // Later days stay, since a clock that is set wrong at a start is mostly behind.
        self.record.days.retain(|other, _| *other >= day.first_of_month());
        let highest = self.record.days.entry(day).or_default();
        *highest = mean.max(*highest);
    }

    /// This month's days, with those that the owner has given.
    fn month(&self, today: Date) -> BTreeMap<Date, Watts> {
        let mut month = BTreeMap::new();
        for (&day, &peak) in self.record.days.iter().chain(&self.settings.reached_w) {
            if day.first_of_month() == today.first_of_month() {
                month.entry(day).and_modify(|highest| *highest = peak.max(*highest)).or_insert(peak);
            }
        }
        month
    }

    /// The highest mean that a window can have today without raising the bill.
    pub fn paid(&self, now: Timestamp) -> Watts {
        let today = self.timezone.to_datetime(now).date();
        let (mut month, days) = (self.month(today), self.settings.counted_days());
        let peaks = highest_first(&month);
        let billed = self.settings.billed(&peaks);
        match self.settings.scheme {
            PeakScheme::Flanders => billed,
            PeakScheme::Sweden => peaks.get(days - 1).copied().unwrap_or_default(),
            PeakScheme::Norway => {
                let Some(step) = self.settings.steps_from(billed).first() else { return Watts::MAX };
                month.remove(&today);
                let of_other_days: Watts = highest_first(&month).into_iter().take(days - 1).sum();
                (step.up_to_w.scaled(days as f64) - of_other_days).min(step.up_to_w)
            }
        }
    }

    /// Only a day's highest window counts, so others may come up to it for nothing.
    fn highest_today(&self, now: Timestamp) -> Watts {
        let today = self.timezone.to_datetime(now).date();
        self.month(today).get(&today).copied().unwrap_or_default()
    }

    /// The mean that this window is kept under, given the peak that the plan chose. `None` if the window does not count.
    pub fn target(&self, now: Timestamp, planned: Watts) -> Option<Watts> {
        let counted = planned.max(self.paid(now)).max(self.highest_today(now));
        let watts = counted.as_f64() / self.settings.share_at(self.timezone.to_datetime(now));
        (watts < Watts::MAX.as_f64()).then(|| Watts::from_f64(watts))
    }

    pub fn standing(&self, now: Timestamp, planned: Option<Watts>) -> PeakStanding {
        let billed_w = self.settings.billed(&highest_first(&self.month(self.timezone.to_datetime(now).date())));
        let steps = self.settings.steps_from(billed_w);
        PeakStanding {
            billed_w,
            charge: self.settings.charge(billed_w),
            step_up_to_w: steps.first().map(|step| step.up_to_w),
            next_charge: steps.get(1).map(|step| step.price),
            window_min: self.window().as_mins() as u32,
            target_w: planned.and_then(|planned| self.target(now, planned)),
        }
    }

    /// The import that keeps this window's mean under `target`, if `base` goes on to its end.
    pub fn allowed(&self, now: Timestamp, target: Watts, base: Watts) -> Watts {
        let end = self.window_end(now);
        let used = match self.record.last {
            Some(last) if self.window_end(last.at) == end => {
                self.record.window_kwh + last.import_w.kw() * hours_between(last.at, now).max(0.0)
            }
            _ => 0.0,
        };
        let left = hours_between(now, end);
        let spare_kwh = target.kw() * AIM * self.window().as_secs_f64() / 3600.0 - used - base.kw().max(0.0) * left;
        // Whatever runs at the very end also runs into the next window.
        base.max(Watts::ZERO)
            + Watts::from_kw(
                spare_kwh / (left * SPENDING_SHARE).max(left.clamp(SHORTEST_GAP.in_hours(), SHORTEST_RUN.in_hours())),
            )
    }
}

fn highest_first(days: &BTreeMap<Date, Watts>) -> Vec<Watts> {
    let mut peaks: Vec<Watts> = days.values().copied().collect();
    peaks.sort_by_key(|&peak| -peak);
    peaks
}

#[cfg(test)]
mod tests {
    use mahas_protocol::Money;
    use serde_json::{Value, json};

    use super::*;

    fn tracking(keys: Value) -> PeakTracker {
        PeakTracker::new(&serde_json::from_value(keys).unwrap(), &TimeZone::UTC)
    }

    fn norway() -> PeakTracker {
        let steps = [2000, 5000, 10_000].map(|watts| json!({ "up_to_w": watts, "price": watts / 20 }));
        tracking(json!({ "scheme": "norway", "steps": steps }))
    }

    fn at(text: &str) -> Timestamp {
        format!("2026-01-{text}:00Z").parse().unwrap()
    }

    #[test]
    fn energy_across_a_gap_is_split_at_the_hour() {
        for counters in [(Some(Kwh(100.0)), Some(Kwh(100.2))), (None, None)] {
            let mut tracker = norway();
            let before = if counters.0.is_some() { 1000 } else { 6000 };
            tracker.on_reading(at("05T17:59"), Watts::new(before), counters.0);
            tracker.on_reading(at("05T18:01"), Watts::new(1000), counters.1);
            assert_eq!(tracker.record.days.values().copied().collect::<Vec<_>>(), [Watts::new(100)]);
            assert!((tracker.record.window_kwh - 0.1).abs() < 1e-9);
        }
    }

    #[test]
    fn an_hourly_counter_that_skips_a_report_makes_no_peak() {
        let mut tracker = norway();
        for seconds in (0..5 * 3600).step_by(10).filter(|seconds| !(3 * 3600 - 60..3 * 3600 + 30).contains(seconds)) {
            let counted_hours = Some(seconds / 3600).filter(|&hours| hours != 2).unwrap_or(1);
            let counter = Kwh(100.0 + 2.0 * counted_hours as f64);
            tracker.on_reading(at("05T00:00") + SignedDuration::from_secs(seconds), Watts::new(2000), Some(counter));
        }
        assert!((tracker.highest_today(at("05T06:00")).get() - 2000).abs() <= 20, "{:?}", tracker.record);
    }

    #[test]
    fn a_clock_that_is_behind_for_a_while_does_not_erase_the_month() {
        let mut tracker = norway();
        tracker.close(at("02T12:00"), Watts::new(9000));
        tracker.close(Timestamp::UNIX_EPOCH, Watts::new(100));
        assert_eq!(tracker.paid(at("05T12:00")), Watts::new(5000));
    }

    #[test]
    fn the_three_highest_days_pick_the_step_and_a_new_month_starts_afresh() {
        let mut tracker = norway();
        for (day, watts) in [("02", 5600), ("03", 5200), ("04", 3000)] {
            tracker.close(at(&format!("{day}T12:00")), Watts::new(watts));
        }
        assert_eq!(tracker.paid(at("05T12:00")), Watts::new(4200));
        assert_eq!(tracker.paid("2026-02-01T00:00:00Z".parse().unwrap()), Watts::new(2000));
    }

    #[test]
    fn peaks_from_before_the_start_count_until_their_month_ends() {
        let mut tracker = norway();
        let reached = json!({ "2026-01-03": 8200, "2026-01-09": 6100, "2026-01-15": 3000 });
        tracker.settings.reached_w = serde_json::from_value(reached).unwrap();
        tracker.close(at("15T08:00"), Watts::new(4000));
        let standing = PeakStanding {
            billed_w: Watts::new(6100),
            charge: Money(500.0),
            step_up_to_w: Some(Watts::new(10_000)),
            next_charge: None,
            window_min: 60,
            target_w: Some(Watts::new(10_000)),
        };
        assert_eq!(tracker.standing(at("15T12:00"), Some(Watts::ZERO)), standing);
        let february = tracker.standing("2026-02-01T00:00:00Z".parse().unwrap(), None);
        assert_eq!((february.charge, february.next_charge), (Money(100.0), Some(Money(250.0))));
    }

    #[test]
    fn in_sweden_a_night_may_count_by_half_and_a_weekend_not_at_all() {
        let shares = json!([{ "days": "weekend", "share": 0 }, { "from": "22:00", "to": "06:00", "share": 0.5 }]);
        let mut tracker = tracking(json!({ "scheme": "sweden", "price_per_kw": 80, "shares": shares }));
        for (time, watts) in [("05T02:00", 11_000), ("05T18:00", 5000), ("06T18:00", 4000), ("10T12:00", 15_000)] {
            tracker.close(at(time), Watts::new(watts));
        }
        assert_eq!(tracker.paid(at("12T12:00")), Watts::ZERO, "any third day adds to the mean");
        tracker.close(at("12T18:00"), Watts::new(2500));
        assert_eq!(tracker.standing(at("13T12:00"), None).charge, Money(80.0 * (5.5 + 4.0 + 2.5) / 3.0));
        let target = |time| tracker.target(at(time), Watts::ZERO).map(Watts::get);
        assert_eq!(["13T12:00", "13T23:00", "17T12:00"].map(target), [Some(2500), Some(5000), None]);
    }
}

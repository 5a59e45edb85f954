//! Guesses the prices that are not published yet: the usual price for that hour and kind of day, plus the latest
//! departure from it, which fades.

use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use mahas_protocol::forecast::{Forecast, TariffPoint};
use mahas_protocol::{InHours, hours_between};

use crate::series::{HISTORY_H, firm, gaps, hour_of, price, shift};

/// Prices drift with the season, so a week-old one counts half.
const HALF_LIFE: Duration = Duration::from_hours(7 * 24);
/// What a weekday counts for in the usual weekend, and the other way round.
const OTHER_KIND_OF_DAY: f64 = 0.1;
/// Wind and fuel prices move whole days: this much of the last day's departure carries on.
const DAY_CARRIED: f64 = 0.6;
const DAY_FADING_TIME: Duration = Duration::from_hours(48);
const HOUR_FADING_TIME: Duration = Duration::from_hours(12);

/// Points for each gap that `points` leave in a span, or none if no price was ever known.
pub fn fill(points: &[TariffPoint], timezone: &TimeZone, from: Timestamp, until: Timestamp) -> Vec<TariffPoint> {
    let known = Forecast { points: firm(points), credits: Vec::new() };
    let Some(import) = Model::fit(&known, timezone, |point| Some(point.import.0)) else { return Vec::new() };
    let pays_for_export = known.points.last().is_some_and(|point| point.export.is_some());
    let export = Model::fit(&known, timezone, |point| Some(point.export?.0)).filter(|_| pays_for_export);
    let mut guesses = Vec::new();
    for (mut start, gap_end) in gaps(points, from, until) {
        while start < gap_end {
            let hour = hour_of(start);
            let end = shift(hour, 1).min(gap_end);
            let export = export.as_ref().map(|model| price(model.guess(hour)));
            guesses.push(TariffPoint { start, end, import: price(import.guess(hour)), export, estimated: true });
            start = end;
        }
    }
    guesses
}

#[derive(Clone, Copy)]
struct Slot {
    hour: usize,
    weekend: bool,
}

impl Slot {
    fn of(timezone: &TimeZone, time: Timestamp) -> Self {
        let local = timezone.to_datetime(time);
        Self { hour: local.hour() as usize, weekend: local.weekday().to_monday_zero_offset() >= 5 }
    }
}

struct Model<'a> {
    timezone: &'a TimeZone,
    /// By weekend or not, then by hour.
    usual: [[f64; 24]; 2],
    /// For each known hour, in order: its price less the usual one.
    departures: Vec<(Timestamp, f64)>,
}

impl<'a> Model<'a> {
    fn fit(
        known: &Forecast<TariffPoint>,
        timezone: &'a TimeZone,
        value: fn(&TariffPoint) -> Option<f64>,
    ) -> Option<Self> {
        let latest = hour_of(known.points.last()?.end);
        let hours: Vec<(Timestamp, Slot, f64)> = (-HISTORY_H..=0)
            .map(|back| shift(latest, back))
            .filter_map(|hour| Some((hour, Slot::of(timezone, hour), known.mean(hour, shift(hour, 1), value)?)))
            .collect();
        let typical = |hour: Option<usize>, weekend: bool| {
            let alike = hours.iter().filter(|(_, slot, _)| hour.is_none_or(|hour| hour == slot.hour));
            let weighed = alike.map(|&(time, slot, price)| {
                let kind = if slot.weekend == weekend { 1.0 } else { OTHER_KIND_OF_DAY };
                (price, kind * 0.5f64.powf(hours_between(time, latest) / HALF_LIFE.in_hours()))
            });
            middle_mean(weighed.collect())
        };
        let any_hour = typical(None, false)?;
        let usual =
            [false, true].map(|weekend| std::array::from_fn(|hour| typical(Some(hour), weekend).unwrap_or(any_hour)));
        let mut model = Self { timezone, usual, departures: Vec::new() };
        model.departures = hours.iter().map(|&(time, slot, price)| (time, price - model.usual(slot))).collect();
        Some(model)
    }

    fn usual(&self, slot: Slot) -> f64 {
        self.usual[usize::from(slot.weekend)][slot.hour]
    }

    fn guess(&self, hour: Timestamp) -> f64 {
        let usual = self.usual(Slot::of(self.timezone, hour));
        let before = &self.departures[..self.departures.partition_point(|(time, _)| *time <= hour)];
        let Some(&(latest, last_hour)) = before.last() else { return usual };
        let day = &before[before.len().saturating_sub(24)..];
        let last_day = DAY_CARRIED * day.iter().map(|(_, departure)| departure).sum::<f64>() / day.len() as f64;
        let fade = |hours: f64| (-hours_between(latest, hour) / hours).exp();
        usual + last_day * fade(DAY_FADING_TIME.in_hours()) + (last_hour - last_day) * fade(HOUR_FADING_TIME.in_hours())
    }
}

/// The mean of the middle half of weighted values, so that one day's spike is not expected for weeks.
fn middle_mean(mut values: Vec<(f64, f64)>) -> Option<f64> {
    values.sort_by(|a, b| a.0.total_cmp(&b.0));
    let total: f64 = values.iter().map(|(_, weight)| weight).sum();
    let (mut below, mut sum) = (0.0, 0.0);
    for (value, weight) in values {
        sum += value * ((below + weight).min(0.75 * total) - f64::max(below, 0.25 * total)).max(0.0);
        below += weight;
    }
    (total > 0.0).then(|| sum / (0.5 * total))
}

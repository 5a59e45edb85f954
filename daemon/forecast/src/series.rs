//! Operations on points that are in time order and do not overlap.

use jiff::{SignedDuration, Timestamp};
use mahas_protocol::Price;
use mahas_protocol::forecast::{Feed, Point, SolarPoint, TariffPoint, WeatherPoint};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Over how many hours past prices are kept, for the estimate.
pub const HISTORY_H: i64 = 28 * 24;
/// How many hours of the past are published.
pub const PAST_H: i64 = 3;
/// Some write an hour's end as :59:59.
const LONGEST_SEAM: SignedDuration = SignedDuration::from_mins(1);

pub trait FeedPoint: Point + Copy + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static {
    const FEED: Feed;

    fn over(self, start: Timestamp, end: Timestamp) -> Self;

    fn is_estimated(&self) -> bool {
        false
    }

    /// Drops what is no longer of use.
    fn age(points: &[Self], now: Timestamp) -> Vec<Self> {
        clip(points, shift(hour_of(now), -PAST_H), Timestamp::MAX)
    }
}

impl FeedPoint for TariffPoint {
    const FEED: Feed = Feed::Tariff;

    fn over(self, start: Timestamp, end: Timestamp) -> Self {
        Self { start, end, ..self }
    }

    fn is_estimated(&self) -> bool {
        self.estimated
    }

    fn age(points: &[Self], now: Timestamp) -> Vec<Self> {
        // Today stays as it is, because sources send it again.
        let yesterday = shift(hour_of(now), -26);
        let (old, recent) = points.split_at(points.partition_point(|point| point.end <= yesterday));
        let mut kept = by_hour(&clip(old, shift(yesterday, -HISTORY_H), yesterday));
        kept.extend(recent);
        kept
    }
}

impl FeedPoint for WeatherPoint {
    const FEED: Feed = Feed::Weather;

    fn over(self, start: Timestamp, end: Timestamp) -> Self {
        Self { start, end, ..self }
    }
}

impl FeedPoint for SolarPoint {
    const FEED: Feed = Feed::Solar;

    fn over(self, start: Timestamp, end: Timestamp) -> Self {
        Self { start, end, ..self }
    }
}

/// Saturates, since times come from outside.
pub fn add(time: Timestamp, by: SignedDuration) -> Timestamp {
    time.checked_add(by).unwrap_or(if by.is_negative() { Timestamp::MIN } else { Timestamp::MAX })
}

pub fn shift(time: Timestamp, hours: i64) -> Timestamp {
    add(time, SignedDuration::from_hours(hours))
}

/// The start of the hour, in UTC.
pub fn hour_of(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second().div_euclid(3600) * 3600).unwrap_or(time)
}

pub fn rounded(value: f64, decimals: i32) -> f64 {
    let scale = 10f64.powi(decimals);
    // Adding zero turns -0 into 0.
    (value * scale).round() / scale + 0.0
}

pub fn price(per_kwh: f64) -> Price {
    Price(rounded(per_kwh, 6))
}

pub fn known_price(start: Timestamp, end: Timestamp, per_kwh: f64) -> TariffPoint {
    TariffPoint { start, end, import: price(per_kwh), export: None, estimated: false }
}

/// Puts points from outside in order and drops exact repeats, or says what is wrong with them.
pub fn tidy<P: FeedPoint>(mut points: Vec<P>) -> Result<Vec<P>, String> {
    points.sort_by_key(|point| point.start());
    points.dedup();
    let mut free_from = Timestamp::MIN;
    for point in &points {
        let fault = match point.start() {
            start if start >= point.end() => "does not end after it starts",
            start if start < free_from => "overlaps another",
            _ if !point.is_plausible() => "has an impossible value",
            _ => {
                free_from = point.end();
                continue;
            }
        };
        return Err(format!("the point at {} {fault}", point.start()));
    }
    Ok(points)
}

pub fn clip<P: FeedPoint>(points: &[P], from: Timestamp, until: Timestamp) -> Vec<P> {
    let first = points.partition_point(|point| point.end() <= from);
    let inside = points[first..].iter().take_while(|point| from < until && point.start() < until);
    inside.map(|point| point.over(point.start().max(from), point.end().min(until))).collect()
}

/// The stretches of a span that no point covers.
pub fn gaps<P: FeedPoint>(points: &[P], from: Timestamp, until: Timestamp) -> Vec<(Timestamp, Timestamp)> {
    let (mut found, mut reached) = (Vec::new(), from);
    for point in clip(points, from, until) {
        found.push((reached, point.start()));
        reached = point.end();
    }
    found.push((reached, until));
    found.retain(|(start, end)| start < end);
    found
}

/// `top`, with `under` showing through its gaps.
pub fn cover<P: FeedPoint>(under: &[P], top: &[P]) -> Vec<P> {
    let mut all = top.to_vec();
    for (start, end) in gaps(top, Timestamp::MIN, Timestamp::MAX) {
        all.extend(clip(under, start, end));
    }
    all.sort_by_key(|point| point.start());
    all
}

/// Like [`cover`], but an estimate never hides a known value.
pub fn merge<P: FeedPoint>(under: &[P], top: &[P]) -> Vec<P> {
    cover(&cover(under, top), &cover(&firm(under), &firm(top)))
}

pub fn firm<P: FeedPoint>(points: &[P]) -> Vec<P> {
    points.iter().filter(|point| !point.is_estimated()).copied().collect()
}

/// Up to when values are known without a break, starting at `from`.
pub fn known_until<P: FeedPoint>(points: &[P], from: Timestamp) -> Timestamp {
    let mut reached = from;
    for point in &points[points.partition_point(|point| point.end() <= from)..] {
        if point.is_estimated() || point.start().duration_since(reached) > LONGEST_SEAM {
            break;
        }
        reached = point.end();
    }
    reached
}

/// Replaces the prices within each hour by their mean.
pub fn by_hour(points: &[TariffPoint]) -> Vec<TariffPoint> {
    let together = |a: &TariffPoint, b: &TariffPoint| a.estimated == b.estimated && b.end <= shift(hour_of(a.start), 1);
    let seconds = |point: &TariffPoint| point.end.duration_since(point.start).as_secs_f64();
    let mean = |hour: &[TariffPoint]| {
        let total: f64 = hour.iter().map(seconds).sum();
        let import: f64 = hour.iter().map(|point| point.import.0 * seconds(point)).sum();
        let export: Option<f64> = hour.iter().map(|point| Some(point.export?.0 * seconds(point))).sum();
        let (import, export) = (price(import / total), export.map(|sum| price(sum / total)));
        TariffPoint { end: hour[hour.len() - 1].end, import, export, ..hour[0] }
    };
    points.chunk_by(together).map(mean).collect()
}

//! The slots of a plan, with the prices and weather expected in each.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use mahas_protocol::anticipation::Slot;
use mahas_protocol::forecast::{Forecast, Point, SolarPoint, TariffPoint, WeatherPoint};
use mahas_protocol::{Celsius, InHours, Price, hours_between};

use crate::rounding::tenths;

/// Heavy walls hold heat for days, and prices can be estimated about that far.
const HORIZON: Duration = Duration::from_hours(72);
/// Without any price there is nothing to gain beyond tomorrow's deadlines.
const UNPRICED_HORIZON: Duration = Duration::from_hours(36);
/// Up to so many hours ahead, slots are so many minutes long. Only what is near needs detail.
const LENGTHS: [(f64, i64); 4] = [(4.0, 15), (18.0, 30), (36.0, 60), (f64::INFINITY, 120)];
const DAY: SignedDuration = SignedDuration::from_hours(24);
const SHORTEST: SignedDuration = SignedDuration::from_mins(2);

#[derive(Debug, Default)]
pub struct Forecasts {
    pub tariff: Forecast<TariffPoint>,
    pub weather: Forecast<WeatherPoint>,
    pub solar: Forecast<SolarPoint>,
}

impl Forecasts {
    /// Slots from `now`, ending on round times. Beyond the end of a forecast its last day repeats. Where there is
    /// still no price, the one before or else `usual` is assumed.
    pub fn slots(&self, now: Timestamp, usual: Price) -> Vec<Slot> {
        let priced = self.tariff.points.last().is_some_and(|point| point.end > now);
        let horizon = if priced { HORIZON } else { UNPRICED_HORIZON }.in_hours();
        let mut slots: Vec<Slot> = Vec::new();
        let mut start = Timestamp::from_second(now.as_second()).unwrap_or(now);
        while hours_between(now, start) < horizon {
            let ahead = hours_between(now, start);
            let length = 60 * LENGTHS.iter().find(|(up_to, _)| ahead < *up_to).map_or(60, |(_, minutes)| *minutes);
            let Ok(end) =
                Timestamp::from_second(((start.as_second() + SHORTEST.as_secs()).div_euclid(length) + 1) * length)
            else {
                break;
            };
            let span = Span { now, start, end };
            let import = span.mean(&self.tariff, |point| Some(point.import.0));
            let export = span.mean(&self.tariff, |point| point.export.map(|price| price.0));
            let weather = |value: fn(&WeatherPoint) -> Option<f64>| span.mean(&self.weather, value);
            let mut published = self.tariff.during(start, end).map(|point| !point.estimated).peekable();
            slots.push(Slot {
                start,
                end,
                import: import.map(rounded).or(slots.last().map(|slot| slot.import)).unwrap_or(usual),
                export: export.map(rounded).unwrap_or_default(),
                estimated: !(published.peek().is_some() && published.all(|firm| firm)),
                temperature_c: weather(|point| Some(point.temperature_c.0)).map(|mean| Celsius(tenths(mean))),
                irradiance_w_m2: weather(|point| point.irradiance_w_m2).map(f64::round),
                wind_m_s: weather(|point| point.wind_m_s).map(tenths),
                solar_share: span.mean(&self.solar, |point| Some(point.share)),
            });
            start = end;
        }
        slots
    }
}

#[derive(Clone, Copy)]
struct Span {
    now: Timestamp,
    start: Timestamp,
    end: Timestamp,
}

impl Span {
    /// The past is never repeated, so a forecast that has run out shows as missing.
    fn mean<P: Point>(self, forecast: &Forecast<P>, value: fn(&P) -> Option<f64>) -> Option<f64> {
        let reach = forecast.points.last()?.end();
        let day_before = |&(start, end): &(Timestamp, Timestamp)| {
            (start >= reach).then_some((start.checked_sub(DAY).ok()?, end.checked_sub(DAY).ok()?))
        };
        std::iter::successors(Some((self.start, self.end)), day_before)
            .take_while(|&(_, end)| end > self.now)
            .find_map(|(start, end)| forecast.mean(start, end, value))
    }
}

pub fn rounded(price: f64) -> Price {
    Price((price * 1e5).round() / 1e5)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_cover_36_hours_without_gaps_from_any_moment() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..200 {
            let now = Timestamp::from_millisecond(random.i64(1_700_000_000_000..1_900_000_000_000)).unwrap();
            let slots = Forecasts::default().slots(now, Price(0.3));
            assert!(slots[0].start <= now && hours_between(now, slots.last().unwrap().end) >= 36.0);
            assert!(slots.windows(2).all(|pair| pair[0].end == pair[1].start));
            assert!(slots.iter().all(|slot| slot.estimated && slot.import == Price(0.3) && slot.hours() >= 2.0 / 60.0));
        }
    }

    #[test]
    fn two_days_of_prices_are_planned_for_72_hours_with_the_last_day_repeated() {
        let now: Timestamp = "2026-01-05T00:00:00Z".parse().unwrap();
        let hour = |hours: i64| now + SignedDuration::from_hours(hours);
        let point = |at: i64| TariffPoint {
            start: hour(at),
            end: hour(at + 1),
            import: Price((at / 2) as f64),
            export: None,
            estimated: false,
        };
        let mut forecasts = Forecasts::default();
        forecasts.tariff.points = (0..48).map(point).collect();
        let slots = forecasts.slots(now, Price(0.3));
        assert_eq!((slots.len(), slots.last().unwrap().end), (80, hour(72)));
        for slot in slots {
            let at = hours_between(now, slot.start) as i64;
            let repeated = if at < 48 { at } else { at - 24 };
            assert_eq!((slot.import, slot.estimated), (Price((repeated / 2) as f64), at >= 48));
        }
    }
}

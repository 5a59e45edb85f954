//! Turns the temperature that the rooms should have into few, whole steps of a heating curve's offset.

use std::time::Duration;

use mahas_protocol::{Context, InHours, Instant, Kelvin, Memory};

const KEY: &str = "curve";
/// The offset never asks for more than this above or below the usual room temperature. A floor takes hours to follow.
const REACH_K: Kelvin = Kelvin(2.0);
/// A curve that is set wrongly is made up for by at most so much of the rooms' temperature, over about this time.
const MOST_TRIM_K: Kelvin = Kelvin(2.0);
const TRIM_TIME: Duration = Duration::from_hours(24);
/// An offset stands this long, since flow and floor need that to show its effect.
const STANDS: Duration = Duration::from_hours(1);
/// A wish that rounding leaves between two steps must not flip between them.
const WORTH_A_STEP_K: Kelvin = Kelvin(0.9);
/// A controller answers a large rise with its backup heater. In kelvins of the rooms.
const LARGEST_RISE_K: Kelvin = Kelvin(1.0);

/// In °C of the rooms.
#[derive(Clone, Copy, Debug)]
pub struct Demand {
    pub aim: f64,
    pub level: f64,
    /// What the curve is set for.
    pub usual: f64,
    /// Nobody is home, so it may go lower than is otherwise allowed.
    pub is_away: bool,
    /// The owner has just asked for it, so it does not wait.
    pub is_wished: bool,
}

#[derive(Debug)]
pub struct Curve {
    offset_per_k: f64,
    /// By how much the curve alone leaves the rooms too cool.
    trim_k: f64,
    demand: Option<Demand>,
    sent: Option<(f64, Instant)>,
}

impl Curve {
    pub fn new(offset_per_k: f64) -> Self {
        Self { offset_per_k, trim_k: 0.0, demand: None, sent: None }
    }

    pub fn recall(&mut self, memory: &Memory) {
        self.trim_k = memory.get::<f64>(KEY).unwrap_or(0.0).clamp(-MOST_TRIM_K.0, MOST_TRIM_K.0);
    }

    pub fn save(&self, cx: &mut Context) {
        self.sent.iter().for_each(|_| cx.save(KEY, &self.trim_k));
    }

    pub fn offset(&self) -> Option<f64> {
        self.sent.map(|(offset_k, _)| offset_k)
    }

    pub fn aim(&self) -> f64 {
        self.demand.map_or(0.0, |demand| demand.aim)
    }

    pub fn lowest(&self) -> f64 {
        (-(REACH_K.0 + MOST_TRIM_K.0) * self.offset_per_k).round()
    }

    /// The machine has heated for `hours` with the rooms at `level`.
    pub fn learn(&mut self, hours: f64, level: f64) {
        if let Some(demand) = self.demand.filter(|demand| !demand.is_away) {
            let error_k = (demand.aim - level).clamp(-1.0, 1.0);
            self.trim_k = (self.trim_k + error_k * hours / TRIM_TIME.in_hours()).clamp(-MOST_TRIM_K.0, MOST_TRIM_K.0);
        }
    }

    /// With no `demand`, as when the sensor is lost, only what was learned of the curve is made up for.
    pub fn update(&mut self, now: Instant, demand: Option<Demand>) {
        self.demand = demand;
        let shift_k = demand.map_or(0.0, |Demand { aim, level, usual, is_away, .. }| {
            (aim - usual + aim - level).clamp(if is_away { -2.0 * REACH_K.0 } else { -REACH_K.0 }, REACH_K.0)
        });
        let wanted = (shift_k + self.trim_k) * self.offset_per_k;
        let is_due = |(sent, at): (f64, Instant)| {
            let has_stood = now - at >= STANDS || demand.is_some_and(|demand| demand.is_wished) && wanted > sent;
            has_stood && (wanted - sent).abs() >= WORTH_A_STEP_K.0
        };
        if self.sent.is_none_or(is_due) {
            let highest = self.offset().unwrap_or(0.0) + (LARGEST_RISE_K.0 * self.offset_per_k).max(1.0);
            // Adding zero turns a negative zero into a plain one.
            self.sent = Some((wanted.min(highest).round() + 0.0, now));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_steps_once_an_hour_and_rises_gently() {
        let mut curve = Curve::new(2.0);
        let sent = [(0, 20.0), (10, 19.0), (60, 19.0), (120, 19.1), (180, 22.0), (200, 22.0), (240, 22.0)].map(
            |(minute, aim)| {
                let demand = Demand { aim, level: 20.0, usual: 20.0, is_away: false, is_wished: false };
                curve.update(Instant::START + Duration::from_mins(minute), Some(demand));
                curve.offset().unwrap()
            },
        );
        assert_eq!(sent, [0.0, 0.0, -4.0, -4.0, -2.0, -2.0, 0.0]);
    }
}

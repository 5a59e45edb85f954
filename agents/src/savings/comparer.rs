//! An equipment agent's side: runs its baseline, and reports on each interval.

use std::time::Duration;

use jiff::SignedDuration;
use mahas_protocol::savings::{BatteryCharge, Comparison, INTERVAL, interval_of};
use mahas_protocol::{Context, Memory, Message, Topic, Watts};
use serde::{Deserialize, Serialize};

use super::thermostat::{Difference, Outcome, Thermostat};
use crate::equipment::Situation;

const KEY: &str = "baseline";
/// Until orders and readings have come in again after a start, work that is still to do would seem to be cancelled.
const STARTING: Duration = Duration::from_secs(60);
/// Work that is only moved takes the same energy, but the baseline's pace and timing are guesses.
const WORK_MARGIN: f64 = 0.03;
/// What sun and wind would have given is a forecast.
const CURTAILED_MARGIN: f64 = 0.3;
/// Margins are so many times wider while the equipment's power is not measured.
const UNMEASURED_MARGINS: f64 = 2.0;

/// How the equipment would run now without mahas. The default is just as it does.
#[derive(Clone, Copy, Debug, Default)]
pub struct Baseline {
    pub room: Option<Thermostat>,
    pub tank: Option<Thermostat>,
    pub work: Option<Work>,
    pub battery: Option<BatteryCharge>,
    /// What a generator would make on top.
    pub curtailed: Watts,
}

/// Work that takes the same energy whenever it is done.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    /// The baseline's pace.
    pub kw: f64,
    /// What the real equipment has still to draw, and so the most that the baseline can be ahead.
    pub left_kwh: f64,
    /// The most that the baseline can be behind.
    pub lead_kwh: f64,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Differences {
    room: Difference,
    tank: Difference,
    /// What the baseline has done of the work, and the real equipment has not.
    work_kwh: f64,
}

#[derive(Default)]
pub struct Comparer {
    differences: Differences,
    /// Of the interval under way.
    comparison: Option<Comparison>,
    /// Its hours with a trusted power, less those without. A plug's power is doubted for a moment after each switching.
    measured_lead: f64,
}

impl Differences {
    /// Work that is called off after the baseline has done it is dropped, and saves nothing.
    fn advance_work(&mut self, work: Option<Work>, kwh: f64, hours: f64) -> Outcome {
        let before = std::mem::take(&mut self.work_kwh);
        let Some(work) = work else { return Outcome::default() };
        self.work_kwh = (before + work.kw * hours - kwh).min(work.left_kwh).max(-work.lead_kwh);
        let more_kwh = (self.work_kwh - before).max(-kwh);
        Outcome { more_kwh, deferred_kwh: more_kwh, margin_kwh: WORK_MARGIN * kwh.abs(), more_comfort_k_h: 0.0 }
    }

    fn advance(&mut self, baseline: &Baseline, kwh: f64, hours: f64) -> [Outcome; 4] {
        let heated = |difference: &mut Difference, real: Option<Thermostat>| {
            real.map(|real| difference.advance(&real, hours)).unwrap_or_default()
        };
        let curtailed_kwh = baseline.curtailed.kw() * hours;
        [
            heated(&mut self.room, baseline.room),
            heated(&mut self.tank, baseline.tank),
            self.advance_work(baseline.work, kwh, hours),
            Outcome { more_kwh: -curtailed_kwh, margin_kwh: CURTAILED_MARGIN * curtailed_kwh, ..Outcome::default() },
        ]
    }

    fn owed_kwh(&self) -> f64 {
        self.room.owed_kwh + self.tank.owed_kwh + self.work_kwh
    }
}

impl Comparer {
    pub fn recall(&mut self, memory: &Memory) {
        self.differences = memory.get(KEY).unwrap_or_default();
    }

    pub fn save(&self, cx: &mut Context) {
        cx.save(KEY, &self.differences);
    }

    /// `hours` have passed up to now. It sets no timer of its own, which would change when the agent decides.
    pub fn advance(&mut self, cx: &mut Context, situation: &Situation, baseline: &Baseline, hours: f64) {
        let (now, kwh) = (situation.now, situation.net_draw().kw() * hours);
        let middle = now.wall.saturating_sub(SignedDuration::from_secs_f64(hours * 1800.0)).unwrap_or(now.wall);
        let start = interval_of(middle);
        let earlier = self.comparison.take_if(|comparison| comparison.start != start);

        let has_started = now.steady - situation.started >= STARTING;
        let outcomes = if has_started { self.differences.advance(baseline, kwh, hours) } else { Default::default() };
        let is_measured = situation.power().trusted().is_some();
        let lead = if self.comparison.is_some() { self.measured_lead } else { 0.0 };
        self.measured_lead = lead + if is_measured { hours } else { -hours };
        let sum = self.comparison.get_or_insert(Comparison { start, ..Comparison::default() });
        sum.kwh.0 += kwh;
        sum.baseline_kwh.0 += kwh;
        for outcome in outcomes {
            sum.baseline_kwh.0 += outcome.more_kwh;
            sum.deferred_kwh.0 += outcome.deferred_kwh;
            sum.margin_kwh.0 += outcome.margin_kwh * if is_measured { 1.0 } else { UNMEASURED_MARGINS };
            sum.outside_band_k_h += outcome.more_comfort_k_h;
        }
        sum.measured = self.measured_lead > 0.0;
        (sum.owed_kwh.0, sum.battery) = (self.differences.owed_kwh(), baseline.battery);

        let is_over = now.wall.duration_since(start) >= INTERVAL;
        for comparison in earlier.into_iter().chain(self.comparison.take_if(|_| is_over)) {
            cx.send(Message::json(Topic::baseline(&situation.id), &comparison));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For each hour, what the real charger draws and has left after it. Gives the baseline's kWh in each.
    fn baseline_kwh(hours: &[(f64, f64)]) -> Vec<f64> {
        let mut differences = Differences::default();
        let mut hour = |&(kwh, left_kwh): &(f64, f64)| {
            kwh + differences.advance_work(Some(Work { kw: 7.0, left_kwh, lead_kwh: 0.0 }), kwh, 1.0).more_kwh
        };
        hours.iter().map(&mut hour).collect()
    }

    #[test]
    fn the_baseline_charges_at_once_and_no_more_than_the_real_car() {
        assert_eq!(baseline_kwh(&[(0.0, 10.0), (0.0, 10.0), (6.0, 4.0), (4.0, 0.0)]), [7.0, 3.0, 0.0, 0.0]);
        assert_eq!(baseline_kwh(&[(5.0, 0.0), (0.0, 0.0)]), [5.0, 0.0]);
    }

    #[test]
    fn a_cancelled_order_leaves_nothing_owed() {
        assert_eq!(baseline_kwh(&[(0.0, 10.0), (0.0, 0.0), (3.0, 0.0)]), [7.0, 0.0, 3.0]);
    }
}

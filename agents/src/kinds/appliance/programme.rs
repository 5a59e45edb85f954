//! The power profile of an appliance's programme, learned from its runs.

use std::time::Duration;

use jiff::Timestamp;
use mahas_protocol::anticipation::Slot;
use mahas_protocol::{InHours, Watts, hours_between};
use serde::{Deserialize, Serialize};

const STEP: Duration = Duration::from_mins(5);
/// A run is recorded for up to twelve hours.
const MOST_STEPS: usize = 144;
/// Until a run has been seen: the mean share of the rating, since only the heater draws all of it.
const FIRST_SHARE: f64 = 0.35;
const LEARNING_RATE: f64 = 0.3;

/// kWh in each five minutes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Programme(Vec<f64>);

impl Programme {
    pub fn guess(rating: Watts, minutes: f64) -> Self {
        Self(vec![rating.kw() * FIRST_SHARE * STEP.in_hours(); (minutes / 60.0 / STEP.in_hours()).ceil() as usize])
    }

    pub fn hours(&self) -> f64 {
        self.0.len() as f64 * STEP.in_hours()
    }

    pub fn kwh(&self) -> f64 {
        self.0.iter().sum()
    }

    pub fn record(&mut self, elapsed_hours: f64, kwh: f64) {
        let step = (elapsed_hours / STEP.in_hours()) as usize;
        if step < MOST_STEPS {
            self.0.resize(self.0.len().max(step + 1), 0.0);
            self.0[step] += kwh;
        }
    }

    pub fn cut_at(&mut self, hours: f64) {
        self.0.truncate((hours / STEP.in_hours()).ceil() as usize);
    }

    /// Moves towards a run. A longer one is adopted at once, since a deadline must allow for it.
    pub fn learn(&mut self, run: &Self) {
        let length =
            run.0.len().max(self.0.len() - (self.0.len().saturating_sub(run.0.len()) as f64 * LEARNING_RATE) as usize);
        self.0.resize(length, 0.0);
        for (step, kwh) in self.0.iter_mut().enumerate() {
            *kwh += (run.0.get(step).unwrap_or(&0.0) - *kwh) * LEARNING_RATE;
        }
    }

    pub fn kwh_by(&self, hours: f64) -> f64 {
        let steps = (hours / STEP.in_hours()).max(0.0);
        self.0.iter().take(steps as usize).sum::<f64>() + self.0.get(steps as usize).unwrap_or(&0.0) * steps.fract()
    }

    /// Its mean power in each slot, up to its end, if it begins at `start`.
    pub fn over(&self, slots: &[Slot], start: Timestamp) -> Vec<Watts> {
        let by = |time| self.kwh_by(hours_between(start, time));
        let running = slots.iter().take_while(|slot| hours_between(start, slot.start) < self.hours());
        running.map(|slot| Watts::from_kw((by(slot.end) - by(slot.start)) / slot.hours())).collect()
    }
}

//! How well a room's model has foreseen the next hours lately, and so how boldly heat may be shifted.

use std::time::Duration;

use mahas_protocol::{Fixed, InHours, Kelvin};
use serde::{Deserialize, Serialize};

use super::room_model::{Estimate, Inputs};
use crate::phrases::Reservation;

/// About as far as heat is shifted.
const TRIAL: Duration = Duration::from_hours(3);
/// Two days of trials make the record.
const TRIALS_KEPT: f64 = 16.0;
/// So that one unlucky first trial does not stop all shifting.
const TRIALS_TO_CONDEMN: f64 = 3.0;
/// Misses up to this are a household's usual noise.
const USUAL_MISS_K: Kelvin = Kelvin(0.5);
/// At this, a plan is no better than a guess.
const USELESS_MISS_K: Kelvin = Kelvin(1.3);
/// One party or airing counts no more than this.
const LARGEST_MISS_K: Kelvin = Kelvin(2.0);
/// A model that is never tried learns nothing, so an untried one is allowed this much.
const FIRST_BOLDNESS: f64 = 0.3;
/// Below this boldness the owner would notice the caution, and is told its cause.
const WORTH_TELLING: f64 = 0.7;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Skill {
    trials: f64,
    mean_miss_k: f64,
    /// A forecast that is told the heat and the weather but no readings, and its age in hours.
    #[serde(skip)]
    trial: Option<(Estimate, f64)>,
}

impl Skill {
    pub fn advance(&mut self, hours: f64, inputs: Inputs) {
        self.trial.take_if(|_| inputs.guessed);
        if let Some((forecast, age)) = &mut self.trial {
            forecast.advance(hours, inputs);
            *age += hours;
        }
    }

    /// `estimate` is the model's, with this reading taken in.
    pub fn observe(&mut self, reading: f64, estimate: Estimate) {
        if let Some((forecast, _)) = self.trial.take_if(|(_, age)| *age >= TRIAL.in_hours()) {
            self.trials = (self.trials + 1.0).min(TRIALS_KEPT);
            let miss = (reading - forecast.air()).abs().min(LARGEST_MISS_K.0);
            self.mean_miss_k += (miss - self.mean_miss_k) / self.trials;
        }
        self.trial.get_or_insert((estimate, 0.0));
    }

    /// Something happened that no model could foresee.
    pub fn drop_trial(&mut self) {
        self.trial = None;
    }

    /// From 0, to act as a plain thermostat, to 1, to take the model at its word.
    pub fn boldness(&self) -> f64 {
        let experience = FIRST_BOLDNESS + (1.0 - FIRST_BOLDNESS) * self.trials / TRIALS_KEPT;
        experience * if self.trials < TRIALS_TO_CONDEMN { 1.0 } else { self.accuracy() }
    }

    fn accuracy(&self) -> f64 {
        ((USELESS_MISS_K.0 - self.mean_miss_k) / (USELESS_MISS_K.0 - USUAL_MISS_K.0)).clamp(0.0, 1.0)
    }

    /// Why it is not bold, if it is not.
    pub fn reservation(&self) -> Option<Reservation> {
        if self.trials >= TRIALS_TO_CONDEMN && self.accuracy() < WORTH_TELLING {
            Some(Reservation::Missing { miss_k: Fixed(self.mean_miss_k) })
        } else {
            (self.boldness() < WORTH_TELLING).then_some(Reservation::Learning)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learning::room_model::RoomModel;

    /// After so many trials that each miss by `miss`.
    fn after(trials: u32, miss: f64, guessed: bool) -> Skill {
        let (mut skill, start) = (Skill::default(), RoomModel::new(2.0, 20.0).estimate());
        let (inputs, mut end) = (Inputs { heat_kw: 1.0, guessed, ..Inputs::default() }, start);
        end.advance(TRIAL.in_hours(), inputs);
        skill.observe(20.0, start);
        for _ in 0..trials {
            skill.advance(TRIAL.in_hours(), inputs);
            skill.observe(end.air() + miss, start);
        }
        skill
    }

    #[test]
    fn boldness_is_earned_by_good_forecasts_and_lost_by_bad_ones() {
        let boldness = |trials, miss| (after(trials, miss, false).boldness() * 100.0).round();
        assert_eq!([boldness(0, 0.0), boldness(8, 0.2), boldness(20, 0.2)], [30.0, 65.0, 100.0]);
        assert_eq!([boldness(20, -0.9), boldness(3, 1.5)], [50.0, 0.0]);
        assert_eq!(after(20, 0.2, false).reservation(), None);
        assert_eq!(
            after(20, 0.9, false).reservation().unwrap().to_string(),
            "its three-hour forecasts have lately missed by 0.9 K"
        );
    }

    #[test]
    fn a_forecast_on_guessed_heat_earns_nothing() {
        assert_eq!(after(20, 0.0, true).boldness(), FIRST_BOLDNESS);
    }
}

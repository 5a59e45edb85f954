//! What the heater behind the relay does: an element or a compressor, under a thermostat of its own.

use std::time::Duration;

use mahas_protocol::{Celsius, InHours, Kelvin, Watts};
use serde::{Deserialize, Serialize};

use crate::equipment::Situation;
use crate::hot_water::LIFT_LOSS_PER_K;
use crate::learning::mains_step::MainsStep;

/// Electronics and a fan stay below this share of the rating, within these watts.
const STANDBY_SHARE: f64 = 0.03;
const LEAST_STANDBY: Watts = Watts::new(20);
const MOST_STANDBY: Watts = Watts::new(100);
/// So long without power after drawing means that the thermostat has opened.
const CUT_OUT_AFTER: Duration = Duration::from_secs(90);
/// So long without power from the start means that it was open already. A compressor waits some minutes anyway.
const SATISFIED_AFTER: Duration = Duration::from_mins(8);
/// A tank's compressor takes less than this share of what its element does.
const COMPRESSOR_SHARE: f64 = 0.45;
/// What a domestic compressor takes, usually and at most.
const USUAL_COMPRESSOR: Watts = Watts::new(500);
const LARGEST_COMPRESSOR: Watts = Watts::new(1200);
/// So long at a compressor's power makes it a heat-pump tank. Its power is averaged over this long as well.
const COMPRESSOR_TIME: Duration = Duration::from_mins(15);
const USUAL_COP: f64 = 3.0;
/// The water temperature at which `cop` holds.
const RATED_C: Celsius = Celsius(45.0);
/// How far the learned efficiency may be from the label's, and how fast it follows.
const LEAST_EFFICIENCY: f64 = 0.6;
const MOST_EFFICIENCY: f64 = 1.6;
const EFFICIENCY_FOLLOWS: f64 = 0.04;
/// Makers bring the element in when the upper water is some 10 to 15 K below the thermostat.
const ELEMENT_BELOW_K: Kelvin = Kelvin(13.0);
/// Each time that it comes in all the same, this much more is kept, up to the most.
const WARINESS_STEP_K: Kelvin = Kelvin(1.5);
const MOST_WARINESS_K: Kelvin = Kelvin(6.0);
const WARINESS_FADES_K_PER_HOUR: f64 = 0.005;
/// An offer of less than so many times its standby could not be seen to be taken.
const CLEAR_OF_STANDBY: f64 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum News {
    /// Its thermostat has just opened, so the tank is full.
    CutOut,
    /// Its thermostat is open, and has been since nobody knows when.
    Satisfied,
    /// It was taken to have cut out, and had not.
    Mistaken,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Learned {
    compressor_w: Option<f64>,
    element_w: Option<f64>,
    /// The efficiency, as a factor on the label's.
    efficiency: Option<f64>,
    wariness_k: f64,
}

pub struct Heater {
    pub learned: Learned,
    rating: Watts,
    cop: Option<f64>,
    mains: MainsStep,
    /// It has been seen to draw since the relay closed.
    drew: bool,
    idle_hours: f64,
    /// It was taken to be satisfied when the relay last opened.
    left_satisfied: bool,
    /// How long it has drawn a compressor's power, before it is known to have one.
    low_hours: f64,
    element_on: bool,
}

impl Heater {
    pub fn new(rating: Watts, cop: Option<f64>) -> Self {
        Self {
            learned: Learned::default(),
            rating,
            cop,
            mains: MainsStep::new(rating),
            drew: false,
            idle_hours: 0.0,
            left_satisfied: false,
            low_hours: 0.0,
            element_on: false,
        }
    }

    pub fn is_heat_pump(&self) -> bool {
        self.cop.is_some() || self.learned.compressor_w.is_some()
    }

    /// What it draws in ordinary running.
    pub fn power(&self) -> Watts {
        match self.learned.compressor_w {
            Some(watts) => Watts::from_f64(watts).max(LEAST_STANDBY).min(self.rating),
            None if self.is_heat_pump() && self.rating > LARGEST_COMPRESSOR => USUAL_COMPRESSOR,
            None => self.learned.element_w.map_or(self.rating, Watts::from_f64).max(LEAST_STANDBY).min(self.rating),
        }
    }

    pub fn heat_per_kw(&self, water_c: f64) -> f64 {
        if !self.is_heat_pump() {
            return 1.0;
        }
        let rated = self.cop.unwrap_or(USUAL_COP) * self.learned.efficiency.unwrap_or(1.0);
        (rated * (LIFT_LOSS_PER_K * (RATED_C.0 - water_c)).exp().min(MOST_EFFICIENCY)).max(1.0)
    }

    /// The water warmed by this factor of what was predicted.
    pub fn learn_efficiency(&mut self, ratio: f64) {
        if self.is_heat_pump() && !self.element_on && (LEAST_EFFICIENCY..=MOST_EFFICIENCY).contains(&ratio) {
            let efficiency = self.learned.efficiency.unwrap_or(1.0) * (1.0 + (ratio - 1.0) * EFFICIENCY_FOLLOWS);
            self.learned.efficiency = Some(efficiency.clamp(LEAST_EFFICIENCY, MOST_EFFICIENCY));
        }
    }

    /// Where the upper water must stay so that a heat-pump tank's element does not come in.
    pub fn element_below_c(&self, thermostat_c: f64) -> Option<f64> {
        let has_element = self.is_heat_pump() && !self.is_compressor(self.rating);
        has_element.then_some(thermostat_c - ELEMENT_BELOW_K.0 + self.learned.wariness_k)
    }

    fn is_compressor(&self, power: Watts) -> bool {
        power < self.rating.scaled(COMPRESSOR_SHARE) || self.cop.is_some() && self.rating <= LARGEST_COMPRESSOR
    }

    fn standby(&self) -> Watts {
        self.rating.scaled(STANDBY_SHARE).clamp(LEAST_STANDBY, MOST_STANDBY)
    }

    /// It has power to take and takes none.
    pub fn is_satisfied(&self) -> bool {
        self.idle_hours >= if self.drew { CUT_OUT_AFTER.in_hours() } else { SATISFIED_AFTER.in_hours() }
    }

    /// It was satisfied when it last had power to take.
    pub fn was_left_satisfied(&self) -> bool {
        self.left_satisfied
    }

    /// A meter or the mains shows whether it draws.
    pub fn is_watched(&self, situation: &Situation) -> bool {
        situation.measured().is_some() || self.mains.is_drawing().is_some()
    }

    pub fn idle_hours(&self) -> f64 {
        self.idle_hours
    }

    /// What it draws for heating, which leaves out standby.
    pub fn drawn(&self, situation: &Situation) -> Watts {
        let power = match situation.measured() {
            Some(power) => power,
            None if self.mains.is_drawing() == Some(false) => Watts::ZERO,
            None => situation.draw().min(self.power()),
        };
        if power <= self.standby() { Watts::ZERO } else { power }
    }

    pub fn heat_kw(&self, situation: &Situation, water_c: f64) -> f64 {
        let power = self.drawn(situation);
        power.kw() * if self.is_compressor(power) { self.heat_per_kw(water_c) } else { 1.0 }
    }

    /// `hours` have passed with the device as the situation shows it.
    pub fn observe(&mut self, situation: &Situation, hours: f64) -> Option<News> {
        let offered = !situation.takes_any_power() || situation.granted > Some(self.standby().scaled(CLEAR_OF_STANDBY));
        let confirmed = situation.device.setting.is_none_or(|setting| setting.low_w > Watts::ZERO);
        let closed = situation.running && offered && situation.is_reachable() && confirmed;
        let measured = situation.measured();
        // A compressor's step is too small to find, and a set-point's is of any size.
        let by_mains = situation.power().trusted().is_none() && !self.is_heat_pump() && !situation.takes_any_power();
        let mains = situation.balance.filter(|_| by_mains).map(|(balance, _)| balance.unmetered_w);
        self.mains.observe(hours, closed, mains);
        self.learned.wariness_k = (self.learned.wariness_k - WARINESS_FADES_K_PER_HOUR * hours).max(0.0);
        let was_satisfied = self.is_satisfied();
        if !closed {
            if self.drew || was_satisfied {
                self.left_satisfied = was_satisfied;
            }
            (self.drew, self.idle_hours, self.element_on) = (false, 0.0, false);
            return match (self.mains.take_drew_at_opening()?, self.left_satisfied) {
                (true, true) => {
                    self.left_satisfied = false;
                    Some(News::Mistaken)
                }
                (false, false) => Some(News::Satisfied),
                _ => None,
            };
        }
        let drawing = measured.map(|power| power > self.standby()).or(self.mains.is_drawing());
        if drawing? {
            (self.drew, self.idle_hours, self.left_satisfied) = (true, 0.0, false);
            measured.filter(|_| !situation.takes_any_power()).into_iter().for_each(|power| self.learn(power, hours));
            return None;
        }
        self.idle_hours += hours;
        (self.is_satisfied() && !was_satisfied).then_some(if self.drew { News::CutOut } else { News::Satisfied })
    }

    fn learn(&mut self, power: Watts, hours: f64) {
        let compressor = self.is_compressor(power);
        self.low_hours = if compressor { self.low_hours + hours } else { 0.0 };
        let (usual_w, first) = if compressor
            && (self.is_heat_pump() || self.low_hours >= COMPRESSOR_TIME.in_hours() && power <= LARGEST_COMPRESSOR)
        {
            (&mut self.learned.compressor_w, power)
        } else {
            (&mut self.learned.element_w, self.rating)
        };
        let usual_w = usual_w.get_or_insert(first.as_f64());
        *usual_w += (power.as_f64() - *usual_w) * (hours / COMPRESSOR_TIME.in_hours()).min(1.0);
        let element_on = self.is_heat_pump() && !compressor;
        if element_on && !self.element_on {
            self.learned.wariness_k = (self.learned.wariness_k + WARINESS_STEP_K.0).min(MOST_WARINESS_K.0);
        }
        self.element_on = element_on;
    }
}

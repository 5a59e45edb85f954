//! What is in a tank, judged from one probe at an unknown height, or from none.
//!
//! A model runs for each place that the probe may have, and each explains a falling reading by water drawn. Under the
//! heater the heat is known, so a wrong one must invent or drop heat to follow the reading. Of those that need to
//! least, the one with the least hot water is believed.

use std::time::Duration;

use mahas_protocol::{Celsius, InHours, Kelvin};
use serde::{Deserialize, Serialize};

use super::layers::{HEATED, LAYERS, LONGEST_SHIFT, Layers, MOST_SHIFTS, UPPER};

/// Mains water is about as warm as the ground.
const USUAL_INLET_C: Celsius = Celsius(12.0);
/// No inlet is warmer, so a probe above this is not lying in cold water.
const WARMEST_INLET_C: Celsius = Celsius(22.0);
/// The coldest reading is forgotten about as fast as the ground warms in spring.
const INLET_FORGETS_K_PER_HOUR: f64 = 0.01;
/// This close to the inlet, more cold water no longer shows.
const SATURATED_K: Kelvin = Kelvin(4.0);
const NOISE_K: Kelvin = Kelvin(0.4);
/// A fall slower than this is the insulation, not a tap.
const DRIFT_K_PER_HOUR: f64 = 0.6;
/// The models are compared after this much heat, which a coarse probe can resolve.
const TRIAL_K: Kelvin = Kelvin(2.0);
/// One odd trial counts for no more invented heat than this.
const WORST_TRIAL_K: Kelvin = Kelvin(10.0);
/// Until so much heat has been watched, every model fits.
const LEAST_WATCHED_K: Kelvin = Kelvin(6.0);
/// About four days' heat.
const REMEMBERED_K: Kelvin = Kelvin(120.0);
/// A model fits while its misfit is within this factor of the best one's, plus what noise makes.
const FITS_WITHIN: f64 = 1.2;
const NOISE_MISFIT: f64 = 0.03;
/// Real water lies in layers, so it is taken for stirred only if it behaves so to within this misfit.
const STIRRED_WITHIN: f64 = 0.4;
/// A probe that is never this warm lies under the heater.
const WARM_C: Celsius = Celsius(38.0);
/// An upper element is on below this, and for as long as it goes on raising the reading.
const UPPER_CALLS_C: Celsius = Celsius(50.0);
/// More heat than a cold tank and a day's use can take.
const SURELY_WARM_K: Kelvin = Kelvin(80.0);
const LONGEST_LESSON: Duration = Duration::from_hours(3);
/// The believed model changes only for one with this much less in reserve.
const CHANGE_FOR_K: Kelvin = Kelvin(1.5);
/// Water has warmed a little by the time it reaches a probe.
const INLET_BELOW_COLDEST_K: Kelvin = Kelvin(1.0);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Probe {
    /// There is none, or it lies under the heater and tells nothing.
    Blind,
    /// The water is stirred, so it tells all.
    Mixed,
    Layer(usize),
    /// Beside an upper element that has priority. It warms as quickly as a low one, while the water under it stays cold.
    Upper,
}

/// A place in the water that must stay warm enough.
#[derive(Clone, Copy, Debug)]
pub struct Threshold {
    pub layer: usize,
    pub celsius: f64,
}

/// How a reading came about.
#[derive(Clone, Copy, Debug)]
pub struct Since {
    pub hours: f64,
    /// The use to assume where the probe would not show it.
    pub expected_k: f64,
    pub heating: bool,
}

/// What a reading showed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shown {
    pub used_k: f64,
    /// Use that the probe could not have shown was assumed, to this share of the expected.
    pub assumed_share: f64,
    /// With all the water warming as one: the rise that was seen, over the one that was predicted.
    pub heat_ratio: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Model {
    probe: Probe,
    layers: Layers,
    /// The heat that it has had to invent or drop, for each kelvin that went in.
    misfit: f64,
    /// In the present trial.
    #[serde(skip)]
    invented_k: f64,
    /// The heat goes in through the upper element.
    #[serde(skip)]
    upper_is_on: bool,
}

/// A stretch of heating over which the models are compared.
#[derive(Clone, Copy, Debug, Default)]
struct Trial {
    heat_k: f64,
    /// Use that was only assumed. A model that takes it back when the probe speaks again has invented nothing.
    assumed_k: f64,
    /// It began with all the water at one temperature.
    as_one: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Water {
    models: Vec<Model>,
    believed: Probe,
    watched_k: f64,
    /// The heat that has gone in since the probe was last warm.
    unshown_k: f64,
    coldest_c: f64,
    #[serde(skip)]
    trial: Trial,
    /// The last reading, and the lowest since the heater started.
    #[serde(skip)]
    read: Option<(f64, f64)>,
}

impl Model {
    fn stir(&mut self) {
        if self.probe == Probe::Mixed {
            self.layers = Layers::uniform(self.layers.mean());
        }
    }

    fn reserve(&self, threshold: Threshold, inlet_c: f64) -> f64 {
        match self.probe {
            Probe::Mixed => self.layers.mean() - threshold.celsius,
            _ => self.layers.reserve(threshold.layer, threshold.celsius, inlet_c),
        }
    }

    /// Draws water until `layer` has fallen to the reading, and returns the heat that this took.
    fn draw_down_to(&mut self, layer: usize, reading: f64, inlet_c: f64) -> f64 {
        let mut used_k = 0.0;
        for _ in 0..MOST_SHIFTS {
            let excess = self.layers.at(layer) - reading;
            if excess <= NOISE_K.0 {
                break;
            }
            let step = (self.layers.at(layer) - self.layers.at(layer + 1)).max(NOISE_K.0);
            used_k += self.layers.shift(((excess - NOISE_K.0 / 2.0) / step).min(LONGEST_SHIFT), inlet_c);
        }
        used_k
    }

    fn read(&mut self, [last_c, reading]: [f64; 2], since: Since, trend: Trend, inlet: Inlet) -> Shown {
        let (heated, before_c) = (since.heating && trend != Trend::Falling, self.layers.mean());
        let layer = match self.probe {
            Probe::Blind => {
                self.layers.draw(since.expected_k, inlet.celsius);
                return Shown { assumed_share: 1.0, ..Shown::default() };
            }
            Probe::Mixed => {
                let used_k = std::mem::replace(&mut self.layers, Layers::uniform(reading)).mean() - reading;
                self.invented_k -= if heated { used_k } else { 0.0 };
                return Shown { used_k, ..Shown::default() };
            }
            Probe::Layer(layer) => layer.min(HEATED),
            Probe::Upper => UPPER,
        };
        if self.probe == Probe::Upper {
            let has_risen = heated && reading > last_c + NOISE_K.0 / 2.0;
            let was_on = std::mem::replace(&mut self.upper_is_on, has_risen || reading < UPPER_CALLS_C.0);
            if heated && (was_on || has_risen) {
                self.layers.set_upper(reading);
                self.invented_k += self.layers.mean() - before_c;
                return Shown::default();
            }
        }
        let stirred_from = self.layers.stirred_from();
        let has_risen = trend == Trend::Risen && self.probe != Probe::Upper;
        if heated && (stirred_from <= layer || has_risen) {
            // The probe is in the water that the heater stirs, so it gives the temperature of all of that.
            self.layers.cool_up_to(stirred_from.min(layer), reading);
            self.layers.warm_down_to(HEATED, reading);
            self.invented_k += self.layers.mean() - before_c;
            return Shown::default();
        }
        let drift = DRIFT_K_PER_HOUR * since.hours;
        self.layers.lower_down_to(layer, (self.layers.at(layer) - reading).clamp(0.0, drift));
        let used_k = self.draw_down_to(layer, reading, inlet.celsius);
        let (mut drawn, unseen_k) = (self.layers, (since.expected_k - used_k).max(0.0));
        drawn.draw(unseen_k, inlet.celsius);
        let hidden = inlet.saturates || self.layers.at(layer) - drawn.at(layer) <= drift;
        if hidden {
            self.layers = drawn;
        }
        self.layers.warm_down_to(layer, reading - NOISE_K.0);
        let assumed_share = if hidden && since.expected_k > 0.0 { unseen_k / since.expected_k } else { 0.0 };
        Shown { used_k, assumed_share, heat_ratio: None }
    }
}

/// Where the reading is going.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Trend {
    Falling,
    Steady,
    /// Clearly, since the heater started.
    Risen,
}

#[derive(Clone, Copy, Debug)]
struct Inlet {
    celsius: f64,
    /// The probe lies in water as cold as that.
    saturates: bool,
}

impl Water {
    pub fn new(celsius: f64, probed: bool) -> Self {
        let places = [Probe::Mixed, Probe::Upper].into_iter().chain((0..LAYERS - 1).step_by(2).map(Probe::Layer));
        let model =
            |probe| Model { probe, layers: Layers::uniform(celsius), misfit: 0.0, invented_k: 0.0, upper_is_on: false };
        let models: Vec<Model> = places.filter(|_| probed).chain([Probe::Blind]).map(model).collect();
        let (watched_k, unshown_k, trial, read) = Default::default();
        Self { believed: models[0].probe, models, watched_k, unshown_k, coldest_c: WARMEST_INLET_C.0, trial, read }
    }

    /// Whether this was made for a tank with a probe, or without one.
    pub fn suits(&self, probed: bool) -> bool {
        !self.models.is_empty() && probed == (self.models.len() > 1)
    }

    fn model(&self) -> &Model {
        self.models.iter().find(|model| model.probe == self.believed).unwrap_or(&self.models[0])
    }

    pub fn probe(&self) -> Probe {
        self.believed
    }

    pub fn layers(&self) -> Layers {
        self.model().layers
    }

    pub fn inlet_c(&self) -> f64 {
        USUAL_INLET_C.0.min(self.coldest_c - INLET_BELOW_COLDEST_K.0)
    }

    /// The heat that can be drawn before the threshold is crossed; negative once it is.
    pub fn reserve(&self, threshold: Threshold) -> f64 {
        self.model().reserve(threshold, self.inlet_c())
    }

    /// Heat beyond `most_c` is dropped. Returns what was lost to the surroundings.
    pub fn advance(&mut self, hours: f64, heat_k: f64, loss_per_hour: f64, most_c: f64) -> f64 {
        let mut lost_k = 0.0;
        for model in &mut self.models {
            let upper_k = if model.upper_is_on { heat_k } else { 0.0 };
            let lost = model.layers.advance(hours, heat_k - upper_k, loss_per_hour);
            model.layers.heat_upper(upper_k);
            model.stir();
            model.layers.cool_up_to(0, most_c);
            if model.probe == self.believed {
                lost_k = lost;
            }
        }
        self.trial.heat_k += heat_k;
        self.unshown_k += heat_k;
        self.coldest_c = (self.coldest_c + INLET_FORGETS_K_PER_HOUR * hours).min(WARMEST_INLET_C.0);
        lost_k
    }

    /// Draws water that nothing has shown.
    pub fn assume(&mut self, used_k: f64) {
        let inlet_c = self.inlet_c();
        self.trial.assumed_k += used_k;
        for model in &mut self.models {
            model.layers.draw(used_k, inlet_c);
            model.stir();
        }
    }

    /// The heater's thermostat has opened, so a probe that is still cold tells nothing.
    pub fn note_cut_out(&mut self) {
        if self.read.is_some_and(|(reading, _)| reading < WARM_C.0) {
            self.unshown_k = SURELY_WARM_K.0;
        }
    }

    /// All that the heater reaches is at least this hot.
    pub fn fill(&mut self, celsius: f64) {
        for model in &mut self.models {
            let before_c = model.layers.mean();
            model.layers.warm_down_to(if model.probe == Probe::Mixed { LAYERS - 1 } else { HEATED }, celsius);
            // This is what shows up a model that takes a low probe's dip for an empty tank.
            model.misfit += (model.layers.mean() - before_c).min(WORST_TRIAL_K.0) / self.watched_k.max(WORST_TRIAL_K.0);
        }
    }

    pub fn read(&mut self, reading: f64, since: Since) -> Shown {
        // What a reading finds after a gap is no lesson about its half hour.
        let follows_on = self.read.is_some() && since.hours < LONGEST_LESSON.in_hours();
        let (last, lowest) = self.read.unwrap_or((reading, reading));
        let trend = match reading {
            _ if reading < last - NOISE_K.0 / 2.0 => Trend::Falling,
            _ if reading > lowest + 2.0 * NOISE_K.0 => Trend::Risen,
            _ => Trend::Steady,
        };
        let goes_on = since.heating && trend != Trend::Falling;
        self.read = Some((reading, if goes_on { lowest.min(reading) } else { reading }));
        self.coldest_c = self.coldest_c.min(reading);
        if reading >= WARM_C.0 {
            self.unshown_k = 0.0;
        }
        let inlet = Inlet { celsius: self.inlet_c(), saturates: reading < self.coldest_c + SATURATED_K.0 };
        let mut shown = Shown::default();
        for model in &mut self.models {
            let own = model.read([last, reading], since, trend, inlet);
            if model.probe == self.believed && follows_on {
                shown = own;
            }
        }
        Shown { heat_ratio: self.compare(follows_on, goes_on), ..shown }
    }

    /// Scores the models when a trial has had its heat or is disturbed. Returns [`Shown::heat_ratio`].
    fn compare(&mut self, watched: bool, goes_on: bool) -> Option<f64> {
        let Trial { heat_k, assumed_k, as_one } = self.trial;
        if watched && goes_on && heat_k < TRIAL_K.0 {
            return None;
        }
        let unexplained = |invented_k: f64| invented_k - invented_k.clamp(0.0, assumed_k);
        let ratio = (watched && goes_on && as_one).then(|| 1.0 + unexplained(self.model().invented_k) / heat_k);
        let as_one = self.believed != Probe::Blind && self.layers().stirred_from() == 0;
        self.trial = Trial { as_one, ..Trial::default() };
        let counts = watched && heat_k > 0.0;
        self.watched_k = (self.watched_k + if counts { heat_k } else { 0.0 }).min(REMEMBERED_K.0);
        for model in &mut self.models {
            let invented_k = unexplained(std::mem::take(&mut model.invented_k)).abs().min(WORST_TRIAL_K.0);
            if counts {
                model.misfit += (invented_k - model.misfit * heat_k) / self.watched_k.max(heat_k);
            }
        }
        ratio
    }

    /// Believes the model with the least in reserve, of those that fit.
    pub fn choose(&mut self, tap: Threshold) {
        let possible = |model: &&Model| match model.probe {
            Probe::Blind => false,
            _ if self.unshown_k >= SURELY_WARM_K.0 => false,
            Probe::Mixed => self.watched_k < LEAST_WATCHED_K.0 || model.misfit < STIRRED_WITHIN,
            Probe::Layer(_) | Probe::Upper => true,
        };
        let best = self.models.iter().filter(possible).map(|model| model.misfit).fold(f64::INFINITY, f64::min);
        let fits =
            |model: &&Model| self.watched_k < LEAST_WATCHED_K.0 || model.misfit <= best * FITS_WITHIN + NOISE_MISFIT;
        let reserve = |model: &Model| {
            let kept = if model.probe == self.believed { CHANGE_FOR_K.0 } else { 0.0 };
            (model.probe, model.reserve(tap, self.inlet_c()) - kept)
        };
        let sighted = self.models.iter().filter(possible).filter(fits);
        self.believed = sighted.map(reserve).min_by(|a, b| a.1.total_cmp(&b.1)).map_or(Probe::Blind, |least| least.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A probe that reports only changes is silent for long, and meanwhile the usual use is assumed.
    #[test]
    fn a_stirred_tank_stays_one_when_the_assumed_showers_did_not_happen() {
        let tap = Threshold { layer: 0, celsius: 45.0 };
        let (mut water, mut celsius) = (Water::new(48.0, true), 48.0);
        let since = |heating| Since { hours: 0.1, expected_k: 0.0, heating };
        for _day in 0..10 {
            for step in 0..20 {
                if step % 10 == 5 {
                    water.assume(5.0);
                }
                water.advance(0.1, 0.5, 0.0, 90.0);
                celsius += 0.5;
                water.read(celsius, since(true));
                water.choose(tap);
            }
            for _ in 0..10 {
                celsius -= 1.0;
                water.read(celsius, since(false));
                water.choose(tap);
            }
        }
        assert_eq!(water.probe(), Probe::Mixed);
        assert!(water.model().misfit < 0.05, "{}", water.model().misfit);
    }
}

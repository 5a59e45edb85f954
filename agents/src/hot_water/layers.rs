//! A tank's water in layers: hot leaves at the top, cold enters at the bottom, and heat rises.
//!
//! Heat is counted in kelvins of the whole tank's mean, so nothing here depends on its size.

use mahas_protocol::{Celsius, Kelvin};
use serde::{Deserialize, Serialize};

pub const LAYERS: usize = 12;
/// The layer of the element or coil, counted from the top. The water under it stays cool.
pub const HEATED: usize = LAYERS - 2;
/// The layer of a second element, which some tanks have for a quick supply.
pub const UPPER: usize = 2;
/// The cupboard or cellar.
pub const AROUND_C: Celsius = Celsius(17.0);
/// The share of their difference that two neighbours exchange in an hour, through water and wall.
const CONDUCTION_PER_HOUR: f64 = 0.06;
/// Water moves by at most this share of a layer at once. Small steps blur the boundary as a real inlet does.
pub const LONGEST_SHIFT: f64 = 0.25;
/// So many of the longest shifts replace all the water twice over, which bounds every loop.
pub const MOST_SHIFTS: usize = 8 * LAYERS;
const SAME_K: Kelvin = Kelvin(0.1);
/// People draw no more of water that is less than this above the inlet: they give up.
const LEAST_USEFUL_RISE_K: Kelvin = Kelvin(25.0);
/// Two layers that pass on half their difference are level. More would overshoot.
const MOST_EXCHANGE: f64 = 0.5;

/// In °C, from the top down. No layer is warmer than the one above it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layers([f64; LAYERS]);

impl Layers {
    pub fn uniform(celsius: f64) -> Self {
        Self([celsius; LAYERS])
    }

    pub fn at(&self, layer: usize) -> f64 {
        self.0[layer]
    }

    pub fn mean(&self) -> f64 {
        self.0.iter().sum::<f64>() / LAYERS as f64
    }

    /// The highest layer that the heater's rising water reaches.
    pub fn stirred_from(&self) -> usize {
        self.0.iter().position(|layer| layer - self.0[HEATED] < SAME_K.0).unwrap_or(HEATED)
    }

    /// Lets `hours` pass with `heat_k` put in, and returns what was lost to the surroundings.
    pub fn advance(&mut self, hours: f64, heat_k: f64, loss_per_hour: f64) -> f64 {
        let (before, kept) = (self.mean(), (-loss_per_hour * hours).exp());
        let exchange = (CONDUCTION_PER_HOUR * hours).min(MOST_EXCHANGE);
        for upper in 0..LAYERS - 1 {
            let passed = (self.0[upper] - self.0[upper + 1]) * exchange;
            self.0[upper] -= passed;
            self.0[upper + 1] += passed;
        }
        self.0.iter_mut().for_each(|layer| *layer = AROUND_C.0 + (*layer - AROUND_C.0) * kept);
        let lost = before - self.mean();
        self.0[HEATED] += heat_k * LAYERS as f64;
        self.let_warm_water_rise();
        lost
    }

    /// Puts `heat_k` in through the upper element.
    pub fn heat_upper(&mut self, heat_k: f64) {
        self.0[UPPER] += heat_k * LAYERS as f64;
        self.let_warm_water_rise();
    }

    /// Brings the water that the upper element stirs to `celsius`.
    pub fn set_upper(&mut self, celsius: f64) {
        let stirred = self.0[UPPER] + SAME_K.0;
        self.0[..=UPPER].iter_mut().filter(|layer| **layer < stirred).for_each(|layer| *layer = celsius);
        self.warm_down_to(UPPER, celsius);
        self.cool_up_to(UPPER, celsius);
    }

    fn let_warm_water_rise(&mut self) {
        for lower in 1..LAYERS {
            let (mut upper, mut mixed) = (lower, self.0[lower]);
            while upper > 0 && self.0[upper - 1] < mixed {
                upper -= 1;
                mixed += (self.0[upper] - mixed) / (lower - upper + 1) as f64;
            }
            self.0[upper..=lower].fill(mixed);
        }
    }

    /// Moves the water up by `part` of a layer, and returns the heat that left.
    pub fn shift(&mut self, part: f64, inlet_c: f64) -> f64 {
        let inlet_c = inlet_c.min(self.0[LAYERS - 1]);
        let left = part * (self.0[0] - inlet_c) / LAYERS as f64;
        for layer in 0..LAYERS {
            let below = self.0.get(layer + 1).copied().unwrap_or(inlet_c);
            self.0[layer] += (below - self.0[layer]) * part;
        }
        left
    }

    /// Draws as much water as holds `heat_k` while it is hot.
    pub fn draw(&mut self, mut heat_k: f64, inlet_c: f64) {
        for _ in 0..MOST_SHIFTS {
            let per_layer = (self.0[0] - inlet_c).max(LEAST_USEFUL_RISE_K.0) / LAYERS as f64;
            let part = (heat_k / per_layer).clamp(0.0, LONGEST_SHIFT);
            self.shift(part, inlet_c);
            heat_k -= part * per_layer;
            if part < LONGEST_SHIFT {
                break;
            }
        }
    }

    /// The heat that can be drawn before `layer` falls below `celsius`; if it has, how far below, as a negative number.
    pub fn reserve(mut self, layer: usize, celsius: f64, inlet_c: f64) -> f64 {
        if self.0[layer] <= celsius {
            return self.0[layer] - celsius;
        }
        let mut drawn = 0.0;
        for _ in 0..MOST_SHIFTS {
            let before = self.0[layer];
            let left = self.shift(LONGEST_SHIFT, inlet_c);
            if self.0[layer] < celsius {
                return drawn + left * (before - celsius) / (before - self.0[layer]);
            }
            drawn += left;
        }
        drawn
    }

    /// Makes `layer` and all above it at least this warm.
    pub fn warm_down_to(&mut self, layer: usize, celsius: f64) {
        self.0[..=layer].iter_mut().for_each(|above| *above = above.max(celsius));
    }

    /// Makes `layer` and all below it at most this warm.
    pub fn cool_up_to(&mut self, layer: usize, celsius: f64) {
        self.0[layer..].iter_mut().for_each(|below| *below = below.min(celsius));
    }

    /// Takes `by_k` from `layer` and all above it.
    pub fn lower_down_to(&mut self, layer: usize, by_k: f64) {
        self.0[..=layer].iter_mut().for_each(|above| *above -= by_k);
        self.cool_up_to(layer, self.0[layer]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn heat_is_conserved_and_warm_water_stays_on_top() {
        let mut random = fastrand::Rng::with_seed(7);
        let (mut water, mut expected) = (Layers::uniform(40.0), 40.0);
        for _ in 0..2000 {
            let heat_k = if water.at(0) < 70.0 { 3.0 * random.f64() } else { 0.0 };
            expected += heat_k - water.advance(random.f64(), heat_k, 0.007);
            expected -= water.shift(random.f64(), 10.0);
            assert!((water.mean() - expected).abs() < 1e-6);
            assert!(water.0.windows(2).all(|pair| pair[0] >= pair[1] - 1e-9), "{water:?}");
        }
    }

    #[test]
    fn the_tap_stays_hot_while_the_mean_falls_and_half_a_reheating_adds_little() {
        let mut water = Layers::uniform(60.0);
        water.draw(25.0, 10.0);
        assert!((water.mean() - 35.0).abs() < 0.1 && water.at(0) > 59.0);
        let reserve = water.reserve(0, 45.0, 10.0);
        water.advance(0.0, 6.0, 0.0);
        assert!(water.reserve(0, 45.0, 10.0) < reserve + 2.0);
        water.advance(0.0, 14.0, 0.0);
        assert!(water.reserve(0, 45.0, 10.0) > reserve + 15.0);
    }
}

//! What heats or cools a space, as its label describes it.

use mahas_protocol::{Celsius, Kelvin, Watts};

use crate::learning::room_model::RATED_OUTSIDE_C;

/// The room that a label's efficiency is stated for.
const RATED_INSIDE_C: Celsius = Celsius(20.0);
/// The refrigerant condenses and evaporates this much further apart than room and outside are.
const HEATING_APPROACH_K: Kelvin = Kelvin(30.0);
const USUAL_COOLING_COP: f64 = 3.0;
/// Where makers rate cooling.
const RATED_COOLING_C: Celsius = Celsius(35.0);
/// Milder weather gains a cooling compressor nothing more.
const MILDEST_COOLING_C: Celsius = Celsius(20.0);
/// It lifts from 7 °C on the cold side to 10 K above the outside on the warm one.
const COOLING_APPROACH_K: Kelvin = Kelvin(3.0);

#[derive(Clone, Copy, Debug)]
pub struct Plant {
    /// Electrical.
    pub rating: Watts,
    pub least_power: Watts,
    /// A heat pump's heat per watt at 7 °C outside or, when cooling, at 35 °C.
    pub cop: Option<f64>,
}

impl Plant {
    pub(super) fn is_heat_pump(&self, cooling: bool) -> bool {
        self.cop.is_some() && !cooling
    }

    /// Its output at the rating, which tells the size of the space.
    pub(super) fn scale_kw(&self, cooling: bool) -> f64 {
        self.rating.kw() * self.cop.unwrap_or(if cooling { USUAL_COOLING_COP } else { 1.0 })
    }

    /// How far a heat pump must raise its heat.
    pub(super) fn lift_k(outside_c: f64, inside_c: f64) -> f64 {
        (inside_c - outside_c).max(0.0) + HEATING_APPROACH_K.0
    }

    /// kW of heat for each kW drawn, falling with the lift as the Carnot limit does. Negative when cooling.
    pub(super) fn heat_per_kw(&self, cooling: bool, outside_c: f64, inside_c: f64) -> f64 {
        match (self.cop, cooling) {
            (None, false) => 1.0,
            (Some(cop), false) => {
                (cop * Self::lift_k(RATED_OUTSIDE_C.0, RATED_INSIDE_C.0) / Self::lift_k(outside_c, inside_c)).max(1.0)
            }
            (cop, true) => -(cop.unwrap_or(USUAL_COOLING_COP) * cooling_lift_k(RATED_COOLING_C.0)
                / cooling_lift_k(outside_c))
            .max(1.0),
        }
    }
}

fn cooling_lift_k(outside_c: f64) -> f64 {
    outside_c.max(MILDEST_COOLING_C.0) + COOLING_APPROACH_K.0
}

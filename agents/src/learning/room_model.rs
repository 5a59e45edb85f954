//! A room as two temperatures, air and mass, learned by an extended Kalman filter.
//!
//! The filter holds the room's constants beside its temperatures, so each reading corrects both, however coarse and
//! irregular the readings are. Constants that must be positive are held as logarithms. Units: kW, kWh, K, hours.

use std::time::Duration;

use mahas_protocol::{Celsius, InHours, Kelvin};
use nalgebra::{SMatrix, SVector};
use serde::{Deserialize, Serialize};

const AIR: usize = 0;
const MASS: usize = 1;
/// Heat from people and cooking that comes and goes.
const PASSING_GAIN: usize = 2;
const STEADY_GAIN: usize = 3;
const LN_AIR_CAPACITY: usize = 4;
const LN_COUPLING: usize = 5;
const LN_MASS_CAPACITY: usize = 6;
const LN_LOSS: usize = 7;
/// In m²: kW of heat for each kW/m² of sunshine.
const SUN_TO_MASS: usize = 8;
const SUN_TO_AIR: usize = 9;
/// By what share a heat pump does better than its label suggests, for each kelvin that it is milder than rated.
const PUMP_SLOPE: usize = 10;
/// The share of its heat that defrosting takes.
const DEFROST_LOSS: usize = 11;
/// The share of the loss that goes through the walls, and so answers to the outside of some hours ago.
const WALL_SHARE: usize = 12;
const SIZE: usize = 13;
/// After ten hours without a call the host has slept, and the next reading starts afresh anyway.
const MOST_STEPS: f64 = 600.0;
/// The mean error is that of about twenty readings, so one open door does not condemn the model.
const ERROR_FOLLOWS: f64 = 0.05;

/// The outside temperature at which labels give a heat pump's efficiency.
pub const RATED_OUTSIDE_C: Celsius = Celsius(7.0);
/// A coil starts to gather frost below this, and does so fully below the next.
const FROSTING_C: Celsius = Celsius(6.0);
const FULLY_FROSTING_C: Celsius = Celsius(2.0);
/// How long a passing gain lasts.
pub const PASSING_TIME: Duration = Duration::from_mins(45);
const LONGEST_STEP: Duration = Duration::from_mins(1);
/// Faster than this per hour and a step would be unstable; no room's air is.
const FASTEST_RATE: f64 = 20.0;
/// How long the outside takes to get through a wall.
pub const WALL_TIME: Duration = Duration::from_hours(3);
/// The size of passing gains, as a share of the heater's output.
const PASSING_SHARE: f64 = 0.02;
/// How far the air wanders in an hour, in K: draughts, and whatever in the room is lighter than its mass.
const AIR_WANDER: f64 = 0.2;
/// Heaters and sensors both lag, so a switching reaches the air at a time that is unsure by this much. A filter that
/// took those first minutes at their word would learn walls that hold far too little.
const SWITCHING_TIME: Duration = Duration::from_mins(3);
/// How far the air wanders in an hour while nobody knows what the heater gives, in K: too far to learn from.
const UNKNOWN_HEAT_WANDER: f64 = 3.0;
/// A reading this far off is an open door or a moved sensor, and teaches nothing about the room.
const JUMP_K: Kelvin = Kelvin(1.5);
/// A surprise beyond this is believed less, so that one draught does not rewrite the walls.
const SURPRISE_SIGMAS: f64 = 3.0;
/// No room's constants are more than about twelve times off the first guess, either way.
const LN_FURTHEST: f64 = 2.5;
/// Any heater that is meant for its room can hold it this far above the outside.
const LEAST_SIZING_K: Kelvin = Kelvin(20.0);
/// With readings this far off on average, the model is no guide.
const USELESS_ERROR_K: Kelvin = Kelvin(0.6);

type State = SVector<f64, SIZE>;
type Covariance = SMatrix<f64, SIZE, SIZE>;

/// What acts on the room from outside.
#[derive(Clone, Copy, Debug, Default)]
pub struct Inputs {
    /// Negative when cooling.
    pub heat_kw: f64,
    /// Further heat from a heat pump, as its label suggests.
    pub pumped_kw: f64,
    /// The heat is only a guess.
    pub guessed: bool,
    pub weather: Weather,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Weather {
    pub outside_c: f64,
    /// The outside's mean over the last [`WALL_TIME`].
    pub lagging_c: f64,
    pub sun_kw_m2: f64,
}

impl Weather {
    #[cfg(test)]
    pub fn steady(outside_c: f64) -> Self {
        Self { outside_c, lagging_c: outside_c, sun_kw_m2: 0.0 }
    }
}

/// The model's present best guess.
#[derive(Clone, Copy, Debug)]
pub struct Physics {
    pub air_capacity: f64,
    pub mass_capacity: f64,
    pub coupling: f64,
    pub loss: f64,
    pub steady_gain: f64,
    pub passing_gain: f64,
    pub sun_to_mass: f64,
    pub sun_to_air: f64,
    pub wall_share: f64,
}

impl Physics {
    /// The temperature that the room loses its heat to.
    pub fn surroundings_c(&self, weather: Weather) -> f64 {
        weather.outside_c + self.wall_share * (weather.lagging_c - weather.outside_c)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "Stored", from = "Stored")]
pub struct RoomModel {
    /// The heater's output, which gives the room's size.
    scale_kw: f64,
    state: State,
    covariance: Covariance,
    /// The mean square by which recent readings were missed.
    error: f64,
    last_heat_kw: f64,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    scale_kw: f64,
    state: Vec<f64>,
    covariance: Vec<Vec<f64>>,
    error: f64,
}

impl From<RoomModel> for Stored {
    fn from(model: RoomModel) -> Self {
        Self {
            scale_kw: model.scale_kw,
            state: model.state.iter().copied().collect(),
            covariance: model.covariance.column_iter().map(|column| column.iter().copied().collect()).collect(),
            error: model.error,
        }
    }
}

/// What an earlier release did not learn starts from the first guess.
impl From<Stored> for RoomModel {
    fn from(stored: Stored) -> Self {
        let mut model = Self { error: stored.error, ..Self::new(stored.scale_kw, 20.0) };
        model.state.iter_mut().zip(stored.state).for_each(|(own, stored)| *own = stored);
        for (mut own, stored) in model.covariance.column_iter_mut().zip(stored.covariance) {
            own.iter_mut().zip(stored).for_each(|(own, stored)| *own = stored);
        }
        model.keep_physical(model.state[AIR]);
        model
    }
}

/// The first guess, and how far off it may be. A heater is sized for about 30 K, warms the air of its room by some
/// 6 K an hour, and the walls hold twenty times as much.
fn prior(scale_kw: f64, temperature: f64) -> (State, State) {
    let ln = |share: f64| (share * scale_kw).ln();
    let mean = [
        temperature,
        temperature,
        0.0,
        0.05 * scale_kw,
        ln(0.15),
        ln(0.25),
        ln(3.0),
        ln(1.0 / 30.0),
        0.3 * scale_kw,
        0.1 * scale_kw,
        0.0,
        0.08,
        0.3,
    ];
    let kw = |share: f64| share * scale_kw;
    let spread = [0.1, 1.0, kw(PASSING_SHARE), kw(0.08), 0.5, 0.5, 0.7, 0.4, kw(0.4), kw(0.15), 0.008, 0.06, 0.4];
    (mean.into(), spread.into())
}

fn frosting(outside_c: f64) -> f64 {
    ((FROSTING_C.0 - outside_c) / (FROSTING_C.0 - FULLY_FROSTING_C.0)).clamp(0.0, 1.0)
}

/// The temperatures and constants, without their uncertainty. Left to run by itself, it is a forecast.
#[derive(Clone, Copy, Debug)]
pub struct Estimate(State);

impl Estimate {
    pub fn air(&self) -> f64 {
        self.0[AIR]
    }

    pub fn mass(&self) -> f64 {
        self.0[MASS]
    }

    pub fn physics(&self) -> Physics {
        let state = &self.0;
        Physics {
            air_capacity: state[LN_AIR_CAPACITY].exp(),
            mass_capacity: state[LN_MASS_CAPACITY].exp(),
            coupling: state[LN_COUPLING].exp(),
            loss: state[LN_LOSS].exp(),
            steady_gain: state[STEADY_GAIN],
            passing_gain: state[PASSING_GAIN],
            sun_to_mass: state[SUN_TO_MASS],
            sun_to_air: state[SUN_TO_AIR],
            wall_share: state[WALL_SHARE],
        }
    }

    /// The heat that a heat pump really gives, as a share of what its label suggests.
    pub fn pump_share(&self, outside_c: f64) -> f64 {
        (self.0[PUMP_SLOPE] * (outside_c - RATED_OUTSIDE_C.0) - self.0[DEFROST_LOSS] * frosting(outside_c)).exp()
    }

    /// K per hour, for air and mass.
    pub fn rates(&self, inputs: Inputs) -> (f64, f64) {
        let (room, air) = (self.physics(), self.air());
        let stored = room.coupling * (air - self.mass());
        let heat = inputs.heat_kw + inputs.pumped_kw * self.pump_share(inputs.weather.outside_c);
        let gained = heat + room.steady_gain + room.passing_gain + room.sun_to_air * inputs.weather.sun_kw_m2;
        (
            (gained - stored - room.loss * (air - room.surroundings_c(inputs.weather))) / room.air_capacity,
            (stored + room.sun_to_mass * inputs.weather.sun_kw_m2) / room.mass_capacity,
        )
    }

    pub fn advance(&mut self, hours: f64, inputs: Inputs) {
        steps(hours).for_each(|hours| self.step(hours, self.rates(inputs)));
    }

    fn step(&mut self, hours: f64, (air_rate, mass_rate): (f64, f64)) {
        self.0[AIR] += air_rate * hours;
        self.0[MASS] += mass_rate * hours;
        self.0[PASSING_GAIN] *= 1.0 - hours / PASSING_TIME.in_hours();
    }
}

fn steps(hours: f64) -> impl Iterator<Item = f64> {
    let count = (hours / LONGEST_STEP.in_hours() - 1e-6).ceil().min(MOST_STEPS);
    std::iter::repeat_n((hours / count).min(LONGEST_STEP.in_hours()), count as usize)
}

impl RoomModel {
    pub fn new(scale_kw: f64, temperature: f64) -> Self {
        let (state, spread) = prior(scale_kw, temperature);
        Self {
            scale_kw,
            state,
            covariance: Covariance::from_diagonal(&spread.component_mul(&spread)),
            error: 0.0,
            last_heat_kw: 0.0,
        }
    }

    pub fn estimate(&self) -> Estimate {
        Estimate(self.state)
    }

    /// Whether it at least foresees the next reading.
    pub fn is_trusted(&self) -> bool {
        self.error.sqrt() < USELESS_ERROR_K.0
    }

    pub fn advance(&mut self, hours: f64, inputs: Inputs) {
        let heat_kw = inputs.heat_kw + inputs.pumped_kw;
        let switched_kw = heat_kw - std::mem::replace(&mut self.last_heat_kw, heat_kw);
        self.covariance[(AIR, AIR)] +=
            (switched_kw * SWITCHING_TIME.in_hours() / self.state[LN_AIR_CAPACITY].exp()).powi(2);
        steps(hours).for_each(|hours| self.step(hours, inputs));
    }

    fn step(&mut self, hours: f64, inputs: Inputs) {
        let mut estimate = self.estimate();
        let (room, (air_rate, mass_rate), air) = (estimate.physics(), estimate.rates(inputs), estimate.air());
        let (stored, lost) =
            (room.coupling * (air - estimate.mass()), room.loss * (air - room.surroundings_c(inputs.weather)));
        let (per_air, per_mass) = (1.0 / room.air_capacity, 1.0 / room.mass_capacity);
        let pumped = inputs.pumped_kw * estimate.pump_share(inputs.weather.outside_c);
        let slopes = [
            (AIR, AIR, -(room.coupling + room.loss) * per_air),
            (AIR, MASS, room.coupling * per_air),
            (AIR, PASSING_GAIN, per_air),
            (AIR, STEADY_GAIN, per_air),
            (AIR, LN_AIR_CAPACITY, -air_rate),
            (AIR, LN_COUPLING, -stored * per_air),
            (AIR, LN_LOSS, -lost * per_air),
            (AIR, SUN_TO_AIR, inputs.weather.sun_kw_m2 * per_air),
            (AIR, PUMP_SLOPE, pumped * (inputs.weather.outside_c - RATED_OUTSIDE_C.0) * per_air),
            (AIR, DEFROST_LOSS, -pumped * frosting(inputs.weather.outside_c) * per_air),
            (AIR, WALL_SHARE, room.loss * (inputs.weather.lagging_c - inputs.weather.outside_c) * per_air),
            (MASS, AIR, room.coupling * per_mass),
            (MASS, MASS, -room.coupling * per_mass),
            (MASS, LN_COUPLING, stored * per_mass),
            (MASS, LN_MASS_CAPACITY, -mass_rate),
            (MASS, SUN_TO_MASS, inputs.weather.sun_kw_m2 * per_mass),
            (PASSING_GAIN, PASSING_GAIN, -1.0 / PASSING_TIME.in_hours()),
        ];
        // F P Fᵀ, where F is the identity plus these few slopes: once on the columns, then on those of the transpose.
        for _ in 0..2 {
            let before = self.covariance;
            for (row, column, slope) in slopes {
                self.covariance.column_mut(row).axpy(slope * hours, &before.column(column), 1.0);
            }
            self.covariance.transpose_mut();
        }
        let size = self.scale_kw;
        let passing = PASSING_SHARE * size * (2.0 / PASSING_TIME.in_hours()).sqrt();
        let air = if inputs.guessed { UNKNOWN_HEAT_WANDER } else { AIR_WANDER };
        // How far each state may drift in an hour, in their order.
        let wander = [
            air,
            0.01,
            passing,
            0.002 * size,
            0.002,
            0.002,
            0.002,
            0.002,
            0.003 * size,
            0.001 * size,
            5e-5,
            5e-4,
            0.001,
        ];
        let (_, spread) = prior(size, 0.0);
        for (index, wander) in wander.into_iter().enumerate() {
            // What nothing tells about, such as the heater in summer, gets no vaguer than it was at first.
            if index <= PASSING_GAIN || self.covariance[(index, index)] < spread[index].powi(2) {
                self.covariance[(index, index)] += wander * wander * hours;
            }
        }
        estimate.step(hours, (air_rate, mass_rate));
        self.state = estimate.0;
    }

    /// `noise` is how far off such a reading usually is, in K.
    pub fn correct(&mut self, reading: f64, noise: f64) {
        let missed = reading - self.state[AIR];
        self.error += (missed.abs().min(JUMP_K.0).powi(2) - self.error) * ERROR_FOLLOWS;
        if missed.abs() > JUMP_K.0 {
            return self.restart_at(reading);
        }
        let expected =
            (self.covariance[(AIR, AIR)] + noise.powi(2)).max(missed * missed / (SURPRISE_SIGMAS * SURPRISE_SIGMAS));
        let link = self.covariance.column(AIR).into_owned();
        self.state += link * (missed / expected);
        self.covariance -= link * link.transpose() / expected;
        self.keep_physical(reading);
    }

    /// Takes up a new temperature and keeps what is known of the room.
    pub fn restart_at(&mut self, reading: f64) {
        self.state[MASS] += reading - self.state[AIR];
        (self.state[AIR], self.state[PASSING_GAIN]) = (reading, 0.0);
        let (_, spread) = prior(self.scale_kw, reading);
        for index in [AIR, MASS, PASSING_GAIN] {
            self.covariance.row_mut(index).fill(0.0);
            self.covariance.column_mut(index).fill(0.0);
            self.covariance[(index, index)] = spread[index].powi(2);
        }
    }

    /// For going on without readings: nothing is left to catch up on, and no lesson makes the room insatiable.
    pub fn assume_settled(&mut self) {
        self.state[MASS] = self.state[AIR];
        self.state[STEADY_GAIN] = self.state[STEADY_GAIN].max(0.0);
        self.state[LN_LOSS] = self.state[LN_LOSS].min((self.scale_kw / LEAST_SIZING_K.0).ln());
    }

    fn keep_physical(&mut self, reading: f64) {
        let (mean, _) = prior(self.scale_kw, reading);
        for index in LN_AIR_CAPACITY..=LN_LOSS {
            self.state[index] = self.state[index].max(mean[index] - LN_FURTHEST).min(mean[index] + LN_FURTHEST);
        }
        for (index, least, most) in [
            (SUN_TO_MASS, 0.0, f64::MAX),
            (SUN_TO_AIR, 0.0, f64::MAX),
            (PUMP_SLOPE, -0.02, 0.03),
            (DEFROST_LOSS, 0.0, 0.4),
            (WALL_SHARE, 0.0, 1.0),
        ] {
            self.state[index] = self.state[index].clamp(least, most);
        }
        let lightest = self.state[LN_AIR_CAPACITY].min(self.state[LN_MASS_CAPACITY]);
        for index in [LN_COUPLING, LN_LOSS] {
            self.state[index] = self.state[index].min(lightest + FASTEST_RATE.ln());
        }
        if !self.state.iter().chain(self.covariance.iter()).all(|number| number.is_finite()) {
            *self = Self::new(self.scale_kw, reading);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn light_and_heavy_rooms_are_identified_from_coarse_readings() {
        for (air_capacity, mass_capacity, coupling, loss) in [(0.12, 2.0, 0.2, 0.07), (0.7, 14.0, 0.9, 0.035)] {
            let mut random = fastrand::Rng::with_seed(3);
            let (mut air, mut mass, mut told, mut on) = (19.0_f64, 18.0, 19.0_f64, false);
            let mut model = RoomModel::new(2.0, air);
            for minute in 0..14 * 1440 {
                let hour = f64::from(minute) / 60.0;
                let target = if hour % 24.0 < 7.0 { 16.0 } else { 20.5 };
                on = air < target + if on { 0.3 } else { -0.3 };
                let outside_c = 4.0 + 3.0 * (hour / 3.82).sin() + 4.0 * (hour / 19.0).sin();
                let inputs = Inputs {
                    heat_kw: if on { 2.0 } else { 0.0 },
                    weather: Weather::steady(outside_c),
                    ..Inputs::default()
                };
                let stored = coupling * (air - mass);
                air += (inputs.heat_kw + 0.2 * random.f64() - stored - loss * (air - outside_c)) / air_capacity / 60.0;
                mass += stored / mass_capacity / 60.0;
                model.advance(1.0 / 60.0, inputs);
                if (air - told).abs() > 0.2 || minute % 30 == 0 {
                    told = (air * 10.0).round() / 10.0;
                    model.correct(told, 0.12);
                }
            }
            let found = model.estimate().physics();
            let pairs = [
                (found.air_capacity, air_capacity),
                (found.mass_capacity, mass_capacity),
                (found.coupling, coupling),
                (found.loss, loss),
            ];
            assert!(pairs.iter().all(|(found, truth)| (found / truth - 1.0).abs() < 0.3), "{pairs:?}");
            assert!(model.is_trusted() && (model.estimate().mass() - mass).abs() < 0.4);
        }
    }

    #[test]
    fn a_model_of_the_first_release_keeps_what_it_had_learned() {
        let state = [19.5, 18.0, 0.0, 0.1, -1.0, -0.5, 2.0, -3.0, 0.7, 0.2];
        let covariance: [[f64; 10]; 10] = (SMatrix::<f64, 10, 10>::identity() * 0.01).into();
        let stored = serde_json::json!({ "scale_kw": 2.0, "state": state, "covariance": covariance, "error": 0.01 });
        let model: RoomModel = serde_json::from_value(stored).unwrap();
        assert_eq!((&model.state.as_slice()[..10], model.covariance[(9, 9)]), (&state[..], 0.01));
        assert_eq!(model.state[WALL_SHARE], prior(2.0, 0.0).0[WALL_SHARE]);
    }

    #[test]
    fn a_heat_pump_that_suffers_more_from_cold_than_its_label_says_is_found_out() {
        let (mut air, mut mass, mut on, mut model) = (20.0_f64, 20.0, false, RoomModel::new(6.0, 20.0));
        let share = |outside_c: f64| (0.015 * (outside_c - 7.0) - 0.15 * frosting(outside_c)).exp();
        for minute in 0..14 * 1440 {
            let outside_c = 2.0 + 8.0 * (f64::from(minute) / 1000.0).sin();
            on = air < if on { 20.5 } else { 19.5 };
            let (pumped_kw, stored) = (6.0 * f64::from(on), 1.5 * (air - mass));
            air += (pumped_kw * share(outside_c) - stored - 0.12 * (air - outside_c)) / 0.9 / 60.0;
            mass += stored / 15.0 / 60.0;
            model.advance(1.0 / 60.0, Inputs { pumped_kw, weather: Weather::steady(outside_c), ..Inputs::default() });
            model.correct((air * 10.0).round() / 10.0, 0.12);
        }
        let fall = model.estimate().pump_share(-5.0) / model.estimate().pump_share(9.0);
        assert!((fall - share(-5.0) / share(9.0)).abs() < 0.04, "{fall}");
    }

    #[test]
    fn a_model_that_keeps_missing_is_distrusted() {
        let (mut model, mut random) = (RoomModel::new(2.0, 20.0), fastrand::Rng::with_seed(1));
        for _ in 0..60 {
            model.advance(0.1, Inputs { heat_kw: 1.0, weather: Weather::steady(5.0), ..Inputs::default() });
            model.correct(18.0 + 4.0 * random.f64(), 0.12);
        }
        assert!(!model.is_trusted());
    }
}

//! A space that is heated or cooled: what is known of it, what it asks of a plan, and how it follows one.
//!
//! A [`Space`] is a part, not an agent. It is told what its plant draws, so a machine with several services can hold one.

mod baseline;
mod cold;
mod following;
mod outside;
mod planning;
mod plant;
mod steering;
mod telling;

use std::time::Duration;

use jiff::Timestamp;
use mahas_protocol::device::SetpointKind;
use mahas_protocol::{AlarmKind, Celsius, Comfort, Context, Doubt, InHours, Kelvin, Memory, Now, Trust, Watts};
use serde::{Deserialize, Serialize};

use self::cold::ColdWatch;
use self::outside::Outside;
pub use self::plant::Plant;
use self::steering::Steering;
use crate::equipment::{Bands, Reaction, Situation, Thermal};
use crate::learning::room_model::{Estimate, Inputs, RoomModel};
use crate::learning::skill::Skill;
use crate::learning::thermostat_response::{Observation, ThermostatResponse};
use crate::phrases::Alert;
use crate::readings::Plausible;
use crate::rounding::ALL_BUT_ROUNDING;

pub const PLAUSIBLE: Plausible = Plausible { least: -30.0, most: 55.0, ..Plausible::AIR };
/// Nothing stops the heating below this, neither an open window nor a setback.
pub const FROST_C: Celsius = Celsius(7.0);
/// The lowest and highest that a comfort band may ask for.
pub const LEVELS_C: (f64, f64) = (-10.0, 40.0);
pub const LIVING_ROOM: Comfort = Comfort { too_low: 18.0, low: 20.0, high: 22.0, too_high: 24.0 };
const TOLERANCE_K: Kelvin = Kelvin(0.2);
/// The model is advanced in steps of this length, or when the power changes.
const STEP: Duration = Duration::from_mins(1);
/// Battery sensors report at least about this often. Until then the heater stays as it was found.
const FIRST_READING_WITHIN: Duration = Duration::from_mins(45);
/// The model can bridge a stop of this length.
const SHORT_STOP: Duration = Duration::from_mins(15);
/// A sensor's resolution, and the difference between its corner and the room.
const SENSOR_NOISE_K: Kelvin = Kelvin(0.12);
/// A heater's own thermostat opens about this far above its dial, and closes as far below.
const DIAL_SWING_K: Kelvin = Kelvin(0.3);
/// Some heaters pulse several times a minute, which is no more news than once.
const DIAL_READ_EVERY: Duration = Duration::from_mins(5);
/// Further than this from what a thermostat holds, it is surely off or flat out.
const REGULATING_K: Kelvin = Kelvin(0.7);
/// A thermostat is taken to close a gap in this time.
const REGULATING_TIME: Duration = Duration::from_mins(15);
/// The least and most that a room is taken to move before its sensor says so.
const LEAST_UNREPORTED_K: Kelvin = Kelvin(0.3);
const MOST_UNREPORTED_K: Kelvin = Kelvin(1.5);
/// Stands in until a sensor has spoken.
const USUAL_INSIDE_C: Celsius = Celsius(20.0);
/// A guessed power is no better known than to one in so many.
const POWER_STEPS: f64 = 20.0;
/// A watt is no change of heat.
const SAME_POWER: Watts = Watts::new(1);
/// A heater that draws less of its rating has only its fan or lamp on.
const HEATING_SHARE: f64 = 0.2;
/// A sensor's step is the mean of some twenty reports.
const REPORT_STEP_FOLLOWS: f64 = 0.05;
/// What most sensors resolve.
const FIRST_REPORT_STEP_K: Kelvin = Kelvin(0.1);

/// What the temperature is known by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Sight {
    /// The sensor has not had its time yet.
    Awaited,
    Measured,
    /// There is no sensor, but the heater has a thermostat of its own.
    OwnThermostat,
    /// The sensor is silent or not believed, so it goes by the weather.
    Lost,
}

#[derive(Clone, Serialize, Deserialize)]
struct Learned {
    model: RoomModel,
    #[serde(default)]
    skill: Skill,
    reading: f64,
    read_at: Timestamp,
    /// The usual change from one report to the next.
    report_step: f64,
    cooling: bool,
}

pub struct Space {
    pub bands: Bands,
    plant: Plant,
    learned: Option<Learned>,
    /// As of the last reading that differed from the one before: what to go back to after a frozen or lost sensor.
    while_moving: Option<Learned>,
    /// The model's temperatures are of now, and not of before a stop.
    is_current: bool,
    /// Hours that the model has yet to be advanced by, and what acted in them.
    unmodelled: (f64, Inputs),
    sight: Sight,
    cold: ColdWatch,
    outside: Outside,
    response: ThermostatResponse,
    steering: Steering,
    /// Whether a heater's own thermostat was last seen closed, behind a closed relay.
    dial_was_closed: Option<bool>,
}

impl Space {
    pub fn new(bands: Bands, plant: Plant) -> Self {
        Self {
            bands,
            plant,
            learned: None,
            while_moving: None,
            is_current: false,
            unmodelled: (0.0, Inputs::default()),
            sight: Sight::Awaited,
            cold: ColdWatch::default(),
            outside: Outside::default(),
            response: ThermostatResponse::new(plant.rating.kw()),
            steering: Steering::default(),
            dial_was_closed: None,
        }
    }

    pub fn recall(&mut self, now: Now, memory: &Memory) {
        self.learned = memory.get("room");
        self.cold.is_cold = memory.get("cold").unwrap_or_default();
        self.while_moving.clone_from(&self.learned);
        self.is_current = self.learned.as_ref().is_some_and(|learned| now.age_of(learned.read_at) < 3 * SHORT_STOP);
        let stored = memory.get::<ThermostatResponse>("thermostat");
        if let Some(response) = stored.filter(|response| response.is_for(self.plant.rating.kw())) {
            self.response = response;
        }
    }

    pub fn save(&self, cx: &mut Context) {
        let learned = self.while_moving.as_ref().filter(|_| self.sight == Sight::Lost).or(self.learned.as_ref());
        learned.into_iter().for_each(|learned| cx.save("room", learned));
        cx.save("cold", &self.cold.is_cold);
        if self.steering.setpoint().is_some() {
            cx.save("thermostat", &self.response);
        }
    }

    /// Whether it was cooling when it was saved.
    pub fn was_cooling(&self) -> Option<bool> {
        self.learned.as_ref().map(|learned| learned.cooling)
    }

    /// Changes between heating and cooling.
    pub fn turn(&mut self, bands: Bands) {
        if bands.cooling != self.bands.cooling && self.steering.setpoint().is_some() {
            (self.steering, self.response) = (Steering::default(), ThermostatResponse::new(self.plant.rating.kw()));
        }
        self.learned.iter_mut().for_each(|learned| learned.cooling = bands.cooling);
        self.bands = bands;
    }

    /// Whether its plant has a controller of its own, which is sent a temperature.
    pub fn is_steered(situation: &Situation) -> bool {
        situation.roles.setpoint == Some(SetpointKind::Temperature)
    }

    /// Nothing is known of its temperature yet, and its sensor may still speak.
    pub fn is_awaiting_sensor(&self) -> bool {
        self.sight == Sight::Awaited
    }

    /// Measured or estimated.
    pub fn level(&self, situation: &Situation) -> Option<f64> {
        let learned = self.learned.as_ref().filter(|_| self.sight != Sight::Awaited)?;
        let estimate = learned.model.estimate();
        let air = estimate.air() + estimate.rates(self.unmodelled.1).0 * self.unmodelled.0;
        // Many sensors report only changes, so silence means that the room is still near the last reading.
        let near = (2.0 * learned.report_step).clamp(LEAST_UNREPORTED_K.0, MOST_UNREPORTED_K.0);
        Some(match (situation.temperature().trusted().is_some(), learned.model.is_trusted()) {
            (true, true) => air.max(learned.reading - near).min(learned.reading + near),
            (true, false) => learned.reading,
            (false, _) => air,
        })
    }

    /// kW of heat for each kW drawn, as far as that has been learned. Negative when cooling.
    pub fn efficiency(&self, outside_c: f64, inside_c: f64) -> f64 {
        let pumping = self.estimate().filter(|_| self.plant.is_heat_pump(self.bands.cooling));
        self.plant.heat_per_kw(self.bands.cooling, outside_c, inside_c)
            * pumping.map_or(1.0, |estimate| estimate.pump_share(outside_c))
    }

    pub fn outside_c(&self, situation: &Situation) -> f64 {
        self.outside.now(situation).outside_c
    }

    /// K per hour with no power.
    pub fn drift(&self, situation: &Situation) -> f64 {
        self.thermal(situation).map_or(0.0, |thermal| thermal.drift)
    }

    fn estimate(&self) -> Option<Estimate> {
        self.learned.as_ref().map(|learned| learned.model.estimate())
    }

    /// 1 when heating and -1 when cooling.
    fn sign(&self) -> f64 {
        if self.bands.cooling { -1.0 } else { 1.0 }
    }

    /// The most that it draws without a backup heater.
    fn full_power(&self) -> Watts {
        Watts::from_kw(self.response.full_kw()).max(Watts::new(1))
    }

    /// From 0, to act as a plain thermostat, to 1.
    fn boldness(&self) -> f64 {
        let seen = matches!(self.sight, Sight::Measured | Sight::OwnThermostat);
        let learned = self.learned.as_ref().filter(|learned| seen && learned.model.is_trusted());
        learned.map_or(0.0, |learned| learned.skill.boldness())
    }

    fn thermal(&self, situation: &Situation) -> Option<Thermal<'_>> {
        let (level, estimate) = (self.level(situation)?, self.estimate()?);
        let idle = self.inputs(situation, 0.0);
        Some(Thermal {
            bands: &self.bands,
            level,
            drift: estimate.rates(idle).0,
            effect: self.efficiency(idle.weather.outside_c, level) / estimate.physics().air_capacity,
            tolerance: TOLERANCE_K.0,
            least_power: self.plant.least_power,
            trusted: self.boldness() > 0.0,
        })
    }

    fn inputs(&self, situation: &Situation, kw: f64) -> Inputs {
        let (weather, cooling) = (self.outside.now(situation), self.bands.cooling);
        let inside_c = self.learned.as_ref().map_or(USUAL_INSIDE_C.0, |learned| learned.model.estimate().air().round());
        let backup_kw = self.response.backup_kw(kw);
        let heat_kw = (kw - backup_kw).max(0.0) * self.plant.heat_per_kw(cooling, weather.outside_c, inside_c);
        let (heat_kw, pumped_kw) = if self.plant.is_heat_pump(cooling) { (backup_kw, heat_kw) } else { (heat_kw, 0.0) };
        Inputs { heat_kw, pumped_kw, guessed: false, weather }
    }

    /// The share of full power that keeps the air as it is.
    fn holding_duty(&self, situation: &Situation) -> f64 {
        self.thermal(situation).map_or(0.0, |thermal| -thermal.drift / (thermal.effect * self.full_power().kw()))
    }

    /// The temperature at which the plant's own thermostat holds the room, if it has one.
    fn held(&self) -> Option<f64> {
        let setpoint = self.steering.setpoint().map(|setpoint| (setpoint + self.response.offset()) * self.sign());
        setpoint.or(self.bands.dial)
    }

    /// What a plant that is allowed to draw, and is not measured, is taken to give.
    fn unmeasured_inputs(&self, situation: &Situation, allowed: Watts) -> Inputs {
        let Some((held, thermal)) = self.held().zip(self.thermal(situation)).filter(|_| allowed > Watts::ZERO) else {
            return self.inputs(situation, allowed.kw());
        };
        let (below, full_kw) = ((held - thermal.level) * self.sign(), self.full_power().kw());
        if below.abs() > REGULATING_K.0 {
            return self.inputs(situation, if below > 0.0 { full_kw } else { 0.0 });
        }
        let kw = self.holding_duty(situation) * full_kw + below / REGULATING_TIME.in_hours() / thermal.effect.abs();
        // In steps, since each change costs a step of the model.
        let kw = ((kw / full_kw).clamp(0.0, 1.0) * POWER_STEPS).round() / POWER_STEPS * full_kw;
        Inputs { guessed: true, ..self.inputs(situation, kw) }
    }

    /// For `hours` the plant drew `power` for this space. Unless that `is_measured`, it is only what it was allowed.
    pub fn advance(&mut self, situation: &Situation, hours: f64, power: Watts, is_measured: bool) {
        self.outside.advance(situation, hours);
        if Self::is_steered(situation) {
            self.watch_thermostat(situation, hours, is_measured.then_some(power.kw()));
        }
        let inputs =
            if is_measured { self.inputs(situation, power.kw()) } else { self.unmeasured_inputs(situation, power) };
        let heat = |inputs: Inputs| inputs.heat_kw + inputs.pumped_kw;
        if (heat(inputs) - heat(self.unmodelled.1)).abs() > SAME_POWER.kw() {
            self.catch_up_model();
        }
        self.unmodelled = (self.unmodelled.0 + hours, inputs);
        if self.unmodelled.0 >= STEP.in_hours() * ALL_BUT_ROUNDING {
            self.catch_up_model();
        }
        if self.sight == Sight::OwnThermostat {
            self.watch_dial(situation, (is_measured && situation.running).then_some(power));
        }
    }

    fn catch_up_model(&mut self) {
        let (hours, inputs) = self.unmodelled;
        if let Some(learned) = self.learned.as_mut().filter(|_| hours > 0.0) {
            learned.model.advance(hours, inputs);
            learned.skill.advance(hours, inputs);
        }
        self.unmodelled.0 = 0.0;
    }

    fn watch_thermostat(&mut self, situation: &Situation, hours: f64, measured_kw: Option<f64>) {
        let level = self.level(situation).filter(|_| situation.temperature().trusted().is_some());
        let Some((setpoint, level)) = self.steering.setpoint().zip(level) else { return };
        let seen = Observation {
            hours,
            setpoint,
            level: level * self.sign(),
            outside_c: self.outside.now(situation).outside_c,
            measured_kw,
            expected_duty: if measured_kw.is_none() { self.holding_duty(situation) } else { 0.0 },
        };
        self.response.observe(seen, self.plant.is_heat_pump(self.bands.cooling));
    }

    /// A heater's own thermostat is a coarse sensor: when it switches, the room is at its dial.
    fn watch_dial(&mut self, situation: &Situation, drawn: Option<Watts>) {
        let closed = drawn.map(|drawn| drawn > self.plant.rating.scaled(HEATING_SHARE));
        let was_closed = std::mem::replace(&mut self.dial_was_closed, closed);
        let (Some(closed), Some(dial), Some(learned)) = (closed, self.bands.dial, &self.learned) else { return };
        let above = learned.model.estimate().air() - dial;
        let belies_estimate = if closed { above > REGULATING_K.0 } else { above < -REGULATING_K.0 };
        let is_due = situation.now.age_of(learned.read_at) >= DIAL_READ_EVERY;
        if is_due && was_closed.is_some_and(|was_closed| was_closed != closed || belies_estimate) {
            self.take_reading(situation, dial + if closed { -DIAL_SWING_K.0 } else { DIAL_SWING_K.0 }, DIAL_SWING_K.0);
        }
    }

    /// The temperature has a new trusted value.
    pub fn sense(&mut self, situation: &Situation) {
        let Some(reading) = situation.temperature().trusted() else { return };
        let moved = self.learned.as_ref().is_none_or(|learned| learned.reading != reading);
        self.take_reading(situation, reading, SENSOR_NOISE_K.0);
        if moved || self.while_moving.is_none() {
            self.while_moving = self.learned.clone();
        }
    }

    fn take_reading(&mut self, situation: &Situation, reading: f64, noise: f64) {
        self.catch_up_model();
        let was_blind = self.sight == Sight::Lost || !self.is_current;
        if self.sight == Sight::Lost && self.while_moving.is_some() {
            self.learned.clone_from(&self.while_moving);
        }
        let Some(learned) = &mut self.learned else { return self.start_at(situation, reading) };
        // An open window, or a spell in which nobody watched, says nothing about the walls.
        let unwatched = situation.now.age_of(learned.read_at) > situation.now.steady - situation.started + SHORT_STOP;
        if was_blind || unwatched || situation.is_window_open() {
            learned.model.restart_at(reading);
            learned.skill.drop_trial();
        } else {
            learned.model.correct(reading, noise);
            learned.skill.observe(reading, learned.model.estimate());
        }
        learned.report_step += ((reading - learned.reading).abs().min(1.0) - learned.report_step) * REPORT_STEP_FOLLOWS;
        (learned.reading, learned.read_at, self.is_current) = (reading, situation.now.wall, true);
    }

    /// Takes up a temperature, and keeps what is known of the room.
    fn start_at(&mut self, situation: &Situation, level: f64) {
        let learned = self.learned.get_or_insert_with(|| Learned {
            model: RoomModel::new(self.plant.scale_kw(self.bands.cooling), level),
            skill: Skill::default(),
            reading: level,
            read_at: situation.now.wall,
            report_step: FIRST_REPORT_STEP_K.0,
            cooling: self.bands.cooling,
        });
        learned.model.restart_at(level);
        learned.skill.drop_trial();
        self.is_current = true;
    }

    fn present_sight(&self, situation: &Situation) -> Sight {
        let may_speak = situation.roles.sensor && !situation.is_sensor_lost();
        match situation.temperature() {
            Trust::Trusted(_) if self.learned.is_some() => Sight::Measured,
            // The model bridges a lone outlier, and the wait after a short stop.
            Trust::Doubted(_, Doubt::Outlier | Doubt::OutOfRange) | Trust::Missing
                if self.is_current && self.sight != Sight::Lost && may_speak =>
            {
                Sight::Measured
            }
            _ if self.bands.dial.is_some() && !situation.roles.sensor => Sight::OwnThermostat,
            // A thermostat needs no sensor to keep a room warm, so it does not wait for one.
            _ if Self::is_steered(situation) => Sight::Lost,
            _ if may_speak && situation.now.steady - situation.started < FIRST_READING_WITHIN => Sight::Awaited,
            _ => Sight::Lost,
        }
    }

    /// Without a reading, the room is taken to be as it should, and gets what the weather takes from it.
    fn go_blind(&mut self, situation: &Situation) {
        let is_frozen = situation.temperature().doubt() == Some(Doubt::Frozen);
        // A thermostat looks after the room itself, so there the estimate may run on.
        if self.sight == Sight::Lost && (is_frozen || !Self::is_steered(situation)) {
            (self.learned, self.is_current) = (self.while_moving.clone(), false);
        }
        self.learned.take_if(|learned| !learned.model.is_trusted());
        if !self.is_current || self.learned.is_none() {
            let band = self.bands.now(situation);
            self.start_at(situation, self.bands.dial.unwrap_or(if self.bands.cooling { band.high } else { band.low }));
            if let Some(learned) = self.learned.as_mut().filter(|_| self.sight == Sight::Lost) {
                learned.model.assume_settled();
            }
        }
    }

    /// To be called after every event.
    pub fn react(&mut self, situation: &Situation, reaction: &mut Reaction) {
        let sight = self.present_sight(situation);
        if std::mem::replace(&mut self.sight, sight) != sight {
            if matches!(sight, Sight::Lost | Sight::OwnThermostat) {
                self.go_blind(situation);
            }
            reaction.replan = true;
        }
        let is_poor = self.learned.as_ref().is_some_and(|learned| !learned.model.is_trusted());
        reaction.alarms.raise_while(AlarmKind::ModelPoor, is_poor && sight == Sight::Measured, || Alert::ModelPoor);
        self.watch_for_cold(situation, reaction);
        let Some(thermal) = self.thermal(situation) else { return };
        reaction.off_plan = self.is_off_plan(situation, &thermal);
        if Self::is_steered(situation) {
            let demand = self.demand(situation, &thermal);
            let has_power = situation.granted.map(|granted| granted > Watts::ZERO);
            self.steering.update(situation.now.steady, &demand, &self.response, has_power);
        }
    }
}

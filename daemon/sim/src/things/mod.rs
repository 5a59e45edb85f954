//! The physics of each kind of equipment, guessed from what the owner tells its agent.

mod appliance;
mod battery;
mod car;
mod fan;
mod fridge;
mod generator;
mod heat_pump;
mod heating_system;
mod light;
mod pump;
mod room;
mod tank;
mod water;

use jiff::Timestamp;
use jiff::civil::DateTime;
use mahas_protocol::control::ComfortPeriod;
use mahas_protocol::{Comfort, Home, Kwh};
use serde::{Deserialize, Serialize};

pub use self::heat_pump::HeatPumpUse;
use crate::dice::Dice;
use crate::fault::Spike;
use crate::outside::Moment;

/// A temperature this far outside its band is noticed.
const NOTICED_K: f64 = 0.5;
/// Far more than a room or a tank moves in a step, and still a possible temperature.
const SPIKE_K: f64 = 12.0;

/// Powers are in watts, positive when drawing. `allowed` is what the plug or set-point lets through.
pub trait Thing: Send {
    /// What was guessed about it, as a sentence for the report.
    fn guess(&self) -> String;

    /// Lets chance and its own controls act, at the start of a step.
    fn step(&mut self, _moment: &Moment) {}

    fn draw(&self, allowed: f64) -> f64 {
        allowed
    }

    fn advance(&mut self, _moment: &Moment, _allowed: f64, _hours: f64) {}

    fn reading(&self) -> Option<Reading> {
        None
    }

    /// Of a tank that it heats besides.
    fn tank_probe_c(&self) -> Option<f64> {
        None
    }

    fn level(&self) -> Option<Level> {
        None
    }

    fn steer(&mut self, _steering: Steering) {}

    /// Hands a temperature to its own controller. False if it has none, and needs a thermostat's contact.
    fn regulate(&mut self, _setpoint_c: f64) -> bool {
        false
    }

    /// What it asks for in a house without agents.
    fn want(&mut self, moment: &Moment, routine: Routine) -> Want;

    /// A resident loads it or plugs it in.
    fn start(&mut self, _moment: &Moment) {}

    /// The energy that a resident has just come to need, and by when.
    fn take_order(&mut self) -> Option<(Kwh, Timestamp)> {
        None
    }

    fn jobs(&self) -> Option<Jobs> {
        None
    }

    fn heat_pump_use(&self) -> Option<HeatPumpUse> {
        None
    }
}

/// What a heat pump's controller has been told.
#[derive(Clone, Copy, Default)]
pub struct Steering {
    /// In place of its own programme.
    pub setpoint_c: Option<f64>,
    pub offset_k: f64,
    pub boost: bool,
}

/// How a house without agents is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    /// Everything runs as soon as it has reason to.
    Thermostats,
    /// What can wait does so until 23:00.
    NightTimers,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Want {
    /// On or off, whatever the load shedder says.
    Unshed(bool),
    /// Its rating, or with a set-point as little as `least`, unless shed. A lower `rank` is served first.
    Power { rank: u8, least: f64 },
    /// Whatever brings the meter to zero.
    Balance,
}

impl Want {
    fn shed(on: bool, rank: u8, least: f64) -> Self {
        if on { Self::Power { rank, least } } else { Self::Unshed(false) }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    Temperature(f64),
    Air { co2_ppm: f64, humidity_percent: f64 },
    Presence { occupied: bool, lux: f64 },
    Charge(f64),
    PluggedIn(bool),
}

impl Reading {
    pub fn celsius(self) -> Option<f64> {
        if let Self::Temperature(celsius) = self { Some(celsius) } else { None }
    }
}

impl Spike for Reading {
    fn spiked(self, dice: Dice) -> Self {
        let is_high = dice.chance(0.5);
        match self {
            Self::Temperature(celsius) => Self::Temperature(celsius + if is_high { SPIKE_K } else { -SPIKE_K }),
            Self::Air { .. } if is_high => Self::Air { co2_ppm: 5000.0, humidity_percent: 100.0 },
            Self::Air { .. } => Self::Air { co2_ppm: 400.0, humidity_percent: 0.0 },
            Self::Presence { occupied, lux } => Self::Presence { occupied: !occupied, lux },
            Self::Charge(_) => Self::Charge(if is_high { 100.0 } else { 0.0 }),
            Self::PluggedIn(plugged_in) => Self::PluggedIn(!plugged_in),
        }
    }
}

/// A temperature, and where it should be.
#[derive(Clone, Copy)]
pub struct Level {
    pub celsius: f64,
    pub band: Comfort,
    pub cooling: bool,
}

impl Level {
    /// How far it is outside its band, on the side that its equipment looks after.
    pub fn missing_k(self) -> f64 {
        let beyond = if self.cooling { self.celsius - self.band.high } else { self.band.low - self.celsius };
        beyond.max(0.0)
    }

    pub fn is_noticed(self) -> bool {
        self.missing_k() > NOTICED_K
    }
}

/// Programmes, charges or days of pumping that have come due.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Jobs {
    pub due: u32,
    pub missed: u32,
}

impl Jobs {
    fn count(&mut self, met: bool) {
        self.due += 1;
        self.missed += u32::from(!met);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Actuator {
    Plug,
    /// Takes a power.
    PowerSetpoint,
    /// Takes a temperature.
    Thermostat,
    /// A heat pump's set-point or offset, and its contacts.
    Controller,
    /// Keeps the meter at zero by itself, and may take a mode.
    Inverter,
    /// It is only metered.
    None,
}

/// What every thing is built from, beside its kind's keys.
pub struct Site<'a> {
    pub home: &'a Home,
    pub rating: f64,
    pub sensed: bool,
    pub actuator: Actuator,
    pub dice: Dice,
    pub moment: &'a Moment,
    /// No job begins that could be put off beyond this, which would make waiting look like saving.
    pub end: Timestamp,
}

impl Site<'_> {
    /// As an azimuth from the south.
    fn towards_equator(&self) -> f64 {
        if self.home.latitude.is_some_and(|north| north < 0.0) { 180.0 } else { 0.0 }
    }
}

/// The keys that bear on physics. The configuration has checked them, and the rest are ignored.
#[derive(Clone, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Spec {
    Room(room::Spec),
    HeatPump(heating_system::Spec),
    WaterHeater(tank::Spec),
    Appliance(appliance::Spec),
    EvCharger(car::Spec),
    Fridge(fridge::Spec),
    Ventilation(fan::Spec),
    Light(light::Spec),
    Runtime(pump::Spec),
    Battery(battery::Spec),
    Solar(generator::Solar),
    Wind(generator::Wind),
}

impl Spec {
    pub fn build(&self, site: &Site) -> Box<dyn Thing> {
        match self {
            Self::Room(spec) => Box::new(spec.build(site)),
            Self::HeatPump(spec) => Box::new(spec.build(site)),
            Self::WaterHeater(spec) => Box::new(spec.build(site)),
            Self::Appliance(spec) => Box::new(spec.build(site)),
            Self::EvCharger(spec) => Box::new(spec.build(site)),
            Self::Fridge(spec) => Box::new(spec.build(site)),
            Self::Ventilation(spec) => Box::new(spec.build(site)),
            Self::Light(spec) => Box::new(spec.build(site)),
            Self::Runtime(spec) => Box::new(spec.build()),
            Self::Battery(spec) => Box::new(spec.build(site)),
            Self::Solar(spec) => Box::new(spec.build(site)),
            Self::Wind(spec) => Box::new(spec.build()),
        }
    }

    pub fn usual_actuator(&self) -> Actuator {
        match self {
            Self::EvCharger(_) | Self::Battery(_) => Actuator::PowerSetpoint,
            _ if self.is_generator() => Actuator::None,
            _ => Actuator::Plug,
        }
    }

    pub fn room(&mut self) -> Option<&mut room::Spec> {
        match self {
            Self::Room(room) => Some(room),
            Self::HeatPump(system) => Some(&mut system.rooms),
            _ => None,
        }
    }

    /// Whether it has power before anyone has told it anything.
    pub fn starts_on(&self) -> bool {
        let has_dial = matches!(self, Self::Room(room) if room.thermostat_c.is_some());
        has_dial || self.is_generator() || self.needs_plug() || matches!(self, Self::HeatPump(_))
    }

    pub fn needs_plug(&self) -> bool {
        matches!(self, Self::Appliance(_) | Self::Fridge(_))
    }

    pub fn is_generator(&self) -> bool {
        matches!(self, Self::Solar(_) | Self::Wind(_))
    }

    /// `wanted` decides for the kinds that can do without one.
    pub fn has_sensor(&self, wanted: bool) -> bool {
        match self {
            Self::Room(room) if room.thermostat_c.is_some() => wanted,
            Self::Room(_) | Self::HeatPump(_) | Self::Battery(_) | Self::Light(_) | Self::Ventilation(_) => true,
            Self::WaterHeater(_) | Self::Fridge(_) | Self::EvCharger(_) => wanted,
            Self::Appliance(_) | Self::Runtime(_) | Self::Solar(_) | Self::Wind(_) => false,
        }
    }
}

fn band_at(usual: Comfort, schedule: &[ComfortPeriod], local: DateTime) -> Comfort {
    schedule.iter().find(|period| period.window().contains(local)).map_or(usual, |period| period.comfort)
}

/// A thermostat's contact: closed below `low`, open above `high`, and as it was between them.
pub fn contact(closed: bool, level: f64, low: f64, high: f64) -> bool {
    level < if closed { high } else { low }
}

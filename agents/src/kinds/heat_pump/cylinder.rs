//! The tank that a heat pump heats between its turns for the rooms. Its own controller decides when.

use std::time::Duration;

use jiff::SignedDuration;
use mahas_protocol::anticipation::{Slot, Store};
use mahas_protocol::device::Quantity;
use mahas_protocol::{AlarmKind, Comfort, Context, Fixed, InHours, Invalid, Kelvin, Memory, Satisfaction, Watts};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::climate::Space;
use crate::equipment::{Bands, Description, Reaction, Situation};
use crate::hot_water::{
    AWAY_C, Cycle, HYGIENE_C, Heating, HotWater, Hygiene, LAST_MARGIN, LEVELS_C, LITRES, Source, USUAL_COMFORT,
};
use crate::learning::thermostat_response::RUNNING_SHARE;
use crate::phrases::{Alert, Reason};
use crate::savings::Thermostat;

const KEY: &str = "tank";
/// A rise of the probe by this much, while the machine runs, shows that it is the tank's turn.
const RISE_K: Kelvin = Kelvin(0.3);
/// The turn is over when there has been none for this long.
const TURN_ENDS_AFTER: Duration = Duration::from_mins(6);
/// Heating a tank takes the same flow temperature as heating a room that is this much cooler.
const LIKE_A_ROOM_K: Kelvin = Kelvin(10.0);
/// Machines commonly let their tank fall this far before they heat it.
const HYSTERESIS_K: Kelvin = Kelvin(7.0);
/// A boost is for a plan that goes this far beyond the machine's own thermostat.
const BEYOND_THERMOSTAT_K: Kelvin = Kelvin(2.0);
/// Such a plan is looked for this many slots ahead, since one turn heats the whole tank.
const SLOTS_AHEAD: usize = 4;
/// What SG-Ready's boost commonly adds.
const USUAL_BOOST_K: Kelvin = Kelvin(5.0);

/// # A heat pump's tank
///
/// It needs a sensor with `quantity = "tank_temperature"`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "HeatPumpTank")]
pub struct Settings {
    /// Its volume.
    litres: f64,
    /// At the tap.
    #[serde(default = "hot_water")]
    comfort: Comfort,
    /// What the machine heats it to by itself.
    #[serde(default = "usual_thermostat")]
    thermostat_c: f64,
    /// What it heats it to under the boost contact. Default: 5 K more.
    boost_c: Option<f64>,
    /// An alarm is raised if the machine's own programme does not reach 60 °C this often; 0 for none.
    #[serde(default = "a_week")]
    hygiene_days: u8,
}

fn hot_water() -> Comfort {
    USUAL_COMFORT
}

fn usual_thermostat() -> f64 {
    50.0
}

fn a_week() -> u8 {
    7
}

impl Settings {
    pub fn check(&self) -> Result<(), Invalid> {
        Invalid::range(self.litres, "litres", LITRES.0, LITRES.1)?;
        Invalid::range(self.thermostat_c, "thermostat_c", 35.0, 80.0)?;
        Invalid::range(self.boost_c(), "boost_c", self.thermostat_c, LEVELS_C.1)?;
        Bands::check(Some(self.comfort), &[], LEVELS_C)
    }

    fn boost_c(&self) -> f64 {
        self.boost_c.unwrap_or(self.thermostat_c + USUAL_BOOST_K.0)
    }
}

pub struct Cylinder {
    settings: Settings,
    water: HotWater,
    hygiene: Hygiene,
    reading: Option<f64>,
    /// The lowest reading since the last rise.
    low_c: f64,
    machine_runs: bool,
    /// The hours since the last rise, during the tank's turn.
    turn: Option<f64>,
}

fn reading(situation: &Situation) -> Option<f64> {
    situation.level(Quantity::TankTemperature).trusted()
}

impl Cylinder {
    pub fn new(settings: &Settings) -> Self {
        let bands = Bands { is_second_service: true, ..Bands::new(settings.comfort, &[], AWAY_C.0) };
        Self {
            settings: settings.clone(),
            water: HotWater::new(settings.litres, bands),
            hygiene: Hygiene::default(),
            reading: None,
            low_c: f64::INFINITY,
            machine_runs: false,
            turn: None,
        }
    }

    pub fn recall(&mut self, memory: &Memory) {
        (self.water.learned, self.hygiene) = memory.get(KEY).unwrap_or_default();
    }

    pub fn save(&self, cx: &mut Context) {
        cx.save(KEY, &(&self.water.learned, self.hygiene));
    }

    pub fn is_served(&self) -> bool {
        self.turn.is_some()
    }

    pub fn efficiency(&self, space: &Space, outside_c: f64) -> f64 {
        space.efficiency(outside_c, self.settings.thermostat_c - LIKE_A_ROOM_K.0)
    }

    /// For `hours` the machine made what would be `heat_kw` in the tank.
    pub fn advance(&mut self, situation: &Situation, hours: f64, heat_kw: f64) {
        self.machine_runs = heat_kw > 0.0;
        let was_served = self.is_served();
        self.turn = self
            .turn
            .map(|since| since + hours)
            .filter(|&since| self.machine_runs && since < TURN_ENDS_AFTER.in_hours());
        self.water.advance(situation, hours, if self.is_served() { heat_kw } else { 0.0 }, LEVELS_C.1);
        if was_served && !self.is_served() {
            self.water.settle(situation, true);
        }
    }

    /// Says whether the reading has changed.
    pub fn sense(&mut self, situation: &Situation) -> bool {
        let Some(celsius) = reading(situation) else { return false };
        let rose = self.machine_runs && celsius >= self.low_c + RISE_K.0;
        self.low_c = if rose || !self.machine_runs { celsius } else { self.low_c.min(celsius) };
        self.turn = if rose { Some(0.0) } else { self.turn };
        self.water.read(situation, celsius);
        if celsius >= HYGIENE_C.0 {
            self.hygiene.was_hot(situation.now.wall);
        }
        self.reading.replace(celsius) != Some(celsius)
    }

    pub fn react(&mut self, situation: &Situation, reaction: &mut Reaction) {
        reaction.save |= self.hygiene.keep_time(situation.now.wall);
        let days = self.settings.hygiene_days;
        // A day's grace, since the machine's own programme keeps its own time.
        let cycle = Cycle { every: SignedDuration::from_hours(24 * (i64::from(days) + 1)), heating_hours: 0.0 };
        let overdue = days > 0 && reading(situation).is_some() && self.hygiene.is_urgent(situation.now.wall, cycle);
        reaction.alarms.raise_while(AlarmKind::NeverHot, overdue, || Alert::TankNeverHot { days: days.into() });
    }

    /// Also when nothing is known of it, and when the probe itself is cold: its place in the tank is only a guess.
    pub fn is_short(&self, situation: &Situation) -> bool {
        let (now, too_low) = (situation.now.wall, self.water.bands.now(situation).too_low);
        reading(situation).is_none_or(|celsius| celsius < too_low)
            || self.water.in_hand_k(situation, now, LAST_MARGIN, self.settings.thermostat_c) < 0.0
    }

    pub fn satisfaction(&self, situation: &Situation) -> f64 {
        self.water.satisfaction_after(situation, 0.0, 0.0)
    }

    /// Whether the plan is about to have it hotter than the machine makes it by itself.
    pub fn wants_boost(&self, situation: &Situation) -> bool {
        let Some((plan, slot)) = situation.planned() else { return false };
        let (Some(tank), Some(celsius)) = (plan.setpoints.other_stores.first(), reading(situation)) else {
            return false;
        };
        let beyond_c = self.water.mean_when_heated_to(self.settings.thermostat_c) + BEYOND_THERMOSTAT_K.0;
        tank.power_w.get(slot).is_some_and(|&watts| watts > situation.rating.scaled(RUNNING_SHARE))
            && tank.level.iter().skip(slot).take(SLOTS_AHEAD).any(|&level| level > beyond_c)
            && celsius < self.settings.boost_c() - BEYOND_THERMOSTAT_K.0
    }

    fn efficiency_in(&self, situation: &Situation, space: &Space, slot: &Slot) -> f64 {
        self.efficiency(space, slot.temperature_c.map_or(space.outside_c(situation), |celsius| celsius.0))
    }

    pub fn usual_power(&self, situation: &Situation, space: &Space, slot: &Slot) -> Watts {
        Watts::from_kw(
            self.water.usual_kw(situation, slot.start, slot.end) / self.efficiency_in(situation, space, slot),
        )
    }

    pub fn store(&self, situation: &Situation, space: &Space, slots: &[Slot]) -> Option<Store> {
        let heating = Heating {
            power: situation.rating,
            heat_per_kw: self.efficiency_in(situation, space, slots.last()?),
            most_c: if situation.roles.boost { self.settings.boost_c() } else { self.settings.thermostat_c },
            goal: None,
        };
        let mut store = self.water.store(situation, slots, heating)?;
        let effect = slots.iter().map(|slot| self.efficiency_in(situation, space, slot) / self.water.capacity());
        store.flows[0].effect = vec![effect.collect()];
        Some(store)
    }

    /// What it is compared with: the machine's own thermostat, never boosted or blocked.
    pub fn thermostat(&self, situation: &Situation, space: &Space) -> Option<Thermostat> {
        let heat_per_kw = self.efficiency(space, space.outside_c(situation));
        let (drawn, rating) = (if self.is_served() { situation.draw() } else { Watts::ZERO }, situation.rating);
        let source = Source {
            thermostat_c: self.settings.thermostat_c,
            hysteresis_k: HYSTERESIS_K.0,
            drawn_kw: drawn.kw(),
            heat_kw: drawn.kw() + drawn.min(rating).kw() * (heat_per_kw - 1.0),
            full_kw: rating.kw(),
            heat_per_kw,
        };
        self.water.thermostat(situation, source)
    }

    pub fn add_to(&self, situation: &Situation, status: &mut Description) {
        let Some(celsius) = reading(situation) else { return };
        status.reason = status.reason.clone().then(Reason::TankProbe { level: Fixed(celsius) });
        status.satisfaction = Satisfaction::new(status.satisfaction.get().min(self.satisfaction(situation)));
    }
}

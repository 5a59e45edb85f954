//! A room that is heated or cooled by a relay, by variable power, or through a thermostat's set-point.

use std::time::Duration;

use mahas_protocol::anticipation::{self, Slot};
use mahas_protocol::control::ComfortPeriod;
use mahas_protocol::device::{DeviceSet, Equipment, Fallback, Roles, SetpointKind};
use mahas_protocol::{Celsius, Comfort, Context, Doing, Home, Invalid, Kelvin, Memory, Now, Watts, emergency};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{KindSettings, check_least_power, load};
use crate::House;
use crate::climate::{LEVELS_C, LIVING_ROOM, PLAUSIBLE, Plant, Space};
use crate::equipment::{
    Bands, Behaviour, Description, Reaction, Situation, Traits, doing, expectation, offer_of, storing,
};
use crate::overrides::Preferences;
use crate::phrases::Reason;
use crate::savings::Baseline;

/// A heater that is only left as it was found yields to one whose room is known to be cold.
const AS_FOUND_WITHOUT: f64 = 80.0;
/// Keeps frost and damp out of an empty house.
const AWAY_HEATING_C: Celsius = Celsius(10.0);
const AWAY_COOLING_C: Celsius = Celsius(32.0);
/// So far beyond the band's other edge, the season may have changed.
const TURN_TO_HEATING_K: Kelvin = Kelvin(0.5);
const TURN_TO_COOLING_K: Kelvin = Kelvin(0.7);
/// Each start loses some minutes of heat.
const COMPRESSOR_CYCLE: Duration = Duration::from_mins(30);
/// Not even a manual override drives a room beyond these.
const HOTTEST_C: Celsius = Celsius(32.0);
const COLDEST_C: Celsius = Celsius(12.0);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "RoomMode")]
enum Mode {
    #[default]
    Heat,
    Cool,
    /// Either, by the season. The device must choose by its set-point.
    Auto,
}

/// # room
///
/// A heated or cooled room. It learns its air, walls, losses and sunshine from its readings, and stores heat when that
/// pays.
///
/// ```toml
/// [agents.living]
/// kind = "room"
/// power_w = 2000
/// schedule = [{ from = "23:00", to = "06:30", comfort = [14, 16, 22, 24] }]
/// switch = { dialect = "tasmota", topic = "living" }
/// sensor = { dialect = "zigbee2mqtt", topic = "zigbee2mqtt/living" }
/// ```
///
/// | Situation | Behaviour |
/// |---|---|
/// | Its model is new, or misses by over 0.5 K | Shifts less heat. From 1.3 K it is a plain thermostat |
/// | A `setpoint` in °C | The device keeps its own control, and is sent the plan in steps of 0.5 K |
/// | That, with `cop` | At most 1.25 K above the room, so that the backup heater stays off |
/// | A window is open | Paused, down to 7 °C |
/// | The sensor is silent or frozen | Gets the duty that holds the band in this weather, and stores nothing |
/// | A sensor of `outside_temperature` | Corrects the weather forecast |
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Room")]
pub struct Settings {
    /// Electrical. Count a backup heater in, if it must fit under the limit too.
    power_w: Watts,
    /// With a `setpoint` in W or %, the least that it can run at.
    #[serde(default)]
    min_power_w: Watts,
    /// From -10 to 40 °C.
    #[serde(default = "living_room")]
    comfort: Comfort,
    /// Other bands for stretches of the week.
    #[serde(default)]
    schedule: Vec<ComfortPeriod>,
    /// With `auto`, the device must not start cooling merely because its set-point is lowered.
    #[serde(default)]
    mode: Mode,
    /// Makes it a heat pump: heat per watt at 7 °C outside. When cooling it holds at 35 °C, and is 3 by default.
    cop: Option<f64>,
    /// Held while you are away. Default: 10, or 32 when cooling.
    away_c: Option<f64>,
    /// Where the dial of a switched heater's own thermostat is set. It then needs no sensor, falls back to on, and may
    /// cool by an estimated 2 to 4 K in a lower period of the schedule.
    thermostat_c: Option<f64>,
}

fn living_room() -> Comfort {
    LIVING_ROOM
}

impl Settings {
    fn bands(&self, cooling: bool) -> Bands {
        let away = self.away_c.filter(|_| cooling == (self.mode == Mode::Cool)).unwrap_or(if cooling {
            AWAY_COOLING_C.0
        } else {
            AWAY_HEATING_C.0
        });
        Bands { cooling, dial: self.thermostat_c, ..Bands::new(self.comfort, &self.schedule, away) }
    }
}

impl KindSettings for Settings {
    fn equipment(&self) -> Equipment {
        load(self.power_w, if self.thermostat_c.is_some() { Fallback::On } else { Fallback::Off })
    }

    fn check(&self, roles: Roles, _: &House) -> Result<(), Invalid> {
        Invalid::unless(roles.switch || roles.setpoint.is_some(), "", "a room needs a switch or a setpoint")?;
        let by_temperature = roles.setpoint == Some(SetpointKind::Temperature);
        Invalid::unless(
            roles.sensor || by_temperature || self.thermostat_c.is_some(),
            "",
            "a room needs a sensor for its temperature, or thermostat_c if its heater has a thermostat of its own",
        )?;
        let is_switched_heater = roles.setpoint.is_none() && self.mode == Mode::Heat;
        let problem = "thermostat_c is for a heater that is only switched";
        Invalid::unless(self.thermostat_c.is_none() || is_switched_heater, "thermostat_c", problem)?;
        Invalid::range(self.thermostat_c.unwrap_or(20.0), "thermostat_c", 7.0, 35.0)?;
        Invalid::unless(self.mode != Mode::Auto || by_temperature, "mode", "mode \"auto\" needs a setpoint in °C")?;
        check_least_power(self.min_power_w, self.power_w)?;
        Invalid::range(self.cop.unwrap_or(1.0), "cop", 1.0, 8.0)?;
        Invalid::range(self.away_c.unwrap_or(10.0), "away_c", 0.0, 40.0)?;
        Bands::check(Some(self.comfort), &self.schedule, LEVELS_C)
    }

    fn preferences(&self) -> Preferences {
        Preferences::bands(self.comfort, &self.schedule)
    }

    fn behaviour(&self, _: &Home) -> Box<dyn Behaviour> {
        let plant = Plant { rating: self.power_w, least_power: self.min_power_w, cop: self.cop };
        let space = Space::new(self.bands(self.mode == Mode::Cool), plant);
        Box::new(Room { settings: self.clone(), space, found_on: None })
    }
}

struct Room {
    settings: Settings,
    space: Space,
    /// Whether the device was on before it was first told anything.
    found_on: Option<bool>,
}

impl Room {
    /// Turns round only when the room has left its band on the side that the present direction cannot mend.
    fn choose_direction(&mut self, situation: &Situation) -> bool {
        let Some(level) = situation.temperature().trusted().filter(|_| self.settings.mode == Mode::Auto) else {
            return false;
        };
        let (band, cooling) = (self.space.bands.now(situation), self.space.bands.cooling);
        let turns =
            if cooling { level < band.low - TURN_TO_HEATING_K.0 } else { level > band.high + TURN_TO_COOLING_K.0 };
        // The swing of a thermostat that stores heat at the band's far edge is no change of season.
        let is_own_doing = self.space.setpoint().is_some_and(|setpoint| (setpoint.0 - level).abs() < 1.0);
        if turns && !is_own_doing {
            self.space.turn(self.settings.bands(!cooling));
        }
        turns && !is_own_doing
    }

    fn note_how_it_was_found(&mut self, situation: &Situation) {
        let known = situation.device.setting.filter(|set| (set.low_w > Watts::ZERO) == (set.high_w > Watts::ZERO));
        let overdue = situation.is_first_state_overdue();
        self.found_on = self.found_on.or(known.map(|set| set.low_w > Watts::ZERO)).or(overdue.then_some(false));
    }
}

impl Behaviour for Room {
    fn traits(&self) -> Traits {
        let has_compressor = self.settings.cop.is_some() || self.settings.mode != Mode::Heat;
        let wear =
            if has_compressor { Traits { cycle: COMPRESSOR_CYCLE, ..Traits::COMPRESSOR } } else { Traits::RELAY };
        Traits {
            controls: Traits::BAND_CONTROLS,
            levels: LEVELS_C,
            needs_weather: true,
            temperature: PLAUSIBLE,
            ..wear
        }
    }

    fn recall(&mut self, now: Now, memory: &Memory) {
        self.space.recall(now, memory);
        if let Some(cooling) = self.space.was_cooling().filter(|_| self.settings.mode == Mode::Auto) {
            self.space.turn(self.settings.bands(cooling));
        }
    }

    fn save(&self, cx: &mut Context) {
        self.space.save(cx);
    }

    fn advance(&mut self, situation: &Situation, hours: f64) {
        // A thermostat decides for itself, so its meter counts whatever it was last told.
        let own = situation.power().trusted().filter(|_| Space::is_steered(situation));
        let measured = own.or(situation.measured());
        self.space.advance(situation, hours, measured.unwrap_or_else(|| situation.draw()), measured.is_some());
    }

    fn sense(&mut self, situation: &Situation) {
        self.space.sense(situation);
    }

    fn react(&mut self, situation: &Situation, reaction: &mut Reaction) {
        self.note_how_it_was_found(situation);
        reaction.replan = self.choose_direction(situation);
        self.space.react(situation, reaction);
    }

    fn offer(&self, situation: &Situation) -> emergency::Proposal {
        self.space.offer(situation).unwrap_or_else(|| match self.found_on {
            Some(false) => offer_of([(Watts::ZERO, 100.0)]),
            Some(true) | None => offer_of([(situation.rating, 100.0), (Watts::ZERO, AS_FOUND_WITHOUT)]),
        })
    }

    fn may_run(&self, situation: &Situation) -> bool {
        let cooling = self.space.bands.cooling;
        self.space.level(situation).is_none_or(|level| if cooling { level > COLDEST_C.0 } else { level < HOTTEST_C.0 })
    }

    fn propose(&mut self, situation: &Situation, slots: &[Slot]) -> anticipation::Proposal {
        let store = self.space.store(situation, slots);
        store.map_or_else(|| expectation(self.space.expected_power(situation, slots)), storing)
    }

    fn command(&self, situation: &Situation) -> Option<DeviceSet> {
        let granted = situation.granted?;
        let is_undecided = self.space.is_awaiting_sensor() && situation.manual().is_none() && granted > Watts::ZERO;
        // Power that was set aside in case the device is on does not switch it on.
        let power_w = if is_undecided && !self.found_on? { Watts::ZERO } else { granted };
        Some(DeviceSet { power_w, setpoint_c: self.space.setpoint(), ..DeviceSet::default() })
    }

    fn baseline(&self, situation: &Situation, _: f64) -> Baseline {
        Baseline { room: self.space.thermostat(situation), ..Baseline::default() }
    }

    fn describe(&self, situation: &Situation) -> Description {
        self.space.describe(situation).unwrap_or_else(|| {
            let reason = if situation.running { Reason::LeftOnUnmeasured } else { Reason::LeftOffUnmeasured };
            doing(Doing::Waiting, reason, 100.0)
        })
    }
}

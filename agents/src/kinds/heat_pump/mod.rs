//! One heat pump with a controller of its own, which serves the rooms and a tank in turn.

mod contacts;
mod curve;
mod cylinder;
mod shifting;

use std::time::Duration;

use mahas_protocol::anticipation::{self, Slot};
use mahas_protocol::control::ComfortPeriod;
use mahas_protocol::device::{DeviceSet, Equipment, Fallback, Quantity, Roles, SetpointKind};
use mahas_protocol::{Celsius, Comfort, Context, Doing, Home, InHours, Invalid, Memory, Now, Watts, emergency};
use schemars::JsonSchema;
use serde::Deserialize;

use self::contacts::{Contacts, Signal};
use self::curve::Curve;
use self::cylinder::Cylinder;
use super::{KindSettings, load};
use crate::House;
use crate::climate::{FROST_C, LEVELS_C, LIVING_ROOM, PLAUSIBLE, Plant, Space};
use crate::equipment::{
    Bands, Behaviour, Description, Reaction, Situation, Traits, doing, expectation, offer_of, storing,
};
use crate::learning::thermostat_response::RUNNING_SHARE;
use crate::overrides::Preferences;
use crate::phrases::Reason;
use crate::precedence::{Precedence, set_aside_urgency};
use crate::savings::{Baseline, Setting};

/// Going without is judged by the room this far ahead.
const OUTLOOK: Duration = Duration::from_mins(20);
/// The same while the tank is short, or nothing is known of the rooms.
const PRESSING: f64 = 20.0;
/// Lets the refrigerant's pressures even out before the next start.
const LEAST_REST: Duration = Duration::from_mins(10);
/// Starts wear a compressor, and a house's mass bridges long pauses.
const CYCLE: Duration = Duration::from_hours(1);

/// # heat-pump
///
/// One machine with its own controller, which heats the rooms and perhaps a tank. It needs a `meter`, and a `sensor` in
/// a room that stands for the house. For an air-to-air unit, a `room` with `cop` is enough. Until its model has proved
/// itself, and at flat prices, its contacts are left open.
///
/// ```toml
/// [agents.pump]
/// kind = "heat-pump"
/// power_w = 2500
/// switch = { dialect = "tasmota", topic = "sg", channel = 1, invert = true }   # closed blocks it
/// boost = { dialect = "tasmota", topic = "sg", channel = 2 }
/// meter = { dialect = "generic", topic = "pump/power", unit = "W" }
/// sensor = { dialect = "generic", topic = "living/temperature", unit = "C" }
/// ```
///
/// | Control | Use |
/// |---|---|
/// | `switch` | Blocks for a price about three times a day at most, and for the limit at any time |
/// | `boost` | SG-Ready's other contact, for when the plan stores heat or the rooms are cold |
/// | `setpoint` in °C | Steered as a room's thermostat is |
/// | `setpoint` in K | A curve's offset, changed at most hourly. It frees no power in an overload |
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "HeatPump")]
pub struct Settings {
    /// The most that the compressor draws. More is taken for a backup heater.
    power_w: Watts,
    /// Heat per watt at 7 °C outside.
    #[serde(default = "usual_cop")]
    cop: f64,
    /// Of the rooms.
    #[serde(default = "living_room")]
    comfort: Comfort,
    /// Other bands for stretches of the week.
    #[serde(default)]
    schedule: Vec<ComfortPeriod>,
    /// Held while you are away.
    #[serde(default = "away")]
    away_c: f64,
    /// The tank that it also heats.
    tank: Option<cylinder::Settings>,
    /// The longest block for a price; under 20 for none.
    #[serde(default = "two_hours")]
    max_block_min: u16,
    /// The offset that makes the rooms a kelvin warmer.
    #[serde(default = "usual_slope")]
    offset_per_k: f64,
}

fn usual_cop() -> f64 {
    3.5
}

fn living_room() -> Comfort {
    LIVING_ROOM
}

fn away() -> f64 {
    15.0
}

fn two_hours() -> u16 {
    120
}

fn usual_slope() -> f64 {
    2.5
}

impl KindSettings for Settings {
    const IS_HEAT_PUMP: bool = true;

    fn equipment(&self) -> Equipment {
        load(self.power_w, Fallback::On)
    }

    fn check(&self, roles: Roles, _: &House) -> Result<(), Invalid> {
        let problem = "a heat pump needs a setpoint, or a switch for its block contact";
        Invalid::unless(roles.switch || roles.setpoint.is_some(), "", problem)?;
        let problem = "a heat pump's setpoint is a room temperature (unit \"C\") or an offset (unit \"K\")";
        Invalid::unless(roles.setpoint != Some(SetpointKind::Power), "setpoint", problem)?;
        Invalid::unless(roles.sensor, "", "a heat pump needs a sensor for a room's temperature")?;
        Invalid::unless(roles.meter, "", "a heat pump needs a meter, since it decides for itself what it draws")?;
        Invalid::range(self.cop, "cop", 1.0, 8.0)?;
        Invalid::range(self.away_c, "away_c", 0.0, 40.0)?;
        Invalid::range(self.max_block_min.into(), "max_block_min", 0.0, 360.0)?;
        Invalid::range(self.offset_per_k, "offset_per_k", 0.5, 6.0)?;
        self.tank.iter().try_for_each(|tank| tank.check().map_err(|fault| fault.under(&["tank"])))?;
        Bands::check(Some(self.comfort), &self.schedule, LEVELS_C)
    }

    fn preferences(&self) -> Preferences {
        Preferences::bands(self.comfort, &self.schedule)
    }

    fn behaviour(&self, _: &Home) -> Box<dyn Behaviour> {
        let plant = Plant { rating: self.power_w, least_power: Watts::ZERO, cop: Some(self.cop) };
        Box::new(HeatPump {
            space: Space::new(Bands::new(self.comfort, &self.schedule, self.away_c), plant),
            tank: self.tank.as_ref().map(Cylinder::new),
            contacts: Contacts::new(Duration::from_mins(self.max_block_min.into())),
            curve: Curve::new(self.offset_per_k),
            running_hours: 0.0,
            room_c: None,
        })
    }
}

struct HeatPump {
    space: Space,
    tank: Option<Cylinder>,
    contacts: Contacts,
    curve: Curve,
    /// For how long the compressor has been measured to run.
    running_hours: f64,
    /// The last reading.
    room_c: Option<f64>,
}

fn takes_offset(situation: &Situation) -> bool {
    situation.roles.setpoint == Some(SetpointKind::Offset)
}

impl HeatPump {
    fn explain(&self, situation: &Situation) -> Option<Reason> {
        let offset = self.curve.offset().filter(|_| takes_offset(situation));
        Some(match (self.contacts.signal(), offset) {
            (Signal::Block, _) => Reason::Blocked,
            (Signal::Boost, _) if situation.is_boosted() => Reason::BoostedAsAsked,
            (Signal::Boost, _) if self.is_cold(situation) => Reason::BoostedForCoolRooms,
            (Signal::Boost, _) => Reason::BoostedToStore,
            (Signal::Normal, _) if Space::is_steered(situation) => return None,
            (Signal::Normal, Some(offset_k)) if offset_k != 0.0 => {
                Reason::CurveShifted { offset_k, aim: Celsius(self.curve.aim()) }
            }
            (Signal::Normal, _) => Reason::OwnController,
        })
    }
}

impl Behaviour for HeatPump {
    fn traits(&self) -> Traits {
        Traits {
            controls: Traits::BAND_CONTROLS,
            levels: LEVELS_C,
            needs_weather: true,
            steers_by: match self.tank {
                Some(_) => &[Quantity::Temperature, Quantity::TankTemperature],
                None => &[Quantity::Temperature],
            },
            temperature: PLAUSIBLE,
            min_on: contacts::DWELL,
            min_off: LEAST_REST,
            cycle: CYCLE,
            ..Traits::COMPRESSOR
        }
    }

    fn recall(&mut self, now: Now, memory: &Memory) {
        self.space.recall(now, memory);
        self.curve.recall(memory);
        self.contacts.start(now.steady);
        self.tank.iter_mut().for_each(|tank| tank.recall(memory));
    }

    fn save(&self, cx: &mut Context) {
        self.space.save(cx);
        self.curve.save(cx);
        self.tank.iter().for_each(|tank| tank.save(cx));
    }

    fn advance(&mut self, situation: &Situation, hours: f64) {
        let Some(drawn) = situation.power().trusted() else {
            self.running_hours = 0.0;
            self.tank.iter_mut().for_each(|tank| tank.advance(situation, hours, 0.0));
            return self.space.advance(situation, hours, situation.draw(), false);
        };
        let runs = drawn > situation.rating.scaled(RUNNING_SHARE);
        self.running_hours = if runs { self.running_hours + hours } else { 0.0 };
        let (outside_c, compressor) = (self.space.outside_c(situation), drawn.min(situation.rating));
        let backup_kw = (drawn - compressor).kw();
        let mut for_rooms = if Space::is_steered(situation) {
            drawn
        } else {
            // What the compressor would need for the backup heater's heat.
            compressor + Watts::from_kw(backup_kw / self.space.efficiency(outside_c, LIVING_ROOM.low))
        };
        if let Some(tank) = &mut self.tank {
            let heat_kw = compressor.kw() * tank.efficiency(&self.space, outside_c) + backup_kw;
            tank.advance(situation, hours, if runs { heat_kw } else { 0.0 });
            for_rooms = if tank.is_served() { Watts::ZERO } else { for_rooms };
        }
        self.space.advance(situation, hours, for_rooms, true);
        if let Some(level) = situation.temperature().trusted().filter(|_| runs && takes_offset(situation)) {
            self.curve.learn(hours, level);
        }
    }

    fn sense(&mut self, situation: &Situation) {
        let room_c = situation.temperature().trusted();
        let room_moved = std::mem::replace(&mut self.room_c, room_c) != room_c;
        let tank_moved = self.tank.as_mut().is_some_and(|tank| tank.sense(situation));
        // The tank's report is no second look at the room.
        if room_moved || !tank_moved {
            self.space.sense(situation);
        }
    }

    fn react(&mut self, situation: &Situation, reaction: &mut Reaction) {
        self.space.react(situation, reaction);
        self.tank.iter_mut().for_each(|tank| tank.react(situation, reaction));
        let (wanted, at_once) = self.wanted_signal(situation);
        reaction.negotiate |= self.contacts.update(situation.now.steady, wanted, at_once);
        if takes_offset(situation) {
            let demand = self.curve_demand(situation);
            self.curve.update(situation.now.steady, demand);
        }
    }

    /// It may start at any moment, so it has power set aside unless it is blocked.
    fn offer(&self, situation: &Situation) -> emergency::Proposal {
        let (band, level) = (self.space.bands.now(situation), self.space.level(situation));
        let soon = level.map(|level| level + self.space.drift(situation).min(0.0) * OUTLOOK.in_hours());
        let rooms = soon.map_or(100.0, |soon| band.satisfaction(soon.min(band.high)).get());
        let without = rooms.min(self.tank.as_ref().map_or(100.0, |tank| tank.satisfaction(situation)));
        if self.contacts.signal() == Signal::Block {
            return offer_of([(Watts::ZERO, without)]);
        }
        let below = self.space.aim(situation).zip(level).map(|(aim, level)| (aim - level).max(0.0));
        let urgency = below.map_or(PRESSING, set_aside_urgency);
        let tank_is_short = self.tank.as_ref().is_some_and(|tank| tank.is_short(situation));
        let without = without.min(100.0 - if tank_is_short { urgency.max(PRESSING) } else { urgency });
        let mut offer = offer_of([(situation.rating, 100.0), (Watts::ZERO, without)]);
        // Pipes matter more than a capacity tariff.
        if level.is_some_and(|level| level <= FROST_C.0) {
            Precedence::Safety.claim(&mut offer);
        }
        offer
    }

    fn propose(&mut self, situation: &Situation, slots: &[Slot]) -> anticipation::Proposal {
        let Some(mut rooms) = self.space.store(situation, slots) else {
            let mut power = self.space.expected_power(situation, slots);
            if let Some(tank) = &self.tank {
                let both = |(slot, rooms): (&Slot, Watts)| rooms + tank.usual_power(situation, &self.space, slot);
                power = slots.iter().zip(power).map(|each| both(each).min(situation.rating)).collect();
            }
            return expectation(power);
        };
        let mut tank = self.tank.as_ref().and_then(|tank| tank.store(situation, &self.space, slots));
        for flow in tank.iter_mut().chain([&mut rooms]).flat_map(|store| &mut store.flows) {
            flow.machine = Some(situation.id.to_string());
        }
        anticipation::Proposal { other_stores: tank.into_iter().collect(), ..storing(rooms) }
    }

    fn command(&self, situation: &Situation) -> Option<DeviceSet> {
        let power_w = situation.granted?;
        // With no contact to block it, a low curve is all that holds it back.
        let held_back = power_w <= Watts::ZERO && !situation.roles.switch;
        let offset_k = if held_back { Some(self.curve.lowest()) } else { self.curve.offset() };
        Some(DeviceSet {
            power_w,
            setpoint_c: self.space.setpoint(),
            offset_k: offset_k.filter(|_| takes_offset(situation)),
            boost: self.contacts.signal() == Signal::Boost && power_w > Watts::ZERO,
            ..DeviceSet::default()
        })
    }

    fn baseline(&self, situation: &Situation, _: f64) -> Baseline {
        let mut room = self.space.thermostat(situation);
        if let Some(room) = room.as_mut().filter(|_| situation.roles.setpoint.is_none()) {
            let is_left_alone = self.running_hours > 0.0 && self.contacts.has_long_been_normal(situation.now.steady);
            room.setting = Setting::Own { is_left_alone };
        }
        let tank = self.tank.as_ref().and_then(|tank| tank.thermostat(situation, &self.space));
        Baseline { room, tank, ..Baseline::default() }
    }

    fn describe(&self, situation: &Situation) -> Description {
        let Some(mut status) = self.space.describe(situation) else {
            return doing(Doing::Waiting, Reason::OwnControllerUnmeasured, 100.0);
        };
        if let Some(reason) = self.explain(situation) {
            status.reason = self.space.reservation(situation).into_iter().fold(reason, Reason::then);
        }
        status.action = match &self.tank {
            _ if self.running_hours == 0.0 => Doing::Idle,
            Some(tank) if tank.is_served() => Doing::HeatingWater,
            _ => Doing::Heating,
        };
        if let Some(tank) = &self.tank {
            tank.add_to(situation, &mut status);
        }
        status
    }
}

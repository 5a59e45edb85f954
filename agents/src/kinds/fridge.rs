//! A fridge or freezer. Its own thermostat stays in charge; the agent only withholds power when that is harmless.

use std::time::Duration;

use mahas_protocol::anticipation::{self, Series, Slot, Store, StoreFlow};
use mahas_protocol::control::WishKind;
use mahas_protocol::device::{Equipment, Fallback, Roles};
use mahas_protocol::{
    AlarmKind, Comfort, Context, Doing, Home, InHours, Invalid, Kelvin, Memory, Money, Now, Watts, emergency,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{KindSettings, load};
use crate::House;
use crate::equipment::{
    Bands, Behaviour, Description, Habit, Reaction, Situation, Thermal, Traits, doing, expectation, offer_of, storing,
};
use crate::overrides::Preferences;
use crate::phrases::{Alert, Kept, Reason};

const LEVELS_C: (f64, f64) = (-50.0, 25.0);
const TOLERANCE_K: Kelvin = Kelvin(0.4);
/// Rates are learned from stretches this long in which the compressor did one thing.
const STRETCH: Duration = Duration::from_mins(6);
/// Until they are learned.
const USUAL_RATES: Rates = Rates { warming: 1.5, cooling: 4.0 };
/// A stretch shows the warming if the compressor ran less than this, and the cooling if more than the next.
const RESTING_DUTY: f64 = 0.05;
const WORKING_DUTY: f64 = 0.5;
/// Beyond these, the door was open or the probe is wrong.
const WARMING_K_PER_HOUR: (f64, f64) = (0.1, 10.0);
const FASTEST_COOLING: f64 = 40.0;
/// Any fridge cools this much faster than it warms.
const LEAST_RESERVE: f64 = 1.2;
/// One stretch is a small lesson, since doors and warm food disturb it.
const FOLLOWS: f64 = 0.1;
/// Nobody sees its food warm, so it outranks a room on its plan.
const UNSENSED_URGENCY: f64 = 25.0;
/// Until its habit is known.
const USUAL_DUTY: f64 = 0.4;
/// Cold that is left at the end partly leaks away.
const KEPT_SHARE: f64 = 0.8;

/// # fridge
///
/// With a sensor it stores cold. Without, it is always on, and yields less the longer it has been off.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Fridge")]
pub struct Settings {
    /// Its rating.
    power_w: Watts,
    /// For a freezer: [-30, -24, -18, -14].
    #[serde(default = "chilled")]
    comfort: Comfort,
    /// Without a sensor: so long without power is inadmissible.
    #[serde(default = "an_hour")]
    max_off_min: f64,
}

fn chilled() -> Comfort {
    Comfort { too_low: 0.0, low: 2.0, high: 6.0, too_high: 8.0 }
}

fn an_hour() -> f64 {
    60.0
}

impl KindSettings for Settings {
    fn equipment(&self) -> Equipment {
        load(self.power_w, Fallback::On)
    }

    fn check(&self, roles: Roles, _: &House) -> Result<(), Invalid> {
        Invalid::unless(roles.switch, "", "a fridge needs a switch")?;
        Invalid::range(self.max_off_min, "max_off_min", 10.0, 720.0)?;
        Bands::check(Some(self.comfort), &[], LEVELS_C)
    }

    fn preferences(&self) -> Preferences {
        Preferences::bands(self.comfort, &[])
    }

    fn behaviour(&self, _: &Home) -> Box<dyn Behaviour> {
        let bands = Bands { cooling: true, ..Bands::new(self.comfort, &[], self.comfort.high) };
        let rates = USUAL_RATES;
        Box::new(Fridge {
            max_off_hours: self.max_off_min / 60.0,
            bands,
            rates,
            level: None,
            stretch: None,
            off_hours: 0.0,
            habit: Habit::default(),
        })
    }
}

/// K per hour: what it gains by itself, and what the compressor takes at its rating.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Rates {
    warming: f64,
    cooling: f64,
}

/// Since a reading: its level, the hours, and the hours at the compressor's rating.
struct Stretch(f64, f64, f64);

struct Fridge {
    max_off_hours: f64,
    bands: Bands,
    rates: Rates,
    level: Option<f64>,
    stretch: Option<Stretch>,
    /// Time without power that has not been made up yet.
    off_hours: f64,
    habit: Habit,
}

impl Fridge {
    fn thermal(&self, situation: &Situation) -> Option<Thermal<'_>> {
        Some(Thermal {
            bands: &self.bands,
            level: self.level.filter(|_| situation.temperature().trusted().is_some())?,
            drift: self.rates.warming,
            effect: -self.rates.cooling / situation.rating.kw(),
            tolerance: TOLERANCE_K.0,
            least_power: Watts::ZERO,
            trusted: true,
        })
    }

    fn unsensed_satisfaction(&self) -> f64 {
        100.0 * (1.0 - self.off_hours / self.max_off_hours)
    }
}

impl Behaviour for Fridge {
    fn traits(&self) -> Traits {
        Traits {
            controls: &[WishKind::Boost, WishKind::Comfort, WishKind::Relax, WishKind::Manual],
            levels: LEVELS_C,
            ..Traits::COMPRESSOR
        }
    }

    fn recall(&mut self, _: Now, memory: &Memory) {
        self.rates = memory.get("rates").unwrap_or(self.rates);
        self.habit.recall(memory);
    }

    fn save(&self, cx: &mut Context) {
        cx.save("rates", &self.rates);
    }

    fn habit(&self) -> Option<&Habit> {
        Some(&self.habit)
    }

    fn advance(&mut self, situation: &Situation, hours: f64) {
        let duty = situation.draw().as_f64() / situation.rating.as_f64();
        self.habit.observe(situation, hours, situation.draw());
        self.off_hours =
            (self.off_hours + if situation.running { -hours } else { hours }).clamp(0.0, 2.0 * self.max_off_hours);
        // Only warming is assumed between readings: the food must not depend on a guess that it has cooled.
        self.level = self.level.map(|level| level + if situation.running { 0.0 } else { self.rates.warming * hours });
        // A stretch that a doubted or missing reading falls into teaches nothing.
        self.stretch.take_if(|_| situation.temperature().trusted().is_none());
        if let Some(Stretch(_, all, cooled)) = &mut self.stretch {
            (*all, *cooled) = (*all + hours, *cooled + duty * hours);
        }
    }

    fn sense(&mut self, situation: &Situation) {
        let Some(reading) = situation.temperature().trusted() else { return };
        self.level = Some(reading);
        if let Some(Stretch(before, hours, cooled)) = self.stretch.take_if(|stretch| stretch.1 >= STRETCH.in_hours()) {
            let (rate, duty, rates) = ((reading - before) / hours, cooled / hours, &mut self.rates);
            if duty < RESTING_DUTY {
                rates.warming += (rate.clamp(WARMING_K_PER_HOUR.0, WARMING_K_PER_HOUR.1) - rates.warming) * FOLLOWS;
            } else if duty > WORKING_DUTY {
                rates.cooling +=
                    (((rates.warming - rate) / duty).min(FASTEST_COOLING).max(rates.warming * LEAST_RESERVE)
                        - rates.cooling)
                        * FOLLOWS;
            }
        }
        self.stretch.get_or_insert(Stretch(reading, 0.0, 0.0));
    }

    fn react(&mut self, situation: &Situation, reaction: &mut Reaction) {
        let thermal = self.thermal(situation);
        reaction.off_plan = thermal.as_ref().is_some_and(|thermal| thermal.is_off_plan(situation));
        let too_warm = thermal.is_some_and(|thermal| thermal.level > self.bands.now(situation).too_high + 2.0);
        reaction.alarms.raise_while(AlarmKind::TooWarm, too_warm, || Alert::TooWarm);
    }

    fn offer(&self, situation: &Situation) -> emergency::Proposal {
        match self.thermal(situation) {
            // Above its band it runs whatever the plan says.
            Some(thermal) => {
                Thermal { trusted: thermal.level <= self.bands.now(situation).high, ..thermal }.offer(situation)
            }
            None => {
                offer_of([(situation.rating, 100.0), (Watts::ZERO, self.unsensed_satisfaction() - UNSENSED_URGENCY)])
            }
        }
    }

    fn propose(&mut self, situation: &Situation, slots: &[Slot]) -> anticipation::Proposal {
        let Some(thermal) = self.thermal(situation) else {
            return expectation(self.habit.expected(situation, slots, situation.rating.scaled(USUAL_DUTY)));
        };
        let power = slots.iter().map(|slot| situation.available_at(slot.start)).collect();
        // The swing of the relay has to fit inside the band too.
        let band = |slot: &Slot| self.bands.tightened(self.bands.at(situation, slot.middle()), TOLERANCE_K.0);
        storing(Store {
            levels: vec![thermal.mean_level(situation)],
            unit: "°C".into(),
            drift: vec![Series::Constant(thermal.drift)],
            flows: vec![StoreFlow { on_off: true, ..StoreFlow::new(power, vec![Series::Constant(thermal.effect)]) }],
            comfort: Some(slots.iter().map(band).collect()),
            owners_comfort: Some(self.bands.during(situation, slots)),
            end_value: vec![Money(KEPT_SHARE * slots[slots.len() - 1].import.0.max(0.0) / thermal.effect)],
            ..Store::default()
        })
    }

    fn describe(&self, situation: &Situation) -> Description {
        match self.thermal(situation) {
            Some(thermal) => thermal.describe(situation, Kept::Food),
            None if situation.running => doing(Doing::On, Reason::OwnThermostat, self.unsensed_satisfaction()),
            None => doing(Doing::Idle, Reason::OffBriefly, self.unsensed_satisfaction()),
        }
    }
}

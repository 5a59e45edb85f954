//! A hot-water tank with an element or a heat pump of its own, and one probe or none.

mod control;
mod heater;

use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use mahas_protocol::anticipation::{self, Slot};
use mahas_protocol::control::ComfortPeriod;
use mahas_protocol::device::{DeviceSet, Equipment, Fallback, Roles, Setting};
use mahas_protocol::{
    AlarmKind, Celsius, Comfort, Context, Home, InHours, Invalid, Kelvin, Memory, Now, Watts, emergency, hours_between,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::control::{TOLERANCE_K, Why};
use self::heater::{Heater, News};
use super::{KindSettings, load, needs_actuator};
use crate::House;
use crate::equipment::{Bands, Behaviour, Description, Reaction, Situation, Traits, storing};
use crate::hot_water::{
    self, AWAY_C, Cycle, HYGIENE_C, Heating, HotWater, Hygiene, LEVELS_C, LITRES, Source, USUAL_COMFORT, Usage,
};
use crate::learning::profile::Profile;
use crate::overrides::Preferences;
use crate::phrases::Alert;
use crate::readings::Plausible;
use crate::savings::{Baseline, Thermostat};

const KEY: &str = "tank";
/// Without a probe it is filled this often, since only then is its level known. Daily, with room to find a price.
const FILLED_EVERY: SignedDuration = SignedDuration::from_hours(30);
/// A thermostat that is open has let the water fall by no more than this.
const ELEMENT_HYSTERESIS_K: Kelvin = Kelvin(5.0);
const HEAT_PUMP_HYSTERESIS_K: Kelvin = Kelvin(15.0);
/// A thermostat beside a probe may have been turned up to give mahas room, so the baseline's is set no higher than this.
const THRIFTY_C: Celsius = Celsius(55.0);
/// Where the thermostat opened is forgotten at this rate, in case it was turned up.
const CUT_OUT_FADES_K_PER_HOUR: f64 = 1.0 / 24.0;
/// With nothing to show a cut-out, so much heat beyond a full tank has to stand in for it.
const OVERRUN_K: Kelvin = Kelvin(10.0);
/// A mean this far from the plan is worth a new one.
const OFF_PLAN_K: Kelvin = Kelvin(4.0);
/// Even a tank that nobody uses cools by a coarse probe's whole degree in this time.
const LONGEST_STEADY: Duration = Duration::from_hours(8);
/// Heat for so many kelvins of the whole tank reaches a probe at any height.
const FULL_REHEATING_K: Kelvin = Kelvin(55.0);
/// So long without drawing is a fault, if the water is cool.
const LONGEST_IDLE_WHEN_COOL: Duration = Duration::from_hours(1);
/// The same with water of which nothing is known.
const LONGEST_IDLE: Duration = Duration::from_hours(24);
/// A thermostat that opens this near to 60 °C counts as reaching it.
const PROBE_ERROR_K: Kelvin = Kelvin(0.5);
/// So far above its last cut-out, the thermostat has been turned up.
const TURNED_UP_K: Kelvin = Kelvin(3.0);
/// A hygiene cycle aims this much higher than it must, so that it gets there.
const HYGIENE_AIM_K: Kelvin = Kelvin(1.0);
/// However low the comfort band ends, the heater may run this far beyond the hygiene temperature.
const HYGIENE_HEADROOM_K: Kelvin = Kelvin(2.0);

/// # water-heater
///
/// A tank with an element or a heat pump, and its own thermostat behind the switch. Set that to 60 °C or more. The
/// agent learns when water is used, and whether it lies in layers; a probe may be at any height.
///
/// Only a `sensor` counts as a probe. Without one, the tank is known to be full when its thermostat opens, as its meter or the mains shows. It is then
/// filled at least every 30 hours, and a day of twice the usual use can empty a small one unnoticed.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "WaterHeater")]
pub struct Settings {
    /// For a heat-pump tank, with its element.
    power_w: Watts,
    /// Its volume.
    litres: f64,
    /// At the tap, from 0 to 90 °C. Only hygiene heats it beyond the third number.
    #[serde(default = "hot_water")]
    comfort: Comfort,
    /// Other bands for stretches of the week.
    #[serde(default)]
    schedule: Vec<ComfortPeriod>,
    /// It reaches 60 °C at least this often, at a cheap time; 0 for never.
    #[serde(default = "a_week")]
    hygiene_days: u8,
    /// Where the heater's own thermostat is set, until a probe has shown it.
    #[serde(default = "usual_thermostat")]
    thermostat_c: f64,
    /// Makes it a heat-pump tank: heat per watt with the water at 45 °C. One on a meter is recognised anyway.
    cop: Option<f64>,
}

fn hot_water() -> Comfort {
    USUAL_COMFORT
}

fn a_week() -> u8 {
    7
}

fn usual_thermostat() -> f64 {
    62.0
}

impl KindSettings for Settings {
    fn equipment(&self) -> Equipment {
        load(self.power_w, Fallback::Off)
    }

    fn check(&self, roles: Roles, _: &House) -> Result<(), Invalid> {
        needs_actuator(roles)?;
        Invalid::range(self.litres, "litres", LITRES.0, LITRES.1)?;
        Invalid::range(self.thermostat_c, "thermostat_c", 35.0, 90.0)?;
        Invalid::range(self.cop.unwrap_or(1.0), "cop", 1.0, 8.0)?;
        Bands::check(Some(self.comfort), &self.schedule, LEVELS_C)
    }

    fn preferences(&self) -> Preferences {
        Preferences::bands(self.comfort, &self.schedule)
    }

    fn behaviour(&self, home: &Home) -> Box<dyn Behaviour> {
        Box::new(Tank {
            settings: self.clone(),
            zone: home.timezone.clone(),
            water: HotWater::new(self.litres, Bands::new(self.comfort, &self.schedule, AWAY_C.0)),
            heater: Heater::new(self.power_w, self.cop),
            learned: Learned::default(),
            kwh_since_plan: 0.0,
            overrun_k: 0.0,
            unanswered_hours: 0.0,
            was_heating: false,
            finishing: false,
            probe_lost: false,
            news: false,
        })
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Learned {
    /// The reading at which the heater last cut itself out, and when.
    cut_out: Option<(f64, Timestamp)>,
    #[serde(flatten)]
    hygiene: Hygiene,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Saved {
    #[serde(flatten)]
    tank: Learned,
    water: hot_water::Learned,
    heater: heater::Learned,
    /// Version 0.1.0 kept these three in place of `water`: the temperature, and the kW used with a probe and without.
    #[serde(skip_serializing)]
    level: Option<f64>,
    #[serde(skip_serializing)]
    usage: Option<Profile>,
    #[serde(skip_serializing)]
    mean_usage: Option<f64>,
}

struct Tank {
    settings: Settings,
    zone: TimeZone,
    water: HotWater,
    heater: Heater,
    learned: Learned,
    kwh_since_plan: f64,
    /// Heat that has gone in since the estimate was full.
    overrun_k: f64,
    /// How long it has been offered power since it last drew any.
    unanswered_hours: f64,
    was_heating: bool,
    /// A run has begun that is not to end in lukewarm water.
    finishing: bool,
    probe_lost: bool,
    /// Something has happened that must be saved and planned on.
    news: bool,
}

impl Tank {
    fn reading(&self, situation: &Situation) -> Option<Celsius> {
        situation.temperature().trusted().filter(|_| situation.roles.sensor).map(Celsius)
    }

    fn is_blind(&self, situation: &Situation) -> bool {
        !situation.roles.sensor || situation.is_sensor_lost() || self.water.is_blind()
    }

    /// The most that the heater can reach, as far as is known.
    fn most_c(&self, situation: &Situation) -> f64 {
        let faded = |(celsius, at): (f64, Timestamp)| {
            celsius + hours_between(at, situation.now.wall).max(0.0) * CUT_OUT_FADES_K_PER_HOUR
        };
        match self.learned.cut_out {
            _ if self.is_blind(situation) => self.thermostat_c(),
            Some(cut_out) => faded(cut_out),
            None => LEVELS_C.1,
        }
    }

    fn thermostat_c(&self) -> f64 {
        self.learned.cut_out.map_or(self.settings.thermostat_c, |(celsius, _)| celsius)
    }

    fn hot_c(&self, situation: &Situation) -> f64 {
        if self.is_blind(situation) { self.thermostat_c() } else { HYGIENE_C.0 + HYGIENE_AIM_K.0 }
    }

    /// Over a whole run.
    fn heat_per_kw(&self) -> f64 {
        self.heater.heat_per_kw(self.settings.comfort.low)
    }

    fn cycle(&self, situation: &Situation) -> Option<Cycle> {
        let every = if self.is_blind(situation) && !situation.is_away_at(situation.now.wall) {
            FILLED_EVERY
        } else {
            SignedDuration::from_hours(24 * i64::from(self.settings.hygiene_days))
        };
        let heating_hours = self.water.kwh_to(self.hot_c(situation)) / (self.heater.power().kw() * self.heat_per_kw());
        every.is_positive().then_some(Cycle { every, heating_hours })
    }

    fn was_hot(&mut self, situation: &Situation) {
        self.news |= self.learned.hygiene.was_hot(situation.now.wall);
    }

    fn on_news(&mut self, situation: &Situation, news: News) {
        if news == News::CutOut {
            self.water.note_cut_out(situation);
        }
        let blind = self.is_blind(situation);
        let warm = self.reading(situation).filter(|reading| !blind && reading.0 > self.settings.comfort.too_low);
        match (news, warm) {
            (News::CutOut, Some(Celsius(reading))) => {
                self.learned.cut_out = Some((reading, situation.now.wall));
                self.water.fill(situation, reading);
                // It can do no more, so this counts even below 60 °C; the alarm says so.
                if self.cycle(situation).is_some_and(|cycle| self.learned.hygiene.is_near(situation.now.wall, cycle)) {
                    self.was_hot(situation);
                }
            }
            (News::CutOut, None) if blind => {
                self.water.fill(situation, self.thermostat_c());
                self.water.settle(situation, true);
                self.was_hot(situation);
            }
            (News::Satisfied, None) if blind => {
                let hysteresis_k =
                    if self.heater.is_heat_pump() { HEAT_PUMP_HYSTERESIS_K.0 } else { ELEMENT_HYSTERESIS_K.0 };
                self.water.fill(situation, self.thermostat_c() - hysteresis_k);
                if !situation.running {
                    // The cut-out was missed, so nobody knows how much heat went in.
                    self.water.settle(situation, false);
                }
                self.was_hot(situation);
            }
            (News::Mistaken, _) => self.water.doubt(situation),
            _ => {}
        }
        self.finishing = false;
    }

    /// Takes a tank whose heater nothing shows for full once it has had well more than it can hold.
    fn count_overrun(&mut self, situation: &Situation, heat_k: f64) {
        let full =
            self.water.state().is_some_and(|state| state.heated_c > self.thermostat_c() - ELEMENT_HYSTERESIS_K.0);
        let unseen = self.is_blind(situation) && !self.heater.is_watched(situation);
        self.overrun_k = if full && unseen { self.overrun_k + heat_k } else { 0.0 };
        if self.overrun_k > OVERRUN_K.0 + ELEMENT_HYSTERESIS_K.0 {
            self.overrun_k = 0.0;
            self.water.settle(situation, false);
            self.was_hot(situation);
        }
    }

    /// Whether a run on bought power is under way in a layered tank, with the heated water not yet of use.
    fn must_finish(&self, situation: &Situation) -> bool {
        let own_power = situation.planned().is_some_and(|(plan, slot)| plan.is_own_power(slot));
        let begun = || match self.need(situation) {
            Some((Why::Plan, _)) => !own_power,
            Some((why, _)) => matches!(why, Why::Short | Why::Thermostat),
            None => false,
        };
        self.water.is_layered()
            && !situation.is_away_at(situation.now.wall)
            && !self.heater.is_satisfied()
            && self.water.state().is_some_and(|state| state.heated_c < self.useful_c(situation) - TOLERANCE_K.0)
            && (self.finishing || self.was_heating && begun())
    }

    /// What it is compared with.
    fn thermostat(&self, situation: &Situation) -> Option<Thermostat> {
        let mean_c = self.water.state()?.mean_c;
        let hysteresis_k = if self.heater.is_heat_pump() { HEAT_PUMP_HYSTERESIS_K.0 } else { ELEMENT_HYSTERESIS_K.0 };
        let thrifty_c = THRIFTY_C.0.max(self.water.bands.week(situation).comfort.low + ELEMENT_HYSTERESIS_K.0);
        let source = Source {
            thermostat_c: if self.is_blind(situation) {
                self.thermostat_c()
            } else {
                self.thermostat_c().min(thrifty_c)
            },
            hysteresis_k,
            drawn_kw: self.heater.drawn(situation).kw(),
            heat_kw: self.heater.heat_kw(situation, mean_c),
            full_kw: self.heater.power().kw(),
            heat_per_kw: self.heater.heat_per_kw(mean_c),
        };
        self.water.thermostat(situation, source)
    }

    fn raise_alarms(&self, situation: &Situation, reaction: &mut Reaction) {
        let known = self.learned.cut_out.is_some() || self.is_blind(situation);
        let too_cool = self.settings.hygiene_days > 0 && known && self.thermostat_c() < HYGIENE_C.0 - PROBE_ERROR_K.0;
        reaction.alarms.raise_while(AlarmKind::NeverHot, too_cool, || Alert::HeaterNeverHot);
        let cool = self.water.satisfaction_after(situation, 0.0, 0.0) < 100.0 && !self.is_blind(situation);
        let dead = cool && self.heater.idle_hours() > LONGEST_IDLE_WHEN_COOL.in_hours()
            || self.unanswered_hours > LONGEST_IDLE.in_hours();
        reaction.alarms.raise_while(AlarmKind::NotHeating, dead, || Alert::NotHeating);
    }
}

impl Behaviour for Tank {
    fn traits(&self) -> Traits {
        Traits {
            controls: Traits::BAND_CONTROLS,
            levels: LEVELS_C,
            temperature: Plausible {
                moved_by_hours: FULL_REHEATING_K.0 * self.water.capacity() / self.settings.power_w.kw(),
                longest_steady: LONGEST_STEADY,
                ..Plausible::WATER
            },
            ..if self.settings.cop.is_some() { Traits::COMPRESSOR } else { Traits::RELAY }
        }
    }

    fn recall(&mut self, now: Now, memory: &Memory) {
        let saved: Saved = memory.get(KEY).unwrap_or_default();
        (self.learned, self.water.learned, self.heater.learned) = (saved.tank, saved.water, saved.heater);
        if let Some(profile) = saved.usage {
            let usage =
                Usage::from_habit(&self.zone, now.wall, |time| profile.mean(&self.zone, time).or(saved.mean_usage));
            self.water.learned = hot_water::Learned::from_stirred(saved.level, usage);
        }
    }

    fn save(&self, cx: &mut Context) {
        let (water, heater) = (self.water.learned.clone(), self.heater.learned);
        cx.save(KEY, &Saved { tank: self.learned, water, heater, ..Saved::default() });
    }

    fn advance(&mut self, situation: &Situation, hours: f64) {
        let news = self.heater.observe(situation, hours);
        let Some(state) = self.water.state() else { return };
        let heat_kw = self.heater.heat_kw(situation, state.heated_c);
        let most_c = if self.is_blind(situation) { self.thermostat_c() } else { LEVELS_C.1 };
        // A heat pump's thermostat lets a good part of the tank go before it calls.
        self.water.is_undisturbed = self.heater.is_satisfied() && !self.heater.is_heat_pump();
        self.water.advance(situation, hours, heat_kw, most_c);
        self.kwh_since_plan += heat_kw / self.heater.heat_per_kw(state.heated_c) * hours;
        self.count_overrun(situation, heat_kw * hours / self.water.capacity());
        if self.heater.is_satisfied() && !situation.is_away_at(situation.now.wall) {
            self.unanswered_hours += hours;
        } else if heat_kw > 0.0 && self.heater.is_watched(situation) {
            self.unanswered_hours = 0.0;
        }
        news.into_iter().for_each(|news| self.on_news(situation, news));
        // After a run the probe has shown all that it can of the water under it.
        if std::mem::replace(&mut self.was_heating, heat_kw > 0.0) && !self.was_heating && !self.is_blind(situation) {
            self.water.settle(situation, true);
        }
    }

    fn sense(&mut self, situation: &Situation) {
        let Some(Celsius(reading)) = self.reading(situation) else { return };
        self.news |= self.water.state().is_none();
        self.water.read(situation, reading).into_iter().for_each(|ratio| self.heater.learn_efficiency(ratio));
        self.learned.cut_out.take_if(|(celsius, _)| reading > *celsius + TURNED_UP_K.0);
        // A hot top says nothing of the water under it, where legionella grows.
        if reading >= HYGIENE_C.0
            && self.water.state().is_some_and(|state| state.heated_c >= HYGIENE_C.0 - TOLERANCE_K.0)
        {
            self.was_hot(situation);
        }
    }

    fn react(&mut self, situation: &Situation, reaction: &mut Reaction) {
        self.news |= self.learned.hygiene.keep_time(situation.now.wall);
        let guess_c = self.is_blind(situation).then_some(self.settings.comfort.low);
        self.water.element_below_c = self.heater.element_below_c(self.thermostat_c());
        self.water.begin(situation, situation.roles.sensor, guess_c);
        let was_lost = std::mem::replace(&mut self.probe_lost, situation.is_sensor_lost());
        if self.probe_lost && !was_lost && situation.temperature().doubt().is_some() {
            // It has been believed for hours in which it hid whatever was used.
            self.water.doubt(situation);
        }
        self.finishing = self.must_finish(situation);
        self.raise_alarms(situation, reaction);
        if let Some(state) = self.water.state().filter(|_| situation.manual().is_none() && !self.heater.is_satisfied())
        {
            let planned = situation.planned().and_then(|(plan, slot)| plan.level_at(slot, situation.now.wall));
            reaction.off_plan = planned.is_none_or(|planned| (planned - state.mean_c).abs() > OFF_PLAN_K.0);
        }
        reaction.save = std::mem::take(&mut self.news);
        reaction.replan = reaction.save;
    }

    fn offer(&self, situation: &Situation) -> emergency::Proposal {
        self.options(situation)
    }

    fn may_run(&self, situation: &Situation) -> bool {
        self.reading(situation)
            .is_none_or(|reading| reading.0 < self.settings.comfort.too_high.max(HYGIENE_C.0 + HYGIENE_HEADROOM_K.0))
    }

    fn propose(&mut self, situation: &Situation, slots: &[Slot]) -> anticipation::Proposal {
        self.kwh_since_plan = 0.0;
        let hot_slot = self.learned.hygiene.plan(situation.now.wall, self.cycle(situation), slots);
        let heating = Heating {
            power: self.heater.power(),
            heat_per_kw: self.heat_per_kw(),
            most_c: self.most_c(situation),
            goal: hot_slot.map(|slot| (slot, self.hot_c(situation))),
        };
        self.water.store(situation, slots, heating).map(storing).unwrap_or_default()
    }

    fn command(&self, situation: &Situation) -> Option<DeviceSet> {
        let is_known = |setting: Setting| (setting.low_w > Watts::ZERO) == (setting.high_w > Watts::ZERO);
        let is_found = situation.device.setting.is_some_and(is_known) || situation.is_first_state_overdue();
        // Power that was set aside in case the heater is on does not switch it on.
        let power_w = situation.granted.filter(|_| is_found || self.water.state().is_some())?;
        Some(DeviceSet { power_w, ..DeviceSet::default() })
    }

    fn baseline(&self, situation: &Situation, _: f64) -> Baseline {
        Baseline { tank: self.thermostat(situation), ..Baseline::default() }
    }

    fn describe(&self, situation: &Situation) -> Description {
        self.status(situation)
    }
}

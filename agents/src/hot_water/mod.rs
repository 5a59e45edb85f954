//! A hot-water tank without its heater: what is in it, what will be used, and the store that the plan sees.
//!
//! The store's level is the mean temperature. Water lies in layers, so the tap stays hot long after the mean has left
//! the comfort band, and the band is lowered by that much.

mod baseline;
mod hygiene;
mod layers;
mod store;
mod usage;
mod water;

use std::time::Duration;

use jiff::Timestamp;
use mahas_protocol::{Celsius, Comfort, InHours, Kelvin, hours_between};
use serde::{Deserialize, Serialize};

pub use self::baseline::Source;
pub use self::hygiene::{Cycle, HYGIENE_C, Hygiene};
use self::layers::{AROUND_C, HEATED};
pub use self::store::{Heating, LIFT_LOSS_PER_K};
pub use self::usage::Usage;
use self::water::{Probe, Since, Threshold, Water};
use crate::equipment::{Bands, Situation};
use crate::phrases::Reason;
use crate::rounding::ALL_BUT_ROUNDING;

pub const LEVELS_C: (f64, f64) = (0.0, 90.0);
pub const LITRES: (f64, f64) = (5.0, 10_000.0);
pub const USUAL_COMFORT: Comfort = Comfort { too_low: 38.0, low: 45.0, high: 65.0, too_high: 75.0 };
/// Held while nobody is home, against frost.
pub const AWAY_C: Celsius = Celsius(8.0);
const KWH_PER_LITRE_K: f64 = 4.186 / 3600.0;
/// Until habits are known, a day's use lowers the mean by this much, as tanks are sized to last a day.
const FIRST_DAILY_USE_K: Kelvin = Kelvin(20.0);
const STEP: Duration = Duration::from_mins(1);
/// After so long without a reading, the usual use is assumed.
const UNREAD_TIME: Duration = Duration::from_mins(15);
/// Use that nothing shows is taken to be this share above the usual.
const LEAST_CAUTION: f64 = 0.1;
const FIRST_CAUTION: f64 = 0.25;
const MOST_CAUTION: f64 = 1.5;
/// Caution tends to this multiple of the root mean square of the shares by which use has been underestimated.
const CAUTION_PER_MISS: f64 = 1.5;
/// The same where the hot water ran out.
const CAUTION_PER_COLD_MISS: f64 = 3.5;
/// From this caution on, a household's use is erratic.
const ERRATIC: f64 = 0.6;
/// So much assumed use makes a full lesson in caution, which moves it by this share.
const FULL_LESSON_K: Kelvin = Kelvin(15.0);
const LESSON_SHARE: f64 = 0.15;
/// The layer of the thermostat that brings in a heat-pump tank's element: a quarter of the way down.
const ELEMENT_LAYER: usize = 3;
/// A stop longer than this has left the tank's balance unknown.
const LONGEST_GAP: Duration = Duration::from_mins(30);
/// Of an ordinary insulated tank of so many litres.
const USUAL_LOSS_KW_PER_K: f64 = 0.0016;
const USUAL_LITRES: f64 = 200.0;
/// Whatever the plan says, a tank is heated once this share of its margin is all that is left.
pub const LAST_MARGIN: f64 = 0.5;
/// After so long unheated it is empty anyway.
const LONGEST_STOP: Duration = Duration::from_hours(48);

/// What is kept across restarts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Learned {
    water: Option<Water>,
    usage: Usage,
    caution: Option<f64>,
    /// The mean temperature that the energy balance gives, since the last time that the true one was known.
    balance_c: Option<f64>,
    /// The lowest that it has been since then.
    lowest_c: Option<f64>,
    /// The share of the use that the probe does not show.
    unseen_share: f64,
    at: Option<Timestamp>,
}

impl Learned {
    /// From a model that took the tank for stirred.
    pub fn from_stirred(celsius: Option<f64>, usage: Usage) -> Self {
        Self { water: celsius.map(|celsius| Water::new(celsius, true)), usage, ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Span {
    hours: f64,
    heat_kwh: f64,
    usual_kwh: f64,
}

/// Where the water stands, in kelvins of the mean.
#[derive(Clone, Copy, Debug)]
pub struct State {
    pub mean_c: f64,
    /// Around the heater.
    pub heated_c: f64,
    /// The temperature of a stirred tank that would serve the tap as long.
    pub equivalent_c: f64,
    /// How far the mean may fall below the band before the tap does, or an element comes in.
    credit_k: f64,
}

pub struct HotWater {
    pub bands: Bands,
    pub learned: Learned,
    /// Where a heat-pump tank's element comes in.
    pub element_below_c: Option<f64>,
    /// The heater's thermostat is open although it has power, so next to nothing is being used.
    pub is_undisturbed: bool,
    litres: f64,
    state: Option<State>,
    unmodelled: Span,
    unread: Span,
}

impl HotWater {
    pub fn new(litres: f64, bands: Bands) -> Self {
        let (unmodelled, unread) = Default::default();
        let (learned, element_below_c, is_undisturbed) = Default::default();
        Self { bands, learned, element_below_c, is_undisturbed, litres, state: None, unmodelled, unread }
    }

    /// kWh per K.
    pub fn capacity(&self) -> f64 {
        self.litres * KWH_PER_LITRE_K
    }

    /// The share of its warmth that it loses in an hour, which grows with the surface.
    /// What that gets wrong is learned as use.
    fn loss_per_hour(&self) -> f64 {
        USUAL_LOSS_KW_PER_K * (self.litres / USUAL_LITRES).powf(2.0 / 3.0) / self.capacity()
    }

    /// `None` until the first reading, or [`begin`](Self::begin).
    pub fn state(&self) -> Option<State> {
        self.state
    }

    pub fn is_layered(&self) -> bool {
        self.learned.water.as_ref().is_some_and(|water| water.probe() != Probe::Mixed)
    }

    /// There is no probe, or one that heating does not move.
    pub fn is_blind(&self) -> bool {
        self.learned.water.as_ref().is_some_and(|water| water.probe() == Probe::Blind)
    }

    /// Use that nothing showed has often been far above the usual.
    pub fn is_erratic(&self) -> bool {
        self.caution() >= ERRATIC
    }

    fn caution(&self) -> f64 {
        self.learned.caution.unwrap_or(FIRST_CAUTION)
    }

    pub fn usual_kw(&self, situation: &Situation, start: Timestamp, end: Timestamp) -> f64 {
        if situation.is_away_at(start) {
            0.0
        } else {
            self.learned.usage.usual_kw(&situation.home.timezone, start, end)
        }
    }

    /// Takes up what was saved or, with nothing saved, starts from `first_c` if there is one.
    pub fn begin(&mut self, situation: &Situation, probed: bool, first_c: Option<f64>) {
        if self.state.is_some() {
            return;
        }
        let saved = self.learned.water.take();
        let first_c =
            saved.as_ref().filter(|water| water.suits(!probed)).map(|water| water.layers().mean()).or(first_c);
        self.learned.water = saved.filter(|water| water.suits(probed)).or(first_c.map(|at| Water::new(at, probed)));
        self.refresh(situation);
        let now = situation.now.wall;
        let stopped = self.learned.at.filter(|&at| hours_between(at, now) > LONGEST_GAP.in_hours());
        if let Some(since) = stopped {
            // Nobody knows whether it was heated meanwhile, so it is taken not to have been.
            let (hours, loss_per_hour) = (hours_between(since, now).min(LONGEST_STOP.in_hours()), self.loss_per_hour());
            let used_k = self.usual_kw(situation, since, now) * hours / self.capacity();
            if let Some(water) = &mut self.learned.water {
                water.advance(hours, 0.0, loss_per_hour, LEVELS_C.1);
                water.assume(used_k);
            }
            (self.learned.balance_c, self.learned.at) = (None, None);
            self.refresh(situation);
        }
    }

    /// `hours` have passed with `heat_kw` going in. The heater takes the water no further than `most_c`.
    pub fn advance(&mut self, situation: &Situation, hours: f64, heat_kw: f64, most_c: f64) {
        self.unmodelled.hours += hours;
        self.unmodelled.heat_kwh += heat_kw * hours;
        if self.unmodelled.hours < STEP.in_hours() * ALL_BUT_ROUNDING {
            return;
        }
        self.step(situation, most_c);
        if self.unread.hours >= UNREAD_TIME.in_hours()
            || self.learned.water.as_ref().is_some_and(|water| water.suits(false))
        {
            let usual_kwh = std::mem::take(&mut self.unread.usual_kwh);
            let used_k = usual_kwh * (1.0 + self.caution()) / self.capacity();
            self.learned.water.iter_mut().for_each(|water| water.assume(used_k));
            self.enter(situation, 0.0, Some(usual_kwh));
        }
        self.refresh(situation);
    }

    fn step(&mut self, situation: &Situation, most_c: f64) {
        let Span { hours, heat_kwh, .. } = std::mem::take(&mut self.unmodelled);
        let (now, heat_k, loss_per_hour) = (situation.now.wall, heat_kwh / self.capacity(), self.loss_per_hour());
        let usual_kwh = if self.is_undisturbed { 0.0 } else { self.usual_kw(situation, now, now) * hours };
        let Some(water) = self.learned.water.as_mut().filter(|_| self.state.is_some()) else { return };
        let lost_k = water.advance(hours, heat_k, loss_per_hour, most_c);
        self.learned.balance_c = self.learned.balance_c.map(|mean| mean + heat_k - lost_k);
        self.learned.at = Some(now);
        self.unread.hours += hours;
        self.unread.heat_kwh += heat_kwh;
        self.unread.usual_kwh += usual_kwh;
    }

    fn enter(&mut self, situation: &Situation, seen_kwh: f64, assumed_kwh: Option<f64>) {
        let used_kwh = seen_kwh + assumed_kwh.unwrap_or(0.0);
        self.learned.balance_c = self.learned.balance_c.map(|mean| mean - used_kwh / self.capacity());
        self.learned.lowest_c = self.learned.balance_c.map(|mean| self.learned.lowest_c.unwrap_or(mean).min(mean));
        if self.state.is_some() && !situation.is_away_at(situation.now.wall) {
            self.learned.usage.add(&situation.home.timezone, situation.now.wall, seen_kwh, assumed_kwh);
        }
    }

    /// Takes the probe's reading. With all the water warming as one, returns the heat that was seen to go in over
    /// the heat that was said to.
    pub fn read(&mut self, situation: &Situation, reading: f64) -> Option<f64> {
        self.begin(situation, true, Some(reading));
        self.step(situation, LEVELS_C.1);
        let (Span { hours, heat_kwh, usual_kwh }, capacity) = (std::mem::take(&mut self.unread), self.capacity());
        let expected_k = usual_kwh * (1.0 + self.caution()) / capacity;
        let shown = self.learned.water.as_mut()?.read(reading, Since { hours, expected_k, heating: heat_kwh > 0.0 });
        self.enter(
            situation,
            shown.used_k * capacity,
            (shown.assumed_share > 0.0).then_some(usual_kwh * shown.assumed_share),
        );
        // Averaged over the last few days' use.
        let weight = (usual_kwh / capacity / (2.0 * FIRST_DAILY_USE_K.0)).min(1.0);
        self.learned.unseen_share += (shown.assumed_share - self.learned.unseen_share) * weight;
        self.refresh(situation);
        shown.heat_ratio
    }

    /// All that the heater reaches is at least this hot.
    pub fn fill(&mut self, situation: &Situation, celsius: f64) {
        self.step(situation, celsius.max(self.state.map_or(celsius, |state| state.heated_c)));
        self.learned.water.iter_mut().for_each(|water| water.fill(celsius));
        self.refresh(situation);
    }

    /// The heater's own thermostat has opened.
    pub fn note_cut_out(&mut self, situation: &Situation) {
        self.learned.water.iter_mut().for_each(Water::note_cut_out);
        self.refresh(situation);
    }

    /// It is less full than was thought, by an unknown amount.
    pub fn doubt(&mut self, situation: &Situation) {
        self.learned.water.iter_mut().for_each(|water| water.assume(FIRST_DAILY_USE_K.0 / 2.0));
        self.learned.balance_c = None;
        self.refresh(situation);
    }

    /// The heat in the tank is known now, so the balance says how much was really used since it last was.
    /// That needs all the heat that went in to have been `counted`.
    pub fn settle(&mut self, situation: &Situation, counted: bool) {
        let Some(State { mean_c, equivalent_c, .. }) = self.state else { return };
        let empty_c = mean_c - (equivalent_c - self.bands.week(situation).comfort.low);
        let lowest_c = self.learned.lowest_c.take().unwrap_or(mean_c);
        let more_k = self.learned.balance_c.replace(mean_c).filter(|_| counted).map(|balance_c| balance_c - mean_c);
        let assumed_k = self.learned.usage.assumed_kwh() / self.capacity();
        if let Some(more_k) = more_k.filter(|_| assumed_k > 0.0) {
            let per_miss = if lowest_c - more_k > empty_c { CAUTION_PER_MISS } else { CAUTION_PER_COLD_MISS };
            let earned = (per_miss * more_k / assumed_k.max(FULL_LESSON_K.0)).clamp(0.0, 2.0 * MOST_CAUTION);
            let (weight, square) = (LESSON_SHARE * (assumed_k / FULL_LESSON_K.0).min(1.0), self.caution().powi(2));
            let caution = (square + (earned.powi(2) - square) * weight).sqrt();
            self.learned.caution = Some(caution.clamp(LEAST_CAUTION, MOST_CAUTION));
        }
        self.learned.usage.correct(more_k.map(|more_k| more_k * self.capacity()));
        self.refresh(situation);
    }

    fn refresh(&mut self, situation: &Situation) {
        let first_daily_kwh = FIRST_DAILY_USE_K.0 * self.capacity();
        self.learned.usage.refresh(&situation.home.timezone, situation.now.wall, first_daily_kwh);
        let Some(water) = &mut self.learned.water else { return };
        let tap = Threshold { layer: 0, celsius: self.bands.week(situation).comfort.low };
        water.choose(tap);
        let (layers, reserve_k) = (water.layers(), water.reserve(tap));
        let element = self.element_below_c.map(|celsius| water.reserve(Threshold { layer: ELEMENT_LAYER, celsius }));
        self.state = Some(State {
            mean_c: layers.mean(),
            heated_c: layers.at(HEATED),
            equivalent_c: tap.celsius + reserve_k,
            credit_k: tap.celsius + element.map_or(reserve_k, |element_k| element_k.min(reserve_k)) - layers.mean(),
        });
    }

    /// The mean temperature once all that the heater reaches is at `celsius`.
    pub fn mean_when_heated_to(&self, celsius: f64) -> f64 {
        let Some(water) = self.learned.water.as_ref().filter(|_| self.is_layered()) else { return celsius };
        let mut layers = water.layers();
        layers.cool_up_to(0, celsius);
        layers.warm_down_to(HEATED, celsius);
        layers.mean()
    }

    /// The heat that takes all that the heater reaches to `celsius`.
    pub fn kwh_to(&self, celsius: f64) -> f64 {
        self.state.map_or(0.0, |state| (self.mean_when_heated_to(celsius) - state.mean_c).max(0.0) * self.capacity())
    }

    /// The owner's satisfaction with the tap once the usual water has been used for `hours`, with `heat_kw` going in.
    pub fn satisfaction_after(&self, situation: &Situation, hours: f64, heat_kw: f64) -> f64 {
        let (Some(state), now) = (self.state, situation.now.wall) else { return 100.0 };
        let lost_k = self.loss_per_hour() * (state.mean_c - AROUND_C.0) * hours;
        let gained_k = (heat_kw - self.usual_kw(situation, now, now)) * hours / self.capacity();
        let band = self.bands.now(situation);
        band.satisfaction((state.equivalent_c + gained_k - lost_k).min(band.high)).get()
    }

    /// How much hot water is left, for people. It is an estimate, and says so.
    pub fn reserve_in_words(&self, situation: &Situation) -> Option<Reason> {
        const SHOWER_C: Celsius = Celsius(40.0);
        const ROUND_LITRES: f64 = 20.0;
        let (state, water) = self.state.zip(self.learned.water.as_ref())?;
        let reserve_k = state.equivalent_c - self.bands.week(situation).comfort.low;
        match (self.litres * reserve_k / (SHOWER_C.0 - water.inlet_c()) / ROUND_LITRES).floor() * ROUND_LITRES {
            litres if litres > 0.0 => Some(Reason::WaterLeft { litres, level: SHOWER_C.0 }),
            _ => Some(Reason::LittleWaterLeft),
        }
    }
}

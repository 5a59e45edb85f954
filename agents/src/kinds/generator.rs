//! What sun and wind share: a forecast that learns from the meter, and curtailment where the device allows it.

use std::time::Duration;

use jiff::Timestamp;
use mahas_protocol::anticipation::{self, Slot, Store, StoreFlow};
use mahas_protocol::device::{DeviceSet, Equipment, Fallback, Flow, Roles, SetpointKind};
use mahas_protocol::{Context, Doing, Fixed, InHours, Invalid, Memory, Now, Watts, emergency, hours_between};

use super::echo::{Echo, Rest};
use crate::equipment::{
    Behaviour, Description, Habit, Reaction, Situation, Traits, doing, expectation, must_run, storing,
};
use crate::phrases::Reason;
use crate::savings::Baseline;

pub const CORRECTION_KEY: &str = "correction";
/// Corrections are learned for each three hours of the day, which catches shade.
const PARTS_OF_DAY: usize = 8;
/// They fade over this much of their part of the day: about two weeks.
const MEMORY: Duration = Duration::from_hours(40);
/// They start as if this long at the rating had matched the model.
const PRIOR_TIME: Duration = Duration::from_mins(30);
const RECENT_TIME: Duration = Duration::from_mins(12);
/// How long today's departure from the forecast tends to last.
const FADING_TIME: Duration = Duration::from_hours(5);
/// Where exporting pays nothing, so much more than the likeliest production is planned for. A surplus that finds the
/// stores full is lost, while one that fails to come only costs a little more at another hour.
const ROOM_FOR_MORE: f64 = 0.1;
/// A little export is left, so that loads that follow the meter still see that there is more.
const TELLTALE: Watts = Watts::new(100);
/// A time of day departs from the whole day's correction only on this much more evidence.
const PRIORS_PER_PART: f64 = 4.0;
/// Inverters stay a little under their cap.
const AT_CAP: f64 = 0.9;
/// Less is not worth a write.
const LEAST_RAISE: Watts = Watts::new(50);
/// Dawn and dusk say nothing of how good the forecast is.
const FAINT_SHARE: f64 = 0.03;
/// The most that clouds make of a forecast, either way.
const DEPARTURES: (f64, f64) = (0.1, 3.0);

/// The physics of a source.
pub trait Source: Send {
    /// What it would produce under a slot's weather, if that says.
    fn modelled(&self, slot: &Slot) -> Option<Watts>;
}

pub fn equipment(rating: Watts) -> Equipment {
    Equipment { rating, flow: Flow::Generator, fallback: Fallback::On }
}

pub fn check_roles(roles: Roles) -> Result<(), Invalid> {
    Invalid::unless(!roles.switch, "switch", "a generator is curtailed by a setpoint; name its plug as the meter")?;
    Invalid::unless(roles.setpoint != Some(SetpointKind::Temperature), "setpoint", "this kind's setpoint is a power")?;
    Invalid::unless(roles.meter || roles.setpoint.is_none(), "setpoint", "curtailment needs a meter on the generator")
}

/// The most that may be exported now.
pub fn allowed_export(situation: &Situation) -> Option<Watts> {
    let unwanted = situation.planned().is_some_and(|(plan, slot)| plan.slots[slot].export.0 < 0.0);
    if unwanted { Some(TELLTALE.min(situation.export_limit.unwrap_or(TELLTALE))) } else { situation.export_limit }
}

pub struct Generator<S> {
    source: S,
    /// By part of the day: kWh produced and kWh modelled.
    sums: [(f64, f64); PARTS_OF_DAY],
    /// The same over the last minutes, as kW, against the corrected model.
    recent: (f64, f64),
    /// The uncorrected model for the slots of the last request.
    modelled: Vec<(Timestamp, Option<Watts>)>,
    habit: Habit,
    cap: Option<Watts>,
    /// The sum of what its caps have changed about its production.
    steered: Watts,
    echo: Echo,
}

impl<S: Source> Generator<S> {
    pub fn new(source: S) -> Self {
        Self {
            source,
            sums: [(0.0, 0.0); PARTS_OF_DAY],
            recent: (0.0, 0.0),
            modelled: Vec::new(),
            habit: Habit::default(),
            cap: None,
            steered: Watts::ZERO,
            echo: Echo::default(),
        }
    }

    fn part_of_day(time: Timestamp) -> usize {
        time.as_second().rem_euclid(86_400) as usize * PARTS_OF_DAY / 86_400
    }

    fn corrected(&self, situation: &Situation, time: Timestamp, modelled: Watts) -> f64 {
        let prior = PRIOR_TIME.in_hours() * situation.rating.kw();
        let (all_made, all_modelled) =
            self.sums.iter().fold((prior, prior), |sum, part| (sum.0 + part.0, sum.1 + part.1));
        let (made, expected) = self.sums[Self::part_of_day(time)];
        modelled.kw() * (made + PRIORS_PER_PART * prior * all_made / all_modelled)
            / (expected + PRIORS_PER_PART * prior)
    }

    fn modelled_at(&self, time: Timestamp) -> Option<Watts> {
        self.modelled.iter().find(|(end, _)| time <= *end)?.1
    }

    fn is_curtailed(&self, situation: &Situation) -> bool {
        self.cap.is_some_and(|cap| situation.draw() > cap.scaled(AT_CAP) - TELLTALE)
    }
}

impl<S: Source> Behaviour for Generator<S> {
    fn traits(&self) -> Traits {
        Traits { controls: &[], follows_meter: true, ..Traits::UNWORN }
    }

    fn recall(&mut self, _: Now, memory: &Memory) {
        self.sums = memory.get(CORRECTION_KEY).unwrap_or(self.sums);
        self.habit.recall(memory);
    }

    fn save(&self, cx: &mut Context) {
        cx.save(CORRECTION_KEY, &self.sums);
    }

    fn habit(&self) -> Option<&Habit> {
        Some(&self.habit)
    }

    fn advance(&mut self, situation: &Situation, hours: f64) {
        let now = situation.now.wall;
        // What it could have made under a cap is not known.
        let Some(made) = situation.power().trusted().filter(|_| !self.is_curtailed(situation)) else {
            return;
        };
        self.habit.observe(situation, hours, made);
        let Some(modelled) = self.modelled_at(now) else {
            return;
        };
        let (expected, fresh) =
            (self.corrected(situation, now, modelled), 1.0 - (-hours / RECENT_TIME.in_hours()).exp());
        self.recent =
            (self.recent.0 + (made.kw() - self.recent.0) * fresh, self.recent.1 + (expected - self.recent.1) * fresh);
        let (sum, kept) = (&mut self.sums[Self::part_of_day(now)], (-hours / MEMORY.in_hours()).exp());
        *sum = (sum.0 * kept + made.kw().max(0.0) * hours, sum.1 * kept + modelled.kw() * hours);
    }

    fn react(&mut self, situation: &Situation, _: &mut Reaction) {
        // No battery should have to cover what it could make.
        let rest = situation.balance.map(|(house, made)| Rest {
            all: made + house.import_w - house.storage_w.min(Watts::ZERO),
            base: house.base_w,
        });
        let (now, made) = (situation.now.steady, situation.draw());
        self.echo.follow(now, self.steered, true, rest);
        let held_at = self.cap.filter(|_| self.is_curtailed(situation));
        let allowed = allowed_export(situation).filter(|_| situation.takes_any_power());
        self.cap = allowed.map(|allowed| {
            // Without a reading, only what the grid may take is safe.
            let cap = rest.map_or(Watts::ZERO, |rest| self.echo.believed(rest)) + allowed;
            let cap = cap.clamp(Watts::ZERO, situation.rating);
            self.cap.filter(|&old| old <= cap && cap - old < LEAST_RAISE).unwrap_or(cap)
        });
        // A cap above what it makes changes nothing, and so has no echo.
        self.steered +=
            self.cap.map_or(Watts::ZERO, |cap| held_at.map_or((cap - made).min(Watts::ZERO), |old| cap - old));
        self.echo.follow(now, self.steered, true, rest);
    }

    fn offer(&self, situation: &Situation) -> emergency::Proposal {
        must_run(-situation.draw().max(Watts::ZERO))
    }

    fn propose(&mut self, situation: &Situation, slots: &[Slot]) -> anticipation::Proposal {
        self.modelled = slots.iter().map(|slot| (slot.end, self.source.modelled(slot))).collect();
        let small = FAINT_SHARE * situation.rating.kw();
        let departure = ((self.recent.0 + small) / (self.recent.1 + small)).clamp(DEPARTURES.0, DEPARTURES.1) - 1.0;
        let usual = self.habit.expected(situation, slots, Watts::ZERO);
        let expected = |((slot, (_, modelled)), usual): ((&Slot, &(Timestamp, Option<Watts>)), Watts)| {
            let known = (-hours_between(slots[0].start, slot.middle()) / FADING_TIME.in_hours()).exp();
            let wasted = if slot.import.0 > 0.0 { (1.0 - slot.export.0 / slot.import.0).clamp(0.0, 1.0) } else { 0.0 };
            let today = 1.0 + departure * known + ROOM_FOR_MORE * wasted * (1.0 - known).sqrt();
            let made = modelled
                .map_or(usual, |modelled| Watts::from_kw(self.corrected(situation, slot.middle(), modelled) * today));
            -made.clamp(Watts::ZERO, situation.rating)
        };
        let power: Vec<Watts> = slots.iter().zip(&self.modelled).zip(usual).map(expected).collect();
        if situation.takes_any_power() {
            storing(Store { flows: vec![StoreFlow::new(power.into_iter().collect(), Vec::new())], ..Store::default() })
        } else {
            expectation(power)
        }
    }

    fn command(&self, situation: &Situation) -> Option<DeviceSet> {
        situation
            .takes_any_power()
            .then(|| DeviceSet { power_w: self.cap.unwrap_or(situation.rating), ..DeviceSet::default() })
    }

    fn baseline(&self, situation: &Situation, _: f64) -> Baseline {
        let now = situation.now.wall;
        let modelled = self.modelled_at(now).filter(|_| self.is_curtailed(situation));
        let possible = modelled.map(|modelled| Watts::from_kw(self.corrected(situation, now, modelled)));
        let curtailed = possible.unwrap_or_default().min(situation.rating) - situation.draw();
        Baseline { curtailed: curtailed.max(Watts::ZERO), ..Baseline::default() }
    }

    fn describe(&self, situation: &Situation) -> Description {
        match situation.draw() {
            _ if self.is_curtailed(situation) => doing(Doing::Curtailed, Reason::Curtailed, 100.0),
            made if made > Watts::ZERO => doing(
                Doing::Producing,
                Reason::Producing { percent: Fixed(100.0 * made.as_f64() / situation.rating.as_f64()) },
                100.0,
            ),
            _ if situation.power().trusted().is_none() => doing(Doing::Idle, Reason::ProductionUnmeasured, 100.0),
            _ => doing(Doing::Idle, Reason::NotProducing, 100.0),
        }
    }
}

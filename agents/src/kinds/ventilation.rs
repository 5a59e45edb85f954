//! A fan that runs for CO2, for humidity, for so many hours a day, or for any of these together.

use std::time::Duration;

use mahas_protocol::anticipation::{self, Slot};
use mahas_protocol::control::WishKind;
use mahas_protocol::device::{Equipment, Fallback, Quantity, Roles};
use mahas_protocol::{Context, Doing, Home, InHours, Invalid, Memory, Now, Watts, emergency};
use schemars::JsonSchema;
use serde::Deserialize;

use super::daily_hours::DailyHours;
use super::{KindSettings, load, needs_actuator};
use crate::House;
use crate::equipment::{Behaviour, Description, Habit, Situation, Traits, doing, expectation, ladder};
use crate::phrases::Reason;
use crate::precedence::Precedence;

/// Once running, it goes on until the air is this share of the range better than good enough.
const OVERRUN: f64 = 0.2;
/// With a silent sensor and no daily hours, it runs this long a day.
const BLIND_TIME: Duration = Duration::from_hours(8);
/// A fan's speed for air that is only just bad.
const GENTLE_SHARE: f64 = 0.4;
/// Slower than this it moves no air.
const STALLING_SHARE: f64 = 0.2;

/// # ventilation
///
/// Runs until the air is clearly good; with a silent sensor, 8 hours a day.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Ventilation")]
pub struct Settings {
    /// Its rating.
    power_w: Watts,
    /// Where satisfaction starts to fall and where it is 0, such as `[800, 1400]`.
    co2_ppm: Option<(f64, f64)>,
    /// The same for humidity, such as `[60, 80]`.
    humidity_percent: Option<(f64, f64)>,
    /// The least that it runs.
    hours_per_day: Option<f64>,
}

impl KindSettings for Settings {
    const LEAST_RATING: Watts = Watts::new(1);

    fn equipment(&self) -> Equipment {
        load(self.power_w, Fallback::On)
    }

    fn check(&self, roles: Roles, _: &House) -> Result<(), Invalid> {
        needs_actuator(roles)?;
        let sensing = self.co2_ppm.is_some() || self.humidity_percent.is_some();
        Invalid::unless(
            sensing || self.hours_per_day.is_some(),
            "",
            "give co2_ppm, humidity_percent or hours_per_day",
        )?;
        for (key, range, example) in
            [("co2_ppm", self.co2_ppm, "[800, 1400]"), ("humidity_percent", self.humidity_percent, "[60, 80]")]
        {
            Invalid::unless(range.is_none() || roles.sensor, key, format!("{key} needs a sensor"))?;
            Invalid::unless(
                range.is_none_or(|(good, bad)| good < bad),
                key,
                format!("give a good and a bad level, such as {example}"),
            )?;
        }
        DailyHours::new(self.hours_per_day.unwrap_or(0.0), None, None).check()
    }

    fn behaviour(&self, _: &Home) -> Box<dyn Behaviour> {
        let daily = DailyHours::new(self.hours_per_day.unwrap_or(BLIND_TIME.in_hours()), None, None);
        Box::new(Fan { settings: self.clone(), daily, habit: Habit::default(), clearing: false })
    }
}

struct Fan {
    settings: Settings,
    daily: DailyHours,
    habit: Habit,
    /// The air went bad, and is not yet clearly good again.
    clearing: bool,
}

/// The worst of what is measured.
struct Air {
    level: f64,
    unit: &'static str,
    /// 0 where it is just good enough, 1 where it is inadmissible.
    badness: f64,
}

impl Fan {
    fn air(&self, situation: &Situation) -> Option<Air> {
        let (settings, level) = (&self.settings, |quantity| situation.level(quantity).trusted());
        let judged = |(level, range, unit): (Option<f64>, Option<(f64, f64)>, &'static str)| {
            let (level, (good, bad)) = (level?, range?);
            Some(Air { level, unit, badness: (level - good) / (bad - good) })
        };
        let measures = [
            (level(Quantity::Co2), settings.co2_ppm, "ppm"),
            (level(Quantity::Humidity), settings.humidity_percent, "%"),
        ];
        measures.into_iter().filter_map(judged).max_by(|a, b| a.badness.total_cmp(&b.badness))
    }

    fn keeps_hours(&self, situation: &Situation) -> bool {
        self.settings.hours_per_day.is_some() || situation.is_sensor_lost()
    }
}

impl Behaviour for Fan {
    fn traits(&self) -> Traits {
        Traits {
            controls: &[WishKind::Boost, WishKind::Manual],
            steers_by: &[Quantity::Co2, Quantity::Humidity],
            ..Traits::RELAY
        }
    }

    fn recall(&mut self, _: Now, memory: &Memory) {
        self.daily.recall(memory);
        self.habit.recall(memory);
    }

    fn save(&self, cx: &mut Context) {
        self.daily.save(cx);
    }

    fn habit(&self) -> Option<&Habit> {
        Some(&self.habit)
    }

    fn advance(&mut self, situation: &Situation, hours: f64) {
        self.daily.advance(situation, hours);
        self.habit.observe(situation, hours, situation.draw());
    }

    fn sense(&mut self, situation: &Situation) {
        self.clearing = self.air(situation).is_some_and(|air| air.badness > if self.clearing { -OVERRUN } else { 0.0 });
    }

    fn offer(&self, situation: &Situation) -> emergency::Proposal {
        let rating = situation.rating;
        match self.air(situation).filter(|_| self.clearing) {
            Some(air) if situation.takes_any_power() => ladder(
                rating.scaled((GENTLE_SHARE + air.badness).clamp(GENTLE_SHARE, 1.0)),
                rating.scaled(STALLING_SHARE),
                100.0,
                Precedence::Plan.without() - 100.0 * air.badness.max(0.0),
            ),
            Some(air) => ladder(rating, rating, 100.0, Precedence::Plan.without() - 100.0 * air.badness.max(0.0)),
            None if self.keeps_hours(situation) => self.daily.offer(situation),
            None => ladder(
                rating.scaled(f64::from(situation.is_boosted())),
                rating,
                100.0,
                if situation.is_boosted() { Precedence::Hygiene.without() } else { 100.0 },
            ),
        }
    }

    fn propose(&mut self, situation: &Situation, slots: &[Slot]) -> anticipation::Proposal {
        if self.keeps_hours(situation) {
            self.daily.propose(situation, slots)
        } else {
            expectation(self.habit.expected(situation, slots, Watts::ZERO))
        }
    }

    fn describe(&self, situation: &Situation) -> Description {
        let Some(air) = self.air(situation) else {
            return if self.keeps_hours(situation) {
                self.daily.describe(situation)
            } else {
                doing(Doing::Waiting, Reason::AwaitingReading, 100.0)
            };
        };
        let (action, reason) = match (situation.running, self.clearing) {
            (true, true) => (Doing::Running, Reason::ClearingAir),
            (_, false) if self.keeps_hours(situation) => {
                (if situation.running { Doing::Running } else { Doing::Idle }, self.daily.describe(situation).reason)
            }
            (true, false) => (Doing::Running, Reason::RunningOn),
            (false, _) => (Doing::Idle, Reason::AirIsGood),
        };
        Description {
            level: Some(air.level),
            unit: air.unit.into(),
            ..doing(action, reason, 100.0 * (1.0 - air.badness))
        }
    }
}

//! A pool pump, a dehumidifier, or anything else that should run so many hours a day.

use mahas_protocol::anticipation::{self, Slot};
use mahas_protocol::control::WishKind;
use mahas_protocol::device::{Equipment, Fallback, Roles};
use mahas_protocol::{ClockTime, Context, Home, Invalid, Memory, Now, Watts, emergency};
use schemars::JsonSchema;
use serde::Deserialize;

use super::daily_hours::DailyHours;
use super::{KindSettings, load, needs_actuator};
use crate::House;
use crate::equipment::{Behaviour, Description, Situation, Traits};
use crate::savings::Baseline;

/// # runtime
///
/// A load such as a pool pump, which runs for some hours a day at the cheapest times.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Runtime")]
pub struct Settings {
    /// Its rating.
    power_w: Watts,
    /// In each calendar day.
    hours_per_day: f64,
    /// Not before this.
    from: Option<ClockTime>,
    /// Not after this.
    to: Option<ClockTime>,
}

impl KindSettings for Settings {
    const LEAST_RATING: Watts = Watts::new(5);

    fn equipment(&self) -> Equipment {
        load(self.power_w, Fallback::Off)
    }

    fn check(&self, roles: Roles, _: &House) -> Result<(), Invalid> {
        needs_actuator(roles)?;
        DailyHours::new(self.hours_per_day, self.from, self.to).check()
    }

    fn behaviour(&self, _: &Home) -> Box<dyn Behaviour> {
        Box::new(Runtime(DailyHours::new(self.hours_per_day, self.from, self.to)))
    }
}

struct Runtime(DailyHours);

impl Behaviour for Runtime {
    fn traits(&self) -> Traits {
        Traits { controls: &[WishKind::Boost, WishKind::Manual], steers_by: &[], ..Traits::COMPRESSOR }
    }

    fn recall(&mut self, _: Now, memory: &Memory) {
        self.0.recall(memory);
    }

    fn save(&self, cx: &mut Context) {
        self.0.save(cx);
    }

    fn advance(&mut self, situation: &Situation, hours: f64) {
        self.0.advance(situation, hours);
    }

    fn offer(&self, situation: &Situation) -> emergency::Proposal {
        self.0.offer(situation)
    }

    fn propose(&mut self, situation: &Situation, slots: &[Slot]) -> anticipation::Proposal {
        self.0.propose(situation, slots)
    }

    fn baseline(&self, situation: &Situation, _: f64) -> Baseline {
        Baseline { work: Some(self.0.spread_evenly(situation)), ..Baseline::default() }
    }

    fn describe(&self, situation: &Situation) -> Description {
        self.0.describe(situation)
    }
}

//! A light that is on while someone is there and it is dark, and that dims before it goes out.

use std::time::Duration;

use mahas_protocol::anticipation::{self, Slot};
use mahas_protocol::control::WishKind;
use mahas_protocol::device::{Equipment, Fallback, Quantity, Roles};
use mahas_protocol::{Doing, Home, Instant, Invalid, Memory, Now, Watts, emergency};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{KindSettings, load, needs_actuator};
use crate::House;
use crate::equipment::{
    Behaviour, Description, Habit, Reaction, Situation, Traits, doing, expectation, ladder, offer_of,
};
use crate::phrases::Reason;
use crate::precedence::Precedence;

/// Someone in the dark is worse off than any room that is merely cool.
const DARK: f64 = -50.0;

/// # light
///
/// On while the room is occupied and dark. With a `setpoint` it dims before it goes out.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Light")]
pub struct Settings {
    /// Its rating.
    power_w: Watts,
    /// How long it stays on after the last movement.
    #[serde(default = "five")]
    hold_min: f64,
    /// With a sensor that measures light: it comes on only below this.
    dark_lx: Option<f64>,
    /// The dimmest that is still of use.
    #[serde(default = "a_third")]
    min_percent: f64,
}

fn five() -> f64 {
    5.0
}

fn a_third() -> f64 {
    30.0
}

impl KindSettings for Settings {
    const LEAST_RATING: Watts = Watts::new(1);

    fn equipment(&self) -> Equipment {
        load(self.power_w, Fallback::Off)
    }

    fn check(&self, roles: Roles, _: &House) -> Result<(), Invalid> {
        needs_actuator(roles)?;
        Invalid::range(self.hold_min, "hold_min", 0.0, 1440.0)?;
        Invalid::range(self.dark_lx.unwrap_or(0.0), "dark_lx", 0.0, 100_000.0)?;
        Invalid::range(self.min_percent, "min_percent", 1.0, 100.0)
    }

    fn behaviour(&self, _: &Home) -> Box<dyn Behaviour> {
        Box::new(Light { settings: self.clone(), habit: Habit::default(), occupied_until: None, wanted: false })
    }
}

struct Light {
    settings: Settings,
    habit: Habit,
    occupied_until: Option<Instant>,
    wanted: bool,
}

impl Behaviour for Light {
    fn traits(&self) -> Traits {
        Traits { controls: &[WishKind::Boost, WishKind::Manual], ..Traits::UNWORN }
    }

    fn recall(&mut self, _: Now, memory: &Memory) {
        self.habit.recall(memory);
    }

    fn habit(&self) -> Option<&Habit> {
        Some(&self.habit)
    }

    fn advance(&mut self, situation: &Situation, hours: f64) {
        self.habit.observe(situation, hours, situation.draw());
        if situation.is_occupied() {
            self.occupied_until = Some(situation.now.steady + Duration::from_secs_f64(self.settings.hold_min * 60.0));
        }
    }

    fn react(&mut self, situation: &Situation, reaction: &mut Reaction) {
        let occupied = situation.is_occupied() || self.occupied_until.is_some_and(|until| situation.now.steady < until);
        // Once it is on, its own light must not talk it out again.
        let dark = self.wanted
            || self
                .settings
                .dark_lx
                .zip(situation.level(Quantity::Illuminance).trusted())
                .is_none_or(|(dark, lux)| lux < dark);
        let wanted = occupied && dark || situation.is_boosted();
        reaction.negotiate = std::mem::replace(&mut self.wanted, wanted) != wanted;
    }

    fn offer(&self, situation: &Situation) -> emergency::Proposal {
        let least = if situation.takes_any_power() {
            situation.rating.scaled(self.settings.min_percent / 100.0)
        } else {
            situation.rating
        };
        if !self.wanted {
            return offer_of([(Watts::ZERO, 100.0)]);
        }
        // Otherwise it would go out to spare the relay of a heater that has just started.
        let mut offer = ladder(situation.rating, least, 100.0, DARK);
        Precedence::Turn.claim(&mut offer);
        offer
    }

    fn propose(&mut self, situation: &Situation, slots: &[Slot]) -> anticipation::Proposal {
        expectation(self.habit.expected(situation, slots, Watts::ZERO))
    }

    fn describe(&self, situation: &Situation) -> Description {
        let percent = (100.0 * situation.granted.unwrap_or_default().as_f64() / situation.rating.as_f64()).round();
        let (action, reason) = match (situation.running, percent < 100.0) {
            (true, true) => (Doing::Dimmed, Reason::Dimmed),
            (true, false) => (Doing::On, Reason::Occupied),
            (false, _) if situation.is_occupied() => (Doing::Off, Reason::LightEnough),
            (false, _) => (Doing::Off, Reason::Unoccupied),
        };
        Description {
            level: Some(percent),
            unit: "%".into(),
            ..doing(action, reason, if self.wanted { percent } else { 100.0 })
        }
    }
}

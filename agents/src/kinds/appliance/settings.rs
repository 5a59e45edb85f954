//! The keys of an appliance.

use mahas_protocol::device::{Equipment, Fallback, Roles};
use mahas_protocol::{Home, Invalid, Watts};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Appliance;
use crate::House;
use crate::equipment::Behaviour;
use crate::kinds::{KindSettings, load};

/// # appliance
///
/// A washer, dryer, dishwasher or oven on a metering plug. Start it as usual. If a later start is better it is paused
/// within its first two minutes, and after that never cut. It must go on by itself when power returns. An order placed
/// before the start, or up to ten minutes after it, gives the deadline.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Appliance")]
pub struct Settings {
    /// Its highest draw.
    pub(super) power_w: Watts,
    /// A programme's length, until that is learned.
    #[serde(default = "two_hours")]
    pub(super) duration_min: f64,
    /// How long a start without an order may be put off. **Set 0 for an oven**, and for anything else that should not
    /// start unattended.
    #[serde(default = "a_night")]
    pub(super) max_delay_min: f64,
    /// More than this is a programme, less is standby.
    #[serde(default = "standby")]
    pub(super) standby_w: Watts,
    /// So long on standby ends a programme.
    #[serde(default = "longest_lull")]
    pub(super) quiet_min: f64,
}

fn two_hours() -> f64 {
    120.0
}

fn a_night() -> f64 {
    480.0
}

fn standby() -> Watts {
    Watts::new(10)
}

fn longest_lull() -> f64 {
    10.0
}

impl KindSettings for Settings {
    fn equipment(&self) -> Equipment {
        load(self.power_w, Fallback::On)
    }

    fn check(&self, roles: Roles, _: &House) -> Result<(), Invalid> {
        Invalid::unless(roles.switch, "", "an appliance needs a switch that measures power, or a switch and a meter")?;
        Invalid::range(self.duration_min, "duration_min", 1.0, 720.0)?;
        Invalid::range(self.max_delay_min, "max_delay_min", 0.0, 1440.0)?;
        Invalid::range(self.standby_w.as_f64(), "standby_w", 0.0, self.power_w.as_f64())?;
        Invalid::range(self.quiet_min, "quiet_min", 1.0, 120.0)
    }

    fn behaviour(&self, _: &Home) -> Box<dyn Behaviour> {
        Box::new(Appliance::new(self.clone()))
    }
}

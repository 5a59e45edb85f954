//! The keys of a battery.

use mahas_protocol::device::{Equipment, Fallback, Flow, Roles, SetpointKind};
use mahas_protocol::{Home, Invalid, Kwh, Price, Watts};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Battery;
use crate::House;
use crate::equipment::Behaviour;
use crate::kinds::KindSettings;
use crate::percent::Percent;

/// # battery
///
/// It needs a `sensor` in `%` and, without a `setpoint` in watts, a `meter`.
///
/// | `setpoint` | Behaviour |
/// |---|---|
/// | In `W` or `kW` | Buys, sells or balances by the plan, and discharges before a room has to suffer |
/// | With `modes` | The inverter balances the house. mahas holds it, or charges it from the grid; it does not sell |
/// | None | Only watched and foreseen. Nothing can keep it from covering a car at night |
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Battery")]
pub struct Settings {
    /// The most that it charges or discharges.
    pub(super) power_w: Watts,
    /// Usable.
    pub(super) capacity_kwh: Kwh,
    /// Of the round trip.
    #[serde(default = "usual_efficiency")]
    pub(super) efficiency: f64,
    /// It is not cycled for less than this for each kWh delivered. Default: about 2 euro cents.
    pub(super) wear_per_kwh: Option<Price>,
    /// The plan leaves this much; only an overload may use it. If it is only watched, the inverter's own floor.
    #[serde(default)]
    #[schemars(with = "f64")]
    pub(super) reserve_percent: Percent,
}

fn usual_efficiency() -> f64 {
    0.9
}

impl KindSettings for Settings {
    fn equipment(&self) -> Equipment {
        Equipment { rating: self.power_w, flow: Flow::Storage, fallback: Fallback::Off }
    }

    fn check(&self, roles: Roles, _: &House) -> Result<(), Invalid> {
        let known = matches!(roles.setpoint, None | Some(SetpointKind::Power | SetpointKind::Mode));
        Invalid::unless(known, "setpoint", "a battery's setpoint is in W or kW, or has modes")?;
        let in_watts = roles.setpoint == Some(SetpointKind::Power);
        Invalid::unless(
            in_watts || !roles.switch,
            "switch",
            "a battery is steered by a setpoint; name its plug as the meter",
        )?;
        Invalid::unless(in_watts || roles.meter, "", "a battery needs a setpoint in W or kW, or else a meter")?;
        Invalid::unless(roles.sensor, "", "a battery needs a sensor for its charge, in %")?;
        Invalid::range(self.capacity_kwh.0, "capacity_kwh", 0.1, 900.0)?;
        Invalid::range(self.efficiency, "efficiency", 0.3, 1.0)?;
        Invalid::range(self.wear_per_kwh.unwrap_or_default().0, "wear_per_kwh", 0.0, 1e4)?;
        Invalid::range(self.reserve_percent.0, "reserve_percent", 0.0, 95.0)
    }

    fn behaviour(&self, _: &Home) -> Box<dyn Behaviour> {
        Box::new(Battery::new(self.clone()))
    }
}

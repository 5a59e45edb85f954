//! The keys of a charger.

use mahas_protocol::device::{Equipment, Fallback, Roles};
use mahas_protocol::{ClockTime, Days, Home, Invalid, Kwh, Watts};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Charger;
use crate::House;
use crate::equipment::Behaviour;
use crate::kinds::{KindSettings, check_least_power, load, needs_actuator};
use crate::overrides::Preferences;
use crate::percent::Percent;

/// No car takes more.
pub const LARGEST_KWH: Kwh = Kwh(250.0);
/// Two for each day of the week.
const MOST_DEPARTURES: usize = 14;

/// # ev-charger
///
/// With `departures`, plugging in is enough. Without, it charges for an order, when boosted, or with `surplus_only`. It
/// takes a surplus unless selling pays more, and the cheapest hours for the rest, aiming to finish half an hour early.
/// A car that takes less than it is offered, or needs more than 6 A to start, is planned with as it behaves.
///
/// ```toml
/// [agents.car]
/// kind = "ev-charger"
/// power_w = 11040
/// departures = [{ days = "weekdays", at = "07:30", energy_kwh = 15 }]
/// setpoint = { dialect = "go-e", topic = "go-eCharger/012345", unit = "A", phases = 3 }
/// ```
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "EvCharger")]
pub struct Settings {
    /// The charger's most.
    power_w: Watts,
    /// The least that is offered. Default: the set-point's least, or 6 A on one phase.
    pub(super) min_power_w: Option<Watts>,
    /// Beyond the minimum, only power that would leave the house. A battery fills first.
    #[serde(default)]
    pub(super) surplus_only: bool,
    /// Up to 14.
    #[serde(default)]
    pub(super) departures: Vec<Departure>,
    /// Charged at once after plugging in, whatever the price.
    #[serde(default)]
    pub(super) minimum_kwh: Kwh,
    /// Charged at once, whatever the price.
    #[serde(default)]
    #[schemars(with = "f64")]
    pub(super) minimum_percent: Percent,
    /// The car's. A percentage needs it, and a `sensor` in `%`.
    pub(super) capacity_kwh: Option<Kwh>,
}

/// # A departure
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Departure {
    /// When it holds. Default: daily.
    #[serde(default)]
    pub days: Days,
    /// When the car leaves.
    pub at: ClockTime,
    /// Counts from plugging in or from the departure before, whichever is later.
    pub energy_kwh: Option<Kwh>,
    /// Holds once the car has told its charge. Until then `energy_kwh` does, or an arrival with 30 %.
    #[schemars(with = "Option<f64>")]
    pub percent: Option<Percent>,
}

impl Departure {
    fn check(&self) -> Result<(), Invalid> {
        let has_amount = self.energy_kwh.is_some() || self.percent.is_some();
        Invalid::unless(has_amount, "", "a departure needs energy_kwh or percent")?;
        self.energy_kwh.map_or(Ok(()), |energy| Invalid::range(energy.0, "energy_kwh", 0.1, LARGEST_KWH.0))?;
        self.percent.map_or(Ok(()), |percent| Invalid::range(percent.0, "percent", 1.0, 100.0))
    }
}

impl Settings {
    pub(super) fn goes_by_percent(&self) -> bool {
        self.minimum_percent > Percent::ZERO || self.departures.iter().any(|departure| departure.percent.is_some())
    }
}

impl KindSettings for Settings {
    fn equipment(&self) -> Equipment {
        load(self.power_w, Fallback::Off)
    }

    fn check(&self, roles: Roles, house: &House) -> Result<(), Invalid> {
        needs_actuator(roles)?;
        let sees_surplus = house.metered || !self.surplus_only;
        Invalid::unless(sees_surplus, "surplus_only", "a surplus can be seen only with a mains meter")?;
        check_least_power(self.min_power_w.unwrap_or_default(), self.power_w)?;
        let few = self.departures.len() <= MOST_DEPARTURES;
        Invalid::unless(few, "departures", format_args!("give at most {MOST_DEPARTURES} departures"))?;
        for (index, departure) in self.departures.iter().enumerate() {
            departure.check().map_err(|fault| fault.under(&["departures", &index.to_string()]))?;
        }
        Invalid::range(self.minimum_kwh.0, "minimum_kwh", 0.0, LARGEST_KWH.0)?;
        Invalid::range(self.minimum_percent.0, "minimum_percent", 0.0, 100.0)?;
        self.capacity_kwh.map_or(Ok(()), |capacity| Invalid::range(capacity.0, "capacity_kwh", 1.0, LARGEST_KWH.0))?;
        let knows_percent = !self.goes_by_percent() || self.capacity_kwh.is_some() && roles.sensor;
        Invalid::unless(knows_percent, "capacity_kwh", "a percentage needs the car's capacity_kwh and a sensor in %")
    }

    fn preferences(&self) -> Preferences {
        Preferences { surplus_only: self.surplus_only, ..Preferences::default() }
    }

    fn behaviour(&self, _: &Home) -> Box<dyn Behaviour> {
        Box::new(Charger::new(self.clone()))
    }
}

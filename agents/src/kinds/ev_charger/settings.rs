//! The keys of a charger.

use mahas_protocol::device::{Equipment, Fallback, Roles};
use mahas_protocol::{ClockTime, Days, Home, Invalid, Kwh, Watts};
use serde::Deserialize;

use super::Charger;
use crate::House;
use crate::equipment::Behaviour;
use crate::kinds::{KindSettings, check_least_power, load, needs_actuator};
use crate::overrides::Preferences;

/// No car takes more.
pub const LARGEST_KWH: f64 = 250.0;
/// Two for each day of the week.
const MOST_DEPARTURES: usize = 14;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    power_w: Watts,
    /// Default: the least that the set-point takes, or 6 A on one phase.
    pub(super) min_power_w: Option<Watts>,
    #[serde(default)]
    pub(super) surplus_only: bool,
    #[serde(default)]
    pub(super) departures: Vec<Departure>,
    #[serde(default)]
    pub(super) minimum_kwh: Kwh,
    #[serde(default)]
    pub(super) minimum_percent: f64,
    /// The car's.
    pub(super) capacity_kwh: Option<Kwh>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Departure {
    #[serde(default)]
    pub days: Days,
    pub at: ClockTime,
    pub energy_kwh: Option<Kwh>,
    pub percent: Option<f64>,
}

impl Departure {
    fn check(&self) -> Result<(), Invalid> {
        let has_amount = self.energy_kwh.is_some() || self.percent.is_some();
        Invalid::unless(has_amount, "", "a departure needs energy_kwh or percent")?;
        self.energy_kwh.map_or(Ok(()), |energy| Invalid::range(energy.0, "energy_kwh", 0.1, LARGEST_KWH))?;
        self.percent.map_or(Ok(()), |percent| Invalid::range(percent, "percent", 1.0, 100.0))
    }
}

impl Settings {
    pub(super) fn goes_by_percent(&self) -> bool {
        self.minimum_percent > 0.0 || self.departures.iter().any(|departure| departure.percent.is_some())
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
        Invalid::range(self.minimum_kwh.0, "minimum_kwh", 0.0, LARGEST_KWH)?;
        Invalid::range(self.minimum_percent, "minimum_percent", 0.0, 100.0)?;
        self.capacity_kwh.map_or(Ok(()), |capacity| Invalid::range(capacity.0, "capacity_kwh", 1.0, LARGEST_KWH))?;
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

//! One connector of a wallbox that speaks OCPP 1.6J or 2.0.1.

mod calls;
mod connector;
mod samples;
mod settings;
mod steering;
mod wallbox;

use std::ops::RangeInclusive;

use mahas_protocol::Invalid;
use schemars::JsonSchema;
use serde::Deserialize;

use self::steering::Purpose;
use self::wallbox::Wallbox;
use super::Entry;
use crate::amperes::Amperes;
use crate::device::{Device, Keys, Role, Unit};
use crate::dialect::{Dialect, Setup};

pub(super) const ENTRY: Entry = Entry::of::<Charger>("ocpp", |table| table.contains_key("charger"));

const CONNECTORS: RangeInclusive<u8> = 1..=16;

/// # An OCPP charger
///
/// A default profile at `safe_a` stays on the charger. The present limit lies over it and runs out after `deadman_s`.
/// Connector 1 uses the profile ids 1 and 2, connector 2 uses 3 and 4. Its sampling interval and measurands are changed
/// if need be. Chargers that refuse or ignore some profiles are tried with other forms; one that takes no safe default
/// keeps its last limit if mahas dies, and the log says so. Phases cannot be switched.
#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "OcppDevice")]
struct Charger {
    /// Its identity.
    charger: String,
    /// In 2.0.1, the EVSE. Default: 1.
    connector: Option<u8>,
    /// What it may draw once mahas is gone: 0, or 6 to 80. **Set 0 if the default of 6 is too much for a house that
    /// nobody looks after.**
    #[schemars(with = "Option<f64>")]
    safe_a: Option<Amperes>,
    /// The only kind of charging profile to use. Default: found by trying.
    purpose: Option<Purpose>,
    /// For a charger that starts no transaction by itself. Any car that is plugged in may then charge.
    #[serde(default)]
    remote_start: bool,
}

impl Charger {
    fn connector(&self) -> u8 {
        self.connector.unwrap_or(1)
    }
}

impl Keys for Charger {
    fn dialect(&self) -> &'static str {
        "ocpp"
    }

    fn place(&self) -> String {
        format!("{}, connector {}", self.charger, self.connector())
    }

    fn check(&self, device: &Device, role: Role) -> Result<(), Invalid> {
        let steers = &[Role::Setpoint];
        role.check_keys(&[
            ("safe_a", self.safe_a.is_some(), steers),
            ("purpose", self.purpose.is_some(), steers),
            ("remote_start", self.remote_start, steers),
        ])?;
        let problem = format_args!("connectors count from 1 to {}", CONNECTORS.end());
        Invalid::unless(CONNECTORS.contains(&self.connector()), "connector", problem)?;
        let (least, most) = (Amperes::LEAST_CHARGING, Amperes::MOST_CHARGING);
        let is_possible = |amperes| amperes == Amperes::ZERO || (least..=most).contains(&amperes);
        let problem = format_args!("safe_a is 0, or from {} to {}", least.0, most.0);
        Invalid::unless(self.safe_a.is_none_or(is_possible), "safe_a", problem)?;
        Invalid::unless(!device.invert, "invert", "a charger has nothing to invert")?;
        let problem = "leave the unit out: the charger is asked whether it takes amperes or watts";
        Invalid::unless(device.unit == self.usual_unit(role), "unit", problem)
    }

    fn open(&self, setup: Setup<()>) -> Box<dyn Dialect> {
        Box::new(Wallbox::new(self, &setup))
    }

    fn roles(&self) -> &'static [Role] {
        &[Role::Setpoint, Role::Sensor, Role::Meter]
    }

    fn usual_unit(&self, role: Role) -> Option<Unit> {
        (role == Role::Setpoint).then_some(Unit::A)
    }

    /// On fewer, the car then draws less than it may, never more.
    fn usual_phases(&self) -> Option<u8> {
        Some(3)
    }

    fn always_meters(&self) -> bool {
        true
    }

    fn least_setpoint(&self) -> f64 {
        Amperes::LEAST_CHARGING.0
    }

    fn has_timer(&self) -> bool {
        true
    }

    fn peer(&self) -> Option<&str> {
        Some(&self.charger)
    }
}

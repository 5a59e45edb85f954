//! Devices on a Modbus connection: by a profile, by one register, or by SunSpec.

mod mapped;
mod named;
mod profile;
mod register;
mod request;
mod single;
mod sunspec;

use std::ops::RangeInclusive;
use std::time::Duration;

use mahas_protocol::Invalid;

use super::Entry;
use crate::device::Role;
use crate::dialect::Setup;
use crate::report::Report;

const KIND: &str = "modbus";
const USUAL_UNIT_ID: u8 = 1;
const POLL_RANGE_S: RangeInclusive<f64> = 0.1..=30.0;
/// Devices share a slow line, so the less that the limit depends on one, the more rarely it is asked.
const POLL_MAINS: Duration = Duration::from_secs(1);
const POLL_POWER: Duration = Duration::from_secs(2);
const POLL_SWITCH: Duration = Duration::from_secs(5);
const POLL_SENSOR: Duration = Duration::from_secs(10);

pub(super) const PROFILE: Entry =
    Entry { kind: KIND, claims: |table| table.contains_key("profile"), read: named::read, schema: named::schema };

pub(super) const REGISTER: Entry = Entry::of::<single::Single>(KIND, |table| table.contains_key("register"));

pub(super) const SUNSPEC: Entry =
    Entry::of::<sunspec::Settings>(KIND, |table| table.get("dialect").is_some_and(|dialect| dialect == sunspec::NAME));

/// Of the profiles that are built in.
pub fn profile_names() -> Vec<&'static str> {
    profile::SHIPPED.iter().map(|&(name, _)| name).collect()
}

fn check_poll(poll_s: Option<f64>) -> Result<(), Invalid> {
    let (least, most) = POLL_RANGE_S.into_inner();
    let in_range = poll_s.is_none_or(|seconds| POLL_RANGE_S.contains(&seconds));
    Invalid::unless(in_range, "poll_s", format_args!("poll_s is from {least} to {most}"))
}

fn poll_period(setup: &Setup<()>, poll_s: Option<f64>) -> Duration {
    let usual = match setup.role {
        Role::Meter if setup.equipment.is_none() => POLL_MAINS,
        Role::Meter | Role::Setpoint => POLL_POWER,
        Role::Switch => POLL_SWITCH,
        Role::Sensor => POLL_SENSOR,
    };
    poll_s.filter(|seconds| POLL_RANGE_S.contains(seconds)).map_or(usual, Duration::from_secs_f64)
}

/// For a device that answers, but not with what is needed.
fn unusable(fault: String) -> Report {
    Report { fault: Some(fault), ..Report::availability(Some(false)) }
}

fn taken() -> Report {
    Report { verdict: Some(Ok(())), ..Report::alive() }
}

//! Devices that are polled over HTTP.

mod discovery;
pub(super) mod fronius;
pub(super) mod generic;
pub(super) mod homewizard;
pub(super) mod shelly_gen1;
pub(super) mod translated;

use std::time::Duration;

use mahas_protocol::via::{Heard, Reply, Route};
use mahas_protocol::{AgentId, Instant, Invalid, Message};
use serde_json::{Value, json};

pub(super) use self::discovery::FINDER;
use crate::device::{Role, Table};
use crate::dialect::Setup;
use crate::payload::number;
use crate::report::Report;

const KIND: &str = "http";
const POLL_MAINS: Duration = Duration::from_secs(1);
const POLL_LOAD: Duration = Duration::from_secs(5);
const POLL_SENSOR: Duration = Duration::from_secs(30);
/// How far a device's uptime may fall behind our clock between two answers, which may each be slow.
const UPTIME_SLACK: Duration = Duration::from_secs(10);

fn names(table: &Table, dialect: &str) -> bool {
    table.get("dialect").is_some_and(|name| name == dialect)
}

fn check_poll(poll_s: Option<f64>) -> Result<(), Invalid> {
    poll_s.map_or(Ok(()), |seconds| Invalid::range(seconds, "poll_s", 0.1, 600.0))
}

fn get(path: &str) -> Value {
    json!({ "method": "GET", "path": path })
}

/// Takes the watts of phases 1 to 3, if all are there.
fn put_phases(report: &mut Report, watts_of: impl Fn(u8) -> Option<f64>) {
    let phases = [1, 2, 3].map(watts_of);
    if phases.iter().all(Option::is_some) {
        report.phases.iter_mut().zip(phases).for_each(|(phase, watts)| phase.import = watts);
    }
}

/// A reply that is no failure.
struct Answer {
    request: Value,
    is_command: bool,
    body: Value,
}

/// One link's side of a connection.
struct Server {
    route: Route,
    period: Duration,
    uptime: Option<(f64, Instant)>,
}

impl Server {
    fn new<K>(setup: &Setup<K>, poll_s: Option<f64>) -> Self {
        let usual = match setup.role {
            _ if setup.agent == AgentId::grid() => POLL_MAINS,
            Role::Sensor => POLL_SENSOR,
            _ => POLL_LOAD,
        };
        let period = poll_s.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).unwrap_or(usual);
        Self { route: setup.route(setup.address()), period, uptime: None }
    }

    fn get(&self, path: &str) -> Message {
        self.route.ask(&get(path))
    }

    /// Failures are left to the link.
    fn answer(&self, message: &Message, body: &Value) -> Option<Answer> {
        let Heard::Reply(Reply { request, is_command, outcome }) = self.route.heard(message, body)? else {
            return None;
        };
        Some(Answer { request, is_command, body: outcome.ok()? })
    }

    /// A device can restart, and lose its timer, between two polls.
    fn has_restarted(&mut self, now: Instant, uptime_s: &Value) -> bool {
        let Some(uptime_s) = number(uptime_s) else { return false };
        self.uptime.replace((uptime_s, now)).is_some_and(|(before_s, then)| {
            uptime_s < before_s || uptime_s + UPTIME_SLACK.as_secs_f64() < before_s + (now - then).as_secs_f64()
        })
    }
}

//! What the owner may ask for, and how often.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use mahas_protocol::dispatch::{Change, Terms};
use mahas_protocol::{AgentId, BadMessage, Home, Instant, Kwh, Message, Say, Validate, Words};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::phrases::OrderReason;

const FIELDS: [&str; 5] = ["service", "finish_by", "energy_kwh", "repeat", "details"];
const MOST_KWH: Kwh = Kwh(1000.0);
const FURTHEST: SignedDuration = SignedDuration::from_hours(366 * 24);
/// Details travel inside other payloads, whose readers have limits of their own.
const DEEPEST_DETAILS: usize = 8;
const LONGEST_REASON: usize = 300;
pub(super) const BURST: u32 = 600;
const PER_SECOND: u32 = 5;

/// An order as it was sent, read no further than is needed to tell that it is one.
#[derive(Deserialize)]
#[serde(transparent)]
struct Fields(Map<String, Value>);

impl Validate for Fields {
    const MOST_BYTES: usize = Terms::MOST_BYTES;
}

/// The terms, with the reason to reject them if there is one. What names no service is no order, and an error.
pub(super) fn read_order(message: &Message, home: &Home, now: Timestamp) -> Result<(Terms, Option<Words>), BadMessage> {
    let Fields(fields) = message.parse()?;
    let Some(Value::String(service)) = fields.get("service") else {
        return Err(r#"an order names its service, as in {"service":"car"}"#.into());
    };
    let (terms, verdict) = match read_terms(&fields) {
        Ok(terms) => {
            let verdict = check_service(service)
                .map_err(|fault| clipped(fault.0))
                .and_then(|()| check(&terms, home, now).map_err(clipped));
            (terms, verdict)
        }
        Err(fault) => (Terms { service: service.clone(), ..Terms::default() }, Err(clipped(fault.0))),
    };
    Ok((terms, verdict.err()))
}

fn read_terms(fields: &Map<String, Value>) -> Result<Terms, BadMessage> {
    for (name, value) in fields {
        let known = FIELDS.contains(&name.as_str());
        BadMessage::unless(known, format_args!("{name:?} is not a field of an order: {}", FIELDS.join(", ")))?;
        let shallow = depth(value) <= DEEPEST_DETAILS;
        BadMessage::unless(shallow, format_args!("{name} is nested more than {DEEPEST_DETAILS} deep"))?;
        // One at a time, because serde does not say which field it stumbled over.
        let alone = Map::from_iter([("service".to_owned(), Value::from("")), (name.clone(), value.clone())]);
        Terms::deserialize(&alone).map_err(|error| BadMessage(format!("{name}: {error}")))?;
    }
    Terms::deserialize(fields).map_err(|error| BadMessage(error.to_string()))
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn check_service(service: &str) -> Result<(), BadMessage> {
    let id: AgentId =
        service.parse().map_err(|rule| BadMessage(format!("a service is named like an agent: {rule}")))?;
    BadMessage::unless(!id.is_reserved(), format_args!("{id} takes no orders"))
}

/// Its words are for whoever filled in a form: no names of fields, and times on the home's clock.
fn check(terms: &Terms, home: &Home, now: Timestamp) -> Result<(), OrderReason> {
    match terms.finish_by {
        Some(_) if terms.repeat.is_some() => Err(OrderReason::DatedStanding),
        Some(due) if due <= now => Err(OrderReason::Past { due: home.when(due, now), now: home.when(now, now) }),
        Some(due) if due.duration_since(now) > FURTHEST => Err(OrderReason::TooFar { due: home.when(due, now) }),
        _ if terms.energy_kwh.is_none_or(|energy| energy.0 > 0.0 && energy <= MOST_KWH) => Ok(()),
        _ => Err(OrderReason::BadEnergy { most: MOST_KWH.0 }),
    }
}

/// Only what changes is checked, so the amount of a late order can still be corrected.
pub(super) fn changed(terms: &Terms, change: Change, home: &Home, now: Timestamp) -> Result<Terms, BadMessage> {
    let Change { finish_by, energy_kwh, .. } = change;
    BadMessage::unless(finish_by.is_some() || energy_kwh.is_some(), "give finish_by, energy_kwh or both")?;
    let new = Terms { finish_by, energy_kwh, ..terms.clone() };
    check(&new, home, now).map_err(|fault| BadMessage(fault.to_string()))?;
    Ok(Terms { finish_by: finish_by.or(terms.finish_by), energy_kwh: energy_kwh.or(terms.energy_kwh), ..new })
}

/// Text from outside, cut to the length of a reason.
pub(super) fn clipped(reason: impl Say) -> Words {
    Words::of(reason).clipped(LONGEST_REASON)
}

/// Limits new orders and changes, or notes of progress, each of which is a write to disk.
#[derive(Default)]
pub(super) struct Allowance {
    /// When a whole burst is allowed again.
    restored: Instant,
}

impl Allowance {
    pub fn take(&mut self, now: Instant) -> Result<(), BadMessage> {
        let each = Duration::from_secs(1) / PER_SECOND;
        let restored = self.restored.max(now) + each;
        let problem =
            format_args!("too many orders and changes: the limit is {BURST} at once, then {PER_SECOND} a second");
        BadMessage::unless(restored - now <= each * BURST, problem)?;
        self.restored = restored;
        Ok(())
    }
}

//! The import of the last two hours, with each overload in it.

use std::collections::VecDeque;

use jiff::{SignedDuration, Timestamp};
use mahas_protocol::Watts;
use mahas_protocol::status::{Overload, Supply};
use schemars::JsonSchema;
use serde::Serialize;

const MOST_POINTS: usize = 600;
const STEP: SignedDuration = SignedDuration::from_secs(30);
const SPAN: SignedDuration = SignedDuration::from_hours(2);

/// The highest import during half a minute, or until the limit was crossed.
#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct TrailPoint {
    at: Timestamp,
    power_w: Watts,
    limit_w: Watts,
    /// The one that began here.
    #[serde(skip_serializing_if = "Option::is_none")]
    overload: Option<Box<Overload>>,
}

#[derive(Default)]
pub(crate) struct Trail(VecDeque<TrailPoint>);

impl Trail {
    pub fn points(&self) -> Vec<TrailPoint> {
        self.0.iter().cloned().collect()
    }

    pub fn extend(&mut self, now: Timestamp, power_w: Watts, supply: Supply) {
        let age = |time: Timestamp| now.duration_since(time);
        self.0.retain(|point| (SignedDuration::ZERO..SPAN).contains(&age(point.at)));
        let point = TrailPoint { at: now, power_w, limit_w: supply.limit_w, overload: None };
        if let Some(overload) = supply.last_overload.filter(|overload| age(overload.at) < SPAN) {
            self.mark(overload, &point);
        }
        // An overload gets points of its own, or one that was relieved at once would seem to have lasted.
        let is_alike = |last: &TrailPoint| (last.power_w > last.limit_w) == (power_w > point.limit_w);
        match self.0.back_mut() {
            Some(last) if age(last.at) < STEP && is_alike(last) => {
                (last.power_w, last.limit_w) = (last.power_w.max(power_w), point.limit_w);
            }
            _ => self.0.push_back(point),
        }
        self.0.drain(..self.0.len().saturating_sub(MOST_POINTS));
    }

    /// Shedding goes before the status, so most overloads are over before any status could show their power.
    fn mark(&mut self, overload: Overload, present: &TrailPoint) {
        let is_it = |point: &TrailPoint| point.overload.as_ref().is_some_and(|known| known.at == overload.at);
        let known = self.0.iter().rposition(is_it);
        // On another host, the resource agent's clock may be off.
        let at = overload.at.min(present.at).max(self.0.back().map_or(Timestamp::MIN, |last| last.at));
        let (power_w, limit_w) = match overload.circuit {
            None => (overload.power_w, overload.limit_w),
            Some(_) => (present.power_w, present.limit_w),
        };
        let overload = Some(Box::new(overload));
        match known {
            Some(index) => self.0[index].overload = overload,
            None => self.0.push_back(TrailPoint { at, power_w, limit_w, overload }),
        }
    }
}

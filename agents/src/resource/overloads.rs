//! What the owner is told of overloads: when, how much, who yielded, and for how long.

use jiff::{SignedDuration, Timestamp};
use mahas_protocol::status::Overload;
use mahas_protocol::{AgentId, Watts};

/// A status must stay small.
const MOST_NAMED: usize = 12;
/// One that returns so soon is the same one, as when a first cut turns out too small.
const RELAPSE: SignedDuration = SignedDuration::from_secs(2);

#[derive(Default)]
pub struct Overloads {
    /// How often loads were shed.
    pub sheddings: u64,
    pub last: Option<Overload>,
}

impl Overloads {
    /// `seen` is the overload as of this moment, with the cuts that were just made.
    pub fn note(&mut self, seen: Overload, cuts: impl IntoIterator<Item = (AgentId, Watts)>) {
        let goes_on = |last: &Overload| {
            last.circuit == seen.circuit && last.until.is_none_or(|until| seen.at.duration_since(until) < RELAPSE)
        };
        self.last.take_if(|last| !goes_on(last));
        let overload = self.last.get_or_insert_with(|| seen.clone());
        overload.until = None;
        if seen.power_w - seen.limit_w > overload.power_w - overload.limit_w {
            (overload.power_w, overload.limit_w, overload.estimated) = (seen.power_w, seen.limit_w, seen.estimated);
        }
        for (agent, watts) in cuts {
            if overload.yielded_w.len() < MOST_NAMED || overload.yielded_w.contains_key(&agent) {
                *overload.yielded_w.entry(agent).or_default() += watts;
            }
        }
    }

    /// Says whether one was going on.
    pub fn end(&mut self, now: Timestamp) -> bool {
        self.last.as_mut().filter(|last| last.until.is_none()).map(|last| last.until = Some(now)).is_some()
    }
}

//! What the resource agent leaves for its next run: grants, standing offers and, at a reload, what it has learned.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use mahas_protocol::emergency::{PowerOption, Proposal};
use mahas_protocol::{AgentId, Context, Instant, Memory, Now, Watts};
use serde::{Deserialize, Serialize};

use super::Resource;
use super::ledger::Lessons;
use super::roster::Offer;

const KEY: &str = "handover";

#[derive(Serialize, Deserialize)]
struct Handover {
    at: Timestamp,
    /// The run went on, and may have renewed the grants up to its end.
    #[serde(default)]
    is_routine: bool,
    grants: BTreeMap<AgentId, Watts>,
    #[serde(default)]
    offers: BTreeMap<AgentId, StandingOffer>,
    /// Those in `grants` that were not configured. One that has been removed since draws nothing on its grant.
    #[serde(default)]
    outsiders: BTreeSet<AgentId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    lessons: Option<Lessons>,
}

#[derive(Serialize, Deserialize)]
struct StandingOffer {
    options: Vec<PowerOption>,
    until: Timestamp,
}

/// The grants of outside agents are always passed on, since they have no driver to tell the next run how they are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// In case of a crash.
    Routine,
    Stop,
    /// A driver that is replaced at the same time cannot yet say what runs, and that must not cost anyone a grant.
    Reload,
}

impl Resource {
    pub(super) fn hand_over(&mut self, cx: &mut Context, occasion: Occasion) {
        let standing = |(id, offer): (&AgentId, &Offer)| {
            let until = (cx.now + (offer.until? - cx.now.steady)).wall;
            Some((id.clone(), StandingOffer { options: offer.options.clone(), until }))
        };
        let offers: BTreeMap<AgentId, StandingOffer> = self.roster.offers.iter().filter_map(standing).collect();
        let grants: BTreeMap<AgentId, Watts> = (self.ledger.budget().bookings())
            .filter(|(id, booking)| {
                booking.is_cuttable() && (occasion == Occasion::Reload || self.ledger.is_outsider(id))
            })
            .map(|(id, booking)| (id.clone(), booking.granted()))
            .filter(|(_, watts)| *watts != Watts::ZERO)
            .collect();
        let outsiders = grants.keys().filter(|id| self.ledger.is_outsider(id)).cloned().collect();
        let lessons = (occasion == Occasion::Reload).then(|| self.ledger.lessons(cx.now.steady));
        let is_routine = occasion == Occasion::Routine;
        // The store is slow to write a value that keeps changing.
        let now_stored = (is_routine && offers.is_empty()).then(|| grants.clone());
        if now_stored.is_some() && now_stored == self.stored_grants {
            return;
        }
        self.stored_grants = now_stored;
        if offers.is_empty() && grants.is_empty() && lessons.is_none() {
            cx.forget(KEY);
        } else {
            cx.save(KEY, &Handover { at: cx.now.wall, is_routine, grants, offers, outsiders, lessons });
        }
    }

    /// A grant is taken over only while it may still hold.
    pub(super) fn take_over(&mut self, now: Now, memory: &Memory) {
        let Some(left) = memory.get::<Handover>(KEY) else { return };
        self.stored_grants = None;
        if left.at > now.wall {
            return;
        }
        for (id, StandingOffer { options, until }) in
            left.offers.into_iter().filter(|(_, offer)| offer.until > now.wall)
        {
            if self.ledger.is_outsider(&id) && self.admit(&id).is_ok() {
                let offer = Offer::new(now.steady, Proposal { options, ..Proposal::default() }, false);
                self.roster.offers.insert(id, Offer { until: offer.until.min(Some(now.instant_of(until))), ..offer });
            }
        }
        // With a meter, what is still drawn shows anyway, and a grant that is not would be taken off the base load.
        let age = if left.is_routine && !self.house.metered { Duration::ZERO } else { now.age_of(left.at) };
        let holds_for = self.rules.grant_life().saturating_sub(age);
        if holds_for.is_zero() {
            return;
        }
        left.lessons.into_iter().for_each(|lessons| self.ledger.learn(now.steady, lessons));
        for (id, watts) in left.grants {
            if !left.outsiders.contains(&id) || self.admit(&id).is_ok() {
                self.ledger.inherit(now.steady, &id, watts);
            }
        }
        self.inherited_until = Some(now.steady + holds_for);
    }

    /// Once the inherited grants have run out, frees those of the outside agents that have not come back.
    pub(super) fn drop_unclaimed_grants(&mut self, now: Instant) {
        if self.inherited_until.take_if(|until| *until <= now).is_none() {
            return;
        }
        let has_come = |id: &AgentId| self.roster.present.contains(id) || self.roster.offers.contains_key(id);
        let booked = self.ledger.budget().bookings().map(|(id, _)| id);
        let absent: Vec<AgentId> = booked.filter(|id| self.ledger.is_outsider(id) && !has_come(id)).cloned().collect();
        absent.iter().for_each(|id| self.ledger.disinherit(now, id));
    }
}

//! An equipment agent's side of the emergency and anticipation mechanisms.

use std::time::Duration;

use mahas_protocol::emergency::Proposal;
use mahas_protocol::{Context, Mechanism, Message, Phrases, Topic, Watts, anticipation, emergency};

use super::plan::shared;
use super::{AcceptedPlan, Agent, Grant, offer_of};
use crate::precedence::Precedence;

impl Agent {
    /// What the behaviour wants, as the owner, the device and the relay allow.
    pub(super) fn offer(&self) -> Proposal {
        let situation = &self.situation;
        let mut offer = self.behaviour.offer(situation);
        if offer.must_run {
            return offer;
        }
        let without = offer
            .options
            .iter()
            .find(|option| option.power_w == Watts::ZERO)
            .map_or(100.0, |off| off.satisfaction.get());
        match situation.manual() {
            _ if !situation.is_reachable() => return offer_of([(Watts::ZERO, without)]),
            Some(true) if self.behaviour.may_run(situation) => {
                offer = offer_of([(situation.rating, 100.0), (Watts::ZERO, without.min(Precedence::Manual.without()))]);
            }
            Some(_) => offer = offer_of([(Watts::ZERO, 100.0)]),
            None => {}
        }
        let least = situation.granted.filter(|&granted| granted > Watts::ZERO).unwrap_or(situation.rating);
        if situation.device.is_offline() {
            // It may keep what it holds, but could not take more.
            offer.options.iter_mut().for_each(|option| option.power_w = option.power_w.min(least));
            offer.options.dedup_by_key(|option| option.power_w);
        }
        let wished = self.is_wished() || !self.behaviour.may_run(situation);
        self.relay.spare(situation.now.steady, &mut offer, least, wished);
        offer
    }

    pub(super) fn is_wished(&self) -> bool {
        self.situation.manual().is_some() || self.situation.is_boosted()
    }

    pub(super) fn on_request(&mut self, cx: &mut Context, message: &Message) {
        let Ok(emergency::Demand::Request(request)) = message.parse() else { return };
        self.situation.balance = request.balance.map(|balance| (balance, self.situation.draw()));
        self.helped = false;
        let offer = self.offer();
        self.wanted = offer.options.first().map_or(Watts::ZERO, |option| option.power_w);
        self.is_shed &=
            self.wanted > Watts::ZERO || self.relay.resting_until(cx.now.steady, self.is_wished()).is_some();
        if !self.situation.running && offer.options.iter().all(|option| option.power_w == Watts::ZERO) {
            // The decision will take the grant away. A start on it meanwhile would be cut, and then have to rest.
            self.situation.granted = self.situation.granted.map(|granted| granted.min(Watts::ZERO));
        }
        let proposal =
            Proposal { negotiation: Some(request.negotiation), round: Some(request.round), complete: true, ..offer };
        cx.publish(
            Topic::Proposition(Mechanism::Emergency, self.situation.id.clone()),
            &emergency::Proposition::Propose(proposal),
        );
    }

    pub(super) fn on_decision(&mut self, cx: &mut Context, message: &Message) {
        let (power, life, id, reason) = match message.parse() {
            Ok(emergency::Decision::Accept { power_w, valid_s, grant, reason, .. }) => {
                (power_w, Duration::from_secs(valid_s.into()), grant, reason)
            }
            Ok(emergency::Decision::Refuse { reason, grant, .. }) => {
                (Watts::ZERO, self.rules.grant_life(), grant, Some(reason))
            }
            Ok(emergency::Decision::Renegotiate(_)) => return,
            Err(problem) => return cx.report(message, problem),
        };
        if id.zip(self.grant.id).is_some_and(|(this, newest)| this.is_older_than(newest)) {
            return;
        }
        self.situation.granted = Some(power.clamp(-self.situation.rating, self.situation.rating));
        let reason = reason.map(|english| Phrases::of(message).words(english));
        self.grant = Grant { id: id.or(self.grant.id), until: cx.now.steady + life, reason };
        self.is_shed = power <= Watts::ZERO && (self.is_shed || self.situation.running && self.grant.lacks_power());
        self.command_due = true;
    }

    /// Whether it is, or is about to be, so badly off that the next period is too long to wait.
    pub(super) fn needs_help(&self) -> bool {
        let offer = self.offer();
        let without = offer.options.iter().find(|option| option.power_w == Watts::ZERO);
        self.wants_more(&offer) && without.is_some_and(|without| without.satisfaction.get() < self.rules.help_below)
    }

    /// More than it last asked for, since what was not given then is not helped by asking again.
    pub(super) fn wants_more(&self, offer: &Proposal) -> bool {
        let had = self.wanted.max(self.situation.granted.unwrap_or_default());
        offer.options.first().is_some_and(|best| best.power_w > had)
    }

    pub(super) fn ask_for_negotiation(&mut self, cx: &mut Context) {
        if !std::mem::replace(&mut self.helped, true) {
            cx.publish(Topic::Demand(Mechanism::Emergency, self.situation.id.clone()), &emergency::Demand::Help);
        }
    }

    pub(super) fn ask_for_plan(&mut self, cx: &mut Context) {
        cx.publish(Topic::Demand(Mechanism::Anticipation, self.situation.id.clone()), &anticipation::Demand::Help);
    }

    pub(super) fn on_plan_request(&mut self, cx: &mut Context, message: &Message) {
        let Ok(anticipation::Demand::Request(request)) = message.parse() else { return };
        if self.proposed.as_ref().is_some_and(|(negotiation, ..)| *negotiation == request.negotiation)
            && request.round > 1
        {
            return;
        }
        let proposal = anticipation::Proposal {
            negotiation: request.negotiation,
            round: Some(request.round),
            complete: true,
            worth: Some(self.situation.worth()),
            ..self.behaviour.propose(&self.situation, &request.slots)
        };
        let level = proposal.store.as_ref().and_then(|store| store.levels.first().copied());
        self.proposed = Some((request.negotiation, shared(request.slots), level));
        cx.publish(
            Topic::Proposition(Mechanism::Anticipation, self.situation.id.clone()),
            &anticipation::Proposition::Propose(proposal),
        );
    }

    pub(super) fn on_plan(&mut self, cx: &mut Context, message: &Message) {
        match message.parse() {
            Ok(anticipation::Decision::Accept(setpoints)) => {
                if let Some((_, slots, level)) = self.proposed.take_if(|proposed| proposed.0 == setpoints.negotiation) {
                    self.situation.plan = AcceptedPlan::new(slots, setpoints, level);
                }
            }
            Ok(anticipation::Decision::Refuse { .. }) => self.situation.plan = None,
            Ok(anticipation::Decision::Renegotiate(_)) => {}
            Err(problem) => cx.report(message, problem),
        }
    }
}

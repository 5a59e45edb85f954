//! What the resource agent makes of the messages of agents, their devices and the owner.

use mahas_protocol::control::{Wish, WishKind};
use mahas_protocol::device::DeviceState;
use mahas_protocol::emergency::{Demand, Proposition};
use mahas_protocol::status::{Presence, Status};
use mahas_protocol::{AgentId, BadMessage, Context, Mechanism, Message, Watts};

use super::roster::Offer;
use super::{AFTER_SHEDDING, Resource};
use crate::overrides::read_control;
use crate::phrases::Refusal;

impl Resource {
    pub(super) fn on_help(&mut self, cx: &Context, demand: &Demand) -> Result<(), BadMessage> {
        BadMessage::unless(*demand == Demand::Help, "only grid sends requests")?;
        self.agenda.bring_forward(cx.now.steady);
        Ok(())
    }

    pub(super) fn on_planner_status(&mut self, status: Option<Status>) {
        if let Some(peak) = &mut self.peak {
            peak.on_plan(status.and_then(|status| status.peak_w));
        }
    }

    pub(super) fn on_device(&mut self, cx: &mut Context, id: &AgentId, state: &DeviceState, retained: bool) {
        let evidence = |resource: &Self| resource.ledger.budget().booking(id).and_then(|booking| booking.evidence());
        let (before, was_awaited) = (evidence(self).unwrap_or_default(), self.ledger.is_awaited(id));
        if !self.ledger.hear_device(cx.now, id, state, retained) {
            return;
        }
        let after = evidence(self).unwrap_or_default();
        if after.most > before.most || after.draw > before.draw || after.control != before.control {
            self.protect(cx);
        }
        if was_awaited && !self.ledger.is_awaited(id) && self.agenda.last_number() > 0 {
            self.agenda.bring_forward(cx.now.steady + AFTER_SHEDDING);
        }
        self.start_pending(cx);
        self.reporter.report_soon(cx.now.steady);
    }

    pub(super) fn on_presence(&mut self, cx: &mut Context, id: AgentId, presence: &Presence) -> Result<(), BadMessage> {
        if id.is_reserved() {
            return Ok(());
        }
        if presence.takes_part_in(Mechanism::Emergency) {
            self.admit(&id)?;
            if presence.takes(WishKind::Manual) {
                self.roster.pausable.insert(id.clone());
            }
            self.roster.present.insert(id);
        } else if self.roster.present.remove(&id) | self.roster.offers.contains_key(&id) {
            self.dismiss(cx, &id, Refusal::Left);
            self.on_answer(cx, &id);
        }
        Ok(())
    }

    /// Opens a booking for an outside agent, if there is room for one more.
    pub(super) fn admit(&mut self, id: &AgentId) -> Result<(), BadMessage> {
        if self.ledger.budget().booking(id).is_none() {
            let most = self.rules.max_outside_agents;
            BadMessage::unless(
                self.ledger.outsiders() < most || id.as_str() == super::clearance::ID,
                format_args!("there are already {most} outside agents"),
            )?;
            self.ledger.admit_outsider(id);
        }
        Ok(())
    }

    pub(super) fn on_proposition(
        &mut self,
        cx: &mut Context,
        id: AgentId,
        proposition: Proposition,
    ) -> Result<(), BadMessage> {
        let Proposition::Propose(proposal) = proposition;
        let configured = self.ledger.limits.is_configured(&id);
        let standing = proposal.negotiation.is_none();
        BadMessage::unless(!id.is_reserved(), format_args!("the id {id} is reserved"))?;
        BadMessage::unless(
            !(configured && standing),
            format_args!("{id} is in the configuration; offer under another id"),
        )?;
        let draws = proposal.options.iter().all(|option| option.power_w >= Watts::ZERO);
        BadMessage::unless(configured || draws, "an agent outside the configuration cannot offer negative power")?;
        if standing && proposal.options.is_empty() {
            self.dismiss(cx, &id, Refusal::OfferWithdrawn);
        } else if standing || self.open.as_ref().is_some_and(|open| open.is_answered_by(&proposal)) {
            self.admit(&id)?;
            let offer = Offer::new(cx.now.steady, proposal, configured);
            self.ledger.set_programme(cx.now.steady, &id, offer.must_run.then(|| offer.options[0].power_w));
            self.roster.offers.insert(id.clone(), offer);
        } else {
            return Ok(());
        }
        if standing {
            self.agenda.bring_forward(cx.now.steady);
        }
        self.on_answer(cx, &id);
        Ok(())
    }

    /// Other agents report on their own controls; what is left over is reported here.
    pub(super) fn on_control(&mut self, cx: &mut Context, id: &AgentId, message: &Message) -> Result<(), BadMessage> {
        let known = self.ledger.budget().booking(id).is_some();
        if known || message.payload.is_empty() {
            return Ok(());
        }
        let (mine, everyone) = (*id == AgentId::grid(), *id == AgentId::all());
        BadMessage::unless(mine || everyone, format_args!("there is no agent {id} to control"))?;
        let control = read_control(cx.now, message)?;
        match &control.wish {
            Wish::Limit { circuit, .. } => {
                BadMessage::unless(mine, "a limit goes to mahas/control/grid")?;
                BadMessage::unless(self.ledger.limits.find(circuit.as_deref()).is_some(), "there is no such circuit")?;
            }
            // The owner's "back to normal" must not lift a grid operator's limit.
            _ if everyone => return Ok(()),
            Wish::Resume { .. } => {}
            _ => return Err("grid takes only limit and resume".into()),
        }
        self.overrides.apply(cx, control);
        self.follow_clock(cx);
        self.reporter.report_soon(cx.now.steady);
        Ok(())
    }
}

//! Sending decisions: releases first, and each rise only when there is room for it whatever is still unconfirmed.

use mahas_protocol::control::Wish;
use mahas_protocol::emergency::{Constraint, Decision, PowerOption, Renegotiation};
use mahas_protocol::{AgentId, Context, Mechanism, Phrased, Phrases, Satisfaction, Topic, Watts};

use super::Resource;
use super::auction::Award;
use super::handover::Occasion;
use super::roster::Offer;
use crate::phrases::{Refusal, Remedy, Unmet};
use crate::questions::{by_control, constraint, trouble};

fn refusal(agent: &AgentId) -> Award {
    Award { refused: true, ..Award::of(agent, PowerOption::new(Watts::ZERO, Satisfaction::ZERO)) }
}

impl Resource {
    pub(super) fn announce(&mut self, cx: &mut Context, mut awards: Vec<Award>) {
        let unmet = self.unmet(&awards);
        let passive: Vec<(AgentId, Option<PowerOption>)> = (self.roster.offers.iter())
            .filter(|(_, offer)| !offer.bids())
            .map(|(id, offer)| (id.clone(), offer.options.first().copied()))
            .collect();
        let held = |award: &Award| self.ledger.held(&award.agent);
        awards.sort_by_key(|award| award.option.power_w - held(award));
        let rises = awards.split_off(awards.partition_point(|award| award.option.power_w <= held(award)));
        for award in awards {
            self.decide(cx, &award, (award.short || award.refused).then_some(Refusal::Short));
        }
        for (agent, option) in passive {
            match option {
                Some(option) => self.decide(cx, &Award::of(&agent, option), None),
                None => self.decide(cx, &refusal(&agent), Some(Refusal::NothingProposed)),
            }
        }
        // Whoever is still awaited may start on what is left over.
        let awaited = self.roster.offers.iter().filter(|(id, offer)| offer.bids() && self.ledger.is_awaited(id));
        let hopes = awaited.map(|(id, offer)| Award::of(id, offer.options[0]));
        self.pending = rises.into_iter().chain(hopes.filter(|award| award.option.power_w > Watts::ZERO)).collect();
        self.pending
            .sort_by(|a, b| self.roster.without_power(&a.agent).total_cmp(&self.roster.without_power(&b.agent)));
        self.start_pending(cx);
        if let Some(asked) = self.questions.update(cx.now.steady, unmet) {
            let negotiation = self.agenda.last_number();
            let question = asked.map(|constraints| Decision::Renegotiate(Renegotiation { negotiation, constraints }));
            cx.publish(Topic::Decision(Mechanism::Emergency, AgentId::user()), &question);
        }
    }

    /// Grants the waiting rises that fit now, the neediest first.
    pub(super) fn start_pending(&mut self, cx: &mut Context) {
        let waiting = std::mem::take(&mut self.pending);
        let given = self.grant(cx, &waiting, |award| award.short.then_some(Refusal::Short));
        if waiting.iter().zip(&given).any(|(award, &given)| given && self.ledger.is_outsider(&award.agent)) {
            self.hand_over(cx, Occasion::Routine);
        }
        self.pending = waiting.into_iter().zip(given).filter(|(_, given)| !given).map(|(award, _)| award).collect();
    }

    /// Tells those still waiting to go on as they are.
    pub(super) fn give_up_pending(&mut self, cx: &mut Context) {
        for award in std::mem::take(&mut self.pending) {
            let held = self.ledger.held(&award.agent);
            let option = PowerOption { power_w: held, ..award.option };
            self.decide(cx, &Award { option, refused: held == Watts::ZERO, ..award }, Some(Refusal::Unreleased));
        }
    }

    /// Refuses an agent that has nothing on offer any more.
    pub(super) fn dismiss(&mut self, cx: &mut Context, id: &AgentId, reason: Refusal) {
        self.roster.offers.remove(id);
        self.pending.retain(|award| award.agent != *id);
        self.decide(cx, &refusal(id), Some(reason));
        if !self.roster.present.contains(id) {
            self.roster.pausable.remove(id);
            self.ledger.dismiss(cx.now.steady, id);
        }
    }

    /// Sends a decision that is no start. A device that is still awaited may be running, and is left alone.
    pub(super) fn decide(&mut self, cx: &mut Context, award: &Award, reason: Option<Refusal>) {
        if !self.ledger.is_awaited(&award.agent) {
            self.grant(cx, std::slice::from_ref(award), |_| reason.clone());
        }
    }

    /// Sends the decisions that the budget allows, and says which those are.
    fn grant(&mut self, cx: &mut Context, awards: &[Award], reason: impl Fn(&Award) -> Option<Refusal>) -> Vec<bool> {
        let held: Vec<Watts> = awards.iter().map(|award| self.ledger.held(&award.agent)).collect();
        let grants: Vec<(&AgentId, Watts)> = awards.iter().map(|award| (&award.agent, award.option.power_w)).collect();
        let given = self.ledger.grant(cx.now.steady, &grants);
        for ((award, held), _) in awards.iter().zip(held).zip(&given).filter(|(_, given)| **given) {
            self.send_decision(cx, award, held, reason(award));
        }
        given
    }

    fn send_decision(&mut self, cx: &mut Context, award: &Award, held: Watts, why: Option<Refusal>) {
        let mut phrases = Phrases::default();
        let reason = why.map(|why| phrases.add(why));
        let (id, PowerOption { power_w, satisfaction, .. }) = (&award.agent, award.option);
        if !self.ledger.is_outsider(id) && held <= Watts::ZERO && power_w > Watts::ZERO {
            self.roster.offers.get_mut(id).into_iter().for_each(Offer::spare_start);
        }
        // Configured agents log their own changes, with their own reasons.
        if self.ledger.is_outsider(id) && power_w != held {
            let (agent, why) = (id.as_str(), reason.as_deref().unwrap_or("as it asked"));
            log::info!(agent, power_w = power_w.get(); "{agent}: granted {power_w}: {why}");
        }
        let (negotiation, grant) = (self.agenda.last_number(), self.ledger.grant_id(id));
        let payload = if award.refused {
            Decision::Refuse { negotiation, reason: reason.unwrap_or_default(), grant }
        } else {
            let valid_s = self.rules.grant_life().as_secs() as u32;
            Decision::Accept { negotiation, power_w, satisfaction, valid_s, grant, reason }
        };
        cx.publish(Topic::Decision(Mechanism::Emergency, id.clone()), &Phrased { payload, phrases });
    }

    /// Those who end at 0 or below for lack of power.
    fn unmet(&self, awards: &[Award]) -> Vec<Phrased<Constraint>> {
        let best_off = (awards.iter())
            .filter(|award| award.option.power_w > Watts::ZERO && self.roster.pausable.contains(&award.agent))
            .max_by(|a, b| a.option.satisfaction.get().total_cmp(&b.option.satisfaction.get()));
        let question = |award: &Award| {
            let offer = self.roster.offers.get(&award.agent)?;
            let wanted = offer.options.first()?.power_w;
            let (mut problem, mut ways_out) = (Unmet::Short { wanted, given: award.option.power_w }, Vec::new());
            if let Some(Phrased { payload: own, phrases }) = &offer.trouble {
                problem = Unmet::Troubled { trouble: phrases.words(&own.problem), short: Box::new(problem) };
                ways_out.extend(own.ways_out.iter().map(|way| Phrased::new(way.clone(), [phrases.words(&way.label)])));
            }
            ways_out.extend(best_off.filter(|other| other.agent != award.agent).map(|other| {
                let label = Remedy::OffForAnHour { agent: other.agent.clone() };
                by_control(label, &other.agent, Wish::Manual { on: false }, 60.0)
            }));
            Some(constraint(&award.agent, award.option.satisfaction, None, trouble(problem, ways_out)))
        };
        awards
            .iter()
            .filter(|award| award.short && award.option.satisfaction <= Satisfaction::ZERO)
            .filter_map(question)
            .collect()
    }
}

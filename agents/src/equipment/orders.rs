//! An equipment agent's side of the contract net.

use std::time::Duration;

use mahas_protocol::dispatch::{Decision, Demand, Order, OrderStatus, Progress, Proposition};
use mahas_protocol::{Context, Mechanism, Message, Phrased, Phrases, Topic};

use super::Agent;
use crate::phrases::Refusal;

/// Progress is said again at this interval until the order shows it, and a new note no sooner.
const REPEAT: Duration = Duration::from_secs(30);

impl Agent {
    fn offers(&self, order: &Order) -> bool {
        order.terms.service == self.situation.id.as_str() || self.services.contains(&order.terms.service)
    }

    pub(super) fn on_call(&mut self, cx: &mut Context, message: &Message) {
        let mut phrases = Phrases::default();
        let payload = match message.parse() {
            Ok(Demand::Check { negotiation, order }) if self.offers(&order) && self.traits.takes_orders => {
                let reason = self.behaviour.check_order(&order).err().map(|refusal| phrases.add(refusal));
                Proposition::Verdict { negotiation, valid: reason.is_none(), reason }
            }
            Ok(Demand::Request { negotiation, order }) if self.offers(&order) => {
                let bid = match self.behaviour.check_order(&order) {
                    Ok(()) if !self.situation.is_reachable() => Err(Refusal::Unreachable),
                    checked => checked.and_then(|()| self.behaviour.bid(&self.situation, &order)),
                };
                self.declined |= bid.is_err();
                Proposition::Propose {
                    negotiation,
                    cost: bid.as_ref().ok().map(|cost| (cost.0 * 1e4).round() / 1e4),
                    reason: bid.err().map(|refusal| phrases.add(refusal)),
                }
            }
            _ => return,
        };
        cx.publish(Topic::Proposition(Mechanism::Dispatch, self.situation.id.clone()), &Phrased { payload, phrases });
    }

    /// The award comes before the order's new state, and the next call may come before either has been planned.
    pub(super) fn on_award(&mut self, cx: &mut Context, message: &Message) {
        if let Ok(Decision::Accept { order, .. }) = message.parse() {
            self.on_order(cx, *order);
        }
    }

    pub(super) fn on_order(&mut self, cx: &mut Context, order: Order) {
        let (number, terms) = (order.number, order.terms.clone());
        let mine = order.agent.as_ref() == Some(&self.situation.id)
            && matches!(order.status, OrderStatus::Awarded | OrderStatus::Running);
        let before =
            if mine { self.situation.orders.insert(number, order) } else { self.situation.orders.remove(&number) };
        if before.map(|before| before.terms) != mine.then_some(terms) {
            self.ask_for_plan(cx);
        }
    }

    pub(super) fn report_progress(&mut self, cx: &mut Context, reports: Vec<Phrased<Progress>>) {
        let (now, orders) = (cx.now.steady, &self.situation.orders);
        self.reported.retain(|(number, _, at)| now - *at < REPEAT && orders.contains_key(number));
        for report in reports {
            let progress = &report.payload;
            let is_news = |order: &Order| match progress.status {
                status if status == order.status => progress.reason.is_some() && progress.reason != order.reason,
                // An order that has begun does not go back.
                status => status != OrderStatus::Awarded,
            };
            let unknown = orders.get(&progress.number).is_some_and(is_news);
            if unknown
                && !self
                    .reported
                    .iter()
                    .any(|&(number, status, _)| (number, status) == (progress.number, progress.status))
            {
                self.reported.push((progress.number, progress.status, now));
                cx.publish(Topic::Progress(self.situation.id.clone()), &report);
            }
        }
    }

    /// After declining an order, says when something has changed that may let it bid.
    pub(super) fn offer_again(&mut self, cx: &mut Context) {
        if std::mem::take(&mut self.declined) && self.traits.takes_orders {
            cx.publish(Topic::Demand(Mechanism::Dispatch, self.situation.id.clone()), &Demand::Help);
        }
    }
}

//! Counts the energy of a charger's orders, and says when each has ended.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use mahas_protocol::anticipation::MOST_GOALS;
use mahas_protocol::dispatch::{Order, OrderNumber, OrderStatus, Progress};
use mahas_protocol::{Context, Fixed, InHours, Kwh, Memory, Phrased};

use super::car::Car;
use crate::equipment::{Situation, progress};
use crate::percent::Percent;
use crate::phrases::Reason;

/// Less than this is a handshake with the car, and no charge.
const BEGUN_KWH: Kwh = Kwh(0.05);
/// The car's count and ours differ by up to so much, or this share.
const COUNTING_ERROR_KWH: Kwh = Kwh(0.2);
const COUNTING_ERROR_SHARE: f64 = 0.02;
/// An order without a deadline waits this long for a car that has stopped.
const LONGEST_PAUSE: Duration = Duration::from_hours(2);
/// Some cars never say 100.
const FULL_PERCENT: Percent = Percent(99.0);
/// Progress is told in steps of this, since each is a write to disk.
const TOLD_PERCENT: f64 = 5.0;

#[derive(Debug, Default)]
pub struct Orders {
    /// kWh so far.
    delivered: BTreeMap<OrderNumber, f64>,
    /// Those of which a part was not measured.
    estimated: BTreeSet<OrderNumber>,
    finished: BTreeMap<OrderNumber, Phrased<Progress>>,
}

impl Orders {
    pub fn recall(&mut self, memory: &Memory) {
        self.delivered = memory.get("delivered").unwrap_or_default();
        self.estimated = memory.get("estimated").unwrap_or_default();
    }

    pub fn save(&self, cx: &mut Context) {
        cx.save("delivered", &self.delivered);
        cx.save("estimated", &self.estimated);
    }

    /// In the order in which they are served.
    pub fn open<'a>(&self, situation: &'a Situation) -> Vec<&'a Order> {
        let mut orders: Vec<&Order> =
            situation.orders.values().filter(|order| !self.finished.contains_key(&order.number)).collect();
        orders.sort_by_key(|order| order.terms.finish_by);
        orders
    }

    pub fn delivered(&self, order: &Order) -> f64 {
        self.delivered.get(&order.number).copied().unwrap_or(0.0)
    }

    pub fn missing(&self, order: &Order) -> f64 {
        (order.terms.energy_kwh.unwrap_or_default().0 - self.delivered(order)).max(0.0)
    }

    pub fn add(&mut self, situation: &Situation, kwh: f64, is_measured: bool) {
        if let Some(order) = self.open(situation).first() {
            *self.delivered.entry(order.number).or_default() += kwh;
            self.estimated.extend((!is_measured).then_some(order.number));
        }
    }

    /// Ends the first order if it is met or cannot be any more, and says whether it did.
    pub fn close_first(
        &mut self,
        situation: &Situation,
        car: &Car,
        percent: Option<Percent>,
        surplus_only: bool,
    ) -> bool {
        let Some(&order) = self.open(situation).first() else { return false };
        let (number, given, missing) = (order.number, Kwh(self.delivered(order)), self.missing(order));
        let overdue = order.terms.finish_by.is_some_and(|by| by < situation.now.wall);
        let absent = situation.plugged_in().trusted() == Some(false);
        let is_full =
            percent >= Some(FULL_PERCENT) || missing <= COUNTING_ERROR_KWH.0.max(COUNTING_ERROR_SHARE * given.0);
        let waited =
            overdue || absent || order.terms.finish_by.is_none() && car.idle_hours() > LONGEST_PAUSE.in_hours();
        let (status, reason) = if missing <= 0.0 {
            (OrderStatus::Done, self.estimated.contains(&number).then_some(Reason::DeliveredByEstimate))
        } else if given.0 > BEGUN_KWH.0 && (car.is_declining() && is_full || car.is_unwilling() && waited) {
            (OrderStatus::Done, Some(Reason::CarTookNoMore { energy: given }))
        } else if overdue && (car.is_unwilling() || absent || surplus_only) {
            (OrderStatus::Failed, Some(Reason::DeliveredOnly { energy: given }))
        } else {
            return false;
        };
        self.finished.insert(number, progress(number, status, reason));
        true
    }

    /// Also forgets the orders whose end the dispatcher has noted. `hold_up` is why nothing is being charged.
    pub fn progress(&mut self, situation: &Situation, hold_up: Option<Reason>) -> Vec<Phrased<Progress>> {
        for (number, _) in self.finished.extract_if(.., |number, _| !situation.orders.contains_key(number)) {
            self.delivered.remove(&number);
        }
        // Cancelled orders leave no word here; the oldest are simply dropped.
        while self.delivered.len() > MOST_GOALS {
            self.delivered.pop_first();
        }
        self.estimated.retain(|number| self.delivered.contains_key(number));
        let open = self.open(situation);
        let report = |order: &&Order| {
            let first = open[0].number;
            let wait = if order.number == first { hold_up.clone() } else { Some(Reason::AfterOrder { order: first }) };
            let Some(&given) = self.delivered.get(&order.number) else {
                return progress(order.number, OrderStatus::Awarded, wait);
            };
            let steps = (100.0 * given / (given + self.missing(order)) / TOLD_PERCENT).floor();
            let share = Reason::ChargedShare { percent: Fixed(steps * TOLD_PERCENT) };
            progress(order.number, OrderStatus::Running, Some(wait.into_iter().fold(share, Reason::and)))
        };
        open.iter().map(report).chain(self.finished.values().cloned()).collect()
    }
}

//! Decides which orders the owner should hear of.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use mahas_protocol::Phrased;
use mahas_protocol::dispatch::{Order, OrderStatus};
use serde::{Deserialize, Serialize};

/// A machine is seen to have finished only some minutes after it has.
const GRACE: SignedDuration = SignedDuration::from_mins(15);
/// Older misses are no news, so they need not be remembered either.
const NEWS_FOR: SignedDuration = SignedDuration::from_hours(24);

/// The orders that were told, each with when it was.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Deadlines(BTreeMap<u64, Timestamp>);

impl Deadlines {
    pub fn newly_missed(&mut self, now: Timestamp, mut orders: Vec<Phrased<Order>>) -> Vec<Phrased<Order>> {
        orders
            .retain(|order| missed_at(&order.payload).is_some_and(|at| at <= now && now.duration_since(at) < NEWS_FOR));
        self.0.retain(|_, &mut told| now.duration_since(told) <= NEWS_FOR);
        orders.retain(|order| !self.0.contains_key(&order.payload.number.0));
        self.0.extend(orders.iter().map(|order| (order.payload.number.0, now)));
        orders
    }
}

/// For an open order, when it will have been missed.
fn missed_at(order: &Order) -> Option<Timestamp> {
    let overdue = order.terms.finish_by.and_then(|by| by.checked_add(GRACE).ok());
    match order.status {
        OrderStatus::Failed => Some(overdue.map_or(order.updated, |overdue| overdue.min(order.updated))),
        OrderStatus::Done => overdue.filter(|&overdue| overdue < order.updated),
        OrderStatus::Cancelled | OrderStatus::Rejected => None,
        // A standing order stays open; its occurrences have the deadlines.
        OrderStatus::Queued | OrderStatus::Awarded | OrderStatus::Running => {
            overdue.filter(|_| order.terms.repeat.is_none())
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn at(clock: &str) -> Timestamp {
        format!("2027-01-11T{clock}:00Z").parse().unwrap()
    }

    fn due_at_seven(status: &str, updated: &str) -> Vec<Phrased<Order>> {
        let order = json!({ "number": 4, "service": "car", "finish_by": at("07:00"), "status": status,
            "placed": at("00:00"), "updated": at(updated) });
        vec![serde_json::from_value(order).unwrap()]
    }

    #[test]
    fn only_failed_and_late_orders_are_news() {
        let is_news =
            |status, updated| !Deadlines::default().newly_missed(at("08:00"), due_at_seven(status, updated)).is_empty();
        assert!(is_news("failed", "03:00") && is_news("running", "06:00") && is_news("done", "07:40"));
        assert!(!is_news("done", "07:05") && !is_news("cancelled", "07:40") && !is_news("rejected", "00:00"));
    }

    #[test]
    fn an_order_that_runs_late_and_then_fails_is_told_once() {
        let mut deadlines = Deadlines::default();
        assert!(deadlines.newly_missed(at("07:00"), due_at_seven("running", "06:00")).is_empty());
        assert_eq!(deadlines.newly_missed(at("07:20"), due_at_seven("running", "06:00")).len(), 1);
        for hours in 0..72 {
            let now = at("09:00") + SignedDuration::from_hours(hours);
            assert!(deadlines.newly_missed(now, due_at_seven("failed", "09:00")).is_empty());
        }
        assert!(deadlines.0.is_empty());
    }
}

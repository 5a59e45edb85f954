//! Standing orders, which place an ordinary order for each occurrence.

use std::collections::BTreeSet;

use jiff::Timestamp;
use mahas_protocol::dispatch::{OrderNumber, OrderStatus, Repeat, Terms};
use mahas_protocol::{Home, Words};

use super::ledger::Ledger;

/// The occurrences to place now, each with its standing order.
///
/// One that ends early is not followed before its own deadline. Otherwise a car that is full at once would use up
/// the whole week's orders, and skipping Monday would have Tuesday's job done on Sunday night.
pub(super) fn due(ledger: &Ledger, home: &Home, now: Timestamp) -> Vec<(OrderNumber, Terms)> {
    let under_way: BTreeSet<_> = ledger.open().filter_map(|order| order.occurrence_of).collect();
    ledger
        .standing()
        .filter(|(order, last_due)| !under_way.contains(&order.number) && last_due.is_none_or(|due| due <= now))
        .filter_map(|(order, _)| {
            let Repeat { days, finish_by } = order.terms.repeat?;
            let finish_by = Some(home.next(days, finish_by, now)?);
            Some((order.number, Terms { finish_by, repeat: None, ..order.terms.clone() }))
        })
        .collect()
}

/// The standing orders whose present terms were rejected in an occurrence, and why. The next would fare no better.
pub(super) fn rejected(ledger: &Ledger) -> Vec<(OrderNumber, Option<Words>)> {
    let rejections = ledger.all().filter(|order| order.status == OrderStatus::Rejected);
    rejections
        .filter_map(|occurrence| {
            let standing = ledger.get(occurrence.occurrence_of?)?;
            let unchanged = standing.terms.energy_kwh == occurrence.terms.energy_kwh;
            (standing.status.is_open() && unchanged).then(|| (standing.number, ledger.reason(occurrence.number)))
        })
        .collect()
}

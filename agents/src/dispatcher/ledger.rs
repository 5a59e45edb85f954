//! The orders, and the rule that a change is on disk before anyone hears of it.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::time::Duration;

use jiff::Timestamp;
use mahas_protocol::dispatch::{Order, OrderNumber, OrderStatus, Terms};
use mahas_protocol::{Context, Instant, Memory, Message, Phrase, Phrased, Topic, Words};
use serde::{Deserialize, Serialize};

use super::intake::clipped;
use crate::phrases::OrderReason;

pub(super) const MOST_CLOSED: usize = 100;
const LAST_NUMBER_KEY: &str = "last_number";
const ORDER_KEY: &str = "order/";
const WRITE_RETRY: Duration = Duration::from_secs(60);
/// A higher number on the broker was not given out here, and counting on from it could overflow.
const HIGHEST_CREDIBLE: u64 = 1_000_000_000;

#[derive(Serialize, Deserialize)]
struct Record {
    order: Order,
    /// That of the order's reason.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    phrase: Option<Phrase>,
    /// For a standing order: when its latest occurrence was due.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    last_due: Option<Timestamp>,
}

impl Record {
    fn reason(&self) -> Option<Words> {
        Some(Words::new(self.order.reason.clone()?, self.phrase.clone()))
    }

    fn phrased(&self) -> Phrased<Order> {
        Phrased::new(self.order.clone(), self.reason())
    }
}

/// What is published once the commit under way has ended.
struct Batch {
    orders: Vec<Phrased<Order>>,
    messages: Vec<Message>,
}

#[derive(Default)]
pub(super) struct Ledger {
    records: BTreeMap<OrderNumber, Record>,
    last_number: u64,
    changed: BTreeSet<OrderNumber>,
    /// Placed by the owner and not yet on disk.
    unacknowledged: BTreeSet<OrderNumber>,
    held: Vec<Message>,
    /// One commit at a time, so that a burst of orders costs two writes.
    writing: Option<Batch>,
    /// Published although their commit failed.
    unsaved: BTreeSet<OrderNumber>,
    retry: Option<Instant>,
}

impl Ledger {
    pub fn recall(memory: &Memory) -> Self {
        let records: BTreeMap<_, _> =
            memory.all::<Record>(ORDER_KEY).into_iter().map(|record| (record.order.number, record)).collect();
        let highest = records.last_key_value().map_or(0, |(number, _)| number.0);
        Self { records, last_number: highest.max(memory.get(LAST_NUMBER_KEY).unwrap_or(0)), ..Self::default() }
    }

    pub fn get(&self, number: OrderNumber) -> Option<&Order> {
        self.records.get(&number).map(|record| &record.order)
    }

    pub fn reason(&self, number: OrderNumber) -> Option<Words> {
        self.records.get(&number)?.reason()
    }

    pub fn all(&self) -> impl Iterator<Item = &Order> {
        self.records.values().map(|record| &record.order)
    }

    pub fn open(&self) -> impl Iterator<Item = &Order> {
        self.all().filter(|order| order.status.is_open())
    }

    /// The orders that are waiting for an agent.
    pub fn queued(&self) -> impl Iterator<Item = &Order> {
        self.open().filter(|order| order.status == OrderStatus::Queued && order.terms.repeat.is_none())
    }

    /// The standing orders in force, each with the time at which its latest occurrence was due.
    pub fn standing(&self) -> impl Iterator<Item = (&Order, Option<Timestamp>)> {
        self.records.values().map(|record| (&record.order, record.last_due)).filter(|(order, _)| {
            order.terms.repeat.is_some() && order.status.is_open() && !self.unacknowledged.contains(&order.number)
        })
    }

    /// Whether every change has been published.
    pub fn is_settled(&self) -> bool {
        self.writing.is_none() && self.changed.is_empty()
    }

    pub fn add(
        &mut self,
        terms: Terms,
        status: OrderStatus,
        reason: Words,
        occurrence_of: Option<OrderNumber>,
        now: Timestamp,
    ) {
        self.last_number += 1;
        let (number, phrase) = (OrderNumber(self.last_number), reason.phrase().cloned());
        let order = Order {
            number,
            terms,
            status,
            placed: now,
            updated: now,
            agent: None,
            bids: vec![],
            reason: Some(reason.to_string()),
            occurrence_of,
        };
        log_status(&order);
        self.records.insert(number, Record { order, phrase, last_due: None });
        self.changed.insert(number);
        // An occurrence that a crash loses is placed again, so a failing disk need not stop it.
        if occurrence_of.is_none() {
            self.unacknowledged.insert(number);
        }
    }

    /// Says whether the edit changed anything.
    pub fn edit(&mut self, number: OrderNumber, now: Timestamp, edit: impl FnOnce(&mut Order)) -> bool {
        let Some(Record { order, .. }) = self.records.get_mut(&number) else { return false };
        let before = order.clone();
        edit(order);
        if *order == before {
            return false;
        }
        if order.status != before.status {
            log_status(order);
        }
        order.updated = now;
        self.changed.insert(number);
        true
    }

    pub fn set_status(&mut self, number: OrderNumber, status: OrderStatus, reason: Option<Words>, now: Timestamp) {
        if let Some(record) = self.records.get_mut(&number) {
            record.phrase = reason.as_ref().and_then(Words::phrase).cloned();
        }
        self.edit(number, now, |order| {
            (order.status, order.reason) = (status, reason.as_ref().map(Words::to_string));
            if status == OrderStatus::Queued {
                order.agent = None;
                order.bids.clear();
            }
        });
    }

    pub fn note_occurrence(&mut self, standing: OrderNumber, due: Option<Timestamp>) {
        if let Some(record) = self.records.get_mut(&standing) {
            record.last_due = due;
            self.changed.insert(standing);
        }
    }

    /// Sends a message after the changes made so far have been published.
    pub fn send_afterwards(&mut self, message: Message) {
        self.held.push(message);
    }

    /// Starts a commit if one is needed and none is under way.
    pub fn write(&mut self, cx: &mut Context) {
        if self.writing.is_some() {
            return;
        }
        if self.changed.is_empty() && self.retry.is_none_or(|at| at > cx.now.steady) {
            return self.held.drain(..).for_each(|message| cx.send(message));
        }
        self.save_changes(cx);
        let orders = take(&mut self.changed)
            .into_iter()
            .filter_map(|number| self.records.get(&number).map(Record::phrased))
            .collect();
        self.writing = Some(Batch { orders, messages: take(&mut self.held) });
        self.retry = None;
        cx.commit(LAST_NUMBER_KEY, &self.last_number);
    }

    pub fn save_changes(&self, cx: &mut Context) {
        for record in self.changed.union(&self.unsaved).filter_map(|number| self.records.get(number)) {
            cx.save(key(record.order.number), record);
        }
    }

    /// Publishes what the commit held back. Orders that were acknowledged earlier go on even if it failed.
    pub fn written(&mut self, cx: &mut Context, result: Result<(), String>) {
        let Some(Batch { orders, messages }) = self.writing.take() else { return };
        if result.is_ok() {
            self.unsaved.clear();
        } else {
            self.unsaved.extend(orders.iter().map(|order| order.payload.number));
            self.retry = Some(cx.now.steady + WRITE_RETRY);
        }
        for phrased in orders {
            let order = &phrased.payload;
            let first = self.unacknowledged.remove(&order.number);
            match &result {
                Err(error) if first && order.status.is_open() => {
                    let reason = Words::of(OrderReason::Unstored { error: clipped(error).to_string() });
                    self.set_status(order.number, OrderStatus::Rejected, Some(reason), cx.now.wall);
                }
                _ => cx.retain(Topic::Order(order.number), &phrased),
            }
        }
        messages.into_iter().for_each(|message| cx.send(message));
        self.drop_oldest_closed(cx);
    }

    fn drop_oldest_closed(&mut self, cx: &mut Context) {
        let closed = self.all().filter(|order| !order.status.is_open() && !self.changed.contains(&order.number));
        let mut closed: Vec<_> = closed.map(|order| (order.updated, order.number)).collect();
        closed.sort_unstable();
        for &(_, number) in &closed[..closed.len().saturating_sub(MOST_CLOSED)] {
            self.records.remove(&number);
            self.unsaved.remove(&number);
            cx.forget(key(number));
            clear(cx, number);
        }
    }

    /// Leaves out the orders that are about to be published anyway.
    pub fn publish_all(&self, cx: &mut Context) {
        let writing = self.writing.iter().flat_map(|batch| &batch.orders).map(|order| order.payload.number);
        let pending: BTreeSet<_> = writing.chain(self.changed.iter().copied()).collect();
        for (&number, record) in self.records.iter().filter(|(number, _)| !pending.contains(number)) {
            cx.retain(Topic::Order(number), &record.phrased());
        }
    }

    /// Clears a retained order that is unknown here, as after a restore from a backup, and counts on from it.
    pub fn clear_stray(&mut self, cx: &mut Context, number: OrderNumber) {
        if self.records.contains_key(&number) {
            return;
        }
        if (self.last_number + 1..=HIGHEST_CREDIBLE).contains(&number.0) {
            self.last_number = number.0;
            cx.save(LAST_NUMBER_KEY, &self.last_number);
        }
        clear(cx, number);
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.retry
    }
}

fn key(number: OrderNumber) -> String {
    format!("{ORDER_KEY}{number}")
}

fn clear(cx: &mut Context, number: OrderNumber) {
    cx.send(Message::new(Topic::Order(number), "").retained());
}

fn log_status(order: &Order) {
    let Order { number, terms: Terms { service, .. }, status, .. } = order;
    let reason = order.reason.as_ref().map(|reason| format!(": {}", reason.escape_debug())).unwrap_or_default();
    log::info!(agent = "dispatcher", order = number.0; "order {number} for {service:?} is {status}{reason}");
}

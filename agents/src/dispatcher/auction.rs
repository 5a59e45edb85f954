//! When each queued order is offered, and to whom.

mod call;

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::time::Duration;

use mahas_protocol::dispatch::{OrderNumber, OrderStatus, Proposition};
use mahas_protocol::{AgentId, Context, Instant, Now, Phrases, Words, earliest};

use super::ledger::Ledger;
use super::roster::Roster;
use crate::phrases::{OrderReason, Refusal};
use call::{Call, Outcome, Phase};

/// Presences arrive one by one after a connection, and the first to arrive should not win for that alone.
pub(super) const GATHERING: Duration = Duration::from_secs(2);
/// Agents that appear or free up are heeded this often, so that `help` in answer to a request makes no loop.
pub(super) const PACE: Duration = Duration::from_secs(1);
/// An agent that hands an order back is not asked about it for this long.
pub(super) const REST: Duration = Duration::from_secs(60);
/// After silence. It doubles each time, up to the longest wait, which also follows a plain no.
const FIRST_RETRY: Duration = Duration::from_secs(5);
pub(super) const LONGEST_RETRY: Duration = Duration::from_secs(5 * 60);

/// What is known of an open order beyond what is published.
#[derive(Default)]
struct Lot {
    turn: Turn,
    /// Once it has passed its check: the bidders that objected.
    checked: Option<BTreeSet<AgentId>>,
    retry: Duration,
    resting: BTreeMap<AgentId, Instant>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Turn {
    /// It has just become queued.
    #[default]
    New,
    At(Instant),
    /// It is offered as soon as its agents are out of earlier calls.
    DueSince(Instant),
    /// Only an agent that appears or frees up, or another order's turn, can change anything.
    Waiting,
}

impl Lot {
    fn retry_at(&mut self, time: Instant) {
        if self.turn == Turn::Waiting {
            self.turn = Turn::At(time);
        }
    }

    fn due_since(&self) -> Option<Instant> {
        if let Turn::DueSince(time) = self.turn { Some(time) } else { None }
    }

    fn timers(&self) -> impl Iterator<Item = Instant> {
        let turn = if let Turn::At(time) = self.turn { Some(time) } else { None };
        turn.into_iter().chain(self.resting.values().copied())
    }
}

pub(super) struct Auctions {
    answer: Duration,
    last_negotiation: u64,
    lots: BTreeMap<OrderNumber, Lot>,
    calls: BTreeMap<OrderNumber, Call>,
    freed: BTreeSet<AgentId>,
    /// Services with an order whose turn has come while an older one waits. All their orders are offered, in order.
    contested: BTreeSet<String>,
    /// When those two may next be heeded.
    next_round: Instant,
}

impl Auctions {
    pub fn new(answer: Duration) -> Self {
        let (lots, calls, freed, contested) = Default::default();
        Self { answer, last_negotiation: 0, lots, calls, freed, contested, next_round: Instant::START }
    }

    pub fn reconnect(&mut self, ledger: &Ledger, now: Now) {
        // Counting from the clock keeps an answer to a call before a restart from matching one after it.
        self.last_negotiation = self.last_negotiation.max(now.wall.as_millisecond().unsigned_abs());
        self.calls.clear();
        self.next_round = now.steady + GATHERING;
        for order in ledger.queued() {
            self.lots.entry(order.number).or_default().turn = Turn::At(self.next_round);
        }
    }

    pub fn note_answer(&mut self, id: AgentId, answer: Proposition, phrases: &Phrases) {
        let (Proposition::Propose { negotiation, .. } | Proposition::Verdict { negotiation, .. }) = answer;
        if let Some(call) = self.calls.values_mut().find(|call| call.negotiation == negotiation) {
            call.note_answer(&id, answer, phrases);
        }
    }

    pub fn note_free(&mut self, id: AgentId) {
        self.freed.insert(id);
    }

    pub fn note_gone(&mut self, id: &AgentId) {
        self.freed.remove(id);
        self.calls.values_mut().for_each(|call| call.forget(id));
    }

    pub fn note_handed_back(&mut self, number: OrderNumber, id: AgentId, now: Instant) {
        self.lots.entry(number).or_default().resting.insert(id, now + REST);
    }

    pub fn start_over(&mut self, ledger: &mut Ledger, number: OrderNumber, reason: &Refusal) {
        if let Some(call) = self.calls.remove(&number) {
            call.refuse_all(ledger, reason);
        }
        if let Some(lot) = self.lots.get_mut(&number) {
            (lot.turn, lot.checked) = (Turn::New, None);
        }
    }

    /// Decides the calls that everyone has answered or whose time is up.
    pub fn close_calls(&mut self, ledger: &mut Ledger, now: Now) {
        self.drop_ended(ledger);
        for (number, call) in self.calls.extract_if(.., |_, call| call.is_over(now.steady)) {
            let lot = self.lots.entry(number).or_default();
            match call.decide(ledger, number, now.wall) {
                Outcome::Passed(objectors) => lot.checked = Some(objectors),
                Outcome::Settled => *lot = Lot { resting: take(&mut lot.resting), ..Lot::default() },
                Outcome::Declined => lot.retry_at(now.steady + LONGEST_RETRY),
                Outcome::Unanswered => {
                    lot.retry = (lot.retry * 2).clamp(FIRST_RETRY, LONGEST_RETRY);
                    lot.retry_at(now.steady + lot.retry);
                }
            }
        }
    }

    fn drop_ended(&mut self, ledger: &mut Ledger) {
        self.lots.retain(|&number, _| ledger.get(number).is_some_and(|order| order.status.is_open()));
        for (_, call) in self.calls.extract_if(.., |number, _| !self.lots.contains_key(number)) {
            call.refuse_all(ledger, &Refusal::OrderEnded);
        }
    }

    /// Offers the orders whose turn has come, oldest turn first. An agent is in one call at a time, and hears of an
    /// award before the next call, so that its bid can take the award into account.
    pub fn open_calls(&mut self, cx: &mut Context, ledger: &mut Ledger, roster: &Roster) {
        self.drop_ended(ledger);
        let due = self.take_turns(ledger, roster, cx.now.steady);
        if !ledger.is_settled() {
            return;
        }
        let mut busy: BTreeSet<AgentId> = self.calls.values().flat_map(Call::asked).cloned().collect();
        let mut agents_by_service = BTreeMap::new();
        for number in due {
            let (Some(order), Some(lot)) = (ledger.get(number), self.lots.get_mut(&number)) else { continue };
            let service = &order.terms.service;
            let (checkers, bidders) = &*agents_by_service
                .entry(service.clone())
                .or_insert_with(|| (roster.checkers(service), roster.bidders(service)));
            let (phase, asked) = if lot.checked.is_some() || checkers.is_empty() {
                let objected = |id: &AgentId| lot.checked.as_ref().is_some_and(|objectors| objectors.contains(id));
                let willing = bidders.iter().filter(|id| !lot.resting.contains_key(id) && !objected(id));
                (Phase::Bids, willing.cloned().collect())
            } else {
                (Phase::Check, checkers.clone())
            };
            let must_wait = !asked.is_disjoint(&busy);
            // An order that must wait also holds its place against later ones.
            busy.extend(asked.iter().cloned());
            if must_wait {
                continue;
            }
            if phase == Phase::Bids {
                (lot.turn, lot.checked) = (Turn::Waiting, None);
            }
            if !asked.is_empty() {
                self.last_negotiation += 1;
                let closes = cx.now.steady + self.answer;
                let call = Call::open(cx, phase, self.last_negotiation, order, asked, bidders.clone(), closes);
                self.calls.insert(number, call);
            } else if bidders.is_empty() {
                let reason = Words::of(OrderReason::NobodyOffers { service: service.clone() });
                ledger.set_status(number, OrderStatus::Queued, Some(reason), cx.now.wall);
            }
        }
    }

    /// The orders to offer, in turn. None goes before an older one for its service has had the same chance.
    fn take_turns(&mut self, ledger: &Ledger, roster: &Roster, now: Instant) -> Vec<OrderNumber> {
        self.note_turns(ledger, now);
        let (mut freed, mut contested) = (BTreeSet::new(), BTreeSet::new());
        if now >= self.next_round && self.needs_round() {
            (freed, contested) = (take(&mut self.freed), take(&mut self.contested));
            self.next_round = now + PACE;
        }
        let mut due = Vec::new();
        for order in ledger.queued() {
            let (lot, service) = (self.lots.entry(order.number).or_default(), &order.terms.service);
            // Only a free agent starts the line again from its head, or a stream of new orders could starve its tail.
            if freed.iter().any(|id| roster.deals_with(id, service))
                || contested.contains(service) && lot.due_since().is_none()
            {
                lot.turn = Turn::DueSince(now);
            }
            if let Some(turn) = lot.due_since().filter(|_| !self.calls.contains_key(&order.number)) {
                due.push((turn, order.number));
            }
        }
        due.sort_unstable();
        due.into_iter().map(|(_, number)| number).collect()
    }

    fn note_turns(&mut self, ledger: &Ledger, now: Instant) {
        let mut older_waits = BTreeSet::new();
        for order in ledger.queued() {
            let (lot, service) = (self.lots.entry(order.number).or_default(), &order.terms.service);
            let has_come = lot.turn == Turn::New || lot.timers().any(|time| time <= now);
            lot.resting.retain(|_, until| *until > now);
            if has_come && lot.due_since().is_none() {
                lot.turn = if older_waits.contains(service) {
                    self.contested.insert(service.clone());
                    Turn::Waiting
                } else {
                    Turn::DueSince(now)
                };
            }
            if lot.due_since().is_none() && !self.calls.contains_key(&order.number) {
                older_waits.insert(service);
            }
        }
    }

    fn needs_round(&self) -> bool {
        !self.freed.is_empty() || !self.contested.is_empty()
    }

    /// A turn that has come already is waiting for a call or a commit to end, and needs no timer.
    pub fn next_deadline(&self, now: Instant) -> Option<Instant> {
        let turns = self.lots.values().flat_map(Lot::timers);
        earliest([
            turns.filter(|&turn| turn > now).min(),
            self.calls.values().map(|call| call.closes).min(),
            self.needs_round().then_some(self.next_round),
        ])
    }
}

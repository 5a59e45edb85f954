//! The dispatcher of the contract net. It knows who offers a service, and nothing of what a service is.

mod auction;
mod intake;
mod ledger;
mod roster;
mod standing;
#[cfg(test)]
mod tests;

use std::time::Duration;

use jiff::Timestamp;
use mahas_protocol::dispatch::{Cancel, Change, Demand, Order, OrderNumber, OrderStatus, Progress, Terms};
use mahas_protocol::status::{Presence, Status};
use mahas_protocol::{
    AgentId, AlarmKind, Alarms, BadMessage, Context, Doing, Home, Instant, Mechanism, Memory, Message, Node, Now,
    Phrased, Phrases, Topic, Words, earliest,
};

use auction::Auctions;
use intake::Allowance;
use ledger::Ledger;
use roster::Roster;

use crate::phrases::{Alert, OrderReason, Reason, Refusal};

const KIND: &str = "dispatcher";
const MOST_OPEN: usize = 500;
/// The wall clock can jump, so a wait for a time on it is cut into pieces of this length.
const CLOCK_CHECK: Duration = Duration::from_secs(60);

/// `answer` is how long a check or a call for bids stays open.
pub(crate) fn node(home: &Home, answer: Duration, is_watching: bool) -> Box<dyn Node> {
    Box::new(Dispatcher {
        home: home.clone(),
        is_watching,
        ledger: Ledger::default(),
        roster: Roster::default(),
        auctions: Auctions::new(answer),
        allowance: Allowance::default(),
        notes: Allowance::default(),
        alarms: Alarms::new(AgentId::dispatcher()),
        shown: None,
        wake: None,
    })
}

struct Dispatcher {
    home: Home,
    /// Its agents take their commands for carried out.
    is_watching: bool,
    ledger: Ledger,
    roster: Roster,
    auctions: Auctions,
    allowance: Allowance,
    /// Apart from the owner's, so that a talkative agent cannot keep orders out.
    notes: Allowance,
    alarms: Alarms,
    shown: Option<Phrased<Status>>,
    wake: Option<Instant>,
}

impl Dispatcher {
    fn handle(&mut self, cx: &mut Context, topic: Topic, message: &Message) -> Result<(), BadMessage> {
        match topic {
            Topic::Presence(id) => self.note_presence(message, id, cx.now),
            Topic::Order(number) if message.retain && !message.payload.is_empty() => {
                self.ledger.clear_stray(cx, number)
            }
            // It would be obeyed again at every connection.
            _ if message.retain => {}
            Topic::NewOrder => self.place(message, cx.now)?,
            Topic::CancelOrder => self.cancel(message.parse()?, cx.now)?,
            Topic::ChangeOrder => self.change(message.parse()?, cx.now)?,
            Topic::Progress(id) => self.note_progress(id, message.parse()?, &Phrases::of(message), cx.now)?,
            Topic::Proposition(_, id) => self.auctions.note_answer(id, message.parse()?, &Phrases::of(message)),
            Topic::Demand(_, id) if id != AgentId::dispatcher() => {
                BadMessage::unless(message.parse::<Demand>()? == Demand::Help, "an agent can only send help here")?;
                if self.roster.is_present(&id) {
                    self.auctions.note_free(id);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn note_presence(&mut self, message: &Message, id: AgentId, now: Now) {
        // The resource agent reports the presences that cannot be read.
        let Ok(presence) = Presence::read(message) else { return };
        if !presence.online {
            let holds_an_order = self.ledger.open().any(|order| order.agent.as_ref() == Some(&id));
            self.roster.leave(&id, holds_an_order, now.steady);
            self.auctions.note_gone(&id);
        } else if self.roster.arrive(&id, presence) {
            self.auctions.note_free(id);
        }
    }

    fn place(&mut self, message: &Message, now: Now) -> Result<(), BadMessage> {
        let (terms, mut fault) = intake::read_order(message, &self.home, now.wall)?;
        self.allowance.take(now.steady)?;
        if fault.is_none() && self.ledger.open().count() >= MOST_OPEN {
            fault = Some(Words::of(OrderReason::TooManyOpen { most: MOST_OPEN }));
        }
        match fault {
            Some(fault) => self.ledger.add(terms, OrderStatus::Rejected, fault, None, now.wall),
            None => self.enqueue(terms, None, now),
        }
        Ok(())
    }

    fn enqueue(&mut self, terms: Terms, occurrence_of: Option<OrderNumber>, now: Now) {
        let reason = match terms.repeat {
            Some(_) => OrderReason::Standing,
            None if self.roster.bidders(&terms.service).is_empty() => {
                OrderReason::NobodyOffers { service: terms.service.clone() }
            }
            None => OrderReason::AwaitingBids,
        };
        self.ledger.add(terms, OrderStatus::Queued, Words::of(reason), occurrence_of, now.wall);
    }

    fn known(&self, number: OrderNumber) -> Result<&Order, BadMessage> {
        self.ledger.get(number).ok_or_else(|| BadMessage(format!("there is no order {number}")))
    }

    fn cancel(&mut self, Cancel { number }: Cancel, now: Now) -> Result<(), BadMessage> {
        let status = self.known(number)?.status;
        let possible = status.is_open() || status == OrderStatus::Cancelled;
        BadMessage::unless(possible, format_args!("order {number} has ended already"))?;
        let meant = self.ledger.open().filter(|order| order.number == number || order.occurrence_of == Some(number));
        for number in meant.map(|order| order.number).collect::<Vec<_>>() {
            self.ledger.set_status(number, OrderStatus::Cancelled, Some(Words::of(OrderReason::Cancelled)), now.wall);
        }
        Ok(())
    }

    fn change(&mut self, change: Change, now: Now) -> Result<(), BadMessage> {
        let order = self.known(change.number)?;
        BadMessage::unless(order.status.is_open(), format_args!("order {} has ended already", order.number))?;
        let terms = intake::changed(&order.terms, change, &self.home, now.wall)?;
        self.allowance.take(now.steady)?;
        if self.ledger.edit(change.number, now.wall, |order| order.terms = terms) {
            self.auctions.start_over(&mut self.ledger, change.number, &Refusal::OrderChanged);
        }
        Ok(())
    }

    fn note_progress(
        &mut self,
        id: AgentId,
        progress: Progress,
        phrases: &Phrases,
        now: Now,
    ) -> Result<(), BadMessage> {
        let Progress { number, status, reason } = progress;
        let reportable = !matches!(status, OrderStatus::Cancelled | OrderStatus::Rejected);
        BadMessage::unless(reportable, "status must be awarded, running, done, failed or queued")?;
        let order = self.known(number)?;
        // Agents repeat themselves until they see the effect, so a report that is out of date is no fault.
        if order.agent.as_ref() != Some(&id) || !order.status.is_open() {
            return Ok(());
        }
        let mut reason = reason.map(|english| intake::clipped(phrases.words(english)));
        if order.status == status || status == OrderStatus::Awarded {
            // Only a note: how far it is, or why it waits.
            let is_news = order.status == status
                && reason.is_some()
                && reason.as_ref().map(Words::english) != order.reason.as_deref();
            if is_news && self.notes.take(now.steady).is_ok() {
                self.ledger.set_status(number, status, reason, now.wall);
            }
            return Ok(());
        }
        if status == OrderStatus::Queued {
            reason = Some(Words::of(match reason {
                Some(why) => OrderReason::HandedBackAs { agent: id.clone(), why },
                None => OrderReason::HandedBack { agent: id.clone() },
            }));
            self.auctions.note_handed_back(number, id.clone(), now.steady);
        }
        if status == OrderStatus::Done && self.is_watching {
            reason = Some(Words::of(OrderReason::OnlyWatched));
        }
        self.ledger.set_status(number, status, reason, now.wall);
        if status != OrderStatus::Running {
            self.auctions.note_free(id);
        }
        Ok(())
    }

    /// Does whatever has become due, and works out when to look again.
    fn advance(&mut self, cx: &mut Context) {
        let now = cx.now;
        let absence = self.release_from_absent_agents(now);
        self.auctions.close_calls(&mut self.ledger, now);
        self.fail_overdue(now);
        for (standing, reason) in standing::rejected(&self.ledger) {
            self.ledger.set_status(standing, OrderStatus::Rejected, reason, now.wall);
        }
        for (standing, terms) in standing::due(&self.ledger, &self.home, now.wall) {
            self.ledger.note_occurrence(standing, terms.finish_by);
            self.enqueue(terms, Some(standing), now);
        }
        self.auctions.open_calls(cx, &mut self.ledger, &self.roster);
        self.show_status(cx);
        self.ledger.write(cx);

        let calendar = self.next_on_calendar(now.wall).map(|time| now.instant_of(time).min(now.steady + CLOCK_CHECK));
        self.wake = earliest([absence, calendar, self.auctions.next_deadline(now.steady), self.ledger.next_deadline()]);
    }

    /// Returns when the patience with the next absent agent ends.
    fn release_from_absent_agents(&mut self, now: Now) -> Option<Instant> {
        let limit = |order: &Order| {
            let (agent, running) = (order.agent.clone()?, order.status == OrderStatus::Running);
            Some((self.roster.awaited_until(&agent, running)?, order.number, agent, running))
        };
        let (over, waiting): (Vec<_>, Vec<_>) =
            self.ledger.open().filter_map(limit).partition(|(until, ..)| *until <= now.steady);
        for (_, number, agent, running) in over {
            // Half a job is not given to another agent: nobody knows how far it got.
            let (status, reason) = if running {
                (OrderStatus::Failed, OrderReason::LeftWorking { agent })
            } else {
                (OrderStatus::Queued, OrderReason::LeftEarly { agent })
            };
            self.ledger.set_status(number, status, Some(Words::of(reason)), now.wall);
        }
        waiting.into_iter().map(|(until, ..)| until).min()
    }

    fn fail_overdue(&mut self, now: Now) {
        let overdue = self.ledger.queued().filter(|order| order.terms.finish_by.is_some_and(|due| due <= now.wall));
        for number in overdue.map(|order| order.number).collect::<Vec<_>>() {
            let reason = Words::of(OrderReason::Overdue { why: self.ledger.reason(number).unwrap_or_default() });
            self.ledger.set_status(number, OrderStatus::Failed, Some(reason), now.wall);
        }
    }

    fn next_on_calendar(&self, now: Timestamp) -> Option<Timestamp> {
        let deadlines = self.ledger.queued().filter_map(|order| order.terms.finish_by);
        let occurrences = self.ledger.standing().filter_map(|(_, last_due)| last_due);
        deadlines.chain(occurrences).filter(|&time| time > now).min()
    }

    fn show_status(&mut self, cx: &mut Context) {
        let count = |status| self.ledger.open().filter(|order| order.status == status).count();
        let (queued, awarded, running) =
            (self.ledger.queued().count(), count(OrderStatus::Awarded), count(OrderStatus::Running));
        let (action, reason) = match queued + awarded + running {
            0 => (Doing::Idle, Reason::NoOpenOrder),
            _ => (Doing::Dispatching, Reason::OpenOrders { queued, awarded, running }),
        };
        let status = Status::saying(action, reason, &self.alarms);
        if self.shown.as_ref() != Some(&status) {
            cx.retain(Topic::Status(AgentId::dispatcher()), &status);
            self.shown = Some(status);
        }
    }
}

impl Node for Dispatcher {
    fn name(&self) -> String {
        format!("agent/{}", AgentId::dispatcher())
    }

    fn subscriptions(&self) -> Vec<String> {
        let fixed = [Topic::PRESENCES, Topic::ORDERS, Topic::PROGRESS].map(String::from);
        fixed.into_iter().chain([Mechanism::Dispatch.demands(), Mechanism::Dispatch.propositions()]).collect()
    }

    fn will(&self) -> Option<Message> {
        Some(Presence::will(&AgentId::dispatcher(), KIND))
    }

    fn recall(&mut self, _now: Now, memory: &Memory) {
        self.ledger = Ledger::recall(memory);
    }

    fn on_connect(&mut self, cx: &mut Context) {
        cx.retain(Topic::Presence(AgentId::dispatcher()), &Presence::of_service(KIND));
        self.shown = None;
        self.roster = Roster::since(cx.now.steady);
        self.auctions.reconnect(&self.ledger, cx.now);
        self.ledger.publish_all(cx);
        self.advance(cx);
    }

    fn on_message(&mut self, cx: &mut Context, message: &Message) {
        let topic = match Topic::parse(&message.topic) {
            // The echo of what was just published.
            Some(Topic::Order(_)) if !message.retain => return,
            Some(topic) => topic,
            None if message.retain || message.topic.starts_with("mahas/agent/") => return,
            None => return cx.report(message, "the topic's last level is not a valid name".into()),
        };
        if let Err(problem) = self.handle(cx, topic, message) {
            return cx.report(message, problem);
        }
        self.advance(cx);
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.wake
    }

    fn on_deadline(&mut self, cx: &mut Context) {
        self.advance(cx);
    }

    fn on_commit(&mut self, cx: &mut Context, _key: &str, result: Result<(), String>) {
        let error = result.as_ref().err();
        self.alarms.raise_while(AlarmKind::OrdersUnsaved, error.is_some(), || Alert::OrdersUnsaved {
            error: error.cloned().unwrap_or_default(),
        });
        self.ledger.written(cx, result);
        self.advance(cx);
    }

    fn on_handover(&mut self, cx: &mut Context) {
        self.ledger.save_changes(cx);
    }
}

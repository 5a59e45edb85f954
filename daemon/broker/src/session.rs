//! One client's session: what it subscribes to, what waits for it, and what it has yet to acknowledge.
//!
//! rumqttd's sessions never expire, and are resumed as if whole after losing messages.

use std::collections::{BTreeSet, VecDeque};
use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use rumqttd::protocol::QoS;
use tokio::sync::{Notify, watch};

use crate::close::Close;
use crate::logins::Login;
use crate::message::Held;

/// A queue that has grown past this in a burst gives the memory back when it is empty.
const IDLE_QUEUE_ENTRIES: usize = 32;

/// Client ids are private to a login, so no login can take over or squat on another's.
#[derive(Clone)]
pub(crate) struct Client {
    pub login: Arc<Login>,
    pub id: String,
}

impl Client {
    pub fn key(&self) -> (String, String) {
        (self.login.name.clone(), self.id.clone())
    }
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "client {:?}", self.id)?;
        if self.login.name.is_empty() { Ok(()) } else { write!(f, " of login {:?}", self.login.name) }
    }
}

#[derive(Clone)]
pub(crate) struct Delivery {
    pub message: Arc<Held>,
    pub qos: QoS,
    pub retain: bool,
    pub subscription_ids: Vec<usize>,
    /// What it counts for in the session's backlog.
    pub cost_bytes: usize,
}

pub(crate) enum Outbound {
    Publish { delivery: Delivery, packet_id: u16, dup: bool },
    Release { packet_id: u16 },
}

struct InFlight {
    packet_id: u16,
    /// `None` once a QoS 2 message has been received, and only its PUBCOMP is awaited.
    delivery: Option<Delivery>,
    resend: bool,
}

pub(crate) enum Presence {
    Online(Attachment),
    Away { since: Instant, expires: Instant },
}

/// The hub's hold on a connection.
pub(crate) struct Attachment {
    pub wake: Arc<Notify>,
    pub close: Option<Close>,
    /// Dropped when the connection has finished with the session.
    pub gone: watch::Sender<()>,
}

pub(crate) struct Session {
    pub client: Client,
    pub presence: Presence,
    pub filters: BTreeSet<String>,
    /// QoS 2 messages from the client that were routed but not yet released.
    pub received: BTreeSet<u16>,
    /// Has lost messages or its login. It must not be resumed, so that the client can tell.
    pub void: bool,
    pub backlog_bytes: usize,
    /// Of the large packet that is arriving from the client.
    pub unfinished_bytes: usize,
    queue: VecDeque<Delivery>,
    in_flight: VecDeque<InFlight>,
    last_packet_id: u16,
}

impl Session {
    pub fn new(client: Client, attachment: Attachment) -> Self {
        Self {
            client,
            presence: Presence::Online(attachment),
            filters: BTreeSet::new(),
            received: BTreeSet::new(),
            void: false,
            backlog_bytes: 0,
            unfinished_bytes: 0,
            queue: VecDeque::new(),
            in_flight: VecDeque::new(),
            last_packet_id: 0,
        }
    }

    pub fn resume(&mut self, attachment: Attachment) {
        self.presence = Presence::Online(attachment);
        self.in_flight.iter_mut().for_each(|entry| entry.resend = true);
    }

    pub fn attachment(&self) -> Option<&Attachment> {
        if let Presence::Online(attachment) = &self.presence { Some(attachment) } else { None }
    }

    /// Asks the connection, if there is one, to end.
    pub fn close(&mut self, why: Close) {
        if let Presence::Online(attachment) = &mut self.presence {
            attachment.close.get_or_insert(why);
            attachment.wake.notify_one();
        }
    }

    pub fn make_void(&mut self, why: Close) {
        (self.void, self.backlog_bytes, self.queue, self.in_flight) = (true, 0, VecDeque::new(), VecDeque::new());
        self.close(why);
    }

    /// Returns false if the client is too far behind to take it. One message always fits.
    pub fn enqueue(&mut self, delivery: Delivery, max_bytes: usize) -> bool {
        if self.void || (self.attachment().is_none() && delivery.qos == QoS::AtMostOnce) {
            return true;
        }
        if self.backlog_bytes > 0 && self.backlog_bytes + delivery.cost_bytes > max_bytes {
            return false;
        }
        self.backlog_bytes += delivery.cost_bytes;
        self.queue.push_back(delivery);
        if let Some(attachment) = self.attachment() {
            attachment.wake.notify_one();
        }
        true
    }

    /// The next packets to send: about `budget_bytes` of them, leaving at most `window` unacknowledged.
    pub fn pull(&mut self, window: usize, mut budget_bytes: usize, now: Instant) -> Vec<Outbound> {
        let mut batch = Vec::new();
        for (place, entry) in self.in_flight.iter_mut().enumerate().filter(|(_, entry)| entry.resend) {
            if place >= window || budget_bytes == 0 {
                return batch;
            }
            entry.resend = false;
            let packet_id = entry.packet_id;
            batch.push(match entry.delivery.clone() {
                Some(delivery) => {
                    budget_bytes = budget_bytes.saturating_sub(delivery.message.cost_bytes);
                    Outbound::Publish { delivery, packet_id, dup: true }
                }
                None => Outbound::Release { packet_id },
            });
        }
        while budget_bytes > 0 {
            let window_open = self.in_flight.len() < window;
            let Some(delivery) = self.queue.pop_front_if(|next| window_open || next.qos == QoS::AtMostOnce) else {
                break;
            };
            let expired = delivery.message.has_expired(now);
            let mut packet_id = 0;
            if expired || delivery.qos == QoS::AtMostOnce {
                self.backlog_bytes -= delivery.cost_bytes;
            } else {
                packet_id = self.free_packet_id();
                self.in_flight.push_back(InFlight { packet_id, delivery: Some(delivery.clone()), resend: false });
            }
            if !expired {
                budget_bytes = budget_bytes.saturating_sub(delivery.message.cost_bytes);
                batch.push(Outbound::Publish { delivery, packet_id, dup: false });
            }
        }
        if self.queue.is_empty() {
            self.queue.shrink_to(IDLE_QUEUE_ENTRIES);
        }
        batch
    }

    fn free_packet_id(&mut self) -> u16 {
        loop {
            self.last_packet_id = self.last_packet_id % u16::MAX + 1;
            if self.in_flight.iter().all(|entry| entry.packet_id != self.last_packet_id) {
                return self.last_packet_id;
            }
        }
    }

    /// The client has the message. Unless the exchange is `complete`, its packet id stays taken.
    pub fn acknowledge(&mut self, packet_id: u16, complete: bool) {
        let Some(place) = self.in_flight.iter().position(|entry| entry.packet_id == packet_id) else { return };
        self.backlog_bytes -= self.in_flight[place].delivery.take().map_or(0, |delivery| delivery.cost_bytes);
        if complete {
            self.in_flight.remove(place);
        }
    }
}

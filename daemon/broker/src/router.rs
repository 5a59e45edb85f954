//! rumqttd's router, which puts the messages of all clients in one order.
//!
//! The router never frees a topic, a filter or a client id, silently drops what leaves its log, and panics on some
//! ways of closing a link. So it sees one name and one link, for good: messages travel sealed under that name, and
//! senders wait rather than overrun the log.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use rumqttd::local::{LinkBuilder, LinkRx, LinkTx};
use rumqttd::protocol::{Publish, PublishProperties};
use rumqttd::{Notification, RouterConfig};
use tokio::sync::{Semaphore, oneshot};

use crate::close::Close;
use crate::hub::{Routed, Sender};
use crate::message::Message;
use crate::{Error, wire};

const NAME: &str = "m";
/// The log keeps two segments of this size, and less than one is ever unread.
const SEGMENT_BYTES: usize = 64 * 1024;
/// What the log counts for an entry besides its payload.
const ENTRY_BYTES: usize = 4 + NAME.len();
/// A longer payload waits beside the log. In it, a round of plans would take all the room and hold up shedding.
const LONGEST_LOGGED_PAYLOAD: usize = 1024;

pub(crate) struct Router {
    link: Mutex<LinkTx>,
    /// One for each message in the router, in the same order.
    tickets: Mutex<VecDeque<Ticket>>,
    /// Bytes that may still enter the log. First come, first served, so a flood cannot starve the meter.
    room: Semaphore,
}

struct Ticket {
    sender: Sender,
    /// Kept out of the log, which does not count them towards its size.
    properties: Option<Box<PublishProperties>>,
    long_payload: Option<Bytes>,
    room_bytes: usize,
    receipt: oneshot::Sender<Routed>,
}

/// Resolves once the message is in its subscribers' queues.
pub(crate) type Receipt = oneshot::Receiver<Routed>;

impl Router {
    /// Blocks until the router's thread answers. That thread cannot be stopped; it idles until the process ends.
    pub fn spawn() -> Result<(Self, LinkRx), Error> {
        let config = RouterConfig {
            max_connections: 1,
            max_outgoing_packet_count: 128,
            max_segment_size: SEGMENT_BYTES,
            max_segment_count: 2,
            ..RouterConfig::default()
        };
        let events = rumqttd::Router::new(0, config).spawn();
        let (mut link, output, _) = LinkBuilder::new(NAME, events).build().map_err(|_| Error::RouterStopped)?;
        link.subscribe(NAME).map_err(|_| Error::RouterStopped)?;
        Ok((Self { link: Mutex::new(link), tickets: Mutex::default(), room: Semaphore::new(SEGMENT_BYTES) }, output))
    }

    pub async fn submit(&self, mut message: Message, sender: Sender) -> Result<Receipt, Close> {
        let long_payload =
            (message.payload.len() > LONGEST_LOGGED_PAYLOAD).then(|| std::mem::take(&mut message.payload));
        // Sealing copies the payload, which also frees the connection's read buffer.
        let sealed = wire::pack(&message, message.qos, message.retain, 0, false).serialize();
        let room_bytes = (ENTRY_BYTES + sealed.len()).min(SEGMENT_BYTES);
        self.room.acquire_many(room_bytes as u32).await.map_err(|_| Close::Stopping)?.forget();
        let (receipt, routed) = oneshot::channel();
        let mut link = lock(&self.link);
        if self.room.is_closed() {
            return Err(Close::Stopping);
        }
        lock(&self.tickets).push_back(Ticket {
            sender,
            properties: message.properties,
            long_payload,
            room_bytes,
            receipt,
        });
        link.publish(NAME, sealed).map_err(|_| Close::Stopping)?;
        Ok(routed)
    }

    /// Hands each message that leaves the router to `route`. Returns only if the router dies.
    pub async fn pump(&self, mut output: LinkRx, mut route: impl FnMut(Message, Sender) -> Routed) {
        let _release_senders = Stopped(self);
        while let Ok(notification) = output.next().await {
            match notification {
                Some(Notification::Forward(forward)) => {
                    let Some(ticket) = lock(&self.tickets).pop_front() else { return };
                    let Ok((message, _)) = wire::unpack(Publish::deserialize(forward.publish.payload), None) else {
                        return;
                    };
                    let payload = ticket.long_payload.as_deref().map_or(message.payload, Bytes::copy_from_slice);
                    let routed = route(Message { payload, properties: ticket.properties, ..message }, ticket.sender);
                    self.room.add_permits(ticket.room_bytes);
                    let _ = ticket.receipt.send(routed);
                }
                Some(Notification::Unschedule) if output.wake().await.is_err() => return,
                _ => {}
            }
        }
    }
}

/// Fails every sender, present and future, however the pump ends.
struct Stopped<'a>(&'a Router);

impl Drop for Stopped<'_> {
    fn drop(&mut self) {
        let _link = lock(&self.0.link);
        self.0.room.close();
        lock(&self.0.tickets).clear();
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
impl Router {
    /// Kills the router's thread, which panics on a topic that starts outside ASCII.
    pub fn crash(&self) {
        lock(&self.link).publish("é", "x").unwrap();
    }
}

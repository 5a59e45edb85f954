//! Sends a message, and waits for what its receiver makes of it.

use std::time::Duration;

use axum::http::StatusCode;
use mahas_protocol::Message;
use tokio::time::{Instant, sleep};

use super::Problem;
use super::problem::Reply;
use crate::Site;
use crate::phrases::Unsent;

/// An agent answers in milliseconds, unless it is working out a proposal for the plan.
const PATIENCE: Duration = Duration::from_secs(5);
/// With the wait for the answer, within the time that a request may take. A later command would be a surprise.
const LONGEST_QUEUE: Duration = Duration::from_secs(9);
const LOOK_EVERY: Duration = Duration::from_millis(20);

pub(super) fn publish(site: &Site, message: Message) -> Reply<StatusCode> {
    if site.link.publish(message) {
        Ok(StatusCode::ACCEPTED)
    } else {
        Err(Problem::saying(StatusCode::SERVICE_UNAVAILABLE, Unsent::NoBroker))
    }
}

/// The right to send on a topic. A refusal names only its topic, so one request at a time has it.
pub(super) struct Turn<'a> {
    site: &'a Site,
    message: Message,
}

impl<'a> Turn<'a> {
    pub async fn take(site: &'a Site, message: Message) -> Reply<Self> {
        let give_up = Instant::now() + LONGEST_QUEUE;
        while !site.picture.lock().await_refusal(&message.topic) {
            if Instant::now() >= give_up {
                return Err(Problem::saying(StatusCode::SERVICE_UNAVAILABLE, Unsent::Busy));
            }
            sleep(LOOK_EVERY).await;
        }
        Ok(Self { site, message })
    }

    /// Returns once `has_effect` holds, or when the receiver has been silent for too long. Fails if it refuses.
    pub async fn send(self, mut has_effect: impl FnMut() -> bool) -> Reply<()> {
        publish(self.site, self.message.clone())?;
        let give_up = Instant::now() + PATIENCE;
        loop {
            sleep(LOOK_EVERY).await;
            let refusal = self.site.picture.lock().refusals.get_mut(&self.message.topic).and_then(Option::take);
            if let Some(refusal) = refusal {
                return Err(Problem::saying(StatusCode::BAD_REQUEST, refusal));
            }
            if has_effect() || Instant::now() >= give_up {
                return Ok(());
            }
        }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.site.picture.lock().refusals.remove(&self.message.topic);
    }
}

//! Acknowledging alarms, and trying out the notifications.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use futures_util::future::BoxFuture;
use mahas_protocol::Message;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::{Mutex, watch};

use super::openapi::Routes;
use super::problem::{Payload, Reply};
use super::turn::Turn;
use super::{Problem, Shared};
use crate::acknowledgements::{self, AlarmId};

/// Sends a test message by every channel that is configured.
pub trait NotifyTest: Send + Sync {
    fn run(&self) -> BoxFuture<'_, Vec<ChannelTest>>;
}

/// `None` while notifications are off.
pub(crate) type OfferedTest = watch::Sender<Option<Arc<dyn NotifyTest>>>;

#[derive(Serialize, JsonSchema)]
pub struct ChannelTest {
    /// `ntfy`, `webhook`, `home_assistant` or `heartbeat`.
    channel: &'static str,
    /// Its server accepted the message.
    delivered: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

impl ChannelTest {
    pub fn new(channel: &'static str, outcome: Result<(), String>) -> Self {
        Self { channel, delivered: outcome.is_ok(), error: outcome.err() }
    }
}

#[derive(Serialize, JsonSchema)]
struct Tested {
    channels: Vec<ChannelTest>,
}

pub(super) fn add_to(routes: &mut Routes) {
    routes.post("/api/alarms/acknowledge", "Marks an alarm as known, until it clears", acknowledge).body::<AlarmId>();
    routes
        .post("/api/notify/test", "Sends a test message by each channel of `[notify]`", test)
        .answers::<Tested, Problem>();
}

async fn acknowledge(State(site): Shared, Payload(body): Payload) -> Reply<StatusCode> {
    let message = Message::new(acknowledgements::TOPIC, body);
    let id: AlarmId = message.parse()?;
    if site.link.is_connected() && !site.picture.lock().stands(&id) {
        return Err(Problem::not_found("there is no such alarm"));
    }
    Turn::take(&site, message).await?.send(|| site.picture.lock().acknowledged.contains(&id)).await?;
    Ok(StatusCode::ACCEPTED)
}

async fn test(Extension(offered): Extension<OfferedTest>) -> Reply<Json<Tested>> {
    static UNDER_WAY: Mutex<()> = Mutex::const_new(());

    let test = offered.borrow().clone();
    let test = test.ok_or_else(|| Problem::new(StatusCode::CONFLICT, "[notify] names nowhere to send to"))?;
    let busy = |_| Problem::new(StatusCode::TOO_MANY_REQUESTS, "a test is under way already");
    let _only = UNDER_WAY.try_lock().map_err(busy)?;
    Ok(Json(Tested { channels: test.run().await }))
}

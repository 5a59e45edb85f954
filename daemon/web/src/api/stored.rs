//! Holds back the reply to a wish or an order until the disk has it.

use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::{Problem, Shared};
use crate::Site;

/// The routes whose effects are kept in the store.
const KEPT: [&str; 4] = ["/api/agents/", "/api/orders", "/api/answers", "/api/alarms/"];
/// A worn SD card may pause for a few seconds.
const PATIENCE: Duration = Duration::from_secs(5);

/// Waits until all that the daemon holds is on disk, or says why it is not.
pub(super) async fn written(site: &Site) -> Result<(), String> {
    let (done, outcome) = oneshot::channel();
    site.history.catch_up(|outcome| drop(done.send(outcome)));
    match timeout(PATIENCE, outcome).await {
        Ok(Ok(outcome)) => outcome,
        _ => Err("the disk does not answer".into()),
    }
}

/// A numbered order needs no check, since the dispatcher rejects one that it cannot store.
pub(super) async fn confirm(State(site): Shared, request: Request, next: Next) -> Response {
    let is_kept = KEPT.iter().any(|start| request.uri().path().starts_with(start));
    let reply = next.run(request).await;
    if !is_kept || reply.status() != StatusCode::ACCEPTED {
        return reply;
    }
    let Err(cause) = written(&site).await else { return reply };
    let problem = format!("it was sent, but is not stored, so a restart would lose it: {cause}");
    Problem::new(StatusCode::INSUFFICIENT_STORAGE, problem).into_response()
}

//! A request that comes again with the same `Idempotency-Key` gets the first one's reply, and does nothing.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use tokio::sync::watch;

use super::problem::Reply;
use super::{MOST_BODY_BYTES, Problem};

pub(super) const HEADER: &str = "idempotency-key";
/// More than there are connections. Beyond it the oldest key goes.
const MOST_KEYS: usize = 256;
/// For the replies together.
const MOST_BYTES: usize = 1024 * 1024;
/// Longer than anyone waits before trying again.
const KEY_LIFE: Duration = Duration::from_secs(3600);

type Outcome = Option<Response<Bytes>>;

struct Seen {
    key: u64,
    /// Of the method, the address and the body.
    digest: u64,
    at: Instant,
    outcome: watch::Receiver<Outcome>,
}

impl Seen {
    /// What was refused has done nothing, and may be tried again.
    fn counts(&self) -> bool {
        self.at.elapsed() < KEY_LIFE && self.outcome.borrow().as_ref().is_none_or(|reply| reply.status().is_success())
    }

    fn bytes(&self) -> usize {
        self.outcome.borrow().as_ref().map_or(0, |reply| reply.body().len())
    }
}

#[derive(Default)]
pub(super) struct Repeats {
    hasher: RandomState,
    seen: Mutex<VecDeque<Seen>>,
}

impl Repeats {
    /// Where the outcome will show. If the key is new, `start` sets the work going.
    fn outcome(
        &self,
        key: u64,
        digest: u64,
        start: impl FnOnce(watch::Sender<Outcome>),
    ) -> Reply<watch::Receiver<Outcome>> {
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        seen.retain(Seen::counts);
        if let Some(first) = seen.iter().find(|first| first.key == key) {
            let reused = || Problem::new(StatusCode::UNPROCESSABLE_ENTITY, "another request had this Idempotency-Key");
            return (first.digest == digest).then(|| first.outcome.clone()).ok_or_else(reused);
        }
        while seen.len() >= MOST_KEYS || seen.iter().map(Seen::bytes).sum::<usize>() > MOST_BYTES {
            seen.pop_front();
        }
        let (sender, outcome) = watch::channel(None);
        seen.push_back(Seen { key, digest, at: Instant::now(), outcome: outcome.clone() });
        start(sender);
        Ok(outcome)
    }
}

pub(super) async fn once(State(repeats): State<Arc<Repeats>>, request: Request, next: Next) -> Reply<Response> {
    let key = request.headers().get(HEADER).filter(|_| !request.method().is_safe());
    let Some(key) = key.map(|key| repeats.hasher.hash_one(key)) else { return Ok(next.run(request).await) };
    let (head, body) = request.into_parts();
    let too_large =
        |_| Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("a body has at most {MOST_BODY_BYTES} bytes"));
    let body = to_bytes(body, MOST_BODY_BYTES).await.map_err(too_large)?;
    let digest = repeats.hasher.hash_one((&head.method, &head.uri, &body));
    let mut outcome = repeats.outcome(key, digest, |sender| {
        // A task of its own, since a client that hangs up halfway is the one that will ask again.
        tokio::spawn(async move {
            let (head, body) = next.run(Request::from_parts(head, body.into())).await.into_parts();
            let body = to_bytes(body, MOST_BYTES).await.unwrap_or_default();
            sender.send_replace(Some(Response::from_parts(head, body)));
        });
    })?;
    let reply = outcome.wait_for(Option::is_some).await.ok().and_then(|reply| reply.clone());
    Ok(reply.map_or(StatusCode::INTERNAL_SERVER_ERROR.into_response(), |reply| reply.map(Body::from)))
}

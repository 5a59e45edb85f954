//! Bounds the replies that wait for slow readers, and the number of streams.

use std::future::ready;
use std::net::IpAddr;
use std::sync::Arc;

use axum::body::{Body, HttpBody, to_bytes};
use axum::http::StatusCode;
use axum::response::Response;
use bytes::Bytes;
use futures_util::StreamExt;

use crate::api::Problem;
use crate::quota::{Limits, Quota, Share};

const MIB: usize = 1024 * 1024;
const UNSENT_BYTES: Limits = Limits { common: 12 * MIB, reserve: 12 * MIB, modest: MIB };
/// Always sent, so that what was done is never answered with a refusal. The limit of connections bounds these.
const SMALL_REPLY_BYTES: usize = 32 * 1024;
const STREAMS: Limits = Limits { common: 32, reserve: 8, modest: 2 };
/// More than a stream makes at one time, so that none wait uncounted inside it.
const EVENTS_PER_WRITE: usize = 16;

pub(crate) struct Replies {
    unsent: Arc<Quota>,
    streams: Quota,
}

impl Default for Replies {
    fn default() -> Self {
        Self { unsent: Arc::new(Quota::new(UNSENT_BYTES)), streams: Quota::new(STREAMS) }
    }
}

impl Replies {
    /// A stream ends when it finds no room, or once it no longer `is_admitted`.
    pub async fn bound(
        &self,
        response: Response,
        to: IpAddr,
        is_admitted: impl Fn() -> bool + Send + 'static,
    ) -> Result<Response, Problem> {
        let busy = |problem| Problem::new(StatusCode::SERVICE_UNAVAILABLE, problem);
        let (head, body) = response.into_parts();
        let body = if body.size_hint().exact().is_some() {
            let bytes = to_bytes(body, usize::MAX).await.ok().and_then(|bytes| counted(&self.unsent, to, bytes));
            Body::from(bytes.ok_or_else(|| busy("too many replies are waiting to be read"))?)
        } else {
            let seat = self.streams.take(to, 1).ok_or_else(|| busy("too many streams are open already"))?;
            let writes = body.into_data_stream().ready_chunks(EVENTS_PER_WRITE);
            Body::from_stream(writes.scan((seat, self.unsent.clone()), move |(_, unsent), events| {
                let events = events.into_iter().collect::<Result<Vec<_>, _>>().ok().filter(|_| is_admitted());
                ready(events.and_then(|events| counted(unsent, to, events.concat().into())).map(Ok::<_, axum::Error>))
            }))
        };
        Ok(Response::from_parts(head, body))
    }
}

/// The share is given back when hyper has written the last byte.
fn counted(unsent: &Quota, to: IpAddr, bytes: Bytes) -> Option<Bytes> {
    if bytes.len() <= SMALL_REPLY_BYTES {
        return Some(bytes);
    }
    Some(Bytes::from_owner(Counted { _share: unsent.take(to, bytes.len())?, bytes }))
}

struct Counted {
    bytes: Bytes,
    _share: Share,
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

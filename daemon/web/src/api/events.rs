//! Live updates as server-sent events. A stream looks at the picture twice a second, so without one nothing is done.

use std::convert::Infallible;
use std::time::Duration;

use axum::extract::State;
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::problem::{Parameters, Reply};
use super::{Problem, latest_plan, latest_trail};
use crate::Backend;
use crate::acknowledgements::Overview;
use crate::picture::Revisions;

pub(super) const SUMMARY: &str = "Server-sent events: `status`, `plan`, `trail` and `orders` repeat those routes' \
    replies when they change, `negotiations` lists those that changed, and `clock` is the daemon's time";
const NAMES: [&str; 5] = ["status", "plan", "trail", "orders", "negotiations"];
const TICK: Duration = Duration::from_millis(500);
/// The price of the hour and the state of the connection change without a message.
const TICKS_PER_STATUS: u64 = 10;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Choice {
    /// The events wanted beside `clock`, with commas between them. Default: all.
    only: Option<String>,
}

struct Subscriber {
    backend: Backend,
    wanted: Vec<String>,
    ticks: u64,
    sent: Revisions,
    negotiations_sent: u64,
}

pub(super) async fn stream(State(backend): State<Backend>, Parameters(choice): Parameters<Choice>) -> Reply<Response> {
    let wanted: Vec<_> = choice.only.unwrap_or_else(|| NAMES.join(",")).split(',').map(str::to_owned).collect();
    if !wanted.iter().all(|name| NAMES.contains(&name.as_str())) {
        return Err(Problem::bad_request(format!("only takes some of {}", NAMES.join(","))));
    }
    let subscriber = Subscriber { backend, wanted, ticks: 0, sent: Revisions::default(), negotiations_sent: 0 };
    let batches = stream::unfold(subscriber, async |mut subscriber| {
        if subscriber.ticks > 0 {
            tokio::time::sleep(TICK).await;
        }
        Some((stream::iter(subscriber.news()), subscriber))
    });
    // The header keeps nginx from holding the events back.
    Ok(([("x-accel-buffering", "no")], Sse::new(batches.flatten().map(Ok::<_, Infallible>))).into_response())
}

impl Subscriber {
    fn news(&mut self) -> Vec<Event> {
        let site = self.backend.site.borrow().clone();
        let (site, sent, first) = (&*site, self.sent, self.ticks == 0);
        let revisions = site.picture.lock().revisions;
        let due = |name: &str, changed: bool| (first || changed) && self.wanted.iter().any(|wanted| wanted == name);
        let mut events = Vec::new();
        if due("status", revisions.house != sent.house || self.ticks.is_multiple_of(TICKS_PER_STATUS)) {
            events.push(event("status", &Overview::take(site)));
        }
        if due("plan", revisions.plan != sent.plan) {
            events.push(event("plan", &latest_plan(site)));
        }
        if due("trail", revisions.trail != sent.trail) {
            events.push(event("trail", &latest_trail(site)));
        }
        if due("orders", revisions.orders != sent.orders) {
            events.push(event("orders", &site.picture.orders()));
        }
        if due("negotiations", true) {
            let (changed, revision) = {
                let log = &site.picture.lock().negotiations;
                (log.phrased_since(self.negotiations_sent), log.revision)
            };
            self.negotiations_sent = revision;
            if first || !changed.is_empty() {
                events.push(event("negotiations", &changed));
            }
        }
        events.push(event("clock", &site.link.now()));
        self.sent = revisions;
        self.ticks += 1;
        events
    }
}

fn event(name: &str, data: &impl Serialize) -> Event {
    Event::default().event(name).data(serde_json::to_string(data).expect("replies have only text for keys"))
}

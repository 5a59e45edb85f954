//! What the owner does, turned into the MQTT messages that anyone could send.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use mahas_protocol::control::{Control, Wish};
use mahas_protocol::dispatch::{Cancel, Change, Order, OrderNumber, Terms};
use mahas_protocol::emergency::WayOut;
use mahas_protocol::status::Position;
use mahas_protocol::{AgentId, Message, Phrased, Topic};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};

use super::problem::{Id, Payload, Reply};
use super::{Problem, Shared, known_agent};
use crate::Site;

const NUMBERING_TIME: Duration = Duration::from_secs(5);

fn publish(site: &Site, message: Message) -> Reply<StatusCode> {
    if site.link.publish(message) {
        Ok(StatusCode::ACCEPTED)
    } else {
        Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, "the broker cannot be reached, so nothing was sent"))
    }
}

pub(super) async fn control(State(site): Shared, Id(id): Id<AgentId>, Payload(body): Payload) -> Reply<StatusCode> {
    let message = Message::new(Topic::Control(id.clone()), body);
    let wish = Control::read(&message, site.link.now())?.wish;
    if id != AgentId::all() {
        let presence = known_agent(&site, &id)?.presence;
        if !presence.online {
            return Err(Problem::new(StatusCode::CONFLICT, format!("{id} is offline")));
        }
        if !matches!(wish, Wish::Resume { .. }) && !presence.controls.iter().any(|name| name == wish.name()) {
            let known = if presence.controls.is_empty() { "none".into() } else { presence.controls.join(", ") };
            return Err(Problem::bad_request(format!("{id} takes no {}; its controls: {known}", wish.name())));
        }
    }
    publish(&site, message)
}

pub(super) async fn place(State(site): Shared, Id(id): Id<AgentId>, Payload(body): Payload) -> Reply<StatusCode> {
    known_agent(&site, &id)?;
    let message = Message::new(Topic::Place(id), body);
    message.parse::<Position>()?;
    publish(&site, message)
}

pub(super) async fn unplace(State(site): Shared, Id(id): Id<AgentId>) -> Reply<StatusCode> {
    publish(&site, Message::new(Topic::Place(id), ""))
}

/// Waits for the dispatcher, so that the caller learns the order's number.
pub(super) async fn order(State(site): Shared, Payload(body): Payload) -> Reply<Response> {
    /// An order is recognised by being new, so only one may be under way.
    static TURN: Mutex<()> = Mutex::const_new(());

    let message = Message::new(Topic::NewOrder, body);
    let terms: Terms = message.parse()?;
    let _turn = TURN.lock().await;
    let newest = {
        let mut heard = site.picture.lock();
        heard.refused_order = None;
        heard.orders.keys().next_back().copied()
    };
    let sent = publish(&site, message)?;
    let give_up = Instant::now() + NUMBERING_TIME;
    while Instant::now() < give_up {
        sleep(Duration::from_millis(20)).await;
        let mut heard = site.picture.lock();
        let new = heard.orders.keys().filter(|number| Some(**number) > newest);
        let is_ours = |order: &Order| order.terms.service == terms.service && order.occurrence_of.is_none();
        if let Some(order) = new.filter_map(|number| heard.orders.read(number)).find(is_ours) {
            return Ok((
                StatusCode::CREATED,
                Json(Phrased { phrases: heard.orders.phrases(&order.number), payload: order }),
            )
                .into_response());
        }
        if let Some(report) = heard.refused_order.take() {
            return Err(Problem::bad_request(report.error));
        }
    }
    Ok(sent.into_response())
}

pub(super) async fn cancel(State(site): Shared, Id(number): Id<OrderNumber>) -> Reply<StatusCode> {
    let order: Option<Order> = site.picture.lock().orders.read(&number);
    match order {
        None => Err(Problem::not_found(format!("there is no order {number}"))),
        Some(order) if order.status.is_open() => publish(&site, Message::json(Topic::CancelOrder, &Cancel { number })),
        Some(_) => Err(Problem::new(StatusCode::CONFLICT, format!("order {number} is already over"))),
    }
}

/// A way out names its own topic, so this lets through only what the other routes could send.
pub(super) async fn answer(State(site): Shared, Payload(body): Payload) -> Reply<StatusCode> {
    let way: WayOut = serde_json::from_slice(&body).map_err(|error| Problem::bad_request(error.to_string()))?;
    let message = Message::json(way.topic, &way.payload);
    match Topic::parse(&message.topic) {
        Some(Topic::Control(_)) => drop(Control::read(&message, site.link.now())?),
        Some(Topic::NewOrder) => drop(message.parse::<Terms>()?),
        Some(Topic::ChangeOrder) => _ = message.parse::<Change>()?,
        Some(Topic::CancelOrder) => _ = message.parse::<Cancel>()?,
        _ => return Err(Problem::bad_request("a way out is a control or concerns an order")),
    }
    publish(&site, message)
}

pub(super) async fn press(State(site): Shared, Id(index): Id<usize>) -> Reply<StatusCode> {
    let button = site.buttons.get(index).ok_or_else(|| Problem::not_found("there is no such button"))?;
    publish(&site, button.message.clone())
}

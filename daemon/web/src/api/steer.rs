//! What the owner does, turned into the MQTT messages that anyone could send. A reply waits for the effect.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use mahas_protocol::control::{Control, Override, Wish};
use mahas_protocol::dispatch::{Cancel, Change, Order, OrderNumber, OrderStatus, Terms};
use mahas_protocol::emergency::WayOut;
use mahas_protocol::status::Position;
use mahas_protocol::{AgentId, Mechanism, Message, Topic};
use schemars::JsonSchema;
use serde::Serialize;

use super::problem::{Id, Payload, Reply};
use super::turn::{Turn, publish};
use super::{Problem, Shared, known_agent};
use crate::Site;
use crate::phrases::Unsent;
use crate::snapshot::{Agent, Snapshot};

/// The reply to a message that nobody refused.
#[derive(Serialize, JsonSchema)]
pub(super) struct Receipt {
    /// Those whom it concerns and who have not shown its effect within 5 s. Empty: it is in force.
    unconfirmed: Vec<AgentId>,
}

impl IntoResponse for Receipt {
    fn into_response(self) -> Response {
        (StatusCode::ACCEPTED, Json(self)).into_response()
    }
}

impl Receipt {
    fn of_dispatcher(is_confirmed: bool) -> Self {
        Self { unconfirmed: if is_confirmed { Vec::new() } else { vec![AgentId::dispatcher()] } }
    }
}

pub(super) async fn control(State(site): Shared, Id(id): Id<AgentId>, Payload(body): Payload) -> Reply<Receipt> {
    send_control(&site, &id, Message::new(Topic::Control(id.clone()), body)).await
}

async fn send_control(site: &Site, id: &AgentId, message: Message) -> Reply<Receipt> {
    let control = Control::read(&message, site.link.now())?;
    let turn = Turn::take(site, message).await?;
    let mut awaited = receivers(site, id, &control.wish)?;
    turn.send(|| {
        let house = site.picture.lock().house.clone();
        awaited.retain(|before| !is_in_force(&control, wishes(before), wishes(&Agent::read(&house, &before.id))));
        awaited.is_empty()
    })
    .await?;
    Ok(Receipt { unconfirmed: awaited.into_iter().map(|agent| agent.id).collect() })
}

/// The agents that should act on a wish, as they are before it is sent.
fn receivers(site: &Site, id: &AgentId, wish: &Wish) -> Reply<Vec<Agent>> {
    let (name, is_resume) = (wish.name(), matches!(wish, Wish::Resume { .. }));
    let takes_it = |agent: &Agent| is_resume || agent.presence.controls.iter().any(|control| control == name);
    if *id == AgentId::all() {
        let mut agents = Snapshot::take(site).payload.agents;
        agents.retain(|agent| agent.presence.online && takes_it(agent));
        let nobody = || Problem::saying(StatusCode::CONFLICT, Unsent::NobodyTakesIt);
        return if agents.is_empty() && !is_resume { Err(nobody()) } else { Ok(agents) };
    }
    let agent = known_agent(site, id)?;
    if !agent.presence.online {
        return Err(Problem::saying(StatusCode::CONFLICT, Unsent::Offline { agent: agent.id }));
    }
    if !takes_it(&agent) {
        let controls = &agent.presence.controls;
        let known = if controls.is_empty() { "none".into() } else { controls.join(", ") };
        return Err(Problem::bad_request(format!("{id} takes no {name}; its controls: {known}")));
    }
    Ok(vec![agent])
}

fn wishes(agent: &Agent) -> &[Override] {
    agent.status.as_ref().map_or(&[], |status| &status.overrides)
}

/// Without `until`, a wish that is sent again ends later than before, so it always shows as a change.
fn is_in_force(control: &Control, before: &[Override], now: &[Override]) -> bool {
    let is_it = |held: &Override| match control.until {
        Some(until) => held.until == until && (held.wish == control.wish || !before.contains(held)),
        None => !before.contains(held),
    };
    match &control.wish {
        Wish::Resume { .. } => !now.iter().any(|held| control.wish.replaces(&held.wish)),
        wish => now.iter().any(|held| held.wish.kind() == wish.kind() && is_it(held)),
    }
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

pub(super) async fn order(State(site): Shared, Payload(body): Payload) -> Reply<Response> {
    send_order(&site, Message::new(Topic::NewOrder, body)).await
}

/// Waits for the order's number and for the agents' first word on it, since their check may reject it.
async fn send_order(site: &Site, message: Message) -> Reply<Response> {
    let Terms { service, .. } = message.parse()?;
    let turn = Turn::take(site, message).await?;
    let newest = site.picture.lock().orders.keys().next_back().copied();
    let will_be_called = Snapshot::take(site).payload.agents.iter().any(|agent| deals_in(agent, &service));
    let mut placed = None;
    turn.send(|| {
        let heard = site.picture.lock();
        let numbers = heard.orders.keys().filter(|number| Some(**number) > newest);
        let new: Vec<Order> = numbers.filter_map(|number| heard.orders.read(number)).collect();
        let ours = new.iter().find(|order| order.terms.service == service && order.occurrence_of.is_none());
        placed = ours.and_then(|order| heard.orders.read_phrased::<Order>(&order.number));
        ours.is_some_and(|order| !will_be_called || is_judged(order, &new))
    })
    .await?;
    Ok(match placed {
        Some(order) => (StatusCode::CREATED, Json(order)).into_response(),
        None => Receipt::of_dispatcher(false).into_response(),
    })
}

fn deals_in(Agent { id, presence, .. }: &Agent, service: &str) -> bool {
    let mut services = presence.services.iter().chain(&presence.checks);
    presence.takes_part_in(Mechanism::Dispatch) && (id.as_str() == service || services.any(|one| one == service))
}

/// A standing order is judged by its first occurrence.
fn is_judged(order: &Order, others: &[Order]) -> bool {
    let is_occurrence = |other: &&Order| other.occurrence_of == Some(order.number);
    match order.terms.repeat {
        _ if order.status != OrderStatus::Queued => true,
        Some(_) => others.iter().find(is_occurrence).is_some_and(|first| is_judged(first, &[])),
        None => order.updated != order.placed,
    }
}

pub(super) async fn cancel(State(site): Shared, Id(number): Id<OrderNumber>) -> Reply<Receipt> {
    send_cancel(&site, Cancel { number }).await
}

async fn send_cancel(site: &Site, cancel: Cancel) -> Reply<Receipt> {
    let is_cancelled = |order: &Order| order.status == OrderStatus::Cancelled;
    send_about_order(site, cancel.number, Message::json(Topic::CancelOrder, &cancel), is_cancelled).await
}

async fn send_change(site: &Site, change: Change) -> Reply<Receipt> {
    let is_changed = |Order { terms, .. }: &Order| {
        change.finish_by.or(terms.finish_by) == terms.finish_by
            && change.energy_kwh.or(terms.energy_kwh) == terms.energy_kwh
    };
    send_about_order(site, change.number, Message::json(Topic::ChangeOrder, &change), is_changed).await
}

async fn send_about_order(
    site: &Site,
    number: OrderNumber,
    message: Message,
    shows_it: impl Fn(&Order) -> bool,
) -> Reply<Receipt> {
    let turn = Turn::take(site, message).await?;
    let latest = || site.picture.lock().orders.read::<Order>(&number);
    let order = latest().ok_or_else(|| Problem::saying(StatusCode::NOT_FOUND, Unsent::NoOrder { order: number }))?;
    if !order.status.is_open() {
        return Err(Problem::saying(StatusCode::CONFLICT, Unsent::OrderOver { order: number }));
    }
    let has_effect = || latest().as_ref().is_some_and(&shows_it);
    turn.send(has_effect).await?;
    Ok(Receipt::of_dispatcher(has_effect()))
}

/// A way out names its own topic, so this lets through only what the other routes could send.
pub(super) async fn answer(State(site): Shared, Payload(body): Payload) -> Reply<Response> {
    let way: WayOut = serde_json::from_slice(&body).map_err(|error| Problem::bad_request(error.to_string()))?;
    let message = Message::json(way.topic, &way.payload);
    let receipt = match Topic::parse(&message.topic) {
        Some(Topic::Control(id)) => send_control(&site, &id, message).await?,
        Some(Topic::NewOrder) => return Ok((StatusCode::ACCEPTED, send_order(&site, message).await?).into_response()),
        Some(Topic::ChangeOrder) => send_change(&site, message.parse()?).await?,
        Some(Topic::CancelOrder) => send_cancel(&site, message.parse()?).await?,
        _ => return Err(Problem::bad_request("a way out is a control or concerns an order")),
    };
    Ok(receipt.into_response())
}

pub(super) async fn press(State(site): Shared, Id(index): Id<usize>) -> Reply<StatusCode> {
    let button = site.buttons.get(index).ok_or_else(|| Problem::not_found("there is no such button"))?;
    publish(&site, button.message.clone())
}

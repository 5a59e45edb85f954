//! The routes. Each is declared once, for the router and the OpenAPI description alike.

mod alarms;
mod events;
mod history;
mod openapi;
mod problem;
mod repeats;
mod savings;
mod setup;
mod spreadsheet;
mod steer;
mod stored;
mod turn;

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, header};
use axum::middleware::from_fn_with_state;
use axum::response::IntoResponse;
use axum::{Json, Router};
use mahas_protocol::anticipation::Plan;
use mahas_protocol::control::Control;
use mahas_protocol::dispatch::{Order, Terms};
use mahas_protocol::emergency::WayOut;
use mahas_protocol::status::Position;
use mahas_protocol::{AgentId, Phrased};

pub(crate) use self::alarms::OfferedTest;
pub use self::alarms::{ChannelTest, NotifyTest};
pub(crate) use self::openapi::Routes;
use self::problem::{Id, Reply};
pub(crate) use self::problem::{Payload, Problem};
use self::steer::Receipt;
use crate::acknowledgements::Overview;
use crate::guard::Guard;
use crate::negotiations::Negotiation;
use crate::snapshot::{Agent, Snapshot};
use crate::trail::TrailPoint;
use crate::{Backend, Site, login, metrics, page};

const MOST_BODY_BYTES: usize = 64 * 1024;

type Shared = State<Arc<Site>>;

pub(crate) fn router(backend: Backend, guard: Arc<Guard>) -> Router {
    let mut routes = Routes::new();
    routes.get("/api/status", "The house now", status).json::<Overview>();
    routes.get("/api/agents/{id}", "One agent", agent).json::<Agent>();
    routes.get("/api/plan", "The latest plan", plan).json::<Plan>();
    routes.get("/api/trail", "The import of the last two hours", trail).json::<Vec<TrailPoint>>();
    routes.get("/api/orders", "Open and recent orders, newest first", orders).json::<Vec<Phrased<Order>>>();
    routes
        .get("/api/negotiations", "The latest negotiations, oldest first", negotiations)
        .json::<Vec<Phrased<Negotiation>>>();
    routes.get("/api/events", events::SUMMARY, events::stream).query::<events::Choice>().text("text/event-stream");

    routes
        .post("/api/agents/{id}/control", "Sends a control to an agent, or to `all`", steer::control)
        .body::<Control>()
        .receipt::<Receipt>();
    routes.put("/api/agents/{id}/place", "Puts an agent on the map", steer::place).body::<Position>();
    routes.delete("/api/agents/{id}/place", "Lets the map choose an agent's place", steer::unplace);
    routes
        .post(
            "/api/orders",
            "Places an order; 201 once it is numbered and checked, even if that rejects it",
            steer::order,
        )
        .body::<Terms>()
        .json::<Phrased<Order>>();
    routes.delete("/api/orders/{number}", "Cancels an open order", steer::cancel).receipt::<Receipt>();
    routes
        .post("/api/answers", "Takes one of a question's ways out", steer::answer)
        .body::<WayOut>()
        .receipt::<Receipt>();
    routes.post("/api/buttons/{index}", "Presses one of the demo's buttons", steer::press);

    alarms::add_to(&mut routes);
    history::add_to(&mut routes);
    setup::add_to(&mut routes);
    savings::add_to(&mut routes);

    routes.get("/metrics", "For Prometheus", prometheus).text("text/plain");
    routes.get("/healthz", "200 while the broker and the resource agent are up, else 503", health).text("text/plain");
    let login = routes.describe_login(login::routes()).layer(DefaultBodyLimit::max(login::MOST_BODY_BYTES));
    routes
        .into_router("/api/openapi.json")
        .merge(page::router())
        .fallback(async || Problem::not_found("there is no such page; /api/openapi.json lists the routes"))
        .layer(DefaultBodyLimit::max(MOST_BODY_BYTES))
        .layer(from_fn_with_state(Arc::default(), repeats::once))
        .layer(from_fn_with_state(backend.clone(), stored::confirm))
        .with_state(backend)
        .merge(login.with_state(guard))
}

async fn status(State(site): Shared) -> Json<Overview> {
    Json(Overview::take(&site))
}

fn known_agent(site: &Site, id: &AgentId) -> Reply<Agent> {
    let house = site.picture.lock().house.clone();
    let known = house.latest_of(id).keys().any(|(known, _)| known == id) || house.configured.contains_key(id);
    known.then(|| Agent::read(&house, id)).ok_or_else(|| Problem::not_found(format!("there is no agent {id}")))
}

async fn agent(State(site): Shared, Id(id): Id<AgentId>) -> Reply<Json<Agent>> {
    known_agent(&site, &id).map(Json)
}

fn latest_plan(site: &Site) -> Option<Plan> {
    let latest = site.picture.lock().plan.clone();
    latest.read(&())
}

async fn plan(State(site): Shared) -> Reply<Json<Plan>> {
    latest_plan(&site).map(Json).ok_or_else(|| Problem::not_found("there is no plan yet"))
}

fn latest_trail(site: &Site) -> Vec<TrailPoint> {
    site.picture.lock().trail.points()
}

async fn trail(State(site): Shared) -> Json<Vec<TrailPoint>> {
    Json(latest_trail(&site))
}

async fn orders(State(site): Shared) -> Json<Vec<Phrased<Order>>> {
    Json(site.picture.orders())
}

async fn negotiations(State(site): Shared) -> Json<Vec<Phrased<Negotiation>>> {
    Json(site.picture.lock().negotiations.phrased_since(0))
}

async fn prometheus(State(site): Shared) -> impl IntoResponse {
    let orders: Vec<_> = site.picture.orders().into_iter().map(|order| order.payload).collect();
    let text = metrics::render(&Snapshot::take(&site).payload, &orders);
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text)
}

async fn health(State(site): Shared) -> (StatusCode, &'static str) {
    if !site.link.is_connected() {
        (StatusCode::SERVICE_UNAVAILABLE, "the broker cannot be reached\n")
    } else if !Agent::read(&site.picture.lock().house, &AgentId::grid()).presence.online {
        (StatusCode::SERVICE_UNAVAILABLE, "the resource agent is not running\n")
    } else {
        (StatusCode::OK, "ok\n")
    }
}

//! The routes of the first-run guide and the settings. The daemon answers them one at a time.

use std::net::IpAddr;

use axum::Json;
use axum::extract::State;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;
use tokio::sync::oneshot;

use super::openapi::Routes;
use super::problem::Payload;
use crate::Backend;
use crate::setup::{
    Answer, Catalogue, Change, Click, Clicked, Devices, Refusal, RefusalCause as Cause, Request, Responder, Setup,
};

type Outcome<T> = Result<Json<T>, Refusal>;

pub(super) fn add_to(routes: &mut Routes) {
    routes.get("/api/setup", "The configuration, without its secrets", read).answers::<Setup, Refusal>();
    routes
        .post("/api/setup", "Edits the configuration, and answers once that is in force and on disk", change)
        .body::<Change>()
        .answers::<Setup, Refusal>();
    routes
        .get("/api/setup/catalogue", "National tariffs with their questions, kinds and profiles", catalogue)
        .answers::<Catalogue, Refusal>();
    routes
        .get("/api/setup/devices", "The devices found so far. Asking keeps the search going for a minute", devices)
        .answers::<Devices, Refusal>();
    routes
        .post("/api/setup/mdns", "Asks the local network for devices that speak HTTP", browse)
        .answers::<Vec<Responder>, Refusal>();
    routes
        .post("/api/setup/click", "Moves a switch for two seconds, and puts it back", click)
        .body::<Click>()
        .answers::<Clicked, Refusal>();
}

async fn read(State(backend): State<Backend>) -> Outcome<Setup> {
    ask(backend, Request::Read).await
}

async fn change(State(backend): State<Backend>, headers: HeaderMap, payload: Payload) -> Outcome<Setup> {
    let change = Change { host: host_name(&headers), ..parse(payload)? };
    ask(backend, |answer| Request::Change(change, answer)).await
}

async fn catalogue(State(backend): State<Backend>) -> Outcome<Catalogue> {
    ask(backend, Request::Catalogue).await
}

async fn devices(State(backend): State<Backend>) -> Outcome<Devices> {
    ask(backend, Request::Devices).await
}

async fn browse(State(backend): State<Backend>) -> Outcome<Vec<Responder>> {
    ask(backend, Request::Browse).await
}

async fn click(State(backend): State<Backend>, payload: Payload) -> Outcome<Clicked> {
    let click = parse(payload)?;
    ask(backend, |answer| Request::Click(click, answer)).await
}

fn parse<T: DeserializeOwned>(Payload(body): Payload) -> Result<T, Refusal> {
    serde_json::from_slice(&body).map_err(|error| Refusal::new(Cause::Invalid, error))
}

fn host_name(headers: &HeaderMap) -> Option<String> {
    let authority = Authority::try_from(headers.get(header::HOST)?.as_bytes()).ok()?;
    let name = authority.host().to_ascii_lowercase();
    let is_address = name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
    (!is_address && name != "localhost").then_some(name)
}

async fn ask<T>(backend: Backend, request: impl FnOnce(Answer<T>) -> Request) -> Outcome<T> {
    let editor = backend.editor.ok_or_else(|| Refusal::new(Cause::NoFile, "this gateway has no file to edit"))?;
    let (answer, answered) = oneshot::channel();
    editor.try_send(request(answer)).map_err(|_| Refusal::new(Cause::Busy, "too many requests are waiting"))?;
    answered.await.map_err(|_| Refusal::new(Cause::Busy, "the gateway is stopping"))?.map(Json)
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self.cause {
            Cause::NoFile => StatusCode::NOT_FOUND,
            Cause::Busy => StatusCode::SERVICE_UNAVAILABLE,
            Cause::Stale
            | Cause::FileInvalid
            | Cause::ReadOnly
            | Cause::InUse
            | Cause::NearLimit
            | Cause::LoadUnknown => StatusCode::CONFLICT,
            Cause::FileOnly | Cause::SecretNeeded => StatusCode::FORBIDDEN,
            Cause::NoAnswer | Cause::NotSwitched | Cause::NotRestored => StatusCode::GATEWAY_TIMEOUT,
            Cause::Missing
            | Cause::UnknownKey
            | Cause::WrongType
            | Cause::Invalid
            | Cause::PortBusy
            | Cause::Unreachable
            | Cause::LoginRefused
            | Cause::PasswordNeeded => StatusCode::UNPROCESSABLE_ENTITY,
        };
        (status, Json(self)).into_response()
    }
}

//! Signing in and out.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::sessions::LIFETIME;
use super::{Credentials, Login, USUAL_USERNAME};
use crate::api::{Payload, Problem, Routes};
use crate::guard::{Guard, Peer};

pub(crate) const PATH: &str = "/api/session";
/// Anyone may send this body.
pub(crate) const MOST_BODY_BYTES: usize = 4096;

#[derive(Serialize, JsonSchema)]
struct Session {
    login: Asked,
    signed_in: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Asked {
    None,
    Password,
    Code,
}

#[derive(Deserialize, JsonSchema)]
struct Attempt {
    /// Default: `owner`.
    username: Option<String>,
    /// Or the one-time code of a first run.
    password: String,
}

impl Session {
    fn new(credentials: Option<&Credentials>, signed_in: bool) -> Json<Self> {
        let login = match credentials {
            None => Asked::None,
            Some(Credentials::Password { .. }) => Asked::Password,
            Some(Credentials::OneTimeCode(_)) => Asked::Code,
        };
        Json(Self { login, signed_in })
    }
}

pub(crate) fn routes() -> Routes<Arc<Guard>> {
    let mut routes = Routes::new();
    routes.get(PATH, "Which login is asked for, and whether this request has it", look).json::<Session>();
    routes
        .post(PATH, "Signs in, and sets the session's cookie", sign_in)
        .body::<Attempt>()
        .answers::<Session, Problem>();
    routes.delete(PATH, "Signs out", sign_out).answers::<Session, Problem>();
    routes
}

async fn look(State(guard): State<Arc<Guard>>, Extension(peer): Extension<Peer>, headers: HeaderMap) -> Json<Session> {
    let rules = guard.rules();
    let credentials = rules.credentials_for(peer);
    let signed_in = credentials.is_none_or(|asked| guard.login().check(asked, &headers, peer.address).is_ok());
    Session::new(credentials, signed_in)
}

async fn sign_in(
    State(guard): State<Arc<Guard>>,
    Extension(peer): Extension<Peer>,
    headers: HeaderMap,
    Payload(body): Payload,
) -> Result<Response, Problem> {
    // The parser's own words could quote the password.
    let Attempt { username, password } =
        serde_json::from_slice(&body).map_err(|_| Problem::bad_request(r#"send {"username":"…","password":"…"}"#))?;
    let rules = guard.rules();
    let Some(credentials) = rules.credentials_for(peer) else { return Ok(Session::new(None, true).into_response()) };
    let mut login = guard.login();
    login.attempt(credentials, username.as_deref().map_or(USUAL_USERNAME, str::trim), &password, peer.address)?;
    let failed = || Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "the system gives no random numbers");
    let token = login.sessions.open(credentials, Timestamp::now()).ok_or_else(failed)?;
    log::info!("web login from {}", peer.address);
    let cookie = cookie(&login, &token, LIFETIME, is_https(peer, &headers));
    Ok(([(header::SET_COOKIE, cookie)], Session::new(Some(credentials), true)).into_response())
}

async fn sign_out(State(guard): State<Arc<Guard>>, Extension(peer): Extension<Peer>, headers: HeaderMap) -> Response {
    let (rules, mut login) = (guard.rules(), guard.login());
    let credentials = rules.credentials_for(peer);
    if let Some(credentials) = credentials {
        let tokens: Vec<_> = login.tokens(&headers).collect();
        tokens.into_iter().for_each(|token| login.sessions.end(token, credentials));
    }
    let cookie = cookie(&login, "", SignedDuration::ZERO, is_https(peer, &headers));
    ([(header::SET_COOKIE, cookie)], Session::new(credentials, credentials.is_none())).into_response()
}

/// The origin tells of a proxy that has done the TLS.
fn is_https(peer: Peer, headers: &HeaderMap) -> bool {
    peer.is_encrypted || headers.get(header::ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"))
}

/// With no `Path`, a browser takes the folder `api` under whatever prefix it sees. The secure cookie has a name of its
/// own, since plain HTTP could never replace it.
fn cookie(login: &Login, token: &str, lifetime: SignedDuration, is_https: bool) -> String {
    let (prefix, secure) = if is_https { ("__Secure-", "; Secure") } else { ("", "") };
    format!("{prefix}{}={token}; Max-Age={}; HttpOnly; SameSite=Strict{secure}", login.cookie_name, lifetime.as_secs())
}

//! Who may ask: known host names, the page's own origin, Home Assistant's ingress, and a login where one is set.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tokio_rustls::TlsAcceptor;

use crate::api::Problem;
use crate::login::{self, Credentials, Login};
use crate::replies::Replies;

const REQUEST_TIME: Duration = Duration::from_secs(20);
pub(crate) const MOST_HEADER_BYTES: usize = 32 * 1024;

macro_rules! policy {
    ($frame_ancestors:literal) => {
        concat!(
            "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; ",
            "base-uri 'none'; form-action 'none'; frame-ancestors ",
            $frame_ancestors
        )
    };
}
const POLICY: &str = policy!("'none'");
/// Ingress serves the page from Home Assistant's own origin, so this admits that frame and no other.
const INGRESS_POLICY: &str = policy!("'self'");
const ALWAYS_SENT: [(&str, &str); 4] = [
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// The connection that a request came by.
#[derive(Clone, Copy)]
pub(crate) struct Peer {
    pub address: IpAddr,
    /// The address of ours that it connected to.
    pub reached: IpAddr,
    pub is_encrypted: bool,
}

/// The `[web]` table, with its files read.
pub(crate) struct Rules {
    pub hosts: Vec<String>,
    pub credentials: Option<Credentials>,
    pub ingress_from: Option<IpAddr>,
    pub tls: Option<TlsAcceptor>,
}

pub(crate) struct Guard {
    rules: Mutex<Arc<Rules>>,
    login: Mutex<Login>,
    replies: Replies,
}

pub(crate) async fn admit(
    State(guard): State<Arc<Guard>>,
    Extension(peer): Extension<Peer>,
    request: Request,
    next: Next,
) -> Response {
    let is_browser = is_browser(request.headers());
    let mut response = guard.answer(peer, request, next).await.unwrap_or_else(IntoResponse::into_response);
    let policy = if guard.rules().is_ingress(peer.address) { INGRESS_POLICY } else { POLICY };
    // A browser would answer the challenge with a dialog of its own, over the page's form.
    let challenge = (response.status() == StatusCode::UNAUTHORIZED && !is_browser)
        .then_some(("www-authenticate", "Basic realm=\"mahas\", charset=\"UTF-8\""));
    for (name, value) in ALWAYS_SENT.into_iter().chain([("content-security-policy", policy)]).chain(challenge) {
        response.headers_mut().entry(HeaderName::from_static(name)).or_insert(HeaderValue::from_static(value));
    }
    response
}

impl Guard {
    pub fn new(rules: Rules, port: u16) -> Self {
        Self { rules: Mutex::new(Arc::new(rules)), login: Mutex::new(Login::new(port)), replies: Replies::default() }
    }

    pub fn rules(&self) -> Arc<Rules> {
        self.rules.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn login(&self) -> MutexGuard<'_, Login> {
        self.login.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn keep_sessions_in(&self, file: PathBuf) {
        self.login().sessions.keep_in(file);
    }

    pub fn adopt(&self, rules: Rules) {
        let is_new_login = rules.credentials != self.rules().credentials;
        *self.rules.lock().unwrap_or_else(PoisonError::into_inner) = Arc::new(rules);
        if is_new_login {
            log::info!("the web login has changed, so everyone is signed out");
            self.login().reset();
        }
    }

    async fn answer(self: &Arc<Self>, peer: Peer, request: Request, next: Next) -> Result<Response, Problem> {
        check_size(&request)?;
        let (rules, headers) = (self.rules(), request.headers().clone());
        rules.check_site(&headers, peer)?;
        if request.uri().path() != "/healthz" {
            rules.check_address(peer)?;
            if let Some(credentials) = rules.credentials_for(peer).filter(|_| !is_public(&request)) {
                self.login().check(credentials, &headers, peer.address)?;
            }
        }
        let too_slow = |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the request took too long");
        let response = tokio::time::timeout(REQUEST_TIME, next.run(request)).await.map_err(too_slow)?;
        let guard = self.clone();
        self.replies.bound(response, peer.address, move || guard.still_admits(&headers, peer)).await
    }

    /// For a stream, which must not outlast the login that opened it.
    fn still_admits(&self, headers: &HeaderMap, peer: Peer) -> bool {
        let rules = self.rules();
        rules.check_address(peer).is_ok()
            && rules.credentials_for(peer).is_none_or(|credentials| self.login().still_holds(credentials, headers))
    }
}

impl Rules {
    pub fn is_ingress(&self, address: IpAddr) -> bool {
        self.ingress_from.is_some_and(|supervisor| supervisor.to_canonical() == address)
    }

    /// `None` if it needs no login. Home Assistant has checked its own.
    pub fn credentials_for(&self, peer: Peer) -> Option<&Credentials> {
        self.credentials.as_ref().filter(|_| !self.is_ingress(peer.address))
    }

    /// Behind ingress, a one-time code opens no second door: only a password does.
    fn check_address(&self, peer: Peer) -> Result<(), Problem> {
        let has_password = matches!(self.credentials, Some(Credentials::Password { .. }));
        let is_let_in = self.ingress_from.is_none() || self.is_ingress(peer.address) || has_password;
        is_let_in.then_some(()).ok_or_else(|| forbidden("this page opens only from within Home Assistant"))
    }

    /// A foreign `Host` is how DNS rebinding looks, and a foreign `Origin` is another site using the owner's browser.
    fn check_site(&self, headers: &HeaderMap, peer: Peer) -> Result<(), Problem> {
        let named_in = |name| headers.get(name).and_then(|host| Authority::try_from(host.as_bytes()).ok());
        let is_ingress = self.is_ingress(peer.address);
        let host = named_in("host").filter(|host| is_ingress || self.is_ours(host, peer.reached));
        let host = host.ok_or_else(|| forbidden("this host name is not in [web] hosts"))?;
        let Some(origin) = headers.get(header::ORIGIN) else { return Ok(()) };
        let origin = origin.to_str().ok().and_then(|text| text.split_once("://")?.1.parse::<Authority>().ok());
        // The browser's own word, which it gives only over HTTPS and to loopback.
        let is_said_same = headers.get("sec-fetch-site").map(|site| site == "same-origin");
        // A proxy may pass on its own idea of the host, or leave out the port.
        let is_same = origin.is_some_and(|origin| {
            let is_forwarded = is_said_same == Some(true) || named_in("x-forwarded-host").as_ref() == Some(&origin);
            origin == host || (self.is_listed(&origin) && origin.port().is_none()) || (is_ingress && is_forwarded)
        });
        let is_own = is_same && is_said_same != Some(false);
        is_own.then_some(()).ok_or_else(|| forbidden("requests from other sites are refused"))
    }

    fn is_listed(&self, authority: &Authority) -> bool {
        self.hosts.iter().any(|listed| listed.eq_ignore_ascii_case(authority.host()))
    }

    fn is_ours(&self, authority: &Authority, reached: IpAddr) -> bool {
        let name = authority.host();
        match (name.trim_matches(['[', ']']).parse::<IpAddr>(), &self.credentials) {
            // A container is reached by its host's address, which it cannot know. Rebinding needs a name.
            (Ok(_), Some(_)) => true,
            (Ok(address), None) => address.is_loopback() || address.is_unspecified() || address == reached,
            // Before the first configuration, nobody could have listed a name.
            (Err(_), Some(Credentials::OneTimeCode(_))) => true,
            (Err(_), _) => self.is_listed(authority) || name.eq_ignore_ascii_case("localhost"),
        }
    }
}

fn forbidden(problem: &str) -> Problem {
    Problem::new(StatusCode::FORBIDDEN, problem)
}

/// hyper's own limit is on its buffer, which can hold up to twice as much.
fn check_size(request: &Request) -> Result<(), Problem> {
    let lines = request.headers().iter().map(|(name, value)| name.as_str().len() + value.len() + ": \r\n".len());
    let target = request.uri().path_and_query().map_or(0, |target| target.as_str().len());
    if target + lines.sum::<usize>() <= MOST_HEADER_BYTES {
        return Ok(());
    }
    let problem = format!("the headers are over {} KiB", MOST_HEADER_BYTES / 1024);
    Err(Problem::new(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, problem))
}

/// Browsers send the first when they open a page, and the second with all that the page asks for.
fn is_browser(headers: &HeaderMap) -> bool {
    headers.contains_key(header::UPGRADE_INSECURE_REQUESTS) || headers.contains_key(header::REFERER)
}

/// What the sign-in form needs. The page's files say nothing about the house.
fn is_public(request: &Request) -> bool {
    match request.uri().path() {
        login::PATH => true,
        "/" => is_browser(request.headers()),
        path => request.method().is_safe() && !path.starts_with("/api/") && Path::new(path).extension().is_some(),
    }
}

//! HTTP with limits on time and size, which never leaves the origin that it was given.

use std::error::Error;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{SignedDuration, Timestamp};
use reqwest::header::{self, HeaderMap, HeaderName};
use reqwest::{Client, Method, RequestBuilder, StatusCode, Url, redirect};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::series::add;
use crate::source::{Failure, Outlook};

pub const USER_AGENT: &str = concat!("mahas/", env!("CARGO_PKG_VERSION"), " (home energy gateway)");
/// After decompression. Two weeks from ENTSO-E, the largest reply, are a fifth of it.
pub const MOST_BYTES: usize = 2 * 1024 * 1024;
const REQUEST_TIME: Duration = Duration::from_secs(20);
/// No request starts this long after the first of its fetch.
const FETCH_TIME: Duration = Duration::from_secs(60);
const MOST_REDIRECTS: usize = 3;

/// A scheme, host and port.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(rename = "SourceOrigin")]
pub struct Origin(#[schemars(with = "String")] Url);

impl TryFrom<String> for Origin {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_bare = |url: &Url| {
            matches!(url.scheme(), "http" | "https") && url.as_str() == url.origin().ascii_serialization() + "/"
        };
        let url = Url::parse(&text).ok().filter(is_bare);
        url.map(Self).ok_or("url takes a scheme, host and port only, such as \"http://127.0.0.1:9000\"")
    }
}

impl Origin {
    pub fn of(literal: &str) -> Self {
        Self::try_from(literal.to_owned()).expect("a valid origin")
    }

    /// Each level of the path and each value is escaped.
    pub fn url(&self, path: &[&str], query: &[(&str, &str)]) -> Url {
        let mut url = self.0.clone();
        url.path_segments_mut().expect("an HTTP address has a path").clear().extend(path);
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        url
    }

    pub fn has(&self, url: &Url) -> bool {
        url.origin() == self.0.origin()
    }
}

/// The requests of one fetch. Its client and runtime are made on first use and go with it, so an idle gateway holds
/// neither.
pub struct Http {
    pub request_time: Duration,
    /// What the caching headers of the last response said.
    pub fresh_until: Option<Timestamp>,
    now: Timestamp,
    session: Option<Session>,
}

struct Session {
    client: Client,
    runtime: tokio::runtime::Runtime,
    started: Instant,
}

impl Drop for Http {
    fn drop(&mut self) {
        // A plain drop would wait for a name lookup that hangs.
        if let Some(session) = self.session.take() {
            session.runtime.shutdown_background();
        }
    }
}

impl Session {
    fn open(url: &Url) -> Result<Self, Box<dyn Error>> {
        let same_origin = redirect::Policy::custom(|attempt| {
            let stays = attempt.previous().iter().all(|from| from.origin() == attempt.url().origin());
            if stays && attempt.previous().len() <= MOST_REDIRECTS { attempt.follow() } else { attempt.stop() }
        });
        let mut client = Client::builder().user_agent(USER_AGENT).redirect(same_origin).referer(false);
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        if host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback()) {
            client = client.no_proxy();
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { client: client.build()?, runtime, started: Instant::now() })
    }
}

impl Http {
    pub fn new(now: Timestamp) -> Self {
        Self { request_time: REQUEST_TIME, fresh_until: None, now, session: None }
    }

    pub fn get(&mut self, url: Url) -> Result<Response, Failure> {
        self.send(Method::GET, url, |request| request)
    }

    /// Any status is a response; see [`Response::successful`].
    pub fn send(
        &mut self,
        method: Method,
        url: Url,
        prepare: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, Failure> {
        let session = match &mut self.session {
            Some(session) => session,
            none => none.insert(Session::open(&url).map_err(Failure::passing)?),
        };
        if session.started.elapsed() > FETCH_TIME {
            return Err(Failure::passing("the server is too slow"));
        }
        let request = prepare(session.client.request(method, url)).timeout(self.request_time);
        let response = session.runtime.block_on(async {
            let mut response = request.send().await.map_err(broken)?;
            let mut body = Vec::new();
            while let Some(chunk) = response.chunk().await.map_err(broken)? {
                if body.len() + chunk.len() > MOST_BYTES {
                    return Err(Failure::passing(format_args!("the reply is over {} MiB", MOST_BYTES >> 20)));
                }
                body.extend_from_slice(&chunk);
            }
            Ok(Response { status: response.status(), headers: response.headers().clone(), body, now: self.now })
        })?;
        self.fresh_until = response.fresh_until();
        Ok(response)
    }
}

/// The root cause alone: reqwest's own message holds the address, and that may hold a token.
fn broken(error: reqwest::Error) -> Failure {
    if error.is_timeout() {
        return Failure::passing("the server did not answer in time");
    }
    let error = error.without_url();
    let mut cause: &dyn Error = &error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    Failure::passing(format_args!("the request failed: {cause}"))
}

pub struct Response {
    pub status: StatusCode,
    pub body: Vec<u8>,
    headers: HeaderMap,
    now: Timestamp,
}

impl Response {
    pub fn successful(&self) -> Result<&Self, Failure> {
        if self.status.is_success() { Ok(self) } else { Err(self.refusal(None)) }
    }

    /// What the status means, with the provider's own reason if it gave one.
    pub fn refusal(&self, reason: Option<&str>) -> Failure {
        let meaning = match self.status.as_u16() {
            300..=399 => "the server redirects in circles or to another site, which is not followed",
            401 | 403 => "access was refused",
            429 => "too many requests",
            _ => "the server answered with an error",
        };
        let reason = reason.map(|reason| format!(": {reason}")).unwrap_or_default();
        let after = self.header(header::RETRY_AFTER);
        Failure {
            text: format!("{meaning} (HTTP {}){reason}", self.status.as_u16()),
            outlook: if matches!(self.status.as_u16(), 400..=403 | 422) { Outlook::Lasting } else { Outlook::Passing },
            retry_at: after.and_then(|after| self.in_seconds(after).or_else(|| self.at_date(after))),
        }
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        match self.body.is_empty() {
            true => Err(Failure::nothing()),
            false => serde_json::from_slice(&self.body).map_err(Failure::unreadable),
        }
    }

    pub fn last_modified(&self) -> Option<String> {
        self.header(header::LAST_MODIFIED).map(str::to_owned)
    }

    fn fresh_until(&self) -> Option<Timestamp> {
        let mut directives = self.header(header::CACHE_CONTROL).unwrap_or_default().split(',');
        let max_age = directives.find_map(|one| self.in_seconds(one.trim().strip_prefix("max-age=")?));
        max_age.or_else(|| self.at_date(self.header(header::EXPIRES)?))
    }

    fn header(&self, name: HeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn in_seconds(&self, text: &str) -> Option<Timestamp> {
        Some(add(self.now, SignedDuration::from_secs(text.trim().parse().ok()?)))
    }

    fn at_date(&self, text: &str) -> Option<Timestamp> {
        DateTimeParser::new().parse_timestamp(text).ok()
    }
}

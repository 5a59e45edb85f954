//! The login: a session cookie for browsers, and Basic authentication for scripts.

mod guesses;
mod routes;
mod sessions;

use std::net::IpAddr;
use std::time::Instant;

use axum::http::{HeaderMap, StatusCode, header};
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use ring::digest::{SHA256, digest};
use subtle::ConstantTimeEq;

use self::guesses::Guesses;
pub(crate) use self::routes::{MOST_BODY_BYTES, PATH, routes};
use self::sessions::Sessions;
use crate::api::Problem;

pub(crate) const USUAL_USERNAME: &str = "owner";

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Credentials {
    Password {
        username: String,
        password: String,
    },
    /// From the log of a first run.
    OneTimeCode(String),
}

type Fingerprint = [u8; 32];

fn fingerprint(text: &str) -> Fingerprint {
    digest(&SHA256, text.as_bytes()).as_ref().try_into().expect("SHA-256 gives 32 bytes")
}

impl Credentials {
    /// The form in which an attempt is compared. A code is copied by eye, so its case and grouping do not count.
    fn spell(&self, username: &str, password: &str) -> String {
        match self {
            Self::Password { .. } => format!("{username}:{password}"),
            Self::OneTimeCode(_) => password.replace(|c: char| !c.is_alphanumeric(), "").to_uppercase(),
        }
    }

    fn secret(&self) -> String {
        match self {
            Self::Password { username, password } => self.spell(username, password),
            Self::OneTimeCode(code) => self.spell("", code),
        }
    }

    fn accepts(&self, username: &str, password: &str) -> bool {
        fingerprint(&self.spell(username, password)).ct_eq(&fingerprint(&self.secret())).into()
    }
}

pub(crate) struct Login {
    pub sessions: Sessions,
    guesses: Guesses,
    /// Cookies know no ports, so the name keeps two daemons on one host apart.
    cookie_name: String,
}

impl Login {
    pub fn new(port: u16) -> Self {
        Self { sessions: Sessions::default(), guesses: Guesses::default(), cookie_name: format!("mahas-{port}") }
    }

    pub fn reset(&mut self) {
        self.sessions.end_all();
        self.guesses = Guesses::default();
    }

    /// A session is never slowed, so whoever is signed in stays so, even at an address that is guessing.
    pub fn check(&mut self, credentials: &Credentials, headers: &HeaderMap, from: IpAddr) -> Result<(), Problem> {
        if self.has_session(credentials, headers) {
            return Ok(());
        }
        let missing = || Problem::new(StatusCode::UNAUTHORIZED, "a login is required");
        let (username, password) = basic(headers).ok_or_else(missing)?;
        self.attempt(credentials, &username, &password, from)
    }

    /// Whether a request that passed [`Self::check`] would pass again. That is no guess.
    pub fn still_holds(&self, credentials: &Credentials, headers: &HeaderMap) -> bool {
        self.has_session(credentials, headers)
            || basic(headers).is_some_and(|(username, password)| credentials.accepts(&username, &password))
    }

    fn attempt(&mut self, credentials: &Credentials, name: &str, password: &str, from: IpAddr) -> Result<(), Problem> {
        let now = Instant::now();
        // The right password is refused too, or the guessing could simply go on.
        if let Some(wait) = self.guesses.wait(from, now) {
            let problem = format!("too many wrong logins: wait {} s", wait.as_secs() + 1);
            return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, problem));
        }
        if credentials.accepts(name, password) {
            return Ok(());
        }
        // The user name stays out of the log, since passwords get typed into that field.
        if self.guesses.count(from, fingerprint(&credentials.spell(name, password)), now) {
            match self.guesses.wait(from, now) {
                Some(wait) => log::warn!("wrong web login from {from}, which must now wait {} s", wait.as_secs()),
                None => log::warn!("wrong web login from {from}"),
            }
        }
        let problem = match credentials {
            Credentials::Password { .. } => "wrong user name or password",
            Credentials::OneTimeCode(_) => "wrong code",
        };
        Err(Problem::new(StatusCode::UNAUTHORIZED, problem))
    }

    fn has_session(&self, credentials: &Credentials, headers: &HeaderMap) -> bool {
        self.tokens(headers).any(|token| self.sessions.is_open(token, credentials, Timestamp::now()))
    }

    fn tokens<'a>(&self, headers: &'a HeaderMap) -> impl Iterator<Item = &'a str> {
        // Bytes, since another program's cookie on this host need not be text.
        let cookies = headers.get_all(header::COOKIE).iter().flat_map(|line| line.as_bytes().split(|&b| b == b';'));
        let pairs = cookies.filter_map(|cookie| str::from_utf8(cookie).ok()?.trim().split_once('='));
        pairs.filter(|(name, _)| name.ends_with(&self.cookie_name)).map(|(_, token)| token)
    }
}

fn basic(headers: &HeaderMap) -> Option<(String, String)> {
    let (scheme, encoded) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    let decoded = BASE64_STANDARD.decode(encoded.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    let text = String::from_utf8_lossy(&decoded);
    text.split_once(':').map(|(username, password)| (username.to_owned(), password.to_owned()))
}

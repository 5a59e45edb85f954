//! A device with an HTTP API. It gets one request at a time, since most have room for no more.

mod client;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use mahas_protocol::Invalid;
use schemars::JsonSchema;
use serde::Deserialize;

use self::client::{Client, Trouble};
use crate::{Backoff, Failure, Origin, Port, Request, Secret, Transport, secret};

/// One lost request is usual on Wi-Fi.
const FAILURES_BEFORE_OFFLINE: u32 = 2;
/// A mains meter that is back should not wait long to be noticed.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// # http
///
/// One device. It gets one request at a time; no redirect is followed and no proxy used.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "HttpConnection")]
pub(crate) struct Settings {
    /// Scheme, host and port. For `https` the certificate must be publicly trusted.
    url: Origin,
    /// Default: `admin`.
    username: Option<String>,
    /// Sent as the device asks: Basic, Digest, or Tasmota's query.
    #[schemars(with = "Option<String>")]
    password: Option<Secret>,
    /// A file that holds it.
    password_file: Option<PathBuf>,
    /// Sent as a bearer token instead.
    #[schemars(with = "Option<String>")]
    token: Option<Secret>,
    /// A file that holds it.
    token_file: Option<PathBuf>,
}

impl Transport for Settings {
    fn check(&self) -> Result<(), Invalid> {
        let has_password = secret::is_given("password", &self.password, &self.password_file)?;
        let has_token = secret::is_given("token", &self.token, &self.token_file)?;
        Invalid::unless(has_password || self.username.is_none(), "username", "a username needs a password")?;
        Invalid::unless(!(has_password && has_token), "token", "give a password or a token, not both")
    }

    fn load(&mut self, dir: &Path) -> Result<(), Invalid> {
        secret::load("password", &mut self.password, &self.password_file, dir)?;
        secret::load("token", &mut self.token, &self.token_file, dir)
    }

    fn device_address(&self) -> Option<String> {
        Some(self.url.as_str().to_owned())
    }

    async fn run(self, port: Port) {
        let client = match Client::new(self) {
            Ok(client) => client,
            Err(cause) => return port.reconnecting(|| std::future::ready(Err(cause.clone()))).await,
        };
        let mut device = Device { port, client, failures: 0, backoff: Backoff::up_to(LONGEST_PAUSE), pause: None };
        loop {
            let request = device.port.next().await;
            if request.is_command { device.command(request).await } else { device.ask(request).await }
        }
    }
}

struct Device {
    port: Port,
    client: Client,
    failures: u32,
    backoff: Backoff,
    /// Until when questions fail at once, and why. A command is always tried.
    pause: Option<(Instant, String)>,
}

impl Device {
    async fn command(&mut self, request: Request) {
        let outcome = self.client.exchange(&request.body).await;
        self.settle(request, outcome);
    }

    /// A command does not wait for a slow answer: the question is put again after it.
    async fn ask(&mut self, request: Request) {
        loop {
            if let Some((_, cause)) = self.pause.as_ref().filter(|(until, _)| Instant::now() < *until) {
                return request.reply(Err(Failure::Unreachable(cause.clone())));
            }
            tokio::select! {
                biased;
                outcome = self.client.exchange(&request.body) => return self.settle(request, outcome),
                command = self.port.next_command() => self.command(command).await,
            }
        }
    }

    fn settle(&mut self, request: Request, outcome: Result<serde_json::Value, Trouble>) {
        match &outcome {
            Err(Trouble::Silence(cause)) => self.fail(1, cause),
            Err(Trouble::Login(cause)) => self.fail(FAILURES_BEFORE_OFFLINE, cause),
            Ok(_) | Err(Trouble::Refusal(_)) => {
                (self.failures, self.pause) = (0, None);
                self.backoff.reset();
                self.port.online();
            }
        }
        request.reply(outcome.map_err(|trouble| match trouble {
            Trouble::Silence(cause) => Failure::Unreachable(cause),
            Trouble::Login(cause) | Trouble::Refusal(cause) => Failure::Refused(cause),
        }));
    }

    fn fail(&mut self, weight: u32, cause: &str) {
        self.failures = self.failures.saturating_add(weight);
        if self.failures >= FAILURES_BEFORE_OFFLINE {
            self.port.offline(cause);
            self.pause = Some((Instant::now() + self.backoff.pause(), cause.to_owned()));
        }
    }
}

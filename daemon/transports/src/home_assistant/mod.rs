//! Home Assistant, over its WebSocket API.
//!
//! A driver asks `{"type":"watch","entity":…}`, is answered with the entity, and gets it again as an event whenever
//! it is written. A command is `{"type":"call","entity":…,"calls":[{"action":…,"data":…}]}`, and is answered with the
//! entity too. `{"type":"list",…}` brings an event for each entity of some kinds.

mod entity;
mod listing;
mod session;
mod socket;

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::time::Duration;

use mahas_protocol::Invalid;
use schemars::JsonSchema;
use serde::Deserialize;

use self::socket::LoginFailure;
use crate::{Origin, Port, Secret, Transport, secret, supervisor};

/// Home Assistant notifies its owner of each refused login, and may ban the address after a few.
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(600);

/// # home-assistant
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "HomeAssistantConnection")]
pub(crate) struct Settings {
    /// Scheme, host and port. Without it, the Home Assistant whose add-on this is.
    url: Option<Origin>,
    /// A long-lived access token, best an administrator's.
    #[schemars(with = "Option<String>")]
    token: Option<Secret>,
    /// A file that holds it.
    token_file: Option<PathBuf>,
}

/// How to reach the same Home Assistant's REST API.
pub struct Login {
    /// `None` for the Supervisor.
    pub url: Option<String>,
    pub token: Option<Secret>,
    pub token_file: Option<PathBuf>,
}

impl Settings {
    pub fn login(&self) -> Login {
        let mut settings = self.clone();
        // Outside an add-on there is no token, which `load` reports.
        let _ = settings.take_supervisors(supervisor::token());
        let Self { url, token, token_file } = settings;
        Login { url: url.map(|url| url.as_str().to_owned()), token, token_file }
    }

    /// That token goes to the Supervisor alone.
    fn take_supervisors(&mut self, token: Option<String>) -> Result<(), Invalid> {
        if self.url.is_none() {
            let missing = || Invalid::new("kind", "this is no add-on of Home Assistant, so give url and token");
            self.token = Some(token.ok_or_else(missing)?.into());
        }
        Ok(())
    }

    fn socket_url(&self) -> String {
        let of_origin = |url: &Origin| format!("{}/api/websocket", url.as_str().replacen("http", "ws", 1));
        self.url.as_ref().map_or_else(|| format!("ws://{}/core/websocket", supervisor::address()), of_origin)
    }

    async fn serve_once(&self, port: &Port) -> Result<Infallible, String> {
        match socket::log_in(&self.socket_url(), self.token.as_ref().map_or("", Secret::expose)).await {
            Ok(socket) => session::serve(socket, port).await,
            Err(LoginFailure::Broken(cause)) => Err(cause),
            Err(LoginFailure::Refused) => {
                let cause = "Home Assistant refuses the token";
                port.offline(cause);
                port.turn_away(cause, PAUSE_AFTER_REFUSAL).await;
                Err(cause.into())
            }
        }
    }
}

impl Transport for Settings {
    fn check(&self) -> Result<(), Invalid> {
        match (&self.url, secret::is_given("token", &self.token, &self.token_file)?) {
            (Some(_), false) => Err(Invalid::new("url", "give token or token_file: a long-lived access token")),
            (None, true) => Err(Invalid::new("kind", "give url too; only an add-on goes without url and token")),
            _ => Ok(()),
        }
    }

    fn load(&mut self, dir: &Path) -> Result<(), Invalid> {
        secret::load("token", &mut self.token, &self.token_file, dir)?;
        self.take_supervisors(supervisor::token())
    }

    async fn run(self, port: Port) {
        port.reconnecting(|| self.serve_once(&port)).await;
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_supervisors_token_is_used_only_without_a_url() {
        let reached = |keys, token: Option<&str>| {
            let mut settings = Settings::deserialize(keys).unwrap();
            settings.check().and_then(|()| settings.take_supervisors(token.map(Into::into))).ok()?;
            Some(format!("{} {}", settings.socket_url(), settings.token?.expose()))
        };
        assert_eq!(reached(json!({}), Some("given")).unwrap(), "ws://supervisor/core/websocket given");
        let own = json!({ "url": "https://ha.test", "token": "own" });
        assert_eq!(reached(own, Some("given")).unwrap(), "wss://ha.test/api/websocket own");
        assert_eq!(reached(json!({}), None), None);
        assert_eq!(reached(json!({ "url": "http://ha.test" }), Some("given")), None);
    }
}

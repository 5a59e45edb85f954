//! The `[notify]` table. Nothing here is `Debug`, and no fault quotes a value: the addresses are secrets too.

use std::path::{Path, PathBuf};
use std::time::Duration;

use mahas_protocol::Invalid;
use mahas_transports::{Login, secret};
use reqwest::Url;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::channel::{Channel, Destination};

const SUPERVISOR: &str = "http://supervisor/core";
const LONGEST_SETTLING_S: u32 = 3600;

/// # `[notify]`
///
/// Messages to the owner. None is sent until a channel is given.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Notify")]
pub struct Settings {
    /// Sends to a topic of ntfy.
    ntfy: Option<Ntfy>,
    /// Posts JSON to an address.
    webhook: Option<Webhook>,
    /// Calls one of Home Assistant's notify services.
    home_assistant: Option<HomeAssistant>,
    /// Fetched every minute while mahas works, for a service that warns when the calls stop.
    heartbeat_url: Option<String>,
    /// Whether to send last week's figures on Monday at 09:00. Default: true.
    weekly_summary: bool,
    /// Seconds that an alarm must stand before it is sent, and be gone before it is called over. Default: 30.
    settle_s: u32,
}

/// # `[notify.ntfy]`
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Ntfy {
    /// The server and topic, such as `https://ntfy.sh/my-topic`.
    url: String,
    /// An access token, for a protected topic.
    token: Option<String>,
    /// A file that holds the token, in place of `token`.
    token_file: Option<PathBuf>,
}

/// # `[notify.webhook]`
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Webhook {
    /// Where to post.
    url: String,
}

/// # `[notify.home_assistant]`
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "NotifyService")]
struct HomeAssistant {
    /// The name of a `[connections.X]` of kind `home-assistant`.
    connection: String,
    /// Such as `notify.mobile_app_pixel`.
    service: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            ntfy: None,
            webhook: None,
            home_assistant: None,
            heartbeat_url: None,
            weekly_summary: true,
            settle_s: 30,
        }
    }
}

/// The settings, with their files read.
#[derive(Clone, PartialEq)]
pub struct Delivery {
    pub(crate) destinations: Vec<Destination>,
    pub(crate) heartbeat: Option<Url>,
    pub(crate) weekly_summary: bool,
    pub(crate) settle: Duration,
}

impl Settings {
    /// `None` while there is nowhere to send. `login_of` finds a connection to Home Assistant by its name.
    pub fn load(&self, dir: &Path, login_of: impl Fn(&str) -> Option<Login>) -> Result<Option<Delivery>, Invalid> {
        let is_sensible = (1..=LONGEST_SETTLING_S).contains(&self.settle_s);
        Invalid::unless(is_sensible, "settle_s", format_args!("must be from 1 to {LONGEST_SETTLING_S}"))?;
        let destinations = [
            self.ntfy.as_ref().map(|ntfy| ntfy.load(dir).map_err(|fault| fault.under(&["ntfy"]))),
            self.webhook.as_ref().map(|webhook| webhook.load().map_err(|fault| fault.under(&["webhook"]))),
            self.home_assistant
                .as_ref()
                .map(|to| to.load(dir, login_of).map_err(|fault| fault.under(&["home_assistant"]))),
        ];
        let destinations: Vec<_> = destinations.into_iter().flatten().collect::<Result<_, _>>()?;
        let heartbeat = self.heartbeat_url.as_deref().map(|text| address("heartbeat_url", text)).transpose()?;
        let (weekly_summary, settle) = (self.weekly_summary, Duration::from_secs(self.settle_s.into()));
        let is_on = heartbeat.is_some() || !destinations.is_empty();
        Ok(is_on.then_some(Delivery { destinations, heartbeat, weekly_summary, settle }))
    }
}

impl Ntfy {
    /// ntfy takes JSON at its root, with the topic inside.
    fn load(&self, dir: &Path) -> Result<Destination, Invalid> {
        let mut url = address("url", &self.url)?;
        let path = url.path().trim_end_matches('/').to_owned();
        let (root, topic) = path.rsplit_once('/').unwrap_or_default();
        let is_topic =
            (1..=64).contains(&topic.len()) && topic.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let expected = "must end in a topic of up to 64 letters, digits, - and _, as in \"https://ntfy.sh/my-topic\"";
        Invalid::unless(is_topic, "url", expected)?;
        url.set_path(&format!("{root}/"));
        Invalid::unless(
            self.token.is_none() || self.token_file.is_none(),
            "token",
            "give token or token_file, not both",
        )?;
        let token = token(self.token.as_deref(), self.token_file.as_deref(), dir)
            .map_err(|cause| Invalid::new(if self.token.is_some() { "token" } else { "token_file" }, cause))?;
        Ok(Destination { channel: Channel::Ntfy, url, token, topic: Some(topic.to_owned()) })
    }
}

impl Webhook {
    fn load(&self) -> Result<Destination, Invalid> {
        Ok(Destination { channel: Channel::Webhook, url: address("url", &self.url)?, token: None, topic: None })
    }
}

impl HomeAssistant {
    fn load(&self, dir: &Path, login_of: impl Fn(&str) -> Option<Login>) -> Result<Destination, Invalid> {
        let name = &self.connection;
        let unknown = format!("there is no [connections.{name:.80}] of kind \"home-assistant\"");
        let login = login_of(name).ok_or_else(|| Invalid::new("connection", unknown))?;
        let service = self.service.trim().to_lowercase();
        let service = service.strip_prefix("notify.").unwrap_or(&service);
        let is_name = !service.is_empty() && service.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        Invalid::unless(is_name, "service", "expected a notify service, such as \"notify.mobile_app_pixel\"")?;
        let root = login.url.as_deref().unwrap_or(SUPERVISOR).trim_end_matches('/');
        let url = address("connection", &format!("{root}/api/services/notify/{service}"))?;
        let token = token(login.token.as_ref().map(|token| token.expose()), login.token_file.as_deref(), dir)
            .map_err(|cause| Invalid::new("connection", format!("its token: {cause}")))?;
        Ok(Destination { channel: Channel::HomeAssistant, url, token, topic: None })
    }
}

fn address(key: &str, text: &str) -> Result<Url, Invalid> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| Invalid::new(key, "expected an address that begins with https:// or http://"))
}

fn token(given: Option<&str>, file: Option<&Path>, dir: &Path) -> Result<Option<String>, String> {
    let read = file.map(|file| secret::read(&dir.join(file))).transpose()?;
    match read.as_deref().or(given).map(str::trim) {
        Some(token) if token.is_empty() || !token.chars().all(|c| c.is_ascii_graphic()) => {
            Err("is empty, or has spaces or other characters that no token has".into())
        }
        token => Ok(token.map(str::to_owned)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(text: &str) -> Result<Option<Delivery>, Invalid> {
        let add_on = |name: &str| {
            (name == "ha").then(|| Login { url: None, token: Some("t".to_owned().into()), token_file: None })
        };
        toml::from_str::<Settings>(text).unwrap().load(Path::new("/nonexistent"), add_on)
    }

    fn only(text: &str) -> Destination {
        load(text).unwrap().unwrap().destinations.remove(0)
    }

    #[test]
    fn it_is_off_until_there_is_somewhere_to_send() {
        assert!(load("weekly_summary = true").unwrap().is_none());
        assert!(load("heartbeat_url = 'https://ping.example/x'").unwrap().is_some());
    }

    #[test]
    fn addresses_are_taken_as_owners_write_them() {
        let ntfy = only("ntfy.url = ' https://home.example/ntfy/Cabin_1/ '");
        assert_eq!((ntfy.url.as_str(), ntfy.topic.as_deref()), ("https://home.example/ntfy/", Some("Cabin_1")));
        for service in ["pixel", "Notify.Pixel "] {
            let url = only(&format!("home_assistant = {{ connection = 'ha', service = '{service}' }}")).url;
            assert_eq!(url.as_str(), "http://supervisor/core/api/services/notify/pixel");
        }
    }

    #[test]
    fn a_fault_names_its_key_and_no_secret() {
        for (text, key) in [
            ("ntfy.url = 'ntfy.sh/sesame'", "ntfy.url"),
            ("ntfy.url = 'https://sesame.example'", "ntfy.url"),
            ("ntfy = { url = 'https://a.example/t', token = 'open sesame' }", "ntfy.token"),
            ("ntfy = { url = 'https://a.example/t', token_file = 'sesame' }", "ntfy.token_file"),
            ("webhook.url = 'file:///sesame'", "webhook.url"),
            ("heartbeat_url = 'sesame'", "heartbeat_url"),
            ("home_assistant = { connection = 'other', service = 'a' }", "home_assistant.connection"),
            ("home_assistant = { connection = 'ha', service = '../lock/unlock' }", "home_assistant.service"),
            ("settle_s = 0", "settle_s"),
        ] {
            let fault = load(text).err().unwrap();
            assert_eq!(fault.path.join("."), key);
            assert!(!fault.problem.contains("sesame"), "{}", fault.problem);
        }
    }
}

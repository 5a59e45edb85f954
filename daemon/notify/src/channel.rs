//! The requests that carry a notice or a heartbeat.

use std::error::Error;
use std::net::IpAddr;
use std::time::Duration;

use reqwest::{Client, RequestBuilder, Url, redirect};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::notice::{Event, Notice};

/// Its name among the channels.
pub const HEARTBEAT: &str = "heartbeat";
const REQUEST_TIME: Duration = Duration::from_secs(10);
const USER_AGENT: &str = concat!("mahas/", env!("CARGO_PKG_VERSION"));

/// The cause of a failure holds neither address nor token.
pub type Outcome = Result<(), String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Channel {
    Ntfy,
    Webhook,
    HomeAssistant,
}

impl Channel {
    /// Its key in `[notify]`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ntfy => "ntfy",
            Self::Webhook => "webhook",
            Self::HomeAssistant => "home_assistant",
        }
    }
}

#[derive(Clone, PartialEq)]
pub struct Destination {
    pub channel: Channel,
    pub url: Url,
    pub token: Option<String>,
    /// For ntfy.
    pub topic: Option<String>,
}

impl Destination {
    pub async fn send(&self, notice: &Notice) -> Outcome {
        let request = client(&self.url)?.post(self.url.clone()).json(&self.body(notice));
        perform(self.token.iter().fold(request, RequestBuilder::bearer_auth)).await
    }

    fn body(&self, notice: &Notice) -> Value {
        let Notice { event, title, message, .. } = notice;
        match self.channel {
            Channel::Ntfy => {
                // Priority 3 is the usual one, and the tags are shown as emoji.
                let (priority, tag) = match event {
                    Event::Alarm { .. } => (4, "warning"),
                    Event::MissedDeadline { .. } => (4, "alarm_clock"),
                    Event::Recovery { .. } | Event::Test => (3, "white_check_mark"),
                    Event::WeeklySummary => (2, "bar_chart"),
                };
                json!({ "topic": self.topic, "title": title, "message": message, "priority": priority, "tags": [tag] })
            }
            Channel::Webhook => json!(notice),
            Channel::HomeAssistant => {
                // Home Assistant may run both as templates, and an outside agent words its own alarms.
                let inert = |text: &str| text.replace('{', "(").replace('}', ")");
                json!({ "title": inert(title), "message": inert(message) })
            }
        }
    }
}

pub async fn beat(url: &Url) -> Outcome {
    perform(client(url)?.get(url.clone())).await
}

/// A redirect is a failure: following one would turn a post into an empty request that seems to succeed.
fn client(url: &Url) -> Result<Client, String> {
    let client = Client::builder().user_agent(USER_AGENT).redirect(redirect::Policy::none()).timeout(REQUEST_TIME);
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_here = host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
    let client = if is_here { client.no_proxy() } else { client };
    client.build().map_err(cause)
}

async fn perform(request: RequestBuilder) -> Outcome {
    let status = request.send().await.map_err(cause)?.status();
    if status.is_success() { Ok(()) } else { Err(format!("HTTP {status}")) }
}

fn cause(error: reqwest::Error) -> String {
    if error.is_timeout() {
        return format!("no answer in {} s", REQUEST_TIME.as_secs());
    }
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

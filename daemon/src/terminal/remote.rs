//! The daemon's HTTP API, as a client sees it.

use std::env;
use std::time::Duration;

use anyhow::{Context, bail};
use mahas_protocol::AgentId;
use mahas_protocol::control::{Control, Wish};
use mahas_web::snapshot::{Agent, Snapshot};
use reqwest::{Client, Method, Response, StatusCode, Url};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::{Instant, sleep};

/// Longer than the daemon waits for the dispatcher.
const SILENCE: Duration = Duration::from_secs(15);
/// Too short a wait to notice at a terminal.
const ASK_AGAIN: Duration = Duration::from_millis(100);

pub struct Remote {
    client: Client,
    base: Url,
}

impl Remote {
    pub(super) fn at(address: &str) -> anyhow::Result<Self> {
        let scheme = if address.contains("://") { "" } else { "http://" };
        let base = format!("{scheme}{}/api/", address.split('#').next().unwrap_or_default().trim_end_matches('/'));
        let base = base.parse().ok().filter(|base: &Url| ["http", "https"].contains(&base.scheme()));
        let base = base.context("--url is the dashboard's address, such as http://127.0.0.1:8410")?;
        let client = Client::builder().no_proxy().connect_timeout(SILENCE).read_timeout(SILENCE).build()?;
        Ok(Self { client, base })
    }

    /// Fails with the daemon's own words if it refuses.
    pub async fn call(&self, method: Method, path: &str, body: Option<Value>) -> anyhow::Result<Response> {
        let mut request = self.client.request(method, self.base.join(path)?);
        if let Ok(password) = env::var("MAHAS_PASSWORD") {
            request = request.basic_auth(env::var("MAHAS_USERNAME").unwrap_or("owner".into()), Some(password));
        }
        if let Some(body) = body {
            request = request.json(&body);
        }
        let place = self.base.origin().ascii_serialization();
        let reply = request.send().await.map_err(|error| {
            let cause = anyhow::Error::from(error).root_cause().to_string();
            anyhow::anyhow!("no daemon answers at {place}: {cause}. Start it, or name its address with --url")
        })?;
        let status = reply.status();
        if status.is_success() {
            return Ok(reply);
        }
        let problem: Value = reply.json().await.unwrap_or_default();
        match problem["error"].as_str().map(super::text::plain) {
            Some(error) if status == StatusCode::UNAUTHORIZED => bail!("{error}: set MAHAS_PASSWORD"),
            Some(error) => bail!(error),
            None => bail!("{place} answers {status}; is it mahas?"),
        }
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> anyhow::Result<T> {
        self.call(Method::GET, path, None).await?.json().await.context("the reply is not one of this version of mahas")
    }

    pub async fn status(&self) -> anyhow::Result<Snapshot> {
        self.get("status").await
    }

    /// Asks again until the reply is `settled` or `patience` is over, and returns the last one.
    pub async fn poll<T: DeserializeOwned>(
        &self,
        path: &str,
        patience: Duration,
        settled: impl Fn(&T) -> bool,
    ) -> anyhow::Result<T> {
        let give_up = Instant::now() + patience;
        loop {
            let reply = self.get(path).await?;
            if settled(&reply) || Instant::now() > give_up {
                return Ok(reply);
            }
            sleep(ASK_AGAIN).await;
        }
    }

    /// Sends a wish, or the end of one, and returns the agents concerned once their statuses show it.
    pub async fn steer(&self, before: &Snapshot, id: &AgentId, control: Control) -> anyhow::Result<Vec<Agent>> {
        let name = match &control.wish {
            Wish::Resume { what: Some(what) } => what.as_str(),
            wish => wish.name(),
        };
        let is_concerned = |agent: &Agent| {
            let takes_it = agent.presence.online && agent.presence.controls.iter().any(|control| control == name);
            agent.id == *id || (*id == AgentId::all() && takes_it)
        };
        if !before.agents.iter().any(is_concerned) {
            bail!("{} takes no {name}", if *id == AgentId::all() { "the house" } else { id.as_str() });
        }
        let (path, body) = (format!("agents/{id}/control"), serde_json::to_value(&control)?);
        let receipt: Value = self.call(Method::POST, &path, Some(body)).await?.json().await?;
        if let Some(late) = receipt["unconfirmed"][0].as_str() {
            bail!("it was sent, but {late} has not confirmed it");
        }
        Ok(self.status().await?.agents.into_iter().filter(is_concerned).collect())
    }
}

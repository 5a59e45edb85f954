//! The questions that the add-on puts to the Supervisor's REST API.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::Context;
use mahas_transports::supervisor;
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// Home Assistant's documentation fixes it, and asks add-ons to refuse every other.
const INGRESS_PEER: Ipv4Addr = Ipv4Addr::new(172, 30, 32, 2);
/// It is on the same machine, and nobody keeps the limit during the wait.
const PATIENCE: Duration = Duration::from_secs(5);

/// The login that another add-on, usually Mosquitto, offers to all.
#[derive(Deserialize)]
pub struct Broker {
    pub host: String,
    pub port: u16,
    #[serde(default)]
    pub ssl: bool,
    pub username: Option<String>,
    pub password: Option<String>,
}

/// From Home Assistant's own settings. Its currency is left out: it is the euro until changed, and a tariff knows better.
#[derive(Deserialize)]
pub struct Place {
    pub time_zone: String,
    pub latitude: f64,
    pub longitude: f64,
}

#[derive(Deserialize)]
struct Envelope<T> {
    data: T,
}

#[derive(Deserialize)]
struct Services {
    services: Vec<Service>,
}

#[derive(Deserialize)]
struct Service {
    slug: String,
    available: bool,
}

pub struct Supervisor {
    address: String,
    token: String,
    http: reqwest::Client,
}

impl Supervisor {
    pub fn find() -> anyhow::Result<Self> {
        let token = supervisor::token().context("this is no add-on of Home Assistant; use `mahas run`")?;
        let http = reqwest::Client::builder().no_proxy().timeout(PATIENCE).build()?;
        Ok(Self { address: supervisor::address(), token, http })
    }

    /// Whence it relays the requests of those who are signed in to Home Assistant.
    pub fn ingress_peer(&self) -> IpAddr {
        self.address.parse().map_or(INGRESS_PEER.into(), |stand_in: SocketAddr| stand_in.ip())
    }

    pub async fn broker(&self) -> anyhow::Result<Option<Broker>> {
        // Asked for a service that nobody offers, it answers with the same status as when it is not ready.
        let Services { services } = self.get::<Envelope<_>>("services").await?.data;
        if !services.iter().any(|service| service.slug == "mqtt" && service.available) {
            return Ok(None);
        }
        Ok(Some(self.get::<Envelope<_>>("services/mqtt").await?.data))
    }

    pub async fn place(&self) -> anyhow::Result<Place> {
        self.get("core/api/config").await
    }

    async fn get<T: DeserializeOwned>(&self, path: &str) -> anyhow::Result<T> {
        let request = self.http.get(format!("http://{}/{path}", self.address)).bearer_auth(&self.token);
        let body = request.send().await?.error_for_status()?.bytes().await?;
        // The parser's message may quote a password.
        serde_json::from_slice(&body).ok().with_context(|| format!("the answer to /{path} has an unknown form"))
    }
}

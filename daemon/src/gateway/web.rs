//! Joins the web server and Home Assistant to the gateway.

use std::net::SocketAddr;
use std::sync::Arc;

use jiff::Timestamp;
use mahas_home_assistant::Totals;
use mahas_protocol::Message;
use mahas_store::{History, Store};
use mahas_web::{BrokerAccess, Picture, Server, Serving, Site};
use tokio::sync::watch;

use super::Options;
use super::discovery::DiscoveryNode;
use super::running::RunningNodes;
use crate::blueprint::Stage;
use crate::client::{Handle, Lane};
use crate::{Blueprint, Clock, Config, ConfigError};

const SESSIONS_FILE: &str = "web-sessions.json";

/// Dropping it frees the port.
pub struct Web {
    pub address: SocketAddr,
    mirror: Blueprint,
    picture: Picture,
    history: History,
    client: watch::Sender<Option<Handle>>,
    serving: Serving,
}

impl Web {
    pub async fn start(config: &Config, options: &Options, store: &Store) -> std::io::Result<Self> {
        let server = Server::bind(&config.web, &config.base_dir).await?;
        server.keep_sessions_in(config.state_dir().map_err(std::io::Error::other)?.join(SESSIONS_FILE));
        let (address, picture, client) = (server.address(), Picture::default(), watch::Sender::new(None));
        let serving = server.start(Site {
            picture: picture.clone(),
            home: config.house.home.clone(),
            link: Arc::new(MirrorAccess { clock: options.clock, client: client.subscribe() }),
            history: store.history(),
            buttons: options.buttons.clone(),
        })?;
        let kept = picture.clone();
        let mirror = Blueprint::new(move || kept.mirror()).on(Lane::Background);
        Ok(Self { address, mirror, picture, history: store.history(), client, serving })
    }

    pub fn reload(&self, config: &Config) -> Result<(), ConfigError> {
        self.serving.reload(&config.web, &config.base_dir).map_err(|problem| config.fault(&["web"], problem))
    }

    pub fn blueprints(&self, config: &Config) -> Vec<Blueprint> {
        let (picture, history) = (self.picture.clone(), self.history.clone());
        let is_empty = config.house.agents.is_empty();
        let discovery = is_empty
            .then(|| Blueprint::new(move || Box::new(DiscoveryNode::new(picture.clone()))).on(Lane::Background));
        let totals: Totals = Arc::new(move || history.totals().ok());
        let bridge = config.home_assistant.clone().map(|settings| {
            Blueprint::of(Stage::Observer, (settings, config.house.home.clone()), move |(settings, home)| {
                mahas_home_assistant::bridge(settings, home, totals.clone())
            })
        });
        [Some(self.mirror.clone()), discovery, bridge].into_iter().flatten().collect()
    }

    /// The page speaks through the mirror's client, which is a new one after a failure.
    pub fn follow(&self, running: &RunningNodes) {
        self.client.send_replace(running.handle(&self.mirror.name).cloned());
    }
}

struct MirrorAccess {
    clock: Clock,
    client: watch::Receiver<Option<Handle>>,
}

impl BrokerAccess for MirrorAccess {
    fn now(&self) -> Timestamp {
        self.clock.now().wall
    }

    fn is_connected(&self) -> bool {
        self.client.borrow().as_ref().is_some_and(Handle::is_connected)
    }

    fn publish(&self, message: Message) -> bool {
        self.client.borrow().as_ref().is_some_and(|client| client.publish(message))
    }
}

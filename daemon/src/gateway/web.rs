//! Joins the web server and Home Assistant to the gateway.

use std::net::SocketAddr;
use std::sync::Arc;

use jiff::Timestamp;
use mahas_home_assistant::Totals;
use mahas_notify::{Failures, Notifier};
use mahas_protocol::{Alarm, Home, Message, Phrased};
use mahas_store::{History, Store};
use mahas_web::{Backend, BrokerAccess, NotifyTest, Picture, Server, Serving, Site};
use tokio::sync::watch;

use super::discovery::{DiscoveryNode, Search};
use super::running::RunningNodes;
use super::{Editing, Health, Options};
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
    site: watch::Sender<Arc<Site>>,
    serving: Serving,
    failures: Failures,
}

impl Web {
    pub async fn start(config: &Config, options: &Options, editing: Editing, store: &Store) -> std::io::Result<Self> {
        let server = match &editing.code {
            Some(code) => Server::bind_first_run(&config.web, &config.base_dir, code).await?,
            None => Server::bind(&config.web, &config.base_dir).await?,
        };
        server.keep_sessions_in(config.state_dir().map_err(std::io::Error::other)?.join(SESSIONS_FILE));
        let (address, picture, client) = (server.address(), Picture::default(), watch::Sender::new(None));
        let site = watch::Sender::new(Arc::new(Site {
            picture: picture.clone(),
            home: config.house.home.clone(),
            link: Arc::new(MirrorAccess { clock: options.clock, client: client.subscribe() }),
            history: store.history(),
            buttons: options.buttons.clone(),
        }));
        let serving = server.start_on(Backend { site: site.subscribe(), editor: editing.requests })?;
        let kept = picture.clone();
        let mirror = Blueprint::new(move || kept.mirror()).on(Lane::Background);
        Ok(Self {
            address,
            mirror,
            picture,
            history: store.history(),
            client,
            site,
            serving,
            failures: Failures::default(),
        })
    }

    pub fn reload(&self, config: &Config) -> Result<(), ConfigError> {
        // The one-time code holds until the guide is finished.
        if config.is_draft {
            return Ok(());
        }
        self.serving.reload(&config.web, &config.base_dir).map_err(|problem| config.fault(&["web"], problem))
    }

    pub fn show(&self, home: &Home) {
        let shown = self.site.borrow().clone();
        let (picture, link, buttons) = (shown.picture.clone(), shown.link.clone(), shown.buttons.clone());
        let (home, history) = (home.clone(), self.history.clone());
        self.site.send_replace(Arc::new(Site { picture, home, link, history, buttons }));
    }

    pub fn blueprints(&self, config: &Config, search: Option<Search>) -> Vec<Blueprint> {
        let (picture, history) = (self.picture.clone(), self.history.clone());
        picture
            .show_configured(config.house.agents.iter().map(|one| (one.id.clone(), one.kind.name().into())).collect());
        let discovery = search.map(|search| {
            Blueprint::new(move || Box::new(DiscoveryNode::new(search.clone(), picture.clone()))).on(Lane::Background)
        });
        let totals: Totals = Arc::new(move || history.totals().ok());
        let bridge = config.home_assistant.clone().map(|settings| {
            Blueprint::of(Stage::Observer, (settings, config.house.home.clone()), move |(settings, home)| {
                mahas_home_assistant::bridge(settings, home, totals.clone())
            })
        });
        [Some(self.mirror.clone()), discovery, bridge].into_iter().flatten().collect()
    }

    /// Also what the page's test button sends through.
    pub fn notifier(&self, config: &Config, health: watch::Receiver<Health>) -> Option<Blueprint> {
        let delivery = config.delivery().inspect_err(|fault| log::error!("no notifications are sent: {fault}"));
        let site = Arc::new(Site {
            picture: self.picture.clone(),
            home: config.house.home.clone(),
            link: self.site.borrow().link.clone(),
            history: self.history.clone(),
            buttons: Vec::new(),
        });
        let is_working = Arc::new(move || matches!(*health.borrow(), Health { is_ready: true, is_alive: true, .. }));
        let (language, failures) = (config.language, self.failures.clone());
        let notifier =
            delivery.ok().flatten().map(|delivery| Notifier { delivery, language, site, is_working, failures });
        self.serving.offer_notify_test(notifier.clone().map(|notifier| Arc::new(notifier) as Arc<dyn NotifyTest>));
        let notifier = notifier?;
        // An agent that is replaced takes time to notice its faults again, which a new notifier waits for.
        let house = (config.house.home.clone(), config.house.agents.clone());
        let settings = (notifier.delivery.clone(), config.language, house);
        Some(Blueprint::of(Stage::Observer, settings, move |_| notifier.node()))
    }

    /// About notifications that do not get through.
    pub fn alarms(&self) -> Vec<Phrased<Alarm>> {
        self.failures.alarms()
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

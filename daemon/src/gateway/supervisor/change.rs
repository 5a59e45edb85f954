//! Going over to another configuration, after a reload or an edit in the page.

use std::time::{Duration, Instant};

use mahas_protocol::AlarmKind;
use mahas_web::setup::{Refusal, RefusalCause as Cause};

use super::{Supervisor, alarm, check};
use crate::client::{Endpoint, Setup};
use crate::config::Connections;
use crate::gateway::claim;
use crate::gateway::embedded::Embedded;
use crate::gateway::phrases::GatewayAlert;
use crate::gateway::running::Changes;
use crate::setup::reach::{self, Answer};
use crate::{Config, ConfigError};

/// For the owner's broker to show that it has no other gateway.
const CLAIM_TIME: Duration = Duration::from_secs(8);
/// For new nodes to subscribe. Longer than that, it is the broker that is away, which has its own alarm.
const START_TIME: Duration = Duration::from_secs(3);

impl Supervisor {
    /// Takes the configuration if it is sound, and raises an alarm if it is not.
    pub(super) async fn reload(&mut self, config: Result<Config, ConfigError>) -> anyhow::Result<()> {
        let adopted = config.map_err(anyhow::Error::from).and_then(|config| {
            let connections = check(&config, &self.options)?;
            self.adopt(config, connections)
        });
        match &adopted {
            Ok(()) => self.take_effect().await,
            Err(error) => {
                self.warn(AlarmKind::ReloadRefused, GatewayAlert::ReloadRefused { error: format!("{error:#}") })
            }
        }
        if self.is_alone {
            self.tend(Instant::now());
        }
        adopted
    }

    /// Returns when the nodes run on `config`, on the broker that it names.
    pub(super) async fn apply(&mut self, config: Config) -> Result<(), Refusal> {
        let connections = check(&config, &self.options).map_err(refusal)?;
        let mut holding = self.first_config.clone();
        holding.connections = self.config.connections.clone();
        config.check_ports_are_free(&holding)?;
        if !self.first_config.mqtt.fixed_differences(&config.mqtt).is_empty() {
            self.move_broker(&config).await?;
        }
        let adopted = self.adopt(config, connections).map_err(refusal);
        self.take_effect().await;
        let give_up = tokio::time::Instant::now() + START_TIME;
        while self.running.disconnected() > 0
            && tokio::time::timeout_at(give_up, self.setup.bell.notified()).await.is_ok()
        {}
        adopted
    }

    fn adopt(&mut self, config: Config, connections: Connections) -> anyhow::Result<()> {
        if let (Some(embedded), Some(broker)) = (&self.embedded, config.broker()) {
            embedded.broker.reload(&broker.access).map_err(|error| config.broker_fault(&error))?;
        }
        self.web.iter().try_for_each(|web| web.reload(&config))?;
        (self.config, self.connections) = (config, connections);
        Ok(())
    }

    async fn take_effect(&mut self) {
        self.reload_alarm = None;
        let fixed = self.first_config.fixed_differences(&self.config);
        if !fixed.is_empty() {
            self.warn(AlarmKind::RestartNeeded, GatewayAlert::RestartNeeded { keys: fixed.join(", ") });
        }
        let Changes { started, replaced, stopped } = self.align().await;
        self.web.iter().for_each(|web| web.show(&self.config.house.home));
        if self.is_alone {
            log::info!("reloaded: {started} nodes started, {replaced} replaced, {stopped} stopped");
        }
        self.excused = Instant::now();
    }

    fn warn(&mut self, kind: AlarmKind, text: GatewayAlert) {
        let name = kind.name();
        log::warn!(agent = "gateway", alarm = &*name; "{text}");
        self.reload_alarm = Some(alarm(kind, text));
    }

    /// Leaves every node stopped, as a restart does, so that devices get their fallback while they can still be reached.
    async fn move_broker(&mut self, config: &Config) -> Result<(), Refusal> {
        if config.broker().is_none() {
            self.try_broker(config.endpoint()?).await?;
        }
        self.running.align_with(Vec::new()).await;
        if let Some(embedded) = self.embedded.take() {
            embedded.save_retained();
            embedded.broker.shutdown().await;
        }
        if let Err(fault) = self.join_broker(config).await {
            let undone = self.join_broker(&self.first_config.clone()).await;
            undone.unwrap_or_else(|fault| log::error!("the former broker cannot be started again: {fault}"));
            self.take_effect().await;
            return Err(fault.into());
        }
        (self.first_config.mqtt, self.is_alone) = (config.mqtt.clone(), true);
        Ok(())
    }

    async fn join_broker(&mut self, config: &Config) -> Result<(), ConfigError> {
        if let Some((broker, store)) = config.broker().zip(self.setup.store.clone()) {
            self.embedded = Some(Embedded::start(broker, store).await.map_err(|error| config.broker_fault(&error))?);
        }
        self.setup.endpoint = self.embedded.as_ref().map_or_else(|| config.endpoint(), |own| Ok(own.endpoint()))?;
        self.running.use_broker(self.setup.endpoint.clone());
        self.broker_address().into_iter().for_each(|address| log::info!("the MQTT broker listens on {address}"));
        Ok(())
    }

    async fn try_broker(&self, endpoint: Endpoint) -> Result<(), Refusal> {
        let refuse = |cause, key, problem: String| Err(Refusal::new(cause, problem).at(&["mqtt", key]));
        match reach::try_login(&endpoint).await {
            Answer::Welcome => {}
            Answer::Absent => return refuse(Cause::Unreachable, "url", format!("no broker listens at {endpoint}")),
            Answer::Trouble(cause) => return refuse(Cause::Unreachable, "url", format!("{endpoint}: {cause}")),
            Answer::LoginRefused => {
                return refuse(Cause::LoginRefused, "password", format!("{endpoint} refuses this login"));
            }
        }
        // Under another name, so that the embedded broker is refused too: it stops with the move.
        let instance = if self.embedded.is_some() { format!("{}-next", self.instance) } else { self.instance.clone() };
        let setup = Setup::new(endpoint, self.setup.clock);
        match tokio::time::timeout(CLAIM_TIME, claim::ensure_alone(&setup, &instance)).await {
            Ok(Ok(())) => Ok(()),
            Ok(Err(error)) => refuse(Cause::Invalid, "url", error.to_string()),
            Err(_) => {
                refuse(Cause::Unreachable, "url", format!("{} does not let this login subscribe", setup.endpoint))
            }
        }
    }
}

fn refusal(error: anyhow::Error) -> Refusal {
    error
        .downcast::<ConfigError>()
        .map_or_else(|other| Refusal::new(Cause::Invalid, format_args!("{other:#}")), Into::into)
}

//! The daemon as a service: signals in, systemd's notifications out.

use std::path::Path;
use std::time::Duration;

use sd_notify::NotifyState;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;
use tokio::time::MissedTickBehavior;

use crate::editor::{ConfigurationFile, Editor, first_run};
use crate::gateway::Editing;
use crate::setup::reach::host_of;
use crate::{Config, Gateway, Health, Options};

const BEAT: Duration = Duration::from_secs(5);
/// Asked for at each beat while an outside broker is awaited, so that systemd does not give up on the start.
const MORE_TIME_US: u32 = 60_000_000;
/// Of the page's guide and settings.
const MOST_WAITING_REQUESTS: usize = 32;

#[derive(PartialEq, Eq)]
pub enum Ending {
    Stopped,
    /// The first run is over, because somebody else has written the file.
    FileAppeared,
}

/// Runs a gateway until SIGTERM or SIGINT. SIGHUP reads `file` again.
pub async fn serve(file: &Path, config: Config, options: Options) -> anyhow::Result<Ending> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut hang_up = signal(SignalKind::hangup())?;
    // A part on another host may start long before its broker, and must not hold up that host's boot.
    let mut manager = Manager { awaits_broker: options.parts.is_none(), ..Manager::default() };
    let web = config.web.clone();
    let (requests, mut requested) = mpsc::channel(MOST_WAITING_REQUESTS);
    let mut editor = Editor::new(ConfigurationFile::new(file, &config), config.clone(), options.dry_run);
    let code = (config.is_draft && !first_run::is_behind_ingress(&config)).then(first_run::new_code).transpose()?;
    let editing = Editing { requests: Some(requests), code: code.clone() };
    let gateway = Gateway::start_editable(config, options, editing).await?;
    if let Some(address) = gateway.broker_address() {
        log::info!("the MQTT broker listens on {address}");
    }
    if let Some(address) = gateway.web_address() {
        log::info!("the web page is at {}", web.url(address));
        if let Some(code) = code {
            let url = web.url(address).replacen(&address.ip().to_string(), &host_of(address), 1);
            log::warn!("there is no configuration yet: open {url} and enter the code {code}");
        }
    }
    let mut health = gateway.health();
    let watchdog = sd_notify::watchdog_enabled();
    let mut beat = tokio::time::interval(watchdog.map_or(BEAT, |limit| (limit / 4).clamp(BEAT / 100, BEAT)));
    beat.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let ending = loop {
        tokio::select! {
            // The page comes last, so that a queue of slow requests holds up neither a stop nor the watchdog.
            biased;
            _ = terminate.recv() => break Ending::Stopped,
            _ = interrupt.recv() => break Ending::Stopped,
            () = gateway.failed() => break Ending::Stopped,
            _ = hang_up.recv() => {
                manager.reloading();
                if editor.is_overtaken() {
                    break Ending::FileAppeared;
                }
                editor.reload(&gateway).await;
                manager.reloaded();
            }
            Ok(()) = health.changed(), if !manager.is_started => manager.report(&health.borrow_and_update()),
            _ = beat.tick() => {
                let health = health.borrow();
                manager.report(&health);
                if watchdog.is_some() && health.is_alive {
                    notify(&[NotifyState::Watchdog]);
                }
            }
            Some(request) = requested.recv() => editor.answer(request, &gateway).await,
        }
    };
    if ending == Ending::Stopped {
        notify(&[NotifyState::Stopping, NotifyState::Status("stopping")]);
    }
    gateway.stop().await?;
    log::info!("stopped");
    Ok(ending)
}

/// What systemd has been told.
#[derive(Default)]
struct Manager {
    awaits_broker: bool,
    is_started: bool,
    summary: String,
}

impl Manager {
    fn report(&mut self, health: &Health) {
        if self.summary != health.summary {
            self.summary.clone_from(&health.summary);
            notify(&[NotifyState::Status(&self.summary)]);
        }
        if !self.is_started && (health.is_ready || !self.awaits_broker) {
            self.is_started = true;
            log::info!("mahas {} is ready", env!("CARGO_PKG_VERSION"));
            notify(&[NotifyState::Ready]);
        } else if !self.is_started {
            notify(&[NotifyState::ExtendTimeoutUsec(MORE_TIME_US)]);
        }
    }

    fn reloading(&self) {
        if let (true, Ok(now)) = (self.is_started, NotifyState::monotonic_usec_now()) {
            notify(&[NotifyState::Reloading, now]);
        }
    }

    fn reloaded(&self) {
        if self.is_started {
            notify(&[NotifyState::Ready]);
        }
    }
}

fn notify(states: &[NotifyState<'_>]) {
    if let Err(error) = sd_notify::notify(states) {
        log::warn!("cannot notify systemd: {error}");
    }
}

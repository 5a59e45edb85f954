//! The daemon as a service: signals in, systemd's notifications out.

use std::path::Path;
use std::time::Duration;

use sd_notify::NotifyState;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::MissedTickBehavior;

use crate::{Config, ConfigError, Gateway, Health, Options};

const BEAT: Duration = Duration::from_secs(5);
/// Asked for at each beat while an outside broker is awaited, so that systemd does not give up on the start.
const MORE_TIME_US: u32 = 60_000_000;

/// Runs a gateway until SIGTERM or SIGINT. SIGHUP reads `file` again.
pub async fn serve(file: &Path, config: Config, options: Options) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut hang_up = signal(SignalKind::hangup())?;
    // A part on another host may start long before its broker, and must not hold up that host's boot.
    let mut manager = Manager { awaits_broker: options.parts.is_none(), ..Manager::default() };
    let web = config.web.clone();
    let gateway = Gateway::start(config, options).await?;
    if let Some(address) = gateway.broker_address() {
        log::info!("the MQTT broker listens on {address}");
    }
    if let Some(address) = gateway.web_address() {
        log::info!("the web page is at {}", web.url(address));
    }
    let mut health = gateway.health();
    let watchdog = sd_notify::watchdog_enabled();
    let mut beat = tokio::time::interval(watchdog.map_or(BEAT, |limit| (limit / 4).clamp(BEAT / 100, BEAT)));
    beat.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
            () = gateway.failed() => break,
            _ = hang_up.recv() => {
                manager.reloading();
                // The gateway logs a refusal and raises the alarm.
                let _ = gateway.reload(load_aside(file).await).await;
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
        }
    }
    notify(&[NotifyState::Stopping, NotifyState::Status("stopping")]);
    gateway.stop().await?;
    log::info!("stopped");
    Ok(())
}

/// The broker shares this thread, and must not wait for a disk.
async fn load_aside(file: &Path) -> Result<Config, ConfigError> {
    let owned = file.to_owned();
    let loaded = tokio::task::spawn_blocking(move || Config::load(&owned)).await;
    loaded.unwrap_or_else(|panic| Err(ConfigError::of_file(file, None, panic)))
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

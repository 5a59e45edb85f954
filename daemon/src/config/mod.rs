//! The configuration file: reading it, checking it, and the nodes that it describes.

mod agents;
mod clashes;
mod connections;
mod fault;
mod home;
#[cfg(test)]
mod manual;
mod mqtt;
mod nodes;
mod simulated;
mod simulated_limits;
mod table;
mod tariff;
mod warnings;

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use mahas_agents::House;
use mahas_drivers::Meter;

use crate::client::Endpoint;
use agents::{Elsewhere, Wiring};
pub(crate) use connections::Connections;
pub use fault::ConfigError;
use fault::Source;
pub(crate) use fault::{FaultKind, suggestion};
pub(crate) use mqtt::{BrokerUrl, MqttSettings};
pub(crate) use nodes::Lineup;
pub(crate) use simulated::{Draft, Pace, Simulated};
use table::Table;

/// A thousand agents with schedules take half of this.
const MOST_BYTES: usize = 1024 * 1024;
/// Where the packaged service has its configuration, and where systemd then puts its state.
const SERVICE_CONFIG_DIR: &str = "/etc/mahas";
const SERVICE_STATE_DIR: &str = "/var/lib/mahas";

/// A configuration whose keys and values are sound. The files that it names are read when they are needed.
#[derive(Clone)]
pub struct Config {
    pub house: House,
    pub forecasts: mahas_forecast::Settings,
    /// That of notifications. The page is in its viewer's.
    pub language: mahas_web::Language,
    pub(crate) web: mahas_web::Settings,
    pub(crate) home_assistant: Option<mahas_home_assistant::Settings>,
    notify: mahas_notify::Settings,
    pub(crate) mqtt: MqttSettings,
    pub(crate) connections: Connections,
    pub(crate) meter: Option<Meter>,
    meter_elsewhere: Elsewhere,
    /// Whether the mains meter is also an agent's switch.
    meter_has_relay: bool,
    /// One for each of the house's agents, in the same order.
    wirings: Vec<Wiring>,
    /// `None` if the file leaves it to the default.
    pub(crate) named_state_dir: Option<PathBuf>,
    watch_only: bool,
    /// The first run's guide has yet to finish it, and a one-time code guards the page.
    pub(crate) is_draft: bool,
    /// What relative paths start from.
    pub(crate) base_dir: PathBuf,
    source: Arc<Source>,
}

impl Config {
    pub fn load(file: &Path) -> Result<Self, ConfigError> {
        Self::load_unchecked(file)?.checked()
    }

    fn load_unchecked(file: &Path) -> Result<Self, ConfigError> {
        let unreadable =
            |error: std::io::Error| ConfigError::of_file(file, None, format_args!("cannot be read: {error}"));
        let mut bytes = Vec::new();
        File::open(file)
            .and_then(|file| file.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(unreadable)?;
        refuse_huge(file, bytes.len())?;
        let text = std::str::from_utf8(&bytes).map_err(|error| {
            let line = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
            ConfigError::of_file(file, Some(line), "this is not UTF-8 text; save the file as UTF-8")
        })?;
        let whole_path = std::path::absolute(file).map_err(unreadable)?;
        Self::read(file, text, whole_path.parent().unwrap_or(&whole_path))
    }

    /// Relative paths in `text` start from `base_dir`.
    pub fn parse(text: &str, base_dir: &Path) -> Result<Self, ConfigError> {
        Self::from_text(Path::new("the configuration"), text, base_dir, false)
    }

    /// Faults name `file`, which is not read.
    pub(crate) fn from_text(file: &Path, text: &str, base_dir: &Path, is_draft: bool) -> Result<Self, ConfigError> {
        refuse_huge(file, text.len())?;
        Self { is_draft, ..Self::read(file, text, base_dir)? }.checked()
    }

    pub(crate) fn text(&self) -> &str {
        &self.source.text
    }

    /// Whether it decides and explains, but switches nothing.
    pub(crate) fn is_watch_only(&self) -> bool {
        self.watch_only || self.is_draft
    }

    fn read(file: &Path, text: &str, base_dir: &Path) -> Result<Self, ConfigError> {
        let source = Arc::new(Source { file: file.to_owned(), text: text.trim_start_matches('\u{feff}').to_owned() });
        let mut root = Table::root(&source)?;
        let (home, mut grid, agents) = (root.section("home")?, root.section("grid")?, root.section("agents")?);
        let (mqtt, web, negotiation) = (root.section("mqtt")?, root.section("web")?, root.section("negotiation")?);
        let forecasts = root.split(&["tariff", "weather", "solar"]);
        let home_assistant = root.take("home_assistant")?;
        let connections = root.section("connections")?;
        let notify = root.section("notify")?;
        root.finish()?;

        let forecasts: mahas_forecast::Settings = forecasts.read()?;
        let currency = forecasts.national_tariff().map_or("EUR", |tariff| tariff.currency.as_str());
        let home::Checked { home, language, state_dir: named_state_dir, watch_only } =
            home::read(&home, currency, base_dir)?;
        let (meter, meter_elsewhere) = (grid.take::<Meter>("meter")?, Elsewhere::take(&mut grid)?);
        let meter_has_relay = grid.take("meter_has_relay")?.unwrap_or_default();
        let (grid, negotiation) = (grid.read()?, negotiation.read()?);
        let (agents, wirings) = agents::read(agents)?;
        let mut config = Self {
            house: House { home, negotiation, grid, metered: meter.is_some(), agents },
            forecasts,
            language,
            web: web.read()?,
            home_assistant,
            notify: notify.read()?,
            mqtt: mqtt.read()?,
            connections: connections::read(connections)?,
            meter,
            meter_elsewhere,
            meter_has_relay,
            wirings,
            named_state_dir,
            watch_only,
            is_draft: false,
            base_dir: base_dir.to_owned(),
            source: source.clone(),
        };
        if let Some(peak) = &mut config.house.grid.peak {
            peak.holidays = config.forecasts.holidays();
        }
        config.lend_logins()?;
        config.forecasts.relative_to(base_dir);
        config.mqtt.relative_to(base_dir);
        config.load_device_files()?;
        Ok(config)
    }

    fn checked(self) -> Result<Self, ConfigError> {
        self.check().map(|()| self)
    }

    fn check(&self) -> Result<(), ConfigError> {
        let meter = self.meter.iter().try_for_each(Meter::check);
        meter.map_err(|fault| self.fault_under(&["grid", "meter"], &fault.path, fault.problem))?;
        if self.meter_elsewhere.agent || self.meter_elsewhere.driver && self.meter.is_none() {
            return Err(self.fault(&["grid", "elsewhere"], "only the driver of a meter can run elsewhere"));
        }
        self.check_wirings()?;
        self.check_connections()?;
        self.house.check().map_err(|fault| self.fault_under(&[], &fault.path, fault.problem))?;
        self.forecasts.check(&self.house.home).map_err(|fault| self.fault_under(&[], &fault.path, fault.problem))?;
        self.check_tariff()?;
        if !self.is_draft {
            self.web.check().map_err(|problem| self.fault(&["web"], problem))?;
        }
        let bridge = self.home_assistant.iter().try_for_each(mahas_home_assistant::Settings::check);
        bridge.map_err(|problem| self.fault(&["home_assistant", "discovery_prefix"], problem))?;
        self.mqtt.check().map_err(|(key, problem)| self.fault(&["mqtt", key], problem))?;
        self.check_clashes()
    }

    /// Finds what would stop `run`, short of a busy port: reads the passwords and certificates that the file names.
    pub(crate) fn check_files(&self) -> Result<(), ConfigError> {
        self.broker().iter().try_for_each(|broker| broker.check()).map_err(|error| self.broker_fault(&error))?;
        if self.mqtt.url.is_some() {
            self.endpoint()?;
        }
        self.loaded_connections()?;
        self.delivery()?;
        self.web.check_tls(&self.base_dir).map_err(|problem| self.fault(&["web", "tls"], problem))?;
        self.web.check_files(&self.base_dir).map_err(|problem| self.fault(&["web", "password_file"], problem))
    }

    pub(crate) fn state_dir(&self) -> Result<PathBuf, ConfigError> {
        let dir = self.named_state_dir.clone().or_else(home::usual_state_dir);
        dir.ok_or_else(|| self.fault(&["home"], "state_dir is needed, since this user has no home folder"))
    }

    /// For a command that reads the daemon's state. Under sudo, the default would be root's folder, not the service's.
    pub(crate) fn daemons_state_dir(&self) -> Result<PathBuf, ConfigError> {
        let is_services = self.named_state_dir.is_none() && self.base_dir == Path::new(SERVICE_CONFIG_DIR);
        if is_services { Ok(SERVICE_STATE_DIR.into()) } else { self.state_dir() }
    }

    /// The broker, for a process that does not embed it. The login is `[mqtt] username`, or else that of an owner
    /// whose password the file gives.
    pub(crate) fn endpoint(&self) -> Result<Endpoint, ConfigError> {
        self.mqtt.endpoint().map_err(|(key, problem)| self.fault(&["mqtt", key], problem))
    }

    /// `None` if the owner's broker is used.
    pub(crate) fn broker(&self) -> Option<mahas_broker::Config> {
        let of_agents = self.wirings.iter().flat_map(|wiring| wiring.devices.command_filters());
        self.mqtt.embedded(of_agents.chain(self.meter.iter().flat_map(Meter::command_filters)).collect())
    }

    /// The most time between two requests of a healthy resource agent. A round waits for a silent agent, however
    /// short the checking period.
    pub(crate) fn request_gap(&self) -> Duration {
        let rules = &self.house.negotiation;
        Duration::from_secs_f64(rules.checking_period_s).max(Duration::from_millis(rules.answer_ms))
    }

    /// The keys that differ and that a running gateway cannot change.
    pub(crate) fn fixed_differences(&self, other: &Self) -> Vec<&'static str> {
        let keys = [
            ("home.state_dir", self.named_state_dir != other.named_state_dir),
            ("web.listen", self.web.listen != other.web.listen),
        ];
        let differing = keys.into_iter().filter(|&(_, differs)| differs).map(|(key, _)| key);
        differing.chain(self.mqtt.fixed_differences(&other.mqtt)).collect()
    }

    /// A fault of the key at `path`, with its line.
    pub(crate) fn fault(&self, path: &[&str], cause: impl Display) -> ConfigError {
        self.source.at(path, cause)
    }

    fn fault_under(&self, table: &[&str], path: &[String], cause: impl Display) -> ConfigError {
        self.fault(&table.iter().copied().chain(path.iter().map(String::as_str)).collect::<Vec<_>>(), cause)
    }

    pub(crate) fn broker_fault(&self, error: &mahas_broker::Error) -> ConfigError {
        use mahas_broker::Error::{Bind, OpenToNetwork, Tls, User};
        let tls = self.mqtt.tls.as_ref();
        match error {
            User { name, key, problem } => self.fault(&["mqtt", "users", name, key], problem),
            Bind { address, .. } | OpenToNetwork(address) if tls.is_some_and(|tls| tls.listen == *address) => {
                self.fault(&["mqtt", "tls", "listen"], error)
            }
            Bind { cause, .. } if cause.kind() == std::io::ErrorKind::AddrInUse => self
                .fault(
                    &["mqtt", "listen"],
                    format_args!("{error}; another mahas or broker has that port: stop it, or use it through `url`"),
                )
                .of_kind(FaultKind::PortBusy),
            Bind { .. } | OpenToNetwork(_) => self.fault(&["mqtt", "listen"], error),
            Tls { path, .. } if tls.is_some_and(|tls| tls.key_file == *path) => {
                self.fault(&["mqtt", "tls", "key_file"], error)
            }
            Tls { .. } => self.fault(&["mqtt", "tls", "cert_file"], error),
            _ => self.fault(&["mqtt"], error),
        }
    }
}

/// Where the file is unless `--config` says otherwise.
pub(crate) fn usual_path() -> PathBuf {
    let is_services = Path::new(SERVICE_CONFIG_DIR).exists() || rustix::process::geteuid().is_root();
    let users = home::users_dir("XDG_CONFIG_HOME", ".config").filter(|_| !is_services);
    users.unwrap_or(SERVICE_CONFIG_DIR.into()).join("mahas.toml")
}

fn refuse_huge(file: &Path, bytes: usize) -> Result<(), ConfigError> {
    if bytes > MOST_BYTES { Err(ConfigError::of_file(file, None, "the file is over 1 MiB")) } else { Ok(()) }
}

#[cfg(test)]
mod tests;

//! Gets to a broker: one that is running, or else the embedded one for the time being.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use mahas_broker::{Access, Broker, Role, User};
use rumqttc::{AsyncClient, ConnectionError};
use tokio::runtime::Runtime;

use super::{own_address, secrets};
use crate::client::Endpoint;
use crate::config::MqttSettings;
use crate::{Config, commands};

/// The login that every device shares until it has its own.
pub const SETUP_LOGIN: &str = "setup";
const USUAL_PORT: u16 = 1883;

#[derive(clap::Args)]
#[command(next_help_heading = "Broker (by default the one on this machine or, if there is none, the embedded one)")]
pub struct BrokerArgs {
    /// Use your own broker, as in mqtt://192.168.1.5
    #[arg(long, conflicts_with = "listen")]
    url: Option<String>,
    /// The login there. Its password is asked for, unless --password-file gives it
    #[arg(long, conflicts_with = "listen")]
    username: Option<String>,
    /// A file with the password on one line
    #[arg(long, value_name = "FILE", requires = "username")]
    password_file: Option<PathBuf>,
    /// The certificate authority of an mqtts:// broker
    #[arg(long, value_name = "FILE", requires = "url")]
    ca_file: Option<PathBuf>,
    /// Run the embedded broker here, as in 0.0.0.0:1883
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<SocketAddr>,
}

pub struct Reached {
    pub endpoint: Endpoint,
    /// `None` if the broker is somebody else's.
    pub own: Option<OwnBroker>,
    pub ca_file: Option<PathBuf>,
}

/// The embedded broker, until this is dropped.
pub struct OwnBroker {
    pub address: SocketAddr,
    pub users: BTreeMap<String, User>,
    broker: Broker,
    runtime: Runtime,
}

impl Drop for OwnBroker {
    fn drop(&mut self) {
        self.runtime.block_on(self.broker.shutdown());
    }
}

/// How others on the network find what listens at `address`.
pub fn host_of(address: SocketAddr) -> String {
    if !address.ip().is_unspecified() {
        return address.ip().to_string();
    }
    own_address::find().map_or_else(|| "THIS-MACHINE'S-ADDRESS".to_owned(), |own| own.to_string())
}

impl OwnBroker {
    /// Tells the owner how to let devices in.
    fn invitation(&self) -> String {
        let place = format!("server {}, port {}", host_of(self.address), self.address.port());
        match self.users.get(SETUP_LOGIN).and_then(|user| user.password.as_ref()) {
            Some(password) => format!(
                "The embedded broker is up. In each device's MQTT settings, enter:\n  {place}, user {SETUP_LOGIN}, \
                 password {}",
                password.expose()
            ),
            None => format!("The embedded broker is up, with the logins of the configuration: {place}"),
        }
    }
}

impl Reached {
    pub fn running(endpoint: Endpoint) -> Self {
        Self { endpoint, own: None, ca_file: None }
    }

    pub fn introduction(&self) -> String {
        self.own.as_ref().map_or_else(|| format!("Using the broker at {}.", self.endpoint), OwnBroker::invitation)
    }

    /// It has a thread of its own, and so goes on while the owner is being asked questions.
    pub fn embed(config: mahas_broker::Config) -> anyhow::Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let users = config.access.users.clone();
        let broker = runtime.block_on(Broker::start(config))?;
        let own = broker.own_login();
        let login = Some((own.username.clone(), own.password.expose().to_owned()));
        let endpoint = Endpoint { login, max_packet_bytes: own.max_packet_bytes, ..own.address.into() };
        let address = broker.address().unwrap_or(own.address);
        Ok(Self { endpoint, own: Some(OwnBroker { address, users, broker, runtime }), ca_file: None })
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Answer {
    Welcome,
    /// Nothing listens there.
    Absent,
    LoginRefused,
    Trouble(String),
}

/// [`try_login`], for a command that has no runtime.
pub fn knock(endpoint: &Endpoint) -> anyhow::Result<Answer> {
    crate::cli::block_on(async { Ok(try_login(endpoint).await) })
}

/// Tries once.
pub async fn try_login(endpoint: &Endpoint) -> Answer {
    use rumqttc::ConnectReturnCode::{BadUserNamePassword, NotAuthorized};
    let options = endpoint.mqtt_options(&format!("mahas-knock-{:08x}", fastrand::u32(..)));
    let (client, mut events) = AsyncClient::new(options, 1);
    match events.poll().await {
        Ok(_) => {
            if client.try_disconnect().is_ok() {
                let _ = events.poll().await;
            }
            Answer::Welcome
        }
        Err(ConnectionError::Io(error)) if error.kind() == io::ErrorKind::ConnectionRefused => Answer::Absent,
        Err(ConnectionError::ConnectionRefused(BadUserNamePassword | NotAuthorized)) => Answer::LoginRefused,
        Err(error) => Answer::Trouble(error.to_string()),
    }
}

/// Holds the password of the set-up login between `discover` and `init`, so that devices need it typed only once.
pub fn setup_password_file(config: &Path) -> PathBuf {
    config.with_added_extension("setup-password")
}

impl BrokerArgs {
    /// `config` is what the file at `path` says now, if there is one.
    pub fn reach(&self, path: &Path, config: Option<&Config>) -> anyhow::Result<Reached> {
        if let Some(address) = self.listen {
            return embed_for_setup(address, path, config);
        }
        let flagged = self.url.is_some() || self.username.is_some();
        let (endpoint, ca_file) = match config.filter(|_| !flagged) {
            Some(config) => (config.endpoint()?, config.mqtt.ca_file.clone()),
            None => (self.endpoint()?, self.ca_file.as_deref().map(std::path::absolute).transpose()?),
        };
        let may_embed = !flagged && config.is_none_or(|config| config.mqtt.url.is_none());
        match knock(&endpoint)? {
            Answer::Welcome => Ok(Reached { ca_file, ..Reached::running(endpoint) }),
            Answer::Absent if may_embed => {
                // A file without logins lets no device in, so its address is of no use for finding any.
                let configured =
                    config.filter(|config| !config.mqtt.users.is_empty()).and_then(|config| config.mqtt.listen);
                embed_for_setup(configured.unwrap_or((Ipv4Addr::UNSPECIFIED, endpoint.port).into()), path, config)
            }
            Answer::Absent => bail!("no broker listens at {endpoint}; start it, or use the embedded one with --listen"),
            Answer::LoginRefused if self.username.is_some() => {
                bail!("the broker at {endpoint} refuses this user name or password")
            }
            Answer::LoginRefused => bail!("the broker at {endpoint} refuses the login; give one with --username"),
            Answer::Trouble(cause) => bail!("cannot reach the broker at {endpoint}: {cause}"),
        }
    }

    fn endpoint(&self) -> anyhow::Result<Endpoint> {
        let url = self.url.clone().unwrap_or_else(|| format!("mqtt://127.0.0.1:{USUAL_PORT}"));
        let asks = self.username.is_some() && self.password_file.is_none() && io::stdin().is_terminal();
        let settings = MqttSettings {
            url: Some(url.try_into().map_err(anyhow::Error::msg).context("--url")?),
            username: self.username.clone(),
            password: asks.then(|| commands::passwd::ask("The broker's password: ")).transpose()?.map(Into::into),
            password_file: self.password_file.clone(),
            ca_file: self.ca_file.clone(),
            ..MqttSettings::default()
        };
        let endpoint = settings.check_login().and_then(|()| settings.endpoint());
        endpoint.map_err(|(key, problem)| anyhow::anyhow!("--{}: {problem}", key.replace('_', "-")))
    }
}

/// With the configuration's logins, and one more for devices that have none yet.
fn embed_for_setup(address: SocketAddr, path: &Path, config: Option<&Config>) -> anyhow::Result<Reached> {
    let mut users = config.map(|config| config.mqtt.users.clone()).unwrap_or_default();
    if !users.contains_key(SETUP_LOGIN) {
        let file = setup_password_file(path);
        let kept =
            std::fs::read_to_string(&file).ok().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
        let password = kept.map_or_else(secrets::new_password, Ok)?;
        secrets::write_private(&file, format!("{password}\n").as_bytes())?;
        users.insert(SETUP_LOGIN.to_owned(), user(password, Role::Device));
    }
    let access = Access { users, command_filters: Vec::new() };
    Reached::embed(mahas_broker::Config { listen: Some(address), access, ..mahas_broker::Config::default() })
}

pub fn user(password: String, role: Role) -> User {
    User { password: Some(password.into()), password_file: None, password_hash: None, role, topics: None, ids: None }
}

//! What the daemon tells the broker, and what can be wrong with it.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::logins::Logins;
use crate::{Limits, Retained, Secret, tls};

#[derive(Clone, Debug, Default)]
pub struct Config {
    /// The plain listener. Port 0 takes a free port.
    pub listen: Option<SocketAddr>,
    pub tls: Option<Tls>,
    pub access: Access,
    pub limits: Limits,
    /// The retained messages to start with.
    pub retained: Vec<Retained>,
}

/// # `[mqtt.tls]`
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "BrokerTls")]
pub struct Tls {
    /// An address for TLS, beside the plain one.
    pub listen: SocketAddr,
    /// PEM: the server's certificate, then any intermediates.
    pub cert_file: PathBuf,
    /// PEM, not encrypted.
    pub key_file: PathBuf,
}

/// Who may do what. [`crate::Broker::reload`] replaces it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Access {
    /// With no users, anyone is an owner, and only loopback can be bound.
    pub users: BTreeMap<String, User>,
    /// The topic filters on which the configured devices take commands. No `device` login may publish there.
    pub command_filters: Vec<String>,
}

/// # `[mqtt.users.NAME]`
///
/// A login of the embedded broker, with exactly one of the three password keys.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "BrokerUser")]
pub struct User {
    /// As it is typed.
    #[schemars(with = "Option<String>")]
    pub password: Option<Secret>,
    /// A file that holds it.
    pub password_file: Option<PathBuf>,
    /// What `mahas passwd` prints.
    #[schemars(with = "Option<String>")]
    pub password_hash: Option<Secret>,
    /// What it may publish and receive.
    pub role: Role,
    /// If given, the login publishes only where both its role and one of these filters allow.
    pub topics: Option<Vec<String>>,
    /// Whom an agent or driver speaks for. The default is the login's name.
    pub ids: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "BrokerRole")]
pub enum Role {
    Device,
    Agent,
    Driver,
    Owner,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot listen on {address}: {cause}")]
    Bind { address: SocketAddr, cause: io::Error },
    #[error(
        "listening on {0} would let anyone on the network switch the house: add [mqtt.users.NAME], or listen on 127.0.0.1"
    )]
    OpenToNetwork(SocketAddr),
    /// `key` is the key of `[mqtt.users.NAME]` that is at fault.
    #[error("MQTT user {name:?}: {problem}")]
    User { name: String, key: &'static str, problem: String },
    #[error("the command topic {0:?} is not a valid MQTT filter")]
    CommandFilter(String),
    #[error("TLS file {}: {problem}", path.display())]
    Tls { path: PathBuf, problem: String },
    #[error("the MQTT router has stopped")]
    RouterStopped,
}

impl Config {
    /// Finds every fault that starting would, short of binding. Reads the password and TLS files.
    pub fn check(&self) -> Result<(), Error> {
        Logins::load(&self.access, self.network_address())?;
        self.tls.as_ref().map(tls::acceptor).transpose()?;
        Ok(())
    }

    /// An address that other machines can reach, if there is one.
    pub(crate) fn network_address(&self) -> Option<SocketAddr> {
        let mut addresses = self.listen.into_iter().chain(self.tls.as_ref().map(|tls| tls.listen));
        addresses.find(|address| !address.ip().to_canonical().is_loopback())
    }
}

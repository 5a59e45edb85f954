//! The `[mqtt]` table: the embedded broker, or the way to the owner's.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use mahas_broker::{Access, Limits, Role, Secret, Tls, User};
use mahas_transports::secret;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::{ClientConfig, RootCertStore, crypto};

use crate::client::Endpoint;

/// A key of the table, and what is wrong with it.
pub type Flaw = (&'static str, String);

/// # `[mqtt]`
///
/// Without `url`, mahas is the broker. With it, `listen`, `users`, `tls` and `limits` are refused.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Mqtt")]
pub struct MqttSettings {
    /// Any but loopback needs users. Default: `127.0.0.1:1883`.
    pub listen: Option<SocketAddr>,
    /// TLS for the embedded broker.
    pub tls: Option<Tls>,
    /// Its logins, by name. With none it is anonymous.
    pub users: BTreeMap<String, User>,
    /// Overrides of its limits, whose keys `broker-config/defaults.toml` explains.
    pub limits: Limits,
    /// Your own broker: `mqtt://HOST[:1883]` or `mqtts://HOST[:8883]`.
    pub url: Option<BrokerUrl>,
    /// The login there, or that of commands such as `mahas agent`. Default: the first owner whose password is not
    /// hashed.
    pub username: Option<String>,
    /// For that login.
    #[schemars(with = "Option<String>")]
    pub password: Option<Secret>,
    /// A file that holds it.
    pub password_file: Option<PathBuf>,
    /// PEM: the only authorities trusted for `mqtts://`. Default: the system's.
    pub ca_file: Option<PathBuf>,
    /// A cut link to your broker is noticed within twice this. Default: 10.
    pub keep_alive_s: Option<NonZeroU16>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct BrokerUrl {
    host: String,
    port: u16,
    secure: bool,
}

impl TryFrom<String> for BrokerUrl {
    type Error = &'static str;

    /// The errors never quote the text, which may hold a password.
    fn try_from(text: String) -> Result<Self, Self::Error> {
        const FORM: &str = "expected mqtt://HOST[:PORT] or mqtts://HOST[:PORT]";
        if text.contains('@') {
            return Err("give the login as username and password, not in the URL");
        }
        let url = url::Url::parse(&text).map_err(|_| FORM)?;
        let (secure, usual_port) = match url.scheme() {
            "mqtt" => (false, 1883),
            "mqtts" => (true, 8883),
            _ => return Err(FORM),
        };
        let is_bare = matches!(url.path(), "" | "/") && url.query().is_none() && url.fragment().is_none();
        let host = url.host_str().filter(|_| is_bare && url.port() != Some(0)).ok_or(FORM)?;
        Ok(Self { host: host.to_owned(), port: url.port().unwrap_or(usual_port), secure })
    }
}

impl MqttSettings {
    pub(super) fn relative_to(&mut self, dir: &Path) {
        let tls = self.tls.iter_mut().flat_map(|tls| [&mut tls.cert_file, &mut tls.key_file]);
        let users = self.users.values_mut().flat_map(|user| &mut user.password_file);
        for path in tls.chain(users).chain(&mut self.password_file).chain(&mut self.ca_file) {
            *path = dir.join(&path);
        }
    }

    /// Whether the keys go together. Reads no file.
    pub(super) fn check(&self) -> Result<(), Flaw> {
        let embedded = [
            ("listen", self.listen.is_some()),
            ("tls", self.tls.is_some()),
            ("users", !self.users.is_empty()),
            ("limits", self.limits != Limits::default()),
        ];
        if let Some((key, _)) = embedded.into_iter().find(|&(_, given)| given && self.url.is_some()) {
            return Err((key, "this is for the embedded broker, but url names another; give one or the other".into()));
        }
        self.check_login()
    }

    pub(crate) fn check_login(&self) -> Result<(), Flaw> {
        let has_password = self.password.is_some() || self.password_file.is_some();
        if self.password.is_some() && self.password_file.is_some() {
            Err(("password_file", "give password or password_file, not both".into()))
        } else if has_password && self.username.as_ref().is_none_or(String::is_empty) {
            Err(("username", "a password needs a username".into()))
        } else if self.ca_file.is_some() && !self.url.as_ref().is_some_and(|url| url.secure) {
            Err(("ca_file", "this has no effect unless url starts with mqtts://".into()))
        } else {
            Ok(())
        }
    }

    pub(crate) fn plain_address(&self) -> SocketAddr {
        self.listen.unwrap_or((Ipv4Addr::LOCALHOST, 1883).into())
    }

    /// `None` if the owner's broker is used.
    pub(super) fn embedded(&self, command_filters: Vec<String>) -> Option<mahas_broker::Config> {
        self.url.is_none().then(|| mahas_broker::Config {
            listen: Some(self.plain_address()),
            tls: self.tls.clone(),
            access: Access { users: self.users.clone(), command_filters },
            limits: self.limits.clone(),
            retained: Vec::new(),
        })
    }

    /// The broker, as a process other than the one that embeds it gets there. Reads the files that this takes.
    pub(crate) fn endpoint(&self) -> Result<Endpoint, Flaw> {
        let mut endpoint = match &self.url {
            Some(url) => Endpoint::new(&url.host, url.port),
            None => self.plain_address().into(),
        };
        if self.url.as_ref().is_some_and(|url| url.secure) {
            endpoint.tls = Some(trust(self.ca_file.as_deref()).map_err(|problem| ("ca_file", problem))?);
        }
        endpoint.keep_alive = self.keep_alive_s.map_or(Endpoint::KEEP_ALIVE, |s| Duration::from_secs(s.get().into()));
        endpoint.login = self.login()?;
        Ok(endpoint)
    }

    /// Without a `username`, that of an owner whose password the file gives.
    fn login(&self) -> Result<Option<(String, String)>, Flaw> {
        let mut owners = self.users.iter().filter(|(_, user)| user.role == Role::Owner && user.password_hash.is_none());
        let (name, password, file, key) = match (&self.username, owners.next()) {
            (Some(name), _) => (name, &self.password, &self.password_file, "password_file"),
            (None, Some((name, owner))) => (name, &owner.password, &owner.password_file, "users"),
            (None, None) => return Ok(None),
        };
        let password = match (password, file) {
            (Some(password), _) => password.expose().to_owned(),
            (None, Some(file)) => secret::read(file).map_err(|cause| (key, format!("the password_file: {cause}")))?,
            (None, None) => String::new(),
        };
        Ok(Some((name.clone(), password)))
    }

    /// The keys that differ and that a running gateway cannot change.
    pub(crate) fn fixed_differences(&self, other: &Self) -> Vec<&'static str> {
        let keys = [
            ("mqtt.listen", self.plain_address() != other.plain_address()),
            ("mqtt.tls", self.tls != other.tls),
            ("mqtt.limits", self.limits != other.limits),
            ("mqtt.url", self.url != other.url),
            ("mqtt.username", self.username != other.username),
            ("mqtt.password", self.password != other.password),
            ("mqtt.password_file", self.password_file != other.password_file),
            ("mqtt.ca_file", self.ca_file != other.ca_file),
            ("mqtt.keep_alive_s", self.keep_alive_s != other.keep_alive_s),
        ];
        keys.into_iter().filter(|&(_, differs)| differs).map(|(key, _)| key).collect()
    }
}

/// Trusts the certificates in `ca_file` alone or, without one, those of the system.
fn trust(ca_file: Option<&Path>) -> Result<Arc<ClientConfig>, String> {
    let certificates = match ca_file {
        Some(file) => CertificateDer::pem_file_iter(file)
            .and_then(Iterator::collect)
            .map_err(|error| format!("{}: {error}", file.display()))?,
        None => rustls_native_certs::load_native_certs().certs,
    };
    let mut roots = RootCertStore::empty();
    if let (0, _) = roots.add_parsable_certificates(certificates) {
        return Err(match ca_file {
            Some(file) => format!("{} holds no PEM certificate", file.display()),
            None => "this system trusts no certificate authority, so the broker's must be given".into(),
        });
    }
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with just a C compiler")]
    let builder = ClientConfig::builder_with_provider(Arc::new(crypto::ring::default_provider()));
    let builder = builder.with_safe_default_protocol_versions().map_err(|error| error.to_string())?;
    Ok(Arc::new(builder.with_root_certificates(roots).with_no_client_auth()))
}

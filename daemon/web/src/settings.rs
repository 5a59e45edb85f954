use std::fmt;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::guard::Rules;
use crate::login::{Credentials, USUAL_USERNAME};
use crate::tls::Tls;

/// # `[web]`
#[derive(Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Web")]
pub struct Settings {
    /// The address and port of the page. Default: `127.0.0.1:8410`.
    pub listen: SocketAddr,
    /// For the login. Default: `owner`.
    username: String,
    /// For the login. Required if `listen` is beyond loopback or `hosts` is set, unless `ingress_from` is.
    password: Option<String>,
    /// A file that holds the password, in place of `password`.
    password_file: Option<PathBuf>,
    /// The names under which the page is reached, beside `localhost` and IP addresses.
    hosts: Vec<String>,
    /// The address of Home Assistant's Supervisor, which needs no login. Without a password, no other is let in.
    ingress_from: Option<IpAddr>,
    /// Serves the page over HTTPS.
    tls: Option<Tls>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 8410).into(),
            username: USUAL_USERNAME.into(),
            password: None,
            password_file: None,
            hosts: Vec::new(),
            ingress_from: None,
            tls: None,
        }
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings").field("listen", &self.listen).field("hosts", &self.hosts).finish_non_exhaustive()
    }
}

impl Settings {
    pub fn check(&self) -> Result<(), String> {
        self.check_at(self.listen)
    }

    pub(crate) fn check_at(&self, listen: SocketAddr) -> Result<(), String> {
        let is_guarded = self.password.is_some() || self.password_file.is_some() || self.ingress_from.is_some();
        let is_name =
            |host: &str| !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        if self.password.is_some() && self.password_file.is_some() {
            Err("give password or password_file, not both".into())
        } else if self.password.as_deref() == Some("") {
            Err("the password is empty".into())
        } else if self.username.is_empty() || self.username.contains(':') {
            Err("username cannot be empty or hold a colon".into())
        } else if let Some(host) = self.hosts.iter().find(|host| !is_name(host)) {
            Err(format!("{host:?} is not a bare host name such as \"mahas.local\": leave out scheme, port and path"))
        } else if !is_guarded && !listen.ip().is_loopback() {
            Err(format!("listening on {listen} lets others steer the house, so it needs a password"))
        } else if !is_guarded && !self.hosts.is_empty() {
            Err("hosts lets others reach the page through a proxy, so it needs a password".into())
        } else {
            Ok(())
        }
    }

    /// Reads the password's file, if there is one.
    pub fn check_files(&self, base_dir: &Path) -> Result<(), String> {
        self.credentials(base_dir).map(drop)
    }

    /// Reads the certificate and its key, if there are any.
    pub fn check_tls(&self, base_dir: &Path) -> Result<(), String> {
        self.tls.iter().try_for_each(|tls| tls.acceptor(base_dir).map(drop))
    }

    /// The page's address when it is served at `address`.
    pub fn url(&self, address: SocketAddr) -> String {
        format!("{}://{address}/", if self.tls.is_some() { "https" } else { "http" })
    }

    pub(crate) fn rules(&self, base_dir: &Path) -> Result<Rules, String> {
        Ok(Rules {
            hosts: self.hosts.clone(),
            credentials: self.credentials(base_dir)?,
            ingress_from: self.ingress_from,
            tls: self.tls.as_ref().map(|tls| tls.acceptor(base_dir)).transpose()?,
        })
    }

    fn credentials(&self, base_dir: &Path) -> Result<Option<Credentials>, String> {
        let password = match &self.password_file {
            Some(file) => Some(read_password(&base_dir.join(file))?),
            None => self.password.clone(),
        };
        Ok(password.map(|password| Credentials::Password { username: self.username.clone(), password }))
    }
}

/// The path is not shown, in case the password itself was written in its place.
fn read_password(path: &Path) -> Result<String, String> {
    let text = std::fs::read_to_string(path).map_err(|error| format!("cannot read the password_file: {error}"))?;
    match text.trim_start_matches('\u{feff}').trim() {
        "" => Err("the password_file holds no password".into()),
        password => Ok(password.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(text: &str) -> Settings {
        toml::from_str(text).unwrap()
    }

    #[test]
    fn beyond_loopback_a_password_is_required() {
        assert_eq!(settings("").check(), Ok(()));
        assert_eq!(settings("listen = '[::1]:80'").check(), Ok(()));
        for open in ["listen = '0.0.0.0:8410'", "listen = '[::]:8410'", "hosts = ['home.example']"] {
            assert!(settings(open).check().unwrap_err().contains("needs a password"));
            assert!(settings(&format!("{open}\npassword = ''")).check().is_err());
            assert_eq!(settings(&format!("{open}\npassword = 'x'")).check(), Ok(()));
        }
    }

    #[test]
    fn a_password_file_may_end_in_a_newline_but_not_be_empty() {
        let dir = tempfile::tempdir().unwrap();
        let from_file = settings("password_file = 'secret'");
        std::fs::write(dir.path().join("secret"), "\u{feff}open sesame\r\n").unwrap();
        assert!(from_file.credentials(dir.path()) == settings("password = 'open sesame'").credentials(dir.path()));
        std::fs::write(dir.path().join("secret"), "\n").unwrap();
        assert!(from_file.credentials(dir.path()).is_err());
    }

    #[test]
    fn the_password_is_never_printed() {
        assert!(!format!("{:?}", settings("password = 'sesame'")).contains("sesame"));
        let misplaced = settings("password_file = 'sesame'").credentials(Path::new("/nowhere"));
        assert!(misplaced.is_err_and(|problem| !problem.contains("sesame")));
    }
}

//! The page's certificate and key.

use std::path::{Path, PathBuf};

use mahas_broker::{TlsFault, tls_acceptor};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_rustls::TlsAcceptor;

/// # `[web.tls]`
#[derive(Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "WebTls")]
pub(crate) struct Tls {
    /// PEM: the page's certificate, then any intermediates.
    cert_file: PathBuf,
    /// PEM: its private key, not encrypted.
    key_file: PathBuf,
}

impl Tls {
    pub fn acceptor(&self, base_dir: &Path) -> Result<TlsAcceptor, String> {
        let (cert_file, key_file) = (base_dir.join(&self.cert_file), base_dir.join(&self.key_file));
        tls_acceptor(&cert_file, &key_file).map_err(|fault| match fault {
            TlsFault::Unreadable { path, cause } => format!("cannot read {}: {cause}", path.display()),
            TlsFault::NotPem { path, wanted } => format!("{} holds no {wanted} in PEM form", path.display()),
            TlsFault::Mismatch(error) => {
                format!("{} does not go with {}: {error}", key_file.display(), cert_file.display())
            }
        })
    }
}

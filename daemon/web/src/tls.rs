//! The page's certificate and key.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::{self, PemObject};
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ServerConfig, crypto};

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
        let chain = CertificateDer::pem_file_iter(&cert_file)
            .and_then(Iterator::collect::<Result<Vec<_>, _>>)
            .and_then(|chain| if chain.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(chain) })
            .map_err(unreadable(&cert_file, "certificate"))?;
        let key = PrivateKeyDer::from_pem_file(&key_file).map_err(unreadable(&key_file, "unencrypted private key"))?;
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with just a C compiler")]
        let provider = Arc::new(crypto::ring::default_provider());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(|error| format!("{} does not go with {}: {error}", key_file.display(), cert_file.display()))?;
        Ok(Arc::new(config).into())
    }
}

fn unreadable(path: &Path, wanted: &str) -> impl FnOnce(pem::Error) -> String {
    move |error| match error {
        pem::Error::Io(cause) => format!("cannot read {}: {cause}", path.display()),
        // The other errors quote the file, which may be a key.
        _ => format!("{} holds no {wanted} in PEM form", path.display()),
    }
}

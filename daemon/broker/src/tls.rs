//! A TLS listener's certificate and key.

use std::io;
use std::path::Path;
use std::sync::Arc;

use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::{self, PemObject};
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{self, ServerConfig, crypto};

use crate::{Error, Tls};

/// Why [`tls_acceptor`] failed. It never quotes a file, which may be a key.
#[derive(Debug)]
pub enum TlsFault<'a> {
    Unreadable {
        path: &'a Path,
        cause: io::Error,
    },
    NotPem {
        path: &'a Path,
        wanted: &'static str,
    },
    /// The key does not go with the certificate.
    Mismatch(rustls::Error),
}

/// Reads a certificate chain and its key. The dashboard's listener is made by this too.
pub fn tls_acceptor<'a>(cert_file: &'a Path, key_file: &'a Path) -> Result<TlsAcceptor, TlsFault<'a>> {
    let fault = |path, wanted| {
        move |error| match error {
            pem::Error::Io(cause) => TlsFault::Unreadable { path, cause },
            _ => TlsFault::NotPem { path, wanted },
        }
    };
    let chain = CertificateDer::pem_file_iter(cert_file)
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        .and_then(|chain| if chain.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(chain) })
        .map_err(fault(cert_file, "certificate"))?;
    let key = PrivateKeyDer::from_pem_file(key_file).map_err(fault(key_file, "unencrypted private key"))?;
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with just a C compiler")]
    let provider = Arc::new(crypto::ring::default_provider());
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
        .map_err(TlsFault::Mismatch)?;
    Ok(TlsAcceptor::from(Arc::new(config)))
}

pub(crate) fn acceptor(tls: &Tls) -> Result<TlsAcceptor, Error> {
    tls_acceptor(&tls.cert_file, &tls.key_file).map_err(|fault| {
        let (path, problem) = match fault {
            TlsFault::Unreadable { path, cause } => (path, cause.to_string()),
            TlsFault::NotPem { path, wanted } => (path, format!("holds no {wanted} in PEM form")),
            TlsFault::Mismatch(error) => {
                (&*tls.key_file, format!("cannot be used with the certificate {}: {error}", tls.cert_file.display()))
            }
        };
        Error::Tls { path: path.to_owned(), problem }
    })
}

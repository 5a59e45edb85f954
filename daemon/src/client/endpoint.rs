use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use rumqttc::tokio_rustls::rustls::ClientConfig;
use rumqttc::{MqttOptions, TlsConfiguration, Transport};

/// The largest packet that MQTT can carry. A client that refused less could be cut off for good by one retained
/// message, so it reads every packet and drops the oversized afterwards.
const MQTT_PACKET_LIMIT: usize = 268_435_460;

/// A broker, and how to log in there.
#[derive(Clone)]
pub struct Endpoint {
    pub host: String,
    pub port: u16,
    /// Name and password.
    pub login: Option<(String, String)>,
    pub tls: Option<Arc<ClientConfig>>,
    /// A cut connection is noticed within twice this time.
    pub keep_alive: Duration,
    /// Larger messages are dropped, in both directions.
    pub max_packet_bytes: usize,
}

impl Endpoint {
    pub(crate) const KEEP_ALIVE: Duration = Duration::from_secs(10);

    /// Without TLS or a login. An IPv6 address goes in brackets.
    pub fn new(host: impl Into<String>, port: u16) -> Self {
        let (keep_alive, max_packet_bytes) = (Self::KEEP_ALIVE, 8 * 1024 * 1024);
        Self { host: host.into(), port, login: None, tls: None, keep_alive, max_packet_bytes }
    }

    /// For a clean session.
    pub fn mqtt_options(&self, client_id: &str) -> MqttOptions {
        let mut options = MqttOptions::new(client_id, &self.host, self.port);
        options.set_keep_alive(self.keep_alive).set_max_packet_size(MQTT_PACKET_LIMIT, MQTT_PACKET_LIMIT);
        if let Some((name, password)) = &self.login {
            options.set_credentials(name, password);
        }
        if let Some(tls) = &self.tls {
            options.set_transport(Transport::Tls(TlsConfiguration::Rustls(tls.clone())));
        }
        options
    }
}

impl From<SocketAddr> for Endpoint {
    /// A listener on every interface is reached on loopback.
    fn from(address: SocketAddr) -> Self {
        let host = match address {
            SocketAddr::V4(v4) if v4.ip().is_unspecified() => "127.0.0.1".to_owned(),
            SocketAddr::V6(v6) if v6.ip().is_unspecified() => "[::1]".to_owned(),
            SocketAddr::V4(v4) => v4.ip().to_string(),
            SocketAddr::V6(v6) => format!("[{}]", v6.ip()),
        };
        Self::new(host, address.port())
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}:{}", if self.tls.is_some() { "mqtts" } else { "mqtt" }, self.host, self.port)
    }
}

//! Modbus TCP: one connection to a device or gateway, on which its units take turns.

mod line;
mod plan;
#[cfg(test)]
mod tests;

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use mahas_protocol::Invalid;
use schemars::JsonSchema;
use serde::Deserialize;

use self::line::Line;
use crate::{Port, Transport};

const USUAL_PORT: u16 = 502;
/// Slow data loggers answer in about a second.
const USUAL_TIMEOUT_MS: u64 = 2000;

/// # modbus
///
/// Modbus TCP, to a device or to a gateway and all its units, at up to 200 frames a second. Many inverters take only
/// one client, so name each address once. It has no login: keep it on your own network.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ModbusConnection")]
pub(crate) struct Settings {
    /// A name or an IP address. The port is 502 by default.
    address: String,
    /// For each answer: 100 to 5000. Default: 2000.
    timeout_ms: Option<u64>,
    /// Between an answer and the next request, up to 1000.
    #[serde(default)]
    pause_ms: u64,
}

impl Settings {
    fn host_and_port(&self) -> Option<(String, u16)> {
        let with_port =
            self.address.parse().or_else(|_| self.address.parse().map(|ip: IpAddr| (ip, USUAL_PORT).into()));
        let (host, port) = match (with_port, self.address.split_once(':')) {
            (Ok(address), _) => (SocketAddr::ip(&address).to_string(), SocketAddr::port(&address)),
            (Err(_), Some((host, port))) => (host.to_owned(), port.parse().ok()?),
            (Err(_), None) => (self.address.clone(), USUAL_PORT),
        };
        let is_plain = !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c));
        (is_plain && port != 0).then_some((host, port))
    }

    fn timeout(&self) -> Duration {
        Duration::from_millis(self.timeout_ms.unwrap_or(USUAL_TIMEOUT_MS))
    }
}

impl Transport for Settings {
    fn check(&self) -> Result<(), Invalid> {
        let problem = "the address is a host and a port, as in \"192.168.1.40:502\"";
        Invalid::unless(self.host_and_port().is_some(), "address", problem)?;
        let is_sensible = self.timeout_ms.is_none_or(|ms| (100..=5000).contains(&ms));
        Invalid::unless(is_sensible, "timeout_ms", "timeout_ms is from 100 to 5000")?;
        Invalid::unless(self.pause_ms <= 1000, "pause_ms", "pause_ms is at most 1000")
    }

    fn device_address(&self) -> Option<String> {
        self.host_and_port().map(|(host, port)| format!("{host}:{port}"))
    }

    async fn run(self, port: Port) {
        port.reconnecting(|| async { Line::open(&self, &port).await?.serve().await }).await;
    }
}

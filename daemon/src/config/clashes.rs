//! Faults that show only when two tables are read together.

use std::io::ErrorKind;
use std::net::{SocketAddr, TcpListener};

use mahas_protocol::device::Flow;

use super::{Config, ConfigError, FaultKind};

impl Config {
    pub(super) fn check_clashes(&self) -> Result<(), ConfigError> {
        self.check_ports()?;
        if let Some(id) = self.driver_elsewhere().filter(|_| self.is_watch_only()) {
            let cause = format_args!("the driver of {id} runs elsewhere, and would switch");
            return Err(self.fault(&["home", "watch_only"], cause));
        }
        self.check_mains_is_no_load()
    }

    /// Every address that `run` listens on, with its key.
    fn listeners(&self) -> Vec<(Vec<&str>, SocketAddr)> {
        let plain = self.mqtt.url.is_none().then(|| (vec!["mqtt", "listen"], self.mqtt.plain_address()));
        let tls = self.mqtt.tls.iter().map(|tls| (vec!["mqtt", "tls", "listen"], tls.listen));
        let chargers = self.connections.iter().filter_map(|(name, connection)| {
            Some((vec!["connections", name.as_str(), "listen"], connection.listen_address()?))
        });
        plain.into_iter().chain(tls).chain([(vec!["web", "listen"], self.web.listen)]).chain(chargers).collect()
    }

    /// Tries the addresses that the `running` configuration does not hold.
    pub(crate) fn check_ports_are_free(&self, running: &Self) -> Result<(), ConfigError> {
        let held = running.listeners();
        for (key, address) in self.listeners() {
            if held.iter().all(|(_, other)| !collide(address, *other)) {
                TcpListener::bind(address).map_err(|error| {
                    let kind =
                        if error.kind() == ErrorKind::AddrInUse { FaultKind::PortBusy } else { FaultKind::Other };
                    self.fault(&key, format_args!("cannot listen on {address}: {error}")).of_kind(kind)
                })?;
            }
        }
        Ok(())
    }

    fn check_ports(&self) -> Result<(), ConfigError> {
        let listeners = self.listeners();
        for (index, (key, address)) in listeners.iter().enumerate() {
            if let Some((other, _)) = listeners[..index].iter().find(|(_, other)| collide(*address, *other)) {
                // One of the two may be a default, which has no line.
                let (key, other) = if self.source.has(key) { (key, other) } else { (other, key) };
                let cause = format_args!("{} has port {} too; give each its own", other.join("."), address.port());
                return Err(self.fault(key, cause));
            }
        }
        Ok(())
    }

    fn check_mains_is_no_load(&self) -> Result<(), ConfigError> {
        let Some(meter) = &self.meter else { return Ok(()) };
        // An inverter may well report the mains beside its own panels and battery.
        for (agent, wiring) in self.agents().filter(|(agent, _)| agent.kind.equipment().flow == Flow::Load) {
            let Some(role) = meter.role_among(&wiring.devices, self.meter_has_relay) else { continue };
            let way_out = match role {
                "switch" => "; if it is a clamp meter with a relay of its own, say meter_has_relay = true",
                _ => "",
            };
            let cause = format_args!("this is the {role} of {}, so it cannot see the whole house{way_out}", agent.id);
            return Err(self.fault(&["grid", "meter"], cause));
        }
        Ok(())
    }
}

/// Port 0 lets the system choose. `[::]` takes IPv4's addresses too.
fn collide(one: SocketAddr, other: SocketAddr) -> bool {
    let covers = |wide: SocketAddr, narrow: SocketAddr| {
        wide.ip() == narrow.ip() || wide.ip().is_unspecified() && (wide.is_ipv6() || narrow.is_ipv4())
    };
    one.port() == other.port() && one.port() != 0 && (covers(one, other) || covers(other, one))
}

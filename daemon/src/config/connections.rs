//! The `[connections.X]` tables, and whether they suit the devices that name them.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use mahas_drivers::Need;
use mahas_transports::Connection;

use super::fault::{ConfigError, suggestion};
use super::table::Table;
use super::{Config, MOST_BYTES};

/// Each takes a thread.
const MOST_CONNECTIONS: usize = 200;
const LONGEST_NAME: usize = 64;

pub type Connections = BTreeMap<String, Connection>;

pub fn read(connections: Table<'_>) -> Result<Connections, ConfigError> {
    let tables = connections.into_sections()?;
    if let Some((_, extra)) = tables.get(MOST_CONNECTIONS) {
        return Err(extra.fault(format_args!("there can be at most {MOST_CONNECTIONS} connections")));
    }
    tables.into_iter().map(|(name, table)| read_one(&name, table).map(|connection| (name, connection))).collect()
}

fn read_one(name: &str, mut table: Table<'_>) -> Result<Connection, ConfigError> {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    if !is_plain || !(1..=LONGEST_NAME).contains(&name.len()) {
        return Err(table.fault(format_args!("a connection's name has up to {LONGEST_NAME} letters, digits, - and _")));
    }
    let kind: String = table.take("kind")?.ok_or_else(|| table.missing("kind"))?;
    if !Connection::KINDS.contains(&kind.as_str()) {
        let hint = suggestion("kind", &kind, Connection::KINDS);
        return Err(table.fault_at("kind", format_args!("unknown kind \"{kind:.80}\"{hint}")));
    }
    table.read_with(|keys| Connection::parse(&kind, keys))
}

/// A file that a device names, such as a register map.
fn read_file(dir: &Path, name: &str) -> Result<String, String> {
    let mut text = String::new();
    let reading =
        File::open(dir.join(name)).and_then(|file| file.take(MOST_BYTES as u64 + 1).read_to_string(&mut text));
    match reading.map_err(|error| error.to_string())? {
        0..=MOST_BYTES => Ok(text),
        _ => Err("the file is over 1 MiB".into()),
    }
}

impl Config {
    pub(super) fn load_device_files(&mut self) -> Result<(), ConfigError> {
        let dir = self.base_dir.clone();
        let read = |name: &str| read_file(&dir, name);
        let meter = self.meter.iter_mut().try_for_each(|meter| meter.load(&read));
        meter.map_err(|fault| self.fault_under(&["grid", "meter"], &fault.path, fault.problem))?;
        for index in 0..self.wirings.len() {
            let loaded = self.wirings[index].devices.load(&read);
            let id = self.house.agents[index].id.as_str();
            loaded.map_err(|fault| self.fault_under(&["agents", id], &fault.path, fault.problem))?;
            self.house.agents[index].roles = self.wirings[index].devices.roles();
        }
        Ok(())
    }

    /// For prices and weather that come from Home Assistant.
    pub(super) fn lend_logins(&mut self) -> Result<(), ConfigError> {
        let find = |name: &str| {
            let login = self.connections.get(name).and_then(Connection::home_assistant);
            let login =
                login.ok_or_else(|| format!("there is no [connections.{name:.80}] of kind \"home-assistant\""))?;
            let token = login.token.map(|token| token.expose().to_owned());
            Ok(mahas_forecast::Login { url: login.url, token, token_file: login.token_file })
        };
        let lent = self.forecasts.take_logins(&find);
        lent.map_err(|fault| self.fault_under(&[], &fault.path, fault.problem))
    }

    /// Where notifications go, with the tokens that are in files; `None` if they are off.
    pub(crate) fn delivery(&self) -> Result<Option<mahas_notify::Delivery>, ConfigError> {
        let loaded = self.notify.load(&self.base_dir, |name| self.connections.get(name)?.home_assistant());
        loaded.map_err(|fault| self.fault_under(&["notify"], &fault.path, fault.problem))
    }

    pub(super) fn check_connections(&self) -> Result<(), ConfigError> {
        for (name, connection) in &self.connections {
            connection.check().map_err(|fault| self.fault_under(&["connections", name], &fault.path, fault.problem))?;
        }
        if let Some(need) = self.meter.as_ref().and_then(|meter| meter.need()) {
            self.meet(need, self.meter_elsewhere.driver)
                .map_err(|cause| self.fault(&["grid", "meter", "via"], cause))?;
        }
        for (agent, wiring) in self.agents() {
            for need in wiring.devices.needs() {
                let path = ["agents", agent.id.as_str(), need.role, "via"];
                self.meet(need, wiring.elsewhere.driver).map_err(|cause| self.fault(&path, cause))?;
            }
        }
        Ok(())
    }

    fn meet(&self, need: Need<'_>, is_elsewhere: bool) -> Result<(), String> {
        let Need { connection: name, kind, peer, .. } = need;
        let Some(connection) = self.connections.get(name) else {
            let names: Vec<&str> = self.connections.keys().map(String::as_str).collect();
            return Err(format!("there is no [connections.{name:.80}]{}", suggestion("connection", name, &names)));
        };
        if connection.kind() != kind {
            Err(format!("these keys are for a connection of kind \"{kind}\", but {name} is \"{}\"", connection.kind()))
        } else if let Some(peer) = peer.filter(|peer| !connection.has_peer(peer)) {
            Err(format!("[connections.{name}] does not list \"{peer:.80}\""))
        } else if is_elsewhere {
            Err("connections are served by the gateway, so this driver cannot run elsewhere".into())
        } else {
            Ok(())
        }
    }

    /// With the secrets that are in files.
    pub(crate) fn loaded_connections(&self) -> Result<Connections, ConfigError> {
        let mut connections = self.connections.clone();
        for (name, connection) in &mut connections {
            let loaded = connection.load(&self.base_dir);
            loaded.map_err(|fault| self.fault_under(&["connections", name], &fault.path, fault.problem))?;
        }
        Ok(connections)
    }
}

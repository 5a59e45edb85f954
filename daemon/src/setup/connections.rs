//! Where `discover` and `init` look besides the broker.

use std::io::{self, IsTerminal};
use std::net::SocketAddrV4;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use mahas_transports::{Connection, mdns};
use toml::{Table, Value};

use crate::commands;
use crate::config::Connections;

const MDNS_TIME: Duration = Duration::from_secs(3);
/// Leaves room in a connection's name for a number.
const LONGEST_NAME: usize = 48;

#[derive(clap::Args)]
#[command(next_help_heading = "Devices that are not on MQTT")]
pub struct ConnectionArgs {
    /// List the entities of the Home Assistant at this address; inside its add-on, give none
    #[arg(long, value_name = "URL")]
    home_assistant: Option<Option<String>>,
    /// A file with its long-lived access token, which is asked for otherwise
    #[arg(long, value_name = "FILE", requires = "home_assistant")]
    token_file: Option<PathBuf>,
    /// Ask a Shelly, Tasmota, HomeWizard or Fronius device, as in p1=http://192.168.1.20. May be repeated
    #[arg(long, value_name = "NAME=URL", value_parser = named_url)]
    http: Vec<(String, String)>,
    /// Look for such devices on the local network by mDNS, or ask only the responder at this address and port
    #[arg(long, value_name = "ADDRESS")]
    mdns: Option<Option<SocketAddrV4>>,
}

/// A connection that the configuration does not have yet.
#[derive(Clone)]
pub struct NewConnection {
    pub name: String,
    pub kind: &'static str,
    /// Its table, besides `kind`.
    pub keys: Table,
}

fn named_url(text: &str) -> Result<(String, String), String> {
    let named = text.split_once('=').filter(|(name, _)| !name.contains('/'));
    named.map(|(name, url)| (name.into(), url.into())).ok_or("expected a name of your choice, =, and the URL".into())
}

/// The name and URL of each device that answers.
pub fn browse(responder: SocketAddrV4) -> anyhow::Result<Vec<(String, String)>> {
    let found = mdns::browse(responder, MDNS_TIME).context("cannot use mDNS")?;
    Ok(found.into_iter().map(|(address, name)| (name, format!("http://{address}"))).collect())
}

impl ConnectionArgs {
    /// Their names differ from those that are `taken`.
    pub fn resolve(&self, taken: &Connections) -> anyhow::Result<Vec<NewConnection>> {
        let mut wanted = Vec::new();
        if let Some(url) = &self.home_assistant {
            wanted.push(("ha".to_owned(), "home-assistant", self.home_assistant_keys(url.as_deref())?));
        }
        let mut servers = self.http.clone();
        if let Some(responder) = self.mdns {
            eprintln!("Asking the network for {} s...", MDNS_TIME.as_secs());
            servers.extend(browse(responder.unwrap_or(mdns::GROUP))?);
        }
        wanted.extend(
            servers.into_iter().map(|(name, url)| (name, "http", Table::from_iter([("url".into(), url.into())]))),
        );
        let mut all: Vec<NewConnection> = Vec::new();
        for (name, kind, keys) in wanted {
            let plain = |c: char| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' };
            let stem: String = name.chars().map(plain).take(LONGEST_NAME).collect();
            let mut names = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
            let is_free = |name: &String| {
                !name.is_empty() && !taken.contains_key(name) && all.iter().all(|one| one.name != *name)
            };
            all.push(NewConnection { name: names.find(is_free).unwrap_or_default(), kind, keys });
        }
        Ok(all)
    }

    fn home_assistant_keys(&self, url: Option<&str>) -> anyhow::Result<Table> {
        let mut keys = Table::from_iter(url.map(|url| ("url".into(), url.into())));
        if let Some(file) = &self.token_file {
            keys.insert("token_file".into(), std::path::absolute(file)?.display().to_string().into());
        } else if url.is_some() {
            ensure!(io::stdin().is_terminal(), "--home-assistant needs --token-file, with a long-lived access token");
            let question = "A long-lived access token, from your profile in Home Assistant: ";
            keys.insert("token".into(), commands::passwd::ask(question)?.into());
        }
        Ok(keys)
    }
}

impl NewConnection {
    /// Checked, and with its secrets.
    pub fn open(&self) -> anyhow::Result<(String, Connection)> {
        let name = &self.name;
        let mut connection = Connection::parse(self.kind, Value::Table(self.keys.clone()))
            .map_err(|error| anyhow!("{name}: {error}"))?;
        connection.check().and_then(|()| connection.load(Path::new(""))).map_err(|fault| anyhow!("{name}: {fault}"))?;
        Ok((name.clone(), connection))
    }
}

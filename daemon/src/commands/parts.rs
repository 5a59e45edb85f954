//! `mahas agent` and `mahas driver`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{anyhow, bail};
use mahas_forecast::Network;

use crate::cli::{ConfigFile, block_on};
use crate::client::Endpoint;
use crate::config::{BrokerUrl, Lineup, suggestion};
use crate::{Config, Options, Parts, service};

#[derive(clap::Args)]
pub struct Args {
    /// As in [agents.ID]; the driver of the mains meter is `grid`
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    #[command(flatten)]
    config: ConfigFile,
    /// The broker, in place of the one in the file: mqtt://HOST[:PORT] or mqtts://HOST[:PORT]
    #[arg(long, env = "MAHAS_MQTT_URL", hide_env_values = true)]
    url: Option<String>,
    /// The login, in place of the one in the file
    #[arg(long, env = "MAHAS_MQTT_USERNAME", value_name = "NAME")]
    username: Option<String>,
    /// A file that holds the login's password
    #[arg(long, env = "MAHAS_MQTT_PASSWORD_FILE", value_name = "FILE")]
    password_file: Option<PathBuf>,
    /// The certificate authority to trust for mqtts://
    #[arg(long, env = "MAHAS_MQTT_CA_FILE", value_name = "FILE")]
    ca_file: Option<PathBuf>,
}

pub fn run_agents(args: Args) -> anyhow::Result<()> {
    run("agent", &args)
}

pub fn run_drivers(args: Args) -> anyhow::Result<()> {
    run("driver", &args)
}

fn run(role: &str, args: &Args) -> anyhow::Result<()> {
    let config = args.config.load()?;
    let ids_in = |lineup| -> Vec<String> {
        let all = config.blueprints(Network::Offline, lineup).into_iter().filter(|one| one.stage.can_run_elsewhere());
        all.filter_map(|one| Some(one.name.strip_prefix(role)?.strip_prefix('/')?.to_owned())).collect()
    };
    let (known, in_gateway) = (ids_in(Lineup::All), ids_in(Lineup::Here));
    for id in &args.ids {
        if !known.contains(id) {
            let hint = suggestion("id", id, &known.iter().map(String::as_str).collect::<Vec<_>>());
            bail!("{} has no {role} {id:?}{hint}", args.config.path.display());
        } else if in_gateway.contains(id) {
            log::warn!("{id} lacks `elsewhere = [\"{role}\"]`, so a `mahas run` on this file would run its {role} too");
        }
    }
    let names: BTreeSet<_> = args.ids.iter().map(|id| format!("{role}/{id}")).collect();
    let parts = Some(Parts { names: names.into_iter().collect(), endpoint: endpoint(&config, args)? });
    block_on(service::serve(&args.config.path, config, Options { parts, ..Options::default() })).map(drop)
}

fn endpoint(config: &Config, args: &Args) -> anyhow::Result<Endpoint> {
    let mut mqtt = config.mqtt.clone();
    if let Some(url) = &args.url {
        mqtt.url = Some(BrokerUrl::try_from(url.clone()).map_err(|problem| anyhow!("--url: {problem}"))?);
    }
    if args.password_file.is_some() {
        (mqtt.password, mqtt.password_file) = (None, args.password_file.clone());
    }
    mqtt.username = args.username.clone().or(mqtt.username);
    mqtt.ca_file = args.ca_file.clone().or(mqtt.ca_file);
    mqtt.check_login().and_then(|()| mqtt.endpoint()).map_err(|(key, problem)| anyhow!("{key}: {problem}"))
}

//! Starting as an add-on of Home Assistant: what the Supervisor knows, the owner need not type.

mod supervisor;

use std::net::SocketAddr;
use std::path::Path;

use anyhow::Context;
use jiff::tz::TimeZone;
use toml::{Table, toml};

use self::supervisor::{Broker, Place, Supervisor};
use crate::editor::first_run;
use crate::setup::secrets::write_private;

/// Beside the configuration. It is renewed at each start, since Mosquitto makes a new password when it is reinstalled.
const BROKER_PASSWORD_FILE: &str = "home-assistant-broker.password";

/// Brings the broker's password up to date, and returns the tables that a first run starts from.
pub async fn prepare(config_file: &Path, listen: SocketAddr) -> anyhow::Result<Table> {
    let supervisor = Supervisor::find()?;
    let broker = fetch_broker(&supervisor, config_file).await.context("cannot get Home Assistant's broker");
    if !first_run::is_due(config_file) {
        // A home that is set up must be kept under its limit, whatever ails the Supervisor.
        if let Err(error) = broker {
            log::warn!("{error:#}");
        }
        return Ok(Table::new());
    }
    // Going on without an answer would tie this home to the embedded broker by accident.
    let broker = broker?;

    let (listen, ingress_from) = (listen.to_string(), supervisor.ingress_peer().to_string());
    let mut preset = toml! {
        [web]
        listen = listen
        ingress_from = ingress_from

        [connections.home-assistant]
        kind = "home-assistant"
    };
    if let Some(broker) = broker {
        preset.insert("mqtt".into(), mqtt_table(broker).into());
        preset.insert("home_assistant".into(), Table::new().into());
    }
    match supervisor.place().await.and_then(home_table) {
        Ok(home) => preset.extend([("home".into(), home.into())]),
        Err(error) => log::warn!("cannot take the home's place from Home Assistant, so the guide asks: {error:#}"),
    }
    Ok(preset)
}

async fn fetch_broker(supervisor: &Supervisor, config_file: &Path) -> anyhow::Result<Option<Broker>> {
    let broker = supervisor.broker().await?;
    if let Some(password) = broker.as_ref().and_then(|broker| broker.password.as_ref()) {
        write_private(&config_file.with_file_name(BROKER_PASSWORD_FILE), password.as_bytes())?;
    }
    Ok(broker)
}

fn mqtt_table(Broker { host, port, ssl, username, password }: Broker) -> Table {
    let scheme = if ssl { "mqtts" } else { "mqtt" };
    let password_file = password.filter(|password| !password.is_empty()).map(|_| BROKER_PASSWORD_FILE.into());
    let keys =
        [("url", Some(format!("{scheme}://{host}:{port}"))), ("username", username), ("password_file", password_file)];
    keys.into_iter().filter_map(|(key, value)| Some((key.into(), value?.into()))).collect()
}

fn home_table(Place { time_zone, latitude, longitude }: Place) -> anyhow::Result<Table> {
    // Home Assistant may know a zone that is newer than this image, which must not keep the guide from starting.
    TimeZone::get(&time_zone)?;
    Ok(toml! {
        timezone = time_zone
        latitude = latitude
        longitude = longitude
    })
}

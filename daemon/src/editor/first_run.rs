//! With no configuration, the gateway watches on a draft until the page's guide has finished it.

use std::fs;
use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use jiff::tz::TimeZone;
use mahas_web::setup::{Refusal, RefusalCause as Cause};
use serde_json::{Value, json};

use super::{ConfigurationFile, document, tables};
use crate::Config;
use crate::config::MqttSettings;
use crate::setup::secrets;

const HEADING: &str = "\
# The page's settings edit this file and keep your comments. After an edit by hand, `mahas check` tests it and a
# reload applies it. It holds passwords.

";
/// What the package of 0.1.0 installed, which describes no home.
const PLACEHOLDER: &str = "\
# After a change: systemctl reload mahas
# A whole house is in /usr/share/doc/mahas/examples/mahas.toml, and every key in /usr/share/doc/mahas/configuration.md.

[home]
timezone = \"UTC\"

[grid]
# The most that your connection may carry.
limit_w = 6000
";
/// Nothing is switched before the guide has asked for the real one.
const STAND_IN_LIMIT_W: u32 = 6000;

/// A path whose folder is missing is taken for a typing error, and a broken link for a disk that is not mounted.
pub fn is_due(path: &Path) -> bool {
    match fs::symlink_metadata(path) {
        Err(error) => error.kind() == ErrorKind::NotFound && folder(path).is_ok_and(|folder| folder.is_dir()),
        Ok(file) if file.len() == PLACEHOLDER.len() as u64 => {
            fs::read(path).is_ok_and(|text| text == PLACEHOLDER.as_bytes())
        }
        Ok(_) => false,
    }
}

pub(super) fn draft_path(path: &Path) -> PathBuf {
    path.with_added_extension("draft")
}

fn folder(path: &Path) -> std::io::Result<PathBuf> {
    let whole = std::path::absolute(path)?;
    Ok(whole.parent().unwrap_or(&whole).to_owned())
}

/// The draft that an earlier run left, or else a new one with the keys of `preset`.
pub fn draft(path: &Path, preset: &str) -> anyhow::Result<Config> {
    let (folder, kept) = (folder(path)?, draft_path(path));
    let resumed = fs::read_to_string(&kept).ok().and_then(|text| {
        let config = Config::from_text(&kept, &text, &folder, true);
        config.inspect_err(|fault| log::warn!("the guide starts anew: {fault}")).ok()
    });
    let config = resumed.map_or_else(|| fresh(preset, &folder), Ok)?;
    ensure!(
        ConfigurationFile::new(path, &config).is_writable(),
        "there is no configuration, and {} cannot be written; name another file with --config",
        path.display()
    );
    Ok(config)
}

fn fresh(preset: &str, folder: &Path) -> anyhow::Result<Config> {
    let given = toml::from_str(preset).map_err(|error| anyhow::anyhow!("the preset: {}", error.message()))?;
    let timezone = TimeZone::system().iana_name().unwrap_or("UTC").to_owned();
    let mut all = json!({
        "home": { "timezone": timezone, "watch_only": true },
        "grid": { "limit_w": STAND_IN_LIMIT_W },
        "web": { "listen": SocketAddr::from((Ipv4Addr::UNSPECIFIED, mahas_web::Settings::default().listen.port())) },
    });
    overlay(&mut all, given);
    if all["mqtt"].is_null() {
        all["mqtt"] = json!({ "listen": free_broker_address().context("no port is free for the broker")? });
    }
    let text = document::rewrite(HEADING, &Value::Null, &all)?;
    Ok(Config::from_text(Path::new("the preset"), &text, folder, true)?)
}

fn overlay(tables: &mut Value, given: Value) {
    match (tables, given) {
        (Value::Object(table), Value::Object(given)) => {
            given.into_iter().for_each(|(key, value)| overlay(table.entry(key).or_insert(Value::Null), value));
        }
        (place, given) => *place = given,
    }
}

/// The usual port, or one of the next if this machine has a broker already.
fn free_broker_address() -> Option<SocketAddr> {
    let usual = MqttSettings::default().plain_address();
    let mut addresses = (usual.port()..).take(100).map(|port| SocketAddr::new(usual.ip(), port));
    addresses.find(|address| TcpListener::bind(address).is_ok())
}

/// 60 bits, in three groups of four.
pub fn new_code() -> anyhow::Result<String> {
    let letters = secrets::new_password()?;
    Ok([&letters[..4], &letters[4..8], &letters[8..12]].join("-"))
}

/// Whether Home Assistant signs people in.
pub fn is_behind_ingress(config: &Config) -> bool {
    !tables::of(config)["web"]["ingress_from"].is_null()
}

/// Whether the page will have a guard once the code is gone.
pub(super) fn is_guarded(tables: &Value) -> bool {
    ["password", "password_file", "ingress_from"].iter().any(|key| !tables["web"][key].is_null())
}

/// The guide is served under any name. Afterwards, the `host` by which the owner came must go on working.
pub(super) fn finish(tables: &mut Value, host: Option<&str>) -> Result<(), Refusal> {
    if !is_guarded(tables) {
        return Err(Refusal::new(Cause::PasswordNeeded, "the page needs a password").at(&["web", "password"]));
    }
    if let Some(host) = host.filter(|_| tables["web"]["ingress_from"].is_null()) {
        let mut hosts = tables["web"]["hosts"].as_array().cloned().unwrap_or_default();
        hosts.retain(|listed| listed != host);
        hosts.push(host.into());
        tables["web"]["hosts"] = hosts.into();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_missing_file_or_the_untouched_placeholder_starts_the_guide() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("mahas.toml");
        assert!(is_due(&path) && !is_due(&dir.path().join("typo/mahas.toml")));
        let released = include_str!("../../../tests/released/0.1.0/mahas.toml");
        for (text, expected) in [(released, true), (&released.replace("6000", "9000"), false), ("", false)] {
            fs::write(&path, text).unwrap();
            assert_eq!(is_due(&path), expected, "{text}");
        }
    }

    #[test]
    fn the_name_by_which_the_owner_came_stays_allowed() {
        let mut tables = json!({ "web": { "password": "x" } });
        finish(&mut tables, Some("pi.local")).unwrap();
        assert_eq!(tables["web"]["hosts"], json!(["pi.local"]));
    }
}

//! The `[home]` table.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use jiff::tz::{self, TimeZone};
use mahas_protocol::Home;
use mahas_web::Language;
use schemars::JsonSchema;
use serde::Deserialize;

use super::fault::{ConfigError, suggestion};
use super::table::Table;

/// # `[home]`
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HomeSettings {
    /// An IANA name, such as `Europe/Oslo`. Schedules follow its wall clock.
    timezone: String,
    /// In degrees. Online weather and tilted panels need the place.
    latitude: Option<f64>,
    /// In degrees; both or neither.
    longitude: Option<f64>,
    /// The ISO 4217 code of all prices. Default: the named tariff's, or `EUR`.
    currency: Option<String>,
    /// Of notifications: `en`, `fr`, `de`, `nl` or `nb`. Default: `en`.
    language: Option<String>,
    /// Where the store lives. Default: `$STATE_DIRECTORY`, else `mahas` in the user's state folder.
    state_dir: Option<PathBuf>,
    /// Decide and explain, but switch nothing. Turning it on hands the devices back.
    #[serde(default)]
    watch_only: bool,
}

/// The table once it is checked.
pub struct Checked {
    pub home: Home,
    pub language: Language,
    pub state_dir: Option<PathBuf>,
    pub watch_only: bool,
}

pub fn read(table: &Table<'_>, usual_currency: &str, base_dir: &Path) -> Result<Checked, ConfigError> {
    let HomeSettings { timezone, latitude, longitude, currency, language, state_dir, watch_only } =
        table.clone().read()?;
    let currency = currency.map_or(usual_currency.into(), |code| code.to_uppercase());
    let timezone = TimeZone::get(&timezone).map_err(|_| table.fault_at("timezone", unknown_zone(&timezone)))?;
    for (key, value, most, other) in
        [("latitude", latitude, 90.0, longitude), ("longitude", longitude, 180.0, latitude)]
    {
        match value {
            Some(degrees) if degrees.abs() > most => {
                return Err(table.fault_at(key, format!("must be from -{most} to {most}")));
            }
            None if other.is_some() => return Err(table.missing(key)),
            _ => {}
        }
    }
    if currency.len() != 3 || !currency.bytes().all(|byte| byte.is_ascii_uppercase()) {
        return Err(table.fault_at("currency", "expected a code of three letters, such as \"EUR\""));
    }
    if state_dir.as_ref().is_some_and(|dir| dir.as_os_str().is_empty() || dir.starts_with("~")) {
        return Err(
            table.fault_at("state_dir", "expected a folder, in full or relative to this file; ~ is not expanded")
        );
    }
    let language = language.map_or(Some(Language::default()), |code| Language::from_code(&code)).ok_or_else(|| {
        table.fault_at("language", format!("expected one of {}", Language::ALL.map(Language::code).join(", ")))
    })?;
    let state_dir = state_dir.map(|dir| base_dir.join(dir));
    Ok(Checked { home: Home { timezone, latitude, longitude, currency }, language, state_dir, watch_only })
}

fn unknown_zone(name: &str) -> String {
    let known: Vec<String> = tz::db().available().map(|zone| zone.to_string()).collect();
    if known.len() <= 1 {
        return "this system has no time zones; install tzdata".into();
    }
    let hint = suggestion("zone", name, &known.iter().map(String::as_str).collect::<Vec<_>>());
    let hint =
        if hint.is_empty() { "; it is named after a region and its largest city, such as Europe/Paris" } else { &hint };
    format!("unknown time zone {name:.80}{hint}")
}

/// The folder that systemd provides, else the user's.
pub fn usual_state_dir() -> Option<PathBuf> {
    let from_systemd = variable("STATE_DIRECTORY").and_then(|list| env::split_paths(&list).next());
    from_systemd.or(users_dir("XDG_STATE_HOME", ".local/state"))
}

/// Ours in the folder that the variable names, or else in the `usual` one of the user's home.
pub fn users_dir(name: &str, usual: &str) -> Option<PathBuf> {
    variable(name).map(PathBuf::from).or(env::home_dir().map(|dir| dir.join(usual))).map(|dir| dir.join("mahas"))
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

//! The `[home]` table.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use jiff::tz::{self, TimeZone};
use mahas_protocol::Home;
use mahas_web::Language;

use super::fault::{ConfigError, suggestion};
use super::table::Table;

/// The home, its `language`, and its `state_dir` if it names one.
pub fn read(
    mut table: Table<'_>,
    usual_currency: &str,
    base_dir: &Path,
) -> Result<(Home, Language, Option<PathBuf>), ConfigError> {
    let timezone: Option<String> = table.take("timezone")?;
    let (latitude, longitude) = (table.take::<f64>("latitude")?, table.take::<f64>("longitude")?);
    let currency = table.take::<String>("currency")?.map_or(usual_currency.into(), |code| code.to_uppercase());
    let state_dir: Option<PathBuf> = table.take("state_dir")?;
    let language: Option<String> = table.take("language")?;
    table.finish()?;

    let timezone = timezone.ok_or_else(|| table.missing("timezone"))?;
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
    Ok((Home { timezone, latitude, longitude, currency }, language, state_dir.map(|dir| base_dir.join(dir))))
}

fn unknown_zone(name: &str) -> String {
    let known: Vec<String> = tz::db().available().map(|zone| zone.to_string()).collect();
    if known.len() <= 1 {
        return "this system has no time zones; install tzdata".into();
    }
    format!(
        "unknown time zone {name:.80}{}",
        suggestion("zone", name, &known.iter().map(String::as_str).collect::<Vec<_>>())
    )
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

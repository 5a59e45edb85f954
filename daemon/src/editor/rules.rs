//! What the page may not do: name files, change who reaches it, or have a stored secret sent somewhere new.

use mahas_web::setup::{Refusal, RefusalCause as Cause};
use serde_json::Value;

use super::tables::{self, MASK, at};

/// The keys that decide where the secrets in and below their table are sent.
const DESTINATIONS: [&str; 6] = ["url", "address", "kind", "name", "source", "via"];
const FORECASTS: [&str; 3] = ["tariff", "weather", "solar"];
const PAGE_LOGIN: [&str; 3] = ["username", "password", "password_file"];

/// Both are masked. `has_credentials` says that systemd supplies tokens which the file does not mention.
pub fn check(shown: &Value, edited: &Value, has_credentials: bool) -> Result<(), Refusal> {
    let mut refusal = None;
    tables::walk(&mut edited.clone(), &mut Vec::new(), &mut |path, value| {
        refusal = refusal.take().or_else(|| check_key(path, value, shown, edited).err());
    });
    refusal.map_or(Ok(()), Err)?;
    let web_keys =
        [shown, edited].into_iter().filter_map(|tables| tables["web"].as_object()).flat_map(|web| web.keys());
    let fixed = web_keys.filter(|key| !PAGE_LOGIN.contains(&key.as_str())).map(|key| ["web", key]);
    for [table, key] in fixed.chain([["home", "state_dir"]]) {
        if shown[table][key] != edited[table][key] {
            return Err(file_only(&[table, key]));
        }
    }
    // These tokens are not in the table, so they cannot be typed again.
    for name in FORECASTS {
        let table = &edited[name];
        let has_url = choices(table).any(|choice| !choice["url"].is_null());
        let borrows = has_credentials || !table["via"].is_null();
        if has_url && borrows && leads_elsewhere(&shown[name], table) {
            return Err(file_only(&[name, "url"]));
        }
    }
    Ok(())
}

fn check_key(path: &[String], value: &Value, shown: &Value, edited: &Value) -> Result<(), Refusal> {
    let Some(key) = path.last() else { return Ok(()) };
    let is_new = at(shown, path) != value;
    if tables::is_secret(path, value) && *value == MASK {
        let has_moved = (1..path.len()).any(|end| leads_elsewhere(at(shown, &path[..end]), at(edited, &path[..end])));
        let problem = if is_new { "none is stored here" } else { "it would go to another address" };
        let refusal = Refusal::new(Cause::SecretNeeded, format_args!("{problem}, so give it again")).at(path);
        return if is_new || has_moved { Err(refusal) } else { Ok(()) };
    }
    let is_file = match key.as_str() {
        _ if value.is_object() => false,
        // The reader takes a list for a table's values in their order, which would name a file without its key.
        _ if value.is_array() && is_table_with_files(path) => true,
        "path" => FORECASTS.contains(&path[0].as_str()),
        "profile" => value.as_str().is_some_and(|name| name.ends_with(".toml")),
        key => tables::names_a_file(key),
    };
    if is_file && is_new { Err(file_only(path)) } else { Ok(()) }
}

fn is_table_with_files(path: &[String]) -> bool {
    let path: Vec<&str> = path.iter().map(String::as_str).collect();
    matches!(path[..], [_] | ["mqtt", "tls"] | ["mqtt", "users", _] | ["notify", _] | ["connections", _, "chargers", _])
}

fn leads_elsewhere(before: &Value, after: &Value) -> bool {
    // A table under such a key is a login or an agent of that name, or else a source with keys of its own.
    let differs = |key: &&str| (*key == "source" || !after[key].is_object()) && before[key] != after[key];
    DESTINATIONS.iter().any(differs)
}

/// A forecast's table, and each source in it.
fn choices(table: &Value) -> impl Iterator<Item = &Value> {
    [table, &table["source"]].into_iter().chain(table["source"].as_array().into_iter().flatten())
}

fn file_only(key: &[impl AsRef<str>]) -> Refusal {
    Refusal::new(Cause::FileOnly, "this can be changed only in the file").at(key)
}

#[cfg(test)]
mod tests {
    use mahas_web::setup::Edit;
    use serde_json::json;

    use super::*;

    const FILE: &str = "
        home = { state_dir = 'state' }
        web = { listen = '0.0.0.0:8410', password_file = 'hush' }
        mqtt = { url = 'mqtt://broker', username = 'me', password = 'hush' }
        connections.ha = { kind = 'home-assistant', url = 'http://ha', token_file = 'hush' }
        connections.cars = { kind = 'ocpp', chargers.token = { password = 'hush', id_tags = ['hush'] } }
        tariff = { source = [{ name = 'entsoe', token = 'hush' }, 'file'], path = 'prices.csv' }
        weather = { source = 'home-assistant', via = 'ha' }
        notify = { heartbeat_url = 'hush', ntfy = { url = 'hush', token = 'hush' } }
        agents.pump.switch = { profile = 'own.toml' }";

    fn try_edit(key: &str, value: Value, has_credentials: bool) -> Result<Value, (Cause, String)> {
        let stored: Value = toml::from_str(FILE).unwrap();
        let (shown, key) = (tables::masked(&stored), key.split('.').map(Into::into).collect());
        assert!(!shown.to_string().contains("hush"), "{shown}");
        let edited = tables::edited(&shown, &[Edit { key, value }]);
        let checked = edited.and_then(|edited| check(&shown, &edited, has_credentials).map(|()| edited));
        checked
            .map(|edited| tables::unmasked(edited, &stored))
            .map_err(|refusal| (refusal.cause, refusal.key.join(".")))
    }

    #[test]
    fn no_file_can_be_named_and_no_door_opened() {
        let edits = [
            ("home.state_dir", json!("other")),
            ("home.state_dir", Value::Null),
            ("web.listen", json!("0.0.0.0:80")),
            ("web.ingress_from", json!("10.0.0.9")),
            ("web.password_file", json!("other")),
            ("mqtt.ca_file", json!("other")),
            ("tariff.path", json!("other")),
            ("weather.path", json!("other")),
            ("agents.pump.switch.profile", json!("../other.toml")),
            ("weather.url", json!("http://other")),
            ("solar", json!(["forecast-solar", "http://other", "", "other"])),
            ("notify.ntfy", json!(["http://other", "", "other"])),
        ];
        for (key, value) in edits {
            assert_eq!(try_edit(key, value, false), Err((Cause::FileOnly, key.into())));
        }
        let nested = try_edit("solar.source", json!([{ "token_file": "other" }]), false);
        assert_eq!(nested, Err((Cause::FileOnly, "solar.source.0.token_file".into())));
    }

    #[test]
    fn a_stored_secret_never_follows_a_new_address() {
        let edits = [
            ("mqtt.url", json!("mqtt://other"), "mqtt.password"),
            ("connections.ha.url", json!("http://other"), "connections.ha.token_file"),
            ("connections.ha.kind", json!("http"), "connections.ha.token_file"),
            ("connections.copy", json!({ "url": "http://ha", "token": true }), "connections.copy.token"),
            ("tariff.url", json!("http://other"), "tariff.source.0.token"),
            ("tariff.source", json!([{ "name": "tibber", "token": true }]), "tariff.source.0.token"),
            ("notify.ntfy.url", json!("http://other"), "notify.ntfy.token"),
        ];
        for (key, value, secret) in edits {
            assert_eq!(try_edit(key, value, false), Err((Cause::SecretNeeded, secret.into())), "{key}");
        }
        let solar = json!({ "source": [{ "name": "forecast-solar", "url": "http://other" }] });
        assert!(try_edit("solar", solar.clone(), false).is_ok());
        assert_eq!(try_edit("solar", solar, true), Err((Cause::FileOnly, "solar.url".into())));
    }

    #[test]
    fn a_mask_keeps_its_secret_and_a_typed_one_replaces_the_file() {
        let mqtt = json!({ "url": "mqtt://broker", "username": "you", "password": true });
        let kept = try_edit("mqtt", mqtt, true).unwrap();
        assert_eq!(kept["mqtt"]["password"], "hush");
        assert_eq!(kept["connections"]["cars"]["chargers"]["token"]["id_tags"], json!(["hush"]));
        let typed = try_edit("web.password", json!("new"), false).unwrap();
        assert_eq!(typed["web"], json!({ "listen": "0.0.0.0:8410", "password": "new" }));
    }
}

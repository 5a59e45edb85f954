//! Finds Tasmota devices by their discovery messages or, since those can be turned off, by their reports.

use mahas_protocol::Message;
use serde_json::Value;

use super::{ENTRY, OWN_HEAT, PREFIX};
use crate::payload;
use crate::survey::{Findings, Purpose};

const RELAY: u8 = 1;
const LIGHT: u8 = 2;

pub(super) fn publishes(client: &str, _agent: &str) -> Vec<String> {
    let own = super::patterns(client).into_iter();
    let own = own.flat_map(|pattern| ["tele", "stat"].map(|prefix| format!("{}/#", pattern.replace(PREFIX, prefix))));
    own.chain(["tasmota/discovery/#".into()]).collect()
}

pub(super) fn discover(topic: &str, body: &Value, found: &mut Findings) {
    if topic.starts_with("tasmota/discovery/") {
        announcement(body, found);
        return;
    }
    let Some((base, name)) = topic.rsplit_once('/') else { return };
    let mut levels: Vec<&str> = base.split('/').collect();
    let Some(prefix) = levels.iter_mut().find(|level| ["stat", "tele"].contains(level)) else { return };
    *prefix = PREFIX;
    let pattern = levels.join("/");
    let device = shortest(&pattern);
    match name {
        "LWT" if payload::online(body) == Some(true) => {
            let ask = |name, payload| Message::new(format!("{}/{name}", pattern.replace(PREFIX, "cmnd")), payload);
            found.questions.extend([ask("STATE", ""), ask("STATUS", "10")]);
        }
        "STATE" | "RESULT" => {
            let keys = body.as_object().into_iter().flatten().filter_map(|(key, _)| key.strip_prefix("POWER"));
            for index in keys.filter(|index| index.is_empty() || index.parse::<u8>().is_ok()) {
                found.saw(Purpose::Switch, ENTRY.name, device).with("channel", index.parse::<u8>().ok());
            }
        }
        "SENSOR" | "STATUS10" => sensors(&pattern, body.get("StatusSNS").unwrap_or(body), found),
        _ => {}
    }
}

/// The topic alone, if the full topic is one of the two usual ones.
fn shortest(pattern: &str) -> &str {
    let usual = pattern.strip_prefix("%prefix%/").or(pattern.strip_suffix("/%prefix%"));
    usual.unwrap_or(pattern)
}

fn announcement(config: &Value, found: &mut Findings) -> Option<()> {
    let (mac, own) = (config["mac"].as_str().unwrap_or_default(), config["t"].as_str()?);
    let pattern = config["ft"].as_str()?.trim_end_matches('/').replace("%topic%", own);
    let pattern = pattern.replace("%hostname%", config["hn"].as_str().unwrap_or_default());
    let pattern = pattern.replace("%id%", mac.get(mac.len().saturating_sub(6)..).unwrap_or_default());
    let outputs = config["rl"].as_array()?;
    let several = outputs.iter().filter(|&kind| kind != 0).count() > 1;
    let renamed = |word: &Value| word.as_str().filter(|_| payload::on_or_off(word).is_none()).map(str::to_owned);
    for (kind, channel) in outputs.iter().zip(1..=32u8) {
        let names = [&config["fn"][usize::from(channel) - 1], &config["dn"]];
        // The factory names say nothing.
        let name = names.into_iter().filter_map(Value::as_str).find(|name| !name.starts_with("Tasmota"));
        let name = name.map_or_else(|| if channel > 1 { format!("{own} {channel}") } else { own.into() }, String::from);
        if kind == RELAY {
            let relay = found.saw(Purpose::Switch, ENTRY.name, shortest(&pattern)).named(Some(&name));
            relay.with("channel", several.then_some(channel));
            relay.with("state_off", renamed(&config["state"][0])).with("state_on", renamed(&config["state"][1]));
        } else if kind == LIGHT {
            let dimmer = found.saw(Purpose::Setpoint, ENTRY.name, shortest(&pattern)).named(Some(&name));
            dimmer.with("channel", several.then_some(channel)).with("unit", "%");
        }
    }
    Some(())
}

fn sensors(pattern: &str, body: &Value, found: &mut Findings) {
    let device = shortest(pattern);
    let sensors = || body.as_object().into_iter().flatten().filter(|(name, _)| !OWN_HEAT.contains(&name.as_str()));
    let probes: Vec<_> = sensors().filter(|(_, sensor)| sensor.get("Temperature").is_some()).collect();
    for (name, _) in &probes {
        let probe = found.saw(Purpose::Sensor, ENTRY.name, device);
        if probes.len() > 1 {
            probe.with("field", format!("{name}.Temperature")).named(Some(&format!("{device} {name}")));
        }
    }
    if body.get("TIC").is_some() {
        let topic = format!("{}/SENSOR", pattern.replace(PREFIX, "tele"));
        found.saw(Purpose::Mains, "linky", &topic).named(Some(device)).of_client(device);
        return;
    }
    if body["ENERGY"]["Power"].as_array().is_some_and(|phases| phases.len() == 3) {
        found.saw(Purpose::Mains, ENTRY.name, device);
    }
    // A meter head's script chooses its own keys.
    for (name, sensor) in sensors() {
        let fields = sensor.as_object().into_iter().flatten().filter(|(_, value)| value.is_number());
        for (key, _) in fields.filter(|(key, _)| key.to_lowercase().contains("power")) {
            let meter = found.saw(Purpose::Mains, ENTRY.name, device).named(Some(&format!("{device} {key}")));
            meter.with("field", format!("{name}.{key}")).with("unit", "W");
        }
    }
}

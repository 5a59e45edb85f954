//! Finds any device that announces itself to Home Assistant.

use serde_json::Value;

use super::ENTRY;
use crate::survey::{Findings, Purpose, Sighting};

pub(super) fn discover(topic: &str, body: &Value, found: &mut Findings) {
    let Some(rest) = topic.strip_prefix("homeassistant/").filter(|_| topic.ends_with("/config")) else { return };
    match rest.split('/').next().unwrap_or_default() {
        "device" => {
            let components = body.get("components").or(body.get("cmps")).and_then(Value::as_object);
            for (_, own) in components.into_iter().flatten() {
                let entity = Entity { own, shared: body };
                entity.describe(entity.text("platform", "p").unwrap_or_default(), found);
            }
        }
        platform => _ = Entity { own: body, shared: body }.describe(platform, found),
    }
}

struct Entity<'a> {
    own: &'a Value,
    /// The whole message, whose keys hold for each of its entities.
    shared: &'a Value,
}

impl Entity<'_> {
    /// Every key also has a short form.
    fn get(&self, long: &str, short: &str) -> Option<&Value> {
        [self.own, self.shared].into_iter().find_map(|keys| keys.get(long).or(keys.get(short)))
    }

    fn text(&self, long: &str, short: &str) -> Option<&str> {
        self.get(long, short)?.as_str()
    }

    fn word(&self, long: &str, short: &str) -> Option<String> {
        self.get(long, short).map(|word| word.as_str().map_or_else(|| word.to_string(), str::to_owned))
    }

    fn topic(&self, long: &str, short: &str) -> Option<String> {
        let topic = self.text(long, short)?;
        Some(self.text("~", "~").map_or_else(|| topic.to_owned(), |base| topic.replacen('~', base, 1)))
    }

    fn describe(&self, platform: &str, found: &mut Findings) -> Option<()> {
        let device = self.get("device", "dev").unwrap_or(&Value::Null);
        // Settings and diagnostics, such as a status LED or a chip's temperature.
        if self.text("entity_category", "ent_cat").is_some() {
            return None;
        }
        let topic = self.topic("state_topic", "stat_t")?;
        let field = match self.text("value_template", "val_tpl") {
            Some(template) => field_of(template)?,
            None => String::new(),
        };
        let (class, unit) = (self.text("device_class", "dev_cla"), self.text("unit_of_measurement", "unit_of_meas"));
        let (purpose, quantity) = match (platform, class, unit) {
            ("switch", ..) => (Purpose::Switch, None),
            ("sensor", _, Some("W" | "kW")) => (Purpose::Meter, None),
            ("sensor", _, Some("°C" | "°F" | "lx")) | ("sensor", Some("carbon_dioxide"), _) => {
                (Purpose::Sensor, None)
            }
            ("sensor", Some("humidity"), _) => (Purpose::Sensor, Some("humidity")),
            ("binary_sensor", Some("window" | "door" | "opening"), _) => (Purpose::Sensor, Some("window_open")),
            ("binary_sensor", Some("occupancy" | "presence" | "motion"), _) => (Purpose::Sensor, Some("occupied")),
            _ => return None,
        };
        let (whole, part) =
            (device["name"].as_str().unwrap_or_default(), self.own["name"].as_str().unwrap_or_default());
        let name = if part.starts_with(whole) { part.to_owned() } else { format!("{whole} {part}") };
        let sighting = found.saw(purpose, ENTRY.name, &topic).named(Some(name.trim()));
        sighting.of_client(topic.split('/').next()?).with("field", Some(field).filter(|field| !field.is_empty()));
        sighting.with("unit", unit).with("quantity", quantity);
        sighting.with("availability_topic", self.topic("availability_topic", "avty_t"));
        self.add_words(platform, sighting);
        Some(())
    }

    fn add_words(&self, platform: &str, sighting: &mut Sighting) {
        let (on, off) = (self.word("payload_on", "pl_on"), self.word("payload_off", "pl_off"));
        if platform == "switch" {
            sighting.with("command_topic", self.topic("command_topic", "cmd_t"));
            sighting.with("payload_on", on).with("payload_off", off);
            sighting
                .with("state_on", self.word("state_on", "stat_on"))
                .with("state_off", self.word("state_off", "stat_off"));
        } else {
            sighting.with("state_on", on).with("state_off", off);
        }
    }
}

/// The dotted path of a template that only picks a value, or an empty one for the whole payload. `None` for one that
/// computes, since its number would be read wrong.
fn field_of(template: &str) -> Option<String> {
    let mut stages = template.trim().strip_prefix("{{")?.strip_suffix("}}")?.split('|').map(str::trim);
    let picked = stages.next()?;
    let is_harmless = |stage: &str| {
        let (name, arguments) = stage.split_once('(').unwrap_or((stage, ")"));
        let is_cast = ["float", "int", "round", "default", "is_defined"].contains(&name.trim());
        is_cast && arguments.find(')') == Some(arguments.len().saturating_sub(1))
    };
    let path = if picked == "value" { "" } else { picked.strip_prefix("value_json")? };
    let levels: Vec<&str> = path.split(['.', '[', ']', '\'', '"']).filter(|level| !level.is_empty()).collect();
    let is_key = |level: &&str| level.chars().all(|c| c.is_alphanumeric() || "_-:".contains(c));
    (stages.all(is_harmless) && levels.iter().all(is_key)).then(|| levels.join("."))
}

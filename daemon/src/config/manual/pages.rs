//! The configuration reference: a section for each table of the schema that has a title.

use serde_json::Value;

use super::schema::referent;

const NOTE: &str = "Made from the program's types, as is the [schema for editors](mahas.schema.json).";
/// A page's file and title, and the tables that it begins with. What those lead to goes on the first page that gets there.
const PAGES: [(&str, &str, &[&str]); 4] = [
    ("devices.md", "Devices and connections", &["Device", "ModbusProfile", "Connection"]),
    ("agents.md", "Agents", &["Agent"]),
    ("forecasts.md", "Prices and weather", &["Tariff", "Weather", "SolarForecast"]),
    ("configuration.md", "Configuration", &["File"]),
];

struct Reference<'a> {
    root: &'a Value,
    /// Each definition's name and page, in the order of reading.
    placed: Vec<(&'a str, &'static str)>,
}

fn alternatives(schema: &Value) -> impl Iterator<Item = &Value> {
    ["anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten()
}

/// Without those that it only shares; the required ones come first.
fn keys(table: &Value) -> Vec<(&String, &Value, bool)> {
    let is_required = |key: &str| table["required"].as_array().is_some_and(|keys| keys.iter().any(|one| one == key));
    let own = table["properties"].as_object().into_iter().flatten().filter(|(_, schema)| schema.is_object());
    let mut keys: Vec<_> = own.map(|(key, schema)| (key, schema, is_required(key))).collect();
    keys.sort_by_key(|&(_, _, is_required)| !is_required);
    keys
}

impl<'a> Reference<'a> {
    fn definition(&self, name: &str) -> &'a Value {
        self.root["definitions"].get(name).unwrap_or(self.root)
    }

    fn place(&mut self, name: &'a str, page: &'static str) {
        if self.placed.iter().all(|&(placed, _)| placed != name) {
            self.placed.push((name, page));
            self.place_parts(self.definition(name), page);
        }
    }

    fn place_parts(&mut self, schema: &'a Value, page: &'static str) {
        referent(schema).into_iter().for_each(|name| self.place(name, page));
        let members = ["items", "additionalProperties"].into_iter().filter_map(|key| schema.get(key));
        for part in alternatives(schema).chain(keys(schema).into_iter().map(|key| key.1)).chain(members) {
            self.place_parts(part, page);
        }
    }

    /// The words that a key takes, and links to its tables.
    fn choices(&self, schema: &Value) -> Vec<String> {
        if let Some(name) = referent(schema) {
            let (_, page) = self.placed.iter().find(|&&(placed, _)| placed == name).unwrap();
            return match self.definition(name)["title"].as_str() {
                Some(title) => vec![format!("[Keys]({page}#{})", super::anchor(title))],
                None => self.choices(self.definition(name)),
            };
        }
        let words = schema["enum"].as_array().into_iter().flatten().chain(schema.get("const"));
        let members = ["items", "additionalProperties"].into_iter().filter_map(|key| schema.get(key));
        let parts = alternatives(schema).chain(members).flat_map(|part| self.choices(part));
        let mut choices = Vec::new();
        for choice in words.filter_map(Value::as_str).map(|word| format!("`{word}`")).chain(parts) {
            choices.extend((!choices.contains(&choice)).then_some(choice));
        }
        choices
    }

    fn section(&self, table: &Value) -> Option<String> {
        let title = table["title"].as_str()?;
        let row = |(key, schema, is_required): (&String, &Value, bool)| {
            let meaning = schema["description"].as_str().unwrap_or_else(|| panic!("{key} of {title} needs a comment"));
            let meaning = meaning.replace('\n', " ");
            let (meaning, said) = meaning.split_once("Default: ").unwrap_or((&meaning, ""));
            let default = match &schema["default"] {
                _ if is_required => "required".into(),
                _ if !said.is_empty() => said.trim_end_matches('.').into(),
                Value::Null => String::new(),
                Value::Array(items) if items.is_empty() => String::new(),
                Value::Object(table) if table.is_empty() => String::new(),
                value => {
                    format!("`{}`", value.to_string().replace(".0,", ",").replace(".0]", "]").trim_end_matches(".0"))
                }
            };
            format!("| `{key}` | {default} | {} {} |\n", meaning.trim_end(), self.choices(schema).join(", "))
        };
        let rows: String = keys(table).into_iter().map(row).collect::<String>().replace("  |", " |");
        let about = table["description"].as_str().map(|text| format!("{text}\n\n")).unwrap_or_default();
        Some(format!("\n## {title}\n\n{about}| Key | Default | Meaning |\n|---|---|---|\n{rows}"))
    }
}

pub fn of(schema: &Value) -> Vec<(&'static str, String)> {
    let mut reference = Reference { root: schema, placed: Vec::new() };
    for (page, _, tables) in PAGES {
        tables.iter().for_each(|name| reference.place(name, page));
    }
    let page = |(page, title, _)| {
        let tables = reference.placed.iter().filter(|placed| placed.1 == page);
        let sections: String = tables.filter_map(|(name, _)| reference.section(reference.definition(name))).collect();
        (page, format!("# {title}\n\n{NOTE}\n{sections}"))
    };
    PAGES.map(page).into()
}

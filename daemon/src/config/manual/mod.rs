//! Makes `docs/reference` from the types, and tries the manual's examples and links.

mod commands;
mod pages;
mod schema;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::Config;

const UPDATE: &str = "UPDATE_DOCS=1 cargo test --workspace docs_are_current";
/// What an example may take for granted.
const LEAST_HOME: &str = "home = { timezone = 'Europe/Paris', latitude = 48, longitude = 2 }\ngrid.limit_w = 12000";

fn project() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// Each page's path and text.
fn manual() -> Vec<(PathBuf, String)> {
    let files = ["", "docs", "docs/reference"].into_iter().flat_map(|dir| fs::read_dir(project().join(dir)).unwrap());
    let pages = files.map(|file| file.unwrap().path()).filter(|path| path.extension().is_some_and(|end| end == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn docs_are_current() {
    let schema = schema::of_configuration();
    let others = [("commands.md", commands::page()), ("mahas.schema.json", format!("{schema:#}\n"))];
    for (name, text) in pages::of(&schema).into_iter().chain(others) {
        let path = project().join("docs/reference").join(name);
        if std::env::var_os("UPDATE_DOCS").is_some() {
            fs::write(&path, &text).unwrap();
        }
        assert!(fs::read_to_string(path).is_ok_and(|stored| stored == text), "{name} is out of date: run {UPDATE}");
    }
}

fn merge(table: &mut toml::Table, more: toml::Table) {
    for (key, value) in more {
        match (table.get_mut(&key), value) {
            (Some(toml::Value::Table(table)), toml::Value::Table(more)) => merge(table, more),
            (_, value) => _ = table.insert(key, value),
        }
    }
}

/// Whether the schema has a place for every key in `value`.
fn is_described(root: &Value, schema: &Value, value: &Value) -> bool {
    let schema = schema::resolve(root, schema);
    let holds = |part: &Value| is_described(root, part, value);
    let within = match value {
        Value::Object(table) => table.iter().all(|(key, value)| {
            is_described(root, schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]), value)
        }),
        Value::Array(items) => items.iter().all(|item| is_described(root, &schema["items"], item)),
        _ => schema.get("const").is_none_or(|only| only == value),
    };
    within
        && schema != false
        && schema["type"] != "null"
        && schema["allOf"].as_array().is_none_or(|parts| parts.iter().all(holds))
        && schema["anyOf"].as_array().is_none_or(|parts| parts.iter().any(holds))
}

#[test]
fn every_example_is_a_sound_configuration_that_the_schema_describes() {
    let blocks = |(path, text): (PathBuf, String)| {
        let block = |rest: &str| (path.clone(), rest.split("```").next().unwrap().to_owned());
        text.split("```toml\n").skip(1).map(block).collect::<Vec<_>>()
    };
    let files = ["deploy/example.toml", "deploy/example-without-mqtt.toml", "daemon/src/demo/house.toml"];
    let files = files.map(|name| (project().join(name), fs::read_to_string(project().join(name)).unwrap()));
    let schema = schema::of_configuration();
    for (path, example) in manual().into_iter().flat_map(blocks).chain(files) {
        let mut whole: toml::Table = LEAST_HOME.parse().unwrap();
        merge(&mut whole, example.parse().unwrap());
        // The demo's devices are added by its simulation.
        let fault = Config::parse(&whole.to_string(), &project()).err().filter(|_| !path.ends_with("house.toml"));
        assert!(fault.is_none(), "{}: {fault:?} in\n{example}", path.display());
        let value = serde_json::to_value(whole).unwrap();
        assert!(is_described(&schema, &schema, &value), "{}: the schema lacks a key of\n{example}", path.display());
    }
    let misplaced = serde_json::json!({ "agents": { "hall": { "kind": "room", "litres": 200 } } });
    assert!(!is_described(&schema, &schema, &misplaced));
}

fn anchor(heading: &str) -> String {
    let kept = heading.trim_start_matches(['#', ' ']).chars().filter(|&c| c.is_alphanumeric() || " -_".contains(c));
    kept.collect::<String>().replace(' ', "-").to_lowercase()
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let mut broken = Vec::new();
    for (page, text) in manual() {
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let path = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_section = |text: String| text.lines().any(|line| line.starts_with('#') && anchor(line) == section);
            if !(section.is_empty() && path.exists() || fs::read_to_string(path).is_ok_and(has_section)) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

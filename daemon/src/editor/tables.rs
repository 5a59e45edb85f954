//! The configuration as JSON, which the page reads and edits with its secrets masked.

use mahas_web::setup::{Edit, Refusal, RefusalCause as Cause};
use serde_json::{Map, Value};

use crate::Config;

/// Stands for a secret that is stored.
pub const MASK: Value = Value::Bool(true);
const SECRET_KEYS: [&str; 5] = ["password", "password_hash", "token", "id_tags", "heartbeat_url"];
/// A secret that is typed in takes the place of these other forms of it.
const OTHER_FORMS: [(&str, &str); 3] =
    [("password", "password_file"), ("password", "password_hash"), ("token", "token_file")];
/// Twice that of the deepest key.
const MOST_LEVELS: usize = 16;

pub fn of(config: &Config) -> Value {
    toml::from_str(config.text()).unwrap_or_default()
}

pub fn names_a_file(key: &str) -> bool {
    key.ends_with("_file")
}

/// A file's name counts, since owners paste the token itself there. So does a notification's URL, which is its key.
pub fn is_secret(path: &[String], value: &Value) -> bool {
    let Some(key) = path.last().map(String::as_str).filter(|_| !value.is_object()) else { return false };
    SECRET_KEYS.contains(&key) || names_a_file(key) || path[0] == "notify" && key == "url"
}

pub fn at<'v>(tables: &'v Value, path: &[String]) -> &'v Value {
    path.iter().fold(tables, |value, level| match level.parse::<usize>() {
        Ok(index) if value.is_array() => &value[index],
        _ => &value[level],
    })
}

/// Calls `visit` for every value, tables and lists before what is in them.
pub fn walk(value: &mut Value, path: &mut Vec<String>, visit: &mut dyn FnMut(&[String], &mut Value)) {
    visit(path, value);
    let inner: Vec<(String, &mut Value)> = match value {
        Value::Object(table) => table.iter_mut().map(|(key, value)| (key.clone(), value)).collect(),
        Value::Array(list) => list.iter_mut().enumerate().map(|(index, value)| (index.to_string(), value)).collect(),
        _ => return,
    };
    for (level, value) in inner {
        path.push(level);
        walk(value, path, visit);
        path.pop();
    }
}

pub fn masked(stored: &Value) -> Value {
    let mut shown = stored.clone();
    walk(&mut shown, &mut Vec::new(), &mut |path, value| {
        if is_secret(path, value) {
            *value = MASK;
        }
    });
    shown
}

pub fn unmasked(mut edited: Value, stored: &Value) -> Value {
    walk(&mut edited, &mut Vec::new(), &mut |path, value| {
        if is_secret(path, value) && *value == MASK {
            *value = at(stored, path).clone();
        }
    });
    edited
}

pub fn edited(shown: &Value, edits: &[Edit]) -> Result<Value, Refusal> {
    let mut tables = shown.clone();
    for Edit { key, value } in edits {
        let refuse = |problem| Refusal::new(Cause::Invalid, problem).at(key);
        if key.is_empty() || key.len() + depth(value) > MOST_LEVELS {
            return Err(refuse(format!("a key has 1 to {MOST_LEVELS} levels, with those in its value")));
        }
        put(&mut tables, key, value).ok_or_else(|| refuse("a list or a plain value is replaced whole".into()))?;
    }
    walk(&mut tables, &mut Vec::new(), &mut |_, value| {
        let Some(table) = value.as_object_mut() else { return };
        table.retain(|_, value| !value.is_null());
        for (typed, other) in OTHER_FORMS {
            if table.get(typed).is_some_and(Value::is_string) && table.get(other) == Some(&MASK) {
                table.remove(other);
            }
        }
    });
    Ok(tables)
}

/// `None` if something other than a table is in the way.
fn put(table: &mut Value, key: &[String], value: &Value) -> Option<()> {
    let (table, (first, rest)) = (table.as_object_mut()?, key.split_first()?);
    if rest.is_empty() {
        table.insert(first.clone(), value.clone());
    } else if table.get(first).is_some_and(|inner| !inner.is_null()) {
        put(&mut table[first], rest, value)?;
    } else if !value.is_null() {
        table.insert(first.clone(), Value::Object(Map::new()));
        put(&mut table[first], rest, value)?;
    }
    Some(())
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Object(table) => 1 + table.values().map(depth).max().unwrap_or(0),
        Value::Array(list) => 1 + list.iter().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

//! Brings a file's text in line with edited tables, and leaves alone whatever did not change.

use std::ops::Range;

use mahas_web::setup::{Refusal, RefusalCause as Cause};
use serde_json::{Map, Value};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike};

use super::lists::{splice_tables, splice_values};

/// They say what the rest of their table means, so they are written first.
const LEADING_KEYS: [&str; 7] = ["kind", "name", "source", "via", "dialect", "topic", "entity"];

/// `before` is what `text` says.
pub fn rewrite(text: &str, before: &Value, after: &Value) -> Result<String, Refusal> {
    let unreadable = |error: toml_edit::TomlError| Refusal::new(Cause::FileInvalid, error.message());
    let (heading, tables) = text.split_at(heading_length(text));
    let mut document: DocumentMut = tables.parse().map_err(unreadable)?;
    align(document.as_table_mut(), before, after, &mut Vec::new(), true)?;
    let written = format!("{heading}{document}");
    Ok(if text.contains("\r\n") { written.replace("\r\n", "\n").replace('\n', "\r\n") } else { written })
}

/// The opening comments are the file's, and stay at its top, except those that touch the first table.
fn heading_length(text: &str) -> usize {
    let (mut read, mut heading) = (0, 0);
    for line in text.split_inclusive('\n') {
        read += line.len();
        if line.trim().is_empty() {
            heading = read;
        } else if !line.trim_start().starts_with('#') {
            return heading;
        }
    }
    read
}

/// `has_header` says that tables with a `[header]` can go in it.
fn align(
    table: &mut dyn TableLike,
    before: &Value,
    after: &Value,
    path: &mut Vec<String>,
    has_header: bool,
) -> Result<(), Refusal> {
    let Some(wanted) = after.as_object() else { return Ok(()) };
    for key in before.as_object().into_iter().flat_map(Map::keys).filter(|key| !wanted.contains_key(*key)) {
        table.remove(key);
    }
    for (key, value) in in_reading_order(wanted).filter(|(key, value)| !is_same(&before[key], value)) {
        path.push(key.clone());
        let is_table = table.get(key).is_some_and(Item::is_table_like);
        if value.is_object() && !is_table && has_header && gets_header(path) {
            table.insert(key, Item::Table(Table::new()));
        }
        let length = value.as_array().map(Vec::len);
        let lists_tables = value.as_array().is_some_and(|list| list.iter().all(Value::is_object));
        match table.get_mut(key) {
            Some(Item::Table(inner)) if value.is_object() => {
                let has_header = !inner.is_dotted();
                align(inner, &before[key], value, path, has_header)?;
                // `[agents]` needs no line above `[agents.hall]`, but an empty `[home_assistant]` means something.
                let is_new = inner.position().is_none() && has_header;
                inner.set_implicit(!inner.is_empty() && (is_new || inner.is_implicit()));
                inner.set_dotted(!has_header && !inner.is_empty());
            }
            Some(Item::Value(toml_edit::Value::InlineTable(inner))) if value.is_object() => {
                align(inner, &before[key], value, path, false)?;
                inner.set_dotted(inner.is_dotted() && !inner.is_empty());
                if !inner.to_string().contains('#') {
                    inner.fmt();
                }
            }
            Some(Item::ArrayOfTables(list)) if length == Some(list.len()) && lists_tables => {
                for (index, inner) in list.iter_mut().enumerate() {
                    align(inner, &before[key][index], &value[index], path, false)?;
                }
            }
            Some(Item::Value(toml_edit::Value::Array(list))) if length == Some(list.len()) => {
                for (index, old) in list.iter_mut().enumerate() {
                    if !is_same(&before[key][index], &value[index]) {
                        replace(old, &value[index], path)?;
                    }
                }
            }
            Some(Item::ArrayOfTables(list)) if length > Some(0) && lists_tables => {
                let (gone, added) = difference(&before[key], value);
                let table = |value| {
                    let mut table = Table::new();
                    align(&mut table, &Value::Null, value, path, false).map(|()| table)
                };
                splice_tables(list, gone, added.iter().map(table).collect::<Result<_, _>>()?);
            }
            Some(Item::Value(toml_edit::Value::Array(list))) if length.is_some() && is_on_several_lines(list) => {
                let (gone, added) = difference(&before[key], value);
                splice_values(list, gone, added.iter().map(|value| inline(value, path)).collect::<Result<_, _>>()?);
            }
            Some(Item::Value(old)) => replace(old, value, path)?,
            _ => drop(table.insert(key, Item::Value(inline(value, path)?))),
        }
        path.pop();
    }
    Ok(())
}

fn is_on_several_lines(list: &Array) -> bool {
    list.to_string().trim().contains('\n')
}

/// Between what two lists begin and end with alike: the places in the first, and the elements of the second.
fn difference<'a>(before: &Value, after: &'a Value) -> (Range<usize>, &'a [Value]) {
    let before = before.as_array().map_or(&[][..], Vec::as_slice);
    let after = after.as_array().map_or(&[][..], Vec::as_slice);
    let same = |(one, other): &(&Value, &Value)| is_same(one, other);
    let start = before.iter().zip(after).take_while(same).count();
    let end = before[start..].iter().rev().zip(after[start..].iter().rev()).take_while(same).count();
    (start..before.len() - end, &after[start..after.len() - end])
}

fn replace(old: &mut toml_edit::Value, value: &Value, path: &[String]) -> Result<(), Refusal> {
    let comments = old.decor().clone();
    *old = inline(value, path)?;
    *old.decor_mut() = comments;
    Ok(())
}

/// Devices and the like stay on one line.
fn gets_header(path: &[String]) -> bool {
    let path: Vec<&str> = path.iter().map(String::as_str).collect();
    matches!(
        path[..],
        [_] | ["agents" | "connections" | "notify" | "mqtt", _] | ["mqtt", "users", _] | ["grid", "peak"]
    )
}

fn in_reading_order(table: &Map<String, Value>) -> impl Iterator<Item = (&String, &Value)> {
    let mut entries: Vec<_> = table.iter().collect();
    let rank = |key: &str| LEADING_KEYS.iter().position(|leading| *leading == key).unwrap_or(LEADING_KEYS.len());
    entries.sort_by_key(|(key, value)| (rank(key), value.is_object()));
    entries.into_iter()
}

/// A browser sends 20.0 back as 20.
fn is_same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(one), Value::Number(other)) => one.as_f64() == other.as_f64(),
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| is_same(one, other))
        }
        (Value::Object(one), Value::Object(_)) => {
            other.as_object().map(Map::len) == Some(one.len()) && one.iter().all(|(key, one)| is_same(one, &other[key]))
        }
        _ => one == other,
    }
}

fn inline(value: &Value, path: &[String]) -> Result<toml_edit::Value, Refusal> {
    Ok(match value {
        Value::Null => return Err(Refusal::new(Cause::WrongType, "a list cannot have gaps").at(path)),
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().unwrap_or(f64::NAN).into(), Into::into),
        Value::String(text) => text.into(),
        Value::Array(list) => list.iter().map(|value| inline(value, path)).collect::<Result<Array, _>>()?.into(),
        Value::Object(table) => {
            let entries = in_reading_order(table).map(|(key, value)| Ok((key, inline(value, path)?)));
            entries.collect::<Result<InlineTable, Refusal>>()?.into()
        }
    })
}

#[cfg(test)]
mod tests {
    use mahas_web::setup::Edit;
    use serde_json::json;

    use super::super::tables;
    use super::*;

    const FILE: &str = "\
# My house.
[grid]
limit_w = 6000 # the fuse
peak.scheme = 'norway'

# The cold one.
[agents.hall]
kind = 'room'
# Grandmother's wish.
comfort = [18.0, 20, 22, 24]
switch = { dialect = 'tasmota', topic = 'hall' } # behind the sofa

[[agents.hall.schedule]]
from = '23:00'

[web]
";
    const LIST: &str = "switch = [ # all\n  'grid', # one\n  1, 2 # two\n]\n";

    /// Also checks that the text says what was asked for.
    fn edit(text: &str, key: &[&str], value: Value) -> Option<String> {
        let before: Value = toml::from_str(text).unwrap();
        let after =
            tables::edited(&before, &[Edit { key: key.iter().map(|&key| key.into()).collect(), value }]).ok()?;
        let written = rewrite(text, &before, &after).unwrap();
        let read: Value = toml::from_str(&written).unwrap_or_else(|error| panic!("{error}\n{written}"));
        assert!(is_same(&read, &after), "{key:?}\n{text}\n{written}");
        Some(written)
    }

    #[test]
    fn a_table_that_is_sent_back_whole_changes_only_where_it_differs() {
        let hall = json!({
            "kind": "room",
            "comfort": [18, 20, 22, 24],
            "switch": { "dialect": "tasmota", "topic": "porch" },
            "schedule": [{ "from": "23:00" }],
        });
        assert_eq!(edit(FILE, &["agents", "hall"], hall).unwrap(), FILE.replace("'hall'", "\"porch\""));
        let windows = FILE.replace('\n', "\r\n");
        assert_eq!(edit(&windows, &["grid", "limit_w"], json!(9000)).unwrap(), windows.replace("6000", "9000"));
    }

    #[test]
    fn a_new_agent_stands_with_the_others_and_has_its_devices_on_one_line() {
        let tank = json!({ "switch": { "topic": "t", "dialect": "shelly" }, "litres": 200, "kind": "water-heater" });
        let table =
            "[agents.tank]\nkind = \"water-heater\"\nlitres = 200\nswitch = { dialect = \"shelly\", topic = \"t\" }";
        assert_eq!(edit(FILE, &["agents", "tank"], tank).unwrap(), FILE.replace("[web]", &format!("{table}\n\n[web]")));
        assert_eq!(edit("# Hello.\n", &["agents", "a"], json!({ "b": 1 })).unwrap(), "# Hello.\n[agents.a]\nb = 1\n");
    }

    #[test]
    fn comments_outlast_the_first_table_and_a_change_in_their_list() {
        let text = "# My house.\n\n# Dear.\n[tariff]\na = 1\n[grid]\nband = [\n  10, # frost\n  20,\n]\n\
                    # Night.\n[[grid.periods]]\nfrom = 23 # bed\n";
        assert_eq!(edit(text, &["tariff"], Value::Null).unwrap(), text.replace("# Dear.\n[tariff]\na = 1\n", ""));
        assert_eq!(edit(text, &["grid", "band"], json!([10, 19])).unwrap(), text.replace("20", "19"));
        assert_eq!(edit(text, &["grid", "periods"], json!([{ "from": 22 }])).unwrap(), text.replace("23", "22"));
    }

    #[test]
    fn rows_that_stay_keep_their_comments_when_their_list_grows_or_shrinks() {
        let text = "[grid]\nband = [ # all\n  10, # frost\n  # Cosy.\n  20, # warm\n]\n";
        let band = |text: &str, value| edit(text, &["grid", "band"], value).unwrap();
        assert_eq!(band(text, json!([20])), text.replace("  10, # frost\n", ""));
        assert_eq!(band(text, json!([10])), text.replace("  # Cosy.\n  20, # warm\n", ""));
        assert_eq!(band(text, json!([10, 15, 20])), text.replace("frost\n", "frost\n  15,\n"));
        assert_eq!(band(&text.replace("20,", "20"), json!([10, 20, 30])), text.replace("warm\n", "warm\n  30,\n"));
        assert!(band("[grid]\nband = [1, # one\n 2, 3]\n", json!([1, 3])).contains("# one"));

        let text = "[grid]\n# Low.\n[[grid.steps]]\nw = 2\n# High.\n[[grid.steps]]\nw = 9 # rare\n[web]\n";
        let steps = |watts: &[u8]| edit(text, &["grid", "steps"], watts.iter().map(|w| json!({ "w": w })).collect());
        assert_eq!(steps(&[9]).unwrap(), text.replace("# Low.\n[[grid.steps]]\nw = 2\n", ""));
        assert_eq!(steps(&[2, 5, 9]).unwrap(), text.replace("# High.", "\n[[grid.steps]]\nw = 5\n# High."));
        assert!(steps(&[1, 2, 9]).unwrap().contains("# Low."));
    }

    #[test]
    fn whatever_is_edited_the_text_says_it() {
        const WORDS: [&str; 10] =
            ["grid", "peak", "scheme", "agents", "hall", "switch", "schedule", "web", "a.b \"c\"\n[d]", ""];
        fn random(dice: &mut fastrand::Rng, depth: u8) -> Value {
            let word = |dice: &mut fastrand::Rng| WORDS[dice.usize(..WORDS.len())];
            match dice.u8(..if depth == 0 { 2 } else { 5 }) {
                0 => json!(word(dice)),
                1 => json!(f64::from(dice.i8(..)) / 4.0),
                2 => (0..dice.u8(..3)).map(|_| random(dice, depth - 1)).collect(),
                _ => (0..dice.u8(..3)).map(|_| (word(dice), random(dice, depth - 1))).collect(),
            }
        }
        let starts: [&[&str]; 4] = [&[], &["grid"], &["grid", "peak"], &["agents", "hall"]];
        for seed in 0..200 {
            let (mut dice, mut text) = (fastrand::Rng::with_seed(seed), format!("{LIST}{FILE}"));
            for _ in 0..8 {
                let mut key = starts[dice.usize(..starts.len())].to_vec();
                key.extend((0..dice.u8(..3)).map(|_| WORDS[dice.usize(..WORDS.len())]));
                let value = if dice.u8(..3) == 0 { Value::Null } else { random(&mut dice, 2) };
                text = edit(&text, &key, value).unwrap_or(text);
            }
        }
    }
}

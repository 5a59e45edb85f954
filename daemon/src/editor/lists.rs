//! Adds to a list or takes from it, so that the elements which stay keep their comments.

use std::ops::Range;

use toml_edit::{Array, ArrayOfTables, RawString, Table, Value};

pub fn splice_tables(list: &mut ArrayOfTables, gone: Range<usize>, added: Vec<Table>) {
    let mut tables: Vec<Table> = list.iter().cloned().collect();
    tables.splice(gone, added);
    *list = tables.into_iter().collect();
}

/// An element with the lines above it, and the rest of its own line.
struct Row {
    above: String,
    value: Value,
    beside: String,
}

/// For a list over several lines. toml_edit files a comment at the end of a line under the next element.
pub fn splice_values(list: &mut Array, gone: Range<usize>, added: Vec<Value>) {
    let text = |raw: Option<&RawString>| raw.and_then(RawString::as_str).unwrap_or_default().to_owned();
    let cut_first_line = |gap: String| {
        let (beside, below) = gap.split_at(gap.find('\n').unwrap_or(0));
        (beside.to_owned(), below.to_owned())
    };
    let mut values: Vec<Value> = list.iter().cloned().collect();
    let mut last_gap = text(Some(list.trailing()));
    if let Some(last) = values.last_mut().filter(|_| !list.trailing_comma()) {
        last_gap.insert_str(0, &text(last.decor().suffix()));
        last.decor_mut().set_suffix("");
    }
    let gaps = values.iter().map(|value| text(value.decor().prefix())).chain([last_gap]);
    let (mut besides, mut aboves): (Vec<_>, Vec<_>) = gaps.map(cut_first_line).unzip();
    let (opening, closing) = (besides.remove(0), aboves.pop().unwrap_or_default());
    let indent = aboves.iter().find_map(|above| Some(above[above.rfind('\n')?..].to_owned()));
    let new_row = |value| Row { above: indent.clone().unwrap_or("\n  ".into()), value, beside: String::new() };
    let old_row = |((above, value), beside)| Row { above, value, beside };
    let mut rows: Vec<Row> = aboves.into_iter().zip(values).zip(besides).map(old_row).collect();
    rows.splice(gone, added.into_iter().map(new_row));

    let join = |beside: &str, below: &str| {
        let ends_comment = if beside.contains('#') && !below.starts_with('\n') { "\n" } else { "" };
        format!("{beside}{ends_comment}{below}")
    };
    list.clear();
    let mut before = opening;
    for Row { above, mut value, beside } in rows {
        value.decor_mut().set_prefix(join(&before, &above));
        list.push_formatted(value);
        before = beside;
    }
    list.set_trailing_comma(!list.is_empty());
    list.set_trailing(join(&before, &closing));
}

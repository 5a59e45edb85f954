//! Tables as CSV files that a spreadsheet opens safely.

use axum::http::header;
use axum::response::{IntoResponse, Response};

/// A spreadsheet takes `-A1` for a formula and `1-2` for a date, unless an apostrophe comes first.
pub(super) fn as_text(cell: &str) -> String {
    if cell.starts_with(char::is_alphabetic) { cell.to_owned() } else { format!("'{cell}") }
}

/// To three decimals, and never `-0.000`.
pub(super) fn as_number(value: f64) -> String {
    format!("{:.3}", (value * 1000.0).round() / 1000.0 + 0.0)
}

pub(super) fn to_csv<const N: usize>(heading: [&str; N], lines: impl Iterator<Item = [String; N]>) -> Vec<u8> {
    // Without the byte order mark, Excel does not read it as UTF-8.
    let mut table = csv::Writer::from_writer("\u{feff}".as_bytes().to_vec());
    for line in std::iter::once(heading.map(str::to_owned)).chain(lines) {
        table.write_record(line).expect("writing to memory cannot fail");
    }
    table.into_inner().expect("writing to memory cannot fail")
}

pub(super) fn download(file_name: &str, csv: Vec<u8>) -> Response {
    let attachment = format!("attachment; filename=\"{file_name}\"");
    ([(header::CONTENT_TYPE, "text/csv; charset=utf-8"), (header::CONTENT_DISPOSITION, &attachment)], csv)
        .into_response()
}

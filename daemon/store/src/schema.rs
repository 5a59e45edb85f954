//! The stored format, and the way from each earlier one to the present.

use rusqlite::{Connection, ErrorCode};

use crate::Error;

/// Entry `n` takes a store from format `n` to `n + 1`. A released entry is never edited.
const MIGRATIONS: [&str; 2] = [include_str!("migrations/1.sql"), include_str!("migrations/2.sql")];

pub const VERSION: usize = MIGRATIONS.len();

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"MAHS");

/// A write changes a few rows in each of many tables, and costs a whole page for each. So pages are half the usual size.
const PAGE_BYTES: u32 = 2048;

/// A higher number is a damaged header, which must not keep the daemon from starting as a newer store does.
const HIGHEST_CREDIBLE_VERSION: usize = 255;

/// The format of a store that this version can use; 0 for an empty file.
pub fn version(db: &Connection) -> Result<usize, Error> {
    let header = |name| db.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
    match (header("application_id")?, header("user_version")? as usize) {
        (0, 0) if tables(db)?.is_empty() => Ok(0),
        (APPLICATION_ID, version @ 1..=VERSION) => Ok(version),
        (APPLICATION_ID, version @ 1..=HIGHEST_CREDIBLE_VERSION) => Err(Error::Newer(version)),
        _ => Err(Error::Foreign),
    }
}

pub fn migrate(db: &mut Connection) -> Result<(), Error> {
    let found = version(db)?;
    if found == 0 {
        db.pragma_update(None, "page_size", PAGE_BYTES)?;
    }
    if found < VERSION {
        let transaction = db.transaction()?;
        for migration in &MIGRATIONS[found..] {
            transaction.execute_batch(migration)?;
        }
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", VERSION)?;
        transaction.commit()?;
    }
    Ok(())
}

/// Reads every page, and compares the tables with those that the file's format should have.
pub fn verify(db: &Connection) -> Result<(), Error> {
    let damage = |error: Error| match error {
        // SQLite has no code of its own for a header or table definition that makes no sense.
        Error::Sqlite(error) if error.sqlite_error_code().is_none_or(|code| code == ErrorCode::Unknown) => {
            Error::Damaged(error.to_string())
        }
        other => other,
    };
    compare(db).map_err(damage)
}

fn compare(db: &Connection) -> Result<(), Error> {
    let model = Connection::open_in_memory()?;
    for migration in &MIGRATIONS[..version(db)?] {
        model.execute_batch(migration)?;
    }
    let verdict: String = db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    if verdict != "ok" {
        return Err(Error::Damaged(verdict.replace('\n', " ")));
    }
    for table in tables(&model)? {
        if columns(db, &table)? != columns(&model, &table)? {
            return Err(Error::Damaged(format!("the table {table} is missing or altered")));
        }
    }
    Ok(())
}

pub fn tables(db: &Connection) -> rusqlite::Result<Vec<String>> {
    db.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'")?.query_map([], |row| row.get(0))?.collect()
}

pub fn columns(db: &Connection, table: &str) -> rusqlite::Result<Vec<String>> {
    db.prepare("SELECT name FROM pragma_table_info(?1)")?.query_map([table], |row| row.get(0))?.collect()
}

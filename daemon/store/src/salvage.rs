//! Getting what can be got from a damaged file.

use std::path::{Path, PathBuf};

use rusqlite::types::ToSqlOutput;
use rusqlite::{Connection, Row, params_from_iter};

use crate::files::{self, Draft};
use crate::{Error, schema};

pub const LABEL: &str = "damaged";
/// A dying card would otherwise fill itself with copies.
const MOST_KEPT: usize = 3;

/// Replaces the store of `dir` by a sound one with the rows that can still be read. Returns where the old one is.
pub fn rebuild(dir: &Path) -> Result<Option<PathBuf>, Error> {
    let path = files::database(dir);
    let draft = Draft::beside(&path)?;
    let mut sound = files::open_to_write(draft.path())?;
    files::shrink_cache(&sound)?;
    schema::migrate(&mut sound)?;
    copy_rows(&open_leniently(&path)?, &mut sound)?;
    drop(sound);
    let aside = draft.replace_store(dir, LABEL)?;
    for old in files::set_aside(dir, LABEL).iter().rev().filter(|&old| Some(old) != aside.as_ref()).skip(MOST_KEPT - 1)
    {
        files::remove_database(old)?;
    }
    Ok(aside)
}

pub fn open_leniently(path: &Path) -> Result<Connection, Error> {
    let db = files::open_untouched(path)?;
    // This makes SQLite put up with a file that was cut short. If it fails, so does each read.
    let _ = db.execute_batch("PRAGMA writable_schema = ON");
    let _ = files::shrink_cache(&db);
    Ok(db)
}

fn copy_rows(damaged: &Connection, sound: &mut Connection) -> Result<(), Error> {
    let transaction = sound.transaction()?;
    for table in schema::tables(&transaction)? {
        let mut columns = schema::columns(&transaction, &table)?;
        // A file of an earlier format lacks the later columns, which have defaults.
        if let Some(found) =
            schema::columns(damaged, &table).ok().filter(|found| columns.starts_with(found) && !found.is_empty())
        {
            columns = found;
        }
        let (names, places) = (columns.join(", "), vec!["?"; columns.len()].join(", "));
        let mut insert = transaction.prepare(&format!("INSERT OR IGNORE INTO {table} ({names}) VALUES ({places})"))?;
        let mut failure = None;
        readable_rows(damaged, &table, &names, |row| {
            let values = (0..columns.len()).map(|index| ToSqlOutput::Borrowed(row.get_ref_unwrap(index)));
            // A garbled row is left behind, but a disk that takes no more must not pass for a finished copy.
            match insert.execute(params_from_iter(values)) {
                Err(error) if !is_about_values(&error) => failure = Some(error),
                _ => {}
            }
        });
        failure.map_or(Ok(()), Err)?;
    }
    Ok(transaction.commit()?)
}

fn is_about_values(error: &rusqlite::Error) -> bool {
    use rusqlite::ErrorCode::{ConstraintViolation, TooBig, TypeMismatch};
    matches!(error.sqlite_error_code(), Some(ConstraintViolation | TypeMismatch | TooBig))
}

/// Reads a table from its start up to any damage, and then from its end. A row may be visited twice.
pub fn readable_rows(db: &Connection, table: &str, columns: &str, mut visit: impl FnMut(&Row)) {
    let mut scan = |order: &str| -> rusqlite::Result<()> {
        let mut select = db.prepare(&format!("SELECT {columns} FROM {table} NOT INDEXED {order}"))?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            visit(row);
        }
        Ok(())
    };
    // A table without row ids is stored in the order of its first column.
    let _ = scan("").or_else(|_| scan("ORDER BY rowid DESC")).or_else(|_| scan("ORDER BY 1 DESC"));
}

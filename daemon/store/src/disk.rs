//! The open database file of the writer.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, params};

use crate::files::Draft;
use crate::pending::{Batch, Key, Pending, Value};
use crate::{Error, files, record, salvage, schema};

pub struct Disk {
    db: Connection,
    path: PathBuf,
    inode: u64,
    records_since_pruning: usize,
}

/// Pruning reads whole tables, so it waits for this many new rows.
const PRUNE_EVERY: usize = 5000;

impl Disk {
    /// Creates the file if need be, and brings it to the present format.
    pub fn open(dir: &Path) -> Result<Self, Error> {
        let path = files::database(dir);
        if !path.exists() {
            // It appears whole, so that an empty file always means a loss.
            let draft = Draft::beside(&path)?;
            schema::migrate(&mut files::open_to_write(draft.path())?)?;
            files::remove_database(&path)?;
            draft.move_to(&path)?;
        }
        let mut db = files::open_to_write(&path)?;
        schema::version(&db)?;
        files::shrink_cache(&db)?;
        // Writes are few, so each can afford to survive a power cut.
        db.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
             PRAGMA wal_autocheckpoint = 500; PRAGMA journal_size_limit = 2500000",
        )?;
        schema::migrate(&mut db)?;
        let inode = fs::metadata(&path).map_err(Error::at(&path))?.ino();
        Ok(Self { db, path, inode, records_since_pruning: PRUNE_EVERY })
    }

    /// Writes would go on succeeding, into a log that SQLite discards beside an empty file.
    pub fn is_emptied(&self) -> bool {
        fs::metadata(&self.path).is_ok_and(|file| file.len() == 0)
    }

    /// False once the file has been deleted or replaced, after which writes would succeed and be lost.
    pub fn is_in_place(&self) -> bool {
        fs::metadata(&self.path).is_ok_and(|file| file.ino() == self.inode)
    }

    pub fn load(&self) -> Pending {
        load(&self.db)
    }

    /// All or nothing.
    pub fn write(&mut self, batch: &Batch) -> Result<(), Error> {
        let transaction = self.db.transaction()?;
        for (key, value) in &batch.values {
            put(&transaction, key, value.as_ref())?;
        }
        for record in &batch.records {
            record.write(&transaction)?;
        }
        self.records_since_pruning += batch.records.len();
        if !batch.records.is_empty() && self.records_since_pruning >= PRUNE_EVERY {
            record::prune(&transaction)?;
            self.records_since_pruning = 0;
        }
        Ok(transaction.commit()?)
    }
}

fn put(db: &Connection, key: &Key, value: Option<&Value>) -> rusqlite::Result<usize> {
    match (key, value) {
        (Key::Memory { node, key }, Some(json)) => db
            .prepare_cached(
                "INSERT INTO memory VALUES (?1, ?2, CAST(?3 AS TEXT))
                 ON CONFLICT DO UPDATE SET json = excluded.json WHERE json != excluded.json",
            )?
            .execute(params![node, key, &json.bytes[..]]),
        (Key::Memory { node, key }, None) => {
            db.prepare_cached("DELETE FROM memory WHERE node = ?1 AND key = ?2")?.execute([node, key])
        }
        (Key::Retained(topic), Some(Value { bytes, qos })) => db
            .prepare_cached(
                "INSERT INTO retained VALUES (?1, ?2, ?3)
                 ON CONFLICT DO UPDATE SET payload = ?2, qos = ?3 WHERE payload != ?2 OR qos != ?3",
            )?
            .execute(params![topic, &bytes[..], qos]),
        (Key::Retained(topic), None) => db.prepare_cached("DELETE FROM retained WHERE topic = ?1")?.execute([topic]),
    }
}

/// Memory and retained messages, as far as they can be read.
pub fn load(db: &Connection) -> Pending {
    let mut pending = Pending::default();
    salvage::readable_rows(db, "memory", "node, key, json", |row| {
        if let Ok((node, key, json)) = <(String, String, String)>::try_from(row) {
            pending.load(Key::Memory { node, key }, json.into());
        }
    });
    salvage::readable_rows(db, "retained", "topic, payload, qos", |row| {
        if let Ok((topic, payload, qos)) = <(String, Vec<u8>, u8)>::try_from(row) {
            pending.load(Key::Retained(topic), Value { bytes: payload.into(), qos });
        }
    });
    pending
}

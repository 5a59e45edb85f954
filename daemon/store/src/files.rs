//! The files of a state directory, and the ways of opening them.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, chown};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use crate::Error;

const DATABASE: &str = "mahas.db";
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
/// A quarter of a megabyte. The system's page cache does the rest, outside the daemon's memory.
const SMALL_CACHE: &str = "PRAGMA cache_size = -256";
/// A process that was killed a moment ago may not be quite gone.
const LOCK_TRIES: u32 = 25;
const LOCK_PAUSE: Duration = Duration::from_millis(20);

pub fn database(dir: &Path) -> PathBuf {
    dir.join(DATABASE)
}

pub fn suffixed(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Holds until the handle is dropped or the process dies. Locking the directory itself needs no space and no writing.
pub fn lock(dir: &Path) -> Result<File, Error> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir).map_err(Error::at(dir))?;
    let handle = File::open(dir).map_err(Error::at(dir))?;
    for _ in 0..LOCK_TRIES {
        match handle.try_lock() {
            Ok(()) => return Ok(handle),
            Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_PAUSE),
            Err(TryLockError::Error(problem)) => return Err(Error::at(dir)(problem)),
        }
    }
    Err(Error::Locked(dir.to_owned()))
}

/// Makes an empty file for its owner alone, since history shows when people are at home.
pub fn create_private(path: &Path) -> Result<(), Error> {
    File::options().write(true).create_new(true).mode(0o600).open(path).map(drop).map_err(Error::at(path))
}

pub fn open_to_write(path: &Path) -> Result<Connection, Error> {
    let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    Ok(db)
}

/// For reading beside a writer.
pub fn open_to_read(path: &Path) -> Result<Connection, Error> {
    fs::metadata(path).map_err(Error::at(path))?;
    let shared = || {
        let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        db.busy_timeout(BUSY_TIMEOUT)?;
        shrink_cache(&db).map(|()| db)
    };
    // Sharing takes an index file. Where the disk has no room for one, nobody is writing either.
    shared().or_else(|error| match &error {
        Error::Sqlite(cause) if cause.sqlite_error_code() != Some(rusqlite::ErrorCode::DatabaseBusy) => {
            open_untouched(path)
        }
        _ => Err(error),
    })
}

/// For reading a file that nobody writes. It changes and creates nothing, so it works on a full or read-only disk.
pub fn open_untouched(path: &Path) -> Result<Connection, Error> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY;
    if suffixed(path, "-wal").exists() {
        // In exclusive mode the log's index is kept on the heap.
        let db = Connection::open_with_flags_and_vfs(path, flags, "unix-none")?;
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        db.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
        Ok(db)
    } else {
        let escaped: String = path.as_os_str().as_encoded_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
        Ok(Connection::open_with_flags(format!("file:{escaped}?immutable=1"), flags | OpenFlags::SQLITE_OPEN_URI)?)
    }
}

pub fn shrink_cache(db: &Connection) -> Result<(), Error> {
    Ok(db.execute_batch(SMALL_CACHE)?)
}

/// A file under construction, which is removed unless it has been moved into place.
pub struct Draft(PathBuf);

impl Draft {
    pub fn beside(path: &Path) -> Result<Self, Error> {
        let draft = Self(suffixed(path, ".partial"));
        remove_database(&draft.0)?;
        create_private(&draft.0)?;
        Ok(draft)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn move_to(self, path: &Path) -> Result<(), Error> {
        sync(&self.0)?;
        fs::rename(&self.0, path).map_err(Error::at(path))?;
        sync(path.parent().filter(|dir| dir != &Path::new("")).unwrap_or(Path::new(".")))
    }

    /// Becomes the store of `dir`. The former one is kept under a name with `label`, which is returned.
    pub fn replace_store(self, dir: &Path, label: &str) -> Result<Option<PathBuf>, Error> {
        // Root may be restoring for the service's user. Anyone else cannot give a file away, and need not.
        let owner = fs::metadata(dir).map_err(Error::at(dir))?;
        let _ = chown(&self.0, Some(owner.uid()), Some(owner.gid()));
        sync(&self.0)?;

        let path = database(dir);
        let stamp = Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ");
        let aside = path.exists().then(|| suffixed(&path, &format!(".{label}-{stamp}")));
        if let Some(aside) = &aside {
            fs::rename(&path, aside).map_err(Error::at(&path))?;
            unless_absent(fs::rename(suffixed(&path, "-wal"), suffixed(aside, "-wal"))).map_err(Error::at(&path))?;
        }
        remove_database(&path)?;
        self.move_to(&path).map(|()| aside)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = remove_database(&self.0);
    }
}

/// The stores that were kept under `label`, oldest first.
pub fn set_aside(dir: &Path, label: &str) -> Vec<PathBuf> {
    let prefix = format!("{DATABASE}.{label}-");
    let names = fs::read_dir(dir).into_iter().flatten().flatten().filter_map(|one| one.file_name().into_string().ok());
    let mut paths: Vec<_> =
        names.filter(|name| name.starts_with(&prefix) && name.ends_with('Z')).map(|name| dir.join(name)).collect();
    paths.sort();
    paths
}

pub fn remove_database(path: &Path) -> Result<(), Error> {
    ["", "-wal", "-shm", "-journal"]
        .iter()
        .try_for_each(|suffix| unless_absent(fs::remove_file(suffixed(path, suffix))).map_err(Error::at(path)))
}

fn unless_absent(outcome: std::io::Result<()>) -> std::io::Result<()> {
    outcome.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn sync(path: &Path) -> Result<(), Error> {
    File::open(path).and_then(|file| file.sync_all()).map_err(Error::at(path))
}

//! Passwords, and the files that hold them.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use ring::rand::{SecureRandom, SystemRandom};
use tempfile::NamedTempFile;

/// The broker's login for the owner and the other commands.
pub const OWNER_LOGIN: &str = "owner";
/// Easy to type on a phone, with no letters that look like digits.
const ALPHABET: &[u8; 32] = b"abcdefghijkmnpqrstuvwxyz23456789";
const SET_GROUP_ID: u32 = 0o2000;

/// 100 bits, in fewer characters than any plug's limit.
pub fn new_password() -> anyhow::Result<String> {
    let mut bytes = [0; 20];
    SystemRandom::new().fill(&mut bytes).map_err(|_| anyhow!("this system gives no random numbers"))?;
    Ok(bytes.iter().map(|&byte| char::from(ALPHABET[usize::from(byte) % ALPHABET.len()])).collect())
}

/// Replaces the file in one step.
pub fn write_private(path: &Path, text: &[u8]) -> anyhow::Result<()> {
    let written = Unfinished::write(path, text).and_then(Unfinished::finish);
    written.with_context(|| format!("cannot write {} (use sudo, or name another file with --config)", path.display()))
}

/// A file's next contents, on disk beside it. Dropping this leaves the file as it was.
pub struct Unfinished {
    file: NamedTempFile,
    path: PathBuf,
    folder: File,
}

impl Unfinished {
    /// Only its owner can read it, and the group of a folder that passes its group on, as the packaged /etc/mahas does.
    pub fn write(path: &Path, text: &[u8]) -> io::Result<Self> {
        let path = std::path::absolute(path)?;
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        let (mut file, folder) = (NamedTempFile::new_in(folder)?, File::open(folder)?);
        if folder.metadata()?.mode() & (SET_GROUP_ID | 0o007) == SET_GROUP_ID {
            // Not when it is made, since a strict umask would then keep the service out.
            file.as_file().set_permissions(Permissions::from_mode(0o640))?;
        }
        file.write_all(text)?;
        file.as_file().sync_all()?;
        Ok(Self { file, path, folder })
    }

    pub fn finish(self) -> io::Result<()> {
        self.file.persist(&self.path)?;
        // The file is in place by now, and some file systems cannot sync a folder.
        let _ = self.folder.sync_all();
        Ok(())
    }
}

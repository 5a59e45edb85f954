//! The configuration's file, or its draft during the first run: reading it, and replacing it in one step.

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use mahas_protocol::Phrased;
use mahas_web::setup::{Change, Refusal, RefusalCause as Cause, Setup, Warning};
use serde_json::{Value, json};

use super::{document, first_run, rules, tables};
use crate::setup::secrets::{self, Unfinished};
use crate::{Config, ConfigError};

#[derive(Clone)]
pub struct ConfigurationFile {
    path: PathBuf,
    /// `Some` during the first run.
    draft: Option<Config>,
    /// Its secret key keeps a revision from betraying the file's passwords.
    hasher: RandomState,
}

/// A change that is on disk, but not yet under the file's name.
pub struct Staged {
    file: ConfigurationFile,
    former: Config,
    next: Config,
    /// To be put in place in this order.
    parts: Vec<Unfinished>,
}

impl ConfigurationFile {
    pub fn new(path: &Path, config: &Config) -> Self {
        Self { path: path.to_owned(), draft: config.is_draft.then(|| config.clone()), hasher: RandomState::new() }
    }

    pub(super) fn is_overtaken(&self) -> bool {
        self.draft.is_some() && !first_run::is_due(&self.path)
    }

    pub(super) fn load(&self) -> Result<Config, ConfigError> {
        self.draft.clone().map_or_else(|| Config::load(&self.path), Ok)
    }

    /// A file with a fault is not shown, since a misspelt key may hold a secret.
    pub(super) fn load_for_page(&self) -> Result<Config, Refusal> {
        if self.is_overtaken() {
            let problem = format!("{} has been written meanwhile; reload mahas to use it", self.path.display());
            return Err(Refusal::new(Cause::FileInvalid, problem));
        }
        self.load().map_err(|fault| Refusal::new(Cause::FileInvalid, fault))
    }

    pub(super) fn revision(&self, config: &Config) -> String {
        format!("{:016x}", self.hasher.hash_one((config.text(), config.is_draft)))
    }

    pub(super) fn show(&self, config: &Config) -> Setup {
        let shown = tables::masked(&tables::of(config));
        Setup {
            revision: self.revision(config),
            first_run: config.is_draft,
            needs_password: config.is_draft && !first_run::is_guarded(&shown),
            writable: self.is_writable(),
            config: shown,
            warnings: config
                .page_warnings()
                .map(|said| Phrased::new(Warning { text: said.to_string() }, [said]))
                .collect(),
        }
    }

    /// The configuration as it is and as the change would leave it, checked as `check` does.
    pub(super) fn edit(&self, change: &Change) -> Result<(Config, Config), Refusal> {
        let former = self.load_for_page()?;
        if change.revision != self.revision(&former) {
            return Err(stale());
        }
        let stored = tables::of(&former);
        let shown = tables::masked(&stored);
        let mut edited = tables::edited(&shown, &change.edits)?;
        rules::check(&shown, &edited, std::env::var_os("CREDENTIALS_DIRECTORY").is_some())?;
        let is_draft = former.is_draft && !change.finish;
        if former.is_draft && change.finish {
            first_run::finish(&mut edited, change.host.as_deref())?;
        }
        if edited["mqtt"] != shown["mqtt"] {
            add_owner_login(&mut edited).map_err(|error| Refusal::new(Cause::Invalid, error))?;
        }
        let text = document::rewrite(former.text(), &stored, &tables::unmasked(edited, &stored))?;
        let next = Config::from_text(&self.path, &text, &former.base_dir, is_draft)?;
        next.check_files()?;
        next.check_tempo_token()?;
        Ok((former, next))
    }

    pub(super) fn stage(self, former: Config, next: Config) -> Result<Staged, Refusal> {
        if !self.is_writable() {
            return Err(read_only(format_args!("{} cannot be written", self.path.display())));
        }
        let mut texts = Vec::new();
        if next.is_draft {
            texts.push((first_run::draft_path(&self.path), next.text()));
        } else if former.is_draft || former.text() != next.text() {
            texts.extend((!former.is_draft).then(|| (self.path.with_added_extension("previous"), former.text())));
            texts.push((self.target(), next.text()));
        }
        let write = |(path, text): (PathBuf, &str)| Unfinished::write(&path, text.as_bytes()).map_err(read_only);
        let parts = texts.into_iter().map(write).collect::<Result<_, _>>()?;
        Ok(Staged { file: self, former, next, parts })
    }

    /// A link is followed, not replaced.
    fn target(&self) -> PathBuf {
        fs::canonicalize(&self.path).or_else(|_| std::path::absolute(&self.path)).unwrap_or_else(|_| self.path.clone())
    }

    /// The service replaces a file that is root's, so the folder decides, unless nobody may write the file.
    pub(super) fn is_writable(&self) -> bool {
        let target = self.target();
        let is_locked = fs::metadata(&target).is_ok_and(|file| file.permissions().readonly());
        !is_locked && target.parent().is_some_and(|folder| tempfile::tempfile_in(folder).is_ok())
    }
}

impl Staged {
    pub fn commit(self) -> Result<ConfigurationFile, Refusal> {
        let Self { file, former, next, parts } = self;
        // Applying takes a moment, in which somebody may have saved the file.
        if !file.load_for_page().is_ok_and(|now| now.text() == former.text()) {
            return Err(stale());
        }
        parts.into_iter().try_for_each(Unfinished::finish).map_err(read_only)?;
        if former.is_draft && !next.is_draft {
            let _ = fs::remove_file(first_run::draft_path(&file.path));
        }
        Ok(ConfigurationFile { draft: next.is_draft.then_some(next), ..file })
    }
}

/// Once the embedded broker has logins, the other commands need an owner's.
fn add_owner_login(tables: &mut Value) -> anyhow::Result<()> {
    let Some(users) = tables.pointer_mut("/mqtt/users").and_then(Value::as_object_mut) else { return Ok(()) };
    if !users.is_empty() && users.values().all(|user| user["role"] != "owner") {
        let login = json!({ "role": "owner", "password": secrets::new_password()? });
        users.entry(secrets::OWNER_LOGIN).or_insert(login);
    }
    Ok(())
}

fn stale() -> Refusal {
    Refusal::new(Cause::Stale, "the configuration has changed since it was read")
}

fn read_only(cause: impl std::fmt::Display) -> Refusal {
    Refusal::new(Cause::ReadOnly, format_args!("the configuration cannot be saved: {cause}"))
}

//! The browsers that are signed in.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::{SignedDuration, Timestamp};
use ring::rand::{self, SystemRandom};
use serde::{Deserialize, Serialize};

use super::{Credentials, fingerprint};

pub(super) const LIFETIME: SignedDuration = SignedDuration::from_hours(30 * 24);
/// Many times a household's devices. The oldest makes room.
const MOST_SESSIONS: usize = 64;

#[derive(Default)]
pub(crate) struct Sessions {
    /// Oldest first.
    open: Vec<Session>,
    file: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Session {
    id: String,
    since: Timestamp,
}

/// It gives away neither token nor password, and no longer matches if the password changed while mahas was stopped.
fn id_of(token: &str, credentials: &Credentials) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(fingerprint(&format!("{token} {}", credentials.secret())))
}

impl Sessions {
    /// A missing or damaged file only means signing in again.
    pub fn keep_in(&mut self, file: PathBuf) {
        self.open = std::fs::read(&file).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
        self.file = Some(file);
    }

    /// Returns the token.
    pub(super) fn open(&mut self, credentials: &Credentials, now: Timestamp) -> Option<String> {
        let token = BASE64_URL_SAFE_NO_PAD.encode(rand::generate::<[u8; 32]>(&SystemRandom::new()).ok()?.expose());
        self.open.push(Session { id: id_of(&token, credentials), since: now });
        self.open.drain(..self.open.len().saturating_sub(MOST_SESSIONS));
        self.save();
        Some(token)
    }

    pub(super) fn is_open(&self, token: &str, credentials: &Credentials, now: Timestamp) -> bool {
        let id = id_of(token, credentials);
        self.open.iter().any(|session| session.id == id && now.duration_since(session.since).abs() < LIFETIME)
    }

    pub(super) fn end(&mut self, token: &str, credentials: &Credentials) {
        let id = id_of(token, credentials);
        self.end_where(|session| session.id == id);
    }

    pub(super) fn end_all(&mut self) {
        self.end_where(|_| true);
    }

    fn end_where(&mut self, is_over: impl Fn(&Session) -> bool) {
        if self.open.extract_if(.., |session| is_over(session)).count() > 0 {
            self.save();
        }
    }

    fn save(&self) {
        let Some(path) = &self.file else { return };
        let file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path);
        if let Err(error) = file.and_then(|mut file| file.write_all(&serde_json::to_vec(&self.open)?)) {
            log::warn!("the web sessions cannot be saved in {}: {error}", path.display());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Timestamp = Timestamp::UNIX_EPOCH;

    fn login(password: &str) -> Credentials {
        Credentials::Password { username: "owner".into(), password: password.into() }
    }

    #[test]
    fn a_session_expires_or_makes_room() {
        let (mut sessions, login) = (Sessions::default(), login("a"));
        let tokens: Vec<_> = (0..=MOST_SESSIONS).map(|_| sessions.open(&login, START).unwrap()).collect();
        assert!(!sessions.is_open(&tokens[0], &login, START));
        assert!(sessions.is_open(&tokens[1], &login, START + LIFETIME / 2));
        assert!(!sessions.is_open(&tokens[1], &login, START + LIFETIME));
    }

    #[test]
    fn a_session_outlasts_a_restart_unless_it_was_ended_or_the_password_changed() {
        let dir = tempfile::tempdir().unwrap();
        let start = || {
            let mut sessions = Sessions::default();
            sessions.keep_in(dir.path().join("sessions"));
            sessions
        };
        let [kept, ended] = [(); 2].map(|()| start().open(&login("a"), START).unwrap());
        start().end(&ended, &login("a"));
        assert!(start().is_open(&kept, &login("a"), START));
        assert!(!start().is_open(&ended, &login("a"), START));
        assert!(!start().is_open(&kept, &login("b"), START));
        assert!(!std::fs::read_to_string(dir.path().join("sessions")).unwrap().contains(&kept));
    }
}

//! The logins in force, and checking a client's password against them.

use std::collections::HashMap;
use std::fs;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;

use crate::close::Refusal;
use crate::password::Password;
use crate::rules::{Commands, Rules};
use crate::topic::{is_filter, is_topic};
use crate::{Access, Error, Role, Secret, User};

/// Reserved for the daemon's own clients.
pub(crate) const OWN_NAME: &str = "$mahas";
const FAILURE_WINDOW: Duration = Duration::from_secs(60);
const MAX_FAILURE_RECORDS: usize = 1024;

pub(crate) struct Login {
    /// Empty for the anonymous login.
    pub name: String,
    pub rules: Rules,
    /// The password or its hash as configured, to tell whether a reload changed it.
    secret: Secret,
    password: Password,
}

impl Login {
    pub fn owner(name: &str, password: &str) -> Self {
        let rules = Rules::new(Role::Owner, &[], None);
        Self { name: name.to_owned(), rules, secret: password.into(), password: Password::plain(password) }
    }

    pub fn is_own(&self) -> bool {
        self.name == OWN_NAME
    }

    fn load(name: &str, user: &User) -> Result<Self, Error> {
        let fault = |key, problem: &str| Error::User { name: name.to_owned(), key, problem: problem.to_owned() };
        if name.is_empty() || name == OWN_NAME {
            return Err(fault("role", "this name is reserved"));
        }
        let (key, secret) = match (&user.password, &user.password_file, &user.password_hash) {
            (Some(password), None, None) => ("password", password.clone()),
            (None, None, Some(hash)) => ("password_hash", hash.clone()),
            (None, Some(path), None) => {
                let unusable = |problem: &str| fault("password_file", problem);
                let text = fs::read_to_string(path).map_err(|cause| unusable(&cause.to_string()))?;
                let line = text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
                if line.contains('\n') {
                    return Err(unusable("must hold the password alone, on one line"));
                }
                ("password_file", line.into())
            }
            _ => return Err(fault("password", "needs exactly one of password, password_file and password_hash")),
        };
        let password = match (secret.expose(), &user.password_hash) {
            ("", _) => return Err(fault(key, "the password is empty")),
            (password, None) => Password::plain(password),
            (hash, Some(_)) => Password::hashed(hash.trim())
                .ok_or_else(|| fault(key, "password_hash is not as `mahas passwd` prints it"))?,
        };
        if let Some(filter) = user.topics.iter().flatten().find(|filter| !is_filter(filter)) {
            return Err(fault("topics", &format!("{filter:?} in topics is not a valid MQTT filter")));
        }
        let ids = match (user.role, &user.ids) {
            (Role::Agent | Role::Driver, None) => vec![name.to_owned()],
            (Role::Agent | Role::Driver, Some(ids)) if ids.is_empty() => return Err(fault("ids", "ids is empty")),
            (Role::Agent | Role::Driver, Some(ids)) => ids.clone(),
            (_, None) => Vec::new(),
            (_, Some(_)) => return Err(fault("ids", "only an agent or a driver has ids; use topics to narrow it")),
        };
        if let Some(id) = ids.iter().find(|id| !is_topic(id) || id.contains('/')) {
            return Err(fault("ids", &format!("{id:?} cannot be an id: it is empty or holds one of / + #")));
        }
        Ok(Self { name: name.to_owned(), rules: Rules::new(user.role, &ids, user.topics.clone()), secret, password })
    }
}

pub(crate) struct Logins {
    by_name: HashMap<String, Arc<Login>>,
    pub commands: Commands,
}

impl Logins {
    pub fn load(access: &Access, network_address: Option<SocketAddr>) -> Result<Self, Error> {
        let mut by_name = HashMap::new();
        for (name, user) in &access.users {
            by_name.insert(name.clone(), Arc::new(Login::load(name, user)?));
        }
        if by_name.is_empty() {
            if let Some(address) = network_address {
                return Err(Error::OpenToNetwork(address));
            }
            by_name.insert(String::new(), Arc::new(Login::owner("", "")));
        }
        Ok(Self { by_name, commands: Commands::new(&access.command_filters)? })
    }

    /// With no users, every name leads to the anonymous login.
    pub fn find(&self, name: &str) -> Option<Arc<Login>> {
        self.by_name.get(name).or_else(|| self.by_name.get("")).cloned()
    }

    pub fn count(&self) -> usize {
        self.by_name.len()
    }

    /// Whether `login` has outlived every reload so far.
    pub fn holds(&self, login: &Arc<Login>) -> bool {
        login.is_own() || self.by_name.get(&login.name).is_some_and(|current| Arc::ptr_eq(current, login))
    }

    /// Takes over the logins that `old` had in just the same form.
    pub fn inherit(&mut self, old: &Self) {
        for (name, login) in &mut self.by_name {
            if let Some(same) =
                old.by_name.get(name).filter(|old| old.secret == login.secret && old.rules == login.rules)
            {
                *login = same.clone();
            }
        }
    }
}

/// Checks passwords, and slows down guessing.
pub(crate) struct Doorman {
    max_failures: usize,
    /// Kept by login as well as address, since containers and local programs share an address.
    failures: Mutex<HashMap<(IpAddr, String), Failures>>,
    /// One hash at a time, so that logins cannot take every core.
    hashing: Arc<Semaphore>,
}

struct Failures {
    since: Instant,
    count: usize,
}

impl Doorman {
    pub fn new(max_failures: usize) -> Self {
        Self { max_failures, failures: Mutex::default(), hashing: Arc::new(Semaphore::new(1)) }
    }

    pub async fn check(&self, peer: IpAddr, login: &Arc<Login>, attempt: String) -> Result<(), Refusal> {
        if login.name.is_empty() {
            return Ok(());
        }
        // Nobody guesses the daemon's password, and nobody may lock it out by trying.
        if login.is_own() {
            return login.password.check_quickly(&attempt).filter(|right| *right).map(drop).ok_or(Refusal::BadLogin);
        }
        let key = (peer, login.name.clone());
        let mut turn = None;
        let right = loop {
            if self.is_blocked(&key, Instant::now()) {
                return Err(Refusal::TooManyFailures);
            }
            match (login.password.check_quickly(&attempt), turn.take()) {
                (Some(right), _) => break right,
                // Those ahead in the queue may settle it either way, so look again afterwards.
                (None, None) => turn = self.hashing.clone().acquire_owned().await.ok(),
                (None, Some(held)) => {
                    let login = login.clone();
                    let hashing = tokio::task::spawn_blocking(move || (login.password.check_slowly(&attempt), held));
                    break hashing.await.is_ok_and(|(right, _)| right);
                }
            }
        };
        if !right {
            self.record_failure(key, Instant::now());
            return Err(Refusal::BadLogin);
        }
        Ok(())
    }

    fn is_blocked(&self, key: &(IpAddr, String), now: Instant) -> bool {
        self.failures()
            .get(key)
            .is_some_and(|past| past.count >= self.max_failures && now < past.since + FAILURE_WINDOW)
    }

    fn record_failure(&self, key: (IpAddr, String), now: Instant) {
        let mut failures = self.failures();
        failures.retain(|_, past| now < past.since + FAILURE_WINDOW);
        if failures.len() >= MAX_FAILURE_RECORDS {
            let mildest = failures.iter().min_by_key(|(_, past)| past.count).map(|(key, _)| key.clone());
            failures.retain(|key, _| Some(key) != mildest.as_ref());
        }
        failures.entry(key).or_insert(Failures { since: now, count: 0 }).count += 1;
    }

    fn failures(&self) -> MutexGuard<'_, HashMap<(IpAddr, String), Failures>> {
        self.failures.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_ends_after_a_minute_and_the_records_stay_bounded() {
        let (doorman, now) = (Doorman::new(2), Instant::now());
        let key = |host: u32| (IpAddr::from(host.to_be_bytes()), "me".to_owned());
        for host in [0, 0].into_iter().chain(1..1100) {
            doorman.record_failure(key(host), now);
        }
        assert!(doorman.is_blocked(&key(0), now) && !doorman.is_blocked(&key(1), now));
        assert!(!doorman.is_blocked(&key(0), now + FAILURE_WINDOW));
        assert_eq!(doorman.failures().len(), MAX_FAILURE_RECORDS);
    }
}

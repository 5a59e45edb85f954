//! The one thread that writes, and how it gets over a failing disk.

use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use mahas_protocol::{AgentId, Alarm, AlarmKind, Alarms, Phrased};

use crate::disk::{self, Disk};
use crate::pending::Pending;
use crate::phrases::StoreAlert;
use crate::{Error, Store, files, salvage, schema};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(60);
/// Writes go to the log and would not meet damage elsewhere in the file, so it is looked for.
const VERIFY_EVERY: Duration = Duration::from_secs(24 * 3600);
/// How soon the alarm ends once the owner has removed the damaged file.
const ALARM_REVIEW: Duration = Duration::from_secs(60);

type Done = Box<dyn FnOnce(Result<(), String>) + Send>;

/// Its lock is never held while the disk is used.
#[derive(Default)]
pub struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
pub struct State {
    pub pending: Pending,
    alarms: Vec<Phrased<Alarm>>,
    /// Since when the writer has been using the disk.
    busy_since: Option<Instant>,
    /// The writer cannot raise this one itself.
    hang: Option<Alarms>,
    waiting: Vec<Done>,
    /// When the sleeping writer will wake by itself.
    wakes: Option<Instant>,
    suspect: bool,
    closed: bool,
}

impl State {
    pub fn alarms(&mut self, now: Instant) -> Vec<Phrased<Alarm>> {
        let is_hung = self.is_hung(now);
        let hang = self.hang.get_or_insert_with(|| Alarms::new(AgentId::gateway()));
        hang.raise_while(AlarmKind::StoreHung, is_hung, || StoreAlert::Hung);
        hang.phrased().chain(self.alarms.iter().cloned()).collect()
    }

    fn is_hung(&self, now: Instant) -> bool {
        self.busy_since.is_some_and(|since| now.saturating_duration_since(since) >= Store::HUNG_AFTER)
    }
}

impl Shared {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Applies a change, which returns when it is due on disk.
    pub fn change(&self, apply: impl FnOnce(&mut Pending) -> Option<Instant>) {
        let mut state = self.state();
        if let Some(due) = apply(&mut state.pending)
            && state.wakes.take_if(|wakes| due < *wakes).is_some()
        {
            self.changed.notify_one();
        }
    }

    pub fn await_write(&self, done: Done) {
        let mut state = self.state();
        let refusals =
            [(state.closed, "the store is closed"), (state.is_hung(Instant::now()), "the disk does not answer")];
        if let Some((_, problem)) = refusals.into_iter().find(|(holds, _)| *holds) {
            drop(state);
            return done(Err(problem.into()));
        }
        state.waiting.push(done);
        self.changed.notify_one();
    }

    /// A reader has met damage.
    pub fn suspect(&self) {
        self.state().suspect = true;
        self.changed.notify_one();
    }

    pub fn close(&self) {
        self.state().closed = true;
        self.changed.notify_one();
    }
}

pub struct Writer {
    dir: PathBuf,
    shared: Arc<Shared>,
    disk: Option<Disk>,
    lock: Option<File>,
    /// Why the file could not be read at the start. Nodes began without its content, so they must not write over it.
    unread: Option<String>,
    verify_at: Instant,
    /// While writes fail: when to try again, and the pause before that.
    retry: Option<(Instant, Duration)>,
    alarms: Alarms,
    damaged_file_kept: bool,
}

impl Writer {
    /// Reads the store into `shared`.
    pub fn start(dir: PathBuf, shared: Arc<Shared>) -> Result<Self, Error> {
        let mut writer = Self {
            dir,
            shared,
            disk: None,
            lock: None,
            unread: None,
            verify_at: Instant::now(),
            retry: None,
            alarms: Alarms::new(AgentId::gateway()),
            damaged_file_kept: false,
        };
        let (pending, outcome) = match writer.connect() {
            Ok(disk) => (disk.load(), Ok(())),
            Err(error @ (Error::Locked(_) | Error::Newer(_))) => return Err(error),
            Err(error) => {
                let read = writer.read_only().inspect_err(|error| writer.unread = Some(error.to_string()));
                (read.unwrap_or_default(), Err(error.to_string()))
            }
        };
        writer.shared.state().pending = pending;
        writer.report(&outcome);
        Ok(writer)
    }

    fn read_only(&self) -> Result<Pending, Error> {
        let path = files::database(&self.dir);
        if let Err(problem) = path.metadata() {
            use std::io::ErrorKind::{NotADirectory, NotFound};
            let absent = matches!(problem.kind(), NotFound | NotADirectory);
            return if absent { Ok(Pending::default()) } else { Err(Error::at(path)(problem)) };
        }
        let db = salvage::open_leniently(&path)?;
        match schema::verify(&db) {
            Err(error) if !error.is_damage() => Err(error),
            _ => Ok(disk::load(&db)),
        }
    }

    pub fn run(mut self) {
        loop {
            let (waiting, closing) = self.sleep();
            let outcome = self.write(closing || !waiting.is_empty());
            self.report(&outcome);
            for done in waiting {
                done(outcome.clone());
            }
            if closing {
                return;
            }
        }
    }

    /// Returns those who wait for the next write, and whether it is the last.
    fn sleep(&mut self) -> (Vec<Done>, bool) {
        let review = self.damaged_file_kept.then(|| Instant::now() + ALARM_REVIEW);
        let mut state = self.shared.state();
        state.busy_since = None;
        loop {
            let now = Instant::now();
            // RAM holds the only other copy, so the file is verified before that goes.
            if std::mem::take(&mut state.suspect) || state.closed {
                self.verify_at = now;
            }
            let wakes = match self.retry {
                Some((at, _)) => at,
                None => state.pending.next_due().into_iter().chain(review).fold(self.verify_at, Instant::min),
            };
            if wakes <= now || state.closed || !state.waiting.is_empty() {
                (state.wakes, state.busy_since) = (None, Some(now));
                return (std::mem::take(&mut state.waiting), state.closed);
            }
            state.wakes = self.retry.is_none().then_some(wakes);
            state = self.shared.changed.wait_timeout(state, wakes - now).unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    fn write(&mut self, everything: bool) -> Result<(), String> {
        if let Some(problem) = &self.unread {
            return Err(problem.clone());
        }
        let outcome = match self.try_write(everything) {
            Err(error) if error.is_damage() => self.set_aside(&error).and_then(|()| self.try_write(true)),
            outcome => outcome,
        };
        outcome.map_err(|error| error.to_string())
    }

    fn try_write(&mut self, everything: bool) -> Result<(), Error> {
        let now = Instant::now();
        let shared = self.shared.clone();
        if self.disk.take_if(|disk| !disk.is_in_place()).is_some() {
            // The directory that was locked may have gone with the file.
            self.lock = None;
        }
        if self.disk.as_ref().is_some_and(Disk::is_emptied) {
            self.disk = None;
            shared.state().pending.all_due(now);
            return Err(Error::Damaged("it is empty".into()));
        }
        if self.disk.is_none() || now >= self.verify_at {
            self.disk = None;
            shared.state().pending.all_due(now);
        }
        let disk = self.connect()?;
        let batch = shared.state().pending.take(now, everything);
        disk.write(&batch).inspect_err(|_| {
            shared.state().pending.put_back(now, batch);
            self.disk = None;
        })
    }

    fn connect(&mut self) -> Result<&mut Disk, Error> {
        let disk = match self.disk.take() {
            Some(disk) => disk,
            None => self.open()?,
        };
        Ok(self.disk.insert(disk))
    }

    fn open(&mut self) -> Result<Disk, Error> {
        if self.lock.is_none() {
            self.lock = Some(files::lock(&self.dir)?);
        }
        let path = files::database(&self.dir);
        let verifying = Instant::now() >= self.verify_at;
        if verifying && path.exists() {
            let verdict = files::open_untouched(&path).and_then(|db| {
                if path.metadata().is_ok_and(|file| file.len() == 0) {
                    return Err(Error::Damaged("it is empty".into()));
                }
                // If this fails, so does the check, and it tells why.
                let _ = files::shrink_cache(&db);
                schema::verify(&db)
            });
            match verdict {
                Err(error) if error.is_damage() => self.set_aside(&error)?,
                verdict => verdict?,
            }
        }
        if verifying {
            self.verify_at = Instant::now() + VERIFY_EVERY;
        }
        Disk::open(&self.dir)
    }

    fn set_aside(&mut self, cause: &Error) -> Result<(), Error> {
        salvage::rebuild(&self.dir)?;
        log::error!(agent = "gateway"; "the store was rebuilt, because {cause}");
        Ok(())
    }

    fn report(&mut self, outcome: &Result<(), String>) {
        self.retry = outcome.is_err().then(|| {
            let pause = self.retry.map_or(FIRST_RETRY, |(_, pause)| (pause * 2).min(LONGEST_RETRY));
            (Instant::now() + pause, pause)
        });
        let (dir, unread) = (self.dir.display(), self.unread.as_deref());
        let problem = unread.or(outcome.as_ref().err().map(String::as_str)).unwrap_or_default();
        self.alarms.raise_while(AlarmKind::StoreUnreadable, unread.is_some(), || StoreAlert::Unreadable {
            dir: dir.to_string(),
            problem: problem.into(),
        });
        self.alarms.raise_while(AlarmKind::StoreUnwritable, outcome.is_err() && unread.is_none(), || {
            StoreAlert::Unwritable { dir: dir.to_string(), problem: problem.into() }
        });
        let kept = files::set_aside(&self.dir, salvage::LABEL).pop();
        self.damaged_file_kept = kept.is_some();
        self.alarms.raise_while(AlarmKind::StoreDamaged, kept.is_some(), || StoreAlert::Damaged {
            file: kept.unwrap_or_default().display().to_string(),
        });
        self.shared.state().alarms = self.alarms.phrased().collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_that_hangs_raises_an_alarm_and_nothing_is_acknowledged_until_it_ends() {
        let (shared, (sender, outcome)) = (Shared::default(), std::sync::mpsc::channel());
        shared.state().busy_since = Instant::now().checked_sub(Store::HUNG_AFTER);
        shared.await_write(Box::new(move |result| sender.send(result).unwrap()));
        assert_eq!(outcome.try_recv(), Ok(Err("the disk does not answer".into())));
        assert_eq!(shared.state().alarms(Instant::now())[0].payload.name, "store_hung");
        shared.state().busy_since = None;
        assert!(shared.state().alarms(Instant::now()).is_empty());
    }
}

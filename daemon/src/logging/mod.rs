//! The log: the journal under systemd, standard error elsewhere.
//!
//! A thread of its own does the writing, so that a stalled terminal or journal never holds up a node.

mod fold;

use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use anyhow::Context;
use log::kv::{self, VisitSource};
use log::{Level, LevelFilter, Log, Metadata, Record};
use systemd_journal_logger::{JournalLog, connected_to_journal};

use fold::Folder;

const MOST_WAITING: usize = 4096;
const LONGEST_TEXT: usize = 4000;
const FLUSH_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Target {
    /// The journal if standard error leads there, else standard error.
    Auto,
    Journal,
    Stderr,
}

/// Installs the logger, and sends panics to it. Call `log::logger().flush()` before the process ends.
pub fn start(target: Target, level: LevelFilter) -> anyhow::Result<()> {
    let journal = match target {
        Target::Journal => Some(JournalLog::new().context("cannot reach the journal")?),
        Target::Auto if connected_to_journal() => JournalLog::new().ok(),
        Target::Auto | Target::Stderr => None,
    };
    let journal = journal.map(|journal| journal.with_syslog_identifier("mahas".into()));
    let (queue, waiting) = mpsc::sync_channel(MOST_WAITING);
    std::thread::Builder::new().name("log".into()).spawn(move || write_all(&waiting, journal.as_ref()))?;
    log::set_boxed_logger(Box::new(Logger { queue }))?;
    log::set_max_level(level);
    if level != LevelFilter::Off {
        std::panic::set_hook(Box::new(log_panic));
    }
    Ok(())
}

fn log_panic(panic: &std::panic::PanicHookInfo<'_>) {
    let thread = std::thread::current();
    let name = thread.name().unwrap_or("a thread");
    match name.split_once('/') {
        Some((_, agent)) => log::error!(agent; "{name} {panic}"),
        None => log::error!("{name} {panic}"),
    }
    log::logger().flush();
}

/// A record that owns its parts.
#[derive(Clone)]
struct Entry {
    level: Level,
    text: String,
    fields: Vec<(String, String)>,
    file: Option<&'static str>,
    line: Option<u32>,
}

impl Entry {
    fn of(record: &Record<'_>) -> Self {
        // Text may quote a stranger, who must not forge a line or steer a terminal.
        let printable = |c: char| if c.is_control() { ' ' } else { c };
        let text = record.args().to_string().chars().take(LONGEST_TEXT).map(printable).collect();
        let (level, file, line) = (record.level(), record.file_static(), record.line());
        let mut entry = Self { level, text, fields: Vec::new(), file, line };
        let _ = record.key_values().visit(&mut entry);
        entry
    }

    fn write(&self, journal: Option<&JournalLog>) {
        let Some(journal) = journal else {
            let time = jiff::Zoned::now().strftime("%Y-%m-%d %H:%M:%S%.3f");
            let _ = io::stderr().write_all(format!("{time} {:5} {}\n", self.level, self.text).as_bytes());
            return;
        };
        let fields: Vec<_> = self.fields.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect();
        let mut record = Record::builder();
        record.level(self.level).target("mahas").file_static(self.file).line(self.line).key_values(&fields);
        journal.log(&record.args(format_args!("{}", self.text)).build());
    }
}

impl<'kvs> VisitSource<'kvs> for Entry {
    fn visit_pair(&mut self, key: kv::Key<'kvs>, value: kv::Value<'kvs>) -> Result<(), kv::Error> {
        self.fields.push((key.to_string(), value.to_string()));
        Ok(())
    }
}

enum Request {
    /// Boxed, since the queue takes all its room at the start.
    Write(Box<Entry>),
    Flush(SyncSender<()>),
}

struct Logger {
    queue: SyncSender<Request>,
}

static LOST: AtomicU64 = AtomicU64::new(0);

impl Log for Logger {
    /// Libraries are heard only when they warn. Their chatter would flood the log, and can hold a URL with a token.
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.level() <= log::max_level()
            && (metadata.level() <= Level::Warn || metadata.target().starts_with("mahas"))
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) && self.queue.try_send(Request::Write(Box::new(Entry::of(record)))).is_err()
        {
            LOST.fetch_add(1, Ordering::Relaxed);
        }
    }

    fn flush(&self) {
        let (done, written) = mpsc::sync_channel(1);
        if self.queue.try_send(Request::Flush(done)).is_ok() {
            let _ = written.recv_timeout(FLUSH_PATIENCE);
        }
    }
}

fn write_all(waiting: &Receiver<Request>, journal: Option<&JournalLog>) {
    let mut folder = Folder::default();
    loop {
        let wait = folder.next_summary().map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()));
        let request = waiting.recv_timeout(wait);
        folder.take_summaries(Instant::now()).iter().for_each(|summary| summary.write(journal));
        match request {
            Ok(Request::Write(entry)) if folder.admit(&entry, Instant::now()) => entry.write(journal),
            Ok(Request::Write(_)) | Err(RecvTimeoutError::Timeout) => {}
            Ok(Request::Flush(done)) => drop(done.send(())),
            Err(RecvTimeoutError::Disconnected) => return,
        }
        if let lost @ 1.. = LOST.swap(0, Ordering::Relaxed) {
            log::warn!("the log could not keep up, and {lost} entries were lost");
        }
    }
}

//! What the store holds in RAM, and when each change is due on disk.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use bytes::Bytes;
use mahas_protocol::{Memory, Message};

use crate::record::Record;

/// Changes come in bursts, which this gathers into one write.
const GATHER: Duration = Duration::from_secs(1);

// A value that has been quiet is written after `GATHER`. These space the writes of one that keeps changing.
const SMALL_SPACING: Duration = Duration::from_secs(4);
const LARGE_SPACING: Duration = Duration::from_secs(60);
const HISTORY_SPACING: Duration = Duration::from_secs(10);
/// A value that goes on changing, like the grant of a battery that follows the meter, gets so many quick writes, and
/// then one in this time.
const QUICK_WRITES: u32 = 8;
const RESTLESS_SPACING: Duration = Duration::from_mins(5);
/// A write costs far more than its rows. So decisions and savings go along with the next, or else wait this long.
const ROUTINE_HISTORY: Duration = Duration::from_mins(5);
const SMALL_BYTES: usize = 2048;
/// Devices update their retained messages all day, and say them again soon enough. So all updates go in one write.
const DEVICE_UPDATES: Duration = Duration::from_hours(1);
/// What the owner retains here is said only once, so it is written as promptly as an agent's memory.
const OWN_TOPICS: &str = "mahas/";

/// About two days of a dozen agents, for a disk that is failing.
const MOST_RECORDS: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Memory { node: String, key: String },
    Retained(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Value {
    pub bytes: Bytes,
    /// Of a retained message.
    pub qos: u8,
}

impl From<String> for Value {
    fn from(json: String) -> Self {
        Self { bytes: json.into_bytes().into_boxed_slice().into(), qos: 0 }
    }
}

struct Held {
    value: Value,
    written: Option<Instant>,
    /// When it will have all its quick writes again.
    rested: Option<Instant>,
}

#[derive(Default)]
pub struct Batch {
    /// `None` removes.
    pub values: Vec<(Key, Option<Value>)>,
    pub records: VecDeque<Record>,
}

#[derive(Default)]
pub struct Pending {
    held: BTreeMap<Key, Held>,
    due: BTreeMap<Key, Instant>,
    records: VecDeque<Record>,
    records_written: Option<Instant>,
    records_due: Option<Instant>,
    device_updates_due: Option<Instant>,
}

impl Pending {
    /// Takes in what is on disk already.
    pub fn load(&mut self, key: Key, value: Value) {
        self.held.insert(key, Held { value, written: None, rested: None });
    }

    pub fn memory(&self, name: &str) -> Memory {
        let first = Key::Memory { node: name.to_owned(), key: String::new() };
        let own = self.held.range(first..).map_while(|(key, held)| match key {
            Key::Memory { node, key } if node == name => {
                Some((key.clone(), String::from_utf8_lossy(&held.value.bytes).into()))
            }
            _ => None,
        });
        Memory(own.collect())
    }

    /// The keys of all nodes whose names begin so.
    pub fn keys_under(&self, prefix: &str) -> Vec<Key> {
        let first = Key::Memory { node: prefix.to_owned(), key: String::new() };
        let is_under = |key: &&Key| matches!(key, Key::Memory { node, .. } if node.starts_with(prefix));
        self.held.range(first..).map(|(key, _)| key).take_while(is_under).cloned().collect()
    }

    pub fn retained(&self) -> impl Iterator<Item = (Message, u8)> {
        self.held.iter().filter_map(|(key, held)| match key {
            Key::Retained(topic) => Some((Message::new(topic, held.value.bytes.clone()).retained(), held.value.qos)),
            Key::Memory { .. } => None,
        })
    }

    /// Returns when the change is due, unless it is none.
    pub fn set(&mut self, now: Instant, key: Key, value: Option<Value>) -> Option<Instant> {
        let before = self.held.get(&key);
        if before.map(|held| &held.value) == value.as_ref() {
            return None;
        }
        let (written, rested) = before.map(|held| (held.written, held.rested)).unwrap_or_default();
        let allowed =
            rested.and_then(|rested| rested.checked_sub(RESTLESS_SPACING * (QUICK_WRITES - 1))).unwrap_or(now);
        let wanted = match (&key, &value) {
            (_, None) => now + GATHER,
            (Key::Retained(topic), _) if written.is_some() && !topic.starts_with(OWN_TOPICS) => {
                self.device_updates_due.take_if(|due| *due <= now + GATHER);
                *self.device_updates_due.get_or_insert(now + DEVICE_UPDATES)
            }
            (_, Some(json)) if json.bytes.len() > SMALL_BYTES => spaced(now, written, LARGE_SPACING).max(allowed),
            _ => spaced(now, written, SMALL_SPACING).max(allowed),
        };
        match value {
            Some(value) => self.held.insert(key.clone(), Held { value, written, rested }),
            None => self.held.remove(&key),
        };
        Some(*self.due.entry(key).and_modify(|due| *due = wanted.min(*due)).or_insert(wanted))
    }

    /// Returns when the record is due.
    pub fn record(&mut self, now: Instant, record: Record) -> Instant {
        if self.records.len() >= MOST_RECORDS {
            self.records.pop_front();
        }
        let wanted = match record {
            Record::Decision(_) | Record::Savings(..) => now + ROUTINE_HISTORY,
            _ => spaced(now, self.records_written, HISTORY_SPACING),
        };
        self.records.push_back(record);
        *self.records_due.insert(self.records_due.map_or(wanted, |due| due.min(wanted)))
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.due.values().copied().chain(self.records_due).min()
    }

    /// For a file that may lack anything.
    pub fn all_due(&mut self, now: Instant) {
        self.due.extend(self.held.keys().map(|key| (key.clone(), now)));
    }

    /// Takes what is due or nearly so or, with `everything`, all changes.
    pub fn take(&mut self, now: Instant, everything: bool) -> Batch {
        let ripe = |due: Instant| everything || due <= now + GATHER;
        let mut batch = Batch::default();
        for (key, _) in self.due.extract_if(.., |_, due| ripe(*due)) {
            let value = self.held.get_mut(&key).map(|held| {
                held.written = Some(now);
                let rested = held.rested.unwrap_or(now).max(now) + RESTLESS_SPACING;
                held.rested = Some(rested.min(now + RESTLESS_SPACING * QUICK_WRITES));
                held.value.clone()
            });
            batch.values.push((key, value));
        }
        if self.records_due.take_if(|due| ripe(*due) || !batch.values.is_empty()).is_some() {
            self.records_written = Some(now);
            batch.records = std::mem::take(&mut self.records);
        }
        batch
    }

    /// Takes back a batch that could not be written.
    pub fn put_back(&mut self, now: Instant, batch: Batch) {
        self.due.extend(batch.values.into_iter().map(|(key, _)| (key, now)));
        let newer = std::mem::replace(&mut self.records, batch.records);
        self.records.extend(newer);
        self.records.drain(..self.records.len().saturating_sub(MOST_RECORDS));
        self.records_due = (!self.records.is_empty()).then_some(now);
    }
}

fn spaced(now: Instant, written: Option<Instant>, spacing: Duration) -> Instant {
    (now + GATHER).max(written.map_or(now, |written| written + spacing))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key() -> Key {
        Key::Memory { node: "agent/a".into(), key: "state".into() }
    }

    /// How often a value of `bytes` that changes every second is written in ten minutes.
    fn writes(key: &Key, bytes: usize) -> usize {
        let (start, mut pending) = (Instant::now(), Pending::default());
        let mut count = 0;
        for second in 0..600 {
            let now = start + Duration::from_secs(second);
            if pending.next_due().is_some_and(|due| due <= now) {
                count += pending.take(now, false).values.len();
            }
            pending.set(now, key.clone(), Some(format!("{second:bytes$}").into()));
        }
        count
    }

    #[test]
    fn values_that_keep_changing_are_written_sparingly() {
        assert_eq!(writes(&key(), 100), 9);
        assert_eq!(writes(&key(), 10_000), 9);
        assert_eq!(writes(&Key::Retained("mahas/map/living".into()), 4), 9);
    }

    #[test]
    fn a_value_that_has_come_to_rest_is_soon_written_at_once_again() {
        let (now, mut pending) = (Instant::now(), Pending::default());
        for count in 0..1000 {
            pending.set(now, key(), Some(count.to_string().into()));
            pending.take(now, true);
        }
        let later = now + RESTLESS_SPACING;
        assert_eq!(pending.set(later, key(), Some("last".to_owned().into())), Some(later + GATHER));
    }

    #[test]
    fn the_retained_updates_of_all_devices_share_one_write_in_an_hour() {
        let (start, mut pending, mut writes) = (Instant::now(), Pending::default(), Vec::new());
        for second in 0..4 * 3600 {
            let now = start + Duration::from_secs(second);
            if pending.next_due().is_some_and(|due| due <= now) {
                writes.push((second, pending.take(now, false).values.len()));
            }
            for topic in (0..40).filter(|topic| second % (7 + 13 * topic) == 3) {
                pending.set(now, Key::Retained(format!("tele/{topic}")), Some(second.to_string().into()));
            }
        }
        assert!(writes.len() == 4 && writes.iter().all(|(_, topics)| *topics == 40), "{writes:?}");
    }

    #[test]
    fn a_decision_goes_along_with_the_next_write() {
        let (now, mut pending) = (Instant::now(), Pending::default());
        let (at, power_w, action, reason) = Default::default();
        let decision = crate::Decision { at, agent: "a".parse().unwrap(), action, power_w, reason };
        assert_eq!(pending.record(now, Record::Decision(decision)), now + ROUTINE_HISTORY);
        pending.set(now, key(), Some("1".to_owned().into()));
        assert_eq!((pending.take(now + GATHER, false).records.len(), pending.next_due()), (1, None));
    }

    #[test]
    fn an_unchanged_value_is_not_written_again() {
        let (now, mut pending) = (Instant::now(), Pending::default());
        pending.load(key(), "1".to_owned().into());
        assert_eq!(pending.set(now, key(), Some("1".to_owned().into())), None);
        assert_eq!(pending.set(now, Key::Retained("absent".into()), None), None);
        assert_eq!(pending.next_due(), None);
    }

    #[test]
    fn a_failed_write_is_repeated_with_the_newest_value() {
        let (now, mut pending) = (Instant::now(), Pending::default());
        pending.set(now, key(), Some("1".to_owned().into()));
        let failed = pending.take(now, true);
        pending.set(now, key(), Some("2".to_owned().into()));
        pending.put_back(now, failed);
        assert_eq!(pending.take(now, false).values, [(key(), Some("2".to_owned().into()))]);
    }
}

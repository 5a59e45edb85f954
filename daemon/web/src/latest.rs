use std::collections::BTreeMap;

use mahas_protocol::{Instant, Message, Phrased, Phrases, Validate};

/// The latest message of each key, unread until somebody looks, within a budget of bytes.
#[derive(Clone)]
pub(crate) struct LatestMessages<K> {
    kept: BTreeMap<K, (Message, Instant)>,
    free_bytes: usize,
}

/// What an entry is taken to weigh beside its payload, which also bounds their number.
const OVERHEAD_BYTES: usize = 1024;

impl<K: Ord + Clone> LatestMessages<K> {
    pub fn new(most_bytes: usize) -> Self {
        Self { kept: BTreeMap::new(), free_bytes: most_bytes }
    }

    /// An empty payload removes the entry. False if there is no room, in which case the key has no entry any more.
    pub fn put(&mut self, key: K, message: &Message, now: Instant) -> bool {
        self.remove(&key);
        if message.payload.is_empty() {
            return true;
        }
        let Some(left) = self.free_bytes.checked_sub(weight(message)) else { return false };
        self.free_bytes = left;
        self.kept.insert(key, (Message::new(String::new(), message.payload.clone()), now));
        true
    }

    pub fn remove(&mut self, key: &K) {
        self.free_bytes += self.kept.remove(key).map_or(0, |(message, _)| weight(&message));
    }

    pub fn drop_heard_before(&mut self, time: Instant) {
        for (_, (message, _)) in self.kept.extract_if(.., |_, (_, heard)| *heard < time) {
            self.free_bytes += weight(&message);
        }
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &K> {
        self.kept.keys()
    }

    /// `None` also for a payload that is not understood.
    pub fn read<T: Validate>(&self, key: &K) -> Option<T> {
        self.kept.get(key)?.0.parse().ok()
    }

    pub fn phrases(&self, key: &K) -> Phrases {
        self.kept.get(key).map(|(message, _)| Phrases::of(message)).unwrap_or_default()
    }

    pub fn read_phrased<T: Validate>(&self, key: &K) -> Option<Phrased<T>> {
        Some(Phrased { payload: self.read(key)?, phrases: self.phrases(key) })
    }
}

fn weight(message: &Message) -> usize {
    message.payload.len() + OVERHEAD_BYTES
}

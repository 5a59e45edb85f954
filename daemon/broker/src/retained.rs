//! The retained messages, and their changes for whoever stores them.
//!
//! rumqttd's store has no bound, cannot be read out, replays only a subscriber's first hundred or so, and deletes on an
//! empty message that is not retained.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;

use crate::limits::Bounds;
use crate::message::Held;
use crate::quota::{Quota, UNKNOWN_LOGIN};
use crate::topic::matches;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Retained {
    pub topic: String,
    /// Empty, as in MQTT, when the topic no longer has a retained message.
    pub payload: Bytes,
    pub qos: u8,
}

struct Entry {
    message: Arc<Held>,
    /// Whose quota it is on. The daemon's own messages are on none.
    login: Option<String>,
}

pub(crate) struct RetainedStore {
    messages: BTreeMap<String, Entry>,
    bytes: usize,
    topic_quota: Quota,
    byte_quota: Quota,
    /// The topics changed since the last report, and whether each had a message then. One that came and went in
    /// between is forgotten, so this stays bounded even if nobody asks.
    changed: BTreeMap<String, bool>,
}

impl RetainedStore {
    pub fn new(bounds: &Bounds, logins: usize) -> Self {
        Self {
            messages: BTreeMap::new(),
            bytes: 0,
            topic_quota: Quota::new(bounds.max_retained_topics, logins),
            byte_quota: Quota::new(bounds.max_retained_bytes, logins),
            changed: BTreeMap::new(),
        }
    }

    pub fn share_among(&mut self, logins: usize) {
        self.topic_quota.share_among(logins);
        self.byte_quota.share_among(logins);
    }

    /// What was stored is kept, whatever the limits are now.
    pub fn restore(&mut self, message: &Arc<Held>) {
        self.remove(&message.topic);
        if !message.payload.is_empty() {
            self.insert(message, Some(UNKNOWN_LOGIN));
        }
    }

    fn insert(&mut self, message: &Arc<Held>, login: Option<&str>) {
        if let Some(login) = login {
            self.topic_quota.take(login, 1);
            self.byte_quota.take(login, message.cost_bytes);
        }
        self.bytes += message.cost_bytes;
        self.messages
            .insert(message.topic.clone(), Entry { message: message.clone(), login: login.map(str::to_owned) });
    }

    fn remove(&mut self, topic: &str) -> Option<Arc<Held>> {
        let Entry { message, login } = self.messages.remove(topic)?;
        if let Some(login) = login {
            self.topic_quota.give_back(&login, 1);
            self.byte_quota.give_back(&login, message.cost_bytes);
        }
        self.bytes -= message.cost_bytes;
        Some(message)
    }

    /// Returns false if the message does not fit. The topic's older message goes even then, since it is out of date.
    pub fn set(&mut self, message: &Arc<Held>, login: Option<&str>) -> bool {
        let old = self.remove(&message.topic);
        // However full the store is, what was in it can still be updated.
        let fits = login.is_none_or(|login| {
            (old.is_some() || self.topic_quota.admits(login, 1))
                && (self.byte_quota.admits(login, message.cost_bytes)
                    || old.as_ref().is_some_and(|old| message.cost_bytes <= old.cost_bytes))
        });
        let kept = fits && !message.payload.is_empty();
        if kept {
            self.insert(message, login);
        }
        let same =
            |old: &Arc<Held>| (&old.payload, old.qos, old.expires) == (&message.payload, message.qos, message.expires);
        if !(kept && old.as_ref().is_some_and(same)) {
            self.note_change(&message.topic, old.is_some(), kept);
        }
        kept || message.payload.is_empty()
    }

    fn note_change(&mut self, topic: &str, existed: bool, exists: bool) {
        let reported = *self.changed.entry(topic.to_owned()).or_insert(existed);
        if !reported && !exists {
            self.changed.remove(topic);
        }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn matching<'a>(&'a self, filter: &'a str) -> impl Iterator<Item = &'a Arc<Held>> {
        let prefix = filter.split(['+', '#']).next().unwrap_or_default().trim_end_matches('/');
        self.messages
            .range::<str, _>((Bound::Included(prefix), Bound::Unbounded))
            .take_while(move |(topic, _)| topic.starts_with(prefix))
            .filter(move |(topic, _)| matches(filter, topic))
            .map(|(_, entry)| &entry.message)
    }

    pub fn expire(&mut self, now: Instant) {
        let expired = self.messages.iter().filter(|(_, entry)| entry.message.has_expired(now));
        for topic in expired.map(|(topic, _)| topic.clone()).collect::<Vec<_>>() {
            self.remove(&topic);
            self.note_change(&topic, true, false);
        }
    }

    /// A message with an expiry is reported as absent: restored from disk, it would last for ever.
    pub fn take_changes(&mut self) -> Vec<Retained> {
        let report = |topic: String| match self
            .messages
            .get(&topic)
            .map(|entry| &entry.message)
            .filter(|message| message.expires.is_none())
        {
            Some(message) => Retained { topic, payload: message.payload.clone(), qos: message.qos as u8 },
            None => Retained { topic, payload: Bytes::new(), qos: 0 },
        };
        std::mem::take(&mut self.changed).into_keys().map(report).collect()
    }
}

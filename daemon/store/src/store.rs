use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use mahas_protocol::{AgentId, Alarm, Home, Memory, Message, Node, Phrased};

use crate::pending::{Key, Value};
use crate::record::Record;
use crate::recorder::{Recorder, Watched};
use crate::writer::{Shared, Writer};
use crate::{Error, History};

/// Before a node's name, for what it remembers of commands that were never carried out.
const PRETENDED: &str = "watching/";

/// A handle on the store. Only `open`, `flush` and `close` wait for the disk.
#[derive(Clone)]
pub struct Store {
    owner: Arc<Owner>,
    /// For nodes that only watch: whether a node's key is true all the same.
    is_true: Option<fn(&str, &str) -> bool>,
}

struct Owner {
    dir: PathBuf,
    shared: Arc<Shared>,
    writer: Mutex<Option<JoinHandle<()>>>,
}

impl Store {
    /// A write that takes this long is taken to hang. A worn SD card may pause for a few seconds.
    pub const HUNG_AFTER: Duration = Duration::from_secs(10);

    /// Fails if another process holds the directory or a newer version wrote it. Trouble with the disk or the file
    /// is no failure: the store then works from RAM, and has [`alarms`](Self::alarms).
    pub fn open(dir: impl AsRef<Path>) -> Result<Self, Error> {
        let dir = std::path::absolute(&dir).map_err(Error::at(dir.as_ref()))?;
        let shared = Arc::new(Shared::default());
        let writer = Writer::start(dir.clone(), shared.clone())?;
        let thread = std::thread::Builder::new().name("store".into()).spawn(|| writer.run());
        let writer = Mutex::new(Some(thread.map_err(Error::at(&dir))?));
        Ok(Self { owner: Arc::new(Owner { dir, shared, writer }), is_true: None })
    }

    /// A handle for nodes that only watch. They recall all that is known, but what they save is kept apart unless it
    /// `is_true`, by node and key.
    pub fn for_watching(&self, is_true: fn(&str, &str) -> bool) -> Self {
        Self { owner: self.owner.clone(), is_true: Some(is_true) }
    }

    /// Drops what was kept apart while watching.
    pub fn forget_watching(&self) {
        let keys = self.owner.shared.state().pending.keys_under(PRETENDED);
        keys.into_iter().for_each(|key| self.set(key, None));
    }

    /// All that a node has saved, whether or not it is on disk yet.
    pub fn memory(&self, node: &str) -> Memory {
        let state = self.owner.shared.state();
        let mut memory = state.pending.memory(node);
        if self.is_true.is_some() {
            memory.0.extend(state.pending.memory(&format!("{PRETENDED}{node}")).0);
        }
        memory
    }

    /// Keeps `json` under a node's key or, with `None`, removes it.
    pub fn save(&self, node: &str, key: impl Into<String>, json: Option<String>) {
        let key = key.into();
        let prefix = if self.is_true.is_none_or(|is_true| is_true(node, &key)) { "" } else { PRETENDED };
        self.set(Key::Memory { node: format!("{prefix}{node}"), key }, json.map(Value::from));
    }

    /// Saves, and calls `done` when this and all earlier saves would survive a power cut, or cannot be written.
    ///
    /// The calls come in order, on the writer's thread. After a failure the value is kept, like any other save.
    pub fn commit(
        &self,
        node: &str,
        key: impl Into<String>,
        json: String,
        done: impl FnOnce(Result<(), String>) + Send + 'static,
    ) {
        self.save(node, key, Some(json));
        self.owner.shared.await_write(Box::new(done));
    }

    /// Each with its QoS.
    pub fn retained(&self) -> Vec<(Message, u8)> {
        self.owner.shared.state().pending.retained().collect()
    }

    /// Keeps a broker's retained message. An empty payload removes it.
    pub fn retain(&self, message: &Message, qos: u8) {
        let payload = Some(message.payload.clone()).filter(|payload| !payload.is_empty());
        self.set(Key::Retained(message.topic.clone()), payload.map(|bytes| Value { bytes, qos }));
    }

    /// What is wrong with the store now. Each has been logged.
    pub fn alarms(&self) -> Vec<Alarm> {
        self.phrased_alarms().into_iter().map(|alarm| alarm.payload).collect()
    }

    /// The same, fit to be put in other languages.
    pub fn phrased_alarms(&self) -> Vec<Phrased<Alarm>> {
        self.owner.shared.state().alarms(Instant::now())
    }

    /// The node that keeps history.
    pub fn recorder(&self, home: &Home) -> Box<dyn Node> {
        Box::new(Recorder::new(self.clone(), home.timezone.clone(), None))
    }

    /// The same for a house that is only watched. Of `grid` and the `commanding` agents, it keeps what is measured.
    pub fn watching_recorder(&self, home: &Home, commanding: BTreeSet<AgentId>) -> Box<dyn Node> {
        Box::new(Recorder::new(self.clone(), home.timezone.clone(), Some(Watched::new(commanding))))
    }

    pub fn history(&self) -> History {
        History::watched(&self.owner.dir, Arc::downgrade(&self.owner.shared))
    }

    /// Waits until everything is written.
    pub fn flush(&self) -> Result<(), String> {
        let (sender, outcome) = std::sync::mpsc::channel();
        self.owner.shared.await_write(Box::new(move |result| drop(sender.send(result))));
        outcome.recv().map_err(|error| error.to_string())?
    }

    /// Writes everything and frees the directory, as dropping the last handle does.
    pub fn close(&self) {
        self.owner.close();
    }

    pub(crate) fn record(&self, record: Record) {
        self.owner.shared.change(|pending| Some(pending.record(Instant::now(), record)));
    }

    fn set(&self, key: Key, value: Option<Value>) {
        self.owner.shared.change(|pending| pending.set(Instant::now(), key, value));
    }
}

impl Owner {
    fn close(&self) {
        self.shared.close();
        let writer = self.writer.lock().unwrap_or_else(PoisonError::into_inner).take();
        // The last handle may be dropped by a commit's callback, on the writer's own thread.
        if let Some(writer) = writer.filter(|writer| writer.thread().id() != std::thread::current().id()) {
            let _ = writer.join();
        }
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.close();
    }
}

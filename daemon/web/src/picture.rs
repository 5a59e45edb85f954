//! What the mirror has heard, shared with the server.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use mahas_protocol::dispatch::{Order, OrderNumber};
use mahas_protocol::forecast::Feed;
use mahas_protocol::status::Position;
use mahas_protocol::{AgentId, Phrased, Words};

use crate::acknowledgements::Acknowledgements;
use crate::latest::LatestMessages;
use crate::negotiations::Log;
use crate::snapshot::Discovered;
use crate::trail::Trail;

const MIB: usize = 1024 * 1024;

#[derive(Clone)]
pub struct Picture(Arc<Mutex<Heard>>);

impl Default for Picture {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(Heard {
            house: House {
                agents: LatestMessages::new(8 * MIB),
                own: LatestMessages::new(2 * MIB),
                forecasts: LatestMessages::new(4 * MIB),
                places: BTreeMap::new(),
                discovered: Arc::default(),
                configured: Arc::default(),
            },
            acknowledged: Acknowledgements::default(),
            plan: LatestMessages::new(5 * MIB),
            orders: LatestMessages::new(4 * MIB),
            trail: Trail::default(),
            negotiations: Log::default(),
            refusals: BTreeMap::new(),
            revisions: Revisions::default(),
        })))
    }
}

impl Picture {
    pub fn show_discovered(&self, devices: Vec<Discovered>) {
        let mut heard = self.lock();
        if *heard.house.discovered != *devices {
            heard.house.discovered = devices.into();
            heard.revisions.house += 1;
        }
    }

    /// These agents, each with its kind, are listed even if they have never spoken, as when their host is off.
    pub fn show_configured(&self, agents: BTreeMap<AgentId, String>) {
        let mut heard = self.lock();
        heard.house.configured = agents.into();
        heard.revisions.house += 1;
    }

    /// Readers copy what they need and parse it afterwards, so that they never hold up the mirror.
    pub(crate) fn lock(&self) -> MutexGuard<'_, Heard> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Newest first.
    pub fn orders(&self) -> Vec<Phrased<Order>> {
        let orders = self.lock().orders.clone();
        orders.keys().rev().filter_map(|number| orders.read_phrased(number)).collect()
    }
}

pub(crate) struct Heard {
    pub house: House,
    pub acknowledged: Acknowledgements,
    pub plan: LatestMessages<()>,
    pub orders: LatestMessages<OrderNumber>,
    pub trail: Trail,
    pub negotiations: Log,
    /// The topics on which a request awaits its answer, each with the error that came for it.
    pub refusals: BTreeMap<String, Option<Words>>,
    pub revisions: Revisions,
}

impl Heard {
    /// False while another request awaits its answer on that topic.
    pub fn await_refusal(&mut self, topic: &str) -> bool {
        let is_free = !self.refusals.contains_key(topic);
        self.refusals.entry(topic.to_owned()).or_default();
        is_free
    }
}

#[derive(Clone)]
pub(crate) struct House {
    pub agents: LatestMessages<(AgentId, Facet)>,
    /// The gateway's own parts, which a crowd of outside agents must not displace.
    pub own: LatestMessages<(AgentId, Facet)>,
    pub forecasts: LatestMessages<Feed>,
    pub places: BTreeMap<AgentId, Position>,
    pub discovered: Arc<[Discovered]>,
    /// With their kinds.
    pub configured: Arc<BTreeMap<AgentId, String>>,
}

impl House {
    pub fn latest_of(&self, id: &AgentId) -> &LatestMessages<(AgentId, Facet)> {
        if id.is_reserved() { &self.own } else { &self.agents }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Facet {
    Presence,
    Status,
    Device,
}

/// Each rises when its part changes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Revisions {
    pub house: u64,
    pub plan: u64,
    pub orders: u64,
    pub trail: u64,
}

//! How to build a node, so that it can be built again after a panic and compared after a reload.

use std::any::Any;
use std::io;
use std::sync::Arc;

use mahas_protocol::Node;
use mahas_store::Store;
use mahas_transports::Connection;

use crate::client::{self, Client, Lane, Setup};

/// Nodes stop in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    /// First, so that nothing more is granted.
    Resource,
    Coordinator,
    Agent,
    /// Before those that fall back to on, which need the room.
    DriverFallingOff,
    DriverFallingOn,
    /// One by one, so that their loads do not all start in one instant.
    DriverHandingBack,
    /// After the drivers, whose last commands it delivers.
    Transport,
    Observer,
    Daemon,
}

impl Stage {
    pub fn can_run_elsewhere(self) -> bool {
        matches!(self, Self::Agent | Self::DriverFallingOff | Self::DriverFallingOn | Self::DriverHandingBack)
    }
}

#[derive(Clone)]
pub struct Blueprint {
    pub(crate) name: String,
    pub(crate) stage: Stage,
    /// The relays and set-points that it commands, and the addresses at which it does.
    pub(crate) actuators: Vec<String>,
    /// Without one, it gets a thread to itself.
    pub(crate) lane: Option<Lane>,
    /// For a node that only watches: the handle on the store that keeps what it pretends apart.
    pub(crate) watching: Option<Store>,
    work: Work,
}

#[derive(Clone)]
enum Work {
    Node(Arc<dyn Recipe>),
    Transport(String, Box<Connection>),
}

impl Blueprint {
    /// For a node that the configuration does not describe. A reload leaves it running.
    pub fn new(build: impl Fn() -> Box<dyn Node> + Send + Sync + 'static) -> Self {
        Self { lane: None, ..Self::of(Stage::Observer, (), move |()| build()) }
    }

    /// A reload replaces the node when `settings` differ.
    pub(crate) fn of<S: PartialEq + Send + Sync + 'static>(
        stage: Stage,
        settings: S,
        build: impl Fn(&S) -> Box<dyn Node> + Send + Sync + 'static,
    ) -> Self {
        let name = build(&settings).name();
        Self {
            name,
            stage,
            actuators: Vec::new(),
            lane: Some(Lane::Background),
            watching: None,
            work: Work::Node(Arc::new((settings, build))),
        }
    }

    pub(crate) fn on(self, lane: Lane) -> Self {
        Self { lane: Some(lane), ..self }
    }

    pub(crate) fn transport((name, connection): (String, Connection)) -> Self {
        let actuators = connection.device_address().into_iter().collect();
        let (own_name, work) = (format!("connection/{name}"), Work::Transport(name, Box::new(connection)));
        Self { name: own_name, stage: Stage::Transport, actuators, lane: Some(Lane::Transports), watching: None, work }
    }

    /// `None` for a transport, which only a real broker can carry.
    pub(crate) fn node(&self) -> Option<Box<dyn Node>> {
        match &self.work {
            Work::Node(recipe) => Some(recipe.build()),
            Work::Transport(..) => None,
        }
    }

    pub(crate) fn start(&self, setup: &Setup) -> io::Result<Client> {
        match &self.work {
            Work::Node(recipe) => client::spawn(recipe.build(), setup),
            Work::Transport(name, connection) => client::spawn_transport(name, Connection::clone(connection), setup),
        }
    }

    /// Whether both act, or both only watch.
    pub(crate) fn has_the_mode_of(&self, other: &Self) -> bool {
        self.watching.is_some() == other.watching.is_some()
    }

    pub(crate) fn builds_the_same_as(&self, other: &Self) -> bool {
        match (&self.work, &other.work) {
            _ if !self.has_the_mode_of(other) => false,
            (Work::Node(ours), Work::Node(theirs)) => ours.has_settings(theirs.settings()),
            (Work::Transport(_, ours), Work::Transport(_, theirs)) => ours == theirs,
            _ => false,
        }
    }
}

trait Recipe: Send + Sync {
    fn build(&self) -> Box<dyn Node>;
    fn settings(&self) -> &dyn Any;
    fn has_settings(&self, other: &dyn Any) -> bool;
}

impl<S, F> Recipe for (S, F)
where
    S: PartialEq + Send + Sync + 'static,
    F: Fn(&S) -> Box<dyn Node> + Send + Sync,
{
    fn build(&self) -> Box<dyn Node> {
        self.1(&self.0)
    }

    fn settings(&self) -> &dyn Any {
        &self.0
    }

    fn has_settings(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(&self.0)
    }
}

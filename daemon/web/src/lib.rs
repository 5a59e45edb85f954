//! The dashboard and the HTTP API.
//!
//! The [mirror](Picture::mirror) is a node like any other: it listens to `mahas/#` and keeps a [`Picture`] of the house. The
//! [`Server`] shows that picture, and turns what the owner does into the MQTT messages that anyone could have sent.

pub mod negotiations;
pub mod setup;
pub mod snapshot;

mod acknowledgements;
mod api;
mod backend;
mod connection;
mod guard;
mod languages;
mod latest;
mod login;
mod metrics;
mod mirror;
mod page;
mod phrases;
mod picture;
mod quota;
mod replies;
mod server;
mod settings;
mod tls;
mod trail;

use std::sync::Arc;

use jiff::Timestamp;
use mahas_protocol::{Home, Message};
use mahas_store::History;

pub use acknowledgements::ALARMS_RETURN_WITHIN;
pub use api::{ChannelTest, NotifyTest};
pub use backend::Backend;
pub use languages::{Language, Translator};
pub use picture::Picture;
pub use server::{Server, Serving};
pub use settings::Settings;

/// What the server shows and steers.
pub struct Site {
    pub picture: Picture,
    pub home: Home,
    pub link: Arc<dyn BrokerAccess>,
    pub history: History,
    pub buttons: Vec<Button>,
}

#[doc(hidden)]
pub use BrokerAccess as Link;

/// The daemon's clock and its connection to the broker.
pub trait BrokerAccess: Send + Sync {
    fn now(&self) -> Timestamp;
    fn is_connected(&self) -> bool;
    /// False if the message was dropped.
    fn publish(&self, message: Message) -> bool;
}

/// Something that a visitor of the demo can make happen in the simulated house.
#[derive(Clone, Debug)]
pub struct Button {
    pub label: String,
    pub message: Message,
}

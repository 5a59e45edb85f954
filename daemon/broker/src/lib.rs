//! The embedded MQTT broker: rumqttd's router behind a guarded listener.
//!
//! A message goes from its sender's `connection`, which checks it against the login's `rules`, through the `router`,
//! which puts all messages in one order, to the `hub`, which queues it in the `session` of each subscriber.
//!
//! Whatever rumqttd could do and does not do here has the reason beside it. `tests/broker/rumqttd.rs` shows each such
//! fault of its router, and fails when a new version has mended one.

mod broker;
mod close;
mod config;
mod connection;
mod handshake;
mod hub;
mod limits;
mod listener;
mod logging;
mod logins;
mod message;
mod password;
mod quota;
mod retained;
mod router;
mod rules;
mod session;
mod subscriptions;
mod tls;
mod topic;
mod wills;
mod wire;

pub use broker::{Broker, OwnLogin};
pub use config::{Access, Config, Error, Role, Tls, User};
pub use limits::Limits;
pub use logging::quiet_router_logs;
pub use password::{Secret, hash_password};
pub use retained::Retained;
pub use tls::{TlsFault, tls_acceptor};

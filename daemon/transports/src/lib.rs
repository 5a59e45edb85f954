//! Transports: they carry drivers' requests to devices that do not speak MQTT, and decide nothing.
//!
//! A [`Connection`] is one `[connections.X]` table. It runs on a [`Port`], whose other side, the [`Desk`], speaks the
//! topics of [`mahas_protocol::via`].

pub mod mdns;
pub mod secret;
#[doc(hidden)]
pub mod supervisor;

mod allowance;
mod backoff;
mod connection;
mod home_assistant;
mod http;
mod modbus;
mod ocpp;
mod origin;
mod port;

pub use allowance::Allowance;
use backoff::Backoff;
pub use connection::Connection;
use connection::Transport;
pub use home_assistant::Login;
use mahas_protocol::via::Failure;
use origin::Origin;
pub use port::{Desk, Port, Request};
use port::{MOST_BYTES, PATIENCE, within};
use secret::Secret;

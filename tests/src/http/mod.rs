//! An HTTP server, and the devices that answer on it.

pub(crate) mod login;
mod meter;
mod plug;
mod server;

pub use meter::meter;
pub use plug::HttpPlug;
pub use server::{Condition, Request, Response, Server, Socket};

//! The `mahas` program: configuration, the runtimes that carry the nodes, and the commands.
//!
//! A [`Config`] describes nodes. A [`Gateway`] runs each on its own MQTT [`client`]; `replay` runs the same ones in
//! memory.

pub mod client;

mod add_on;
mod blueprint;
mod cli;
mod clock;
mod commands;
mod config;
mod demo;
mod editor;
mod gateway;
mod logging;
mod replay;
mod service;
mod setup;
mod simulate;
mod terminal;

pub use blueprint::Blueprint;
pub use cli::main;
pub use clock::Clock;
pub use config::{Config, ConfigError};
pub use gateway::{Gateway, Health, Options, Parts};

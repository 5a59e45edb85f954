//! The agents of mahas: everything that decides, with no sockets, files or clocks.
//!
//! A [`House`] holds the owner's settings and builds each agent as a [`mahas_protocol::Node`].

mod anticipation;
mod climate;
mod dispatcher;
mod equipment;
mod hot_water;
mod kinds;
mod learning;
mod overrides;
mod percent;
mod phrases;
mod precedence;
mod questions;
mod rate;
mod readings;
mod resource;
mod rounding;
mod savings;
mod settings;
mod watching;

pub use kinds::Kind;
pub use resource::{GridSettings, NoRoom, TestedLoad};
pub use settings::{AgentSettings, CommonSettings, House, NegotiationSettings, Phase};
pub use watching::outlasts_watching;

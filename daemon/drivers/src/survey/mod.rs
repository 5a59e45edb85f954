//! Looking at devices without switching them: finding new ones, and checking configured ones.

mod checkup;
mod discovery;
mod sighting;
mod watch;

pub use checkup::Checkup;
pub use discovery::{Discovery, Found};
pub use sighting::Purpose;
pub(crate) use sighting::{DISCOVERY, Findings, Sighting};
pub use watch::Observation;

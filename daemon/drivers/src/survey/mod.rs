//! Looking at devices that no agent steers: finding new ones, telling them apart, and checking configured ones.

mod checkup;
mod click;
mod discovery;
mod guesses;
mod sighting;
mod watch;

pub use checkup::Checkup;
pub(crate) use click::Click;
pub use click::ClickOutcome;
pub use discovery::{Discovery, Found};
pub use sighting::Purpose;
pub(crate) use sighting::{DISCOVERY, Findings, Sighting};
pub use watch::Observation;

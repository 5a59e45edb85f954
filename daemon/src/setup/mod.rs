//! What `discover`, `init` and `doctor` share: getting to a broker, listening there, and writing a configuration.

pub mod connections;
pub mod diagnosis;
pub mod draft;
pub mod interview;
mod own_address;
pub mod proposal;
pub mod reach;
pub mod secrets;
pub mod survey;

//! Models that agents learn from what they see.

pub mod mains_step;
pub mod profile;
pub mod room_model;
pub mod skill;
pub mod thermostat_response;

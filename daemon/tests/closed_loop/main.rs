//! The real agents and drivers, built from configuration text, against a small simulated house on a virtual clock.

pub mod house;

mod anticipation;
mod chaos;
mod clearance;
mod faults;
mod grids;
mod kinds;
mod meter;
mod negotiation;
mod relays;
mod reloads;
mod restarts;
mod rooms;
mod shedding;
mod tanks;

//! The blackboard: what mahas keeps in SQLite.
//!
//! Nodes' memory and retained messages are held in RAM, and one thread writes what changes. So no caller waits for
//! the disk, a failing disk stops nothing, and a file that is damaged under a running daemon can be written anew.

mod backup;
mod cost_basis;
mod disk;
mod error;
mod files;
mod history;
mod pending;
mod phrases;
mod record;
mod recorder;
mod salvage;
mod savings;
mod schema;
mod store;
mod writer;

pub use backup::{backup, restore};
pub use cost_basis::CostBasis;
pub use error::Error;
pub use history::{Decision, Energy, History, Level, Overload, Period, Quarter, Total};
pub use savings::{Grouping, Savings, Use};
pub use store::Store;

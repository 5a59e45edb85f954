//! What mahas saves, against the same house without it. Nothing here steers anything.
//!
//! Each agent describes its equipment as a [`Baseline`], which its [`Comparer`] runs beside the real thing. The
//! [`Accountant`] adds the agents up to a house, and prices both houses.

mod accountant;
mod accounts;
mod comparer;
mod thermostat;

pub use self::accountant::Accountant;
pub use self::comparer::{Baseline, Comparer, Work};
pub use self::thermostat::{Setting, Thermostat};

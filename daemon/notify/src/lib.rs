//! Messages to the owner's phone.
//!
//! `alarms`, `deadlines` and `weekly` decide what is news, `wording` says it, and the `outbox` decides when to try each
//! `channel`, whose `failures` become alarms. Only `channel` does I/O. The [`Notifier`] joins them.

mod alarms;
mod channel;
mod deadlines;
mod failures;
mod node;
mod notice;
mod outbox;
mod phrases;
mod settings;
mod weekly;
mod wording;

pub use failures::Failures;
pub use node::Notifier;
pub use settings::{Delivery, Settings};

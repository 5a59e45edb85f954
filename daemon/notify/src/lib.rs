//! Messages to the owner's phone.
//!
//! `alarms`, `deadlines` and `weekly` decide what is news, `wording` says it, and the `outbox` decides when to try each
//! `channel`. Only `channel` does I/O. The [`Notifier`] joins them.

mod alarms;
mod channel;
mod deadlines;
mod node;
mod notice;
mod outbox;
mod settings;
mod weekly;
mod wording;

pub use node::Notifier;
pub use settings::{Delivery, Settings};

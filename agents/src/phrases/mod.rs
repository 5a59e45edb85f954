//! Everything that the agents tell people, in English. The other languages are under `daemon/web/page/locales`.

mod alert;
mod order;
mod question;
mod reason;
mod refusal;

pub use alert::{Alert, Measure};
pub use order::OrderReason;
pub use question::{Remedy, Unmet};
pub use reason::{Kept, Reason, Reservation, Saving, Side, Wait};
pub use refusal::Refusal;

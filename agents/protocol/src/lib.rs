//! The messages of mahas, and the state-machine interface of whatever sends them.
//!
//! Agents, drivers and the forecast gateway are all [`Node`]s. The daemon gives each an MQTT client; a [`Bus`] routes
//! the same nodes in memory on a virtual clock.

pub mod anticipation;
pub mod control;
pub mod device;
pub mod dispatch;
pub mod emergency;
pub mod forecast;
pub mod savings;
pub mod status;
pub mod via;

mod alarm_kind;
mod alarms;
mod bus;
mod comfort;
mod holiday;
mod home;
mod id;
mod invalid;
mod message;
mod node;
mod phrase;
mod reading;
mod schedule;
mod sun;
mod time;
mod topic;
mod units;

pub use alarm_kind::AlarmKind;
pub use alarms::{Alarm, Alarms};
#[doc(hidden)]
pub use bus::Network as Link;
pub use bus::{Bus, Network, NodeIndex};
pub use comfort::Comfort;
pub use holiday::Holiday;
pub use home::Home;
pub use id::AgentId;
pub use invalid::Invalid;
pub use message::{BadMessage, ErrorReport, Message, Validate};
pub use node::{Action, Context, Job, JobResult, LEAST_TICK, Memory, Node};
pub use phrase::{
    Amount, Argument, Clauses, Clock, Day, Doing, Doubt, Fixed, Phrase, Phrased, Phrases, Say, Weekday, When, Words,
};
pub use reading::{Patience, Reading, SAME_BURST, Trust};
pub use schedule::{ClockTime, Days, Window};
pub use sun::Sun;
pub use time::{InHours, Instant, Now, earliest, hours_between};
pub use topic::{Mechanism, Topic, matches};
pub use units::{Celsius, Kelvin, Kwh, Money, Price, Satisfaction, Watts};

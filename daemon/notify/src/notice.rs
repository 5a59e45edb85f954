use jiff::Timestamp;
use mahas_protocol::{AgentId, AlarmKind};
use serde::{Deserialize, Serialize};

use crate::channel::Channel;

/// One message to the owner. As JSON, it is what a webhook gets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    #[serde(flatten)]
    pub event: Event,
    pub at: Timestamp,
    pub title: String,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    Alarm { agent: AgentId, alarm: String },
    Recovery { agent: AgentId, alarm: String },
    MissedDeadline { order: u64 },
    WeeklySummary,
    Test,
}

impl Event {
    /// Whether it tells that `channel` fails, or no longer does.
    pub fn is_about(&self, channel: Channel) -> bool {
        let (Self::Alarm { agent, alarm } | Self::Recovery { agent, alarm }) = self else { return false };
        *agent == AgentId::gateway() && *alarm == AlarmKind::ChannelFailing(channel.name()).name()
    }
}

//! The one place that spells the topics under `mahas/`.

use std::fmt;

use crate::AgentId;
use crate::dispatch::OrderNumber;
use crate::forecast::Feed;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mechanism {
    Emergency,
    Anticipation,
    Dispatch,
}

impl Mechanism {
    pub const ALL: [Self; 3] = [Self::Emergency, Self::Anticipation, Self::Dispatch];

    pub fn name(self) -> &'static str {
        match self {
            Self::Emergency => "emergency",
            Self::Anticipation => "anticipation",
            Self::Dispatch => "dispatch",
        }
    }

    fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|mechanism| mechanism.name() == name)
    }

    pub fn demands(self) -> String {
        format!("mahas/{}/demand/+", self.name())
    }

    pub fn propositions(self) -> String {
        format!("mahas/{}/proposition/+", self.name())
    }

    pub fn decisions(self) -> String {
        format!("mahas/{}/decision/+", self.name())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Topic {
    /// `online` or `offline`, for the daemon.
    Daemon,
    /// Where a starting daemon asks whether the broker already has one.
    Claim,
    Error,
    Plan,
    Presence(AgentId),
    Status(AgentId),
    Control(AgentId),
    DeviceState(AgentId),
    DeviceSet(AgentId),
    Demand(Mechanism, AgentId),
    Proposition(Mechanism, AgentId),
    Decision(Mechanism, AgentId),
    Progress(AgentId),
    Forecast(Feed),
    ForecastSet(Feed),
    NewOrder,
    CancelOrder,
    ChangeOrder,
    Order(OrderNumber),
    /// Where the owner has put an agent on the dashboard's map.
    Place(AgentId),
}

impl Topic {
    pub const PRESENCES: &str = "mahas/agent/+/presence";
    pub const STATUSES: &str = "mahas/agent/+/status";
    pub const CONTROLS: &str = "mahas/control/+";
    pub const DEVICE_STATES: &str = "mahas/device/+/state";
    pub const PROGRESS: &str = "mahas/dispatch/progress/+";
    pub const FORECASTS: &str = "mahas/forecast/+";
    pub const ORDERS: &str = "mahas/order/+";
    pub const BASELINES: &str = "mahas/agent/+/baseline";
    pub const SAVINGS: &str = "mahas/savings";

    pub fn baseline(id: &AgentId) -> String {
        format!("mahas/agent/{id}/baseline")
    }

    /// Whose [`baseline`](Self::baseline) this topic is.
    pub fn of_baseline(text: &str) -> Option<AgentId> {
        text.strip_prefix("mahas/agent/")?.strip_suffix("/baseline")?.parse().ok()
    }

    /// `None` for a topic that is not ours, or whose id is not a valid one.
    pub fn parse(text: &str) -> Option<Self> {
        let mut levels = text.strip_prefix("mahas/")?.splitn(3, '/');
        Some(match (levels.next()?, levels.next(), levels.next()) {
            ("status", None, _) => Self::Daemon,
            ("claim", None, _) => Self::Claim,
            ("error", None, _) => Self::Error,
            ("plan", None, _) => Self::Plan,
            ("agent", Some(id), Some("presence")) => Self::Presence(id.parse().ok()?),
            ("agent", Some(id), Some("status")) => Self::Status(id.parse().ok()?),
            ("control", Some(id), None) => Self::Control(id.parse().ok()?),
            ("map", Some(id), None) => Self::Place(id.parse().ok()?),
            ("device", Some(id), Some("state")) => Self::DeviceState(id.parse().ok()?),
            ("device", Some(id), Some("set")) => Self::DeviceSet(id.parse().ok()?),
            ("forecast", Some(feed), None) => Self::Forecast(Feed::named(feed)?),
            ("forecast", Some(feed), Some("set")) => Self::ForecastSet(Feed::named(feed)?),
            ("order", Some("new"), None) => Self::NewOrder,
            ("order", Some("cancel"), None) => Self::CancelOrder,
            ("order", Some("change"), None) => Self::ChangeOrder,
            ("order", Some(number), None) => Self::Order(OrderNumber(number.parse().ok()?)),
            ("dispatch", Some("progress"), Some(id)) => Self::Progress(id.parse().ok()?),
            (name, Some("demand"), Some(id)) => Self::Demand(Mechanism::named(name)?, id.parse().ok()?),
            (name, Some("proposition"), Some(id)) => Self::Proposition(Mechanism::named(name)?, id.parse().ok()?),
            (name, Some("decision"), Some(id)) => Self::Decision(Mechanism::named(name)?, id.parse().ok()?),
            _ => return None,
        })
    }
}

impl fmt::Display for Topic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("mahas/")?;
        match self {
            Self::Daemon => write!(f, "status"),
            Self::Claim => write!(f, "claim"),
            Self::Error => write!(f, "error"),
            Self::Plan => write!(f, "plan"),
            Self::Presence(id) => write!(f, "agent/{id}/presence"),
            Self::Status(id) => write!(f, "agent/{id}/status"),
            Self::Control(id) => write!(f, "control/{id}"),
            Self::DeviceState(id) => write!(f, "device/{id}/state"),
            Self::DeviceSet(id) => write!(f, "device/{id}/set"),
            Self::Demand(mechanism, id) => write!(f, "{}/demand/{id}", mechanism.name()),
            Self::Proposition(mechanism, id) => write!(f, "{}/proposition/{id}", mechanism.name()),
            Self::Decision(mechanism, id) => write!(f, "{}/decision/{id}", mechanism.name()),
            Self::Progress(id) => write!(f, "dispatch/progress/{id}"),
            Self::Forecast(feed) => write!(f, "forecast/{}", feed.name()),
            Self::ForecastSet(feed) => write!(f, "forecast/{}/set", feed.name()),
            Self::NewOrder => write!(f, "order/new"),
            Self::CancelOrder => write!(f, "order/cancel"),
            Self::ChangeOrder => write!(f, "order/change"),
            Self::Order(number) => write!(f, "order/{number}"),
            Self::Place(id) => write!(f, "map/{id}"),
        }
    }
}

impl From<Topic> for String {
    fn from(topic: Topic) -> Self {
        topic.to_string()
    }
}

/// MQTT's filter matching. rumqttc's own panics on a topic that starts with a non-ASCII character.
pub fn matches(filter: &str, topic: &str) -> bool {
    if topic.starts_with('$') && filter.starts_with(['+', '#']) {
        return false;
    }
    let mut levels = topic.split('/');
    for wanted in filter.split('/') {
        match (wanted, levels.next()) {
            ("#", _) => return true,
            ("+", Some(_)) => {}
            (_, Some(level)) if level == wanted => {}
            _ => return false,
        }
    }
    levels.next().is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn topics_print_as_they_parse() {
        let spelled = "status error plan agent/küche/presence agent/a/status control/all device/a/state device/a/set \
            emergency/demand/grid anticipation/proposition/a dispatch/decision/a dispatch/progress/a forecast/tariff \
            forecast/weather/set order/new order/cancel order/change order/12 map/a";
        for rest in spelled.split_whitespace() {
            let text = format!("mahas/{rest}");
            assert_eq!(Topic::parse(&text).unwrap().to_string(), text);
        }
        for foreign in ["mahas", "mahas/", "tele/a/STATE", "mahas/agent/a b/status", "mahas/emergency/demand/a/b"] {
            assert_eq!(Topic::parse(foreign), None);
        }
    }

    #[test]
    fn filters_match_as_mqtt_says() {
        assert!(matches("a/#", "a") && matches("a/+/c", "a//c") && matches("#", "é/x"));
        assert!(!matches("a/+", "a") && !matches("a/+", "a/b/c") && !matches("#", "$SYS/x"));
    }
}

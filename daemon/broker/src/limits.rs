//! The limits: defaults from `broker-config/defaults.toml`, and the owner's overrides.

use std::num::NonZeroU32;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

const DEFAULTS: &str = include_str!("../../../broker-config/defaults.toml");

macro_rules! limits {
    ($($name:ident),* $(,)?) => {
        /// The owner's overrides of `broker-config/defaults.toml`, which explains each key.
        #[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct Limits {
            $(pub $name: Option<NonZeroU32>,)*
        }

        /// The limits in force.
        #[derive(Clone, Copy, Debug, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub(crate) struct Bounds {
            $(pub $name: usize,)*
        }

        impl Limits {
            pub(crate) fn over_defaults(&self) -> Bounds {
                let defaults: Bounds = toml::from_str(DEFAULTS).expect("the built-in defaults are valid");
                Bounds { $($name: self.$name.map_or(defaults.$name, |value| value.get() as usize),)* }
            }
        }
    };
}

limits! {
    max_connections,
    max_pending_logins,
    login_timeout_s,
    max_failed_logins_per_minute,
    max_packet_bytes,
    max_unfinished_bytes,
    packet_timeout_s,
    max_topic_bytes,
    max_retained_topics,
    max_retained_bytes,
    max_filters,
    max_filters_per_client,
    max_queued_bytes_per_client,
    max_queued_bytes,
    max_offline_sessions,
    session_expiry_s,
}

/// Each level of a filter costs a node in the subscription tree.
const MAX_TOPIC_LEVELS: usize = 32;

impl Bounds {
    pub fn login_timeout(&self) -> Duration {
        Duration::from_secs(self.login_timeout_s as u64)
    }

    pub fn packet_timeout(&self) -> Duration {
        Duration::from_secs(self.packet_timeout_s as u64)
    }

    /// How long a session that asks for `wanted_s` outlives its connection.
    pub fn session_expiry(&self, wanted_s: u32) -> Duration {
        Duration::from_secs(u64::from(wanted_s).min(self.session_expiry_s as u64))
    }

    pub fn admits_topic(&self, topic: &str) -> bool {
        topic.len() <= self.max_topic_bytes && topic.split('/').count() <= MAX_TOPIC_LEVELS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_override_changes_only_its_own_limit() {
        let bounds = toml::from_str::<Limits>("max_connections = 3").unwrap().over_defaults();
        assert_eq!((bounds.max_connections, bounds.max_packet_bytes), (3, 4 << 20));
    }

    #[test]
    fn unknown_keys_and_zero_are_refused() {
        for text in ["max_conections = 3", "max_connections = 0", "max_connections = -1"] {
            assert!(toml::from_str::<Limits>(text).is_err(), "{text}");
        }
    }
}

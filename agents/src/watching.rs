//! Which of the agents' memory is true although no command was carried out.

use mahas_protocol::AgentId;

use crate::{kinds, overrides, resource};

/// The owner's wishes, and what rests on readings alone. The base load does not: it is what the meter shows beside
/// the loads that are taken to be switched.
const KEYS: [&str; 5] =
    [overrides::KEY, overrides::PREFERENCES_KEY, resource::PEAK_KEY, resource::EPOCH_KEY, kinds::CORRECTION_KEY];

/// Whether what a node saves under `key` while the gateway only watches still holds when it steers.
pub fn outlasts_watching(node: &str, key: &str) -> bool {
    node.strip_prefix("agent/").is_some_and(|id| id == AgentId::dispatcher().as_str() || KEYS.contains(&key))
}

//! Home Assistant's Supervisor, as its add-ons find it.

use std::env;

/// What the Supervisor gives each add-on. `None` if this is no add-on.
pub fn token() -> Option<String> {
    env::var("SUPERVISOR_TOKEN").ok().filter(|token| !token.is_empty())
}

/// A host, and perhaps a port. Tests name a stand-in.
pub fn address() -> String {
    env::var("MAHAS_SUPERVISOR").unwrap_or_else(|_| "supervisor".into())
}

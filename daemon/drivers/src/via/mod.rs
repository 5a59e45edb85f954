//! The dialects of devices that are reached `via` a connection. A new one is one file here and one line in
//! [`VIA_DIALECTS`].

mod connection;
mod home_assistant;
mod http;
mod modbus;
mod ocpp;

use std::sync::Arc;

pub(crate) use connection::Connection;
use mahas_protocol::Message;
use mahas_protocol::via::{Heard, Route};
pub use modbus::profile_names as modbus_profiles;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;

use crate::device::{Keys, Table, read};
use crate::survey::Findings;

/// The first that claims a table reads it.
pub(crate) const VIA_DIALECTS: &[&Entry] = &[
    &home_assistant::ENTRY,
    &http::fronius::ENTRY,
    &http::generic::ENTRY,
    &http::homewizard::ENTRY,
    &http::shelly_gen1::ENTRY,
    &http::translated::ENTRY,
    &modbus::PROFILE,
    &modbus::REGISTER,
    &modbus::SUNSPEC,
    &ocpp::ENTRY,
];

pub(crate) const FINDERS: &[Finder] = &[home_assistant::FINDER, http::FINDER];

pub(crate) const UNCLAIMED: &str = "a device with via needs entity (Home Assistant), charger (OCPP), profile or \
                                    register (Modbus), or dialect";

pub(crate) struct Entry {
    /// The kind of connection that carries it.
    pub kind: &'static str,
    pub claims: fn(&Table) -> bool,
    pub read: fn(Table) -> Result<Arc<dyn Keys>, String>,
    pub schema: fn(&mut SchemaGenerator) -> Schema,
}

impl Entry {
    const fn of<K: Keys + DeserializeOwned + JsonSchema>(kind: &'static str, claims: fn(&Table) -> bool) -> Self {
        Self { kind, claims, read: read::<K>, schema: SchemaGenerator::subschema_for::<K> }
    }
}

/// Looks for the devices behind one kind of connection, with questions only.
pub(crate) struct Finder {
    pub kind: &'static str,
    pub begin: fn(&Route) -> Message,
    pub hear: fn(&Route, Heard, &mut Findings),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Via {
    pub connection: String,
    pub kind: &'static str,
}

/// What a device asks of the `[connections.X]` table that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Need<'a> {
    /// The key of the device's table.
    pub role: &'static str,
    pub connection: &'a str,
    pub kind: &'static str,
    pub peer: Option<&'a str>,
}

pub(crate) fn claimant(table: &Table) -> Option<&'static Entry> {
    VIA_DIALECTS.iter().copied().find(|entry| (entry.claims)(table))
}

//! A `[connections.X]` table. A new kind is one file in this crate and one line in `kinds!`.

use std::borrow::Cow;
use std::net::SocketAddr;
use std::path::Path;

use mahas_protocol::Invalid;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de};

use crate::Port;

/// One kind's settings.
pub(crate) trait Transport {
    /// Reads no file.
    fn check(&self) -> Result<(), Invalid>;

    /// Reads the secrets that are in files, whose paths start from `dir`.
    fn load(&mut self, _dir: &Path) -> Result<(), Invalid> {
        Ok(())
    }

    fn has_peer(&self, _name: &str) -> bool {
        true
    }

    /// Where its devices are, if nothing else tells them from others of their make.
    fn device_address(&self) -> Option<String> {
        None
    }

    /// Serves the port until it is dropped.
    async fn run(self, port: Port);
}

macro_rules! kinds {
    ($($name:literal => $variant:ident($settings:ty),)*) => {
        #[derive(Clone, Debug, PartialEq)]
        enum Kind {
            $($variant($settings),)*
        }

        impl Connection {
            pub const KINDS: &[&str] = &[$($name),*];

            /// `keys` are those of the table besides `kind`.
            pub fn parse<'de, D: Deserializer<'de>>(kind: &str, keys: D) -> Result<Self, D::Error> {
                match kind {
                    $($name => <$settings>::deserialize(keys).map(|settings| Self(Kind::$variant(settings))),)*
                    _ => Err(de::Error::unknown_variant(kind, Self::KINDS)),
                }
            }

            pub fn kind(&self) -> &'static str {
                match self.0 { $(Kind::$variant(_) => $name,)* }
            }

            /// Reads no file.
            pub fn check(&self) -> Result<(), Invalid> {
                match self.0 { $(Kind::$variant(ref settings) => settings.check(),)* }
            }

            /// Reads the secrets that are in files, whose paths start from `dir`.
            pub fn load(&mut self, dir: &Path) -> Result<(), Invalid> {
                match self.0 { $(Kind::$variant(ref mut settings) => settings.load(dir),)* }
            }

            pub fn has_peer(&self, name: &str) -> bool {
                match self.0 { $(Kind::$variant(ref settings) => settings.has_peer(name),)* }
            }

            /// Where its devices are, if nothing else tells them from others of their make.
            pub fn device_address(&self) -> Option<String> {
                match self.0 { $(Kind::$variant(ref settings) => settings.device_address(),)* }
            }

            /// Serves the port until it is dropped. It must have been checked and loaded.
            pub async fn run(self, port: Port) {
                match self.0 { $(Kind::$variant(settings) => settings.run(port).await,)* }
            }
        }

        impl JsonSchema for Connection {
            fn schema_name() -> Cow<'static, str> {
                "Connection".into()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                let kinds = [$(json_schema!({
                    "properties": { "kind": { "const": $name } },
                    "allOf": [generator.subschema_for::<$settings>()],
                })),*];
                json_schema!({
                    "title": "`[connections.NAME]`",
                    "description": "The way to devices that are not on MQTT; up to 200. A slow one holds up no other. \
                        A peer has 5 s to answer with at most 64 KiB, and a request that has waited 5 s is not sent. \
                        A broken connection is retried at most 30 s apart, and its devices count as offline meanwhile.",
                    "properties": { "kind": { "description": "One of those below.", "enum": Self::KINDS } },
                    "required": ["kind"],
                    "anyOf": kinds,
                })
            }
        }
    };
}

#[derive(Clone, Debug, PartialEq)]
pub struct Connection(Kind);

impl Connection {
    /// `None` unless it leads to Home Assistant.
    pub fn home_assistant(&self) -> Option<crate::Login> {
        if let Kind::HomeAssistant(settings) = &self.0 { Some(settings.login()) } else { None }
    }

    /// `None` unless its devices connect to it.
    pub fn listen_address(&self) -> Option<SocketAddr> {
        if let Kind::Ocpp(settings) = &self.0 { Some(settings.listen) } else { None }
    }

    /// The devices that its table names.
    pub fn peers(&self) -> Vec<String> {
        if let Kind::Ocpp(settings) = &self.0 { settings.charger_ids() } else { Vec::new() }
    }
}

kinds! {
    "home-assistant" => HomeAssistant(crate::home_assistant::Settings),
    "http" => Http(crate::http::Settings),
    "modbus" => Modbus(crate::modbus::Settings),
    "ocpp" => Ocpp(crate::ocpp::Settings),
}

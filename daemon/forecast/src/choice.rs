//! The `source` key: a name, or a list of names and tables in order of preference.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::path::PathBuf;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::http::Origin;
use crate::token::Secret;

/// A source, with what it does not share with the others in its list.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Choice<N> {
    pub name: N,
    pub url: Option<Origin>,
    /// Two sources cannot share one.
    #[schemars(with = "Option<String>")]
    pub token: Option<Secret>,
    pub token_file: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Choices<N>(pub Vec<Choice<N>>);

// By hand, because an untagged enum would swallow the errors that name an unknown source or key.
impl<'de, N: Deserialize<'de>> Deserialize<'de> for Choices<N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ChoicesVisitor(PhantomData))
    }
}

impl<N: JsonSchema> JsonSchema for Choices<N> {
    fn schema_name() -> Cow<'static, str> {
        format!("{}s", N::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let (name, table) = (generator.subschema_for::<N>(), Choice::<N>::json_schema(generator));
        json_schema!({ "anyOf": [name, table, { "type": "array", "items": { "anyOf": [name, table] } }] })
    }
}

struct ChoicesVisitor<N>(PhantomData<N>);

impl<'de, N: Deserialize<'de>> Visitor<'de> for ChoicesVisitor<N> {
    type Value = Choices<N>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the name of a source, or a list of sources")
    }

    fn visit_str<E: Error>(self, name: &str) -> Result<Self::Value, E> {
        let name = N::deserialize(name.into_deserializer())?;
        Ok(Choices(vec![Choice { name, url: None, token: None, token_file: None }]))
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Self::Value, A::Error> {
        Ok(Choices(vec![Choice::deserialize(MapAccessDeserializer::new(table))?]))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut all = Vec::new();
        while let Some(Choices(more)) = list.next_element()? {
            all.extend(more);
        }
        if all.is_empty() { Err(A::Error::custom("the list of sources is empty")) } else { Ok(Choices(all)) }
    }
}

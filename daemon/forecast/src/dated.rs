//! A setting that changes on known days, as taxes do.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use jiff::civil::Date;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{Error, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// One value, or a table of values by the day from which each holds. The first also holds before its day.
#[derive(Clone, Debug, PartialEq)]
pub struct Dated<T> {
    first: T,
    changes: BTreeMap<Date, T>,
}

impl<T: Copy> Dated<T> {
    pub fn on(&self, day: Date) -> T {
        self.changes.range(..=day).next_back().map_or(self.first, |(_, &value)| value)
    }

    pub fn values(&self) -> impl Iterator<Item = T> {
        self.changes.values().copied().chain([self.first])
    }
}

/// The days on which a setting takes a new value.
pub fn changes<T>(setting: &Option<Dated<T>>) -> impl Iterator<Item = Date> {
    setting.iter().flat_map(|dated| dated.changes.keys().copied())
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Dated<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(DatedVisitor(PhantomData))
    }
}

impl<T: JsonSchema> JsonSchema for Dated<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("Dated{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [generator.subschema_for::<T>(), generator.subschema_for::<BTreeMap<String, T>>()] })
    }
}

/// By hand, because an untagged enum would swallow the cause of a fault.
struct DatedVisitor<T>(PhantomData<T>);

fn always<'de, T: Deserialize<'de>, E: Error>(value: impl IntoDeserializer<'de, E>) -> Result<Dated<T>, E> {
    Ok(Dated { first: T::deserialize(value.into_deserializer())?, changes: BTreeMap::new() })
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for DatedVisitor<T> {
    type Value = Dated<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value, or values by date such as { 2026-01-01 = …, 2027-01-01 = … }")
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Self::Value, E> {
        always(value)
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Self::Value, E> {
        always(value)
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Self::Value, E> {
        always(value)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Self::Value, E> {
        always(value)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<Self::Value, A::Error> {
        let mut changes = BTreeMap::new();
        while let Some(day) = table.next_key::<String>()? {
            let refusal = |_| A::Error::custom(format_args!("\"{day:.40}\" is not a date such as 2027-01-01"));
            changes.insert(day.parse::<Date>().map_err(refusal)?, table.next_value()?);
        }
        let (_, first) = changes.pop_first().ok_or_else(|| A::Error::custom("the table of dates is empty"))?;
        Ok(Dated { first, changes })
    }
}

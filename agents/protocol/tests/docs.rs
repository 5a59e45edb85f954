//! Keeps `docs/schemas/` and the examples in `docs/protocol.md` true to the types.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use mahas_protocol::control::Control;
use mahas_protocol::device::{DeviceSet, DeviceState};
use mahas_protocol::forecast::{Forecast, SolarPoint, TariffPoint, WeatherPoint};
use mahas_protocol::savings::{Comparison, Statement};
use mahas_protocol::status::{Position, Presence, Status};
use mahas_protocol::{
    BadMessage, ErrorReport, Message, Phrased, Topic, Validate, anticipation, dispatch, emergency, matches,
};
use schemars::{JsonSchema, Schema, schema_for};
use serde::Serialize;
use serde_json::Value;

struct Payload {
    name: &'static str,
    filter: &'static str,
    schema: Schema,
    /// Reads a message and writes it again.
    reread: fn(&Message) -> Result<Value, BadMessage>,
}

fn payload<T: JsonSchema + Validate + Serialize>(name: &'static str, filter: &'static str) -> Payload {
    let reread = |message: &Message| Ok(serde_json::to_value(message.parse::<T>()?).unwrap());
    Payload { name, filter, schema: schema_for!(T), reread }
}

/// One that may have `phrases` beside its own fields.
fn phrased<T: JsonSchema + Validate + Serialize>(name: &'static str, filter: &'static str) -> Payload {
    let (mut payload, plain) = (payload::<Phrased<T>>(name, filter), schema_for!(T));
    for key in ["title", "description"] {
        plain.get(key).map(|value| payload.schema.insert(key.into(), value.clone()));
    }
    payload
}

/// The first whose filter matches a topic is the one for it.
fn payloads() -> Vec<Payload> {
    let mut new_order = payload::<dispatch::Terms>("order-new", "mahas/order/new");
    // The dispatcher enforces this; the type cannot, because it is also a part of the order.
    new_order.schema.insert("additionalProperties".into(), false.into());
    vec![
        payload::<ErrorReport>("error", "mahas/error"),
        payload::<Presence>("presence", "mahas/agent/+/presence"),
        phrased::<Status>("status", "mahas/agent/+/status"),
        payload::<Comparison>("baseline", Topic::BASELINES),
        payload::<Statement>("savings", Topic::SAVINGS),
        payload::<Position>("map", "mahas/map/+"),
        payload::<Control>("control", "mahas/control/+"),
        phrased::<DeviceState>("device-state", "mahas/device/+/state"),
        payload::<DeviceSet>("device-set", "mahas/device/+/set"),
        payload::<emergency::Demand>("emergency-demand", "mahas/emergency/demand/+"),
        payload::<emergency::Proposition>("emergency-proposition", "mahas/emergency/proposition/+"),
        phrased::<emergency::Decision>("emergency-decision", "mahas/emergency/decision/+"),
        payload::<anticipation::Demand>("anticipation-demand", "mahas/anticipation/demand/+"),
        payload::<anticipation::Proposition>("anticipation-proposition", "mahas/anticipation/proposition/+"),
        phrased::<anticipation::Decision>("anticipation-decision", "mahas/anticipation/decision/+"),
        payload::<anticipation::Plan>("plan", "mahas/plan"),
        payload::<dispatch::Demand>("dispatch-demand", "mahas/dispatch/demand/+"),
        phrased::<dispatch::Proposition>("dispatch-proposition", "mahas/dispatch/proposition/+"),
        phrased::<dispatch::Decision>("dispatch-decision", "mahas/dispatch/decision/+"),
        phrased::<dispatch::Progress>("dispatch-progress", "mahas/dispatch/progress/+"),
        new_order,
        payload::<dispatch::Cancel>("order-cancel", "mahas/order/cancel"),
        payload::<dispatch::Change>("order-change", "mahas/order/change"),
        phrased::<dispatch::Order>("order", "mahas/order/+"),
        payload::<Forecast<TariffPoint>>("forecast-tariff", "mahas/forecast/tariff/#"),
        payload::<Forecast<WeatherPoint>>("forecast-weather", "mahas/forecast/weather/#"),
        payload::<Forecast<SolarPoint>>("forecast-solar", "mahas/forecast/solar/#"),
    ]
}

fn docs() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs")
}

#[test]
fn the_schemas_are_current_and_linked() {
    let (folder, page) = (docs().join("schemas"), fs::read_to_string(docs().join("protocol.md")).unwrap());
    let mut expected = BTreeSet::new();
    for Payload { name, schema, .. } in payloads() {
        let (file, text) = (format!("{name}.json"), serde_json::to_string_pretty(&schema).unwrap() + "\n");
        if std::env::var_os("UPDATE_SCHEMAS").is_some() {
            fs::write(folder.join(&file), &text).unwrap();
        }
        let current = fs::read_to_string(folder.join(&file)).is_ok_and(|stored| stored == text);
        assert!(current, "{file} is out of date: run UPDATE_SCHEMAS=1 cargo test -p mahas-protocol --test docs");
        assert!(page.contains(&format!("(schemas/{file})")), "protocol.md does not link to {file}");
        expected.insert(file);
    }
    let stored = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    assert_eq!(stored.collect::<BTreeSet<_>>(), expected);
}

/// A field that is misspelt in an example would be skipped in silence, and so be missing when written again.
fn assert_fields_kept(example: &Value, reread: &Value) {
    match example {
        Value::Object(fields) => fields.iter().for_each(|(name, value)| {
            assert_fields_kept(value, reread.get(name).unwrap_or_else(|| panic!("{name} is lost from {example}")));
        }),
        Value::Array(items) => (0..).zip(items).for_each(|(index, item)| assert_fields_kept(item, &reread[index])),
        _ => {}
    }
}

#[test]
fn every_example_in_the_protocol_page_is_understood() {
    assert_examples_are_understood(&docs().join("protocol.md"));
}

#[test]
fn so_is_every_example_of_the_first_release() {
    assert_examples_are_understood(&docs().join("../tests/released/0.1.0/messages.txt"));
}

/// An example is a line with a topic and a payload, which may go on in indented lines.
fn assert_examples_are_understood(file: &Path) {
    let page = fs::read_to_string(file).unwrap().replace("\n    ", " ");
    let examples: Vec<_> = page.lines().filter(|line| line.starts_with("mahas/")).collect();
    assert!(examples.len() > 20);
    let payloads = payloads();
    for example in examples {
        let (topic, json) = example.split_once(' ').unwrap();
        let payload = payloads.iter().find(|payload| matches(payload.filter, topic)).expect(topic);
        let reread = (payload.reread)(&Message::new(topic, json.to_owned())).expect(example);
        assert_fields_kept(&serde_json::from_str(json).unwrap(), &reread);
    }
}

//! Finds Shelly devices by asking whatever says that it is online, and by their notifications.

use mahas_protocol::Message;
use serde_json::{Value, json};

use super::ENTRY;
use crate::survey::{DISCOVERY, Findings, Purpose};

pub(super) fn publishes(client: &str, agent: &str) -> Vec<String> {
    vec![format!("{client}/#"), format!("mahas-rpc/{agent}/rpc"), format!("mahas-rpc/{DISCOVERY}/rpc")]
}

pub(super) fn discover(topic: &str, body: &Value, found: &mut Findings) {
    let source = format!("mahas-rpc/{DISCOVERY}");
    if let Some(prefix) = topic.strip_suffix("/online").filter(|_| body == true) {
        // The reply does not name the prefix, but it does repeat the id.
        let ask = json!({ "id": prefix, "src": source, "method": "Shelly.GetStatus" });
        found.questions.push(Message::json(format!("{prefix}/rpc"), &ask));
    } else if let Some(prefix) = topic.strip_suffix("/events/rpc") {
        components(prefix, &body["params"], found);
    } else if let Some((prefix, component)) = topic.rsplit_once("/status/") {
        components(prefix, &json!({ component: {} }), found);
    } else if let Some(prefix) = body["id"].as_str().filter(|_| topic.strip_suffix("/rpc") == Some(&source)) {
        components(prefix, &body["result"], found);
    }
}

fn components(prefix: &str, status: &Value, found: &mut Findings) {
    for (name, _) in status.as_object().into_iter().flatten() {
        let Some((kind, Ok(index))) = name.split_once(':').map(|(kind, index)| (kind, index.parse::<u8>())) else {
            continue;
        };
        let channel = Some(index).filter(|&index| index > 0);
        match kind {
            "switch" => found.saw(Purpose::Switch, ENTRY.name, prefix).with("channel", channel),
            "light" => found.saw(Purpose::Setpoint, ENTRY.name, prefix).with("channel", channel).with("unit", "%"),
            "temperature" => found.saw(Purpose::Sensor, ENTRY.name, prefix).with("channel", channel),
            "pm1" => found.saw(Purpose::Meter, ENTRY.name, prefix).with("channel", channel),
            "em" => found.saw(Purpose::Mains, ENTRY.name, prefix),
            // A clamp may be on the mains or on one appliance.
            "em1" => {
                found.saw(Purpose::Mains, ENTRY.name, prefix).with("channel", index);
                found.saw(Purpose::Meter, ENTRY.name, prefix).with("channel", index)
            }
            _ => continue,
        };
    }
}

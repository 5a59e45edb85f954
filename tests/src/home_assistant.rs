//! Just enough of Home Assistant's WebSocket API. Only `converse` does I/O.

use std::collections::BTreeMap;
use std::io::ErrorKind;

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{Error, Message};

use crate::http::Socket;

/// One connection's view of it.
pub struct HomeAssistant {
    token: &'static str,
    /// Each one's state as `s` and its attributes as `a`, as a subscription gives them.
    pub entities: BTreeMap<String, Value>,
    pub unsent: Vec<Value>,
}

impl HomeAssistant {
    pub fn new(token: &'static str, entities: Value) -> Self {
        let entities = serde_json::from_value(entities).unwrap();
        Self { token, entities, unsent: vec![json!({ "type": "auth_required" })] }
    }

    pub fn set(&mut self, entity: &str, state: &str) {
        self.entities.get_mut(entity).unwrap()["s"] = state.into();
        self.unsent.push(json!({ "type": "event", "event": { "c": { entity: { "+": { "s": state } } } } }));
    }

    /// Sends what is unsent and takes one message, unless the socket's timeout comes first. `None` once it is closed.
    pub fn converse(&mut self, socket: &mut Socket) -> Option<()> {
        self.unsent.drain(..).try_for_each(|message| socket.send(Message::text(message.to_string())).ok())?;
        match socket.read() {
            Ok(message) => self.hear(&serde_json::from_str(message.to_text().ok()?).ok()?),
            Err(Error::Io(error)) if error.kind() == ErrorKind::WouldBlock => {}
            Err(_) => return None,
        }
        Some(())
    }

    fn hear(&mut self, message: &Value) {
        let result = |result| json!({ "id": message["id"], "type": "result", "success": true, "result": result });
        let answers = match message["type"].as_str().unwrap() {
            "auth" if message["access_token"] == self.token => vec![json!({ "type": "auth_ok" })],
            "auth" => vec![json!({ "type": "auth_invalid" })],
            "get_states" => {
                let state = |(id, it): (_, &Value)| json!({ "entity_id": id, "state": it["s"], "attributes": it["a"] });
                vec![result(self.entities.iter().map(state).collect())]
            }
            "subscribe_entities" => {
                let id = message["entity_ids"][0].as_str().unwrap();
                let event =
                    json!({ "id": message["id"], "type": "event", "event": { "a": { id: self.entities[id] } } });
                vec![result(Value::Null), event]
            }
            "call_service" => {
                let state = if message["service"] == "turn_on" { "on" } else { "off" };
                self.set(message["service_data"]["entity_id"].as_str().unwrap(), state);
                vec![result(Value::Null)]
            }
            "render_template" => vec![json!({ "id": message["id"], "type": "result", "success": false })],
            _ => vec![result(Value::Null)],
        };
        self.unsent.extend(answers);
    }
}

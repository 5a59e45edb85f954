//! Finds out what answers on a connection, by asking as each maker's API would be asked.

use mahas_protocol::Message;
use mahas_protocol::via::{Failure, Heard, Reply, Route};
use serde_json::{Value, json};

use super::translated::{TOPIC, console, rpc};
use super::{KIND, fronius, get, homewizard, shelly_gen1};
use crate::dialect::DIALECTS;
use crate::survey::{DISCOVERY, Findings, Purpose, Sighting};
use crate::via::Finder;

pub(in crate::via) const FINDER: Finder = Finder { kind: KIND, begin, hear };

const SHELLY: &str = "/shelly";
const HOMEWIZARD: &str = "/api";

fn begin(route: &Route) -> Message {
    route.ask(&get(SHELLY))
}

fn hear(route: &Route, heard: Heard, found: &mut Findings) {
    let Heard::Reply(Reply { request, outcome, .. }) = heard else { return };
    if matches!(outcome, Err(Failure::Unreachable(_))) {
        return;
    }
    let (body, mut device) = (outcome.unwrap_or_default(), Answering { connection: &route.connection, found });
    let next = match request["path"].as_str().unwrap_or_default() {
        SHELLY if body["gen"].is_number() => {
            Some(rpc(json!({ "id": 1, "src": DISCOVERY, "method": "Shelly.GetStatus" })))
        }
        SHELLY if body["type"].is_string() => Some(get(shelly_gen1::STATUS)),
        SHELLY => Some(get(HOMEWIZARD)),
        HOMEWIZARD if !body["product_type"].is_string() => Some(get(fronius::POWER_FLOW)),
        // Last, because this request carries the password.
        fronius::POWER_FLOW if !body["Body"].is_object() => Some(console("STATUS 0")),
        path => {
            device.describe(path, &body);
            None
        }
    };
    found.questions.extend(next.map(|request| route.ask(&request)));
}

struct Answering<'a> {
    connection: &'a str,
    found: &'a mut Findings,
}

impl Answering<'_> {
    fn describe(&mut self, path: &str, body: &Value) {
        match path {
            "/rpc" => self.as_on_mqtt("shelly", &format!("{TOPIC}/events/rpc"), &json!({ "params": body["result"] })),
            "/cm" => {
                self.as_on_mqtt("tasmota", &format!("tele/{TOPIC}/STATE"), &body["StatusSTS"]);
                self.as_on_mqtt("tasmota", &format!("tele/{TOPIC}/SENSOR"), &body["StatusSNS"]);
            }
            shelly_gen1::STATUS => self.shelly_gen1(body),
            fronius::POWER_FLOW => self.fronius(&body["Body"]["Data"]),
            HOMEWIZARD => {
                let purpose = match body["product_type"].as_str().unwrap_or_default() {
                    "HWE-P1" => Purpose::Mains,
                    "HWE-SKT" => Purpose::Switch,
                    kind if kind.starts_with("HWE-KWH") || kind.starts_with("SDM") => Purpose::Meter,
                    _ => return,
                };
                self.saw(purpose, homewizard::NAME, Value::Null);
            }
            _ => {}
        }
    }

    fn saw(&mut self, purpose: Purpose, dialect: &str, channel: Value) -> &mut Sighting {
        let spelled = channel.as_str().map_or_else(|| channel.to_string().replace("null", ""), Into::into);
        let name = format!("{} {spelled}", self.connection);
        self.found
            .saw_via(purpose, self.connection)
            .with("dialect", dialect)
            .with("channel", channel)
            .named(Some(&name))
    }

    fn as_on_mqtt(&mut self, dialect: &str, topic: &str, body: &Value) {
        let mut on_mqtt = Findings::default();
        DIALECTS
            .iter()
            .filter(|entry| entry.name == dialect)
            .for_each(|entry| (entry.discover)(topic, body, &mut on_mqtt));
        for Sighting { purpose, keys, .. } in on_mqtt.sightings.into_iter().filter(|one| one.keys["dialect"] == dialect)
        {
            let own = |key| keys.get(key).cloned().unwrap_or_default();
            self.saw(purpose, dialect, own("channel")).with("field", own("field")).with("unit", own("unit"));
        }
    }

    fn shelly_gen1(&mut self, status: &Value) {
        let count = |list: &str| status[list].as_array().map_or(0, Vec::len).min(u8::MAX.into());
        let mut saw = |purpose, channel: Option<usize>| _ = self.saw(purpose, shelly_gen1::NAME, channel.into());
        (0..count("relays")).for_each(|index| saw(Purpose::Switch, Some(index).filter(|&index| index > 0)));
        (0..count("lights")).for_each(|index| saw(Purpose::Setpoint, Some(index).filter(|&index| index > 0)));
        (0..count("emeters")).for_each(|index| saw(Purpose::Meter, Some(index)));
        // Three clamps are three phases. Of two, the first is usually on the mains.
        if count("emeters") > 0 {
            saw(Purpose::Mains, (count("emeters") < 3).then_some(0));
        }
        let probes = status["ext_temperature"].as_object().into_iter().flatten();
        probes.for_each(|(index, _)| saw(Purpose::Sensor, index.parse().ok().filter(|&index| index > 0)));
    }

    fn fronius(&mut self, data: &Value) {
        let channels = [
            (Purpose::Mains, "grid", data["Site"]["P_Grid"].is_number()),
            (Purpose::Meter, "solar", data["Site"].is_object()),
            (Purpose::Meter, "battery", fronius::charge(data).is_some()),
        ];
        for (purpose, channel, _) in channels.into_iter().filter(|&(.., is_there)| is_there) {
            self.saw(purpose, fronius::NAME, channel.into());
        }
    }
}

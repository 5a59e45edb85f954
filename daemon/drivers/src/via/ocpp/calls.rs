//! The calls that are made, as each version of OCPP spells them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::settings::Key;
use super::steering::{Kind, Profile, Purpose};
use crate::amperes::Amperes;
use crate::payload::json_number;

/// A schedule that began this long ago has begun by any charger's clock, even one that is set to local time.
const LONG_AGO_S: i64 = -24 * 3600;
const OWN_TAG: &str = "mahas";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub(super) enum Version {
    #[serde(rename = "ocpp1.6")]
    V16,
    #[serde(rename = "ocpp2.0.1")]
    V201,
}

#[derive(Debug, Serialize)]
pub(super) struct Call {
    call: &'static str,
    payload: Value,
    /// Places in the payload, which the transport fills with the time so many seconds from now.
    times: BTreeMap<String, i64>,
    /// Tells whose the reply is.
    pub id: String,
}

fn call(call: &'static str, payload: Value) -> Call {
    Call { call, payload, times: BTreeMap::new(), id: String::new() }
}

/// A limit as the charger takes it.
#[derive(Clone, Copy, Debug)]
pub(super) enum Rate {
    Amperes(Amperes),
    Watts { watts: f64, phases: u8 },
}

pub(super) struct Calls {
    pub version: Version,
    /// In 2.0.1, the EVSE.
    pub connector: u8,
}

impl Calls {
    fn either(&self, old: Call, new: Call) -> Call {
        if self.version == Version::V16 { old } else { new }
    }

    pub fn get(&self, key: Key) -> Call {
        let (name, [component, variable]) = key.names();
        let data = json!({ "component": { "name": component }, "variable": { "name": variable } });
        self.either(
            call("GetConfiguration", json!({ "key": [name] })),
            call("GetVariables", json!({ "getVariableData": [data] })),
        )
    }

    pub fn change(&self, key: Key, value: &str) -> Call {
        let (name, [component, variable]) = key.names();
        let data =
            json!({ "component": { "name": component }, "variable": { "name": variable }, "attributeValue": value });
        self.either(
            call("ChangeConfiguration", json!({ "key": name, "value": value })),
            call("SetVariables", json!({ "setVariableData": [data] })),
        )
    }

    pub fn ask_status(&self) -> Call {
        let (message, connector) = ("StatusNotification", self.connector);
        self.either(
            call("TriggerMessage", json!({ "requestedMessage": message, "connectorId": connector })),
            call(
                "TriggerMessage",
                json!({ "requestedMessage": message, "evse": { "id": connector, "connectorId": 1 } }),
            ),
        )
    }

    /// Either also tells which transaction is running.
    pub fn ask_sample(&self) -> Call {
        self.either(
            call("TriggerMessage", json!({ "requestedMessage": "MeterValues", "connectorId": self.connector })),
            call("TriggerMessage", json!({ "requestedMessage": "TransactionEvent", "evse": { "id": self.connector } })),
        )
    }

    pub fn set_profile(&self, profile: &Profile, rate: Rate, transaction: Option<&Value>) -> Call {
        let Profile { id, form, level, valid_for, .. } = *profile;
        let (unit, period) = match rate {
            // OCPP takes one decimal. It is rounded down, but not for a float's error.
            Rate::Amperes(amperes) => {
                ("A", json!({ "startPeriod": 0, "limit": json_number((amperes.0 * 10.0 + 1e-6).floor() / 10.0) }))
            }
            Rate::Watts { watts, phases } => {
                ("W", json!({ "startPeriod": 0, "limit": json_number(watts.floor()), "numberPhases": phases }))
            }
        };
        let is_old = self.version == Version::V16;
        let (name, within) =
            if is_old { ("csChargingProfiles", "chargingSchedule") } else { ("chargingProfile", "chargingSchedule/0") };
        let purpose = match form.purpose {
            Purpose::Transaction => "TxProfile",
            Purpose::Default => "TxDefaultProfile",
            Purpose::Station if is_old => "ChargePointMaxProfile",
            Purpose::Station => "ChargingStationMaxProfile",
        };
        let mut fields =
            json!({ "stackLevel": level, "chargingProfilePurpose": purpose, "chargingProfileKind": form.kind });
        let mut schedule = json!({ "chargingRateUnit": unit, "chargingSchedulePeriod": [period] });
        let mut times = BTreeMap::new();
        if form.kind == Kind::Absolute {
            schedule["startSchedule"] = Value::Null;
            times.insert(format!("/{name}/{within}/startSchedule"), LONG_AGO_S);
        }
        if let Some(valid_for) = valid_for {
            fields["validTo"] = Value::Null;
            times.insert(format!("/{name}/validTo"), valid_for.as_secs() as i64);
        }
        if let Some(transaction) = transaction.filter(|_| form.purpose == Purpose::Transaction) {
            fields["transactionId"] = transaction.clone();
        }
        let connector = if form.is_for_all { 0 } else { self.connector };
        let payload = if is_old {
            (fields["chargingProfileId"], fields["chargingSchedule"]) = (id.into(), schedule);
            json!({ "connectorId": connector, name: fields })
        } else {
            (fields["id"], schedule["id"]) = (id.into(), id.into());
            fields["chargingSchedule"] = json!([schedule]);
            json!({ "evseId": connector, name: fields })
        };
        Call { times, ..call("SetChargingProfile", payload) }
    }

    pub fn clear_profile(&self, id: u8) -> Call {
        self.either(
            call("ClearChargingProfile", json!({ "id": id })),
            call("ClearChargingProfile", json!({ "chargingProfileId": id })),
        )
    }

    /// Without a profile, which some chargers refuse here.
    pub fn start(&self) -> Call {
        let (token, connector) = (json!({ "idToken": OWN_TAG, "type": "Central" }), self.connector);
        self.either(
            call("RemoteStartTransaction", json!({ "connectorId": connector, "idTag": OWN_TAG })),
            call(
                "RequestStartTransaction",
                json!({ "evseId": connector, "remoteStartId": connector, "idToken": token }),
            ),
        )
    }

    pub fn stop(&self, transaction: &Value) -> Call {
        let payload = json!({ "transactionId": transaction });
        self.either(call("RemoteStopTransaction", payload.clone()), call("RequestStopTransaction", payload))
    }
}

/// In either version.
pub(super) fn status(answer: &Value) -> &str {
    answer["status"].as_str().or(answer["setVariableResult"][0]["attributeStatus"].as_str()).unwrap_or("no status")
}

/// The answer to [`Calls::get`].
pub(super) fn value(answer: &Value, key: Key) -> Option<String> {
    let is_it = |entry: &&Value| entry["key"].as_str().is_some_and(|name| name.eq_ignore_ascii_case(key.names().0));
    let listed = answer["configurationKey"].as_array().and_then(|entries| entries.iter().find(is_it));
    match listed.map_or(&answer["getVariableResult"][0]["attributeValue"], |entry| &entry["value"]) {
        Value::String(text) => Some(text.to_lowercase()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

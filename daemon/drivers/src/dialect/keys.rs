//! The keys of a device on MQTT. Its dialects share them, and each says which of the spellings it takes.

use std::fmt;

use mahas_protocol::Invalid;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::{self, Deserializer, Visitor};

use super::{Dialect, Entry, Setup};
use crate::device::{Device, Keys, Quantity, Role, TimerChoice, Unit};
use crate::link::Part;
use crate::payload::Words;

const LONGEST_TOPIC: usize = 512;

/// # On MQTT
///
/// | `dialect` | `topic` | `channel` |
/// |---|---|---|
/// | `tasmota` | Its `Topic`, or a full one such as `home/%prefix%/heater` | From 1 |
/// | `shelly` | Its MQTT prefix | From 0; add-on probes from 100 |
/// | `shelly-gen1` | `shellies/shellyplug-s-A1B2C3` | From 0 |
/// | `zigbee2mqtt` | `zigbee2mqtt/<friendly name>` | The suffix, such as `l1` |
/// | `esphome` | Its name or `topic_prefix` | The switch's name; default `relay` |
/// | `generic` | The exact topic | |
/// | `dsmr-reader` | `dsmr/json` or `dsmr/reading` | |
/// | `ams` | Its publish topic | |
/// | `linky` | `tele/linky/SENSOR` or `zigbee2mqtt/linky` | |
/// | `victron` | `N/<portal id>`, after any prefix | |
/// | `home-assistant` | `<base>/<domain>/<object>` of a statestream | |
/// | `evcc`, `go-e` | `evcc/loadpoints/1`, `go-eCharger/<serial>` | |
///
/// - **Tasmota** has `PowerDelta` set to 20 W, and `PulseTime` used before firmware 13.4. For a heater set
///   `PowerOnState 0`, and for a dimmer `SaveData 3600`.
/// - **Shelly** needs RPC over MQTT and its notifications, which are on by default. A Gen1 has no dead-man timer on
///   MQTT, unless you set one in it and say `timer = "device"`.
/// - **Zigbee2MQTT** needs `availability` and `last_seen`. A valve is a set-point in `C`; a pilot wire is a switch with
///   `field = "pilot_wire_mode"`.
/// - **A ZLinky** reports once a minute until you reconfigure it, so an overload is met that late.
/// - **Victron** is steered by the override of the ESS grid set-point, which is not stored in flash.
/// - **Chargers** need `unit = "A"` and `phases`, and a go-e must have MQTT writes enabled.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "MqttDevice")]
pub(crate) struct Mqtt {
    /// Its firmware.
    pub dialect: &'static Entry,
    /// See above.
    pub topic: String,
    /// See above. Without one, a meter's channels are added up as phases.
    #[schemars(with = "Option<serde_json::Value>")]
    pub channel: Option<Channel>,
    /// A dotted path into a JSON payload, such as `data.P`. On `shelly-gen1` the rest of a topic, and on `esphome` a
    /// name.
    pub field: Option<String>,
    /// Says `online` or `offline`.
    pub availability_topic: Option<String>,

    /// Where a `generic` device is commanded. Without it a set-point goes to `topic`, and is not read back.
    pub command_topic: Option<String>,
    /// Default: `ON`, or `comfort` for a pilot wire. In any payload, `{deadman_s}` stands for that number.
    pub payload_on: Option<String>,
    /// Default: `OFF`, or `off` for a pilot wire.
    pub payload_off: Option<String>,
    /// Its words for on, beside `on`, `true`, `1` and `yes`.
    pub state_on: Option<Words>,
    /// Its words for off.
    pub state_off: Option<Words>,
    /// A set-point's message, in which `{value}` stands for the number.
    pub payload: Option<String>,

    /// Where a meter gives export apart from import.
    pub export_topic: Option<String>,
    /// The same, within a payload.
    pub export_field: Option<String>,
    /// A meter's phases. With no `field`, the total is their sum.
    pub phase_topics: Option<[String; 3]>,
    /// The same, within a payload.
    pub phase_fields: Option<[String; 3]>,
    /// Each phase's export.
    pub phase_export_topics: Option<[String; 3]>,
    /// The same, within a payload.
    pub phase_export_fields: Option<[String; 3]>,
    /// If not `unit`. Currents without a sign get the directions that add up best.
    pub phase_unit: Option<Unit>,
}

/// A number or a name, as the device has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Channel(pub String);

impl<'de> Deserialize<'de> for Channel {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct NumberOrName;

        impl Visitor<'_> for NumberOrName {
            type Value = Channel;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a channel's number or name")
            }

            fn visit_i64<E: de::Error>(self, number: i64) -> Result<Channel, E> {
                Ok(Channel(number.to_string()))
            }

            fn visit_u64<E: de::Error>(self, number: u64) -> Result<Channel, E> {
                Ok(Channel(number.to_string()))
            }

            fn visit_str<E: de::Error>(self, name: &str) -> Result<Channel, E> {
                Ok(Channel(name.to_owned()))
            }
        }

        deserializer.deserialize_any(NumberOrName)
    }
}

impl Mqtt {
    pub fn channel_name(&self) -> Option<&str> {
        self.channel.as_ref().map(|channel| channel.0.as_str())
    }

    pub fn channel_number(&self) -> Option<u8> {
        self.channel_name()?.parse().ok()
    }

    /// The channel, unless it is the one that is meant anyway.
    pub fn unusual_channel(&self) -> Option<&str> {
        self.channel_name().filter(|&channel| Some(channel) != self.dialect.usual_channel)
    }

    /// For dialects that count their channels.
    pub fn check_channel(&self, first: u8) -> Result<(), Invalid> {
        let counted = self.channel.is_none() || self.channel_number().is_some_and(|number| number >= first);
        Invalid::unless(counted, "channel", format_args!("{} channels are numbers from {first}", self.dialect.name))
    }

    fn check_topics(&self) -> Result<(), Invalid> {
        let single = [
            ("topic", Some(&self.topic)),
            ("availability_topic", self.availability_topic.as_ref()),
            ("command_topic", self.command_topic.as_ref()),
            ("export_topic", self.export_topic.as_ref()),
        ];
        let lists = [("phase_topics", &self.phase_topics), ("phase_export_topics", &self.phase_export_topics)];
        let listed = lists.into_iter().flat_map(|(key, list)| list.iter().flatten().map(move |topic| (key, topic)));
        for (key, topic) in single.into_iter().filter_map(|(key, topic)| Some((key, topic?))).chain(listed) {
            let problem = format_args!("a topic has 1 to {LONGEST_TOPIC} bytes");
            Invalid::unless((1..=LONGEST_TOPIC).contains(&topic.len()), key, problem)?;
            Invalid::unless(is_plain(topic), key, "a device's topic cannot hold '+', '#' or control characters")?;
            Invalid::unless(topic.trim() == topic, key, "the topic starts or ends with a space")?;
            let ours = topic == "mahas" || topic.starts_with("mahas/");
            Invalid::unless(!ours, key, "topics under mahas/ are the gateway's own")?;
        }
        // Some dialects build topics from these.
        let names = [
            ("channel", self.channel_name()),
            ("field", self.field.as_deref()),
            ("export_field", self.export_field.as_deref()),
        ];
        let lists = [("phase_fields", &self.phase_fields), ("phase_export_fields", &self.phase_export_fields)];
        let listed =
            lists.into_iter().flat_map(|(key, list)| list.iter().flatten().map(move |one| (key, one.as_str())));
        for (key, name) in names.into_iter().filter_map(|(key, name)| Some((key, name?))).chain(listed) {
            let fits = (1..=LONGEST_TOPIC).contains(&name.len()) && is_plain(name);
            Invalid::unless(fits, key, "this cannot be empty, or hold '+', '#' or control characters")?;
        }
        Ok(())
    }

    fn check_keys(&self, role: Role) -> Result<(), Invalid> {
        use Role::{Meter, Sensor, Setpoint, Switch};
        let spellings: [(&str, bool, &[Role]); 4] = [
            ("command_topic", self.command_topic.is_some(), &[Switch, Setpoint]),
            ("payload_on", self.payload_on.is_some(), &[Switch]),
            ("payload_off", self.payload_off.is_some(), &[Switch]),
            ("payload", self.payload.is_some(), &[Setpoint]),
        ];
        role.check_keys(&spellings)?;
        for (key, given, _) in spellings {
            let problem = format_args!("{} devices need no {key}", self.dialect.name);
            Invalid::unless(!given || self.dialect.spelling.contains(&key), key, problem)?;
        }
        role.check_keys(&[
            ("state_on", self.state_on.is_some(), &[Switch, Sensor]),
            ("state_off", self.state_off.is_some(), &[Switch, Sensor]),
            ("export_topic", self.export_topic.is_some(), &[Meter]),
            ("export_field", self.export_field.is_some(), &[Meter]),
            ("phase_topics", self.phase_topics.is_some(), &[Meter]),
            ("phase_fields", self.phase_fields.is_some(), &[Meter]),
            ("phase_export_topics", self.phase_export_topics.is_some(), &[Meter]),
            ("phase_export_fields", self.phase_export_fields.is_some(), &[Meter]),
            ("phase_unit", self.phase_unit.is_some(), &[Meter]),
        ])?;
        let exports = self.phase_export_topics.is_some() || self.phase_export_fields.is_some();
        let problem = "phase_topics or phase_fields must say where each phase is read";
        Invalid::unless(self.has_phase_sources() || !(exports || self.phase_unit.is_some()), "dialect", problem)?;
        let is_power = |unit: Unit| unit.quantity() == Quantity::Power;
        Invalid::unless(self.phase_unit.is_none_or(is_power), "phase_unit", "a phase is read in W, kW, VA, kVA or A")?;
        let templated = self.payload.as_ref().is_none_or(|payload| payload.contains("{value}"));
        Invalid::unless(templated, "payload", "the payload needs {value} where the number goes")
    }
}

impl Keys for Mqtt {
    fn dialect(&self) -> &'static str {
        self.dialect.name
    }

    fn place(&self) -> String {
        self.topic.clone()
    }

    fn check(&self, device: &Device, role: Role) -> Result<(), Invalid> {
        self.check_topics()?;
        self.check_keys(role)?;
        (self.dialect.check)(self, device, role)
    }

    fn open(&self, setup: Setup<()>) -> Box<dyn Dialect> {
        (self.dialect.open)(setup.with(self.clone()))
    }

    fn actuator(&self, device: &Device, role: Role) -> String {
        let field = self.field.as_deref().filter(|_| device.picked(role).is_none());
        let payload = self.payload.as_deref().or(self.payload_on.as_deref());
        let topic = self.command_topic.as_deref().unwrap_or(&self.topic);
        let parts = [Some(self.dialect.name), Some(topic), self.unusual_channel(), field, payload];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    fn gauge(&self, device: &Device, role: Role) -> String {
        let is_picked = |field: &&str| device.picked(role).is_some() && !field.eq_ignore_ascii_case("power");
        let field = self.field.as_deref().filter(is_picked);
        format!("{:?}", (self.dialect.name, &self.topic, self.unusual_channel(), field))
    }

    fn roles(&self) -> &'static [Role] {
        self.dialect.roles
    }

    fn always_meters(&self) -> bool {
        self.dialect.always_meters
    }

    fn least_setpoint(&self) -> f64 {
        self.dialect.least_setpoint
    }

    fn takes_modes(&self) -> bool {
        self.dialect.takes_modes
    }

    fn can_switch_phases(&self) -> bool {
        self.dialect.can_switch_phases
    }

    fn timers(&self) -> &'static [TimerChoice] {
        self.dialect.timers
    }

    fn timer_advice(&self) -> &'static str {
        self.dialect.timer_advice
    }

    fn warning(&self, role: Role) -> Option<String> {
        let echoes = role == Role::Switch && self.command_topic.as_ref() == Some(&self.topic);
        echoes.then(|| "its switch reports on its command topic, so a command passes for its own answer".into())
    }

    fn availability_topic(&self) -> Option<&str> {
        self.availability_topic.as_deref()
    }

    fn has_phase_sources(&self) -> bool {
        self.phase_topics.is_some() || self.phase_fields.is_some()
    }

    fn reads_total(&self) -> bool {
        !self.has_phase_sources() || self.field.is_some()
    }

    fn parts(&self, setup: &Setup<()>) -> Vec<Part> {
        let part = |phase: Option<usize>, export, topic: Option<&String>, field: Option<&String>| {
            topic.or(field)?;
            let keys = Self {
                topic: topic.unwrap_or(&self.topic).clone(),
                field: field.or(self.field.as_ref()).cloned(),
                ..self.clone()
            };
            Some(Part::new(&keys, setup, phase, export, phase.and(self.phase_unit)))
        };
        let mut parts = vec![part(None, true, self.export_topic.as_ref(), self.export_field.as_ref())];
        for phase in 0..3 {
            let [topic, field, export_topic, export_field] =
                [&self.phase_topics, &self.phase_fields, &self.phase_export_topics, &self.phase_export_fields]
                    .map(|list| list.as_ref().map(|list| &list[phase]));
            parts.push(part(Some(phase), false, topic, field));
            if export_topic.or(export_field).is_some() {
                parts.push(part(Some(phase), true, export_topic.or(topic), export_field.or(field)));
            }
        }
        parts.into_iter().flatten().collect()
    }
}

fn is_plain(text: &str) -> bool {
    !text.contains(|c: char| c == '+' || c == '#' || c.is_control())
}

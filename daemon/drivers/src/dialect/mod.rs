//! How each firmware spells things on MQTT. A new dialect is one file here and one line in [`DIALECTS`].

mod ams;
mod dsmr_reader;
mod esphome;
mod evcc;
mod generic;
mod go_e;
mod home_assistant;
mod keys;
mod linky;
mod linky_tariff;
mod repeats;
mod shelly;
pub(crate) mod shelly_gen1;
mod tasmota;
mod victron;
mod zigbee2mqtt;

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use mahas_protocol::device::{Equipment, Fallback, Phases};
use mahas_protocol::via::Route;
use mahas_protocol::{AgentId, Instant, Invalid, Message};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

pub(crate) use self::keys::Mqtt;
use crate::amperes::Amperes;
use crate::device::{Device, Keys, Quantity, Role, TimerChoice, Unit};
use crate::payload;
use crate::phrases::Advice;
use crate::report::Report;
use crate::survey::Findings;
use crate::timing::ROUND_TRIP;

pub(crate) const DIALECTS: &[&Entry] = &[
    &tasmota::ENTRY,
    &shelly::ENTRY,
    &shelly_gen1::ENTRY,
    &zigbee2mqtt::ENTRY,
    &esphome::ENTRY,
    &generic::ENTRY,
    &dsmr_reader::ENTRY,
    &ams::ENTRY,
    &linky::ENTRY,
    &victron::ENTRY,
    &home_assistant::ENTRY,
    &evcc::ENTRY,
    &go_e::ENTRY,
];

const HOME_ASSISTANT_DISCOVERY: &str = "homeassistant/#";

/// What is known of a dialect before any device speaks it.
pub(crate) struct Entry {
    pub name: &'static str,
    pub roles: &'static [Role],
    /// The channel that is meant when none is named.
    pub usual_channel: Option<&'static str>,
    /// The timers that the owner can choose, besides `none` and `device`.
    pub timers: &'static [TimerChoice],
    /// Which of `command_topic`, `payload_on`, `payload_off` and `payload` it takes.
    pub spelling: &'static [&'static str],
    /// How the owner can get a dead-man timer where there is none.
    pub timer_advice: &'static str,
    /// As a set-point, it also reports power.
    pub always_meters: bool,
    /// A set-point below this is sent as 0.
    pub least_setpoint: f64,
    pub takes_modes: bool,
    pub can_switch_phases: bool,
    /// Looks for its devices in any topic and payload.
    pub discover: fn(&str, &Value, &mut Findings),
    /// A topic and payload on which all its devices speak up.
    pub roll_call: Option<(&'static str, &'static str)>,
    /// The filters that a login needs for the client that a sighting names, when the given agent uses it.
    pub publishes: fn(&str, &str) -> Vec<String>,
    /// What to type into a device, with `{host}`, `{port}`, `{user}` and `{password}`.
    pub connecting: &'static str,
    pub check: fn(&Mqtt, &Device, Role) -> Result<(), Invalid>,
    pub open: fn(Setup) -> Box<dyn Dialect>,
}

impl Entry {
    const fn new(name: &'static str, open: fn(Setup) -> Box<dyn Dialect>) -> Self {
        Self {
            name,
            roles: &Role::ALL,
            usual_channel: None,
            timers: &[],
            spelling: &[],
            timer_advice: "if the device has one that each command restarts, say timer = \"device\"",
            always_meters: false,
            least_setpoint: 0.0,
            takes_modes: false,
            can_switch_phases: false,
            discover: |_, _, _| {},
            roll_call: None,
            publishes: |client, _| vec![format!("{client}/#"), HOME_ASSISTANT_DISCOVERY.into()],
            connecting: "in its MQTT settings: server {host}, port {port}, user {user}, password {password}",
            check: |_, _, _| Ok(()),
            open,
        }
    }

    /// A preset that knows a meter's fields and units.
    const fn meter(name: &'static str, open: fn(Setup) -> Box<dyn Dialect>) -> Self {
        Self { roles: &[Role::Meter], check: check_preset, ..Self::new(name, open) }
    }

    /// A preset for a car charger, which takes amperes from 6 up.
    const fn charger(name: &'static str, open: fn(Setup) -> Box<dyn Dialect>) -> Self {
        let roles = &[Role::Setpoint, Role::Meter];
        Self {
            roles,
            always_meters: true,
            least_setpoint: Amperes::LEAST_CHARGING.0,
            can_switch_phases: true,
            check: check_charger,
            ..Self::new(name, open)
        }
    }
}

fn check_preset(keys: &Mqtt, device: &Device, _role: Role) -> Result<(), Invalid> {
    let given = [
        ("channel", keys.channel.is_some()),
        ("field", keys.field.is_some()),
        ("unit", device.unit.is_some()),
        ("dialect", keys.has_phase_sources() || keys.export_topic.is_some() || keys.export_field.is_some()),
    ];
    let problem = format!("{} knows its own fields and units; to choose them, use generic", keys.dialect.name);
    given.into_iter().try_for_each(|(key, given)| Invalid::unless(!given, key, &problem))
}

fn check_charger(keys: &Mqtt, device: &Device, role: Role) -> Result<(), Invalid> {
    if role == Role::Meter {
        return check_preset(keys, device, role);
    }
    Invalid::unless(device.unit == Some(Unit::A), "dialect", "a charger needs unit = \"A\", and phases = 1, 2 or 3")
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl<'de> Deserialize<'de> for &'static Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        static NAMES: std::sync::LazyLock<Vec<&str>> =
            std::sync::LazyLock::new(|| DIALECTS.iter().map(|entry| entry.name).collect());
        let name = String::deserialize(deserializer)?;
        let found = DIALECTS.iter().copied().find(|entry| entry.name == name);
        found.ok_or_else(|| de::Error::unknown_variant(&name, &NAMES))
    }
}

impl JsonSchema for Entry {
    fn schema_name() -> Cow<'static, str> {
        "Dialect".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "enum": DIALECTS.iter().map(|entry| entry.name).collect::<Vec<_>>() })
    }
}

/// One device, and what it is used for.
#[derive(Clone)]
pub(crate) struct Setup<K = Mqtt> {
    pub device: Device,
    pub keys: K,
    pub role: Role,
    pub agent: AgentId,
    /// `None` for the mains meter, and where only topics matter.
    pub equipment: Option<Equipment>,
    /// Differs between one agent's devices.
    pub seat: u32,
    pub fallback: Fallback,
    pub deadman: Duration,
}

impl<K> Setup<K> {
    pub fn with<T>(self, keys: T) -> Setup<T> {
        let Self { device, role, agent, equipment, seat, fallback, deadman, .. } = self;
        Setup { device, keys, role, agent, equipment, seat, fallback, deadman }
    }

    /// An address that no other link has.
    pub fn address(&self) -> String {
        format!("{}.{}", self.agent, self.seat)
    }

    /// `address` on the device's connection.
    pub fn route(&self, address: impl Into<String>) -> Route {
        Route::new(self.device.via.as_ref().map_or("", |via| &via.connection), address)
    }

    /// Whether this state is the one that the dead-man timer must end.
    pub fn needs_timer(&self, on: bool) -> bool {
        on != (self.fallback == Fallback::On)
    }

    /// A timer with five sixths of its time left counts as freshly wound: the answer took a while to come.
    pub fn nearly_whole_timer_s(&self) -> f64 {
        self.deadman.as_secs_f64() * 5.0 / 6.0
    }

    /// The timer as the owner has declared it, or else `usual`.
    pub fn timer_or(&self, usual: Timer) -> Timer {
        match self.device.timer {
            Some(TimerChoice::None) => Timer::None,
            Some(TimerChoice::Device) => Timer::Trusted,
            _ => usual,
        }
    }
}

impl Setup {
    /// The field that the owner wants read in place of the dialect's usual ones.
    fn picked_field(&self) -> Option<&str> {
        self.device.picked(self.role).and(self.keys.field.as_deref())
    }

    /// Takes a value as the quantity and unit that the owner has named.
    fn put_picked(&self, report: &mut Report, value: &Value) {
        match self.device.picked(self.role) {
            Some(Quantity::PluggedIn) => report.put_flag(Quantity::PluggedIn, self.state(value, payload::plugged_in)),
            Some(quantity) if quantity.is_yes_or_no() => report.put_flag(quantity, self.on_or_off(value)),
            Some(quantity) => report.put(quantity, payload::number(value).map(|number| self.device.normalize(number))),
            None => {}
        }
    }

    fn on_or_off(&self, value: &Value) -> Option<bool> {
        self.state(value, payload::on_or_off)
    }

    fn state(&self, value: &Value, usual: fn(&Value) -> Option<bool>) -> Option<bool> {
        let says = |words: &Option<payload::Words>| words.as_ref().is_some_and(|words| words.include(value));
        let keys = &self.keys;
        if says(&keys.state_on) || says(&keys.state_off) {
            return Some(says(&keys.state_on));
        }
        // A usual word counts only for a state that the owner has not renamed.
        usual(value).filter(|&on| if on { keys.state_on.is_none() } else { keys.state_off.is_none() })
    }
}

/// The dead-man timer that comes with a command to leave the fallback state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Timer {
    None,
    /// It should have one, and has shown that it does not.
    Failing,
    /// It has yet to show that it works.
    Unproven,
    Trusted,
}

impl Timer {
    /// After a command that should have wound it.
    pub fn proven(is_running: bool) -> Self {
        if is_running { Self::Trusted } else { Self::Failing }
    }
}

/// Reads and spells one device's messages. It decides nothing: retries, trust and timing are the driver's.
pub(crate) trait Dialect: Send {
    fn subscriptions(&self) -> Vec<String>;

    /// `None` for a message that is not from this device. `body` is the payload as JSON, or else as text.
    fn decode(&mut self, now: Instant, message: &Message, body: &Value) -> Option<Report>;

    fn command_filters(&self) -> Vec<String> {
        Vec::new()
    }

    /// Sent whenever we or the device have connected. It must not switch anything.
    fn greet(&mut self) -> Vec<Message> {
        Vec::new()
    }

    /// Whatever the last message decoded calls for.
    fn follow_up(&mut self) -> Option<Message> {
        None
    }

    fn follow_ups(&mut self) -> Vec<Message> {
        self.follow_up().into_iter().collect()
    }

    /// For a device that says nothing unasked: how often [`Self::refresh`] is sent, whatever its state.
    fn refresh_period(&self) -> Option<Duration> {
        None
    }

    /// A greeting usually asks for all that there is to know.
    fn refresh(&mut self, _now: Instant) -> Vec<Message> {
        self.greet()
    }

    /// Puts in the unit and bounds that the device has told of. `device` is as the owner configured it.
    fn adjust(&self, _device: &mut Device) {}

    /// Whether it reports its state when asked and after every command, rather than only when that changes.
    fn answers(&self) -> bool {
        false
    }

    fn ask_state(&mut self) -> Option<Message> {
        None
    }

    fn ask_reading(&mut self) -> Option<Message> {
        None
    }

    /// How long a reading may age before one is asked for; `None` if it should not be polled.
    fn poll_period(&self) -> Option<Duration> {
        None
    }

    /// How the owner can make a meter report more often.
    fn speed_advice(&self) -> Option<Advice> {
        None
    }

    /// Switches, and starts the timer if this leaves the fallback state.
    fn switch(&mut self, _now: Instant, _on: bool) -> Vec<Message> {
        Vec::new()
    }

    fn timer(&self) -> Timer {
        Timer::None
    }

    /// Whether its timer is a setting, which stays on the device after use.
    fn stores_timer(&self) -> bool {
        false
    }

    fn ask_timer(&mut self) -> Option<Message> {
        None
    }

    /// Sent once the relay is confirmed in its fallback state.
    fn cancel_timer(&mut self) -> Vec<Message> {
        Vec::new()
    }

    /// `value` is in the device's unit.
    fn set(&mut self, _value: f64) -> Vec<Message> {
        Vec::new()
    }

    /// Sends one of a battery's `modes`, which is a word or a number.
    fn choose(&mut self, mode: &Value) -> Vec<Message> {
        payload::number(mode).map(|number| self.set(number)).unwrap_or_default()
    }

    fn set_phases(&mut self, _phases: Phases) -> Vec<Message> {
        Vec::new()
    }

    /// Whether its reports have a `setpoint` or a `choice`.
    fn shows_setpoint(&self) -> bool {
        false
    }

    /// For one that does not show its set-point on connecting.
    fn ask_setpoint(&mut self) -> Option<Message> {
        None
    }

    /// How often a set-point must be repeated to stay in force.
    fn keep_alive(&self) -> Option<Duration> {
        None
    }

    /// What [`Self::restore`] needs besides the number, as it is now. It is stored, so its form must stay readable.
    fn modes(&self) -> Value {
        Value::Null
    }

    fn restore(&mut self, value: f64, _modes: &Value) -> Vec<Message> {
        self.set(value)
    }

    /// Whether it is handed back by [`Self::release`], and not by a number.
    fn can_release(&self) -> bool {
        false
    }

    /// Leaves the device to its own controller.
    fn release(&mut self) -> Vec<Message> {
        Vec::new()
    }

    /// Turns its timer round, once it is known how the relay was found.
    fn fall_to(&mut self, _fallback: Fallback) {}

    /// Whether it may go offline between two readings, to save its battery.
    fn may_sleep(&self) -> bool {
        false
    }

    /// For one that times its device. `value` is in the device's unit.
    fn sent_setpoint(&mut self, _now: Instant, _value: f64) {}

    /// The longest that the device has lately taken to show a command.
    fn delay(&self) -> Option<Duration> {
        None
    }

    /// How long a set-point may take to act.
    fn settling(&self) -> Duration {
        ROUND_TRIP
    }
}

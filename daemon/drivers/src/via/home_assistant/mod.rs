//! Any entity of Home Assistant's: its state or an attribute is read, and its domain's actions command it.

mod actions;
mod discovery;
mod keys;
mod lag;
mod snapshot;

use std::time::Duration;

use mahas_protocol::via::{Failure, Heard, Reply, Route};
use mahas_protocol::{Instant, Message};
use serde::Deserialize;
use serde_json::{Value, json};

pub(super) use self::discovery::FINDER;
use self::keys::{Action, Domain, Entities, EntityId, HvacMode};
use self::lag::Lag;
use self::snapshot::{Snapshot, convert};
use super::Entry;
use crate::device::{Device, Quantity, Role, Unit};
use crate::dialect::{Dialect, Setup, Timer};
use crate::payload::{self, json_number, number};
use crate::report::{Report, is_possible};

const KIND: &str = "home-assistant";

pub(super) const ENTRY: Entry =
    Entry::of::<Entities>(KIND, |table| table.contains_key("entity") || table.contains_key("phase_entities"));

/// How often an entity is asked for, until Home Assistant has answered. After that it tells of each change.
const ASK_AGAIN: Duration = Duration::from_secs(10);
/// A state that was written longer ago than this when we came is of doubtful age.
const RECENT_POWER: Duration = Duration::from_secs(10);
const RECENT_SENSING: Duration = Duration::from_mins(5);
const FULL_BRIGHTNESS: f64 = 255.0;
/// A thermostat that takes half degrees may show whole ones.
const ROUNDING: f64 = 0.51;

struct Source {
    id: EntityId,
    phase: Option<usize>,
    is_export: bool,
    is_watched: bool,
    last: Option<Snapshot>,
}

struct HomeAssistant {
    setup: Setup<Entities>,
    route: Route,
    /// The first speaks for the whole. Only a meter has more.
    sources: Vec<Source>,
    is_available: bool,
    running_mode: Option<String>,
    lag: Lag,
}

impl HomeAssistant {
    fn new(setup: Setup<Entities>) -> Self {
        let source = |(id, phase, is_export): (&EntityId, _, _)| Source {
            id: id.clone(),
            phase,
            is_export,
            is_watched: false,
            last: None,
        };
        let (sources, route) = (setup.keys.all().map(source).collect(), setup.route(setup.address()));
        Self { setup, route, sources, is_available: false, running_mode: None, lag: Lag::default() }
    }

    fn shown(&self) -> Option<&Snapshot> {
        self.sources.first()?.last.as_ref().filter(|shown| shown.state.is_some())
    }

    fn watch(&self, source: &Source) -> Message {
        self.route.ask(&json!({ "type": "watch", "entity": source.id.0 }))
    }

    /// `aim` comes back in the reply, and tells which command that answers.
    fn call(&self, action: Option<Action>, aim: Option<f64>) -> Vec<Message> {
        let Some((action, source)) = action.zip(self.sources.first()) else { return Vec::new() };
        let calls = [action.with("{deadman_s}", &self.setup.deadman.as_secs().into())];
        vec![self.route.command(&json!({ "type": "call", "entity": source.id.0, "calls": calls, "aim": aim }))]
    }

    fn hear_reply(&mut self, now: Instant, reply: Reply) -> Option<Report> {
        let is_void = matches!(reply.outcome, Ok(Value::Null) | Err(Failure::Refused(_)));
        if let Some(aim) = reply.request["aim"].as_f64().filter(|_| is_void) {
            self.lag.withdraw(aim);
        }
        // After a failure the link may count it as away, and must be told when it is not.
        self.is_available &= !matches!(reply.outcome, Err(Failure::Unreachable(_))) || reply.is_command;
        let report = self.hear(now, &reply.outcome.ok()?, false)?;
        Some(Report { verdict: reply.is_command.then_some(Ok(())), ..report })
    }

    fn hear(&mut self, now: Instant, body: &Value, is_event: bool) -> Option<Report> {
        let shown = Snapshot::deserialize(body).ok()?;
        let index = self.sources.iter().position(|source| source.id == shown.entity)?;
        self.sources[index].is_watched |= !is_event;
        let before = self.sources[index].last.replace(shown.clone());
        let mut report = Report::alive();
        let outcome = shown.absence().map_or(Ok(()), Err).and_then(|()| match self.setup.role {
            Role::Switch => {
                self.read_switch(now, &mut report, &shown, before.as_ref());
                Ok(())
            }
            Role::Setpoint => self.read_setpoint(now, &mut report, &shown),
            Role::Sensor | Role::Meter => Ok(()),
        });
        let outcome = outcome.and_then(|()| self.read_measurement(&mut report, index, before.as_ref(), is_event));
        match outcome {
            Err(fault) if index == 0 => {
                self.is_available = false;
                return Some(Report { fault: Some(fault), ..Report::availability(Some(false)) });
            }
            Err(_) => report.alive = false,
            Ok(()) if index == 0 => report.online = (!std::mem::replace(&mut self.is_available, true)).then_some(true),
            Ok(()) => report.alive = self.is_available,
        }
        Some(report)
    }

    /// Whatever is not named as off may draw.
    fn is_on(&self, value: &Value) -> Option<bool> {
        let keys = &self.setup.keys;
        let has_modes = matches!(keys.domain(), Domain::Climate | Domain::WaterHeater) && keys.attribute.is_none();
        match (keys.state_off.as_deref(), keys.state_on.as_deref()) {
            _ if value.is_null() => None,
            (off, _) if has_modes => Some(!payload::is_word(value, off.unwrap_or("off")) && value != "off"),
            (Some(off), _) => Some(!payload::is_word(value, off)),
            (None, Some(on)) => Some(payload::is_word(value, on)),
            (None, None) => payload::on_or_off(value),
        }
    }

    fn state_of(&self, shown: &Snapshot) -> Option<bool> {
        self.is_on(&shown.value(self.setup.keys.attribute.as_deref()))
    }

    fn read_switch(&mut self, now: Instant, report: &mut Report, shown: &Snapshot, before: Option<&Snapshot>) {
        let on = self.state_of(shown);
        if on == Some(true) {
            self.running_mode = shown.state.clone();
        }
        report.restarted = on.is_none() && before.is_some_and(|before| self.state_of(before).is_some());
        report.on = on.filter(|&on| self.lag.settles(now, |aim| aim == f64::from(on)));
    }

    fn read_setpoint(&mut self, now: Instant, report: &mut Report, shown: &Snapshot) -> Result<(), String> {
        self.steerable(shown)?;
        let value = shown.value(self.setup.keys.target(shown));
        report.setpoint = self.setpoint_of(shown);
        report.choice = Some(value).filter(|value| !value.is_null() && self.setup.device.modes.is_some());
        if let Some(setpoint) = report.setpoint {
            let is_shown = |aim: f64| self.setup.agree(setpoint, aim);
            self.lag.skip_to(is_shown);
            self.lag.settles(now, is_shown);
        }
        Ok(())
    }

    fn setpoint_of(&self, shown: &Snapshot) -> Option<f64> {
        let target = self.setup.keys.target(shown);
        let value = number(&shown.value(target));
        match (self.setup.keys.domain(), target) {
            (Domain::Light | Domain::Fan, _) if shown.state.as_deref() == Some("off") => Some(0.0),
            (Domain::Light, Some("brightness")) => value.map(|level| (level / FULL_BRIGHTNESS * 100.0).round()),
            _ => value,
        }
    }

    /// The unit in which it takes its set-point, or why it must be left alone.
    fn steerable(&self, shown: &Snapshot) -> Result<Option<Unit>, String> {
        let (Setup { device, keys, .. }, id) = (&self.setup, &shown.entity.0);
        // A set-point that rests a heater would drive the same machine hard while it cools.
        let opposite = if keys.hvac_mode == Some(HvacMode::Cool) { "heat" } else { "cool" };
        let mode = shown.state.as_deref().unwrap_or_default();
        let may_reverse =
            mode == "heat_cool" || ["auto", "dry"].contains(&mode) && shown.offers("hvac_modes", opposite);
        let has_one_target = keys.target(shown) == Some("temperature");
        if keys.domain() == Domain::Climate && (mode == opposite || may_reverse && has_one_target) {
            return Err(format!("{id} is set to {mode}, and is left alone; hvac_mode says when it is steered"));
        }
        let named = shown.unit_name(keys.target(shown));
        let theirs = named.and_then(snapshot::unit).filter(|&(_, factor)| factor == 1.0).map(|(unit, _)| unit);
        match (device.unit, theirs) {
            _ if device.modes.is_some() => Ok(None),
            (Some(Unit::K), _) => Ok(device.unit),
            (Some(ours), None) if named.is_none() => Ok(Some(ours)),
            (Some(ours), Some(theirs)) if convert(1.0, ours, theirs).is_some() => Ok(Some(theirs)),
            (None, Some(Unit::W | Unit::Kw | Unit::Percent)) => Ok(theirs),
            (None, Some(Unit::A)) if device.phases.is_some() => Ok(theirs),
            _ => {
                Err(format!("{id} is in {:.10}; give that as unit, and for A also phases", named.unwrap_or("no unit")))
            }
        }
    }

    /// A thermostat that is set also measures.
    fn measured_attribute(&self) -> Option<Option<&str>> {
        let keys = &self.setup.keys;
        let usual = match keys.domain() {
            Domain::Climate | Domain::WaterHeater => Some("current_temperature"),
            Domain::Weather => Some("temperature"),
            _ => None,
        };
        match self.setup.role {
            Role::Sensor | Role::Meter => Some(keys.attribute.as_deref().or(usual)),
            Role::Switch | Role::Setpoint => usual.map(Some),
        }
    }

    fn read_measurement(
        &self,
        report: &mut Report,
        index: usize,
        before: Option<&Snapshot>,
        is_event: bool,
    ) -> Result<(), String> {
        let (source, role) = (&self.sources[index], self.setup.role);
        let Some((shown, attribute)) = source.last.as_ref().zip(self.measured_attribute()) else { return Ok(()) };
        let value = shown.value(attribute);
        let Some((quantity, reading)) = self.reading(source, shown, attribute, &value)? else { return Ok(()) };
        // The change of one attribute says nothing of another.
        let is_rewritten = is_event && (shown.repeated || attribute.is_none());
        if !is_rewritten && before.is_some_and(|before| before.value(attribute) == value) {
            return Ok(());
        }
        let recent_s = if role == Role::Meter { RECENT_POWER.as_secs_f64() } else { RECENT_SENSING.as_secs_f64() };
        // A switch's state is the present one, however long it has stood.
        report.cached = !is_event && role != Role::Switch && shown.age_s.is_none_or(|age_s| age_s > recent_s);
        if quantity != Quantity::Power {
            report.put(quantity, Some(reading));
        } else if is_possible(quantity, reading) {
            let flows = source.phase.map_or(&mut report.total, |phase| &mut report.phases[phase]);
            *(if source.is_export { &mut flows.export } else { &mut flows.import }) = Some(reading);
        }
        Ok(())
    }

    /// In W, kWh, °C and so on. The entity's own unit counts before the configured one.
    fn reading(
        &self,
        source: &Source,
        shown: &Snapshot,
        attribute: Option<&str>,
        value: &Value,
    ) -> Result<Option<(Quantity, f64)>, String> {
        let Setup { device, role, .. } = &self.setup;
        let quantity = device.quantity.map(Quantity::as_reported).or(shown.quantity(attribute));
        if let Some(quantity) = quantity.filter(|quantity| quantity.is_yes_or_no()) {
            let keys = &self.setup.keys;
            let in_usual_words = quantity == Quantity::PluggedIn && keys.state_on.is_none() && keys.state_off.is_none();
            let flag = if in_usual_words { payload::plugged_in(value) } else { self.is_on(value) };
            return Ok(flag.map(|flag| (quantity, f64::from(flag))));
        }
        let named = shown.unit_name(attribute);
        let unfit =
            || format!("{} is in {:.10}, which a {} cannot use", source.id.0, named.unwrap_or("no unit"), role.key());
        let (unit, factor) = match named {
            Some(name) => snapshot::unit(name).map(|(unit, factor)| (Some(unit), factor)).ok_or_else(unfit)?,
            None => (device.unit, 1.0),
        };
        let quantity = quantity.or(unit.map(Unit::quantity)).unwrap_or(Quantity::Temperature);
        if matches!(quantity, Quantity::Power | Quantity::Energy) != (*role == Role::Meter) {
            return Err(unfit());
        }
        let scale = Device { unit, phases: device.phases.filter(|_| source.phase.is_none()), ..device.clone() };
        Ok(number(value).map(|number| (quantity, scale.normalize(number * factor))))
    }

    /// Nothing is sent before the entity has told its unit.
    fn send(&mut self, value: &Value) -> Vec<Message> {
        let shown = self.shown().filter(|shown| self.steerable(shown).is_ok());
        self.call(shown.and_then(|shown| self.setup.keys.setting(value, shown)), value.as_f64())
    }
}

impl Setup<Entities> {
    fn agree(&self, shown: f64, told: f64) -> bool {
        (shown - told).abs() < if self.device.takes_temperature() { ROUNDING } else { f64::from(f32::EPSILON) }
    }
}

impl Dialect for HomeAssistant {
    fn subscriptions(&self) -> Vec<String> {
        self.route.filters()
    }

    fn decode(&mut self, now: Instant, message: &Message, body: &Value) -> Option<Report> {
        match self.route.heard(message, body)? {
            Heard::Event(event) => self.hear(now, event, true),
            Heard::Reply(reply) => self.hear_reply(now, reply),
        }
    }

    fn greet(&mut self) -> Vec<Message> {
        self.sources.iter_mut().for_each(|source| source.is_watched = false);
        self.sources.iter().map(|source| self.watch(source)).collect()
    }

    fn refresh_period(&self) -> Option<Duration> {
        self.sources.iter().any(|source| !source.is_watched).then_some(ASK_AGAIN)
    }

    fn refresh(&mut self, _now: Instant) -> Vec<Message> {
        self.sources.iter().filter(|source| !source.is_watched).map(|source| self.watch(source)).collect()
    }

    fn adjust(&self, device: &mut Device) {
        let Some(shown) = self.shown().filter(|_| self.setup.role == Role::Setpoint) else { return };
        let Ok(Some(unit)) = self.steerable(shown) else { return };
        let ours = device.unit.replace(unit).unwrap_or(unit);
        let theirs = |value: Option<f64>| convert(value?, ours, unit);
        let [least, most, step] = shown.range();
        // Outside temperatures, `max` bounds the size either way.
        let most = if device.takes_temperature() { most } else { most.map(|most| most.max(-least.unwrap_or(0.0))) };
        device.min = [theirs(device.min), least.filter(|&least| least > 0.0)].into_iter().flatten().reduce(f64::max);
        device.max = [theirs(device.max), most].into_iter().flatten().reduce(f64::min);
        let own_step = theirs(device.step).zip(theirs(Some(0.0))).map(|(step, zero)| step - zero);
        device.step = [own_step, step.filter(|&step| step > 0.0)].into_iter().flatten().reduce(f64::max);
    }

    fn answers(&self) -> bool {
        true
    }

    fn ask_state(&mut self) -> Option<Message> {
        Some(self.watch(self.sources.first()?))
    }

    fn switch(&mut self, now: Instant, on: bool) -> Vec<Message> {
        let is_shown = self.shown().is_none_or(|shown| self.state_of(shown).is_none_or(|state| state == on));
        self.lag.command(now, on.into(), is_shown);
        self.call(self.setup.keys.switching(on, self.shown(), self.running_mode.as_deref()), Some(on.into()))
    }

    fn timer(&self) -> Timer {
        self.setup.timer_or(Timer::None)
    }

    /// Home Assistant refuses what is outside the entity's range, so a charger that cannot go to 0 goes to its least.
    fn set(&mut self, value: f64) -> Vec<Message> {
        let [least, most, _] = self.shown().map_or([None; 3], Snapshot::range);
        self.send(&json_number(value.min(most.unwrap_or(value)).max(least.unwrap_or(f64::MIN))))
    }

    fn choose(&mut self, mode: &Value) -> Vec<Message> {
        self.send(mode)
    }

    fn sent_setpoint(&mut self, now: Instant, value: f64) {
        let Some(shown) = self.shown().filter(|shown| shown.absence().is_none() && self.steerable(shown).is_ok())
        else {
            return;
        };
        let [least, most, _] = shown.range();
        let is_taken = (least.unwrap_or(value)..=most.unwrap_or(value)).contains(&value);
        if let Some(setpoint) = self.setpoint_of(shown).filter(|_| is_taken && self.setup.device.modes.is_none()) {
            self.lag.command(now, value, self.setup.agree(setpoint, value));
        }
    }

    fn shows_setpoint(&self) -> bool {
        true
    }

    fn delay(&self) -> Option<Duration> {
        self.lag.worst()
    }
}

//! A device that takes a number: a charger, an inverter, a dimmer or a thermostat.

mod budget;
mod command;
mod draw;
mod phases;
mod rationing;
mod readback;
mod resending;
mod thermostat;

use std::time::Duration;

use mahas_protocol::device::{BatteryMode, DeviceSet, Equipment, Fallback, Flow, Phases, Setting};
use mahas_protocol::{AlarmKind, Alarms, Instant, Message, Watts};
use serde_json::Value;

use self::command::{Command, Scale, Span};
use self::draw::{Draw, exceeds};
use self::phases::PhaseSwitch;
use self::rationing::Rationing;
use self::readback::{Change, Readback};
use self::resending::Resending;
use self::thermostat::Thermostat;
use crate::device::{Device, Modes, Quantity, Unit};
use crate::handback::Original;
use crate::link::{DeviceLink, News};
use crate::phrases::DeviceAlert;
use crate::state::Outbox;
use crate::timing::first_after;

/// A valve on batteries may sleep this long before it takes a set-point, or says that it has.
const SLEEPING_VALVE: Duration = Duration::from_secs(600);

/// Stands for a device's own control, which has no number.
static RELEASED: Original = Original { value: 0.0, modes: Value::Null };

/// What the device is to do.
#[derive(Clone, Copy)]
pub(crate) enum Goal<'a> {
    Follow(DeviceSet),
    Fall(Fallback),
    /// What it did before, if that was ever learned.
    HandBack(Option<&'a Original>),
}

pub(crate) struct SetpointControl {
    equipment: Equipment,
    rationing: Rationing,
    resending: Resending,
    readback: Readback,
    phases: PhaseSwitch,
    thermostat: Thermostat,
    draw: Draw,
    command: Option<Command>,
    /// The command hands the device back, so what it does afterwards is its owner's business.
    handed_back: bool,
    refusal: Option<String>,
}

impl SetpointControl {
    pub fn new(link: &DeviceLink, equipment: Equipment, deadman: Duration, writes_per_day: Option<u32>) -> Self {
        let device = &link.device;
        let settle = device.settle_s.map_or(link.dialect.settling(), |seconds| Duration::from_secs(seconds.into()));
        Self {
            equipment,
            rationing: Rationing::new(device, equipment.flow, writes_per_day),
            resending: Resending::new(device, deadman),
            readback: Readback::default(),
            phases: PhaseSwitch::default(),
            thermostat: Thermostat::default(),
            draw: Draw::new(Span::of(equipment), settle, device),
            command: None,
            handed_back: false,
            refusal: None,
        }
    }

    fn scale<'a>(&self, device: &'a Device) -> Scale<'a> {
        Scale { device, equipment: self.equipment, shown_least: self.readback.least }
    }

    /// We or the device have been away, so it may have lost its set-point.
    pub fn start_over(&mut self) {
        self.resending.resend_now();
    }

    pub fn hear(&mut self, now: Instant, link: &DeviceLink, news: &News) {
        let report = &news.report;
        if news.returned {
            self.start_over();
            self.draw.hold(now);
        }
        if let Some(verdict) = report.verdict.clone().filter(|_| !report.cached) {
            self.refusal = verdict.err();
        }
        let scale = self.scale(&link.device);
        let was_blind = self.readback.is_blind();
        self.readback.hear(now, report, &scale);
        if was_blind && !self.readback.is_blind() && self.command.is_some() {
            self.resending.repeat_after(now, self.draw.settle);
        }
        self.phases.shown = report.phase_setting.or(self.phases.shown);
        if let Some(celsius) = report.value(Quantity::Temperature) {
            self.thermostat.hear_probe(celsius);
        }
    }

    /// Takes the temperature that the agent goes by.
    pub fn hear_room(&mut self, now: Instant, celsius: f64) {
        self.thermostat.hear_room(now, celsius);
    }

    pub fn measure(&mut self, now: Instant, watts: Watts, device: &Device) {
        let is_falling = self.draw.reading.is_some_and(|before| exceeds(before, watts));
        self.draw.measure(now, watts, self.refusal.is_some());
        let is_on_its_way =
            is_falling || self.readback.confirmed && self.readback.astray().is_none() && !self.draw.has_had_time(now);
        if self.draw.is_above() && !is_on_its_way && self.may_have_missed_cut(now, device) {
            self.resending.start_retrying();
        } else if self.readback.astray().is_none() {
            self.resending.stop_retrying();
        }
    }

    /// A thermostat also runs for reasons of its own, so its draw says little. What it shows is judged elsewhere.
    fn may_have_missed_cut(&self, now: Instant, device: &Device) -> bool {
        if !device.takes_degrees() {
            return self.resending.has_arrived(now);
        }
        self.readback.is_blind() && self.is_stopped() && self.resending.has_reached_thermostat(now, self.draw.settle)
    }

    fn is_stopped(&self) -> bool {
        self.command.is_some_and(|command| command.span.high == Watts::ZERO)
    }

    pub fn forget_reading(&mut self) {
        self.draw.forget_reading();
    }

    /// How the device is set, if it has said.
    pub fn as_found(&self, link: &DeviceLink) -> Option<Original> {
        let modes = || if link.device.modes.is_some() { self.readback.mode.clone() } else { link.dialect.modes() };
        self.readback.value.filter(|value| value.is_finite()).map(|value| Original { value, modes: modes() })
    }

    pub fn least(&self, device: &Device) -> Option<Watts> {
        self.scale(device).least_power()
    }

    /// The number that it was last sent.
    pub fn last_value(&self) -> Option<f64> {
        self.command.map(|command| command.value)
    }

    /// The number that a fallback to off leaves on it.
    pub fn off_value(&self, device: &Device) -> f64 {
        let (scale, set) = (self.scale(device), self.unattended(Fallback::Off));
        if device.takes_temperature() {
            Thermostat::default().command(Instant::START, set, &scale).value
        } else {
            scale.power(set.power_w).value
        }
    }

    fn unattended(&self, fallback: Fallback) -> DeviceSet {
        let free = match self.equipment.flow {
            Flow::Generator => true,
            Flow::Storage => false,
            Flow::Load => fallback == Fallback::On,
        };
        DeviceSet { power_w: if free { self.equipment.rating } else { Watts::ZERO }, ..DeviceSet::default() }
    }

    fn translate(&mut self, now: Instant, goal: Goal, scale: &Scale) -> Command {
        let set = match goal {
            Goal::Follow(set) => set,
            Goal::Fall(fallback) => self.unattended(fallback),
            Goal::HandBack(Some(original)) => return Command { value: original.value, span: Span::of(self.equipment) },
            Goal::HandBack(None) => {
                DeviceSet { setpoint_c: Some(self.thermostat.liveable()), ..self.unattended(Fallback::On) }
            }
        };
        match scale.device.unit {
            _ if scale.device.modes.is_some() => scale.mode(match set.mode.unwrap_or_default() {
                BatteryMode::Charge if set.power_w <= Watts::ZERO => BatteryMode::Hold,
                mode => mode,
            }),
            Some(Unit::C | Unit::F) => self.thermostat.command(now, set, scale),
            Some(Unit::K) => scale.offset(set.offset_k.filter(|kelvin| kelvin.is_finite()).unwrap_or(0.0)),
            _ => scale.power(set.power_w),
        }
    }

    pub fn act(&mut self, now: Instant, goal: Goal, link: &mut DeviceLink, outbox: &mut Outbox) {
        let releases = matches!(goal, Goal::HandBack(_)) && link.dialect.can_release();
        let goal = if releases { Goal::HandBack(Some(&RELEASED)) } else { goal };
        let scale = self.scale(&link.device);
        let mut wanted = self.translate(now, goal, &scale);
        if matches!(goal, Goal::Follow(_)) {
            wanted = self.rationing.ration(now, wanted, self.command.filter(|_| !self.handed_back), &scale);
        } else {
            self.rationing.waive();
        }
        let original = if let Goal::HandBack(original) = goal { original } else { None };
        let is_new = self.last_value() != Some(wanted.value) || self.handed_back != original.is_some();
        let raises = wanted.span.high > self.command.map_or(Watts::ZERO, |previous| previous.span.high);
        if is_new && raises && wanted.span.low > Watts::ZERO && link.is_away(now) {
            return;
        }
        (self.command, self.handed_back) = (Some(wanted), original.is_some());
        self.draw.tell(now, wanted.span);
        if is_new {
            self.refusal = None;
            self.readback.expect_new_command(now, releases);
            self.resending.begin_command(now, wanted, &link.device, self.readback.is_blind(), self.draw.settle);
        }
        self.compare(now, wanted, &scale);
        if link.is_away(now) {
            self.draw.hold(now);
        } else if self.refusal.is_none() {
            self.draw.settle_unmeasured(now);
        }
        if self.takes_turn(now, link) || is_new {
            if is_new {
                self.rationing.spend_on_new_value(now);
            }
            let value = scale.signed(wanted.value);
            let messages = if releases { link.dialect.release() } else { spell(value, original, link) };
            link.dialect.sent_setpoint(now, value);
            self.resending.note_sent(now);
            (if raises { &mut outbox.later } else { &mut outbox.urgent }).extend(messages);
        }
        if link.device.switches_phases {
            self.switch_phases(now, goal, link, outbox);
        }
    }

    /// Going to three phases draws more, so it waits for the budget.
    fn switch_phases(&mut self, now: Instant, goal: Goal, link: &mut DeviceLink, outbox: &mut Outbox) {
        let told = self.phases.told;
        let wanted = match goal {
            Goal::Follow(set) if told == Some(Phases::One) && !self.rationing.allows(now, 1.0) => set.phases.and(told),
            Goal::Follow(set) => set.phases,
            Goal::Fall(Fallback::Off) | Goal::HandBack(Some(_)) => None,
            Goal::Fall(Fallback::On) | Goal::HandBack(None) => told.map(|_| Phases::Three),
        };
        if !link.is_away(now) && self.phases.tell(now, wanted, self.draw.settle) {
            self.rationing.spend(now);
            outbox.later.extend(wanted.into_iter().flat_map(|phases| link.dialect.set_phases(phases)));
        }
    }

    /// Holds what the device shows against what it was told.
    fn compare(&mut self, now: Instant, told: Command, scale: &Scale) {
        match self.readback.compare(now, told, self.handed_back, scale, &self.thermostat) {
            Some(Change::Returned(span)) => self.draw.include(now, span),
            Some(Change::TurnedByHand { until }) => self.resending.repeat_at(until, self.draw.settle),
            Some(Change::Left) => {
                self.resending.start_retrying();
                self.resending.repeat_after(now, self.draw.settle);
            }
            None => {}
        }
    }

    fn keep_alive_at(&self, link: &DeviceLink) -> Option<Instant> {
        let is_inverter = self.equipment.flow != Flow::Load
            && self.readback.is_blind()
            && !link.dialect.can_release()
            && link.device.modes.is_none();
        self.resending.keep_alive_at(link, is_inverter).filter(|_| self.command.is_some() && !self.handed_back)
    }

    fn is_borne_out(&self) -> bool {
        let has_it = if self.readback.is_blind() { self.draw.is_as_told() } else { self.readback.astray().is_none() };
        (has_it || self.handed_back && self.readback.is_blind()) && self.refusal.is_none()
    }

    /// Whether the present command is to be sent again now.
    fn takes_turn(&mut self, now: Instant, link: &DeviceLink) -> bool {
        let is_blind_thermostat = self.readback.is_blind() && link.device.takes_degrees();
        if !self.is_borne_out() && self.resending.take_repeat(now, is_blind_thermostat) {
            // Only what may be drawing too much is repeated when writes are scarce.
            let is_excessive = self.draw.is_above() || self.readback.astray().is_some() || self.refusal.is_some();
            if is_excessive || self.rationing.allows(now, 0.0) {
                self.rationing.spend(now);
                return true;
            }
        }
        self.resending.take_resend(now, self.handed_back && self.readback.confirmed)
            || self.keep_alive_at(link).is_some_and(|at| at <= now)
    }

    /// Sends it whatever the device is thought to have: there will be no second try.
    pub fn fall_back(&mut self, now: Instant, goal: Goal, link: &mut DeviceLink, outbox: &mut Outbox) {
        self.start_over();
        self.act(now, goal, link, outbox);
    }

    pub fn setting(&self) -> Setting {
        let Span { low, high } = self.draw.span(self.readback.astray());
        let low = if self.phases.may_be_single() { low.scaled(Phases::One.share()) } else { low };
        Setting {
            low_w: low,
            high_w: high,
            measured: self.draw.measured && self.readback.astray().is_none(),
            ..Setting::default()
        }
    }

    pub fn next_deadline(&self, now: Instant, link: &DeviceLink) -> Option<Instant> {
        let times = [
            self.resending.next_repeat(),
            self.resending.next_retry(),
            self.keep_alive_at(link),
            self.rationing.withheld_until(),
            self.rationing.long_withheld_from(),
            self.draw.settles_at(),
            self.draw.overdue_at(),
            self.readback.refused_from(&link.device, self.draw.settle),
            self.phases.next_deadline(),
            Some(self.readback.departures_lapse_at()),
        ];
        first_after(now, times)
    }

    /// `is_cut_off` says that a relay in series is open.
    pub fn raise_alarms(&self, now: Instant, link: &DeviceLink, is_cut_off: bool, alarms: &mut Alarms) {
        let is_bound = self.is_stopped() || !link.device.takes_degrees();
        alarms.raise_while(
            AlarmKind::AboveSetpoint,
            is_bound && self.draw.overdue_at().is_some_and(|at| at <= now),
            || {
                let told = self.command.map(|command| command.span.high).unwrap_or_default();
                let measured = self.draw.reading.unwrap_or_default();
                DeviceAlert::AboveSetpoint { told, measured }
            },
        );
        let is_ignored = self.readback.refused_from(&link.device, self.draw.settle).is_some_and(|from| from <= now)
            && !link.is_away(now)
            && !is_cut_off;
        let is_contested = self.readback.is_contested(now);
        alarms.raise_while(AlarmKind::PhasesRefused, self.phases.is_refused(), || DeviceAlert::PhasesRefused);
        alarms.raise_while(AlarmKind::CommandRefused, self.refusal.is_some() || is_ignored || is_contested, || {
            match &self.refusal {
                Some(words) => DeviceAlert::SetpointRefused { words: format!("{words:?}") },
                None if !is_ignored => DeviceAlert::SetpointLeft,
                None => DeviceAlert::SetpointIgnored,
            }
        });
        let is_long = self.rationing.long_withheld_from().is_some_and(|from| from <= now);
        alarms.raise_while(AlarmKind::WritesUsedUp, self.is_stopped() && is_long, || DeviceAlert::WritesUsedUp);
        self.thermostat.raise_alarms(is_cut_off || self.handed_back, alarms);
    }
}

/// The messages that give a device this set-point or, with `original`, all that it was found with.
fn spell(value: f64, original: Option<&Original>, link: &mut DeviceLink) -> Vec<Message> {
    match (&link.device.modes, original) {
        (Some(_), Some(original)) if !original.modes.is_null() => link.dialect.choose(&original.modes),
        (Some(modes), _) => link.dialect.choose(modes.spell(Modes::numbered(value).unwrap_or_default())),
        (None, Some(original)) => link.dialect.restore(value, &original.modes),
        (None, None) => link.dialect.set(value),
    }
}

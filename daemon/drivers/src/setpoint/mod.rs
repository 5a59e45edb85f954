//! A device that takes a number: a charger, an inverter, a dimmer or a thermostat.

mod budget;
mod command;
mod draw;
mod phases;
mod thermostat;

use std::time::Duration;

use mahas_protocol::device::{BatteryMode, DeviceSet, Equipment, Fallback, Flow, Phases, Setting};
use mahas_protocol::{AlarmKind, Alarms, Instant, Message, Watts};
use serde_json::Value;

use self::budget::WriteBudget;
use self::command::{Command, Scale, Span};
use self::draw::{Draw, exceeds};
use self::phases::PhaseSwitch;
use self::thermostat::Thermostat;
use crate::device::{Device, Modes, Quantity, TimerChoice, Unit};
use crate::handback::Original;
use crate::link::{DeviceLink, News};
use crate::payload::json_number;
use crate::phrases::DeviceAlert;
use crate::state::Outbox;
use crate::timing::{Backoff, first_after};

/// Inverters drop a set-point that is not repeated, commonly after a minute.
const KEEP_ALIVE: Duration = Duration::from_secs(45);
/// A command that nothing bears out is repeated after this long, and then ever more rarely.
const FIRST_REPEAT: Duration = Duration::from_secs(45);
const REPEAT_GROWTH: u32 = 3;
const RAREST_REPEAT: Duration = Duration::from_secs(3600);
/// A thermostat keeps its set-point, and each message to a radiator valve costs battery.
const REPEAT_TEMPERATURE: Duration = Duration::from_secs(6 * 3600);
/// A valve on batteries may sleep this long before it takes a set-point, or says that it has.
const SLEEPING_VALVE: Duration = Duration::from_secs(600);
/// How long a thermostat that somebody has turned stays so, while the power is there for it.
const TURNED_BY_HAND: Duration = Duration::from_secs(1800);
/// A reading this soon after a command was probably taken before it.
const IN_TRANSIT: Duration = Duration::from_secs(2);
/// The owner is told of a raise that has waited this long for a write.
const LONG_WITHHELD: Duration = Duration::from_secs(900);
/// A device that leaves its set-point this often, each within the time of the last, has another master.
const DEPARTURES: (u32, Duration) = (3, Duration::from_secs(3600));
/// Few people feel a smaller change of a room's temperature.
const FELT_STEP_K: f64 = 1.0;

/// A flash cell lasts 100,000 writes, and wear levelling ten times that: fifteen years at this rate.
const LOAD_WRITES_PER_DAY: u32 = 180;
const THERMOSTAT_WRITES_PER_DAY: u32 = 48;
/// One for each quarter hour's price.
const MODE_WRITES_PER_DAY: u32 = 96;
/// Batteries and inverters follow the meter, in registers that are made for it.
const INVERTER_WRITES_PER_DAY: u32 = 40_000;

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
    /// How often the set-point must be repeated to stay in force, whatever the device shows.
    keep_alive: Option<Duration>,
    budget: WriteBudget,
    small_steps: WriteBudget,
    phases: PhaseSwitch,
    /// Since when a raise has been waiting for the budget, and until when.
    withheld: Option<(Instant, Instant)>,
    /// The least power at which the agent has had it run.
    least_asked: Option<Watts>,
    thermostat: Thermostat,
    draw: Draw,
    command: Option<Command>,
    /// The command hands the device back, so what it does afterwards is its owner's business.
    handed_back: bool,
    sent_at: Instant,
    /// When to repeat a command that nothing bears out, and the wait before that.
    repeat: Option<(Instant, Duration)>,
    /// It may have lost its set-point, or does not follow it.
    resend: Option<Resend>,
    retry: Backoff,
    /// The set-point that the device says it has.
    shown: Option<f64>,
    shown_at: Instant,
    /// The same in its own words, if it takes modes.
    shown_mode: Value,
    shown_least: Option<f64>,
    /// How often it has lately left a set-point that it had taken, and until when that counts.
    departures: (u32, Instant),
    /// What it shows in place of the command, and since when.
    astray: Option<(Span, Instant)>,
    /// It has shown the present command at some time.
    confirmed: bool,
    refusal: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Resend {
    Now,
    WithBackoff,
}

impl SetpointControl {
    pub fn new(link: &DeviceLink, equipment: Equipment, deadman: Duration, writes_per_day: Option<u32>) -> Self {
        let device = &link.device;
        let usual_writes = match equipment.flow {
            _ if device.modes.is_some() => MODE_WRITES_PER_DAY,
            Flow::Load if device.takes_degrees() => THERMOSTAT_WRITES_PER_DAY,
            Flow::Load => LOAD_WRITES_PER_DAY,
            Flow::Storage | Flow::Generator => INVERTER_WRITES_PER_DAY,
        };
        let settle = device.settle_s.map_or(link.dialect.settling(), |seconds| Duration::from_secs(seconds.into()));
        let watchdog = if device.takes_degrees() { deadman / 3 } else { KEEP_ALIVE.min(deadman / 3) };
        Self {
            equipment,
            keep_alive: (device.timer == Some(TimerChoice::Device)).then_some(watchdog),
            budget: WriteBudget::new(writes_per_day.unwrap_or(usual_writes)),
            small_steps: WriteBudget::for_small_steps(writes_per_day.unwrap_or(usual_writes)),
            phases: PhaseSwitch::default(),
            withheld: None,
            least_asked: None,
            thermostat: Thermostat::default(),
            draw: Draw::new(Span::of(equipment), settle, device),
            command: None,
            handed_back: false,
            sent_at: Instant::START,
            repeat: None,
            resend: None,
            retry: Backoff::new(Instant::START),
            shown: None,
            shown_at: Instant::START,
            shown_mode: Value::Null,
            shown_least: None,
            departures: (0, Instant::START),
            astray: None,
            confirmed: false,
            refusal: None,
        }
    }

    fn scale<'a>(&self, device: &'a Device) -> Scale<'a> {
        Scale { device, equipment: self.equipment, shown_least: self.shown_least }
    }

    /// We or the device have been away, so it may have lost its set-point.
    pub fn start_over(&mut self) {
        self.resend = Some(Resend::Now);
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
        let was_blind = self.shown.is_none();
        let number = report.setpoint.filter(|value| !value.is_nan());
        if let Some(modes) = &link.device.modes {
            if let Some(mode) = report.choice.clone().or(number.map(json_number)) {
                (self.shown, self.shown_mode) = (Some(Modes::number(modes.read(&mode))), mode);
            }
        } else {
            self.shown = number.map(|value| scale.signed(value)).or(self.shown);
        }
        if number.is_some() {
            self.shown_at = now;
        }
        if was_blind && self.shown.is_some() && self.command.is_some() {
            self.repeat_after(now, self.draw.settle);
        }
        self.phases.shown = report.phase_setting.or(self.phases.shown);
        self.shown_least = report.least_setpoint.filter(|least| least.is_finite()).or(self.shown_least);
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
        let is_on_its_way = is_falling || self.confirmed && self.astray.is_none() && !self.draw.has_had_time(now);
        if self.draw.is_above() && !is_on_its_way && self.may_have_missed_cut(now, device) {
            self.resend.get_or_insert(Resend::WithBackoff);
        } else {
            self.resend.take_if(|resend| *resend == Resend::WithBackoff && self.astray.is_none());
        }
    }

    /// A thermostat also runs for reasons of its own, so its draw says little. What it shows is judged elsewhere.
    fn may_have_missed_cut(&self, now: Instant, device: &Device) -> bool {
        if !device.takes_degrees() {
            return now - self.sent_at >= IN_TRANSIT;
        }
        let wait = if self.sent_at == self.retry.began { self.draw.settle } else { SLEEPING_VALVE };
        self.shown.is_none() && self.is_stopped() && now - self.sent_at >= wait
    }

    fn is_stopped(&self) -> bool {
        self.command.is_some_and(|command| command.span.high == Watts::ZERO)
    }

    pub fn forget_reading(&mut self) {
        self.draw.forget_reading();
    }

    /// How the device is set, if it has said.
    pub fn as_found(&self, link: &DeviceLink) -> Option<Original> {
        let modes = || if link.device.modes.is_some() { self.shown_mode.clone() } else { link.dialect.modes() };
        self.shown.filter(|value| value.is_finite()).map(|value| Original { value, modes: modes() })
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

    /// What to command in place of `wanted`, to stay within the budget. It never draws more.
    fn ration(&mut self, now: Instant, wanted: Command, scale: &Scale) -> Command {
        let since = self.withheld.take().map_or(now, |(since, _)| since);
        let (watts, rating) = (wanted.span.low, self.equipment.rating);
        if watts > Watts::ZERO {
            self.least_asked = Some(self.least_asked.map_or(watts, |least| least.min(watts)));
        }
        let Some(present) = self.command.filter(|present| present.value != wanted.value && !self.handed_back) else {
            return wanted;
        };
        if scale.device.modes.is_some() {
            if wanted.span.high < present.span.high || watts < Watts::ZERO {
                return wanted;
            }
        } else if scale.device.takes_degrees() {
            // A warm room matters more than a valve's battery, so the end of a rest waits no more than its start.
            let is_due = watts < present.span.low || watts.min(present.span.low) <= Watts::ZERO;
            if if scale.device.takes_temperature() { is_due } else { wanted.value < present.value } {
                return wanted;
            }
        } else if watts < present.span.high {
            let least = self.least_asked.filter(|_| self.equipment.flow == Flow::Load && watts > Watts::ZERO);
            let deeper = least.map(|least| scale.power((watts - rating.scaled(self.budget.cut_ahead(now))).max(least)));
            return deeper.filter(|deeper| deeper.span.high > Watts::ZERO).unwrap_or(wanted);
        }
        let is_large = scale.device.takes_degrees() || present.span.high == Watts::ZERO;
        let share = if is_large { 1.0 } else { (watts - present.span.high).as_f64() / rating.as_f64().max(1.0) };
        let is_small_step = scale.device.takes_temperature()
            && (scale.celsius(wanted.value) - scale.celsius(present.value)).abs() < FELT_STEP_K;
        let small_from = if is_small_step { self.small_steps.allows_from(1.0) } else { Instant::START };
        self.withheld = Some((since, self.budget.allows_from(share).max(small_from))).filter(|&(_, until)| now < until);
        if self.withheld.is_some() { present } else { wanted }
    }

    pub fn act(&mut self, now: Instant, goal: Goal, link: &mut DeviceLink, outbox: &mut Outbox) {
        let releases = matches!(goal, Goal::HandBack(_)) && link.dialect.can_release();
        let goal = if releases { Goal::HandBack(Some(&RELEASED)) } else { goal };
        let scale = self.scale(&link.device);
        let mut wanted = self.translate(now, goal, &scale);
        if matches!(goal, Goal::Follow(_)) {
            wanted = self.ration(now, wanted, &scale);
        } else {
            self.withheld = None;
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
            (self.confirmed, self.refusal, self.retry) = (releases, None, Backoff::new(now));
            self.astray.iter_mut().for_each(|(_, since)| *since = now);
            self.repeat_after(now, self.first_repeat(&link.device, wanted));
        }
        self.compare(now, wanted, &scale);
        if link.is_away(now) {
            self.draw.hold(now);
        } else if self.refusal.is_none() {
            self.draw.settle_unmeasured(now);
        }
        if self.takes_turn(now, link) || is_new {
            if is_new {
                self.budget.spend(now);
                self.small_steps.spend(now);
            }
            let value = scale.signed(wanted.value);
            let messages = if releases { link.dialect.release() } else { spell(value, original, link) };
            link.dialect.sent_setpoint(now, value);
            (self.sent_at, self.resend) = (now, None);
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
            Goal::Follow(set) if told == Some(Phases::One) && now < self.budget.allows_from(1.0) => {
                set.phases.and(told)
            }
            Goal::Follow(set) => set.phases,
            Goal::Fall(Fallback::Off) | Goal::HandBack(Some(_)) => None,
            Goal::Fall(Fallback::On) | Goal::HandBack(None) => told.map(|_| Phases::Three),
        };
        if !link.is_away(now) && self.phases.tell(now, wanted, self.draw.settle) {
            self.budget.spend(now);
            outbox.later.extend(wanted.into_iter().flat_map(|phases| link.dialect.set_phases(phases)));
        }
    }

    /// Holds what the device shows against what it was told.
    fn compare(&mut self, now: Instant, told: Command, scale: &Scale) {
        let Some(shown) = self.shown else { return };
        if scale.agree(shown, told.value) || self.handed_back && self.confirmed {
            let left = self.astray.take().filter(|_| self.confirmed && !self.handed_back);
            left.into_iter().for_each(|(span, _)| self.draw.include(now, span));
            self.confirmed = true;
            return;
        }
        let is_at_rest = scale.device.takes_temperature()
            && told.span.high == Watts::ZERO
            && self.thermostat.also_rests_at(scale.celsius(told.value), scale.celsius(shown));
        let span = if is_at_rest { told.span } else { scale.span_at(shown) };
        let mut since = self.astray.map_or(now, |(_, since)| since);
        if self.confirmed && self.astray.is_none() {
            if scale.device.takes_temperature() && told.span.low > Watts::ZERO {
                since = now + TURNED_BY_HAND;
                self.repeat = Some((since, self.draw.settle));
            } else {
                let earlier = if now < self.departures.1 { self.departures.0 } else { 0 };
                self.departures = (earlier.saturating_add(1), now + DEPARTURES.1);
                self.resend.get_or_insert(Resend::WithBackoff);
                self.repeat_after(now, self.draw.settle);
            }
        }
        self.astray = Some((span, since));
    }

    fn first_repeat(&self, device: &Device, told: Command) -> Duration {
        match self.shown {
            Some(_) if device.takes_temperature() && told.span.high > Watts::ZERO => SLEEPING_VALVE,
            Some(_) => self.draw.settle,
            None if device.takes_degrees() => REPEAT_TEMPERATURE,
            None => FIRST_REPEAT,
        }
    }

    fn repeat_after(&mut self, now: Instant, wait: Duration) {
        self.repeat = Some((now + wait, wait));
    }

    fn keep_alive_at(&self, link: &DeviceLink) -> Option<Instant> {
        let is_inverter = self.equipment.flow != Flow::Load
            && self.shown.is_none()
            && !link.dialect.can_release()
            && link.device.modes.is_none();
        let period = link.dialect.keep_alive().or(self.keep_alive).or(is_inverter.then_some(KEEP_ALIVE));
        period.filter(|_| self.command.is_some() && !self.handed_back).map(|period| self.sent_at + period)
    }

    fn is_borne_out(&self) -> bool {
        let has_it = if self.shown.is_some() { self.astray.is_none() } else { self.draw.is_as_told() };
        (has_it || self.handed_back && self.shown.is_none()) && self.refusal.is_none()
    }

    /// Whether the present command is to be sent again now.
    fn takes_turn(&mut self, now: Instant, link: &DeviceLink) -> bool {
        let repeats = self.repeat.filter(|&(at, _)| at <= now && !self.is_borne_out());
        if let Some((_, wait)) = repeats {
            let is_blind_thermostat = self.shown.is_none() && link.device.takes_degrees();
            self.repeat_after(now, if is_blind_thermostat { wait } else { (wait * REPEAT_GROWTH).min(RAREST_REPEAT) });
            // Only what may be drawing too much is repeated when writes are scarce.
            let is_excessive = self.draw.is_above() || self.astray.is_some() || self.refusal.is_some();
            if is_excessive || self.budget.allows_from(0.0) <= now {
                self.budget.spend(now);
                return true;
            }
        }
        match self.resend {
            Some(Resend::Now) if !(self.handed_back && self.confirmed) => true,
            Some(Resend::WithBackoff) if self.retry.take(now) => true,
            _ => self.keep_alive_at(link).is_some_and(|at| at <= now),
        }
    }

    /// Sends it whatever the device is thought to have: there will be no second try.
    pub fn fall_back(&mut self, now: Instant, goal: Goal, link: &mut DeviceLink, outbox: &mut Outbox) {
        self.start_over();
        self.act(now, goal, link, outbox);
    }

    pub fn setting(&self) -> Setting {
        let Span { low, high } = self.draw.span(self.astray.map(|(span, _)| span));
        let low = if self.phases.may_be_single() { low.scaled(1.0 / 3.0) } else { low };
        Setting {
            low_w: low,
            high_w: high,
            measured: self.draw.measured && self.astray.is_none(),
            ..Setting::default()
        }
    }

    fn refused_from(&self, device: &Device) -> Option<Instant> {
        let (_, since) = self.astray?;
        let may_sleep = device.takes_temperature() && self.shown_at < since;
        Some(since + if may_sleep { SLEEPING_VALVE.max(self.draw.settle) } else { self.draw.settle })
    }

    pub fn next_deadline(&self, now: Instant, link: &DeviceLink) -> Option<Instant> {
        let times = [
            self.repeat.map(|(at, _)| at),
            self.resend.map(|_| self.retry.next),
            self.keep_alive_at(link),
            self.withheld.map(|(_, until)| until),
            self.withheld.map(|(since, _)| since + LONG_WITHHELD),
            self.draw.settles_at(),
            self.draw.overdue_at(),
            self.refused_from(&link.device),
            self.phases.next_deadline(),
            Some(self.departures.1),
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
        let is_ignored =
            self.refused_from(&link.device).is_some_and(|from| from <= now) && !link.is_away(now) && !is_cut_off;
        let is_contested = self.departures.0 >= DEPARTURES.0 && now < self.departures.1;
        alarms.raise_while(AlarmKind::PhasesRefused, self.phases.is_refused(), || DeviceAlert::PhasesRefused);
        alarms.raise_while(AlarmKind::CommandRefused, self.refusal.is_some() || is_ignored || is_contested, || {
            match &self.refusal {
                Some(words) => DeviceAlert::SetpointRefused { words: format!("{words:?}") },
                None if !is_ignored => DeviceAlert::SetpointLeft,
                None => DeviceAlert::SetpointIgnored,
            }
        });
        let is_long = self.withheld.is_some_and(|(since, _)| since + LONG_WITHHELD <= now);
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

//! One device in one role: whether it can be reached, and what it has just said.

use mahas_protocol::{AlarmKind, Alarms, Instant, Message, Watts, matches};
use serde_json::Value;

use crate::device::{Device, Keys, Quantity, Role, Unit};
use crate::dialect::{Dialect, Setup};
use crate::payload;
use crate::phrases::{Advice, DeviceAlert, Hardware};
use crate::power::{Combiner, Reading};
use crate::report::Report;
use crate::timing::{PATIENCE, first_after};
use crate::via::Connection;

pub(crate) struct DeviceLink {
    /// With what the device has told of itself.
    pub device: Device,
    configured: Device,
    pub role: Role,
    pub dialect: Box<dyn Dialect>,
    /// `None` on MQTT.
    connection: Option<Connection>,
    refreshed_at: Option<Instant>,
    filters: Vec<String>,
    parts: Vec<Part>,
    combiner: Combiner,
    /// A reading beyond this is a fault, such as a wrapped counter.
    most_power: Watts,
    /// From its availability topic, or true once it has spoken.
    online: Option<bool>,
    /// Since when it has owed an answer and said nothing at all.
    waiting_since: Option<Instant>,
    /// It has reported power at some time.
    pub meters: bool,
    /// The total that the owner has named has shown an export, so a phase's current may be one too.
    has_exported: bool,
}

/// A further topic or field of a meter, read as a meter of its own.
pub(crate) struct Part {
    dialect: Box<dyn Dialect>,
    phase: Option<usize>,
    export: bool,
    is_current: bool,
}

impl Part {
    /// Without a `unit`, it has that of the whole.
    pub fn new(keys: &dyn Keys, whole: &Setup<()>, phase: Option<usize>, export: bool, unit: Option<Unit>) -> Self {
        let device = Device {
            unit: unit.or(whole.device.unit),
            phases: whole.device.phases.filter(|_| phase.is_none()),
            ..whole.device.clone()
        };
        let is_current = phase.is_some() && device.unit == Some(Unit::A);
        Self { dialect: keys.open(Setup { device, ..whole.clone() }), phase, export, is_current }
    }
}

pub(crate) struct News {
    pub report: Report,
    pub power: Option<Reading>,
    /// It is back after a restart or an absence.
    pub returned: bool,
}

impl DeviceLink {
    pub fn new(setup: Setup<()>) -> Self {
        let (device, role) = (setup.device.clone(), setup.role);
        let (parts, dialect) = (device.keys.parts(&setup), device.keys.open(setup));
        let connection = device.via.as_ref().map(|via| Connection::new(&via.connection));
        let mut filters = dialect.subscriptions();
        filters.extend(parts.iter().flat_map(|part| part.dialect.subscriptions()));
        filters.extend(device.keys.availability_topic().map(str::to_owned));
        filters.extend(connection.as_ref().map(|connection| connection.status_topic.clone()));
        Self {
            combiner: Combiner::new(device.invert, device.keys.has_phase_sources()),
            most_power: Watts::LARGEST_CONNECTION,
            configured: device.clone(),
            device,
            role,
            dialect,
            connection,
            refreshed_at: None,
            filters,
            parts,
            online: None,
            waiting_since: None,
            meters: false,
            has_exported: false,
        }
    }

    /// For the meter of a connection with this limit.
    pub fn guarding(mut self, limit: Watts) -> Self {
        self.most_power = self.most_power.max(limit.largest_overload());
        self
    }

    pub fn hear(&mut self, now: Instant, message: &Message) -> Option<News> {
        let ours = self.filters.iter().any(|filter| matches(filter, &message.topic));
        if !ours || message.payload.len() > payload::MOST_BYTES {
            return None;
        }
        let (body, was_away) = (payload::read(message), self.is_away(now));
        let mut report = self.decode_carried(now, message, &body)?;
        report.cached |= message.retain;
        if report.online.is_some() || (report.alive && !report.cached) {
            self.online = report.online.or(Some(true));
            self.waiting_since = None;
        }
        let announced = !message.retain && report.online == Some(true);
        let returned = !self.is_away(now) && (was_away || announced || report.restarted);
        let power = self.combiner.update(now, &report);
        self.meters |= power.is_some();
        Some(News { report, power, returned })
    }

    /// Adds what the connection says to what the device says.
    fn decode_carried(&mut self, now: Instant, message: &Message, body: &Value) -> Option<Report> {
        let Some(connection) = &mut self.connection else { return self.decode(now, message, body) };
        if message.topic == connection.status_topic {
            let report = connection.hear_status(body)?;
            self.online.take_if(|online| !*online || connection.is_down);
            self.waiting_since = None;
            return Some(report);
        }
        let failure = connection.hear_failure(now, message, body);
        let said = self.decode(now, message, body);
        self.device = self.configured.clone();
        self.dialect.adjust(&mut self.device);
        let Some(mut report) = said else {
            let (report, is_silence) = failure?;
            if is_silence {
                self.await_answer(now);
            }
            return Some(report);
        };
        let connection = self.connection.as_mut()?;
        // A relay repeats its commands anyway.
        report.restarted |= report.alive && connection.hear_life(now) && self.role == Role::Setpoint;
        connection.trouble = report.fault.take().or(connection.trouble.take());
        Some(report)
    }

    fn decode(&mut self, now: Instant, message: &Message, body: &Value) -> Option<Report> {
        if self.device.keys.availability_topic() == Some(message.topic.as_str()) {
            return Some(Report::availability(payload::online(body.get("state").unwrap_or(body))));
        }
        let mut report = self.dialect.decode(now, message, body);
        if let Some(report) = report.as_mut().filter(|_| !self.device.keys.reads_total()) {
            report.total = Default::default();
        }
        for part in &mut self.parts {
            let Some(watts) = part.dialect.decode(now, message, body).and_then(|said| said.total.import) else {
                continue;
            };
            let report = report.get_or_insert_with(Report::alive);
            let flows = part.phase.map_or(&mut report.total, |phase| &mut report.phases[phase]);
            *(if part.export { &mut flows.export } else { &mut flows.import }) = Some(watts);
        }
        report.iter_mut().for_each(|report| report.drop_power_beyond(self.most_power));
        if let Some(report) = report.as_mut().filter(|_| self.reads_bare_currents()) {
            self.has_exported |=
                report.total.export > Some(0.0) || report.total.import.is_some_and(|watts| watts < 0.0);
            report.unsigned_phases = self.has_exported;
        }
        report.iter_mut().for_each(|report| report.on = report.on.map(|on| on != self.device.invert));
        if let Some(report) = report.as_mut().filter(|_| self.role == Role::Sensor) {
            if let Some(only) = self.device.quantity {
                report.values.retain(|(quantity, _)| only.as_reported() == *quantity);
                report.values.iter_mut().for_each(|(quantity, _)| *quantity = only);
            }
            let flags = report.values.iter_mut().filter(|(quantity, _)| Quantity::is_yes_or_no(*quantity));
            flags.filter(|_| self.device.invert).for_each(|(_, flag)| *flag = 1.0 - *flag);
        }
        report
    }

    fn reads_bare_currents(&self) -> bool {
        let mut currents = self.parts.iter().filter(|part| part.is_current).peekable();
        currents.peek().is_some() && currents.all(|part| !part.export)
    }

    /// The questions that are due to a device that says nothing unasked.
    pub fn refresh(&mut self, now: Instant) -> Vec<Message> {
        let Some(period) = self.dialect.refresh_period() else { return Vec::new() };
        if self.refreshed_at.is_some_and(|at| now < at + period) {
            return Vec::new();
        }
        self.refreshed_at = Some(now);
        self.dialect.refresh(now)
    }

    pub fn next_deadline(&self, now: Instant) -> Option<Instant> {
        let refresh_at = self.refreshed_at.zip(self.dialect.refresh_period()).map(|(at, period)| at + period);
        first_after(now, [refresh_at, self.connection.as_ref().and(self.silent_from())])
    }

    /// Notes that something was sent which the device answers.
    pub fn await_answer(&mut self, now: Instant) {
        self.waiting_since.get_or_insert(now);
    }

    /// Our own connection is new, so what went unanswered may never have been sent.
    pub fn forgive(&mut self) {
        self.waiting_since = None;
    }

    pub fn silent_from(&self) -> Option<Instant> {
        self.waiting_since.map(|since| since + PATIENCE)
    }

    pub fn said_offline(&self) -> bool {
        self.online == Some(false) || self.connection.as_ref().is_some_and(|connection| connection.is_down)
    }

    pub fn is_away(&self, now: Instant) -> bool {
        self.said_offline() || self.silent_from().is_some_and(|from| from <= now)
    }

    pub fn online(&self, now: Instant) -> Option<bool> {
        if self.is_away(now) { Some(false) } else { self.online }
    }

    pub fn raise_alarms(&self, now: Instant, alarms: &mut Alarms) {
        let (kind, part) = match self.role {
            Role::Switch => (AlarmKind::SwitchUnreachable, Hardware::Switch),
            Role::Setpoint => (AlarmKind::SetpointUnreachable, Hardware::Setpoint),
            Role::Meter => (AlarmKind::MeterUnreachable, Hardware::Meter),
            // Battery sensors are offline whenever they sleep. The agent judges the age of their readings.
            Role::Sensor => return,
        };
        let text = || {
            let (place, advice) =
                (format!("{:?}", self.device.keys.place()), self.trouble().unwrap_or(Advice::CheckTopic));
            if self.said_offline() {
                DeviceAlert::Offline { part, place, advice }
            } else {
                DeviceAlert::Unanswering { part, place, advice }
            }
        };
        if !alarms.raise_while(kind, self.is_away(now), text) && self.connection.is_some() {
            alarms.restate(kind, text);
        }
    }

    /// The last failure on its connection.
    pub fn fault(&self) -> Option<&str> {
        self.connection.as_ref()?.trouble.as_deref()
    }

    /// What its connection has to say about its absence. `None` on MQTT.
    pub fn trouble(&self) -> Option<Advice> {
        let Connection { name, trouble, .. } = self.connection.as_ref()?;
        let advice = trouble.clone().map_or(Advice::CheckDevice, |words| Advice::Quoted { words });
        Some(Advice::Connection { name: name.clone(), advice: Box::new(advice) })
    }
}

/// The word of the first link that has one. A device that cannot be asked may keep silent for good, so beside it a
/// sleeping sensor, or for a switch an absent meter, must not make the whole load unreachable.
pub(crate) fn online(links: &[DeviceLink], now: Instant) -> Option<bool> {
    let first = links.first()?;
    let speaks_for_it = |link: &&DeviceLink| match first.role {
        Role::Switch => link.role == Role::Switch || first.dialect.answers(),
        Role::Setpoint | Role::Meter => link.role != Role::Sensor,
        Role::Sensor => true,
    };
    links.iter().filter(speaks_for_it).find_map(|link| link.online(now))
}

/// All that these links listen to, less any filter that another covers.
pub(crate) fn subscriptions<'a>(links: impl IntoIterator<Item = &'a DeviceLink>) -> Vec<String> {
    let mut all: Vec<&String> = links.into_iter().flat_map(|link| &link.filters).collect();
    all.sort();
    all.dedup();
    let covered = |filter: &String| all.iter().any(|&wider| wider != filter && matches(wider, filter));
    all.iter().filter(|filter| !covered(filter)).map(|&filter| filter.clone()).collect()
}

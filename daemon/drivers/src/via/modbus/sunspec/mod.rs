//! SunSpec meters, inverters and batteries, which say themselves where their registers are.

mod chain;
mod device;
mod models;

use std::time::Duration;

use mahas_protocol::device::Flow;
use mahas_protocol::via::{Failure, Heard, Reply, Route};
use mahas_protocol::{Instant, Invalid, Message};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use self::chain::{Chain, HEADER, Model};
use self::device::{Contents, Order, Plan};
use super::register::Table;
use super::request::{self, Read, Registers, Write, WriteFunction};
use super::{USUAL_UNIT_ID, check_poll, poll_period, taken, unusable};
use crate::device::{Device, Keys, Role, Unit};
use crate::dialect::{Dialect, Setup};
use crate::report::Report;

pub(super) const NAME: &str = "sunspec";
/// A device that is starting may not list all its models yet.
const LOOK_AGAIN: Duration = Duration::from_secs(30);
/// One read that differs from the command may have begun before it.
const READS_TO_DISAGREE: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "SunSpecPart")]
enum Part {
    Meter,
    Inverter,
    Storage,
}

/// # SunSpec over Modbus
///
/// Models are found from register 40000, 50000 or 0. A set-point also gives power, sets the revert timer to
/// `deadman_s`, and is handed back at a stop. A hybrid inverter's limit also caps its battery.
///
/// | For | Reads | Steers by |
/// |---|---|---|
/// | The grid, or a load | 201-204, 211-214 | |
/// | A generator | 101-103, 111-113, 701 | `WMaxLimPct` of 123 or 704 |
/// | A battery | 124, 160, 713, 802 | Both rates of 124, or `WSet` of 704 |
#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "SunSpecDevice")]
pub(super) struct Settings {
    /// `sunspec`.
    dialect: String,
    /// Default: 1.
    unit_id: Option<u8>,
    /// By default, the one that the agent's kind calls for.
    part: Option<Part>,
    /// As for a profile.
    poll_s: Option<f64>,
}

impl Keys for Settings {
    fn dialect(&self) -> &'static str {
        NAME
    }

    fn place(&self) -> String {
        format!("{}, unit {}", self.dialect, self.unit_id.unwrap_or(USUAL_UNIT_ID))
    }

    fn check(&self, device: &Device, role: Role) -> Result<(), Invalid> {
        check_poll(self.poll_s)?;
        role.check_keys(&[("part", self.part.is_some(), &[Role::Meter]), ("invert", device.invert, &[Role::Meter])])?;
        let is_own = device.unit.is_none() || device.unit == self.usual_unit(role);
        Invalid::unless(is_own, "unit", "a SunSpec device knows its own units")
    }

    fn open(&self, setup: Setup<()>) -> Box<dyn Dialect> {
        let usual_part = match (setup.role, setup.equipment.map(|equipment| equipment.flow)) {
            (Role::Sensor, _) | (_, Some(Flow::Storage)) => Part::Storage,
            (_, Some(Flow::Generator)) => Part::Inverter,
            (_, Some(Flow::Load) | None) => Part::Meter,
        };
        Box::new(SunSpec {
            route: setup.route(setup.address()),
            unit_id: self.unit_id.unwrap_or(USUAL_UNIT_ID),
            part: self.part.unwrap_or(usual_part),
            role: setup.role,
            period: poll_period(&setup, self.poll_s),
            rating: setup.equipment.map_or(f64::INFINITY, |equipment| equipment.rating.as_f64()),
            deadman: setup.deadman,
            chain: Chain::UNKNOWN,
            walked_at: Instant::START,
            contents: None,
            order: None,
            is_unsent: false,
            has_steered: false,
            disagreements: 0,
            charged_from_grid: None,
            has_warned: false,
            outbox: Vec::new(),
        })
    }

    fn roles(&self) -> &'static [Role] {
        &[Role::Setpoint, Role::Sensor, Role::Meter]
    }

    fn usual_unit(&self, role: Role) -> Option<Unit> {
        (role == Role::Setpoint).then_some(Unit::W)
    }

    fn always_meters(&self) -> bool {
        true
    }

    fn has_timer(&self) -> bool {
        true
    }

    fn has_part_per_flow(&self) -> bool {
        true
    }
}

struct SunSpec {
    route: Route,
    unit_id: u8,
    part: Part,
    role: Role,
    period: Duration,
    rating: f64,
    deadman: Duration,
    chain: Chain,
    walked_at: Instant,
    /// `None` after any absence: its models may have moved, so nothing is written until they have been seen again.
    contents: Option<Contents>,
    order: Option<Order>,
    is_unsent: bool,
    has_steered: bool,
    disagreements: u8,
    /// The battery's own setting, from before the first order.
    charged_from_grid: Option<f64>,
    has_warned: bool,
    outbox: Vec<Message>,
}

impl SunSpec {
    /// Each with its header, which shows whether it is still in its place.
    fn reads(&self) -> Vec<(Model, Read)> {
        let Chain::Whole(models) = &self.chain else { return Vec::new() };
        let read = |(model, length): (Model, u16)| {
            (
                model,
                Read { unit_id: self.unit_id, table: Table::Holding, register: model.address, count: HEADER + length },
            )
        };
        device::needed(models, self.part, self.role).into_iter().map(read).collect()
    }

    fn question(&self) -> Option<Value> {
        let reads = match self.chain.next_read(self.unit_id) {
            Some(header) => vec![header],
            None => self.reads().into_iter().map(|(_, read)| read).collect(),
        };
        (!reads.is_empty()).then(|| request::reading(&reads))
    }

    fn ask(&self) -> Option<Message> {
        self.question().map(|question| self.route.ask(&question))
    }

    fn walk(&mut self, now: Instant, registers: &Registers) -> Report {
        self.chain.advance(self.unit_id, registers);
        self.walked_at = now;
        let next = self.ask();
        let report = match &self.chain {
            Chain::Whole(models) if models.is_empty() => unusable("it has no SunSpec marker; check its unit_id".into()),
            Chain::Whole(models) if next.is_none() => {
                let ids: Vec<u16> = models.iter().map(|model| model.id).collect();
                unusable(format!("none of its models is for a {:?}: {ids:?}", self.part).to_lowercase())
            }
            _ => Report::default(),
        };
        self.outbox.extend(next);
        report
    }

    fn read(&mut self, registers: &Registers) -> Report {
        let (mut contents, mut has_moved) = (Contents::default(), false);
        for (model, read) in self.reads() {
            match registers.get(read) {
                Some(words) if words[..2] == [model.id, model.length] => {
                    contents.0.insert(model.id, words[HEADER.into()..].to_vec());
                }
                Some(_) => has_moved = true,
                None => {}
            }
        }
        if has_moved || contents.0.is_empty() {
            (self.chain, self.contents) = (Chain::UNKNOWN, None);
            return registers.refusal.clone().filter(|_| !has_moved).map(unusable).unwrap_or_default();
        }
        let mut report = Report::alive();
        contents.report(self.part, &mut report);
        self.contents = Some(contents);
        self.compare(&mut report);
        if self.is_unsent {
            let command = self.command();
            self.outbox.extend(command);
        }
        report
    }

    fn plan(&self) -> Option<Plan> {
        self.contents.as_ref()?.plan(self.part, self.order?, self.deadman, self.charged_from_grid)
    }

    /// Whether the registers hold the order.
    fn compare(&mut self, report: &mut Report) {
        let Some((order, contents)) = self.order.zip(self.contents.as_ref()) else { return };
        let Some(plan) = self.plan() else {
            // An inverter without a limit is as free as it is told to be.
            let is_free = order == Order::Release;
            report.verdict =
                Some(if is_free { Ok(()) } else { Err("it lacks the SunSpec points to be steered".into()) });
            return;
        };
        if !contents.holds(&plan.points) {
            self.disagreements = self.disagreements.saturating_add(1);
            report.setpoint = (self.disagreements >= READS_TO_DISAGREE).then_some(f64::INFINITY);
            return;
        }
        self.disagreements = 0;
        report.setpoint = Some(if let Order::Watts(watts) = order { watts } else { self.rating });
        let is_timed = plan.timer.is_some_and(|timer| contents.holds(&[timer]));
        let is_untimed = matches!(order, Order::Watts(_)) && !is_timed && !self.is_unsent;
        if is_untimed && !std::mem::replace(&mut self.has_warned, true) {
            let Route { connection, address } = &self.route;
            log::warn!("{address} on {connection} takes no revert timer, so its set-point holds if the gateway dies");
        }
    }

    fn command(&mut self) -> Option<Message> {
        let (contents, Chain::Whole(models)) = (self.contents.as_ref()?, &self.chain) else { return None };
        self.is_unsent = false;
        let Plan { timer, settings, points } = self.plan()?;
        if self.order != Some(Order::Release) {
            self.has_steered = true;
            self.charged_from_grid = self.charged_from_grid.or(contents.charges_from_grid());
        } else if !self.has_steered && contents.holds(&points) {
            return None;
        }
        let optional = timer.into_iter().chain(settings).filter(|one| !contents.holds(std::slice::from_ref(one)));
        let changes = optional.map(|change| (change, true)).chain(points.into_iter().map(|change| (change, false)));
        let writes = changes.map(|(change, optional)| {
            let model = models.iter().find(|model| model.id == change.id)?;
            let register = model.address + HEADER + change.offset;
            Some(Write {
                unit_id: self.unit_id,
                function: WriteFunction::Registers,
                register,
                words: change.words,
                optional,
            })
        });
        Some(self.route.command(&request::writing(&writes.collect::<Option<Vec<_>>>()?)))
    }

    fn tell(&mut self, order: Order) -> Vec<Message> {
        if self.order.replace(order) != Some(order) {
            self.disagreements = 0;
        }
        self.is_unsent = true;
        self.command().or_else(|| self.ask()).into_iter().collect()
    }
}

impl Dialect for SunSpec {
    fn subscriptions(&self) -> Vec<String> {
        self.route.filters()
    }

    fn decode(&mut self, now: Instant, message: &Message, body: &Value) -> Option<Report> {
        let Heard::Reply(Reply { request, is_command, outcome }) = self.route.heard(message, body)? else {
            return None;
        };
        if let Err(Failure::Unreachable(_)) = outcome {
            self.contents = None;
        }
        let answer = outcome.ok()?;
        if is_command {
            self.outbox.extend(self.ask());
            return Some(taken());
        }
        if self.question().as_ref() != Some(&request) {
            return None;
        }
        let registers = Registers::new(&request, &answer);
        Some(if matches!(self.chain, Chain::Whole(_)) { self.read(&registers) } else { self.walk(now, &registers) })
    }

    fn greet(&mut self) -> Vec<Message> {
        self.contents = None;
        self.ask().into_iter().collect()
    }

    fn follow_ups(&mut self) -> Vec<Message> {
        std::mem::take(&mut self.outbox)
    }

    fn refresh_period(&self) -> Option<Duration> {
        Some(self.period)
    }

    fn refresh(&mut self, now: Instant) -> Vec<Message> {
        let cannot_steer =
            matches!(self.order, Some(Order::Watts(_))) && self.contents.is_some() && self.plan().is_none();
        if (cannot_steer || self.question().is_none()) && now - self.walked_at >= LOOK_AGAIN {
            (self.chain, self.contents) = (Chain::UNKNOWN, None);
        }
        self.ask().into_iter().collect()
    }

    fn set(&mut self, watts: f64) -> Vec<Message> {
        if self.part == Part::Inverter && watts >= self.rating {
            return self.release();
        }
        self.tell(Order::Watts(watts))
    }

    fn keep_alive(&self) -> Option<Duration> {
        matches!(self.order, Some(Order::Watts(_))).then_some(self.deadman / 3)
    }

    fn can_release(&self) -> bool {
        true
    }

    fn release(&mut self) -> Vec<Message> {
        self.tell(Order::Release)
    }
}

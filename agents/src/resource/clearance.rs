//! Finds room under every limit for a switch that the owner tests, and has the budget hold it until the node stops.

use std::collections::BTreeMap;
use std::time::Duration;

use mahas_protocol::device::{DeviceState, Flow};
use mahas_protocol::emergency::{Decision, PowerOption, Proposal, Proposition};
use mahas_protocol::status::{CircuitLoad, Status};
use mahas_protocol::{AgentId, Context, Instant, Mechanism, Memory, Message, Node, Now, Satisfaction, Topic, Watts};

use super::budget::{MAIN, Share};
use super::limits::Limits;
use crate::{AgentSettings, House};

pub(super) const ID: &str = "test_click";
/// For the retained states to arrive, and for one negotiation.
const PATIENCE: Duration = Duration::from_secs(4);
/// What plugs, sockets and relays for the wall are made for.
const SOCKET_AMPS: f64 = 16.0;

/// What is behind a switch that is to be tested.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TestedLoad {
    /// The equipment of a configured agent.
    Agent(AgentId),
    /// Something on any phase and circuit, which draws this at most.
    Rated(Watts),
    /// The same, with all that a socket gives.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoRoom {
    /// A limit has too little left.
    Full,
    /// What the house draws is not known.
    Unmeasured,
}

type Report = Box<dyn FnOnce(Result<(), NoRoom>) + Send>;

pub struct Clearance {
    id: AgentId,
    house: House,
    limits: Limits,
    /// The budget then holds loads that were never switched, so it is not asked, and only readings count.
    is_watching: bool,
    /// The agent whose switch it is.
    owner: Option<AgentId>,
    watts: Watts,
    grid: Option<Status>,
    devices: BTreeMap<AgentId, DeviceState>,
    has_offered: bool,
    give_up: Instant,
    report: Option<Report>,
}

impl Clearance {
    pub fn new(house: &House, load: &TestedLoad, is_watching: bool, report: Report) -> Self {
        let owner = house.agents.iter().find(|agent| matches!(load, TestedLoad::Agent(id) if *id == agent.id));
        let watts = match (load, owner) {
            (TestedLoad::Rated(watts), _) => *watts,
            (_, Some(agent)) => agent.kind.equipment().rating,
            (_, None) => Watts::from_f64(SOCKET_AMPS * house.grid.volts),
        };
        Self {
            id: ID.parse().expect("it is a plain word"),
            house: house.clone(),
            limits: Limits::new(house),
            is_watching,
            owner: owner.map(|agent| agent.id.clone()),
            watts,
            grid: None,
            devices: BTreeMap::new(),
            has_offered: false,
            give_up: Instant::START,
            report: Some(report),
        }
    }

    /// Whether it fits beside what is drawn. A load that is granted more than it draws may still have to yield.
    fn fits(&self, now: Now) -> Result<(), NoRoom> {
        let grid = self.grid.as_ref().ok_or(NoRoom::Unmeasured)?;
        let supply = grid.supply.as_ref().filter(|supply| supply.balance.is_some() || !self.house.metered);
        let supply = supply.ok_or(NoRoom::Unmeasured)?;
        let whole = CircuitLoad { power_w: grid.power_w, base_w: self.house.grid.base_w, limit_w: supply.limit_w };
        // The status may be from just before an edit of the configuration.
        let configured = self.limits.at(now.wall, [].into_iter());
        for (index, limit) in self.limits.list().iter().enumerate() {
            let shown = if index == MAIN { Some(&whole) } else { supply.circuits.get(&limit.name) };
            let shown = shown.ok_or(NoRoom::Unmeasured)?;
            let load = if self.is_watching { self.watched_load(index, shown)? } else { shown.power_w };
            let share = self.owner.as_ref().map_or(Share::Whole, |id| self.limits.shares(id)[index]);
            if share != Share::None && load + share.of(self.watts) > shown.limit_w.min(configured[index]) {
                return Err(NoRoom::Full);
            }
        }
        Ok(())
    }

    fn watched_load(&self, limit: usize, shown: &CircuitLoad) -> Result<Watts, NoRoom> {
        let phase = self.limits.phase_of(limit);
        if self.house.metered && (limit == MAIN || phase.is_some()) {
            let meter = self.devices.get(&AgentId::grid()).ok_or(NoRoom::Unmeasured)?;
            let reading = phase.zip(meter.phase_w).map(|(phase, watts)| watts[phase]).or(meter.power_w);
            // The status is higher for a phase that has gone silent.
            return Ok(reading.ok_or(NoRoom::Unmeasured)?.max(shown.power_w));
        }
        let others = self.house.agents.iter().filter(|agent| Some(&agent.id) != self.owner.as_ref());
        Ok(shown.base_w + others.map(|agent| self.limits.shares(&agent.id)[limit].of(self.left_alone(agent))).sum())
    }

    /// What equipment may draw that nobody steers. Behind a closed relay, its thermostat can start it at any moment.
    fn left_alone(&self, agent: &AgentSettings) -> Watts {
        let equipment = agent.kind.equipment();
        match self.devices.get(&agent.id).filter(|state| state.online != Some(false)) {
            _ if equipment.flow == Flow::Generator => Watts::ZERO,
            Some(DeviceState { on: Some(false), .. }) => Watts::ZERO,
            Some(DeviceState { on: None, power_w: Some(watts), .. }) => Watts::ZERO.max(*watts),
            _ => equipment.rating,
        }
    }

    /// A standing offer, which without options is withdrawn.
    fn offer(&self, options: Vec<PowerOption>) -> Message {
        let proposal = Proposal { options, must_run: true, ..Proposal::default() };
        Message::json(Topic::Proposition(Mechanism::Emergency, self.id.clone()), &Proposition::Propose(proposal))
    }

    fn end(&mut self, outcome: Result<(), NoRoom>) {
        self.report.take().into_iter().for_each(|report| report(outcome));
    }
}

impl Node for Clearance {
    fn name(&self) -> String {
        "clearance".into()
    }

    fn subscriptions(&self) -> Vec<String> {
        let decision = Topic::Decision(Mechanism::Emergency, self.id.clone());
        let other = if self.is_watching { Topic::DEVICE_STATES.into() } else { decision.into() };
        vec![Topic::Status(AgentId::grid()).into(), other]
    }

    fn will(&self) -> Option<Message> {
        (!self.is_watching).then(|| self.offer(Vec::new()))
    }

    fn recall(&mut self, now: Now, _: &Memory) {
        self.give_up = now.steady + PATIENCE;
    }

    fn on_connect(&mut self, _: &mut Context) {}

    fn on_message(&mut self, cx: &mut Context, message: &Message) {
        match Topic::parse(&message.topic) {
            _ if self.report.is_none() => return,
            Some(Topic::Status(_)) => self.grid = message.parse().ok(),
            Some(Topic::DeviceState(id)) => drop(self.devices.insert(id, message.parse().unwrap_or_default())),
            _ => {
                let is_granted =
                    matches!(message.parse(), Ok(Decision::Accept { power_w, .. }) if power_w == self.watts);
                if is_granted && self.has_offered && !message.retain {
                    self.end(Ok(()));
                }
                return;
            }
        }
        if self.has_offered || self.fits(cx.now).is_err() {
            return;
        }
        if self.is_watching {
            return self.end(Ok(()));
        }
        self.has_offered = true;
        cx.send(self.offer(vec![PowerOption::new(self.watts, Satisfaction::FULL)]));
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.report.as_ref().map(|_| self.give_up)
    }

    fn on_deadline(&mut self, cx: &mut Context) {
        self.end(self.fits(cx.now).and(Err(NoRoom::Full)));
    }
}

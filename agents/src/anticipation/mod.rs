//! The anticipation mechanism. It negotiates as `grid` but is a node of its own, so it never delays an emergency.

mod base_load;
mod deadlines;
mod foresight;
mod outcome;
mod packing;
mod peak;
mod problem;
mod slots;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use mahas_planner::{Problem, Solution, SolverFailure};
use mahas_protocol::anticipation::{Decision, Demand, Plan, Proposal, Proposition, Request, Slot};
use mahas_protocol::forecast::Feed;
use mahas_protocol::status::{Presence, Status, Supply};
use mahas_protocol::{
    AgentId, AlarmKind, Alarms, BadMessage, Context, Home, Instant, JobResult, Mechanism, Memory, Message, Node, Now,
    Phrased, Satisfaction, Topic, Watts,
};

use self::base_load::BaseLoads;
use self::slots::Forecasts;
use crate::phrases::{Alert, Refusal};
use crate::questions::Questions;
use crate::rate::Rate;
use crate::resource::limits::Limits;
use crate::settings::SMALL_HOUSE;
use crate::{GridSettings, House, NegotiationSettings};

const KIND: &str = "planner";
/// Changes come in flurries, and one plan serves them all.
const GATHERING: Duration = Duration::from_secs(1);
/// While agents keep arriving, as at the start of a large house, the plan waits up to this long for the last of them.
const LONGEST_GATHERING: Duration = Duration::from_secs(8);
/// Each plan is work for every agent, and any of them may ask for one. So in a large house plans are at least this far
/// apart for each agent, which keeps that work from growing with the square of their number.
const PAUSE_PER_AGENT: Duration = Duration::from_millis(30);
/// Agents share the processor, so each one more may delay the last answer by this much.
const ANSWER_PER_AGENT: Duration = Duration::from_millis(5);
/// A proposal takes more work than an emergency offer, and there is no hurry.
const ANSWER_FACTOR: u32 = 4;
const SLOWEST_SOLVE: Duration = Duration::from_secs(120);
/// However many ask for a plan, one is made at most this often after a burst.
const PLAN_EVERY: Duration = Duration::from_secs(10);
const PLAN_BURST: u32 = 10;
/// A crash loses one bin of the learned base load at most.
const SAVE_HOUSE_EVERY: Duration = Duration::from_mins(30);
/// There can be many, and the disk is to be spared.
const SAVE_CIRCUITS_EVERY: Duration = Duration::from_hours(6);

type Solved = (Problem, Result<Solution, SolverFailure>);

struct Round {
    negotiation: u64,
    round: u32,
    slots: Vec<Slot>,
    proposals: BTreeMap<AgentId, Proposal>,
}

enum Phase {
    Idle,
    Asking {
        round: Round,
        awaited: BTreeSet<AgentId>,
        deadline: Instant,
    },
    /// A job cannot be stopped, so no other is started before it returns.
    Solving {
        round: Round,
        overdue: Option<Instant>,
    },
}

fn is_complete(proposal: &Proposal) -> bool {
    proposal.complete || proposal.must_run || proposal.options.is_empty()
}

pub struct Planner {
    home: Home,
    rules: NegotiationSettings,
    grid: GridSettings,
    limits: Limits,
    present: BTreeMap<AgentId, Presence>,
    forecasts: Forecasts,
    base_loads: BaseLoads,
    grid_status: Status,
    phase: Phase,
    last_negotiation: u64,
    next_plan: Instant,
    rate: Rate,
    /// The first arrival that no plan has seen, and until when more are waited for.
    arrivals: Option<(Instant, Instant)>,
    rested: Instant,
    saving_rate: Rate,
    circuit_saving_rate: Rate,
    /// Without its agents.
    plan: Option<Plan>,
    /// By agent and offer, the power in it that was chosen and so is worth keeping. The others' was only expected.
    chosen: BTreeMap<AgentId, Vec<Vec<Watts>>>,
    questions: Questions,
    alarms: Alarms,
}

impl Planner {
    pub fn new(house: &House) -> Self {
        let limits = Limits::new(house);
        let circuits = limits.list().iter().skip(1).map(|limit| limit.name.clone());
        Self {
            base_loads: BaseLoads::new(house.home.timezone.clone(), circuits),
            home: house.home.clone(),
            rules: house.negotiation.clone(),
            grid: house.grid.clone(),
            limits,
            present: BTreeMap::new(),
            forecasts: Forecasts::default(),
            grid_status: Status::default(),
            phase: Phase::Idle,
            last_negotiation: 0,
            next_plan: Instant::START,
            rate: Rate::new(
                Duration::from_secs_f64(house.negotiation.anticipation_period_s.min(PLAN_EVERY.as_secs_f64())),
                PLAN_BURST,
            ),
            saving_rate: Rate::new(SAVE_HOUSE_EVERY, 1),
            circuit_saving_rate: Rate::new(SAVE_CIRCUITS_EVERY, 1),
            arrivals: None,
            rested: Instant::START,
            plan: None,
            chosen: BTreeMap::new(),
            questions: Questions::default(),
            alarms: Alarms::new(AgentId::planner()),
        }
    }

    fn plan_soon(&mut self, now: Instant) {
        self.next_plan = self.next_plan.min((now + GATHERING).max(self.rate.allowed_from()).max(self.rested));
    }

    fn agents_beyond_small(&self) -> u32 {
        self.present.len().saturating_sub(SMALL_HOUSE) as u32
    }

    fn handle(&mut self, cx: &mut Context, message: &Message) -> Result<(), BadMessage> {
        let now = cx.now;
        match Topic::parse(&message.topic) {
            // The other half of the resource agent reports bad presences.
            Some(Topic::Presence(id)) => self.on_presence(now.steady, id, Presence::read(message).ok()),
            Some(Topic::Status(_)) => self.on_grid_status(now, message.parse().ok()),
            Some(Topic::Forecast(feed)) if !message.payload.is_empty() => {
                match feed {
                    Feed::Tariff => self.forecasts.tariff = message.parse()?,
                    Feed::Weather => self.forecasts.weather = message.parse()?,
                    Feed::Solar => self.forecasts.solar = message.parse()?,
                }
                self.plan_soon(now.steady);
            }
            _ if message.retain => {}
            Some(Topic::Demand(_, id)) if id == AgentId::grid() => _ = message.parse::<Demand>()?,
            Some(Topic::Demand(..)) => {
                BadMessage::unless(message.parse::<Demand>()? == Demand::Help, "only grid sends requests")?;
                self.plan_soon(now.steady);
            }
            Some(Topic::Proposition(_, id)) => {
                let Proposition::Propose(proposal) = message.parse()?;
                self.on_proposal(cx, id, proposal)?;
            }
            None if message.topic.starts_with("mahas/anticipation/") => return Err("the id is not a valid one".into()),
            _ => {}
        }
        Ok(())
    }

    fn on_presence(&mut self, now: Instant, id: AgentId, presence: Option<Presence>) {
        let Some(presence) = presence.filter(|_| !id.is_reserved()) else { return };
        let outside = self.present.keys().filter(|id| !self.limits.is_configured(id));
        let room = self.limits.is_configured(&id)
            || self.present.contains_key(&id)
            || outside.count() < self.rules.max_outside_agents;
        let changed = if presence.takes_part_in(Mechanism::Anticipation) && room {
            if self.present.insert(id, presence).is_none() && self.agents_beyond_small() > 0 {
                let first = self.arrivals.map_or(now, |(first, _)| first);
                self.arrivals = Some((first, (now + GATHERING).min(first + LONGEST_GATHERING)));
            }
            true
        } else {
            self.present.remove(&id).is_some()
        };
        if changed {
            self.plan_soon(now);
        }
    }

    fn observe_base_loads(&mut self, now: Now, supply: Option<&Supply>) {
        self.base_loads.observe(now, supply);
        self.next_plan = self.base_loads.believed_at().map_or(self.next_plan, |at| self.next_plan.min(at));
    }

    fn on_grid_status(&mut self, now: Now, status: Option<Status>) {
        let Some(status) = status else { return };
        self.observe_base_loads(now, status.supply.as_ref());
        let paid = |status: &Status| status.supply.as_ref().and_then(|supply| supply.paid_peak_w);
        let clock_jumped = self.plan.as_ref().is_some_and(|plan| {
            now.wall < plan.slots[0].start
                || now.age_of(plan.made).as_secs_f64() > 2.0 * self.rules.anticipation_period_s + 60.0
        });
        let idle = matches!(self.phase, Phase::Idle) && self.alarms.list().is_empty();
        if status.overrides != self.grid_status.overrides
            || paid(&status) != paid(&self.grid_status)
            || clock_jumped && idle
        {
            self.plan_soon(now.steady);
        }
        self.grid_status = status;
    }

    fn on_proposal(&mut self, cx: &mut Context, id: AgentId, mut proposal: Proposal) -> Result<(), BadMessage> {
        let Phase::Asking { round, awaited, deadline } = &mut self.phase else { return Ok(()) };
        if proposal.negotiation != round.negotiation || proposal.round.is_some_and(|number| number != round.round) {
            return Ok(());
        }
        BadMessage::unless(self.present.contains_key(&id), "announce a presence before proposing")?;
        proposal.check(round.slots.len())?;
        let allowed = self.limits.is_configured(&id) || !proposal.supplies();
        BadMessage::unless(allowed, "an agent outside the configuration cannot offer negative power")?;
        // As in an emergency, an outside agent's programme still yields to the limits.
        if proposal.must_run && !self.limits.is_configured(&id) {
            proposal.options.truncate(1);
            (proposal.must_run, proposal.complete) = (false, true);
        }
        if awaited.remove(&id) && awaited.is_empty() {
            *deadline = cx.now.steady;
        }
        round.proposals.insert(id, proposal);
        Ok(())
    }

    fn open(&mut self, cx: &mut Context) {
        let now = cx.now;
        self.rate.record(now.steady);
        // On round times, so that a plan starts with a whole slot.
        let period = (self.rules.anticipation_period_s * 1000.0) as i64;
        self.next_plan =
            now.steady + Duration::from_millis((period - now.wall.as_millisecond().rem_euclid(period)) as u64);
        (self.arrivals, self.rested) = (None, now.steady + PAUSE_PER_AGENT * self.agents_beyond_small());
        // Counts the time since the last change, which a steady house does not announce.
        self.observe_base_loads(now, self.grid_status.supply.clone().as_ref());
        if self.saving_rate.admit(now.steady) {
            self.base_loads.save_house(cx);
        }
        if self.circuit_saving_rate.admit(now.steady) {
            self.base_loads.save_circuits(cx);
        }
        self.last_negotiation += 1;
        let slots = self.forecasts.slots(now.wall, self.home.usual_price());
        if !slots.is_empty() {
            let round = Round { negotiation: self.last_negotiation, round: 1, slots, proposals: BTreeMap::new() };
            self.ask(cx, round, self.present.keys().cloned().collect());
        }
    }

    fn ask(&mut self, cx: &mut Context, round: Round, awaited: BTreeSet<AgentId>) {
        let satisfaction = Satisfaction::new(self.rules.attempted(round.round));
        let request =
            Request { negotiation: round.negotiation, round: round.round, satisfaction, slots: round.slots.clone() };
        cx.publish(Topic::Demand(Mechanism::Anticipation, AgentId::grid()), &Demand::Request(request));
        let patience = self.rules.answer_time() * ANSWER_FACTOR + ANSWER_PER_AGENT * self.agents_beyond_small();
        let wait = if awaited.is_empty() { Duration::ZERO } else { patience };
        self.phase = Phase::Asking { round, awaited, deadline: cx.now.steady + wait };
    }

    fn refuse(cx: &mut Context, round: &mut Round, id: AgentId, why: Refusal) {
        round.proposals.remove(&id);
        let refusal = Decision::Refuse { negotiation: round.negotiation, reason: why.to_string() };
        cx.publish(Topic::Decision(Mechanism::Anticipation, id), &Phrased::new(refusal, [why]));
    }

    fn solve(&mut self, cx: &mut Context, round: Round) {
        let problem = self.problem(&round);
        cx.spawn(move || -> Solved {
            let solution = mahas_planner::plan(&problem);
            (problem, solution)
        });
        self.phase = Phase::Solving { round, overdue: Some(cx.now.steady + SLOWEST_SOLVE) };
    }

    /// One stranger's odd numbers must not cost the house its plan.
    fn on_failure(&mut self, cx: &mut Context, mut round: Round, failure: &str) {
        let outside: Vec<AgentId> =
            round.proposals.keys().filter(|id| !self.limits.is_configured(id)).cloned().collect();
        if outside.is_empty() {
            self.alarms.raise_while(AlarmKind::NoPlan, true, || Alert::NoPlan { failure: failure.to_owned() });
            return;
        }
        for id in outside {
            Self::refuse(cx, &mut round, id, Refusal::NoPlanWithOutsiders);
        }
        self.solve(cx, round);
    }
}

impl Node for Planner {
    fn name(&self) -> String {
        "agent/planner".into()
    }

    fn subscriptions(&self) -> Vec<String> {
        vec![
            Topic::PRESENCES.into(),
            Topic::FORECASTS.into(),
            Topic::Status(AgentId::grid()).into(),
            Mechanism::Anticipation.demands(),
            Mechanism::Anticipation.propositions(),
        ]
    }

    fn will(&self) -> Option<Message> {
        Some(Presence::will(&AgentId::planner(), KIND))
    }

    fn recall(&mut self, now: Now, memory: &Memory) {
        self.base_loads.recall(memory);
        self.next_plan = now.steady + GATHERING;
        self.saving_rate.record(now.steady);
        self.circuit_saving_rate.record(now.steady);
    }

    fn on_connect(&mut self, cx: &mut Context) {
        cx.retain(Topic::Presence(AgentId::planner()), &Presence::of_service(KIND));
        self.present.clear();
        self.next_plan = cx.now.steady + GATHERING;
        self.report(cx);
    }

    fn on_message(&mut self, cx: &mut Context, message: &Message) {
        if let Err(problem) = self.handle(cx, message) {
            cx.report(message, problem);
        }
    }

    fn next_deadline(&self) -> Option<Instant> {
        match &self.phase {
            Phase::Idle => Some(self.arrivals.map_or(self.next_plan, |(_, until)| self.next_plan.max(until))),
            Phase::Asking { deadline, .. } => Some(*deadline),
            Phase::Solving { overdue, .. } => *overdue,
        }
    }

    fn on_deadline(&mut self, cx: &mut Context) {
        match std::mem::replace(&mut self.phase, Phase::Idle) {
            Phase::Idle => self.open(cx),
            Phase::Asking { mut round, awaited, .. } => {
                for id in awaited {
                    Self::refuse(cx, &mut round, id, Refusal::NoAnswer);
                }
                self.solve(cx, round);
            }
            Phase::Solving { round, .. } => {
                self.phase = Phase::Solving { round, overdue: None };
                self.alarms.raise_while(AlarmKind::NoPlan, true, || Alert::SolverSlow);
                self.report(cx);
            }
        }
    }

    fn on_job(&mut self, cx: &mut Context, result: JobResult) {
        let Phase::Solving { mut round, .. } = std::mem::replace(&mut self.phase, Phase::Idle) else { return };
        match result
            .and_then(|solved| solved.downcast::<Solved>().map_err(|_| "not a plan".to_owned()))
            .map(|solved| *solved)
        {
            Ok((_, Ok(solution))) if self.needs_another_round(&round, &solution) => {
                round.round += 1;
                let incomplete = round.proposals.iter().filter(|(_, proposal)| !is_complete(proposal));
                let awaited = incomplete.map(|(id, _)| id.clone()).collect();
                return self.ask(cx, round, awaited);
            }
            Ok((problem, Ok(solution))) => {
                self.alarms.clear(AlarmKind::NoPlan);
                self.announce(cx, &round, problem, solution);
            }
            Ok((_, Err(failure))) => self.on_failure(cx, round, &failure.to_string()),
            Err(panic) => self.on_failure(cx, round, &format!("the solver failed: {panic}")),
        }
        self.report(cx);
    }

    fn on_handover(&mut self, cx: &mut Context) {
        self.base_loads.save_house(cx);
        self.base_loads.save_circuits(cx);
    }
}

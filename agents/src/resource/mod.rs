//! The resource agent `grid`: the emergency mechanism, which keeps the house under its limits.
//!
//! A meter reading goes through `handle`, `on_meter` and `protect`, all in this file, to [`decisions`].
//!
//! | Module | Job |
//! |---|---|
//! | [`budget`] | Owns the limits and bookings, and says what fits |
//! | [`mains`], [`device`] | Judge what the mains meter and each driver report |
//! | [`ledger`] | Carries their evidence to the budget |
//! | [`auction`], [`allocation`] | Share out what fits, fairly |
//! | [`agenda`], [`peak_shaving`], [`report`] | Keep when to negotiate, the month's peak, and the status |
//! | [`negotiation`], [`decisions`], [`inbox`] | Speak the protocol |
//! | [`clearance`] | Is a node of its own, which asks for the room for a test click |

mod agenda;
mod allocation;
mod auction;
mod budget;
mod capacity;
mod clearance;
mod decisions;
mod device;
mod handover;
mod inbox;
mod ledger;
pub(crate) mod limits;
mod mains;
mod negotiation;
mod overdraw;
mod overloads;
mod peak;
mod peak_shaving;
mod report;
mod roster;
mod settings;

use std::collections::BTreeMap;
use std::time::Duration;

use mahas_protocol::control::WishKind;
use mahas_protocol::device::DeviceState;
use mahas_protocol::emergency::Demand;
use mahas_protocol::status::Presence;
use mahas_protocol::{
    AgentId, AlarmKind, Alarms, BadMessage, Context, Instant, Mechanism, Memory, Message, Node, Now, Topic, Watts,
    earliest,
};

use self::agenda::Agenda;
use self::auction::{Auction, Award, stuck_from};
use self::budget::MAIN;
pub use self::capacity::{PeakScheme, PeakSettings};
pub use self::clearance::{Clearance, NoRoom, TestedLoad};
use self::handover::Occasion;
use self::ledger::Ledger;
use self::mains::Sight;
use self::negotiation::Negotiation;
use self::overloads::Overloads;
use self::peak::PeakTracker;
pub use self::peak_shaving::KEY as PEAK_KEY;
use self::peak_shaving::PeakShaving;
use self::report::Reporter;
use self::roster::Roster;
pub use self::settings::GridSettings;
use crate::overrides::Overrides;
use crate::phrases::{Alert, Refusal};
use crate::questions::Questions;
use crate::{House, NegotiationSettings};

const KIND: &str = "resource";
pub const EPOCH_KEY: &str = "epoch";
/// Lets retained presences and device states arrive before the first request.
const FIRST_REQUEST: Duration = Duration::from_millis(200);
/// Gives the commands of a shedding the broker to themselves.
const AFTER_SHEDDING: Duration = Duration::from_millis(100);

pub struct Resource {
    rules: NegotiationSettings,
    house: House,
    ledger: Ledger,
    roster: Roster,
    agenda: Agenda,
    open: Option<Negotiation>,
    /// Rises that wait for another agent's release, the neediest first.
    pending: Vec<Award>,
    /// When to look at an overload again without a new reading.
    recheck: Option<Instant>,
    /// When a limit next changes by itself.
    next_change: Option<Instant>,
    /// When the meter or one of its phases will have been silent for too long.
    next_silence: Option<Instant>,
    /// What the store has for the next run, while that is nothing but these.
    stored_grants: Option<BTreeMap<AgentId, Watts>>,
    /// When the grants of the last run will have run out.
    inherited_until: Option<Instant>,
    overrides: Overrides,
    peak: Option<PeakShaving>,
    overloads: Overloads,
    questions: Questions,
    alarms: Alarms,
    reporter: Reporter,
}

impl Resource {
    pub fn new(house: &House) -> Self {
        Self {
            rules: house.negotiation.clone(),
            house: house.clone(),
            ledger: Ledger::new(Instant::START, house, 0),
            roster: Roster::default(),
            agenda: Agenda::new(),
            open: None,
            pending: Vec::new(),
            recheck: None,
            next_change: None,
            next_silence: None,
            stored_grants: Some(BTreeMap::new()),
            inherited_until: None,
            overrides: Overrides::default(),
            peak: house.grid.peak.as_ref().map(|peak| PeakShaving::new(PeakTracker::new(peak, &house.home.timezone))),
            overloads: Overloads::default(),
            questions: Questions::default(),
            alarms: Alarms::new(AgentId::grid()),
            reporter: Reporter::new(),
        }
    }

    /// Everything that it listens to.
    fn handle(&mut self, cx: &mut Context, message: &Message) -> Result<(), BadMessage> {
        let topic = Topic::parse(&message.topic).ok_or("an id is 1 to 64 letters, digits, '-' and '_'")?;
        let cleared = message.payload.is_empty();
        match topic {
            Topic::DeviceState(_) if cleared => {}
            Topic::DeviceState(id) if id == AgentId::grid() => self.on_meter(cx, &message.parse()?, message.retain),
            Topic::DeviceState(id) => self.on_device(cx, &id, &message.parse()?, message.retain),
            Topic::Presence(id) => self.on_presence(cx, id, &Presence::read(message)?)?,
            Topic::Demand(..) | Topic::Proposition(..) if message.retain => {}
            Topic::Demand(_, id) if id == AgentId::grid() => _ = message.parse::<Demand>()?,
            Topic::Demand(..) => self.on_help(cx, &message.parse()?)?,
            Topic::Proposition(_, id) => self.on_proposition(cx, id, message.parse()?)?,
            Topic::Control(id) => self.on_control(cx, &id, message)?,
            Topic::Status(_) => self.on_planner_status(message.parse().ok()),
            _ => {}
        }
        Ok(())
    }

    fn on_meter(&mut self, cx: &mut Context, state: &DeviceState, retained: bool) {
        let now = cx.now;
        let sight = self.ledger.mains().sight(now.steady);
        if !self.ledger.hear_meter(now, state, retained) {
            return;
        }
        self.protect(cx);
        self.start_pending(cx);
        self.watch_meter(cx);
        if sight == Sight::Awaited && self.ledger.mains().sight(now.steady) != sight {
            self.agenda.bring_forward(now.steady + AFTER_SHEDDING);
        }
        if let Some((peak, total)) = self.peak.as_mut().zip(self.ledger.mains().trusted_total(now.steady)) {
            peak.on_reading(cx, total, state.energy_kwh);
        }
        self.reporter.report_soon(now.steady);
    }

    /// Brings the limits and the meter's age up to the time, and sheds if that leaves too little.
    fn follow_clock(&mut self, cx: &mut Context) {
        let now = cx.now;
        self.overrides.expire(cx);
        self.ledger.update_rests(now.steady);
        if self.ledger.set_limits(now, self.overrides.at(now.wall)) {
            self.reconsider(cx);
        }
        self.watch_meter(cx);
        let next_minute = Duration::from_millis(60_000 - now.wall.as_millisecond().rem_euclid(60_000) as u64);
        self.next_change = earliest([
            self.overrides.next_expiry(now),
            self.ledger.limits.is_scheduled().then_some(now.steady + next_minute),
        ]);
    }

    fn watch_meter(&mut self, cx: &mut Context) {
        self.next_silence = self.ledger.mains().next_silence(cx.now.steady);
        if self.ledger.mains().raise_alarms(cx.now.steady, &mut self.alarms) {
            self.reconsider(cx);
        }
    }

    fn save_peak(&self, cx: &mut Context) {
        self.peak.iter().for_each(|peak| peak.save(cx));
    }

    /// The room that there is has changed at a stroke.
    fn reconsider(&mut self, cx: &mut Context) {
        self.protect(cx);
        self.agenda.bring_forward(cx.now.steady + AFTER_SHEDDING);
        self.reporter.report_soon(cx.now.steady);
    }

    /// Sheds at once if a limit is exceeded, from the offers in hand.
    fn protect(&mut self, cx: &mut Context) {
        let now = cx.now.steady;
        self.recheck = None;
        let Some(limit) = self.ledger.budget().overloaded() else {
            self.alarms.clear(AlarmKind::Overload);
            if self.overloads.end(cx.now.wall) {
                self.reporter.report_soon(now);
            }
            return;
        };
        let outcome = Auction::new(now, &self.rules, &self.roster, &self.ledger).shed();
        let (name, watts) = (self.ledger.limits.list()[limit].name.clone(), self.ledger.budget().limit(limit));
        let reason = match limit {
            MAIN => Refusal::HouseOverloaded { limit: watts },
            _ => Refusal::CircuitOverloaded { name: name.clone(), limit: watts },
        };
        let mut cuts = outcome.awards;
        cuts.retain(|award| award.option.power_w < self.ledger.held(&award.agent));
        let yielded = cuts.iter().map(|cut| (cut.agent.clone(), self.ledger.held(&cut.agent) - cut.option.power_w));
        let (yielded, seen): (Vec<_>, _) = (yielded.collect(), self.overload_of(limit, cx.now));
        for award in &cuts {
            self.decide(cx, award, Some(reason.clone()));
        }
        if !cuts.is_empty() {
            self.overloads.sheddings += 1;
            self.pending.clear();
            self.agenda.move_to(now + AFTER_SHEDDING);
        }
        let is_starting = self.ledger.awaited_until(now).is_some() || self.ledger.mains().sight(now) == Sight::Awaited;
        let helpless = !outcome.fits && self.agenda.last_number() > 1 && !is_starting;
        // At a start, unheard devices are booked at their worst, which is no overload.
        if !cuts.is_empty() || helpless || !seen.estimated {
            self.overloads.note(seen, yielded);
        }
        self.alarms.raise_while(AlarmKind::Overload, helpless, || Alert::Overload { name, limit: watts });
        let stuck = self.ledger.budget().bookings().filter_map(|(_, booking)| stuck_from(booking, &self.rules, true));
        let impatient = stuck.filter(|&from| from > now).min();
        self.recheck = earliest([impatient, self.ledger.mains().next_doubt(now)]);
        self.reporter.report_soon(now);
    }
}

impl Node for Resource {
    fn name(&self) -> String {
        "agent/grid".into()
    }

    fn subscriptions(&self) -> Vec<String> {
        let mut filters = vec![
            Topic::PRESENCES.into(),
            Topic::DEVICE_STATES.into(),
            Topic::CONTROLS.into(),
            Mechanism::Emergency.demands(),
            Mechanism::Emergency.propositions(),
        ];
        filters.extend(self.peak.as_ref().map(|_| Topic::Status(AgentId::planner()).into()));
        filters
    }

    fn will(&self) -> Option<Message> {
        Some(Presence::will(&AgentId::grid(), KIND))
    }

    fn recall(&mut self, now: Now, memory: &Memory) {
        // It must rise with each start, and either the clock or the store may have failed.
        let last_epoch: Option<u32> = memory.get(EPOCH_KEY);
        let by_clock = u32::try_from(now.wall.as_second()).unwrap_or(0);
        self.ledger = Ledger::new(now.steady, &self.house, by_clock.max(last_epoch.unwrap_or(0).saturating_add(1)));
        if last_epoch.is_some() {
            self.ledger.allow_for_last_run(now.steady);
        }
        self.take_over(now, memory);
        self.overrides = Overrides::recall(memory);
        self.ledger.set_limits(now, self.overrides.at(now.wall));
        self.agenda.start_at(now.steady + FIRST_REQUEST);
        if let Some(peak) = &mut self.peak {
            peak.recall(memory);
        }
    }

    fn on_connect(&mut self, cx: &mut Context) {
        let controls = [WishKind::Limit, WishKind::Resume].map(|control| control.name().to_owned()).into();
        cx.retain(Topic::Presence(AgentId::grid()), &Presence { controls, ..Presence::of_service(KIND) });
        self.hand_over(cx, Occasion::Routine);
        cx.commit(EPOCH_KEY, &self.ledger.epoch());
        // The broker will now say again who is there.
        self.roster.present.clear();
        self.agenda.start_at(cx.now.steady + FIRST_REQUEST);
        self.reporter.forget();
        self.follow_clock(cx);
        self.reporter.report_soon(cx.now.steady);
    }

    fn on_message(&mut self, cx: &mut Context, message: &Message) {
        self.ledger.update_rests(cx.now.steady);
        if let Err(problem) = self.handle(cx, message) {
            cx.report(message, problem);
        }
    }

    fn next_deadline(&self) -> Option<Instant> {
        let negotiation = self.open.as_ref().map_or(self.agenda.next(), |open| open.deadline);
        earliest([Some(negotiation), self.recheck, self.next_change, self.next_silence, self.reporter.due()])
    }

    fn on_deadline(&mut self, cx: &mut Context) {
        let now = cx.now.steady;
        self.follow_clock(cx);
        if self.recheck.is_some_and(|at| at <= now) {
            self.protect(cx);
        }
        match &self.open {
            Some(open) if open.deadline <= now => self.close_round(cx),
            None if self.agenda.next() <= now => self.open_negotiation(cx),
            _ => {}
        }
        if self.reporter.take_due(now) {
            let status = self.status(cx);
            self.reporter.report(cx, status);
        }
    }

    /// Devices go to their fallback now, so their grants are not passed on.
    fn on_stop(&mut self, cx: &mut Context) {
        self.save_peak(cx);
        self.hand_over(cx, Occasion::Stop);
    }

    fn on_handover(&mut self, cx: &mut Context) {
        self.save_peak(cx);
        self.hand_over(cx, Occasion::Reload);
    }
}

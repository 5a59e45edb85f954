//! A washer, dryer, dishwasher or oven on a plain metering plug.
//!
//! The relay stays closed while it is idle, so that a start can be noticed. A programme may be paused in its first two
//! minutes if a later start is better, and is never cut after that.

mod activity;
mod job;
mod programme;
mod reporting;
mod settings;

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use mahas_protocol::anticipation::{self, Due, Sequence, Slot};
use mahas_protocol::control::WishKind;
use mahas_protocol::device::DeviceSet;
use mahas_protocol::dispatch::{Order, OrderNumber, OrderStatus};
use mahas_protocol::{AlarmKind, InHours, emergency};
use mahas_protocol::{Context, Memory, Money, Now, Satisfaction, Watts, hours_between};
use serde::{Deserialize, Serialize};

use self::activity::Activity;
use self::job::{Job, Stage};
use self::programme::Programme;
pub use self::settings::Settings;
use crate::equipment::{
    Behaviour, Description, Habit, Reaction, Situation, Traits, doing, expectation, must_run, offer_of, with_trouble,
};
use crate::phrases::{Alert, Refusal, Unmet};
use crate::questions::{by_postponing, trouble};
use crate::savings::{Baseline, Work};

/// Two minutes, less the time that a plug may take to report the start and to open.
const PAUSE_WITHIN: SignedDuration = SignedDuration::from_secs(45);
/// An order and a start this close together are one job.
const SAME_JOB_WITHIN: Duration = Duration::from_mins(10);
/// Kept in hand before a deadline, for waiting until others have released the power.
const SPARE_TIME: Duration = Duration::from_mins(30);
/// Each hour of waiting must save this share of `worth`, so that nothing is paused for a trifle.
const PATIENCE_COST: f64 = 0.002;
/// A dryer that has not turned its drum for this long has been emptied.
const TUMBLING_ENDS: SignedDuration = SignedDuration::from_mins(30);
/// Waiting for power after being switched off, its satisfaction starts here and falls by so much an hour.
const UNPOWERED_AT_FIRST: f64 = 60.0;
const UNPOWERED_PER_HOUR: f64 = 200.0;
/// A shorter delay is not worth cutting a machine's power.
const LEAST_PAUSE: Duration = Duration::from_mins(6);
/// After running so long it may have begun to heat or fill.
const LATEST_CUT: Duration = Duration::from_secs(90);
/// As a share of the usual one.
const SHORTEST_PROGRAMME: f64 = 0.25;
/// A machine takes a few minutes to go on when its power returns.
const RESUMING_TIME: Duration = Duration::from_mins(3);
/// The satisfaction of a programme that is due and waits. In its last half hour of slack it comes to outrank everything
/// that can be cut.
const WAITING_EARLY: f64 = 40.0;
const WAITING_PER_HOUR: f64 = 600.0;
const WAITING_AT_DEADLINE: f64 = -300.0;
const WAITING_LATE: f64 = -900.0;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Kept {
    job: Option<Job>,
    programme: Option<Programme>,
    /// It once stayed dead after a pause, so it is never paused again.
    does_not_resume: bool,
    /// The last job's order and how it went, until the dispatcher has taken note.
    outcome: Option<(OrderNumber, OrderStatus)>,
    /// When the owner last had it switched off, until there has been room to give it power again.
    #[serde(default)]
    switched_off: Option<Timestamp>,
    /// When it last turned its drum after a programme.
    #[serde(default)]
    tumbled: Option<Timestamp>,
}

struct Appliance {
    settings: Settings,
    kept: Kept,
    habit: Habit,
    activity: Activity,
    /// The starts that were last proposed; the first is that of the request.
    starts: Vec<Timestamp>,
    /// It was watched on standby, so a rise in power is a start and not a programme found under way.
    seen_idle: bool,
    ended: Option<Job>,
}

impl Appliance {
    fn new(settings: Settings) -> Self {
        let (kept, habit, activity, starts) = Default::default();
        Self { settings, kept, habit, activity, starts, seen_idle: false, ended: None }
    }

    fn programme(&self) -> Programme {
        self.kept
            .programme
            .clone()
            .unwrap_or_else(|| Programme::guess(self.settings.power_w, self.settings.duration_min))
    }

    fn hours(&self) -> f64 {
        self.kept.programme.as_ref().map_or(0.0, Programme::hours).max(self.settings.duration_min / 60.0)
    }

    fn is_working(&self, situation: &Situation) -> Option<bool> {
        situation.measured().map(|power| power > self.settings.standby_w)
    }

    fn due(job: &Job, situation: &Situation) -> Option<Due> {
        let order = situation.orders.get(&job.order?)?;
        Some(Due { number: order.number, finish_by: order.terms.finish_by?, energy_kwh: None })
    }

    fn latest_start(&self, job: &Job, situation: &Situation) -> Timestamp {
        let hours = |hours: f64| SignedDuration::from_secs_f64(hours * 3600.0);
        match Self::due(job, situation) {
            _ if situation.is_boosted() || situation.manual() == Some(true) => job.noticed,
            Some(due) => due.finish_by - hours(self.hours() + SPARE_TIME.in_hours()),
            None if job.order.is_some_and(|number| situation.orders.contains_key(&number)) => job.noticed,
            None => job.noticed + hours(self.settings.max_delay_min / 60.0),
        }
    }

    /// The start that the plan has chosen for this job.
    fn planned_start(&self, job: &Job, situation: &Situation) -> Option<Timestamp> {
        let plan = situation.plan.as_ref()?;
        let first = *self.starts.first().filter(|&&first| first == plan.slots[0].start)?;
        self.starts.get(plan.setpoints.option?).copied().filter(|_| hours_between(job.noticed, first) > -1.0 / 3600.0)
    }

    fn next_stage(&self, job: &Job, situation: &Situation) -> Stage {
        let (now, latest) = (situation.now.wall, self.latest_start(job, situation));
        let planned = self.planned_start(job, situation).map(|start| start.min(latest));
        match job.stage {
            Stage::Deciding if now.duration_since(job.noticed).abs() > PAUSE_WITHIN || latest <= now => Stage::Running,
            Stage::Deciding => planned
                .filter(|&start| hours_between(now, start) > LEAST_PAUSE.in_hours())
                .map_or(Stage::Deciding, |start| Stage::Paused { start }),
            // The relay did not open in time, or has closed by its own timer. A late cut would be worse than none.
            Stage::Paused { .. } if job.elapsed > LATEST_CUT.in_hours() => Stage::Running,
            Stage::Paused { start } if start <= now && situation.granted > Some(Watts::ZERO) && !situation.running => {
                Stage::Running
            }
            Stage::Paused { start } => Stage::Paused { start: planned.unwrap_or(start).min(latest) },
            Stage::Running => Stage::Running,
        }
    }

    /// The oldest order that no job has served yet.
    fn free_order<'a>(&self, situation: &'a Situation) -> Option<&'a Order> {
        let taken = |number| {
            self.kept.outcome.is_some_and(|(done, _)| done == number)
                || self.kept.job.as_ref().is_some_and(|job| job.order == Some(number))
        };
        situation.orders.values().find(|order| !taken(order.number))
    }

    /// The stage of a programme that begins now, if one does.
    fn notice_start(&mut self, situation: &Situation) -> Option<Stage> {
        let (now, tumbled) = (situation.now.wall, &mut self.kept.tumbled);
        tumbled.take_if(|at| now.duration_since(*at).abs() > TUMBLING_ENDS);
        let power = situation.measured().filter(|&power| power > self.settings.standby_w)?;
        let was_tumbling = tumbled.take().is_some();
        if was_tumbling && !self.activity.is_work(power, situation.rating) {
            *tumbled = Some(now);
            return None;
        }
        // What follows close on a turn of the drum may be the rest of a programme, which must not be paused.
        let is_new = !was_tumbling || self.activity.has_just_begun_after(self.settings.quiet_min / 60.0);
        Some(if is_new && self.seen_idle && !self.kept.does_not_resume { Stage::Deciding } else { Stage::Running })
    }

    /// A machine that was switched off may draw its rating the moment it has power, so that takes a grant. Says
    /// whether it began or ceased to wait for one.
    fn follow_switch(&mut self, situation: &Situation) -> bool {
        let was_off = self.kept.switched_off.is_some();
        if situation.manual() == Some(false) {
            self.kept.switched_off = Some(situation.now.wall);
        } else if was_off && situation.granted >= Some(situation.rating) {
            self.kept.switched_off = None;
            for job in self.kept.job.iter_mut().filter(|job| job.stage == Stage::Running) {
                (job.repowered_at, job.worked_until) = (Some(job.elapsed), job.elapsed);
            }
        }
        was_off != self.kept.switched_off.is_some()
    }

    fn finish(&mut self, mut job: Job, now: Timestamp) {
        let (failed, cut) = (job.is_dead_since(job.resumed_at), job.is_dead_since(job.repowered_at));
        self.kept.tumbled = (job.still_for() < self.settings.quiet_min / 60.0).then_some(now);
        job.run.cut_at(job.worked_until);
        // A door light or a drain pump is no programme.
        let whole = !cut && job.worked_until > self.settings.duration_min / 60.0 * SHORTEST_PROGRAMME;
        if whole {
            self.kept.programme.get_or_insert_with(|| job.run.clone()).learn(&job.run);
        }
        self.kept.does_not_resume |= failed && job.order.is_some();
        let status = if whole { OrderStatus::Done } else { OrderStatus::Failed };
        self.kept.outcome = job.order.filter(|_| whole || failed || cut).map(|number| (number, status));
    }
}

impl Behaviour for Appliance {
    fn traits(&self) -> Traits {
        Traits { controls: &[WishKind::Boost, WishKind::Manual], takes_orders: true, ..Traits::UNWORN }
    }

    fn recall(&mut self, _: Now, memory: &Memory) {
        self.kept = memory.get("appliance").unwrap_or_default();
        self.habit.recall(memory);
        // How long it has run in the meantime is not known.
        self.kept.job.iter_mut().filter(|job| job.stage == Stage::Deciding).for_each(|job| job.stage = Stage::Running);
    }

    fn save(&self, cx: &mut Context) {
        cx.save("appliance", &self.kept);
    }

    fn habit(&self) -> Option<&Habit> {
        Some(&self.habit)
    }

    fn advance(&mut self, situation: &Situation, hours: f64) {
        let (working, power) = (self.is_working(situation), situation.measured().unwrap_or_default());
        self.habit.observe(situation, hours, power);
        let (quiet_hours, longest) = (self.settings.quiet_min / 60.0, 2.0 * self.hours() + 1.0);
        let usual_hours = self.kept.programme.as_ref().map_or(self.hours(), Programme::hours);
        self.activity.advance(working == Some(true), hours);
        let powered = situation.device.setting.is_some_and(|setting| setting.high_w > Watts::ZERO);
        let Some(job) = self.kept.job.as_mut().filter(|_| powered) else { return };
        job.run.record(job.elapsed, power.kw() * hours);
        job.elapsed += hours;
        // What cannot be measured is taken to be at work, for as long as that is likely.
        if working
            .unwrap_or(job.elapsed < longest && job.elapsed - job.resumed_at.unwrap_or(0.0) > RESUMING_TIME.in_hours())
        {
            job.stirred_until = job.elapsed;
            if working.is_none() || self.activity.is_work(power, situation.rating) {
                job.worked_until = job.elapsed;
            }
        }
        if job.is_over(quiet_hours, usual_hours) {
            self.ended = self.kept.job.take();
        }
    }

    fn react(&mut self, situation: &Situation, reaction: &mut Reaction) {
        let (now, working) = (situation.now.wall, self.is_working(situation));
        let mut changed = self.ended.take().map(|job| self.finish(job, now)).is_some();
        changed |= self.follow_switch(situation);
        if self.kept.job.is_none() {
            self.kept.job = self.notice_start(situation).map(|stage| Job::new(stage, now));
            changed |= self.kept.job.is_some();
        }
        self.seen_idle = working == Some(false);
        let free = self.free_order(situation).map(|order| (order.number, order.placed));
        if let Some(job) = &mut self.kept.job {
            let joins = |&(_, placed): &(OrderNumber, Timestamp)| {
                job.stage != Stage::Running || hours_between(job.noticed, placed) < SAME_JOB_WITHIN.in_hours()
            };
            if let Some((number, _)) =
                free.filter(joins).filter(|_| job.order.is_none_or(|own| !situation.orders.contains_key(&own)))
            {
                job.order = Some(number);
                changed = true;
            }
        }
        let next = self.kept.job.as_ref().map(|job| self.next_stage(job, situation));
        if let Some((job, next)) = self.kept.job.as_mut().zip(next).filter(|(job, next)| job.stage != *next) {
            if matches!((job.stage, next), (Stage::Paused { .. }, Stage::Running)) {
                (job.resumed_at, job.worked_until) = (Some(job.elapsed), job.elapsed);
            }
            reaction.negotiate = std::mem::discriminant(&job.stage) != std::mem::discriminant(&next);
            reaction.save = true;
            job.stage = next;
        }
        reaction.replan = changed;
        reaction.negotiate |= changed;
        reaction.save |= changed;
        reaction.progress = self.progress(situation);
        reaction.alarms.raise_while(
            AlarmKind::DoesNotResume,
            self.kept.does_not_resume && self.kept.programme.is_none(),
            || Alert::DoesNotResume,
        );
    }

    fn offer(&self, situation: &Situation) -> emergency::Proposal {
        let now = situation.now.wall;
        match self.kept.job.as_ref().map(|job| (job, job.stage)) {
            _ if situation.manual() == Some(false) => offer_of([(Watts::ZERO, 100.0)]),
            Some((_, Stage::Paused { start })) if now < start => offer_of([(Watts::ZERO, 100.0)]),
            Some((job, Stage::Paused { .. })) => {
                // At its latest start it outranks even a cold room, which loses far less by waiting.
                let slack = hours_between(now, self.latest_start(job, situation));
                let way_out =
                    Self::due(job, situation).and_then(|due| by_postponing(situation, due.number, due.finish_by));
                let offer = offer_of([
                    (situation.rating, 100.0),
                    (Watts::ZERO, (WAITING_PER_HOUR * slack + WAITING_AT_DEADLINE).clamp(WAITING_LATE, WAITING_EARLY)),
                ]);
                with_trouble(offer, Some(trouble(Unmet::MustStart, way_out)))
            }
            _ if self.kept.switched_off.is_some() => {
                let since = self.kept.switched_off.unwrap_or(now);
                let without = UNPOWERED_AT_FIRST - UNPOWERED_PER_HOUR * hours_between(since, now).clamp(0.0, 1.0);
                let offer = offer_of([(situation.rating, 100.0), (Watts::ZERO, without)]);
                with_trouble(offer, Some(trouble(Unmet::Unpowered, [])))
            }
            None if !situation.device.is_offline() => must_run(Watts::ZERO),
            _ => must_run(situation.rating),
        }
    }

    fn propose(&mut self, situation: &Situation, slots: &[Slot]) -> anticipation::Proposal {
        self.starts.clear();
        let (now, programme) = (slots[0].start, self.programme());
        let Some(job) = &self.kept.job else { return expectation(self.habit.expected(situation, slots, Watts::ZERO)) };
        if situation.manual() == Some(false) {
            return anticipation::Proposal::default();
        }
        if job.stage == Stage::Running {
            return expectation(programme.over(slots, now - SignedDuration::from_secs_f64(job.elapsed * 3600.0)));
        }
        let (latest, horizon) = (self.latest_start(job, situation), slots[slots.len() - 1].end);
        let possible =
            |&start: &Timestamp| start == now || start <= latest && hours_between(start, horizon) >= programme.hours();
        self.starts = slots.iter().map(|slot| slot.start).filter(possible).collect();
        let due = Self::due(job, situation);
        let option = |&start: &Timestamp| {
            let late = due.is_some_and(|due| hours_between(start, due.finish_by) < programme.hours());
            let satisfaction =
                if late { 0.0 } else { 100.0 * (1.0 - (PATIENCE_COST * hours_between(now, start)).sqrt()) };
            Sequence { power_w: programme.over(slots, start), satisfaction: Satisfaction::new(satisfaction) }
        };
        anticipation::Proposal {
            options: self.starts.iter().map(option).collect(),
            order: due,
            ..anticipation::Proposal::default()
        }
    }

    fn command(&self, situation: &Situation) -> Option<DeviceSet> {
        let power_w = match self.kept.job.as_ref().map(|job| job.stage) {
            // Only a living resource agent can end a pause, so without one the plug's fallback does.
            Some(Stage::Paused { .. }) => situation.granted.map(|_| Watts::ZERO)?,
            _ if situation.manual() == Some(false) => Watts::ZERO,
            _ if self.kept.switched_off.is_some() => situation.granted.map(|_| Watts::ZERO)?,
            _ => situation.rating,
        };
        Some(DeviceSet { power_w, ..DeviceSet::default() })
    }

    fn baseline(&self, situation: &Situation, hours: f64) -> Baseline {
        let is_put_off = |job: &&Job| matches!(job.stage, Stage::Paused { .. }) || job.resumed_at.is_some();
        let work = self.kept.job.as_ref().filter(is_put_off).map(|job| {
            let (programme, since) = (self.programme(), hours_between(job.noticed, situation.now.wall));
            let kw = (programme.kwh_by(since) - programme.kwh_by(since - hours)) / hours;
            Work { kw, left_kwh: (programme.kwh() - job.run.kwh()).max(0.0), lead_kwh: 0.0 }
        });
        Baseline { work, ..Baseline::default() }
    }

    fn describe(&self, situation: &Situation) -> Description {
        let paused = self.kept.job.as_ref().filter(|job| matches!(job.stage, Stage::Paused { .. }));
        let late = paused.map_or(0.0, |job| hours_between(self.latest_start(job, situation), situation.now.wall));
        let (action, reason) = self.words(situation);
        doing(action, reason, 100.0 * (1.0 - late.max(0.0) / SPARE_TIME.in_hours()))
    }

    fn bid(&self, situation: &Situation, order: &Order) -> Result<Money, Refusal> {
        let (now, kwh) = (situation.now.wall, self.programme().kwh());
        let deadline = order.terms.finish_by.unwrap_or(now + SignedDuration::from_secs_f64(self.hours() * 3600.0));
        let planned = situation
            .planned()
            .map(|(plan, _)| plan.cost_of_more(now, deadline, kwh, Watts::from_kw(kwh / self.hours())));
        // A machine that someone has just loaded is the one that is meant.
        let loaded = self.kept.job.as_ref().is_some_and(|job| {
            job.order.is_none()
                && (job.stage != Stage::Running || hours_between(job.noticed, now) < SAME_JOB_WITHIN.in_hours())
        });
        let cost = planned.unwrap_or(kwh * situation.home.usual_price().0) * (1 + situation.orders.len()) as f64;
        Ok(Money(if loaded { cost.min(0.0) } else { cost }))
    }
}

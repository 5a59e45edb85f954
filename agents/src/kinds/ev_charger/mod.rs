//! A charger that delivers energy by a deadline, for an order or a usual departure, and takes a surplus first.

mod car;
mod orders;
mod planning;
mod range;
mod reporting;
mod settings;
mod stay;
mod surplus;

use std::time::Duration;

use jiff::Timestamp;
use mahas_protocol::anticipation::{self, Slot};
use mahas_protocol::control::{Wish, WishKind};
use mahas_protocol::device::{DeviceSet, Phases, Quantity};
use mahas_protocol::dispatch::Order;
use mahas_protocol::{Context, InHours, Memory, Money, Now, Watts, emergency, hours_between};

use self::car::{CHARGING, Car};
use self::orders::Orders;
use self::range::Range;
use self::settings::LARGEST_KWH;
pub use self::settings::Settings;
use self::stay::{Stay, Turn};
use self::surplus::{Means, Sight, Surplus};
use super::generator::allowed_export;
use crate::equipment::{Behaviour, Description, Habit, Reaction, Situation, Traits, offer_of, with_trouble};
use crate::phrases::Refusal;
use crate::precedence::Precedence;
use crate::savings::{Baseline, Work};

/// It aims to finish this long before a deadline.
const SPARE_TIME: Duration = Duration::from_mins(30);
/// Once it hurries, it goes on until it has gained this much.
const HURRY_TIME: Duration = Duration::from_mins(12);
/// Where the limit keeps it from offering everything, a trial ends after this long.
const LONGEST_TRIAL: Duration = Duration::from_mins(5);
/// Each change is a write to the charger. So after a cut it asks for no more at first, and small raises wait longer.
const WAIT_AFTER_CUT: Duration = Duration::from_mins(1);
const SMALL_RAISE_DELAY: Duration = Duration::from_mins(5);
const SMALL_RAISE_STEPS: f64 = 2.0;
/// A meter this close to the allowed export shows a generator that is held back.
const AT_EXPORT_LIMIT: Watts = Watts::new(100);
/// Satisfaction without power: with hours in hand, below its minimum, and when boosted.
const UNHURRIED: f64 = 98.0;
const BELOW_MINIMUM: f64 = 60.0;
const BOOSTED: f64 = 30.0;
/// Cars give up on a charger that starts and stops more quickly.
const CONTACTOR_REST: Duration = Duration::from_mins(2);
/// A pace within this share of the planned one needs no new plan.
const SAME_PACE: f64 = 0.1;
/// The satisfaction of going without, which passes 0 with three quarters of an hour in hand.
const WAITING_PER_HOUR: f64 = 130.0;
const WAITING_AT_DEADLINE: f64 = -100.0;

/// Why it asks for power.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Purpose {
    #[default]
    None,
    Boost,
    Minimum,
    Deadline,
    /// To learn in time whether the car is slower than planned.
    Trial,
    Plan,
    Surplus,
    /// So that a car that takes nothing can start.
    Standby,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Want {
    purpose: Purpose,
    offer: Watts,
}

/// Energy that is still to come by a time. An order's includes that of the orders ahead of it.
struct Task<'a> {
    /// `None` for a departure.
    order: Option<&'a Order>,
    by: Option<Timestamp>,
    kwh: f64,
}

impl Task<'_> {
    /// Hours that it could still wait, and then finish at this pace.
    fn slack(&self, now: Timestamp, pace: Watts) -> f64 {
        self.by.map_or(SPARE_TIME.in_hours(), |by| hours_between(now, by) - self.kwh / pace.kw())
    }
}

/// Energy counts towards an order and a departure alike.
fn total_kwh(tasks: &[Task]) -> f64 {
    tasks.iter().map(|task| task.kwh).fold(0.0, f64::max)
}

fn is_absent(situation: &Situation) -> bool {
    situation.plugged_in().trusted() == Some(false)
}

/// The grant, and how it last changed.
#[derive(Clone, Copy, Debug, Default)]
struct Held {
    power: Watts,
    hours: f64,
    was_cut: bool,
}

struct Charger {
    settings: Settings,
    car: Car,
    stay: Stay,
    orders: Orders,
    surplus: Surplus,
    habit: Habit,
    wish: Want,
    phases: Phases,
    held: Held,
    trial_hours: f64,
    /// All that has flowed since this agent started.
    kwh: f64,
    /// For the last two proposals, the newer first: the start of the plan, and `kwh` then.
    proposed: [Option<(Timestamp, f64)>; 2],
    /// What was still to deliver at the last one.
    proposed_kwh: f64,
    /// What a plan rests on, as last seen: the pace, whether the car is unwilling, and whether it is below its minimum.
    premises: Option<(Watts, bool, bool)>,
    had_task: Option<bool>,
}

impl Charger {
    fn new(settings: Settings) -> Self {
        Self {
            settings,
            car: Car::default(),
            stay: Stay::default(),
            orders: Orders::default(),
            surplus: Surplus::default(),
            habit: Habit::default(),
            wish: Want::default(),
            phases: Phases::Three,
            held: Held::default(),
            trial_hours: 0.0,
            kwh: 0.0,
            proposed: [None; 2],
            proposed_kwh: 0.0,
            premises: None,
            had_task: None,
        }
    }

    /// What the charger can offer.
    fn own_range(&self, situation: &Situation) -> Range {
        Range::of(situation, self.settings.min_power_w)
    }

    /// What is worth offering to this car.
    fn range(&self, situation: &Situation) -> Range {
        self.car.range(self.own_range(situation))
    }

    /// The most that flows.
    fn pace(&self, situation: &Situation) -> Watts {
        self.car.takes(situation.rating)
    }

    fn means(&self, situation: &Situation) -> Means {
        Means {
            range: self.range(situation),
            share: self.car.share(),
            switches_phases: situation.roles.switches_phases,
        }
    }

    fn spare_hours(&self) -> f64 {
        SPARE_TIME.in_hours() + self.car.waking_hours()
    }

    fn is_surplus_only(&self, situation: &Situation) -> bool {
        let wished =
            situation.wishes().find_map(|wish| if let Wish::SurplusOnly { on } = wish { Some(*on) } else { None });
        wished.unwrap_or(self.settings.surplus_only)
    }

    /// The orders in turn, and then the next departure.
    fn tasks<'a>(&self, situation: &'a Situation) -> Vec<Task<'a>> {
        let add = |sum: &mut f64, order: &'a Order| {
            *sum += self.orders.missing(order);
            Some(Task { order: Some(order), by: order.terms.finish_by, kwh: *sum })
        };
        let departure = (self.stay.departure(&self.settings, situation.running))
            .filter(|&(_, kwh)| kwh > 0.0 && !is_absent(situation) && !self.is_surplus_only(situation))
            .map(|(leaves, kwh)| Task { order: None, by: Some(leaves), kwh });
        self.orders.open(situation).into_iter().scan(0.0, add).chain(departure).collect()
    }

    fn minimum_kwh(&self, situation: &Situation) -> f64 {
        if is_absent(situation) { 0.0 } else { self.stay.kwh_to_minimum(&self.settings, situation.running) }
    }

    fn slack(&self, situation: &Situation, tasks: &[Task], pace: Watts) -> Option<f64> {
        tasks.iter().map(|task| task.slack(situation.now.wall, pace)).min_by(f64::total_cmp)
    }

    fn takes_surplus(&self, situation: &Situation, tasks: &[Task]) -> bool {
        if self.is_surplus_only(situation) {
            !tasks.is_empty() || !self.stay.is_at_target(&self.settings, situation.running)
        } else {
            !tasks.is_empty() && self.does_surplus_pay(situation)
        }
    }

    fn sight(situation: &Situation) -> Option<Sight> {
        let (balance, drawn) = situation.balance?;
        let at_limit = allowed_export(situation)
            .is_some_and(|allowed| balance.storage_w.min(Watts::ZERO) - balance.import_w >= allowed - AT_EXPORT_LIMIT);
        let planned = || situation.planned().map_or(Watts::ZERO, |(plan, slot)| plan.power(slot));
        Some(Sight { balance, drawn, curtailed: (balance.curtailable && at_limit).then(planned) })
    }

    fn want(&self, situation: &Situation, tasks: &[Task]) -> Want {
        let range = self.range(situation);
        let hurries = self.spare_hours() + HURRY_TIME.in_hours() * f64::from(self.wish.purpose == Purpose::Deadline);
        let is_due = |pace| self.slack(situation, tasks, pace).is_some_and(|slack| slack <= hurries);
        let on_surplus =
            if self.takes_surplus(situation, tasks) { self.surplus.offer.min(range.most) } else { Watts::ZERO };
        let (purpose, offer) = if is_absent(situation) {
            (Purpose::None, Watts::ZERO)
        } else if situation.is_boosted() {
            (Purpose::Boost, range.most)
        } else if self.minimum_kwh(situation) > 0.0 {
            (Purpose::Minimum, range.most)
        } else if self.is_surplus_only(situation) || tasks.is_empty() {
            (Purpose::Surplus, on_surplus)
        } else if self.car.is_unwilling() {
            (Purpose::Standby, range.to_start)
        } else if is_due(self.pace(situation)) {
            (Purpose::Deadline, range.most)
        } else if !self.car.tried
            && situation.power().trusted().is_some()
            && is_due(self.car.slowest(self.own_range(situation)))
        {
            (Purpose::Trial, range.most)
        } else {
            let planned = self.by_plan(situation).unwrap_or_else(|| self.until_planned(situation));
            let on_three = on_surplus.scaled(self.surplus.phases.share());
            if planned > on_three { (Purpose::Plan, planned) } else { (Purpose::Surplus, on_surplus) }
        };
        match purpose {
            _ if offer <= Watts::ZERO => Want::default(),
            // What a car does not take goes back to the others; one that needs more to start is offered more.
            Purpose::Surplus if self.car.is_declining() => Want { purpose, offer: offer.min(range.to_start) },
            _ if self.car.is_declining() => Want { purpose, offer: range.to_start },
            _ => Want { purpose, offer },
        }
    }

    /// While a plan is awaited, it goes on as it is.
    fn until_planned(&self, situation: &Situation) -> Watts {
        let goes_on = situation.plan.is_none() && situation.running && self.wish.purpose != Purpose::Surplus;
        let set = situation.device.setting.map_or(situation.rating, |setting| setting.high_w);
        if goes_on && set > Watts::ZERO { self.range(situation).round_down(set) } else { Watts::ZERO }
    }

    /// What the charger is set to offer now.
    fn offered(situation: &Situation) -> Watts {
        let granted = situation.granted.filter(|_| situation.running && situation.is_reachable()).unwrap_or_default();
        situation.device.setting.map_or(granted, |setting| setting.high_w.min(granted))
    }

    /// Without a measurement: what is offered, as far as the mains carry it.
    fn estimate(&self, situation: &Situation) -> Watts {
        let set = situation.device.setting.map_or(Watts::ZERO, |setting| setting.low_w);
        let taken = self.car.takes(set).min(set.scaled(self.phases.share()));
        // Panels that nobody declared hide a part of what the house uses.
        let house = situation.balance.filter(|_| self.wish.purpose != Purpose::Surplus);
        let used = house.map(|(house, _)| house.import_w + house.generation_w - house.storage_w);
        if is_absent(situation) { Watts::ZERO } else { taken.min(used.unwrap_or(taken)) }
    }

    /// Says whether what the plan rests on has changed.
    fn follow_stay(&mut self, situation: &Situation) -> bool {
        let turn = self.stay.follow(&self.settings, situation);
        let has_task = !self.tasks(situation).is_empty();
        let is_new_task = self.had_task.replace(has_task) == Some(false) && has_task;
        // Where nothing tells of a car's arrival, new work is the best sign of one.
        if turn == Some(Turn::PluggedIn) || is_new_task && situation.plugged_in().trusted().is_none() {
            self.car.arrive();
        } else if is_new_task || turn.is_some() {
            self.car.ask_again();
        }
        turn.is_some() || is_new_task
    }
}

impl Behaviour for Charger {
    fn traits(&self) -> Traits {
        let rest = CONTACTOR_REST;
        Traits {
            controls: &[WishKind::Boost, WishKind::Manual, WishKind::SurplusOnly],
            takes_orders: true,
            follows_meter: true,
            steers_by: if self.settings.goes_by_percent() { &[Quantity::Charge] } else { &[] },
            min_on: rest,
            min_off: rest,
            ..Traits::UNWORN
        }
    }

    fn recall(&mut self, _: Now, memory: &Memory) {
        self.orders.recall(memory);
        self.habit.recall(memory);
        self.car = memory.get("car").unwrap_or_default();
        self.stay = memory.get("stay").unwrap_or_default();
    }

    fn save(&self, cx: &mut Context) {
        self.orders.save(cx);
        cx.save("car", &self.car);
        cx.save("stay", &self.stay);
    }

    fn habit(&self) -> Option<&Habit> {
        Some(&self.habit)
    }

    fn advance(&mut self, situation: &Situation, hours: f64) {
        let measured = situation.power().trusted();
        let power = measured.unwrap_or_else(|| self.estimate(situation)).max(Watts::ZERO);
        self.habit.observe(situation, hours, power.scaled(f64::from(!self.is_surplus_only(situation))));
        if power > CHARGING {
            self.kwh += power.kw() * hours;
            self.stay.add(&self.settings, power.kw() * hours);
            self.orders.add(situation, power.kw() * hours, measured.is_some());
        }
        let all_phases = self.phases == Phases::Three;
        self.car.advance(self.own_range(situation), Self::offered(situation), measured, all_phases, hours);
        self.trial_hours =
            if self.wish.purpose == Purpose::Trial && power > CHARGING { self.trial_hours + hours } else { 0.0 };
        self.car.tried |= self.trial_hours > LONGEST_TRIAL.in_hours();
        self.surplus.advance(Self::sight(situation), self.means(situation), hours);
        self.held.hours += hours;
    }

    fn react(&mut self, situation: &Situation, reaction: &mut Reaction) {
        let mut changed = self.follow_stay(situation);
        if self.orders.close_first(situation, &self.car, self.stay.percent, self.is_surplus_only(situation)) {
            self.car.ask_again();
            changed = true;
        }
        reaction.progress = self.orders.progress(situation, self.hold_up(situation));
        let (pace, is_unwilling, is_below) =
            (self.pace(situation), self.car.is_unwilling(), self.minimum_kwh(situation) > 0.0);
        let holds = |&(planned, was_unwilling, was_below): &(Watts, bool, bool)| {
            (pace - planned).abs() < planned.scaled(SAME_PACE) && (was_unwilling, was_below) == (is_unwilling, is_below)
        };
        if !self.premises.as_ref().is_some_and(holds) {
            changed |= self.premises.replace((pace, is_unwilling, is_below)).is_some();
        }
        let granted = situation.granted.unwrap_or_default();
        if granted != self.held.power {
            self.held = Held { power: granted, hours: 0.0, was_cut: granted < self.held.power.min(self.wish.offer) };
        }
        let tasks = self.tasks(situation);
        let wish = self.want(situation, &tasks);
        if situation.manual() == Some(true) {
            self.phases = Phases::Three;
        } else if wish.offer > Watts::ZERO {
            self.phases = if wish.purpose == Purpose::Surplus { self.surplus.phases } else { Phases::Three };
        }
        reaction.negotiate = std::mem::replace(&mut self.wish, wish).offer != wish.offer;
        (reaction.replan, reaction.save) = (changed, changed);
        // A charge that the car has just told may be far from the one that was planned with.
        reaction.off_plan = total_kwh(&tasks) > self.proposed_kwh + 1.0;
        self.raise_alarms(situation, &tasks, reaction.alarms);
    }

    fn offer(&self, situation: &Situation) -> emergency::Proposal {
        let (Want { purpose, offer: wanted }, range, held) = (self.wish, self.range(situation), self.held);
        if wanted <= Watts::ZERO {
            return offer_of([(Watts::ZERO, 100.0)]);
        }
        let tasks = self.tasks(situation);
        let slack = self.slack(situation, &tasks, self.pace(situation)).filter(|_| !self.is_surplus_only(situation));
        // With hours in hand it yields to any heater; as its slack goes it comes to outrank them.
        let by_slack = slack.map_or(UNHURRIED, |slack| {
            (WAITING_PER_HOUR * (slack - self.car.waking_hours()) + WAITING_AT_DEADLINE)
                .clamp(Precedence::Deadline.without(), UNHURRIED)
        });
        let without = match purpose {
            _ if self.car.is_unwilling() => UNHURRIED,
            Purpose::Boost => by_slack.min(BOOSTED),
            Purpose::Minimum => by_slack.min(BELOW_MINIMUM),
            _ => by_slack,
        };
        let is_too_soon = |&rung: &Watts| {
            let is_small = rung <= held.power + range.step.scaled(SMALL_RAISE_STEPS);
            let waits = held.was_cut && held.hours < WAIT_AFTER_CUT.in_hours()
                || is_small && held.hours < SMALL_RAISE_DELAY.in_hours();
            held.power >= range.least && rung > held.power && waits
        };
        let mut rungs = range.rungs(wanted);
        rungs.retain(|rung| !is_too_soon(rung));
        rungs.extend(
            [held.power].into_iter().filter(|power| (range.least..wanted).contains(power)).chain([Watts::ZERO]),
        );
        rungs.sort_by_key(|&rung| -rung);
        rungs.dedup();
        let satisfaction = |rung: Watts| without + (100.0 - without) * rung.as_f64() / wanted.as_f64();
        let pressing = tasks.iter().min_by_key(|task| task.by).filter(|_| without <= 0.0);
        let offer = offer_of(rungs.into_iter().map(|rung| (rung, satisfaction(rung))));
        with_trouble(offer, pressing.map(|task| Self::trouble(situation, task)))
    }

    fn propose(&mut self, situation: &Situation, slots: &[Slot]) -> anticipation::Proposal {
        self.proposal(situation, slots)
    }

    fn command(&self, situation: &Situation) -> Option<DeviceSet> {
        let granted = situation.granted?;
        let by_hand = situation.manual() == Some(true);
        // A grant for one phase would draw three times as much on three, until the next one comes.
        let on_surplus = self.wish.purpose == Purpose::Surplus && situation.roles.switches_phases && !by_hand;
        Some(DeviceSet {
            power_w: if on_surplus { granted.min(self.wish.offer) } else { granted },
            phases: situation.roles.switches_phases.then_some(self.phases),
            ..DeviceSet::default()
        })
    }

    fn baseline(&self, situation: &Situation, _: f64) -> Baseline {
        let left_kwh = total_kwh(&self.tasks(situation)).max(self.minimum_kwh(situation));
        let pace = if is_absent(situation) || !situation.is_reachable() { Watts::ZERO } else { self.pace(situation) };
        Baseline { work: Some(Work { kw: pace.kw(), left_kwh, lead_kwh: 0.0 }), ..Baseline::default() }
    }

    fn describe(&self, situation: &Situation) -> Description {
        self.status(situation)
    }

    fn check_order(&self, order: &Order) -> Result<(), Refusal> {
        match order.terms.energy_kwh {
            None => Err(Refusal::NeedsEnergy),
            Some(energy) if energy > LARGEST_KWH => Err(Refusal::TooMuchEnergy { most: LARGEST_KWH.0 }),
            Some(_) => Ok(()),
        }
    }

    fn bid(&self, situation: &Situation, order: &Order) -> Result<Money, Refusal> {
        self.cost_of(situation, order)
    }
}

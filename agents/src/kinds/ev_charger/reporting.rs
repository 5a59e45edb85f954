//! What a charger tells the owner.

use mahas_protocol::device::Phases;
use mahas_protocol::emergency::Trouble;
use mahas_protocol::{AlarmKind, Alarms, Doing, Fixed, InHours, Kwh, Phrased, Watts, hours_between};

use super::{Charger, Purpose, SPARE_TIME, Task, is_absent};
use crate::equipment::{Description, Situation, doing};
use crate::phrases::{Alert, Reason, Unmet};
use crate::questions::{by_postponing, trouble};
use crate::rounding::tenths;

/// A departure that is short by less is not worth an alarm.
const NOTABLE_KWH: Kwh = Kwh(0.5);

impl Charger {
    fn to_go(&self, situation: &Situation, task: &Task) -> Reason {
        let energy = Kwh(task.kwh);
        let to_go = match task.by {
            Some(by) => Reason::ToGoBy { energy, when: situation.home.when(by, situation.now.wall) },
            None => Reason::ToGo { energy },
        };
        match self.stay.percent {
            Some(percent) => Reason::FromCharge { task: Box::new(to_go), percent: Fixed(percent.0) },
            None => to_go,
        }
    }

    pub(super) fn status(&self, situation: &Situation) -> Description {
        let (tasks, home) = (self.tasks(situation), &situation.home);
        let to_go = tasks.iter().min_by_key(|task| task.by).map(|task| self.to_go(situation, task));
        let with_task = |reason: Reason| to_go.iter().cloned().fold(reason, Reason::and);
        let (action, reason) = match (situation.running, self.wish.purpose) {
            _ if is_absent(situation) => (Doing::Idle, Reason::NoCar),
            (true, _) if self.car.is_declining() => (Doing::Ready, with_task(Reason::CarDeclines)),
            (true, Purpose::Boost) => (Doing::Charging, Reason::Boosted),
            (true, Purpose::Minimum) => {
                (Doing::Charging, Reason::ToMinimum { energy: Kwh(self.minimum_kwh(situation)) })
            }
            (true, Purpose::Trial) => (Doing::Charging, with_task(Reason::Trial)),
            (true, Purpose::Surplus) if self.phases == Phases::One => {
                (Doing::Charging, with_task(Reason::OnSurplusOnePhase))
            }
            (true, Purpose::Surplus) => (Doing::Charging, with_task(Reason::OnSurplus)),
            (true, _) => (Doing::Charging, to_go.clone().unwrap_or(Reason::Finishing)),
            _ if self.is_surplus_only(situation) && self.takes_surplus(situation, &tasks) => {
                (Doing::Waiting, Reason::AwaitingSurplus { least: self.means(situation).least_surplus() })
            }
            _ if to_go.is_some() => {
                let next = situation.planned().and_then(|(plan, slot)| {
                    Some(plan.explain_wait(home, slot, plan.next_run(slot + 1, self.range(situation).least)?))
                });
                (Doing::Waiting, with_task(next.map_or(Reason::OffForNow, |wait| Reason::OffUntil { wait })))
            }
            _ => match self.stay.departure(&self.settings, false) {
                Some((leaves, _)) => (Doing::Idle, Reason::ReadyFor { when: home.when(leaves, situation.now.wall) }),
                None => (Doing::Idle, Reason::NoOrder),
            },
        };
        let slack = self.slack(situation, &tasks, self.pace(situation)).filter(|_| !self.car.is_unwilling());
        let delivered =
            |task: &Task| task.order.map_or(self.stay.kwh_for_departure, |order| self.orders.delivered(order));
        Description {
            level: tasks.first().map(|task| tenths(delivered(task))),
            unit: "kWh".into(),
            ..doing(action, reason, slack.map_or(100.0, |slack| 100.0 * (1.0 + slack / SPARE_TIME.in_hours()).min(1.0)))
        }
    }

    /// Why its first order is not being charged now.
    pub(super) fn hold_up(&self, situation: &Situation) -> Option<Reason> {
        let is_charging = situation.running && !self.car.is_declining() && !is_absent(situation);
        (!situation.orders.is_empty() && !is_charging).then(|| self.status(situation).reason)
    }

    pub(super) fn trouble(situation: &Situation, task: &Task) -> Phrased<Trouble> {
        let later = task.order.zip(task.by).and_then(|(order, by)| by_postponing(situation, order.number, by));
        trouble(Unmet::StillToCharge { energy: Kwh(task.kwh) }, later)
    }

    pub(super) fn raise_alarms(&self, situation: &Situation, tasks: &[Task], alarms: &mut Alarms) {
        let (matters, now) = (!is_absent(situation) && (situation.running || !tasks.is_empty()), situation.now.wall);
        let only = self.car.takes_only(self.own_range(situation)).filter(|_| matters);
        alarms.raise_while(AlarmKind::CarTakesLess, only.is_some(), || Alert::CarTakesLess {
            only: only.unwrap_or_default(),
            rating: situation.rating,
        });
        let needs = self.car.needs().filter(|_| matters);
        alarms.raise_while(AlarmKind::CarNeedsMore, needs.is_some(), || Alert::CarNeedsMore {
            least: needs.unwrap_or(Watts::ZERO),
        });
        let pace = self.pace(situation);
        let is_late = |task: &Task| task.order.is_some() && task.slack(now, pace) < SPARE_TIME.in_hours();
        alarms.raise_while(
            AlarmKind::CarTakesNothing,
            matters && self.car.is_unwilling() && tasks.iter().any(is_late),
            || Alert::CarTakesNothing,
        );
        let departure = tasks.iter().find(|task| task.order.is_none()).filter(|_| !self.car.is_declining());
        let short = departure.and_then(|task| {
            let by = task.by?;
            let planned =
                self.planned_shortfall(situation, by, task.kwh).filter(|_| task.slack(now, pace) > self.spare_hours());
            Some((by, planned.unwrap_or(task.kwh - pace.kw() * hours_between(now, by))))
        });
        let short = short.filter(|&(_, kwh)| kwh > NOTABLE_KWH.0);
        alarms.raise_while(AlarmKind::DepartureShort, short.is_some(), || {
            let (by, kwh) = short.unwrap_or((now, 0.0));
            Alert::DepartureShort { energy: Kwh(kwh), when: situation.home.when(by, now) }
        });
    }
}

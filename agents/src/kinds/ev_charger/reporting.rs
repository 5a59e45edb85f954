//! What a charger tells the owner.

use mahas_protocol::device::Phases;
use mahas_protocol::emergency::Trouble;
use mahas_protocol::status::Status;
use mahas_protocol::{Alarms, Kwh, Watts, hours_between};

use super::{Charger, Purpose, SPARE_HOURS, Task, is_absent};
use crate::equipment::{Situation, doing};
use crate::questions::by_postponing;

/// A departure that is short by less is not worth an alarm.
const NOTABLE_KWH: f64 = 0.5;

impl Charger {
    fn to_go(&self, situation: &Situation, task: &Task) -> String {
        let by = task.by.map(|by| format!(" by {}", situation.home.day_and_clock(by, situation.now.wall)));
        let charge = self.stay.percent.map(|percent| format!(", from about {percent:.0} %"));
        format!("{} to go{}{}", Kwh(task.kwh), by.unwrap_or_default(), charge.unwrap_or_default())
    }

    pub(super) fn status(&self, situation: &Situation) -> Status {
        let (tasks, home) = (self.tasks(situation), &situation.home);
        let to_go = tasks.iter().min_by_key(|task| task.by).map(|task| self.to_go(situation, task));
        let with_task = |words: &str| to_go.as_ref().map_or(words.to_owned(), |to_go| format!("{words}; {to_go}"));
        let (action, reason) = match (situation.running, self.wish.purpose) {
            _ if is_absent(situation) => ("idle", "No car is plugged in".into()),
            (true, _) if self.car.is_declining() => {
                ("ready", with_task("The car takes nothing, and can start when it likes"))
            }
            (true, Purpose::Boost) => ("charging", "Boosted".into()),
            (true, Purpose::Minimum) => {
                ("charging", format!("{} to its minimum, at once", Kwh(self.minimum_kwh(situation))))
            }
            (true, Purpose::Trial) => ("charging", with_task("Seeing how fast the car charges")),
            (true, Purpose::Surplus) if self.phases == Phases::One => {
                ("charging", with_task("On the house's surplus, on one phase"))
            }
            (true, Purpose::Surplus) => ("charging", with_task("On the house's surplus")),
            (true, _) => ("charging", to_go.clone().unwrap_or_else(|| "Finishing".into())),
            _ if self.is_surplus_only(situation) && self.takes_surplus(situation, &tasks) => {
                ("waiting", format!("Waiting for a surplus of {}", self.means(situation).least_surplus()))
            }
            _ if to_go.is_some() => {
                let next = situation.planned().and_then(|(plan, slot)| {
                    Some(plan.explain_wait(home, slot, plan.next_run(slot + 1, self.range(situation).least)?))
                });
                ("waiting", with_task(&format!("Off {}", next.as_deref().unwrap_or("for now"))))
            }
            _ => match self.stay.departure(&self.settings, false) {
                Some((leaves, _)) => ("idle", format!("Ready for {}", home.day_and_clock(leaves, situation.now.wall))),
                None => ("idle", "No order".into()),
            },
        };
        let slack = self.slack(situation, &tasks, self.pace(situation)).filter(|_| !self.car.is_unwilling());
        let delivered =
            |task: &Task| task.order.map_or(self.stay.kwh_for_departure, |order| self.orders.delivered(order));
        Status {
            level: tasks.first().map(|task| (delivered(task) * 10.0).round() / 10.0),
            unit: "kWh".into(),
            ..doing(action, reason, slack.map_or(100.0, |slack| 100.0 * (1.0 + slack / SPARE_HOURS).min(1.0)))
        }
    }

    pub(super) fn trouble(situation: &Situation, task: &Task) -> Trouble {
        let later = task.order.zip(task.by).and_then(|(order, by)| by_postponing(situation, order.number, by));
        Trouble {
            problem: format!("{} is still to charge, and time is running out", Kwh(task.kwh)),
            ways_out: later.into_iter().collect(),
        }
    }

    pub(super) fn raise_alarms(&self, situation: &Situation, tasks: &[Task], alarms: &mut Alarms) {
        let (matters, now) = (!is_absent(situation) && (situation.running || !tasks.is_empty()), situation.now.wall);
        let only = self.car.takes_only(self.own_range(situation)).filter(|_| matters);
        alarms.set("car_takes_less", only.is_some(), || {
            let (only, rating) = (only.unwrap_or_default(), situation.rating);
            format!("the car takes about {only} of the charger's {rating}, and is planned with that")
        });
        let needs = self.car.needs().filter(|_| matters);
        alarms.set("car_needs_more", needs.is_some(), || {
            format!(
                "the car needs {} or more to charge; to spare it the tries, raise min_power_w",
                needs.unwrap_or(Watts::ZERO)
            )
        });
        let pace = self.pace(situation);
        let is_late = |task: &Task| task.order.is_some() && task.slack(now, pace) < SPARE_HOURS;
        alarms.set("car_takes_nothing", matters && self.car.is_unwilling() && tasks.iter().any(is_late), || {
            "the car takes nothing, and its order is running out of time; it may be full, asleep, or on a timer of its own".into()
        });
        let departure = tasks.iter().find(|task| task.order.is_none()).filter(|_| !self.car.is_declining());
        let short = departure.and_then(|task| {
            let by = task.by?;
            let planned =
                self.planned_shortfall(situation, by, task.kwh).filter(|_| task.slack(now, pace) > self.spare_hours());
            Some((by, planned.unwrap_or(task.kwh - pace.kw() * hours_between(now, by))))
        });
        let short = short.filter(|&(_, kwh)| kwh > NOTABLE_KWH);
        alarms.set("departure_short", short.is_some(), || {
            let (by, kwh) = short.unwrap_or((now, 0.0));
            format!("the car will be at least {} short on {}", Kwh(kwh), situation.home.day_and_clock(by, now))
        });
    }
}

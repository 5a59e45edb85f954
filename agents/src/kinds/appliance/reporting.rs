//! What an appliance tells the owner, in its status and on its orders.

use jiff::{SignedDuration, TimestampRound, Unit};
use mahas_protocol::dispatch::{OrderStatus, Progress};

use super::Appliance;
use super::job::Stage;
use crate::equipment::Situation;

const UNSTARTED: &str = "Ordered; waiting for someone to start the machine";

impl Appliance {
    /// The action and the reason.
    pub(super) fn words(&self, situation: &Situation) -> (&'static str, String) {
        let home = &situation.home;
        match self.kept.job.as_ref().map(|job| (job, job.stage)) {
            _ if situation.manual() == Some(false) => ("off", "Switched off by hand".into()),
            Some((_, Stage::Paused { start })) => {
                let explained = situation.planned().and_then(|(plan, slot)| {
                    let until = plan.slots.iter().position(|slot| slot.start == start)?;
                    Some(plan.explain_wait(home, slot, until))
                });
                ("paused", format!("Paused {}", explained.unwrap_or_else(|| format!("until {}", home.clock(start)))))
            }
            _ if self.kept.switched_off.is_some() => ("waiting", "Off until there is room for it".into()),
            None if self.free_order(situation).is_some() => ("ready", UNSTARTED.into()),
            None if self.kept.tumbled.is_some() => ("idle", "Finished; it turns its drum until it is emptied".into()),
            None => ("idle", "Ready; start the machine as usual".into()),
            Some((_, Stage::Deciding)) => ("starting", "Just started; seeing whether later is better".into()),
            Some((job, Stage::Running)) => {
                let end =
                    situation.now.wall + SignedDuration::from_secs_f64((self.hours() - job.elapsed).max(0.0) * 3600.0);
                let end = end.round(TimestampRound::new().smallest(Unit::Minute).increment(5)).unwrap_or(end);
                ("running", format!("Its programme runs until about {}, and is not cut", home.clock(end)))
            }
        }
    }

    pub(super) fn progress(&self, situation: &Situation) -> Vec<Progress> {
        let report =
            |number, status, reason: Option<&str>| Progress { number, status, reason: reason.map(str::to_owned) };
        let outcome = self.kept.outcome.map(|(number, status)| {
            report(
                number,
                status,
                (status == OrderStatus::Failed).then_some("the machine did not go on when it had power again"),
            )
        });
        let current = self.kept.job.as_ref().and_then(|job| {
            let status = if job.stage == Stage::Running { OrderStatus::Running } else { OrderStatus::Awarded };
            Some(report(job.order?, status, Some(&self.words(situation).1)))
        });
        let next = self.free_order(situation).map(|order| match order.terms.finish_by {
            Some(by) if by < situation.now.wall => {
                report(order.number, OrderStatus::Failed, Some("nobody started the machine"))
            }
            _ => report(order.number, OrderStatus::Awarded, Some(UNSTARTED)),
        });
        outcome.into_iter().chain(current).chain(next).collect()
    }
}

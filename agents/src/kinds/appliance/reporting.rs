//! What an appliance tells the owner, in its status and on its orders.

use jiff::{SignedDuration, TimestampRound, Unit};
use mahas_protocol::dispatch::{OrderStatus, Progress};
use mahas_protocol::{Doing, Phrased};

use super::Appliance;
use super::job::Stage;
use crate::equipment::{Situation, progress};
use crate::phrases::{Reason, Wait};

impl Appliance {
    /// The action and the reason.
    pub(super) fn words(&self, situation: &Situation) -> (Doing, Reason) {
        let home = &situation.home;
        match self.kept.job.as_ref().map(|job| (job, job.stage)) {
            _ if situation.manual() == Some(false) => (Doing::Off, Reason::SwitchedOffByHand),
            Some((_, Stage::Paused { start })) => {
                let explained = situation.planned().and_then(|(plan, slot)| {
                    let until = plan.slots.iter().position(|slot| slot.start == start)?;
                    Some(plan.explain_wait(home, slot, until))
                });
                (
                    Doing::Paused,
                    Reason::Paused {
                        wait: explained.unwrap_or_else(|| Wait::Until { clock: home.time_of_day(start) }),
                    },
                )
            }
            _ if self.kept.switched_off.is_some() => (Doing::Waiting, Reason::OffUntilRoom),
            None if self.free_order(situation).is_some() => (Doing::Ready, Reason::Unstarted),
            None if self.kept.tumbled.is_some() => (Doing::Idle, Reason::Tumbling),
            None => (Doing::Idle, Reason::ReadyToStart),
            Some((_, Stage::Deciding)) => (Doing::Starting, Reason::JustStarted),
            Some((job, Stage::Running)) => {
                let end =
                    situation.now.wall + SignedDuration::from_secs_f64((self.hours() - job.elapsed).max(0.0) * 3600.0);
                let end = end.round(TimestampRound::new().smallest(Unit::Minute).increment(5)).unwrap_or(end);
                (Doing::Running, Reason::ProgrammeRuns { until: home.time_of_day(end) })
            }
        }
    }

    pub(super) fn progress(&self, situation: &Situation) -> Vec<Phrased<Progress>> {
        let outcome = self.kept.outcome.map(|(number, status)| {
            progress(number, status, (status == OrderStatus::Failed).then_some(Reason::DidNotResume))
        });
        let current = self.kept.job.as_ref().and_then(|job| {
            let status = if job.stage == Stage::Running { OrderStatus::Running } else { OrderStatus::Awarded };
            Some(progress(job.order?, status, Some(self.words(situation).1)))
        });
        let next = self.free_order(situation).map(|order| match order.terms.finish_by {
            Some(by) if by < situation.now.wall => {
                progress(order.number, OrderStatus::Failed, Some(Reason::NobodyStarted))
            }
            _ => progress(order.number, OrderStatus::Awarded, Some(Reason::Unstarted)),
        });
        outcome.into_iter().chain(current).chain(next).collect()
    }
}

//! The resource agent's status.

use std::collections::BTreeMap;
use std::time::Duration;

use mahas_protocol::status::{CircuitLoad, Overload, Status, Supply};
use mahas_protocol::{AgentId, Context, Doing, Instant, Now, Phrased, Satisfaction, Topic, Watts};

use super::Resource;
use super::budget::MAIN;
use super::mains::Sight;
use crate::phrases::Reason;
use crate::rate::Rate;

/// Lets the messages that switch something go first.
const DELAY: Duration = Duration::from_millis(200);
/// A fast meter must not make a status of every reading.
const AT_MOST_EVERY: Duration = Duration::from_secs(1);
const BURST: u32 = 3;

/// Publishes the status when it has changed, a little late and not too often.
pub struct Reporter {
    rate: Rate,
    due: Option<Instant>,
    last: Option<Status>,
}

impl Reporter {
    pub fn new() -> Self {
        Self { rate: Rate::new(AT_MOST_EVERY, BURST), due: None, last: None }
    }

    pub fn report_soon(&mut self, now: Instant) {
        self.due.get_or_insert((now + DELAY).max(self.rate.allowed_from()));
    }

    pub fn due(&self) -> Option<Instant> {
        self.due
    }

    pub fn take_due(&mut self, now: Instant) -> bool {
        self.due.take_if(|due| *due <= now).is_some()
    }

    /// The broker may no longer have the last one.
    pub fn forget(&mut self) {
        self.last = None;
    }

    pub fn report(&mut self, cx: &mut Context, status: Phrased<Status>) {
        if self.last.as_ref() != Some(&status.payload) {
            self.rate.record(cx.now.steady);
            cx.retain(Topic::Status(AgentId::grid()), &status);
            self.last = Some(status.payload);
        }
    }
}

impl Resource {
    /// An exceeded limit as of now, before anyone has yielded.
    pub(super) fn overload_of(&self, limit: usize, now: Now) -> Overload {
        let budget = self.ledger.budget();
        Overload {
            at: now.wall,
            until: None,
            circuit: (limit != MAIN).then(|| self.ledger.limits.list()[limit].name.clone()),
            limit_w: budget.limit(limit),
            power_w: budget.load(limit),
            estimated: self.ledger.mains().rest(now.steady, limit).reading.is_none(),
            yielded_w: BTreeMap::new(),
        }
    }

    pub(super) fn status(&self, cx: &Context) -> Phrased<Status> {
        let (ledger, now) = (&self.ledger, cx.now.steady);
        let (budget, mains) = (ledger.budget(), ledger.mains());
        let (limit_w, sight) = (budget.limit(MAIN), mains.sight(now));
        // A start may be in the reading and be confirmed after it. Counting it twice must not show as an overload.
        let most = mains.rest(now, MAIN).reading.map_or(Watts::MAX, |reading| reading.max(limit_w));
        let power_w = ledger.flow(now, MAIN).min(most);
        let nominal = self.house.grid.nominal_w.unwrap_or(limit_w).min(limit_w);
        let satisfaction = match power_w {
            power if power <= nominal => 100.0,
            power if power > limit_w => 0.0,
            power => 100.0 * (limit_w - power).as_f64() / (limit_w - nominal).as_f64(),
        };
        let (action, reason) = match sight {
            _ if power_w > limit_w => {
                (Doing::Overloaded, Reason::OverLimit { excess: power_w - limit_w, limit: limit_w })
            }
            Sight::Awaited => (Doing::Starting, Reason::AwaitingMeter),
            Sight::Blind => (Doing::Cautious, Reason::MeterUntrusted { base: mains.base(now, MAIN) }),
            _ if power_w < Watts::ZERO => (Doing::Exporting, Reason::Exporting { power: -power_w }),
            _ => (Doing::Supplying, Reason::Free { free: limit_w - power_w, limit: limit_w }),
        };
        let circuits = ledger.limits.list().iter().enumerate().skip(1).map(|(index, limit)| {
            let (power_w, base_w) = (ledger.flow(now, index), mains.base(now, index));
            (limit.name.clone(), CircuitLoad { power_w, base_w, limit_w: budget.limit(index) })
        });
        let mut status = Status::saying(action, reason, &self.alarms);
        self.questions.list_in(&mut status);
        status.map(|said| Status {
            satisfaction: Satisfaction::new(satisfaction).shown(),
            power_w,
            overrides: self.overrides.list().to_vec(),
            supply: Some(Supply {
                limit_w,
                base_w: ledger.base(now),
                assumed_w: (sight == Sight::Blind).then(|| power_w - ledger.drawn_by_agents(now, MAIN)),
                export_limit_w: self.house.grid.export_limit_w,
                circuits: circuits.collect(),
                peak: self.peak.as_ref().map(|peak| peak.standing(cx.now.wall)),
                paid_peak_w: self.peak.as_ref().map(|peak| peak.paid(cx.now.wall)),
                balance: ledger.balance(now),
                overloads: self.overloads.sheddings,
                last_overload: self.overloads.last.clone(),
            }),
            ..said
        })
    }
}

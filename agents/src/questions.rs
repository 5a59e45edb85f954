//! What the owner has been asked to renegotiate.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use mahas_protocol::control::{Control, Wish};
use mahas_protocol::dispatch::{Change, OrderNumber};
use mahas_protocol::emergency::{Constraint, Trouble, WayOut};
use mahas_protocol::status::Status;
use mahas_protocol::{AgentId, Fixed, InHours, Instant, Kelvin, Phrased, Satisfaction, Topic};

use crate::equipment::Situation;
use crate::phrases::{Remedy, Unmet};

/// The owner is asked about one agent no more often than this, however the shortage comes and goes.
const ASK_AGAIN: Duration = Duration::from_secs(1800);
/// Long enough for a meal to be cooked, or whatever else is short of power to pass.
const POSTPONEMENT: SignedDuration = SignedDuration::from_hours(2);
/// A status must stay small.
const MOST_LISTED: usize = 6;
/// The most that the control takes.
const MOST_RELAXED_K: Kelvin = Kelvin(30.0);
/// A way out must ask for something.
const LEAST_RELAXED_K: Kelvin = Kelvin(0.5);
/// Long enough to outlast an evening's peak.
const RELAXED_TIME: Duration = Duration::from_hours(6);

#[derive(Debug, Default)]
pub struct Questions {
    open: Vec<Phrased<Constraint>>,
    asked: BTreeMap<AgentId, Instant>,
}

impl Questions {
    /// Takes what is unmet now. If any of it is news, returns what to send in a `renegotiate`.
    pub fn update(&mut self, now: Instant, mut unmet: Vec<Phrased<Constraint>>) -> Option<Phrased<Vec<Constraint>>> {
        unmet.sort_by(|a, b| a.payload.satisfaction.get().total_cmp(&b.payload.satisfaction.get()));
        self.asked.retain(|_, asked| now - *asked < ASK_AGAIN);
        let constraints = || unmet.iter().map(|question| &question.payload);
        let news = constraints().filter(|constraint| !self.asked.contains_key(&constraint.agent));
        let news: Vec<AgentId> = news.map(|constraint| constraint.agent.clone()).collect();
        for constraint in constraints().filter(|constraint| news.contains(&constraint.agent)) {
            log::warn!(agent = constraint.agent.as_str(); "{}: {}", constraint.agent, constraint.problem);
        }
        self.asked.extend(news.iter().map(|id| (id.clone(), now)));
        unmet.truncate(50);
        self.open = unmet;
        (!news.is_empty()).then(|| self.open.iter().cloned().collect())
    }

    pub fn list_in(&self, status: &mut Phrased<Status>) {
        let Phrased { payload, phrases } = self.open.iter().take(MOST_LISTED).cloned().collect();
        status.payload.questions = payload;
        status.phrases.merge(phrases);
    }
}

/// What is wrong, and what the owner could do about it.
pub fn trouble(problem: Unmet, ways_out: impl IntoIterator<Item = Phrased<WayOut>>) -> Phrased<Trouble> {
    let Phrased { payload: ways_out, mut phrases } = ways_out.into_iter().collect();
    Phrased { payload: Trouble { problem: phrases.add(problem), ways_out }, phrases }
}

/// `from` is when the trouble will arise, if the plan foresees it.
pub fn constraint(
    agent: &AgentId,
    satisfaction: Satisfaction,
    from: Option<Timestamp>,
    trouble: Phrased<Trouble>,
) -> Phrased<Constraint> {
    trouble.map(|Trouble { problem, ways_out }| Constraint {
        agent: agent.clone(),
        satisfaction,
        problem,
        from,
        ways_out,
    })
}

fn way_out(label: Remedy, topic: Topic, payload: &impl serde::Serialize) -> Phrased<WayOut> {
    let payload = serde_json::to_value(payload).unwrap_or_default();
    Phrased::new(WayOut { label: label.to_string(), topic: topic.into(), payload }, [label])
}

pub fn by_control(label: Remedy, agent: &AgentId, wish: Wish, for_min: f64) -> Phrased<WayOut> {
    way_out(label, Topic::Control(agent.clone()), &Control { wish, until: None, for_min: Some(for_min) })
}

pub fn by_change(label: Remedy, change: Change) -> Phrased<WayOut> {
    way_out(label, Topic::ChangeOrder, &change)
}

/// For an order that is short of power now, with no telling for how long.
pub fn by_postponing(situation: &Situation, number: OrderNumber, finish_by: Timestamp) -> Option<Phrased<WayOut>> {
    let now = situation.now.wall;
    // In whole steps, so that it does not change with every second that the order is late.
    let steps = 1 + now.duration_since(finish_by).as_secs().max(0) / POSTPONEMENT.as_secs();
    let later = finish_by.checked_add(POSTPONEMENT.checked_mul(steps.try_into().ok()?)?).ok()?;
    let label = Remedy::FinishBy { when: situation.home.when(later, now) };
    Some(by_change(label, Change { number, finish_by: Some(later), energy_kwh: None }))
}

/// For trouble whose end nobody knows.
pub fn by_relaxing_now(agent: &AgentId, by: f64, too_cold: bool) -> Phrased<WayOut> {
    by_relaxing(agent, by.max(LEAST_RELAXED_K.0), too_cold, RELAXED_TIME.in_hours())
}

/// Accepts a level that lies `by` outside the band, rounded up to half a degree.
pub fn by_relaxing(agent: &AgentId, by: f64, too_cold: bool, hours: f64) -> Phrased<WayOut> {
    let by_k = ((by * 2.0).ceil() / 2.0).min(MOST_RELAXED_K.0);
    let (named, shown) = (agent.clone(), Fixed(hours));
    let label = match too_cold {
        true => Remedy::Cooler { agent: named, by_k, hours: shown },
        false => Remedy::Warmer { agent: named, by_k, hours: shown },
    };
    by_control(label, agent, Wish::Relax { by_k }, hours * 60.0)
}

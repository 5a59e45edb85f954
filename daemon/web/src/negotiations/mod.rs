//! The latest negotiations, as steps in plain words.

mod words;

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use jiff::Timestamp;
use mahas_protocol::{AgentId, Instant, Mechanism, Message, Now, Phrased, Topic, Watts};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::phrases::Told;

const KEPT_PER_MECHANISM: usize = 20;
const MOST_STEPS: usize = 200;
const MOST_WAITING_STEPS: usize = 20;
const MOST_GRANTS: usize = 4000;
/// After this, the same number is another negotiation, as when the resource agent has started anew.
const LONGEST_SILENCE: Duration = Duration::from_secs(300);
/// A battery that follows the meter changes by less than this all the time.
const NOTABLE_CHANGE: Watts = Watts::new(100);

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Negotiation {
    /// Rises with each negotiation that the daemon hears, from 1 at its start.
    pub id: u64,
    pub mechanism: Mechanism,
    /// As in the messages.
    pub number: u64,
    pub started: Timestamp,
    /// An emergency check that has changed nobody's power. Only the latest is kept.
    pub routine: bool,
    pub steps: Vec<Step>,
    /// Whose power it changed, and to what.
    pub changes: Vec<Grant>,
    /// How many more steps there were.
    pub omitted: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Grant {
    pub agent: AgentId,
    pub power_w: Watts,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    pub at: Timestamp,
    pub from: AgentId,
    /// `all` for a request.
    pub to: AgentId,
    #[serde(rename = "type")]
    pub kind: StepKind,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StepKind {
    Help,
    Request,
    Propose,
    Accept,
    Refuse,
    Renegotiate,
}

struct Entry {
    negotiation: Negotiation,
    /// Its steps. These take less room than their phrases, which are made when somebody looks.
    told: Vec<Told>,
    heard: Instant,
    revision: u64,
}

/// Gathers messages into negotiations.
#[derive(Default)]
pub struct Log {
    entries: VecDeque<Entry>,
    /// Calls for help and standing offers, which belong to the negotiation that they start.
    waiting: HashMap<Mechanism, Vec<(Step, Option<Told>)>>,
    grants: HashMap<AgentId, Watts>,
    last_id: u64,
    pub(crate) revision: u64,
}

impl Log {
    pub fn hear(&mut self, now: Now, topic: &Topic, message: &Message) {
        let Some(said) = words::read(now.wall, topic, message) else { return };
        let Some(number) = said.negotiation else {
            let waiting = self.waiting.entry(said.mechanism).or_default();
            waiting.retain(|(step, _)| step.from != said.step.from);
            if waiting.len() < MOST_WAITING_STEPS {
                waiting.push((said.step, said.told));
            }
            return;
        };
        let change = said.granted.filter(|&watts| self.is_change(&said.step.to, watts) || said.is_shedding);
        let is_same = |entry: &Entry| {
            (entry.negotiation.mechanism, entry.negotiation.number) == (said.mechanism, number)
                && now.steady - entry.heard < LONGEST_SILENCE
        };
        let index = match self.entries.iter().rposition(is_same) {
            Some(index) => index,
            // Anyone may propose, so that alone must not push real negotiations out.
            None if said.step.kind == StepKind::Propose => return,
            None => self.open(now, said.mechanism, number),
        };
        self.revision += 1;
        let entry = &mut self.entries[index];
        (entry.heard, entry.revision) = (now.steady, self.revision);
        let negotiation = &mut entry.negotiation;
        negotiation.routine &= change.is_none() && said.step.kind != StepKind::Renegotiate;
        // In a large house, the decisions that change something get the room that the offers leave.
        if negotiation.steps.len() < if change.is_some() { 2 * MOST_STEPS } else { MOST_STEPS } {
            negotiation.changes.extend(change.map(|power_w| Grant { agent: said.step.to.clone(), power_w }));
            negotiation.steps.push(said.step);
            entry.told.extend(said.told);
        } else {
            negotiation.omitted += 1;
        }
    }

    /// Oldest first.
    pub fn changed_since(&self, revision: u64) -> Vec<Negotiation> {
        self.entries_since(revision).map(|entry| entry.negotiation.clone()).collect()
    }

    pub(crate) fn phrased_since(&self, revision: u64) -> Vec<Phrased<Negotiation>> {
        self.entries_since(revision).map(|entry| Phrased::new(entry.negotiation.clone(), &entry.told)).collect()
    }

    fn entries_since(&self, revision: u64) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.revision > revision)
    }

    fn open(&mut self, now: Now, mechanism: Mechanism, number: u64) -> usize {
        let is_kin = |entry: &Entry| entry.negotiation.mechanism == mechanism;
        self.entries.retain(|entry| !(is_kin(entry) && entry.negotiation.routine));
        if self.entries.iter().filter(|entry| is_kin(entry)).count() >= KEPT_PER_MECHANISM
            && let Some(oldest) = self.entries.iter().position(is_kin)
        {
            self.entries.remove(oldest);
        }
        self.last_id += 1;
        let (steps, told): (_, Vec<_>) = self.waiting.remove(&mechanism).unwrap_or_default().into_iter().unzip();
        let negotiation = Negotiation {
            id: self.last_id,
            mechanism,
            number,
            started: now.wall,
            routine: mechanism == Mechanism::Emergency,
            steps,
            changes: Vec::new(),
            omitted: 0,
        };
        let told = told.into_iter().flatten().collect();
        self.entries.push_back(Entry { negotiation, told, heard: now.steady, revision: 0 });
        self.entries.len() - 1
    }

    /// Compares with the last grant that counted as a change, so that small steps add up.
    fn is_change(&mut self, agent: &AgentId, watts: Watts) -> bool {
        let before = self.grants.get(agent).copied().unwrap_or_default();
        let changed = (watts - before).abs() >= NOTABLE_CHANGE || (watts == Watts::ZERO) != (before == Watts::ZERO);
        if changed {
            if self.grants.len() >= MOST_GRANTS {
                self.grants.clear();
            }
            self.grants.insert(agent.clone(), watts);
        }
        changed
    }
}

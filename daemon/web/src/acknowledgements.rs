//! The alarms that the owner has said they know of, each until it clears.

use std::collections::BTreeMap;
use std::time::Duration;

use mahas_protocol::{AgentId, BadMessage, Context, Instant, Memory, Message, Now, Phrased, Validate};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Site;
use crate::picture::Heard;
use crate::snapshot::{Agent, Snapshot};

pub(crate) const TOPIC: &str = "mahas/alarm/acknowledge";
const MEMORY_KEY: &str = "acknowledged";
const MOST_KEPT: usize = 2000;
/// After a restart an agent may need this long to notice again that a sensor is silent or a room stays cold.
pub const ALARMS_RETURN_WITHIN: Duration = Duration::from_hours(3);
const GATEWAY_ALARMS_RETURN_WITHIN: Duration = Duration::from_secs(30);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub(crate) struct AlarmId {
    pub agent: AgentId,
    pub name: String,
}

impl Validate for AlarmId {
    const MOST_BYTES: usize = 512;
}

/// The house as the page gets it.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Snapshot")]
pub(crate) struct Overview {
    #[serde(flatten)]
    house: Phrased<Snapshot>,
    /// Those of its alarms that the owner has acknowledged.
    acknowledged: Vec<AlarmId>,
}

impl Overview {
    pub fn take(site: &Site) -> Self {
        let house = Snapshot::take(site);
        let standing = house.payload.alarms.iter();
        let ids = standing.map(|raised| AlarmId { agent: raised.agent.clone(), name: raised.alarm.name.clone() });
        let heard = site.picture.lock();
        let acknowledged = ids.filter(|id| heard.acknowledged.contains(id)).collect();
        Self { house, acknowledged }
    }
}

/// One from an earlier run has the time until which its alarm may yet show again.
#[derive(Default)]
pub(crate) struct Acknowledgements(BTreeMap<AlarmId, Option<Instant>>);

impl Acknowledgements {
    pub fn recall(now: Now, memory: &Memory) -> Self {
        let stored: Vec<AlarmId> = memory.get(MEMORY_KEY).unwrap_or_default();
        let awaited = |id: AlarmId| {
            let patience =
                if id.agent == AgentId::gateway() { GATEWAY_ALARMS_RETURN_WITHIN } else { ALARMS_RETURN_WITHIN };
            (id, Some(now.steady + patience))
        };
        Self(stored.into_iter().map(awaited).collect())
    }

    pub fn contains(&self, id: &AlarmId) -> bool {
        self.0.contains_key(id)
    }

    fn store(&self, cx: &mut Context) {
        cx.commit(MEMORY_KEY, &self.0.keys().collect::<Vec<_>>());
    }
}

impl Heard {
    pub fn stands(&self, id: &AlarmId) -> bool {
        Agent::read(&self.house, &id.agent).has_alarm(&id.name)
    }

    pub fn acknowledge(&mut self, cx: &mut Context, message: &Message) -> Result<(), BadMessage> {
        let id: AlarmId = message.parse()?;
        BadMessage::unless(
            !message.retain,
            "a retained acknowledgement is ignored, since it would return at every start",
        )?;
        BadMessage::unless(self.stands(&id), "there is no such alarm")?;
        if !self.acknowledged.contains(&id) {
            let has_room = self.acknowledged.0.len() < MOST_KEPT;
            BadMessage::unless(has_room, format_args!("at most {MOST_KEPT} alarms can be acknowledged"))?;
            self.acknowledged.0.insert(id, None);
            self.acknowledged.store(cx);
            self.revisions.house += 1;
        }
        Ok(())
    }

    /// After a `message` about `agent`, forgets those of its alarms that have cleared.
    pub fn review_acknowledgements(&mut self, cx: &mut Context, agent: &AgentId, message: &Message) {
        let kept = &mut self.acknowledged.0;
        let before = kept.len();
        kept.retain(|_, awaited_until| awaited_until.is_none_or(|until| cx.now.steady < until));
        if kept.keys().any(|id| id.agent == *agent) {
            let agent = Agent::read(&self.house, agent);
            // One that has only gone offline has not withdrawn its alarms. One that was removed has no status.
            let is_unheard = !agent.presence.online && agent.status.is_some();
            let is_over = |id: &AlarmId, awaited_until: &mut Option<Instant>| {
                let stands = agent.has_alarm(&id.name);
                // What was retained from the last run is no sign that the alarm has returned.
                awaited_until.take_if(|_| stands && !message.retain);
                !stands && !is_unheard && awaited_until.is_none()
            };
            kept.retain(|id, awaited_until| id.agent != agent.id || !is_over(id, awaited_until));
        }
        if kept.len() < before {
            self.acknowledged.store(cx);
        }
    }
}

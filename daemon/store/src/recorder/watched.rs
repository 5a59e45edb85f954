//! What is true of a house that is only watched, whose agents take their commands for carried out.

use std::collections::{BTreeMap, BTreeSet};

use mahas_protocol::device::DeviceState;
use mahas_protocol::status::Status;
use mahas_protocol::{AgentId, Watts};

/// Before the reason of a decision that switched nothing.
pub const MARK: &str = "watching only: ";

/// The agents whose status is not to be believed, with what their devices report.
pub struct Watched(BTreeMap<AgentId, Reported>);

#[derive(Default)]
struct Reported {
    power: Option<Watts>,
    has_sensor: bool,
    /// For the mains meter: the resource agent does not trust it.
    is_doubted: bool,
}

impl Watched {
    pub fn new(commanding: BTreeSet<AgentId>) -> Self {
        Self(commanding.into_iter().chain([AgentId::grid()]).map(|id| (id, Reported::default())).collect())
    }

    pub fn covers(&self, id: &AgentId) -> bool {
        self.0.contains_key(id)
    }

    pub fn hear_device(&mut self, id: &AgentId, state: &DeviceState) {
        if let Some(reported) = self.0.get_mut(id) {
            reported.power = state.power_w.filter(|_| state.online != Some(false));
            reported.has_sensor = state.sensor_seen.is_some();
        }
    }

    pub fn hear_status(&mut self, id: &AgentId, status: &Status) {
        if let Some(reported) = self.0.get_mut(id) {
            reported.is_doubted = status.supply.as_ref().is_some_and(|supply| supply.balance.is_none());
        }
    }

    /// What equipment draws unmeasured stays part of everything else.
    pub fn power(&self, id: &AgentId) -> Option<Watts> {
        let reported = self.0.get(id)?;
        let unmeasured = (*id != AgentId::grid()).then_some(Watts::ZERO);
        reported.power.filter(|_| !reported.is_doubted).or(unmeasured)
    }

    /// Without a sensor, a level is a model's answer to the commands.
    pub fn has_sensor(&self, id: &AgentId) -> bool {
        self.0.get(id).is_some_and(|reported| reported.has_sensor)
    }
}

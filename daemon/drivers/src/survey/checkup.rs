use mahas_protocol::device::Equipment;
use mahas_protocol::{AgentId, Message, Now, via};

use super::watch::{Observation, Watch};
use crate::device::Role;
use crate::settings::{Devices, Meter};

/// Listens to the configured devices. It can run beside their drivers, since it switches and sets nothing.
#[derive(Default)]
pub struct Checkup(Vec<(AgentId, Watch)>);

impl Checkup {
    pub fn add_mains(&mut self, meter: &Meter) {
        self.0.push((AgentId::grid(), Watch::new(meter.link())));
    }

    /// Leaves out what has nothing to report, as a bare set-point.
    pub fn add(&mut self, id: &AgentId, devices: &Devices, equipment: Equipment) {
        let links = devices.links(id, Some(equipment));
        let speaking = links.filter(|link| !link.dialect.subscriptions().is_empty());
        self.0.extend(speaking.map(|link| (id.clone(), Watch::new(link))));
    }

    /// To publish on connecting.
    pub fn greeting(&mut self) -> Vec<Message> {
        self.0.iter_mut().flat_map(|(_, watch)| watch.questions()).collect()
    }

    /// To publish every few seconds, as a driver would.
    pub fn polls(&mut self) -> Vec<Message> {
        let meters = self.0.iter_mut().map(|(_, watch)| &mut watch.link).filter(|link| link.role == Role::Meter);
        meters.filter_map(|link| link.dialect.poll_period().and_then(|_| link.dialect.ask_reading())).collect()
    }

    /// To publish as often: the questions to devices that say nothing unasked.
    pub fn refresh(&mut self, now: Now) -> Vec<Message> {
        let due = self.0.iter_mut().flat_map(|(_, watch)| watch.link.refresh(now.steady));
        due.filter(|ask| via::is_question(&ask.topic)).collect()
    }

    /// In the order of [`Self::observations`]: what its connection says of each device that is not on MQTT.
    pub fn troubles(&self) -> Vec<Option<String>> {
        self.0.iter().map(|(_, watch)| watch.link.trouble().map(|trouble| trouble.to_string())).collect()
    }

    /// Takes any message, and returns what to publish in reply.
    pub fn hear(&mut self, now: Now, message: &Message) -> Vec<Message> {
        self.0.iter_mut().flat_map(|(_, watch)| watch.hear(now, message)).collect()
    }

    pub fn observations(&self) -> Vec<(AgentId, Observation)> {
        self.0.iter().map(|(id, watch)| (id.clone(), watch.observation())).collect()
    }
}

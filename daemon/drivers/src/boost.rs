//! A second contact that asks a heat pump to run harder, such as SG-Ready's. It draws nothing of its own.

use std::time::Duration;

use mahas_protocol::device::Fallback;
use mahas_protocol::{AlarmKind, Alarms, Instant, Message, Now, Watts};

use crate::link::DeviceLink;
use crate::phrases::DeviceAlert;
use crate::relay::Relay;
use crate::state::Outbox;

pub(crate) struct Boost {
    pub link: DeviceLink,
    relay: Relay,
}

impl Boost {
    pub fn new(link: DeviceLink, deadman: Duration) -> Self {
        Self { link, relay: Relay::new(Watts::ZERO, Fallback::Off, deadman) }
    }

    pub fn connect(&mut self, outbox: &mut Outbox) {
        self.link.forgive();
        outbox.later.extend(self.link.dialect.greet());
        self.relay.start_over(&self.link);
    }

    pub fn hear(&mut self, now: Now, message: &Message, outbox: &mut Outbox) {
        let Some(news) = self.link.hear(now.steady, message) else { return };
        if news.returned {
            outbox.later.extend(self.link.dialect.greet());
        }
        outbox.later.extend(self.link.dialect.follow_ups());
        self.relay.hear(now, &self.link, &news);
    }

    /// Says when to act again.
    pub fn act(&mut self, now: Instant, wish: Option<bool>, outbox: &mut Outbox) -> Option<Instant> {
        outbox.later.extend(self.link.refresh(now));
        self.relay.act(now, wish, &mut self.link, outbox);
        self.relay.next_deadline(now, &self.link).into_iter().chain(self.link.next_deadline(now)).min()
    }

    pub fn fall_back(&mut self, now: Instant, outbox: &mut Outbox) {
        self.relay.fall_back(now, &mut self.link, outbox);
    }

    pub fn raise_alarms(&self, now: Instant, alarms: &mut Alarms) {
        alarms.raise_while(
            AlarmKind::BoostUnconfirmed,
            self.link.is_away(now) || self.relay.ignores(now, &self.link).is_some(),
            || DeviceAlert::BoostUnconfirmed { place: format!("{:?}", self.link.device.keys.place()) },
        );
    }
}

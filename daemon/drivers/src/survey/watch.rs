//! Listens to one device, and asks it only what changes nothing.

use std::time::Duration;

use mahas_protocol::device::DeviceState;
use mahas_protocol::{AgentId, Instant, Message, Now, SAME_BURST, Watts, via};

use crate::device::Role;
use crate::dialect::Timer;
use crate::link::DeviceLink;
use crate::state::State;

/// What was heard of one device in one role.
#[derive(Clone, Debug, Default)]
pub struct Observation {
    pub role: &'static str,
    pub dialect: &'static str,
    pub topic: String,
    pub state: DeviceState,
    /// Something came on its topics, if only a message that was not understood.
    pub heard: bool,
    /// It gave what its role needs.
    pub understood: bool,
    /// It can be asked, so silence is a fault and not just a lack of news.
    pub answers: bool,
    /// Its firmware lacks the timer that its fallback needs.
    pub timer_failing: bool,
    /// How many fresh power readings came, and the longest wait between two.
    pub readings: u32,
    pub longest_gap: Duration,
    /// The least and the most of its power readings.
    pub power_range: Option<(Watts, Watts)>,
}

impl Observation {
    /// Its readings in a few words, such as `on, 1980 W`.
    pub fn summary(&self) -> String {
        let state = &self.state;
        let word = |flag: Option<bool>, yes: &str, no: &str| flag.map(|flag| if flag { yes } else { no }.to_owned());
        let parts = [
            word(state.online.filter(|online| !online), "", "offline"),
            word(state.on, "on", "off"),
            state.power_w.map(|watts| watts.to_string()),
            state.temperature_c.map(|celsius| celsius.to_string()),
            state.humidity_percent.map(|percent| format!("{percent:.0} % humidity")),
            state.charge_percent.map(|percent| format!("{percent:.0} % charged")),
            state.co2_ppm.map(|ppm| format!("{ppm:.0} ppm")),
            state.illuminance_lx.map(|lux| format!("{lux:.0} lx")),
            word(state.window_open, "open", "closed"),
            word(state.occupied, "occupied", "vacant"),
            word(state.plugged_in, "plugged in", "unplugged"),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

pub(super) struct Watch {
    pub link: DeviceLink,
    state: State,
    seen: Observation,
    read_at: Option<Instant>,
}

impl Watch {
    pub fn new(link: DeviceLink) -> Self {
        let seen = Observation {
            role: link.role.key(),
            dialect: link.device.keys.dialect(),
            topic: link.device.keys.place(),
            answers: link.device.via.is_some()
                || link.dialect.answers() && (link.role == Role::Switch || link.dialect.poll_period().is_some()),
            ..Observation::default()
        };
        Self { link, state: State::new(AgentId::all()), seen, read_at: None }
    }

    pub fn questions(&mut self) -> Vec<Message> {
        let mut questions = self.link.dialect.greet();
        if self.link.role == Role::Switch {
            questions.extend(self.link.dialect.ask_state());
        }
        questions.retain(|ask| !via::is_traffic(&ask.topic) || via::is_question(&ask.topic));
        questions
    }

    /// Returns the questions for a device that has only now connected.
    pub fn hear(&mut self, now: Now, message: &Message) -> Vec<Message> {
        let Some(news) = self.link.hear(now.steady, message) else { return Vec::new() };
        let report = &news.report;
        let is_sign = report.online.is_none() && !(report.cached && self.seen.answers);
        self.seen.heard |= is_sign && (report.alive || message.topic == self.seen.topic);
        self.state.known.on = report.on.or(self.state.known.on).filter(|_| self.link.role == Role::Switch);
        for &(quantity, value) in &report.values {
            self.state.record(now, quantity, value, report.cached);
        }
        if let Some(reading) = news.power.filter(|_| self.link.role != Role::Sensor) {
            self.state.record_power(now, reading);
            let (least, most) = self.seen.power_range.unwrap_or((reading.watts, reading.watts));
            self.seen.power_range = Some((least.min(reading.watts), most.max(reading.watts)));
            let gap = self.read_at.map(|then| now.steady - then);
            if !reading.cached && gap.is_none_or(|gap| gap > SAME_BURST) {
                self.read_at = Some(now.steady);
                self.seen.readings += 1;
                self.seen.longest_gap = self.seen.longest_gap.max(gap.unwrap_or_default());
            }
        }
        self.seen.understood |= match self.link.role {
            Role::Switch => report.on.is_some() && !(report.cached && self.seen.answers),
            Role::Meter => news.power.is_some(),
            Role::Sensor => !report.values.is_empty(),
            Role::Setpoint => report.alive,
        };
        let mut questions = if news.returned { self.questions() } else { Vec::new() };
        questions.extend(self.link.dialect.follow_ups().into_iter().filter(|ask| via::is_question(&ask.topic)));
        questions
    }

    pub fn is_understood(&self) -> bool {
        self.seen.understood
    }

    pub fn observation(&self) -> Observation {
        let online = self.link.said_offline().then_some(false);
        Observation {
            state: DeviceState { online, ..self.state.known.clone() },
            timer_failing: self.link.dialect.timer() == Timer::Failing,
            ..self.seen.clone()
        }
    }
}

//! The mains meter, as the node `driver/grid`.

use std::time::Duration;

use mahas_protocol::{AgentId, AlarmKind, Context, Instant, Message, Node, SAME_BURST};

use crate::device::Quantity;
use crate::flood::Flood;
use crate::link::{self, DeviceLink};
use crate::phrases::DeviceAlert;
use crate::power::Reading;
use crate::settings::Meter;
use crate::state::{Outbox, State};

/// A meter that can be asked is asked whenever it has been quiet this long.
const POLL: Duration = Duration::from_secs(2);
/// One long gap is only a steady load, for a meter that reports on change.
const SLOW_GAPS: u32 = 5;

pub(crate) struct Mains {
    state: State,
    link: DeviceLink,
    flood: Flood,
    poll_at: Option<Instant>,
    link_deadline: Option<Instant>,
    asked_at: Instant,
    read_at: Option<Instant>,
    slow_gaps: u32,
}

impl Mains {
    pub fn new(meter: &Meter) -> Self {
        Self {
            state: State::new(AgentId::grid()),
            link: meter.link(),
            flood: Flood::default(),
            poll_at: None,
            link_deadline: None,
            asked_at: Instant::START,
            read_at: None,
            slow_gaps: 0,
        }
    }

    fn note_reading(&mut self, now: Instant) {
        self.poll_later(now);
        let Some(gap) = self.read_at.replace(now).map(|then| now - then).filter(|&gap| gap > SAME_BURST) else {
            return;
        };
        self.slow_gaps = if gap > Meter::TOO_SLOW { self.slow_gaps.saturating_add(1) } else { 0 };
        self.state.alarms.raise_while(AlarmKind::MeterSlow, self.slow_gaps >= SLOW_GAPS, || {
            let alert = DeviceAlert::MeterSlow { seconds: gap.as_secs() };
            match self.link.dialect.speed_advice() {
                Some(advice) => DeviceAlert::Advised { alert: Box::new(alert), advice },
                None => alert,
            }
        });
    }

    /// One that talks is still asked once in its own period, since the question may be what keeps it talking.
    fn poll_later(&mut self, now: Instant) {
        self.poll_at = self.link.dialect.poll_period().map(|period| (now + POLL).min(self.asked_at + period));
    }

    /// Publishes all but the last, which goes out with the rest of the news.
    fn record(&mut self, cx: &mut Context, readings: Vec<Reading>) {
        for (index, reading) in readings.into_iter().enumerate() {
            if index > 0 {
                self.publish(cx, Vec::new());
            }
            self.state.record_power(cx.now, reading);
        }
    }

    fn publish(&mut self, cx: &mut Context, mut later: Vec<Message>) {
        later.extend(self.link.refresh(cx.now.steady));
        self.link_deadline = self.link.next_deadline(cx.now.steady);
        self.state.known.online = self.link.online(cx.now.steady);
        self.link.raise_alarms(cx.now.steady, &mut self.state.alarms);
        self.state.send(cx, Outbox { later, ..Outbox::default() });
    }
}

impl Node for Mains {
    fn name(&self) -> String {
        format!("driver/{}", self.state.id)
    }

    fn subscriptions(&self) -> Vec<String> {
        link::subscriptions([&self.link])
    }

    fn will(&self) -> Option<Message> {
        Some(self.state.will())
    }

    fn on_connect(&mut self, cx: &mut Context) {
        self.state.reconnected();
        self.asked_at = cx.now.steady;
        self.poll_later(cx.now.steady);
        let greeting = self.link.dialect.greet();
        self.publish(cx, greeting);
    }

    fn on_message(&mut self, cx: &mut Context, message: &Message) {
        let Some(news) = self.link.hear(cx.now.steady, message) else { return };
        if news.power.is_some_and(|reading| !reading.cached) {
            self.note_reading(cx.now.steady);
        }
        let readings = news.power.map(|reading| self.flood.thin(cx.now.steady, reading)).unwrap_or_default();
        self.record(cx, readings);
        for &(quantity, value) in news.report.values.iter().filter(|(quantity, _)| *quantity == Quantity::Energy) {
            self.state.record(cx.now, quantity, value, news.report.cached);
        }
        if !news.report.cached {
            self.state.known.tariff = news.report.tariff.or(self.state.known.tariff);
        }
        let mut later = if news.returned { self.link.dialect.greet() } else { Vec::new() };
        if self.link.device.via.is_some() {
            later.extend(self.link.dialect.follow_ups());
        }
        if self.flood.next_deadline().is_none() || !later.is_empty() {
            self.publish(cx, later);
        }
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.poll_at.into_iter().chain(self.link_deadline).chain(self.flood.next_deadline()).min()
    }

    fn on_deadline(&mut self, cx: &mut Context) {
        let held = self.flood.release(cx.now.steady);
        if !held.is_empty() || self.link_deadline.is_some_and(|at| at <= cx.now.steady) {
            self.record(cx, held);
            return self.publish(cx, Vec::new());
        }
        self.asked_at = cx.now.steady;
        self.poll_later(cx.now.steady);
        if !self.link.said_offline() {
            self.link.dialect.ask_reading().into_iter().for_each(|question| cx.send(question));
        }
    }
}

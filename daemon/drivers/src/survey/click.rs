//! Moves a switch for a moment, so that its owner can tell which one it is.

use std::time::Duration;

use mahas_protocol::device::Fallback;
use mahas_protocol::{AgentId, Context, Instant, Message, Node, via};

use crate::device::{Device, Role};
use crate::dialect::Setup;
use crate::link::{self, DeviceLink};

const NAME: &str = "click";
/// For the switch to say how it is, to move, and to come back.
const PATIENCE: Duration = Duration::from_secs(4);
/// Long enough to hear, and too short for a fuse to notice.
const HOLD: Duration = Duration::from_secs(2);
const REPEAT: Duration = Duration::from_secs(1);
/// A switch with a timer goes back by itself after this, should the gateway die meanwhile.
const DEADMAN: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClickOutcome {
    /// It moved, and is back.
    Done {
        was_on: bool,
    },
    /// It did not say how it is, so it was sent no command.
    NoAnswer,
    NotSwitched,
    /// It has not confirmed that it is back.
    NotRestored,
}

#[derive(Clone, Copy)]
enum Step {
    Looking,
    Moving { was_on: bool },
    Holding { was_on: bool },
    Restoring { was_on: bool, has_moved: bool },
}

pub(crate) struct Click {
    link: DeviceLink,
    step: Step,
    /// When the step ends, and when its question or command is sent again.
    times: Option<(Instant, Instant)>,
    /// What the switch has said during this step.
    on: Option<bool>,
    is_timed: bool,
    report: Option<Box<dyn FnOnce(ClickOutcome) + Send>>,
}

impl Click {
    pub fn new(device: &Device, report: Box<dyn FnOnce(ClickOutcome) + Send>) -> Self {
        // The timers that an owner can choose are settings, or work only on some models.
        let device = Device { timer: None, ..device.clone() };
        let agent: AgentId = NAME.parse().expect("it is a plain word");
        let (role, fallback) = (Role::Switch, Fallback::Off);
        let setup = Setup { device, keys: (), role, agent, equipment: None, seat: 0, fallback, deadman: DEADMAN };
        let (link, report) = (DeviceLink::new(setup), Some(report));
        Self { link, step: Step::Looking, times: None, on: None, is_timed: false, report }
    }

    fn begin(&mut self, cx: &mut Context, step: Step) {
        let now = cx.now.steady;
        let length = if matches!(step, Step::Holding { .. }) { HOLD } else { PATIENCE };
        (self.step, self.on, self.times) = (step, None, Some((now + length, now + REPEAT)));
        match step {
            Step::Looking => send(cx, self.link.dialect.greet().into_iter().chain(self.link.dialect.ask_state())),
            Step::Moving { was_on } => {
                self.is_timed = !self.link.dialect.stores_timer();
                self.fall_to(if self.is_timed { was_on } else { !was_on });
                self.switch(cx, !was_on);
            }
            Step::Holding { .. } => {}
            Step::Restoring { was_on, .. } => {
                self.fall_to(was_on);
                self.switch(cx, was_on);
            }
        }
    }

    /// A command to this state starts no timer, and one to the other state does.
    fn fall_to(&mut self, on: bool) {
        self.link.dialect.fall_to(if on != self.link.device.invert { Fallback::On } else { Fallback::Off });
    }

    fn switch(&mut self, cx: &mut Context, on: bool) {
        let commands = self.link.dialect.switch(cx.now.steady, on != self.link.device.invert);
        send(cx, commands);
    }

    fn end(&mut self, cx: &mut Context, outcome: ClickOutcome) {
        if self.is_timed && outcome != ClickOutcome::NotRestored {
            // With a fallback to on, the owner's own timer would be cleared as well.
            self.link.dialect.fall_to(Fallback::Off);
            send(cx, self.link.dialect.cancel_timer());
        }
        self.times = None;
        self.report.take().into_iter().for_each(|report| report(outcome));
    }

    fn advance(&mut self, cx: &mut Context) {
        let Some((ends_at, repeat_at)) = self.times else { return };
        let now = cx.now.steady;
        let is_over = ends_at <= now;
        send(cx, self.link.refresh(now));
        match (self.step, self.on) {
            (Step::Looking, Some(was_on)) => self.begin(cx, Step::Moving { was_on }),
            (Step::Looking, None) if is_over => self.end(cx, ClickOutcome::NoAnswer),
            (Step::Moving { was_on }, Some(on)) if on != was_on => self.begin(cx, Step::Holding { was_on }),
            // The command may yet arrive, so it is taken back all the same.
            (Step::Moving { was_on }, _) if is_over => self.begin(cx, Step::Restoring { was_on, has_moved: false }),
            (Step::Holding { was_on }, _) if is_over => self.begin(cx, Step::Restoring { was_on, has_moved: true }),
            (Step::Restoring { was_on, has_moved }, Some(on)) if on == was_on => {
                self.end(cx, if has_moved { ClickOutcome::Done { was_on } } else { ClickOutcome::NotSwitched });
            }
            (Step::Restoring { .. }, _) if is_over => self.end(cx, ClickOutcome::NotRestored),
            (step, _) if repeat_at <= now => {
                self.times = Some((ends_at, now + REPEAT));
                if let Step::Restoring { was_on, .. } = step {
                    self.switch(cx, was_on);
                }
                send(cx, self.link.dialect.ask_state());
            }
            _ => {}
        }
    }
}

fn send(cx: &mut Context, messages: impl IntoIterator<Item = Message>) {
    messages.into_iter().for_each(|message| cx.send(message));
}

impl Node for Click {
    fn name(&self) -> String {
        NAME.into()
    }

    fn subscriptions(&self) -> Vec<String> {
        link::subscriptions([&self.link])
    }

    fn on_connect(&mut self, cx: &mut Context) {
        if self.times.is_none() && self.report.is_some() {
            self.begin(cx, Step::Looking);
        }
    }

    fn on_message(&mut self, cx: &mut Context, message: &Message) {
        let Some(news) = self.link.hear(cx.now.steady, message).filter(|_| self.times.is_some()) else { return };
        let is_current = !(news.report.cached && self.link.dialect.answers());
        self.on = news.report.on.filter(|_| is_current).or(self.on);
        // On MQTT these are settings that a driver would make.
        send(cx, self.link.dialect.follow_ups().into_iter().filter(|next| via::is_traffic(&next.topic)));
        self.advance(cx);
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.times.map(|(ends_at, repeat_at)| ends_at.min(repeat_at))
    }

    fn on_deadline(&mut self, cx: &mut Context) {
        self.advance(cx);
    }
}

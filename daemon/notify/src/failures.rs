//! The alarms about channels that keep failing, since their own messages cannot tell of that.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use mahas_protocol::{AgentId, Alarm, AlarmKind, Alarms, Phrased};

use crate::channel::{HEARTBEAT, Outcome};
use crate::phrases::NotifyAlert;

/// In a row. Fewer can be a server that restarts.
const FAILURES_FOR_ALARM: u32 = 3;

/// Shared by the notifier, its test button, and the gateway, whose status holds the alarms.
#[derive(Clone)]
pub struct Failures(Arc<Mutex<State>>);

struct State {
    /// By channel, with the last cause.
    in_a_row: BTreeMap<&'static str, (u32, String)>,
    alarms: Alarms,
}

impl Default for Failures {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(State::new())))
    }
}

impl Failures {
    pub fn alarms(&self) -> Vec<Phrased<Alarm>> {
        self.state().alarms.phrased().collect()
    }

    pub(crate) fn note(&self, channel: &'static str, outcome: &Outcome) {
        let mut state = self.state();
        let before = state.in_a_row.get(channel).map_or(0, |(count, _)| *count);
        state.set(channel, outcome.clone().err().map(|cause| (before.saturating_add(1), cause)));
    }

    /// The cause for each channel that has an alarm.
    pub(crate) fn standing(&self) -> BTreeMap<String, String> {
        let state = self.state();
        let raised = state.in_a_row.iter().filter(|(_, (count, _))| *count >= FAILURES_FOR_ALARM);
        raised.map(|(channel, (_, cause))| (channel.to_string(), cause.clone())).collect()
    }

    /// Starts over with what stood in an earlier run, for the `channels` that there still are.
    pub(crate) fn restore(&self, channels: impl Iterator<Item = &'static str>, stood: &BTreeMap<String, String>) {
        let mut state = self.state();
        *state = State::new();
        for channel in channels {
            state.set(channel, stood.get(channel).map(|cause| (FAILURES_FOR_ALARM, cause.clone())));
        }
    }

    pub(crate) fn clear(&self) {
        *self.state() = State::new();
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn new() -> Self {
        Self { in_a_row: BTreeMap::new(), alarms: Alarms::new(AgentId::gateway()) }
    }

    fn set(&mut self, channel: &'static str, failures: Option<(u32, String)>) {
        let (count, cause) = failures.unwrap_or_default();
        self.in_a_row.insert(channel, (count, cause.clone()));
        self.alarms.raise_while(AlarmKind::ChannelFailing(channel), count >= FAILURES_FOR_ALARM, || match channel {
            HEARTBEAT => NotifyAlert::HeartbeatFailing { cause },
            _ => NotifyAlert::ChannelFailing { channel, cause },
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(failures: &Failures) -> Vec<String> {
        failures.alarms().into_iter().map(|alarm| alarm.payload.name).collect()
    }

    #[test]
    fn only_failures_in_a_row_raise_the_alarm_and_one_success_ends_it() {
        let failures = Failures::default();
        let raised = [false, false, true, false, false, false, false, true].map(|is_sent| {
            failures.note("ntfy", &if is_sent { Ok(()) } else { Err("down".into()) });
            failures.note("webhook", &Ok(()));
            names(&failures) == ["notify_ntfy_failing"]
        });
        assert_eq!(raised, [false, false, false, false, false, true, true, false]);
    }

    #[test]
    fn an_alarm_outlasts_a_restart_but_not_its_channel() {
        let (before, after) = (Failures::default(), Failures::default());
        for channel in ["ntfy", HEARTBEAT].repeat(3) {
            before.note(channel, &Err("down".into()));
        }
        after.restore([HEARTBEAT, "webhook"].into_iter(), &before.standing());
        assert_eq!(names(&after), ["notify_heartbeat_failing"]);
    }
}

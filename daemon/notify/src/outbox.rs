//! The notices that are not yet delivered, and when to try each channel again.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use mahas_protocol::Instant;
use serde::{Deserialize, Serialize};

use crate::channel::{Channel, Outcome};
use crate::notice::Notice;

/// For each channel. The oldest makes room.
const MOST_WAITING: usize = 50;
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(72);
/// It doubles with each failure.
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_mins(5);

/// A queue for each channel, so that one that is down holds up no other.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Outbox(BTreeMap<Channel, Queue>);

#[derive(Clone, Default, Serialize, Deserialize)]
struct Queue {
    waiting: VecDeque<Notice>,
    #[serde(skip)]
    failures: u32,
    #[serde(skip)]
    paused_until: Option<Instant>,
}

impl Outbox {
    /// Keeps what waits for these, and drops the rest.
    pub fn serve(&mut self, channels: impl Iterator<Item = Channel>) {
        self.0 = channels.map(|channel| (channel, self.0.remove(&channel).unwrap_or_default())).collect();
    }

    /// No channel is told of its own failure, which would only add to what it cannot deliver.
    pub fn post(&mut self, notice: &Notice) {
        for (channel, queue) in self.0.iter_mut().filter(|(channel, _)| !notice.event.is_about(**channel)) {
            if queue.waiting.len() >= MOST_WAITING {
                log::warn!("too many messages wait for {}, so the oldest is dropped", channel.name());
                queue.waiting.pop_front();
            }
            queue.waiting.push_back(notice.clone());
        }
    }

    /// The oldest, so that a recovery never overtakes its alarm.
    pub fn due(&mut self, channel: Channel, now: Instant, wall: Timestamp) -> Option<&Notice> {
        let queue = self.0.get_mut(&channel)?;
        queue.waiting.retain(|notice| wall.duration_since(notice.at) < KEPT_FOR);
        queue.waiting.front().filter(|_| queue.paused_until.is_none_or(|until| until <= now))
    }

    pub fn report(&mut self, channel: Channel, notice: &Notice, outcome: &Outcome, now: Instant) {
        let Some(queue) = self.0.get_mut(&channel) else { return };
        match outcome {
            Ok(()) => {
                log::info!("told the owner by {}: {}", channel.name(), notice.title);
                queue.waiting.pop_front_if(|oldest| oldest == notice);
                queue.failures = 0;
            }
            Err(cause) => {
                if queue.failures == 0 {
                    log::warn!("a message could not be sent by {}, and will be tried again: {cause}", channel.name());
                }
                let pause = FIRST_PAUSE.saturating_mul(2u32.saturating_pow(queue.failures)).min(LONGEST_PAUSE);
                (queue.failures, queue.paused_until) = (queue.failures + 1, Some(now + pause));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::notice::Event;

    const START: Timestamp = Timestamp::UNIX_EPOCH;

    fn holding(count: usize) -> Outbox {
        let mut outbox = Outbox::default();
        outbox.serve([Channel::Ntfy, Channel::Webhook].into_iter());
        for title in (0..count).map(|number| number.to_string()) {
            outbox.post(&Notice { event: Event::Test, at: START, title, message: String::new() });
        }
        outbox
    }

    /// The titles that are tried in an hour.
    fn tried(outbox: &mut Outbox, channel: Channel, outcome: &Outcome) -> Vec<String> {
        let attempt = |second| {
            let now = Instant::default() + Duration::from_secs(second);
            let notice = outbox.due(channel, now, START)?.clone();
            outbox.report(channel, &notice, outcome, now);
            Some(notice.title)
        };
        (0..3600).filter_map(attempt).collect()
    }

    #[test]
    fn a_failing_channel_is_tried_ever_less_often_holds_up_no_other_and_loses_nothing_to_a_restart() {
        let mut outbox = holding(3);
        assert_eq!(tried(&mut outbox, Channel::Ntfy, &Err("down".into())), ["0"; 19]);
        assert_eq!(tried(&mut outbox, Channel::Webhook, &Ok(())), ["0", "1", "2"]);
        let mut outbox: Outbox = serde_json::from_str(&serde_json::to_string(&outbox).unwrap()).unwrap();
        assert_eq!(tried(&mut outbox, Channel::Ntfy, &Ok(())), ["0", "1", "2"]);
        assert!(tried(&mut outbox, Channel::Webhook, &Ok(())).is_empty());
    }

    #[test]
    fn the_oldest_go_when_there_are_too_many_or_they_are_too_old() {
        let mut outbox = holding(MOST_WAITING + 7);
        let titles = tried(&mut outbox, Channel::Ntfy, &Ok(()));
        assert_eq!((titles.len(), titles[0].as_str()), (MOST_WAITING, "7"));
        assert_eq!(outbox.due(Channel::Webhook, Instant::default(), START + KEPT_FOR), None);
    }
}

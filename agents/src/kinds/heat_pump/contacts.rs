//! SG-Ready's signals, or a block contact alone, and the times that spare the machine.

use std::time::Duration;

use mahas_protocol::{InHours, Instant};

use crate::rate::Rate;

/// A signal stands this long, which is a healthy run for a compressor.
pub const DWELL: Duration = Duration::from_mins(20);
const RECOVERY: Duration = Duration::from_hours(1);
/// Machines are built for three blocks a day.
const BLOCKS_A_DAY: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    Block,
    Normal,
    Boost,
}

#[derive(Debug)]
pub struct Contacts {
    longest_block: Duration,
    signal: Signal,
    since: Instant,
    /// After a block it gets as long again to recover.
    rested_at: Instant,
    blocks: Rate,
}

impl Contacts {
    pub fn new(longest_block: Duration) -> Self {
        let blocks = Rate::new(Duration::from_hours(24) / BLOCKS_A_DAY, BLOCKS_A_DAY);
        Self { longest_block, signal: Signal::Normal, since: Instant::START, rested_at: Instant::START, blocks }
    }

    /// Nothing is known of the time before, so a block may have just ended.
    pub fn start(&mut self, now: Instant) {
        (self.since, self.rested_at) = (now, now + self.longest_block);
    }

    pub fn signal(&self) -> Signal {
        self.signal
    }

    /// Whether the rooms have got over the last block or boost.
    pub fn has_long_been_normal(&self, now: Instant) -> bool {
        self.signal == Signal::Normal && now - self.since >= RECOVERY
    }

    pub fn longest_block_hours(&self) -> f64 {
        self.longest_block.in_hours()
    }

    /// Moves to the `wanted` signal if its times allow, and says whether it did. Only a block always waits for them.
    pub fn update(&mut self, now: Instant, wanted: Signal, at_once: bool) -> bool {
        let (stood, blocked) = (now - self.since, self.signal == Signal::Block);
        let overdue = blocked && stood >= self.longest_block;
        let may_block = match blocked {
            true => !overdue,
            false => self.longest_block >= DWELL && now >= self.rested_at.max(self.blocks.allowed_from()),
        };
        let next = if wanted == Signal::Block && !may_block { Signal::Normal } else { wanted };
        if next == self.signal || stood < DWELL && !(at_once && next != Signal::Block) {
            return false;
        }
        if blocked {
            self.rested_at = now + stood;
        } else if next == Signal::Block {
            self.blocks.record(now);
        }
        (self.signal, self.since) = (next, now);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_is_wanted_signals_stand_their_time_and_blocks_are_short_and_rested() {
        let (mut random, longest) = (fastrand::Rng::with_seed(5), Duration::from_hours(2));
        let (mut contacts, mut wanted, mut spells) =
            (Contacts::new(longest), Signal::Normal, vec![(Signal::Normal, 0)]);
        for minute in 0..30 * 1440 {
            if random.u8(..90) == 0 {
                wanted = [Signal::Block, Signal::Block, Signal::Normal, Signal::Boost][random.usize(..4)];
            }
            if contacts.update(Instant::START + Duration::from_mins(minute), wanted, false) {
                spells.push((contacts.signal(), minute));
            }
        }
        let (mut free_from, mut blocks) = (0, 0);
        for pair in spells.windows(2) {
            let ((signal, from), (_, to)) = (pair[0], pair[1]);
            assert!(to - from >= 20);
            if signal == Signal::Block {
                assert!(to - from <= 120 && from >= free_from, "{pair:?}");
                (free_from, blocks) = (to + (to - from), blocks + 1);
            }
        }
        assert!((60..=93).contains(&blocks), "{blocks}");
    }
}

//! The owner's wishes that are in force. Each has an expiry, and all are kept across restarts.

use jiff::{SignedDuration, Timestamp};
use mahas_protocol::control::{ComfortPeriod, Control, Override, Wish, WishKind};
use mahas_protocol::{BadMessage, Comfort, Context, Instant, Memory, Message, Now};
use serde::{Deserialize, Serialize};

pub const KEY: &str = "overrides";
pub const PREFERENCES_KEY: &str = "preferences";
const YEAR_HOURS: i64 = 366 * 24;

#[derive(Clone, Debug, Default)]
pub struct Overrides(Vec<Override>);

/// The keys of the configuration that a lasting wish takes the place of.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Preferences {
    pub comfort: Option<Comfort>,
    pub schedule: Vec<ComfortPeriod>,
    pub surplus_only: bool,
}

impl Preferences {
    pub fn bands(comfort: Comfort, schedule: &[ComfortPeriod]) -> Self {
        Self { comfort: Some(comfort), schedule: schedule.to_vec(), surplus_only: false }
    }

    /// Those of the agent's last run.
    pub fn recall(memory: &Memory) -> Option<Self> {
        memory.get(PREFERENCES_KEY)
    }
}

fn default_life(wish: &Wish) -> SignedDuration {
    SignedDuration::from_hours(match wish {
        Wish::Boost | Wish::Resume { .. } => 1,
        Wish::Manual { .. } => 2,
        Wish::Relax { .. } => 6,
        Wish::Limit { .. } => 24,
        Wish::Away => 7 * 24,
        Wish::Comfort { .. } | Wish::Balance { .. } | Wish::SurplusOnly { .. } => YEAR_HOURS,
    })
}

/// Reads a control, which must be neither retained nor already over.
pub fn read_control(now: Now, message: &Message) -> Result<Control, BadMessage> {
    let control = Control::read(message, now.wall)?;
    BadMessage::unless(!message.retain, "a retained control is ignored, since it would return at every start")?;
    Ok(control)
}

impl Overrides {
    pub fn recall(memory: &Memory) -> Self {
        Self(memory.get(KEY).unwrap_or_default())
    }

    pub fn list(&self) -> &[Override] {
        &self.0
    }

    /// The wishes that will still hold at `time`.
    pub fn at(&self, time: Timestamp) -> impl Iterator<Item = &Wish> {
        self.0.iter().filter(move |kept| time < kept.until).map(|kept| &kept.wish)
    }

    pub fn until(&self, kind: WishKind) -> Option<Timestamp> {
        self.0.iter().find(|kept| kept.wish.kind() == kind).map(|kept| kept.until)
    }

    /// Says whether that changes what is wished, and not only until when.
    pub fn apply(&mut self, cx: &mut Context, control: Control) -> bool {
        let Control { mut wish, until, for_min } = control;
        let life = for_min.map_or(default_life(&wish), |minutes| SignedDuration::from_secs_f64(minutes * 60.0));
        // A new band keeps an earlier new schedule, and the other way round.
        if let Wish::Comfort { comfort, schedule } = &mut wish {
            for kept in &self.0 {
                if let Wish::Comfort { comfort: old_comfort, schedule: old_schedule } = &kept.wish {
                    *comfort = comfort.or(*old_comfort);
                    *schedule = schedule.take().or_else(|| old_schedule.clone());
                }
            }
        }
        let replaced: Vec<Wish> =
            self.0.extract_if(.., |kept| wish.replaces(&kept.wish)).map(|kept| kept.wish).collect();
        let is_resume = matches!(wish, Wish::Resume { .. });
        let is_news = if is_resume { !replaced.is_empty() } else { replaced != std::slice::from_ref(&wish) };
        if !is_resume {
            self.0.push(Override { wish, until: until.unwrap_or(cx.now.wall + life) });
        }
        cx.save(KEY, &self.0);
        is_news
    }

    /// Ends the wishes about keys that were edited since the `former` run, so that the owner's later word holds. Says
    /// whether there were any.
    pub fn yield_to_edits(&mut self, cx: &mut Context, former: Option<&Preferences>, present: &Preferences) -> bool {
        if former == Some(present) {
            return false;
        }
        let before = self.0.clone();
        // A store from before preferences were kept shows no edit.
        let former = former.unwrap_or(present);
        self.0.retain_mut(|kept| match &mut kept.wish {
            Wish::Comfort { comfort, schedule } => {
                comfort.take_if(|_| former.comfort != present.comfort);
                schedule.take_if(|_| former.schedule != present.schedule);
                comfort.is_some() || schedule.is_some()
            }
            Wish::SurplusOnly { .. } => former.surplus_only == present.surplus_only,
            _ => true,
        });
        cx.save(KEY, &self.0);
        cx.save(PREFERENCES_KEY, present);
        self.0 != before
    }

    /// Drops those that are over, and says whether there were any.
    pub fn expire(&mut self, cx: &mut Context) -> bool {
        let before = self.0.len();
        self.0.retain(|kept| cx.now.wall < kept.until);
        let any = self.0.len() < before;
        if any {
            cx.save(KEY, &self.0);
        }
        any
    }

    pub fn next_expiry(&self, now: Now) -> Option<Instant> {
        self.0.iter().map(|kept| now.instant_of(kept.until)).min()
    }
}

//! Which charging profiles to send.
//!
//! A safe default stays on the charger for good. The present limit lies over it and runs out unless it is renewed.
//! Chargers refuse or ignore all sorts of profiles, so the limit is tried in one form after another, always under the
//! same id, which replaces the last.

use std::time::Duration;

use mahas_protocol::Instant;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::Kind::{Absolute, Relative};
use super::samples::Sample;
use crate::amperes::Amperes;

/// A car has 5 s to follow, and then the charger must measure it.
const TIME_TO_OBEY: Duration = Duration::from_secs(20);
/// What cars and meters are out by.
const TOLERANCE_A: Amperes = Amperes(1.5);
/// A limit is taken to have run out this much early, since that is seen only at a poll.
const EARLY: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "ProfilePurpose")]
pub(super) enum Purpose {
    Transaction,
    Default,
    Station,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(super) enum Kind {
    Relative,
    Absolute,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Form {
    pub purpose: Purpose,
    pub kind: Kind,
    /// It is at the lowest level of the stack.
    pub is_lowest: bool,
    /// It is sent to connector 0.
    pub is_for_all: bool,
}

const fn upper(purpose: Purpose, kind: Kind) -> Form {
    Form { purpose, kind, is_lowest: false, is_for_all: false }
}

const fn lowest(purpose: Purpose, kind: Kind, is_for_all: bool) -> Form {
    Form { purpose, kind, is_lowest: true, is_for_all }
}

/// A transaction's profile comes first: it outranks others' defaults, and need not be written to flash. Those at the
/// lowest level take the place of the safe default.
const LIMIT_FORMS: [Form; 8] = [
    upper(Purpose::Transaction, Relative),
    upper(Purpose::Default, Relative),
    upper(Purpose::Transaction, Absolute),
    upper(Purpose::Default, Absolute),
    lowest(Purpose::Default, Relative, false),
    lowest(Purpose::Default, Relative, true),
    lowest(Purpose::Station, Relative, true),
    lowest(Purpose::Station, Absolute, true),
];

const SAFE_FORMS: [Form; 3] =
    [upper(Purpose::Default, Relative), upper(Purpose::Default, Absolute), lowest(Purpose::Default, Relative, false)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Profile {
    pub id: u8,
    pub form: Form,
    pub level: u32,
    pub amperes: Amperes,
    pub valid_for: Option<Duration>,
}

/// What the choice of a form depends on.
#[derive(Clone, Copy)]
pub(super) struct Circumstances {
    pub top_level: u32,
    pub has_transaction: bool,
    pub has_neighbours: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Safe {
    /// With the index of the form to try.
    Due(usize),
    Installed,
    /// It has refused it, or the limit has taken its place.
    Absent,
}

#[derive(Clone, Copy, Debug)]
struct Accepted {
    profile: Profile,
    since: Instant,
    renewed_at: Instant,
}

pub(super) struct Steering {
    connector: u8,
    safe_a: Amperes,
    deadman: Duration,
    only: Option<Purpose>,
    safe: Safe,
    rejected: Vec<Form>,
    ignored: Vec<Form>,
    accepted: Option<Accepted>,
}

impl Steering {
    pub fn new(connector: u8, safe_a: Amperes, deadman: Duration, only: Option<Purpose>) -> Self {
        let (rejected, ignored) = (Vec::new(), Vec::new());
        Self { connector, safe_a, deadman, only, safe: Safe::Due(0), rejected, ignored, accepted: None }
    }

    /// Low numbers, since some chargers take an id for the index of a slot.
    pub fn safe_id(&self) -> u8 {
        self.limit_id() + 1
    }

    pub fn limit_id(&self) -> u8 {
        self.connector.saturating_mul(2).clamp(2, u8::MAX - 1) - 1
    }

    /// It may have lost its profiles, or refused them only because it was starting.
    pub fn start_over(&mut self) {
        if !self.accepted.is_some_and(|accepted| accepted.profile.form.is_lowest) {
            self.safe = Safe::Due(0);
            self.rejected.clear();
        }
    }

    pub fn forget_limit(&mut self) {
        self.accepted = None;
    }

    /// A transaction's profile may have been refused only because that had just ended.
    pub fn change_transaction(&mut self) {
        self.accepted.take_if(|accepted| accepted.profile.form.purpose == Purpose::Transaction);
        if self.is_safe() {
            self.rejected.retain(|form| form.purpose != Purpose::Transaction);
        }
    }

    pub fn is_safe(&self) -> bool {
        self.safe == Safe::Installed
    }

    pub fn takes_profiles(&self) -> bool {
        self.is_safe() || self.accepted.is_some()
    }

    pub fn safe_profile(&self, top_level: u32) -> Option<Profile> {
        let Safe::Due(index) = self.safe else { return None };
        let form = SAFE_FORMS[index];
        let level = if form.is_lowest { 0 } else { top_level.saturating_sub(1) };
        Some(Profile { id: self.safe_id(), form, level, amperes: self.safe_a, valid_for: None })
    }

    /// Says whether it has now refused the safe default in every form.
    pub fn note_safe(&mut self, is_accepted: bool) -> bool {
        self.safe = match self.safe {
            _ if is_accepted => Safe::Installed,
            Safe::Due(index) if index + 1 < SAFE_FORMS.len() => Safe::Due(index + 1),
            _ => Safe::Absent,
        };
        self.safe == Safe::Absent
    }

    /// `None` if every form has failed. The next call then begins with the first again.
    pub fn limit_profile(&mut self, amperes: Amperes, now: Circumstances) -> Option<Profile> {
        let suits = |form: &&Form| match form.purpose {
            _ if self.rejected.contains(form) || self.ignored.contains(form) => false,
            _ if form.is_for_all && now.has_neighbours => false,
            Purpose::Transaction => now.has_transaction && self.only.is_none_or(|only| only == form.purpose),
            Purpose::Default if self.only == Some(Purpose::Station) => false,
            Purpose::Default if self.only == Some(Purpose::Transaction) && now.has_transaction => false,
            Purpose::Default => form.is_lowest || now.top_level > 0,
            Purpose::Station => self.only.is_none_or(|only| only == form.purpose),
        };
        let Some(&form) = LIMIT_FORMS.iter().find(suits) else {
            (self.rejected, self.ignored) = (Vec::new(), Vec::new());
            return None;
        };
        let level = if form.is_lowest { 0 } else { now.top_level };
        // With no safe default below it, a limit that ran out would leave the car free.
        let valid_for = (self.is_safe() && !form.is_lowest).then_some(self.deadman);
        Some(Profile { id: self.limit_id(), form, level, amperes, valid_for })
    }

    pub fn reject(&mut self, form: Form) {
        if !self.rejected.contains(&form) {
            self.rejected.push(form);
        }
    }

    /// Says whether the safe default is now in the way.
    pub fn accept(&mut self, now: Instant, profile: Profile) -> bool {
        let same =
            self.accepted.filter(|last| (last.profile.form, last.profile.amperes) == (profile.form, profile.amperes));
        self.accepted = Some(Accepted { profile, since: same.map_or(now, |last| last.since), renewed_at: now });
        profile.form.is_lowest && std::mem::replace(&mut self.safe, Safe::Absent) == Safe::Installed
    }

    pub fn changed_at(&self) -> Option<Instant> {
        self.accepted.map(|accepted| accepted.since)
    }

    pub fn renewal(&self) -> Option<Duration> {
        Some(self.accepted?.profile.valid_for? / 3)
    }

    /// Says whether the limit has turned out to have no effect.
    pub fn check(&mut self, now: Instant, drawn: Amperes, sample: &Sample) -> bool {
        let Some(Accepted { profile, .. }) = self.accepted.filter(|accepted| now - accepted.since >= TIME_TO_OBEY)
        else {
            return false;
        };
        let is_above = drawn > profile.amperes + TOLERANCE_A;
        let is_held_down = self.is_safe()
            && self.safe_a > Amperes::ZERO
            && profile.amperes > self.safe_a + TOLERANCE_A
            && sample.offered == Some(self.safe_a);
        if (is_above || is_held_down) && !self.ignored.contains(&profile.form) {
            self.ignored.push(profile.form);
        }
        is_above || is_held_down
    }

    /// The most that its profiles allow. `is_vacant` says that it had no car when it last spoke.
    pub fn in_force(&self, now: Instant, is_vacant: bool) -> Amperes {
        match self.accepted {
            Some(Accepted { profile, renewed_at, .. }) => {
                let has_run_out = profile.valid_for.is_some_and(|time| now + EARLY >= renewed_at + time);
                if has_run_out { profile.amperes.max(self.safe_a) } else { profile.amperes }
            }
            None if is_vacant && self.is_safe() => self.safe_a,
            None => Amperes::UNLIMITED,
        }
    }
}

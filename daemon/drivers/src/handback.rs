//! Notes how a device was found, so that it can be handed back.

use std::time::Duration;

use mahas_protocol::{Context, Instant, Memory};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::device::Role;
use crate::link::{DeviceLink, News};
use crate::settings::Devices;
use crate::timing::ROUND_TRIP;

/// A disk that hangs must not keep a load from being cut.
const LONGEST_WRITE: Duration = Duration::from_secs(2);
/// Numbers closer than this share are one, as a device rounds them.
const ROUNDING: f64 = 0.03;

/// How a device was set before the gateway took over.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Original {
    /// Its set-point, or 1 and 0 for a relay.
    pub value: f64,
    /// Whatever else its dialect puts back.
    #[serde(default)]
    pub modes: Value,
}

impl Original {
    pub fn relay(on: bool) -> Self {
        Self { value: f64::from(on), modes: Value::Null }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Note {
    device: String,
    /// `None` if the device never said.
    original: Option<Original>,
    /// After a clean stop, the values of ours that the device may still have. Until then, whatever it has is ours.
    left: Option<Vec<f64>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    /// With the time from which its silence is not waited out.
    Looking(Option<Instant>),
    Writing(Instant),
    Noted,
}

/// The note on one relay or set-point. It is kept whatever the fallback, which the owner may change later.
pub(crate) struct Keeper {
    key: String,
    /// The device will be handed back, so no command may come before the note.
    holds_commands: bool,
    note: Note,
    stage: Stage,
    has_spoken: bool,
    /// The note as it was, while the present one was made without a word from the device.
    before_guess: Option<Note>,
    unsaved: bool,
}

impl Keeper {
    pub fn new(devices: &Devices, role: Role) -> Self {
        let actuator = devices.actuators().into_iter().find(|(key, _)| *key == role.key());
        let device = actuator.map(|(_, name)| name).unwrap_or_default();
        Self {
            key: format!("found/{}", role.key()),
            holds_commands: devices.restores(),
            note: Note { device, original: None, left: Some(Vec::new()) },
            stage: Stage::Looking(None),
            has_spoken: false,
            before_guess: None,
            unsaved: false,
        }
    }

    /// `unnoted` is what an earlier run that kept no note, if there was one, has left on the device.
    pub fn recall(&mut self, memory: &Memory, unnoted: Option<f64>) {
        match memory.get::<Note>(&self.key) {
            Some(note) if note.device == self.note.device => self.note = note,
            Some(_) => {}
            None => self.note.left = Some(unnoted.into_iter().collect()),
        }
        if self.note.left.is_none() {
            self.stage = Stage::Noted;
        }
    }

    pub fn original(&self) -> Option<&Original> {
        self.note.original.as_ref()
    }

    /// Whether the device has been commanded since it was last handed back, or is about to be.
    pub fn has_taken_over(&self) -> bool {
        !matches!(self.stage, Stage::Looking(_))
    }

    pub fn allows_commands(&self) -> bool {
        self.stage == Stage::Noted || !self.holds_commands
    }

    /// A device that connects only now has missed the commands so far, and is still as its owner left it.
    pub fn hear(&mut self, news: &News) {
        let report = &news.report;
        let joins = report.online == Some(true) && !report.cached;
        if let Some(note) = self.before_guess.take_if(|_| joins && !self.has_spoken) {
            (self.note, self.stage) = (note, Stage::Looking(None));
        }
        self.has_spoken |= joins || report.alive && !report.cached;
    }

    /// Notes how the device is `found`. `is_due` says that a command is waiting, and `may_tell` that the device is
    /// one that says how it is set.
    pub fn look(&mut self, now: Instant, link: &DeviceLink, found: Option<Original>, is_due: bool, may_tell: bool) {
        match &mut self.stage {
            Stage::Looking(until) => {
                *until = (!link.said_offline()).then(|| until.unwrap_or(now + ROUND_TRIP));
                let waits = self.holds_commands && may_tell && until.is_none_or(|until| now < until);
                if found.is_some() || is_due && !waits {
                    self.write(now, found);
                }
            }
            Stage::Writing(until) if *until <= now => self.stage = Stage::Noted,
            Stage::Writing(_) | Stage::Noted => {}
        }
    }

    fn write(&mut self, now: Instant, found: Option<Original>) {
        self.before_guess = found.is_none().then(|| self.note.clone());
        let left = self.note.left.take().unwrap_or_default();
        let is_ours = |found: &Original| left.iter().any(|ours| (ours - found.value).abs() <= ours.abs() * ROUNDING);
        self.note.original = found.filter(|found| !is_ours(found)).or(self.note.original.take());
        (self.stage, self.unsaved) = (Stage::Writing(now + LONGEST_WRITE), true);
    }

    pub fn save(&mut self, cx: &mut Context) {
        match (std::mem::take(&mut self.unsaved), self.holds_commands) {
            (true, true) => cx.commit(&self.key, &self.note),
            (true, false) => cx.save(&self.key, &self.note),
            (false, _) => {}
        }
    }

    /// A failed write ends the wait too: the store raises its own alarm, and keeps the note in RAM.
    pub fn committed(&mut self, key: &str) {
        if key == self.key && matches!(self.stage, Stage::Writing(_)) {
            self.stage = Stage::Noted;
        }
    }

    /// Nobody waits to see whether the last command arrives. So if the next run finds one of `ours`, it keeps this note.
    pub fn leave(&mut self, cx: &mut Context, ours: impl IntoIterator<Item = Option<f64>>) {
        if self.has_taken_over() || !self.holds_commands {
            self.note.left = Some(ours.into_iter().flatten().collect());
            cx.save(&self.key, &self.note);
        }
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        match self.stage {
            Stage::Looking(until) => until.filter(|_| self.holds_commands),
            Stage::Writing(until) => Some(until).filter(|_| self.holds_commands),
            Stage::Noted => None,
        }
    }
}

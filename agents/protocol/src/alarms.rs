use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{AgentId, AlarmKind, Phrased, Phrases, Say, Words};

/// Something that the owner should see to. It is part of a status or device state for as long as it lasts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Alarm {
    /// For programs, such as `meter_silent`.
    pub name: String,
    /// For people.
    pub text: String,
}

/// A node's current alarms. Each is logged once when raised and once when over.
#[derive(Clone, Debug)]
pub struct Alarms {
    owner: AgentId,
    raised: Vec<Alarm>,
    /// The text of each.
    words: Vec<Words>,
}

impl Alarms {
    pub fn new(owner: AgentId) -> Self {
        Self { owner, raised: Vec::new(), words: Vec::new() }
    }

    /// Raises or clears an alarm, and says whether that was news. The text is that of the moment it was raised.
    pub fn raise_while<S: Say>(&mut self, kind: AlarmKind, active: bool, text: impl FnOnce() -> S) -> bool {
        self.update(&kind.name(), active, text)
    }

    /// [`Self::raise_while`] for an outside agent, which names its own alarms and has only English.
    pub fn set(&mut self, name: &str, active: bool, text: impl FnOnce() -> String) -> bool {
        self.update(name, active, text)
    }

    fn update<S: Say>(&mut self, name: &str, active: bool, text: impl FnOnce() -> S) -> bool {
        let agent = self.owner.as_str();
        match (active, self.raised.iter().position(|alarm| alarm.name == name)) {
            (true, None) => {
                let text = Words::of(text());
                log::warn!(agent, alarm = name; "{agent}: {text}");
                self.raised.push(Alarm { name: name.to_owned(), text: text.to_string() });
                self.words.push(text);
            }
            (false, Some(index)) => {
                log::info!(agent, alarm = name; "{agent}: the alarm {name} is over");
                self.raised.remove(index);
                self.words.remove(index);
            }
            _ => return false,
        }
        true
    }

    pub fn clear(&mut self, kind: AlarmKind) {
        self.raise_while(kind, false, String::new);
    }

    /// For a raised alarm whose cause has changed.
    pub fn restate<S: Say>(&mut self, kind: AlarmKind, text: impl FnOnce() -> S) {
        let name = kind.name();
        if let Some(index) = self.raised.iter().position(|alarm| alarm.name == name) {
            self.words[index] = Words::of(text());
            self.raised[index].text = self.words[index].to_string();
        }
    }

    /// Those of the texts.
    pub fn phrases(&self) -> Phrases {
        self.words.iter().collect()
    }

    /// For whoever publishes them among others.
    pub fn phrased(&self) -> impl Iterator<Item = Phrased<Alarm>> {
        self.raised.iter().zip(&self.words).map(|(alarm, words)| Phrased::new(alarm.clone(), [words]))
    }

    pub fn list(&self) -> &[Alarm] {
        &self.raised
    }
}

//! What an inverter calls each of its battery's modes.

use mahas_protocol::Invalid;
use mahas_protocol::device::BatteryMode;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::payload;

const LONGEST_WORD: usize = 64;

/// # A battery's modes
///
/// Each is the device's word or number.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Modes {
    /// It balances the house.
    normal: Value,
    /// It does not discharge.
    hold: Value,
    /// It charges from the grid.
    charge: Value,
}

impl Modes {
    const ALL: [BatteryMode; 3] = [BatteryMode::Normal, BatteryMode::Hold, BatteryMode::Charge];

    /// The number that stands for a mode in commands and in the note of how it was found. `None` is any other mode.
    pub fn number(mode: Option<BatteryMode>) -> f64 {
        match mode {
            Some(BatteryMode::Normal) => 0.0,
            Some(BatteryMode::Hold) => 1.0,
            Some(BatteryMode::Charge) => 2.0,
            None => 3.0,
        }
    }

    pub fn numbered(number: f64) -> Option<BatteryMode> {
        Self::ALL.into_iter().find(|&mode| Self::number(Some(mode)) == number)
    }

    pub fn spell(&self, mode: BatteryMode) -> &Value {
        match mode {
            BatteryMode::Normal => &self.normal,
            BatteryMode::Hold => &self.hold,
            BatteryMode::Charge => &self.charge,
        }
    }

    pub fn read(&self, shown: &Value) -> Option<BatteryMode> {
        Self::ALL.into_iter().find(|&mode| match self.spell(mode) {
            Value::String(word) => payload::is_word(shown, word),
            number => payload::number(shown) == number.as_f64(),
        })
    }

    pub fn check(&self) -> Result<(), Invalid> {
        let is_word = |word: &str| (1..=LONGEST_WORD).contains(&word.len()) && !word.contains(char::is_control);
        let spelled = Self::ALL
            .iter()
            .map(|&mode| self.spell(mode))
            .all(|one| one.is_number() || one.as_str().is_some_and(is_word));
        Invalid::unless(spelled, "modes", format_args!("a mode is a number, or a word of up to {LONGEST_WORD} bytes"))?;
        let differ = Self::ALL.into_iter().all(|mode| self.read(self.spell(mode)) == Some(mode));
        Invalid::unless(differ, "modes", "normal, hold and charge must differ")
    }
}

//! Numbers as registers hold them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "RegisterTable")]
pub(super) enum Table {
    #[default]
    Holding,
    Input,
    Coil,
    Discrete,
}

impl Table {
    pub fn is_writable(self) -> bool {
        matches!(self, Self::Holding | Self::Coil)
    }

    pub fn holds_bits(self) -> bool {
        matches!(self, Self::Coil | Self::Discrete)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum WordOrder {
    #[default]
    Big,
    Little,
}

impl WordOrder {
    /// From this order to the high word first, and back.
    pub fn arrange(self, mut words: Vec<u16>) -> Vec<u16> {
        if self == Self::Little {
            words.reverse();
        }
        words
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "RegisterType")]
pub(super) enum Type {
    #[default]
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F32,
    F64,
}

impl Type {
    pub fn words(self) -> u16 {
        match self {
            Self::U16 | Self::I16 => 1,
            Self::U32 | Self::I32 | Self::F32 => 2,
            Self::U64 | Self::I64 | Self::F64 => 4,
        }
    }

    /// The high word comes first. `None` for too few words, and for a float that is no number.
    pub fn decode(self, words: &[u16]) -> Option<f64> {
        let bits = words.get(..self.words().into())?.iter().fold(0, |bits, &word| bits << 16 | u64::from(word));
        let number = match self {
            Self::U16 | Self::U32 | Self::U64 => bits as f64,
            Self::I16 => (bits as i16).into(),
            Self::I32 => (bits as i32).into(),
            Self::I64 => bits as i64 as f64,
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::F64 => f64::from_bits(bits),
        };
        number.is_finite().then_some(number)
    }

    /// Rounds down, so that a limit is never raised. What does not fit is held at the end of the range: it never wraps.
    pub fn encode(self, number: f64) -> Vec<u16> {
        // Dividing by a scale such as 0.1 leaves a whole number just short of itself.
        let whole = (number + 1e-6).floor();
        let bits = match self {
            Self::U16 => (whole as u16).into(),
            Self::U32 => (whole as u32).into(),
            Self::U64 => whole as u64,
            Self::I16 => whole as i16 as u64,
            Self::I32 => whole as i32 as u64,
            Self::I64 => whole as i64 as u64,
            Self::F32 => (number as f32).to_bits().into(),
            Self::F64 => number.to_bits(),
        };
        (0..self.words()).rev().map(|word| (bits >> (16 * word)) as u16).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Type::*;

    #[test]
    fn numbers_are_read_as_makers_print_them() {
        assert_eq!(F32.decode(&[0x4366, 0x8000]), Some(230.5));
        assert_eq!(I32.decode(&[0xFFFF, 0xFC18]), Some(-1000.0));
        assert_eq!(U32.decode(&[1, 0]), Some(65536.0));
        assert_eq!(F32.decode(&[0xFFFF, 0xFFFF]), None);
        assert_eq!(U32.decode(&[1]), None);
    }

    #[test]
    fn a_number_out_of_range_does_not_wrap() {
        assert_eq!(U16.encode(-1.0), [0]);
        assert_eq!(I16.encode(40_000.0), [0x7FFF]);
        assert_eq!(I16.encode(-40_000.0), [0x8000]);
    }

    #[test]
    fn what_is_written_reads_back_rounded_down() {
        let mut random = fastrand::Rng::with_seed(1);
        for kind in [U16, I16, U32, I32, U64, I64, F32, F64] {
            for _ in 0..200 {
                let least = if matches!(kind, U16 | U32 | U64) { 0 } else { -120_000 };
                let number = f64::from(random.i32(least..120_000)) / 4.0;
                let expected = if matches!(kind, F32 | F64) { number } else { number.floor() };
                assert_eq!(kind.decode(&kind.encode(number)), Some(expected), "{kind:?}");
            }
        }
    }
}

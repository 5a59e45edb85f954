//! Times of day and days of the week as owners write them. They follow the wall clock through clock changes.

use std::fmt;
use std::str::FromStr;

use jiff::civil::{Date, DateTime, Time, Weekday};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A minute of the day, written `7:30`, `07:30` or `24:00`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct ClockTime(Time);

impl ClockTime {
    pub const MIDNIGHT: Self = Self(Time::midnight());

    pub fn time(self) -> Time {
        self.0
    }
}

impl FromStr for ClockTime {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let time = match text.trim() {
            "24:00" => Ok(Time::midnight()),
            other => Time::strptime("%H:%M", other),
        };
        time.map(Self).map_err(|_| format!("{text:?} is not a time of day such as \"07:30\""))
    }
}

impl TryFrom<String> for ClockTime {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<ClockTime> for String {
    fn from(time: ClockTime) -> Self {
        time.to_string()
    }
}

impl fmt::Display for ClockTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.time().strftime("%H:%M"))
    }
}

const DAY_NAMES: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// Days of the week: `"weekdays"`, `"weekend"`, `"daily"`, `"mon-thu"`, `"sat, sun"`, or a list of such.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "DayWords", into = "DayWords")]
pub struct Days(u8);

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "days are written like \"weekdays\", \"mon-thu\" or [\"sat\", \"sun\"]")]
enum DayWords {
    One(String),
    Many(Vec<String>),
}

impl Days {
    pub const ALL: Self = Self(0b111_1111);

    pub fn contains(self, day: Weekday) -> bool {
        self.0 >> day.to_monday_zero_offset() & 1 == 1
    }

    fn parse_word(word: &str) -> Result<u8, String> {
        let index = |name: &str| {
            DAY_NAMES.iter().position(|day| name.trim().len() >= 2 && day.starts_with(name.trim())).ok_or_else(|| {
                format!("{word:?} is not a day such as \"mon\", \"mon-thu\", \"weekdays\" or \"weekend\"")
            })
        };
        Ok(match word {
            "daily" | "all" => Self::ALL.0,
            "weekdays" | "weekday" => 0b001_1111,
            "weekend" | "weekends" => 0b110_0000,
            _ => {
                let (first, last) = word.split_once('-').unwrap_or((word, word));
                let (first, last) = (index(first)?, index(last)?);
                (0..=(last + 7 - first) % 7).fold(0, |days, step| days | 1 << ((first + step) % 7))
            }
        })
    }
}

impl Default for Days {
    fn default() -> Self {
        Self::ALL
    }
}

impl FromStr for Days {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.to_lowercase().split(',').try_fold(0, |days, word| Ok(days | Self::parse_word(word.trim())?)).map(Self)
    }
}

impl TryFrom<DayWords> for Days {
    type Error = String;

    fn try_from(words: DayWords) -> Result<Self, String> {
        match words {
            DayWords::One(text) => text.parse(),
            DayWords::Many(list) => list.join(",").parse(),
        }
    }
}

impl From<Days> for DayWords {
    fn from(days: Days) -> Self {
        let chosen = DAY_NAMES.iter().enumerate().filter(|(index, _)| days.0 >> index & 1 == 1);
        Self::Many(chosen.map(|(_, name)| name[..3].to_owned()).collect())
    }
}

/// A stretch of the week. One that passes midnight belongs to the day on which it begins; `from == to` is 24 hours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub days: Days,
    pub from: ClockTime,
    pub to: ClockTime,
}

impl Window {
    pub fn contains(self, local: DateTime) -> bool {
        self.contains_with(&[], local)
    }

    /// The holidays count as Sundays.
    pub fn contains_with(self, holidays: &[crate::Holiday], local: DateTime) -> bool {
        self.start_day(local).is_some_and(|day| {
            let is_holiday = holidays.iter().any(|holiday| holiday.falls_on(day));
            self.days.contains(if is_holiday { Weekday::Sunday } else { day.weekday() })
        })
    }

    /// The day that `local` belongs to, if it is between `from` and `to`, whatever the weekday.
    fn start_day(self, local: DateTime) -> Option<Date> {
        let (time, from, to) = (local.time(), self.from.time(), self.to.time());
        if time >= from {
            (time < to || to <= from).then_some(local.date())
        } else {
            local.date().yesterday().ok().filter(|_| time < to && to <= from)
        }
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    #[test]
    fn a_night_belongs_to_the_day_on_which_it_begins() {
        let night =
            Window { days: "Fri".parse().unwrap(), from: "23:00".parse().unwrap(), to: "6:30".parse().unwrap() };
        let (friday, saturday) = (date(2026, 1, 9), date(2026, 1, 10));
        assert!(night.contains(friday.at(23, 0, 0, 0)) && night.contains(saturday.at(6, 29, 0, 0)));
        assert!(!night.contains(friday.at(3, 0, 0, 0)) && !night.contains(saturday.at(6, 30, 0, 0)));
        assert!(!night.contains(saturday.at(23, 30, 0, 0)));
    }

    #[test]
    fn days_are_read_as_people_write_them() {
        let read = |json: &str| serde_json::from_str::<Days>(json);
        assert_eq!(read(r#""weekend""#).unwrap(), read(r#"["Saturday", "SUN"]"#).unwrap());
        assert_eq!(read(r#""fri-mon""#).unwrap(), read(r#""weekend, mo, fr""#).unwrap());
        assert!(read(r#""someday""#).is_err() && read("[]").is_err());
        assert_eq!(serde_json::to_string(&read(r#""weekend""#).unwrap()).unwrap(), r#"["sat","sun"]"#);
    }
}

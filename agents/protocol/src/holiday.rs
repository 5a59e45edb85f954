//! Public holidays, which count as Sundays in a tariff's periods.

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::Deserialize;

/// Any day of any year is a day of this one.
const LEAP_YEAR: i16 = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub enum Holiday {
    Yearly {
        month: i8,
        day: i8,
    },
    /// Days after Easter Sunday.
    Easter(i8),
    Once(Date),
}

impl TryFrom<String> for Holiday {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let easter = text.strip_prefix("easter").and_then(|days| days.parse().ok()).map(Self::Easter);
        let yearly = format!("{LEAP_YEAR}-{text}").parse().ok().filter(|_| text.len() == "12-25".len());
        let yearly = yearly.map(|date: Date| Self::Yearly { month: date.month(), day: date.day() });
        let holiday = easter.or(yearly).or(text.parse().ok().map(Self::Once));
        holiday.ok_or("a holiday is written like \"12-25\", \"easter+1\", \"easter-2\" or \"2027-06-25\"")
    }
}

impl Holiday {
    pub fn falls_on(self, date: Date) -> bool {
        match self {
            Self::Yearly { month, day } => (date.month(), date.day()) == (month, day),
            Self::Easter(days) => {
                easter(date.year()).is_some_and(|sunday| date.day_of_year() - sunday.day_of_year() == i16::from(days))
            }
            Self::Once(day) => date == day,
        }
    }
}

/// By Gauss's rule, in Lichtenberg's form.
fn easter(year: i16) -> Option<Date> {
    let (century, cycle) = (year / 100, year % 19);
    let skipped_leap_days = (3 * century + 3) / 4;
    let moon = (19 * cycle + 15 + skipped_leap_days - (8 * century + 13) / 25).rem_euclid(30);
    // As days of March.
    let full_moon = 21 + moon - (moon + cycle / 11) / 29;
    let first_sunday = 7 - (year + year / 4 + 2 - skipped_leap_days).rem_euclid(7);
    let sunday = full_moon + 7 - (full_moon - first_sunday).rem_euclid(7);
    let (month, day) = if sunday > 31 { (4, sunday - 31) } else { (3, sunday) };
    Date::new(year, month, day as i8).ok()
}

#[cfg(test)]
mod tests {
    use jiff::civil::{Weekday, date};

    use super::*;

    #[test]
    fn easter_falls_where_the_calendar_has_it() {
        let known =
            [(2008, 3, 23), (2024, 3, 31), (2025, 4, 20), (2026, 4, 5), (2027, 3, 28), (2038, 4, 25), (2049, 4, 18)];
        assert!(known.into_iter().all(|(year, month, day)| easter(year) == Some(date(year, month, day))));
        assert!((1900..2400).all(|year| easter(year).unwrap().weekday() == Weekday::Sunday));
    }

    #[test]
    fn each_spelling_finds_its_day() {
        let read = |text: &str| Holiday::try_from(text.to_owned());
        for text in ["05-14", "easter+39", "2026-05-14"] {
            let holiday = read(text).unwrap();
            assert!(holiday.falls_on(date(2026, 5, 14)) && !holiday.falls_on(date(2026, 5, 15)), "{text}");
        }
        assert!(["25-12", "easter", "easter+999", "christmas", ""].into_iter().all(|text| read(text).is_err()));
    }
}

//! When a week's summary is due.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

/// On Monday, when it wakes nobody.
const DUE_AT_HOUR: i64 = 9;

/// The Monday of the latest week whose summary is due.
pub fn latest_due(now: Timestamp, zone: &TimeZone) -> Date {
    let day = zone.to_datetime(now).saturating_sub(DUE_AT_HOUR.hours()).date();
    day.saturating_sub((7 + day.weekday().to_monday_zero_offset()).days())
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    #[test]
    fn a_week_is_due_on_the_next_monday_morning_by_the_homes_clock() {
        let due = |now: &str| latest_due(now.parse().unwrap(), &TimeZone::get("Europe/Oslo").unwrap());
        assert_eq!(due("2027-03-29T08:59+02:00"), date(2027, 3, 15));
        assert_eq!(due("2027-03-29T09:00+02:00"), date(2027, 3, 22));
        assert_eq!(due("2027-04-04T23:59+02:00"), date(2027, 3, 22));
    }
}

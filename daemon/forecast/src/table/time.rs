//! Times with an offset, on the local clock, or in Unix seconds.

use std::collections::HashSet;
use std::ops::Range;

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::{AmbiguousOffset, TimeZone};
use jiff::{SignedDuration, Timestamp};

use crate::series::add;

/// Spreadsheets count days from 1900, so these are the years from 1982 to 2119.
const SPREADSHEET_DAYS: Range<f64> = 30_000.0..80_000.0;

/// How to read 01/02/2026.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    DayFirst,
    MonthFirst,
}

/// Whether a time starts with a date like 01/02/2026. With dots, the day comes first everywhere.
pub fn has_open_order(cell: &str) -> bool {
    cell.find(['/', '-']).is_some_and(|index| index <= 2)
}

enum Stamp {
    Exact(Timestamp),
    Local(DateTime),
}

/// Reads a file's times in the order of its rows, which tells the two halves of a repeated hour apart.
pub struct Clock<'a> {
    timezone: &'a TimeZone,
    order: Order,
    previous: Option<DateTime>,
    runs_backwards: bool,
    repeatable: HashSet<DateTime>,
}

impl<'a> Clock<'a> {
    pub fn new(timezone: &'a TimeZone, order: Order) -> Self {
        Self { timezone, order, previous: None, runs_backwards: false, repeatable: HashSet::new() }
    }

    pub fn start(&mut self, cell: &str) -> Result<Timestamp, String> {
        let local = match self.stamp(cell)? {
            Stamp::Exact(time) => return Ok(time),
            Stamp::Local(local) => local,
        };
        if self.repeatable.is_empty() {
            self.runs_backwards = self.previous.replace(local).is_some_and(|previous| local < previous);
        }
        let offset = match self.timezone.to_ambiguous_timestamp(local).offset() {
            AmbiguousOffset::Unambiguous { offset } => offset,
            AmbiguousOffset::Fold { before, after } => {
                if self.repeatable.insert(local) == self.runs_backwards {
                    after
                } else {
                    before
                }
            }
            AmbiguousOffset::Gap { .. } => {
                return Err(format!("the clocks skip {cell:?}; if the times are UTC, head the column \"start UTC\""));
            }
        };
        offset.to_timestamp(local).map_err(|_| unreadable(cell))
    }

    pub fn end(&self, cell: &str, start: Timestamp) -> Result<Timestamp, String> {
        let began = self.timezone.to_datetime(start);
        let stamp = match time_of_day(cell) {
            Some(time) if time > began.time() => Stamp::Local(began.date().to_datetime(time)),
            Some(time) => Stamp::Local(began.date().tomorrow().map_err(|_| unreadable(cell))?.to_datetime(time)),
            None => self.stamp(cell)?,
        };
        let end = match stamp {
            Stamp::Exact(time) => Some(time),
            Stamp::Local(local) => {
                // A slot that ends as the clocks change is written with the time before or after the change.
                let unchanged = self.timezone.to_offset(start).to_timestamp(local).ok();
                let short = unchanged.filter(|end| end.duration_since(start) <= SignedDuration::from_hours(1));
                let readings = self.timezone.to_ambiguous_timestamp(local);
                [short, readings.compatible().ok(), readings.later().ok()]
                    .into_iter()
                    .flatten()
                    .filter(|end| *end > start)
                    .min()
            }
        };
        // 13:59:59 means 14:00.
        let whole = |end: Timestamp| {
            if end.as_second() % 60 == 59 { add(end, SignedDuration::new(1, -end.subsec_nanosecond())) } else { end }
        };
        end.filter(|end| *end > start).map(whole).ok_or_else(|| "it does not end after it starts".to_owned())
    }

    fn stamp(&self, cell: &str) -> Result<Stamp, String> {
        let exact = match (cell.len(), cell.parse::<i64>()) {
            (10, Ok(seconds)) if seconds < 2_000_000_000 => Timestamp::from_second(seconds),
            (13, Ok(milliseconds)) => Timestamp::from_millisecond(milliseconds),
            _ => cell.replace(" UTC", "Z").replace(" +", "+").replace(" -", "-").parse(),
        };
        exact.map(Stamp::Exact).ok().or_else(|| self.local(cell).map(Stamp::Local)).ok_or_else(|| unreadable(cell))
    }

    fn local(&self, cell: &str) -> Option<DateTime> {
        let named = ["%d %b %Y", "%d-%b-%Y", "%b %d, %Y"].into_iter().find_map(|format| {
            let (date, length) = BrokenDownTime::parse_prefix(format, cell).ok()?;
            Some(format!("{}{}", date.to_date().ok()?, cell.get(length..)?))
        });
        let cell = named.as_deref().unwrap_or(cell);
        let (date, time) = cell.split_once([' ', 'T']).unwrap_or((cell, "00:00"));
        let (date, time) = (date.trim_end_matches(','), time.trim());
        let parts: Vec<&str> = date.split(['-', '/', '.']).collect();
        let (year, month, day) = match parts[..] {
            [year, month, day] if year.len() == 4 => (year, month, day),
            [month, day, year] if year.len() == 4 && self.order == Order::MonthFirst => (year, month, day),
            [day, month, year] if year.len() == 4 => (year, month, day),
            _ => return None,
        };
        let date = Date::new(year.parse().ok()?, month.parse().ok()?, day.parse().ok()?).ok()?;
        let date = if time.starts_with("24") { date.tomorrow().ok()? } else { date };
        Some(date.to_datetime(time_of_day(time)?))
    }
}

fn time_of_day(text: &str) -> Option<Time> {
    if matches!(text, "24:00" | "24:00:00") {
        return Some(Time::midnight());
    }
    ["%H:%M", "%H:%M:%S%.f", "%I:%M %p", "%I:%M:%S %p"].into_iter().find_map(|format| Time::strptime(format, text).ok())
}

fn unreadable(cell: &str) -> String {
    let cell: String = cell.chars().take(40).collect();
    if cell.trim().is_empty() {
        return "it has no time; units belong in the header row".to_owned();
    }
    if cell.replace(',', ".").parse().is_ok_and(|days: f64| SPREADSHEET_DAYS.contains(&days)) {
        return format!("{cell:?} is a spreadsheet's day number: format the column as date and time");
    }
    format!("{cell:?} is not a time such as 2026-01-31 13:00 or 2026-01-31T13:00:00+01:00")
}

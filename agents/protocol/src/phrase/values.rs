//! What a phrase can mention.

use std::fmt;

use jiff::civil::{self, Date, Time};

use super::{Argument, Say, Weekday};
use crate::dispatch::OrderNumber;
use crate::{AgentId, Celsius, Kwh, Money, Watts};

/// A number with so many decimals.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fixed<const DECIMALS: usize>(pub f64);

impl<const DECIMALS: usize> fmt::Display for Fixed<DECIMALS> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.DECIMALS$}", self.0)
    }
}

impl<const DECIMALS: usize> Say for Fixed<DECIMALS> {
    fn argument(&self) -> Argument {
        quantity(self.to_string())
    }
}

/// Money with its currency, from [`Home::amount`](crate::Home::amount).
#[derive(Clone, Debug, PartialEq)]
pub struct Amount(pub(crate) Money, pub(crate) String);

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.0, self.1)
    }
}

impl Say for Amount {
    fn argument(&self) -> Argument {
        Argument::Money { amount: self.0.to_string().parse().unwrap_or_default(), currency: self.1.clone() }
    }
}

/// `07:30`, from [`Home::time_of_day`](crate::Home::time_of_day).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clock(pub(crate) Time);

impl fmt::Display for Clock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:02}:{:02}", self.0.hour(), self.0.minute())
    }
}

/// A date. Other languages write both kinds alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Day {
    /// `Fri 9 Jan`
    Near(Date),
    /// `9 January 2026`
    Far(Date),
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Near(date) => date.strftime("%a %-d %b").fmt(f),
            Self::Far(date) => date.strftime("%-d %B %Y").fmt(f),
        }
    }
}

impl Say for Day {
    fn argument(&self) -> Argument {
        let (Self::Near(date) | Self::Far(date)) = self;
        date.argument()
    }
}

impl Say for Date {
    fn argument(&self) -> Argument {
        Argument::Date { date: *self }
    }
}

impl From<civil::Weekday> for Weekday {
    fn from(day: civil::Weekday) -> Self {
        use Weekday::*;
        [Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday][day.to_monday_zero_offset() as usize]
    }
}

/// Shown with semicolons between them.
#[derive(Clone, Debug, PartialEq)]
pub struct Clauses<T>(pub Vec<T>);

impl<T: fmt::Display> fmt::Display for Clauses<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(T::to_string).collect::<Vec<_>>().join("; "))
    }
}

impl<T: Say> Say for Clauses<T> {
    fn argument(&self) -> Argument {
        Argument::Clauses(self.0.iter().map(T::argument).collect())
    }
}

/// Read back from the English, such as `21.5 °C`, so that every language rounds alike.
fn quantity(english: String) -> Argument {
    let (number, unit) = english.split_once(' ').unwrap_or((&english, ""));
    let decimals = number.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    match (number.parse::<f64>(), u8::try_from(decimals)) {
        (Ok(value), Ok(decimals)) if value.is_finite() => Argument::Quantity { value, decimals, unit: unit.to_owned() },
        _ => Argument::Text(english),
    }
}

macro_rules! say_as {
    ($make:expr => $($type:ty),*) => {
        $(impl Say for $type {
            fn argument(&self) -> Argument {
                $make(self.to_string())
            }
        })*
    };
}

say_as!(quantity => f64, Watts, Celsius, Kwh);
say_as!(Argument::Text => str, String, AgentId, OrderNumber, Clock);

impl Say for u64 {
    fn argument(&self) -> Argument {
        Argument::Count(*self)
    }
}

impl Say for usize {
    fn argument(&self) -> Argument {
        Argument::Count(*self as u64)
    }
}

impl<T: Say + ?Sized> Say for &T {
    fn argument(&self) -> Argument {
        T::argument(self)
    }
}

impl<T: Say> Say for Box<T> {
    fn argument(&self) -> Argument {
        T::argument(self)
    }
}

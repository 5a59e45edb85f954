//! Notices a battery that does less than its set-point, as at a floor of its own, so that nothing counts on more.

use std::time::Duration;

use mahas_protocol::{InHours, Watts};

use crate::percent::Percent;

/// Smaller set-points are within an inverter's own deadband.
const CLEAR: Watts = Watts::new(200);
const NOISE: Watts = Watts::new(100);
/// Less than this share of the set-point falls short.
const ENOUGH: f64 = 0.7;
/// The slowest inverter has followed, and its meter has told, by then.
const SETTLED_AFTER: Duration = Duration::from_secs(80);
/// One that lets go of a set-point that it has had for longer needs only a second report.
const LET_GO_AFTER: Duration = Duration::from_secs(4);
/// It is tried again after the first of these, and ever more rarely if it falls short at the same charge again.
const FIRST_RETRY: Duration = Duration::from_hours(1);
const RAREST_RETRY: Duration = Duration::from_hours(7 * 24);
const GROWTH: f64 = 4.0;
/// Charges this close are the same.
const SAME_CHARGE: Percent = Percent(2.0);
/// A charge that reads this much lower has only been rounded the other way.
const CHARGE_JITTER: Percent = Percent(0.5);

#[derive(Clone, Copy, Debug)]
struct Found {
    /// Counted in the direction of the flow.
    charge: Percent,
    most: Watts,
    hours: f64,
    hours_left: f64,
}

/// For one direction. Powers and charges are signed so that the flow is positive and raises the charge.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shortfall {
    told: Watts,
    /// Since the set-point was last clearly raised.
    steady_hours: f64,
    measured: Watts,
    short_hours: f64,
    found: Option<Found>,
}

impl Shortfall {
    pub fn advance(&mut self, told: Watts, measured: Option<Watts>, charge: Percent, hours: f64) {
        self.found.iter_mut().for_each(|found| found.hours_left -= hours);
        let is_raised = std::mem::replace(&mut self.told, told) < told.scaled(ENOUGH);
        self.steady_hours = if is_raised { 0.0 } else { self.steady_hours + hours };
        let Some(measured) = measured.filter(|_| told >= CLEAR) else {
            (self.steady_hours, self.short_hours) = (0.0, 0.0);
            return;
        };
        let is_rising = measured > std::mem::replace(&mut self.measured, measured) + NOISE;
        let is_short = measured < told.scaled(ENOUGH) - NOISE && !is_rising;
        self.short_hours = if is_short { self.short_hours + hours } else { 0.0 };
        if self.short_hours
            > if self.steady_hours > SETTLED_AFTER.in_hours() {
                LET_GO_AFTER.in_hours()
            } else {
                SETTLED_AFTER.in_hours()
            }
        {
            let before = self.found.filter(|found| (found.charge - charge).abs() <= SAME_CHARGE);
            let hours = match before {
                Some(found) if found.hours_left > 0.0 => found.hours,
                Some(found) => (GROWTH * found.hours).min(RAREST_RETRY.in_hours()),
                None => FIRST_RETRY.in_hours(),
            };
            let most = if measured < CLEAR { Watts::ZERO } else { measured };
            (self.found, self.short_hours) = (Some(Found { charge, most, hours, hours_left: hours }), 0.0);
        }
    }

    fn in_force(&self) -> Option<Found> {
        self.found.filter(|found| found.hours_left > 0.0)
    }

    /// The most that it does at this charge, if that is known to be less than its rating.
    pub fn most_at(&self, charge: Percent) -> Option<Watts> {
        self.in_force().filter(|found| charge >= found.charge - CHARGE_JITTER).map(|found| found.most)
    }

    /// The charge at which it stops altogether.
    pub fn stops_at(&self) -> Option<Percent> {
        self.in_force().filter(|found| found.most == Watts::ZERO).map(|found| found.charge)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(shortfall: &mut Shortfall, seconds: u32, told: i64, measured: impl Fn(u32) -> i64) {
        for second in 0..seconds {
            shortfall.advance(Watts::new(told), Some(Watts::new(measured(second))), Percent(90.0), 1.0 / 3600.0);
        }
    }

    #[test]
    fn a_slow_inverter_and_a_late_meter_are_no_shortfall() {
        let mut shortfall = Shortfall::default();
        run(&mut shortfall, 200, 3000, |second| if second < 70 { 0 } else { 3000 });
        run(&mut shortfall, 10, 300, |_| 3000);
        run(&mut shortfall, 40, 3000, |second| if (20..30).contains(&second) { 300 } else { 3000 });
        run(&mut shortfall, 30, 300, |_| 3000);
        run(&mut shortfall, 200, 3000, |second| (300 + 50 * i64::from(second / 5 * 5)).min(3000));
        assert_eq!(shortfall.most_at(Percent(90.0)), None);
    }

    #[test]
    fn one_that_stops_is_tried_again_ever_more_rarely_and_only_at_that_charge() {
        let mut shortfall = Shortfall::default();
        run(&mut shortfall, 110, 3000, |second| if second < 100 { 3000 } else { 0 });
        assert_eq!((shortfall.stops_at(), shortfall.most_at(Percent(85.0))), (Some(Percent(90.0)), None));
        run(&mut shortfall, 3600, 0, |_| 0);
        assert_eq!(shortfall.stops_at(), None);
        run(&mut shortfall, 90, 3000, |_| 0);
        run(&mut shortfall, 3 * 3600, 0, |_| 0);
        assert_eq!(shortfall.most_at(Percent(91.0)), Some(Watts::ZERO));
    }
}

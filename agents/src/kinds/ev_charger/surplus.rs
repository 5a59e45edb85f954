//! Follows the house's surplus in whole amperes, slowly enough that no meter's lag makes it swing.

use std::time::Duration;

use mahas_protocol::device::Phases;
use mahas_protocol::emergency::Balance;
use mahas_protocol::{InHours, Watts};

use super::range::Range;

/// So much must be seen to leave. A battery that nobody declared holds the meter at 0 W, with or without sun.
const TELLTALE: Watts = Watts::new(100);
const DEADBAND: Watts = Watts::new(50);
const START_DELAY: Duration = Duration::from_mins(1);
/// Longer than any meter's lag and rhythm together, so that a raise never rests on the echo of the last one.
const RAISE_DELAY: Duration = Duration::from_secs(150);
const LOWER_DELAY: Duration = Duration::from_mins(1);
/// After a change, the meter may still show the time before it.
const ECHO_TIME: Duration = Duration::from_mins(1);
const STOP_DELAY: Duration = Duration::from_mins(3);
/// A cloud that leaves this share of the least power is waited out for longer.
const THIN_CLOUD_SHARE: f64 = 0.7;
const THIN_CLOUD_PATIENCE: Duration = Duration::from_mins(9);
/// Each change of phases moves a contactor and interrupts the car.
const PHASES_TIME: Duration = Duration::from_mins(10);
/// After finding the end of what a curtailed generator has, it does not look again for this long.
const SEARCH_TIME: Duration = Duration::from_mins(15);
/// Mains may be a tenth above their nominal voltage.
const HIGHEST_VOLTAGE: f64 = 1.1;
/// Or a tenth below.
const LOWEST_VOLTAGE: f64 = 0.9;
/// Takes the most current to the least in a few steps.
const BLIND_CUT: f64 = 0.6;
/// Between the shares of a car on one phase and of one on two.
const SEVERAL_PHASES_SHARE: f64 = 0.5;

/// The house as a charger sees it at one moment.
#[derive(Clone, Copy, Debug)]
pub struct Sight {
    pub balance: Balance,
    /// The charger's part in that.
    pub drawn: Watts,
    /// A generator is held back, and is planned to have this much for the car.
    pub curtailed: Option<Watts>,
}

impl Sight {
    /// What is exported, not out of a battery, while something is still seen to leave. Negative is a lack.
    fn spare(&self) -> Watts {
        let Balance { import_w, storage_w, .. } = self.balance;
        (storage_w.min(Watts::ZERO) - import_w).min(storage_w - import_w - TELLTALE)
    }

    /// The meter shows neither a surplus nor a lack, so something else evens it out.
    fn is_evened_out(&self) -> bool {
        (self.balance.storage_w - self.balance.import_w).abs() < DEADBAND
    }
}

/// What the charger and the car can do together.
#[derive(Clone, Copy, Debug)]
pub struct Means {
    pub range: Range,
    /// What the car takes of an offer on all phases.
    pub share: f64,
    pub switches_phases: bool,
}

impl Means {
    fn share(&self, phases: Phases) -> f64 {
        if phases == Phases::One { self.share.min(phases.share()) } else { self.share }
    }

    fn least(&self, phases: Phases) -> Watts {
        self.range.least.scaled(self.share(phases))
    }

    /// A car that uses one phase anyway gains nothing by a change.
    fn fewest_phases(&self) -> Phases {
        if self.switches_phases && self.share > SEVERAL_PHASES_SHARE { Phases::One } else { Phases::Three }
    }

    /// The smallest surplus on which it can charge.
    pub fn least_surplus(&self) -> Watts {
        self.least(self.fewest_phases())
    }

    fn offer(&self, surplus: Watts, phases: Phases) -> Watts {
        self.range.round_down(surplus.scaled(1.0 / self.share(phases)))
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Surplus {
    pub offer: Watts,
    pub phases: Phases,
    /// The least surplus since there has been room for more, and for how many hours.
    plenty: Option<(Watts, f64)>,
    lacking_hours: f64,
    /// Hours for which a lack is not believed, the phases stay, and no hidden surplus is looked for.
    echo_hours: f64,
    phases_hours: f64,
    search_hours: f64,
}

impl Surplus {
    /// Without a reading there is no surplus.
    pub fn advance(&mut self, sight: Option<Sight>, means: Means, hours: f64) {
        for left in [&mut self.echo_hours, &mut self.phases_hours, &mut self.search_hours] {
            *left = (*left - hours).max(0.0);
        }
        let surplus = sight.map_or(Watts::ZERO, |sight| self.surplus(sight, means));
        let drawn = sight.map_or(Watts::ZERO, |sight| sight.drawn);
        let expected = self.offer.scaled(means.share(self.phases));
        // At a high voltage it draws a little more; much more is for another purpose.
        let held = drawn.clamp(expected, expected.scaled(HIGHEST_VOLTAGE));
        let lacks = self.offer > Watts::ZERO && surplus < held - DEADBAND;
        self.lacking_hours = if lacks && self.echo_hours <= 0.0 { self.lacking_hours + hours } else { 0.0 };
        let is_evened_out = sight.is_some_and(|sight| sight.is_evened_out() && sight.curtailed.is_none());
        let gains = |surplus: Watts| {
            let (offer, phases) = self.fitting(surplus, means);
            offer.scaled(means.share(phases)) > expected && surplus >= means.least(phases) && !is_evened_out
        };
        self.plenty = gains(surplus).then(|| {
            let (least, so_far) = self.plenty.unwrap_or((surplus, 0.0));
            (least.min(surplus), so_far + hours)
        });
        if let Some((least, lasted)) = self.plenty {
            let takes_over = self.offer == Watts::ZERO && drawn >= means.least_surplus().scaled(LOWEST_VOLTAGE);
            if takes_over
                || lasted >= if self.offer > Watts::ZERO { RAISE_DELAY.in_hours() } else { START_DELAY.in_hours() }
            {
                self.change(self.fitting(least, means));
            }
        } else if self.lacking_hours >= LOWER_DELAY.in_hours() {
            // How much is missing cannot be seen then, and single amperes would take too long.
            let surplus = if is_evened_out { surplus.min(expected.scaled(BLIND_CUT)) } else { surplus };
            self.lower(surplus, means);
        }
    }

    fn surplus(&self, sight: Sight, means: Means) -> Watts {
        let seen = sight.drawn + sight.spare();
        match sight.curtailed {
            None => seen,
            Some(_) if self.search_hours > 0.0 => seen + TELLTALE,
            Some(planned) if self.offer == Watts::ZERO => seen.max(planned),
            Some(_) => seen + TELLTALE + means.range.step,
        }
    }

    /// The offer and phases that make the most of a surplus.
    fn fitting(&self, surplus: Watts, means: Means) -> (Watts, Phases) {
        let best = if surplus >= means.least(Phases::Three) { Phases::Three } else { means.fewest_phases() };
        let phases = if self.offer > Watts::ZERO && self.phases_hours > 0.0 { self.phases } else { best };
        (means.offer(surplus, phases), phases)
    }

    fn lower(&mut self, surplus: Watts, means: Means) {
        let least = means.least(self.phases);
        let is_thin_cloud = surplus >= least.scaled(THIN_CLOUD_SHARE);
        self.search_hours = SEARCH_TIME.in_hours();
        if self.offer > means.range.least {
            let offer = means.offer(surplus, self.phases).min(means.range.round_down(self.offer - means.range.step));
            self.change((offer, self.phases));
        } else if self.lacking_hours >= STOP_DELAY.in_hours() {
            let (offer, phases) = self.fitting(surplus, means);
            if phases != self.phases && surplus >= means.least(phases) {
                self.change((offer, phases));
            } else if !is_thin_cloud || self.lacking_hours >= THIN_CLOUD_PATIENCE.in_hours() {
                self.change((Watts::ZERO, self.phases));
            }
        }
    }

    fn change(&mut self, (offer, phases): (Watts, Phases)) {
        if phases != self.phases {
            self.phases_hours = PHASES_TIME.in_hours();
        }
        (self.offer, self.phases, self.plenty) = (offer, phases, None);
        (self.lacking_hours, self.echo_hours) = (0.0, ECHO_TIME.in_hours());
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use super::*;

    const TICK_S: usize = 5;

    fn means(switches_phases: bool) -> Means {
        Means { range: Range::new(Some(Watts::new(4140)), Watts::new(11_040)), share: 1.0, switches_phases }
    }

    /// What the car draws at each tick. `meter` gives the import that is shown, from the second and the true import.
    fn follow(
        means: Means,
        minutes: usize,
        sun: impl Fn(usize) -> i64,
        mut meter: impl FnMut(usize, i64) -> i64,
    ) -> Vec<i64> {
        let mut surplus = Surplus::default();
        let tick = |second: usize| {
            let drawn = surplus.offer.scaled(means.share(surplus.phases));
            let import_w = Watts::new(meter(second, drawn.get() - sun(second)));
            let sight = Sight { balance: Balance { import_w, ..Balance::default() }, drawn, curtailed: None };
            surplus.advance(Some(sight), means, TICK_S as f64 / 3600.0);
            drawn.get()
        };
        (0..60 * minutes).step_by(TICK_S).map(tick).collect()
    }

    fn changes(mut drawn: Vec<i64>) -> Vec<i64> {
        drawn.dedup();
        drawn
    }

    #[test]
    fn no_lag_or_rhythm_of_a_meter_that_nobody_corrects_makes_it_swing() {
        for (lag_s, rhythm_s) in [(0, 5), (5, 10), (30, 5), (0, 60), (30, 60), (55, 60)] {
            let (mut late, mut shown) = (VecDeque::from(vec![0; lag_s / TICK_S]), 0);
            let meter = |second: usize, import_w| {
                late.push_back(import_w);
                let reading = late.pop_front().unwrap();
                shown = if second.is_multiple_of(rhythm_s) { reading } else { shown };
                shown
            };
            let drawn = follow(means(false), 90, |second| [6000, 9500, 5000][second / 1800], meter);
            assert_eq!(changes(drawn), [0, 5520, 8970, 4830], "{lag_s} s late, every {rhythm_s} s");
        }
    }

    #[test]
    fn a_passing_cloud_lowers_the_current_and_a_lasting_one_stops_it() {
        let sun = |second| if matches!(second / 60, 10..12 | 20..) { 1000 } else { 6000 };
        assert_eq!(changes(follow(means(false), 30, sun, |_, watts| watts)), [0, 5520, 4140, 5520, 4140, 0]);
    }

    #[test]
    fn a_hidden_battery_feeds_it_for_minutes_at_most_when_the_sun_is_gone_at_once() {
        let drawn = follow(means(false), 40, |second| if second < 600 { 12_000 } else { 0 }, |_, watts| watts.min(0));
        let fed_kwh = drawn[600 / TICK_S..].iter().sum::<i64>() as f64 * TICK_S as f64 / 3.6e6;
        assert!(drawn[599 / TICK_S] == 11_040 && fed_kwh < 0.8, "{fed_kwh}");
    }

    #[test]
    fn a_small_surplus_is_taken_on_one_phase() {
        let sun = |second: usize| [2000, 6000, 3000, 500][second / 1200];
        assert_eq!(changes(follow(means(true), 80, sun, |_, watts| watts)), [0, 1840, 5520, 4140, 2760, 1380, 0]);
    }

    #[test]
    fn a_day_of_broken_cloud_takes_few_writes_and_most_of_the_sun() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut sky = Vec::new();
        while sky.len() < 8 * 3600 {
            sky.extend([9000].repeat(random.usize(30..1500)));
            sky.extend([random.i64(1500..6000)].repeat(random.usize(20..500)));
        }
        let drawn = follow(means(false), 8 * 60, |second| sky[second], |_, watts| watts);
        let sun = || sky.iter().step_by(TICK_S).zip(&drawn);
        let used = sun().map(|(sun, drawn)| sun.min(drawn)).sum::<i64>() as f64;
        let (offered, taken) = (sun().map(|(sun, _)| sun).sum::<i64>() as f64, drawn.iter().sum::<i64>() as f64);
        let writes = changes(drawn).len();
        assert!(used > 0.8 * offered && used > 0.9 * taken && writes < 80, "{used} of {offered} in {taken}; {writes}");
    }
}

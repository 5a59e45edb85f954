//! What the car really takes of an offer: a share of it, up to a ceiling, from a least current, and perhaps late.

use std::time::Duration;

use mahas_protocol::device::Phases;
use mahas_protocol::{InHours, Watts};
use serde::{Deserialize, Serialize};

use super::range::Range;

/// Less is the charger's own standby.
pub const CHARGING: Watts = Watts::new(100);
/// A car has followed a new offer within this time.
const SETTLED_AFTER: Duration = Duration::from_secs(90);
/// A car that is awake has started by then.
const DECLINING_AFTER: Duration = Duration::from_mins(3);
/// One that sleeps has woken by then.
const PATIENCE: Duration = Duration::from_mins(15);
/// A longer wait was a pause or an absence, and says nothing of the next start.
const LONGEST_WAKING_TIME: Duration = Duration::from_mins(30);
/// Powers within this share of one another are the same.
const SAME_SHARE: f64 = 0.08;
/// Cars stay a little below the offered current, and voltages differ.
const OF_WHOLE_PHASES: std::ops::RangeInclusive<f64> = 0.85..=1.1;
/// So much more than its ceiling is offered, which shows when it would take more again.
const ABOVE_CEILING: f64 = 1.2;
/// A car that stays a tenth below its offer passes a false ceiling by no more than this.
const BEYOND_CEILING: f64 = 1.03;
/// After a refusal, at least one more ampere is tried.
const LEAST_RAISE: f64 = 7.0 / 6.0;
/// The owner is told of a car that takes less than this share of the charger's most.
const NOTABLY_LESS: f64 = 0.8;
/// A car's own charger may take only 16 A of 32.
const SMALL_CHARGER_SHARE: f64 = 0.5;

/// An offer and a draw that have both held for some time.
#[derive(Clone, Copy, Debug, Default)]
struct Steady {
    offer: Watts,
    taken: Watts,
    hours: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Car {
    /// Of an offer: about a third for a car that uses one phase of three.
    share: f64,
    /// How many of three phases it has shown to use since it was plugged in; 0 until then.
    phases: u8,
    /// It takes no more, whatever is offered: its own charger is small, or it is nearly full.
    ceiling: Option<Watts>,
    /// The most that it has taken since it was plugged in.
    highest: Watts,
    /// The least offer on which it starts, where that is more than the charger's least.
    needs: Option<Watts>,
    /// It has shown what it does with all that it can have.
    pub tried: bool,
    waking_hours: f64,
    /// For how long it has taken nothing of an offer.
    idle_hours: f64,
    #[serde(skip)]
    steady: Steady,
    /// The offer that it declined just before the present, higher one.
    #[serde(skip)]
    refused: Option<Watts>,
}

impl Default for Car {
    fn default() -> Self {
        Self {
            share: 1.0,
            phases: 0,
            ceiling: None,
            highest: Watts::ZERO,
            needs: None,
            tried: false,
            waking_hours: 0.0,
            idle_hours: 0.0,
            steady: Steady::default(),
            refused: None,
        }
    }
}

fn is_near(power: Watts, other: Watts) -> bool {
    (power - other).abs() <= other.scaled(SAME_SHARE)
}

impl Car {
    /// It is probably the same car again, but has to show that.
    pub fn arrive(&mut self) {
        let ceiling = self.own_ceiling();
        *self = Self { share: self.share, ceiling, waking_hours: self.waking_hours, ..Self::default() };
    }

    /// Something new is asked of it, so it gets a whole offer again.
    pub fn ask_again(&mut self) {
        self.idle_hours = 0.0;
    }

    /// `taken` is `None` while it is not measured. With the charger on one phase, the share says nothing of the car.
    pub fn advance(&mut self, range: Range, offer: Watts, taken: Option<Watts>, all_phases: bool, hours: f64) {
        let Some(taken) = taken else {
            (self.idle_hours, self.steady, self.refused) = (0.0, Steady::default(), None);
            return;
        };
        let before = self.steady;
        if offer != before.offer {
            let is_raise = offer > before.offer && before.offer > Watts::ZERO;
            self.refused = (is_raise && self.is_declining()).then_some(before.offer);
        }
        if taken > CHARGING && self.idle_hours > 0.0 {
            self.start(offer, if offer == before.offer { before.hours } else { 0.0 });
        }
        let holds = offer == before.offer && is_near(taken.max(CHARGING), before.taken.max(CHARGING));
        self.steady =
            if holds { Steady { hours: before.hours + hours, ..before } } else { Steady { offer, taken, hours } };
        if offer <= Watts::ZERO {
            return;
        }
        if taken <= CHARGING {
            self.idle_hours += hours;
        } else if self.steady.hours >= SETTLED_AFTER.in_hours() && all_phases {
            self.observe(range, offer, taken);
        }
    }

    fn start(&mut self, offer: Watts, offered_hours: f64) {
        let idle_hours = std::mem::take(&mut self.idle_hours);
        match self.refused.take() {
            Some(refused) if offered_hours < SETTLED_AFTER.in_hours() => {
                self.needs = Some((refused + offer).scaled(0.5).max(refused.scaled(LEAST_RAISE)).min(offer));
            }
            _ if (DECLINING_AFTER.in_hours()..LONGEST_WAKING_TIME.in_hours()).contains(&idle_hours) => {
                self.waking_hours = idle_hours
            }
            _ => {}
        }
    }

    /// A low draw is first taken for a ceiling, which lowers the offer. If the draw falls with it, it was a share.
    fn observe(&mut self, range: Range, offer: Watts, taken: Watts) {
        let ratio = taken.as_f64() / offer.as_f64();
        if ratio > self.share * OF_WHOLE_PHASES.end() {
            self.share = 1.0;
        }
        let is_least = offer < self.range(range).least + range.step;
        let fewest = if range.may_have_three_phases() { self.phases.max(1) } else { 3 };
        let phases = (fewest..=3).find(|&phases| OF_WHOLE_PHASES.contains(&(ratio.min(1.0) * 3.0 / f64::from(phases))));
        // A ceiling can pass for a share by chance, so what the last car showed proves nothing.
        let follows = is_least
            || phases == Some(3)
            || self.phases > 0 && OF_WHOLE_PHASES.contains(&(ratio.min(1.0) / self.share))
            || self.highest > Watts::ZERO && self.ceiling.is_some_and(|ceiling| taken < ceiling);
        let at_ceiling =
            self.ceiling.is_some_and(|ceiling| is_near(taken, ceiling) && taken <= ceiling.scaled(BEYOND_CEILING));
        match phases {
            _ if at_ceiling && self.phases > 0 => {}
            // The share may be that of the last car.
            _ if at_ceiling && !is_least => self.share = 1.0,
            Some(phases) if follows => {
                (self.phases, self.share) = (phases, ratio.min(1.0));
                self.ceiling = self.ceiling.filter(|&ceiling| taken < ceiling && !at_ceiling);
            }
            _ if self.ceiling.is_some_and(|ceiling| taken > ceiling) => self.ceiling = None,
            _ => self.ceiling = Some(taken),
        }
        self.highest = self.highest.max(taken);
        self.tried |= is_near(offer, range.most) || self.ceiling.is_some_and(|ceiling| is_near(taken, ceiling));
    }

    /// A ceiling that it has had from the start, and not one that comes from filling up.
    fn own_ceiling(&self) -> Option<Watts> {
        self.ceiling.filter(|&ceiling| ceiling >= self.highest || is_near(ceiling, self.highest))
    }

    /// The part of a charger's range that is of use to it.
    pub fn range(&self, range: Range) -> Range {
        let least = self.needs.map_or(range.least, |needs| needs.clamp(range.least, range.most));
        let range = Range { least, to_start: range.to_start.max(least), ..range };
        let useful = self
            .ceiling
            .map(|ceiling| range.round_down(self.offer_for(ceiling).scaled(ABOVE_CEILING) + range.step.scaled(0.5)));
        Range { most: useful.unwrap_or(range.most), ..range }
    }

    pub fn share(&self) -> f64 {
        self.share
    }

    pub fn takes(&self, offer: Watts) -> Watts {
        offer.scaled(self.share).min(self.ceiling.unwrap_or(Watts::MAX))
    }

    pub fn offer_for(&self, power: Watts) -> Watts {
        power.scaled(1.0 / self.share)
    }

    /// The least that it may turn out to take of the charger's most: one phase of three, or 16 A of 32.
    pub fn slowest(&self, range: Range) -> Watts {
        let small =
            range.most.scaled(if range.may_have_three_phases() { Phases::One.share() } else { SMALL_CHARGER_SHARE });
        self.takes(range.most).min(small.max(self.highest))
    }

    pub fn waking_hours(&self) -> f64 {
        self.waking_hours
    }

    pub fn idle_hours(&self) -> f64 {
        self.idle_hours
    }

    pub fn is_declining(&self) -> bool {
        self.idle_hours >= DECLINING_AFTER.in_hours()
    }

    /// It is full, absent or pausing for reasons of its own.
    pub fn is_unwilling(&self) -> bool {
        self.idle_hours >= PATIENCE.in_hours() + self.waking_hours
    }

    pub fn needs(&self) -> Option<Watts> {
        self.needs
    }

    /// What it takes at most, if it has shown that this is much less than the charger offers.
    pub fn takes_only(&self, range: Range) -> Option<Watts> {
        let most = range.most.scaled(self.share).min(self.own_ceiling().unwrap_or(Watts::MAX));
        Some(most).filter(|&most| self.highest > Watts::ZERO && most < range.most.scaled(NOTABLY_LESS))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TICK: Duration = Duration::from_secs(5);

    /// Offers all that seems of use for a while. Returns the last offer, and how often the offer changed.
    fn charge(car: &mut Car, range: Range, minutes: u32, takes: impl Fn(Watts) -> Watts) -> (Watts, usize) {
        let mut offers = Vec::new();
        for _ in 0..12 * minutes {
            let offer = car.range(range).most;
            car.advance(range, offer, Some(takes(offer)), true, TICK.in_hours());
            offers.push(offer);
        }
        offers.dedup();
        (offers[offers.len() - 1], offers.len())
    }

    #[test]
    fn any_car_after_any_other_is_soon_offered_what_it_can_take_and_little_more() {
        let mut random = fastrand::Rng::with_seed(1);
        let range = Range::new(Some(Watts::new(4140)), Watts::new(22_080));
        let mut car = Car::default();
        for _ in 0..500 {
            let phases = f64::from(random.u8(1..=3));
            let share = phases / 3.0 * (0.9 + 0.1 * random.f64());
            let ceiling = Watts::from_f64(phases * 230.0 * random.choice([10.0, 16.0, 20.0, 32.0]).unwrap());
            let takes = |offer: Watts| offer.scaled(share).min(ceiling);
            car.arrive();
            let (offer, writes) = charge(&mut car, range, 20, takes);
            let (best, story) = (takes(range.most), format!("{share} up to {ceiling}: {offer} {car:?}"));
            assert!(takes(offer) >= best.scaled(0.9) && writes <= 5, "{writes} writes; {story}");
            assert!((0.85..1.15).contains(&(car.takes(range.most).as_f64() / best.as_f64())), "{story}");
            assert!(offer.scaled(share) <= best.scaled(1.5), "{story}");
        }
    }

    #[test]
    fn a_car_that_fills_up_is_not_remembered_as_slow() {
        let range = Range::new(Some(Watts::new(4140)), Watts::new(11_040));
        let mut car = Car::default();
        for ceiling in [11_040, 7400, 3700, 2000] {
            charge(&mut car, range, 5, |offer| offer.min(Watts::new(ceiling)));
            assert_eq!((car.takes(range.most), car.takes_only(range)), (Watts::new(ceiling), None));
        }
        car.arrive();
        assert_eq!(car.takes(range.most), range.most);
    }
}

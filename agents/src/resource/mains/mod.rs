//! Judges the mains meter, and tells the budget what the rest of the house draws in all and on each phase.

mod conductor;
mod echo;
mod history;
mod recent;
#[cfg(test)]
mod tests;

use std::time::Duration;

use mahas_protocol::device::DeviceState;
use mahas_protocol::{AlarmKind, Alarms, Doubt, Instant, Now, Watts, earliest};
use serde::{Deserialize, Serialize};

use self::conductor::Conductor;
use self::echo::{Echo, EchoLesson};
pub use self::history::Draw;
use self::recent::RecentLesson;
use super::GridSettings;
use super::budget::{MAIN, Rest, Share};
use crate::phrases::Alert;

/// A limit may be set far below the fuse, so a smaller reading is never refused.
const LEAST_IMPOSSIBLE: Watts = Watts::new(30_000);
/// The share of the limit that the rest is taken to draw while the meter is not trusted, unless the owner says.
const CAUTIOUS_SHARE: f64 = 1.0 / 3.0;

/// Why the draw of a load has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// By a command, with a meter of its own to show it.
    Commanded,
    /// By its setting alone.
    Presumed,
    /// An agent without a driver was told.
    Promised,
    /// Measured, with no command under way.
    Itself,
    /// It has not changed, but was not known.
    Found,
}

/// What generators and batteries draw on a conductor; negative when they supply.
#[derive(Clone, Copy, Debug, Default)]
pub struct Supplies {
    /// On our command, and so in the loads' draw.
    pub booked: Watts,
    /// On their own account, and so in the rest.
    pub unbooked: Watts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sight {
    /// There is no meter: the bookings are the load.
    Absent,
    /// Just started: nothing may start yet, and nothing need stop.
    Awaited,
    Trusted,
    /// Silent, frozen or contradicted.
    Blind,
}

/// What has been found out about the meter, and the rest on each conductor.
#[derive(Serialize, Deserialize)]
pub struct MainsLesson {
    echo: EchoLesson,
    recent: Vec<Option<RecentLesson>>,
}

pub struct Mains {
    is_present: bool,
    /// The whole connection and then, if they have limits, the phases: in the order of the budget's limits.
    conductors: Vec<Conductor>,
    echo: Echo,
    /// The meter gives phases at all.
    has_phases: bool,
    limit: Watts,
    unmetered_base: Watts,
    cautious_base: Watts,
}

impl Mains {
    pub fn new(now: Instant, grid: &GridSettings, is_present: bool, has_supply: bool) -> Self {
        let echo = Echo::new(Duration::from_secs_f64(grid.meter_lag_s), has_supply);
        let conductor = |_| Conductor::new(now, Duration::from_secs_f64(grid.meter_stale_s), echo.horizon());
        Self {
            is_present,
            conductors: (0..if grid.phase_limit().is_some() { 4 } else { 1 }).map(conductor).collect(),
            echo,
            has_phases: false,
            limit: grid.limit_w,
            unmetered_base: grid.base_w,
            cautious_base: grid.cautious_base_w.unwrap_or(grid.limit_w.scaled(CAUTIOUS_SHARE)),
        }
    }

    pub fn lesson(&self, now: Instant) -> MainsLesson {
        let recent = self.conductors.iter().map(|conductor| conductor.recent.lesson(now)).collect();
        MainsLesson { echo: self.echo.lesson(), recent }
    }

    /// It makes no meter trusted: that still takes a live reading.
    pub fn learn(&mut self, now: Instant, lesson: MainsLesson) {
        if !self.is_present {
            return;
        }
        self.echo.learn(now, lesson.echo);
        for (conductor, recent) in self.conductors.iter_mut().zip(lesson.recent) {
            recent.into_iter().for_each(|recent| conductor.recent.learn(now, recent));
        }
    }

    /// Says whether the state holds a new reading on any conductor.
    pub fn hear(
        &mut self,
        now: Now,
        state: &DeviceState,
        retained: bool,
        supplies: impl Fn(usize) -> Supplies,
    ) -> bool {
        self.has_phases |= state.phase_w.is_some();
        // A driver of the first release has one mark for the total and the phases.
        let seen = state.phase_seen.unwrap_or([state.power_seen; 3]);
        let phases = (0..3).map(|phase| state.phase_w.map(|watts| watts[phase]).zip(seen[phase]));
        let reports = [state.power_w.zip(state.power_seen)].into_iter().chain(phases).take(self.conductors.len());
        let mut is_news = false;
        for (index, report) in reports.enumerate().filter(|_| self.is_present).collect::<Vec<_>>() {
            let Some((watts, seen)) = report else { continue };
            let Some(is_live) = self.conductors[index].news(now, watts, seen, retained) else { continue };
            let doubt = if is_live { self.judge(now.steady, index, watts) } else { Some(Doubt::UnknownAge) };
            self.conductors[index].take(now.steady, watts, doubt, self.echo.lag(), supplies(index));
            is_news = true;
        }
        is_news
    }

    fn judge(&mut self, now: Instant, index: usize, watts: Watts) -> Option<Doubt> {
        let conductor = &self.conductors[index];
        let is_lone = conductor.reading().at(now).doubt() != Some(Doubt::Outlier);
        if watts.abs() > self.limit.largest_overload().max(LEAST_IMPOSSIBLE) {
            return Some(Doubt::OutOfRange);
        }
        if is_lone && conductor.jump(now, watts, self.echo.lag()) > self.limit {
            return Some(Doubt::Outlier);
        }
        // A load whose phase is not known is booked on all three, so only the total can be held against our switching.
        if index == MAIN {
            self.echo.hear(now, watts, &conductor.history);
        }
        self.echo.fault()
    }

    /// A load with these shares of the limits has gone from one draw to another.
    pub fn change_draw(&mut self, now: Instant, shares: &[Share], from: Draw, to: Draw, cause: Cause) {
        if from == to {
            return;
        }
        if !matches!(cause, Cause::Commanded | Cause::Itself) {
            self.echo.blur(now);
        }
        for (conductor, share) in self.conductors.iter_mut().zip(shares).filter(|(_, share)| **share != Share::None) {
            let part = |draw: Draw| draw.map(|watts| share.of(watts));
            conductor.change_draw(now, part(to) - part(from), cause);
        }
    }

    pub fn sight(&self, now: Instant) -> Sight {
        match &self.conductors[MAIN] {
            _ if !self.is_present => Sight::Absent,
            total if total.is_overdue(now) || self.echo.fault().is_some() => Sight::Blind,
            total if total.has_been_trusted() => Sight::Trusted,
            _ => Sight::Awaited,
        }
    }

    /// The last reading of the whole house, if that is to be learned from.
    pub fn trusted_total(&self, now: Instant) -> Option<Watts> {
        self.conductors[MAIN].reading().at(now).trusted()
    }

    fn trusted(&self, now: Instant, index: usize) -> Option<&Conductor> {
        self.conductors.get(index).filter(|conductor| conductor.is_trusted(now) && self.echo.fault().is_none())
    }

    /// The rest on one of the budget's limits. Those that are no conductor carry agents alone.
    pub fn rest(&self, now: Instant, index: usize) -> Rest {
        let Some(conductor) = self.conductors.get(index) else { return Rest::default() };
        let measured = || conductor.rest(now);
        match self.sight(now) {
            Sight::Absent => Rest::assumed(self.unmetered_base),
            _ if self.trusted(now, index).is_some() => measured().unwrap_or_default(),
            Sight::Awaited => measured().unwrap_or(Rest { awaited: true, ..Rest::assumed(self.unmetered_base) }),
            Sight::Trusted => self.rest_on_silent_phase(now),
            Sight::Blind => {
                let recent = conductor.assumed_base(now).or_else(|| self.conductors[MAIN].assumed_base(now));
                let least = if index == MAIN { self.cautious_base } else { Share::Third.of(self.cautious_base) };
                Rest::assumed(recent.unwrap_or(self.unmetered_base).max(least))
            }
        }
    }

    /// It may carry all of the rest that the other phases do not show.
    fn rest_on_silent_phase(&self, now: Instant) -> Rest {
        let total = &self.conductors[MAIN];
        let elsewhere: Watts = (1..=3).filter_map(|phase| self.trusted(now, phase)).map(Conductor::base).sum();
        let most = total.rest(now).unwrap_or_default().most - total.unbooked();
        let [likely, most] = [total.base(), most].map(|watts| (watts - elsewhere).max(Watts::ZERO));
        Rest { likely, most, ..Rest::default() }
    }

    /// What the house draws on a limit beside all agents.
    pub fn base(&self, now: Instant, index: usize) -> Watts {
        self.trusted(now, index).map_or_else(|| self.rest(now, index).likely, Conductor::base)
    }

    /// The best guess at what passes through a conductor now, while its meter is trusted.
    pub fn flow(&self, now: Instant, index: usize) -> Option<Watts> {
        self.trusted(now, index).map(|conductor| conductor.steady() + conductor.history.now().likely)
    }

    /// When a conductor will go silent unless it is read.
    pub fn next_silence(&self, now: Instant) -> Option<Instant> {
        let watched = self.conductors.iter().take(if self.has_phases { 4 } else { 1 }).filter(|_| self.is_present);
        watched.map(|conductor| conductor.reading().trusted_until()).filter(|&until| until > now).min()
    }

    /// When to look at an overload again if no reading comes.
    pub fn next_doubt(&self, now: Instant) -> Option<Instant> {
        earliest(self.conductors.iter().map(|conductor| conductor.final_from().filter(|&from| from > now)))
    }

    /// Says whether any alarm has come or gone.
    pub fn raise_alarms(&self, now: Instant, alarms: &mut Alarms) -> bool {
        let implausible = (self.conductors.iter().filter_map(|conductor| conductor.reading().at(now).doubt()))
            .find(|doubt| matches!(doubt, Doubt::Outlier | Doubt::OutOfRange));
        let (fault, sight) = (self.echo.fault(), self.sight(now));
        let mut is_news = alarms.raise_while(AlarmKind::MeterImplausible, implausible.is_some(), || {
            Alert::MeterImplausible { doubt: implausible.unwrap_or(Doubt::Outlier) }
        });
        for (kind, cause) in
            [(AlarmKind::MeterFrozen, Doubt::Frozen), (AlarmKind::MeterContradicted, Doubt::Contradicted)]
        {
            is_news |= alarms.raise_while(kind, fault == Some(cause), || Alert::MeterDoubted { doubt: cause });
        }
        is_news |= alarms.raise_while(
            AlarmKind::MeterSilent,
            sight == Sight::Blind && fault.or(implausible).is_none(),
            || Alert::MeterSilent,
        );
        let is_expected = sight == Sight::Trusted && self.has_phases;
        let silent = (1..self.conductors.len()).find(|&phase| is_expected && self.conductors[phase].is_overdue(now));
        is_news
            | alarms.raise_while(AlarmKind::PhaseSilent, silent.is_some(), || Alert::PhaseSilent {
                phase: silent.unwrap_or_default(),
            })
    }
}

//! Joins import and export, and the three phases, into one reading.

use std::time::Duration;

use mahas_protocol::{Instant, Watts};

use crate::currents::Currents;
use crate::report::{Flows, Report};

/// An export this old no longer offsets an import: some meters leave it out while it is zero.
const EXPORT_HOLDS: Duration = Duration::from_secs(12);
/// Phases that follow a total this closely are parts of the same measurement.
const PHASES_FOLLOW: Duration = Duration::from_secs(2);
/// A total this old is not made new by news of a phase.
const TOTAL_HOLDS: Duration = Duration::from_secs(12);
/// A phase that carried power and has been quiet this long makes the sum doubtful.
const PHASE_HOLDS: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Reading {
    pub watts: Watts,
    pub phases: Option<[Watts; 3]>,
    /// The phases that this very report measured.
    pub live_phases: [bool; 3],
    /// Some of it is missing or of unknown age.
    pub cached: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct Line {
    import: Option<(f64, Instant)>,
    export: Option<(f64, Instant)>,
}

impl Line {
    /// Says whether there was news.
    fn update(&mut self, now: Instant, flows: Flows) -> bool {
        let stamped = |watts: Option<f64>| watts.zip(Some(now));
        let (import, export) = (stamped(flows.import), stamped(flows.export));
        self.import = import.or(self.import);
        self.export = export.or(self.export);
        import.or(export).is_some()
    }

    fn net(&self) -> Option<f64> {
        let (import, at) = self.import?;
        let export = self.export.filter(|&(_, then)| import <= 0.0 || at - then < EXPORT_HOLDS);
        Some(import - export.map_or(0.0, |(watts, _)| watts.abs()))
    }

    fn age(&self, now: Instant) -> Option<Duration> {
        [self.import, self.export].into_iter().flatten().map(|(_, at)| now - at).min()
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Combiner {
    total: Line,
    phases: [Line; 3],
    /// What the phases have shown since the total was measured, and it did not include.
    since_total: f64,
    /// What the total has shown, and the phases have yet to.
    ahead: f64,
    /// The phases that have not come since the total last did.
    behind: [bool; 3],
    currents: Currents,
    invert: bool,
    /// The owner named three phases, so a sum of fewer is not the whole.
    needs_all_phases: bool,
    /// Some phase has come twice, so those that have not come are not there.
    came_round: bool,
}

impl Combiner {
    pub fn new(invert: bool, needs_all_phases: bool) -> Self {
        Self { invert, needs_all_phases, ..Self::default() }
    }

    /// Each part gives a reading at once, with the latest of the others, so that an overload waits for nothing.
    pub fn update(&mut self, now: Instant, report: &Report) -> Option<Reading> {
        let (total_before, phases_before) = (self.total.net(), self.phases.map(|line| line.net()));
        let has_total = self.total.update(now, report.total);
        let mut news = has_total;
        let signed_phases = self.currents.sign(now, report, self.total.net().zip(self.total.age(now)));
        let mut live_phases = report.phases.map(|flows| flows != Flows::default());
        for ((line, flows), live) in self.phases.iter_mut().zip(signed_phases).zip(&mut live_phases) {
            self.came_round |= line.import.is_some() && flows.import.is_some();
            let updated = line.update(now, flows);
            *live &= updated && line.import.is_some() && !(report.cached || report.old_power);
            news |= updated;
        }
        if !news {
            return None;
        }
        let phases = self.phases.map(|line| line.net());
        let has_phases = phases.iter().any(Option::is_some);
        if has_total {
            self.ahead +=
                self.total.net().zip(total_before).map_or(0.0, |(total, before)| total - before - self.since_total);
            (self.since_total, self.behind) = (0.0, phases.map(|watts| watts.is_some()));
        }
        let step = phases.iter().zip(phases_before).filter_map(|(&watts, before)| Some(watts? - before?)).sum();
        self.count_once(now, step, report);
        let (total, doubtful) = match self.total.net() {
            Some(total) => (total + self.since_total, self.total.age(now) >= Some(TOTAL_HOLDS)),
            None if has_phases => (phases.iter().flatten().sum(), self.lacks_a_phase(now)),
            None => return None,
        };
        let signed = |watts: f64| Watts::from_f64(if self.invert { -watts } else { watts });
        Some(Reading {
            watts: signed(total),
            phases: has_phases.then(|| phases.map(|watts| signed(watts.unwrap_or(0.0)))),
            live_phases,
            cached: report.cached || report.old_power || doubtful,
        })
    }

    /// A `step` of the phases moves the total only as far as the total has not made it already.
    fn count_once(&mut self, now: Instant, step: f64, report: &Report) {
        let known = step.clamp(self.ahead.min(0.0), self.ahead.max(0.0));
        if self.total.age(now) < Some(PHASES_FOLLOW) {
            self.ahead -= step;
        } else {
            (self.ahead, self.since_total) = (self.ahead - known, self.since_total + step - known);
        }
        self.behind.iter_mut().zip(report.phases).for_each(|(behind, flows)| *behind &= flows == Flows::default());
        if self.behind == [false; 3] {
            self.ahead = 0.0;
        }
    }

    fn lacks_a_phase(&self, now: Instant) -> bool {
        self.phases.iter().any(|line| match line.net() {
            Some(watts) => watts != 0.0 && line.age(now) >= Some(PHASE_HOLDS),
            None => self.needs_all_phases || !self.came_round,
        })
    }
}

/// Adds up the energy counters of a meter's clamps.
#[derive(Clone, Debug, Default)]
pub(crate) struct Counters {
    kwh: [Option<f64>; 3],
    running: bool,
    complete: bool,
}

impl Counters {
    pub fn saw_power(&mut self) {
        self.running = true;
    }

    /// While a running meter goes through its first round there is no sum, as that would jump with each clamp.
    pub fn add(&mut self, clamp: u8, kwh: Option<f64>) -> Option<f64> {
        self.complete |= self.kwh.get_mut(usize::from(clamp))?.replace(kwh?).is_some();
        let whole = self.complete || self.kwh.iter().all(Option::is_some);
        (whole || !self.running).then(|| self.kwh.iter().flatten().sum())
    }
}

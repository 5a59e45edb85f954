//! Gives a direction to phases that a meter reports only as currents.

use std::time::Duration;

use mahas_protocol::{Instant, Watts};

use crate::report::{Flows, Report};

/// The parts of one measurement come within this time.
pub(crate) const SAME_FRAME: Duration = Duration::from_secs(1);
/// With a poor power factor, or on a grid without neutral, currents stand for up to twice the power, and this besides.
const IDLE_CURRENTS: Watts = Watts::new(1000);

#[derive(Clone, Debug, Default)]
pub(crate) struct Currents {
    /// As watts.
    unsigned: [Option<f64>; 3],
    heard_at: Option<Instant>,
    exporting: [bool; 3],
    /// A current has been negative, so the meter gives directions itself.
    is_signed: bool,
}

impl Currents {
    /// The report's phases with their directions, and those whose direction has turned out to be another. `total` is
    /// the net power and its age.
    pub fn sign(&mut self, now: Instant, report: &Report, total: Option<(f64, Duration)>) -> [Flows; 3] {
        if report.phases != [Flows::default(); 3] {
            self.is_signed |= report.phases.iter().any(|flows| flows.import.is_some_and(|watts| watts < 0.0));
            if self.is_signed || !report.unsigned_phases {
                (self.unsigned, self.heard_at) = ([None; 3], None);
                return report.phases;
            }
            self.unsigned = [0, 1, 2].map(|phase| report.phases[phase].import.or(self.unsigned[phase]));
            self.heard_at = Some(now);
        }
        let before = self.exporting;
        match total.filter(|_| self.heard_at.is_some_and(|at| now - at < SAME_FRAME)) {
            Some((net, age)) if age < SAME_FRAME || net < 0.0 => self.exporting = self.directions(net),
            // An older import may just lack a load that the currents have, so it turns no phase into an export.
            Some((net, _)) if self.directions(net) != self.exporting => self.exporting = [false; 3],
            _ => {}
        }
        let signed = self.signed(self.exporting);
        [0, 1, 2].map(|phase| {
            let is_news = report.phases[phase].import.is_some() || self.exporting[phase] != before[phase];
            Flows { import: signed[phase].filter(|_| is_news), export: None }
        })
    }

    fn signed(&self, exporting: [bool; 3]) -> [Option<f64>; 3] {
        [0, 1, 2].map(|phase| self.unsigned[phase].map(|watts| if exporting[phase] { -watts } else { watts }))
    }

    /// Those that add up to the total best, unless it is an import that explains the currents well enough.
    fn directions(&self, net: f64) -> [bool; 3] {
        let sum = |exporting: [bool; 3]| self.signed(exporting).into_iter().flatten().sum::<f64>();
        if net >= 0.0 && sum([false; 3]) <= 2.0 * net + IDLE_CURRENTS.as_f64() {
            return [false; 3];
        }
        let ways = (0..8).map(|bits: u8| [0, 1, 2].map(|phase| bits >> phase & 1 == 1));
        ways.min_by(|&one, &other| (sum(one) - net).abs().total_cmp(&(sum(other) - net).abs())).unwrap_or_default()
    }
}

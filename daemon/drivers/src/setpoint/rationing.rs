//! Which changes of a set-point are worth a write now.

use std::time::Duration;

use mahas_protocol::device::Flow;
use mahas_protocol::{Instant, Kelvin, Watts};

use super::budget::WriteBudget;
use super::command::{Command, Scale};
use crate::device::Device;

/// The owner is told of a raise that has waited this long for a write.
const LONG_WITHHELD: Duration = Duration::from_secs(900);
/// Few people feel a smaller change of a room's temperature.
const FELT_STEP_K: Kelvin = Kelvin(1.0);

/// A flash cell lasts 100,000 writes, and wear levelling ten times that: fifteen years at this rate.
const LOAD_WRITES_PER_DAY: u32 = 180;
const THERMOSTAT_WRITES_PER_DAY: u32 = 48;
/// One for each quarter hour's price.
const MODE_WRITES_PER_DAY: u32 = 96;
/// Batteries and inverters follow the meter, in registers that are made for it.
const INVERTER_WRITES_PER_DAY: u32 = 40_000;

pub(super) struct Rationing {
    budget: WriteBudget,
    small_steps: WriteBudget,
    /// Since when a raise has been waiting for the budget, and until when.
    withheld: Option<(Instant, Instant)>,
    /// The least power at which the agent has had it run.
    least_asked: Option<Watts>,
}

impl Rationing {
    pub fn new(device: &Device, flow: Flow, writes_per_day: Option<u32>) -> Self {
        let usual_writes = match flow {
            _ if device.modes.is_some() => MODE_WRITES_PER_DAY,
            Flow::Load if device.takes_degrees() => THERMOSTAT_WRITES_PER_DAY,
            Flow::Load => LOAD_WRITES_PER_DAY,
            Flow::Storage | Flow::Generator => INVERTER_WRITES_PER_DAY,
        };
        let writes = writes_per_day.unwrap_or(usual_writes);
        Self {
            budget: WriteBudget::new(writes),
            small_steps: WriteBudget::for_small_steps(writes),
            withheld: None,
            least_asked: None,
        }
    }

    /// What to command in place of `wanted`, to stay within the budget. It never draws more.
    pub fn ration(&mut self, now: Instant, wanted: Command, present: Option<Command>, scale: &Scale) -> Command {
        let since = self.withheld.take().map_or(now, |(since, _)| since);
        let (watts, rating) = (wanted.span.low, scale.equipment.rating);
        if watts > Watts::ZERO {
            self.least_asked = Some(self.least_asked.map_or(watts, |least| least.min(watts)));
        }
        let Some(present) = present.filter(|present| present.value != wanted.value) else {
            return wanted;
        };
        if scale.device.modes.is_some() {
            if wanted.span.high < present.span.high || watts < Watts::ZERO {
                return wanted;
            }
        } else if scale.device.takes_degrees() {
            // A warm room matters more than a valve's battery, so the end of a rest waits no more than its start.
            let is_due = watts < present.span.low || watts.min(present.span.low) <= Watts::ZERO;
            if if scale.device.takes_temperature() { is_due } else { wanted.value < present.value } {
                return wanted;
            }
        } else if watts < present.span.high {
            let least = self.least_asked.filter(|_| scale.equipment.flow == Flow::Load && watts > Watts::ZERO);
            let deeper = least.map(|least| scale.power((watts - rating.scaled(self.budget.cut_ahead(now))).max(least)));
            return deeper.filter(|deeper| deeper.span.high > Watts::ZERO).unwrap_or(wanted);
        }
        let is_large = scale.device.takes_degrees() || present.span.high == Watts::ZERO;
        let share = if is_large { 1.0 } else { (watts - present.span.high).as_f64() / rating.as_f64().max(1.0) };
        let is_small_step = scale.device.takes_temperature()
            && (scale.celsius(wanted.value) - scale.celsius(present.value)).abs() < FELT_STEP_K.0;
        let small_from = if is_small_step { self.small_steps.allows_from(1.0) } else { Instant::START };
        self.withheld = Some((since, self.budget.allows_from(share).max(small_from))).filter(|&(_, until)| now < until);
        if self.withheld.is_some() { present } else { wanted }
    }

    /// A fallback or a hand-back does not wait.
    pub fn waive(&mut self) {
        self.withheld = None;
    }

    /// Whether a change by this share of the rating is worth a write now.
    pub fn allows(&self, now: Instant, share: f64) -> bool {
        self.budget.allows_from(share) <= now
    }

    pub fn spend(&mut self, now: Instant) {
        self.budget.spend(now);
    }

    pub fn spend_on_new_value(&mut self, now: Instant) {
        self.budget.spend(now);
        self.small_steps.spend(now);
    }

    pub fn withheld_until(&self) -> Option<Instant> {
        self.withheld.map(|(_, until)| until)
    }

    pub fn long_withheld_from(&self) -> Option<Instant> {
        self.withheld.map(|(since, _)| since + LONG_WITHHELD)
    }
}

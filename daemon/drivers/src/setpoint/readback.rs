//! The set-point that a device says it has, held against the one that it was sent.

use std::time::Duration;

use mahas_protocol::{Instant, Watts};
use serde_json::Value;

use super::SLEEPING_VALVE;
use super::command::{Command, Scale, Span};
use super::thermostat::Thermostat;
use crate::device::{Device, Modes};
use crate::payload::json_number;
use crate::report::Report;

/// How long a thermostat that somebody has turned stays so, while the power is there for it.
const TURNED_BY_HAND: Duration = Duration::from_secs(1800);
/// A device that leaves its set-point this often, each within this time of the last, has another master.
const CONTESTED_DEPARTURES: u32 = 3;
const DEPARTURE_MEMORY: Duration = Duration::from_secs(3600);

/// What a device has done with a command that it had taken.
pub(super) enum Change {
    /// It is back at the command, from this.
    Returned(Span),
    TurnedByHand {
        until: Instant,
    },
    Left,
}

#[derive(Default)]
pub(super) struct Readback {
    pub value: Option<f64>,
    /// The same in its own words, if it takes modes.
    pub mode: Value,
    /// The lowest set-point that it says it takes.
    pub least: Option<f64>,
    /// It has shown the present command at some time.
    pub confirmed: bool,
    shown_at: Instant,
    /// What it shows in place of the command, and since when.
    astray: Option<(Span, Instant)>,
    /// How often it has lately left a set-point that it had taken, and until when that counts.
    departures: (u32, Instant),
}

impl Readback {
    pub fn hear(&mut self, now: Instant, report: &Report, scale: &Scale) {
        let number = report.setpoint.filter(|value| !value.is_nan());
        if let Some(modes) = &scale.device.modes {
            if let Some(mode) = report.choice.clone().or(number.map(json_number)) {
                (self.value, self.mode) = (Some(Modes::number(modes.read(&mode))), mode);
            }
        } else {
            self.value = number.map(|value| scale.signed(value)).or(self.value);
        }
        if number.is_some() {
            self.shown_at = now;
        }
        self.least = report.least_setpoint.filter(|least| least.is_finite()).or(self.least);
    }

    /// It has never shown a set-point.
    pub fn is_blind(&self) -> bool {
        self.value.is_none()
    }

    /// What it shows in place of the command.
    pub fn astray(&self) -> Option<Span> {
        self.astray.map(|(span, _)| span)
    }

    /// A release has no number to show, and so counts as confirmed.
    pub fn expect_new_command(&mut self, now: Instant, is_release: bool) {
        self.confirmed = is_release;
        self.astray.iter_mut().for_each(|(_, since)| *since = now);
    }

    pub fn compare(
        &mut self,
        now: Instant,
        told: Command,
        handed_back: bool,
        scale: &Scale,
        thermostat: &Thermostat,
    ) -> Option<Change> {
        let shown = self.value?;
        if scale.agree(shown, told.value) || handed_back && self.confirmed {
            let left = self.astray.take().filter(|_| self.confirmed && !handed_back);
            self.confirmed = true;
            return left.map(|(span, _)| Change::Returned(span));
        }
        let is_at_rest = scale.device.takes_temperature()
            && told.span.high == Watts::ZERO
            && thermostat.also_rests_at(scale.celsius(told.value), scale.celsius(shown));
        let span = if is_at_rest { told.span } else { scale.span_at(shown) };
        let (since, change) = match self.astray {
            Some((_, since)) => (since, None),
            None if !self.confirmed => (now, None),
            None if scale.device.takes_temperature() && told.span.low > Watts::ZERO => {
                let until = now + TURNED_BY_HAND;
                (until, Some(Change::TurnedByHand { until }))
            }
            None => {
                let earlier = if now < self.departures.1 { self.departures.0 } else { 0 };
                self.departures = (earlier.saturating_add(1), now + DEPARTURE_MEMORY);
                (now, Some(Change::Left))
            }
        };
        self.astray = Some((span, since));
        change
    }

    /// From when what it shows counts as a refusal of the command.
    pub fn refused_from(&self, device: &Device, settle: Duration) -> Option<Instant> {
        let (_, since) = self.astray?;
        let may_sleep = device.takes_temperature() && self.shown_at < since;
        Some(since + if may_sleep { SLEEPING_VALVE.max(settle) } else { settle })
    }

    /// Whether something else seems to steer it.
    pub fn is_contested(&self, now: Instant) -> bool {
        self.departures.0 >= CONTESTED_DEPARTURES && now < self.departures.1
    }

    pub fn departures_lapse_at(&self) -> Instant {
        self.departures.1
    }
}

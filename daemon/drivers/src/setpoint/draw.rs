//! What a device may be drawing, from what it was told and what has been measured since.

use std::time::Duration;

use mahas_protocol::{Instant, Watts};

use super::command::Span;
use crate::device::Device;

const LEAST_TOLERANCE: Watts = Watts::new(25);
const TOLERANCE: f64 = 0.05;
/// A heat pump at rest still runs its controller, its crankcase heater and often its pump.
const USUAL_STANDBY: Watts = Watts::new(100);
const STANDBY_SHARE: f64 = 0.02;
/// More than this of a small unit's rating may be its compressor at its slowest.
const MOST_STANDBY_SHARE: f64 = 0.15;

/// A raise that no measurement has shown yet. Until one does, a low reading may just be from before it.
#[derive(Clone, Copy, Debug)]
struct Raise {
    to: Watts,
    /// The most that any earlier command can explain.
    above: Watts,
    until: Instant,
}

pub(super) struct Draw {
    pub settle: Duration,
    /// It stores a surplus by itself, so a reading above what it was told is no fault.
    has_own_loop: bool,
    /// What it may draw although it has stopped.
    standby: Watts,
    told: Option<Span>,
    changed_at: Instant,
    /// All the earlier commands that may still be in force.
    earlier: Option<Span>,
    raise: Option<Raise>,
    pub reading: Option<Watts>,
    pub measured: bool,
    above_since: Option<Instant>,
}

impl Draw {
    pub fn new(range: Span, settle: Duration, device: &Device) -> Self {
        let standby = range.high.scaled(STANDBY_SHARE).max(USUAL_STANDBY).min(range.high.scaled(MOST_STANDBY_SHARE));
        Self {
            settle,
            has_own_loop: device.modes.is_some(),
            standby: if device.takes_degrees() { standby } else { Watts::ZERO },
            told: None,
            changed_at: Instant::START,
            earlier: Some(range),
            raise: None,
            reading: None,
            measured: false,
            above_since: None,
        }
    }

    pub fn tell(&mut self, now: Instant, span: Span) {
        if let Some(previous) = self.told.replace(span) {
            if previous == span {
                return;
            }
            let earlier = self.earlier.map_or(previous, |earlier| earlier.join(previous));
            self.earlier = Some(earlier);
            if span.high > previous.high {
                self.raise = Some(Raise { to: span.high, above: earlier.high, until: now + self.settle });
            }
        }
        (self.changed_at, self.measured, self.above_since) = (now, false, None);
    }

    /// The device was at another setting until now.
    pub fn include(&mut self, now: Instant, span: Span) {
        self.earlier = Some(self.earlier.map_or(span, |earlier| earlier.join(span)));
        (self.changed_at, self.measured) = (now, false);
    }

    /// The time in which a device cannot have obeyed does not count towards its settling.
    pub fn hold(&mut self, now: Instant) {
        self.changed_at = now;
    }

    /// A device that has refused its command may be idle for other reasons, so then a low reading releases nothing.
    pub fn measure(&mut self, now: Instant, watts: Watts, is_refused: bool) {
        self.reading = Some(watts);
        let Some(told) = self.told else { return };
        let is_idle = self.standby > Watts::ZERO && watts <= self.standby;
        self.raise.take_if(|raise| raise.until <= now || exceeds(watts, raise.above) || is_near(watts, raise.to));
        if self.raise.is_none() && (!exceeds(watts, told.high) || is_idle) && !is_refused {
            self.earlier = None;
        }
        self.measured = self.earlier.is_none();
        self.above_since = self.is_above().then(|| self.above_since.unwrap_or(now));
    }

    pub fn forget_reading(&mut self) {
        (self.reading, self.measured, self.above_since) = (None, false, None);
    }

    /// With no meter, one that reports only changes, or a battery that has nothing to give, time has to do.
    pub fn settle_unmeasured(&mut self, now: Instant) {
        if self.told.is_some() && self.has_had_time(now) && !self.is_above() {
            (self.earlier, self.raise) = (None, None);
        }
    }

    pub fn has_had_time(&self, now: Instant) -> bool {
        now - self.changed_at >= self.settle
    }

    pub fn is_above(&self) -> bool {
        !self.has_own_loop
            && self.reading.zip(self.told).is_some_and(|(watts, told)| exceeds(watts, told.high.max(self.standby)))
    }

    pub fn is_as_told(&self) -> bool {
        self.reading.zip(self.told).is_some_and(|(watts, told)| is_near(watts, told.high))
    }

    /// `besides` is a setting that the device shows and was not told.
    pub fn span(&self, besides: Option<Span>) -> Span {
        let span = [self.told, self.earlier, besides].into_iter().flatten().reduce(Span::join).unwrap_or_default();
        Span { high: self.reading.filter(|&watts| exceeds(watts, span.high)).unwrap_or(span.high), ..span }
    }

    pub fn settles_at(&self) -> Option<Instant> {
        self.earlier.and(self.told).map(|_| self.changed_at + self.settle)
    }

    /// When it will have been above its set-point for too long.
    pub fn overdue_at(&self) -> Option<Instant> {
        self.above_since.map(|since| since + self.settle * 2)
    }
}

fn tolerance(watts: Watts) -> Watts {
    watts.abs().scaled(TOLERANCE).max(LEAST_TOLERANCE)
}

fn is_near(measured: Watts, target: Watts) -> bool {
    (measured - target).abs() <= tolerance(target)
}

pub(super) fn exceeds(measured: Watts, bound: Watts) -> bool {
    measured > bound + tolerance(bound)
}

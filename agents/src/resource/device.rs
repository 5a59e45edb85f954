//! Turns what a driver reports into evidence for the budget, and into the draw that the mains meter should show.

use std::time::Duration;

use mahas_protocol::device::{DeviceState, Equipment, Fallback, Flow, Roles, SetpointKind, Setting};
use mahas_protocol::{Instant, Now, Watts};

use super::budget::{Booking, Control, Evidence};
use super::mains::{Cause, Draw};
use super::overdraw::{OverdrawLearner, OverdrawLesson};
use crate::readings::DevicePower;

/// A command that has not taken full effect after this long has done all that it will.
const LONGEST_MOVE: Duration = Duration::from_secs(60);
/// A set-point has been reached within this share of it, or these watts.
const REACHED_WITHIN_SHARE: f64 = 0.05;
const REACHED_WITHIN: Watts = Watts::new(50);
/// A thermostat whose setting is unknown is running if it draws more than this share of its rating.
const RUNNING_SHARE: f64 = 0.15;
/// A device that has lately been slower than this is told to cut, but not counted on to end an overload.
const PROMPT_MS: u32 = 2000;

pub struct Device {
    equipment: Equipment,
    roles: Roles,
    power: DevicePower,
    setting: Option<Setting>,
    /// Its state has been told, by the device or by the last run.
    is_known: bool,
    /// What its agent says that it must draw.
    programme: Option<Watts>,
    /// The grant as of the last assessment.
    granted: Watts,
    /// While a command is taking effect.
    moving_until: Option<Instant>,
    draw: Draw,
    /// The draw is taken from the setting, and no meter bears it out.
    is_presumed: bool,
    /// As of the last assessment.
    was_known: bool,
    overdraw: OverdrawLearner,
}

impl Device {
    pub fn new(now: Instant, equipment: Equipment, roles: Roles) -> Self {
        Self {
            equipment,
            roles,
            power: DevicePower::new(now, equipment),
            setting: None,
            is_known: false,
            programme: None,
            granted: Watts::ZERO,
            moving_until: None,
            draw: Draw::default(),
            is_presumed: false,
            was_known: false,
            overdraw: OverdrawLearner::default(),
        }
    }

    pub fn hear(&mut self, now: Now, state: &DeviceState, retained: bool) {
        self.power.hear(now, state, retained);
        // Only the driver's will has no setting. What it had switched on may still be on.
        let orphaned = |last: Setting| Setting { low_w: last.low_w.min(Watts::ZERO), measured: false, ..last };
        let setting = state.setting.or(self.setting.map(orphaned));
        let span = |setting: Option<Setting>| setting.map(|setting| (setting.low_w, setting.high_w));
        if self.is_known && span(setting) != span(self.setting) && setting.is_some_and(|setting| !setting.measured) {
            self.moving_until = Some(now.steady + LONGEST_MOVE);
        }
        self.setting = setting;
        self.is_known |=
            state.on.is_some() || state.power_w.is_some() || span(setting).is_some_and(|(low, high)| low == high);
    }

    /// The last run had granted it this, so it is taken to run until its driver says otherwise.
    pub fn inherit(&mut self, watts: Watts) {
        (self.is_known, self.granted, self.draw) = (true, watts, Draw::exactly(watts));
    }

    pub fn lesson(&self, now: Instant) -> Option<OverdrawLesson> {
        self.overdraw.lesson(now, self.equipment.rating)
    }

    pub fn learn(&mut self, now: Instant, lesson: &OverdrawLesson) {
        self.overdraw.learn(now, self.equipment.rating, lesson);
    }

    pub fn set_programme(&mut self, watts: Option<Watts>) {
        self.programme = watts;
    }

    /// Brings the draw up to date. Returns the evidence, and why the draw has changed if it has.
    pub fn assess(&mut self, now: Instant, booking: &Booking, is_starting: bool) -> (Evidence, Cause) {
        let is_steered = self.programme.is_none() && self.equipment.flow != Flow::Generator;
        if std::mem::replace(&mut self.granted, booking.granted()) != self.granted && is_steered {
            self.is_known |= self.granted > Watts::ZERO;
            self.moving_until = Some(now + LONGEST_MOVE);
        }
        let (was_moving, was_presumed) = (self.moving_until.is_some(), self.is_presumed);
        self.follow(now, (is_steered && !booking.is_echoed()).then_some(self.granted));
        let was_known = std::mem::replace(&mut self.was_known, self.is_known);
        let cause = if booking.serial() == 0 || !(was_known || was_moving) {
            Cause::Found
        } else if was_presumed || self.is_presumed || !self.power.has_reported() {
            Cause::Presumed
        } else if was_moving {
            Cause::Commanded
        } else {
            Cause::Itself
        };
        let running = self.setting.filter(|_| is_steered && booking.is_echoed() && self.granted > Watts::ZERO);
        self.overdraw.observe(now, running.map(|setting| (setting, self.granted)), self.takes_any_power());
        (self.evidence(now, is_starting), cause)
    }

    /// `unechoed` is a grant that the device may have obeyed already, with the news still on its way.
    fn follow(&mut self, now: Instant, unechoed: Option<Watts>) {
        let (low, high) = self.span(now);
        let last = self.last_power(now);
        let measured = self.measured(now);
        let likely = measured.unwrap_or(last.unwrap_or(self.draw.likely).min(high).max(low));
        let has_arrived = match measured {
            Some(watts) if self.takes_any_power() && self.equipment.flow != Flow::Generator => {
                (watts - high).abs() <= high.abs().scaled(REACHED_WITHIN_SHARE).max(REACHED_WITHIN)
            }
            Some(_) => true,
            None => low == high && (high == Watts::ZERO || !self.power.has_reported()),
        };
        self.moving_until.take_if(|until| *until <= now || has_arrived && unechoed.is_none());
        self.draw = Draw::exactly(likely);
        if self.moving_until.is_some() {
            self.draw = [Some(low), Some(high), last, unechoed].into_iter().flatten().fold(self.draw, Draw::including);
        } else {
            self.is_presumed = measured.is_none() && likely != Watts::ZERO;
        }
    }

    /// The lowest and highest draw that its setting allows.
    fn span(&self, now: Instant) -> (Watts, Watts) {
        let Equipment { rating, flow, .. } = self.equipment;
        match (self.setting, flow) {
            _ if !self.is_commanded() => (Watts::ZERO, Watts::ZERO),
            // It makes what the weather gives, up to its cap. Unmeasured, that is not counted on.
            (setting, Flow::Generator) => self.signed_power(now).map_or((Watts::ZERO, Watts::ZERO), |last| {
                setting.map_or((last, last), |cap| (-cap.high_w, last.max(-cap.low_w)))
            }),
            (Some(setting), _) if self.has_own_loop() => (Watts::ZERO, setting.high_w.max(Watts::ZERO)),
            (Some(setting), _) => (setting.low_w, setting.high_w),
            (None, _) => (Watts::ZERO, rating),
        }
    }

    /// Positive when drawing, whatever the kind of equipment.
    fn signed_power(&self, now: Instant) -> Option<Watts> {
        let watts = self.power.at(now).trusted()?;
        Some(if self.equipment.flow == Flow::Generator { -watts.max(Watts::ZERO) } else { watts })
    }

    /// Its part of the last trusted power that is not [`unbooked`](Self::unbooked).
    fn last_power(&self, now: Instant) -> Option<Watts> {
        self.signed_power(now).map(|watts| watts - self.unbooked(now))
    }

    fn measured(&self, now: Instant) -> Option<Watts> {
        self.last_power(now).filter(|_| self.setting.is_none_or(|setting| setting.measured))
    }

    /// What it draws or makes on its own account: sun and wind, and a battery's own loop. That stays in the rest.
    pub fn unbooked(&self, now: Instant) -> Watts {
        let watts = self.signed_power(now).unwrap_or_default();
        match self.equipment.flow {
            Flow::Generator if !self.is_commanded() => watts,
            Flow::Storage if self.has_own_loop() => watts - watts.min(self.granted).max(Watts::ZERO),
            _ => Watts::ZERO,
        }
    }

    fn evidence(&self, now: Instant, is_starting: bool) -> Evidence {
        let (low, high) = self.span(now);
        let draw = self.draw.likely;
        let control = match self.programme {
            _ if self.equipment.flow == Flow::Generator => Control::Uncuttable { declared: Watts::ZERO },
            Some(declared) => Control::Uncuttable { declared },
            None if self.is_known || !self.is_commanded() => Control::Cuttable,
            None if is_starting => Control::Awaited,
            None if self.equipment.fallback == Fallback::Off => Control::Unheard,
            None => Control::Cuttable,
        };
        let most = match control {
            Control::Uncuttable { .. } if self.equipment.flow == Flow::Generator => self.draw.high,
            Control::Uncuttable { .. } if self.measured(now).is_some() => draw,
            // What it stores of a surplus yields to any other load by itself.
            _ if self.has_own_loop() => self.draw.high,
            _ => high,
        };
        // A battery whose setting is unknown may be at its deepest, but is not to be told so.
        let by_setting = low.max(high.min(Watts::ZERO));
        let found = match self.roles.setpoint.filter(|_| low != high) {
            Some(SetpointKind::Power) => draw,
            Some(SetpointKind::Temperature) if draw > high.scaled(RUNNING_SHARE) => self.equipment.rating,
            _ => by_setting,
        };
        Evidence { control, most, draw, found, overdraw: self.overdraw.learned() }
    }

    pub fn draw(&self) -> Draw {
        self.draw
    }

    pub fn is_measured(&self, now: Instant) -> bool {
        self.signed_power(now).is_some()
    }

    pub fn equipment(&self) -> Equipment {
        self.equipment
    }

    pub fn is_commanded(&self) -> bool {
        self.roles.switch || self.roles.setpoint.is_some() || self.setting.is_some()
    }

    pub fn is_slow(&self) -> bool {
        self.setting.and_then(|setting| setting.delay_ms).is_some_and(|delay| delay > PROMPT_MS)
    }

    pub fn takes_any_power(&self) -> bool {
        self.roles.setpoint == Some(SetpointKind::Power)
    }

    fn has_own_loop(&self) -> bool {
        self.equipment.flow == Flow::Storage && !self.takes_any_power()
    }
}

//! Whether a load with its own thermostat draws power behind a relay that measures nothing, from steps on the mains.

use std::time::Duration;

use mahas_protocol::{InHours, Watts};

/// A level counts once it has held this long, which outlasts a meter that reports once a minute.
const STEADY_AFTER: Duration = Duration::from_secs(80);
/// A level holds while it stays within this share of the load.
const STEADY_SHARE: f64 = 0.1;
/// A step is the load's own if it is within this share of its rating.
const FIRST_MATCH_SHARE: f64 = 0.15;
/// The same once its true size has been seen.
const MATCH_SHARE: f64 = 0.07;
/// The true size of the step follows each new sight of it by this share.
const FOLLOWS: f64 = 0.3;
/// A relay whose switching moves the mains by less than this share of the load had nothing to switch.
const NO_STEP_SHARE: f64 = 0.3;
/// More loads of its size than this are not told apart.
const MOST_LOOKALIKES: u8 = 2;

#[derive(Clone, Debug)]
pub struct MainsStep {
    rating_w: f64,
    /// The step that switching it has really made.
    seen_w: Option<f64>,
    closed: bool,
    /// The relay has moved since the last level.
    switched: bool,
    level_w: Option<f64>,
    /// A level that may come to count, and for how many hours it has held.
    candidate: Option<(f64, f64)>,
    /// Other loads of its size that have come on while it was drawing.
    lookalikes: u8,
    drawing: Option<bool>,
    drew_at_opening: Option<bool>,
}

impl MainsStep {
    pub fn new(rating: Watts) -> Self {
        Self {
            rating_w: rating.as_f64(),
            seen_w: None,
            closed: false,
            switched: false,
            level_w: None,
            candidate: None,
            lookalikes: 0,
            drawing: None,
            drew_at_opening: None,
        }
    }

    /// `None` while the relay is open, or the mains has not told.
    pub fn is_drawing(&self) -> Option<bool> {
        self.drawing
    }

    /// Once after the relay has opened: whether that took the load off the mains. It is the surest word of all.
    pub fn take_drew_at_opening(&mut self) -> Option<bool> {
        self.drew_at_opening.take()
    }

    /// For `hours`, the relay was `closed` and the house drew `mains`.
    pub fn observe(&mut self, hours: f64, closed: bool, mains: Option<Watts>) {
        if std::mem::replace(&mut self.closed, closed) != closed {
            // Twice without a level between, and the old level says nothing about either step.
            self.level_w.take_if(|_| self.switched);
            (self.switched, self.candidate, self.drawing, self.lookalikes) = (true, None, None, 0);
        }
        let Some(mains_w) = mains.map(Watts::as_f64) else {
            (self.level_w, self.candidate, self.drawing) = (None, None, None);
            return;
        };
        let held = self.candidate.filter(|(from_w, _)| (mains_w - from_w).abs() <= STEADY_SHARE * self.rating_w);
        let (from_w, held_hours) = held.map_or((mains_w, hours), |(from_w, so_far)| (from_w, so_far + hours));
        // A level that counts moves on with the house's slow changes.
        self.candidate = Some((if held_hours >= STEADY_AFTER.in_hours() { mains_w } else { from_w }, held_hours));
        if held_hours >= STEADY_AFTER.in_hours() && held.is_some() {
            let switched = std::mem::take(&mut self.switched);
            match self.level_w.replace(mains_w).map(|before_w| mains_w - before_w) {
                Some(step_w) if switched => self.on_switching(if closed { step_w } else { -step_w }),
                Some(step_w) if closed && self.matches(step_w.abs()) => self.on_step(step_w > 0.0),
                _ => {}
            }
        }
    }

    fn matches(&self, step_w: f64) -> bool {
        let (own_w, share) = self.seen_w.map_or((self.rating_w, FIRST_MATCH_SHARE), |seen_w| (seen_w, MATCH_SHARE));
        (step_w - own_w).abs() <= share * own_w
    }

    fn on_switching(&mut self, step_w: f64) {
        let own = (step_w - self.rating_w).abs() <= FIRST_MATCH_SHARE * self.rating_w;
        if own {
            self.seen_w = Some(self.seen_w.map_or(step_w, |seen_w| seen_w + (step_w - seen_w) * FOLLOWS));
        }
        let drew = (own || step_w.abs() < NO_STEP_SHARE * self.rating_w).then_some(own);
        if self.closed { self.drawing = drew } else { self.drew_at_opening = drew }
    }

    fn on_step(&mut self, up: bool) {
        match (up, self.drawing) {
            (true, Some(true)) => self.lookalikes = (self.lookalikes + 1).min(MOST_LOOKALIKES),
            (false, _) if self.lookalikes > 0 => self.lookalikes -= 1,
            _ => self.drawing = Some(up),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays stretches of five minutes, each with the relay's state and the mains.
    fn after(stretches: &[(bool, i64)]) -> MainsStep {
        let (mut step, mut random) = (MainsStep::new(Watts::new(2200)), fastrand::Rng::with_seed(2));
        for &(closed, watts) in stretches {
            (0..20).for_each(|_| step.observe(15.0 / 3600.0, closed, Some(Watts::new(watts + random.i64(-40..40)))));
        }
        step
    }

    #[test]
    fn the_thermostat_opening_is_told_from_other_loads() {
        let started = [(false, 300), (true, 2400)];
        let then = |more: &[(bool, i64)]| after(&[&started, more].concat()).is_drawing();
        assert_eq!(then(&[]), Some(true));
        assert_eq!(then(&[(true, 310)]), Some(false));
        assert_eq!(then(&[(true, 3900), (true, 2400)]), Some(true), "a smaller heater came and went");
        assert_eq!(then(&[(true, 4500), (true, 2400)]), Some(true), "so did one of the same size");
        assert_eq!(then(&[(true, 3900), (true, 1800)]), Some(false), "it opened while another was on");
        assert_eq!(then(&[(true, 300), (true, 2400)]), Some(true), "it closed again");
    }

    #[test]
    fn switching_shows_whether_there_was_anything_to_switch() {
        assert_eq!(after(&[(false, 300), (true, 320)]).is_drawing(), Some(false));
        assert_eq!(after(&[(false, 300), (true, 1500)]).is_drawing(), None);
        assert_eq!(after(&[(true, 2500), (false, 300)]).take_drew_at_opening(), Some(true));
        assert_eq!(after(&[(true, 2500), (false, 2500)]).take_drew_at_opening(), Some(false));
    }
}

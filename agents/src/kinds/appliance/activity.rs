//! Tells a programme's work from the short turns of the drum with which a dryer keeps its load from creasing.

use std::time::Duration;

use mahas_protocol::{InHours, Watts};

/// A motor alone stays below this share of the rating.
const MOTOR_SHARE: f64 = 1.0 / 3.0;
/// No turn against creasing lasts this long.
const LONGEST_TURN: Duration = Duration::from_secs(150);
/// A washer's drum reverses with shorter rests than this, so its turns add up.
const SHORTEST_REST: Duration = Duration::from_secs(90);

#[derive(Clone, Copy, Debug, Default)]
pub struct Activity {
    /// Above standby since the last rest.
    busy_hours: f64,
    /// On standby since it was last above.
    resting_hours: f64,
}

impl Activity {
    pub fn advance(&mut self, above_standby: bool, hours: f64) {
        if above_standby {
            (self.busy_hours, self.resting_hours) = (self.busy_hours + hours, 0.0);
        } else {
            self.resting_hours += hours;
            if self.resting_hours > SHORTEST_REST.in_hours() {
                self.busy_hours = 0.0;
            }
        }
    }

    /// Whether a draw above standby is more than a turn of the drum.
    pub fn is_work(&self, power: Watts, rating: Watts) -> bool {
        power > rating.scaled(MOTOR_SHARE) || self.busy_hours > LONGEST_TURN.in_hours()
    }

    /// Whether what it does now began this instant, after so long a rest.
    pub fn has_just_begun_after(&self, hours: f64) -> bool {
        self.resting_hours > hours
    }
}

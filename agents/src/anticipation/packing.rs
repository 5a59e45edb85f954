//! Whole heaters do not fill a limit exactly. A plan that counted on the last watt would always run late.

use mahas_protocol::Watts;

/// With more relays than this, some combination fits any gap.
const MOST_RELAYS: usize = 12;
/// Whole relays leave about this share of one unused under a limit.
const GAP_PER_RATING: f64 = 0.35;
/// An unsteady base load leaves this share of its deviation unused.
const GAP_PER_SPREAD: f64 = 0.7;
/// Caution takes no more than this share of what is free.
const WIDEST_GAP: f64 = 0.2;
/// The base load's spread is sampled at these multiples.
const SAMPLES: [f64; 7] = [-1.5, -0.8, -0.4, 0.0, 0.4, 0.8, 1.5];

/// Every total that a set of relays can draw.
pub struct Packing {
    totals: Vec<Watts>,
    mean_rating: Watts,
}

impl Packing {
    pub fn new(ratings: &[Watts]) -> Self {
        let mut totals = vec![Watts::ZERO];
        for &rating in ratings.iter().filter(|_| ratings.len() <= MOST_RELAYS) {
            totals.extend(totals.clone().into_iter().map(|total| total + rating));
            totals.sort();
            totals.dedup();
        }
        let mean_rating = totals[totals.len() - 1].scaled(1.0 / ratings.len().max(1) as f64);
        Self { totals, mean_rating }
    }

    /// What a plan should not count on, `hours` ahead. Now, the best combination can be tried for. Later, the base
    /// load may be higher and turns leave gaps, and heat that comes late costs more than heat that comes early.
    pub fn caution(&self, room: Watts, spread: Watts, hours: f64) -> Watts {
        let later = (self.mean_rating.scaled(GAP_PER_RATING) + spread.scaled(GAP_PER_SPREAD))
            .min(room.scaled(WIDEST_GAP))
            .max(Watts::ZERO);
        let binding = self.totals.len() > 2 && room - later < self.totals[self.totals.len() - 1];
        self.unused(room, spread) + later.scaled(f64::from(binding) * hours.min(1.0))
    }

    /// The most that the relays can draw together within `room`. Where none fits, all of it: a phase's base load comes
    /// and goes, and a heater that is planned nothing would not ask in the pauses.
    pub fn fillable(&self, room: Watts) -> Watts {
        let fitting = self.totals.partition_point(|&total| total <= room);
        if (2..self.totals.len()).contains(&fitting) { self.totals[fitting - 1] } else { room }
    }

    /// How much of `room` stays unused on average, when that varies by `spread`.
    fn unused(&self, room: Watts, spread: Watts) -> Watts {
        let gap = |multiple: &f64| {
            let room = (room + spread.scaled(*multiple)).max(Watts::ZERO);
            let fitting = self.totals.partition_point(|&total| total <= room);
            if fitting == self.totals.len() { Watts::ZERO } else { room - self.totals[fitting - 1] }
        };
        SAMPLES.iter().map(gap).sum::<Watts>().scaled(1.0 / SAMPLES.len() as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_binding_limit_leaves_a_gap() {
        let packing = Packing::new(&[Watts::new(2000); 3]);
        assert_eq!(packing.unused(Watts::new(5000), Watts::ZERO), Watts::new(1000));
        assert_eq!(packing.unused(Watts::new(7000), Watts::ZERO), Watts::ZERO);
    }

    #[test]
    fn a_circuit_is_planned_with_whole_heaters_but_never_closed_to_all() {
        let packing = Packing::new(&[Watts::new(2000); 2]);
        let fillable = [-100, 1800, 3680, 4600].map(|room| packing.fillable(Watts::new(room)).get());
        assert_eq!(fillable, [-100, 1800, 2000, 4600]);
    }
}

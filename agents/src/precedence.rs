//! Who yields to whom when power is short.

use mahas_protocol::Watts;
use mahas_protocol::emergency::Proposal;

/// However far behind its plan a store is, it yields to hygiene and to a load that was switched on by hand.
pub const MOST_ROUTINE_URGENCY: f64 = 40.0;

/// Why an agent wants power, or the house withholds it. Each yields to those after it.
///
/// Up to [`Self::Deadline`] that is said in points of satisfaction, so whoever is really suffering can still overtake.
/// From [`Self::Turn`] on it is marked in the offer, and the resource agent keeps to it whatever the points are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    /// Power is as cheap as it gets.
    Opportunity,
    /// Waiting costs only money.
    Trade,
    /// The plan, or a thermostat in its place.
    Plan,
    /// The band is about to be left.
    Comfort,
    Boost,
    /// Legionella, and bad air.
    Hygiene,
    /// Switched on by hand. It yields to a room that is about to be inadmissible.
    Manual,
    /// An order or a departure with no slack left.
    Deadline,
    /// A relay's turn that has begun, and a light that somebody sits by.
    Turn,
    CapacityTariff,
    /// Frost, and a minimum on time.
    Safety,
    /// Of the house, a phase or a circuit.
    Limit,
    /// One that is under way is never cut, and counts as base load.
    Programme,
}

impl Precedence {
    /// The points of satisfaction that going without costs, at least.
    pub const fn urgency(self) -> f64 {
        match self {
            Self::Opportunity => 1.0,
            Self::Trade => 3.0,
            Self::Plan => 5.0,
            Self::Comfort => 20.0,
            Self::Boost => 30.0,
            Self::Hygiene => 50.0,
            Self::Manual => 85.0,
            Self::Deadline | Self::Turn | Self::CapacityTariff | Self::Safety | Self::Limit | Self::Programme => 300.0,
        }
    }

    /// The satisfaction of going without, at most.
    pub const fn without(self) -> f64 {
        100.0 - self.urgency()
    }

    /// Marks an offer so that the resource agent cuts it only for what comes after this.
    pub fn claim(self, offer: &mut Proposal) {
        if self > Self::Limit {
            offer.must_run = true;
        } else if self >= Self::Turn {
            offer.options.iter_mut().for_each(|option| option.last_resort = option.power_w <= Watts::ZERO);
            offer.firm |= self > Self::CapacityTariff;
        }
    }
}

/// The urgency of power that is set aside for a device with its own thermostat. It is yielded gladly until the room is
/// so far below the set-point that the device would start.
pub fn set_aside_urgency(below_k: f64) -> f64 {
    const PER_K: f64 = 10.0;
    (Precedence::Trade.urgency() + PER_K * below_k).min(MOST_ROUTINE_URGENCY)
}

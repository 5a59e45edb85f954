//! Why power, a plan or an order is refused.

use mahas_protocol::{AgentId, Watts};

mahas_protocol::phrases! {
    pub enum Refusal {
        // By the grid and the planner
        Short = "there is not enough power for everything",
        Unreleased = "the power is not known to be free yet",
        HouseOverloaded { limit: Watts } = "the house was over its limit of {limit}",
        CircuitOverloaded { name: String, limit: Watts } = "{name} was over its limit of {limit}",
        NothingProposed = "nothing was proposed",
        NoAnswer = "no answer",
        OfferOld = "the offer is ten minutes old",
        OfferWithdrawn = "the offer was withdrawn",
        Left = "it has left",
        NothingFits = "none of the options fits under the limit",
        NoPlanWithOutsiders = "no plan was found with the outside agents' proposals",

        // By the dispatcher, of a bid
        NoBid = "no bid",
        AwardedTo { winner: AgentId } = "awarded to {winner}",
        OrderChanged = "the order has changed",
        OrderEnded = "the order has ended",

        // By an agent, of a comfort band
        BandOutOfRange { agent: AgentId, least: f64, most: f64 } =
            "{agent}: comfort must lie between {least} and {most} °C",
        BandReachesDown { range: Box<Refusal>, lowest: f64 } = "{range}, and this band tails off down to {lowest} °C",
        InPeriod { why: Box<Refusal>, from: String, to: String } = "{why} (in the period {from}–{to})",

        // By an agent, of an order
        TakesNoOrders = "it takes no orders",
        Unreachable = "its device cannot be reached",
        NeedsEnergy = "an order for a charger needs energy_kwh",
        TooMuchEnergy { most: f64 } = "no car takes more than {most} kWh",
        TooManyOrders { most: usize } = "it already has {most} orders",
    }
}

#[cfg(test)]
mod tests {
    use mahas_protocol::Words;
    use mahas_protocol::emergency::is_shedding;

    use super::*;

    /// The protocol knows these by their ids, which a renaming would change.
    #[test]
    fn an_overload_is_known_as_shedding() {
        let limit = Watts::new(3000);
        assert!(is_shedding(&Words::of(Refusal::HouseOverloaded { limit })));
        assert!(is_shedding(&Words::of(Refusal::CircuitOverloaded { name: "L1".into(), limit })));
        assert!(!is_shedding(&Words::of(Refusal::Short)));
    }
}

//! Why an order has its status, as the dispatcher puts it.

use mahas_protocol::{AgentId, Clauses, When, Words};

mahas_protocol::phrases! {
    pub enum OrderReason {
        Standing = "a standing order, which places an order for each occurrence",
        AwaitingBids = "waiting for bids",
        NobodyOffers { service: String } = "no agent offers {service} yet",
        BiddersLeft = "the agents that offer it left",
        OnlyBid { winner: AgentId } = "{winner} made the only bid",
        LowestBid { winner: AgentId, count: usize } = "{winner} made the lowest of {count} bids",
        Objections { objections: Clauses<OrderReason> } = "{objections}",
        Objects { agent: AgentId, why: Words } = "{agent}: {why}",
        SaidNo { agent: AgentId } = "{agent} said no",
        Silent { agent: AgentId } = "{agent} did not answer in time",
        HandedBack { agent: AgentId } = "{agent} handed it back",
        HandedBackAs { agent: AgentId, why: Words } = "{agent} handed it back: {why}",
        LeftWorking { agent: AgentId } = "{agent} left while working on it, and has not come back",
        LeftEarly { agent: AgentId } = "{agent} left before starting",
        Overdue { why: Words } = "still queued at its deadline ({why})",
        Cancelled = "cancelled by the owner",
        OnlyWatched = "mahas was only watching, and switched nothing for it",
        Unstored { error: String } = "it could not be stored: {error}",
        TooManyOpen { most: usize } = "{most} orders are open already",
        DatedStanding = "a standing order has a time of day, and no date",
        Past { due: When, now: When } = "{due} is in the past: it is now {now}",
        TooFar { due: When } = "{due} is more than a year away",
        BadEnergy { most: f64 } = "the energy must be above 0 and at most {most} kWh",
    }
}

//! What the server itself says.

use mahas_protocol::dispatch::OrderNumber;
use mahas_protocol::{AgentId, Clauses, Fixed, Watts, Words};

mahas_protocol::phrases! {
    /// The alarms that nobody else is there to raise.
    #[derive(Copy)]
    pub(crate) enum Outage {
        Broker = "The broker cannot be reached, so nothing is being steered.",
        Grid = "The resource agent is not running, so the limit is not being watched.",
    }
}

mahas_protocol::phrases! {
    /// A step of a negotiation. Each follows the name of an agent.
    pub(crate) enum Told {
        Because { what: Box<Told>, why: Words } = "{what}: {why}",
        Refused { why: Words } = "is refused: {why}",
        Asked { problems: Clauses<Words> } = "is asked: {problems}",
        AsksForHelp = "asks for help",
        AsksForNeeds { percent: f64, round: u64 } = "asks what each needs to reach {percent} % (round {round})",
        NeedsNothing = "needs nothing",
        NeedsNothingAt { percent: f64 } = "needs nothing ({percent} %)",
        Produces { power: Watts } = "produces {power}",
        MustRunAt { power: Watts } = "must run at {power}",
        ProposesMany { count: usize, first: Offered, last: Offered } = "proposes {count} options, {first} to {last}",
        Proposes { options: Offered } = "proposes {options}",
        Gets { option: Offered } = "gets {option}",
        Supplies { option: Offered } = "supplies {option}",
        AsksForPlan = "asks for a new plan",
        AsksForPlans { hours: Fixed<0>, percent: f64, round: u64 } =
            "asks for {hours}-hour plans that reach {percent} % (round {round})",
        OffersStore { level: Fixed<1>, unit: String } = "offers its store, now at {level} {unit}",
        OffersCurtailment = "offers power that can be turned down",
        MustRun = "must run as it is",
        ProposesSchedule = "proposes one schedule",
        ProposesSchedules { count: usize } = "proposes {count} schedules",
        GetsPlan { first: Watts, peak: Watts } = "gets {first} now, and at most {peak}",
        SuppliesPlan { first: Watts, peak: Watts } = "supplies {first} now, and at most {peak}",
        TradesPlan { drawn: Watts, supplied: Watts } = "gets at most {drawn}, and supplies at most {supplied}",
        StaysIdle = "is to stay idle",
        IsFree = "is free for orders",
        AsksForCheck { order: OrderNumber, service: String } = "asks for a check of order {order} ({service})",
        CallsForBids { order: OrderNumber, service: String } = "calls for bids on order {order} ({service})",
        Bids { cost: Fixed<2> } = "bids {cost}",
        DoesNotBid = "does not bid",
        FindsValid = "finds it valid",
        FindsInvalid = "finds it invalid",
        Wins { order: OrderNumber } = "wins order {order}",
    }
}

mahas_protocol::phrases! {
    /// A power with the satisfaction that it gives, or a choice of such.
    pub(crate) enum Offered {
        Power { power: Watts, percent: f64 } = "{power} ({percent} %)",
        Either { first: Box<Offered>, second: Box<Offered> } = "{first} or {second}",
    }
}

mahas_protocol::phrases! {
    /// Why the server does not pass on what the owner asks for.
    pub(crate) enum Unsent {
        NoBroker = "the broker cannot be reached, so nothing was sent",
        Busy = "earlier requests are still unanswered, so nothing was sent",
        Offline { agent: AgentId } = "{agent} is offline",
        NobodyTakesIt = "no agent that is online takes this",
        NoOrder { order: OrderNumber } = "there is no order {order}",
        OrderOver { order: OrderNumber } = "order {order} is already over",
    }
}

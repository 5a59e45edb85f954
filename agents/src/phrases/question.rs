//! What the owner is asked, and the answers to choose from.

use mahas_protocol::dispatch::OrderNumber;
use mahas_protocol::{AgentId, Celsius, Clock, Fixed, Kwh, Watts, When, Words};

mahas_protocol::phrases! {
    /// A constraint's `problem`.
    pub enum Unmet {
        Temperature { level: Celsius, wanted: Celsius } = "it is at {level}, where {wanted} is wanted",
        WaterByEstimate { wanted: Celsius } = "by estimate its water is cooler than the {wanted} that is wanted",
        MustStart = "its programme has to start now",
        Unpowered = "it has had no power since it was switched off",
        StillToCharge { energy: Kwh } = "{energy} is still to charge, and time is running out",
        Short { wanted: Watts, given: Watts } = "it asks for {wanted} and can have only {given}",
        Troubled { trouble: Words, short: Box<Unmet> } = "{trouble}; {short}",
        NothingFits = "none of its options fits under the limit",
        Late = "it cannot finish in time",
        OrderLate { order: OrderNumber, when: When } = "order {order} cannot finish by {when}",
        OrderShort { order: OrderNumber, missing: Fixed<1>, unit: String, when: When } =
            "order {order} will be {missing} {unit} short at {when}",
        AfterOrder { short: Box<Unmet>, amount: Fixed<1>, unit: String, order: OrderNumber } =
            "{short}, after {amount} {unit} for order {order}",
        AndThoseAhead { after: Box<Unmet> } = "{after} and those ahead of it",
        Foreseen { level: Fixed<1>, wanted: Fixed<1>, unit: String, clock: Clock } =
            "it will be at {level} {unit} at {clock}, where {wanted} {unit} is wanted",
    }
}

mahas_protocol::phrases! {
    /// The `label` of a way out.
    pub enum Remedy {
        FinishBy { when: When } = "Finish by {when}",
        SettleFor { energy: Kwh } = "Settle for {energy}",
        Cooler { agent: AgentId, by_k: f64, hours: Fixed<0> } = "Let {agent} be {by_k} K cooler for {hours} h",
        Warmer { agent: AgentId, by_k: f64, hours: Fixed<0> } = "Let {agent} be {by_k} K warmer for {hours} h",
        OffForAnHour { agent: AgentId } = "Switch {agent} off for an hour",
    }
}

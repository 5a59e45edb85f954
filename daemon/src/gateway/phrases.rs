//! What the gateway says of itself.

mahas_protocol::phrases! {
    pub enum GatewayReason {
        DryRun = "deciding and explaining, but switching nothing",
        Version { version: &'static str } = "mahas {version}",
    }
}

mahas_protocol::phrases! {
    pub enum GatewayAlert {
        SecondGateway = "another mahas is running on this broker, and both switch the house: stop one of them",
        ReloadRefused { error: String } = "the reload is refused, and nothing has changed: {error}",
        RestartNeeded { keys: String } = "these change only with a restart: {keys}",
        NodeFailed { name: String, mishap: Mishap } = "{name} {mishap}; see the log",
        BrokerOutage { endpoint: String } = "not every node can reach {endpoint}",
    }
}

mahas_protocol::phrases! {
    /// How a node failed.
    #[derive(Copy)]
    pub enum Mishap {
        Panicked = "panicked",
        Hung = "hung",
    }
}

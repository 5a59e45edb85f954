//! What the notifier says of itself.

mahas_protocol::phrases! {
    pub enum NotifyAlert {
        ChannelFailing { channel: &'static str, cause: String } = "notifications by {channel} do not get through ({cause}); check its settings, and send a test",
        HeartbeatFailing { cause: String } = "the heartbeat does not get through ({cause}); check its address, and send a test",
    }
}

//! The alarms that mahas raises, and their names in payloads.

use std::borrow::Cow;

use crate::forecast::Feed;

/// An alarm of the gateway's own. An outside agent may send any [`Alarm::name`](crate::Alarm::name).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AlarmKind {
    // The resource agent.
    Overload,
    MeterSilent,
    MeterImplausible,
    MeterFrozen,
    MeterContradicted,
    PhaseSilent,

    // The planner and the dispatcher.
    NoPlan,
    OrdersUnsaved,

    // Any equipment agent.
    SensorSilent,
    SensorFrozen,
    SensorImplausible,
    PowerSilent,
    PowerFrozen,
    PowerImplausible,
    WindowSilent,

    // Single kinds of equipment.
    TooCold,
    TooWarm,
    ModelPoor,
    NeverHot,
    NotHeating,
    DoesNotResume,
    BatteryStops,
    CarTakesLess,
    CarNeedsMore,
    CarTakesNothing,
    DepartureShort,

    // Drivers.
    SwitchUnreachable,
    SetpointUnreachable,
    MeterUnreachable,
    SensorOffline,
    MeterSlow,
    PowerReadingStale,
    CommandUnconfirmed,
    CommandRefused,
    BoostUnconfirmed,
    RelayStuck,
    AboveRating,
    AboveSetpoint,
    ProtectionTripped,
    NoDeadmanTimer,
    PhasesRefused,
    WritesUsedUp,
    ThermostatCannotRest,

    // The store.
    StoreHung,
    StoreUnreadable,
    StoreUnwritable,
    StoreDamaged,

    // The gateway.
    SecondGateway,
    NodeFailed,
    Broker,
    ReloadRefused,
    RestartNeeded,
    /// With the name of a channel of `[notify]`, or `heartbeat`.
    ChannelFailing(&'static str),

    // The dashboard, about those who cannot raise their own.
    BrokerUnreachable,
    AgentOffline,

    // The forecast gateway.
    FeedInvalid(Feed),
    FeedLate(Feed),
    FeedOutdated(Feed),
    FeedMissing(Feed),
    /// With the source's name in the configuration.
    SourceFailing(Feed, &'static str),
}

impl AlarmKind {
    /// Owners' scripts and stored acknowledgements go by it, so it never changes.
    pub fn name(self) -> Cow<'static, str> {
        let of_feed = |feed: Feed, what: &str| format!("{}_{what}", feed.name()).into();
        match self {
            Self::Overload => "overload".into(),
            Self::MeterSilent => "meter_silent".into(),
            Self::MeterImplausible => "meter_implausible".into(),
            Self::MeterFrozen => "meter_frozen".into(),
            Self::MeterContradicted => "meter_contradicted".into(),
            Self::PhaseSilent => "phase_silent".into(),
            Self::NoPlan => "no_plan".into(),
            Self::OrdersUnsaved => "orders_unsaved".into(),
            Self::SensorSilent => "sensor_silent".into(),
            Self::SensorFrozen => "sensor_frozen".into(),
            Self::SensorImplausible => "sensor_implausible".into(),
            Self::PowerSilent => "power_silent".into(),
            Self::PowerFrozen => "power_frozen".into(),
            Self::PowerImplausible => "power_implausible".into(),
            Self::WindowSilent => "window_silent".into(),
            Self::TooCold => "too_cold".into(),
            Self::TooWarm => "too_warm".into(),
            Self::ModelPoor => "model_poor".into(),
            Self::NeverHot => "never_hot".into(),
            Self::NotHeating => "not_heating".into(),
            Self::DoesNotResume => "does_not_resume".into(),
            Self::BatteryStops => "battery_stops".into(),
            Self::CarTakesLess => "car_takes_less".into(),
            Self::CarNeedsMore => "car_needs_more".into(),
            Self::CarTakesNothing => "car_takes_nothing".into(),
            Self::DepartureShort => "departure_short".into(),
            Self::SwitchUnreachable => "switch_unreachable".into(),
            Self::SetpointUnreachable => "setpoint_unreachable".into(),
            Self::MeterUnreachable => "meter_unreachable".into(),
            Self::SensorOffline => "sensor_offline".into(),
            Self::MeterSlow => "meter_slow".into(),
            Self::PowerReadingStale => "power_reading_stale".into(),
            Self::CommandUnconfirmed => "command_unconfirmed".into(),
            Self::CommandRefused => "command_refused".into(),
            Self::BoostUnconfirmed => "boost_unconfirmed".into(),
            Self::RelayStuck => "relay_stuck".into(),
            Self::AboveRating => "above_rating".into(),
            Self::AboveSetpoint => "above_setpoint".into(),
            Self::ProtectionTripped => "protection_tripped".into(),
            Self::NoDeadmanTimer => "no_deadman_timer".into(),
            Self::PhasesRefused => "phases_refused".into(),
            Self::WritesUsedUp => "writes_used_up".into(),
            Self::ThermostatCannotRest => "thermostat_cannot_rest".into(),
            Self::StoreHung => "store_hung".into(),
            Self::StoreUnreadable => "store_unreadable".into(),
            Self::StoreUnwritable => "store_unwritable".into(),
            Self::StoreDamaged => "store_damaged".into(),
            Self::SecondGateway => "second_gateway".into(),
            Self::NodeFailed => "node_failed".into(),
            Self::Broker => "broker".into(),
            Self::ReloadRefused => "reload_refused".into(),
            Self::RestartNeeded => "restart_needed".into(),
            Self::ChannelFailing(channel) => format!("notify_{channel}_failing").into(),
            Self::BrokerUnreachable => "broker_unreachable".into(),
            Self::AgentOffline => "agent_offline".into(),
            Self::FeedInvalid(feed) => of_feed(feed, "invalid"),
            Self::FeedLate(feed) => of_feed(feed, "late"),
            Self::FeedOutdated(feed) => of_feed(feed, "outdated"),
            Self::FeedMissing(feed) => of_feed(feed, "missing"),
            Self::SourceFailing(feed, source) => of_feed(feed, &format!("{}_failing", source.replace('-', "_"))),
        }
    }
}

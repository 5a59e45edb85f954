//! Why a client is turned away or disconnected, in words and in MQTT's codes.

use rumqttd::protocol::{ConnectReturnCode, DisconnectReasonCode};

use crate::wire::Version;

/// Answered with a CONNACK.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Refusal {
    Version,
    ClientId,
    AuthenticationMethod,
    BadLogin,
    TooManyFailures,
    Full,
    Unavailable,
}

impl Refusal {
    pub fn problem(self) -> &'static str {
        match self {
            Self::Version => "refused a protocol other than MQTT 3.1, 3.1.1 and 5",
            Self::ClientId => "refused a client id that is over max_topic_bytes, or empty in a persistent session",
            Self::AuthenticationMethod => "refused an authentication method other than a password",
            Self::BadLogin => "refused a wrong or missing user name or password",
            Self::TooManyFailures => "refused a login past max_failed_logins_per_minute",
            Self::Full => "refused a client past max_connections",
            Self::Unavailable => "refused a client while reloading or stopping",
        }
    }

    /// rumqttd's encoders panic on a code that belongs to the other version.
    pub fn code(self, version: Version) -> ConnectReturnCode {
        use ConnectReturnCode::*;
        let (v3, v5) = match self {
            Self::Version => (RefusedProtocolVersion, UnsupportedProtocolVersion),
            Self::ClientId => (ClientIdentifierNotValid, ClientIdentifierNotValid),
            Self::AuthenticationMethod => (NotAuthorized, BadAuthenticationMethod),
            Self::BadLogin => (BadUserNamePassword, BadUserNamePassword),
            Self::TooManyFailures => (ServiceUnavailable, ConnectionRateExceeded),
            Self::Full => (ServiceUnavailable, QuotaExceeded),
            Self::Unavailable => (ServiceUnavailable, ServerUnavailable),
        };
        if version == Version::V5 { v5 } else { v3 }
    }
}

/// The end of a connection. MQTT 5 clients are told with a DISCONNECT.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Close {
    Left,
    Lost,
    Silent,
    TakenOver,
    LoginChanged,
    Stopping,
    Malformed,
    TooLarge,
    PastReceiveMaximum,
    NoRoomForPacket,
    Unfinished,
    Behind,
}

impl Close {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Left => "the client left",
            Self::Lost => "the connection was lost",
            Self::Silent => "the keep-alive ran out",
            Self::TakenOver => "the same client id connected again",
            Self::LoginChanged => "the login was changed or removed",
            Self::Stopping => "the broker is stopping",
            Self::Malformed => "disconnected a client for a packet that is not valid MQTT",
            Self::TooLarge => "disconnected a client for a packet over max_packet_bytes",
            Self::PastReceiveMaximum => "disconnected a client that left too many QoS 2 messages unreleased",
            Self::NoRoomForPacket => "disconnected a client for a packet past max_unfinished_bytes",
            Self::Unfinished => "disconnected a client that did not finish a packet within packet_timeout_s",
            Self::Behind => "ended a session that fell behind by max_queued_bytes_per_client or max_queued_bytes",
        }
    }

    pub fn code(self) -> Option<DisconnectReasonCode> {
        use DisconnectReasonCode::*;
        Some(match self {
            Self::Left | Self::Lost => return None,
            Self::Silent => KeepAliveTimeout,
            Self::TakenOver => SessionTakenOver,
            Self::LoginChanged => AdministrativeAction,
            Self::Stopping => ServerShuttingDown,
            Self::Malformed => MalformedPacket,
            Self::TooLarge => PacketTooLarge,
            Self::PastReceiveMaximum => ReceiveMaximumExceeded,
            Self::NoRoomForPacket | Self::Unfinished | Self::Behind => QuotaExceeded,
        })
    }
}

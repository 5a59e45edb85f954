//! The broker as clients meet it, over real sockets on loopback.

mod client;
mod faults;
mod lifecycle;
mod limits;
mod logins;
mod mosquitto;
mod protocol;
mod roles;
mod rumqttd;
mod shared_subscriptions;
mod support;
mod tls;
mod will_delay;

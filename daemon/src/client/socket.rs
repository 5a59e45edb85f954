//! What is kept of rumqttc's event loop once it has connected and subscribed: its socket and codec.
//!
//! The rest is 10 KiB for each node, most of it a table for QoS 2. Nodes use QoS 0, which needs only the pings.

use std::pin::Pin;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use rumqttc::{ConnectionError, EventLoop, Packet, Publish, StateError};
use tokio::time::{Sleep, sleep};

type Pending<'a, T> = LocalBoxFuture<'a, Result<T, StateError>>;

trait Packets {
    fn read(&mut self) -> Pending<'_, Packet>;
    fn write(&mut self, packets: Vec<Packet>) -> Pending<'_, ()>;
}

/// rumqttc hands out its `Network` but not that type's name, so its methods come along.
struct Unnamed<Network> {
    network: Network,
    read: fn(&mut Network) -> Pending<'_, Packet>,
    write: fn(&mut Network, Vec<Packet>) -> Pending<'_, ()>,
}

impl<Network> Packets for Unnamed<Network> {
    fn read(&mut self) -> Pending<'_, Packet> {
        (self.read)(&mut self.network)
    }

    fn write(&mut self, packets: Vec<Packet>) -> Pending<'_, ()> {
        (self.write)(&mut self.network, packets)
    }
}

pub enum Heard {
    Publish(Publish),
    /// The next write sends a ping, even if it has nothing else.
    PingDue,
}

#[derive(Clone, Copy, PartialEq)]
enum Ping {
    Answered,
    Due,
    Sent,
}

pub struct Socket {
    packets: Box<dyn Packets>,
    keep_alive: Duration,
    next_ping: Pin<Box<Sleep>>,
    ping: Ping,
}

impl Socket {
    /// `None` if the loop has lost its connection.
    pub fn take_from(events: EventLoop) -> Option<Self> {
        let packets = Box::new(Unnamed {
            network: events.network?,
            read: |network| Box::pin(network.read()),
            write: |network, packets| {
                Box::pin(async move {
                    for packet in packets {
                        network.write(packet).await?;
                    }
                    network.flush().await
                })
            },
        });
        let keep_alive = events.mqtt_options.keep_alive();
        // The loop's own timer ran from the CONNECT, and brokers allow one and a half periods.
        Some(Self { packets, keep_alive, next_ping: Box::pin(sleep(keep_alive / 2)), ping: Ping::Answered })
    }

    /// Cancelling this loses nothing: the codec keeps what it has read, and a ping stays due.
    pub async fn hear(&mut self) -> Result<Heard, ConnectionError> {
        while self.ping != Ping::Due {
            tokio::select! {
                packet = self.packets.read() => match packet? {
                    Packet::Publish(publish) => {
                        // A flood may hold up the answer to a ping, and shows as well that the broker lives.
                        self.ping = Ping::Answered;
                        return Ok(Heard::Publish(publish));
                    }
                    _ => self.ping = Ping::Answered,
                },
                () = &mut self.next_ping, if !self.keep_alive.is_zero() => {
                    if self.ping == Ping::Sent {
                        return Err(StateError::AwaitPingResp.into());
                    }
                    self.next_ping.set(sleep(self.keep_alive));
                    self.ping = Ping::Due;
                }
            }
        }
        Ok(Heard::PingDue)
    }

    /// In one write. Cancelling this leaves the rest in the codec, for the next.
    pub async fn write(&mut self, mut packets: Vec<Packet>) -> Result<(), ConnectionError> {
        if self.ping == Ping::Due {
            packets.push(Packet::PingReq);
            self.ping = Ping::Sent;
        }
        Ok(self.packets.write(packets).await?)
    }
}

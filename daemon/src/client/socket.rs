//! What is kept of rumqttc's event loop once it has connected and subscribed: its socket and codec.
//!
//! The rest is 10 KiB for each node, most of it a table for QoS 2. Nodes use QoS 0, which needs little but pings.

use std::pin::Pin;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use rumqttc::{ConnectionError, EventLoop, Packet, PubAck, PubComp, PubRec, Publish, QoS, StateError};
use tokio::time::{Instant, Sleep, sleep_until};

use super::Endpoint;

/// A flood may hold up the answers for a while. A broker that talks on and never answers has stopped reading.
const MOST_UNANSWERED_PINGS: u8 = 3;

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

pub struct Socket {
    packets: Box<dyn Packets>,
    /// Pings and acknowledgements for the codec. `Some` until it has flushed them, however often that is cancelled.
    owed: Option<Vec<Packet>>,
    ping_period: Duration,
    next_ping: Pin<Box<Sleep>>,
    unanswered_pings: u8,
    /// Nothing at all has come since the last ping.
    is_silent: bool,
}

impl Socket {
    /// `None` if the loop has lost its connection. The broker's patience may have run since it was `dialled`.
    pub fn take_from(events: EventLoop, dialled: Instant) -> Option<Self> {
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
        // Without a keep-alive the broker needs no pings, but nothing else would show a cut.
        let keep_alive = events.mqtt_options.keep_alive();
        let ping_period = if keep_alive.is_zero() { Endpoint::KEEP_ALIVE } else { keep_alive };
        let next_ping = Box::pin(sleep_until(dialled + ping_period));
        Some(Self { packets, owed: None, ping_period, next_ping, unanswered_pings: 0, is_silent: false })
    }

    /// Only [`Self::hear`] sends it.
    pub fn next_ping(&self) -> Instant {
        self.next_ping.deadline()
    }

    /// Cancelling this loses nothing: the codec keeps what it has read, and what is owed stays so.
    pub async fn hear(&mut self) -> Result<Publish, ConnectionError> {
        loop {
            // Before reading, or a flood would keep the ping from going out.
            if !self.is_silent && self.next_ping() <= Instant::now() {
                self.ping()?;
            }
            let reading = async {
                if let Some(owed) = &mut self.owed {
                    self.packets.write(std::mem::take(owed)).await?;
                    self.owed = None;
                }
                self.packets.read().await
            };
            tokio::select! {
                // An answer that has waited for a busy node came in time.
                biased;
                packet = reading => if let Some(publish) = self.take(packet?)? {
                    return Ok(publish);
                },
                () = &mut self.next_ping => if self.is_silent {
                    return Err(StateError::AwaitPingResp.into());
                },
            }
        }
    }

    /// In one write. Cancelling this may lose some of them.
    pub async fn write(&mut self, packets: Vec<Packet>) -> Result<(), ConnectionError> {
        Ok(self.packets.write(packets).await?)
    }

    /// After a DISCONNECT, which nothing may follow.
    pub async fn wait_for_hang_up(mut self) {
        while self.packets.read().await.is_ok() {}
    }

    fn ping(&mut self) -> Result<(), StateError> {
        if self.unanswered_pings == MOST_UNANSWERED_PINGS {
            return Err(StateError::AwaitPingResp);
        }
        self.unanswered_pings += 1;
        self.is_silent = true;
        self.next_ping.as_mut().reset(Instant::now() + self.ping_period);
        self.owe(Packet::PingReq);
        Ok(())
    }

    fn take(&mut self, packet: Packet) -> Result<Option<Publish>, StateError> {
        self.is_silent = false;
        match packet {
            Packet::Publish(publish) => {
                // A broker that sends above the QoS asked for would stop once its window is full. It repeats nothing
                // in a clean session, so no ids need be kept.
                match publish.qos {
                    QoS::AtMostOnce => {}
                    QoS::AtLeastOnce => self.owe(Packet::PubAck(PubAck::new(publish.pkid))),
                    QoS::ExactlyOnce => self.owe(Packet::PubRec(PubRec::new(publish.pkid))),
                }
                return Ok(Some(publish));
            }
            Packet::PubRel(release) => self.owe(Packet::PubComp(PubComp::new(release.pkid))),
            Packet::PingResp => self.unanswered_pings = 0,
            _ => return Err(StateError::WrongPacket),
        }
        Ok(None)
    }

    fn owe(&mut self, packet: Packet) {
        self.owed.get_or_insert_default().push(packet);
    }
}

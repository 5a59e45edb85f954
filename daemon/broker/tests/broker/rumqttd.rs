//! The faults of rumqttd's router that keep it from matching, retaining and holding sessions for us.
//!
//! When one of these fails, a new version has mended the fault, and the module that it names may have work to give back.

use std::time::Instant;

use bytes::Bytes;
use rumqttd::local::{LinkBuilder, LinkRx, LinkTx};
use rumqttd::protocol::{
    Disconnect, DisconnectReasonCode, Filter, Packet, PubAck, PubAckReason, Publish, QoS, RetainForwardRule, Subscribe,
};
use rumqttd::{Notification, Router, RouterConfig};

use crate::client::PATIENCE;

/// The topic on which a test shows that all before it has been handled.
const END: &str = "end";

struct Link(LinkTx, LinkRx);

/// Starts a router. What it returns connects a client to it, with a persistent session.
fn router() -> impl Fn(&str) -> Link {
    mahas_broker::quiet_router_logs();
    let (max_connections, max_outgoing_packet_count, max_segment_size, max_segment_count) = (4, 1000, 1024, 2);
    let config = RouterConfig {
        max_connections,
        max_outgoing_packet_count,
        max_segment_size,
        max_segment_count,
        ..Default::default()
    };
    let events = Router::new(0, config).spawn();
    move |id| {
        let (to_router, from_router, _) = LinkBuilder::new(id, events.clone()).clean_session(false).build().unwrap();
        Link(to_router, from_router)
    }
}

fn publish(topic: &str, payload: impl Into<Bytes>, retain: bool) -> Packet {
    Packet::Publish(Publish::new(Bytes::from(topic.to_owned()), payload.into(), retain), None)
}

fn subscribe(filter: &str, qos: QoS) -> Packet {
    let retain_forward_rule = RetainForwardRule::OnEverySubscribe;
    let filter = Filter { path: filter.into(), qos, nolocal: false, preserve_retain: false, retain_forward_rule };
    Packet::Subscribe(Subscribe { pkid: 1, filters: vec![filter] }, None)
}

impl Link {
    /// As one read of a socket.
    fn send(&mut self, packets: impl IntoIterator<Item = Packet>) {
        self.0.buffer().extend(packets);
        self.0.publish("unheard", "x").unwrap();
    }

    /// `None` when the link has closed, and `Some(None)` for what is no message.
    fn next(&mut self) -> Option<Option<Publish>> {
        Some(match self.1.recv_deadline(Instant::now() + PATIENCE).ok()? {
            Some(Notification::Forward(forward)) => Some(forward.publish),
            _ => None,
        })
    }

    fn message(&mut self) -> Publish {
        std::iter::repeat_with(|| self.next().unwrap()).flatten().next().unwrap()
    }

    fn topics_until(&mut self, last: &str) -> Vec<Bytes> {
        std::iter::repeat_with(|| self.message().topic).take_while(|topic| topic != last).collect()
    }

    /// The topics of all that the router has for this client.
    fn topics(&mut self) -> Vec<Bytes> {
        self.send([subscribe(END, QoS::AtMostOnce), publish(END, "x", false)]);
        self.topics_until(END)
    }

    fn leave(mut self) {
        self.0
            .buffer()
            .push_back(Packet::Disconnect(Disconnect { reason_code: DisconnectReasonCode::NormalDisconnection }, None));
        let _ = self.0.publish("unheard", "x");
        while self.next().is_some() {}
    }
}

/// `subscriptions.rs`. A plug's "off" could be heard before the "on" that it sent first.
#[test]
fn it_reorders_one_senders_messages_across_filters() {
    let mut client = router()("plug");
    client.send(["stat", "tele"].map(|filter| subscribe(filter, QoS::AtMostOnce)));
    client.topics();
    client.send(["stat", "tele", "stat"].map(|topic| publish(topic, "x", false)));
    assert_eq!(client.topics(), ["stat", "stat", "tele"]);
}

/// `subscriptions.rs`. No limit on filters in use would bound its memory.
#[test]
fn it_keeps_messages_for_a_filter_that_nobody_has_any_more() {
    let (mut client, payload) = (router()("plug"), Bytes::from(vec![0; 100]));
    client.send([subscribe("t", QoS::AtMostOnce)]);
    client.0.unsubscribe("t").unwrap();
    client.send([publish("t", payload.clone(), false)]);
    assert!(client.topics().is_empty());
    assert!(!payload.is_unique());
}

/// `subscriptions.rs`.
#[test]
fn it_dies_when_a_shares_last_member_drops_with_a_message_unacknowledged() {
    let connect = router();
    let (mut member, mut bystander) = (connect("member"), connect("bystander"));
    member.send([subscribe("$share/a/t", QoS::AtLeastOnce), publish("t", "x", false)]);
    member.message();
    member.leave();
    let start = Instant::now();
    while bystander.next().is_some() {}
    assert!(start.elapsed() < PATIENCE, "the router is still there");
}

/// `session.rs`, and the senders' waiting in `router.rs`.
#[test]
fn it_resumes_a_session_from_which_it_has_dropped_messages() {
    let connect = router();
    let (mut away, mut sender) = (connect("away"), connect("sender"));
    away.send([subscribe("t/+", QoS::AtLeastOnce)]);
    away.leave();
    sender.send((1..=50).map(|n| publish(&format!("t/{n}"), vec![0; 100], false)));
    sender.topics();
    assert!((1..49).contains(&connect("away").topics_until("t/50").len()));
}

/// `retained.rs`. Home Assistant would discover some of the house.
#[test]
fn it_replays_a_hundred_retained_messages_and_drops_the_rest() {
    let mut client = router()("owner");
    client.send((0..150).map(|n| publish(&format!("t/{n}"), "x", true)));
    client.send([subscribe("t/+", QoS::AtLeastOnce)]);
    (0..100).for_each(|_| drop(client.message()));
    let acknowledge = |pkid| PubAck { pkid, reason: PubAckReason::Success };
    client.send((1..=100).map(|pkid| Packet::PubAck(acknowledge(pkid), None)));
    assert!(client.topics().is_empty());
}

/// `retained.rs`.
#[test]
fn it_deletes_a_retained_message_on_an_empty_one_that_is_not_retained() {
    let mut client = router()("owner");
    client.send([publish("t/kept", "x", true), publish("t/lost", "x", true), publish("t/lost", "", false)]);
    client.send([subscribe("t/+", QoS::AtMostOnce)]);
    assert_eq!(client.topics(), ["t/kept"]);
}

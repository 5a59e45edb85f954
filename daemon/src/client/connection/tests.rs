//! A connection against a scripted broker, step by step on a paused clock.
//!
//! They share a Unix socket, where what one end writes is at the other at once. Every wait of the connection is
//! cancelled after one poll, as a busy node's loop would.

use std::io::{ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};

use bytes::BytesMut;
use futures_util::FutureExt;
use rumqttc::{ConnAck, Connect, PubAck, PubComp, PubRec, PubRel, SubAck, Transport};
use tempfile::TempDir;
use tokio::task::coop::unconstrained;
use tokio::task::yield_now;

use super::*;

const KEEP_ALIVE: Duration = Duration::from_secs(2);
const MOST_BYTES: usize = 1 << 20;
/// More turns of the runtime than lie between any cause and its effect.
const TURNS: usize = 16;
const NOTHING: [&str; 0] = [];

struct Scene {
    node: BrokerConnection,
    listener: UnixListener,
    /// The broker's end of the latest connection.
    stream: Option<UnixStream>,
    unread: BytesMut,
    _folder: TempDir,
}

impl Scene {
    fn dialling(filters: &[&str], gate: Option<Arc<Barrier>>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("broker");
        let listener = UnixListener::bind(&path).unwrap();
        listener.set_nonblocking(true).unwrap();
        let endpoint = Endpoint::new(path.to_str().unwrap(), 0);
        let endpoint = Endpoint { keep_alive: KEEP_ALIVE, max_packet_bytes: MOST_BYTES, ..endpoint };
        let filters = filters.iter().map(ToString::to_string).collect();
        let mut node =
            BrokerConnection::new(endpoint, "node", filters, Some(Message::new("will", "gone").retained()), None);
        node.options.set_transport(Transport::Unix);
        node.state = State::Dialling(Box::pin(first_dial(node.options.clone(), node.filters.clone(), gate)));
        Self { node, listener, stream: None, unread: BytesMut::new(), _folder: folder }
    }

    async fn connected() -> Self {
        let mut scene = Self::dialling(&["#"], None);
        scene.admit().await;
        scene.say([subscribed()]);
        assert_eq!(scene.happenings().await, ["up"]);
        scene
    }

    /// Gives the CONNECT, and leaves it unanswered.
    async fn pick_up(&mut self) -> Connect {
        assert_eq!(self.happenings().await, NOTHING);
        let (stream, _) = self.listener.accept().unwrap();
        stream.set_nonblocking(true).unwrap();
        (self.stream, self.unread) = (Some(stream), BytesMut::new());
        match &self.heard()[..] {
            [Packet::Connect(connect)] => connect.clone(),
            other => panic!("{other:?}"),
        }
    }

    /// Gives the CONNECT, and leaves the SUBSCRIBE unanswered.
    async fn admit(&mut self) -> Connect {
        let connect = self.pick_up().await;
        self.say([accepted()]);
        assert_eq!(self.happenings().await, NOTHING);
        let wanted = [SubscribeFilter::new("#".into(), QoS::AtMostOnce)];
        assert!(matches!(&self.heard()[..], [Packet::Subscribe(subscribe)] if subscribe.filters == wanted));
        connect
    }

    fn next(&mut self) -> Option<String> {
        unconstrained(self.node.next()).now_or_never().map(|happening| match happening {
            Happening::Up => "up".into(),
            Happening::Message(message) => message.topic,
            Happening::Down => "down".into(),
        })
    }

    /// Lets the node do all that it can without time passing.
    async fn happenings(&mut self) -> Vec<String> {
        let mut all = Vec::new();
        for _ in 0..TURNS {
            yield_now().await;
            all.extend(std::iter::from_fn(|| self.next()));
        }
        all
    }

    async fn after(&mut self, time: Duration) -> Vec<String> {
        pass(time).await;
        self.happenings().await
    }

    /// Leaves no room for another byte from the node.
    fn clog(&mut self) {
        while unconstrained(self.node.send(vec![Message::new("filler", "")])).now_or_never().is_some() {}
    }

    fn say(&mut self, packets: impl IntoIterator<Item = Packet>) {
        self.stream.as_ref().unwrap().write_all(&encoded(packets)).unwrap();
    }

    fn heard(&mut self) -> Vec<Packet> {
        heard(self.stream.as_ref().unwrap(), &mut self.unread)
    }
}

fn heard(mut stream: &UnixStream, unread: &mut BytesMut) -> Vec<Packet> {
    let mut bytes = Vec::new();
    if let Err(error) = stream.read_to_end(&mut bytes) {
        assert_eq!(error.kind(), ErrorKind::WouldBlock);
    }
    unread.extend(bytes);
    std::iter::from_fn(|| Packet::read(unread, usize::MAX).ok()).collect()
}

/// Closing is not enough while another test's new process still holds a copy.
fn hang_up(stream: Option<UnixStream>) {
    stream.unwrap().shutdown(Shutdown::Both).unwrap();
}

/// While the node does nothing.
async fn pass(time: Duration) {
    tokio::time::advance(time).await;
    yield_now().await;
}

fn encoded(packets: impl IntoIterator<Item = Packet>) -> BytesMut {
    let mut bytes = BytesMut::new();
    for packet in packets {
        packet.write(&mut bytes, usize::MAX).unwrap();
    }
    bytes
}

fn accepted() -> Packet {
    Packet::ConnAck(ConnAck::new(ConnectReturnCode::Success, false))
}

fn subscribed() -> Packet {
    Packet::SubAck(SubAck::new(1, vec![SubscribeReasonCode::Success(QoS::AtMostOnce)]))
}

fn publish(topic: &str) -> Packet {
    Packet::Publish(Publish::new(topic, QoS::AtMostOnce, ""))
}

#[tokio::test(start_paused = true)]
async fn an_idle_node_pings_once_in_each_keep_alive() {
    let mut scene = Scene::connected().await;
    for _ in 0..10 {
        assert_eq!(scene.after(KEEP_ALIVE).await, NOTHING);
        assert_eq!(scene.heard(), [Packet::PingReq]);
        scene.say([Packet::PingResp]);
        assert_eq!(scene.happenings().await, NOTHING);
    }
}

#[tokio::test(start_paused = true)]
async fn a_half_open_connection_is_given_up_after_two_keep_alives() {
    let mut scene = Scene::connected().await;
    assert_eq!(scene.after(KEEP_ALIVE).await, NOTHING);
    scene.node.send(vec![Message::new("writing/still/works", "")]).await;
    assert_eq!(scene.after(KEEP_ALIVE / 2).await, NOTHING);
    assert_eq!(scene.after(KEEP_ALIVE / 2).await, ["down"]);
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_waited_for_a_busy_node_counts() {
    let mut scene = Scene::connected().await;
    // Often enough that no order left to chance passes.
    for _ in 0..40 {
        assert_eq!(scene.after(KEEP_ALIVE).await, NOTHING);
        assert_eq!(scene.heard(), [Packet::PingReq]);
        scene.say([Packet::PingResp]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_flooded_node_pings_on_and_bears_with_late_answers() {
    let mut scene = Scene::connected().await;
    for _ in 0..3 {
        scene.say((0..100).map(|_| publish("flood")).chain([Packet::PingResp]));
        for _ in 0..2 {
            pass(KEEP_ALIVE).await;
            assert_eq!([scene.next().unwrap(), scene.next().unwrap()], ["flood"; 2]);
            assert_eq!(scene.heard(), [Packet::PingReq]);
        }
        assert_eq!(scene.happenings().await, ["flood"; 96]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_broker_that_talks_on_but_answers_no_ping_is_given_up() {
    let mut scene = Scene::connected().await;
    for _ in 0..3 {
        assert_eq!(scene.after(KEEP_ALIVE).await, NOTHING);
        scene.say([publish("news")]);
        assert_eq!(scene.happenings().await, ["news"]);
    }
    assert_eq!(scene.after(KEEP_ALIVE).await, ["down"]);
}

#[tokio::test(start_paused = true)]
async fn a_ping_whose_write_was_cancelled_goes_out_once() {
    let mut scene = Scene::connected().await;
    scene.clog();
    assert_eq!(scene.after(KEEP_ALIVE).await, NOTHING);
    assert!(!scene.heard().contains(&Packet::PingReq));
    assert_eq!(scene.happenings().await, NOTHING);
    assert_eq!(scene.heard(), [publish("filler"), Packet::PingReq]);
}

#[tokio::test(start_paused = true)]
async fn a_ping_that_cannot_be_written_counts_as_unanswered() {
    let mut scene = Scene::connected().await;
    scene.clog();
    assert_eq!(scene.after(KEEP_ALIVE).await, NOTHING);
    assert_eq!(scene.after(KEEP_ALIVE).await, ["down"]);
}

#[tokio::test(start_paused = true)]
async fn a_broker_that_stops_reading_is_left_and_the_next_connection_gets_nothing_old() {
    let mut scene = Scene::connected().await;
    scene.clog();
    scene.node.send(vec![Message::new("stuck", "")]).await;
    assert!(!scene.node.is_up());
    scene.node.send(vec![Message::new("meanwhile", "")]).await;
    assert_eq!(scene.happenings().await, NOTHING);
    pass(LONGEST_PAUSE).await;
    scene.admit().await;
    scene.say([subscribed()]);
    assert_eq!(scene.happenings().await, ["up"]);
    scene.node.send(vec![Message::new("fresh", "")]).await;
    assert_eq!(scene.heard(), [publish("fresh")]);
}

#[tokio::test(start_paused = true)]
async fn a_slow_subscription_does_not_put_off_the_first_ping() {
    let mut scene = Scene::dialling(&["#"], None);
    scene.admit().await;
    pass(KEEP_ALIVE * 3 / 4).await;
    scene.say([subscribed()]);
    assert_eq!(scene.happenings().await, ["up"]);
    assert_eq!(scene.after(KEEP_ALIVE / 4).await, NOTHING);
    assert_eq!(scene.heard(), [Packet::PingReq]);
}

#[tokio::test(start_paused = true)]
async fn a_node_waits_at_the_gate_no_longer_than_its_keep_alive() {
    let mut scene = Scene::dialling(&["#"], Some(Arc::new(Barrier::new(2))));
    scene.admit().await;
    scene.say([subscribed()]);
    assert_eq!(scene.happenings().await, NOTHING);
    assert_eq!(scene.after(KEEP_ALIVE).await, ["up"]);
    assert_eq!(scene.heard(), [Packet::PingReq]);
}

#[tokio::test(start_paused = true)]
async fn messages_above_qos_0_are_acknowledged() {
    let mut scene = Scene::connected().await;
    let at = |qos, pkid| Packet::Publish(Publish { pkid, ..Publish::new(format!("id/{pkid}"), qos, "") });
    scene.say([at(QoS::AtLeastOnce, 7), at(QoS::ExactlyOnce, 8), Packet::PubRel(PubRel::new(8))]);
    assert_eq!(scene.happenings().await, ["id/7", "id/8"]);
    assert_eq!(
        scene.heard(),
        [Packet::PubAck(PubAck::new(7)), Packet::PubRec(PubRec::new(8)), Packet::PubComp(PubComp::new(8))]
    );
}

#[tokio::test(start_paused = true)]
async fn a_packet_that_no_broker_may_send_ends_the_connection() {
    let mut scene = Scene::connected().await;
    scene.say([accepted()]);
    assert_eq!(scene.happenings().await, ["down"]);
}

#[tokio::test(start_paused = true)]
async fn messages_around_the_acknowledgements_all_come_in_order() {
    let topics: Vec<_> = (0..40).map(|number| format!("retained/{number}")).collect();
    let expected = [&["up".to_owned()], &topics[..]].concat();
    // rumqttc reads ten packets at a time.
    for before in 0..25 {
        let mut scene = Scene::dialling(&["#"], None);
        scene.admit().await;
        let mut packets: Vec<_> = topics.iter().map(|topic| publish(topic)).collect();
        packets.insert(before, subscribed());
        scene.say(packets);
        assert_eq!(scene.happenings().await, expected);
    }
    let mut scene = Scene::dialling(&[], None);
    scene.pick_up().await;
    scene.say([accepted()].into_iter().chain(topics.iter().map(|topic| publish(topic))));
    assert_eq!(scene.happenings().await, expected);
}

#[tokio::test(start_paused = true)]
async fn an_oversized_message_that_comes_in_pieces_is_skipped() {
    let mut scene = Scene::connected().await;
    let large = Packet::Publish(Publish::new("large", QoS::AtMostOnce, vec![0; MOST_BYTES]));
    let mut all = Vec::new();
    for piece in encoded([publish("before"), large, publish("after")]).chunks(10_000) {
        scene.stream.as_ref().unwrap().write_all(piece).unwrap();
        all.extend(scene.happenings().await);
    }
    assert_eq!(all, ["before", "after"]);
}

#[tokio::test(start_paused = true)]
async fn what_a_broker_would_hang_up_on_is_not_sent() {
    let mut scene = Scene::connected().await;
    let bad = ["", "a/+", "a/#", "a\0", &"a".repeat(65_536)].map(|topic| Message::new(topic, ""));
    let others = [Message::new("large", vec![0; MOST_BYTES]), Message::new("good", "")];
    scene.node.send([&bad[..], &others].concat()).await;
    assert_eq!(scene.heard(), [publish("good")]);
}

#[tokio::test(start_paused = true)]
async fn every_connection_is_a_clean_session_with_the_will() {
    let mut scene = Scene::dialling(&["#"], None);
    for _ in 0..3 {
        let connect = scene.admit().await;
        assert!(connect.clean_session);
        assert_eq!(u64::from(connect.keep_alive), KEEP_ALIVE.as_secs());
        assert_eq!(connect.last_will, Some(LastWill::new("will", "gone", QoS::AtMostOnce, true)));
        scene.say([subscribed()]);
        assert_eq!(scene.happenings().await, ["up"]);
        scene.say([publish("last")]);
        hang_up(scene.stream.take());
        assert_eq!(scene.happenings().await, ["last", "down"]);
        pass(LONGEST_PAUSE).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_subscription_is_tried_again_after_a_pause() {
    let mut scene = Scene::dialling(&["#"], None);
    for _ in 0..10 {
        scene.admit().await;
        scene.say([Packet::SubAck(SubAck::new(1, vec![SubscribeReasonCode::Failure]))]);
        assert_eq!(scene.happenings().await, NOTHING);
        assert_eq!(scene.listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
        pass(LONGEST_PAUSE).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_leaving_node_says_nothing_after_its_disconnect_and_waits_for_the_broker() {
    let mut scene = Scene::connected().await;
    pass(KEEP_ALIVE).await;
    scene.say([Packet::Publish(Publish { pkid: 1, ..Publish::new("late", QoS::AtLeastOnce, "") })]);
    let mut closing = Box::pin(scene.node.close());
    for _ in 0..TURNS {
        assert_eq!((&mut closing).now_or_never(), None);
        yield_now().await;
    }
    assert_eq!(heard(scene.stream.as_ref().unwrap(), &mut scene.unread), [Packet::Disconnect]);
    hang_up(scene.stream);
    yield_now().await;
    assert_eq!(closing.now_or_never(), Some(()));
}

//! What stops a stock rumqttd for good, and other misbehaviour. The broker must go on serving.

use std::collections::BTreeSet;

use tokio::io::AsyncWriteExt;

use crate::client::{Hello, QOS1, QOS2, RETAIN, field, frame};
use crate::support::Running;

#[test]
fn a_topic_or_will_may_start_outside_ascii() {
    let running = Running::open();
    let mut subscriber = running.hello().subscribed("#");
    running.hello().will("温度", "gone").connect().publish("é/x", "1");
    assert_eq!([subscriber.message().text(), subscriber.message().text()], ["é/x 1", "温度 gone"]);
}

#[test]
fn a_busy_subscriber_may_leave() {
    let running = Running::open();
    let mut sender = running.hello().connect();
    let burst = sender.encode(0, "busy", &[], "x").repeat(1000);
    for _ in 0..30 {
        let mut subscriber = running.hello().subscribed("busy");
        sender.send(&burst);
        subscriber.message();
        subscriber.leave();
    }
    running.assert_serving();
}

#[test]
fn a_backlogged_subscriber_may_be_replaced() {
    let running = Running::start("", "max_queued_bytes_per_client = 30_000_000");
    let (hello, mut sender) = (running.hello().id("slow"), running.hello().connect());
    let mut old = hello.subscribed("t");
    for _ in 0..120 {
        sender.publish("t", vec![0; 100_000]);
    }
    hello.connect().leave();
    let mut new = hello.subscribed("t");
    old.closed();
    sender.publish("t", "fresh");
    assert_eq!(new.received(), ["t fresh"]);
}

#[test]
fn invalid_filters_are_refused_and_the_connection_stays() {
    let running = Running::open();
    let (mut old, mut new) = (running.hello().persistent("a").connect(), running.hello().v5(&[]).connect());
    for filter in ["a/#/b", "", &"/".repeat(40), "$share/g", "$share/g/", "$share//x", "$share/+/x"] {
        assert_eq!((old.subscribe(filter, 1), new.subscribe(filter, 1)), (0x80, 0x8f), "{filter}");
    }
    new.publish("x", "1");
    drop(old);
    running.assert_serving();
}

#[test]
fn any_client_id_may_come_and_come_again() {
    let running = Running::open();
    for id in ["a/b", "a/b", "+#$", "+#$", " Küche", "m"] {
        running.hello().id(id).connect().ping();
    }
    running.assert_serving();
}

#[test]
fn a_connection_reset_before_connack_leaves_its_client_id_usable() {
    let running = Running::open();
    let hello = running.hello().id("flaky");
    running.runtime.block_on(async {
        for _ in 0..50 {
            let mut socket = tokio::net::TcpStream::connect(hello.address).await.unwrap();
            socket.set_zero_linger().unwrap();
            socket.write_all(&hello.bytes()).await.unwrap();
        }
    });
    // One of the reset connections may still be on its way in, and take the id over.
    let mut last = hello.dial();
    last.send(&hello.bytes());
    assert_eq!(last.expect(0x20), [0, 0]);
    running.assert_serving();
}

#[test]
fn a_malformed_packet_closes_only_its_sender() {
    let running = Running::open();
    let mut bystander = running.hello().subscribed("#");
    let publish = |topic: &[u8], properties: &[u8]| frame(0x30, &[&field(topic), properties].concat());
    for bytes in [
        b"\x30\xff\xff\xff\xff\x7f".to_vec(),
        frame(0x00, &[]),
        frame(0x20, &[0, 0, 0]),
        frame(0xb0, &[0, 1, 0, 0]),
        frame(0xf0, &[0]),
        frame(0x36, &[0, 1, b't', 0, 1, 0]),
        frame(0x30, &[0, 64, b't']),
        frame(0x82, &[0, 1, 2, 0x0b, 0, 0, 1, b't', 0]),
        publish(b"t/\xff", &[0]),
        publish(b"t/+", &[0]),
        publish(b"t\n", &[0]),
        publish(b"", &[0]),
        publish(b"t", &[3, 0x23, 0, 1]),
        publish(b"t", &[2, 0x0b, 1]),
        publish(b"t", &[4, 0x03, 0, 1, 0]),
        running.hello().v5(&[]).bytes(),
    ] {
        let mut client = running.hello().v5(&[]).connect();
        client.send(&bytes);
        assert_eq!(client.closed(), Some(0x81), "{bytes:02x?}");
    }
    assert!(bystander.received().is_empty());
}

#[test]
fn no_damage_to_a_conversation_panics_or_hangs_the_broker() {
    let running = Running::open();
    let conversations = [3, 4, 5].map(|level| {
        let hello = Hello { level, ..running.hello().persistent("fuzz").will("w", "x") };
        let hello = Hello { properties: vec![0x11, 0, 0, 0, 9, 0x21, 0, 2], ..hello };
        let (mut speller, no_properties) = (hello.dial(), &[0][..usize::from(level == 5)]);
        [
            hello.bytes(),
            frame(0x82, &[&[0, 1], no_properties, &field("a/#"), &[2], &field("+/b"), &[1]].concat()),
            speller.encode(QOS1 | RETAIN, "a/b", &[0x02, 0, 0, 0, 5, 0x26, 0, 1, b'k', 0, 1, b'v'], "1"),
            speller.encode(QOS2, "a/c", &[0x08, 0, 1, b'r', 0x09, 0, 1, 7], "2"),
            [0x62, 0x40, 0x50, 0x70].map(|first_byte| frame(first_byte, &[0, 2])).concat(),
            frame(0xa2, &[&[0, 3], no_properties, &field("a/#")].concat()),
            vec![0xc0, 0, 0xe0, 0],
        ]
        .concat()
    });
    let mut rng = fastrand::Rng::with_seed(7);
    running.runtime.block_on(async {
        for whole in &conversations {
            let answer = running.broker.feed(whole).await;
            assert!(answer.windows(2).any(|bytes| bytes == [0xd0, 0]), "{answer:02x?}");
        }
        for _ in 0..6000 {
            let mut bytes = conversations[rng.usize(..3)].clone();
            for _ in 0..rng.usize(1..4) {
                let at = rng.usize(..bytes.len());
                match rng.u8(..5) {
                    0 => bytes[at] = rng.u8(..),
                    1 => bytes[at] ^= 1 << rng.u8(..8),
                    2 => bytes.insert(at, rng.u8(..)),
                    3 => drop(bytes.remove(at)),
                    _ => rng.fill(&mut bytes[at..]),
                }
            }
            let answer = running.broker.feed(&bytes).await;
            assert!(matches!(answer.first(), None | Some(0x20)), "{bytes:02x?}");
        }
    });
    running.assert_serving();
}

#[test]
fn a_stalled_subscriber_is_disconnected_and_the_others_miss_nothing() {
    let running = Running::start("", "max_queued_bytes_per_client = 1_000_000");
    let hello = running.hello().persistent("stalled").will("will", "behind");
    let (mut stalled, mut watcher) = (hello.subscribed("t"), running.hello().subscribed("will"));
    let (mut reader, mut sender) = (running.hello().subscribed("t"), running.hello().connect());
    for n in 0..100 {
        sender.publish("t", vec![n; 100_000]);
        assert_eq!(reader.message().payload[0], n);
    }
    assert_eq!(watcher.message().text(), "will behind");
    stalled.closed();
    assert!(!hello.connect().resumed, "a session with a gap must not look whole");
}

#[test]
fn a_burst_of_500_proposals_reaches_a_busy_agent_whole() {
    let running = Running::start("", "max_queued_bytes_per_client = 100_000\nmax_queued_bytes = 100_000");
    let mut grid = running.own().subscribed("mahas/+/proposition/+");
    let mut agents: Vec<_> = (0..50).map(|_| running.own().connect()).collect();
    for n in 0..500 {
        let bytes = agents[n % 50].encode(QOS1, &format!("mahas/anticipation/proposition/{n}"), &[], [0; 8000]);
        agents[n % 50].send(&bytes);
    }
    (0..500).for_each(|n| drop(agents[n % 50].expect(0x40)));
    assert_eq!((0..500).map(|_| grid.message().topic).collect::<BTreeSet<_>>().len(), 500);
}

#[test]
fn floods_from_several_senders_arrive_whole_and_in_order() {
    let running = Running::open();
    let mut subscriber = running.own().subscribed("flood/+");
    std::thread::scope(|scope| {
        for n in 0..4 {
            let mut sender = running.own().connect();
            scope.spawn(move || {
                let padding = |count: usize| " ".repeat(if count.is_multiple_of(500) { 200_000 } else { 0 });
                for count in 0..5000 {
                    let bytes = sender.encode(0, &format!("flood/{n}"), &[], format!("{count}{}", padding(count)));
                    sender.send(&bytes);
                }
                sender.leave();
            });
        }
        let mut next = [0; 4];
        for _ in 0..20_000 {
            let message = subscriber.message();
            let sender: usize = message.topic["flood/".len()..].parse().unwrap();
            assert_eq!(String::from_utf8_lossy(&message.payload).trim_end(), next[sender].to_string());
            next[sender] += 1;
        }
    });
}

#[test]
fn after_a_reconnect_storm_every_device_is_served_and_online() {
    let running = Running::start("", "max_connections = 41");
    let hellos: Vec<_> = (0..40).map(|n| running.hello().id(&format!("plug{n}")).will("lwt", "off")).collect();
    let (mut watcher, mut wave) = (running.own().subscribed("lwt"), Vec::new());
    for _ in 0..10 {
        let mut next: Vec<_> = hellos.iter().map(Hello::dial).collect();
        next.iter_mut().zip(&hellos).for_each(|(client, hello)| client.send(&hello.bytes()));
        next.iter_mut().for_each(|client| assert_eq!(client.expect(0x20), [0, 0]));
        wave = next;
    }
    wave.iter_mut().for_each(|client| client.ping());
    wave[0].publish("lwt", "end");
    assert_eq!(std::iter::repeat_with(|| watcher.message()).take_while(|m| m.payload == b"off").count(), 9 * 40);
    running.assert_serving();
}

#[test]
fn a_flood_is_slowed_while_one_of_the_daemons_clients_lags() {
    let running = Running::open();
    let (mut agent, mut flooder) = (running.own().subscribed("t"), running.hello().connect());
    flooder.publish("t", vec![0; 300_000]);
    let (flood, began) = (flooder.encode(0, "t", &[], "x").repeat(500), std::time::Instant::now());
    flooder.send(&flood);
    flooder.ping();
    // A pause is never shorter than asked for, however loaded the machine.
    assert!(began.elapsed().as_millis() >= 500);
    (0..501).for_each(|_| drop(agent.message()));
}

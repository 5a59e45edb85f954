//! MQTT itself.

use std::time::Duration;

use crate::client::{DUP, Hello, QOS1, QOS2, RETAIN, field, frame};
use crate::support::Running;

#[test]
fn three_versions_share_a_port_and_only_version_5_sees_properties() {
    let running = Running::open();
    let mut clients = [3, 4, 5].map(|level| Hello { level, ..running.hello() }.subscribed("t"));
    let unit = [&[0x26][..], &field("unit"), &field("W")].concat();
    running.hello().v5(&[]).connect().publish_with(0, "t", &unit, "42");
    let heard = clients.each_mut().map(|client| client.message());
    assert!(heard.iter().all(|message| message.text() == "t 42"));
    assert_eq!(heard.map(|message| message.properties), [vec![], vec![], unit]);
    assert_eq!(Hello { level: 6, ..running.hello() }.try_connect().err(), Some(1));
}

#[test]
fn overlapping_filters_give_one_copy_at_no_more_than_the_senders_qos() {
    let running = Running::open();
    let mut client = running.hello().connect();
    assert_eq!((client.subscribe("a/#", 0), client.subscribe("a/+", 2)), (0, 2));
    client.publish("a/b", "1");
    assert_eq!(client.message().flags, QOS1);
    client.unsubscribe("a/+");
    client.publish("a/b", "2");
    assert_eq!(client.message().flags, 0);
    assert!(client.received().is_empty());
}

#[test]
fn a_repeated_qos_2_message_is_delivered_once_even_across_a_reconnection() {
    let running = Running::open();
    let (mut subscriber, hello) = (running.hello().connect(), running.hello().persistent("sender"));
    subscriber.subscribe("t", 2);
    let mut sender = hello.connect();
    let mut bytes = sender.encode(QOS2, "t", &[], "once");
    sender.send(&bytes);
    let id = sender.expect(0x50);
    let mut sender = hello.connect();
    bytes[0] |= DUP;
    sender.send(&bytes);
    sender.expect(0x50);
    sender.send(&frame(0x62, &id));
    sender.expect(0x70);
    assert_eq!(subscriber.message().flags, QOS2);
    let id = subscriber.expect(0x62);
    subscriber.send(&frame(0x70, &id));
    assert!(subscriber.received().is_empty());
}

#[test]
fn retained_messages_are_all_replayed_and_deleted_only_by_an_empty_retained_one() {
    let running = Running::open();
    let mut sender = running.hello().connect();
    for n in 0..600 {
        sender.retain(&format!("many/{n}"), "x");
    }
    sender.retain("many", "parent");
    sender.publish("many", "");
    sender.retain("many/7", "");
    let mut subscriber = running.hello().subscribed("many/#");
    let replayed: Vec<_> = (0..600).map(|_| subscriber.message()).collect();
    assert!(replayed.iter().all(|message| message.flags == QOS1 | RETAIN && message.topic != "many/7"));
    assert_eq!(replayed[0].text(), "many parent");
    sender.retain("many/1", "live");
    assert_eq!(subscriber.message().flags, QOS1);
}

#[test]
fn wildcards_pass_over_dollar_topics() {
    let running = Running::open();
    let (mut all, mut dollar) = (running.hello().subscribed("#"), running.hello().subscribed("$app/#"));
    all.retain("$app/x", "1");
    assert_eq!(dollar.received(), ["$app/x 1"]);
    assert!(all.received().is_empty() && running.hello().subscribed("#").received().is_empty());
}

#[test]
fn a_will_is_sent_unless_the_client_says_goodbye() {
    let running = Running::open();
    let mut watcher = running.hello().subscribed("will");
    running.hello().will("will", "left").connect().leave();
    for (reason, will) in [(0, "left too"), (4, "asked for")] {
        let mut client = running.hello().v5(&[]).will("will", will).connect();
        client.send(&[0xe0, 1, reason]);
        client.closed();
    }
    drop(running.hello().will("will", "cut").connect());
    assert_eq!([watcher.message().text(), watcher.message().text()], ["will asked for", "will cut"]);
}

#[test]
fn messages_to_a_silent_client_do_not_keep_it_alive() {
    let running = Running::open();
    let mut watcher = running.hello().subscribed("will");
    let mut silent = Hello { keep_alive_s: 1, ..running.hello().v5(&[]).will("will", "gone") }.connect();
    silent.send(&frame(0x82, &[&[0, 1, 0][..], &field("cmd"), &[0]].concat()));
    crate::support::eventually(|| {
        watcher.publish("cmd", "on");
        watcher.received().pop()
    });
    assert_eq!(silent.closed(), Some(0x8d));
}

#[test]
fn after_a_takeover_the_old_will_comes_first_and_the_new_one_is_armed() {
    let running = Running::open();
    let mut watcher = running.hello().subscribed("lwt");
    let mut old = running.hello().v5(&[]).id("plug").will("lwt", "old offline").connect();
    let mut new = running.hello().id("plug").will("lwt", "new offline").connect();
    new.publish("lwt", "online");
    assert_eq!(old.closed(), Some(0x8e));
    assert_eq!(watcher.received(), ["lwt old offline", "lwt online"]);
    drop(new);
    assert_eq!(watcher.message().text(), "lwt new offline");
}

#[test]
fn a_persistent_session_resends_the_unacknowledged_and_queues_what_came_meanwhile() {
    let running = Running::open();
    let (hello, mut sender) = (running.hello().persistent("keep"), running.hello().connect());
    let mut client = hello.subscribed("t");
    client.acknowledges = false;
    sender.publish("t", "unacknowledged");
    client.message();
    client.leave();
    let at_most_once = sender.encode(0, "t", &[], "not queued");
    sender.send(&at_most_once);
    sender.publish("t", "queued");
    let mut back = hello.connect();
    assert!(back.resumed);
    assert_eq!(back.message().flags, QOS1 | DUP);
    assert_eq!(back.received(), ["t queued"]);
    assert!(!running.hello().id("keep").connect().resumed);
    assert!(!hello.connect().resumed);
    assert_eq!(running.hello().persistent("").try_connect().err(), Some(2));
}

#[test]
fn sessions_and_messages_expire() {
    let running = Running::start("", "session_expiry_s = 1");
    let hello = running.hello().persistent("keep");
    hello.subscribed("t").leave();
    let mut sender = running.hello().v5(&[]).connect();
    sender.publish_with(RETAIN, "brief", &[0x02, 0, 0, 0, 1], "x");
    std::thread::sleep(Duration::from_millis(1100));
    assert!(!hello.connect().resumed);
    assert!(running.hello().subscribed("brief").received().is_empty());
}

#[test]
fn version_5_subscription_options_are_honoured() {
    let running = Running::open();
    let (mut client, mut other) = (running.hello().v5(&[]).connect(), running.hello().connect());
    other.retain("t", "old");
    let (no_local, retain_as_published, no_replay) = (4, 8, 32);
    client.subscribe("t", no_local | retain_as_published | no_replay);
    client.publish("t", "mine");
    other.retain("t", "theirs");
    let message = client.message();
    assert_eq!((message.text().as_str(), message.flags), ("t theirs", RETAIN));
}

#[test]
fn a_version_5_clients_own_limits_are_kept() {
    let running = Running::open();
    let (receive_two, packets_of_100) = ([0x21, 0, 2], [0x27, 0, 0, 0, 100]);
    let mut client = running.hello().v5(&[&receive_two[..], &packets_of_100].concat()).subscribed("t");
    client.acknowledges = false;
    let mut sender = running.hello().connect();
    for payload in ["x".repeat(100).as_str(), "1", "2", "3"] {
        sender.publish("t", payload);
    }
    assert_eq!(client.received(), ["t 1", "t 2"]);
    client.send(&frame(0x40, &[0, 3]));
    assert_eq!(client.received(), ["t 3"]);
}

#[test]
fn a_version_5_client_may_leave_1024_messages_unreleased() {
    let running = Running::open();
    let mut client = running.hello().v5(&[]).connect();
    let messages: Vec<_> = (0..1025).map(|_| client.encode(QOS2, "t", &[], "x")).collect();
    client.send(&[&messages[..1024], &messages[..1]].concat().concat());
    (0..1025).for_each(|_| drop(client.expect(0x50)));
    client.send(&messages[1024]);
    assert_eq!(client.closed(), Some(0x93));
}

#[test]
fn retained_messages_keep_their_properties_and_are_replayed_as_the_subscription_asks() {
    let running = Running::open();
    let mut client = running.hello().v5(&[]).connect();
    let unit = [&[0x26][..], &field("unit"), &field("W")].concat();
    client.publish_with(RETAIN, "t", &unit, "42");
    let (always, if_new) = (0, 16);
    client.subscribe("t", if_new);
    assert_eq!(client.message().properties, unit);
    client.subscribe("t", if_new);
    assert!(client.received().is_empty());
    client.subscribe("t", always);
    assert_eq!(client.received(), ["t 42"]);
}

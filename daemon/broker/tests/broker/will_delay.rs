//! MQTT 5's will delay.

use std::time::{Duration, Instant};

use crate::client::{Client, Hello};
use crate::support::Running;

const HOUR_S: u32 = 3600;

fn plug(hello: Hello, will_delay_s: u32, session_expiry_s: u32) -> Hello {
    let property = |id: u8, seconds: u32| [&[id][..], &seconds.to_be_bytes()].concat();
    let hello = hello.v5(&property(0x11, session_expiry_s)).persistent("plug").will("lwt", "offline");
    Hello { will_properties: property(0x18, will_delay_s), ..hello }
}

/// Returns once the broker has finished with the connection.
fn leave_with_will(mut client: Client) {
    client.send(&[0xe0, 1, 4]);
    client.closed();
}

#[test]
fn a_will_waits_for_its_delay_or_the_sessions_end() {
    let running = Running::open();
    let mut watcher = running.hello().subscribed("lwt");
    for (will_delay_s, session_expiry_s) in [(1, HOUR_S), (HOUR_S, 1)] {
        let (client, start) = (plug(running.hello(), will_delay_s, session_expiry_s).connect(), Instant::now());
        drop(client);
        assert_eq!(watcher.message().text(), "lwt offline");
        assert!(start.elapsed() >= Duration::from_secs(1));
    }
    leave_with_will(plug(running.hello(), HOUR_S, 0).connect());
    assert_eq!(watcher.received(), ["lwt offline"]);
}

#[test]
fn coming_back_cancels_the_will_and_starting_afresh_sends_it_first() {
    let running = Running::open();
    let (mut watcher, hello) = (running.hello().subscribed("lwt"), plug(running.hello(), HOUR_S, HOUR_S));
    leave_with_will(hello.connect());
    let _taken_over = hello.connect();
    leave_with_will(hello.connect());
    assert!(watcher.received().is_empty());
    Hello { clean: true, ..hello }.connect().publish("lwt", "online");
    assert_eq!(watcher.received(), ["lwt offline", "lwt online"]);
}

#[test]
fn a_waiting_will_is_not_lost_to_a_limit_or_a_shutdown() {
    let running = Running::start("", "max_offline_sessions = 1");
    let mut watcher = running.hello().subscribed("lwt");
    for id in ["pushed out", "waiting"] {
        leave_with_will(plug(running.hello(), HOUR_S, HOUR_S).id(id).will("lwt", id).connect());
    }
    assert_eq!(watcher.received(), ["lwt pushed out"]);
    running.runtime.block_on(running.broker.shutdown());
    assert_eq!(watcher.message().text(), "lwt waiting");
}

#[test]
fn a_delayed_will_keeps_to_the_logins_role() {
    let running = Running::start("plug = { password = 'pw', role = 'device' }", "");
    let mut watcher = running.own().subscribed("#");
    leave_with_will(plug(running.user("plug"), HOUR_S, HOUR_S).will("cmnd/heater/POWER", "ON").connect());
    running.user("plug").id("plug").connect().publish("lwt", "online");
    assert_eq!(watcher.received(), ["lwt online"]);
}

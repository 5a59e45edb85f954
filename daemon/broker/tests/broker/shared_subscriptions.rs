//! `$share/<name>/<filter>`.

use crate::client::{field, frame};
use crate::support::Running;

#[test]
fn members_take_turns_and_every_share_gets_every_message() {
    let running = Running::open();
    let mut sender = running.hello().connect();
    sender.retain("t", "not replayed");
    let hellos = [running.hello(), running.hello().v5(&[])];
    let [mut one, mut two] = hellos.map(|hello| hello.subscribed("$share/a/t"));
    let mut others = ["t", "$share/b/t", "$share/a/+"].map(|filter| running.hello().subscribed(filter));
    assert_eq!(others[0].received(), ["t not replayed"]);
    for payload in ["1", "2", "3"] {
        sender.publish("t", payload);
    }
    assert_eq!([one.received(), two.received()], [&["t 1", "t 3"][..], &["t 2"]]);
    assert!(others.iter_mut().all(|other| other.received() == ["t 1", "t 2", "t 3"]));
    two.unsubscribe("$share/a/t");
    one.subscribe("t", 1);
    one.received();
    sender.publish("t", "4");
    assert_eq!([one.received(), two.received()], [&["t 4", "t 4"][..], &[]]);
}

#[test]
fn a_member_that_is_away_gets_messages_only_when_all_are() {
    let running = Running::open();
    let (hello, mut sender) = (running.hello().persistent("away"), running.hello().connect());
    let mut away = hello.subscribed("$share/a/t");
    away.acknowledges = false;
    sender.publish("t", "unacknowledged");
    away.message();
    away.leave();
    let mut here = running.hello().subscribed("$share/a/t");
    sender.publish("t", "1");
    sender.publish("t", "2");
    assert_eq!(here.received(), ["t 1", "t 2"]);
    here.leave();
    sender.publish("t", "queued");
    assert_eq!(hello.connect().received(), ["t unacknowledged", "t queued"]);
}

#[test]
fn a_share_gives_a_login_nothing_that_its_role_does_not() {
    let running =
        Running::start("plug = { password = 'pw', role = 'device' }\nme = { password = 'pw', role = 'owner' }", "");
    let (mut plug, mut owner) =
        (running.user("plug").subscribed("$share/a/#"), running.user("me").subscribed("$share/a/#"));
    assert_eq!(plug.subscribe("$share/a/mahas/#", 1), 0x80);
    owner.publish("mahas/plan", "1");
    owner.publish("mahas/plan", "2");
    owner.publish("$SYS/x", "3");
    assert_eq!([plug.received(), owner.received()], [&[][..], &["mahas/plan 1", "mahas/plan 2"]]);
}

#[test]
fn no_local_on_a_share_is_a_protocol_error() {
    let running = Running::open();
    let mut client = running.hello().v5(&[]).connect();
    client.send(&frame(0x82, &[&[0, 1, 0][..], &field("$share/a/t"), &[4]].concat()));
    assert_eq!(client.closed(), Some(0x81));
}

use std::sync::{Arc, Mutex};

use mahas_protocol::via::{Failure, Reply, Route};
use mahas_tests::modbus::{Frame, Unit, exception, reply};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use super::*;
use crate::Desk;

const SILENT: u8 = 9;
const LATE: u8 = 8;
const OVERSIZED: u8 = 7;
const BEHIND_GATEWAY: u8 = 6;
const TERSE: u8 = 2;
const MISSING: u8 = 99;

/// Each frame as the number of its connection, its unit, its function and the low byte of its register.
type Frames = Arc<Mutex<Vec<[u8; 4]>>>;

/// Each register holds its own number.
async fn gateway(listener: TcpListener, frames: Frames) {
    let mut unit = Unit::with(&[(0, &Vec::from_iter(0..MISSING.into()))]);
    for connection in 0.. {
        let (mut stream, mut late, mut frame) = (listener.accept().await.unwrap().0, Vec::new(), Frame::default());
        while stream.read_exact(&mut frame).await.is_ok() {
            frames.lock().unwrap().push([connection, frame[6], frame[7], frame[9]]);
            late.extend(match frame[6] {
                SILENT => continue,
                OVERSIZED => reply(&frame, &[vec![3, 250], vec![0; 4000]].concat()),
                TERSE => reply(&frame, &[3, 2, 0, 0]),
                BEHIND_GATEWAY => exception(&frame, 0x0B),
                _ => unit.answer_frame(&frame),
            });
            if frame[6] != LATE {
                let _ = stream.write_all(&std::mem::take(&mut late)).await;
            }
        }
    }
}

async fn with_gateway(timeout_ms: u64, test: impl AsyncFnOnce(&mut Desk, Frames)) {
    let (listener, frames) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Frames::default());
    let address = listener.local_addr().unwrap().to_string();
    let (port, mut desk) = Port::open("bus", false);
    tokio::select! {
        () = gateway(listener, frames.clone()) => {}
        () = Settings { address, timeout_ms: Some(timeout_ms), pause_ms: 0 }.run(port) => {}
        () = test(&mut desk, frames) => {}
    }
}

fn reading(unit_id: u8, registers: &[u8], count: u16) -> Value {
    let read = |register| json!({ "unit_id": unit_id, "table": "holding", "register": register, "count": count });
    json!({ "read": registers.iter().map(read).collect::<Vec<_>>() })
}

fn writing(registers: &[(u8, bool)]) -> Value {
    let write = |&(register, optional): &(u8, bool)| json!({ "unit_id": 1, "function": "register", "register": register, "words": [5], "optional": optional });
    json!({ "write": registers.iter().map(write).collect::<Vec<_>>() })
}

async fn outcome(desk: &mut Desk) -> Result<Value, Failure> {
    loop {
        if let Ok(reply) = serde_json::from_slice::<Reply>(&desk.next().await.payload) {
            return reply.outcome;
        }
    }
}

async fn ask(desk: &mut Desk, body: Value) -> Result<Value, Failure> {
    desk.take(&Route::new("bus", "a").ask(&body));
    outcome(desk).await
}

async fn command(desk: &mut Desk, body: Value) -> Result<Value, Failure> {
    desk.take(&Route::new("bus", "a").command(&body));
    outcome(desk).await
}

#[test]
fn an_address_is_a_host_with_or_without_a_port() {
    let read = |address: &str| Settings { address: address.into(), timeout_ms: None, pause_ms: 0 }.host_and_port();
    for (address, host, port) in
        [("gx", "gx", 502), ("gx:1502", "gx", 1502), ("::1", "::1", 502), ("[::1]:7", "::1", 7)]
    {
        assert_eq!(read(address), Some((host.into(), port)));
    }
    assert_eq!(["", "tcp://gx:502", "gx:0", "gx:70000", "g x"].map(read), [const { None }; 5]);
}

#[tokio::test]
async fn units_share_one_connection_and_an_exception_spoils_only_its_own_read() {
    with_gateway(5000, async |desk, frames| {
        assert_eq!(ask(desk, reading(1, &[4, MISSING], 1)).await, Ok(json!([[4], "Illegal data address"])));
        assert_eq!(ask(desk, reading(TERSE, &[5], 2)).await, Ok(json!(["an answer of the wrong length"])));
        assert!(matches!(ask(desk, reading(BEHIND_GATEWAY, &[5], 1)).await, Err(Failure::Unreachable(_))));
        assert!(frames.lock().unwrap().iter().all(|[connection, ..]| *connection == 0));
    })
    .await;
}

#[tokio::test]
async fn writes_stop_at_the_first_refusal_that_matters() {
    with_gateway(5000, async |desk, frames| {
        let refused = command(desk, writing(&[(MISSING, true), (1, false), (MISSING, false), (2, false)])).await;
        assert_eq!(refused, Err(Failure::Refused("register 99: Illegal data address".into())));
        assert_eq!(*frames.lock().unwrap(), [[0, 1, 6, MISSING], [0, 1, 6, 1], [0, 1, 6, MISSING]]);
    })
    .await;
}

#[tokio::test]
async fn a_question_cannot_write_and_no_frame_is_too_long() {
    with_gateway(5000, async |desk, frames| {
        for body in [writing(&[(1, false)]), reading(1, &[0], 126), reading(1, &[0], 0), reading(1, &[0; 49], 1)] {
            assert!(matches!(ask(desk, body).await, Err(Failure::Refused(_))));
        }
        assert!(frames.lock().unwrap().is_empty());
        assert!(matches!(ask(desk, reading(OVERSIZED, &[0], 125)).await, Err(Failure::Unreachable(_))));
    })
    .await;
}

#[tokio::test]
async fn a_late_answer_is_not_taken_for_the_next() {
    with_gateway(500, async |desk, _| {
        assert!(ask(desk, reading(LATE, &[1], 1)).await.is_err());
        assert_eq!(ask(desk, reading(1, &[2], 1)).await, Ok(json!([[2]])));
    })
    .await;
}

#[tokio::test]
async fn a_silent_unit_gives_way_to_commands_and_is_then_asked_only_now_and_then() {
    with_gateway(500, async |desk, frames| {
        assert!(ask(desk, reading(SILENT, &[1], 1)).await.is_err());
        desk.take(&Route::new("bus", "a").ask(&reading(SILENT, &[2], 1)));
        while frames.lock().unwrap().len() < 2 {
            tokio::task::yield_now().await;
        }
        assert!(command(desk, writing(&[(3, false)])).await.is_err(), "the question ends first");
        assert_eq!(outcome(desk).await, Ok(Value::Null));
        assert!(ask(desk, reading(SILENT, &[4], 1)).await.is_err());
        assert_eq!(*frames.lock().unwrap(), [[0, SILENT, 3, 1], [0, SILENT, 3, 2], [0, 1, 6, 3]]);
    })
    .await;
}

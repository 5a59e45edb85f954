//! Traffic that must not delay shedding.

use std::io::Write;
use std::net::{Ipv4Addr, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use mahas_tests::Probe;

use crate::house::House;

/// Ten messages each time make 10,000 a second.
const PERIOD: Duration = Duration::from_millis(1);
const LARGE_BYTES: usize = 4_000_000;

#[derive(Clone, Copy)]
pub enum Flood {
    Foreign,
    Meter,
    Retained,
    Controls,
    Nonsense,
    Oversized,
    Unfinished,
}

impl Flood {
    pub const ALL: [Self; 7] =
        [Self::Foreign, Self::Meter, Self::Retained, Self::Controls, Self::Nonsense, Self::Oversized, Self::Unfinished];

    pub fn words(self) -> &'static str {
        match self {
            Self::Foreign => "10,000 foreign messages a second, to a subscriber",
            Self::Meter => "10,000 meter readings a second",
            Self::Retained => "10,000 retained messages a second",
            Self::Controls => "1,000 controls a second, to every agent",
            Self::Nonsense => "1,000 broken proposals a second",
            Self::Oversized => "Ten 4 MB messages a second, to every agent",
            Self::Unfinished => "100 connections with an unfinished 4 MB packet",
        }
    }

    pub fn during<T>(self, house: &House, measure: impl FnOnce() -> T) -> T {
        let access = &house.daemon.access;
        let (sender, listener) = (Probe::connect(access, &[]), Probe::connect(access, &["foreign/#"]));
        let stalled = if matches!(self, Self::Unfinished) { 100 } else { 0 };
        let _stalled: Vec<_> = (0..stalled).map(|_| stop_short(access.port)).collect();
        let (done, start) = (AtomicBool::new(false), Instant::now());
        std::thread::scope(|scope| {
            scope.spawn(|| {
                for tick in (0..).take_while(|_| !done.load(Ordering::Relaxed)) {
                    sleep((start + PERIOD * tick).saturating_duration_since(Instant::now()));
                    self.send(tick, house, &sender);
                    listener.forget();
                }
            });
            let _stop = SetOnDrop(&done);
            measure()
        })
    }

    fn send(self, tick: u32, house: &House, sender: &Probe) {
        let ten_topics = |prefix: &'static str| (0..10).map(move |n| format!("{prefix}/{}/{n}", tick % 10));
        match self {
            Self::Foreign => ten_topics("foreign").for_each(|topic| sender.publish(&topic, [b'x'; 200])),
            Self::Meter => (0..10).for_each(|_| house.report()),
            Self::Retained => ten_topics("chatty").for_each(|topic| sender.retain(&topic, format!("{tick:200}"))),
            Self::Controls => sender.publish("mahas/control/all", r#"{"type":"resume"}"#),
            Self::Nonsense => sender.publish("mahas/emergency/proposition/stranger", "{"),
            Self::Oversized if tick.is_multiple_of(100) => sender.publish("mahas/control/all", vec![b'x'; LARGE_BYTES]),
            Self::Oversized | Self::Unfinished => {}
        }
    }
}

/// Logs in, and sends all of a large PUBLISH but its last bytes, unless the broker hangs up first.
fn stop_short(port: u16) -> TcpStream {
    const CONNECT: &[u8] = b"\x10\x0c\0\x04MQTT\x04\x02\0\0\0\0";
    /// With a remaining length of [`LARGE_BYTES`], and the topic `t`.
    const PUBLISH: &[u8] = b"\x30\x80\x92\xf4\x01\0\x01t";
    let mut socket = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
    let _ = socket.write_all(&[CONNECT, PUBLISH, &vec![b'x'; LARGE_BYTES - 100]].concat());
    socket
}

struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

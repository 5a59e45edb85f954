//! A simulated Tasmota plug behind a network that delays and loses messages.

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use mahas_protocol::device::Flow;
use mahas_protocol::{Context, Instant, Message, Node, earliest};
use mahas_sim::tasmota::{Energy, Reply, Tasmota};

use crate::rig::*;

const TELE_PERIOD: Duration = Duration::from_secs(23);

struct Plug {
    firmware: Tasmota,
    /// For the test to see.
    on: Arc<AtomicBool>,
    report_at: Instant,
}

impl Plug {
    /// A real one confirms a switching on two topics.
    fn answer(&self, cx: &mut Context, reply: Reply) {
        let message = reply.on_mqtt("plug");
        if self.on.swap(self.firmware.on, Relaxed) != self.firmware.on {
            cx.send(message.clone());
        }
        cx.send(message);
    }
}

impl Node for Plug {
    fn name(&self) -> String {
        "plug".into()
    }

    fn subscriptions(&self) -> Vec<String> {
        vec!["cmnd/plug/+".into()]
    }

    fn on_connect(&mut self, _cx: &mut Context) {}

    fn on_message(&mut self, cx: &mut Context, message: &Message) {
        let (command, argument) = (&message.topic["cmnd/plug/".len()..], str::from_utf8(&message.payload).unwrap());
        // It does not meter, so that only its answers tell of the relay.
        let reply = match command {
            "STATUS" => Reply { name: "STATUS10", body: "{}".into() },
            _ => self.firmware.obey(cx.now.steady, command, argument, Energy::default()),
        };
        self.answer(cx, reply);
    }

    fn next_deadline(&self) -> Option<Instant> {
        earliest([self.firmware.next_timer(), Some(self.report_at)])
    }

    fn on_deadline(&mut self, cx: &mut Context) {
        if let Some(reply) = self.firmware.run_timers(cx.now.steady) {
            self.answer(cx, reply);
        }
        if self.report_at <= cx.now.steady {
            self.report_at = cx.now.steady + TELE_PERIOD;
            self.answer(cx, self.firmware.state());
        }
    }
}

/// Keeps the order each way, delays by up to five seconds, and loses the given share.
fn network(seed: u64, loss: Rc<Cell<f64>>) -> mahas_protocol::Network {
    let (mut rng, mut last_arrival) = (fastrand::Rng::with_seed(seed), HashMap::new());
    Box::new(move |now, sender, receiver, _| {
        if sender.is_none() {
            return Some(Duration::ZERO);
        }
        let delay = Duration::from_millis(if rng.bool() { 20 } else { rng.u64(..5000) });
        let arrival = last_arrival.entry(receiver).or_insert(now);
        *arrival = (now + delay).max(*arrival);
        (rng.f64() >= loss.get()).then(|| *arrival - now)
    })
}

fn try_house(seed: u64) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let (falls_on, has_timed_power) = (rng.bool(), rng.u8(..3) > 0);
    let (on, loss) = (Arc::new(AtomicBool::new(rng.bool())), Rc::new(Cell::new(0.3)));
    let text = format!("{TASMOTA}\nfallback = \"{}\"", if falls_on { "on" } else { "off" });
    let mut rig = Rig::of(driver(&text, equipment(2000, Flow::Load)));
    rig.bus.tap(|_| false);
    rig.bus.set_link(Some(network(seed, loss.clone())));
    let mut plug = Plug { firmware: Tasmota::default(), on: on.clone(), report_at: Instant::START };
    (plug.firmware.on, plug.firmware.is_old) = (on.load(Relaxed), !has_timed_power);
    rig.bus.start([Box::new(plug) as Box<dyn Node>]);

    for serial in 0..40 {
        loss.set(rng.choice([0.0, 0.2, 0.2, 0.5, 1.0]).unwrap());
        rig.grant(if rng.bool() { 2000 } else { 0 }, serial);
        let until =
            rig.bus.now().steady + Duration::from_millis(rng.choice([10, 700, 3000, 9000, 40_000, 700_000]).unwrap());
        while rig.bus.step(until) {
            assert!(!on.load(Relaxed) || rig.range().1 == 2000, "seed {seed}: on but not counted, at set {serial}");
        }
    }
    assert_eq!(rig.state().button, None, "seed {seed}: nobody pressed anything");

    loss.set(0.0);
    rig.grant(if falls_on { 0 } else { 2000 }, 99).wait(150);
    let watts = if falls_on { 0 } else { 2000 };
    assert_eq!((on.load(Relaxed), rig.range()), (!falls_on, (watts, watts)), "seed {seed}: it did not recover");
    rig.wait(200);
    rig.bus.kill(rig.bus.find("driver/load").unwrap());
    rig.wait(620);
    assert_eq!(on.load(Relaxed), falls_on && has_timed_power, "seed {seed}: it did not fall back");
}

#[test]
fn under_loss_and_delay_a_plug_never_draws_more_than_the_published_bound() {
    let houses = std::env::var("HOUSES").map_or(80, |count| count.parse().unwrap());
    (0..houses).for_each(try_house);
}

//! Nodes that panic, hang or flood, inside a gateway that runs in the test's own process.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use mahas::{Blueprint, Clock, Config, Gateway, Health, Options};
use mahas_protocol::{Context, Instant, JobResult, Memory, Message, Node, Now};
use mahas_tests::{Daemon, Plugs, Probe, heated_rooms, wait_until};
use tokio::sync::{oneshot, watch};

/// Does what it is told on `orders`, and counts its lives on `lives`.
struct Puppet {
    name: &'static str,
    lives: u32,
    held: Arc<AtomicBool>,
    deadline: Option<Instant>,
    floods: bool,
}

impl Node for Puppet {
    fn name(&self) -> String {
        self.name.into()
    }

    fn subscriptions(&self) -> Vec<String> {
        vec!["orders".into()]
    }

    fn will(&self) -> Option<Message> {
        Some(Message::new("will", "gone"))
    }

    fn recall(&mut self, _: Now, memory: &Memory) {
        self.lives = memory.get("lives").unwrap_or(0) + 1;
    }

    fn on_connect(&mut self, cx: &mut Context) {
        cx.save("lives", &self.lives);
        cx.send(Message::new("lives", self.lives.to_string()).retained());
    }

    fn on_message(&mut self, cx: &mut Context, message: &Message) {
        let held = self.held.clone();
        let hang = move || wait_until("the test to let go", || !held.load(Ordering::SeqCst));
        match &message.payload[..] {
            b"panic" => panic!("as ordered"),
            b"hang" => hang(),
            b"slow job" => cx.spawn(hang),
            b"bad job" => cx.spawn::<()>(|| panic!("as ordered")),
            b"burst" => (0..5000).for_each(|n| cx.send(Message::new("burst", n.to_string()))),
            b"chatter" => (0..25_000).for_each(|_| cx.send(Message::new("mahas/chatter", ""))),
            b"flood" => (self.deadline, self.floods) = (Some(Instant::START), true),
            b"in an hour" => self.deadline = Some(cx.now.steady + Duration::from_secs(3600)),
            _ => {}
        }
        cx.send(Message::new("done", message.payload.clone()));
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.deadline
    }

    fn on_deadline(&mut self, cx: &mut Context) {
        if self.floods {
            (0..100).for_each(|_| cx.send(Message::new("mahas/emergency/demand/puppet", r#"{"type":"help"}"#)));
        } else {
            self.deadline = None;
            cx.send(Message::new("time", cx.now.wall.to_string()));
        }
    }

    fn on_job(&mut self, cx: &mut Context, result: JobResult) {
        cx.send(Message::new("job", result.err().unwrap_or("fine".into())));
    }
}

/// A gateway with two heated rooms and a puppet.
struct Theatre {
    daemon: Daemon,
    probe: Probe,
    health: watch::Receiver<Health>,
    /// A hang lasts while this is set.
    held: Arc<AtomicBool>,
    running: Option<(oneshot::Sender<()>, std::thread::JoinHandle<()>)>,
}

impl Theatre {
    fn open(name: &'static str, clock: Clock) -> Self {
        let (daemon, held) = (Daemon::new(&heated_rooms(2500, &["attic", "hall"])), Arc::new(AtomicBool::new(true)));
        let (config, flag) = (Config::load(&daemon.config()).unwrap(), held.clone());
        let puppet = Blueprint::new(move || {
            Box::new(Puppet { name, lives: 0, held: flag.clone(), deadline: None, floods: false })
        });
        let options =
            Options { clock, extra_nodes: vec![puppet], hang_after: Duration::from_secs(3), ..Options::default() };
        let ((started, health), (stop, stopped)) = (mpsc::channel(), oneshot::channel());
        let thread = std::thread::spawn(move || {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
                let gateway = Gateway::start(config, options).await.unwrap();
                assert!(gateway.ready().await);
                started.send(gateway.health()).unwrap();
                let _ = stopped.await;
                gateway.stop().await.unwrap();
            });
        });
        let health = health.recv().unwrap();
        let probe = Probe::connect(&daemon.access, &["+", "mahas/agent/gateway/status"]);
        Self { daemon, probe, health, held, running: Some((stop, thread)) }
    }

    fn order(&self, what: &str) {
        self.probe.publish("orders", what);
    }

    fn assert_sheds(&self) {
        let plugs = Plugs::start(&self.daemon.access, &["attic", "hall"]);
        plugs.wait_until_on(&["attic", "hall"]);
        plugs.set_base_w(1000);
        plugs.wait_until_on(&["attic"]);
    }
}

impl Drop for Theatre {
    fn drop(&mut self) {
        self.held.store(false, Ordering::SeqCst);
        let (stop, thread) = self.running.take().unwrap();
        drop(stop);
        assert!(thread.join().is_ok() || std::thread::panicking());
    }
}

#[test]
fn a_node_that_panics_leaves_its_will_and_is_rebuilt_from_its_memory() {
    let theatre = Theatre::open("puppet", Clock::real());
    for lives in ["2", "3"] {
        theatre.order("panic");
        theatre.probe.wait("lives", |heard| heard.payload == lives);
    }
    assert_eq!(theatre.probe.heard("will").len(), 2);
    theatre.probe.wait("mahas/agent/gateway/status", |status| status.payload.contains("puppet panicked"));
    theatre.assert_sheds();
}

#[test]
fn the_alarm_about_a_crash_clears_once_the_node_has_recovered() {
    let theatre = Theatre::open("puppet", Clock::real());
    theatre.order("panic");
    theatre.probe.wait("mahas/agent/gateway/status", |status| status.payload.contains("node_failed"));
    theatre.probe.wait_latest("mahas/agent/gateway/status", |status| !status.payload.contains("node_failed"));
}

#[test]
fn a_node_that_hangs_holds_up_no_other_and_is_silent_if_it_wakes_after_being_replaced() {
    let theatre = Theatre::open("puppet", Clock::real());
    theatre.order("hang");
    theatre.assert_sheds();
    theatre.probe.wait("lives", |heard| heard.payload == "2");
    assert!(theatre.health.borrow().is_alive);
    theatre.held.store(false, Ordering::SeqCst);
    theatre.order("nothing");
    assert_eq!(theatre.probe.wait("done", |_| true).payload, "nothing");
}

#[test]
fn a_resource_agent_that_hangs_stops_the_watchdog_feed() {
    let theatre = Theatre::open("agent/grid", Clock::real());
    theatre.order("hang");
    wait_until("the feed to stop although requests keep coming", || {
        request(&theatre.probe);
        !theatre.health.borrow().is_alive
    });
}

#[test]
fn the_watchdog_feed_follows_the_resource_agents_requests() {
    let theatre = Theatre::open("agent/grid", Clock::real());
    assert!(theatre.health.borrow().is_alive);
    wait_until("the feed to stop", || !theatre.health.borrow().is_alive);
    wait_until("the feed to resume", || {
        request(&theatre.probe);
        theatre.health.borrow().is_alive
    });
}

fn request(probe: &Probe) {
    let request = r#"{"type":"request","negotiation":1,"round":1,"period_s":1,"satisfaction":100}"#;
    probe.publish("mahas/emergency/demand/grid", request);
}

#[test]
fn a_node_that_floods_the_resource_agent_does_not_prevent_shedding() {
    let theatre = Theatre::open("puppet", Clock::real());
    theatre.order("flood");
    theatre.assert_sheds();
}

#[test]
fn a_node_that_has_used_up_its_messages_still_reaches_its_devices() {
    let theatre = Theatre::open("puppet", Clock::real());
    theatre.order("chatter");
    assert_eq!(theatre.probe.wait("done", |_| true).payload, "chatter");
}

#[test]
fn a_burst_arrives_whole_and_in_order() {
    let theatre = Theatre::open("puppet", Clock::real());
    theatre.order("burst");
    theatre.probe.wait("done", |_| true);
    let heard = theatre.probe.heard("burst").into_iter().map(|heard| heard.payload.parse::<u32>().unwrap());
    assert!(heard.eq(0..5000));
}

#[test]
fn a_slow_job_delays_neither_its_node_nor_the_next_job_and_a_panicking_one_is_an_error() {
    let theatre = Theatre::open("puppet", Clock::real());
    theatre.order("slow job");
    theatre.order("bad job");
    assert_eq!(theatre.probe.wait("job", |_| true).payload, "as ordered");
    theatre.held.store(false, Ordering::SeqCst);
    theatre.probe.wait("job", |heard| heard.payload == "fine");
    assert_eq!(theatre.probe.heard("will").len(), 0);
}

#[test]
fn a_fast_clock_reaches_deadlines_early_and_shows_its_own_date() {
    let theatre = Theatre::open("agent/grid", Clock::fast("2030-06-01T00:00:00Z".parse().unwrap(), 3600.0));
    theatre.order("in an hour");
    let time = theatre.probe.wait("time", |_| true).payload;
    assert!(time.starts_with("2030-06-0") && time.as_str() >= "2030-06-01T01", "{time}");
}

use std::sync::Mutex;
use std::thread::ThreadId;

use mahas_protocol::{Context, Memory, Message, Node, Now};

use super::*;
use crate::Clock;

/// The thread of each life of each node.
type Lives = Arc<Mutex<BTreeMap<&'static str, Vec<ThreadId>>>>;

/// It does `mishap` once the others have started, in its first life.
struct Faulty {
    name: &'static str,
    lives: Lives,
    mishap: Option<fn()>,
}

impl Node for Faulty {
    fn name(&self) -> String {
        self.name.into()
    }

    fn subscriptions(&self) -> Vec<String> {
        Vec::new()
    }

    fn recall(&mut self, _: Now, _: &Memory) {
        let mut lives = self.lives.lock().unwrap();
        let own = lives.entry(self.name).or_default();
        own.push(std::thread::current().id());
        self.mishap.take_if(|_| own.len() > 1);
    }

    fn on_connect(&mut self, _: &mut Context) {}

    fn on_message(&mut self, _: &mut Context, _: &Message) {}

    fn next_deadline(&self) -> Option<mahas_protocol::Instant> {
        self.mishap.map(|_| mahas_protocol::Instant::START)
    }

    fn on_deadline(&mut self, _: &mut Context) {
        self.mishap.filter(|_| self.lives.lock().unwrap().len() == 2).into_iter().for_each(|mishap| mishap());
    }
}

/// With a broker that never answers.
fn nodes(hang_after: Duration) -> (std::net::TcpListener, RunningNodes) {
    let broker = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let setup = Setup::new(broker.local_addr().unwrap().into(), Clock::real());
    (broker, RunningNodes::new(setup, BTreeMap::new(), String::new(), hang_after))
}

fn faulty_and_sound(lives: &Lives, mishap: fn()) -> [Blueprint; 2] {
    [("faulty", Some(mishap)), ("sound", None)].map(|(name, mishap)| {
        let lives = lives.clone();
        Blueprint::new(move || Box::new(Faulty { name, lives: lives.clone(), mishap })).on(Lane::Equipment(0))
    })
}

async fn wait_until(mut holds: impl FnMut() -> bool) {
    let give_up = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < give_up, "it never came to that");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// Runs a faulty and a sound node on one lane until they have had so many lives, and gives their threads.
async fn threads(mishap: fn(), hang_after: Duration, wanted: [usize; 2]) -> [Vec<ThreadId>; 2] {
    let ((_broker, mut running), lives) = (nodes(hang_after), Lives::default());
    running.align_with(faulty_and_sound(&lives, mishap).into()).await;
    let threads = || ["faulty", "sound"].map(|name| lives.lock().unwrap().get(name).cloned().unwrap_or_default());
    wait_until(|| {
        running.tend(Instant::now());
        assert!(running.failures(Instant::now()).all(|(name, _)| name == "faulty"));
        threads().each_ref().map(Vec::len) == wanted
    })
    .await;
    threads()
}

#[tokio::test]
async fn a_panic_restarts_one_node_and_leaves_the_others_on_its_thread_running() {
    let [faulty, sound] = threads(|| panic!("as ordered"), Duration::MAX, [2, 1]).await;
    assert_eq!(faulty, [sound[0]; 2]);
}

#[tokio::test]
async fn after_a_hang_the_others_get_a_new_thread_and_the_culprit_one_to_itself() {
    let [faulty, sound] =
        threads(|| std::thread::sleep(Duration::from_secs(600)), Duration::from_secs(1), [2, 2]).await;
    assert!(faulty[0] == sound[0] && sound[1] != sound[0] && ![sound[0], sound[1]].contains(&faulty[1]));
}

#[tokio::test]
async fn a_node_that_hangs_while_it_is_removed_does_not_keep_its_thread_from_the_others() {
    let (_broker, mut running) = nodes(Duration::from_secs(1));
    let lives = Lives::default();
    let both = faulty_and_sound(&lives, || std::thread::sleep(Duration::from_secs(600)));
    running.align_with(both.to_vec()).await;
    wait_until(|| running.handle("faulty").unwrap().busy_for() >= Duration::from_secs(1)).await;
    running.align_with(both[1..].to_vec()).await;
    running.tend(Instant::now());
    wait_until(|| lives.lock().unwrap()["sound"].len() == 2).await;
}

/// How each node has ended, in order.
type Ends = Arc<Mutex<Vec<(&'static str, Ending)>>>;

struct Witness(&'static str, Ends);

impl Node for Witness {
    fn name(&self) -> String {
        self.0.into()
    }

    fn subscriptions(&self) -> Vec<String> {
        Vec::new()
    }

    fn on_connect(&mut self, _: &mut Context) {}

    fn on_message(&mut self, _: &mut Context, _: &Message) {}

    fn next_deadline(&self) -> Option<mahas_protocol::Instant> {
        None
    }

    fn on_deadline(&mut self, _: &mut Context) {}

    fn on_stop(&mut self, _: &mut Context) {
        self.1.lock().unwrap().push((self.0, Ending::Stop));
    }

    fn on_handover(&mut self, _: &mut Context) {
        self.1.lock().unwrap().push((self.0, Ending::Handover));
    }
}

fn witness(name: &'static str, stage: Stage, version: u8, ends: &Ends) -> Blueprint {
    let ends = ends.clone();
    Blueprint::of(stage, version, move |_| Box::new(Witness(name, ends.clone())))
}

#[tokio::test]
async fn the_resource_agent_is_the_last_to_be_replaced_and_the_first_to_be_stopped() {
    let ((_broker, mut running), ends) = (nodes(Duration::MAX), Ends::default());
    let kept = [("grid", Stage::Resource), ("transport", Stage::Transport), ("planner", Stage::Coordinator)];
    let kept = |version| kept.map(|(name, stage)| witness(name, stage, version, &ends)).to_vec();
    running.align_with([kept(1), vec![witness("removed", Stage::DriverHandingBack, 1, &ends)]].concat()).await;
    running.align_with(kept(2)).await;
    running.align_with(Vec::new()).await;
    let order: Vec<_> = ends.lock().unwrap().iter().map(|(name, _)| *name).collect();
    assert_eq!(order, ["removed", "planner", "transport", "grid", "grid", "planner", "transport"]);
}

#[tokio::test]
async fn a_driver_that_waits_to_be_rebuilt_is_started_for_its_fallback() {
    let ((_broker, mut running), ends) = (nodes(Duration::MAX), Ends::default());
    let mut driver = witness("driver", Stage::DriverFallingOff, 1, &ends);
    driver.actuators.push("plug".into());
    running.align_with(vec![driver]).await;
    running.members.get_mut("driver").unwrap().fail(Mishap::Panicked, Instant::now());
    running.align_with(Vec::new()).await;
    assert_eq!(*ends.lock().unwrap(), [("driver", Ending::Stop)]);
}

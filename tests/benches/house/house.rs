//! A running house, and what can be timed in it.

use std::collections::BTreeSet;
use std::fs;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread::sleep;
use std::time::{Duration, Instant};

use mahas_tests::{Daemon, Heard, PATIENCE, Probe, Process};

const HEATER_W: usize = 1000;
/// The resource agent negotiates at most twice a second in the long run.
const BETWEEN_NEGOTIATIONS: Duration = Duration::from_millis(550);
const BETWEEN_SAMPLES: Duration = Duration::from_millis(200);

/// What the clients' threads have seen, for the measuring one to wait on.
#[derive(Default)]
struct Watched<T>(Mutex<T>, Condvar);

impl<T> Watched<T> {
    fn get(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap()
    }

    fn change<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        let result = change(&mut self.get());
        self.1.notify_all();
        result
    }

    fn within(&self, time: Duration, holds: impl Fn(&T) -> bool) -> bool {
        !self.1.wait_timeout_while(self.get(), time, |value| !holds(value)).unwrap().1.timed_out()
    }
}

#[derive(Default)]
struct Relays {
    on: BTreeSet<String>,
    base_w: usize,
    first_off: Option<Instant>,
    echoed: Option<Instant>,
}

impl Relays {
    fn reading(&self) -> String {
        (self.base_w + HEATER_W * self.on.len()).to_string()
    }

    fn obey(&mut self, heard: &Heard) -> Vec<(String, String)> {
        let room = heard.topic.trim_start_matches("command/");
        let moved = if heard.payload == "ON" { self.on.insert(room.into()) } else { self.on.remove(room) };
        if moved && heard.payload != "ON" {
            self.first_off.get_or_insert_with(Instant::now);
        }
        let reading = moved.then(|| ("meter/power".into(), self.reading()));
        [(format!("{room}/relay"), heard.payload.clone())].into_iter().chain(reading).collect()
    }
}

/// An overload, and a round trip through the broker just before it.
pub struct Shedding {
    pub took: Duration,
    pub round_trip: Duration,
    began: Instant,
}

pub struct House {
    rooms: usize,
    relays: Arc<Watched<Relays>>,
    plugs: Probe,
    /// The answering end of a round trip.
    _echo: Probe,
    /// From the daemon's start until every heater was on.
    pub settled_in: Duration,
    pub process: Process,
    pub daemon: Daemon,
}

impl House {
    /// With every heater on, just under the limit.
    pub fn start(rooms: usize, negotiation: &str) -> Self {
        let room = |n| {
            format!(
                "[agents.room{n}]\nkind = 'room'\npower_w = {HEATER_W}\ncomfort = [10, 20, 22, 24]\n\
                 min_on_s = 0\nmin_off_s = 0\ncycle_s = 0\n\
                 switch = {{ dialect = 'generic', topic = 'room{n}/relay', command_topic = 'command/room{n}' }}\n\
                 sensor = {{ dialect = 'generic', topic = 'room{n}/temperature', unit = 'C' }}\n"
            )
        };
        let daemon = Daemon::new(&format!(
            "[negotiation]\n{negotiation}\n[grid]\nlimit_w = {}\n\
             meter = {{ dialect = 'generic', topic = 'meter/power', unit = 'W' }}\n{}",
            rooms * HEATER_W + HEATER_W / 2,
            (0..rooms).map(room).collect::<String>()
        ));
        let start = Instant::now();
        let (process, relays) = (daemon.start(), Arc::new(Watched::<Relays>::default()));
        let obeying = relays.clone();
        let plugs = Probe::answering(&daemon.access, &["command/+", "echo/answer"], move |heard| {
            if heard.topic == "echo/answer" {
                obeying.change(|relays| relays.echoed = Some(Instant::now()));
            }
            if heard.topic.starts_with("command/") { obeying.change(|relays| relays.obey(heard)) } else { Vec::new() }
        });
        for n in 0..rooms {
            plugs.publish(&format!("room{n}/relay"), "OFF");
            plugs.publish(&format!("room{n}/temperature"), (12.0 + n as f64 / rooms as f64).to_string());
        }
        let echo = Probe::answering(&daemon.access, &["echo/request"], |_| vec![("echo/answer".into(), "x".into())]);
        let house = Self { rooms, relays, plugs, _echo: echo, settled_in: Duration::ZERO, process, daemon };
        house.heat_all();
        Self { settled_in: start.elapsed(), ..house }
    }

    pub fn report(&self) {
        let reading = self.relays.get().reading();
        self.plugs.publish("meter/power", reading);
    }

    fn ask_for_negotiation(&self) {
        self.plugs.publish("mahas/emergency/demand/room0", r#"{"type":"help"}"#);
    }

    fn heat_all(&self) {
        self.relays.get().base_w = 0;
        let start = Instant::now();
        while self.relays.get().on.len() < self.rooms {
            assert!(start.elapsed() < 3 * PATIENCE, "only {} heaters came on", self.relays.get().on.len());
            self.report();
            self.ask_for_negotiation();
            self.relays.within(BETWEEN_NEGOTIATIONS, |relays| relays.on.len() == self.rooms);
        }
    }

    /// The share of a core used with a meter reading every two seconds, in percent.
    pub fn idle(&mut self, time: Duration) -> f64 {
        sleep(Duration::from_secs(5));
        let (start, before) = (Instant::now(), self.cpu_s());
        while start.elapsed() < time {
            self.report();
            sleep(Duration::from_secs(2));
        }
        100.0 * (self.cpu_s() - before) / start.elapsed().as_secs_f64()
    }

    pub fn threads(&self) -> usize {
        fs::read_dir(format!("/proc/{}/task", self.process.id())).unwrap().count()
    }

    fn cpu_s(&self) -> f64 {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.process.id())).unwrap();
        // User and system time, in hundredths of a second.
        stat.rsplit(')').next().unwrap().split(' ').skip(12).take(2).map(|n| n.parse::<f64>().unwrap() / 100.0).sum()
    }

    /// When each message on `filter` came.
    fn arrivals(&self, filter: &str) -> (Probe, Arc<Watched<Vec<Instant>>>) {
        let times = Arc::new(Watched::<Vec<Instant>>::default());
        let noting = times.clone();
        let probe = Probe::answering(&self.daemon.access, &[filter], move |heard| {
            if !heard.retained {
                noting.change(|times| times.push(Instant::now()));
            }
            Vec::new()
        });
        (probe, times)
    }

    /// From `help` until every agent has its decision.
    pub fn negotiations(&self, samples: usize) -> Vec<Duration> {
        let (probe, decisions) = self.arrivals("mahas/emergency/decision/+");
        let one = |_| {
            self.report();
            sleep(BETWEEN_NEGOTIATIONS);
            probe.forget();
            decisions.get().clear();
            let start = Instant::now();
            self.ask_for_negotiation();
            assert!(decisions.within(PATIENCE, |times| times.len() >= self.rooms), "a negotiation did not end");
            decisions.get()[self.rooms - 1] - start
        };
        (0..samples).map(one).collect()
    }

    /// A request to another client and its answer, once `ready` returns.
    fn round_trip(&self, ready: impl Fn()) -> Duration {
        self.relays.get().echoed = None;
        sleep(BETWEEN_SAMPLES);
        ready();
        let start = Instant::now();
        self.plugs.publish("echo/request", "x");
        assert!(self.relays.within(PATIENCE, |relays| relays.echoed.is_some()), "no answer came");
        self.relays.get().echoed.unwrap() - start
    }

    /// Once `ready` returns, the rest of the house draws one heater's worth too much. `None` if a heater went off by
    /// itself first.
    fn overload(&self, ready: impl Fn()) -> Option<Shedding> {
        if self.relays.get().on.len() < 2 {
            self.heat_all();
        }
        let round_trip = self.round_trip(&ready);
        self.relays.get().first_off = None;
        sleep(BETWEEN_SAMPLES);
        ready();
        let disturbed = self.relays.change(|relays| {
            relays.base_w = (self.rooms + 1 - relays.on.len()) * HEATER_W;
            relays.first_off.take().is_some()
        });
        let start = Instant::now();
        self.report();
        assert!(self.relays.within(PATIENCE, |relays| relays.first_off.is_some()), "nothing was shed");
        self.plugs.forget();
        self.relays.get().first_off.filter(|_| !disturbed).map(|off| Shedding {
            took: off - start,
            round_trip,
            began: start,
        })
    }

    pub fn overloads(&self, samples: usize) -> Vec<Shedding> {
        (0..2 * samples).filter_map(|_| self.overload(|| {})).take(samples).collect()
    }

    /// Only those count that began between the planner's last proposal and its plan.
    pub fn overloads_while_solving(&self, samples: usize) -> Vec<Shedding> {
        let (proposal_probe, proposals) = self.arrivals("mahas/anticipation/proposition/+");
        let (_request_probe, requests) = self.arrivals("mahas/anticipation/demand/grid");
        let (plan_probe, plans) = self.arrivals("mahas/plan");
        let solving = || {
            self.report();
            requests.get().clear();
            assert!(requests.within(PATIENCE, |times| !times.is_empty()), "no plan was begun");
            let begun = requests.get()[0];
            plans.get().clear();
            proposals.within(PATIENCE, |times| times.iter().filter(|&&time| time >= begun).count() >= self.rooms);
            proposals.get().clear();
        };
        let one = |_| {
            let shedding = self.overload(solving)?;
            [&proposal_probe, &plan_probe].into_iter().for_each(Probe::forget);
            plans.get().first().is_none_or(|&plan| plan > shedding.began).then_some(shedding)
        };
        (0..2 * samples).filter_map(one).take(samples).collect()
    }
}

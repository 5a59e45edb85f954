//! A house for tests: loads with simple physics, their devices and a mains meter, around the gateway's real nodes.
//!
//! Describe it with a [`Setup`], [`run`](House::run) it, meddle with it, and ask what happened.

mod gateway;
mod load;
mod network;
mod outsiders;
mod physics;
mod setup;

use std::cell::{RefCell, RefMut};
use std::collections::{BTreeMap, VecDeque};
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use jiff::{Timestamp, Zoned};
use mahas::Config;
use mahas_protocol::{Bus, Instant, Message, earliest};
use mahas_sim::tasmota::Tasmota;
use serde_json::{Value, json};

pub use self::load::Load;
pub use self::network::Network;
pub use self::outsiders::options;
pub use self::physics::{Physics, Room, Surroundings, Tank};
pub use self::setup::{METER, Mains, PLUG, SENSOR, Setup, setpoint};

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

pub fn minutes(count: u64) -> Duration {
    seconds(60 * count)
}

pub fn hours(count: u64) -> Duration {
    minutes(60 * count)
}

/// The import from a time until the next sample.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub at: Timestamp,
    pub import_w: f64,
    pub phase_w: [f64; 3],
}

pub struct House {
    pub bus: Bus,
    pub config: Config,
    /// What the house draws on each phase beside its agents.
    pub base_w: [f64; 3],
    pub meter_silent: bool,
    /// A reading shows the house as it was this long ago.
    pub meter_lag: Duration,
    /// One for each change of the import.
    pub trace: Vec<Sample>,
    /// Imports less exports, at the prices of the setup.
    pub bill: f64,
    setup: Setup,
    around: Surroundings,
    network: Rc<RefCell<Network>>,
    /// Commands on their way, by arrival, each with the id of its load.
    commands: VecDeque<(Instant, String, Message)>,
    log: Vec<(Timestamp, Message)>,
    advanced: Instant,
    next_tick: Instant,
    next_sensing: Instant,
    next_forecast: Instant,
}

impl House {
    fn start(setup: Setup) -> Self {
        let text = setup.text();
        let config = Config::parse(&text, Path::new("/")).unwrap_or_else(|error| panic!("{error}\n{text}"));
        let (mut bus, network) = (Bus::new(setup.start.timestamp()), Rc::new(RefCell::new(Network::perfect())));
        let shared = network.clone();
        bus.set_link(Some(Box::new(move |now, _, to, message| shared.borrow_mut().carry_to_node(now, to, message))));
        bus.tap(|_| true);
        let mut house = Self {
            bus,
            config,
            base_w: setup.base_w,
            meter_silent: false,
            meter_lag: Duration::ZERO,
            trace: Vec::new(),
            bill: 0.0,
            around: surroundings(&setup, setup.start.clone()),
            setup,
            network,
            commands: VecDeque::new(),
            log: Vec::new(),
            advanced: Instant::START,
            next_tick: Instant::START,
            next_sensing: Instant::START,
            next_forecast: Instant::START,
        };
        house.revive_all();
        house
    }

    /// The true time, whatever the gateway's wall clock says.
    pub fn now(&self) -> Zoned {
        &self.setup.start + (self.steady() - Instant::START)
    }

    fn steady(&self) -> Instant {
        self.bus.now().steady
    }

    pub fn load(&mut self, id: &str) -> &mut Load {
        self.setup.loads.get_mut(id).unwrap_or_else(|| panic!("there is no load {id}"))
    }

    pub fn loads(&self) -> &BTreeMap<String, Load> {
        &self.setup.loads
    }

    pub fn plug(&mut self, id: &str) -> &mut Tasmota {
        self.load(id).plug.as_mut().expect("the load has no plug")
    }

    pub fn room(&mut self, id: &str) -> &mut Room {
        self.load(id).physics()
    }

    pub fn coldest_c(&mut self, rooms: &[&str]) -> f64 {
        rooms.iter().map(|id| self.room(id).air_c).fold(f64::INFINITY, f64::min)
    }

    /// The ids of the loads that are on.
    pub fn running(&self) -> Vec<&str> {
        self.loads().iter().filter(|(_, load)| load.is_on()).map(|(id, _)| id.as_str()).collect()
    }

    pub fn import_w(&self) -> f64 {
        self.trace.last().map_or(0.0, |sample| sample.import_w)
    }

    /// The highest import since the start or [`forget`](Self::forget), however brief.
    pub fn peak_w(&self) -> f64 {
        self.trace.iter().map(|sample| sample.import_w).fold(0.0, f64::max)
    }

    /// The mean import over a span that has passed.
    pub fn mean_w(&self, from: Timestamp, to: Timestamp) -> f64 {
        let ends = self.trace.iter().skip(1).map(|sample| sample.at).chain([to]);
        let joules = |(sample, end): (&Sample, Timestamp)| {
            sample.import_w * end.min(to).duration_since(sample.at.max(from)).as_secs_f64().max(0.0)
        };
        self.trace.iter().zip(ends).map(joules).sum::<f64>() / to.duration_since(from).as_secs_f64()
    }

    /// Drops the record of messages and of the import so far.
    pub fn forget(&mut self) {
        self.log.clear();
        self.trace.drain(..self.trace.len().saturating_sub(1));
    }

    pub fn network(&self) -> RefMut<'_, Network> {
        self.network.borrow_mut()
    }

    /// Someone presses the button on a plug.
    pub fn press(&mut self, id: &str) {
        self.plug(id).on ^= true;
        let state = self.plug(id).state().on_mqtt(id);
        self.refresh();
        self.inject(state);
    }

    /// Takes a load's devices off the network, with a plug's last will, or brings them back.
    pub fn set_online(&mut self, id: &str, online: bool) {
        self.load(id).offline = !online;
        let word = Message::new(format!("tele/{id}/LWT"), if online { "Online" } else { "Offline" });
        self.inject(word.clone());
        self.inject(word.retained());
    }

    pub fn run(&mut self, time: Duration) {
        self.run_until(time, |_| false);
    }

    /// Stops as soon as `done` holds, and says whether it did within `longest`.
    pub fn run_until(&mut self, longest: Duration, mut done: impl FnMut(&mut Self) -> bool) -> bool {
        let end = self.steady() + longest;
        self.refresh();
        loop {
            if self.steady() >= self.next_tick {
                self.tick();
            }
            self.exchange();
            if done(self) {
                return true;
            }
            if self.steady() >= end {
                return false;
            }
            let arrival = self.commands.front().map(|(at, ..)| *at);
            self.bus.step(earliest([arrival, Some(self.next_tick)]).map_or(end, |next| next.min(end)));
        }
    }

    /// The lowest and the highest that `value` is while the time passes.
    pub fn range(&mut self, time: Duration, mut value: impl FnMut(&mut Self) -> f64) -> (f64, f64) {
        let mut range = (f64::INFINITY, f64::NEG_INFINITY);
        self.run_until(time, |house| {
            let value = value(house);
            range = (range.0.min(value), range.1.max(value));
            false
        });
        range
    }

    /// Carries commands to the devices and their answers back, until nothing more is due at this instant.
    fn exchange(&mut self) {
        let now = self.steady();
        loop {
            for (at, message) in self.bus.take_tapped() {
                if let Some(id) = addressee(&message.topic)
                    && let Some(delay) = self.network.borrow_mut().carry_to_load(now, id, &message)
                {
                    let place = self.commands.partition_point(|(at, ..)| *at <= now + delay);
                    self.commands.insert(place, (now + delay, id.to_owned(), message.clone()));
                }
                self.log.push((at, message));
            }
            let Some((_, id, command)) = self.commands.pop_front_if(|(at, ..)| *at <= now) else { return };
            let answer = self.load(&id).obey(now, &command);
            self.refresh();
            answer.into_iter().for_each(|answer| self.bus.inject(answer));
        }
    }

    /// Advances the physics under the old powers, then works out the new ones.
    fn refresh(&mut self) {
        let (now, import_w) = (self.steady(), self.import_w());
        let hours = (now - std::mem::replace(&mut self.advanced, now)).as_secs_f64() / 3600.0;
        if hours > 0.0 {
            for load in self.setup.loads.values_mut() {
                load.physics.advance(hours, load.power_w, &self.around);
                load.kwh += load.power_w * hours / 1000.0;
            }
            let price = if import_w > 0.0 { &self.setup.import_price } else { &self.setup.export_price };
            self.bill += price.as_ref().map_or(0.0, |price| price(&self.around.time)) * import_w * hours / 1000.0;
            self.around = surroundings(&self.setup, self.now());
        }
        let mut phase_w = self.base_w;
        for load in self.setup.loads.values_mut() {
            load.refresh(&self.around);
            phase_w.iter_mut().zip(load.phase_shares).for_each(|(watts, share)| *watts += share * load.power_w);
        }
        if self.trace.last().is_none_or(|last| last.phase_w != phase_w) {
            self.trace.push(Sample { at: self.around.time.timestamp(), import_w: phase_w.iter().sum(), phase_w });
        }
    }

    fn tick(&mut self) {
        let now = self.steady();
        self.next_tick = now + self.setup.tick;
        if now >= self.next_forecast {
            self.next_forecast = now + hours(24);
            self.send_forecasts();
        }
        let sensing = now >= self.next_sensing;
        if sensing {
            self.next_sensing = now + self.setup.sensor_period;
        }
        let mut reports: Vec<Message> = self.setup.loads.values_mut().filter_map(|load| load.run_timers(now)).collect();
        self.refresh();
        reports.extend(self.setup.loads.values_mut().flat_map(|load| load.reports(sensing)));
        if self.setup.mains != Mains::None && !self.meter_silent {
            let then = self.around.time.timestamp() - self.meter_lag;
            let shown = self.trace[self.trace.partition_point(|sample| sample.at <= then).saturating_sub(1)];
            let [l1, l2, l3] = shown.phase_w.map(f64::round);
            reports.push(Message::json("mains", &json!({ "w": shown.import_w.round(), "l1": l1, "l2": l2, "l3": l3 })));
        }
        reports.into_iter().for_each(|report| self.bus.inject(report));
    }

    fn send_forecasts(&mut self) {
        let (setup, first) = (&self.setup, self.now().round(jiff::Unit::Hour).unwrap());
        let (mut tariff, mut weather) = (Vec::new(), Vec::new());
        for hour in (0..74).map(|count| &(&first - hours(1)) + hours(count)) {
            let (start, end) = (hour.timestamp(), hour.timestamp() + hours(1));
            let export = setup.export_price.as_ref().map_or(0.0, |export| export(&hour));
            let priced = |import| json!({ "start": start, "end": end, "import": import, "export": export });
            tariff.extend(setup.import_price.as_ref().map(|import| priced(import(&hour))));
            let Surroundings { outside_c, sun_w_m2, wind_m_s, .. } = surroundings(setup, &hour + minutes(30));
            weather.extend(setup.weather_forecast.then(|| {
                json!({
                    "start": start, "end": end,
                    "temperature_c": outside_c, "irradiance_w_m2": sun_w_m2, "wind_m_s": wind_m_s,
                })
            }));
        }
        let feeds: [(&str, Vec<Value>); 2] = [("tariff", tariff), ("weather", weather)];
        for (feed, points) in feeds.into_iter().filter(|(_, points)| !points.is_empty()) {
            self.send(&format!("mahas/forecast/{feed}/set"), json!({ "points": points }));
        }
    }
}

fn surroundings(setup: &Setup, time: Zoned) -> Surroundings {
    let [outside_c, sun_w_m2, wind_m_s] = [&setup.outside_c, &setup.sun_w_m2, &setup.wind_m_s].map(|of| of(&time));
    Surroundings { time, outside_c, sun_w_m2, wind_m_s }
}

/// The load that a command is for.
fn addressee(topic: &str) -> Option<&str> {
    match topic.strip_prefix("cmnd/") {
        Some(rest) => rest.split('/').next(),
        None => topic.strip_suffix("/set").filter(|id| !id.contains('/')),
    }
}

//! Heaters on simple Tasmota plugs in cold rooms, and a mains meter that adds them up.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use crate::plug::HEATER_W;
use crate::{Access, Family, Heard, Messages, Plug, Probe, wait_until};

const REPORT_PERIOD: Duration = Duration::from_millis(100);

/// The tables for a metered house with a 1 kW heater in each of `rooms`, which negotiates five times a second.
/// Further keys of the last room can follow.
pub fn heated_rooms(limit_w: u32, rooms: &[&str]) -> String {
    let room = |name: &&str| {
        format!(
            "[agents.{name}]\nkind = 'room'\npower_w = {HEATER_W}\ncomfort = [10, 20, 22, 24]\n\
             min_on_s = 0\nmin_off_s = 0\ncycle_s = 0\n\
             switch = {{ dialect = 'tasmota', topic = '{name}' }}\n\
             sensor = {{ dialect = 'generic', topic = '{name}/temperature', unit = 'C' }}\n"
        )
    };
    format!(
        "[negotiation]\nchecking_period_s = 0.2\nanswer_ms = 2000\n[grid]\nlimit_w = {limit_w}\n\
         meter = {{ dialect = 'generic', topic = 'meter/power', unit = 'W' }}\n{}",
        rooms.iter().map(room).collect::<String>()
    )
}

struct Room {
    name: String,
    plug: Plug,
    switchings: usize,
}

struct House {
    rooms: Vec<Room>,
    base_w: u32,
    most_on: usize,
    is_deaf: bool,
}

/// The devices that [`heated_rooms`] describes. Each room is a degree warmer than the one before it. The plugs accept
/// dead-man timers, but those never run out.
pub struct Plugs {
    house: Arc<Mutex<House>>,
    probe: Arc<Probe>,
}

impl Plugs {
    pub fn start(access: &Access, rooms: &[&str]) -> Self {
        let rooms =
            rooms.iter().map(|&name| Room { name: name.into(), plug: Plug::new(Family::Tasmota), switchings: 0 });
        let house = Arc::new(Mutex::new(House { rooms: rooms.collect(), base_w: 0, most_on: 0, is_deaf: false }));
        let (obeying, reporting) = (house.clone(), house.clone());
        let probe = Probe::answering(access, &["cmnd/#"], move |heard| obeying.lock().unwrap().hear(heard));
        let probe =
            probe.reporting(REPORT_PERIOD, move |probe, is_new| reporting.lock().unwrap().report(probe, is_new));
        Self { house, probe }
    }

    fn house(&self) -> MutexGuard<'_, House> {
        self.house.lock().unwrap()
    }

    /// The rooms whose heater is on.
    pub fn on(&self) -> Vec<String> {
        self.house().rooms.iter().filter(|room| room.plug.firmware.on).map(|room| room.name.clone()).collect()
    }

    #[track_caller]
    pub fn wait_until_on(&self, rooms: &[&str]) {
        wait_until(&format!("exactly {rooms:?} to be on"), || self.on() == rooms);
    }

    /// The most heaters that were ever on together.
    pub fn most_on(&self) -> usize {
        self.house().most_on
    }

    /// How often this room's relay has moved.
    pub fn switchings(&self, room: &str) -> usize {
        self.house().rooms.iter().find(|one| one.name == room).unwrap().switchings
    }

    /// What the rest of the house draws.
    pub fn set_base_w(&self, watts: u32) {
        self.house().base_w = watts;
    }

    /// While deaf, the plugs neither obey nor answer.
    pub fn set_deaf(&self, is_deaf: bool) {
        self.house().is_deaf = is_deaf;
    }

    /// The plugs' one connection, which hears every command.
    pub fn probe(&self) -> &Probe {
        &self.probe
    }
}

impl House {
    fn count_on(&self) -> usize {
        self.rooms.iter().filter(|room| room.plug.firmware.on).count()
    }

    /// Sent under the lock, so that no reading from before a switching follows its confirmation.
    fn report(&self, probe: &Probe, is_new_connection: bool) {
        for (Room { name, .. }, celsius) in self.rooms.iter().zip(12..) {
            if is_new_connection {
                probe.retain(&format!("tele/{name}/LWT"), "Online");
            }
            probe.publish(&format!("{name}/temperature"), celsius.to_string());
        }
        probe.publish("meter/power", (self.base_w + HEATER_W * self.count_on() as u32).to_string());
    }

    fn hear(&mut self, heard: &Heard) -> Messages {
        let mut answers = Vec::new();
        for Room { name, plug, switchings } in self.rooms.iter_mut().filter(|_| !self.is_deaf) {
            let was_on = plug.firmware.on;
            answers.extend(plug.hear(name, heard));
            *switchings += usize::from(was_on != plug.firmware.on);
        }
        self.most_on = self.most_on.max(self.count_on());
        answers
    }
}

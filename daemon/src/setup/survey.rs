//! Listens to everything on a broker for a while.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use mahas_drivers::{Checkup, Discovery, Found};
use mahas_protocol::{AgentId, Alarm, Context, Instant, Message, Node, Topic};

use super::connections::NewConnection;
use super::reach::Reached;
use crate::Clock;
use crate::client::{self, Client, Setup};
use crate::config::Connections;
use crate::terminal::text::{plain, table};

const POLL: Duration = Duration::from_secs(2);
const GLANCE: Duration = Duration::from_millis(100);
/// Devices that are already connected answer at once; those whose broker has just come up retry every 10 s or more.
const WAIT_WHEN_CONNECTED: Duration = Duration::from_secs(5);
const WAIT_FOR_RECONNECTS: Duration = Duration::from_secs(30);
/// For the retained word of a running gateway.
const WAIT_FOR_STATUS: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Heard {
    pub discovery: Discovery,
    pub checkup: Checkup,
    pub gateway_running: bool,
    /// Of each agent and driver, by the topic that carries them.
    pub alarms: BTreeMap<String, (AgentId, Vec<Alarm>)>,
}

pub struct Survey {
    heard: Arc<Mutex<Heard>>,
    client: Client,
    clock: Clock,
    usual_wait: Duration,
}

impl Survey {
    pub fn start(broker: &Reached, checkup: Checkup) -> io::Result<Self> {
        let heard = Arc::new(Mutex::new(Heard { checkup, ..Heard::default() }));
        let listener =
            Listener { heard: heard.clone(), name: format!("survey/{:08x}", fastrand::u32(..)), poll_at: None };
        let clock = Clock::real();
        let client = client::spawn(Box::new(listener), &Setup::new(broker.endpoint.clone(), clock))?;
        let usual_wait = if broker.own.is_some() { WAIT_FOR_RECONNECTS } else { WAIT_WHEN_CONNECTED };
        Ok(Self { heard, client, clock, usual_wait })
    }

    pub fn heard(&self) -> MutexGuard<'_, Heard> {
        lock(&self.heard)
    }

    /// Serves these connections for questions only, unless a running gateway already does.
    pub fn serve(&self, broker: &Reached, connections: Connections) -> io::Result<Vec<Client>> {
        let may_be_running = broker.own.is_none() && !connections.is_empty();
        wait_until(WAIT_FOR_STATUS, || !may_be_running || self.heard().gateway_running);
        if self.heard().gateway_running {
            return Ok(Vec::new());
        }
        let id_suffix = format!("-{:08x}", fastrand::u32(..));
        let setup = Setup { dry_run: true, id_suffix, ..Setup::new(broker.endpoint.clone(), Clock::real()) };
        connections.into_iter().map(|(name, connection)| client::spawn_transport(&name, connection, &setup)).collect()
    }

    /// Looks for devices behind the connections, for as long as the result lives.
    pub fn search(
        &self,
        broker: &Reached,
        configured: Connections,
        new: &[NewConnection],
    ) -> anyhow::Result<Vec<Client>> {
        let mut connections = configured;
        connections.extend(new.iter().map(NewConnection::open).collect::<anyhow::Result<Vec<_>>>()?);
        let transports = self.serve(broker, connections.clone())?;
        let refusal = "mahas is running on this broker; stop it first, or add the connection to its configuration";
        anyhow::ensure!(new.is_empty() || !self.heard().gateway_running, refusal);
        let all = || transports.iter().chain([&self.client]).filter(|_| !connections.is_empty());
        wait_until(WAIT_WHEN_CONNECTED, || all().all(|client| client.handle().is_connected()));
        for (name, connection) in &connections {
            let (now, peers) = (self.clock.now(), connection.peers());
            let questions = self.heard().discovery.look_at(now, name, connection.kind(), &peers);
            questions.into_iter().for_each(|question| _ = self.client.handle().publish(question));
        }
        Ok(transports)
    }

    pub fn explain_fruitless(&self) {
        for (name, cause) in self.heard().discovery.fruitless() {
            eprintln!("Nothing was found on connection {name}: {}", plain(&cause));
        }
    }

    pub fn wait_time(&self, seconds: Option<u32>) -> Duration {
        seconds.map_or(self.usual_wait, |seconds| Duration::from_secs(seconds.into()))
    }

    /// Until the time is over, or `enough` has been heard.
    pub fn listen(&self, time: Duration, enough: impl Fn(&Heard) -> bool) -> anyhow::Result<()> {
        eprintln!("Listening for up to {} s...", time.as_secs());
        let is_connected = || self.client.handle().is_connected();
        wait_until(time, || is_connected() && enough(&self.heard()));
        anyhow::ensure!(is_connected(), "lost the broker, or it does not let this login subscribe to #");
        Ok(())
    }
}

fn wait_until(longest: Duration, holds: impl Fn() -> bool) {
    let began = std::time::Instant::now();
    while began.elapsed() < longest && !holds() {
        std::thread::sleep(GLANCE);
    }
}

fn lock(heard: &Mutex<Heard>) -> MutexGuard<'_, Heard> {
    heard.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Listener {
    heard: Arc<Mutex<Heard>>,
    name: String,
    poll_at: Option<Instant>,
}

impl Node for Listener {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn subscriptions(&self) -> Vec<String> {
        vec![Discovery::FILTER.into()]
    }

    fn on_connect(&mut self, cx: &mut Context) {
        let heard = &mut *lock(&self.heard);
        heard.discovery.greeting().into_iter().chain(heard.checkup.greeting()).for_each(|question| cx.send(question));
        self.poll_at = Some(cx.now.steady + POLL);
    }

    fn on_message(&mut self, cx: &mut Context, message: &Message) {
        #[derive(serde::Deserialize)]
        struct Alarmed {
            alarms: Vec<Alarm>,
        }

        let heard = &mut *lock(&self.heard);
        match Topic::parse(&message.topic) {
            Some(Topic::Daemon) => heard.gateway_running = message.payload == "online",
            Some(Topic::Status(id) | Topic::DeviceState(id)) => match serde_json::from_slice(&message.payload) {
                Ok(Alarmed { alarms }) => drop(heard.alarms.insert(message.topic.clone(), (id, alarms))),
                Err(_) => drop(heard.alarms.remove(&message.topic)),
            },
            _ => {
                let questions = [heard.discovery.hear(cx.now, message), heard.checkup.hear(cx.now, message)];
                questions.into_iter().flatten().for_each(|question| cx.send(question));
            }
        }
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.poll_at
    }

    fn on_deadline(&mut self, cx: &mut Context) {
        let checkup = &mut lock(&self.heard).checkup;
        checkup.polls().into_iter().chain(checkup.refresh(cx.now)).for_each(|question| cx.send(question));
        self.poll_at = Some(cx.now.steady + POLL);
    }
}

/// One line a device.
pub fn list(found: &[Found]) -> String {
    let row = |one: &Found| {
        let (seen, state) = (&one.observation, &one.observation.state);
        let is_old = [state.power_seen, state.sensor_seen].into_iter().flatten().any(|seen| seen.cached);
        let readings = match seen.summary() {
            none if none.is_empty() => "nothing yet".into(),
            readings if is_old => format!("{readings} (retained)"),
            readings => readings,
        };
        let parts = one.keys.iter().filter(|(key, _)| key == "channel" || key == "field");
        let place = parts.fold(seen.topic.clone(), |place, (key, value)| format!("{place}, {key} = {value}"));
        [one.name.clone(), one.purpose.name().into(), seen.dialect.into(), readings, place]
    };
    if found.iter().all(|one| one.connection.is_none()) {
        return table(["NAME", "USE", "DIALECT", "READINGS", "TOPIC"], found.iter().map(row));
    }
    let with_area = |one: &Found| {
        let ([name, purpose, dialect, readings, place], via) = (row(one), one.connection.clone());
        [one.area.clone().unwrap_or_default(), name, purpose, dialect, readings, via.unwrap_or_default(), place]
    };
    table(["AREA", "NAME", "USE", "DIALECT", "READINGS", "VIA", "PLACE"], found.iter().map(with_area))
}

#[cfg(test)]
mod tests {
    use mahas_protocol::{Instant, Message, Now};

    #[test]
    fn the_list_tells_a_sensors_probes_apart() {
        let exposes = r#"[{"property":"temperature"},{"property":"probe_temperature","unit":"°C"}]"#;
        let inventory = format!(r#"[{{"friendly_name":"tank","definition":{{"exposes":{exposes}}}}}]"#);
        let now = Now { steady: Instant::START, wall: jiff::Timestamp::UNIX_EPOCH };
        let mut discovery = mahas_drivers::Discovery::default();
        discovery.hear(now, &Message::new("z/bridge/devices", inventory));
        let list = super::list(&discovery.found());
        let places: Vec<_> = list.lines().filter_map(|line| line.split_once(" z/")).map(|(_, place)| place).collect();
        assert_eq!(places, ["tank", "tank, field = \"probe_temperature\""]);
    }
}

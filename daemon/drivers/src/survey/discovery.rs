//! Finds the devices on a broker, from what they announce and what they say anyway, and those behind connections.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use mahas_protocol::device::Fallback;
use mahas_protocol::via::{self, Heard, Reply, Route};
use mahas_protocol::{Message, Now, matches};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::guesses;
use super::sighting::{DISCOVERY, Findings, Purpose, Sighting};
use super::watch::{Observation, Watch};
use crate::device::Device;
use crate::dialect::{DIALECTS, Entry, Mqtt, Setup};
use crate::link::{self, DeviceLink};
use crate::payload;
use crate::via::{FINDERS, Finder};

const MOST_DEVICES: usize = 1000;
const MOST_QUESTIONS: usize = 4 * MOST_DEVICES;
/// A Zigbee inventory takes about 3.5 kB a device.
const MOST_ANNOUNCEMENT_BYTES: usize = 4 * 1024 * 1024;
const MOST_REMEMBERED_BYTES: usize = 4 * 1024 * 1024;
const LONGEST_NAME: usize = 48;

/// A device in one role, ready to be configured.
#[derive(Clone, Debug)]
pub struct Found {
    /// Unique among those of its purpose, and fit to be an agent's id.
    pub name: String,
    pub purpose: Purpose,
    pub observation: Observation,
    /// Its table in the configuration, with `via`, `dialect` and `topic` first.
    pub keys: Vec<(String, Value)>,
    /// `None` on MQTT.
    pub connection: Option<String>,
    pub area: Option<String>,
    client: String,
    /// `None` unless it is on MQTT.
    dialect: Option<&'static Entry>,
}

impl Found {
    /// Whether both are entities of one of Home Assistant's devices.
    pub fn is_part_of_same_device(&self, other: &Self) -> bool {
        let is_entity = self.connection.is_some() && !self.client.is_empty();
        is_entity && (&self.connection, &self.client) == (&other.connection, &other.client)
    }

    /// Whether both are roles of one device.
    pub fn shares_device_with(&self, other: &Self) -> bool {
        match self.connection {
            Some(_) => self.is_part_of_same_device(other),
            None => other.connection.is_none() && self.observation.topic == other.observation.topic,
        }
    }

    /// The kind of agent that its protocol leaves no doubt about.
    pub fn certain_kind(&self) -> Option<&'static str> {
        match (self.observation.dialect, self.client.as_str()) {
            ("ocpp", _) => Some("ev-charger"),
            ("sunspec", guesses::SOLAR) => Some("solar"),
            ("sunspec", guesses::BATTERY) => Some("battery"),
            _ => None,
        }
    }

    /// The same for all devices behind one MQTT client, such as a Zigbee bridge.
    pub fn login_name(&self) -> String {
        slug(&self.client)
    }

    /// All that its MQTT client publishes, when `agent` uses it.
    pub fn login_topics(&self, agent: &str) -> Vec<String> {
        self.dialect.map(|dialect| (dialect.publishes)(&self.client, agent)).unwrap_or_default()
    }

    /// What to type into the device, so that it connects with this login.
    pub fn instructions(&self, host: &str, port: u16, user: &str, password: &str) -> String {
        let words = [("{host}", host), ("{port}", &port.to_string()), ("{user}", user), ("{password}", password)];
        let connecting = self.dialect.map_or("", |dialect| dialect.connecting);
        words.iter().fold(connecting.to_owned(), |text, (mark, word)| text.replace(mark, word))
    }
}

/// Feed it every message on the broker, and publish what it returns. Nothing that it sends changes a device.
#[derive(Default)]
pub struct Discovery {
    /// By what makes a device the same one.
    devices: BTreeMap<(Purpose, String), (Sighting, Watch)>,
    /// The last message of each topic, since a reading may come before the announcement that explains it.
    remembered: BTreeMap<String, Message>,
    remembered_bytes: usize,
    asked: BTreeSet<String>,
    searches: Vec<Search>,
    /// How many were admitted, so that each has an address of its own.
    seats: u32,
}

struct Search {
    route: Route,
    /// `None` where devices are guessed.
    finder: Option<&'static Finder>,
    /// What came of the last question: `None` if nothing yet.
    outcome: Option<Result<(), String>>,
    /// The connection has replied to somebody, if only with a failure.
    is_served: bool,
}

impl Discovery {
    pub const FILTER: &str = "#";

    /// To publish on connecting.
    pub fn greeting(&mut self) -> Vec<Message> {
        self.asked.clear();
        DIALECTS
            .iter()
            .filter_map(|entry| entry.roll_call)
            .map(|(topic, payload)| Message::new(topic, payload))
            .collect()
    }

    pub fn can_search(kind: &str) -> bool {
        FINDERS.iter().any(|finder| finder.kind == kind)
    }

    /// Gives the first question to publish, once the connection is being served.
    pub fn search(&mut self, connection: &str, kind: &str) -> Option<Message> {
        let (finder, route) = (FINDERS.iter().find(|finder| finder.kind == kind)?, Route::new(connection, DISCOVERY));
        let question = (finder.begin)(&route);
        self.note_search(route, Some(finder));
        Some(question)
    }

    /// As [`Self::search`], but where a connection cannot be searched, it asks for the devices that are usual there.
    /// `peers` are those that its table names.
    pub fn look_at(&mut self, now: Now, connection: &str, kind: &str, peers: &[String]) -> Vec<Message> {
        if Self::can_search(kind) {
            return self.search(connection, kind).into_iter().collect();
        }
        // Questions that came before the connection was being served are lost.
        if self.searches.iter().any(|search| search.route.connection == connection && !search.is_served) {
            self.forget(connection);
        }
        let usual = guesses::usual(connection, kind, peers);
        if !usual.is_empty() {
            self.note_search(Route::new(connection, DISCOVERY), None);
        }
        usual.into_iter().filter_map(|sighting| self.admit(now, sighting)).flatten().collect()
    }

    fn note_search(&mut self, route: Route, finder: Option<&'static Finder>) {
        if self.searches.iter().all(|search| search.route.connection != route.connection) {
            self.searches.push(Search { route, finder, outcome: None, is_served: false });
        }
    }

    /// Drops what was found on a connection that is gone, or leads elsewhere now.
    pub fn forget(&mut self, connection: &str) {
        self.searches.retain(|search| search.route.connection != connection);
        self.devices.retain(|_, (sighting, _)| !sighting.is_on(connection));
    }

    /// To publish every few seconds: the questions to devices that say nothing unasked. A guess is asked again only
    /// once it has answered, since a silent unit holds up the others on its line.
    pub fn refresh(&mut self, now: Now) -> Vec<Message> {
        let asked = self
            .devices
            .values_mut()
            .filter(|(sighting, watch)| sighting.reading.is_none() && is_there(sighting, watch));
        let due = asked.flat_map(|(_, watch)| watch.link.refresh(now.steady));
        due.filter(|ask| via::is_question(&ask.topic)).collect()
    }

    fn present(&self) -> impl Iterator<Item = &(Sighting, Watch)> {
        self.devices.values().filter(|(sighting, watch)| is_there(sighting, watch))
    }

    /// The connections on which nothing was found, each with why.
    pub fn fruitless(&self) -> Vec<(String, String)> {
        let explain = |Search { route, outcome, .. }: &Search| {
            let mut guessed = self.devices.values().filter(|(sighting, _)| sighting.is_on(&route.connection));
            let trouble = guessed.find_map(|(_, watch)| watch.link.fault()).map(str::to_owned);
            let cause = match outcome {
                _ if self.present().any(|(sighting, _)| sighting.is_on(&route.connection)) => return None,
                Some(Err(cause)) => cause,
                Some(Ok(())) => "it has nothing that an agent can use",
                None => trouble.as_deref().unwrap_or("no answer came in time"),
            };
            Some((route.connection.clone(), cause.to_owned()))
        };
        self.searches.iter().filter_map(explain).collect()
    }

    fn hear_connection(&mut self, now: Now, message: &Message) -> Vec<Message> {
        let (body, mut findings) = (payload::read(message), Findings::default());
        for Search { route, finder, outcome, is_served } in &mut self.searches {
            *is_served |= message.topic.split('/').skip(2).take(2).eq([route.connection.as_str(), "from"]);
            let Some((heard, finder)) = route.heard(message, &body).zip(*finder) else { continue };
            if let Heard::Reply(Reply { outcome: answer, .. }) = &heard {
                *outcome = Some(answer.as_ref().map(drop).map_err(|failure| payload::clipped(&failure.to_string())));
            }
            (finder.hear)(route, heard, &mut findings);
        }
        let Findings { sightings, mut questions } = findings;
        for sighting in sightings {
            questions.extend(self.admit(now, sighting).unwrap_or_default());
        }
        let asked = self.devices.values_mut().filter(|(sighting, _)| sighting.reading.is_none());
        questions.extend(asked.flat_map(|(_, watch)| watch.hear(now, message)));
        questions
    }

    pub fn hear(&mut self, now: Now, message: &Message) -> Vec<Message> {
        if via::is_traffic(&message.topic) && message.payload.len() <= payload::MOST_BYTES {
            return self.hear_connection(now, message);
        }
        if message.topic.starts_with("mahas/") || message.payload.len() > MOST_ANNOUNCEMENT_BYTES {
            return Vec::new();
        }
        let (body, mut findings) = (payload::read(message), Findings::default());
        DIALECTS.iter().for_each(|entry| (entry.discover)(&message.topic, &body, &mut findings));
        let Findings { sightings, mut questions } = findings;
        // Once each, so that an answer cannot lead to its own question again.
        questions.retain(|ask| self.asked.len() < MOST_QUESTIONS && self.asked.insert(ask.topic.clone()));
        questions.retain(|ask| !ask.topic.contains(['+', '#']));
        for sighting in sightings {
            questions.extend(self.admit(now, sighting).unwrap_or_default());
        }
        questions.extend(self.devices.values_mut().flat_map(|(_, watch)| watch.hear(now, message)));
        self.remember(message);
        questions
    }

    /// Starts to watch a device, unless it is known or could not be configured.
    fn admit(&mut self, now: Now, sighting: Sighting) -> Option<Vec<Message>> {
        let (purpose, table) = sighting.guess.clone().unwrap_or_else(|| (sighting.purpose, sighting.keys.clone()));
        let role = purpose.role();
        let device = Device::deserialize(Value::Object(table.clone())).ok()?.in_role(role);
        device.check(role).ok()?;
        let place = |keys: &Mqtt| {
            format!("{} {:?} {:?}", keys.topic, keys.channel_name().or(keys.dialect.usual_channel), keys.field)
        };
        let identity = (sighting.purpose, on_mqtt(&device).map_or_else(|| format!("{table:?}"), place));
        let is_better = |(known, _): &(Sighting, Watch)| known.name.is_none() && sighting.name.is_some();
        let is_wanted = |known| is_better(known) || sighting.reading.is_some();
        if !self.devices.get(&identity).map_or(self.devices.len() < MOST_DEVICES, is_wanted) {
            return None;
        }
        let (agent, seat) = (DISCOVERY.parse().ok()?, self.seats);
        self.seats = seat.wrapping_add(1);
        let setup = Setup {
            device,
            keys: (),
            role,
            agent,
            equipment: None,
            seat,
            fallback: Fallback::Off,
            deadman: Duration::ZERO,
        };
        let reading = sighting.reading.as_ref().map(|event| setup.route(setup.address()).event(event));
        let mut watch = Watch::new(DeviceLink::new(setup));
        for message in self.remembered.values().chain(&reading) {
            watch.hear(now, message);
        }
        let questions = if reading.is_none() { watch.questions() } else { Vec::new() };
        self.devices.insert(identity, (sighting, watch));
        Some(questions)
    }

    fn remember(&mut self, message: &Message) {
        let size = |message: &Message| 2 * message.topic.len() + message.payload.len() + size_of::<Message>();
        self.remembered_bytes -= self.remembered.remove(&message.topic).as_ref().map_or(0, size);
        let is_reading = message.payload.len() <= payload::MOST_BYTES && !message.topic.ends_with("/config");
        if is_reading && self.remembered_bytes + size(message) <= MOST_REMEMBERED_BYTES {
            self.remembered_bytes += size(message);
            self.remembered.insert(message.topic.clone(), message.clone());
        }
    }

    /// By area, then by purpose, then by name.
    pub fn found(&self) -> Vec<Found> {
        let is_generic = |watch: &Watch| watch.link.device.keys.dialect() == "generic";
        let native = self.devices.values().map(|(_, watch)| watch).filter(|watch| !is_generic(watch));
        let native: BTreeSet<String> = native.flat_map(|watch| link::subscriptions([&watch.link])).collect();
        let (mut found, mut taken) = (Vec::new(), BTreeSet::new());
        for (sighting, watch) in self.present() {
            let keys = on_mqtt(&watch.link.device);
            // Most firmware also announces itself to Home Assistant, but its own dialect knows it better.
            if is_generic(watch) && keys.is_some_and(|keys| native.iter().any(|filter| matches(filter, &keys.topic))) {
                continue;
            }
            let (stem, purpose) = (name(sighting, keys), sighting.purpose);
            let mut names = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
            found.push(Found {
                name: names.find(|name| taken.insert((purpose, name.clone()))).unwrap_or_default(),
                purpose,
                observation: watch.observation(),
                keys: in_reading_order(&sighting.keys),
                client: sighting.client.clone(),
                connection: watch.link.device.via.as_ref().map(|via| via.connection.clone()),
                area: sighting.area.clone(),
                dialect: keys.map(|keys| keys.dialect),
            });
        }
        found.sort_by_cached_key(|one| (one.area.clone(), one.purpose, one.name.clone()));
        found
    }
}

fn is_there(sighting: &Sighting, watch: &Watch) -> bool {
    sighting.guess.is_none() || watch.is_understood()
}

fn on_mqtt(device: &Device) -> Option<&Mqtt> {
    (&*device.keys as &dyn Any).downcast_ref()
}

fn name(sighting: &Sighting, keys: Option<&Mqtt>) -> String {
    let Some(keys) = keys else { return slug(sighting.name.as_deref().unwrap_or_default()) };
    let channel = keys.unusual_channel();
    let topic = keys.topic.strip_prefix("shellies/").unwrap_or(&keys.topic);
    slug(&sighting.name.clone().unwrap_or_else(|| format!("{topic} {}", channel.unwrap_or_default())))
}

fn slug(text: &str) -> String {
    let text = text.replace("%prefix%", "").to_lowercase();
    let words: Vec<&str> =
        text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
    let slug = if words.is_empty() { "device".to_owned() } else { words.join("-") };
    slug[..slug.floor_char_boundary(LONGEST_NAME)].to_owned()
}

fn in_reading_order(keys: &Map<String, Value>) -> Vec<(String, Value)> {
    let mut keys: Vec<_> = keys.clone().into_iter().collect();
    keys.sort_by_key(|(key, _)| (key != "via", key != "dialect", key != "topic", key != "entity"));
    keys
}

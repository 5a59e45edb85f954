//! The configuration that `init` writes.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::path::PathBuf;

use mahas_broker::{Role, User};
use mahas_drivers::Found;
use mahas_protocol::AgentId;
use toml::{Table, Value};

use super::connections::NewConnection;
use super::reach::{self, Reached, SETUP_LOGIN};
use super::secrets::{self, OWNER_LOGIN};

/// Fridges and appliances fall back to on anyway.
const SELF_CONTROLLED: [&str; 5] = ["room", "heat-pump", "water-heater", "ev-charger", "battery"];

#[derive(Default)]
pub struct Draft {
    pub timezone: String,
    pub place: Option<(f64, f64)>,
    pub currency: Option<String>,
    pub state_dir: Option<PathBuf>,
    pub web: Table,
    pub limit_w: u32,
    pub mains: Option<Found>,
    pub price_zone: Option<String>,
    pub agents: Vec<AgentDraft>,
    /// Only those that a device uses are written.
    pub connections: Vec<NewConnection>,
}

pub struct AgentDraft {
    pub id: AgentId,
    pub kind: String,
    pub keys: Vec<(String, Value)>,
    /// Each with the key of its role.
    pub devices: Vec<(&'static str, Found)>,
}

/// The `[mqtt]` table, and what the owner must do for the devices to use it.
#[derive(Default)]
pub struct Mqtt {
    keys: Vec<(&'static str, Value)>,
    users: BTreeMap<String, User>,
    pub instructions: Vec<String>,
}

impl Draft {
    /// Without these keys of the `former` file, the page would be out of reach and the history gone. Flags win.
    pub fn carry_over(&mut self, former: &str) {
        let mut former: Table = former.trim_start_matches('\u{feff}').parse().unwrap_or_default();
        let state_dir = former.get("home").and_then(|home| home.get("state_dir")?.as_str()).map(PathBuf::from);
        self.state_dir = self.state_dir.take().or(state_dir);
        let is_readable = |web: &Value| web.clone().try_into::<mahas_web::Settings>().is_ok();
        if let Some(Value::Table(web)) = former.remove("web").filter(is_readable) {
            self.web = web.into_iter().chain(std::mem::take(&mut self.web)).collect();
        }
    }

    /// Logins that exist keep their passwords, since devices have them.
    pub fn mqtt(&self, broker: &Reached) -> anyhow::Result<Mqtt> {
        let Some(own) = &broker.own else {
            let mut keys = vec![("url", broker.endpoint.to_string().into())];
            if let Some((name, password)) = broker.endpoint.login.clone() {
                keys.extend([("username", name.into()), ("password", password.into())]);
            }
            keys.extend(broker.ca_file.iter().map(|file| ("ca_file", file.display().to_string().into())));
            return Ok(Mqtt { keys, users: BTreeMap::new(), instructions: Vec::new() });
        };
        let (mut users, mut instructions, host) = (own.users.clone(), Vec::new(), reach::host_of(own.address));
        if users.values().all(|user| user.role != Role::Owner) {
            users.insert(OWNER_LOGIN.into(), reach::user(secrets::new_password()?, Role::Owner));
        }
        let mut clients: BTreeMap<String, (&Found, BTreeSet<String>)> = BTreeMap::new();
        for (agent, device) in self.devices().filter(|(_, device)| device.connection.is_none()) {
            let mut name = device.login_name();
            while name == SETUP_LOGIN || users.get(&name).is_some_and(|user| user.role != Role::Device) {
                name.push_str("-device");
            }
            let (first, topics) = clients.entry(name).or_insert((device, BTreeSet::new()));
            topics.extend(device.login_topics(agent));
            if first.observation.dialect == "generic" {
                *first = device;
            }
        }
        for (name, (device, topics)) in clients {
            if let Some(known) = users.get_mut(&name) {
                known.topics = known
                    .topics
                    .take()
                    .map(|old| topics.into_iter().chain(old).collect::<BTreeSet<_>>())
                    .map(Vec::from_iter);
                continue;
            }
            let password = secrets::new_password()?;
            instructions.push(format!("{name}, {}", device.instructions(&host, own.address.port(), &name, &password)));
            users.insert(
                name,
                User { topics: Some(topics.into_iter().collect()), ..reach::user(password, Role::Device) },
            );
        }
        Ok(Mqtt { keys: vec![("listen", own.address.to_string().into())], users, instructions })
    }

    fn devices(&self) -> impl Iterator<Item = (&str, &Found)> {
        let of_agents =
            self.agents.iter().flat_map(|agent| agent.devices.iter().map(|(_, one)| (agent.id.as_str(), one)));
        self.mains.iter().map(|meter| ("grid", meter)).chain(of_agents)
    }

    pub fn text(&self, mqtt: &Mqtt) -> String {
        let mut file = Text::default();
        file.line("# Written by `mahas init`. After a change, `mahas check` tests it and a reload applies it.");
        file.line("# It holds passwords. Every key is described in reference/configuration.md.");
        self.write_home(&mut file);
        self.write_forecasts(&mut file);
        self.agents.iter().for_each(|agent| agent.write(&mut file));
        self.write_connections(&mut file);
        if !self.web.is_empty() {
            file.table("web");
            self.web.iter().for_each(|(key, value)| _ = file.key(key, value.clone()));
        }
        mqtt.write(&mut file);
        file.0
    }

    fn write_connections(&self, file: &mut Text) {
        for NewConnection { name, kind, keys } in &self.connections {
            if self.devices().any(|(_, device)| device.connection.as_ref() == Some(name)) {
                file.table(format!("connections.{}", Key(name))).key("kind", *kind);
                keys.iter().for_each(|(key, value)| _ = file.key(key, value.clone()));
            }
        }
    }

    fn write_home(&self, file: &mut Text) {
        file.table("home").key("timezone", self.timezone.as_str());
        if let Some((latitude, longitude)) = self.place {
            file.key("latitude", latitude).key("longitude", longitude);
        }
        if let Some(currency) = &self.currency {
            file.key("currency", currency.to_uppercase());
        }
        if let Some(folder) = &self.state_dir {
            file.key("state_dir", folder.display().to_string());
        }
        file.table("grid").line("# The most that your connection may carry.").key("limit_w", self.limit_w);
        match &self.mains {
            Some(meter) => file
                .line("# It must be positive when you import. `mahas doctor` checks that, and its rate.")
                .line(format!("meter = {}", Inline(meter))),
            None => file
                .line("# Without a mains meter only the agents are counted. Say what to keep free for the rest:")
                .line("# base_w = 2000"),
        };
    }

    fn write_forecasts(&self, file: &mut Text) {
        match &self.price_zone {
            Some(zone) => file
                .table("tariff")
                .key("source", "energy-charts")
                .key("zone", zone.as_str())
                .line("# These are wholesale prices. Add what your contract puts on top:")
                .line("# tax_per_kwh = 0.10\n# vat_percent = 21"),
            None => file
                .line("\n# With prices, use moves to the cheap hours. reference/forecasts.md lists the sources.")
                .line("# [tariff]\n# source = \"energy-charts\"\n# zone = \"NL\""),
        };
        match self.place {
            Some(_) => file.table("weather").key("source", "open-meteo"),
            None => file
                .line("\n# With the weather, and latitude and longitude under [home], rooms are heated ahead better.")
                .line("# [weather]\n# source = \"open-meteo\""),
        };
    }
}

impl AgentDraft {
    fn write(&self, file: &mut Text) {
        file.table(format!("agents.{}", Key(self.id.as_str()))).key("kind", self.kind.as_str());
        for (key, value) in &self.keys {
            if key == "comfort" {
                file.line("# Unbearable below the first, perfect between the middle two, unbearable above the last.");
            }
            file.key(key, value.clone());
        }
        for role in ["switch", "setpoint", "meter", "sensor"] {
            let tables: Vec<_> =
                self.devices.iter().filter(|(key, _)| *key == role).map(|(_, one)| Inline(one).to_string()).collect();
            match &tables[..] {
                [] => {}
                [one] => _ = file.line(format!("{role} = {one}")),
                several => _ = file.line(format!("{role} = [\n    {},\n]", several.join(",\n    "))),
            }
        }
        if self.looks_after_itself() && self.keys.iter().all(|(key, _)| key != "fallback") {
            file.line("# When mahas stops, it goes back to how it was found. Say \"off\" if it has no thermostat or");
            file.line("# controller of its own.").key("fallback", "restore");
        }
    }

    /// Whether it is commanded, and has a thermostat or controller that can do without the gateway.
    fn looks_after_itself(&self) -> bool {
        self.devices.iter().any(|(role, _)| ["switch", "setpoint"].contains(role))
            && SELF_CONTROLLED.contains(&self.kind.as_str())
    }
}

impl Mqtt {
    fn write(&self, file: &mut Text) {
        file.table("mqtt");
        self.keys.iter().for_each(|(key, value)| _ = file.key(key, value.clone()));
        for (name, user) in &self.users {
            file.table(format!("mqtt.users.{}", Key(name)));
            match (name.as_str(), user.role) {
                (SETUP_LOGIN, _) => {
                    file.line("# Any device can report in another's name with this. Remove it once each has its own.")
                }
                (_, Role::Owner) => file.line("# For you, the mahas commands and Home Assistant."),
                _ => file,
            };
            let keys: [(&str, Option<Value>); 6] = [
                ("role", Some(format!("{:?}", user.role).to_lowercase().into())),
                ("password", user.password.as_ref().map(|secret| secret.expose().into())),
                ("password_hash", user.password_hash.as_ref().map(|secret| secret.expose().into())),
                ("password_file", user.password_file.as_ref().map(|path| path.display().to_string().into())),
                ("topics", user.topics.clone().map(Value::from)),
                ("ids", user.ids.clone().map(Value::from)),
            ];
            keys.into_iter()
                .filter_map(|(key, value)| Some((key, value?)))
                .for_each(|(key, value)| _ = file.key(key, value));
        }
    }
}

#[derive(Default)]
struct Text(String);

impl Text {
    fn line(&mut self, line: impl Display) -> &mut Self {
        self.0.push_str(&format!("{line}\n"));
        self
    }

    fn table(&mut self, name: impl Display) -> &mut Self {
        self.line(format_args!("\n[{name}]"))
    }

    fn key(&mut self, key: &str, value: impl Into<Value>) -> &mut Self {
        self.line(format_args!("{} = {}", Key(key), value.into()))
    }
}

struct Key<'a>(&'a str);

impl Display for Key<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_bare = !self.0.is_empty() && self.0.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
        // JSON's strings are also TOML's, and never span lines.
        if is_bare { f.write_str(self.0) } else { serde_json::Value::from(self.0).fmt(f) }
    }
}

/// A device's table, on one line.
pub struct Inline<'a>(pub &'a Found);

impl Display for Inline<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keys: Vec<_> = self.0.keys.iter().map(|(key, value)| format!("{key} = {value}")).collect();
        write!(f, "{{ {} }}", keys.join(", "))
    }
}

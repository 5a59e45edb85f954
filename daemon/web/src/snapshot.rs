//! The house at one moment: the reply of `/api/status`.

use std::collections::BTreeSet;

use jiff::Timestamp;
use mahas_protocol::device::DeviceState;
use mahas_protocol::emergency::Constraint;
use mahas_protocol::forecast::{Credit, Feed, Forecast, SolarPoint, TariffPoint, WeatherPoint};
use mahas_protocol::status::{Position, Presence, Status};
use mahas_protocol::{AgentId, Alarm, AlarmKind, Doing, Phrased, Phrases};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Site;
use crate::phrases::Outage;
use crate::picture::{Facet, House};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Snapshot {
    /// Of the daemon.
    pub version: String,
    /// By the daemon's clock.
    pub now: Timestamp,
    /// An IANA name.
    pub timezone: String,
    /// An ISO 4217 code.
    pub currency: String,
    /// To the broker. While false, the rest is what was last heard.
    pub connected: bool,
    /// Decisions are made and shown, but nothing is switched.
    pub dry_run: bool,
    /// The resource agent and the mains meter.
    pub grid: Agent,
    /// Appliances, sources and outside agents.
    pub agents: Vec<Agent>,
    /// The gateway's other parts, such as the planner and the dispatcher.
    pub parts: Vec<Agent>,
    pub alarms: Vec<RaisedAlarm>,
    /// What cannot be met, with the ways out.
    pub questions: Vec<Constraint>,
    pub tariff: Option<TariffPoint>,
    pub weather: Option<WeatherPoint>,
    /// The sources of the forecasts.
    pub credits: Vec<Credit>,
    /// The devices on the broker, while the configuration has no agents.
    pub discovered: Vec<Discovered>,
    /// The labels of the demo's buttons.
    pub buttons: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Agent {
    pub id: AgentId,
    #[serde(flatten)]
    pub presence: Presence,
    /// Whether it is worth offering its services in a form.
    pub invites_orders: bool,
    pub status: Option<Status>,
    pub device: Option<DeviceState>,
    /// Where the owner has put it on the map.
    pub place: Option<Position>,
}

/// A device in one role.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Discovered {
    pub name: String,
    /// `mains`, `switch`, `setpoint`, `sensor` or `meter`.
    pub purpose: String,
    pub dialect: String,
    pub topic: String,
    /// In a few words.
    pub readings: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RaisedAlarm {
    pub agent: AgentId,
    #[serde(flatten)]
    pub alarm: Alarm,
}

impl Snapshot {
    pub fn take(site: &Site) -> Phrased<Self> {
        let house = site.picture.lock().house.clone();
        let (now, connected) = (site.link.now(), site.link.is_connected());
        let heard = house.agents.keys().chain(house.own.keys()).map(|(id, _)| id);
        let ids: BTreeSet<_> = heard.chain(house.configured.keys()).collect();
        let others = ids.into_iter().filter(|id| **id != AgentId::grid()).map(|id| Agent::read(&house, id));
        let (parts, agents): (Vec<_>, _) = others.partition(|agent| agent.id.is_reserved());
        let gateway = parts.iter().find(|part| part.id == AgentId::gateway());
        let dry_run = gateway.and_then(Agent::live_status).is_some_and(|status| status.is_doing(Doing::DryRun));
        let tariff: Forecast<TariffPoint> = house.forecasts.read(&Feed::Tariff).unwrap_or_default();
        let weather: Forecast<WeatherPoint> = house.forecasts.read(&Feed::Weather).unwrap_or_default();
        let solar: Forecast<SolarPoint> = house.forecasts.read(&Feed::Solar).unwrap_or_default();
        let mut snapshot = Self {
            version: env!("CARGO_PKG_VERSION").into(),
            now,
            timezone: site.home.timezone.iana_name().unwrap_or("UTC").into(),
            currency: site.home.currency.clone(),
            connected,
            dry_run,
            grid: Agent::read(&house, &AgentId::grid()),
            agents,
            parts,
            alarms: Vec::new(),
            questions: Vec::new(),
            tariff: tariff.at(now).copied(),
            weather: weather.at(now).copied(),
            credits: [tariff.credits, weather.credits, solar.credits].concat(),
            discovered: house.discovered.to_vec(),
            buttons: site.buttons.iter().map(|button| button.label.clone()).collect(),
        };
        snapshot.alarms = snapshot.gather_alarms();
        snapshot.questions = snapshot.gather_questions();
        Phrased { phrases: snapshot.gather_phrases(&house), payload: snapshot }
    }

    /// The gateway's own parts come first, so that no outside agent chooses how their words are translated.
    fn gather_phrases(&self, house: &House) -> Phrases {
        let mut phrases: Phrases = [Outage::Broker, Outage::Grid].into_iter().collect();
        for Agent { id, .. } in std::iter::once(&self.grid).chain(&self.parts).chain(&self.agents) {
            for facet in [Facet::Status, Facet::Device] {
                phrases.merge(house.latest_of(id).phrases(&(id.clone(), facet)));
            }
        }
        phrases
    }

    /// The grid, the agents and the gateway's other parts.
    pub fn everyone(&self) -> impl Iterator<Item = &Agent> {
        std::iter::once(&self.grid).chain(&self.agents).chain(&self.parts)
    }

    fn gather_alarms(&self) -> Vec<RaisedAlarm> {
        let raised = |agent: &AgentId, name: &str, text: &str| RaisedAlarm {
            agent: agent.clone(),
            alarm: Alarm { name: name.into(), text: text.into() },
        };
        let mut alarms = Vec::new();
        if !self.connected {
            alarms.push(raised(&AgentId::gateway(), &AlarmKind::BrokerUnreachable.name(), &Outage::Broker.to_string()));
        } else if !self.grid.presence.online {
            alarms.push(raised(&self.grid.id, &AlarmKind::AgentOffline.name(), &Outage::Grid.to_string()));
        }
        for agent in self.everyone() {
            let mut names = BTreeSet::new();
            let distinct = agent.alarms().filter(|alarm| names.insert(&alarm.name));
            alarms.extend(distinct.map(|alarm| raised(&agent.id, &alarm.name, &alarm.text)));
        }
        alarms
    }

    /// Only the gateway's own parts may ask, since an answer is published with the owner's rights.
    fn gather_questions(&self) -> Vec<Constraint> {
        let askers = self.everyone().filter(|agent| agent.id.is_reserved());
        askers.filter_map(Agent::live_status).flat_map(|status| status.questions.clone()).collect()
    }
}

impl Agent {
    pub(crate) fn read(house: &House, id: &AgentId) -> Self {
        let latest = house.latest_of(id);
        let mut status: Option<Status> = latest.read(&(id.clone(), Facet::Status));
        if let Some(status) = &mut status {
            status.satisfaction = status.satisfaction.shown();
        }
        // An agent that only ever sent a status has no will to say otherwise.
        let kind = || house.configured.get(id).cloned().unwrap_or_default();
        let unannounced = || Presence { online: status.is_some(), kind: kind(), ..Presence::default() };
        let presence = latest.read(&(id.clone(), Facet::Presence)).unwrap_or_else(unannounced);
        Self {
            id: id.clone(),
            invites_orders: !id.is_reserved() && presence.invites_orders(),
            presence,
            device: latest.read(&(id.clone(), Facet::Device)),
            place: house.places.get(id).copied(),
            status,
        }
    }

    fn alarms(&self) -> impl Iterator<Item = &Alarm> {
        let of_device = self.device.iter().flat_map(|device| &device.alarms);
        self.live_status().into_iter().flat_map(|status| &status.alarms).chain(of_device)
    }

    /// Whether a snapshot would list it.
    pub(crate) fn has_alarm(&self, name: &str) -> bool {
        let is_grid_offline = self.id == AgentId::grid() && !self.presence.online;
        self.alarms().any(|alarm| alarm.name == name) || is_grid_offline && name == AlarmKind::AgentOffline.name()
    }

    /// Its status, unless that is left over from before it went offline.
    pub fn live_status(&self) -> Option<&Status> {
        self.status.as_ref().filter(|_| self.presence.online)
    }
}

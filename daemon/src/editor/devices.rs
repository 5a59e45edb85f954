//! The devices that the page can choose from, and the click that tells them apart.

use std::time::Duration;

use mahas_agents::{NoRoom, TestedLoad};
use mahas_drivers::{ClickOutcome, Found, Purpose};
use mahas_protocol::{Node, Watts};
use mahas_transports::mdns;
use mahas_web::setup::{
    Click, Clicked, Devices, FoundDevice, Fruitless, ProposedAgent, Refusal, RefusalCause as Cause, Responder,
};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::{aside, tables};
use crate::client::{self, Client, Ending, Setup};
use crate::setup::{connections, proposal};
use crate::{Config, Gateway};

/// The keys by which two tables mean the same device.
const IDENTITY: [&str; 7] = ["via", "dialect", "topic", "channel", "entity", "charger", "unit_id"];
const CONNECTING: Duration = Duration::from_secs(2);

pub async fn list(gateway: &Gateway, running: &Config) -> Result<Devices, Refusal> {
    let (search, running) = (gateway.search().await?, running.clone());
    aside(move || {
        let ((found, fruitless), configured) = (search.findings(), tables::of(&running));
        Ok(Devices {
            devices: found.iter().map(|one| describe(one, &found, &configured)).collect(),
            fruitless: fruitless.into_iter().map(|(connection, error)| Fruitless { connection, error }).collect(),
        })
    })
    .await
}

fn describe(one: &Found, found: &[Found], configured: &Value) -> FoundDevice {
    let device: Value = one.keys.iter().cloned().collect();
    let is_commanded = matches!(one.purpose, Purpose::Switch | Purpose::Setpoint);
    let proposal = is_commanded.then(|| proposal::propose(one, found)).flatten();
    let name = |other: Option<&Found>| other.map(|other| other.name.clone());
    FoundDevice {
        name: one.name.clone(),
        purpose: one.purpose.name(),
        roles: proposal::roles(one, found).into_iter().map(Purpose::name).collect(),
        area: one.area.clone(),
        dialect: one.observation.dialect,
        connection: one.connection.clone(),
        state: one.observation.state.clone(),
        used_by: user(one, &device, configured),
        proposal: proposal.map(|it| ProposedAgent { kind: it.kind, sensor: name(it.sensor), meter: name(it.meter) }),
        device,
    }
}

fn user(one: &Found, device: &Value, configured: &Value) -> Option<String> {
    let (roles, field): (&[&str], _) = match one.purpose {
        Purpose::Switch => (&["switch", "boost"], None),
        Purpose::Setpoint => (&["setpoint"], None),
        Purpose::Sensor => (&["sensor"], Some("field")),
        Purpose::Mains | Purpose::Meter => (&["meter"], Some("field")),
    };
    let is_it = |table: &Value| IDENTITY.into_iter().chain(field).all(|key| table[key] == device[key]);
    let has_it = |holder: &Value| {
        let is_or_lists_it = |given: &Value| given.as_array().map_or(is_it(given), |list| list.iter().any(is_it));
        roles.iter().any(|role| is_or_lists_it(&holder[role]))
    };
    // A hybrid inverter's panels and its battery have the same table.
    let is_its_kind = |agent: &Value| one.certain_kind().is_none_or(|kind| agent["kind"] == kind);
    let mut agents = configured["agents"].as_object().into_iter().flatten();
    let agent = agents.find(|(_, agent)| has_it(agent) && is_its_kind(agent)).map(|(id, _)| id.clone());
    has_it(&configured["grid"]).then(|| "grid".into()).or(agent)
}

pub fn browse() -> Result<Vec<Responder>, Refusal> {
    let found = connections::browse(mdns::GROUP)
        .map_err(|error| Refusal::new(Cause::Unreachable, format_args!("{error:#}")))?;
    Ok(found.into_iter().map(|(name, url)| Responder { name, url }).collect())
}

pub async fn click(Click { device, power_w }: Click, gateway: &Gateway, running: &Config) -> Result<Clicked, Refusal> {
    let switch = read_switch(device).map_err(|problem| Refusal::new(Cause::Invalid, problem).at(&["device"]))?;
    let clicked: Vec<_> = switch.actuators().into_iter().map(|(_, name)| name).collect();
    let mut agents = running.agents();
    let owner = agents.find(|(_, its)| its.devices.actuators().iter().any(|(_, name)| clicked.contains(name)));
    let load = match (owner, power_w) {
        (Some((agent, _)), _) if running.is_watch_only() => TestedLoad::Agent(agent.id.clone()),
        (Some((agent, _)), _) => {
            return Err(Refusal::new(Cause::InUse, format_args!("{} steers this switch", agent.id)));
        }
        (None, Some(watts)) if watts > Watts::ZERO => TestedLoad::Rated(watts),
        (None, Some(_)) => return Err(Refusal::new(Cause::Invalid, "give a power above 0").at(&["power_w"])),
        (None, None) => TestedLoad::Unknown,
    };
    let (report, reported) = oneshot::channel();
    let node = mahas_drivers::click(&switch, |outcome| _ = report.send(outcome));
    let node = node.ok_or_else(|| Refusal::new(Cause::Missing, "give the switch's table").at(&["device"]))?;
    let setup = gateway.present_setup().await?;
    let (report_room, room) = oneshot::channel();
    let clearance = running.house.clearance(&load, running.is_watch_only(), |room| _ = report_room.send(room));
    let clearance = connect(clearance, &setup).await?;
    let outcome = async {
        room.await.unwrap_or(Err(NoRoom::Unmeasured)).map_err(lack_of_room)?;
        let client = connect(node, &setup).await?;
        let outcome = reported.await.unwrap_or(ClickOutcome::NotRestored);
        client.stop(Ending::Handover).await;
        Ok::<_, Refusal>(outcome)
    };
    let outcome = outcome.await;
    clearance.stop(Ending::Stop).await;
    match outcome? {
        ClickOutcome::Done { was_on } => Ok(Clicked { was_on }),
        ClickOutcome::NoAnswer => {
            Err(Refusal::new(Cause::NoAnswer, "it does not say whether it is on, so it was left alone"))
        }
        ClickOutcome::NotSwitched => Err(Refusal::new(Cause::NotSwitched, "it did not move")),
        ClickOutcome::NotRestored => {
            log::warn!("{} has not confirmed that it is back after a test click", clicked.concat());
            Err(Refusal::new(Cause::NotRestored, "it has not confirmed that it is back as it was; go and look"))
        }
    }
}

async fn connect(node: Box<dyn Node>, setup: &Setup) -> Result<Client, Refusal> {
    let client = client::spawn(node, setup).map_err(|error| Refusal::new(Cause::Busy, error))?;
    if tokio::time::timeout(CONNECTING, client.handle().connected()).await != Ok(true) {
        return Err(Refusal::new(Cause::NoAnswer, "the broker cannot be reached"));
    }
    Ok(client)
}

fn lack_of_room(why: NoRoom) -> Refusal {
    match why {
        NoRoom::Full => {
            Refusal::new(Cause::NearLimit, "it may not fit under a limit; switch something off, or give its power_w")
        }
        NoRoom::Unmeasured => {
            Refusal::new(Cause::LoadUnknown, "the mains meter has no trusted reading, so it is not known to fit")
        }
    }
}

fn read_switch(table: Value) -> Result<mahas_drivers::Devices, String> {
    let mut switch =
        mahas_drivers::Devices::deserialize(json!({ "switch": table })).map_err(|error| error.to_string())?;
    let loaded = switch.load(&|_| Err("the page reads no files".into()));
    loaded.and_then(|()| switch.check()).map_err(|fault| fault.problem)?;
    Ok(switch)
}

//! The device keys of an `[agents.X]` table, and the mains meter.

use std::fmt;
use std::time::Duration;

use mahas_protocol::device::{Equipment, Fallback, Roles, SetpointKind};
use mahas_protocol::{AgentId, Invalid, Watts};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};

use crate::device::{Device, Quantity, Role, TimerChoice, Unit};
use crate::dialect::{Setup, Timer};
use crate::link::DeviceLink;
use crate::via::Need;

const USUAL_DEADMAN_S: u32 = 600;
/// Zigbee counts its timer in 16-bit tenths of a second.
const DEADMAN_RANGE_S: std::ops::RangeInclusive<u32> = 30..=6000;
const MOST_SENSORS: usize = 16;
/// From one in two hours to one a second.
const WRITES_PER_DAY: std::ops::RangeInclusive<u32> = 12..=86_400;
/// Devices that are handed back unattended are spread over this share of the dead-man time.
const STAGGER_SHARE: f64 = 0.05;
const BOOST: &str = "boost";

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Devices {
    /// On and off. Its power is used unless there is a `meter`, and its probes unless there is a `sensor`.
    #[serde(deserialize_with = "switch")]
    switch: Option<Device>,
    /// Takes a number, which is rounded down. With a `switch` too, the two are in series.
    #[serde(deserialize_with = "setpoint")]
    setpoint: Option<Device>,
    /// One device, or a list of up to 16. If two give the same quantity, the latest counts.
    #[serde(deserialize_with = "one_or_many")]
    #[schemars(with = "Sensors")]
    sensor: Vec<Device>,
    /// Power and energy.
    #[serde(deserialize_with = "meter")]
    meter: Option<Device>,
    /// A heat pump's second contact. It falls back to off.
    #[serde(deserialize_with = "switch")]
    boost: Option<Device>,
    /// What its devices do when mahas stops. Default: `on` for `heat-pump`, `appliance`, `fridge`, `ventilation` and a
    /// room with `thermostat_c`, else `off`.
    fallback: Option<FallbackChoice>,
    /// How long a device's own timer waits if mahas dies: 30 to 6000. Default: 600.
    deadman_s: Option<u32>,
    /// The set-point's budget, which spares its flash: 12 to 86,400. Cuts and fallbacks are always sent. Default: 180;
    /// 48 for a thermostat; 96 for a battery's mode; 40,000 for an inverter's power.
    writes_per_day: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Fallback")]
enum FallbackChoice {
    Off,
    On,
    Restore,
}

impl Devices {
    pub const KEYS: &[&str] =
        &["switch", "setpoint", "sensor", "meter", "boost", "fallback", "deadman_s", "writes_per_day"];

    /// Without devices an agent needs no driver.
    pub fn is_empty(&self) -> bool {
        self.all().next().is_none()
    }

    pub fn roles(&self) -> Roles {
        let kind = |device: &Device| match device.unit {
            _ if device.modes.is_some() => SetpointKind::Mode,
            Some(Unit::C | Unit::F) => SetpointKind::Temperature,
            Some(Unit::K) => SetpointKind::Offset,
            _ => SetpointKind::Power,
        };
        Roles {
            switch: self.switch.is_some(),
            setpoint: self.setpoint.as_ref().map(kind),
            boost: self.boost.is_some(),
            sensor: !self.sensor.is_empty(),
            meter: self.meter.is_some() || self.setpoint.as_ref().is_some_and(|device| device.keys.always_meters()),
            switches_phases: self.setpoint.as_ref().is_some_and(|device| device.switches_phases),
        }
    }

    /// What is handed back may then draw, so it counts as falling back to on.
    pub fn fallback(&self, equipment: Equipment) -> Fallback {
        match self.fallback {
            Some(FallbackChoice::Off) => Fallback::Off,
            Some(FallbackChoice::On | FallbackChoice::Restore) => Fallback::On,
            None => equipment.fallback,
        }
    }

    /// Whether the devices are handed back as they were found.
    pub fn restores(&self) -> bool {
        self.fallback == Some(FallbackChoice::Restore)
    }

    /// Takes in the files that the devices name, such as a register map. Call it before anything else.
    pub fn load(&mut self, read_file: &dyn Fn(&str) -> Result<String, String>) -> Result<(), Invalid> {
        let roles = [
            (Role::Switch, self.switch.as_mut_slice()),
            (Role::Setpoint, self.setpoint.as_mut_slice()),
            (Role::Meter, self.meter.as_mut_slice()),
            (Role::Sensor, self.sensor.as_mut_slice()),
            (Role::Switch, self.boost.as_mut_slice()),
        ];
        for (role, devices) in roles {
            for device in devices {
                device.load(read_file).map_err(|fault| fault.under(&[role.key()]))?;
                *device = device.clone().in_role(role);
            }
        }
        Ok(())
    }

    /// One for each device that is reached through a connection.
    pub fn needs(&self) -> Vec<Need<'_>> {
        self.all().filter_map(|(role, device)| device.need(role)).collect()
    }

    pub fn check(&self) -> Result<(), Invalid> {
        let (shortest, longest) = DEADMAN_RANGE_S.into_inner();
        let in_range = self.deadman_s.is_none_or(|seconds| DEADMAN_RANGE_S.contains(&seconds));
        Invalid::unless(in_range, "deadman_s", format_args!("deadman_s is from {shortest} to {longest}"))?;
        Invalid::unless(self.sensor.len() <= MOST_SENSORS, "sensor", format_args!("at most {MOST_SENSORS} sensors"))?;
        if let Some(writes) = self.writes_per_day {
            let (fewest, most) = WRITES_PER_DAY.into_inner();
            let problem = format_args!("writes_per_day is from {fewest} to {most}");
            Invalid::unless(WRITES_PER_DAY.contains(&writes), "writes_per_day", problem)?;
            Invalid::unless(self.setpoint.is_some(), "writes_per_day", "only a setpoint has a budget of writes")?;
        }
        if let Some(boost) = &self.boost {
            boost.check(Role::Switch).map_err(|fault| fault.under(&[BOOST]))?;
            let names: Vec<_> = self.actuators().into_iter().map(|(_, name)| name).collect();
            let is_own = names.split_last().is_some_and(|(own, others)| !others.is_empty() && !others.contains(own));
            Invalid::unless(is_own, BOOST, "boost is a second contact, beside a switch or a setpoint")?;
        }
        for (index, sensor) in self.sensor.iter().enumerate().filter(|_| self.sensor.len() > 1) {
            sensor.check(Role::Sensor).map_err(|fault| fault.under(&["sensor", &index.to_string()]))?;
        }
        self.all().try_for_each(|(role, device)| device.check(role).map_err(|fault| fault.under(&[role.key()])))
    }

    /// What is commanded, as the role's key and words that are the same for any two settings of one relay or input.
    pub fn actuators(&self) -> Vec<(&'static str, String)> {
        let commanded = self.all().filter(|(role, _)| matches!(role, Role::Switch | Role::Setpoint));
        let name = |role, device: &Device| match &device.via {
            Some(via) => format!("via {} {}", via.connection, device.keys.actuator(device, role)),
            None => device.keys.actuator(device, role),
        };
        commanded
            .map(|(role, device)| (if self.is_boost(device) { BOOST } else { role.key() }, name(role, device)))
            .collect()
    }

    /// Whether an agent that generates and one that stores may share the set-point's device, as a hybrid inverter.
    pub fn has_part_per_flow(&self) -> bool {
        self.setpoint.as_ref().is_some_and(|device| device.keys.has_part_per_flow())
    }

    /// The topics on which these devices take commands, which no other device may write to.
    pub fn command_filters(&self) -> Vec<String> {
        self.links(&AgentId::all(), None).flat_map(|link| link.dialect.command_filters()).collect()
    }

    /// The topics on which these devices report.
    pub fn report_filters(&self, id: &AgentId) -> Vec<String> {
        crate::link::subscriptions(&self.links(id, None).collect::<Vec<_>>())
    }

    /// What the owner should know about these devices, each a sentence that follows the agent's id.
    pub fn warnings(&self, equipment: Equipment) -> Vec<String> {
        let mut warnings = Vec::new();
        for link in self.links(&AgentId::all(), Some(equipment)) {
            let name = link.device.keys.dialect();
            if self.is_timerless(&link) {
                let stuck = if self.fallback(equipment) == Fallback::Off { "on" } else { "off" };
                warnings.push(match link.role {
                    Role::Switch => format!(
                        "its {name} switch has no dead-man timer, so it stays {stuck} if the gateway dies while it is \
                         {stuck}; {}",
                        link.device.keys.timer_advice()
                    ),
                    _ => format!(
                        "its {name} set-point has no dead-man timer, so the last value holds if the gateway dies; if \
                         the device has a watchdog, say timer = \"device\""
                    ),
                });
            }
            warnings.extend(link.device.keys.warning(link.role));
        }
        warnings
    }

    /// Whether the last command would hold if the gateway died.
    pub fn lacks_timer(&self, equipment: Equipment) -> bool {
        self.links(&AgentId::all(), Some(equipment)).any(|link| self.is_timerless(&link))
    }

    fn is_timerless(&self, link: &DeviceLink) -> bool {
        let has_timer = link.device.timer == Some(TimerChoice::Device) || link.device.keys.has_timer();
        match link.role {
            Role::Switch => link.dialect.timer() == Timer::None,
            Role::Setpoint => !has_timer && self.switch.is_none(),
            _ => false,
        }
    }

    fn configured_deadman(&self) -> Duration {
        Duration::from_secs(self.deadman_s.unwrap_or(USUAL_DEADMAN_S).into())
    }

    /// Differs between agents that are handed back, so that they do not all start in one second.
    pub(crate) fn stagger(&self, agent: &AgentId) -> Option<Duration> {
        // Multiples of the golden ratio spread evenly, also for ids that differ only in their last digit.
        let golden = (5f64.sqrt() - 1.0) / 2.0;
        let place =
            agent.as_str().bytes().fold(0.0, |place: f64, byte| (place * 31.0 + f64::from(byte) * golden).fract());
        self.restores().then(|| Duration::from_secs(self.configured_deadman().mul_f64(STAGGER_SHARE * place).as_secs()))
    }

    /// A timer that the owner has set on the device cannot be staggered.
    pub(crate) fn deadman(&self, agent: &AgentId) -> Duration {
        let is_owners = self.all().any(|(_, device)| device.timer == Some(TimerChoice::Device));
        self.configured_deadman() - self.stagger(agent).filter(|_| !is_owners).unwrap_or_default()
    }

    pub(crate) fn switch(&self) -> Option<&Device> {
        self.switch.as_ref()
    }

    pub(crate) fn writes_per_day(&self) -> Option<u32> {
        self.writes_per_day
    }

    fn is_boost(&self, device: &Device) -> bool {
        self.boost.as_ref().is_some_and(|boost| std::ptr::eq(boost, device))
    }

    pub(crate) fn links(&self, agent: &AgentId, equipment: Option<Equipment>) -> impl Iterator<Item = DeviceLink> {
        let (deadman, fallback) =
            (self.deadman(agent), equipment.map_or(Fallback::Off, |equipment| self.fallback(equipment)));
        self.all().zip(0..).map(move |((role, device), seat)| {
            let fallback = if self.is_boost(device) { Fallback::Off } else { fallback };
            let fallback = if role == Role::Switch { device.contact_fallback(fallback) } else { fallback };
            DeviceLink::new(Setup {
                device: device.clone(),
                keys: (),
                role,
                agent: agent.clone(),
                equipment,
                seat,
                fallback,
                deadman,
            })
        })
    }

    /// The boost contact comes last.
    fn all(&self) -> impl Iterator<Item = (Role, &Device)> {
        let single = [(Role::Switch, &self.switch), (Role::Setpoint, &self.setpoint), (Role::Meter, &self.meter)];
        let sensors = self.sensor.iter().map(|device| (Role::Sensor, device));
        let boost = self.boost.iter().map(|device| (Role::Switch, device));
        single.into_iter().filter_map(|(role, device)| Some((role, device.as_ref()?))).chain(sensors).chain(boost)
    }
}

fn switch<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Device>, D::Error> {
    Ok(Option::<Device>::deserialize(deserializer)?.map(|device| device.in_role(Role::Switch)))
}

fn setpoint<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Device>, D::Error> {
    Ok(Option::<Device>::deserialize(deserializer)?.map(|device| device.in_role(Role::Setpoint)))
}

fn meter<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Device>, D::Error> {
    Ok(Option::<Device>::deserialize(deserializer)?.map(|device| device.in_role(Role::Meter)))
}

/// Written by hand, because an untagged enum would lose the key and line of a fault.
fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Device>, D::Error> {
    struct OneOrMany;

    impl<'de> Visitor<'de> for OneOrMany {
        type Value = Vec<Device>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a table with dialect and topic, or a list of them")
        }

        fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Vec<Device>, A::Error> {
            Ok(vec![Device::deserialize(MapAccessDeserializer::new(map))?])
        }

        fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Vec<Device>, A::Error> {
            Vec::deserialize(SeqAccessDeserializer::new(list))
        }
    }

    Ok(deserializer.deserialize_any(OneOrMany)?.into_iter().map(|device| device.in_role(Role::Sensor)).collect())
}

#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
enum Sensors {
    One(Box<Device>),
    Several(Vec<Device>),
}

/// `[grid] meter`.
#[derive(Clone, Debug, PartialEq, JsonSchema)]
#[schemars(transparent)]
pub struct Meter {
    device: Device,
    #[schemars(skip)]
    limit: Watts,
}

impl<'de> Deserialize<'de> for Meter {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self { device: Device::deserialize(deserializer)?.in_role(Role::Meter), limit: Watts::ZERO })
    }
}

impl Meter {
    /// Between readings. A Linky cuts the supply after about this long at two and a half times the contract.
    pub const TOO_SLOW: Duration = Duration::from_secs(20);

    /// Names the connection's limit, so that a site larger than a home has its readings believed.
    pub fn guarding(self, limit: Watts) -> Self {
        Self { limit, ..self }
    }

    /// As [`Devices::load`].
    pub fn load(&mut self, read_file: &dyn Fn(&str) -> Result<String, String>) -> Result<(), Invalid> {
        self.device.load(read_file)?;
        self.device = self.device.clone().in_role(Role::Meter);
        Ok(())
    }

    pub fn need(&self) -> Option<Need<'_>> {
        self.device.need(Role::Meter)
    }

    pub fn check(&self) -> Result<(), Invalid> {
        self.device.check(Role::Meter)?;
        let power = self.device.picked(Role::Meter) == Some(Quantity::Power);
        Invalid::unless(power, "unit", "the mains meter must give power, not energy")
    }

    /// Whether its state says which price holds.
    pub fn tells_tariff(&self) -> bool {
        self.device.keys.dialect() == "linky"
    }

    /// The key of the role in which `devices` has this very device, whose power would count as the house's and as
    /// the agent's. With `has_relay` a switch does not count, since clamp meters have a relay that they do not measure.
    pub fn role_among(&self, devices: &Devices, has_relay: bool) -> Option<&'static str> {
        let gauge = |role, device: &Device| (device.via.clone(), device.keys.gauge(device, role));
        // Shelly's clamp meters go by names such as shellyem3-… and shellyproem50-….
        let place = self.device.keys.place();
        let model = place.rsplit('/').next().and_then(|name| name.strip_prefix("shelly")?.split('-').next());
        let has_relay = has_relay || model.is_some_and(|model| model.contains("em"));
        let mut measuring =
            devices.all().filter(|&(role, _)| role == Role::Meter || role == Role::Switch && !has_relay);
        measuring
            .find(|&(role, device)| gauge(role, device) == gauge(Role::Meter, &self.device))
            .map(|(role, _)| role.key())
    }

    /// The topics on which the meter takes commands, which no other device may write to.
    pub fn command_filters(&self) -> Vec<String> {
        self.link().dialect.command_filters()
    }

    /// The topics on which the meter reports.
    pub fn report_filters(&self) -> Vec<String> {
        crate::link::subscriptions([&self.link()])
    }

    pub(crate) fn link(&self) -> DeviceLink {
        DeviceLink::new(Setup {
            device: self.device.clone(),
            keys: (),
            role: Role::Meter,
            agent: AgentId::grid(),
            equipment: None,
            seat: 0,
            fallback: Fallback::Off,
            deadman: Duration::ZERO,
        })
        .guarding(self.limit)
    }
}

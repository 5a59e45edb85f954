//! What stands in a house.

use std::str::FromStr;

use mahas_protocol::device::{Roles, SetpointKind};
use mahas_protocol::{AgentId, Home, Money, Watts};
use serde::Deserialize;
use serde_json::Value;

use crate::devices;
use crate::outside::Circumstances;
use crate::things::{Actuator, Spec};

#[derive(Clone)]
pub struct Description {
    pub home: Home,
    pub limit_w: Watts,
    pub items: Vec<Item>,
    pub circumstances: Circumstances,
    pub seed: u64,
}

/// One agent's equipment.
#[derive(Clone)]
pub struct Item {
    pub id: AgentId,
    pub kind: String,
    pub rating: Watts,
    /// Money for an hour at satisfaction 0.
    pub worth: Money,
    pub(crate) spec: Spec,
    pub(crate) actuator: Actuator,
    pub(crate) roles: Roles,
    pub(crate) sensed: bool,
    pub(crate) has_slow_sensor: bool,
    /// The share of its power on each phase.
    pub(crate) phases: [f64; 3],
}

/// A way in which equipment can differ from the usual guess. Its agent is not told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Physics {
    HeatPump,
    HeavyWalls,
    Layered,
    SlowSensor,
}

impl FromStr for Physics {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "heat-pump" => Ok(Self::HeatPump),
            "heavy-walls" => Ok(Self::HeavyWalls),
            "layered" => Ok(Self::Layered),
            "slow-sensor" => Ok(Self::SlowSensor),
            _ => Err("expected heat-pump, heavy-walls, layered or slow-sensor"),
        }
    }
}

impl Item {
    /// From the keys of an `[agents.X]` table. Its devices fill the same `roles` or, with none, the usual ones.
    pub fn new(id: AgentId, keys: &Value, rating: Watts, worth: Money, roles: Roles) -> Result<Self, String> {
        let spec = Spec::deserialize(keys).map_err(|error| format!("{id} cannot be simulated: {error}"))?;
        let is_battery = matches!(spec, Spec::Battery(_));
        let actuator = match roles.setpoint {
            _ if matches!(spec, Spec::HeatPump(_)) => Actuator::Controller,
            Some(SetpointKind::Mode) if is_battery => Actuator::Inverter,
            None if is_battery && roles.meter => Actuator::Inverter,
            Some(SetpointKind::Temperature) => Actuator::Thermostat,
            Some(SetpointKind::Power) if !(roles.switch && spec.needs_plug()) => Actuator::PowerSetpoint,
            _ if roles.switch => Actuator::Plug,
            _ => spec.usual_actuator(),
        };
        let sensed = spec.has_sensor(roles.sensor || roles == Roles::default());
        Ok(Self {
            kind: keys["kind"].as_str().unwrap_or_default().to_owned(),
            id,
            rating,
            worth,
            spec,
            actuator,
            roles,
            sensed,
            has_slow_sensor: false,
            phases: [1.0 / 3.0; 3],
        })
    }

    /// Counted from 0. Otherwise it has a third on each.
    pub fn put_on_phase(&mut self, phase: usize) {
        self.phases = std::array::from_fn(|other| f64::from(other == phase));
    }

    pub fn set_physics(&mut self, physics: Physics) -> Result<(), String> {
        let refusal = |what: &str| Err(format!("{} is not {what}", self.id));
        match (physics, &mut self.spec) {
            (Physics::HeatPump, Spec::Room(room)) if room.only_heats() => room.has_heat_pump = true,
            (Physics::HeatPump, _) => return refusal("a room that is only heated"),
            (Physics::HeavyWalls, spec) => match spec.room() {
                Some(room) => room.has_heavy_walls = true,
                None => return refusal("a room"),
            },
            (Physics::Layered, Spec::WaterHeater(tank)) => tank.is_layered = true,
            (Physics::Layered, _) => return refusal("a water heater"),
            (Physics::SlowSensor, Spec::Room(_) | Spec::HeatPump(_) | Spec::WaterHeater(_) | Spec::Fridge(_))
                if self.sensed =>
            {
                self.has_slow_sensor = true;
            }
            (Physics::SlowSensor, _) => return refusal("something with a temperature sensor"),
        }
        Ok(())
    }

    pub(crate) fn takes_commands(&self) -> bool {
        match self.actuator {
            Actuator::Inverter => self.roles.setpoint.is_some(),
            other => other != Actuator::None,
        }
    }

    /// The device keys with which a driver finds its simulated devices.
    pub fn devices(&self) -> Value {
        devices::keys(self)
    }

    /// Replaces the guess at a room's heat loss. False if this is no room.
    pub fn set_heat_loss(&mut self, watts_per_k: f64) -> bool {
        let Some(room) = self.spec.room() else { return false };
        room.loss_w_per_k = Some(watts_per_k);
        true
    }
}

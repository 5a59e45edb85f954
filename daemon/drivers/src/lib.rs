//! Drivers: they speak each device's dialect, so that agents need only watts and degrees.
//!
//! A *dialect* spells and reads one firmware's messages. A *link* is one device in one role. The *relay* and the *set-point control*
//! work out what their device may be drawing. A *driver* joins them into one agent's `mahas/device/<id>/state`.

mod actuator;
mod amperes;
mod boost;
mod chatter;
mod currents;
mod device;
mod dialect;
mod driver;
mod flood;
mod handback;
mod link;
mod mains;
mod metering;
mod orders;
mod payload;
mod phrases;
mod power;
mod relay;
mod report;
mod rest;
mod senses;
mod setpoint;
mod settings;
mod state;
mod survey;
mod timing;
mod via;

use mahas_protocol::device::Equipment;
use mahas_protocol::{AgentId, Node};

pub use settings::{Devices, Meter};
pub use survey::{Checkup, ClickOutcome, Discovery, Found, Observation, Purpose};
pub use via::{Need, modbus_profiles};

/// The node `driver/<id>`. The devices must have passed [`Devices::check`].
pub fn driver(id: AgentId, devices: &Devices, equipment: Equipment) -> Box<dyn Node> {
    Box::new(driver::Driver::new(id, devices, equipment))
}

/// Like [`driver`], but it only listens: it sends its devices nothing, and reports each set as carried out.
pub fn dry_driver(id: AgentId, devices: &Devices, equipment: Equipment) -> Box<dyn Node> {
    Box::new(driver::Driver::new(id, devices, equipment).dry())
}

/// A node that moves the switch for a moment, puts it back as it was found, and reports once. `None` without a switch.
pub fn click(devices: &Devices, report: impl FnOnce(ClickOutcome) + Send + 'static) -> Option<Box<dyn Node>> {
    Some(Box::new(survey::Click::new(devices.switch()?, Box::new(report))))
}

/// The node `driver/grid`. The meter must have passed [`Meter::check`].
pub fn mains_driver(meter: &Meter) -> Box<dyn Node> {
    Box::new(mains::Mains::new(meter))
}

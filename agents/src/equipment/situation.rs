//! All that an equipment agent knows. Every bit of it came in a message or from its own settings.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use mahas_protocol::control::Wish;
use mahas_protocol::device::{Flow, Press, Quantity, Roles, SetpointKind, Setting};
use mahas_protocol::dispatch::{Order, OrderNumber};
use mahas_protocol::emergency::Balance;
use mahas_protocol::forecast::{Forecast, WeatherPoint};
use mahas_protocol::{AgentId, Home, Instant, Money, Now, Trust, Watts};

use super::AcceptedPlan;
use crate::overrides::Overrides;
use crate::percent::Percent;
use crate::readings::{Level, Readings};

/// Each end of the balance control scales `worth` by this.
const BALANCE_RANGE: f64 = 8.0;

/// What the driver says of its device, beside the readings.
#[derive(Clone, Copy, Debug, Default)]
pub struct Device {
    pub online: Option<bool>,
    pub setting: Option<Setting>,
    pub button: Option<Press>,
    pub least_w: Option<Watts>,
}

impl Device {
    pub fn is_offline(&self) -> bool {
        self.online == Some(false)
    }
}

pub struct Situation {
    pub id: AgentId,
    pub home: Home,
    pub roles: Roles,
    pub rating: Watts,
    pub flow: Flow,
    pub configured_worth: Money,
    pub sensor_stale_after: Duration,
    pub cycle: Duration,
    pub import_limit: Watts,
    /// Shorter than `cycle` while the relay has starts to spare.
    pub paced_cycle: Duration,
    pub export_limit: Option<Watts>,
    /// The house has a battery that covers whatever is drawn, and cannot be told to hold.
    pub has_unsteered_battery: bool,
    pub has_capacity_tariff: bool,
    pub now: Now,
    pub started: Instant,
    pub device: Device,
    /// Until when a load that went out of reach while it ran is expected back.
    pub expected_until: Option<Instant>,
    pub readings: Readings,
    pub steers_by: &'static [Quantity],
    /// `None` before the first decision and after a grant has expired.
    pub granted: Option<Watts>,
    /// Whether the device is meant to be drawing.
    pub running: bool,
    pub plan: Option<AcceptedPlan>,
    pub overrides: Overrides,
    pub weather: Forecast<WeatherPoint>,
    /// The house's import as of the last request or status, with what this equipment drew then.
    pub balance: Option<(Balance, Watts)>,
    /// The open orders that it has been awarded.
    pub orders: BTreeMap<OrderNumber, Order>,
}

impl Situation {
    /// What the device is measured to draw or, failing that, is set to. For a generator, what it makes.
    pub fn draw(&self) -> Watts {
        if self.flow == Flow::Generator {
            return self.power().trusted().unwrap_or_default();
        }
        let unconfirmed = self.device.setting.map(|setting| match self.power().trusted() {
            // A set-point is followed gradually, so the last measurement is the best guess until the next.
            Some(last) if self.takes_any_power() => last.min(setting.high_w).max(setting.low_w),
            _ => setting.low_w,
        });
        self.measured().or(unconfirmed).unwrap_or_default()
    }

    /// Like [`draw`](Self::draw), but negative for a generator.
    pub fn net_draw(&self) -> Watts {
        if self.flow == Flow::Generator { -self.draw() } else { self.draw() }
    }

    /// The device's power, if it was measured under the present setting.
    pub fn measured(&self) -> Option<Watts> {
        self.power().trusted().filter(|_| self.device.setting.is_none_or(|setting| setting.measured))
    }

    /// The device's last power, which may be from before its present setting.
    pub fn power(&self) -> Trust<Watts> {
        self.readings.power.at(self.now.steady)
    }

    pub fn level(&self, quantity: Quantity) -> Trust<f64> {
        self.readings.level(quantity).map_or(Trust::Missing, |level| level.at(self.now.steady))
    }

    /// In °C.
    pub fn temperature(&self) -> Trust<f64> {
        self.level(Quantity::Temperature)
    }

    /// In percent.
    pub fn is_first_state_overdue(&self) -> bool {
        /// A device that has not said by then whether it is on will not say.
        const FOUND_WITHIN: Duration = Duration::from_secs(20);
        self.now.steady - self.started >= FOUND_WITHIN
    }

    /// While it is trusted.
    pub fn charge(&self) -> Option<Percent> {
        self.level(Quantity::Charge).trusted().map(Percent)
    }

    /// A window that is not known to be open stops no heating.
    pub fn is_window_open(&self) -> bool {
        self.readings.window_open.at(self.now.steady) == Trust::Trusted(true)
    }

    pub fn is_occupied(&self) -> bool {
        self.readings.occupied.at(self.now.steady) == Trust::Trusted(true)
    }

    pub fn plugged_in(&self) -> Trust<bool> {
        self.readings.plugged_in.at(self.now.steady)
    }

    /// Or expected back in a moment.
    pub fn is_reachable(&self) -> bool {
        !self.device.is_offline() || self.expected_until.is_some()
    }

    pub fn takes_any_power(&self) -> bool {
        self.roles.setpoint == Some(SetpointKind::Power)
    }

    /// The levels that it steers by and has ever heard or, before the first report, all of them.
    pub(super) fn watched(&self) -> impl Iterator<Item = (Quantity, &Level)> {
        let all = || self.steers_by.iter().filter_map(|&quantity| Some((quantity, self.readings.level(quantity)?)));
        let unheard = all().all(|(_, level)| !level.has_reported());
        all().filter(move |(_, level)| self.roles.sensor && (unheard || level.has_reported()))
    }

    /// Its sensor has yet to say anything that it steers by.
    pub(super) fn is_blind(&self) -> bool {
        self.roles.sensor && self.watched().all(|(_, level)| !level.has_reported())
    }

    /// The sensor has had its time to give a trusted value and has not, or is frozen. Waiting will not help.
    pub fn is_sensor_lost(&self) -> bool {
        self.watched().any(|(_, level)| level.is_lost(self.now.steady))
    }

    pub fn wishes(&self) -> impl Iterator<Item = &Wish> {
        self.overrides.at(self.now.wall)
    }

    pub fn is_boosted_at(&self, time: Timestamp) -> bool {
        self.overrides.at(time).any(|wish| *wish == Wish::Boost)
    }

    pub fn is_boosted(&self) -> bool {
        self.is_boosted_at(self.now.wall)
    }

    pub fn is_away_at(&self, time: Timestamp) -> bool {
        self.overrides.at(time).any(|wish| *wish == Wish::Away) && !self.is_boosted_at(time)
    }

    pub fn manual_at(&self, time: Timestamp) -> Option<bool> {
        self.overrides.at(time).find_map(|wish| if let Wish::Manual { on } = wish { Some(*on) } else { None })
    }

    pub fn manual(&self) -> Option<bool> {
        self.manual_at(self.now.wall)
    }

    pub fn worth(&self) -> Money {
        let balance =
            self.wishes().find_map(|wish| if let Wish::Balance { value } = wish { Some(*value) } else { None });
        Money(self.configured_worth.0 * BALANCE_RANGE.powf(balance.unwrap_or(0.0)))
    }

    /// The plan and the slot that holds now, while there is one.
    pub fn planned(&self) -> Option<(&AcceptedPlan, usize)> {
        let plan = self.plan.as_ref()?;
        Some((plan, plan.slot_at(self.now.wall)?))
    }

    /// The most that it can be planned to draw in a slot that starts at `time`.
    pub fn available_at(&self, time: Timestamp) -> Watts {
        if self.is_reachable() && self.manual_at(time) != Some(false) { self.rating } else { Watts::ZERO }
    }
}

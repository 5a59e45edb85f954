//! What a space says of itself.

use mahas_protocol::{Celsius, Doing, Fixed, Kelvin, hours_between};

use super::{Sight, Space};
use crate::equipment::{AcceptedPlan, Description, Situation, Thermal};
use crate::learning::room_model::Inputs;
use crate::phrases::{Kept, Reason, Reservation};

/// Prices within this share of one another are flat.
const FLAT_WITHIN: f64 = 0.03;
/// An aim this far inside the band stores heat.
const STORING_K: Kelvin = Kelvin(0.6);
/// Less of its heat than this is standby.
const WORKING_SHARE: f64 = 0.1;

fn has_flat_prices(plan: &AcceptedPlan) -> bool {
    let day = plan.slots.iter().take_while(|slot| hours_between(plan.slots[0].start, slot.start) < 24.0);
    let (least, most) =
        day.fold((f64::MAX, f64::MIN), |(least, most), slot| (least.min(slot.import.0), most.max(slot.import.0)));
    most - least <= FLAT_WITHIN * most.abs()
}

impl Space {
    /// `None` while its sensor is awaited.
    pub fn describe(&self, situation: &Situation) -> Option<Description> {
        let thermal = self.thermal(situation)?;
        let mut status = thermal.describe(situation, Kept::Room);
        let own_thermostat = if Self::is_steered(situation) {
            self.setpoint().map(|setpoint| self.explain_setpoint(situation, &thermal, setpoint))
        } else {
            self.is_left_to_dial(situation).then_some(Reason::OwnThermostat)
        };
        if let Some(reason) = own_thermostat.filter(|_| situation.running || !self.steering.is_set_back()) {
            let Inputs { heat_kw, pumped_kw, .. } = self.unmodelled.1;
            let works = (heat_kw + pumped_kw).abs() > WORKING_SHARE * self.plant.scale_kw(self.bands.cooling);
            status.action = if works { status.action } else { Doing::Idle };
            status.reason = reason;
        }
        if Self::is_airing(situation, &thermal) && !situation.running {
            (status.action, status.reason) = (Doing::Paused, Reason::WindowOpen);
        } else if let Some(remark) = self.remark(situation, &thermal) {
            status.reason = status.reason.then(remark);
        }
        // An estimate is not shown where a measurement would be.
        status.level.take_if(|_| situation.temperature().trusted().is_none());
        Some(status)
    }

    /// The last sentence of its [description](Self::describe), for a plant that words the rest itself.
    pub fn reservation(&self, situation: &Situation) -> Option<Reason> {
        self.remark(situation, &self.thermal(situation)?)
    }

    fn explain_setpoint(&self, situation: &Situation, thermal: &Thermal, setpoint: Celsius) -> Reason {
        let demand = self.demand(situation, thermal);
        let edge = Celsius(demand.low * self.sign());
        match thermal.followed(situation) {
            _ if self.steering.is_ramping() => Reason::SetRamping { setpoint },
            _ if situation.is_boosted() => Reason::SetBoosted { setpoint, edge },
            Some(_) if self.is_outmatched(situation, thermal) => {
                Reason::SetTo { setpoint }.and(Reason::TooColdForCompressor)
            }
            Some((plan, slot)) if demand.aim > demand.low + STORING_K.0 => {
                Reason::SetTo { setpoint }.then(thermal.explain_running(situation, plan, slot, edge))
            }
            Some((plan, slot)) => match plan.next_run(slot, self.full_power()).filter(|&next| next > slot) {
                Some(next) => Reason::SetUntil { setpoint, wait: plan.explain_wait(&situation.home, slot, next) },
                None if demand.aim < demand.low - STORING_K.0 => Reason::SetWhileDear { setpoint },
                None => Reason::SetToHold { setpoint, edge },
            },
            None => Reason::SetToHold { setpoint, edge },
        }
    }

    /// Why it shifts less than it might.
    fn remark(&self, situation: &Situation, thermal: &Thermal) -> Option<Reason> {
        let reservation = self.learned.as_ref()?.skill.reservation();
        match self.sight {
            Sight::Lost => Some(Reason::NoTemperature),
            Sight::OwnThermostat => Some(Reason::NoSensor { level: Fixed(thermal.level) }),
            _ if !thermal.trusted => {
                let cause = reservation.filter(|_| self.learned.as_ref().is_some_and(|known| known.model.is_trusted()));
                Some(Reason::PlainThermostat { cause: cause.unwrap_or(Reservation::Defied) })
            }
            _ if situation.planned().is_some_and(|(plan, _)| has_flat_prices(plan)) => Some(Reason::FlatPrices),
            _ => reservation.map(|cause| Reason::Cautious { cause }),
        }
    }
}

//! A home battery: steered in watts, steered by mode, or only watched. Its set-point says which.

mod by_mode;
mod by_watts;
mod settings;
mod shortfall;

use jiff::Timestamp;
use mahas_protocol::anticipation::{self, Series, Slot, Store, StoreFlow};
use mahas_protocol::control::WishKind;
use mahas_protocol::device::{BatteryMode, DeviceSet, Quantity, SetpointKind};
use mahas_protocol::savings::BatteryCharge;
use mahas_protocol::{Doing, Instant, Kwh, Money, Price, Watts, emergency};

pub use self::settings::Settings;
use self::shortfall::Shortfall;
use super::echo::{Echo, Rest};
use crate::equipment::{
    BALANCED, Behaviour, Description, Reaction, Situation, Traits, doing, expectation, must_run, offer_of, storing,
};
use crate::percent::Percent;
use crate::phrases::Reason;
use crate::savings::Baseline;

/// It is never run quite empty or quite full, where it would stop by itself without warning.
const EDGE_PERCENT: Percent = Percent(1.0);
/// It tapers off towards a bound, so this close counts as there.
const NEARLY: Percent = Percent(EDGE_PERCENT.0 / 2.0);
const FULL_PERCENT: Percent = Percent(Percent::ALL.0 - NEARLY.0);
/// A charge this far from the plan's is worth a new plan.
const OFF_PLAN_PERCENT: Percent = Percent(8.0);
/// In euros for each kWh delivered. Lithium iron phosphate cells age more by the years than by their cycles, so this
/// is well below their price divided by their cycles.
const USUAL_WEAR: f64 = 0.02;
/// Charge left at the end is worth a little less than the cheapest, so that none is bought for its own sake.
const KEPT_SHARE: f64 = 0.95;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Steering {
    Watts,
    Mode,
    None,
}

fn steering(situation: &Situation) -> Steering {
    match situation.roles.setpoint {
        None => Steering::None,
        Some(SetpointKind::Mode) => Steering::Mode,
        Some(_) => Steering::Watts,
    }
}

/// The house without its batteries.
fn rest_of_house(situation: &Situation) -> Option<Rest> {
    situation.balance.map(|(house, _)| Rest { all: house.import_w - house.storage_w, base: house.base_w })
}

/// What the last plan had the house draw in a slot beside this battery.
fn planned_need(situation: &Situation, slot: &Slot) -> Option<Watts> {
    let (plan, _) = situation.planned()?;
    let index = plan.slots.partition_point(|old| old.end <= slot.middle());
    Some(*plan.setpoints.grid_w.get(index)? - plan.power(index))
}

struct Battery {
    settings: Settings,
    /// The last reading, carried on by what has flowed since.
    percent: Option<Percent>,
    /// Whether the last proposal knew the charge, and what the house needs.
    proposed: Option<(bool, bool)>,
    /// For one that is only watched: its charge at the end of each slot.
    predicted: Vec<(Timestamp, Percent)>,
    echo: Echo,
    charging: Shortfall,
    delivering: Shortfall,
    mode: BatteryMode,
    mode_until: Instant,
}

impl Battery {
    fn new(settings: Settings) -> Self {
        let (echo, charging, delivering, mode, mode_until) = Default::default();
        Self {
            settings,
            percent: None,
            proposed: None,
            predicted: Vec::new(),
            echo,
            charging,
            delivering,
            mode,
            mode_until,
        }
    }

    /// Percent gained for each kWh taken in, and lost for each kWh delivered.
    fn effects(&self) -> (f64, f64) {
        let (per_kwh, one_way) = (100.0 / self.settings.capacity_kwh.0, self.settings.efficiency.sqrt());
        (per_kwh * one_way, per_kwh / one_way)
    }

    fn after(&self, percent: Percent, kwh: f64) -> Percent {
        let (gain, loss) = self.effects();
        Percent((percent.0 + kwh * if kwh > 0.0 { gain } else { loss }).clamp(0.0, Percent::ALL.0))
    }

    fn floor(&self) -> Percent {
        self.settings.reserve_percent.max(EDGE_PERCENT)
    }

    fn most_in(&self, percent: Percent) -> Watts {
        self.charging.most_at(percent).unwrap_or(self.settings.power_w)
    }

    fn most_out(&self, percent: Percent) -> Watts {
        self.delivering.most_at(-percent).unwrap_or(self.settings.power_w)
    }

    fn known(&self, situation: &Situation) -> Option<Percent> {
        self.percent.filter(|_| situation.charge().is_some())
    }

    fn store(&self, situation: &Situation, slots: &[Slot], percent: Percent) -> Store {
        let ((gain, loss), rating) = (self.effects(), situation.rating);
        let wear = self.settings.wear_per_kwh.unwrap_or(Price(USUAL_WEAR * situation.home.euro().0));
        // Where it stops altogether, the level's bounds say so.
        let unless_stopped = |most: Watts| if most > Watts::ZERO { most } else { rating };
        let most_out = unless_stopped(self.most_out(percent));
        let by_mode = steering(situation) == Steering::Mode;
        // An inverter that balances the house sells nothing.
        let out =
            |slot: &Slot| -planned_need(situation, slot).map_or(most_out, |need| need.clamp(Watts::ZERO, most_out));
        let out = if by_mode { slots.iter().map(out).collect() } else { Series::Constant(-most_out) };
        let charging =
            StoreFlow::new(Series::Constant(unless_stopped(self.most_in(percent))), vec![Series::Constant(gain)]);
        let delivering = StoreFlow::new(out, vec![Series::Constant(-loss)]);
        // What is left is worth what the next cheap hour would ask to replace it.
        let cheapest = slots.iter().map(|slot| slot.import.0).fold(f64::INFINITY, f64::min);
        Store {
            levels: vec![percent.0],
            unit: "%".into(),
            flows: vec![
                StoreFlow { on_off: by_mode, ..charging },
                StoreFlow { cost_per_kwh: Some(wear), ..delivering },
            ],
            min: Some(self.delivering.stops_at().map_or(Percent::ZERO, |percent| -percent).max(self.floor()).0),
            max: Some(self.charging.stops_at().unwrap_or(Percent::ALL).min(FULL_PERCENT).0),
            end_value: vec![Money(KEPT_SHARE * (cheapest - wear.0).max(0.0) / loss)],
            ..Store::default()
        }
    }

    /// Left to itself, it stores any surplus and covers any need.
    fn predict(&mut self, situation: &Situation, slots: &[Slot], mut percent: Percent) -> Vec<Watts> {
        let ((gain, loss), rating) = (self.effects(), situation.rating);
        let mut power_w = Vec::new();
        for slot in slots {
            let most_in = Watts::from_kw((Percent::ALL - percent).0 / gain / slot.hours()).clamp(Watts::ZERO, rating);
            let most_out = Watts::from_kw((percent - self.floor()).0 / loss / slot.hours()).clamp(Watts::ZERO, rating);
            let power = (-planned_need(situation, slot).unwrap_or_default()).clamp(-most_out, most_in);
            percent = self.after(percent, power.kw() * slot.hours());
            self.predicted.push((slot.end, percent));
            power_w.push(power);
        }
        power_w
    }

    fn idle_words(&self, percent: Percent, otherwise: Reason) -> (Doing, Reason) {
        match percent {
            _ if percent <= self.floor() + NEARLY => (Doing::Idle, Reason::AtReserve),
            _ if percent >= Percent::ALL - EDGE_PERCENT => (Doing::Idle, Reason::Full),
            _ => (Doing::Idle, otherwise),
        }
    }

    fn words_unsteered(&self, situation: &Situation, percent: Percent) -> (Doing, Reason) {
        match situation.power().trusted() {
            Some(power) if power > BALANCED => (Doing::Charging, Reason::InverterCharges),
            Some(power) if power < -BALANCED => (Doing::Discharging, Reason::InverterCovers),
            _ => self.idle_words(percent, Reason::LeftToInverter),
        }
    }
}

impl Behaviour for Battery {
    fn traits(&self) -> Traits {
        Traits { controls: &[WishKind::Boost], follows_meter: true, steers_by: &[Quantity::Charge], ..Traits::UNWORN }
    }

    fn advance(&mut self, situation: &Situation, hours: f64) {
        let Some(percent) = self.percent else { return };
        let mut power = situation.power().trusted().unwrap_or_default();
        if steering(situation) == Steering::Watts {
            self.watch_shortfalls(situation, percent, hours);
            power = situation.draw();
        }
        self.percent = Some(self.after(percent, power.kw() * hours));
    }

    fn sense(&mut self, situation: &Situation) {
        self.percent = situation.charge().or(self.percent);
    }

    fn react(&mut self, situation: &Situation, reaction: &mut Reaction) {
        let (now, known) = (situation.now.wall, self.known(situation));
        let planned = situation.planned().and_then(|(plan, slot)| plan.level_at(slot, now)).map(Percent);
        let planned =
            planned.or_else(|| self.predicted.iter().find(|(end, _)| now < *end).map(|(_, percent)| *percent));
        reaction.off_plan =
            known.is_some_and(|percent| planned.is_none_or(|planned| (planned - percent).abs() > OFF_PLAN_PERCENT));
        let needs_known = situation.planned().is_some() && steering(situation) != Steering::Watts;
        let was_blind = |&mut (had_charge, had_needs): &mut (bool, bool)| {
            known.is_some() && (!had_charge || needs_known && !had_needs)
        };
        reaction.replan = self.proposed.take_if(was_blind).is_some();
        match steering(situation) {
            Steering::Watts => self.react_by_watts(situation, reaction),
            Steering::Mode => self.react_by_mode(situation, reaction),
            Steering::None => {}
        }
    }

    fn offer(&self, situation: &Situation) -> emergency::Proposal {
        match (steering(situation), self.known(situation)) {
            (Steering::None, _) => must_run(Watts::ZERO),
            (Steering::Mode, _) => self.offer_by_mode(situation),
            (Steering::Watts, Some(percent)) => self.offer_by_watts(situation, percent),
            (Steering::Watts, None) => offer_of([(Watts::ZERO, 100.0)]),
        }
    }

    fn propose(&mut self, situation: &Situation, slots: &[Slot]) -> anticipation::Proposal {
        let known = self.known(situation);
        self.proposed = Some((known.is_some(), situation.planned().is_some()));
        self.predicted.clear();
        match known.filter(|_| situation.is_reachable()) {
            None => anticipation::Proposal::default(),
            Some(percent) if steering(situation) == Steering::None => {
                expectation(self.predict(situation, slots, percent))
            }
            Some(percent) => storing(self.store(situation, slots, percent)),
        }
    }

    fn command(&self, situation: &Situation) -> Option<DeviceSet> {
        let set = DeviceSet { power_w: situation.granted?, ..DeviceSet::default() };
        match (steering(situation), self.granted_mode(situation)) {
            (Steering::None, _) => None,
            (Steering::Watts, _) => Some(set),
            (Steering::Mode, mode @ BatteryMode::Charge) => Some(DeviceSet { mode: Some(mode), ..set }),
            (Steering::Mode, mode) => Some(DeviceSet { mode: Some(mode), ..DeviceSet::default() }),
        }
    }

    fn baseline(&self, situation: &Situation, _: f64) -> Baseline {
        let above_reserve = |percent: Percent| Kwh((percent - self.floor()).share() * self.settings.capacity_kwh.0);
        let battery = self.known(situation).map(|percent| BatteryCharge {
            stored_kwh: above_reserve(percent),
            usable_kwh: above_reserve(FULL_PERCENT),
            power_w: situation.rating,
            efficiency: self.settings.efficiency,
        });
        Baseline { battery, ..Baseline::default() }
    }

    fn describe(&self, situation: &Situation) -> Description {
        let Some(percent) = self.known(situation) else { return doing(Doing::Idle, Reason::ChargeUnknown, 100.0) };
        let (action, reason) = match steering(situation) {
            Steering::Watts => self.words_by_watts(situation, percent),
            Steering::Mode => self.words_by_mode(situation, percent),
            Steering::None => self.words_unsteered(situation, percent),
        };
        Description {
            level: Some(percent.0.round()),
            unit: "%".into(),
            ..doing(action, reason, 100.0 * (percent.0 / self.floor().0).min(1.0))
        }
    }
}

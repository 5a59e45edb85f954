//! A battery whose inverter balances the house by itself, and can be told to hold its charge or to charge from the grid.

use std::time::Duration;

use mahas_protocol::device::BatteryMode;
use mahas_protocol::{Doing, Watts, emergency};

use super::{Battery, EDGE_PERCENT, FULL_PERCENT, rest_of_house};
use crate::equipment::{AcceptedPlan, BALANCED, Reaction, Situation, offer_of};
use crate::percent::Percent;
use crate::phrases::Reason;
use crate::precedence::Precedence;

/// Many inverters keep their mode in flash, so each lasts at least this long.
const SHORTEST_MODE: Duration = Duration::from_secs(600);
/// A smaller difference of charge is not worth a change of mode.
const WORTHWHILE_PERCENT: Percent = Percent(3.0);
/// In euros. Prices this close are the same.
const SAME_PRICE: f64 = 0.005;
/// Some inverters store nothing while they hold, so an export of this much ends a hold.
const SURPLUS: Watts = Watts::new(200);
/// A charge that is mostly surplus happens in the normal mode too.
const BOUGHT_SHARE: f64 = 0.5;

fn buys(plan: &AcceptedPlan, slot: usize) -> bool {
    plan.power(slot) > BALANCED && plan.setpoints.grid_w[slot] > plan.power(slot).scaled(BOUGHT_SHARE)
}

impl Battery {
    /// The plan spreads its trade over hours of one price. A mode does that trade first, and then rests.
    fn planned_mode(&self, situation: &Situation, percent: Percent) -> Option<BatteryMode> {
        let (plan, now) = situation.planned()?;
        let (levels, price) = (&plan.setpoints.level, |slot: usize| plan.slots[slot].import.0);
        let same = SAME_PRICE * situation.home.euro().0;
        let at_this_price = (now..levels.len()).take_while(|&slot| (price(slot) - price(now)).abs() <= same);
        let margin = |mode| if self.mode == mode { Percent::ZERO } else { WORTHWHILE_PERCENT };
        let bought = at_this_price.clone().take_while(|&slot| buys(plan, slot)).last();
        if bought.is_some_and(|last| {
            percent + margin(BatteryMode::Charge) < Percent(levels[last]).min(Percent::ALL - EDGE_PERCENT)
        }) {
            return Some(BatteryMode::Charge);
        }
        let kept = at_this_price.map(|slot| levels[slot]).min_by(f64::total_cmp).map(Percent)?;
        let is_worth_more = |slot: usize| plan.power(slot) < -BALANCED && price(slot) > price(now) + same;
        let is_kept = percent + margin(BatteryMode::Hold) <= kept + WORTHWHILE_PERCENT + EDGE_PERCENT;
        let takes_sun = plan.power(now) > BALANCED && plan.setpoints.grid_w[now] <= BALANCED;
        let holds =
            is_kept && !takes_sun && percent > self.floor() + EDGE_PERCENT && (now..levels.len()).any(is_worth_more);
        holds.then_some(BatteryMode::Hold)
    }

    pub(super) fn react_by_mode(&mut self, situation: &Situation, reaction: &mut Reaction) {
        let (now, rest) = (situation.now.steady, rest_of_house(situation).map(|rest| rest.all));
        let at_reserve = |percent: Percent| percent <= self.settings.reserve_percent && self.floor() > EDGE_PERCENT;
        let (mode, is_urgent) = match self.known(situation) {
            None => (BatteryMode::Normal, true),
            // Held, it would leave the house above its limit.
            _ if rest > Some(situation.import_limit) => (BatteryMode::Normal, true),
            Some(percent) if situation.is_boosted() => (
                if percent < FULL_PERCENT { BatteryMode::Charge } else { BatteryMode::Hold },
                self.mode == BatteryMode::Normal,
            ),
            Some(percent) => {
                match self.planned_mode(situation, percent).or(at_reserve(percent).then_some(BatteryMode::Hold)) {
                    Some(BatteryMode::Hold) if rest.is_some_and(|rest| rest < -SURPLUS) => (BatteryMode::Normal, false),
                    mode => (mode.unwrap_or_default(), false),
                }
            }
        };
        if mode != self.mode && (is_urgent || self.mode == BatteryMode::Charge || now >= self.mode_until) {
            (self.mode, self.mode_until) = (mode, now + SHORTEST_MODE);
            reaction.negotiate = true;
        }
    }

    /// Nothing counts on what it delivers. It charges at a rate of its own, which may be its rating.
    pub(super) fn offer_by_mode(&self, situation: &Situation) -> emergency::Proposal {
        match self.mode {
            BatteryMode::Charge => offer_of([(situation.rating, 100.0), (Watts::ZERO, Precedence::Trade.without())]),
            BatteryMode::Normal | BatteryMode::Hold => offer_of([(Watts::ZERO, 100.0)]),
        }
    }

    /// Without a grant for it, a charge is a hold.
    pub(super) fn granted_mode(&self, situation: &Situation) -> BatteryMode {
        let is_refused = self.mode == BatteryMode::Charge && situation.granted < Some(situation.rating);
        if is_refused { BatteryMode::Hold } else { self.mode }
    }

    /// The action and the reason.
    pub(super) fn words_by_mode(&self, situation: &Situation, percent: Percent) -> (Doing, Reason) {
        match self.granted_mode(situation) {
            BatteryMode::Charge if situation.is_boosted() => (Doing::Charging, Reason::Boosted),
            BatteryMode::Charge => (Doing::Charging, Reason::StoringCheap),
            BatteryMode::Hold if percent <= self.floor() + EDGE_PERCENT => (Doing::Holding, Reason::AtReserve),
            BatteryMode::Hold => (Doing::Holding, Reason::KeepingCharge),
            BatteryMode::Normal => self.words_unsteered(situation, percent),
        }
    }
}

//! A battery with a set-point in watts. The plan says which way the house should trade with the grid; the meter says
//! how much.

use std::time::Duration;

use mahas_protocol::{AlarmKind, Doing, Fixed, InHours, Watts, emergency};

use super::{Battery, EDGE_PERCENT, FULL_PERCENT, rest_of_house};
use crate::equipment::{BALANCED, Reaction, Situation, offer_of};
use crate::percent::Percent;
use crate::phrases::{Alert, Reason};
use crate::precedence::Precedence;

/// Smaller corrections are not worth a command.
const DEADBAND: Watts = Watts::new(30);
/// Power tapers off so that the last of the room takes this long.
const TAPER_TIME: Duration = Duration::from_mins(2);
const RUNGS: i64 = 24;
/// A battery within this share of its rating from its set-point has followed it.
const FOLLOWED: f64 = 0.05;
/// Points of satisfaction. It discharges before a room gets cold, but not to keep one on its plan.
const DISCHARGING_COSTS: f64 = 10.0;
/// So that it gives no more than is needed.
const FULL_DISCHARGE_COSTS: f64 = 5.0;
/// The reserve goes only to someone who is suffering.
const RESERVE_COSTS: f64 = 60.0;

/// Batteries share a correction by their ratings.
fn own_share(situation: &Situation) -> f64 {
    let all = situation.balance.map_or(situation.rating, |(balance, _)| balance.storage_rating_w);
    situation.rating.as_f64() / all.max(situation.rating).as_f64()
}

impl Battery {
    /// The most that it can deliver without going below `floor`, as a negative power.
    fn deepest(&self, percent: Percent, floor: Percent) -> Watts {
        -Watts::from_kw((percent - floor).0.max(0.0) / self.effects().1 / TAPER_TIME.in_hours())
            .min(self.most_out(percent))
    }

    fn wanted(&self, situation: &Situation, percent: Percent) -> Watts {
        let rating = situation.rating;
        // What would bring the meter to zero.
        let balancing = rest_of_house(situation).map(|rest| -self.echo.believed(rest).scaled(own_share(situation)));
        let wanted = match (situation.planned(), balancing) {
            _ if situation.is_boosted() => rating,
            (None, balancing) => balancing.unwrap_or_default(),
            (Some((plan, slot)), None) => plan.power(slot),
            (Some((plan, slot)), Some(balancing)) => {
                let (planned, grid) = (plan.power(slot), plan.setpoints.grid_w[slot]);
                let allowed_export = situation.export_limit.map_or(-rating, |limit| balancing - limit);
                let curtailable = situation.balance.is_some_and(|(balance, _)| balance.curtailable);
                let surplus_hidden = curtailable && plan.slots[slot].export.0 < 0.0;
                match grid {
                    _ if surplus_hidden && planned > Watts::ZERO => planned.max(balancing),
                    grid if grid > BALANCED => planned.max(balancing),
                    grid if grid < -BALANCED => planned.min(balancing).max(allowed_export),
                    _ => balancing,
                }
            }
        };
        let fullest = Watts::from_kw((FULL_PERCENT - percent).0.max(0.0) / self.effects().0 / TAPER_TIME.in_hours());
        let wanted = wanted.clamp(self.deepest(percent, self.floor()), fullest.min(self.most_in(percent)));
        match situation.granted {
            _ if wanted.abs() < DEADBAND => Watts::ZERO,
            Some(granted) if (wanted - granted).abs() < DEADBAND => granted,
            _ => wanted,
        }
    }

    pub(super) fn watch_shortfalls(&mut self, situation: &Situation, percent: Percent, hours: f64) {
        let told = situation.granted.filter(|_| situation.is_reachable()).unwrap_or_default();
        let measured = situation.power().trusted();
        self.charging.advance(told, measured, percent, hours);
        self.delivering.advance(-told, measured.map(|power| -power), -percent, hours);
    }

    pub(super) fn react_by_watts(&mut self, situation: &Situation, reaction: &mut Reaction) {
        let told = situation.granted.unwrap_or_default();
        let has_followed =
            situation.power().trusted().is_none_or(|power| (power - told).abs() <= situation.rating.scaled(FOLLOWED));
        let all_batteries = told.scaled(1.0 / own_share(situation));
        reaction.negotiate =
            self.echo.follow(situation.now.steady, all_batteries, has_followed, rest_of_house(situation));
        let stop =
            self.delivering.stops_at().map(|percent| -percent).filter(|&percent| percent > self.floor() + EDGE_PERCENT);
        let is_news = reaction.alarms.raise_while(AlarmKind::BatteryStops, stop.is_some(), || Alert::BatteryStops {
            percent: Fixed(stop.unwrap_or_default().0),
        });
        reaction.negotiate |= is_news;
        reaction.replan |= is_news;
    }

    /// Below what it wants come ever deeper discharges, with which it helps out before a room has to suffer.
    pub(super) fn offer_by_watts(&self, situation: &Situation, percent: Percent) -> emergency::Proposal {
        let wanted = self.wanted(situation, percent);
        let floor = if situation.balance.is_some() { EDGE_PERCENT } else { Percent::ALL };
        let deepest = self.deepest(percent, floor).min(wanted);
        let spare = if percent > self.floor() { DISCHARGING_COSTS } else { RESERVE_COSTS };
        let satisfaction = |power: Watts| {
            let forgone = (wanted.max(Watts::ZERO) - power.max(Watts::ZERO)).as_f64() / situation.rating.as_f64();
            let spent = (wanted.min(Watts::ZERO) - power.min(Watts::ZERO)).as_f64() / situation.rating.as_f64();
            100.0
                - Precedence::Trade.urgency() * forgone
                - if spent > 0.0 { spare + FULL_DISCHARGE_COSTS * spent } else { 0.0 }
        };
        let rungs = ((wanted - deepest).get() / 100).clamp(1, RUNGS);
        let mut powers: Vec<Watts> =
            (0..=rungs).map(|rung| wanted - (wanted - deepest).scaled(rung as f64 / rungs as f64)).collect();
        powers.extend((wanted > Watts::ZERO).then_some(Watts::ZERO));
        powers.sort_by_key(|&power| -power);
        powers.dedup();
        offer_of(powers.into_iter().map(|power| (power, satisfaction(power))))
    }

    /// The action and the reason.
    pub(super) fn words_by_watts(&self, situation: &Situation, percent: Percent) -> (Doing, Reason) {
        let trade = situation.planned().map_or(Watts::ZERO, |(plan, slot)| plan.setpoints.grid_w[slot]);
        match situation.granted.unwrap_or_default().get().signum() {
            1 if situation.is_boosted() => (Doing::Charging, Reason::Boosted),
            1 if trade > BALANCED => (Doing::Charging, Reason::StoringCheap),
            1 => (Doing::Charging, Reason::StoringSurplus),
            -1 if self.wanted(situation, percent) >= Watts::ZERO => (Doing::Discharging, Reason::HelpingLimit),
            -1 if trade < -BALANCED => (Doing::Discharging, Reason::Selling),
            -1 => (Doing::Discharging, Reason::Covering),
            _ => self.idle_words(percent, Reason::KeepingCharge),
        }
    }
}

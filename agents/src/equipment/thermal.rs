//! How a store of heat or cold follows its plan with a relay, and behaves as a thermostat without one.

use std::time::Duration;

use jiff::SignedDuration;
use mahas_protocol::emergency::{Proposal, Trouble};
use mahas_protocol::{Celsius, Comfort, Doing, InHours, Phrased, Watts, hours_between};

use super::{
    AcceptedPlan, Bands, CATCH_UP_TIME, Description, FLAT_OUT, HEAD_START, LEAST_SHARE, NEARLY, Situation, doing,
    ladder, offer_of, with_trouble,
};
use crate::phrases::{Kept, Reason, Side, Unmet};
use crate::precedence::{MOST_ROUTINE_URGENCY, Precedence};
use crate::questions::{by_relaxing_now, trouble};
use crate::rounding::tenths;

/// An option's satisfaction is that of the level this far ahead.
const OUTLOOK: SignedDuration = SignedDuration::from_mins(10);
/// A lag that is not made up for fades by itself, since a cooler store loses less.
const LAG_FADING_TIME: Duration = Duration::from_hours(2);
/// Being cold later never outranks being far too cold now.
const MOST_LOSS_LATER: f64 = Precedence::Manual.urgency();
/// Half a cycle's swing lies on either side. A little more keeps cycles from falling short.
const SWING_SHARE: f64 = 0.53;
/// A plan is asked for within this time of a slot's start.
const BARELY_BEGUN: SignedDuration = SignedDuration::from_secs(10);
/// Further from the plan than this, a new one is asked for.
const ON_PLAN_TOLERANCES: f64 = 3.0;
/// Further than this, a thermostat takes over until it comes.
const FOLLOWED_TOLERANCES: f64 = 5.0;
/// Variable power goes from nothing to full over twice a thermostat's swing.
const PROPORTIONAL_TOLERANCES: f64 = 4.0;
/// Of stores that follow their plans, the one that is furthest behind goes first, then the one with least time to
/// spare.
const URGENCY_ON_PLAN: f64 = 0.5;
const URGENCY_PER_DUTY: f64 = 4.0;
const URGENCY_PER_HOUR_BEHIND: f64 = 30.0;
const URGENCY_AHEAD: f64 = 0.1;
/// Nearer to off or on, the swing would shrink to noise.
const SWING_DUTIES: (f64, f64) = (0.1, 0.9);
/// Variable power that is planned below its least runs in pulses of this share.
const PULSE_SHARE: f64 = 0.25;
/// A price that differs by less than this share explains nothing.
const OTHER_PRICE: f64 = 0.1;
/// A level swings most when the relay is closed half the time.
const WIDEST_RIPPLE_DUTY: f64 = 0.5;

/// A store's present state. Levels are in °C.
pub struct Thermal<'a> {
    pub bands: &'a Bands,
    pub level: f64,
    /// K per hour with no power.
    pub drift: f64,
    /// K per kWh; negative when cooling.
    pub effect: f64,
    /// Half the swing of a thermostat; also what counts as noticeably off the plan.
    pub tolerance: f64,
    pub least_power: Watts,
    /// False when the model predicts too badly for its plan to be followed.
    pub trusted: bool,
}

struct Need {
    power: Watts,
    /// The points of satisfaction that falling further behind the plan would cost.
    urgency: f64,
}

/// How far a relay at this duty runs ahead of its mean and behind it, in hours at full power.
fn swing_hours(situation: &Situation, duty: f64) -> f64 {
    duty * (1.0 - duty) * situation.paced_cycle.as_secs_f64() / 3600.0 * SWING_SHARE
}

/// To stop is to give up the turn, so it costs more than to wait. That makes turns end by need, not by the clock.
fn hours_without(situation: &Situation) -> f64 {
    let turn = if situation.running { situation.cycle / 3 } else { Duration::ZERO };
    (OUTLOOK.as_secs_f64() + turn.as_secs_f64()) / 3600.0
}

impl Thermal<'_> {
    /// How far the level swings either way at this duty, in K.
    pub fn ripple(&self, situation: &Situation, duty: f64) -> f64 {
        let swing = if situation.takes_any_power() { 0.0 } else { swing_hours(situation, duty.clamp(0.0, 1.0)) };
        swing * self.effect.abs() * situation.rating.kw()
    }

    /// The level without the relay's ripple. A plan made from the ripple would chase it, and lengthen every cycle.
    pub fn mean_level(&self, situation: &Situation) -> f64 {
        let centred = situation.planned().filter(|_| self.trusted).and_then(|(plan, slot)| {
            // The slot that has just ended, if this one has barely begun, is what made the ripple.
            let earlier = plan.slot_at(situation.now.wall - BARELY_BEGUN).unwrap_or(slot);
            let ripple = self.ripple(situation, plan.power(earlier).as_f64() / situation.rating.as_f64());
            let lag = self
                .lag(situation, plan, slot)
                .filter(|lag| lag.abs() <= self.leeway(situation, ON_PLAN_TOLERANCES))?;
            Some(lag.max(-ripple).min(ripple) * self.sign())
        });
        self.level + centred.unwrap_or(0.0)
    }

    /// The plan to go by, if any. One that was made before the sensor spoke has no levels to follow.
    pub fn followed<'s>(&self, situation: &'s Situation) -> Option<(&'s AcceptedPlan, usize)> {
        situation.planned().filter(|(plan, _)| plan.has_levels() && self.trusted && !situation.is_boosted())
    }

    /// 1 when heating and -1 when cooling. Times this, more is always what power brings.
    pub fn sign(&self) -> f64 {
        self.effect.signum()
    }

    pub fn facing(&self, band: Comfort) -> Comfort {
        if self.effect < 0.0 { band.mirrored() } else { band }
    }

    /// How far the level is behind the plan, in K.
    fn lag(&self, situation: &Situation, plan: &AcceptedPlan, slot: usize) -> Option<f64> {
        Some((plan.level_at(slot, situation.now.wall)? - self.level) * self.sign())
    }

    /// So many tolerances beyond the widest ripple.
    fn leeway(&self, situation: &Situation, tolerances: f64) -> f64 {
        self.ripple(situation, WIDEST_RIPPLE_DUTY) + tolerances * self.tolerance
    }

    pub fn is_off_plan(&self, situation: &Situation) -> bool {
        let lag = situation.planned().and_then(|(plan, slot)| self.lag(situation, plan, slot));
        self.trusted
            && situation.manual().is_none()
            && lag.is_none_or(|lag| lag.abs() > self.leeway(situation, ON_PLAN_TOLERANCES))
    }

    fn need(&self, situation: &Situation) -> Need {
        let (band, level) = (self.facing(self.bands.now(situation)), self.level * self.sign());
        let furthest = band.high + 2.0 * self.tolerance;
        let planned = self.followed(situation);
        match planned.and_then(|(plan, slot)| Some((plan, slot, self.lag(situation, plan, slot)?))) {
            _ if level >= furthest => Need { power: Watts::ZERO, urgency: 0.0 },
            // A plan may leave it inadmissible for want of room on some limit, and there may be room after all.
            _ if level < band.low && band.satisfaction(level).get() < 0.0 => self.by_thermostat(situation, level, band),
            Some((plan, slot, lag)) if lag.abs() <= self.leeway(situation, FOLLOWED_TOLERANCES) => {
                self.by_plan(situation, plan, slot, lag, band.low - level)
            }
            _ => self.by_thermostat(situation, level, band),
        }
    }

    fn by_thermostat(&self, situation: &Situation, level: f64, band: Comfort) -> Need {
        let coming = self.facing(self.bands.at(situation, situation.now.wall + HEAD_START));
        let below = band.low.max(coming.low.min(band.high)) - level;
        let power = if situation.takes_any_power() {
            situation.rating.scaled((0.5 + below / (PROPORTIONAL_TOLERANCES * self.tolerance)).clamp(0.0, 1.0))
        } else {
            situation.rating.scaled(f64::from(below > if situation.running { -2.0 * self.tolerance } else { 0.0 }))
        };
        Need { power, urgency: if situation.is_boosted() { Precedence::Boost } else { Precedence::Plan }.urgency() }
    }

    /// A relay swings round the planned level, by as much as makes cycles of the wanted length.
    fn by_plan(&self, situation: &Situation, plan: &AcceptedPlan, slot: usize, lag: f64, below_band: f64) -> Need {
        let (rating, planned) = (situation.rating, plan.power(slot));
        let duty = (planned.as_f64() / rating.as_f64()).clamp(0.0, 1.0);
        let hours_behind = lag / (self.effect.abs() * rating.kw());
        let urgency = (URGENCY_ON_PLAN + URGENCY_PER_DUTY * duty + URGENCY_PER_HOUR_BEHIND * hours_behind)
            .clamp(URGENCY_AHEAD, MOST_ROUTINE_URGENCY);
        let power = if situation.takes_any_power() && planned >= self.least_power.max(rating.scaled(NEARLY)) {
            (planned + rating.scaled(hours_behind / CATCH_UP_TIME.in_hours())).clamp(Watts::ZERO, rating)
        } else {
            let swing = swing_hours(situation, duty.clamp(SWING_DUTIES.0, SWING_DUTIES.1));
            let due = hours_behind > if situation.running { -swing } else { swing };
            let on = match duty {
                // The plan left it cold for lack of room; if there is room after all, it should have it.
                _ if plan.is_crowded(slot) && below_band > self.tolerance => true,
                duty if duty > 1.0 - NEARLY => lag > -2.0 * self.tolerance,
                duty if duty < NEARLY => due && below_band > 0.0 && lag > self.tolerance,
                _ => due,
            };
            let step =
                if situation.takes_any_power() { self.least_power.max(rating.scaled(PULSE_SHARE)) } else { rating };
            if on { step } else { Watts::ZERO }
        };
        let later = if power > Watts::ZERO { self.loss_later(situation, plan, slot, lag) } else { 0.0 };
        Need { power, urgency: urgency.max(later) }
    }

    /// The points that a missed turn would cost in a coming band, if the plan leaves no room to make up for it.
    /// Otherwise a room that is warming up for the morning, and content for now, would yield to every other.
    fn loss_later(&self, situation: &Situation, plan: &AcceptedPlan, slot: usize, lag: f64) -> f64 {
        let missed = lag + self.effect.abs() * plan.power(slot).kw() * hours_without(situation);
        let present = self.facing(self.bands.now(situation));
        let ahead = |later: usize| hours_between(situation.now.wall, plan.slots[later].end);
        let tight = |&later: &usize| {
            let flat_out = plan.power(later) > situation.rating.scaled(FLAT_OUT);
            (flat_out || plan.is_crowded(later)) && ahead(later) < 2.0 * LAG_FADING_TIME.in_hours()
        };
        let loss = |later: usize| {
            let band = self.facing(self.bands.at(situation, plan.slots[later].end));
            let left = missed * (-ahead(later) / LAG_FADING_TIME.in_hours()).exp();
            let level = plan.setpoints.level[later] * self.sign() - left;
            (band.low > present.low).then(|| 100.0 - band.satisfaction(level.min(band.high)).get())
        };
        (slot..plan.slots.len()).take_while(tight).filter_map(loss).fold(0.0, f64::max).min(MOST_LOSS_LATER)
    }

    /// The satisfaction that `power` leads to. Only the side that power can mend counts.
    fn outlook(&self, situation: &Situation, power: Watts) -> f64 {
        let hours = if power == Watts::ZERO { hours_without(situation) } else { OUTLOOK.in_hours() };
        let level = self.level + (self.drift + self.effect * power.kw()) * hours;
        let band = self.facing(self.bands.at(situation, situation.now.wall + OUTLOOK));
        band.satisfaction((level * self.sign()).min(band.high)).get()
    }

    pub fn offer(&self, situation: &Situation) -> Proposal {
        let Need { power, urgency } = self.need(situation);
        self.offer_for(situation, power, urgency)
    }

    /// Asks for `power`. `urgency` is the least that going without costs, in points of satisfaction.
    pub fn offer_for(&self, situation: &Situation, power: Watts, urgency: f64) -> Proposal {
        let without = self.outlook(situation, Watts::ZERO);
        if power <= Watts::ZERO {
            return offer_of([(Watts::ZERO, without)]);
        }
        let power = power.max(self.least_power);
        let least = if situation.takes_any_power() { self.least_power.max(power.scaled(LEAST_SHARE)) } else { power };
        let offer = ladder(power, least, self.outlook(situation, power), without.min(100.0 - urgency));
        with_trouble(offer, (without <= 0.0).then(|| self.trouble(situation)))
    }

    fn trouble(&self, situation: &Situation) -> Phrased<Trouble> {
        let (band, heating) = (self.bands.now(situation), self.effect > 0.0);
        let wanted = if heating { band.low } else { band.high };
        let way_out = by_relaxing_now(&situation.id, (wanted - self.level).abs(), heating);
        trouble(Unmet::Temperature { level: Celsius(self.level), wanted: Celsius(wanted) }, [way_out])
    }

    pub fn describe(&self, situation: &Situation, what: Kept) -> Description {
        let band = self.bands.now(situation);
        let (work, side) =
            if self.effect > 0.0 { (Doing::Heating, Side::Above) } else { (Doing::Cooling, Side::Below) };
        let edge = Celsius(if self.effect > 0.0 { band.low } else { band.high });
        let planned = self.followed(situation);
        let reason = match (situation.running, planned) {
            (true, _) if situation.is_boosted() => Reason::BoostedTo { edge },
            (true, Some((plan, slot))) => self.explain_running(situation, plan, slot, edge),
            (true, None) => Reason::OnToKeep { what, side, edge },
            (false, Some((plan, slot))) => {
                let next = plan.next_run(slot, situation.rating);
                let levels = plan.setpoints.level.iter().take(next.unwrap_or(usize::MAX)).skip(slot);
                let level = Celsius(
                    levels.map(|level| level * self.sign()).fold(self.level * self.sign(), f64::min) * self.sign(),
                );
                match next {
                    Some(next) if next == slot => {
                        let aim = Celsius((plan.setpoints.level[slot] * 2.0).round() / 2.0);
                        Reason::BetweenRunsNear { what, aim }
                    }
                    Some(next) => Reason::OffUntil { wait: plan.explain_wait(&situation.home, slot, next) }
                        .and(Reason::Stays { what, side, level }),
                    None if side == Side::Above => Reason::StaysUnheated { what, level },
                    None => Reason::StaysUncooled { what, level },
                }
            }
            (false, None) => Reason::OffWhile { what, side, edge },
        };
        Description {
            level: Some(tenths(self.level)),
            unit: "°C".into(),
            comfort: Some(band),
            week: Some(self.bands.week(situation)),
            ..doing(if situation.running { work } else { Doing::Idle }, reason, band.satisfaction(self.level).get())
        }
    }

    pub fn explain_running(&self, situation: &Situation, plan: &AcceptedPlan, slot: usize, edge: Celsius) -> Reason {
        let price = |slot: usize| plan.slots[slot].import.0;
        let differs = |&later: &usize| (price(later) - price(slot)).abs() > OTHER_PRICE * price(slot).abs();
        let dearer = (slot..plan.slots.len()).find(differs).filter(|&later| price(later) > price(slot));
        match dearer {
            _ if (self.level - edge.0) * self.sign() < 2.0 * self.tolerance => Reason::OnToReach { edge },
            _ if plan.power(slot) > Watts::ZERO && plan.is_own_power(slot) => Reason::EarlyOnOwnPower,
            Some(later) => Reason::EarlyBeforeDearer { clock: situation.home.time_of_day(plan.slots[later].start) },
            None => Reason::EarlyToBeReady,
        }
    }
}

//! The comfort band at any time, from the weekly schedule and the owner's wishes.

use jiff::{SignedDuration, Timestamp};
use mahas_protocol::anticipation::{Series, Slot};
use mahas_protocol::control::{ComfortPeriod, MOST_PERIODS, Wish};
use mahas_protocol::status::Week;
use mahas_protocol::{AgentId, Comfort, Invalid};

use super::Situation;
use crate::phrases::Refusal;

/// A boost aims this far up the band, which leaves room for a thermostat's swing.
const BOOSTED_SHARE: f64 = 0.75;
/// A thermostat starts this early on a band that is about to rise.
pub const HEAD_START: SignedDuration = SignedDuration::from_hours(1);

#[derive(Clone, Debug)]
pub struct Bands {
    pub week: Week,
    /// The lowest acceptable level while nobody is home; when cooling, the highest.
    pub away: f64,
    /// Power lowers the level.
    pub cooling: bool,
    /// A heater's own thermostat stops it here, so no band asks for more.
    pub dial: Option<f64>,
    /// The owner's wishes are about the agent's first service, except for being away.
    pub is_second_service: bool,
}

impl Bands {
    pub fn new(comfort: Comfort, schedule: &[ComfortPeriod], away: f64) -> Self {
        Self {
            week: Week { comfort, schedule: schedule.to_vec() },
            away,
            cooling: false,
            dial: None,
            is_second_service: false,
        }
    }

    /// For bands from the file.
    pub fn check(
        comfort: Option<Comfort>,
        schedule: &[ComfortPeriod],
        (least, most): (f64, f64),
    ) -> Result<(), Invalid> {
        let sensible = |band: &Comfort| is_within(band, (least, most));
        let problem = format!("comfort must lie between {least} and {most} °C");
        Invalid::unless(comfort.iter().all(sensible), "comfort", &problem)?;
        Invalid::unless(schedule.iter().all(|period| sensible(&period.comfort)), "schedule", problem)?;
        Invalid::unless(schedule.len() <= MOST_PERIODS, "schedule", format!("give at most {MOST_PERIODS} periods"))
    }

    /// The same for a wish, in words for whoever filled in the form, which shows only a band's two middle levels.
    pub(super) fn refusal(agent: &AgentId, wish: &Wish, (least, most): (f64, f64)) -> Option<Refusal> {
        let Wish::Comfort { comfort, schedule } = wish else { return None };
        let of_band = |band: &Comfort| {
            let range = Refusal::BandOutOfRange { agent: agent.clone(), least, most };
            if band.low < least || band.high > most {
                return Some(range);
            }
            (!is_within(band, (least, most)))
                .then(|| Refusal::BandReachesDown { range: range.into(), lowest: band.too_low })
        };
        let of_period = |ComfortPeriod { from, to, comfort, .. }: &ComfortPeriod| {
            Some(Refusal::InPeriod { why: of_band(comfort)?.into(), from: from.to_string(), to: to.to_string() })
        };
        comfort.as_ref().and_then(of_band).or_else(|| schedule.iter().flatten().find_map(of_period))
    }

    fn chosen<'a>(&'a self, situation: &'a Situation, time: Timestamp) -> (Comfort, &'a [ComfortPeriod]) {
        let changed = situation.overrides.at(time).find_map(|wish| match wish {
            Wish::Comfort { comfort, schedule } => Some((*comfort, schedule.as_deref())),
            _ => None,
        });
        let (comfort, schedule) = changed.filter(|_| !self.is_second_service).unwrap_or_default();
        (comfort.unwrap_or(self.week.comfort), schedule.unwrap_or(&self.week.schedule))
    }

    pub fn week(&self, situation: &Situation) -> Week {
        let (comfort, schedule) = self.chosen(situation, situation.now.wall);
        Week { comfort, schedule: schedule.to_vec() }
    }

    /// Moves the side that power defends inwards.
    pub fn tightened(&self, band: Comfort, by: f64) -> Comfort {
        if self.cooling { band.mirrored().with_low_moved(by).mirrored() } else { band.with_low_moved(by) }
    }

    pub fn now(&self, situation: &Situation) -> Comfort {
        self.at(situation, situation.now.wall)
    }

    pub fn during(&self, situation: &Situation, slots: &[Slot]) -> Series<Comfort> {
        slots.iter().map(|slot| self.at(situation, slot.middle())).collect()
    }

    pub fn at(&self, situation: &Situation, time: Timestamp) -> Comfort {
        let (usual, schedule) = self.chosen(situation, time);
        let scheduled = || {
            let local = situation.home.timezone.to_datetime(time);
            schedule.iter().find(|period| period.window().contains(local)).map_or(usual, |period| period.comfort)
        };
        // Worked out as for heating: the side that power defends is the low one.
        let facing = |band: Comfort| if self.cooling { band.mirrored() } else { band };
        let unboosted = || {
            let relaxed = situation
                .overrides
                .at(time)
                .find_map(|wish| if let Wish::Relax { by_k } = wish { Some(*by_k) } else { None });
            facing(scheduled()).with_low_moved(-relaxed.filter(|_| !self.is_second_service).unwrap_or(0.0))
        };
        let band = if situation.is_boosted_at(time) && !self.is_second_service {
            // A schedule or a wish may ask for more than the usual band, and a boost never lowers the target.
            let (usual, present) = (facing(usual), unboosted());
            let boosted = |band: Comfort| band.with_low_moved((band.high - band.low) * BOOSTED_SHARE);
            std::cmp::max_by(boosted(present), boosted(usual), |a, b| a.low.total_cmp(&b.low))
        } else if situation.is_away_at(time) {
            let band = facing(usual);
            band.with_low_moved((if self.cooling { -self.away } else { self.away } - band.low).min(0.0))
        } else {
            unboosted()
        };
        facing(band.with_low_moved(self.dial.map_or(0.0, |dial| (dial - band.low).min(0.0))))
    }
}

fn is_within(band: &Comfort, (least, most): (f64, f64)) -> bool {
    band.too_low >= least && band.high <= most
}

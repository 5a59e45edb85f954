//! What a higher peak would cost in the slots of a plan, under a capacity tariff.

use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use mahas_planner::PeakCharge;
use mahas_protocol::anticipation::Slot;
use mahas_protocol::status::Supply;
use mahas_protocol::{Money, Watts, hours_between};

use crate::resource::{PeakScheme, PeakSettings};

/// A higher peak is paid once and serves the rest of the month, but may be needed less than it is today.
const PEAK_CAUTION: f64 = 1.5;
/// Loads that start and stop fill about this much of a window that is held under a peak. A plan that counts on all of
/// it falls behind, and makes up for that with a far higher peak before a deadline.
const FILLED: f64 = 0.85;

/// The next month has a bill of its own, which begins with nothing.
pub fn peak_charge(settings: &PeakSettings, supply: &Supply, zone: &TimeZone, slots: &[Slot]) -> Option<PeakCharge> {
    let (paid, billed) = (supply.paid_peak_w?, supply.peak?.billed_w);
    let turn = end_of_month(zone, slots.first()?.start)?;
    let (this_month, next_month) = slots.split_at(slots.partition_point(|slot| slot.middle() < turn).max(1));
    let present = of_month(settings, zone, this_month, paid, billed);
    let Some(next) = of_month(settings, zone, next_month, settings.paid_at_first(), Watts::ZERO) else {
        return present;
    };
    let present = present.map(|charge| (0..this_month.len(), charge));
    Some(PeakCharge::Monthly(present.into_iter().chain([(this_month.len()..slots.len(), next)]).collect()))
}

fn end_of_month(zone: &TimeZone, time: Timestamp) -> Option<Timestamp> {
    let next = zone.to_datetime(time).date().first_of_month().checked_add(1.month()).ok()?;
    Some(next.to_zoned(zone.clone()).ok()?.timestamp())
}

fn of_month(
    settings: &PeakSettings,
    zone: &TimeZone,
    slots: &[Slot],
    paid: Watts,
    billed: Watts,
) -> Option<PeakCharge> {
    let (first, last) = (slots.first()?, slots.last()?);
    let month_left = hours_between(first.start, end_of_month(zone, first.middle())?);
    let borne = (PEAK_CAUTION * hours_between(first.start, last.end) / month_left).min(1.0);
    Some(match settings.scheme {
        PeakScheme::Flanders | PeakScheme::Sweden => {
            let share_at = |time| settings.share_at(zone.to_datetime(time));
            let shares = slots.iter().map(|slot| share_at(slot.start).max(share_at(slot.middle())) / FILLED).collect();
            PeakCharge::Weighted { paid, per_kw: Money(settings.price_per_kw?.0 * borne), shares }
        }
        PeakScheme::Norway => {
            // `paid` is only what today may add, which can lie in a lower step than the month's.
            let (current, higher) = settings.steps_from(billed).split_first()?;
            let higher = higher.iter().map(|step| (step.up_to_w, Money((step.price.0 - current.price.0) * borne)));
            PeakCharge::Steps([(paid, Money(0.0))].into_iter().chain(higher).collect())
        }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_step_costs_what_it_adds_to_the_step_that_the_month_is_in() {
        let steps = [(2000, 125), (5000, 190), (10_000, 300)].map(|(w, price)| json!({ "up_to_w": w, "price": price }));
        let settings = from_value(json!({ "scheme": "norway", "steps": steps })).unwrap();
        let last_day = json!({ "start": "2026-01-31T00:00Z", "end": "2026-02-01T00:00Z", "import": 1, "export": 0 });
        let (paid, billed) = (Watts::new(1400), Watts::new(4533));
        let charge = of_month(&settings, &TimeZone::UTC, &[from_value(last_day).unwrap()], paid, billed);
        let Some(PeakCharge::Steps(steps)) = charge else { panic!("{charge:?}") };
        assert_eq!(steps, [(paid, Money(0.0)), (Watts::new(10_000), Money(110.0))]);
    }
}

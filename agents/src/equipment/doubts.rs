//! The alarms that tell the owner which of an agent's readings is not believed, and why.

use mahas_protocol::device::Quantity;
use mahas_protocol::{AlarmKind, Alarms, Doubt, Trust};

use super::Situation;
use crate::phrases::{Alert, Measure};

fn noun(quantity: Quantity) -> Measure {
    match quantity {
        Quantity::Temperature => Measure::Temperature,
        Quantity::OutsideTemperature => Measure::OutsideTemperature,
        Quantity::TankTemperature => Measure::TankTemperature,
        Quantity::Charge => Measure::Charge,
        Quantity::Humidity => Measure::Humidity,
        Quantity::Co2 => Measure::Co2,
        _ => Measure::Level,
    }
}

pub fn raise(situation: &Situation, alarms: &mut Alarms) {
    let now = situation.now.steady;
    let silent = situation.watched().find(|(_, level)| level.at(now) == Trust::Missing && level.is_lost(now));
    alarms.raise_while(AlarmKind::SensorSilent, silent.is_some(), || {
        let what = silent.map_or(Measure::Level, |(quantity, _)| noun(quantity));
        Alert::SensorSilent { what, minutes: situation.sensor_stale_after.as_secs() / 60 }
    });
    let doubted =
        situation.watched().find_map(|(quantity, level)| Some((Some(noun(quantity)), level.at(now).doubt()?)));
    let power = situation.power().doubt().filter(|&cause| cause != Doubt::UnknownAge).map(|cause| (None, cause));
    for (frozen, implausible, doubted) in [
        (AlarmKind::SensorFrozen, AlarmKind::SensorImplausible, doubted),
        (AlarmKind::PowerFrozen, AlarmKind::PowerImplausible, power),
    ] {
        for kind in [frozen, implausible] {
            let raised = doubted.filter(|&(_, cause)| (cause == Doubt::Frozen) == (kind == frozen));
            alarms.raise_while(kind, raised.is_some(), || match raised.unwrap_or((None, Doubt::Outlier)) {
                (Some(what), doubt) => Alert::SensorDoubted { what, doubt },
                (None, doubt) => Alert::PowerDoubted { doubt },
            });
        }
    }
    alarms.raise_while(AlarmKind::WindowSilent, situation.readings.window_open.was_lost_while_set(now), || {
        Alert::WindowSilent
    });
    // A plug is asked for its power only while it is on.
    let expected = situation.roles.meter && (situation.granted.unwrap_or_default().get() != 0);
    alarms.raise_while(AlarmKind::PowerSilent, expected && situation.readings.power.has_stopped(now), || {
        Alert::PowerSilent
    });
}

use std::collections::BTreeMap;
use std::time::Duration;

use mahas_protocol::{AgentId, ClockTime, Days, Invalid, Watts, Window};
use schemars::JsonSchema;
use serde::Deserialize;

use super::capacity::PeakSettings;
use crate::House;

const LONGEST_LAG: Duration = Duration::from_secs(120);

/// A smaller power that is not 0 is taken for kilowatts.
const LEAST_POWER: Watts = Watts::new(35);
/// The largest connection, on each of its three phases. More is taken for watts.
const MOST_AMPS: f64 = 725.0;

/// The `[grid]` table, without its meter.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GridSettings {
    /// The most that the house may import, from 200. It is used to the last watt.
    pub limit_w: Watts,
    /// Kept free below the limit.
    #[serde(default)]
    pub margin_w: Watts,
    /// Only needy agents go beyond this. Default: the limit.
    pub nominal_w: Option<Watts>,
    /// Kept by batteries, and by generators that can be curtailed.
    pub export_limit_w: Option<Watts>,
    /// Stretches of the week with a lower limit.
    #[serde(default)]
    pub schedule: Vec<LimitPeriod>,
    /// What the rest of the house is taken to draw when there is no meter.
    #[serde(default)]
    pub base_w: Watts,
    /// The least that it is taken to draw while the meter is silent. Default: a third of the limit.
    pub cautious_base_w: Option<Watts>,
    /// After this the meter is silent. One with a slower rhythm gets longer.
    #[serde(default = "a_minute")]
    pub meter_stale_s: f64,
    /// How late a reading may be. A lag of up to 30 s is also learned.
    #[serde(default)]
    pub meter_lag_s: f64,
    /// The most that agents outside the configuration get together.
    pub outside_w: Option<Watts>,
    /// The agents outside the configuration that a circuit may name.
    #[serde(default)]
    pub outside_agents: Vec<AgentId>,
    /// Turns amperes into watts.
    #[serde(default = "mains_volts")]
    pub volts: f64,
    /// The import on each phase. Every agent then needs `phase`. If the meter gives no phases, the whole base load
    /// counts on each.
    pub phase_limit_w: Option<Watts>,
    /// The same in amperes.
    pub phase_limit_a: Option<f64>,
    /// Limits on some agents together, by name.
    #[serde(default)]
    pub circuits: BTreeMap<String, CircuitSettings>,
    /// A capacity tariff.
    pub peak: Option<PeakSettings>,
}

fn a_minute() -> f64 {
    60.0
}

fn mains_volts() -> f64 {
    230.0
}

/// # A period with a lower limit
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LimitPeriod {
    /// Those on which it begins. Default: daily.
    #[serde(default)]
    pub days: Days,
    /// Its start.
    pub from: ClockTime,
    /// Its end.
    pub to: ClockTime,
    /// It may be 0.
    pub limit_w: Watts,
}

impl LimitPeriod {
    pub(crate) fn window(&self) -> Window {
        Window { days: self.days, from: self.from, to: self.to }
    }
}

/// # `[grid.circuits.NAME]`
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Circuit")]
pub struct CircuitSettings {
    /// Its members. It holds nothing else.
    pub agents: Vec<AgentId>,
    /// For them together.
    pub limit_w: Option<Watts>,
    /// The same in amperes.
    pub limit_a: Option<f64>,
    /// Whether `limit_a` holds on each phase. A member without `phase` counts on all three in full, or by thirds if it
    /// is above 7400 W.
    #[serde(default)]
    pub three_phase: bool,
    /// Stretches of the week with a lower limit.
    #[serde(default)]
    pub schedule: Vec<LimitPeriod>,
}

impl GridSettings {
    /// Whichever way it is given.
    pub fn phase_limit(&self) -> Option<Watts> {
        self.phase_limit_w.or(self.phase_limit_a.map(|amps| Watts::from_f64(amps * self.volts)))
    }

    pub(crate) fn circuit_limit(&self, circuit: &CircuitSettings) -> Watts {
        let phases = if circuit.three_phase { 3.0 } else { 1.0 };
        circuit.limit_w.unwrap_or(Watts::from_f64(circuit.limit_a.unwrap_or(0.0) * self.volts * phases))
    }

    pub(crate) fn check(&self, house: &House) -> Result<(), Invalid> {
        // A site whose own equipment is larger than a home's has not slipped in the unit.
        let installed: Watts = house.agents.iter().map(|agent| agent.kind.equipment().rating).sum();
        let most = Watts::LARGEST_CONNECTION.max(installed.scaled(2.0));
        Invalid::limit(self.limit_w, "limit_w", most)?;
        let powers = [
            ("margin_w", Some(self.margin_w), self.limit_w),
            ("nominal_w", self.nominal_w, self.limit_w),
            ("base_w", Some(self.base_w), self.limit_w),
            ("cautious_base_w", self.cautious_base_w, self.limit_w),
            ("export_limit_w", self.export_limit_w, most),
            ("outside_w", self.outside_w, most),
        ];
        for (key, watts, most) in powers {
            Invalid::range(watts.unwrap_or_default().as_f64(), key, 0.0, most.as_f64())?;
            // A margin of a few watts is meant as it is written.
            let given = watts.filter(|&watts| watts != Watts::ZERO && key != "margin_w");
            given.map_or(Ok(()), |watts| Invalid::watts(watts, key, LEAST_POWER))?;
        }
        Invalid::range(self.meter_stale_s, "meter_stale_s", 1.0, 3600.0)?;
        Invalid::range(self.meter_lag_s, "meter_lag_s", 0.0, LONGEST_LAG.as_secs_f64())?;
        Invalid::range(self.volts, "volts", 90.0, 500.0)?;
        check_schedule(&self.schedule, self.limit_w)?;
        let once = self.phase_limit_w.is_none() || self.phase_limit_a.is_none();
        Invalid::unless(once, "phase_limit_a", "give phase_limit_w or phase_limit_a, not both")?;
        self.phase_limit_w.map_or(Ok(()), |watts| Invalid::limit(watts, "phase_limit_w", most))?;
        check_amps(self.phase_limit_a, "phase_limit_a")?;
        for (name, circuit) in &self.circuits {
            self.check_circuit(name, circuit, house, most).map_err(|fault| fault.under(&["circuits", name]))?;
        }
        let peak = self.peak.as_ref().map_or(Ok(()), |peak| peak.check(house.metered, &house.home));
        peak.map_err(|fault| fault.under(&["peak"]))
    }

    fn check_circuit(&self, name: &str, circuit: &CircuitSettings, house: &House, most: Watts) -> Result<(), Invalid> {
        let taken = ["house", "L1", "L2", "L3", "outside"].contains(&name);
        Invalid::unless(!taken, "", format!("the name \"{name}\" is reserved; choose another"))?;
        Invalid::unless(circuit.limit_w.is_some() != circuit.limit_a.is_some(), "", "give either limit_w or limit_a")?;
        circuit.limit_w.map_or(Ok(()), |watts| Invalid::limit(watts, "limit_w", most))?;
        check_amps(circuit.limit_a, "limit_a")?;
        for (index, id) in circuit.agents.iter().enumerate() {
            // A misspelt member would leave the real one outside the circuit's limit.
            let is_known = house.agents.iter().any(|agent| agent.id == *id) || self.outside_agents.contains(id);
            let problem = format_args!(
                "there is no agent \"{id}\"; if it runs outside this file, list it in [grid] outside_agents"
            );
            Invalid::unless(is_known, &format!("agents.{index}"), problem)?;
            let is_new = !circuit.agents[..index].contains(id);
            Invalid::unless(is_new, &format!("agents.{index}"), format_args!("\"{id}\" is listed twice"))?;
        }
        check_schedule(&circuit.schedule, self.circuit_limit(circuit))
    }
}

fn check_amps(amps: Option<f64>, key: &str) -> Result<(), Invalid> {
    let problem = format_args!("{key} is in amperes, from 1 to {MOST_AMPS}");
    Invalid::unless(amps.is_none_or(|amps| (1.0..=MOST_AMPS).contains(&amps)), key, problem)
}

fn check_schedule(schedule: &[LimitPeriod], highest: Watts) -> Result<(), Invalid> {
    let lower = schedule.iter().all(|period| (Watts::ZERO..=highest).contains(&period.limit_w));
    Invalid::unless(lower, "schedule", format!("a schedule can only lower the limit of {highest}"))?;
    schedule.iter().try_for_each(|period| Invalid::passing_limit(period.limit_w, "schedule.limit_w", highest))
}

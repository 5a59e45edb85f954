//! What `doctor` makes of what it heard.

use std::time::Duration;

use mahas_drivers::{Found, Meter, Observation};
use mahas_protocol::Watts;

use super::draft::Inline;

/// Enough to judge a meter's rate.
pub const ENOUGH_READINGS: u32 = 3;
/// No house that is lived in draws less for long.
const IMPLAUSIBLY_LITTLE: Watts = Watts::new(20);
/// Meters differ, and are not read at one moment, so the mains may show a little less than the agents draw.
const LEAST_SHOWN_SHARE: f64 = 0.8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Fine,
    Warning,
    Problem,
}

#[derive(Debug)]
pub struct Finding {
    pub verdict: Verdict,
    pub text: String,
    pub remedy: String,
}

impl Finding {
    pub fn fine(text: impl Into<String>) -> Self {
        Self { verdict: Verdict::Fine, text: text.into(), remedy: String::new() }
    }

    pub fn warning(text: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { verdict: Verdict::Warning, text: text.into(), remedy: remedy.into() }
    }

    pub fn problem(text: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { verdict: Verdict::Problem, ..Self::warning(text, remedy) }
    }
}

/// `unused` are the devices on the broker that the configuration does not name.
pub fn of_device(seen: &Observation, unused: &[Found]) -> Finding {
    let topic = &seen.topic;
    // Battery sensors sleep between readings.
    let is_sensor = seen.role == "sensor";
    if seen.state.online == Some(false) && !is_sensor {
        Finding::problem(format!("{topic} is offline"), "check its power, its network and its MQTT login")
    } else if seen.timer_failing {
        Finding::problem(format!("{topic} cannot switch itself on if the gateway dies"), "update its firmware")
    } else if seen.understood && seen.role == "meter" && seen.readings == 0 {
        let text = format!("{topic} gave only a retained or partial reading, {}", seen.summary());
        Finding::warning(text, "check that it still reports, and on every phase")
    } else if seen.understood && (seen.dialect, seen.role) == ("tasmota", "setpoint") {
        let remedy = "in its console, type SaveData 3600, so that it stores its level at most once an hour";
        Finding::warning(format!("{topic} writes each change of its dimmer to flash, unless told otherwise"), remedy)
    } else if seen.understood {
        Finding::fine(seen.summary())
    } else if seen.heard && (seen.answers || seen.dialect == "generic") {
        let text = format!("{topic} is heard, but gives nothing that a {} can use", seen.role);
        Finding::problem(text, "check channel, field and unit, and that its login may publish its answers")
    } else if let Some(like) = most_alike(seen, unused) {
        Finding::problem(format!("nothing comes from {topic}"), format!("did you mean {}?", Inline(like)))
    } else if seen.answers {
        let remedy = "check its topic and login, and that it uses this broker; `mahas discover` lists what is there";
        Finding::problem(format!("{topic} does not answer"), remedy)
    } else {
        let remedy = "it may only report on a change: warm it or press its button, or use a longer --wait-s";
        Finding::warning(format!("no reading came from {topic}"), remedy)
    }
}

/// For a device behind a connection, what is wrong with it, if that is not as it would be on MQTT.
pub fn of_carried(seen: &Observation, trouble: String) -> Option<Finding> {
    let place = &seen.topic;
    if seen.state.online == Some(false) {
        Some(Finding::problem(format!("{place} is offline"), trouble))
    } else if seen.understood {
        None
    } else if seen.heard {
        let text = format!("{place} is heard, but gives nothing that a {} can use", seen.role);
        Some(Finding::problem(text, "check what its table picks out, and its unit"))
    } else {
        Some(Finding::problem(format!("{place} does not answer"), trouble))
    }
}

fn most_alike<'a>(seen: &Observation, unused: &'a [Found]) -> Option<&'a Found> {
    let distance = |one: &Found| strsim::levenshtein(&one.observation.topic.to_lowercase(), &seen.topic.to_lowercase());
    let fitting = unused.iter().filter(|one| one.observation.role == seen.role && !seen.heard);
    let differs = |one: &&Found| one.observation.topic != seen.topic || one.observation.dialect != seen.dialect;
    fitting.filter(differs).filter(|one| distance(one) <= 2).min_by_key(|one| distance(one))
}

/// What the rest of the house says about the mains reading.
pub struct Surroundings {
    pub limit: Watts,
    /// There is a battery or a generator.
    pub may_export: bool,
    /// What the agents' own meters showed throughout.
    pub known_load: Watts,
    pub listened: Duration,
}

/// Its sign and unit, and then its rate.
pub fn of_mains(seen: &Observation, around: &Surroundings) -> Vec<Finding> {
    let Some((least, most)) = seen.power_range else {
        let remedy = "until it reports, the house runs on a cautious guess; check its topic and login";
        return vec![Finding::problem("the limit cannot be protected without readings", remedy)];
    };
    let sign = if most.abs().max(least.abs()) > around.limit.largest_overload() {
        Finding::problem(format!("it reads {most}, far beyond the limit"), "check unit: these may be W and not kW")
    } else if around.may_export {
        let remedy = "switch on a kettle and run this again: the reading must rise. If it falls, flip invert";
        Finding::warning(format!("its sign cannot be judged, since the house can export; it reads {most}"), remedy)
    } else if most < -IMPLAUSIBLY_LITTLE {
        let remedy = "set invert = true on the meter (or remove it); if you do have solar panels, add their agent";
        Finding::problem(format!("it reads {most}, but nothing in the configuration can export"), remedy)
    } else if most < around.known_load.scaled(LEAST_SHOWN_SHARE) {
        let text = format!("it reads {most}, less than the {} that the agents draw", around.known_load);
        Finding::problem(text, "check unit, and that it covers every phase")
    } else if most < IMPLAUSIBLY_LITTLE {
        Finding::warning(format!("it reads only {most}"), "check unit: these may be kW and not W")
    } else {
        Finding::fine("it is positive when importing")
    };
    let faster = "make it report at least every 10 s; a breaker can trip within 20 s";
    let rate = if seen.longest_gap > Meter::TOO_SLOW {
        Finding::problem(format!("it was silent for {} s", seen.longest_gap.as_secs()), faster)
    } else if seen.readings >= 2 {
        Finding::fine(format!("it reports at least every {:.1} s", seen.longest_gap.as_secs_f64()))
    } else if around.listened > Meter::TOO_SLOW {
        Finding::problem(format!("{} fresh readings came in {} s", seen.readings, around.listened.as_secs()), faster)
    } else {
        Finding::warning("too few readings came to judge its rate", "use a longer --wait-s")
    };
    vec![sign, rate]
}

#[cfg(test)]
mod tests {
    use super::Verdict::{Fine, Problem, Warning};
    use super::*;

    #[test]
    fn a_tasmota_dimmer_gets_advice_on_its_flash() {
        let seen = Observation { dialect: "tasmota", role: "setpoint", understood: true, ..Default::default() };
        let finding = of_device(&seen, &[]);
        assert!(finding.verdict == Warning && finding.remedy.contains("SaveData"), "{finding:?}");
    }

    #[test]
    fn a_wrong_sign_unit_or_rate_of_the_meter_is_named() {
        for (watts, gap_s, may_export, verdicts, remedy) in [
            (1500, 2, false, [Fine, Fine], ""),
            (-1500, 2, false, [Problem, Fine], "invert"),
            (-1500, 2, true, [Warning, Fine], "kettle"),
            (2, 2, false, [Problem, Fine], "unit"),
            (450_000, 2, false, [Problem, Fine], "not kW"),
            (1500, 60, false, [Fine, Problem], "every 10 s"),
        ] {
            let (watts, longest_gap) = (Watts::new(watts), Duration::from_secs(gap_s));
            let seen =
                Observation { power_range: Some((watts, watts)), readings: 3, longest_gap, ..Default::default() };
            let (limit, known_load) = (Watts::new(6000), Watts::new(1000));
            let findings = of_mains(&seen, &Surroundings { limit, may_export, known_load, listened: 2 * longest_gap });
            assert_eq!([findings[0].verdict, findings[1].verdict], verdicts, "{findings:?}");
            assert!(findings.iter().any(|finding| finding.remedy.contains(remedy)), "{findings:?}");
        }
    }
}

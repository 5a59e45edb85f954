//! The results: as JSON, as a table for the terminal, and as a page that needs no other file.

use std::collections::BTreeMap;
use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use mahas_protocol::{AgentId, Watts};
use mahas_sim::{Account, Item, Jobs, Overload, Sample, Tally};
use mahas_web::negotiations::Negotiation;
use serde::Serialize;

use super::trial::{Outcome, Trial};
use super::{Study, capacity};

const WARNING: &str = "These results are simulated. The rooms, the tank and the residents' habits are guessed from the \
                       ratings, so a real house will differ.";
/// Keeps a year's report to a few megabytes.
const MOST_POINTS: usize = 3000;
/// Samples in a point.
const POINT_SIZES: [usize; 5] = [1, 3, 12, 36, 72];

#[derive(Serialize)]
pub struct Report {
    simulated: bool,
    warning: &'static str,
    title: String,
    from: Timestamp,
    to: Timestamp,
    days: f64,
    timezone: String,
    currency: String,
    seed: u64,
    notes: Vec<String>,
    equipment: Vec<Equipment>,
    /// Every series has a value for each such time from `from`.
    series_step_s: i64,
    outside_c: Vec<f64>,
    /// Where each agent's satisfaction is 100: the lower side and the upper.
    comfort_c: BTreeMap<AgentId, [Vec<f64>; 2]>,
    runs: Vec<Run>,
    transcript: Vec<Negotiation>,
}

#[derive(Serialize)]
struct Equipment {
    id: AgentId,
    kind: String,
    rating_w: Watts,
    guess: String,
}

#[derive(Serialize)]
struct Run {
    name: &'static str,
    label: String,
    limit_w: Watts,
    /// With the capacity charge, and without standing charges.
    bill: f64,
    capacity_charge: f64,
    /// At each agent's `worth`, as the planner prices it.
    discomfort_cost: f64,
    imported_kwh: f64,
    exported_kwh: f64,
    /// The highest mean of a quarter hour.
    peak_w: Watts,
    over_limit_s: f64,
    longest_over_limit_s: f64,
    /// For each limit besides `limit_w`.
    overloads: Vec<OverLimit>,
    agents: BTreeMap<AgentId, Agent>,
    series: Series,
}

#[derive(Serialize)]
struct OverLimit {
    limit: String,
    over_s: f64,
    longest_s: f64,
    most_excess_w: Watts,
}

#[derive(Serialize)]
struct HeatPump {
    starts_per_day: f64,
    defrosts_per_day: f64,
    backup_kwh: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    cool_tap_hours: Option<f64>,
}

#[derive(Serialize)]
struct Agent {
    energy_kwh: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    switch_ons_per_day: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    comfort: Option<Comfort>,
    #[serde(skip_serializing_if = "Option::is_none")]
    jobs: Option<Jobs>,
    #[serde(skip_serializing_if = "Option::is_none")]
    heat_pump: Option<HeatPump>,
}

#[derive(Serialize)]
struct Comfort {
    lowest_c: f64,
    highest_c: f64,
    hours_outside: f64,
    kelvin_hours: f64,
}

#[derive(Serialize)]
struct Series {
    import_price: Vec<f64>,
    grid_w: Vec<f64>,
    /// For energy alone, up to the end of each point.
    bill: Vec<f64>,
    temperature_c: BTreeMap<AgentId, Vec<f64>>,
}

impl Report {
    /// How its JSON begins.
    pub const JSON_OPENING: &str = r#"{"simulated":true,"#;

    pub(super) fn new(study: &Study, notes: Vec<String>, results: Vec<(&Trial, Outcome)>) -> Self {
        let (first, Outcome { tally, transcript }) = &results[0];
        let (description, days) = (&first.simulated.description, study.inputs.days());
        let fits = |size: &usize| tally.samples.len() <= MOST_POINTS * size;
        let size = POINT_SIZES.into_iter().find(fits).unwrap_or(POINT_SIZES[POINT_SIZES.len() - 1]);
        let equipment = |(item, account): (&Item, &Account)| Equipment {
            id: item.id.clone(),
            kind: item.kind.clone(),
            rating_w: item.rating,
            guess: account.guess.clone(),
        };
        Self {
            simulated: true,
            warning: WARNING,
            title: study.title.clone(),
            from: study.inputs.span.start,
            to: study.inputs.span.end,
            days: rounded(days, 2),
            timezone: description.home.timezone.iana_name().unwrap_or("UTC").to_owned(),
            currency: description.home.currency.clone(),
            seed: study.seed,
            notes,
            equipment: description.items.iter().zip(&tally.accounts).map(equipment).collect(),
            series_step_s: size as i64 * Sample::SECONDS,
            outside_c: means(tally, size, 1, |sample| sample.outside_c),
            comfort_c: by_level(tally, |index| {
                let band = |sample: &Sample| sample.levels[index].1;
                [means(tally, size, 1, |sample| band(sample).low), means(tally, size, 1, |sample| band(sample).high)]
            }),
            runs: results.iter().map(|(trial, outcome)| Run::new(trial, &outcome.tally, days, size)).collect(),
            transcript: transcript.clone(),
        }
    }

    /// `json` is a report.
    pub fn page(json: &str) -> String {
        format!(
            include_str!("page/report.html"),
            styles = concat!(include_str!("../../web/page/vendor/uplot.css"), include_str!("page/report.css")),
            libraries = BASE64_STANDARD.encode(include_str!("../../web/page/vendor/libraries.js")),
            licences = include_str!("../../web/page/vendor/LICENSES.txt"),
            script = include_str!("page/report.js"),
            // In JSON it occurs only within text, which then cannot end the element that holds it.
            report = json.replace('<', "\\u003c"),
        )
    }
}

impl Run {
    fn new(trial: &Trial, tally: &Tally, days: f64, size: usize) -> Self {
        let (description, samples) = (&trial.simulated.description, &tally.samples);
        let capacity_charge = capacity::charge(&trial.simulated.config.house, samples);
        let discomfort = |(item, account): (&Item, &Account)| Some(item.worth.0 * account.comforts?.squared_hours);
        let so_far = |sum: &mut f64, chunk: &[Sample]| {
            *sum += chunk.iter().map(|sample| sample.cost).sum::<f64>();
            Some(rounded(*sum, 2))
        };
        let watts = |sample: &Sample| (sample.imported_kwh - sample.exported_kwh) * 3.6e6 / Sample::SECONDS as f64;
        Self {
            name: trial.name,
            label: trial.label.clone(),
            limit_w: description.limit_w,
            bill: rounded(samples.iter().map(|sample| sample.cost).sum::<f64>() + capacity_charge, 2),
            capacity_charge: rounded(capacity_charge, 2),
            discomfort_cost: rounded(description.items.iter().zip(&tally.accounts).filter_map(discomfort).sum(), 2),
            imported_kwh: rounded(tally.imported_kwh, 1),
            exported_kwh: rounded(tally.exported_kwh, 1),
            peak_w: Watts::from_f64(capacity::windows(samples, 15).map(|(_, watts)| watts).fold(0.0, f64::max)),
            over_limit_s: tally.over_limit_s.round(),
            longest_over_limit_s: tally.longest_over_limit_s.round(),
            overloads: tally.overloads.iter().map(OverLimit::new).collect(),
            agents: tally.accounts.iter().map(|account| (account.id.clone(), Agent::new(account, days))).collect(),
            series: Series {
                import_price: means(tally, size, 3, |sample| sample.import_price),
                grid_w: means(tally, size, 0, watts),
                bill: samples.chunks(size).scan(0.0, so_far).collect(),
                temperature_c: by_level(tally, |index| means(tally, size, 2, |sample| sample.levels[index].0)),
            },
        }
    }
}

impl OverLimit {
    fn new(overload: &Overload) -> Self {
        Self {
            limit: overload.limit.clone(),
            over_s: overload.over_s.round(),
            longest_s: overload.longest_s.round(),
            most_excess_w: Watts::from_f64(overload.most_excess_w),
        }
    }
}

impl Agent {
    fn new(account: &Account, days: f64) -> Self {
        Self {
            energy_kwh: rounded(account.kwh, 1),
            switch_ons_per_day: account.switch_ons.map(|count| rounded(f64::from(count) / days, 1)),
            comfort: account.comforts.map(|comforts| Comfort {
                lowest_c: rounded(comforts.lowest_c, 1),
                highest_c: rounded(comforts.highest_c, 1),
                hours_outside: rounded(comforts.noticed_hours, 1),
                kelvin_hours: rounded(comforts.kelvin_hours, 1),
            }),
            jobs: account.jobs,
            heat_pump: account.heat_pump.map(|used| HeatPump {
                starts_per_day: rounded(f64::from(used.starts) / days, 1),
                defrosts_per_day: rounded(f64::from(used.defrosts) / days, 1),
                backup_kwh: rounded(used.backup_kwh, 1),
                cool_tap_hours: used.cool_tap_hours.map(|hours| rounded(hours, 1)),
            }),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}, {} day{}\n{WARNING}\n", self.title, self.days, if self.days == 1.0 { "" } else { "s" })?;
        let width = self.runs.iter().map(|run| run.label.chars().count()).max().unwrap_or_default();
        let bill = format!("Bill, {}", self.currency);
        writeln!(f, "{:width$}  {bill:>10}  Discomfort  Import, kWh  Peak, W  Over limit, s  Jobs missed", "")?;
        for Run { label, bill, discomfort_cost, imported_kwh, peak_w, over_limit_s, agents, .. } in &self.runs {
            let jobs = || agents.values().filter_map(|agent| agent.jobs);
            let missed = format!(
                "{} of {}",
                jobs().map(|jobs| jobs.missed).sum::<u32>(),
                jobs().map(|jobs| jobs.due).sum::<u32>()
            );
            write!(f, "{label:width$}  {bill:10.2}  {discomfort_cost:10.2}  {imported_kwh:11.1}")?;
            writeln!(f, "  {:7}  {over_limit_s:13}  {missed:>11}", peak_w.get())?;
        }
        for (index, OverLimit { limit, .. }) in self.runs[0].overloads.iter().enumerate() {
            writeln!(f, "\nOver the limit ({limit})")?;
            for run in &self.runs {
                let OverLimit { over_s, longest_s, most_excess_w, .. } = &run.overloads[index];
                write!(f, "{:width$}  {over_s:8} s", run.label)?;
                if *over_s > 0.0 {
                    write!(f, ", at most {longest_s} s at a time and by {most_excess_w}")?;
                }
                writeln!(f)?;
            }
        }
        writeln!(f)?;
        self.notes.iter().try_for_each(|note| writeln!(f, "{note}"))
    }
}

fn means(tally: &Tally, size: usize, decimals: i32, value: impl Fn(&Sample) -> f64) -> Vec<f64> {
    let mean = |chunk: &[Sample]| rounded(chunk.iter().map(&value).sum::<f64>() / chunk.len() as f64, decimals);
    tally.samples.chunks(size).map(mean).collect()
}

/// `of` gets the place of each agent's temperature in a sample.
fn by_level<T>(tally: &Tally, of: impl Fn(usize) -> T) -> BTreeMap<AgentId, T> {
    let with_levels = tally.accounts.iter().filter(|account| account.comforts.is_some());
    with_levels.enumerate().map(|(index, account)| (account.id.clone(), of(index))).collect()
}

fn rounded(value: f64, decimals: i32) -> f64 {
    (value * 10f64.powi(decimals)).round() / 10f64.powi(decimals) + 0.0
}

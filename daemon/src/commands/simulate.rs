use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use jiff::civil::Date;
use mahas_protocol::{AgentId, Kwh, Watts};
use mahas_sim::{Fault, Physics};

use crate::config::{Draft, Pace};
use crate::simulate::{self, Report, Scenario, Sources, Study, WhatIfs};

/// Longer simulations are coarse unless told otherwise.
const MOST_FINE_DAYS: f64 = 31.5;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("house").required(true))]
pub struct Args {
    /// The home's configuration; it need not name any device
    #[arg(short, long, value_name = "FILE", group = "house")]
    config: Option<PathBuf>,
    /// A built-in house instead
    #[arg(long, value_name = "NAME", group = "house")]
    scenario: Option<Scenario>,
    /// The report; the same figures go beside it, in a file that ends in .json
    #[arg(short, long, value_name = "FILE", default_value = "mahas-report.html")]
    out: PathBuf,
    /// Print the JSON instead of a table
    #[arg(long)]
    json: bool,
    /// The first day, such as 2026-01-12 [default: where the data begins]
    #[arg(long, value_name = "DATE")]
    from: Option<Date>,
    /// [default: as far as the data reaches, up to a year; without data, 14]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=732))]
    days: Option<u16>,
    /// How often the agents check and plan [default: fine up to 31 days, else coarse]
    #[arg(long)]
    pace: Option<PaceName>,
    /// Chooses the invented weather, prices and habits
    #[arg(long, default_value_t = 1)]
    seed: u64,

    /// Prices as CSV; the fees and tax of [tariff] are added
    #[arg(long, value_name = "FILE", help_heading = "Data")]
    prices: Option<PathBuf>,
    /// Weather as CSV
    #[arg(long, value_name = "FILE", help_heading = "Data")]
    weather: Option<PathBuf>,
    /// What the house draws without the agents' equipment, as CSV
    #[arg(long, value_name = "FILE", help_heading = "Data")]
    load: Option<PathBuf>,
    /// Take what no file gives from the daemon's history, in DIR or the configuration's state folder
    #[arg(long, value_name = "DIR", help_heading = "Data")]
    history: Option<Option<PathBuf>>,
    /// A room's heat loss in W/K, in place of the guess; may be repeated
    #[arg(long, value_name = "ROOM=W_PER_K", value_parser = parse_loss, help_heading = "Data")]
    heat_loss: Vec<(AgentId, f64)>,

    /// Other physics than the usual guess: heat-pump, heavy-walls, layered or slow-sensor; may be repeated
    #[arg(long, value_name = "AGENT=NAME", value_parser = parse_physics, help_heading = "Surprises")]
    physics: Vec<(AgentId, Physics)>,
    /// Makes grid, AGENT or AGENT.sensor lagging[:TIME], frozen, silent, spiking or refusing, as in
    /// living.sensor=frozen@2d+6h; may be repeated
    #[arg(long, value_name = "DEVICE=FAULT[@FROM][+LENGTH]", help_heading = "Surprises")]
    fault: Vec<Fault>,

    /// Also run the agents under this limit
    #[arg(long, value_name = "W", value_parser = clap::value_parser!(i64).range(100..=1_000_000), help_heading = "What if")]
    what_if_limit_w: Option<i64>,
    /// Also run them on this tariff: prices as CSV, or a .toml file with a [tariff] table
    #[arg(long, value_name = "FILE", help_heading = "What if")]
    what_if_tariff: Option<PathBuf>,
    /// Also run them with one more battery
    #[arg(long, value_name = "KWH", value_parser = parse_capacity, help_heading = "What if")]
    what_if_battery_kwh: Option<f64>,
    /// That battery's power [default: what fills it in two hours]
    #[arg(long, value_name = "W", value_parser = clap::value_parser!(i64).range(100..=1_000_000), help_heading = "What if")]
    #[arg(requires = "what_if_battery_kwh")]
    what_if_battery_w: Option<i64>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum PaceName {
    Fine,
    Coarse,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let json_file = args.out.with_extension("json");
    check_writable(&args.out)?;
    check_nothing_is_lost(&args, &json_file)?;
    let (title, mut draft) = match (&args.config, args.scenario) {
        (Some(file), _) => (file.file_name().unwrap_or_default().to_string_lossy().into_owned(), Draft::load(file)?),
        (None, scenario) => scenario.unwrap_or(Scenario::Demo).house()?,
    };
    args.heat_loss.into_iter().for_each(|(room, loss)| draft.set_heat_loss(room, loss));
    args.physics.into_iter().for_each(|(agent, physics)| draft.set_physics(agent, physics));
    let history = args.history.map(|dir| dir.map_or_else(|| draft.config.daemons_state_dir(), Ok)).transpose()?;
    let Args { prices, weather, load, from, days, scenario, seed, .. } = args;
    let inputs = Sources { prices, weather, load, history, from, days, scenario }.read(&draft.config)?;
    let pace = match args.pace {
        Some(PaceName::Fine) => Pace::FINE,
        None if inputs.days() <= MOST_FINE_DAYS => Pace::FINE,
        Some(PaceName::Coarse) | None => Pace::COARSE,
    };
    let power = |kwh: f64| args.what_if_battery_w.map_or(Watts::from_kw(kwh / 2.0), Watts::new);
    let what_ifs = WhatIfs {
        limit_w: args.what_if_limit_w.map(Watts::new),
        tariff: args.what_if_tariff.clone(),
        battery: args.what_if_battery_kwh.map(|kwh| (Kwh(kwh), power(kwh))),
    };
    let report = simulate::run(Study { title, draft, inputs, what_ifs, faults: args.fault, pace, seed })?;

    let json = serde_json::to_string(&report)?;
    for (file, text) in [(&args.out, &Report::page(&json)), (&json_file, &json)] {
        std::fs::write(file, text).with_context(|| format!("cannot write {}", file.display()))?;
    }
    if args.json {
        return Ok(writeln!(io::stdout(), "{json}")?);
    }
    Ok(writeln!(io::stdout(), "{report}\nThe report is in {} and {}.", args.out.display(), json_file.display())?)
}

/// Before the work rather than after it.
fn check_writable(file: &Path) -> anyhow::Result<()> {
    let is_page = file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("html"));
    ensure!(is_page && !file.is_dir(), "--out must name a file that ends in .html");
    let whole = std::path::absolute(file)?;
    let folder = whole.parent().unwrap_or(&whole);
    ensure!(folder.is_dir(), "cannot write {}: there is no such folder", file.display());
    let trial = tempfile::tempfile_in(folder);
    trial.map(drop).map_err(|error| anyhow::anyhow!("cannot write {}: {}", file.display(), error.kind()))
}

/// The figures go to a file that the owner has not named, so they may replace only earlier figures.
fn check_nothing_is_lost(args: &Args, json_file: &Path) -> anyhow::Result<()> {
    let identity = |file: &Path| file.metadata().ok().map(|found| (found.dev(), found.ino()));
    let inputs = [&args.config, &args.prices, &args.weather, &args.load, &args.what_if_tariff];
    for output in [&args.out, json_file].into_iter().filter(|output| output.exists()) {
        let is_input = inputs.into_iter().flatten().any(|input| identity(input) == identity(output));
        ensure!(!is_input, "{} is an input, and would be overwritten: choose another --out", output.display());
    }
    let mut opening = Vec::new();
    if let Ok(file) = File::open(json_file) {
        file.take(Report::JSON_OPENING.len() as u64).read_to_end(&mut opening)?;
    }
    let is_spare = opening.is_empty() || opening == Report::JSON_OPENING.as_bytes();
    ensure!(is_spare, "{} is no earlier report, and would be overwritten: choose another --out", json_file.display());
    Ok(())
}

fn parse_loss(text: &str) -> Result<(AgentId, f64), String> {
    let expected = "expected a room and its loss from 1 to 10000 W/K, such as living=60";
    let (room, loss) = text.split_once('=').ok_or(expected)?;
    Ok((room.trim().parse()?, loss.trim().parse().ok().filter(|loss| (1.0..=1e4).contains(loss)).ok_or(expected)?))
}

fn parse_physics(text: &str) -> Result<(AgentId, Physics), String> {
    let (agent, name) = text.split_once('=').ok_or("expected an agent and its physics, such as tank=layered")?;
    Ok((agent.trim().parse()?, name.trim().parse()?))
}

fn parse_capacity(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|kwh| (0.5..=1000.0).contains(kwh))
        .ok_or("expected a number from 0.5 to 1000, such as 7.5")
}

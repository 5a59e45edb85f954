use std::fs;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, bail, ensure};
use jiff::tz::TimeZone;
use mahas_drivers::{Checkup, Found, Purpose};
use toml::Table;

use crate::Config;
use crate::cli::ConfigFile;
use crate::setup::connections::ConnectionArgs;
use crate::setup::draft::Draft;
use crate::setup::interview::{self, AgentFlag, ask, candidates, choose, confirm, pick};
use crate::setup::proposal::propose;
use crate::setup::reach::{self, BrokerArgs, SETUP_LOGIN};
use crate::setup::secrets;
use crate::setup::survey::{self, Survey};

/// Lets the flags be checked before the limit is asked for.
const STAND_IN_LIMIT_W: u32 = 6000;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: ConfigFile,
    /// The most that your connection may carry. With this flag no questions are asked
    #[arg(long, value_name = "WATTS", value_parser = interview::watts)]
    limit_w: Option<u32>,
    /// The mains meter, by its name in `mahas discover`
    #[arg(long, value_name = "NAME", requires = "limit_w")]
    meter: Option<String>,
    /// An agent, as in living,kind=room,power_w=2000,switch=NAME,sensor=NAME. Any key of its kind may follow
    #[arg(long = "agent", value_name = "ID,KEY=VALUE,...", requires = "limit_w")]
    agents: Vec<AgentFlag>,
    /// As in Europe/Paris [default: this machine's]
    #[arg(long, value_name = "ZONE", value_parser = timezone)]
    timezone: Option<String>,
    /// Where the house stands, to fetch the weather from Open-Meteo
    #[arg(long, value_name = "LATITUDE,LONGITUDE", value_parser = interview::place, allow_hyphen_values = true)]
    place: Option<(f64, f64)>,
    /// A bidding zone such as NL or DE-LU, to fetch its prices from Energy-Charts
    #[arg(long, value_name = "ZONE", value_parser = price_zone)]
    price_zone: Option<String>,
    /// [default: EUR]
    #[arg(long, value_name = "CODE")]
    currency: Option<String>,
    /// Where the gateway keeps what it learns
    #[arg(long, value_name = "FOLDER")]
    state_dir: Option<PathBuf>,
    /// Where the web page is served [default: 127.0.0.1:8410]
    #[arg(long, value_name = "ADDRESS")]
    web_listen: Option<SocketAddr>,
    /// How long to wait for devices [default: 5, or 30 if they have yet to connect]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..=86_400))]
    wait_s: Option<u32>,
    /// Replace the file if it exists. A copy is kept, and its logins, [web] and state_dir are carried over
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    broker: BrokerArgs,
    #[command(flatten)]
    connections: ConnectionArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let path = &args.config.path;
    if path.exists() && !args.force {
        ensure!(args.limit_w.is_none(), "{} exists; --force replaces it and keeps a copy", path.display());
        ensure!(confirm(&format!("{} exists. Replace it, and keep a copy?", path.display()))?, "nothing was changed");
    }
    // Better now than after all the questions.
    let trial = path.with_added_extension("trial");
    secrets::write_private(&trial, b"").and_then(|()| Ok(fs::remove_file(&trial)?))?;

    let mut draft = Draft {
        timezone: args.timezone.clone().unwrap_or_else(|| TimeZone::system().iana_name().unwrap_or("UTC").into()),
        place: args.place,
        currency: args.currency.clone(),
        state_dir: args.state_dir.as_deref().map(std::path::absolute).transpose()?,
        web: Table::from_iter(args.web_listen.map(|address| ("listen".into(), address.to_string().into()))),
        price_zone: args.price_zone.clone(),
        limit_w: args.limit_w.unwrap_or(STAND_IN_LIMIT_W),
        ..Draft::default()
    };
    draft.carry_over(&fs::read_to_string(path).unwrap_or_default());
    check(&draft.text(&Default::default()), folder(path)).context("nothing was written")?;

    let former = path.exists().then(|| args.config.load()).transpose().unwrap_or_else(|fault| {
        eprintln!("warning: no login is carried over, so devices will need new ones: {fault}");
        None
    });
    draft.connections = args.connections.resolve(&Default::default())?;
    let broker = args.broker.reach(path, former.as_ref())?;
    eprintln!("{}", broker.introduction());
    let survey = Survey::start(&broker, Checkup::default())?;
    let _transports = survey.search(&broker, Default::default(), &draft.connections)?;
    match args.limit_w {
        Some(_) => {
            let resolve = |found: &[Found]| -> Result<_, String> {
                let mains = args.meter.as_ref().map(|name| pick(found, Purpose::Mains, name)).transpose()?;
                Ok((mains, args.agents.iter().map(|agent| agent.resolve(found)).collect::<Result<_, _>>()?))
            };
            let found = look(&survey, &args, |found| resolve(found).is_ok())?;
            (draft.mains, draft.agents) = resolve(&found).map_err(Error::msg)?;
        }
        None => interview(&survey, &args, &mut draft)?,
    }
    let mqtt = draft.mqtt(&broker)?;
    let config = save(path, &draft.text(&mqtt))?;
    if broker.own.is_some() {
        let _ = fs::remove_file(reach::setup_password_file(path));
    }
    Ok(say_what_follows(path, &config, &mqtt.instructions)?)
}

fn look(survey: &Survey, args: &Args, enough: impl Fn(&[Found]) -> bool) -> anyhow::Result<Vec<Found>> {
    survey.listen(survey.wait_time(args.wait_s), |heard| heard.gateway_running || enough(&heard.discovery.found()))?;
    survey.explain_fruitless();
    let heard = survey.heard();
    // Its embedded broker would be taken for the owner's own.
    ensure!(!heard.gateway_running, "mahas is running on this broker; stop it first (systemctl stop mahas)");
    Ok(heard.discovery.found())
}

fn interview(survey: &Survey, args: &Args, draft: &mut Draft) -> anyhow::Result<()> {
    let found = loop {
        let found = look(survey, args, |_| false)?;
        match found[..] {
            [] => eprintln!("No device was found yet."),
            _ => eprintln!("{}", survey::list(&found)),
        }
        if !confirm("Look for more devices?")? {
            break found;
        }
    };
    draft.timezone = ask("Time zone", Some(&draft.timezone), timezone)?;
    draft.limit_w = ask("The most that your connection may carry, in W or kW", None, |answer| {
        // Such a number is a fuse's amperes or a contract's kVA.
        Some(interview::watts(answer)?).filter(|&watts| watts >= 200).ok_or("give watts: amperes x 230 x phases".into())
    })?;
    let likely = candidates(&found, Purpose::Mains).into_iter().find(|one| one.purpose == Purpose::Mains);
    let likely = likely.map_or("none", |one| &one.name);
    draft.mains = choose("The mains meter", &found, Purpose::Mains, likely)?;
    let commanded = found.iter().filter(|one| matches!(one.purpose, Purpose::Switch | Purpose::Setpoint));
    // Most of Home Assistant's switches and lights draw next to nothing.
    let (others, likely): (Vec<_>, Vec<_>) =
        commanded.partition(|one| one.observation.dialect == "home-assistant" && propose(one, &found).is_none());
    likely.into_iter().try_for_each(|device| add_agent(device, &found, draft, folder(&args.config.path)))?;
    if !others.is_empty() && confirm(&format!("\nGo through Home Assistant's {} other entities?", others.len()))? {
        others.into_iter().try_for_each(|device| add_agent(device, &found, draft, folder(&args.config.path)))?;
    }
    if draft.price_zone.is_none() {
        let question = "\nFor hourly prices from Energy-Charts, your bidding zone, such as NL or DE-LU";
        draft.price_zone = ask(question, Some("none"), |zone| unless_none(zone, price_zone))?;
    }
    if draft.place.is_none() {
        let question = "For the weather from Open-Meteo, your latitude and longitude";
        draft.place = ask(question, Some("none"), |place| unless_none(place, interview::place))?;
    }
    Ok(())
}

fn add_agent(device: &Found, found: &[Found], draft: &mut Draft, folder: &Path) -> anyhow::Result<()> {
    while let Some(agent) = interview::ask_agent(device, found, &draft.agents)? {
        draft.agents.push(agent);
        let Err(problem) = check(&draft.text(&Default::default()), folder) else { break };
        eprintln!("  That will not do: {problem}");
        draft.agents.pop();
    }
    Ok(())
}

fn unless_none<T>(answer: &str, read: fn(&str) -> Result<T, String>) -> Result<Option<T>, String> {
    (!["none", "no", "n"].contains(&answer.to_lowercase().as_str())).then(|| read(answer)).transpose()
}

fn timezone(name: &str) -> Result<String, String> {
    let zone = TimeZone::get(name).map_err(|_| "expected a time zone such as Europe/Paris")?;
    Ok(zone.iana_name().unwrap_or(name).to_owned())
}

fn price_zone(zone: &str) -> Result<String, String> {
    let is_code = zone.starts_with(|c: char| c.is_ascii_uppercase()) && !zone.contains(' ');
    is_code.then(|| zone.to_owned()).ok_or("expected a zone's code, such as NL, DK1 or DE-LU".into())
}

/// A fault is given without its line, which is in a file that nobody has seen.
fn check(text: &str, folder: &Path) -> anyhow::Result<Config> {
    let checked = Config::parse(text, folder).and_then(|config| config.check_files().map(|()| config));
    checked.map_err(|error| {
        let fault = error.to_string();
        Error::msg(fault.split_once(": ").map_or(fault.as_str(), |(_, cause)| cause).to_owned())
    })
}

fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn save(path: &Path, text: &str) -> anyhow::Result<Config> {
    let config = check(text, folder(path)).context("nothing was written")?;
    if path.exists() {
        let mut names = (1..1000).map(|number| path.with_added_extension(format!("old{number}")));
        let Some(copy) = names.find(|name| !name.exists()) else { bail!("too many copies of {}", path.display()) };
        secrets::write_private(&copy, &fs::read(path).with_context(|| format!("cannot read {}", path.display()))?)?;
        eprintln!("The old file is kept as {}.", copy.display());
    }
    secrets::write_private(path, text.as_bytes())?;
    Ok(config)
}

fn say_what_follows(path: &Path, config: &Config, instructions: &[String]) -> io::Result<()> {
    let (mut out, path) = (io::stdout().lock(), path.display());
    writeln!(out, "Wrote {path}.")?;
    config.warnings().iter().try_for_each(|warning| writeln!(out, "warning: {warning}"))?;
    if !instructions.is_empty() {
        writeln!(out, "\nGive each device its own login, then remove [mqtt.users.{SETUP_LOGIN}] from the file:")?;
        instructions.iter().try_for_each(|line| writeln!(out, "  {line}"))?;
    }
    writeln!(out, "\nNext:\n  mahas doctor --config {path}\n  mahas run --dry-run --config {path}")
}

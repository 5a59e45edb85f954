use std::io::{self, Write};

use crate::Config;
use crate::cli::ConfigFile;

/// Beyond this the summary gives only their number.
const MOST_NAMED_AGENTS: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: ConfigFile,
    /// Check keys and values only: read no password or certificate, and print only faults
    #[arg(long)]
    keys_only: bool,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let config = args.config.load()?;
    if args.keys_only {
        return Ok(());
    }
    config.check_files()?;
    config.check_tempo_token()?;
    let mut out = io::stdout().lock();
    writeln!(out, "{} is valid", args.config.path.display())?;
    for (label, text) in summary(&config)? {
        writeln!(out, "  {label:7} {text}")?;
    }
    if config.is_watch_only() {
        writeln!(out, "warning: watch_only is on, so nothing is switched")?;
    }
    let (home, now) = (&config.house.home, jiff::Timestamp::now());
    for warning in config.warnings().into_iter().chain(config.forecasts.outdated(home, now)) {
        writeln!(out, "warning: {warning}")?;
    }
    for problem in mahas_forecast::file_problems(&config.forecasts, home, now) {
        writeln!(out, "warning: {problem}")?;
    }
    Ok(())
}

fn summary(config: &Config) -> anyhow::Result<[(&'static str, String); 5]> {
    let metered = if config.house.metered { "with a mains meter" } else { "without a mains meter" };
    let ids: Vec<_> = config.house.agents.iter().map(|agent| agent.id.as_str()).collect();
    let agents = match ids.len() {
        0 => "none".to_owned(),
        1..=MOST_NAMED_AGENTS => ids.join(", "),
        count => count.to_string(),
    };
    let broker = match config.broker() {
        Some(broker) => {
            let plain = broker.listen.iter().map(ToString::to_string);
            let ports: Vec<_> = plain.chain(broker.tls.iter().map(|tls| format!("{} (TLS)", tls.listen))).collect();
            let logins: Vec<_> = broker.access.users.into_keys().collect();
            let logins = if logins.is_empty() { "no login".into() } else { format!("logins {}", logins.join(", ")) };
            format!("embedded, on {}; {logins}", ports.join(" and "))
        }
        None => config.endpoint()?.to_string(),
    };
    let state = config.named_state_dir.as_ref().map(|dir| dir.display().to_string());
    Ok([
        ("limit", format!("{} W, {metered}", config.house.grid.limit_w.get())),
        ("agents", agents),
        ("broker", broker),
        ("web", config.web.url(config.web.listen)),
        ("state", state.unwrap_or("the service's state directory, or the user's".into())),
    ])
}

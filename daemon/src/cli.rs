//! The command line. A subcommand is one file in `commands/`, and a line in [`Command`] and in [`Command::run`].

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use log::LevelFilter;

use crate::{Config, ConfigError, commands, config, logging};

/// A home energy gateway whose agents negotiate over MQTT
#[derive(Parser)]
#[command(name = "mahas", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
    /// off, error, warn, info or debug [default: info for the daemon, error for demo, replay and simulate, else warn]
    #[arg(long, global = true, env = "MAHAS_LOG_LEVEL", value_name = "LEVEL", value_parser = parse_level)]
    #[arg(help_heading = "Logging")]
    log_level: Option<LevelFilter>,
    /// Where the log goes
    #[arg(long, global = true, env = "MAHAS_LOG_TO", value_name = "TARGET", default_value = "auto")]
    #[arg(help_heading = "Logging")]
    log_to: logging::Target,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run the whole system on a simulated house, with no configuration
    Demo(commands::demo::Args),
    /// Estimate what the agents would save, on a simulation of your house
    Simulate(commands::simulate::Args),
    /// Run the gateway or, with no configuration, the guide that writes one
    Run(commands::run::Args),
    /// Run the gateway as Home Assistant's add-on
    #[command(hide = true)]
    AddOn(commands::add_on::Args),
    /// Validate a configuration
    Check(commands::check::Args),
    /// List the devices on the broker, with their readings
    Discover(commands::discover::Args),
    /// Write a configuration for the devices that are found
    Init(commands::init::Args),
    /// Test the broker, devices, meter and forecasts, and say how to mend what fails
    Doctor(commands::doctor::Args),
    /// Run the agents and drivers on recorded traffic from standard input
    Replay(commands::replay::Args),
    /// Fetch the prices and the weather once, and print them
    Forecast(commands::forecast::Args),
    /// List the national tariffs that [tariff] can name, or show one
    Tariffs(commands::tariffs::Args),
    /// Run some agents alone, against the broker of a gateway elsewhere
    Agent(commands::parts::Args),
    /// Run some drivers alone, against the broker of a gateway elsewhere
    Driver(commands::parts::Args),
    /// Show what a running gateway's agents are doing
    Status(commands::status::Args),
    /// Show the plan for the coming hours
    Plan(commands::plan::Args),
    /// Explain what an agent does, will do and did
    Why(commands::why::Args),
    /// Show what was used, paid and saved
    Savings(commands::savings::Args),
    /// Follow the negotiations
    Watch(commands::watch::Args),
    /// Place, list or cancel orders
    Order(commands::order::Args),
    /// Heat, cool or charge now, whatever the price
    Boost(commands::wish::BoostArgs),
    /// Keep only frost away until you are back
    Away(commands::wish::AwayArgs),
    /// Hash a password for [mqtt.users]
    Passwd(commands::passwd::Args),
    /// Copy the store to a file, also while the gateway runs
    Backup(commands::backup::Args),
    /// Replace the store by a backup, while the gateway is stopped
    Restore(commands::backup::Args),
    /// Write the manual pages
    Man(commands::manual::ManArgs),
    /// Print a shell's completion script
    Completions(commands::manual::CompletionsArgs),
}

impl Command {
    fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Demo(args) => commands::demo::run(args),
            Self::Simulate(args) => commands::simulate::run(args),
            Self::Run(args) => commands::run::run(args),
            Self::AddOn(args) => commands::add_on::run(args),
            Self::Check(args) => commands::check::run(args),
            Self::Discover(args) => commands::discover::run(args),
            Self::Init(args) => commands::init::run(args),
            Self::Doctor(args) => commands::doctor::run(args),
            Self::Replay(args) => commands::replay::run(args),
            Self::Forecast(args) => commands::forecast::run(args),
            Self::Tariffs(args) => commands::tariffs::run(args),
            Self::Agent(args) => commands::parts::run_agents(args),
            Self::Driver(args) => commands::parts::run_drivers(args),
            Self::Status(args) => commands::status::run(args),
            Self::Plan(args) => commands::plan::run(args),
            Self::Why(args) => commands::why::run(args),
            Self::Savings(args) => commands::savings::run(args),
            Self::Watch(args) => commands::watch::run(args),
            Self::Order(args) => commands::order::run(args),
            Self::Boost(args) => commands::wish::boost(args),
            Self::Away(args) => commands::wish::away(args),
            Self::Passwd(args) => commands::passwd::run(args),
            Self::Backup(args) => commands::backup::backup(args),
            Self::Restore(args) => commands::backup::restore(args),
            Self::Man(args) => commands::manual::man(args),
            Self::Completions(args) => commands::manual::completions(args),
        }
    }

    fn usual_log_level(&self) -> LevelFilter {
        match self {
            Self::Run(_) | Self::AddOn(_) | Self::Agent(_) | Self::Driver(_) => LevelFilter::Info,
            Self::Replay(_) | Self::Demo(_) | Self::Simulate(_) => LevelFilter::Error,
            _ => LevelFilter::Warn,
        }
    }
}

/// The `--config` flag, for `#[command(flatten)]`.
#[derive(clap::Args)]
pub(crate) struct ConfigFile {
    /// The home's configuration [default: /etc/mahas/mahas.toml; for a user on a machine without that folder,
    /// ~/.config/mahas/mahas.toml]
    #[arg(id = "config", short, long, env = "MAHAS_CONFIG", value_name = "FILE")]
    #[arg(default_value_os_t = config::usual_path(), hide_default_value = true)]
    pub path: PathBuf,
}

impl ConfigFile {
    pub fn load(&self) -> Result<Config, ConfigError> {
        Config::load(&self.path)
    }
}

/// Runs a command's asynchronous part. One thread is enough, and has the fewest hand-overs: nodes have their own.
pub(crate) fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}

fn parse_level(text: &str) -> Result<LevelFilter, &'static str> {
    text.parse().map_err(|_| "expected off, error, warn, info or debug")
}

pub fn main() -> ExitCode {
    let Cli { command, log_level, log_to } = Cli::parse();
    mahas_broker::quiet_router_logs();
    let result = logging::start(log_to, log_level.unwrap_or(command.usual_log_level())).and_then(|()| command.run());
    log::logger().flush();
    match result {
        Ok(()) => ExitCode::SUCCESS,
        // As under `| head`.
        Err(error) if error.downcast_ref::<io::Error>().is_some_and(|io| io.kind() == io::ErrorKind::BrokenPipe) => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("mahas: {error:#}");
            ExitCode::FAILURE
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use clap::CommandFactory;

    use super::*;

    #[test]
    fn an_environment_variable_means_the_same_to_every_command() {
        let (cli, mut meanings) = (Cli::command(), BTreeMap::new());
        for flag in cli.get_subcommands().flat_map(clap::Command::get_arguments) {
            if let Some(variable) = flag.get_env() {
                assert_eq!(*meanings.entry(variable).or_insert(flag.get_help()), flag.get_help(), "{variable:?}");
            }
        }
    }
}

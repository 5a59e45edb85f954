use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::cli::{ConfigFile, block_on};
use crate::editor::first_run;
use crate::service::{self, Ending};
use crate::{Config, Options, config};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: ConfigFile,
    /// Decide and explain, but send nothing to any device
    #[arg(long)]
    dry_run: bool,
    /// Keys that the first-run guide starts from, such as where it listens. Ignored once there is a configuration
    #[arg(long, env = "MAHAS_PRESET", value_name = "FILE")]
    preset: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let path = &args.config.path;
    if let Some(folder) = path.parent().filter(|_| *path == config::usual_path()) {
        // If this fails, so does reading the file, and that says why.
        let _ = fs::create_dir_all(folder);
    }
    let read = |file: &PathBuf| fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()));
    let preset = args.preset.as_ref().filter(|_| first_run::is_due(path)).map(read).transpose()?;
    start(path, &preset.unwrap_or_default(), args.dry_run)
}

/// Runs the gateway on the file at `path` or, if there is none, on a draft with the keys of `preset`.
pub fn start(path: &Path, preset: &str, dry_run: bool) -> anyhow::Result<()> {
    loop {
        let config = if first_run::is_due(path) { first_run::draft(path, preset)? } else { Config::load(path)? };
        for warning in config.warnings() {
            log::info!("{warning}");
        }
        if dry_run {
            log::info!("this is a dry run: nothing is sent to any device");
        } else if config.is_watch_only() {
            log::info!("mahas only watches: it switches nothing");
        }
        if block_on(service::serve(path, config, Options { dry_run, ..Options::default() }))? == Ending::Stopped {
            return Ok(());
        }
    }
}

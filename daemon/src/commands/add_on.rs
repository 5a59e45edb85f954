use std::net::SocketAddr;

use crate::add_on;
use crate::cli::{ConfigFile, block_on};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: ConfigFile,
    /// Where a first run serves the page; the add-on's ingress_port
    #[arg(long, value_name = "ADDRESS", default_value = "0.0.0.0:8410")]
    listen: SocketAddr,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let preset = block_on(add_on::prepare(&args.config.path, args.listen))?;
    super::run::start(&args.config.path, &preset.to_string(), false)
}

//! `boost` and `away`, which differ only in the wish.

use mahas_protocol::AgentId;
use mahas_protocol::control::{Control, Wish};
use mahas_web::snapshot::Agent;

use crate::cli::block_on;
use crate::terminal::text::Calendar;
use crate::terminal::{Terminal, find, times};

#[derive(clap::Args)]
pub struct BoostArgs {
    /// An agent's id, or "all"
    agent: AgentId,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
pub struct AwayArgs {
    /// Only this agent
    #[arg(default_value = "all")]
    agent: AgentId,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
struct Common {
    /// When it ends: 22:00, "sun 17:00", 2026-01-09
    #[arg(long, value_name = "TIME", group = "end")]
    until: Option<String>,
    /// How long it lasts: 90m, 2h, "3 days"
    #[arg(long = "for", value_name = "LENGTH", group = "end")]
    length: Option<String>,
    /// End it now
    #[arg(long, group = "end")]
    off: bool,
    #[command(flatten)]
    terminal: Terminal,
}

pub fn boost(args: BoostArgs) -> anyhow::Result<()> {
    block_on(send(args.agent, Wish::Boost, args.common))
}

pub fn away(args: AwayArgs) -> anyhow::Result<()> {
    block_on(send(args.agent, Wish::Away, args.common))
}

async fn send(id: AgentId, wish: Wish, Common { until, length, off, terminal }: Common) -> anyhow::Result<()> {
    let remote = terminal.connect()?;
    let house = remote.status().await?;
    let calendar = Calendar::of(&house)?;
    let id = if id == AgentId::all() { &id } else { &find(&house, &id)?.id };
    let until = until.map(|text| times::moment(&text, &calendar.now));
    let until = until.or(length.map(|text| times::after(&text, &calendar.now))).transpose()?;
    let (kind, name) = (wish.kind(), wish.name());
    let wish = if off { Wish::Resume { what: Some(name.into()) } } else { wish };
    let agents = remote.steer(&house, id, Control { wish, until, for_min: None }).await?;

    let line = |agent: &Agent| {
        let held = agent.status.iter().flat_map(|status| &status.overrides).find(|held| held.wish.kind() == kind);
        let state = held.map_or("is off".into(), |held| format!("until {}", calendar.when(held.until)));
        format!("{}: {name} {state}\n", agent.id)
    };
    terminal.print(&agents, || agents.iter().map(line).collect())
}

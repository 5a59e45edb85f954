use mahas_web::snapshot::{Agent, Snapshot};

use crate::cli::block_on;
use crate::terminal::Terminal;
use crate::terminal::text::{Calendar, capacity_tariff, last_overload, level, plain, power, table};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    terminal: Terminal,
}

pub fn run(Args { terminal }: Args) -> anyhow::Result<()> {
    let house = block_on(async { terminal.connect()?.status().await })?;
    let calendar = Calendar::of(&house)?;
    terminal.print(&house, || {
        let agents = match house.agents.as_slice() {
            [] => "There are no agents yet. `mahas init` sets some up.".into(),
            agents => table(["AGENT", "DOING", ">POWER", ">LEVEL", ">SATISFIED", "WHY"], agents.iter().map(row)),
        };
        let supply = [Some(headline(&house, &calendar)), capacity_tariff(&house), last_overload(&house, &calendar)];
        let lines: Vec<_> = supply.into_iter().flatten().chain(troubles(&house)).collect();
        format!("{}\n\n{agents}", lines.join("\n"))
    })
}

fn headline(house: &Snapshot, calendar: &Calendar) -> String {
    let supply = house.grid.live_status().and_then(|status| {
        let direction = if status.power_w.get() < 0 { "exporting" } else { "importing" };
        Some(format!("{direction} {}, limit {}", power(status.power_w.abs()), power(status.supply.as_ref()?.limit_w)))
    });
    let facts = [
        Some(calendar.now.strftime("%a %H:%M").to_string()),
        supply,
        house.tariff.map(|point| format!("{} {}/kWh", point.import, house.currency)),
        house.weather.map(|point| format!("{} outside", point.temperature_c)),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

fn troubles(house: &Snapshot) -> impl Iterator<Item = String> {
    let alarms = house.alarms.iter().map(|raised| format!("ALARM     {}: {}", raised.agent, raised.alarm.text));
    let questions = house.questions.iter().map(|asked| format!("QUESTION  {}: {}", asked.agent, asked.problem));
    let dry_run = house.dry_run.then(|| "DRY RUN   nothing is switched; this is what would be done".to_owned());
    dry_run.into_iter().chain(alarms).chain(questions).map(|line| plain(&line))
}

fn row(agent: &Agent) -> [String; 6] {
    let id = agent.id.to_string();
    match agent.live_status() {
        Some(status) => {
            let satisfied = format!("{} %", status.satisfaction.get());
            [id, status.action.clone(), power(status.power_w), level(status), satisfied, status.reason.clone()]
        }
        None => {
            let doing = if agent.presence.online { "online" } else { "offline" };
            [id.as_str(), doing, "", "", "", ""].map(String::from)
        }
    }
}

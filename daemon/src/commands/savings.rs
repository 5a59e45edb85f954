use anyhow::Context;
use clap::ValueEnum;
use mahas_store::{CostBasis, Savings, Use};

use crate::cli::block_on;
use crate::terminal::Terminal;
use crate::terminal::text::table;

const LEGEND: &str = "\
Savings are estimates against the same house on its thermostats, with the car charged on arrival, appliances started
when asked and a battery on self-consumption. They leave out capacity fees. Energy with ~ was not all measured.
A cost with ~ rests on estimated prices, and one with * leaves out time without a price.
COMFORT is the kelvin-hours that rooms were outside their band, less those under thermostats.";

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_enum, default_value = "day", ignore_case = true)]
    period: Period,
    #[command(flatten)]
    terminal: Terminal,
}

#[derive(Clone, Copy, ValueEnum)]
enum Period {
    Day,
    Week,
    Month,
}

pub fn run(Args { period, terminal }: Args) -> anyhow::Result<()> {
    let period = period.to_possible_value().context("no period is hidden")?;
    let (house, periods) = block_on(async {
        let remote = terminal.connect()?;
        let path = format!("savings?period={}", period.get_name());
        Ok((remote.status().await?, remote.get::<Vec<Savings>>(&path).await?))
    })?;
    terminal.print(&periods, || {
        let Some(last) = periods.last() else { return "Nothing is recorded yet.\n".into() };
        let agents = last.agents.iter().map(|(id, used)| row(id.as_str(), used));
        let agents = agents.chain(last.everything_else.iter().map(|used| row("everything else", used)));
        let houses = periods.iter().map(|period| row(&period.start.to_string(), &period.house));
        let headings = |first| [first, ">DRAWN", ">SUPPLIED", ">COST", ">SAVING", ">±", ">COMFORT"];
        let (houses, agents) = (table(headings("FROM"), houses), table(headings("AGENT"), agents));
        let Savings { start, hours, watch_only_hours, .. } = last;
        let watched =
            if *watch_only_hours > 0.0 { format!(", {watch_only_hours:.1} of them watch-only") } else { String::new() };
        let currency = &house.currency;
        format!("In {currency}.\n\n{houses}\n\nFrom {start}, over {hours:.1} hours{watched}:\n\n{agents}\n\n{LEGEND}\n")
    })
}

fn row(name: &str, used: &Use) -> [String; 7] {
    let or_unknown = |value: Option<String>| value.unwrap_or_else(|| "-".into());
    let mark = if used.estimated { "~" } else { "" };
    let cost_mark = match used.cost_basis {
        CostBasis::Known | CostBasis::Unknown => "",
        CostBasis::Estimated => "~",
        CostBasis::Partial => "*",
    };
    [
        name.to_owned(),
        format!("{mark}{}", used.drawn_kwh),
        format!("{mark}{}", used.supplied_kwh),
        or_unknown(used.cost.map(|cost| format!("{cost_mark}{cost}"))),
        or_unknown(used.saving.map(|saving| saving.money.to_string())),
        or_unknown(used.saving.map(|saving| saving.margin.to_string())),
        or_unknown(used.saving.map(|saving| format!("{:.1}", saving.outside_band_k_h))),
    ]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_cost_is_marked_unless_its_prices_were_known() {
        let cost = |basis| {
            let used = json!({ "drawn_kwh": 8, "supplied_kwh": 0, "estimated": false, "cost": 2, "cost_basis": basis });
            row("grid", &serde_json::from_value(used).unwrap())[3].clone()
        };
        assert_eq!(["known", "estimated", "partial"].map(cost), ["2.00", "~2.00", "*2.00"]);
    }
}

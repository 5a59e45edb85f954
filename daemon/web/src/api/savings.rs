//! What mahas saved.

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use jiff::ToSpan;
use jiff::civil::Date;
use mahas_store::{Grouping, Savings, Use};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Shared;
use super::history::{ask, check_days};
use super::openapi::Routes;
use super::problem::{Parameters, Reply};
use super::spreadsheet::{as_number, as_text, download, to_csv};

const SUMMARY: &str = "Energy, cost and the estimated saving against the same house on its thermostats, with the car \
    charged on arrival, appliances started when asked and a battery on self-consumption. Capacity fees are not counted";
/// No agent's id has a space.
const EVERYTHING_ELSE: &str = "everything else";

pub(super) fn add_to(routes: &mut Routes) {
    routes.get("/api/savings", SUMMARY, savings).query::<Choice>().json::<Vec<Savings>>();
    routes.get("/api/savings.csv", SUMMARY, savings_csv).query::<Choice>().text("text/csv");
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Choice {
    #[serde(default)]
    period: Grouping,
    /// A day of the first period, in the home's time zone. Default: 14 days, 12 weeks or 12 months up to `to`.
    from: Option<Date>,
    /// The last day. Default: today.
    to: Option<Date>,
}

async fn savings(State(site): Shared, Parameters(choice): Parameters<Choice>) -> Reply<Json<Vec<Savings>>> {
    let Choice { period, from, to } = choice;
    let last = to.unwrap_or_else(|| site.home.timezone.to_datetime(site.link.now()).date());
    let usual = match period {
        Grouping::Day => 13.days(),
        Grouping::Week => 11.weeks(),
        Grouping::Month => 11.months(),
    };
    let first = from.unwrap_or(last.saturating_sub(usual));
    check_days(first, last, period == Grouping::Day)?;
    ask(&site, move |history| history.savings(period, period.start_of(first), last)).await
}

async fn savings_csv(site: Shared, choice: Parameters<Choice>) -> Reply<Response> {
    let currency = site.home.currency.clone();
    let Json(periods) = savings(site, choice).await?;
    Ok(download("mahas-savings.csv", table(&periods, &currency)))
}

/// What is not known is left empty.
fn table(periods: &[Savings], currency: &str) -> Vec<u8> {
    let heading = [
        "start",
        "agent",
        "drawn_kwh",
        "supplied_kwh",
        "energy",
        "cost",
        "saving",
        "margin",
        "currency",
        "saved_kwh",
        "outside_band_k_h",
        "hours",
        "watch_only_hours",
        "cost_basis",
    ];
    let number = |value: Option<f64>| value.map(as_number).unwrap_or_default();
    let line = |period: &Savings, name: &str, used: &Use| {
        [
            period.start.to_string(),
            as_text(name),
            number(Some(used.drawn_kwh.0)),
            number(Some(used.supplied_kwh.0)),
            if used.estimated { "estimated" } else { "measured" }.into(),
            number(used.cost.map(|cost| cost.0)),
            number(used.saving.map(|saving| saving.money.0)),
            number(used.saving.map(|saving| saving.margin.0)),
            as_text(currency),
            number(used.saving.map(|saving| saving.kwh.0)),
            number(used.saving.map(|saving| saving.outside_band_k_h)),
            number(Some(period.hours)),
            number(Some(period.watch_only_hours)),
            used.cost_basis.name().into(),
        ]
    };
    let lines = periods.iter().flat_map(|period| {
        let agents = period.agents.iter().map(|(id, used)| (id.as_str(), used));
        let rest = period.everything_else.iter().map(|used| (EVERYTHING_ELSE, used));
        agents.chain(rest).chain([("grid", &period.house)]).map(move |(name, used)| line(period, name, used))
    });
    to_csv(heading, lines)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_loss_stays_a_number_the_unknown_is_empty_and_no_name_is_a_formula() {
        let saving = json!({ "money": -0.25, "margin": 0.1, "kwh": -1, "outside_band_k_h": 0 });
        let used = json!({ "drawn_kwh": 2, "supplied_kwh": 0, "estimated": true, "cost": 0.5,
            "cost_basis": "partial", "saving": saving });
        let house = json!({ "drawn_kwh": 3, "supplied_kwh": 0, "estimated": false, "cost_basis": "unknown" });
        let day = json!({ "start": "2026-01-09", "hours": 24, "watch_only_hours": 0, "house": house,
            "agents": { "-A1": used } });
        let text = String::from_utf8(table(&[serde_json::from_value(day).unwrap()], "EUR")).unwrap();
        let expected = [
            "2026-01-09,'-A1,2.000,0.000,estimated,0.500,-0.250,0.100,EUR,-1.000,0.000,24.000,0.000,partial",
            "2026-01-09,grid,3.000,0.000,measured,,,,EUR,,,24.000,0.000,unknown",
        ];
        assert_eq!(text.lines().skip(1).collect::<Vec<_>>(), expected);
    }
}

//! Questions about the past, answered from the store.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use jiff::civil::Date;
use jiff::{SignedDuration, Timestamp, ToSpan};
use mahas_protocol::AgentId;
use mahas_store::{CostBasis, Decision, Energy, History, Level, Overload, Period};
use schemars::JsonSchema;
use serde::Deserialize;

use super::openapi::Routes;
use super::problem::{Id, Parameters, Reply};
use super::spreadsheet::{as_number, as_text, download, to_csv};
use super::{Problem, Shared, stored};
use crate::Site;

const USUAL_SPAN: SignedDuration = SignedDuration::from_hours(48);
const MOST_DAYS: i64 = 731;
const DECISIONS: u32 = 50;

pub(super) fn add_to(routes: &mut Routes) {
    let of_energy = "Energy and cost for each agent; for `grid`, the import, the export and the bill";
    routes.get("/api/history/energy", of_energy, energy).query::<Days>().json::<Vec<Energy>>();
    routes.get("/api/history/energy.csv", of_energy, energy_csv).query::<Days>().text("text/csv");
    let of_levels = "An agent's level each quarter hour, measured and predicted";
    routes.get("/api/history/levels/{id}", of_levels, levels).query::<Span>().json::<Vec<Level>>();
    routes.get("/api/history/overloads", "Overloads relieved", overloads).query::<Span>().json::<Vec<Overload>>();
    let of_decisions = "The last 50 decisions about an agent, newest first";
    routes.get("/api/history/decisions/{id}", of_decisions, decisions).json::<Vec<Decision>>();
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Days {
    #[serde(default)]
    period: PeriodName,
    /// The first day, in the home's time zone. Default: the first of the month, or by month of the year, of `to`.
    from: Option<Date>,
    /// The last day. Default: today.
    to: Option<Date>,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum PeriodName {
    #[default]
    Day,
    Month,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Span {
    /// Default: 48 hours before `to`.
    from: Option<Timestamp>,
    /// Default: now.
    to: Option<Timestamp>,
}

impl Span {
    fn ends(self, site: &Site) -> Reply<(Timestamp, Timestamp)> {
        let to = self.to.unwrap_or_else(|| site.link.now());
        let from = self.from.unwrap_or(to.checked_sub(USUAL_SPAN).unwrap_or(Timestamp::MIN));
        if from <= to { Ok((from, to)) } else { Err(Problem::bad_request("from is after to")) }
    }
}

pub(super) async fn ask<T: Send + 'static>(
    site: &Site,
    query: impl FnOnce(History) -> Result<T, mahas_store::Error> + Send + 'static,
) -> Reply<Json<T>> {
    let history = site.history.clone();
    let unreadable =
        |cause| Problem::new(StatusCode::SERVICE_UNAVAILABLE, format!("the history cannot be read: {cause}"));
    let outcome =
        tokio::task::spawn_blocking(|| query(history)).await.map_err(|error| unreadable(error.to_string()))?;
    outcome.map(Json).map_err(|error| unreadable(error.to_string()))
}

pub(super) fn check_days(first: Date, last: Date, is_daily: bool) -> Reply<()> {
    if first > last {
        return Err(Problem::bad_request("from is after to"));
    }
    if is_daily && first.saturating_add(MOST_DAYS.days()) <= last {
        return Err(Problem::bad_request(format!("ask for at most {MOST_DAYS} days at a time, or by month")));
    }
    Ok(())
}

async fn energy(State(site): Shared, Parameters(days): Parameters<Days>) -> Reply<Json<Vec<Energy>>> {
    let last = days.to.unwrap_or_else(|| site.home.timezone.to_datetime(site.link.now()).date());
    let (period, usual_first) = match days.period {
        PeriodName::Day => (Period::Day, last.first_of_month()),
        PeriodName::Month => (Period::Month, last.first_of_year()),
    };
    let first = days.from.unwrap_or(usual_first);
    check_days(first, last, period == Period::Day)?;
    ask(&site, move |history| history.energy(period, first, last)).await
}

async fn energy_csv(site: Shared, days: Parameters<Days>) -> Reply<Response> {
    let currency = site.home.currency.clone();
    let Json(rows) = energy(site, days).await?;
    Ok(download("mahas-energy.csv", table(&rows, &currency)))
}

async fn levels(
    State(site): Shared,
    Id(id): Id<AgentId>,
    Parameters(span): Parameters<Span>,
) -> Reply<Json<Vec<Level>>> {
    let (from, to) = span.ends(&site)?;
    ask(&site, move |history| history.levels(&id, from, to)).await
}

async fn overloads(State(site): Shared, Parameters(span): Parameters<Span>) -> Reply<Json<Vec<Overload>>> {
    let (from, to) = span.ends(&site)?;
    ask(&site, move |history| history.overloads(from, to)).await
}

async fn decisions(State(site): Shared, Id(id): Id<AgentId>) -> Reply<Json<Vec<Decision>>> {
    // The latest may still be waiting for a write. If they cannot be written, the earlier ones are worth having.
    let _ = stored::written(&site).await;
    ask(&site, move |history| history.decisions(Some(&id), DECISIONS)).await
}

fn table(rows: &[Energy], currency: &str) -> Vec<u8> {
    let heading = ["start", "agent", "drawn_kwh", "supplied_kwh", "cost", "currency", "cost_basis"];
    let lines = rows.iter().map(|row| {
        let [drawn, supplied, cost] = [row.drawn_kwh.0, row.supplied_kwh.0, row.cost.0].map(as_number);
        let cost = if row.cost_basis == CostBasis::Unknown { String::new() } else { cost };
        let basis = row.cost_basis.name().to_owned();
        [row.start.to_string(), as_text(row.agent.as_str()), drawn, supplied, cost, as_text(currency), basis]
    });
    to_csv(heading, lines)
}

#[cfg(test)]
mod tests {
    use mahas_protocol::{Kwh, Money};

    use super::*;

    #[test]
    fn no_name_becomes_a_formula_a_negative_cost_stays_a_number_and_an_unknown_one_is_empty() {
        let row = |agent: &str, cost, cost_basis| Energy {
            start: jiff::civil::date(2026, 1, 9),
            agent: agent.parse().unwrap(),
            drawn_kwh: Kwh(1.5),
            supplied_kwh: Kwh(0.0),
            cost: Money(cost),
            cost_basis,
        };
        let rows = [row("-A1", -0.25, CostBasis::Estimated), row("küche", 0.0, CostBasis::Unknown)];
        let text = String::from_utf8(table(&rows, "EUR")).unwrap();
        let lines: Vec<_> = text.lines().skip(1).collect();
        assert_eq!(
            lines,
            ["2026-01-09,'-A1,1.500,0.000,-0.250,EUR,estimated", "2026-01-09,küche,1.500,0.000,,EUR,unknown"]
        );
    }
}

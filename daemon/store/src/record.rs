//! The rows of history on their way to disk, and how many of them are kept.

use jiff::Timestamp;
use jiff::civil::Date;
use mahas_protocol::AgentId;
use mahas_protocol::dispatch::OrderNumber;
use mahas_protocol::savings::{Entry, Saving, Statement};
use rusqlite::{Connection, params};

use crate::{Decision, Overload};

pub enum Record {
    Order(OrderNumber, String),
    Decision(Decision),
    Overload(Overload),
    Agent(AgentSample),
    House(Box<HouseSample>),
    Savings(Date, Statement),
}

/// Part of a quarter hour. Amounts add up; levels are the quarter's last.
pub struct AgentSample {
    pub quarter: Timestamp,
    pub day: Date,
    pub agent: AgentId,
    pub drawn_kwh: f64,
    pub supplied_kwh: f64,
    pub cost: f64,
    /// Of the energy drawn and supplied, what had no price.
    pub unpriced_kwh: f64,
    /// The same for an estimated price.
    pub guessed_kwh: f64,
    pub level: Option<f64>,
    pub predicted_level: Option<f64>,
}

pub struct HouseSample {
    pub quarter: Timestamp,
    pub base_kwh: f64,
    /// For how long the base load was known.
    pub base_hours: f64,
    /// Never an estimate, since a simulation takes the prices for what was paid.
    pub import_price: Option<f64>,
    pub export_price: Option<f64>,
    pub temperature_c: Option<f64>,
    pub irradiance_w_m2: Option<f64>,
    pub wind_m_s: Option<f64>,
}

const ADD_AMOUNTS: &str = "ON CONFLICT DO UPDATE SET drawn_kwh = drawn_kwh + ?3, supplied_kwh = supplied_kwh + ?4,
    cost = cost + ?5";

impl Record {
    pub fn write(&self, db: &Connection) -> rusqlite::Result<()> {
        let run = |sql: &str, values: &[&dyn rusqlite::ToSql]| db.prepare_cached(sql)?.execute(values).map(drop);
        match self {
            Self::Order(number, json) => run(
                "INSERT INTO orders VALUES (?1, ?2) ON CONFLICT DO UPDATE SET json = ?2 WHERE json != ?2",
                params![number.0.cast_signed(), json],
            ),
            Self::Decision(Decision { at, agent, action, power_w, reason }) => run(
                "INSERT INTO decisions VALUES (NULL, ?1, ?2, ?3, ?4, ?5)",
                params![at.as_second(), agent.as_str(), action, power_w.get(), reason],
            ),
            Self::Overload(Overload { at, count, limit_w }) => {
                run("INSERT INTO overloads VALUES (NULL, ?1, ?2, ?3)", params![at.as_second(), count, limit_w.get()])
            }
            Self::Agent(sample) => {
                let AgentSample { quarter, day, agent, drawn_kwh, supplied_kwh, cost, level, predicted_level, .. } =
                    sample;
                let (start, agent) = (quarter.as_second(), agent.as_str());
                run(
                    &format!(
                        "INSERT INTO agent_quarters VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) {ADD_AMOUNTS},
                         level = coalesce(?6, level), predicted_level = coalesce(?7, predicted_level)"
                    ),
                    params![start, agent, drawn_kwh, supplied_kwh, cost, level, predicted_level],
                )?;
                if drawn_kwh + supplied_kwh == 0.0 {
                    return Ok(());
                }
                run(
                    &format!(
                        "INSERT INTO agent_days VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) {ADD_AMOUNTS},
                         unpriced_kwh = unpriced_kwh + ?6, guessed_kwh = guessed_kwh + ?7"
                    ),
                    params![
                        day.to_string(),
                        agent,
                        drawn_kwh,
                        supplied_kwh,
                        cost,
                        sample.unpriced_kwh,
                        sample.guessed_kwh
                    ],
                )?;
                run(
                    &format!("INSERT INTO agent_totals VALUES (?2, ?3, ?4, ?5, ?1) {ADD_AMOUNTS}, updated = ?1"),
                    params![start, agent, drawn_kwh, supplied_kwh, cost],
                )
            }
            Self::Savings(day, Statement { hours, watch_only, agents, .. }) => {
                agents.iter().try_for_each(|(agent, Entry { measured, saving })| {
                    let [measured, priced, watched] =
                        [*measured, saving.is_some(), *watch_only].map(|was| hours * f64::from(was));
                    let Saving { money, margin, kwh, outside_band_k_h } = saving.unwrap_or_default();
                    run(
                        "INSERT INTO saving_days VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)
                         ON CONFLICT DO UPDATE SET hours = hours + ?3, measured_hours = measured_hours + ?4,
                             priced_hours = priced_hours + ?5, watch_only_hours = watch_only_hours + ?6,
                             money = money + ?7, margin = margin + ?8, kwh = kwh + ?9,
                             outside_band_k_h = outside_band_k_h + ?10",
                        params![
                            day.to_string(),
                            agent.as_str(),
                            hours,
                            measured,
                            priced,
                            watched,
                            money.0,
                            margin.0,
                            kwh.0,
                            outside_band_k_h
                        ],
                    )
                })
            }
            Self::House(house) => run(
                "INSERT INTO house_quarters VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
                 ON CONFLICT DO UPDATE SET base_kwh = base_kwh + ?2, base_hours = base_hours + ?3,
                     import_price = coalesce(?4, import_price), export_price = coalesce(?5, export_price),
                     temperature_c = coalesce(?6, temperature_c), irradiance_w_m2 = coalesce(?7, irradiance_w_m2),
                     wind_m_s = coalesce(?8, wind_m_s)",
                params![
                    house.quarter.as_second(),
                    house.base_kwh,
                    house.base_hours,
                    house.import_price,
                    house.export_price,
                    house.temperature_c,
                    house.irradiance_w_m2,
                    house.wind_m_s
                ],
            ),
        }
    }
}

/// Table, the column that grows with time, and the rows kept.
///
/// The limits count rows rather than age, so that a clock which jumps ahead cannot wipe history out.
const RETENTION: [(&str, &str, u32); 8] = [
    ("orders", "number", 2000),
    ("decisions", "id", 20_000),
    ("overloads", "id", 10_000),
    ("house_quarters", "start", 2 * 366 * 96),
    ("agent_quarters", "start", 100_000),
    ("agent_days", "day", 100_000),
    ("saving_days", "day", 100_000),
    ("agent_totals", "updated", 5000),
];

/// Freed pages are used again, so the file stops growing.
pub fn prune(db: &Connection) -> rusqlite::Result<()> {
    for (table, column, rows) in RETENTION {
        let oldest_kept = format!("SELECT {column} FROM {table} ORDER BY {column} DESC LIMIT 1 OFFSET ?1 - 1");
        db.execute(&format!("DELETE FROM {table} WHERE {column} < ({oldest_kept})"), [rows])?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The figure in docs/storage.md.
    #[test]
    fn every_table_at_its_limit_takes_47_mb() {
        let mut db = Connection::open_in_memory().unwrap();
        crate::schema::migrate(&mut db).unwrap();
        let text = |bytes: usize, value: &str| format!("printf('%0{bytes}d', {value})");
        let (time, agent) = ("1800000000 + 900 * (i / 12)", text(20, "i % 12"));
        for (table, _, rows) in RETENTION {
            let values = match table {
                "orders" => format!("i, {}", text(1000, "i")),
                "decisions" => format!("i, {time}, {agent}, {}, 2000, {}", text(40, "i"), text(300, "i")),
                "overloads" => format!("i, {time}, 1, 6000"),
                "house_quarters" => "1800000000 + 900 * i, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1".into(),
                "agent_quarters" => format!("{time}, {agent}, 0.1, 0.1, 0.1, 0.1, 0.1"),
                "agent_days" => format!("{}, {agent}, 0.1, 0.1, 0.1, 0.1, 0.1", text(10, "i / 12")),
                "saving_days" => format!("{}, {agent}{}", text(10, "i / 12"), ", 0.1".repeat(8)),
                _ => format!("{}, 0.1, 0.1, 0.1, {time}", text(20, "i")),
            };
            let numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?1)";
            db.execute(&format!("{numbers} INSERT INTO {table} SELECT {values} FROM n"), [rows]).unwrap();
        }
        let header = |name| db.pragma_query_value(None, name, |row| row.get::<_, u32>(0)).unwrap();
        assert_eq!((header("page_count") * header("page_size")).div_ceil(1_000_000), 47);
    }
}

//! Questions about the past.

use std::path::{Path, PathBuf};
use std::sync::Weak;

use jiff::Timestamp;
use jiff::civil::Date;
use mahas_protocol::dispatch::Order;
use mahas_protocol::{AgentId, Celsius, Kwh, Money, Price, Watts};
use rusqlite::types::Type;
use rusqlite::{Params, Row, params};
use schemars::JsonSchema;
use serde::Serialize;

use crate::writer::Shared;
use crate::{CostBasis, Error, files, schema};

/// A store stays in format 1 until a daemon can write to it, and is read meanwhile.
const DAYS_OF_FORMAT_1: &str = "PRAGMA temp_store = MEMORY;
    CREATE TEMP VIEW agent_days AS SELECT *, 0 AS unpriced_kwh, 0 AS guessed_kwh FROM main.agent_days";

/// Reads what is on disk, which is up to five minutes behind, or ten seconds for orders and overloads.
///
/// Each query blocks, on a connection of its own, and holds up no write.
#[derive(Clone)]
pub struct History {
    path: PathBuf,
    writer: Weak<Shared>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    Day,
    Month,
}

/// For `grid`, drawn is imported, supplied is exported and the cost is the bill.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Energy {
    /// The day, or the first of the month, in the home's time zone.
    pub start: Date,
    pub agent: AgentId,
    pub drawn_kwh: Kwh,
    pub supplied_kwh: Kwh,
    pub cost: Money,
    pub cost_basis: CostBasis,
}

/// Since the store was made. The energies never fall; the cost does with earnings and negative prices.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Total {
    pub agent: AgentId,
    pub drawn_kwh: Kwh,
    pub supplied_kwh: Kwh,
    pub cost: Money,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Level {
    pub at: Timestamp,
    pub measured: f64,
    /// By the last plan made at least three hours before.
    pub predicted: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Overload {
    pub at: Timestamp,
    /// How many were relieved; more than one if they came close together, and none if nothing could yield.
    pub count: u32,
    pub limit_w: Watts,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Decision {
    pub at: Timestamp,
    pub agent: AgentId,
    /// What the agent turned to, or `granted` or `refused` for a decision of the resource agent.
    pub action: String,
    pub power_w: Watts,
    pub reason: String,
}

/// What the house met with in a quarter hour. Estimated prices are left out. The weather is the latest forecast.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Quarter {
    pub start: Timestamp,
    pub base_w: Option<Watts>,
    pub import: Option<Price>,
    pub export: Option<Price>,
    pub temperature_c: Option<Celsius>,
    pub irradiance_w_m2: Option<f64>,
    pub wind_m_s: Option<f64>,
}

impl History {
    /// Of a state directory, whether or not a daemon is running on it.
    pub fn at(dir: impl AsRef<Path>) -> Self {
        Self::watched(dir.as_ref(), Weak::new())
    }

    pub(crate) fn watched(dir: &Path, writer: Weak<Shared>) -> Self {
        Self { path: files::database(dir), writer }
    }

    /// Calls `done` once all that the daemon holds now is on disk, or cannot be written. It does not wait.
    pub fn catch_up(&self, done: impl FnOnce(Result<(), String>) + Send + 'static) {
        match self.writer.upgrade() {
            Some(writer) => writer.await_write(Box::new(done)),
            None => done(Ok(())),
        }
    }

    /// Over the days from `first` to `last`, both included; by time, then by agent.
    pub fn energy(&self, period: Period, first: Date, last: Date) -> Result<Vec<Energy>, Error> {
        self.select(
            "SELECT iif(?1, date(day, 'start of month'), day), agent, sum(drawn_kwh), sum(supplied_kwh), sum(cost),
                 sum(drawn_kwh + supplied_kwh), sum(unpriced_kwh), sum(guessed_kwh)
             FROM agent_days WHERE day BETWEEN ?2 AND ?3 GROUP BY 1, 2 ORDER BY 1, 2",
            params![period == Period::Month, first.to_string(), last.to_string()],
            |row| {
                Ok(Energy {
                    start: parsed(row, 0, str::parse)?,
                    agent: parsed(row, 1, str::parse)?,
                    drawn_kwh: Kwh(row.get(2)?),
                    supplied_kwh: Kwh(row.get(3)?),
                    cost: Money(row.get(4)?),
                    cost_basis: CostBasis::of(row.get(5)?, row.get(6)?, row.get(7)?),
                })
            },
        )
    }

    pub fn totals(&self) -> Result<Vec<Total>, Error> {
        self.select("SELECT agent, drawn_kwh, supplied_kwh, cost FROM agent_totals ORDER BY agent", [], |row| {
            Ok(Total {
                agent: parsed(row, 0, str::parse)?,
                drawn_kwh: Kwh(row.get(1)?),
                supplied_kwh: Kwh(row.get(2)?),
                cost: Money(row.get(3)?),
            })
        })
    }

    /// At the end of each quarter hour that starts in the span.
    pub fn levels(&self, agent: &AgentId, from: Timestamp, to: Timestamp) -> Result<Vec<Level>, Error> {
        self.select(
            "SELECT start + 900, level, predicted_level FROM agent_quarters
             WHERE start >= ?2 AND start < ?3 AND agent = ?1 AND level IS NOT NULL ORDER BY start",
            params![agent.as_str(), from.as_second(), to.as_second()],
            |row| Ok(Level { at: time(row, 0)?, measured: row.get(1)?, predicted: row.get(2)? }),
        )
    }

    /// Oldest first.
    pub fn overloads(&self, from: Timestamp, to: Timestamp) -> Result<Vec<Overload>, Error> {
        self.select(
            "SELECT at, count, limit_w FROM overloads WHERE at BETWEEN ?1 AND ?2 ORDER BY id",
            [from.as_second(), to.as_second()],
            |row| Ok(Overload { at: time(row, 0)?, count: row.get(1)?, limit_w: Watts::new(row.get(2)?) }),
        )
    }

    /// Newest first, of one agent or of all.
    pub fn decisions(&self, agent: Option<&AgentId>, most: u32) -> Result<Vec<Decision>, Error> {
        self.select(
            "SELECT at, agent, action, power_w, reason FROM decisions
             WHERE ?1 IS NULL OR agent = ?1 ORDER BY id DESC LIMIT ?2",
            params![agent.map(AgentId::as_str), most],
            |row| {
                Ok(Decision {
                    at: time(row, 0)?,
                    agent: parsed(row, 1, str::parse)?,
                    action: row.get(2)?,
                    power_w: Watts::new(row.get(3)?),
                    reason: row.get(4)?,
                })
            },
        )
    }

    /// Newest first, each as it last was, with its bids and winner.
    pub fn orders(&self, most: u32) -> Result<Vec<Order>, Error> {
        self.select("SELECT json FROM orders ORDER BY number DESC LIMIT ?1", [most], |row| {
            parsed(row, 0, |json| serde_json::from_str(json))
        })
    }

    /// Those that start in the span, oldest first. Times at which the daemon did not run are missing.
    pub fn quarters(&self, from: Timestamp, to: Timestamp) -> Result<Vec<Quarter>, Error> {
        self.select(
            "SELECT start, base_kwh / base_hours, import_price, export_price, temperature_c, irradiance_w_m2, wind_m_s
             FROM house_quarters WHERE start >= ?1 AND start < ?2 ORDER BY start",
            [from.as_second(), to.as_second()],
            |row| {
                let number = |index| row.get::<_, Option<f64>>(index);
                Ok(Quarter {
                    start: time(row, 0)?,
                    base_w: number(1)?.map(Watts::from_kw),
                    import: number(2)?.map(Price),
                    export: number(3)?.map(Price),
                    temperature_c: number(4)?.map(Celsius),
                    irradiance_w_m2: number(5)?,
                    wind_m_s: number(6)?,
                })
            },
        )
    }

    pub(crate) fn select<T>(
        &self,
        sql: &str,
        values: impl Params,
        read: impl Fn(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>, Error> {
        let rows = files::open_to_read(&self.path).and_then(|db| {
            if schema::version(&db)? == 1 {
                db.execute_batch(DAYS_OF_FORMAT_1)?;
            }
            // One garbled value must not hide the rest.
            let rows = db.prepare(sql)?.query_map(values, |row| Ok(read(row).ok()))?.collect::<Result<Vec<_>, _>>()?;
            Ok(rows.into_iter().flatten().collect())
        });
        if let Some(writer) = self.writer.upgrade().filter(|_| rows.as_ref().is_err_and(Error::is_damage)) {
            writer.suspect();
        }
        rows
    }
}

fn time(row: &Row, index: usize) -> rusqlite::Result<Timestamp> {
    let second = row.get(index)?;
    Timestamp::from_second(second).map_err(|_| rusqlite::Error::IntegralValueOutOfRange(index, second))
}

pub(crate) fn parsed<T, E: ToString>(
    row: &Row,
    index: usize,
    parse: impl Fn(&str) -> Result<T, E>,
) -> rusqlite::Result<T> {
    parse(row.get_ref(index)?.as_str()?)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(index, Type::Text, error.to_string().into()))
}

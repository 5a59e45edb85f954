//! What was used, paid and saved, by day, week and month.

use std::collections::BTreeMap;

use jiff::civil::Date;
use mahas_protocol::savings::Saving;
use mahas_protocol::{AgentId, Kwh, Money};
use rusqlite::{Row, params};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::history::parsed;
use crate::{CostBasis, Error, History};

/// Energy counts as measured if it was for this share of the time. Every start and every dropout takes a little.
const MEASURED_SHARE: f64 = 0.9;

/// Days are those of the home's time zone, and weeks start on Monday.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Grouping {
    #[default]
    Day,
    Week,
    Month,
}

/// One day, week or month.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Savings {
    pub start: Date,
    /// The time that the estimate covers: mahas ran, and the price was known.
    pub hours: f64,
    /// The part of that in which nothing was switched, and so nothing saved.
    pub watch_only_hours: f64,
    /// Drawn is imported, supplied is exported, and the cost is the bill for energy.
    pub house: Use,
    pub agents: BTreeMap<AgentId, Use>,
    /// The house less its agents; null without a mains meter. mahas does not steer it, so it has no saving.
    pub everything_else: Option<Use>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Use {
    pub drawn_kwh: Kwh,
    pub supplied_kwh: Kwh,
    /// The energy is not known to have been measured throughout.
    pub estimated: bool,
    /// Null if there were no prices.
    pub cost: Option<Money>,
    #[serde(default)]
    pub cost_basis: CostBasis,
    /// Null if there is no estimate.
    pub saving: Option<Saving>,
}

/// One agent's sums.
#[derive(Clone, Copy, Default)]
struct Sums {
    drawn_kwh: f64,
    supplied_kwh: f64,
    cost: f64,
    unpriced_kwh: f64,
    guessed_kwh: f64,
    hours: f64,
    measured_hours: f64,
    priced_hours: f64,
    watch_only_hours: f64,
    saving: Saving,
}

impl Grouping {
    /// The first day of the one that holds `day`.
    pub fn start_of(self, day: Date) -> Date {
        match self {
            Self::Day => day,
            Self::Week => day.saturating_sub(jiff::Span::new().days(day.weekday().to_monday_zero_offset())),
            Self::Month => day.first_of_month(),
        }
    }

    /// The same for SQLite's `date`.
    fn modifiers(self) -> [&'static str; 2] {
        match self {
            Self::Day => ["start of day"; 2],
            Self::Week => ["-6 days", "weekday 1"],
            Self::Month => ["start of month"; 2],
        }
    }
}

impl History {
    /// Over the days from `first` to `last`, both included, oldest first. Those of which nothing is known are left out.
    pub fn savings(&self, grouping: Grouping, first: Date, last: Date) -> Result<Vec<Savings>, Error> {
        let [back, forth] = grouping.modifiers();
        let rows = self.select(
            "SELECT date(day, ?1, ?2), agent, total(drawn_kwh), total(supplied_kwh), total(cost), total(hours),
                 total(measured_hours), total(priced_hours), total(watch_only_hours),
                 total(money), total(margin), total(kwh), total(outside_band_k_h), total(unpriced_kwh), total(guessed_kwh)
             FROM (SELECT day, agent FROM agent_days WHERE day BETWEEN ?3 AND ?4
                 UNION SELECT day, agent FROM saving_days WHERE day BETWEEN ?3 AND ?4)
             LEFT JOIN agent_days USING (day, agent) LEFT JOIN saving_days USING (day, agent) GROUP BY 1, 2",
            params![back, forth, first.to_string(), last.to_string()],
            |row| Ok((parsed(row, 0, str::parse)?, parsed(row, 1, str::parse)?, Sums::read(row)?)),
        )?;
        let mut groups = BTreeMap::<Date, BTreeMap<AgentId, Sums>>::new();
        for (start, agent, sums) in rows {
            groups.entry(start).or_default().insert(agent, sums);
        }
        Ok(groups.into_iter().map(|(start, agents)| Savings::new(start, agents)).collect())
    }
}

impl Sums {
    fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            drawn_kwh: row.get(2)?,
            supplied_kwh: row.get(3)?,
            cost: row.get(4)?,
            unpriced_kwh: row.get(13)?,
            guessed_kwh: row.get(14)?,
            hours: row.get(5)?,
            measured_hours: row.get(6)?,
            priced_hours: row.get(7)?,
            watch_only_hours: row.get(8)?,
            saving: Saving {
                money: Money(row.get(9)?),
                margin: Money(row.get(10)?),
                kwh: Kwh(row.get(11)?),
                outside_band_k_h: row.get(12)?,
            },
        })
    }

    fn is_estimated(&self) -> bool {
        self.measured_hours <= MEASURED_SHARE * self.hours
    }

    /// `None` without energy, which tells nothing of prices.
    fn cost_basis(&self) -> Option<CostBasis> {
        let all_kwh = self.drawn_kwh + self.supplied_kwh;
        (all_kwh > 0.0).then(|| CostBasis::of(all_kwh, self.unpriced_kwh, self.guessed_kwh))
    }

    fn to_use(self, when_idle: CostBasis) -> Use {
        let cost_basis = self.cost_basis().unwrap_or(when_idle);
        Use {
            drawn_kwh: Kwh(self.drawn_kwh),
            supplied_kwh: Kwh(self.supplied_kwh),
            estimated: self.is_estimated(),
            cost: (cost_basis != CostBasis::Unknown).then_some(Money(self.cost)),
            cost_basis,
            saving: (self.priced_hours > 0.0).then_some(self.saving),
        }
    }
}

impl Savings {
    fn new(start: Date, mut agents: BTreeMap<AgentId, Sums>) -> Self {
        let house = agents.remove(&AgentId::grid()).unwrap_or_default();
        let is_priced = house.priced_hours > 0.0 || house.cost != 0.0;
        let when_idle = if is_priced { CostBasis::Known } else { CostBasis::Unknown };
        let whole = house.to_use(when_idle);
        let rest = |amount: fn(&Sums) -> f64| amount(&house) - agents.values().map(amount).sum::<f64>();
        let rest_kwh = rest(|sums| sums.drawn_kwh - sums.supplied_kwh);
        let is_guess = |sums: &Sums| sums.is_estimated() && sums.drawn_kwh + sums.supplied_kwh > 0.0;
        let everything_else = Use {
            drawn_kwh: Kwh(rest_kwh.max(0.0)),
            supplied_kwh: Kwh((-rest_kwh).max(0.0)),
            estimated: house.is_estimated() || agents.values().any(is_guess),
            cost: whole.cost.map(|_| Money(rest(|sums| sums.cost))),
            cost_basis: whole.cost_basis,
            saving: None,
        };
        // Days from before savings were kept do not say whether there was a meter.
        let is_metered = house.measured_hours > 0.0 || house.hours == 0.0;
        Self {
            start,
            hours: house.priced_hours,
            watch_only_hours: house.watch_only_hours.min(house.priced_hours),
            house: whole,
            agents: agents.into_iter().map(|(id, sums)| (id, sums.to_use(when_idle))).collect(),
            everything_else: is_metered.then_some(everything_else),
        }
    }
}

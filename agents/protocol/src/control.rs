//! What the owner can tell an agent, on `mahas/control/<id>` or, for every agent, `mahas/control/all`.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{BadMessage, ClockTime, Comfort, Days, Invalid, Message, Validate, Watts, Window, hours_between};

pub const MOST_PERIODS: usize = 64;
const LONGEST_MINUTES: f64 = 366.0 * 24.0 * 60.0;

/// A wish, and how long it lasts. Without `until` or `for_min`, each kind has a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Control {
    #[serde(flatten)]
    pub wish: Wish,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub for_min: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Wish {
    /// As warm, cool or full as is comfortable, whatever the price; an appliance starts now. Default: an hour.
    #[serde(alias = "start_now")]
    Boost,
    /// Frost protection and no more. Default: a week.
    Away,
    /// Another comfort band, schedule or both. Default: a year.
    Comfort {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        comfort: Option<Comfort>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        schedule: Option<Vec<ComfortPeriod>>,
    },
    /// Be content with this many degrees less heating or cooling; negative asks for more. Default: six hours.
    Relax { by_k: f64 },
    /// On or off, as far as the limit allows. Default: two hours.
    Manual { on: bool },
    /// From -1, which saves most, to 1, which keeps comfort at any price. It scales `worth`. Default: a year.
    Balance { value: f64 },
    /// For a charger: whether to charge from surplus alone. Default: a year.
    SurplusOnly { on: bool },
    /// For `grid`: a lower limit, as from a grid operator. Default: a day.
    Limit {
        limit_w: Watts,
        /// The circuit that it applies to. Default: the whole house.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        circuit: Option<String>,
    },
    /// Ends the wishes of one type or, without `what`, every boost, away, relax, manual and limit.
    Resume {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        what: Option<String>,
    },
}

/// Which [`Wish`] it is, apart from its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WishKind {
    Boost,
    Away,
    Comfort,
    Relax,
    Manual,
    Balance,
    SurplusOnly,
    Limit,
    Resume,
}

impl WishKind {
    /// The `type` of a control.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Boost => "boost",
            Self::Away => "away",
            Self::Comfort => "comfort",
            Self::Relax => "relax",
            Self::Manual => "manual",
            Self::Balance => "balance",
            Self::SurplusOnly => "surplus_only",
            Self::Limit => "limit",
            Self::Resume => "resume",
        }
    }
}

impl Wish {
    /// Every `type` that `resume` can end.
    pub const NAMES: [&str; 8] = [
        WishKind::Boost.name(),
        WishKind::Away.name(),
        WishKind::Comfort.name(),
        WishKind::Relax.name(),
        WishKind::Manual.name(),
        WishKind::Balance.name(),
        WishKind::SurplusOnly.name(),
        WishKind::Limit.name(),
    ];

    pub fn kind(&self) -> WishKind {
        match self {
            Self::Boost => WishKind::Boost,
            Self::Away => WishKind::Away,
            Self::Comfort { .. } => WishKind::Comfort,
            Self::Relax { .. } => WishKind::Relax,
            Self::Manual { .. } => WishKind::Manual,
            Self::Balance { .. } => WishKind::Balance,
            Self::SurplusOnly { .. } => WishKind::SurplusOnly,
            Self::Limit { .. } => WishKind::Limit,
            Self::Resume { .. } => WishKind::Resume,
        }
    }

    pub fn name(&self) -> &'static str {
        self.kind().name()
    }

    /// Whether this ends a wish that is in force.
    pub fn replaces(&self, old: &Self) -> bool {
        match (self, old) {
            (Self::Resume { what: Some(what) }, _) => what == old.name(),
            (Self::Resume { .. }, Self::Comfort { .. } | Self::Balance { .. } | Self::SurplusOnly { .. }) => false,
            (Self::Resume { .. }, _) => true,
            (Self::Limit { circuit: new, .. }, Self::Limit { circuit: old, .. }) => new == old,
            (Self::Boost | Self::Manual { .. } | Self::Away, Self::Boost | Self::Manual { .. }) => true,
            _ => self.kind() == old.kind(),
        }
    }
}

impl Control {
    /// Refuses a field that it does not know, since a misspelt `for_min` would end a wish at the wrong time, and an
    /// end that is not in the coming year.
    pub fn read(message: &Message, now: Timestamp) -> Result<Self, BadMessage> {
        let control: Self = message.parse()?;
        let (given, known) = (serde_json::from_slice::<Value>(&message.payload).unwrap_or_default(), json!(control));
        for (field, value) in given.as_object().into_iter().flatten() {
            let understood = value.is_null() || known.get(field).is_some();
            let problem = format_args!("{} has no field {field:.40}; its end is until or for_min", control.wish.name());
            BadMessage::unless(understood, problem)?;
        }
        let ahead = control.until.map(|until| hours_between(now, until) * 60.0);
        BadMessage::unless(ahead.is_none_or(is_sensible_length), "a wish must end in the coming year")?;
        Ok(control)
    }
}

fn is_sensible_length(minutes: f64) -> bool {
    minutes > 0.0 && minutes <= LONGEST_MINUTES
}

impl From<Wish> for Control {
    fn from(wish: Wish) -> Self {
        Self { wish, until: None, for_min: None }
    }
}

impl Validate for Control {
    fn validate(&self) -> Result<(), BadMessage> {
        BadMessage::unless(self.until.is_none() || self.for_min.is_none(), "give until or for_min, not both")?;
        BadMessage::unless(self.for_min.is_none_or(is_sensible_length), "for_min must be above 0 and at most a year")?;
        match &self.wish {
            Wish::Comfort { comfort: None, schedule: None } => Err("give comfort, schedule or both".into()),
            Wish::Comfort { schedule: Some(periods), .. } => {
                BadMessage::unless(periods.len() <= MOST_PERIODS, format_args!("more than {MOST_PERIODS} periods"))
            }
            Wish::Relax { by_k } => BadMessage::unless((-5.0..=30.0).contains(by_k), "by_k must be from -5 to 30"),
            Wish::Balance { value } => BadMessage::unless(value.abs() <= 1.0, "value must be from -1 to 1"),
            Wish::Limit { limit_w, .. } => Invalid::passing_limit(*limit_w, "limit_w", Watts::LARGEST_CONNECTION)
                .map_err(|fault| BadMessage(fault.problem)),
            Wish::Resume { what: Some(what) } => BadMessage::unless(
                Wish::NAMES.contains(&what.as_str()),
                format_args!("what must be one of {}", Wish::NAMES.join(", ")),
            ),
            _ => Ok(()),
        }
    }
}

/// A wish in force.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Override {
    #[serde(flatten)]
    pub wish: Wish,
    pub until: Timestamp,
}

/// # A period with its own comfort band
///
/// Times are on the home's wall clock. The first period that matches holds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ComfortPeriod {
    /// Those on which it begins: `"weekdays"`, `"weekend"`, `"mon-thu"` or a list. Default: daily.
    #[serde(default)]
    pub days: Days,
    /// Its start, as `"23:00"`.
    pub from: ClockTime,
    /// Its end.
    pub to: ClockTime,
    /// Its band.
    pub comfort: Comfort,
}

impl ComfortPeriod {
    pub fn window(&self) -> Window {
        Window { days: self.days, from: self.from, to: self.to }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_is_zero_or_one_that_the_file_could_give() {
        let read = |watts: f64| {
            let message = Message::json("mahas/control/grid", &json!({ "type": "limit", "limit_w": watts }));
            Control::read(&message, Timestamp::UNIX_EPOCH).map_err(|refusal| refusal.0)
        };
        assert!([0.0, 200.0, 4200.0, 500_000.0].into_iter().all(|watts| read(watts).is_ok()));
        assert!([4.2, 63.0, -4200.0].into_iter().all(|watts| read(watts).unwrap_err().contains("in watts")));
        assert!(read(4_200_000.0).unwrap_err().contains("no home takes more than 500000 W"));
    }
}

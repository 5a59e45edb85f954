//! What is known of an agent, and the one message from which all its entities read.

use std::collections::BTreeMap;

use mahas_protocol::control::{Wish, WishKind};
use mahas_protocol::dispatch::{Order, OrderNumber};
use mahas_protocol::status::Status;
use mahas_protocol::{Alarm, ClockTime, Doing, Kwh, Price, Watts};
use mahas_store::Total;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::discovery::Profile;

/// The controls that a thermostat offers as its presets.
pub const PRESETS: [WishKind; 2] = [WishKind::Boost, WishKind::Away];

const LONGEST_STATE: usize = 255;
const MOST_ORDERS: usize = 20;

#[derive(Default)]
pub struct Member {
    pub kept: Kept,
    /// Whether it has said so since the start; `None` for one that is only remembered.
    pub online: Option<bool>,
    pub status: Status,
    pub has_status: bool,
    pub device_alarms: Vec<Alarm>,
    pub total: Option<Total>,
    /// Awarded to it or naming it: those that are open, and the newest that is over.
    pub orders: BTreeMap<OrderNumber, Order>,
    /// The state as last published.
    pub shown: Value,
}

/// What outlives a restart.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Kept {
    /// As last announced.
    pub profile: Option<Profile>,
    /// `None` means as soon as possible.
    pub order_by: Option<ClockTime>,
    pub order_kwh: Kwh,
}

impl Default for Kept {
    fn default() -> Self {
        Self { profile: None, order_by: "07:00".parse().ok(), order_kwh: Kwh(10.0) }
    }
}

fn on_off(on: bool) -> &'static str {
    if on { "ON" } else { "OFF" }
}

fn rounded(value: f64) -> f64 {
    (value * 1000.0).round() / 1000.0
}

impl Member {
    fn wish(&self, kind: WishKind) -> Option<&Wish> {
        self.status.overrides.iter().map(|held| &held.wish).find(|wish| wish.kind() == kind)
    }

    pub fn note_order(&mut self, order: Order) {
        self.orders.insert(order.number, order);
        let last_over = self.orders.values().rfind(|order| !order.status.is_open()).map(|order| order.number);
        self.orders.retain(|&number, order| order.status.is_open() || Some(number) == last_over);
        if self.orders.len() > MOST_ORDERS {
            self.orders.pop_first();
        }
    }

    /// The one that is shown: the newest that is open, or else the newest.
    pub fn order(&self) -> Option<&Order> {
        self.orders.values().max_by_key(|order| (order.status.is_open(), order.number))
    }

    fn alarms(&self) -> impl Iterator<Item = &str> {
        self.status.alarms.iter().chain(&self.device_alarms).map(|alarm| alarm.text.as_str())
    }

    /// The unknown is null, never 0: a counter that drops to 0 is taken for a new meter.
    pub fn state(&self) -> Value {
        let (status, total, order) = (&self.status, self.total.as_ref(), self.order());
        let is_source = self.kept.profile.as_ref().is_some_and(Profile::is_source);
        let alarms: Vec<_> = self.alarms().collect();
        let is_off = self.wish(WishKind::Manual) == Some(&Wish::Manual { on: false });
        let hvac_action = match status.action.as_str() {
            _ if is_off => "off",
            _ if status.power_w <= Watts::ZERO => "idle",
            // An outside agent words its own action.
            action if action.contains(&Doing::Cooling.to_string()) => "cooling",
            _ => "heating",
        };
        json!({
            "power_w": self.has_status.then(|| if is_source { -status.power_w } else { status.power_w }),
            "satisfaction": self.has_status.then(|| status.satisfaction.shown()),
            "level": status.level.map(rounded),
            "action": status.action.chars().take(LONGEST_STATE).collect::<String>(),
            "action_reason": status.reason,
            "alarm": on_off(!alarms.is_empty()),
            "alarm_reason": alarms.join("\n"),
            "drawn_kwh": total.map(|total| rounded(total.drawn_kwh.0)),
            "supplied_kwh": total.map(|total| rounded(total.supplied_kwh.0)),
            // It stays at exactly zero until there has been a price.
            "cost": total.filter(|total| total.cost.0 != 0.0).map(|total| rounded(total.cost.0)),
            "boost": on_off(self.wish(WishKind::Boost).is_some()),
            // Without a wish it is as configured, which no message says.
            "surplus_only": self.wish(WishKind::SurplusOnly).map(|wish| on_off(*wish == Wish::SurplusOnly { on: true })),
            "mode": if is_off { "off" } else { "heat_cool" },
            "hvac_action": hvac_action,
            "preset_mode": (PRESETS.into_iter().find(|&kind| self.wish(kind).is_some()).map_or("none", WishKind::name)),
            "temperature_low": status.comfort.map(|band| rounded(band.low)),
            "temperature_high": status.comfort.map(|band| rounded(band.high)),
            "order": order.map(|order| order.status),
            "order_reason": order.and_then(|order| order.reason.as_ref()),
            "order_by": self.kept.order_by.map_or_else(String::new, String::from),
            "order_kwh": self.kept.order_kwh,
        })
    }

    /// For `grid`, whose device stands for the whole house.
    pub fn house_state<'a>(&self, everyone: impl Iterator<Item = (&'a str, &'a Self)>, price: Option<Price>) -> Value {
        let (mut alarms, mut questions, mut away, mut balance) = (Vec::new(), Vec::new(), false, 0.0);
        let is_up = self.online == Some(true);
        if !is_up {
            alarms.push("grid: the resource agent is not running".to_owned());
        }
        for (id, member) in everyone.filter(|(_, member)| member.online != Some(false)) {
            alarms.extend(member.alarms().map(|text| format!("{id}: {text}")));
            questions.extend(member.status.questions.iter().map(|asked| format!("{}: {}", asked.agent, asked.problem)));
            away |= member.wish(WishKind::Away).is_some();
            if let Some(Wish::Balance { value }) = member.wish(WishKind::Balance) {
                balance = *value;
            }
        }
        let own = self.state();
        let supply = self.status.supply.as_ref().filter(|_| is_up);
        json!({
            "power_w": supply.map(|_| self.status.power_w),
            "limit_w": supply.map(|supply| supply.limit_w),
            "overloads": supply.map(|supply| supply.overloads),
            "action": own["action"],
            "action_reason": own["action_reason"],
            "drawn_kwh": own["drawn_kwh"],
            "supplied_kwh": own["supplied_kwh"],
            "cost": own["cost"],
            "import_price": price,
            "alarm": on_off(!alarms.is_empty()),
            "alarm_reason": alarms.join("\n"),
            "question": on_off(!questions.is_empty()),
            "question_reason": questions.join("\n"),
            "away": on_off(away),
            "balance": balance,
        })
    }
}

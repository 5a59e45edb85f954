//! Turns what Home Assistant sends into the controls and orders that anyone could have sent.

use jiff::civil::DateTime;
use jiff::{Timestamp, Zoned};
use mahas_protocol::control::{Control, Wish, WishKind};
use mahas_protocol::dispatch::{Cancel, Terms};
use mahas_protocol::{AgentId, BadMessage, ClockTime, Comfort, Kwh, Message, Topic, Validate};

use crate::discovery::Profile;
use crate::state::Member;

fn resume(what: WishKind) -> Wish {
    Wish::Resume { what: Some(what.name().into()) }
}

fn number(text: &str, least: f64, most: f64) -> Result<f64, BadMessage> {
    let number = text.parse().ok().filter(|number| (least..=most).contains(number));
    number.ok_or_else(|| BadMessage(format!("expected a number from {least} to {most}")))
}

/// When the home's clocks next show `time`.
fn next(time: ClockTime, now: &Zoned) -> Option<Timestamp> {
    let days = [Ok(now.date()), now.date().tomorrow()].into_iter().flatten();
    let times = days.filter_map(|day| now.time_zone().to_timestamp(day.to_datetime(time.time())).ok());
    times.into_iter().find(|time| *time > now.timestamp())
}

impl Member {
    /// What to publish for `text` on the command topic of the entity `key`.
    pub fn obey(&mut self, id: &AgentId, key: &str, text: &str, now: &Zoned) -> Result<Vec<Message>, BadMessage> {
        let wishes = match (key, text) {
            ("boost", "ON") | ("preset_mode", "boost") => vec![Wish::Boost],
            ("away", "ON") | ("preset_mode", "away") => vec![Wish::Away],
            ("boost", "OFF") => vec![resume(WishKind::Boost)],
            ("away", "OFF") => vec![resume(WishKind::Away)],
            ("preset_mode", "none") => vec![resume(WishKind::Boost), resume(WishKind::Away)],
            ("surplus_only", "ON" | "OFF") => vec![Wish::SurplusOnly { on: text == "ON" }],
            ("mode", "off") => vec![Wish::Manual { on: false }],
            ("mode", "heat_cool") => vec![resume(WishKind::Manual)],
            ("balance", _) => vec![Wish::Balance { value: number(text, -1.0, 1.0)? }],
            ("temperature_low" | "temperature_high", _) => {
                let wish = self.move_band(key == "temperature_low", number(text, -50.0, 100.0)?, now.datetime())?;
                wish.into_iter().collect()
            }
            _ => return Ok(self.obey_order(id, key, text, now)?.into_iter().collect()),
        };
        let target = if *id == AgentId::grid() { AgentId::all() } else { id.clone() };
        let publish = |wish| {
            let control = Control::from(wish);
            control.validate().map(|()| Message::json(Topic::Control(target.clone()), &control))
        };
        wishes.into_iter().map(publish).collect()
    }

    fn obey_order(&mut self, id: &AgentId, key: &str, text: &str, now: &Zoned) -> Result<Option<Message>, BadMessage> {
        match (key, text) {
            ("order_by", "") => self.kept.order_by = None,
            ("order_by", _) => self.kept.order_by = Some(text.parse().map_err(BadMessage)?),
            ("order_kwh", _) => self.kept.order_kwh = Kwh(number(text, 1.0, 200.0)?),
            ("place_order", "PRESS") => {
                let terms = Terms {
                    service: id.to_string(),
                    finish_by: self.kept.order_by.and_then(|time| next(time, now)),
                    energy_kwh: self
                        .kept
                        .profile
                        .as_ref()
                        .is_some_and(Profile::orders_energy)
                        .then_some(self.kept.order_kwh),
                    ..Terms::default()
                };
                return Ok(Some(Message::json(Topic::NewOrder, &terms)));
            }
            ("cancel_order", "PRESS") => {
                let open = self.order().filter(|order| order.status.is_open());
                return Ok(open.map(|order| Message::json(Topic::CancelOrder, &Cancel { number: order.number })));
            }
            _ => return Err("no entity takes this command".into()),
        }
        Ok(None)
    }

    /// Changes the band that holds at this hour: that of a period of the schedule, or else the usual one.
    ///
    /// Home Assistant always sends both sides, one right after the other. So a side that is as shown is left alone,
    /// lest a boost or away become the usual band, and the change is noted here without waiting for the next status.
    fn move_band(&mut self, is_low: bool, to: f64, now: DateTime) -> Result<Option<Wish>, BadMessage> {
        let (Some(shown), Some(week)) = (self.status.comfort, &mut self.status.week) else {
            return Err("the agent has not said what its comfort band is".into());
        };
        if (to - if is_low { shown.low } else { shown.high }).abs() < 0.05 {
            return Ok(None);
        }
        let period = week.schedule.iter_mut().find(|period| period.window().contains(now));
        let band: &mut Comfort = period.map_or(&mut week.comfort, |period| &mut period.comfort);
        *band = if is_low {
            band.with_low_moved(to - band.low)
        } else {
            band.mirrored().with_low_moved(band.high - to).mirrored()
        };
        Ok(Some(Wish::Comfort { comfort: Some(week.comfort), schedule: Some(week.schedule.clone()) }))
    }
}

//! Notices in the home's language. The texts are in `notify.ftl`, among the page's.

use std::cell::OnceCell;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use mahas_protocol::dispatch::{Order, OrderStatus};
use mahas_protocol::{Fixed, Home, InHours, Money, Phrased, Say, Words};
use mahas_store::{CostBasis, Savings};
use mahas_web::{Language, Translator};

use crate::alarms::Change;
use crate::notice::{Event, Notice};

/// In characters. Outside agents word their own texts, and ntfy takes 4,096 bytes.
const LONGEST_TEXT: usize = 500;
/// A message that has waited this long says when it was made.
const LATE_AFTER: SignedDuration = SignedDuration::from_mins(5);
/// A week with a change of the clocks is an hour short.
const WHOLE_WEEK: Duration = Duration::from_hours(160);
/// As on the page: less is a room half a degree off for an hour in a week.
const NOTABLE_KELVIN_HOURS: f64 = 0.5;

pub struct Wording<'a> {
    language: Language,
    home: &'a Home,
    now: Timestamp,
    /// Made only when there is something to say, which is seldom.
    translator: OnceCell<Translator>,
}

impl<'a> Wording<'a> {
    pub fn new(language: Language, home: &'a Home, now: Timestamp) -> Self {
        Self { language, home, now, translator: OnceCell::new() }
    }

    pub fn sentence(&self, words: &Words) -> String {
        let text = self.translator().say(words);
        let mut letters = text.trim().trim_end_matches('.').chars().take(LONGEST_TEXT);
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
    }

    pub fn change(&self, change: Change) -> Notice {
        match change {
            Change::Raised((agent, alarm), text) => {
                let title = self.text("notify-alarm", &[("agent", &agent)]);
                self.notice(Event::Alarm { agent, alarm }, title, text)
            }
            Change::Over((agent, alarm), text) => {
                let title = self.text("notify-recovery", &[("agent", &agent)]);
                self.notice(
                    Event::Recovery { agent, alarm },
                    title,
                    self.text("notify-recovery-text", &[("text", &text)]),
                )
            }
        }
    }

    pub fn missed(&self, Phrased { payload: order, phrases }: &Phrased<Order>) -> Notice {
        let has_failed = order.status == OrderStatus::Failed;
        let id = if has_failed { "notify-order-failed" } else { "notify-order-late" };
        let parts = [
            Some(self.text(id, &[("number", &order.number)])),
            order.terms.finish_by.map(|by| self.text("notify-order-due", &[("time", &self.home.when(by, self.now))])),
            order.reason.as_ref().filter(|_| has_failed).map(|reason| self.sentence(&phrases.words(reason))),
        ];
        let title = self.text("notify-order", &[("service", &format!("{:.64}", order.terms.service))]);
        self.notice(Event::MissedDeadline { order: order.number.0 }, title, joined(parts))
    }

    pub fn week(&self, week: &Savings) -> Notice {
        let (house, amount) = (&week.house, |money| self.home.amount(money));
        let drawn = if house.estimated { "notify-week-drawn-estimated" } else { "notify-week-drawn" };
        let costed = match house.cost_basis {
            CostBasis::Known | CostBasis::Unknown => "notify-week-cost",
            CostBasis::Estimated => "notify-week-cost-estimated",
            CostBasis::Partial => "notify-week-cost-partial",
        };
        let saving = house.saving.as_ref().map(|saving| {
            let id = if saving.money.0 < 0.0 { "notify-week-lost" } else { "notify-week-saved" };
            self.text(id, &[("money", &amount(Money(saving.money.0.abs()))), ("margin", &amount(saving.margin))])
        });
        let colder =
            house.saving.as_ref().map(|saving| saving.outside_band_k_h).filter(|&more| more >= NOTABLE_KELVIN_HOURS);
        let hours = |id, hours| self.text(id, &[("hours", &Fixed::<0>(hours))]);
        let parts = [
            Some(self.text(drawn, &[("energy", &house.drawn_kwh)])),
            (house.supplied_kwh.0 > 0.0).then(|| self.text("notify-week-supplied", &[("energy", &house.supplied_kwh)])),
            house.cost.map(|cost| self.text(costed, &[("money", &amount(cost))])),
            saving,
            colder.map(|amount| self.text("savings-less-comfort", &[("amount", &Fixed::<1>(amount))])),
            (house.saving.is_some() && week.hours < WHOLE_WEEK.in_hours())
                .then(|| hours("notify-week-partial", week.hours)),
            (week.watch_only_hours >= 1.0).then(|| hours("notify-week-watched", week.watch_only_hours)),
        ];
        self.notice(Event::WeeklySummary, self.text("notify-week", &[("monday", &week.start)]), joined(parts))
    }

    pub fn test(&self) -> Notice {
        self.notice(Event::Test, self.text("notify-test", &[]), self.text("notify-test-text", &[]))
    }

    pub fn dated_if_late(&self, notice: &Notice) -> Notice {
        let is_late = self.now.duration_since(notice.at) >= LATE_AFTER;
        let date = is_late.then(|| self.text("notify-delayed", &[("time", &self.home.when(notice.at, self.now))]));
        Notice { message: joined([Some(notice.message.clone()), date]), ..notice.clone() }
    }

    fn translator(&self) -> &Translator {
        self.translator.get_or_init(|| Translator::new(self.language))
    }

    fn text(&self, id: &'static str, arguments: &[(&'static str, &dyn Say)]) -> String {
        self.translator().text(id, arguments)
    }

    fn notice(&self, event: Event, title: String, message: String) -> Notice {
        Notice { event, at: self.now, title, message }
    }
}

fn joined<const N: usize>(sentences: [Option<String>; N]) -> String {
    sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;
    use serde_json::{Value, json};

    use super::*;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    fn summary(language: Language, hours: f64, saving: Value) -> String {
        let house =
            json!({ "drawn_kwh": 312.5, "supplied_kwh": 0, "estimated": false, "cost": 80.5, "saving": saving });
        let week =
            json!({ "start": "2027-01-04", "hours": hours, "watch_only_hours": 0, "house": house, "agents": {} });
        Wording::new(language, &Home::in_zone(TimeZone::UTC), NOW).week(&serde_json::from_value(week).unwrap()).message
    }

    #[test]
    fn a_summary_gives_a_saving_as_an_estimate_a_loss_as_a_loss_and_invents_neither() {
        let saving = |money| json!({ "money": money, "margin": 1.5, "kwh": 0, "outside_band_k_h": 0 });
        assert!(summary(Language::En, 168.0, Value::Null).ends_with("kWh came from the grid. The cost was 80.50 EUR."));
        let lost = summary(Language::En, 100.0, saving(-2.0));
        assert!(
            lost.ends_with("2.00 EUR (± 1.50 EUR) more than on thermostats alone. The estimate covers only 100 h.")
        );
        let saved = summary(Language::Nb, 168.0, saving(9.25));
        assert!(saved.ends_with("anslagsvis 9,25 EUR (± 1,50 EUR) mindre enn med bare termostater."), "{saved}");
    }

    #[test]
    fn a_summary_tells_the_comfort_that_was_given_up() {
        let saving = json!({ "money": 8.6, "margin": 1.5, "kwh": 0, "outside_band_k_h": 27.9 });
        assert!(summary(Language::En, 168.0, saving).ends_with("27.9 degree-hours more than under thermostats."));
    }

    #[test]
    fn a_summary_says_when_prices_were_estimated_or_missing() {
        for (basis, ending) in [
            ("estimated", "The cost was about 80.50 EUR, since prices had to be estimated."),
            ("partial", "The cost was 80.50 EUR, not counting the time without a price."),
        ] {
            let house =
                json!({ "drawn_kwh": 312.5, "supplied_kwh": 0, "estimated": false, "cost": 80.5, "cost_basis": basis });
            let week =
                json!({ "start": "2027-01-04", "hours": 0, "watch_only_hours": 0, "house": house, "agents": {} });
            let week = serde_json::from_value(week).unwrap();
            let message = Wording::new(Language::En, &Home::in_zone(TimeZone::UTC), NOW).week(&week).message;
            assert!(message.ends_with(ending), "{message}");
        }
    }

    #[test]
    fn only_a_delayed_message_says_when_it_was_made() {
        let (home, message) = (Home::in_zone(TimeZone::UTC), "It is cold.".to_owned());
        let notice = Notice { event: Event::Test, at: NOW, title: String::new(), message };
        let sent_at = |now| Wording::new(Language::En, &home, now).dated_if_late(&notice).message;
        assert_eq!(sent_at(NOW), "It is cold.");
        assert_eq!(sent_at(NOW + LATE_AFTER), "It is cold. (Delayed; from Thursday 00:00.)");
    }
}

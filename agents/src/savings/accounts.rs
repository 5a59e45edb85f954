//! From the agents' comparisons to money.

use std::collections::BTreeMap;

use mahas_protocol::savings::{BatteryCharge, Comparison, Saving};
use mahas_protocol::{AgentId, Kwh, Money};
use serde::{Deserialize, Serialize};

/// Less than this is rounding.
const NOTHING_KWH: Kwh = Kwh(1e-6);
/// Of what passes through a battery: its losses are as configured, and its inverter's timing is not known.
const BATTERY_MARGIN: f64 = 0.04;

/// The real house at its meter, for one interval.
#[derive(Clone, Copy, Debug)]
pub struct Trade {
    pub hours: f64,
    /// Import less export.
    pub net_kwh: f64,
    pub import_price: f64,
    pub export_price: f64,
    /// What would go beyond this is lost.
    pub most_export_kwh: f64,
}

impl Trade {
    fn bill(&self, net_kwh: f64) -> f64 {
        let exported = -net_kwh - self.lost_kwh(net_kwh);
        net_kwh.max(0.0) * self.import_price - exported.max(0.0) * self.export_price
    }

    /// What could not be exported.
    fn lost_kwh(&self, net_kwh: f64) -> f64 {
        (-net_kwh - self.most_export_kwh.max(-self.net_kwh)).max(0.0)
    }

    /// The mean price of `more_kwh` on top. With one price for all, the agents' savings add up to the house's.
    fn price_of(&self, more_kwh: f64) -> f64 {
        let more_kwh = if more_kwh.abs() < NOTHING_KWH.0 { NOTHING_KWH.0 } else { more_kwh };
        (self.bill(self.net_kwh + more_kwh) - self.bill(self.net_kwh)) / more_kwh
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Account {
    /// The mean price at which the energy that is owed was put off.
    price: f64,
    /// For a battery: the baseline's charge less the real one.
    battery_kwh: f64,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Accounts(BTreeMap<AgentId, Account>);

impl Account {
    /// Makes the battery's baseline store what the house would export, and cover what it would import.
    fn self_consume(&mut self, real: &mut Comparison, battery: BatteryCharge, need_kwh: f64, hours: f64) {
        let one_way = battery.efficiency.sqrt();
        let stored_by = |kwh: f64| if kwh > 0.0 { kwh * one_way } else { kwh / one_way };
        let stored = battery.stored_kwh.0 - stored_by(real.kwh.0) + self.battery_kwh;
        let most = battery.power_w.kw() * hours;
        let most_in = ((battery.usable_kwh.0 - stored) / one_way).clamp(0.0, most);
        real.baseline_kwh.0 = (-need_kwh).clamp(-(stored * one_way).clamp(0.0, most), most_in);
        real.deferred_kwh.0 = stored_by(real.baseline_kwh.0) - stored_by(real.kwh.0);
        self.battery_kwh += real.deferred_kwh.0;
        real.owed_kwh.0 = self.battery_kwh;
        real.margin_kwh.0 = BATTERY_MARGIN * (real.kwh.0.abs() + real.baseline_kwh.0.abs()) / 2.0;
    }

    /// Energy that is put off, or drawn early, saves nothing until it has been made up for: it is carried at what it
    /// cost then, like goods in stock. Gives the rise in the value that is carried.
    fn carry(&mut self, comparison: &Comparison, price: f64) -> f64 {
        let (owed, deferred) = (comparison.owed_kwh.0, comparison.deferred_kwh.0);
        let before = owed - deferred;
        let value_before = before * self.price;
        if before * owed <= 0.0 {
            self.price = price;
        } else if owed.abs() > before.abs() {
            self.price = (value_before + deferred * price) / owed;
        }
        owed * self.price - value_before
    }
}

/// The baseline keeps an export limit too, so its generators make up to `excess_kwh` less. Gives how much less.
fn curtail<'a>(agents: impl Iterator<Item = &'a mut Comparison>, excess_kwh: f64) -> f64 {
    let mut curtailed = 0.0;
    for one in agents.filter(|one| one.battery.is_none() && one.baseline_kwh.0 < one.kwh.0.min(0.0)) {
        let more = one.kwh.0 - one.baseline_kwh.0;
        let less = more.min(excess_kwh - curtailed);
        one.baseline_kwh.0 += less;
        one.margin_kwh.0 *= 1.0 - less / more;
        curtailed += less;
    }
    curtailed
}

impl Accounts {
    fn of(&mut self, id: &AgentId, price: f64) -> &mut Account {
        self.0.entry(id.clone()).or_insert(Account { price, battery_kwh: 0.0 })
    }

    /// Forgets the agents that have gone, once there are more than `most`.
    pub fn limit(&mut self, most: usize, is_present: impl Fn(&AgentId) -> bool) {
        if self.0.len() > most {
            self.0.retain(|id, _| is_present(id));
        }
    }

    pub fn settle(&mut self, trade: Trade, mut agents: BTreeMap<AgentId, Comparison>) -> BTreeMap<AgentId, Saving> {
        let more_kwh = |comparison: &Comparison| comparison.baseline_kwh.0 - comparison.kwh.0;
        let mut net_kwh = trade.net_kwh + agents.values().map(more_kwh).sum::<f64>();
        net_kwh -= agents.values().filter(|one| one.battery.is_some()).map(|one| one.baseline_kwh.0).sum::<f64>();
        for (id, comparison) in &mut agents {
            if let Some(battery) = comparison.battery {
                self.of(id, trade.import_price).self_consume(comparison, battery, net_kwh, trade.hours);
                net_kwh += comparison.baseline_kwh.0;
            } else if let Some(account) = self.0.get(id) {
                // A battery whose charge is unknown for a while still holds what it stored, at the price of then.
                comparison.owed_kwh.0 += account.battery_kwh;
            }
        }
        net_kwh += curtail(agents.values_mut(), trade.lost_kwh(net_kwh));
        let price = trade.price_of(net_kwh - trade.net_kwh);
        let dearer = trade.import_price.abs().max(trade.export_price.abs());
        let saving = |(id, comparison): (AgentId, Comparison)| {
            let carried = self.of(&id, price).carry(&comparison, price);
            let saving = Saving {
                money: Money(more_kwh(&comparison) * price - carried),
                margin: Money(comparison.margin_kwh.0 * dearer),
                kwh: Kwh(more_kwh(&comparison) - comparison.deferred_kwh.0),
                outside_band_k_h: comparison.outside_band_k_h,
            };
            (id, saving)
        };
        agents.into_iter().map(saving).collect()
    }
}

#[cfg(test)]
mod tests {
    use mahas_protocol::Watts;

    use super::*;

    fn trade(net_kwh: f64, import_price: f64) -> Trade {
        Trade { hours: 1.0, net_kwh, import_price, export_price: 0.05, most_export_kwh: f64::INFINITY }
    }

    fn moved(kwh: f64, baseline_kwh: f64, owed_kwh: f64) -> Comparison {
        let (deferred_kwh, owed_kwh) = (Kwh(baseline_kwh - kwh), Kwh(owed_kwh));
        Comparison { kwh: Kwh(kwh), baseline_kwh: Kwh(baseline_kwh), deferred_kwh, owed_kwh, ..Comparison::default() }
    }

    /// The cents that one agent saves in each interval.
    fn cents(intervals: &[(Trade, Comparison)]) -> Vec<f64> {
        let (mut accounts, id) = (Accounts::default(), "a".parse::<AgentId>().unwrap());
        let settle =
            |&(trade, one): &(Trade, Comparison)| accounts.settle(trade, [(id.clone(), one)].into())[&id].money;
        intervals.iter().map(settle).map(|money| (100.0 * money.0).round()).collect()
    }

    #[test]
    fn work_that_is_put_off_saves_when_it_is_done_and_loses_if_that_is_dearer() {
        let waiting = (trade(0.0, 0.4), moved(0.0, 10.0, 10.0));
        assert_eq!(cents(&[waiting, (trade(10.0, 0.1), moved(10.0, 0.0, 0.0))]), [0.0, 300.0]);
        assert_eq!(cents(&[waiting, (trade(10.0, 0.5), moved(10.0, 0.0, 0.0))]), [0.0, -100.0]);
        assert_eq!(cents(&[waiting, (trade(0.0, 0.1), moved(0.0, 0.0, 0.0))]), [0.0, 0.0], "it was cancelled");
    }

    #[test]
    fn a_surplus_costs_the_export_price_and_nothing_beyond_the_export_limit() {
        let evening = (trade(0.0, 0.3), moved(0.0, 2.0, 0.0));
        assert_eq!(cents(&[(trade(1.0, 0.3), moved(2.0, 0.0, -2.0)), evening]), [0.0, 25.0], "half was bought");
        assert_eq!(cents(&[(trade(-1.0, 0.3), moved(2.0, 0.0, -2.0)), evening]), [0.0, 50.0]);
        let limited = Trade { most_export_kwh: 1.0, ..trade(-1.0, 0.3) };
        assert_eq!(cents(&[(limited, moved(2.0, 0.0, -2.0)), evening]), [0.0, 60.0]);
    }

    fn battery(kwh: f64, stored_kwh: f64) -> Comparison {
        let (stored_kwh, usable_kwh) = (Kwh(stored_kwh), Kwh(10.0));
        let battery = Some(BatteryCharge { stored_kwh, usable_kwh, power_w: Watts::new(5000), efficiency: 0.81 });
        Comparison { battery, ..moved(kwh, kwh, 0.0) }
    }

    #[test]
    fn a_battery_is_credited_only_with_what_self_consumption_would_not_have_done() {
        let evening = (trade(0.0, 0.4), battery(-3.24, 0.0));
        assert_eq!(cents(&[(trade(0.0, 0.3), battery(4.0, 3.6)), evening]), [0.0, 0.0], "it stored the sun");
        let from_the_grid = cents(&[(trade(4.0, 0.1), battery(4.0, 3.6)), evening]);
        assert_eq!(from_the_grid.iter().sum::<f64>(), (324.0 * 0.4 - 400.0 * 0.1_f64).round());
    }

    #[test]
    fn stored_energy_keeps_its_price_while_the_charge_is_unknown() {
        let saved = |idle| {
            cents(&[
                (trade(4.0, 0.1), battery(4.0, 3.6)),
                (trade(0.0, 0.4), idle),
                (trade(0.0, 0.4), battery(-3.24, 0.0)),
            ])
        };
        assert_eq!(saved(Comparison::default()), saved(battery(0.0, 3.6)));
    }

    #[test]
    fn what_only_the_export_limit_curtails_is_no_loss() {
        let panels =
            Comparison { kwh: Kwh(-1.3), baseline_kwh: Kwh(-5.3), margin_kwh: Kwh(1.0), ..Comparison::default() };
        let settled = |most_export_kwh| {
            let (trade, id) = (Trade { most_export_kwh, ..trade(-1.0, 0.3) }, "roof".parse::<AgentId>().unwrap());
            let Saving { money, kwh, margin, .. } =
                Accounts::default().settle(trade, [(id.clone(), panels)].into())[&id];
            [money.0, kwh.0, margin.0].map(|figure| (100.0 * figure).round())
        };
        assert_eq!([1.0, 3.0].map(settled), [[0.0; 3], [-10.0, -200.0, 15.0]]);
    }

    #[test]
    fn once_nothing_is_owed_the_agents_savings_add_up_to_the_difference_between_the_bills() {
        let (mut random, mut accounts) = (fastrand::Rng::with_seed(1), Accounts::default());
        let (mut owed, mut saved, mut bills) = ([0.0; 3], 0.0, 0.0);
        for left in (0..500).rev() {
            let trade = trade(8.0 * random.f64() - 4.0, random.f64() - 0.1);
            let more = owed.map(|owed| if left == 0 { -owed } else { 4.0 * random.f64() - 2.0 });
            let compare = |index: usize| {
                owed[index] += more[index];
                (format!("a{index}").parse().unwrap(), moved(0.0, more[index], owed[index]))
            };
            saved += accounts.settle(trade, (0..3).map(compare).collect()).into_values().sum::<Saving>().money.0;
            bills += trade.bill(trade.net_kwh + more.iter().sum::<f64>()) - trade.bill(trade.net_kwh);
        }
        assert!((saved - bills).abs() < 1e-6, "{saved} against {bills}");
    }
}

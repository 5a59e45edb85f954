//! The guess at prices that are not published yet.

use mahas_protocol::Price;

use super::*;
use crate::estimate::fill;
use crate::series::{clip, known_price};

const MONDAY: &str = "2026-01-04T23:00Z";

/// Hourly prices for some days from a Monday midnight, by day and local hour.
fn history(start: &str, days: i64, price: impl Fn(i64, i64) -> f64) -> Vec<TariffPoint> {
    let point = |hour| known_price(shift(at(start), hour), shift(at(start), hour + 1), price(hour / 24, hour % 24));
    (0..24 * days).map(point).collect()
}

fn guesses(known: &[TariffPoint], hours: i64) -> Vec<f64> {
    let end = known.last().unwrap().end;
    fill(known, &market_zone(), end, shift(end, hours)).iter().map(|point| point.import.0).collect()
}

fn weekday_peak(day: i64, hour: i64) -> f64 {
    if day % 7 < 5 && hour == 18 { 0.5 } else { 0.2 }
}

#[test]
fn a_weekend_is_expected_to_be_like_earlier_weekends() {
    let from_saturday = guesses(&history(MONDAY, 19, weekday_peak), 72);
    assert!(from_saturday[18] < 0.25 && from_saturday[48 + 18] > 0.49, "{from_saturday:?}");
}

#[test]
fn one_spike_is_not_expected_again() {
    let known = history(MONDAY, 17, |day, hour| if (day, hour) == (15, 7) { 3.0 } else { weekday_peak(day, hour) });
    assert_eq!(guesses(&known, 24)[7], 0.2);
}

#[test]
fn the_latest_level_carries_on_and_fades() {
    let next = guesses(&history(MONDAY, 15, |day, _| if day == 14 { 0.4 } else { 0.2 }), 66);
    assert!(next[0] > 0.38 && next.is_sorted_by(|a, b| a > b) && next[65] < 0.24, "{next:?}");
}

#[test]
fn the_daily_shape_stays_on_the_wall_clock_over_a_clock_change() {
    let known = history("2026-03-15T23:00Z", 13, |_, hour| if hour == 18 { 0.5 } else { 0.2 });
    assert_eq!(guesses(&known, 23).iter().position(|&price| price == 0.5), Some(17));
}

/// Four weeks of one spot price, up to midnight on the given day. The gateway starts ten hours before that.
fn flat_until(day: &str, keys: &str) -> Rig {
    let end = at(&format!("{day}T00:00+01:00"));
    let table = format!("[tariff]\nsource = 'mqtt'\n{keys}");
    let mut rig = Rig::start(&shift(end, -10).to_string(), &table, Network::Offline);
    rig.set("tariff", hourly(&shift(end, -28 * 24).to_string(), [0.1; 28 * 24]));
    rig
}

fn import_and_export(point: TariffPoint) -> (f64, Option<f64>) {
    (point.import.0, point.export.map(|price| price.0))
}

#[test]
fn a_guess_follows_the_dated_settings_of_its_own_day() {
    let dated = |key: &str, old: &str, new: &str| format!("{key} = {{ 2026-01-01 = {old}, 2027-01-01 = {new} }}");
    let netted = format!("tax_per_kwh = 0.1\nvat_percent = 20\n{}", dated("net_metering", "true", "false"));
    let supported = format!("support_percent = 50\n{}", dated("support_above_per_kwh", "0.04", "0.08"));
    for (keys, old, new) in [
        (format!("export_fee_per_kwh = 0.02\n{netted}"), (0.24, Some(0.216)), (0.24, Some(0.08))),
        (netted, (0.24, Some(0.24)), (0.24, None)),
        (dated("tax_per_kwh", "0.1", "0.05"), (0.2, None), (0.15, None)),
        (dated("fee_per_kwh", "0.01", "0.03"), (0.11, None), (0.13, None)),
        (dated("fixed_per_kwh", "0.4", "0.5"), (0.4, None), (0.5, None)),
        (supported, (0.07, None), (0.09, None)),
    ] {
        let (before, after) = (flat_until("2026-12-31", &keys), flat_until("2027-01-04", &keys));
        let seen = [(&before, "2026-12-31T23:30"), (&before, "2027-01-01T00:00"), (&after, "2027-01-05T12:00")];
        let seen = seen.map(|(rig, time)| rig.price(&format!("{time}+01:00")));
        assert_eq!(seen.map(import_and_export), [old, new, new], "{keys}");
        assert!(seen.iter().all(|point| point.estimated));
        assert_eq!(import_and_export(before.price("2026-12-30T20:00+01:00")), old, "{keys}");
    }
}

#[test]
fn a_price_that_lasts_over_a_change_of_tax_gets_each_days_own() {
    let table = "[tariff]\nsource = 'mqtt'\ntax_per_kwh = { 2026-01-01 = 0.1, 2027-01-01 = 0.05 }";
    let mut rig = Rig::start("2026-12-31T12:00Z", table, Network::Offline);
    rig.set("tariff", json!([{"start": "2026-12-01T00:00Z", "end": "2027-02-01T00:00Z", "import": 0.1}]));
    let seen = ["2026-12-31T23:59+01:00", "2027-01-01T00:00+01:00"].map(|time| rig.price(time).import.0);
    assert_eq!(seen, [0.2, 0.15]);
}

#[test]
fn without_dated_settings_a_guess_is_fitted_on_what_the_home_paid() {
    let keys = "support_above_per_kwh = 0.25\nsupport_percent = 100\nexport_fee_per_kwh = 0\n\
        export_unpaid_below_zero = true";
    let spot = |day: i64, hour: i64| ((7 * day + 3 * hour) % 11 - 2) as f64 / 16.0;
    let (known, end) = (history(MONDAY, 14, spot), shift(at(MONDAY), 14 * 24));
    let mut rig = Rig::start(&end.to_string(), &format!("[tariff]\nsource = 'mqtt'\n{keys}"), Network::Offline);
    rig.set("tariff", json!(known));
    let paid = |point: &TariffPoint| TariffPoint {
        import: Price(point.import.0.min(0.25)),
        export: Some(Price(point.import.0.max(0.0))),
        ..*point
    };
    let expected = fill(&known.iter().map(paid).collect::<Vec<_>>(), &market_zone(), end, shift(end, 48));
    assert_eq!(clip(&rig.tariff().points, end, shift(end, 48)), expected);
}

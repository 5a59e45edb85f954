//! A day's bill under each national tariff, worked out from its published rules.

use jiff::tz::TimeZone;
use mahas_tests::http::{Response, Server};

use super::replies::*;
use super::*;
use crate::NationalTariff;

const NORWEGIAN: &str = "zone = 'NO1'\nfee_per_kwh = 0.04\ngrid_fee_per_kwh = 0.29\noff_peak_grid_fee_per_kwh = 0.17";
const GERMAN: &str = "fee_per_kwh = 0.015\ngrid_fee_per_kwh = 0.09\nexport_per_kwh = 0.078";

fn home_on(name: &str) -> Home {
    let british = TimeZone::posix("GMT0BST,M3.5.0/1,M10.5.0").unwrap();
    let timezone = if name.starts_with("gb") { british } else { market_zone() };
    Home { currency: NationalTariff::named(name).unwrap().currency.clone(), ..Home::in_zone(timezone) }
}

/// Every market has these prices per MWh at 03:00, at 12:00, and in the quarters from 18:00. Other hours have 100.
fn market(night: f64, noon: f64, evening: [f64; 4]) -> Server {
    Server::start(move |request| {
        let Some(date) = request.query.get("date").or(request.query.get("start")) else {
            return Response::status(400, "");
        };
        let midnight = market_zone().to_timestamp(date.parse().unwrap()).unwrap();
        let start = |quarter: usize| midnight + Duration::from_secs(900 * quarter as u64);
        let price = |quarter: usize| match quarter / 4 {
            3 => night,
            12 => noon,
            18 => evening[quarter % 4],
            _ => 100.0,
        };
        Response::ok(match request.query.get("deliveryArea") {
            Some(area) => {
                let quarters: Vec<_> = (0..96).map(|quarter| (start(quarter), price(quarter))).collect();
                nord_pool(area, &request.query["currency"], &quarters)
            }
            None => json!({
                "unix_seconds": (0..96).map(|quarter| start(quarter).as_second()).collect::<Vec<_>>(),
                "price": (0..96).map(price).collect::<Vec<_>>(),
            }),
        })
    })
}

/// Of 10 kWh from 03:00 to 04:00, `exported_kwh` from 12:00 to 13:00, and 2 kWh from 18:00 to 19:00.
fn bill(name: &str, keys: &str, server: &Server, date: &str, exported_kwh: f64) -> f64 {
    let (home, table) = (home_on(name), format!("[tariff]\nname = '{name}'\nurl = '{}'\n{keys}", server.url));
    let fetched = fetch(&table, &home, &format!("{date}T10:00Z"));
    let prices = Forecast { points: fetched.prices().to_vec(), credits: Vec::new() };
    let mean = |hour: &str, value: fn(&TariffPoint) -> Option<f64>| {
        let start = home.timezone.to_timestamp(format!("{date}T{hour}:00").parse().unwrap()).unwrap();
        prices.mean(start, shift(start, 1), value)
    };
    let import = |hour| mean(hour, |point| Some(point.import.0)).unwrap();
    10.0 * import("03") + 2.0 * import("18") - exported_kwh * mean("12", |point| Some(point.export?.0)).unwrap_or(0.0)
}

#[track_caller]
fn assert_bill(billed: f64, worked: f64) {
    assert!((billed - worked).abs() < 1e-4, "{billed} against {worked}");
}

#[test]
fn france() {
    let server = Server::start(|request| match request.method.as_str() {
        "POST" => Response::ok(json!({ "access_token": "granted" })),
        _ => Response::ok(tempo()),
    });
    assert_bill(bill("fr-base", "per_kwh = 0.2", &server, "2026-03-02", 0.0), 2.40);
    let keys = "per_kwh = 0.21\noff_peak_per_kwh = 0.16\noff_peak = [{ from = '22:30', to = '06:30' }]";
    assert_bill(bill("fr-heures-creuses", keys, &server, "2026-03-02", 0.0), 10.0 * 0.16 + 2.0 * 0.21);
    // The night still belongs to the red day before the white one.
    let keys = format!("token = '{TOKEN}'\n{TEMPO_PRICES}");
    assert_bill(bill("fr-tempo", &keys, &server, "2026-03-28", 0.0), 10.0 * 0.16 + 2.0 * 0.19);
}

#[test]
fn the_netherlands_with_net_metering_and_after_it() {
    let (server, keys) = (market(50.0, 20.0, [200.0; 4]), "fee_per_kwh = 0.02\nexport_fee_per_kwh = 0.01");
    let imported = |tax: f64| (10.0 * 0.05 + 2.0 * 0.2 + 12.0 * (0.02 + tax)) * 1.21;
    let netted = 4.0 * (0.02 - 0.01 + 0.09161) * 1.21;
    assert_bill(bill("nl-dynamic", keys, &server, "2026-12-31", 4.0), imported(0.09161) - netted);
    let corrected = format!("{keys}\ntax_per_kwh = {{ 2026-01-01 = 0.09161, 2027-01-01 = 0.088 }}");
    assert_bill(bill("nl-dynamic", &corrected, &server, "2027-01-01", 4.0), imported(0.088) - 4.0 * (0.02 - 0.01));
}

#[test]
fn germany_with_a_negative_noon_and_timed_grid_fees() {
    let server = market(50.0, -20.0, [200.0; 4]);
    let levies = 0.0205 + 0.00446 + 0.00941 + 0.01559;
    let imported = |grid: f64| (10.0 * 0.05 + 2.0 * 0.2 + 12.0 * (0.015 + levies) + grid) * 1.19;
    assert_bill(bill("de-dynamic", GERMAN, &server, "2026-03-02", 4.0), imported(12.0 * 0.09) - 4.0 * 0.078);
    let timed = format!(
        "{GERMAN}\nexport_unpaid_below_zero = true\ngrid_fees = [
            {{ months = [1, 2, 3, 10, 11, 12], from = '00:00', to = '05:00', per_kwh = 0.03 }},
            {{ months = [1, 2, 3, 10, 11, 12], from = '17:00', to = '21:00', per_kwh = 0.14 }}]"
    );
    assert_bill(bill("de-dynamic-14a", &timed, &server, "2026-03-02", 4.0), imported(10.0 * 0.03 + 2.0 * 0.14));
    assert_bill(bill("de-dynamic-14a", &timed, &server, "2026-06-02", 4.0), imported(12.0 * 0.09));
}

#[test]
fn norway_with_support_on_the_hours_mean_and_night_fees_on_a_holiday() {
    // The evening's mean is 2.00 kr, though one quarter is below the threshold.
    let server = market(600.0, 500.0, [400.0, 1600.0, 2400.0, 3600.0]);
    let whole = |energy: f64, grid: f64| (energy + grid + 12.0 * (0.04 + 0.0713 + 0.01)) * 1.25;
    let (support, working_day) = (2.0 * 0.9 * (2.0 - 0.77), 10.0 * 0.17 + 2.0 * 0.29);
    let spot = 10.0 * 0.6 + 2.0 * 2.0 - support;
    assert_bill(bill("no-spot", NORWEGIAN, &server, "2026-05-13", 0.0), whole(spot, working_day));
    // Ascension Day.
    assert_bill(bill("no-spot", NORWEGIAN, &server, "2026-05-14", 0.0), whole(spot, 12.0 * 0.17));
    let fixed = format!("{NORWEGIAN}\nfixed_per_kwh = 0.7");
    assert_bill(bill("no-spot", &fixed, &server, "2026-05-13", 0.0), whole(12.0 * 0.7 - support, working_day));
    let exporting = format!("{NORWEGIAN}\nexport_fee_per_kwh = 0");
    let norgespris = whole(12.0 * 0.4, working_day) - 4.0 * 0.5;
    assert_bill(bill("no-norgespris", &exporting, &server, "2026-05-13", 4.0), norgespris);
    let northern = format!("{}\nvat_percent = 0", NORWEGIAN.replace("NO1", "NO4"));
    assert_bill(bill("no-spot", &northern, &server, "2026-05-13", 0.0), whole(spot, working_day) / 1.25);
}

#[test]
fn sweden_with_a_winter_day_fee_that_spares_epiphany() {
    let server = market(300.0, 500.0, [1500.0; 4]);
    let keys = "zone = 'SE3'\nfee_per_kwh = 0.06\ngrid_fee_per_kwh = 0.24
        grid_fees = [{ days = 'weekdays', months = [11, 12, 1, 2, 3], from = '06:00', to = '22:00', per_kwh = 0.6 }]";
    let whole = |grid: f64| (10.0 * 0.3 + 2.0 * 1.5 + 12.0 * (0.06 + 0.36) + grid) * 1.25;
    assert_bill(bill("se-spot", keys, &server, "2026-01-07", 0.0), whole(10.0 * 0.24 + 2.0 * 0.6));
    assert_bill(bill("se-spot", keys, &server, "2026-01-06", 0.0), whole(12.0 * 0.24));
}

#[test]
fn flanders() {
    let server = market(50.0, 20.0, [200.0; 4]);
    let keys = "fee_per_kwh = 0.03\ntax_per_kwh = 0.05\ngrid_fee_per_kwh = 0.055\nvat_percent = 6";
    let worked = (10.0 * 0.05 + 2.0 * 0.2 + 12.0 * (0.03 + 0.05 + 0.055)) * 1.06;
    assert_bill(bill("be-flanders-dynamic", keys, &server, "2026-03-02", 0.0), worked);
    assert_bill(bill("be-flanders-fixed", "per_kwh = 0.3", &server, "2026-03-02", 0.0), 3.60);
}

#[test]
fn great_britain_where_economy_7_ignores_summer_time() {
    let rows = [
        octopus_row("2026-03-02T05:30:00Z", Some("2026-03-03T00:30:00Z"), 30.0, None),
        octopus_row("2026-03-02T00:30:00Z", Some("2026-03-02T05:30:00Z"), 8.5, None),
    ];
    let server = Server::always(Response::ok(json!({ "next": null, "results": rows })));
    for (name, code) in [("gb-agile", "E-1R-AGILE-24-10-01-C"), ("gb-go", "E-1R-GO-VAR-22-10-14-C")] {
        assert_bill(bill(name, "region = 'C'", &server, "2026-03-02", 0.0), 10.0 * 0.085 + 2.0 * 0.3);
        assert!(server.take_requests()[0].path.contains(code));
    }
    let keys = "per_kwh = 0.3\noff_peak_per_kwh = 0.13";
    assert_bill(bill("gb-economy-7", keys, &server, "2026-07-01", 0.0), 10.0 * 0.13 + 2.0 * 0.3);
    let july =
        fetch(&format!("[tariff]\nname = 'gb-economy-7'\n{keys}"), &home_on("gb-economy-7"), "2026-07-01T10:00Z");
    let night = july.prices().iter().find(|point| point.import.0 == 0.13).unwrap();
    assert_eq!((night.start, night.end), (at("2026-07-01T01:30+01:00"), at("2026-07-01T08:30+01:00")));
}

#[test]
fn what_the_owner_must_give_is_asked_for_and_never_made_up() {
    let refusal = |name: &str, keys: &str, home: &Home| {
        settings(&format!("[tariff]\nname = '{name}'\n{keys}")).check(home).unwrap_err().to_string()
    };
    for tariff in NationalTariff::all() {
        assert!(refusal(tariff.name, "", &home_on(tariff.name)).contains("also needs"), "{}", tariff.name);
    }
    let northern = NORWEGIAN.replace("NO1", "no4");
    assert!(refusal("no-spot", &northern, &home_on("no-spot")).contains("vat_percent (0 in Nordland"));
    assert!(refusal("no-spot", NORWEGIAN, &home()).contains("is in NOK, but [home] currency is EUR"));
    assert!(refusal("tempo", "", &home()).contains("fr-tempo"));
}

#[test]
fn a_rate_that_has_run_out_raises_an_alarm_until_the_owner_gives_the_new_one() {
    let table = "[tariff]\nname = 'nl-dynamic'\nsource = 'mqtt'\nfee_per_kwh = 0";
    let is_outdated = |rig: &Rig| rig.alarms().iter().any(|alarm| alarm == "tariff_outdated");
    let mut rig = Rig::start("2026-12-31T22:00Z", table, Network::Offline);
    assert!(!is_outdated(&rig));
    rig.bus.run_for(hours(2));
    assert!(is_outdated(&rig) && rig.settings.outdated(&home(), rig.now()).unwrap().contains("tax_per_kwh"));
    assert!(!is_outdated(&Rig::start("2027-01-02T00:00Z", &format!("{table}\ntax_per_kwh = 0.09"), Network::Offline)));
}

#[test]
fn nord_pool_is_asked_by_the_day_and_says_nothing_of_one_that_is_not_published() {
    let server = Server::start(|request| match request.query["date"].as_str() {
        "2026-01-05" => Response::ok(nord_pool("GER", "EUR", &[(at("2026-01-04T23:00Z"), -12.5)])),
        _ => Response::status(204, ""),
    });
    let table = server.table("tariff", "nord-pool", "zone = 'DE-LU'");
    let fetched = fetch(&table, &home(), "2026-01-04T23:30Z");
    assert_eq!(fetched.prices().iter().map(|point| point.import.0).collect::<Vec<_>>(), [-0.0125]);
    let asked: Vec<_> = server.take_requests().iter().map(|request| request.query_text()).collect();
    let query = |day| format!("currency=EUR date=2026-01-0{day} deliveryArea=GER market=DayAhead");
    assert_eq!(asked, [query(5), query(6)]);
    assert!(fetch(&table, &home(), "2026-01-07T12:00Z").problem().contains("nothing is published"));
    let in_kroner = fetch(&table, &home_on("no-spot"), "2026-01-05T12:00Z");
    assert!(in_kroner.problem().contains("the prices are in \"EUR\""));
}

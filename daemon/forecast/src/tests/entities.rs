//! Prices and weather from Home Assistant, against answers written after its integrations' source.

use mahas_tests::http::{Response, Server};
use serde_json::{Value, json};

use super::{TOKEN, at, home, settings};
use crate::{Fetched, Login, fetch_once};

/// `action` answers any action, given its data.
fn home_assistant(attributes: Value, origin: &'static str, action: fn(Value) -> Value) -> Server {
    Server::start(move |request| match request.path.split('/').nth(2) {
        _ if request.headers["authorization"] != format!("Bearer {TOKEN}") => Response::status(401, ""),
        Some("states") => Response::ok(json!({ "state": "1", "attributes": attributes })),
        Some("template") => Response::ok(origin),
        _ => Response::ok(json!({ "service_response": action(serde_json::from_str(&request.body).unwrap()) })),
    })
}

fn fetch(server: &Server, table: &str, more: &str) -> Fetched {
    let mut settings = settings(&format!("[{table}]\nsource = 'home-assistant'\nvia = 'ha'\nentity = 'a.b'\n{more}"));
    let login = |_: &str| Ok(Login { url: Some(server.url.clone()), token: Some(TOKEN.into()), token_file: None });
    settings.take_logins(&login).unwrap();
    fetch_once(&settings, &home(), at("2026-01-05T13:00:00Z")).unwrap()
}

fn spans(fetched: &Fetched) -> Vec<String> {
    let line = |point: &mahas_protocol::forecast::TariffPoint| {
        format!("{} {} {}", point.start.strftime("%d %H:%M"), point.end.strftime("%H:%M"), point.import.0)
    };
    fetched.prices().iter().map(line).collect()
}

#[test]
fn listed_prices_are_read_in_their_unit_and_currency() {
    let nord_pool = json!({
        "unit_of_measurement": "Øre/kWh",
        "currency": "NOK",
        "today": [120.0],
        "raw_today": [{ "start": "2026-01-05T23:00:00+01:00", "end": "2026-01-06T00:00:00+01:00", "value": 120.0 }],
        "raw_tomorrow": [{ "start": "2026-01-06T00:00:00+01:00", "end": "2026-01-06T01:00:00+01:00", "value": null }],
    });
    let server = home_assistant(nord_pool, "", |_| Value::Null);
    assert!(fetch(&server, "tariff", "").problem().contains("exchange_rate"));
    assert_eq!(spans(&fetch(&server, "tariff", "exchange_rate = 0.1")), ["05 22:00 23:00 0.12"]);

    let quarters = json!([{ "time": "2026-01-05 14:00:00+01:00", "price": -5 }, { "time": "2026-01-05 14:15:00+01:00", "price": 80 }]);
    let entsoe = json!({ "unit_of_measurement": "€/MWh", "prices": quarters, "prices_today": quarters });
    let fetched = fetch(&home_assistant(entsoe, "", |_| Value::Null), "tariff", "");
    assert_eq!(spans(&fetched), ["05 13:00 13:15 -0.005", "05 13:15 13:30 0.08"]);

    let watts = home_assistant(json!({ "unit_of_measurement": "W" }), "", |_| Value::Null);
    assert!(fetch(&watts, "tariff", "").problem().contains("not money"));
}

#[test]
fn the_built_in_nord_pool_and_tibber_are_asked_by_their_actions() {
    let euros = || json!({ "unit_of_measurement": "EUR/kWh" });
    let nord_pool = home_assistant(euros(), "nordpool 01AB", |data| {
        let date =
            data["date"].as_str().filter(|_| data["config_entry"] == "01AB" && data["currency"] == "EUR").unwrap();
        json!({ "FI": [], "NL": [{ "start": format!("{date}T12:00:00+00:00"), "end": format!("{date}T12:15:00+00:00"), "price": 95.5 }] })
    });
    assert!(fetch(&nord_pool, "tariff", "").problem().contains("set zone to one of FI, NL"));
    assert_eq!(spans(&fetch(&nord_pool, "tariff", "zone = 'NL'")), ["05 12:00 12:15 0.0955", "06 12:00 12:15 0.0955"]);

    let tibber = home_assistant(
        euros(),
        "tibber 01AB",
        |_| json!({ "prices": { "Cabin": [{ "start_time": "2026-01-05T14:00:00.000+01:00", "price": 0.31 }] } }),
    );
    assert_eq!(spans(&fetch(&tibber, "tariff", "")), ["05 13:00 14:00 0.31"]);
    assert!(
        fetch(&home_assistant(euros(), "None", |_| Value::Null), "tariff", "").problem().contains("lists no prices")
    );
}

#[test]
fn weather_is_read_in_the_entitys_units() {
    let server = home_assistant(json!({ "temperature_unit": "°F", "wind_speed_unit": "km/h" }), "", |_| {
        let step = |time: &str| json!({ "datetime": time, "temperature": 41, "wind_speed": 18, "cloud_coverage": 0 });
        json!({ "a.b": { "forecast": [step("2026-01-05T11:00:00+00:00"), step("2026-01-05T22:00:00+00:00")] } })
    });
    let points = fetch(&server, "weather", "").weather.unwrap().points;
    assert_eq!((points[0].temperature_c.0, points[0].wind_m_s), (5.0, Some(5.0)));
    assert_eq!((points[0].end, points[1].irradiance_w_m2), (at("2026-01-05T17:00:00Z"), Some(0.0)));
    assert!(points[0].irradiance_w_m2 > Some(50.0));
}

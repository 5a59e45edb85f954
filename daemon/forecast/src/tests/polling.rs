//! When sources are asked, over simulated days.

use mahas_tests::http::{Response, Server};

use super::replies::*;
use super::*;
use crate::series::gaps;

/// Midnights in Amsterdam, from a Monday on.
const DAYS: [&str; 3] = ["2026-01-04T23:00Z", "2026-01-05T23:00Z", "2026-01-06T23:00Z"];
const MORNING: &str = "2026-01-05T07:00:00Z";
const TOMORROW: &str = "2026-01-06T10:00Z";

fn prices_until(day: usize) -> Response {
    Response::ok(energy_charts(DAYS[0], DAYS[day], 100.0))
}

fn energy_charts_rig(server: &Server) -> Rig {
    Rig::start(MORNING, &server.table("tariff", "energy-charts", "zone = 'NL'"), Network::Online)
}

/// The minutes at which the server was asked, counted from now.
fn watch(rig: &mut Rig, server: &Server, minutes: u64) -> Vec<u64> {
    server.take_requests();
    let asked = |_: &u64| {
        rig.bus.run_for(Duration::from_secs(60));
        !server.take_requests().is_empty()
    };
    (1..=minutes).filter(asked).collect()
}

#[test]
fn tomorrow_is_asked_for_when_it_is_due_and_history_only_once() {
    let server = Server::always(prices_until(1));
    let mut rig = energy_charts_rig(&server);
    assert_eq!(server.take_requests()[0].query["start"], "2025-12-22");
    server.answer(prices_until(2));
    assert_eq!(watch(&mut rig, &server, 299), [0; 0]);
    rig.bus.run_for(Duration::from_secs(22 * 60));
    assert_eq!(server.take_requests()[0].query["start"], "2026-01-05");
    assert!(!rig.price(TOMORROW).estimated && rig.alarms().is_empty());
    assert_eq!(rig.status().reason, "tariff known until Wed 7 Jan 00:00, then estimated");
    assert_eq!(watch(&mut rig, &server, 23 * 60), [0; 0]);
}

#[test]
fn when_tomorrows_prices_are_hours_late_it_backs_off_with_jitter_and_says_that_it_estimates() {
    let mut patterns = Vec::new();
    for late in [prices_until(1), prices_until(1), Response::status(404, "no content available")] {
        let server = Server::always(prices_until(1));
        let mut rig = energy_charts_rig(&server);
        server.answer(late);
        let asked = watch(&mut rig, &server, 13 * 60);
        let waits: Vec<_> = asked.windows(2).map(|pair| pair[1] - pair[0]).collect();
        assert!((7..=13).contains(&waits[0]) && waits[3..].iter().all(|wait| (45..=76).contains(wait)), "{waits:?}");
        assert!(rig.price(TOMORROW).estimated && rig.alarms().contains(&"tariff_late".to_owned()));
        assert_eq!(gaps(&rig.tariff().points, rig.now(), shift(rig.now(), 40)), []);
        patterns.push(asked);

        server.answer(prices_until(2));
        assert_eq!(watch(&mut rig, &server, 180).len(), 1);
        assert!(!rig.price(TOMORROW).estimated && rig.alarms().is_empty());
    }
    assert_ne!(patterns[0], patterns[1]);
}

#[test]
fn known_prices_are_still_there_after_a_restart_with_the_api_down() {
    let server = Server::always(prices_until(2));
    let mut rig = energy_charts_rig(&server);
    server.answer(Response::status(503, "down"));
    rig.bus.run_for(hours(30));
    rig.restart();
    let evening = rig.price("2026-01-06T20:00Z");
    assert_eq!((evening.import.0, evening.estimated), (0.1, false));
    rig.bus.run_for(hours(1));
    assert_eq!(
        rig.status().alarms[0].text,
        "no tariff from energy-charts: the server answered with an error (HTTP 503)"
    );
}

#[test]
fn prices_of_another_zone_are_not_brought_back() {
    let server = Server::always(prices_until(2));
    let mut rig = energy_charts_rig(&server);
    server.answer(Response::status(503, ""));
    rig.settings = settings(&server.table("tariff", "energy-charts", "zone = 'BE'"));
    rig.restart();
    assert_eq!(rig.tariff().points, []);
}

#[test]
fn retry_after_is_obeyed_also_across_a_restart_and_up_to_a_day() {
    for (header, minutes) in [("7200", 120), ("Mon, 05 Jan 2026 10:00:00 GMT", 180), ("99999999999999", 24 * 60)] {
        let server = Server::always(Response::status(429, "").with("Retry-After", header));
        let mut rig = energy_charts_rig(&server);
        rig.restart();
        assert_eq!(server.take_requests().len(), 1);
        assert_eq!(watch(&mut rig, &server, minutes), [minutes]);
    }
}

#[test]
fn a_provider_that_is_down_all_day_is_asked_within_its_limit() {
    let server = Server::always(Response::status(500, ""));
    let mut rig = Rig::start(MORNING, &server.table("tariff", "awattar", "zone = 'AT'"), Network::Online);
    let asked = watch(&mut rig, &server, 24 * 60);
    assert!((18..=36).contains(&asked.len()) && asked[0] >= 15, "{asked:?}");
}

#[test]
fn forecast_solar_is_left_alone_until_the_time_that_it_names() {
    let limited = json!({"result": "Rate limit", "message": {"code": 429, "type": "error", "text": "Rate limit",
        "ratelimit": {"retry-at": "2026-01-05T08:50:00+01:00"}}});
    let server = Server::always(Response::status(429, limited));
    let planes = "planes = [{ peak_w = 3000, tilt = 35, azimuth = 0 }]";
    let mut rig = Rig::start(MORNING, &server.table("solar", "forecast-solar", planes), Network::Online);
    server.answer(Response::ok(forecast_solar(900.0)));
    assert_eq!(watch(&mut rig, &server, 90), [50]);
    assert_eq!(rig.published("mahas/forecast/solar").len(), 1);
}

#[test]
fn met_norway_is_asked_after_expiry_and_only_for_changes() {
    let modified = "Mon, 05 Jan 2026 06:44:31 GMT";
    let server = Server::start(move |request| match request.headers.get("if-modified-since") {
        Some(since) if since == modified => Response::status(304, ""),
        _ => Response::ok(met_norway(&[("2026-01-05T06:00Z", 1.0, 50.0), ("2026-01-05T18:00Z", 1.0, 50.0)]))
            .with("Last-Modified", modified)
            .with("Expires", "Mon, 05 Jan 2026 09:00:00 GMT"),
    });
    let mut rig = Rig::start(MORNING, &server.table("weather", "met-norway", ""), Network::Online);
    assert_eq!(watch(&mut rig, &server, 120), [120]);
    rig.bus.run_for(hours(3));
    let requests = server.take_requests();
    assert!(requests.len() >= 2 && requests.iter().all(|request| request.headers["if-modified-since"] == modified));
    assert!(rig.alarms().is_empty() && rig.published("mahas/forecast/weather").len() == 1);
}

#[test]
fn max_age_is_obeyed_up_to_three_hours() {
    for (seconds, minutes) in [(5400, 90), (31_536_000, 180)] {
        let server =
            Server::always(Response::ok(open_meteo()).with("Cache-Control", &format!("public, max-age={seconds}")));
        let mut rig = Rig::start(MORNING, &server.table("weather", "open-meteo", ""), Network::Online);
        assert_eq!(watch(&mut rig, &server, minutes), [minutes]);
    }
}

#[test]
fn a_list_falls_back_in_order_and_returns_to_the_first_source() {
    let (first, second) = (Server::always(Response::status(503, "")), Server::always(Response::status(503, "")));
    let text = format!(
        "[tariff]\nzone = 'AT'\nper_kwh = 0.4\nfee_per_kwh = 0.1
        source = [{{ name = 'energy-charts', url = '{}' }}, {{ name = 'awattar', url = '{}' }}, 'schedule']",
        first.url, second.url
    );
    let mut rig = Rig::start("2026-01-05T00:00:00Z", &text, Network::Online);
    let seen = |rig: &Rig| (rig.price(MORNING).import.0, rig.price(MORNING).estimated);
    assert_eq!(seen(&rig), (0.4, true));
    second.answer(Response::ok(awattar(DAYS[0], &[200.0; 24])));
    rig.bus.run_for(hours(1));
    assert_eq!((seen(&rig), rig.price(TOMORROW).import.0), ((0.3, false), 0.3));
    assert_eq!(rig.alarms(), ["tariff_energy_charts_failing"]);
    first.answer(prices_until(2));
    rig.bus.run_for(hours(2));
    assert_eq!((seen(&rig), rig.alarms().len(), rig.tariff().credits.len()), ((0.2, false), 0, 1));
    assert_eq!(watch(&mut rig, &second, 20 * 60), [0; 0]);

    first.answer(Response::status(503, ""));
    let fetched = fetch(&text, &home(), MORNING);
    assert!(fetched.problems.len() == 1 && fetched.problems[0].covered && fetched.tariff.unwrap().points.len() == 24);
}

#[test]
fn offline_nobody_is_contacted() {
    let server = Server::always(prices_until(2));
    let text =
        format!("[tariff]\nsource = ['energy-charts', 'schedule']\nzone = 'NL'\nper_kwh = 0.4\nurl = '{}'", server.url);
    let mut rig = Rig::start(MORNING, &text, Network::Offline);
    rig.bus.run_for(hours(12));
    assert!(server.take_requests().is_empty() && rig.price(TOMORROW).import.0 == 0.4);
}

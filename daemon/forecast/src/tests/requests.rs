//! What each provider is asked, and how its answers are read.

use mahas_protocol::forecast::WeatherPoint;
use mahas_tests::http::{Response, Server};

use super::replies::*;
use super::*;

const NOON: &str = "2026-01-05T12:00:00Z";

fn home_in(currency: &str) -> Home {
    Home { currency: currency.to_owned(), ..home() }
}

/// Start, minutes and price.
fn slots(points: &[TariffPoint]) -> Vec<String> {
    let slot = |p: &TariffPoint| {
        format!("{} {} {}", p.start.strftime("%dT%H:%M"), p.end.duration_since(p.start).as_mins(), p.import.0)
    };
    points.iter().map(slot).collect()
}

fn weather(fetched: Fetched) -> Vec<WeatherPoint> {
    assert_eq!(fetched.problems, []);
    fetched.weather.unwrap().points
}

#[test]
fn energy_charts_slots_are_not_stretched_over_gaps() {
    let minutes = [0, 60, 120, 135, 150, 180, 195, 210, 600, 615];
    let starts = minutes.map(|minute| at(NOON).as_second() + 60 * minute);
    let prices = json!([100, -5.5, 0, null, 30, 40, 50, 60, 70, 80]);
    let server = Server::always(Response::ok(json!({"unix_seconds": starts, "price": prices, "unit": "EUR / MWh"})));
    let table = server.table("tariff", "energy-charts", "zone = 'de'");
    let fetched = fetch(&table, &home(), "2026-01-04T23:30:00Z");
    let wanted = "05T12:00 60 0.1,05T13:00 60 -0.0055,05T14:00 15 0,05T14:30 15 0.03,05T15:00 15 0.04,\
        05T15:15 15 0.05,05T15:30 15 0.06,05T22:00 15 0.07,05T22:15 15 0.08";
    assert_eq!(slots(fetched.prices()).join(","), wanted);
    assert_eq!(fetched.tariff.unwrap().credits[0].text, "Energy-Charts.info");
    let request = server.take_requests().remove(0);
    assert_eq!((&*request.path, &*request.query_text()), ("/price", "bzn=DE-LU end=2026-01-07 start=2026-01-05"));
    assert!(request.headers["user-agent"].starts_with("mahas/") && request.headers["accept-encoding"].contains("gzip"));

    server.answer(Response::status(404, "no content available"));
    assert_eq!(fetch(&table, &home(), NOON).problem(), "nothing is published for this time");
    server.answer(Response::ok(json!({"unix_seconds": [0], "price": [1], "unit": "UAH / MWh"})));
    assert!(fetch(&table, &home(), NOON).problem().contains("UAH"));
}

#[test]
fn awattar_is_asked_for_the_whole_of_a_long_day() {
    let server = Server::always(Response::ok(awattar("2025-10-25T10:00Z", &[92.5, -1.0])));
    let table = server.table("tariff", "awattar", "zone = 'AT'\nexchange_rate = 2");
    assert_eq!(
        slots(fetch(&table, &home_in("CHF"), "2025-10-25T12:00Z").prices()),
        ["25T10:00 60 0.185", "25T11:00 60 -0.002"]
    );
    let request = server.take_requests().remove(0);
    let [start, end] =
        ["start", "end"].map(|key| Timestamp::from_millisecond(request.query[key].parse().unwrap()).unwrap());
    assert_eq!((&*request.path, start, end), ("/v1/marketdata", at("2025-10-24T22:00Z"), at("2025-10-26T23:00Z")));
    server.answer(Response::ok(awattar(NOON, &[])));
    assert!(fetch(&table, &home(), NOON).problem().contains("nothing is published"));
}

#[test]
fn entsoe_fills_omitted_points_and_takes_the_early_auction_as_an_estimate() {
    let (long_day, next_day) = (["2025-10-25T22:00Z", "2025-10-26T23:00Z"], ["2025-10-26T23:00Z", "2025-10-27T23:00Z"]);
    let server = Server::always(Response::ok(entsoe(&[
        entsoe_series(2, next_day, 60, &[(1, 77.0)]),
        entsoe_series(1, long_day, 15, &[(1, 10.0), (4, -20.0)]),
        entsoe_series(2, long_day, 15, &[(1, 999.0)]),
        entsoe_series(1, long_day, 60, &[(1, 555.0)]),
    ])));
    let table = server.table("tariff", "entsoe", &format!("zone = 'DE-LU'\ntoken = '{TOKEN}'"));
    let fetched = fetch(&table, &home(), "2025-10-26T09:00Z");
    let seen: Vec<_> = fetched.prices().iter().map(|point| (point.import.0, point.estimated)).collect();
    assert_eq!(seen, [vec![(0.01, false); 3], vec![(-0.02, false); 97], vec![(0.077, true); 24]].concat());
    let request = server.take_requests().remove(0);
    let wanted = format!(
        "contract_MarketAgreement.type=A01 documentType=A44 in_Domain=10Y1001A1001A82H out_Domain=10Y1001A1001A82H \
         periodEnd=202510272300 periodStart=202510252200 securityToken={TOKEN}"
    );
    assert_eq!((&*request.path, request.query_text()), ("/api", wanted));
    assert!(fetch(&table, &home_in("NOK"), NOON).problem().contains("set exchange_rate to the NOK that one EUR costs"));

    let cases = [
        (Response::ok(entsoe(&[entsoe_series(2, next_day, 60, &[(1, 77.0)])])), "only provisional"),
        (Response::ok(entsoe_refusal("No matching data found for Data item")), "nothing is published"),
        (Response::status(400, entsoe_refusal("No matching data found")), "nothing is published"),
        (Response::ok(entsoe_refusal("The interval is too long")), "The interval is too long"),
        (Response::status(401, "<html><body>Unauthorized"), "access was refused"),
        (
            Response::ok(entsoe(&[entsoe_series(1, ["2025-01-01T00:00Z", "9025-01-01T00:00Z"], 1, &[(1, 1.0)])])),
            "impossible",
        ),
        (Response::ok(entsoe(&[entsoe_series(1, long_day, 0, &[(1, 1.0)])])), "impossible"),
        (Response::ok("<a>".repeat(200_000)), "nested"),
        (Response::ok("<a b='/>'>".repeat(100_000)), "nested"),
        (Response::ok("<a><!--</a>-->".repeat(100_000)), "nested"),
    ];
    for (answer, cause) in cases {
        server.answer(answer);
        let fetched = fetch(&table, &home(), NOON);
        assert!(fetched.problem().contains(cause), "{cause}: {}", fetched.problem());
    }
}

#[test]
fn octopus_pages_are_followed_on_the_same_origin_only() {
    let elsewhere = Server::always(Response::ok(""));
    let foreign = format!("{}/?page=3", elsewhere.url);
    let server = Server::start(move |request| {
        let (row, next) = match request.query.get("page") {
            None => {
                let next = format!("http://{}{}?page=2", request.headers["host"], request.path);
                (octopus_row("2026-01-05T12:30:00Z", Some("2026-01-05T13:00:00Z"), -2.1, None), next)
            }
            Some(_) => (octopus_row(NOON, Some("2026-01-05T12:30:00Z"), 21.0, None), foreign.clone()),
        };
        Response::ok(json!({"next": next, "results": [row]}))
    });
    let table = server.table("tariff", "octopus", "product = 'AGILE-24-10-01'\nregion = 'c'");
    assert_eq!(slots(fetch(&table, &home_in("GBP"), NOON).prices()), ["05T12:00 30 0.21", "05T12:30 30 -0.021"]);
    let requests = server.take_requests();
    assert_eq!(
        requests[0].path,
        "/v1/products/AGILE-24-10-01/electricity-tariffs/E-1R-AGILE-24-10-01-C/standard-unit-rates/"
    );
    assert_eq!(
        requests[0].query_text(),
        "page_size=1500 period_from=2026-01-04T23:00:00Z period_to=2026-01-06T23:00:00Z"
    );
    assert_eq!((requests.len(), elsewhere.take_requests().len()), (2, 0));

    server.change(|request| {
        let page = request.query.get("page").map_or(1, |page| page.parse().unwrap());
        Response::ok(json!({"next": format!("http://{}/?page={}", request.headers["host"], page + 1), "results": []}))
    });
    assert!(fetch(&table, &home_in("GBP"), NOON).problem().contains("nothing"));
    assert_eq!(server.take_requests().len(), 12);
    server.answer(Response::status(404, r#"{"detail": "Not found."}"#));
    assert!(fetch(&table, &home_in("GBP"), NOON).problem().contains("check product and region"));
}

#[test]
fn an_open_ended_octopus_rate_is_clipped_and_joined_with_the_export_rate() {
    let server = Server::start(|request| {
        let since = |pence, method| octopus_row("2025-10-01T00:00:00Z", None, pence, Some(method));
        let rows = match request.path.contains("OUTGOING") {
            true => vec![octopus_row(NOON, Some("2026-01-05T12:30:00Z"), 8.0, None)],
            false => vec![since(27.0, "NON_DIRECT_DEBIT"), since(26.0, "DIRECT_DEBIT")],
        };
        Response::ok(json!({"next": null, "results": rows}))
    });
    let table =
        server.table("tariff", "octopus", "product = 'VAR-22-11-01'\nexport_product = 'OUTGOING'\nregion = 'C'");
    let fetched = fetch(&table, &home_in("GBP"), NOON);
    assert_eq!(slots(fetched.prices()), ["04T23:00 780 0.26", "05T12:00 30 0.26", "05T12:30 2070 0.26"]);
    assert_eq!(fetched.prices()[1].export.unwrap().0, 0.08);
}

#[test]
fn tibber_is_asked_with_a_bearer_token_and_its_errors_under_200_are_seen() {
    let homes = [json!({"id": "sold", "currentSubscription": null}), tibber_home("a", 0.3, "EUR")];
    let server = Server::always(Response::ok(tibber(&homes)));
    let table = server.table("tariff", "tibber", &format!("token = '{TOKEN}'\nexport_fee_per_kwh = 0.02\n"));
    let fetched = fetch(&table, &home(), NOON);
    assert_eq!(slots(fetched.prices()), ["04T23:00 15 0.3", "04T23:15 15 0.3"]);
    assert_eq!(fetched.prices()[0].export.unwrap().0, 0.08);
    let request = server.take_requests().remove(0);
    assert_eq!((&*request.method, &*request.path), ("POST", "/v1-beta/gql"));
    assert_eq!(
        (&*request.headers["authorization"], &*request.headers["content-type"]),
        (&*format!("Bearer {TOKEN}"), "application/json")
    );
    let query = serde_json::from_str::<Value>(&request.body).unwrap()["query"].to_string();
    assert!(
        query.contains("priceInfo(resolution:QUARTER_HOURLY)")
            && query.matches('{').count() == query.matches('}').count()
    );

    server.answer(Response::ok(tibber(&[tibber_home("a", 0.3, "EUR"), tibber_home("b", 3.0, "NOK")])));
    assert_eq!(fetch(&table, &home(), NOON).problem(), "set home_id to one of a, b");
    let second = table.clone() + "home_id = 'b'";
    assert_eq!(fetch(&second, &home_in("NOK"), NOON).prices()[0].import.0, 3.0);
    assert!(fetch(&second, &home(), NOON).problem().contains("exchange_rate"));
    server.answer(Response::ok(
        json!({"data": null, "errors": [{"message": "no", "extensions": {"code": "UNAUTHENTICATED"}}]}),
    ));
    assert_eq!(fetch(&table, &home(), NOON).problem(), "the token was refused: no");
    assert!(fetch(&server.table("tariff", "tibber", ""), &home(), NOON).problem().contains("there is no token"));
}

#[test]
fn a_tempo_colour_holds_from_six_to_six() {
    let server =
        Server::start(|request| match (&*request.method, &*request.path, &*request.headers["authorization"]) {
            ("POST", "/token/oauth/", "Basic aWQ6c2VjcmV0") => Response::ok(json!({"access_token": "granted"})),
            ("GET", "/open_api/tempo_like_supply_contract/v1/tempo_like_calendars", "Bearer granted") => {
                Response::ok(tempo())
            }
            _ => Response::status(401, json!({"error": "invalid_client", "error_description": "Unknown client"})),
        });
    let with = |token| {
        fetch(
            &server.table("tariff", "tempo", &format!("token = '{token}'\n{TEMPO_PRICES}")),
            &home(),
            "2026-03-28T12:00Z",
        )
    };
    let wanted =
        "27T05:00 960 0.7,27T21:00 480 0.16,28T05:00 960 0.19,28T21:00 420 0.15,29T04:00 960 0.16,29T20:00 480 0.13";
    for token in ["id:secret", "aWQ6c2VjcmV0"] {
        assert_eq!(slots(with(token).prices()).join(","), wanted);
    }
    assert_eq!(
        server.take_requests()[1].query_text(),
        "end_date=2026-03-30T00:00:00+02:00 start_date=2026-03-27T00:00:00+01:00"
    );
    assert_eq!(with("wrong").problem(), "access was refused (HTTP 401): Unknown client");
}

#[test]
fn open_meteo_sunshine_belongs_to_the_hour_before_its_stamp() {
    let server = Server::always(Response::ok(open_meteo()));
    let table = server.table("weather", "open-meteo", "");
    let seen = |point: &WeatherPoint| (point.start, point.temperature_c.0, point.irradiance_w_m2, point.wind_m_s);
    assert_eq!(
        weather(fetch(&table, &home(), NOON)).iter().map(seen).collect::<Vec<_>>(),
        [(at("2026-01-05T10:00Z"), 3.0, Some(120.0), Some(4.0)), (at("2026-01-05T11:00Z"), 4.5, None, Some(5.0))]
    );
    let request = server.take_requests().remove(0);
    let wanted = "forecast_days=4 hourly=temperature_2m,shortwave_radiation,wind_speed_10m latitude=51.961 \
        longitude=4.45 timeformat=unixtime timezone=GMT wind_speed_unit=ms";
    assert_eq!((&*request.path, &*request.query_text()), ("/v1/forecast", wanted));

    server.answer(Response::ok(
        json!({"utc_offset_seconds": 3600, "hourly_units": {"wind_speed_10m": "km/h"}, "hourly": {
        "time": ["2026-03-29T02:00", "2026-03-29T03:00"], "temperature_2m": [1, 1], "wind_speed_10m": [36, 36]}}),
    ));
    assert_eq!(seen(&weather(fetch(&table, &home(), NOON))[0]), (at("2026-03-29T01:00Z"), 1.0, None, Some(10.0)));
    server.answer(Response::status(400, json!({"error": true, "reason": "Latitude is out of range"})));
    assert!(fetch(&table, &home(), NOON).problem().ends_with("(HTTP 400): Latitude is out of range"));
}

#[test]
fn met_norway_sunshine_follows_the_sun_and_the_clouds() {
    let steps = [("2026-06-21T00:00Z", 10.0, 0.0), ("2026-06-21T06:00Z", 16.0, 0.0), ("2026-06-21T12:00Z", 22.0, 0.0)];
    let server = Server::always(Response::status(203, met_norway(&steps)));
    let table = server.table("weather", "met-norway", "contact = 'owner@example.org'");
    let clear = weather(fetch(&table, &home(), NOON));
    assert_eq!((clear.len(), clear[2].temperature_c.0, clear[2].irradiance_w_m2), (12, 12.5, Some(0.0)));
    // At midsummer the sun stands 61.5° high there, at 11:44 UTC.
    let noon = clear[11].irradiance_w_m2.unwrap();
    assert!((noon - (910.0 * 61.5f64.to_radians().sin() - 30.0)).abs() < 3.0, "{noon}");
    let request = server.take_requests().remove(0);
    assert_eq!(
        (&*request.path, &*request.query_text()),
        ("/weatherapi/locationforecast/2.0/compact", "lat=51.961 lon=4.45")
    );
    assert!(
        request.headers["user-agent"].starts_with("mahas/")
            && request.headers["user-agent"].ends_with(" owner@example.org")
    );

    server.answer(Response::ok(met_norway(&steps.map(|(time, degrees, _)| (time, degrees, 100.0)))));
    assert!((weather(fetch(&table, &home(), NOON))[11].irradiance_w_m2.unwrap() - noon / 4.0).abs() < 1.0);
}

#[test]
fn forecast_solar_planes_add_up_to_a_share_of_their_peak_power() {
    let server = Server::start(|request| {
        Response::ok(forecast_solar(if request.path.ends_with("/3") { 1500.0 } else { 100.0 }))
    });
    let planes = "planes = [{ peak_w = 3000, tilt = 35, azimuth = -90 }, { peak_w = 1000, tilt = 0, azimuth = 0 }]";
    let fetched = fetch(&server.table("solar", "forecast-solar", &format!("token = 'KEY'\n{planes}")), &home(), NOON);
    let solar = fetched.solar.unwrap();
    assert_eq!(
        ["11:40", "03:00", "20:00"].map(|time| solar.at(at(&format!("2026-01-05T{time}Z"))).unwrap().share),
        [0.4, 0.0, 0.0]
    );
    let full_hours: f64 = solar.points.iter().map(|point| point.share / 2.0).sum();
    assert!((full_hours - 0.4 * (1.0 + 160.0 / 60.0)).abs() < 1e-3, "{full_hours}");
    assert_eq!((solar.points[0].start, solar.points.len()), (at("2026-01-04T23:00Z"), 96));
    let asked: Vec<_> =
        server.take_requests().iter().map(|request| format!("{} {}", request.path, request.query_text())).collect();
    assert_eq!(asked, ["/KEY/estimate/51.961/4.45/35/-90/3 time=utc", "/KEY/estimate/51.961/4.45/0/0/1 time=utc"]);
}

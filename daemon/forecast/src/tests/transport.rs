//! Servers that hang, flood, redirect or echo.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use mahas_tests::http::{Response, Server};

use super::replies::*;
use super::*;
use crate::http::{Http, MOST_BYTES, Origin};

const NOON: &str = "2026-01-05T12:00:00Z";

fn one_hour() -> Value {
    energy_charts(NOON, "2026-01-05T13:00Z", 50.0)
}

fn ask(server: &Server) -> Fetched {
    fetch(&server.table("tariff", "energy-charts", "zone = 'NL'"), &home(), NOON)
}

fn gzipped(text: &str) -> Response {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    Response::bytes(encoder.finish().unwrap()).with("Content-Encoding", "gzip")
}

#[test]
fn a_server_that_hangs_is_given_up_on() {
    for sent in [0, 200] {
        let server = Server::always(Response::ok(" ".repeat(1000)).hanging_after(sent));
        let mut http = Http::new(at(NOON));
        http.request_time = Duration::from_millis(300);
        let failure = http.get(Origin::of(&server.url).url(&[], &[])).err().unwrap();
        assert_eq!(failure.text, "the server did not answer in time");
    }
}

#[test]
fn a_huge_reply_is_refused_also_when_it_is_compressed() {
    let server = Server::always(gzipped(&one_hour().to_string()));
    assert_eq!(ask(&server).prices().len(), 4);
    let huge = " ".repeat(MOST_BYTES) + &one_hour().to_string();
    for answer in [Response::ok(&huge), gzipped(&huge)] {
        server.answer(answer);
        assert_eq!(ask(&server).problem(), "the reply is over 2 MiB");
    }
}

#[test]
fn redirects_are_followed_within_the_origin_only() {
    let server = Server::start(|request| match &*request.path {
        "/price" => Response::status(302, "").with("Location", "/moved"),
        _ => Response::ok(one_hour()),
    });
    assert_eq!(ask(&server).prices().len(), 4);
    let elsewhere = Server::always(Response::ok(one_hour()));
    for location in [&*elsewhere.url, "/price"] {
        server.answer(Response::status(307, "").with("Location", location));
        assert!(ask(&server).problem().contains("not followed"));
    }
    assert!(elsewhere.take_requests().is_empty());
}

#[test]
fn a_token_shows_in_no_problem_message_or_debug_output() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("token");
    std::fs::write(&file, format!("\u{feff}{TOKEN}\r\n")).unwrap();
    let echo = format!("bad key {TOKEN}");
    let json_echo = json!({"reason": echo, "errors": [{"message": echo}], "error_description": echo,
        "message": {"type": "error", "text": echo}, "data": echo, "result": echo});
    let sources = [
        ("tariff", "entsoe", "zone = 'NL'"),
        ("tariff", "tibber", ""),
        ("tariff", "tempo", TEMPO_PRICES),
        ("weather", "open-meteo", ""),
        ("solar", "forecast-solar", "planes = [{ peak_w = 3000, tilt = 35, azimuth = 0 }]"),
    ];
    let answers = [
        Response::status(401, json_echo),
        Response::ok(json!(echo)),
        Response::status(400, entsoe_refusal(&echo)),
        Response::status(302, "").with("Location", &format!("/{TOKEN}")),
        Response::ok("").with("not a header", ""),
    ];
    let server = Server::always(Response::ok(""));
    for ((table, source, more), answer) in
        sources.iter().flat_map(|source| answers.iter().map(move |answer| (source, answer)))
    {
        server.answer(answer.clone());
        for token in [format!("token = '{TOKEN}'"), format!("token_file = {file:?}")] {
            let text = server.table(table, source, &format!("{token}\n{more}"));
            let fetched = fetch(&text, &home(), NOON);
            let shown = format!("{:?} {fetched:?}", settings(&text));
            assert!(!fetched.problem().is_empty() && !shown.contains("s3cret"), "{shown}");
            assert!(format!("{:?}", server.take_requests()).contains(TOKEN));
        }
    }
}

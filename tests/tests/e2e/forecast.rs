//! The `forecast` command, and the forecast gateway inside the daemon.

use jiff::Timestamp;
use mahas_tests::Daemon;
use mahas_tests::http::{Condition, Response, Server};
use serde_json::{Value, json};

const TARIFF: &str = "mahas/forecast/tariff";

fn house(tariff: &str) -> Daemon {
    Daemon::new(&format!("[grid]\nlimit_w = 6000\n[tariff]\n{tariff}"))
}

/// The exit code, the output and the errors.
fn outcome(command: &mut std::process::Command) -> (i32, String, String) {
    let output = command.output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[test]
fn the_command_prints_a_file_as_json_or_as_a_table_and_names_a_faulty_line() {
    let house = house("source = 'file'\npath = 'prices.csv'\nvat_percent = 20");
    let file = house.config().with_file_name("prices.csv");
    std::fs::write(&file, "start;import\n2026-01-15 12:00;0,25\n2026-01-15 13:00;0,5\n").unwrap();
    let (code, text, _) = outcome(&mut house.command(["forecast", "--json"]));
    let printed: Value = serde_json::from_str(&text).unwrap();
    let first = json!({"start": "2026-01-15T12:00:00Z", "end": "2026-01-15T13:00:00Z", "import": 0.3});
    assert_eq!((code, &printed["tariff"]["points"][0], &printed["weather"]["points"]), (0, &first, &json!([])));
    let (_, table, _) = outcome(&mut house.command(["forecast"]));
    assert!(table.contains("Thu 2026-01-15 13:00 to 14:00     0.6000"), "{table}");

    std::fs::write(&file, "start;import\n2026-01-15 12:00;dear\n").unwrap();
    let (code, _, errors) = outcome(&mut house.command(["forecast"]));
    assert!(code == 1 && errors.contains("prices.csv: line 2"), "{errors}");
    let (_, report, _) = outcome(&mut house.command(["check"]));
    assert!(report.contains("warning: no tariff from file"), "{report}");
}

#[test]
fn a_token_comes_from_a_systemd_credential_and_is_not_printed() {
    let server = Server::always(Response::ok(json!("no such key: s3cret-t0ken")));
    let house = house(&format!("source = 'entsoe'\nzone = 'NL'\nurl = '{}'", server.url));
    let credentials = tempfile::tempdir().unwrap();
    std::fs::write(credentials.path().join("entsoe-token"), "s3cret-t0ken\n").unwrap();
    let mut command = house.command(["forecast", "--log-level", "debug"]);
    let (code, text, errors) = outcome(command.env("CREDENTIALS_DIRECTORY", credentials.path()));
    assert!(code == 1 && errors.contains("not understood") && !(text + &errors).contains("s3cret"), "{errors}");
    assert_eq!(server.take_requests()[0].parameter("securityToken"), "s3cret-t0ken");
}

#[test]
fn known_prices_are_still_there_after_a_restart_with_the_api_down() {
    let hour = Timestamp::now().as_second() / 3600 * 3600;
    let starts: Vec<_> = (0..6).map(|count| hour + 3600 * count).collect();
    let server = Server::always(Response::ok(json!({"unix_seconds": starts, "price": [123, 123, 123, 123, 123, 123]})));
    let tariff = format!("source = 'energy-charts'\nzone = 'NL'\nurl = '{}'", server.url);
    let house = house(&tariff);
    let wait_for_known = |price: f64| {
        let is_known = |point: &Value| point["import"] == price && point["estimated"].is_null();
        house.probe().wait(TARIFF, |heard| heard.json()["points"].as_array().unwrap().iter().any(is_known));
    };
    let mut daemon = house.start();
    wait_for_known(0.123);
    server.set(Condition::Down);
    daemon.stop();

    // The new fee shows that the price comes from the gateway, and not from the broker's retained copy.
    house.configure(&format!("[grid]\nlimit_w = 6000\n[tariff]\n{tariff}\nfee_per_kwh = 0.1"));
    let _daemon = house.start();
    wait_for_known(0.223);
}

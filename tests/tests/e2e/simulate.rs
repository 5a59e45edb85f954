use std::fmt::Write;
use std::process::Output;

use mahas_tests::{mahas, program};
use serde_json::Value;
use tempfile::TempDir;

/// It names no device, and a price service that must not be asked.
const HOUSE: &str = "[home]\ntimezone = 'UTC'\n[grid]\nlimit_w = 6000\n\
    [tariff]\nsource = 'energy-charts'\nzone = 'NL'\nurl = 'http://127.0.0.1:1'\ntax_per_kwh = 0.1\n\
    [agents.tank]\nkind = 'water-heater'\npower_w = 2000\nlitres = 300\nhygiene_days = 0\n";

struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let dir = TempDir::new().unwrap();
        files.iter().for_each(|(name, text)| std::fs::write(dir.path().join(name), text).unwrap());
        Self(dir)
    }

    fn run(&self, args: &str) -> Output {
        mahas(["simulate"].into_iter().chain(args.split(' '))).current_dir(self.0.path()).output().unwrap()
    }

    fn report(&self, args: &str) -> Value {
        let output = self.run(args);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert!(String::from_utf8_lossy(&output.stdout).contains("These results are simulated"));
        serde_json::from_slice(&std::fs::read(self.0.path().join("mahas-report.json")).unwrap()).unwrap()
    }

    fn refusal(&self, args: &str) -> String {
        let output = self.run(args);
        assert!(!output.status.success() && !self.0.path().join("mahas-report.html").exists());
        String::from_utf8_lossy(&output.stderr).into_owned()
    }
}

/// Two days in March.
fn hourly(heading: &str, value: impl Fn(u32) -> String) -> String {
    (0..48).fold(format!("{heading}\r\n"), |mut text, hour| {
        write!(text, "2026-03-{:02} {:02}:00;{}\r\n", 2 + hour / 24, hour % 24, value(hour % 24)).unwrap();
        text
    })
}

fn run<'a>(report: &'a Value, name: &str) -> &'a Value {
    report["runs"].as_array().unwrap().iter().find(|run| run["name"] == name).unwrap()
}

fn figure(report: &Value, name: &str, key: &str) -> f64 {
    run(report, name)[key].as_f64().unwrap()
}

#[test]
fn the_papers_three_heaters_share_the_cold_that_a_shedder_gives_to_one() {
    let report = Folder::with(&[]).report("--scenario three-heaters --days 1");
    let lowest = |name| {
        let heaters = run(&report, name)["agents"].as_object().unwrap().values();
        heaters.map(|heater| heater["comfort"]["lowest_c"].as_f64().unwrap()).fold(f64::MAX, f64::min)
    };
    assert!(lowest("mahas") >= 18.0 && lowest("thermostats") < lowest("mahas") - 1.0);
    assert_eq!((figure(&report, "mahas", "over_limit_s"), figure(&report, "mahas", "peak_w")), (0.0, 2000.0));
    let steps = report["transcript"][0]["steps"].as_array().unwrap();
    assert!(["request", "propose", "accept"].iter().all(|kind| steps.iter().any(|step| step["type"] == *kind)));
}

#[test]
fn the_owners_files_and_fees_make_the_bill_and_each_what_if_changes_it() {
    let prices =
        hourly("\u{feff}Time;Price (ct/kWh)", |hour| if (12..16).contains(&hour) { "2,0" } else { "30,0" }.into());
    let folder = Folder::with(&[
        ("home.toml", HOUSE),
        ("prices.csv", &prices),
        ("weather.csv", &hourly("time;temperature", |_| "7".into())),
        ("load.csv", &hourly("Time;Usage (kWh)", |_| "0,5".into())),
        ("flat.toml", "[tariff]\nsource = 'schedule'\nper_kwh = 0.2"),
    ]);
    let files = "--config home.toml --prices prices.csv --weather weather.csv --load load.csv --pace coarse";
    let report =
        folder.report(&format!("{files} --what-if-limit-w 2400 --what-if-tariff flat.toml --what-if-battery-kwh 5"));
    let bill = |name| figure(&report, name, "bill");
    assert_eq!((&report["days"], &report["outside_c"][0]), (&2.0.into(), &7.0.into()));
    assert_eq!(run(&report, "mahas")["series"]["import_price"][0], 0.4);
    let tank = |name| run(&report, name)["agents"]["tank"]["energy_kwh"].as_f64().unwrap();
    assert!((figure(&report, "mahas", "imported_kwh") - tank("mahas") - 24.0).abs() < 0.11);
    assert!(bill("what_if_battery") < bill("mahas") && bill("mahas") < bill("thermostats").min(bill("night_timers")));
    assert!((bill("what_if_tariff") - 0.2 * figure(&report, "what_if_tariff", "imported_kwh")).abs() < 0.02);
    assert!(tank("mahas") > 5.0 && tank("what_if_limit") == 0.0);
}

#[test]
fn the_same_seed_gives_the_same_report_and_another_does_not() {
    let folder = Folder::with(&[("home.toml", HOUSE)]);
    let runs = |seed| folder.report(&format!("--config home.toml --days 1 --pace coarse --seed {seed}"))["runs"].take();
    let first = runs(1);
    assert!(first == runs(1) && first != runs(2));
}

#[test]
fn faulty_input_is_refused_with_its_cause_before_anything_is_written() {
    let folder = Folder::with(&[
        ("home.toml", HOUSE),
        ("home.json", HOUSE),
        ("typo.toml", &HOUSE.replace("litres = 300", "litres = 0")),
        ("bare.csv", &hourly("time;load", |_| "300".into())),
        ("total.csv", &hourly("time;kWh", |_| "0".into()).replacen("23:00;0\r\n", "23:00;x\r\n", 1)),
        ("load.csv", &hourly("time;power (W)", |_| "300".into())),
    ]);
    let cases = [
        ("--config typo.toml", "litres must be from 5"),
        ("--config home.toml --load bare.csv", "must give the unit"),
        ("--config home.toml --load total.csv", "total.csv: line 25"),
        ("--config home.toml --load load.csv --days 3", "only from 2026-03-02 00:00 to 2026-03-04 00:00"),
        ("--config home.toml --prices missing.csv", "missing.csv"),
        ("--config home.toml --history nowhere", "cannot read the history in nowhere"),
        ("--config home.toml --heat-loss tank=50", "no room named tank"),
        ("--config home.toml --physics tank=heavy-walls", "tank is not a room"),
        ("--config home.toml --fault tnak=silent", "there is no agent tnak"),
        ("--config home.toml --fault grid=silent@15d", "ends before the mains meter fails"),
        ("--config home.toml --what-if-tariff home.toml", "fetches nothing"),
        ("--config home.toml --out home.toml", "ends in .html"),
        ("--config home.json --out home.html", "home.json is an input"),
        ("--config home.toml --out home.html", "home.json is no earlier report"),
        ("--config home.toml --out nowhere/report.html", "cannot write"),
    ];
    for (args, cause) in cases {
        let refusal = folder.refusal(args);
        assert!(refusal.contains(cause), "{args}: {refusal}");
    }
}

#[test]
fn the_report_draws_itself_in_a_browser_and_keeps_a_hostile_name_as_text() {
    let Some(mut chromium) = program("chromium") else { return };
    let folder = Folder::with(&[("<!--<script><h1>x.toml", HOUSE)]);
    folder.report("--config <!--<script><h1>x.toml --days 1 --pace coarse");
    let dir = folder.0.path().display();
    chromium.args(["--headless", "--no-sandbox", "--disable-gpu", "--virtual-time-budget=5000", "--dump-dom"]);
    chromium.args(["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]);
    let page =
        chromium.arg(format!("--user-data-dir={dir}/profile")).arg(format!("file://{dir}/mahas-report.html")).output();
    let page = String::from_utf8(page.unwrap().stdout).unwrap();
    assert!(page.contains("<h1>&lt;!--&lt;script&gt;&lt;h1&gt;x.toml</h1>"));
    assert!(page.matches("<canvas").count() >= 6);
}

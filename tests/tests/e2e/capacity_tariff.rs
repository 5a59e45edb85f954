//! A capacity tariff through the end of a month, on `replay`'s clock.

use std::fmt::Write;

use jiff::{SignedDuration, Timestamp};
use mahas_tests::Daemon;
use serde_json::{Value, json};

const HOUSE: &str = "[grid]\nlimit_w = 20000\nmeter = { dialect = 'generic', topic = 'meter', unit = 'W' }\n\
    [grid.peak]\nscheme = 'norway'\nreached_w = { 2026-01-03 = 4000, 2026-01-09 = 4000, 2026-01-20 = 4000 }\n\
    steps = [{ up_to_w = 2000, price = 130 }, { up_to_w = 5000, price = 210 }, { up_to_w = 10000, price = 350 }]\n\
    [tariff]\nsource = 'schedule'\nper_kwh = 1.0\n";

#[test]
fn the_last_hours_of_a_month_count_for_it_and_the_next_month_starts_afresh() {
    let (daemon, start) = (Daemon::new(HOUSE), "2026-01-31T22:00:00Z".parse::<Timestamp>().unwrap());
    let after = |minutes: i64| start + SignedDuration::from_mins(minutes);
    let mut recording = String::new();
    for step in 0..=370 {
        // It wavers, or the meter would be taken for frozen.
        let watts = [8500, 11_500, 1500, 1500][step as usize / 120] + step % 2 * 10;
        let tst = start + SignedDuration::from_secs(30 * step);
        writeln!(recording, "{}", json!({ "tst": tst, "topic": "meter", "payload": watts.to_string() })).unwrap();
    }
    let file = daemon.dir.path().join("recording");
    std::fs::write(&file, recording).unwrap();
    let mut replay = daemon.command(["replay", "--watch", "mahas/agent/grid/status"]);
    let output = replay.stdin(std::fs::File::open(file).unwrap()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let printed = String::from_utf8(output.stdout).unwrap();
    let lines: Vec<Value> = printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let standing = |minutes: i64| {
        let is_earlier = |line: &&Value| line["tst"].as_str().unwrap().parse::<Timestamp>().unwrap() <= after(minutes);
        let status = lines.iter().rfind(is_earlier).unwrap()["payload"].as_str().unwrap();
        let peak = serde_json::from_str::<Value>(status).unwrap()["supply"]["peak"].take();
        let kw = |key: &str| (peak[key].as_f64().unwrap() / 100.0).round() / 10.0;
        ((kw("billed_w"), peak["charge"].as_f64().unwrap(), peak["next_charge"].as_f64()), kw("target_w"))
    };
    assert_eq!(standing(30).0, (4.0, 210.0, Some(350.0)));
    // The mean of 8.5, 4 and 4 kW is in the next step, whose room may then be used.
    let (bill, target_kw) = standing(90);
    assert!(bill == (5.5, 350.0, None) && target_kw >= 8.5, "{bill:?} {target_kw}");
    // January's last and highest hour closes at midnight, and is no part of February.
    assert_eq!(standing(125).0, (0.0, 130.0, Some(210.0)));
    let ((billed_kw, charge, _), target_kw) = standing(184);
    assert!((0.5..=1.5).contains(&billed_kw) && charge == 130.0 && target_kw <= 5.0, "{:?}", standing(184));
}

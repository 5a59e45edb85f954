//! What the real daemon writes to disk in a day: `cargo bench -p mahas-tests --bench disk [-- MINUTES]`.
//!
//! The demo's house of 12 agents lives at real speed, an hour by default, beside devices that update retained topics.
//! The bytes are Linux's count for the process, in whole pages, without the file system's own journal.

use std::thread::sleep;
use std::time::{Duration, Instant};

use mahas_tests::{Access, Probe, Process, free_port, mahas};
use serde_json::json;

const CHATTY_TOPICS: u32 = 100;
const REPORT_EVERY: Duration = Duration::from_secs(10);
/// The first writes of everything, which a start brings, are over by then.
const WARM_UP: Duration = Duration::from_mins(2);
const DAY: Duration = Duration::from_hours(24);

fn main() {
    let time = Duration::from_mins(std::env::args().find_map(|word| word.parse().ok()).unwrap_or(60));
    // The usual temporary folder may be in memory, where Linux counts nothing.
    let (state, port) = (tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap(), free_port());
    let mut demo = mahas(["demo", "--speed", "1", "--web-port", "0", "--mqtt-port", &port.to_string()]);
    let mut process = Process::spawn(demo.env("TMPDIR", state.path()));
    process.wait_for_log("Open http", 1);
    let devices = Probe::connect(&Access::at(port), &["nothing"]);

    chatter(&devices, WARM_UP);
    let (before, start) = (written(&process), Instant::now());
    chatter(&devices, time);
    let (bytes, took) = (written(&process) - before, start.elapsed());
    assert!(bytes > 0.0, "nothing was counted; the target folder must be on a disk");
    println!("{CHATTY_TOPICS} retained topics change every {} s.\n", REPORT_EVERY.as_secs());
    println!("| Minutes | Written, MB | A day, MB |\n|---|---|---|");
    println!("| {} | {:.2} | {:.0} |", took.as_secs() / 60, bytes / 1e6, bytes / 1e6 * DAY.div_duration_f64(took));
    process.stop();
}

/// Each payload is like a metering plug's, and always new.
fn chatter(devices: &Probe, time: Duration) {
    let start = Instant::now();
    for topic in (0..CHATTY_TOPICS).cycle().take_while(|_| start.elapsed() < time) {
        let reading = json!({
            "power": fastrand::u32(..3000),
            "voltage": 225.0 + 10.0 * fastrand::f64(),
            "current": 13.0 * fastrand::f64(),
            "energy": start.elapsed().as_secs_f64(),
            "linkquality": fastrand::u8(..),
            "last_seen": jiff::Timestamp::now().to_string(),
            "state": "ON",
        });
        devices.retain(&format!("sensors/plug{topic}"), reading.to_string());
        sleep(REPORT_EVERY / CHATTY_TOPICS);
    }
}

fn written(process: &Process) -> f64 {
    let counts = std::fs::read_to_string(format!("/proc/{}/io", process.id())).unwrap();
    counts.lines().find_map(|line| line.strip_prefix("write_bytes: ")).unwrap().parse().unwrap()
}

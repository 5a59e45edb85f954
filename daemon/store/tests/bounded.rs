//! The store stops growing. `MAHAS_STORE_DAYS=1100` lives through three years instead of one.

use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use mahas_protocol::{Bus, Home, Message};
use mahas_store::{Period, Store};
use serde_json::json;

const ROOMS: usize = 4;
/// What docs/storage.md says to allow.
const MOST_BYTES: u64 = 55_000_000;

#[test]
fn a_year_fills_each_table_to_its_limit_and_loses_no_energy() {
    let days: usize = std::env::var("MAHAS_STORE_DAYS").map_or(365, |days| days.parse().unwrap());
    let dir = tempfile::tempdir().unwrap();
    let (store, mut bus) = (Store::open(&dir).unwrap(), Bus::new("2027-01-01T00:00:00Z".parse().unwrap()));
    bus.start([store.recorder(&Home::in_zone(TimeZone::UTC))]);

    for step in 0..days * 24 * 6 {
        let (now, hour) = (bus.now().wall, step / 6);
        bus.inject(Message::new("mahas/emergency/demand/grid", "{}"));
        if step % 6 == 0 {
            let (action, power) = [("heating", 1000), ("waiting", 0)][hour % 2];
            let status = json!({"action": action, "power_w": power, "level": 20.5, "reason": "x".repeat(80)});
            (0..ROOMS).for_each(|room| bus.inject(Message::json(format!("mahas/agent/room{room}/status"), &status)));
            bus.inject(Message::json("mahas/agent/grid/status", &json!({"supply": {"overloads": hour}})));
            let order = json!({"number": hour, "service": "car", "status": "done", "placed": now, "updated": now});
            bus.inject(Message::json(format!("mahas/order/{hour}"), &order));
            store.save("agent/room0", "model", Some(format!("{hour:5000}")));
        }
        bus.run_for(Duration::from_secs(600));
        if step % 500 == 0 {
            store.flush().unwrap();
        }
    }
    store.close();

    let db = rusqlite::Connection::open(dir.path().join("mahas.db")).unwrap();
    for (table, limit) in [("orders", 2000), ("decisions", 20_000), ("agent_quarters", 100_000)] {
        let rows: u32 = db.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0)).unwrap();
        assert!((limit..limit + 1500).contains(&rows), "{table} has {rows} rows");
    }
    let bytes: u64 = dir.path().read_dir().unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum();
    println!("{bytes} bytes after {days} days");
    assert!(bytes < MOST_BYTES);

    let history = store.history();
    let by_month: f64 =
        history.energy(Period::Month, Date::MIN, Date::MAX).unwrap().iter().map(|month| month.drawn_kwh.0).sum();
    let in_all: f64 = history.totals().unwrap().iter().map(|total| total.drawn_kwh.0).sum();
    assert_eq!([by_month.round(), in_all.round()], [(ROOMS * days * 12) as f64; 2]);
    assert!(history.quarters(Timestamp::MIN, Timestamp::MAX).unwrap().len() >= days.min(730) * 96);
}

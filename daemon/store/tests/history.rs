//! The recorder on a virtual clock, read back through the queries.

use std::time::Duration;

use jiff::civil::{Date, date};
use jiff::tz::{self, TimeZone};
use jiff::{SignedDuration, Timestamp};
use mahas_protocol::{Bus, Home, Message, Node, Watts};
use mahas_store::{CostBasis, Grouping, History, Period, Store};
use serde_json::{Value, json};

struct House {
    bus: Bus,
    store: Store,
    dir: tempfile::TempDir,
}

impl House {
    /// An hour ahead of UTC.
    fn at(start: &str) -> Self {
        Self::recorded_by(start, Store::recorder)
    }

    fn recorded_by(start: &str, recorder: impl FnOnce(&Store, &Home) -> Box<dyn Node>) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let (store, mut bus) = (Store::open(&dir).unwrap(), Bus::new(start.parse().unwrap()));
        bus.start([recorder(&store, &Home::in_zone(TimeZone::fixed(tz::offset(1))))]);
        Self { bus, store, dir }
    }

    fn send(&mut self, topic: &str, payload: Value) {
        self.bus.inject(Message::json(format!("mahas/{topic}"), &payload));
    }

    fn draws(&mut self, agent: &str, watts: i32) {
        self.send(&format!("agent/{agent}/status"), json!({"power_w": watts}));
    }

    fn tariff(&mut self, import: f64, export: f64) {
        let point =
            json!({"start": "2020-01-01T00:00:00Z", "end": "2040-01-01T00:00:00Z", "import": import, "export": export});
        self.send("forecast/tariff", json!({"points": [point]}));
    }

    fn run(&mut self, minutes: u64) {
        for _ in 0..minutes {
            self.bus.run_for(Duration::from_secs(60));
            self.send("emergency/demand/grid", json!({}));
        }
    }

    fn history(&self) -> History {
        self.store.flush().unwrap();
        self.store.history()
    }

    /// Drawn, supplied and cost, to three decimals.
    fn total(&self, agent: &str) -> [f64; 3] {
        let total = self.history().totals().unwrap().into_iter().find(|total| total.agent.as_str() == agent).unwrap();
        [total.drawn_kwh.0, total.supplied_kwh.0, total.cost.0].map(rounded)
    }
}

fn rounded(value: f64) -> f64 {
    (value * 1000.0).round() / 1000.0
}

#[test]
fn energy_is_filed_by_the_homes_days_and_months() {
    let mut house = House::at("2027-01-31T22:00:00Z");
    house.tariff(0.3, 0.1);
    house.draws("living", 2000);
    house.run(25 * 60 + 30);
    let filed = |period| -> Vec<_> {
        let rows = house.history().energy(period, Date::MIN, Date::MAX).unwrap();
        rows.iter().map(|row| (row.start, rounded(row.drawn_kwh.0), rounded(row.cost.0))).collect()
    };
    let days = [(date(2027, 1, 31), 2.0, 0.6), (date(2027, 2, 1), 48.0, 14.4), (date(2027, 2, 2), 1.0, 0.3)];
    assert_eq!(filed(Period::Day), days);
    assert_eq!(filed(Period::Month), [(date(2027, 1, 1), 2.0, 0.6), (date(2027, 2, 1), 49.0, 14.7)]);
}

#[test]
fn savings_are_filed_by_the_homes_days_weeks_and_months_and_outlast_a_restart() {
    // A Sunday, an hour before the home's midnight.
    let mut house = House::at("2027-02-28T22:00:00Z");
    house.tariff(0.3, 0.1);
    house.draws("living", 1000);
    house.draws("grid", 1500);
    for money in [0.5, -0.2].into_iter().chain([0.0; 23]).chain([-0.1]) {
        let saving = json!({"money": money, "margin": 0.01, "kwh": 0, "outside_band_k_h": 0});
        let agents =
            json!({"living": {"measured": false, "saving": saving}, "grid": {"measured": true, "saving": saving}});
        house
            .send("savings", json!({"start": house.bus.now().wall, "hours": 1, "watch_only": false, "agents": agents}));
        house.run(60);
    }
    house.store.close();
    let history = Store::open(&house.dir).unwrap().history();
    let all = |grouping| history.savings(grouping, Date::MIN, Date::MAX).unwrap();
    let saved = |grouping| -> Vec<_> {
        all(grouping).iter().map(|one| (one.start, one.hours, rounded(one.house.saving.unwrap().money.0))).collect()
    };
    let (sunday, monday) = (date(2027, 2, 28), date(2027, 3, 1));
    assert_eq!(saved(Grouping::Day), [(sunday, 1.0, 0.5), (monday, 24.0, -0.2), (date(2027, 3, 2), 1.0, -0.1)]);
    assert_eq!(saved(Grouping::Week), [(date(2027, 2, 22), 1.0, 0.5), (monday, 25.0, -0.3)]);
    assert_eq!(saved(Grouping::Month), [(date(2027, 2, 1), 1.0, 0.5), (monday, 25.0, -0.3)]);
    assert_eq!(Grouping::Week.start_of(sunday), date(2027, 2, 22));

    let day = all(Grouping::Day).remove(1);
    let rest = day.everything_else.unwrap();
    assert_eq!((rounded(rest.drawn_kwh.0), rounded(rest.cost.unwrap().0), rest.saving), (12.0, 3.6, None));
    assert!(!day.house.estimated && day.agents.values().all(|used| used.estimated) && rest.estimated);
}

#[test]
fn what_is_not_known_of_a_day_is_not_zero() {
    let mut house = House::at("2027-02-01T10:00:00Z");
    house.draws("grid", 1000);
    let agents = json!({"grid": {"measured": false}});
    house.send("savings", json!({"start": house.bus.now().wall, "hours": 1, "watch_only": false, "agents": agents}));
    house.run(60);
    let [day] = &house.history().savings(Grouping::Day, Date::MIN, Date::MAX).unwrap()[..] else { panic!() };
    assert_eq!((day.house.cost, day.house.saving, day.everything_else), (None, None, None));
}

#[test]
fn a_cost_says_whether_its_prices_were_known_estimated_or_missing() {
    let mut house = House::at("2027-01-31T23:00:00Z");
    house.draws("grid", 1000);
    house.draws("living", 500);
    let (missing, guessed, known, free) = (None, Some((0.5, true)), Some((0.25, false)), Some((0.0, false)));
    // Each day's first minutes, and the rest of it.
    let days = [
        (missing, 60, missing, 0.0, CostBasis::Unknown),
        (missing, 720, known, 3.0, CostBasis::Partial),
        (guessed, 60, guessed, 12.0, CostBasis::Estimated),
        (guessed, 60, known, 6.25, CostBasis::Estimated),
        (guessed, 20, known, 6.083, CostBasis::Known),
        (missing, 20, known, 5.917, CostBasis::Known),
        (free, 60, free, 0.0, CostBasis::Known),
    ];
    for (first, minutes, rest, ..) in days {
        for (price, minutes) in [(first, minutes), (rest, 24 * 60 - minutes)] {
            let points = Vec::from_iter(price.map(|(import, estimated)| {
                json!({"start": "2020-01-01T00:00Z", "end": "2040-01-01T00:00Z", "import": import, "estimated": estimated})
            }));
            house.send("forecast/tariff", json!({"points": points}));
            house.run(minutes);
        }
    }
    let history = house.history();
    let energy = history.energy(Period::Day, Date::MIN, Date::MAX).unwrap();
    let savings = history.savings(Grouping::Day, Date::MIN, Date::MAX).unwrap();
    for (index, (.., cost, basis)) in days.into_iter().enumerate() {
        let (grid, living, day) = (&energy[2 * index], &energy[2 * index + 1], &savings[index]);
        assert_eq!((rounded(grid.cost.0), grid.cost_basis, living.cost_basis), (cost, basis, basis), "{}", grid.start);
        for used in day.agents.values().chain([&day.house, &day.everything_else.unwrap()]) {
            assert_eq!((used.cost.is_some(), used.cost_basis), (basis != CostBasis::Unknown, basis), "{}", day.start);
        }
    }
    assert_eq!(history.energy(Period::Month, Date::MIN, Date::MAX).unwrap()[0].cost_basis, CostBasis::Partial);
}

#[test]
fn an_estimate_is_not_kept_as_a_quarters_price_and_a_seam_is_no_estimate() {
    let mut house = House::at("2027-01-10T10:00:00Z");
    let point = |start: &str, end: &str, price: f64, estimated: bool| {
        let [start, end] = [start, end].map(|time| format!("2027-01-10T{time}Z"));
        json!({"start": start, "end": end, "import": price, "export": price / 2.0, "estimated": estimated})
    };
    let points = [point("10:00", "10:14:59", 0.25, false), point("10:14:59", "10:30", 0.5, true)];
    house.send("forecast/tariff", json!({"points": points}));
    house.draws("grid", 1000);
    house.run(15);
    assert_eq!(house.history().energy(Period::Day, Date::MIN, Date::MAX).unwrap()[0].cost_basis, CostBasis::Known);
    house.run(15);
    let quarters = house.history().quarters(Timestamp::MIN, Timestamp::MAX).unwrap();
    let prices: Vec<_> = quarters.iter().map(|one| [one.import, one.export].map(|price| Some(price?.0))).collect();
    assert_eq!(prices, [[Some(0.25), Some(0.125)], [None, None]]);
}

#[test]
fn agents_costs_add_up_to_the_bill() {
    let mut house = House::at("2027-06-01T10:00:00Z");
    house.tariff(0.3, 0.1);
    house.draws("car", 4000);
    for (solar, grid) in [(-1000, 3000), (-6000, -2000)] {
        house.draws("roof", solar);
        house.draws("grid", grid);
        house.run(60);
    }
    assert_eq!(house.total("grid"), [3.0, 2.0, 0.7]);
    assert_eq!(house.total("car"), [8.0, 0.0, 1.4]);
    assert_eq!(house.total("roof"), [0.0, 7.0, -0.7]);
}

#[test]
fn clock_jumps_neither_make_nor_lose_energy() {
    let mut house = House::at("2027-01-10T10:02:00Z");
    house.draws("living", 1000);
    for hours in [5, -9, 24 * 365 * 30, -24 * 365 * 80] {
        house.run(30);
        house.bus.jump_wall_clock(SignedDuration::from_hours(hours));
    }
    house.bus.stop(house.bus.find("recorder").unwrap());
    assert_eq!(house.total("living")[0], 2.0);
}

#[test]
fn nothing_is_counted_for_an_absent_agent_or_a_long_silence() {
    let mut house = House::at("2027-01-10T10:00:00Z");
    house.draws("living", 1200);
    house.draws("guest", 1200);
    house.run(30);
    house.send("agent/guest/presence", json!({"online": false}));
    house.bus.inject(Message::json("mahas/agent/guest/status", &json!({"power_w": 1200})).retained());
    house.run(30);
    house.bus.run_for(Duration::from_secs(10 * 3600));
    assert_eq!(house.total("guest")[0], 0.6);
    assert!((1.2..=1.4).contains(&house.total("living")[0]));
}

#[test]
fn a_level_is_compared_with_the_plan_of_three_hours_before() {
    let mut house = House::at("2027-01-10T10:00:00Z");
    let start = house.bus.now().wall;
    house.send("agent/living/status", json!({"level": 19.5}));
    for hour in 0..5 {
        let now = house.bus.now().wall;
        let after = |hours| now + SignedDuration::from_hours(hours);
        let slots: Vec<_> =
            (0..8).map(|n| json!({"start": after(n), "end": after(n + 1), "import": 0.2, "export": 0})).collect();
        let level: Vec<_> = (1..=8).map(|n| 100 * hour + n).collect();
        let agents = json!({"living": {"level": level}});
        house.send(
            "plan",
            json!({"negotiation": 1, "made": now, "slots": slots, "limit_w": [], "base_w": [], "grid_w": [],
                "cost": 0, "agents": agents}),
        );
        house.run(60);
    }
    let levels = house.history().levels(&"living".parse().unwrap(), start, Timestamp::MAX).unwrap();
    assert_eq!((levels[11].at, levels[11].measured), (start + SignedDuration::from_hours(3), 19.5));
    let predicted: Vec<_> = levels[10..17].iter().map(|level| level.predicted).collect();
    assert_eq!(predicted, [None, Some(3.0), Some(3.25), Some(3.5), Some(3.75), Some(103.0), Some(103.25)]);
}

#[test]
fn only_decisions_that_changed_something_are_kept() {
    let mut house = House::at("2027-01-10T10:00:00Z");
    for _ in 0..3 {
        house.send("agent/living/status", json!({"action": "heating", "power_w": 2000, "reason": "it is cold"}));
        let accept = json!({"type": "accept", "negotiation": 1, "power_w": 2000, "satisfaction": 90, "valid_s": 45});
        house.send("emergency/decision/living", accept);
    }
    for _ in 0..3 {
        house.send("emergency/decision/living", json!({"type": "refuse", "negotiation": 2, "reason": "overload"}));
    }
    house.send("agent/living/status", json!({"action": "waiting", "power_w": 2000, "reason": "shed"}));
    let decisions = house.history().decisions(Some(&"living".parse().unwrap()), 10).unwrap();
    let told: Vec<_> = decisions.iter().map(|one| (&*one.action, one.power_w.get(), &*one.reason)).collect();
    assert_eq!(told, [("waiting", 0, "shed"), ("refused", 0, "overload"), ("heating", 2000, "it is cold")]);
}

#[test]
fn overloads_are_counted_across_restarts_of_the_resource_agent() {
    let mut house = House::at("2027-01-10T10:00:00Z");
    let status = |count| json!({"supply": {"limit_w": 6000, "overloads": count}});
    house.bus.inject(Message::json("mahas/agent/grid/status", &status(7)).retained());
    for count in [7, 8, 8, 10, 0, 1] {
        house.send("agent/grid/status", status(count));
    }
    let overloads = house.history().overloads(Timestamp::MIN, Timestamp::MAX).unwrap();
    assert_eq!(overloads.iter().map(|overload| overload.count).collect::<Vec<_>>(), [1, 2, 1]);
}

#[test]
fn an_overload_that_nothing_could_relieve_is_kept_once() {
    let mut house = House::at("2027-01-10T10:00:00Z");
    let now = house.bus.now().wall;
    for until in [None, Some(now), Some(now)] {
        let last = json!({"at": now, "until": until, "limit_w": 6000, "power_w": 7000});
        house.send("agent/grid/status", json!({"supply": {"limit_w": 6000, "last_overload": last}}));
    }
    let overloads = house.history().overloads(Timestamp::MIN, Timestamp::MAX).unwrap();
    assert_eq!(overloads.iter().map(|overload| overload.count).collect::<Vec<_>>(), [0]);
}

#[test]
fn an_order_is_kept_as_it_last_was() {
    let mut house = House::at("2027-01-10T10:00:00Z");
    let now = house.bus.now().wall;
    for status in ["awarded", "done"] {
        let order = json!({"number": 4, "service": "car", "status": status, "placed": now, "updated": now,
            "agent": "left", "bids": [{"agent": "left", "cost": 1.5}, {"agent": "right", "cost": 2}]});
        house.send("order/4", order);
    }
    house.bus.inject(Message::new("mahas/order/4", "").retained());
    let [order] = &house.history().orders(10).unwrap()[..] else { panic!("not one order") };
    assert_eq!((order.status.is_open(), order.bids.len()), (false, 2));
}

#[test]
fn base_load_prices_and_weather_can_be_read_without_a_daemon() {
    let mut house = House::at("2027-01-10T10:00:00Z");
    house.tariff(0.25, 0.125);
    let point = json!({"start": "2027-01-10T10:00:00Z", "end": "2027-01-10T11:00:00Z", "temperature_c": -2});
    house.send("forecast/weather", json!({"points": [point]}));
    for base in [json!(300), json!(900), Value::Null] {
        house.send("agent/grid/status", json!({"supply": {"base_w": base}}));
        house.run(5);
    }
    house.store.close();
    let [quarter] = History::at(&house.dir).quarters(Timestamp::MIN, Timestamp::MAX).unwrap()[..] else { panic!() };
    assert_eq!(quarter.base_w, Some(Watts::new(600)));
    assert_eq!((quarter.import.unwrap().0, quarter.export.unwrap().0), (0.25, 0.125));
    assert_eq!((quarter.temperature_c.unwrap().0, quarter.wind_m_s), (-2.0, None));
}

#[test]
fn of_a_watched_house_only_what_was_measured_is_history() {
    let (start, [plug, blind]) = ("2027-01-10T12:00:00Z", ["plug", "blind"].map(|id| id.parse().unwrap()));
    let commanding = [&plug, &blind].map(mahas_protocol::AgentId::clone).into();
    let mut house = House::recorded_by(start, |store, home| store.watching_recorder(home, commanding));
    let supply = json!({"limit_w": 3000, "base_w": 100, "overloads": 3});
    let mut trusted = supply.clone();
    trusted["balance"] = json!({"import_w": 4100, "storage_w": 0, "storage_rating_w": 0});
    house.send("agent/grid/status", json!({"power_w": 4100, "supply": trusted}));
    house.send("device/grid/state", json!({"power_w": 900}));
    house.send("device/plug/state", json!({"power_w": 500, "sensor_seen": {"at": start, "serial": 1}}));
    for id in ["plug", "blind"] {
        let status = json!({"power_w": 2000, "level": 19, "action": "heating", "reason": "it is cold"});
        house.send(&format!("agent/{id}/status"), status);
    }
    house.draws("outsider", 300);
    house.run(60);
    // The meter is no longer trusted, and the plug has gone.
    house.send("agent/grid/status", json!({"power_w": 4100, "supply": supply}));
    house.send("device/plug/state", json!({"power_w": 500, "online": false}));
    house.run(60);

    assert_eq!(["grid", "plug", "outsider"].map(|id| house.total(id)[0]), [0.9, 0.5, 0.6]);
    let (history, from, to) = (house.history(), Timestamp::UNIX_EPOCH, house.bus.now().wall);
    assert_eq!(history.totals().unwrap().len(), 3);
    assert_eq!([&plug, &blind].map(|id| history.levels(id, from, to).unwrap().len()), [8, 0]);
    assert_eq!(history.decisions(Some(&plug), 1).unwrap()[0].reason, "watching only: it is cold");
    assert_eq!(history.overloads(from, to).unwrap(), []);
    assert_eq!(history.quarters(from, to).unwrap().iter().map(|one| one.base_w).collect::<Vec<_>>(), [None; 8]);
}

#[test]
fn what_is_pretended_while_watching_lasts_until_steering_and_never_replaces_what_was_learned() {
    let dir = tempfile::tempdir().unwrap();
    let watching = |store: &Store| store.for_watching(|_, key| key == "wish");
    let recalled = |store: &Store| ["wish", "model", "habit"].map(|key| store.memory("agent/a").get(key).unwrap_or(0));
    let store = Store::open(&dir).unwrap();
    ["wish", "model", "habit"].into_iter().for_each(|key| store.save("agent/a", key, Some("1".into())));
    ["wish", "model"].into_iter().for_each(|key| watching(&store).save("agent/a", key, Some("2".into())));
    store.close();

    let store = Store::open(&dir).unwrap();
    assert_eq!([recalled(&watching(&store)), recalled(&store)], [[2, 2, 1], [2, 1, 1]]);
    store.forget_watching();
    assert_eq!([recalled(&watching(&store)), recalled(&store)], [[2, 1, 1]; 2]);
}

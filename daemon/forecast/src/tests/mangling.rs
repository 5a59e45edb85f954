//! Seeded property tests: whatever comes in, what goes out is a valid forecast or a refusal.

use fastrand::Rng;
use mahas_tests::http::{Response, Server};

use super::replies::*;
use super::*;
use crate::series::{gaps, known_price, merge};

const NOON: &str = "2026-01-05T12:00:00Z";
const ODD: [&str; 16] = [
    "0",
    "-1",
    "1e308",
    "99999999999999999999",
    "253402207200",
    "9999",
    "0000",
    "null",
    "\"",
    ",",
    ";",
    "\n",
    "é",
    "24:00",
    "<",
    "",
];

/// Swaps a few words or numbers for odd ones or for others of the text.
fn mangle(rng: &mut Rng, text: &str) -> String {
    let mut pieces: Vec<&[u8]> =
        text.as_bytes().chunk_by(|a, b| a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric()).collect();
    for _ in 0..rng.usize(1..3) {
        let numbers: Vec<_> =
            (0..pieces.len()).filter(|&index| pieces[index].first().is_some_and(u8::is_ascii_digit)).collect();
        let place = rng.choice(&numbers).copied().filter(|_| rng.u8(..4) > 0).unwrap_or(rng.usize(..pieces.len()));
        pieces[place] =
            if rng.bool() { ODD[rng.usize(..ODD.len())].as_bytes() } else { pieces[*rng.choice(&numbers).unwrap()] };
    }
    String::from_utf8_lossy(&pieces.concat()).into_owned()
}

/// Whether it was accepted.
fn assert_sound(fetched: &Fetched, input: &str) -> bool {
    let tariff = fetched.tariff.iter().map(|forecast| (forecast.validate(), forecast.points.len()));
    let weather = fetched.weather.iter().map(|forecast| (forecast.validate(), forecast.points.len()));
    let solar = fetched.solar.iter().map(|forecast| (forecast.validate(), forecast.points.len()));
    for (validity, count) in tariff.chain(weather).chain(solar) {
        assert!(validity.is_ok() && (count > 0 || !fetched.problems.is_empty()), "{validity:?}: {input}");
    }
    fetched.problems.is_empty()
}

#[test]
fn a_mangled_reply_gives_valid_points_or_a_problem() {
    let mut granted_tempo = tempo();
    granted_tempo["access_token"] = json!("granted");
    let day = ["2026-01-04T23:00Z", "2026-01-05T23:00Z"];
    let rates = [octopus_row(NOON, None, 21.0, None), octopus_row("2026-01-05T11:30:00Z", Some(NOON), 20.0, None)];
    let steps = [("2026-01-05T06:00Z", 1.0, 50.0), ("2026-01-05T07:00Z", 2.0, 20.0), ("2026-01-05T13:00Z", 3.0, 0.0)];
    let plane = "planes = [{ peak_w = 3000, tilt = 35, azimuth = 0 }]";
    let samples = [
        ("tariff", "energy-charts", "zone = 'NL'", energy_charts(NOON, "2026-01-05T13:00Z", 50.0).to_string()),
        ("tariff", "awattar", "zone = 'AT'", awattar(NOON, &[1.0, 2.0]).to_string()),
        ("tariff", "entsoe", "zone = 'NL'", entsoe(&[entsoe_series(1, day, 15, &[(1, 10.0), (4, 20.0)])])),
        (
            "tariff",
            "octopus",
            "product = 'A'\nregion = 'C'\nexchange_rate = 1.2",
            json!({ "results": rates }).to_string(),
        ),
        ("tariff", "tibber", "", tibber(&[tibber_home("a", 0.3, "EUR")]).to_string()),
        ("tariff", "tempo", TEMPO_PRICES, granted_tempo.to_string()),
        ("weather", "open-meteo", "", open_meteo().to_string()),
        ("weather", "met-norway", "", met_norway(&steps).to_string()),
        ("solar", "forecast-solar", plane, forecast_solar(900.0).to_string()),
    ];
    let (mut rng, server) = (Rng::with_seed(1), Server::always(Response::ok("")));
    for (table, source, more, sample) in samples {
        let text = server.table(table, source, &format!("token = 'x'\n{more}"));
        let accepted = (0..100).filter(|_| {
            let reply = mangle(&mut rng, &sample);
            server.answer(Response::ok(&reply));
            assert_sound(&fetch(&text, &home(), NOON), &reply)
        });
        assert!((1..100).contains(&accepted.count()), "{source}");
    }
}

#[test]
fn a_mangled_file_gives_valid_points_or_a_problem() {
    let samples = [
        (
            "tariff",
            "start,end,import,export\n2026-01-05T10:00:00Z,2026-01-05T11:00:00Z,0.25,0.1\n2026-01-05 12:00,13:00,0.3,0.1\n",
        ),
        (
            "tariff",
            "Title\ndate;time;price EUR/MWh\n26/10/2025;02:00;1.250,5\n26/10/2025;02:00;90\n26/10/2025;03:00;80\n",
        ),
        ("weather", "time,temp,ghi,wind\n1768471200,1.5,100,3\n1768474800,2,150,4\n"),
    ];
    let mut rng = Rng::with_seed(2);
    for (table, sample) in samples {
        let accepted = (0..600).filter(|_| {
            let text = mangle(&mut rng, sample);
            assert_sound(&super::files::read(table, &text), &text)
        });
        assert!((1..600).contains(&accepted.count()), "{sample}");
    }
}

#[test]
fn after_any_messages_the_tariff_is_valid_and_has_no_gap() {
    let text = "tariff = { source = 'mqtt', grid_fees = [{ from = '17:10', to = '20:00', per_kwh = 0.1 }] }";
    let (mut rng, mut rig) = (Rng::with_seed(3), Rig::start(NOON, text, Network::Offline));
    rig.set("tariff", hourly(NOON, [0.2]));
    for _ in 0..150 {
        let sample = json!({"points": hourly(&shift(rig.now(), rng.i64(-30..30)).to_string(), [0.1, -0.2, 0.3])});
        let payload = mangle(&mut rng, &sample.to_string());
        rig.bus.inject(Message::new("mahas/forecast/tariff/set", payload.clone()));
        rig.bus.run_for(Duration::from_secs(rng.u64(..7200)));
        assert!(rig.errors().len() <= 1, "{payload}");
        assert_eq!(gaps(&rig.tariff().points, rig.now(), shift(rig.now(), 40)), [], "{payload}");
    }
}

#[test]
fn thousands_of_tiny_points_still_give_a_whole_tariff() {
    let mut rig = Rig::start(NOON, "tariff.source = 'mqtt'", Network::Offline);
    let second = |count: i64| Timestamp::from_second(at(NOON).as_second() + count).unwrap();
    for round in 0..3 {
        let starts = (0..5000).map(|index| round * 10_000 + 2 * index);
        let point = |start: i64| json!({"start": second(start), "end": second(start + 1), "import": 0.2, "estimated": start % 4 == 2});
        rig.set("tariff", starts.map(point).collect::<Vec<_>>());
        assert_eq!(gaps(&rig.tariff().points, rig.now(), shift(rig.now(), 40)), []);
    }
}

#[test]
fn a_merge_shows_the_newest_known_value_at_every_moment() {
    let mut rng = Rng::with_seed(4);
    let mut series = |price: f64| {
        let (mut points, mut hour) = (Vec::new(), 0);
        while hour < 24 {
            let (start, length) = (hour + rng.i64(0..2), rng.i64(1..5));
            hour = start + length;
            points.push(TariffPoint {
                estimated: rng.bool(),
                ..known_price(shift(at(NOON), start), shift(at(NOON), hour), price)
            });
        }
        Forecast { points, credits: Vec::new() }
    };
    for _ in 0..200 {
        let (old, new) = (series(1.0), series(2.0));
        let merged = Forecast { points: merge(&old.points, &new.points), credits: Vec::new() };
        merged.validate().unwrap();
        for time in (0..30).map(|hour| shift(at(NOON), hour)) {
            let best = [new.at(time), old.at(time)].into_iter().flatten().min_by_key(|point| point.estimated);
            let value = |point: &TariffPoint| (point.import, point.estimated);
            assert_eq!(merged.at(time).map(value), best.map(value));
        }
    }
}

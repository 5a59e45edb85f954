use mahas_forecast::Network;

use super::*;

const HOUSE: &str = r#"[home]
timezone = "Europe/Amsterdam"
state_dir = "state"

[grid]
limit_w = 6000
meter = { dialect = "generic", topic = "meter/power", unit = "W" }

[agents.living]
kind = "room"
power_w = 2000
comfort = [18, 20, 22, 24]
schedule = [
    { from = "23:00", to = "06:30", comfort = [14, 16, 22, 24] },
]
worth = 1.0
switch = { dialect = "tasmota", topic = "living" }
sensor = { dialect = "zigbee2mqtt", topic = "zigbee2mqtt/living" }

[agents.study]
kind = "room"
power_w = 1000
comfort = [17, 20, 22, 24]
switch = { dialect = "tasmota", topic = "study" }
sensor = { dialect = "generic", topic = "study/temperature", unit = "C" }
"#;
/// The line of whatever is appended to the house.
const NEXT: usize = 26;

fn parse(text: &str) -> Result<Config, ConfigError> {
    Config::parse(text, Path::new("/etc/mahas"))
}

fn complaint(text: &str) -> String {
    let checked = parse(text).and_then(|config| config.check_files());
    checked.err().unwrap_or_else(|| panic!("accepted:\n{text}")).to_string()
}

fn names(config: &Config, lineup: Lineup) -> Vec<String> {
    config.blueprints(Network::Offline, lineup).into_iter().map(|blueprint| blueprint.name).collect()
}

#[track_caller]
fn assert_names(complaint: &str, line: usize, words: &str) {
    assert!(complaint.contains(&format!(", line {line}: ")) && complaint.contains(words), "{complaint}");
}

#[test]
fn only_the_time_zone_and_the_limit_are_required() {
    let config = parse("home.timezone = 'UTC'\ngrid.limit_w = 3000").unwrap();
    let expected = ["agent/grid", "agent/planner", "agent/dispatcher", "accountant", "agent/forecast"];
    assert_eq!(names(&config, Lineup::All), expected);
    assert!(complaint("").ends_with("home: the key `timezone` is missing"));
    assert!(complaint("home.timezone = 'UTC'").ends_with("grid: the key `limit_w` is missing"));
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let as_saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(parse(&as_saved(HOUSE)).unwrap().house, parse(HOUSE).unwrap().house);
    let wrong = HOUSE.replace("worth", "wort");
    assert_eq!(complaint(&as_saved(&wrong)), complaint(&wrong));
}

#[test]
fn paths_start_from_the_files_folder() {
    let config = parse(&format!("{HOUSE}[mqtt.users.a]\nrole = 'owner'\npassword_file = 'a.txt'")).unwrap();
    assert_eq!(config.state_dir().unwrap(), Path::new("/etc/mahas/state"));
    assert_eq!(config.mqtt.users["a"].password_file.as_deref(), Some(Path::new("/etc/mahas/a.txt")));
}

#[test]
fn the_packaged_file_leads_to_the_services_state_unless_it_names_another() {
    let unnamed = HOUSE.replace("state_dir", "# state_dir");
    assert_eq!(parse(&unnamed).unwrap().daemons_state_dir().unwrap(), Path::new("/var/lib/mahas"));
    assert_eq!(parse(HOUSE).unwrap().daemons_state_dir().unwrap(), Path::new("/etc/mahas/state"));
    let own = Config::parse(&unnamed, Path::new("/srv/house")).unwrap();
    assert_eq!(own.daemons_state_dir(), own.state_dir());
}

#[test]
fn a_misspelling_names_its_line_and_the_nearest_valid_word() {
    for (right, wrong, line) in [
        ("home", "hom", 1),
        ("timezone", "time_zone", 2),
        ("Europe/Amsterdam", "Europe/Amsterdm", 2),
        ("limit_w", "limit", 6),
        ("meter", "metre", 7),
        ("agents", "agent", 9),
        ("kind", "Kind", 10),
        ("room", "rooom", 10),
        ("power_w", "power", 11),
        ("from", "form", 14),
        ("worth", "wroth", 16),
        ("switch", "swich", 17),
        ("tasmota", "tasmote", 17),
        ("dialect", "dialekt", 7),
    ] {
        assert_names(&complaint(&HOUSE.replacen(right, wrong, 1)), line, &format!("did you mean `{right}`?"));
    }
}

#[test]
fn a_value_gets_a_hint_only_if_one_is_close() {
    let in_zone = |zone: &str| complaint(&HOUSE.replace("Europe/Amsterdam", zone));
    for close in ["Europe/Amsterdm", "amsterdam"] {
        assert!(in_zone(close).ends_with("did you mean `Europe/Amsterdam`?"), "{close}");
    }
    assert!(!in_zone("Europe/Utrecht").contains("did you mean"));
    let kind = complaint(&HOUSE.replace("\"room\"", "\"sauna\""));
    assert!(kind.contains("the valid kinds are") && !kind.contains("did you mean"), "{kind}");
}

#[test]
fn a_key_that_resembles_none_gets_the_list_of_all_three_owners() {
    let complaint = complaint(&format!("{HOUSE}zzz = 1"));
    assert_names(&complaint, NEXT, "agents.study.zzz: unknown key; the valid keys are");
    assert!(["power_w", "worth", "switch", "kind"].iter().all(|key| complaint.contains(key)), "{complaint}");
}

#[test]
fn a_bad_value_names_its_line_and_cause() {
    for (right, wrong, line, cause) in [
        ("6000", "\"6 kW\"", 6, "grid.limit_w: expected a number, not text"),
        ("6000", "6000 W", 6, ""),
        ("6000", "-1", 6, "grid.limit_w"),
        ("6000", "9.2", 6, "limit_w is in watts, not kW or A"),
        ("6000", "6000\nphase_limit_w = 25", 7, "phase_limit_w is in watts"),
        ("6000", "6000\nschedule = [{ from = '17:00', to = '19:00', limit_w = 4 }]", 7, "limit_w is in watts"),
        ("power_w = 2000", "power_w = 2", 11, "power_w is in watts"),
        ("1.0", "nan", 16, "must be a finite number"),
        ("[18, 20, 22, 24]", "[24, 22, 20, 18]", 12, "agents.living.comfort"),
        ("\"06:30\"", "\"26:30\"", 14, "agents.living.schedule.0.to"),
        ("power_w = 2000\n", "\n", 9, "agents.living: the key `power_w` is missing"),
        ("topic = \"living\"", "topic = \"living/#\"", 17, "agents.living.switch.topic"),
        ("agents.study", "agents.living", 20, "duplicate"),
        ("agents.study", "agents.grid", 20, "reserved"),
        ("agents.study", "agents.'my study'", 20, "letters, digits"),
        ("topic = \"study\"", "topic = \"living\"", 24, "living commands the same device"),
        ("topic = \"study\"", "topic = \"living\", channel = 1", 24, "living commands the same device"),
        ("state_dir = \"state\"", "latitude = 52", 1, "`longitude` is missing"),
    ] {
        assert_names(&complaint(&HOUSE.replacen(right, wrong, 1)), line, cause);
    }
}

#[test]
fn faults_that_other_parts_find_name_their_line_too() {
    for (added, line, cause) in [
        ("[negotiation]\nstep = 0", 1, "negotiation.step"),
        ("[tariff]\nsource = 'energy-chart'", 1, "energy-charts"),
        ("[web]\nlisten = '0.0.0.0:8410'", 0, "needs a password"),
        ("[mqtt]\nlisten = '0.0.0.0:1883'", 1, "anyone on the network"),
        ("[mqtt]\nurl = 'mqtt://a'\nlisten = '127.0.0.1:1'", 2, "one or the other"),
        ("[mqtt]\nurl = 'tcp://a'", 1, "expected mqtt://"),
        ("[mqtt]\nurl = 'mqtts://a'\nca_file = 'absent.pem'", 2, "/etc/mahas/absent.pem"),
        ("[mqtt.users.a]\nrole = 'owner'\npassword_file = 'absent'", 2, "password_file: No such file"),
        ("[mqtt.users.a]\nrole = 'onwer'\npassword = 'x'", 1, "did you mean `owner`?"),
        ("[mqtt.limits]\nmax_conections = 5", 1, "did you mean `max_connections`?"),
    ] {
        assert_names(&complaint(&format!("{HOUSE}{added}")), NEXT + line, cause);
    }
}

#[test]
fn a_slip_in_the_grid_table_names_its_line() {
    for (added, cause) in [
        ("circuits.hall = { limit_a = 16, agents = ['living', 'studdy'] }", "there is no agent \"studdy\""),
        ("circuits.hall = { limit_a = 16, agents = ['living', 'living'] }", "listed twice"),
        ("circuits.hall = { limit_a = 3680, agents = ['living'] }", "limit_a is in amperes"),
        ("circuits.hall = { limit_w = 3680000, agents = ['living'] }", "no home takes more"),
        ("phase_limit_a = 5750", "phase_limit_a is in amperes"),
        ("export_limit_w = 3.7", "export_limit_w is in watts"),
        ("cautious_base_w = 2", "cautious_base_w is in watts"),
        ("peak = { scheme = 'flanders', price_per_kw = 4.4, minimum_w = -2500 }", "minimum_w is in watts"),
        ("peak = { scheme = 'flanders', price_per_kw = 4.4, minimum_w = 2.5 }", "minimum_w is in watts"),
        ("peak = { scheme = 'flanders', price_per_kw = 4, days = 3 }", "the flanders scheme has no days"),
        ("peak = { scheme = 'sweden', price_per_kw = 8, days = 0 }", "days must be from 1"),
        ("peak = { scheme = 'sweden', price_per_kw = 8, shares = [{ share = 50 }] }", "share must be from 0 to 1"),
        ("peak = { scheme = 'sweden', price_per_kw = 8, reached_w = { 2026-01-05 = 7.2 } }", "reached_w is in watts"),
        ("peak = { scheme = 'flanders', price_per_kw = 440 }", "not in cents"),
        ("peak = { scheme = 'norway', steps = [{ up_to_w = 2, price = 13 }] }", "up_to_w is in watts"),
        ("peak = { scheme = 'norway', steps = [{ up_to_w = 2000, price = -13 }] }", "not negative"),
    ] {
        assert_names(&complaint(&HOUSE.replace("6000", &format!("6000\n{added}"))), 7, cause);
    }
    let outsider = "6000\noutside_agents = ['sauna']\ncircuits.hall = { limit_a = 16, agents = ['living', 'sauna'] }";
    assert!(parse(&HOUSE.replace("6000", outsider)).is_ok());
}

#[test]
fn a_limit_above_500_kw_needs_equipment_to_match() {
    let huge = HOUSE.replace("6000", "600000");
    assert_names(&complaint(&huge), 6, "no home takes more than 500000 W");
    assert!(parse(&huge.replace("power_w = 2000", "power_w = 400000")).is_ok());
}

#[test]
fn the_mains_meter_cannot_be_an_agents_plug_or_meter() {
    let with = |meter: &str| HOUSE.replace(r#"{ dialect = "generic", topic = "meter/power", unit = "W" }"#, meter);
    for meter in ["{ dialect = 'tasmota', topic = 'study' }", "{ dialect = 'tasmota', topic = 'study', channel = 1 }"] {
        assert_names(&complaint(&with(meter)), 7, "this is the switch of study");
    }
    let shared = format!("{HOUSE}meter = {{ dialect = 'generic', topic = 'meter/power', unit = 'W' }}");
    assert_names(&complaint(&shared), 7, "this is the meter of study");
    let clamps = with("{ dialect = 'shelly', topic = 'study' }").replace("\"tasmota\"", "'shelly'");
    for sound in [
        with("{ dialect = 'tasmota', topic = 'study', channel = 2 }"),
        with("{ dialect = 'tasmota', topic = 'study' }\nmeter_has_relay = true"),
        clamps.replace("'study'", "'shellyproem50-1'").replace("\"study\"", "'shellyproem50-1'"),
    ] {
        assert_eq!(parse(&sound).err().map(|fault| fault.to_string()), None);
    }
}

#[test]
fn without_a_meter_a_rest_that_fills_each_phase_is_warned_of() {
    let is_warned = |base_w| {
        let grid = format!("[grid]\nlimit_w = 17250\nphase_limit_a = 25\nbase_w = {base_w}");
        let config = parse(&format!("[home]\ntimezone = 'UTC'\n{grid}")).unwrap();
        config.page_warnings().any(|warning| warning.to_string().starts_with("nothing can run"))
    };
    assert_eq!([1917, 5750].map(is_warned), [false, true]);
}

#[test]
fn the_tariffs_holidays_are_no_weekdays_for_the_peak() {
    let tariff = "[tariff]\nname = 'se-spot'\nzone = 'SE3'\nfee_per_kwh = 0\ngrid_fee_per_kwh = 0.3";
    let peak = "scheme = 'sweden'\nprice_per_kw = 80\nshares = [{ days = 'weekdays', share = 1 }, { share = 0 }]";
    let peak = parse(&format!("{HOUSE}{tariff}\n[grid.peak]\n{peak}")).unwrap().house.grid.peak.unwrap();
    assert_eq!([5, 6].map(|day| peak.share_at(jiff::civil::date(2027, 1, day).at(12, 0, 0, 0))), [1.0, 0.0]);
}

#[test]
fn a_named_tariff_brings_its_currency_and_expects_its_meter_and_capacity_tariff() {
    let keys = "zone = 'NO1'\nfee_per_kwh = 0\ngrid_fee_per_kwh = 0.3\noff_peak_grid_fee_per_kwh = 0.2";
    let norwegian = format!("{HOUSE}[tariff]\nname = 'no-spot'\n{keys}");
    let config = parse(&norwegian).unwrap();
    assert_eq!(config.house.home.currency, "NOK");
    assert!(config.warnings().iter().any(|warning| warning.contains("no-spot has a capacity tariff")));
    let flemish_peak = format!("{norwegian}\n[grid.peak]\nscheme = 'flanders'\nprice_per_kw = 4");
    assert_names(&complaint(&flemish_peak), NEXT + 7, "the scheme of no-spot is \"norway\"");

    let prices =
        ["blue", "white", "red"].map(|day| format!("tempo.{day} = {{ peak_per_kwh = 1, off_peak_per_kwh = 1 }}"));
    let tempo = format!("{HOUSE}[tariff]\nname = 'fr-tempo'\n{}", prices.join("\n"));
    assert_names(&complaint(&tempo), NEXT + 1, "needs dialect = \"linky\"");
    let linky =
        tempo.replace(r#""generic", topic = "meter/power", unit = "W""#, "'linky', topic = 'zigbee2mqtt/linky'");
    assert!(parse(&linky).is_ok() && parse(&format!("{tempo}\ntoken_file = 'rte'")).is_ok());
}

#[test]
fn two_listeners_cannot_share_a_port() {
    let with = |tables: &str| format!("{HOUSE}{tables}");
    assert_names(&complaint(&with("[web]\nlisten = '127.0.0.1:1883'")), NEXT + 1, "mqtt.listen has port 1883 too");
    assert_names(&complaint(&with("[mqtt]\nlisten = '0.0.0.0:8410'")), NEXT + 1, "web.listen has port 8410 too");
    let wallboxes =
        |name| format!("[connections.{name}]\nkind = 'ocpp'\nlisten = '0.0.0.0:8887'\nchargers.a.password = 'x'\n");
    assert_names(
        &complaint(&with(&(wallboxes("a") + &wallboxes("b")))),
        NEXT + 6,
        "connections.a.listen has port 8887",
    );
    assert_names(&complaint(&with(&wallboxes("a").replace("8887", "8410"))), NEXT + 2, "web.listen has port 8410");
    for apart in ["[web]\nlisten = '127.0.0.2:1883'", "[web]\nlisten = '127.0.0.1:0'\n[mqtt]\nlisten = '127.0.0.1:0'"] {
        assert!(parse(&with(apart)).is_ok(), "{apart}");
    }
}

#[test]
fn no_message_gives_a_secret_away() {
    for added in [
        "[mqtt.users.a]\nrole = 'owner'\npassword = 4815162342",
        "[mqtt.users.a]\nrole = 'owner'\npassword = x4815162342",
        "[mqtt.users.a]\nrole = 'owner'\npassword = \"4815162342",
        "[mqtt.users.a]\nrole = 'owner'\npasword = '4815162342'",
        "[mqtt.users.a]\nrole = 'owner'\npassword_hash = '4815162342'",
        "[mqtt.users]\na = '4815162342'",
        "[mqtt.users]\na = { role = 'boss', password = '4815162342' }",
        "[mqtt]\nurl = 'mqtt://me:4815162342@host'",
        "[mqtt]\npassword = '4815162342'",
        "[web]\npassword = ['4815162342']",
        "[tariff]\nsource = 'tibber'\ntoken = 4815162342",
    ] {
        let complaint = complaint(&format!("{HOUSE}{added}"));
        assert!(!complaint.contains("4815162342") && complaint.contains(", line "), "{complaint}");
    }
}

#[test]
fn parts_that_run_elsewhere_are_left_out_of_run_but_not_of_replay() {
    let config = parse(&format!("{HOUSE}elsewhere = ['driver']")).unwrap();
    let (all, here) = (names(&config, Lineup::All), names(&config, Lineup::Here));
    assert_eq!(all.iter().filter(|name| !here.contains(name)).collect::<Vec<_>>(), ["driver/study"]);
}

#[test]
fn a_change_to_one_agent_replaces_no_other_agent_and_no_driver() {
    let blueprints = |text: &str| parse(text).unwrap().blueprints(Network::Offline, Lineup::Here);
    let (before, after) = (blueprints(HOUSE), blueprints(&HOUSE.replace("[17,", "[16,")));
    let changed = before.iter().zip(&after).filter(|(old, new)| !old.builds_the_same_as(new));
    assert_eq!(changed.map(|(old, _)| &old.name).collect::<Vec<_>>(), ["agent/grid", "agent/planner", "agent/study"]);
}

#[test]
fn a_change_to_the_grid_reaches_every_agent_but_no_driver() {
    let blueprints = |text: &str| parse(text).unwrap().blueprints(Network::Offline, Lineup::Here);
    let after = blueprints(&HOUSE.replace("[grid]", "[grid]\nexport_limit_w = 0"));
    for (old, new) in blueprints(HOUSE).iter().zip(&after).filter(|(old, _)| old.name != "agent/forecast") {
        assert_eq!(old.builds_the_same_as(new), old.name.starts_with("driver/"), "{}", old.name);
    }
}

#[test]
fn what_a_stop_does_to_several_rooms_is_said_once() {
    let warnings = |text: &str| parse(text).unwrap().warnings();
    let cold = warnings(&HOUSE.replace("tasmota", "esphome"));
    assert!(cold[0].starts_with("living, study: its esphome switch has no dead-man timer"), "{cold:?}");
    assert!(cold.len() == 2 && cold[1].contains("leaves living, study unheated"), "{cold:?}");
    let restored = HOUSE.replace("kind =", "fallback = 'restore'\nkind =");
    assert_eq!(warnings(&restored), [""; 0]);
    let tight = warnings(&restored.replace("6000", "2500"));
    assert!(tight.len() == 1 && tight[0].contains("handed back") && tight[0].contains("3000 W"), "{tight:?}");
}

#[test]
fn loads_that_fall_back_to_on_beyond_the_limit_earn_a_warning() {
    let warns = |limit| {
        let config = parse(&format!("{}fallback = 'on'", HOUSE.replace("6000", limit))).unwrap();
        config.warnings().iter().any(|warning| warning.contains("can draw 1000 W"))
    };
    assert_eq!((warns("1000"), warns("999")), (false, true));
}

#[test]
fn a_heater_above_the_limit_and_panels_that_face_the_pole_earn_a_warning() {
    let warnings = |limit, latitude, azimuth| {
        let place = format!("latitude = {latitude}\nlongitude = 5\n[grid]");
        let roof = format!("[agents.roof]\nkind = 'solar'\npeak_w = 4000\nazimuth = {azimuth}");
        parse(&(HOUSE.replace("6000", limit).replace("[grid]", &place) + &roof)).unwrap().warnings().join("\n")
    };
    assert!(
        warnings("1999", 52, 0).contains("living: its 2000 W do not fit") && !warnings("2000", 52, 0).contains("fit")
    );
    let turned = [(52, 180), (52, -90), (-34, 0), (-34, 180)];
    let warned = turned.map(|(latitude, azimuth)| warnings("6000", latitude, azimuth).contains("away from the sun"));
    assert_eq!(warned, [true, false, true, false]);
}

#[test]
fn the_watchdog_allows_for_a_round_that_outlasts_the_checking_period() {
    let gap = |keys| parse(&format!("{HOUSE}[negotiation]\n{keys}")).unwrap().request_gap().as_secs();
    assert_eq!((gap(""), gap("checking_period_s = 1\nanswer_ms = 20000")), (15, 20));
}

#[test]
fn huge_and_deep_files_are_refused() {
    assert!(complaint(&"#".repeat(MOST_BYTES + 1)).contains("over 1 MiB"));
    assert!(complaint(&format!("a = {}", "[".repeat(100_000))).contains("line 1"));
    assert!(complaint(&format!("{}b = 1", "a.".repeat(100_000))).starts_with("the configuration"));
}

#[test]
fn no_mutation_of_a_good_file_panics() {
    let mut random = fastrand::Rng::with_seed(7);
    let scraps =
        ["", "\"", "[", "]", "{", "=", "\n", ".", "é", "-1", "0", "1e400", "99999999999999999999", "true", "`"];
    let refused = (0..1500).filter(|_| {
        let start = random.usize(..HOUSE.len());
        let end = (start + random.usize(..6)).min(HOUSE.len());
        let text = format!("{}{}{}", &HOUSE[..start], scraps[random.usize(..scraps.len())], &HOUSE[end..]);
        parse(&text).map(|config| config.nodes(Network::Offline)).is_err()
    });
    assert!((500..1500).contains(&refused.count()));
}

//! Profiles, single registers and SunSpec, against a table of registers.

use mahas_drivers::{Devices, Discovery, Found};
use mahas_protocol::device::Flow;
use mahas_protocol::via::{Failure, Reply, Route};
use mahas_protocol::{Instant, Now};
use mahas_tests::modbus::Unit;
use serde_json::{Value, json};

use crate::carried::{Carried, Peer};
use crate::rig::*;

impl Peer for Unit {
    fn answer(&mut self, request: &Value) -> Result<Value, Failure> {
        if self.is_silent {
            return Err(Failure::Unreachable("unit 1 does not answer".into()));
        }
        for write in request["write"].as_array().into_iter().flatten() {
            let first = write["register"].as_u64().unwrap() as u16;
            let words = serde_json::from_value(write["words"].clone()).unwrap();
            if !self.write(first, words) && write["optional"] == false {
                return Err(Failure::Refused(format!("register {first}: Illegal data address")));
            }
        }
        let read = |read: &Value| {
            let [first, count] = ["register", "count"].map(|key| read[key].as_u64().unwrap().try_into().unwrap());
            self.read(first, count).map_or(json!("Illegal data address"), |words| json!(words))
        };
        Ok(request["read"].as_array().into_iter().flatten().map(read).collect())
    }
}

fn carried(text: &str, watts: i64, flow: Flow, unit: Unit) -> Carried<Unit> {
    Carried::new(Rig::of(driver(text, equipment(watts, flow))), unit)
}

fn float(value: f32) -> [u16; 2] {
    [(value.to_bits() >> 16) as u16, value.to_bits() as u16]
}

const fn signed(value: i16) -> u16 {
    value as u16
}

#[test]
fn faulty_keys_are_refused_with_their_cause() {
    for (text, cause) in [
        ("meter = { via = 'm', profile = 'eastron' }", "eastron-sdm630"),
        ("setpoint = { via = 'm', profile = 'eastron-sdm630' }", "nothing for a setpoint"),
        ("switch = { via = 'm', profile = 'daikin-home-hub' }", "invert = true"),
        ("sensor = { via = 'm', profile = 'daikin-home-hub', field = 'tonk' }", "[power, tank]"),
        ("setpoint = { via = 'm', profile = 'keba-p30', unit = 'W' }", "another unit"),
        ("setpoint = { via = 'm', profile = 'keba-p30' }", "needs phases"),
        ("meter = { via = 'm', register = 1 }", "needs a unit"),
        ("meter = { via = 'm', register = 1, unit = 'W', poll_s = nan, scale = 0 }", "other than 0"),
        ("meter = { via = 'm', register = 1, unit = 'W', poll_s = 0 }", "poll_s is from"),
        ("switch = { via = 'm', register = 1, table = 'input' }", "cannot be written"),
        ("switch = { via = 'm', dialect = 'sunspec' }", "cannot be a switch"),
    ] {
        let read = toml::from_str::<Devices>(text);
        let fault = read.map_or_else(|error| error.to_string(), |read| read.check().unwrap_err().to_string());
        assert!(fault.contains(cause), "{text}: {fault}");
    }
}

#[test]
fn an_eastron_meter_gives_each_phase_and_is_missed_when_silent() {
    let phases = [float(1200.0), float(-300.0), float(50.0)].concat();
    let unit = Unit::with(&[(0, &[0; 80]), (12, &phases), (52, &float(950.0)), (72, &float(1234.5))]);
    let mut mains = Carried::new(Rig::mains("{ via = 'm', profile = 'eastron-sdm630' }"), unit);
    let state = mains.rig.state();
    assert_eq!((mains.rig.watts(), state.energy_kwh.unwrap().0), (Some(950), 1234.5));
    assert_eq!(state.phase_w.unwrap().map(|watts| watts.get()), [1200, -300, 50]);
    mains.peer.is_silent = true;
    assert!(mains.wait(22).alarm_texts().contains("unit 1 does not answer"));
    mains.peer.is_silent = false;
    assert_eq!(mains.wait(1).rig.alarms(), NOTHING);
    assert_eq!(mains.peer.written, []);
}

#[test]
fn a_register_has_a_type_a_word_order_and_a_scale_and_may_be_missing() {
    let table =
        "{ via = 'm', register = 30, type = 'i32', word_order = 'little', scale = 0.01, unit = 'kW', missing = [-1] }";
    let mut mains = Carried::new(Rig::mains(table), Unit::with(&[(30, &[signed(-250), 0xFFFF])]));
    assert_eq!(mains.rig.watts(), Some(-2500));
    let seen = mains.rig.state().power_seen;
    mains.peer.put(30, &[0xFFFF]);
    assert_eq!(mains.wait(3).rig.state().power_seen, seen);
    mains.peer.registers.clear();
    assert!(mains.wait(1).alarm_texts().contains("register 30 it says: Illegal data address"));
}

#[test]
fn a_cut_that_is_refused_or_dropped_stays_counted() {
    let text = "setpoint = { via = 'm', register = 7, scale = 100, unit = 'W' }";
    for is_deaf in [false, true] {
        let mut load = carried(text, 3000, Flow::Load, Unit::with(&[(7, &[0])]));
        assert_eq!(load.grant(2550).wait(20).rig.range(), (2500, 2500));
        assert_eq!(load.rig.alarms(), NOTHING);
        (load.peer.is_deaf, load.peer.read_only) = (is_deaf, if is_deaf { vec![] } else { vec![7] });
        assert_eq!((load.grant(0).wait(60).high_w(), load.rig.alarms()), (2500, vec!["command_refused".into()]));
        (load.peer.is_deaf, load.peer.read_only) = (false, vec![]);
        assert_eq!((load.wait(240).high_w(), load.peer.registers[&7]), (0, 0));
    }
}

#[test]
fn a_switch_counts_as_off_only_once_it_is_read_back() {
    let text = "switch = { via = 'm', register = 3, table = 'coil' }";
    let mut load = carried(text, 2000, Flow::Load, Unit::with(&[(3, &[0])]));
    assert_eq!((load.grant(2000).rig.range(), load.peer.registers[&3]), ((2000, 2000), 1));
    load.peer.is_deaf = true;
    assert_eq!(load.grant(0).wait(10).high_w(), 2000);
    load.peer.is_deaf = false;
    assert_eq!(load.wait(10).high_w(), 0);
}

#[test]
fn a_battery_takes_its_modes_in_one_register() {
    let text = "setpoint = { via = 'm', register = 9, modes = { normal = 2, hold = 4, charge = 1 } }";
    let mut battery = carried(text, 3000, Flow::Storage, Unit::with(&[(9, &[2])]));
    battery.rig.set(r#"{"power_w":3000,"mode":"charge"}"#);
    assert_eq!(battery.settle().peer.registers[&9], 1);
    assert_eq!(battery.stop().peer.registers[&9], 2);
}

#[test]
fn a_keba_is_paused_kept_alive_and_released_by_its_own_registers_alone() {
    let text = "fallback = 'restore'\nsetpoint = { via = 'm', profile = 'keba-p30', phases = 3 }";
    let unit = Unit::with(&[(1000, &[0; 40]), (1004, &[0, 7]), (5000, &[0; 30])]);
    let mut car = carried(text, 11040, Flow::Load, unit);
    assert_eq!(car.rig.state().plugged_in, Some(true));
    let one = |register, word| (register, vec![word]);
    let first = car.grant(7000).wait(3).peer.take_written();
    assert_eq!(first, [one(5016, 6000), one(5004, 10_000), one(5014, 1), one(5018, 120)]);
    assert_eq!(car.grant(3000).peer.take_written(), [one(5014, 0), one(5018, 120)]);
    assert!(car.wait(100).peer.take_written().iter().filter(|(register, _)| *register == 5018).count() >= 2);
    assert_eq!(car.stop().peer.take_written(), [one(5018, 0), one(5004, 63_000), one(5014, 1)]);
}

#[test]
fn a_victron_shares_its_set_point_between_its_phases_and_gets_its_own_control_back() {
    let unit = Unit::with(&[(12, &[signed(-50); 3]), (30, &[655]), (37, &[0; 5]), (2902, &[1])]);
    let mut battery = carried("setpoint = { via = 'm', profile = 'victron-ess-3p' }", 9000, Flow::Storage, unit);
    battery.grant(-1500).wait(3);
    assert_eq!((battery.rig.watts(), battery.rig.state().charge_percent), (Some(-1500), Some(65.5)));
    assert_eq!([37, 40, 41, 2902].map(|at| battery.peer.registers[&at]), [signed(-500), signed(-500), signed(-500), 3]);
    battery.peer.take_written();
    assert!(battery.wait(60).peer.take_written().iter().all(|(register, _)| *register != 2902), "that one is in flash");
    assert_eq!(battery.stop().peer.take_written(), [(2902, vec![1])]);
}

#[test]
fn a_heat_pump_is_blocked_boosted_and_read() {
    let profile = "via = 'm', profile = 'daikin-home-hub'";
    let text = format!(
        "fallback = 'on'\nswitch = {{ {profile}, invert = true }}\nboost = {{ {profile}, field = 'boost' }}\nmeter = {{ {profile} }}"
    );
    let mut pump = carried(&text, 3000, Flow::Load, Unit::with(&[(42, &[4850]), (50, &[4]), (55, &[0])]));
    assert_eq!((pump.rig.watts(), pump.rig.state().tank_c.unwrap().0), (Some(40), 48.5));
    assert_eq!(pump.grant(0).wait(10).peer.registers[&55], 1);
    pump.rig.set(r#"{"power_w":3000,"boost":true}"#);
    assert_eq!(pump.wait(20).peer.registers[&55], 2);
    assert_eq!(pump.grant(0).wait(30).peer.registers[&55], 1);
    assert_eq!(pump.rig.alarms(), NOTHING);
    pump.peer.take_written();
    pump.rig.hear("mahas/via/m/status", r#"{"online":true}"#);
    assert!(pump.wait(30).peer.take_written().iter().all(|(_, words)| *words == [1]), "the block is never lifted");
    assert_eq!(pump.stop().peer.registers[&55], 0);
}

#[test]
fn an_owners_profile_is_read_from_its_file() {
    let mut devices: Devices =
        toml::from_str("sensor = { via = 'm', profile = 'mine.toml', field = 'probe' }").unwrap();
    let fault = devices.clone().load(&|_| Err("not there".into())).unwrap_err();
    assert!(fault.to_string().contains("mine.toml: not there"));
    devices.load(&|_| Ok("read.probe = { register = 4, type = 'i16', scale = 0.1, unit = 'F' }".into())).unwrap();
    devices.check().unwrap();
    let node = mahas_drivers::driver("load".parse().unwrap(), &devices, equipment(1000, Flow::Load));
    assert_eq!(Carried::new(Rig::of(node), Unit::with(&[(4, &[680])])).rig.state().temperature_c.unwrap().0, 20.0);
}

const SUNSPEC: &str = "setpoint = { via = 'm', dialect = 'sunspec' }";
const NOT_IMPLEMENTED: u16 = 0x8000;
/// Where the points of [`hybrid`]'s second and third models begin.
const CONTROLS: u16 = 40_056;
const STORAGE: u16 = 40_082;

/// A model's id, its length, and its points by offset.
type Model<'a> = (u16, u16, &'a [(u16, u16)]);

fn sunspec(base: u16, models: &[Model]) -> Unit {
    let (mut unit, mut at) = (Unit::with(&[(base, &[0x5375, 0x6E53])]), base + 2);
    for &(id, length, points) in models {
        unit.put(at, &[vec![id, length], vec![0; length.into()]].concat());
        points.iter().for_each(|&(offset, word)| unit.put(at + 2 + offset, &[word]));
        at += 2 + length;
    }
    unit.put(at, &[0xFFFF, 0]);
    unit
}

/// 8 kW, giving 2500 W while its 5 kW battery, at 61 %, takes 700 W.
fn hybrid(before: &[Model]) -> Unit {
    let word = |text: &[u8; 2]| u16::from_be_bytes(*text);
    let inputs = [(9, word(b"St")), (10, word(b"Ch")), (11, word(b"a\0")), (19, 700), (39, 0)];
    let inputs = [&inputs[..], &[(29, word(b"St")), (30, word(b"Di")), (31, word(b"sC")), (32, word(b"ha"))]].concat();
    let models: [Model; 5] = [
        (103, 50, &[(12, 25_000), (13, signed(-1)), (36, 4)]),
        (123, 24, &[(3, 10_000), (21, signed(-2))]),
        (124, 24, &[(0, 5000), (6, 6100), (10, 1000), (11, 1000), (20, signed(-2)), (23, signed(-1))]),
        (120, 26, &[(1, 800), (2, 1)]),
        (160, 48, &inputs),
    ];
    sunspec(40_000, &[before, &models].concat())
}

#[test]
fn a_sunspec_meter_is_found_at_any_base_and_scaled_anew_at_each_read() {
    for base in [40_000, 50_000, 0] {
        let meter = [(16, signed(-123)), (17, 10), (18, NOT_IMPLEMENTED), (20, 1)];
        let unit = sunspec(base, &[(1, 65, &[]), (64_001, 3, &[]), (203, 105, &meter)]);
        let mut mains = Carried::new(Rig::mains("{ via = 'm', dialect = 'sunspec' }"), unit);
        assert_eq!((mains.rig.watts(), mains.rig.state().energy_kwh), (Some(-1230), None));
        let scale_factor = base + 2 + 67 + 5 + 2 + 20;
        mains.peer.put(scale_factor, &[0]);
        assert_eq!(mains.wait(1).rig.watts(), Some(-123));
        mains.peer.put(scale_factor, &[NOT_IMPLEMENTED]);
        let seen = mains.rig.state().power_seen;
        assert_eq!(mains.wait(3).rig.state().power_seen, seen);
    }
}

#[test]
fn discovery_lists_only_the_sunspec_parts_that_answer_and_writes_nothing() {
    let now = Now { steady: Instant::START, wall: jiff::Timestamp::UNIX_EPOCH };
    let look = |mut unit: Unit| {
        let mut discovery = Discovery::default();
        let mut questions = discovery.look_at(now, "roof", "modbus", &[]);
        while let Some(question) = questions.pop() {
            let (route, is_command) = Route::of_request(&question.topic).unwrap();
            assert!(!is_command);
            let request: Value = serde_json::from_slice(&question.payload).unwrap();
            let reply = Reply { outcome: unit.answer(&request), request, is_command };
            questions.extend(discovery.hear(now, &route.reply(&reply)));
        }
        let line = |one: &Found| format!("{} {}: {}", one.purpose.name(), one.name, one.observation.summary());
        (discovery.found().iter().map(line).collect::<Vec<_>>(), discovery.fruitless())
    };
    let parts =
        ["setpoint roof-battery: 61 % charged", "setpoint roof-solar: 3200 W", "sensor roof-battery: 61 % charged"];
    assert_eq!(look(hybrid(&[])), (parts.map(String::from).into(), Vec::new()));
    let (found, fruitless) = look(Unit::default());
    assert!(found.is_empty() && fruitless[0].1.contains("no SunSpec marker"), "{fruitless:?}");
}

#[test]
fn a_device_without_the_models_says_so_and_is_looked_at_again() {
    let mut mains = Carried::new(Rig::mains("{ via = 'm', dialect = 'sunspec' }"), Unit::default());
    assert!(mains.alarm_texts().contains("no SunSpec marker"));
    mains.peer = hybrid(&[]);
    assert!(mains.wait(31).alarm_texts().contains("none of its models is for a meter: [103, 123"));
    let power = float(420.0);
    mains.peer = sunspec(40_000, &[(213, 124, &[(26, power[0]), (27, power[1])])]);
    assert_eq!((mains.wait(31).rig.watts(), mains.rig.alarms().len()), (Some(420), 0));
}

#[test]
fn an_inverter_is_limited_with_a_revert_timer_and_otherwise_left_alone() {
    let mut roof = carried(SUNSPEC, 9000, Flow::Generator, hybrid(&[]));
    assert_eq!(roof.rig.watts(), Some(3200), "what the battery takes is solar power too");
    assert_eq!(roof.grant(9000).wait(300).peer.take_written(), []);
    let limit = [(CONTROLS + 3, vec![2500]), (CONTROLS + 7, vec![1])];
    assert_eq!(roof.grant(2000).peer.take_written(), [&[(CONTROLS + 5, vec![600])], &limit[..]].concat());
    roof.peer.put(40_016, &[13_000]);
    assert_eq!(roof.wait(201).peer.take_written(), limit, "it is renewed at a third of the time");
    assert_eq!(roof.rig.alarms(), NOTHING);
    assert_eq!(roof.stop().peer.take_written(), [(CONTROLS + 7, vec![0])]);
}

#[test]
fn a_sleeping_inverter_gives_nothing_and_a_refused_timer_holds_up_no_limit() {
    let models: [Model; 3] = [(101, 50, &[(12, NOT_IMPLEMENTED), (36, 2)]), (123, 24, &[]), (121, 30, &[(0, 4000)])];
    let mut roof = carried(SUNSPEC, 4000, Flow::Generator, sunspec(40_000, &models));
    assert_eq!(roof.rig.watts(), Some(0));
    roof.peer.read_only = vec![CONTROLS + 5];
    assert_eq!(roof.grant(1030).peer.take_written(), [(CONTROLS + 3, vec![25]), (CONTROLS + 7, vec![1])]);
    assert_eq!(roof.wait(60).rig.alarms(), NOTHING, "its coarse steps are no refusal");
}

#[test]
fn a_battery_is_forced_either_way_and_handed_back_as_it_was() {
    let mut battery = carried(SUNSPEC, 5000, Flow::Storage, hybrid(&[]));
    let before = battery.peer.registers.clone();
    assert_eq!((battery.rig.watts(), battery.rig.state().charge_percent), (Some(700), Some(61.0)));
    let points = |battery: &Carried<Unit>| [3, 10, 11, 13, 15].map(|at| battery.peer.registers[&(STORAGE + at)] as i16);
    assert_eq!(points(battery.grant(2500)), [3, -500, 500, 600, 1]);
    assert_eq!(points(battery.grant(-1000)), [3, 200, -200, 600, 1]);
    battery.stop().peer.put(STORAGE + 13, &[0]);
    assert_eq!(battery.peer.registers, before);
}

#[test]
fn a_battery_that_drops_its_writes_is_counted_at_its_rating() {
    let mut battery = carried(SUNSPEC, 5000, Flow::Storage, Unit { is_deaf: true, ..hybrid(&[]) });
    assert_eq!(battery.grant(1000).wait(40).high_w(), 5000);
    assert_eq!(battery.rig.alarms(), ["command_refused"]);
}

#[test]
fn the_models_of_2020_are_read_and_steered() {
    let models: [Model; 3] = [(704, 65, &[(53, 1)]), (701, 153, &[(1, 1), (8, signed(-900))]), (713, 7, &[(2, 45)])];
    let mut battery = carried(SUNSPEC, 5000, Flow::Storage, sunspec(40_000, &models));
    assert_eq!((battery.rig.watts(), battery.rig.state().charge_percent), (Some(900), Some(45.0)));
    let written = battery.grant(2005).peer.take_written();
    let points = [(40_025, vec![1]), (40_026, vec![0xFFFF, signed(-200)]), (40_024, vec![1])];
    assert_eq!(written, [&[(40_033, vec![0, 600])], &points[..]].concat());
}

#[test]
fn nothing_is_written_to_where_a_model_was_before_a_restart() {
    let mut battery = carried(SUNSPEC, 5000, Flow::Storage, hybrid(&[]));
    battery.grant(1000).peer.is_silent = true;
    battery.wait(4).peer = hybrid(&[(1, 8, &[])]);
    let written = battery.grant(0).wait(5).peer.take_written();
    assert!(written.contains(&(STORAGE + 10 + 3, vec![3])), "{written:?}");
    assert!(written.iter().all(|(at, _)| [3, 10, 13].contains(&(at - STORAGE - 10))), "{written:?}");
}

#[test]
fn no_chain_of_models_can_panic_the_driver_or_draw_a_write_outside_its_controls() {
    let mut random = fastrand::Rng::with_seed(5);
    let ids = [103, 113, 120, 121, 123, 124, 160, 203, 701, 702, 704, 713, 802];
    for round in 0..150 {
        let mut model = |_| (ids[random.usize(..ids.len())], random.u16(0..70), &[][..]);
        let models: Vec<Model> = (0..8).map(&mut model).collect();
        let (mut unit, mut at, mut controls) = (sunspec(40_000, &models), 40_002, Vec::new());
        for &(id, length, _) in &models {
            let points = at + 2..at + 2 + length;
            points.clone().for_each(|at| unit.put(at, &[[0, 1, 5000, NOT_IMPLEMENTED, 0xFFFF][random.usize(..5)]]));
            controls.extend(points.filter(|_| [123, 124, 704].contains(&id)));
            at += 2 + length;
        }
        let mut device = carried(SUNSPEC, 5000, [Flow::Storage, Flow::Generator][round % 2], unit);
        for (first, words) in device.grant(1000).wait(3).stop().peer.take_written() {
            assert!((first..).take(words.len()).all(|at| controls.contains(&at)), "{first} in {models:?}");
        }
    }
}

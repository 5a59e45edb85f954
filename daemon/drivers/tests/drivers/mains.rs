use mahas_protocol::Watts;

use crate::rig::*;

fn phases(rig: &Rig) -> [i64; 3] {
    rig.state().phase_w.unwrap().map(Watts::get)
}

fn is_cached(rig: &Rig) -> bool {
    rig.state().power_seen.unwrap().cached
}

#[test]
fn every_reading_is_passed_on_even_if_it_is_the_same() {
    let mut rig = Rig::mains(r#"{ dialect = "generic", topic = "m", unit = "kW", invert = true }"#);
    rig.sent();
    assert_eq!(rig.hear("m", "-1.5").hear("m", "-1.5").hear("m", "nan").hear("m", "4294967").sent().len(), 2);
    assert_eq!(rig.watts(), Some(1500));
}

#[test]
fn of_a_flood_a_clear_rise_goes_out_at_once_and_the_highest_and_the_newest_soon_after() {
    let mut rig = Rig::mains(r#"{ dialect = "generic", topic = "m", unit = "W" }"#);
    rig.sent();
    for watts in (0..5000).map(|count| 1000 + count % 7).chain([4000]) {
        rig.hear("m", &watts.to_string());
    }
    assert_eq!((rig.sent().len(), rig.watts()), (17, Some(4000)));
    assert!(rig.hear("m", "4050").hear("m", "900").sent().is_empty());
    let later = rig.wait(1).sent();
    assert!(later.len() == 2 && later[0].contains(r#""power_w":4050"#) && rig.watts() == Some(900), "{later:?}");
}

#[test]
fn import_and_export_on_separate_topics_are_netted() {
    let mut rig = Rig::mains(r#"{ dialect = "generic", topic = "in", export_topic = "out", unit = "W" }"#);
    assert_eq!(rig.hear("out", "800").watts(), None);
    assert_eq!(rig.hear("in", "0").watts(), Some(-800));
    assert_eq!(rig.wait(60).hear("in", "0").watts(), Some(-800));
    assert_eq!(rig.hear("in", "5000").watts(), Some(5000), "an old export must not hide an overload");
}

#[test]
fn a_phase_does_not_wait_for_the_others() {
    let mut rig = Rig::mains(r#"{ dialect = "generic", topic = "m", phase_topics = ["a", "b", "c"], unit = "A" }"#);
    assert_eq!((phases(rig.hear("b", "30")), is_cached(&rig)), ([0, 6900, 0], true));
    assert_eq!((rig.hear("a", "1").hear("c", "2").watts(), is_cached(&rig)), (Some(7590), false));
    assert!(is_cached(rig.wait(130).hear("a", "1")), "two phases have gone quiet");
}

#[test]
fn phases_may_be_fields_in_another_unit_than_the_total() {
    let mut rig = Rig::mains(
        r#"{ dialect = "generic", topic = "m", field = "p", export_field = "q", unit = "kW", phase_fields = ["i.0", "i.1", "i.2"], phase_unit = "A" }"#,
    );
    rig.hear("m", r#"{"p":"2.5","q":0.1,"i":[1,2,8]}"#);
    assert_eq!((rig.watts(), phases(&rig)), (Some(2400), [230, 460, 1840]));
    assert_eq!(rig.wait(5).hear("m", r#"{"i":[1,2,18]}"#).watts(), Some(4700), "the total follows a later phase");
}

#[test]
fn a_meter_that_can_be_asked_is_asked_whenever_it_is_quiet() {
    let mut rig = Rig::mains(r#"{ dialect = "shelly", topic = "em" }"#);
    let status = r#"{"total_act_power":900,"a_act_power":1000,"b_act_power":-300,"c_act_power":200}"#;
    rig.hear("mahas-rpc/grid/rpc", &format!(r#"{{"id":1,"result":{{"em:0":{status}}}}}"#)).sent();
    assert_eq!((rig.watts(), phases(&rig)), (Some(900), [1000, -300, 200]));
    let asked = rig.wait(2).commands();
    assert_eq!(asked, [r#"em/rpc {"id":2,"method":"EM.GetStatus","params":{"id":0},"src":"mahas-rpc/grid"}"#]);
    assert_eq!(rig.hear("mahas-rpc/grid/rpc", r#"{"id":2,"result":{"total_act_power":50}}"#).watts(), Some(50));
    assert_eq!(rig.hear("em/online", "false").wait(60).commands(), NOTHING);
    assert_eq!(rig.alarms(), ["meter_unreachable"]);
}

#[test]
fn a_meter_too_slow_to_protect_the_limit_raises_an_alarm() {
    let mut rig = Rig::mains(r#"{ dialect = "linky", topic = "z/linky" }"#);
    for (gap, alarms) in [(15, 0), (60, 1), (5, 0)] {
        for _ in 0..6 {
            rig.wait(gap).hear("z/linky", r#"{"apparent_power":2100,"active_power":40}"#);
        }
        assert_eq!((rig.watts(), rig.alarms().len()), (Some(2100), alarms));
    }
}

#[test]
fn dsmr_reader_is_read_in_both_forms_and_its_backlog_is_not_news() {
    let mut rig = Rig::mains(r#"{ dialect = "dsmr-reader", topic = "dsmr/json" }"#);
    let telegram = |time: &str| {
        format!(
            r#"{{"timestamp":"2026-01-05T{time}Z","electricity_currently_delivered":"0.400",
            "electricity_currently_returned":"1.000","phase_currently_delivered_l1":"0.400",
            "phase_currently_delivered_l2":"0.000","phase_currently_returned_l2":"1.000",
            "phase_currently_delivered_l3":null,"electricity_delivered_1":"10.5","electricity_delivered_2":"2"}}"#
        )
    };
    rig.hear("dsmr/json", &telegram("11:50:00"));
    assert_eq!((rig.watts(), phases(&rig), is_cached(&rig)), (Some(-600), [400, -1000, 0], false));
    assert_eq!(rig.state().energy_kwh.unwrap().0, 12.5);
    assert!(is_cached(rig.wait(120).hear("dsmr/json", &telegram("11:50:01"))));
    assert!(!is_cached(rig.hear("dsmr/json", &telegram("11:52:00"))));

    let mut rig = Rig::mains(r#"{ dialect = "dsmr-reader", topic = "dsmr/reading" }"#);
    assert_eq!(rig.hear("dsmr/reading/electricity_currently_delivered", "04.215").watts(), Some(4215));
}

#[test]
fn an_ams_reader_is_read_in_its_json_and_raw_modes() {
    let mut rig = Rig::mains(r#"{ dialect = "ams", topic = "ams" }"#);
    rig.hear("ams", r#"{"data":{"P":0,"PO":1200,"I1":2,"I2":0,"I3":3}}"#);
    assert_eq!((rig.watts(), phases(&rig)), (Some(-1200), [-460, 0, -690]));
    assert_eq!(rig.hear("ams", r#"{"data":{"P":7000}}"#).hear("ams", r#"{"prices":{"0":1.2}}"#).watts(), Some(7000));
    assert_eq!(rig.hear("ams/list1", r#"{"P":300}"#).watts(), Some(300));
    assert_eq!(rig.hear("ams/meter/import/active", "450").watts(), Some(450));
}

#[test]
fn unsigned_currents_get_the_directions_that_add_up_to_the_total() {
    let mut rig = Rig::mains(r#"{ dialect = "ams", topic = "ams" }"#);
    assert_eq!(phases(rig.hear("ams", r#"{"data":{"P":0,"PO":460,"I1":22,"I2":20,"I3":0}}"#)), [-5060, 4600, 0]);
    assert_eq!(phases(rig.hear("ams", r#"{"data":{"P":460,"PO":0,"I1":22,"I2":20,"I3":0}}"#)), [5060, -4600, 0]);
    let poor_power_factor = r#"{"data":{"P":300,"PO":0,"I1":2,"I2":0,"I3":3}}"#;
    assert_eq!(phases(rig.hear("ams", poor_power_factor)), [460, 0, 690]);

    let mut rig = Rig::mains(r#"{ dialect = "ams", topic = "a" }"#);
    rig.hear("a/meter/l1/current", "22").hear("a/meter/l2/current", "20").hear("a/meter/l3/current", "0");
    rig.hear("a/meter/export/active", "460").hear("a/meter/import/active", "0");
    assert_eq!((rig.watts(), phases(&rig)), (Some(-460), [-5060, 4600, 0]));
    rig.hear("a/meter/import/l2", "4500").hear("a/meter/import/l1", "0").hear("a/meter/export/l1", "4960");
    assert_eq!(phases(rig.hear("a/meter/l1/current", "22")), [-4960, 4500, 0], "a phase's own power is better");
}

#[test]
fn teleinfo_is_asked_and_a_zlinky_power_that_comes_with_other_news_keeps_its_age() {
    let mut rig = Rig::mains(r#"{ dialect = "linky", topic = "tele/tic/SENSOR" }"#);
    assert_eq!(rig.clear().wait(2).commands(), ["cmnd/tic/STATUS 10"]);
    assert_eq!(rig.hear("stat/tic/STATUS10", r#"{"StatusSNS":{"TIC":{"PAPP":4100}}}"#).watts(), Some(4100));

    for (table, field) in [("linky", "apparent_power"), ("zigbee2mqtt", "power")] {
        let mut rig = Rig::mains(&format!(r#"{{ dialect = "{table}", topic = "z/m" }}"#));
        let seen = rig.hear("z/m", &format!(r#"{{"{field}":900,"voltage":230}}"#)).state().power_seen;
        assert_eq!(rig.wait(30).hear("z/m", &format!(r#"{{"{field}":900,"voltage":231}}"#)).state().power_seen, seen);
        assert_ne!(rig.wait(30).hear("z/m", &format!(r#"{{"{field}":910,"voltage":231}}"#)).state().power_seen, seen);
    }
}

#[test]
fn a_zlinky_shows_export_and_a_slow_one_is_told_how_to_be_faster() {
    let mut rig = Rig::mains(r#"{ dialect = "linky", topic = "z/tic" }"#);
    for _ in 0..6 {
        rig.wait(60).hear("z/tic", r#"{"apparent_power":0,"injected_v_a":2500}"#);
    }
    assert_eq!(rig.watts(), Some(-2500));
    assert!(rig.state().alarms[0].text.contains("Reporting"), "{:?}", rig.state().alarms);
}

#[test]
fn linky_is_read_through_tasmota_and_zlinky() {
    let mut rig = Rig::mains(r#"{ dialect = "linky", topic = "tele/tic/SENSOR" }"#);
    assert_eq!(rig.hear("tele/tic/SENSOR", r#"{"TIC":{"PAPP":"05340"}}"#).watts(), Some(5340));
    assert_eq!(rig.hear("tele/tic/SENSOR", r#"{"TIC":{"SINSTS":0,"SINSTI":900}}"#).watts(), Some(-900));
    assert_eq!(rig.hear("tele/tic/LWT", "Offline").state().online, Some(false));

    let mut rig = Rig::mains(r#"{ dialect = "linky", topic = "z/tic" }"#);
    rig.hear(
        "z/tic",
        r#"{"apparent_power":2000,"apparent_power_ph_b":900,"apparent_power_ph_c":100,"total_apparent_power":3010}"#,
    );
    assert_eq!((rig.watts(), phases(&rig)), (Some(3010), [2000, 900, 100]));
}

#[test]
fn the_clamps_of_a_first_generation_shelly_add_up() {
    let mut rig = Rig::mains(r#"{ dialect = "shelly-gen1", topic = "s" }"#);
    rig.hear("s/emeter/0/power", "100").hear("s/emeter/0/total", "1000").hear("s/emeter/1/power", "-400");
    assert_eq!((rig.watts(), rig.state().energy_kwh), (Some(-300), None));
    assert!(is_cached(&rig), "a third clamp may follow");
    rig.hear("s/emeter/1/total", "2000").hear("s/emeter/2/power", "50").hear("s/emeter/2/total", "500");
    assert_eq!((phases(&rig), rig.state().energy_kwh.unwrap().0), ([100, -400, 50], 3.5));
}

#[test]
fn victron_is_kept_alive_and_home_assistant_may_lose_its_sensor() {
    let mut rig = Rig::mains(r#"{ dialect = "victron", topic = "N/abc" }"#);
    assert_eq!(rig.commands(), ["R/abc/keepalive"]);
    for _ in 0..50 {
        rig.wait(1).hear("N/abc/system/0/Ac/Grid/L1/Power", r#"{"value":-20.4}"#);
    }
    assert_eq!(rig.watts(), Some(-20));
    let repeats = rig.commands().into_iter().filter(|command| command.contains("suppress-republish"));
    assert_eq!(repeats.count(), 4, "at first, and then every 15 s while it talks");

    let mut rig = Rig::mains(r#"{ dialect = "home-assistant", topic = "ha/sensor/p", unit = "W" }"#);
    rig.hear("ha/sensor/p/state", "700").hear("ha/sensor/p/state", "unavailable");
    assert_eq!((rig.watts(), rig.state().online), (Some(700), Some(false)));
    assert_eq!(rig.hear("ha/sensor/p/state", "650").state().online, Some(true));
}

#[test]
fn a_step_that_the_total_has_shown_is_not_counted_again_when_its_phase_follows() {
    let mut rig = Rig::mains(r#"{ dialect = "ams", topic = "a" }"#);
    rig.hear("a/meter/l1/current", "10.87").hear("a/meter/import/active", "2500");
    assert_eq!(rig.wait(3).hear("a/meter/import/active", "7100").watts(), Some(7100));
    assert_eq!(rig.wait(3).hear("a/meter/l1/current", "30.87").watts(), Some(7100));
    assert_eq!(
        rig.wait(3).hear("a/meter/import/active", "2500").wait(3).hear("a/meter/l1/current", "10.87").watts(),
        Some(2500)
    );
}

#[test]
fn whichever_of_a_total_and_its_phases_comes_first_a_step_counts_once() {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut rig =
        Rig::mains(r#"{ dialect = "generic", topic = "m", unit = "W", field = "p", phase_fields = ["a", "b", "c"] }"#);
    let mut lines = [0; 3];
    rig.hear("m", r#"{"p":0,"a":0,"b":0,"c":0}"#);
    for _ in 0..200 {
        let phase = rng.usize(..3);
        lines[phase] = rng.i64(-5000..8000);
        let total: i64 = lines.iter().sum();
        let mut reports =
            [format!(r#"{{"p":{total}}}"#), format!(r#"{{"{}":{}}}"#, ["a", "b", "c"][phase], lines[phase])];
        rng.shuffle(&mut reports);
        assert_eq!(rig.wait(3).hear("m", &reports[0]).watts(), Some(total));
        assert_eq!(rig.wait(rng.u64(..4)).hear("m", &reports[1]).watts(), Some(total));
    }
}

#[test]
fn a_linky_tells_its_period_and_colours_in_either_mode_and_through_either_reader() {
    use mahas_protocol::device::TempoColour::{Blue, Red, White};
    for (said, expected) in [
        (r#"{"TIC":{"PAPP":300,"PTEC":"HC.."}}"#, Some((true, None, None))),
        (r#"{"TIC":{"PAPP":300,"PTEC":"TH.."}}"#, None),
        (r#"{"TIC":{"PAPP":300,"PTEC":"HPJW","DEMAIN":"----"}}"#, Some((false, Some(White), None))),
        (r#"{"TIC":{"SINSTS":300,"LTARF":" HEURE  PLEINE  ","STGE":"0C3A0001"}}"#, Some((false, None, None))),
        (
            r#"{"TIC":{"SINSTS":300,"LTARF":"    HC  BLEU    ","STGE":"093A0001"}}"#,
            Some((true, Some(Blue), Some(White))),
        ),
        (r#"{"current_tarif":"HC..","active_register_tier_delivered":"HP.."}"#, Some((false, None, None))),
        (r#"{"active_register_tier_delivered":"HCJB","tomorrow_color":"ROUG"}"#, Some((true, Some(Blue), Some(Red)))),
        (r#"{"current_price":"HP ROUGE","status_register":"073A4401"}"#, Some((false, Some(Red), Some(Blue)))),
        (r#"{"current_price":"Hé","status_register":7}"#, None),
    ] {
        let mut rig = Rig::mains(r#"{ dialect = "linky", topic = "home/linky" }"#);
        let told = rig.hear("home/linky", said).state().tariff;
        assert_eq!(told.map(|told| (told.off_peak, told.colour, told.tomorrow)), expected, "{said}");
    }
}

#[test]
fn the_currents_of_any_meter_get_their_directions() {
    let generic = r#"{ dialect = "generic", topic = "m", field = "p", unit = "W", phase_fields = ["a", "b", "c"], phase_unit = "A" }"#;
    let mut rig = Rig::mains(generic);
    assert_eq!(phases(rig.hear("m", r#"{"p":500,"a":16,"b":16,"c":16}"#)), [3680; 3], "the total may be late");
    assert_eq!(phases(rig.hear("m", r#"{"p":-8970,"a":30,"b":29,"c":20}"#)), [-6900, -6670, 4600]);
    rig.wait(5).hear("m", r#"{"p":500}"#).wait(5);
    assert_eq!(phases(rig.hear("m", r#"{"a":16,"b":16,"c":16}"#)), [3680; 3]);
    assert_eq!(phases(rig.hear("m", r#"{"p":-460,"a":20,"b":-22,"c":0}"#)), [4600, -5060, 0]);

    let mut rig = Rig::mains(r#"{ dialect = "linky", topic = "z/tic" }"#);
    rig.hear(
        "z/tic",
        r#"{"apparent_power":0,"injected_v_a":460,"rms_current":22,"rms_current_ph_b":20,"rms_current_ph_c":0}"#,
    );
    assert_eq!((rig.watts(), phases(&rig)), (Some(-460), [-5060, 4600, 0]));
}

#[test]
fn what_is_a_fault_in_a_home_is_a_reading_at_a_larger_site() {
    let read = |limit_w, payload| {
        let meter: mahas_drivers::Meter = toml::from_str("dialect = 'generic'\ntopic = 'm'\nunit = 'W'").unwrap();
        let mut rig = Rig::of(mahas_drivers::mains_driver(&meter.guarding(mahas_protocol::Watts::new(limit_w))));
        rig.hear("m", payload).watts()
    };
    assert_eq!([read(9000, "499000"), read(9000, "1100000")], [Some(499_000), None]);
    assert_eq!([read(1_000_000, "1100000"), read(1_000_000, "4294967")], [Some(1_100_000), None]);
}

#[test]
fn an_impossible_total_does_not_turn_the_phases_round() {
    let generic = r#"{ dialect = "generic", topic = "m", field = "p", unit = "W", phase_fields = ["a", "b", "c"], phase_unit = "A" }"#;
    let mut rig = Rig::mains(generic);
    rig.hear("m", r#"{"p":-753664,"a":16,"b":16,"c":16}"#).wait(5);
    assert_eq!(phases(rig.hear("m", r#"{"p":500,"a":16,"b":16,"c":16}"#)), [3680; 3]);
}

//! Readings that stop.

use mahas_protocol::device::Flow;

use crate::rig::*;

fn charging(readings: &[&str]) -> Rig {
    let text = r#"setpoint = { dialect = "generic", topic = "set", unit = "W" }
        meter = { dialect = "generic", topic = "power", unit = "W" }"#;
    let mut rig = Rig::of(driver(text, equipment(7000, Flow::Load)));
    rig.grant(7000, 1);
    readings.iter().for_each(|watts| _ = rig.wait(20).hear("power", watts));
    rig
}

#[test]
fn a_reading_expires_by_its_meters_rhythm_and_then_holds_nothing_up() {
    let mut rig = charging(&["7000"; 5]);
    assert!(rig.wait(59).measured());
    assert_eq!((rig.wait(1).measured(), rig.alarms()), (false, vec!["power_reading_stale".into()]));
    assert_eq!(rig.grant(2000, 2).wait(15).range(), (2000, 2000));
    assert_eq!((rig.hear("power", "2000").measured(), rig.alarms().len()), (true, 0));
}

#[test]
fn a_meter_that_may_report_only_changes_is_believed_longer_but_not_for_ever() {
    let mut rig = charging(&["6900", "6950", "7000"]);
    assert!(rig.wait(599).measured());
    assert_eq!((rig.wait(1).measured(), rig.alarms().len()), (false, 0));
}

#[test]
fn a_zigbee_plug_is_asked_before_its_reading_expires() {
    let mut rig = Rig::new(ZIGBEE);
    rig.grant(2000, 1).hear("z/plug", r#"{"state":"ON","power":1990}"#).sent();
    assert_eq!(rig.wait(400).commands(), [r#"z/plug/get {"power":""}"#]);
}

#[test]
fn a_sensor_that_goes_offline_takes_only_its_own_values_with_it() {
    let mut rig = Rig::new(
        r#"sensor = [{ dialect = "generic", topic = "t" },
            { dialect = "zigbee2mqtt", topic = "z/w", quantity = "window_open" }]"#,
    );
    rig.hear("t", "19").hear("z/w", r#"{"contact":false}"#).hear("z/w/availability", r#"{"state":"offline"}"#);
    assert_eq!((rig.state().window_open, rig.state().temperature_c.is_some()), (None, true));
    assert_eq!(rig.alarms(), ["sensor_offline"]);
    assert_eq!((rig.hear("z/w", r#"{"contact":true}"#).state().window_open, rig.alarms().len()), (Some(false), 0));
}

#[test]
fn one_that_only_sleeps_keeps_them() {
    for (stays_s, keeps) in [(90, true), (3600, false)] {
        let mut rig = Rig::new(r#"sensor = { dialect = "shelly", topic = "ht" }"#);
        rig.hear("ht/online", "true").hear("ht/status/temperature:0", r#"{"tC":19}"#).wait(stays_s);
        assert_eq!(rig.hear("ht/online", "false").state().temperature_c.is_some(), keeps);
    }
}

#[test]
fn a_statestream_attribute_is_read_and_goes_with_its_entity() {
    let mut rig = Rig::new(r#"sensor = { dialect = "home-assistant", topic = "ha/climate/hall/current_temperature" }"#);
    rig.hear("ha/climate/hall/state", "heat").hear("ha/climate/hall/current_temperature", "19.5");
    assert_eq!(rig.state().temperature_c.unwrap().0, 19.5);
    assert_eq!(rig.hear("ha/climate/hall/state", "unavailable").state().temperature_c, None);
}

#[test]
fn a_clamp_that_gives_its_direction_apart_is_signed() {
    let mut rig = Rig::mains(r#"{ dialect = "zigbee2mqtt", topic = "z/m", channel = "b" }"#);
    rig.hear("z/m", r#"{"power_a":50,"energy_flow_a":"consuming","power_b":800,"energy_flow_b":"producing"}"#);
    assert_eq!(rig.watts(), Some(-800));
}

#[test]
fn of_a_plugs_flood_the_highest_and_the_last_go_out_and_no_command_or_confirmation_waits() {
    for usual_w in [1900, 3000] {
        let mut rig = Rig::heating();
        let flood = |rig: &mut Rig| (0..2000).for_each(|count| _ = rig.draws(usual_w + count % 7));
        flood(&mut rig);
        assert_eq!(rig.sent().len(), 48);
        assert!(rig.draws(usual_w + 50).draws(usual_w - 20).sent().is_empty());
        let later = rig.wait(1).sent();
        assert!(later.len() == 2 && later[0].contains(&format!(r#""power_w":{}"#, usual_w + 50)), "{later:?}");
        assert_eq!(rig.watts(), Some(usual_w - 20));

        flood(&mut rig);
        assert_eq!(rig.draws(usual_w + 150).watts(), Some(usual_w + 150));
        assert_eq!(rig.grant(0, 2).switchings(), [OFF]);
        assert_eq!(rig.says("OFF").range(), (0, 0));
    }
}

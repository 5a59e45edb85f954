//! The test click, against a Tasmota plug.

use std::sync::mpsc;
use std::time::Duration;

use mahas_drivers::ClickOutcome::{self, Done, NoAnswer, NotRestored, NotSwitched};
use mahas_protocol::{Bus, Instant};
use mahas_sim::tasmota::{Energy, Tasmota};

use crate::rig::{TASMOTA, devices};

/// The plug goes deaf after `hears_for`. Gives the outcome, and each state that the relay took within a minute.
fn click(table: &str, plug: &mut Tasmota, hears_for: Duration) -> (ClickOutcome, Vec<bool>) {
    let (mut bus, (report, reported)) = (Bus::new(jiff::Timestamp::UNIX_EPOCH), mpsc::channel());
    bus.tap(|topic| topic.starts_with("cmnd/"));
    bus.start(mahas_drivers::click(&devices(table), move |outcome| report.send(outcome).unwrap()));
    let mut states = vec![plug.on];
    for _ in 0..600 {
        let now = bus.now().steady;
        for (_, message) in bus.take_tapped().into_iter().filter(|_| now < Instant::START + hears_for) {
            let (command, argument) = (message.topic.rsplit('/').next().unwrap(), str::from_utf8(&message.payload));
            bus.inject(plug.obey(now, command, argument.unwrap(), Energy::default()).on_mqtt("plug"));
        }
        plug.run_timers(now);
        states.push(plug.on);
        bus.run_for(Duration::from_millis(100));
    }
    states.dedup();
    (reported.try_recv().unwrap(), states)
}

fn plug(on: bool, is_old: bool, locked: bool) -> Tasmota {
    let mut plug = Tasmota::default();
    (plug.on, plug.is_old, plug.locked) = (on, is_old, locked);
    plug
}

const ALWAYS: Duration = Duration::from_secs(60);

#[test]
fn it_moves_once_each_way_and_leaves_no_timer_on_old_or_new_firmware() {
    let inverted = TASMOTA.replace(" }", ", invert = true }");
    for (table, is_inverted) in [(TASMOTA, false), (&inverted, true)] {
        for (on, is_old) in [(false, false), (false, true), (true, false), (true, true)] {
            let mut plug = plug(on, is_old, false);
            assert_eq!(click(table, &mut plug, ALWAYS), (Done { was_on: on != is_inverted }, vec![on, !on, on]));
            plug.obey(Instant::START + ALWAYS, "POWER1", "ON", Energy::default());
            assert_eq!(plug.next_timer(), None);
        }
    }
}

#[test]
fn no_success_is_reported_for_a_plug_that_is_silent_locked_or_lost_half_way() {
    assert_eq!(click(TASMOTA, &mut plug(true, false, false), Duration::ZERO), (NoAnswer, vec![true]));
    assert_eq!(click(TASMOTA, &mut plug(true, false, true), ALWAYS), (NotSwitched, vec![true]));
    // Its own timer puts it back.
    let lost = click(TASMOTA, &mut plug(false, false, false), Duration::from_secs(1));
    assert_eq!(lost, (NotRestored, vec![false, true, false]));
}

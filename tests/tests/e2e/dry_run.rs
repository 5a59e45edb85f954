use mahas_tests::{Daemon, Plugs, Process, heated_rooms, on_both_brokers};

#[test]
fn a_dry_run_decides_and_explains_but_sends_nothing_to_a_device() {
    let rooms = ["attic"];
    on_both_brokers(&heated_rooms(1500, &rooms), |daemon| {
        let mut running = daemon.start_with(["run", "--dry-run"]);
        let (probe, plugs) = (daemon.probe(), Plugs::start(&daemon.access, &rooms));
        let is_granted = |room, watts: u32| {
            let topic = format!("mahas/emergency/decision/{room}");
            probe.wait_latest(&topic, |decision| decision.json()["power_w"].as_u64().unwrap_or(0) == u64::from(watts));
        };
        is_granted("attic", 1000);
        plugs.set_base_w(1600);
        is_granted("attic", 0);
        plugs.set_base_w(0);
        is_granted("attic", 1000);
        probe.wait("mahas/agent/gateway/status", |status| status.json()["action"] == "dry run");
        let status =
            mahas_tests::mahas(["status", "--url", &format!("127.0.0.1:{}", daemon.web_port)]).output().unwrap();
        assert!(String::from_utf8(status.stdout).unwrap().contains("DRY RUN"));
        probe.wait_more("mahas/emergency/demand/grid", 5);
        // The overload was real, and nothing relieved it.
        let alarms = probe.heard("mahas/#").into_iter().filter_map(|heard| heard.json()["alarms"].as_array().cloned());
        let raised = alarms.flatten().find(|alarm| alarm["name"] != "overload");
        assert!(raised.is_none(), "{raised:?}");
        running.stop();
        assert_eq!(plugs.probe().heard("cmnd/#").len(), 0);
        let has_store = |folder| daemon.dir.path().join(folder).join("mahas.db").exists();
        assert_eq!(["state", "state/dry-run"].map(has_store), [false, true]);
    });
}

#[test]
fn a_dry_run_is_refused_when_a_driver_elsewhere_would_switch() {
    let daemon = Daemon::new(&format!("{}elsewhere = ['driver']", heated_rooms(1500, &["hall"])));
    let mut refused = Process::spawn(&mut daemon.command(["run", "--dry-run"]));
    assert!(!refused.wait().success() && refused.log().contains("the driver of hall runs elsewhere"));
}

//! The daemon on a full, read-only or corrupt store; backup and restore.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use mahas_tests::{Daemon, Plugs, Probe, Process, heated_rooms, http_send, program, wait_for};
use serde_json::Value;

const ROOMS: [&str; 2] = ["a", "b"];

fn home() -> Daemon {
    Daemon::new(&heated_rooms(2500, &ROOMS))
}

fn state_dir(daemon: &Daemon) -> PathBuf {
    daemon.dir.path().join("state")
}

/// Places an order, and returns it as first published.
fn order(probe: &Probe, service: &str) -> Value {
    probe.publish("mahas/order/new", format!(r#"{{"service":"{service}"}}"#));
    published(probe, service)
}

fn published(probe: &Probe, service: &str) -> Value {
    probe.wait("mahas/order/+", |heard| heard.json()["service"] == service && heard.json()["status"].is_string()).json()
}

fn wait_for_alarm(probe: &Probe, name: &str, raised: bool) {
    probe.wait_latest("mahas/agent/gateway/status", |status| status.payload.contains(name) == raised);
}

fn assert_house_is_protected(daemon: &Daemon) {
    let plugs = Plugs::start(&daemon.access, &ROOMS);
    plugs.wait_until_on(&["a", "b"]);
    plugs.set_base_w(1000);
    plugs.wait_until_on(&["a"]);
}

/// A small file system on the state directory, in a mount namespace of its own.
struct SmallDisk<'a> {
    daemon: &'a Daemon,
    keeper: Process,
}

impl<'a> SmallDisk<'a> {
    fn mount(daemon: &'a Daemon) -> Option<Self> {
        program("nsenter")?;
        let private = ["--user", "--map-root-user", "--mount"];
        if !program("unshare")?.args(private).arg("true").status().unwrap().success() {
            assert!(std::env::var("CI").as_deref() != Ok("true"), "user namespaces are not allowed");
            eprintln!("skipped: user namespaces are not allowed");
            return None;
        }
        fs::create_dir(state_dir(daemon)).unwrap();
        let script = r#"mount -t tmpfs -o size=4m tmpfs "$0" && echo mounted && exec sleep 900"#;
        let mut keeper =
            Process::spawn(program("unshare")?.args(private).args(["sh", "-c", script]).arg(state_dir(daemon)));
        keeper.wait_for_log("mounted", 1);
        Some(Self { daemon, keeper })
    }

    fn inside(&self) -> Command {
        let mut command = program("nsenter").unwrap();
        command.args(["--user", "--mount", "--preserve-credentials", "--target", &self.keeper.id().to_string()]);
        command
    }

    /// The script has the state directory in `$0`.
    fn run(&self, script: &str) {
        assert!(self.inside().args(["sh", "-c", script]).arg(state_dir(self.daemon)).status().unwrap().success());
    }

    fn start(&self) -> Process {
        let run = self.daemon.command(["run"]);
        let mut command = self.inside();
        command.arg(run.get_program()).args(run.get_args());
        for (name, _) in run.get_envs() {
            command.env_remove(name);
        }
        let mut process = Process::spawn(&mut command);
        process.wait_for_log(" is ready", 1);
        process
    }
}

const FILL: &str = r#"! cat /dev/zero >>"$0/ballast" 2>/dev/null"#;

#[test]
fn a_disk_that_fills_up_rejects_orders_until_there_is_room() {
    let daemon = home();
    let Some(disk) = SmallDisk::mount(&daemon) else { return };
    let mut process = disk.start();
    let probe = daemon.probe();
    assert_eq!(order(&probe, "before")["status"], "queued");
    let mut attempt = 0;
    // The log that SQLite gives up on frees some room, which is taken too.
    let rejected = wait_for("a rejection", || {
        disk.run(FILL);
        attempt += 1;
        Some(order(&probe, &format!("during-{attempt}"))).filter(|order| order["status"] == "rejected")
    });
    assert!(rejected["reason"].as_str().unwrap().contains("could not be stored"));
    process.wait_for_log("cannot be written", 1);
    assert_house_is_protected(&daemon);

    disk.run(r#"rm "$0/ballast""#);
    assert_eq!(order(&probe, "after")["status"], "queued");
    wait_for_alarm(&probe, "store_", false);
    process.kill();
    let _process = disk.start();
    let probe = daemon.probe();
    for (service, status) in [("before", "queued"), (&format!("during-{attempt}"), "rejected"), ("after", "queued")] {
        assert_eq!(published(&probe, service)["status"], status);
    }
}

#[test]
fn a_store_that_cannot_be_written_at_the_start_is_still_read() {
    let read_only = (r#"mount -o remount,bind,ro "$0""#, r#"mount -o remount,bind,rw "$0""#);
    let full = (FILL, r#"rm "$0/ballast""#);
    let stop_cleanly: fn(&mut Process) = Process::stop;
    for ((mishap, cure), end) in [(read_only, stop_cleanly), (read_only, Process::kill), (full, stop_cleanly)] {
        let daemon = home();
        let Some(disk) = SmallDisk::mount(&daemon) else { return };
        let mut process = disk.start();
        order(&daemon.probe(), "before");
        end(&mut process);

        disk.run(mishap);
        let _process = disk.start();
        let probe = daemon.probe();
        assert_eq!(published(&probe, "before")["status"], "queued");
        assert_eq!(order(&probe, "during")["status"], "rejected");
        wait_for_alarm(&probe, "store_unwritable", true);
        let (status, reply) = http_send(daemon.web_port, "PUT", "/api/agents/a/place", r#"{"x":1,"y":2}"#);
        assert!(status == 507 && reply.contains("not stored"), "{status} {reply}");
        assert_house_is_protected(&daemon);
        disk.run(cure);
        assert_eq!(order(&probe, "after")["status"], "queued");
    }
}

#[test]
fn a_corrupt_store_is_set_aside_and_its_orders_salvaged() {
    let daemon = home();
    let mut process = daemon.start();
    order(&daemon.probe(), "before");
    process.stop();
    let path = state_dir(&daemon).join("mahas.db");
    let mut bytes = fs::read(&path).unwrap();
    // The third page holds an index.
    bytes[2 * 4096..3 * 4096].fill(0xFF);
    fs::write(&path, &bytes).unwrap();

    let _process = daemon.start();
    let probe = daemon.probe();
    wait_for_alarm(&probe, "store_damaged", true);
    assert_eq!(published(&probe, "before")["status"], "queued");
    assert_eq!(order(&probe, "after")["number"], 2);
    assert_house_is_protected(&daemon);
    let mut files = fs::read_dir(state_dir(&daemon)).unwrap().map(|file| file.unwrap().path());
    assert!(files.any(|file| file != path && fs::read(file).is_ok_and(|kept| kept == bytes)));
}

#[test]
fn a_backup_of_a_running_daemon_is_restored_once_it_has_stopped() {
    let daemon = home();
    let file = daemon.dir.path().join("backup.db");
    let run = |command| daemon.command([command, file.to_str().unwrap()]).output().unwrap();
    let mut process = daemon.start();
    let probe = daemon.probe();
    order(&probe, "before");
    assert!(run("backup").status.success());
    order(&probe, "after");
    let refusal = run("restore");
    assert!(!refusal.status.success() && String::from_utf8_lossy(&refusal.stderr).contains("already running"));
    process.stop();

    assert!(String::from_utf8_lossy(&run("restore").stdout).contains("mahas.db.replaced-"));
    let _process = daemon.start();
    let probe = daemon.probe();
    assert_eq!(published(&probe, "before")["number"], 1);
    assert_eq!(order(&probe, "another")["number"], 2);
}

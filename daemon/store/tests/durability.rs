//! What is saved comes back, whatever happens to the file.

use std::fs;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, Instant};

use jiff::civil::Date;
use mahas_protocol::Message;
use mahas_store::{CostBasis, Error, History, Period, Store, backup, restore};
use rusqlite::Connection;
use tempfile::tempdir;

const NODE: &str = "agent/living";

fn save(store: &Store, key: &str, json: &str) {
    store.save(NODE, key, Some(json.into()));
}

fn commit(store: &Store, key: &str, json: &str) -> Result<(), String> {
    let (sender, outcome) = std::sync::mpsc::channel();
    store.commit(NODE, key, json.into(), move |result| sender.send(result).unwrap());
    outcome.recv().unwrap()
}

fn recalled(store: &Store, key: &str) -> Option<u32> {
    store.memory(NODE).get(key)
}

fn alarms(store: &Store) -> Vec<String> {
    store.alarms().into_iter().map(|alarm| alarm.name).collect()
}

/// What a process that is killed now would leave behind.
fn after_a_crash(dir: &Path) -> (tempfile::TempDir, Store) {
    let copy = tempdir().unwrap();
    for name in ["mahas.db", "mahas.db-wal"] {
        fs::copy(dir.join(name), copy.path().join(name)).unwrap();
    }
    let store = Store::open(&copy).unwrap();
    (copy, store)
}

fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(100));
    }
}

fn store_of_many_pages(dir: &Path) {
    let store = Store::open(dir).unwrap();
    (0..500).for_each(|index| save(&store, &format!("{index:03}"), &format!("{index:200}")));
}

#[test]
fn memory_and_retained_messages_survive_a_restart() {
    let dir = tempdir().unwrap();
    let dir = dir.path().join("odd name?#%");
    let store = Store::open(&dir).unwrap();
    save(&store, "kept", "1");
    save(&store, "dropped", "2");
    store.save("agent/living2", "other", Some("3".into()));
    let binary = Message::new("plug/'; --", vec![0, 255]).retained();
    store.retain(&binary, 1);
    store.retain(&Message::new("cleared", "x"), 0);
    assert_eq!(recalled(&store, "dropped"), Some(2));
    store.flush().unwrap();
    store.save(NODE, "dropped", None);
    store.retain(&Message::new("cleared", ""), 0);
    drop(store);

    let store = Store::open(&dir).unwrap();
    assert_eq!(Vec::from_iter(store.memory(NODE).0), [("kept".into(), "1".into())]);
    assert_eq!(store.retained(), [(binary, 1)]);
    assert!(store.alarms().is_empty());
}

#[test]
fn a_commit_and_all_before_it_are_on_disk_when_answered() {
    let dir = tempdir().unwrap();
    let store = Store::open(&dir).unwrap();
    save(&store, "earlier", "1");
    commit(&store, "order", "2").unwrap();
    let (_copy, survivor) = after_a_crash(dir.path());
    assert_eq!((recalled(&survivor, "earlier"), recalled(&survivor, "order")), (Some(1), Some(2)));
    store.close();
    assert_eq!(commit(&store, "late", "3"), Err("the store is closed".into()));
}

#[test]
fn a_save_reaches_the_disk_by_itself() {
    let dir = tempdir().unwrap();
    let store = Store::open(&dir).unwrap();
    save(&store, "programme", "1");
    eventually(|| recalled(&after_a_crash(dir.path()).1, "programme") == Some(1));
}

#[test]
fn a_directory_serves_one_store_at_a_time() {
    let dir = tempdir().unwrap();
    let first = Store::open(&dir).unwrap();
    assert!(matches!(Store::open(&dir), Err(Error::Locked(_))));
    first.close();
    assert!(Store::open(&dir).is_ok());
}

#[test]
fn a_newer_store_is_refused_and_left_as_it_is() {
    let dir = tempdir().unwrap();
    store_of_many_pages(dir.path());
    let db = Connection::open(dir.path().join("mahas.db")).unwrap();
    db.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
    db.pragma_update(None, "user_version", 99).unwrap();
    drop(db);
    let content = || ["mahas.db", "mahas.db-wal"].map(|name| fs::read(dir.path().join(name)).unwrap());
    let before = content();
    assert!(matches!(Store::open(&dir), Err(Error::Newer(99))));
    assert!(content() == before);
}

/// With a day that had prices, though export earned nothing, and a day that had none.
fn store_of_format_1(then: &str) -> tempfile::TempDir {
    let dir = tempdir().unwrap();
    let db = Connection::open(dir.path().join("mahas.db")).unwrap();
    db.pragma_update(None, "application_id", i32::from_be_bytes(*b"MAHS")).unwrap();
    db.pragma_update(None, "user_version", 1).unwrap();
    let days = "INSERT INTO agent_days VALUES
        ('2026-02-09', 'grid', 8, 1, 2), ('2026-02-09', 'roof', 0, 3, 0), ('2026-02-10', 'grid', 8, 1, 0)";
    [include_str!("../src/migrations/1.sql"), days, then].iter().for_each(|sql| db.execute_batch(sql).unwrap());
    dir
}

fn costs(history: &History) -> Vec<(f64, CostBasis)> {
    let days = history.energy(Period::Day, Date::MIN, Date::MAX).unwrap();
    days.iter().map(|day| (day.cost.0, day.cost_basis)).collect()
}

#[test]
fn the_costs_of_format_1_are_read_before_and_after_its_conversion() {
    let (dir, priced) = (store_of_format_1(""), [(2.0, CostBasis::Known), (0.0, CostBasis::Known)]);
    assert_eq!(costs(&History::at(&dir))[..2], priced);
    let store = Store::open(&dir).unwrap();
    store.flush().unwrap();
    assert_eq!(costs(&store.history()), [priced[0], priced[1], (0.0, CostBasis::Unknown)]);
}

#[test]
fn a_damaged_store_of_format_1_keeps_its_days() {
    let dir = store_of_format_1("DROP TABLE overloads");
    let store = Store::open(&dir).unwrap();
    store.flush().unwrap();
    assert_eq!(alarms(&store), ["store_damaged"]);
    assert_eq!(costs(&store.history()).iter().map(|(cost, _)| *cost).collect::<Vec<_>>(), [2.0, 0.0, 0.0]);
}

#[test]
fn a_damaged_page_costs_only_its_own_rows() {
    let dir = tempdir().unwrap();
    store_of_many_pages(dir.path());
    let path = dir.path().join("mahas.db");
    let page = fs::read(&path).unwrap().windows(4).position(|bytes| bytes == b" 250").unwrap() as u64 / 4096;
    fs::File::options().write(true).open(&path).unwrap().write_all_at(&[0xAA; 4096], page * 4096).unwrap();
    let damaged = fs::read(&path).unwrap();

    let store = Store::open(&dir).unwrap();
    assert!((475..500).contains(&store.memory(NODE).0.len()), "{}", store.memory(NODE).0.len());
    assert_eq!(alarms(&store), ["store_damaged"]);
    let aside = store.alarms()[0].text.rsplit(' ').next().unwrap().to_owned();
    assert!(fs::read(&aside).unwrap() == damaged);
    fs::remove_file(aside).unwrap();
    commit(&store, "order", "1").unwrap();
    assert!(store.alarms().is_empty());
}

#[test]
fn a_file_that_has_been_emptied_raises_the_same_alarm() {
    let dir = tempdir().unwrap();
    store_of_many_pages(dir.path());
    fs::write(dir.path().join("mahas.db"), "").unwrap();
    let store = Store::open(&dir).unwrap();
    assert_eq!((alarms(&store), commit(&store, "order", "1")), (vec!["store_damaged".into()], Ok(())));
}

#[test]
fn nothing_is_acknowledged_into_a_file_that_is_emptied_while_in_use() {
    let dir = tempdir().unwrap();
    store_of_many_pages(dir.path());
    let store = Store::open(&dir).unwrap();
    commit(&store, "before", "1").unwrap();
    fs::write(dir.path().join("mahas.db"), "").unwrap();
    assert_eq!((commit(&store, "order", "2"), alarms(&store)), (Ok(()), vec!["store_damaged".into()]));
    assert_eq!(after_a_crash(dir.path()).1.memory(NODE).0.len(), 502);
}

#[test]
fn no_damage_keeps_a_store_from_opening_and_working() {
    let original = tempdir().unwrap();
    store_of_many_pages(original.path());
    let sound = fs::read(original.path().join("mahas.db")).unwrap();
    let mut random = fastrand::Rng::with_seed(5);
    for round in 0..60 {
        let mut bytes = sound.clone();
        let at = random.usize(..[100, 4096, bytes.len()][round % 3]);
        match round % 4 {
            0 => bytes.truncate(at),
            _ => bytes[at..].iter_mut().take(random.usize(1..300)).for_each(|byte| *byte = random.u8(..)),
        }
        let dir = tempdir().unwrap();
        fs::write(dir.path().join("mahas.db"), bytes).unwrap();
        let store = Store::open(&dir).unwrap();
        assert_eq!(commit(&store, "order", "1"), Ok(()), "round {round}, at {at}");
        drop(store);
        assert_eq!(recalled(&Store::open(&dir).unwrap(), "order"), Some(1), "round {round}, at {at}");
    }
}

#[test]
fn a_file_ruined_or_deleted_while_in_use_is_written_anew() {
    let ruin = |dir: &Path| fs::write(dir.join("mahas.db"), [7; 50_000]).unwrap();
    let delete_file = |dir: &Path| fs::remove_file(dir.join("mahas.db")).unwrap();
    let delete_all = |dir: &Path| fs::remove_dir_all(dir).unwrap();
    for mishap in [ruin, delete_file, delete_all] {
        let dir = tempdir().unwrap();
        store_of_many_pages(dir.path());
        let store = Store::open(&dir).unwrap();
        mishap(dir.path());
        commit(&store, "order", "1").unwrap();
        drop(store);
        assert_eq!(Store::open(&dir).unwrap().memory(NODE).0.len(), 501);
    }
}

#[test]
fn without_a_disk_commits_fail_and_saves_wait_for_it() {
    let parent = tempdir().unwrap();
    let obstacle = parent.path().join("mount");
    fs::write(&obstacle, "").unwrap();
    let store = Store::open(obstacle.join("state")).unwrap();
    save(&store, "model", "1");
    assert!(commit(&store, "order", "2").is_err());
    assert_eq!((alarms(&store), recalled(&store, "model")), (vec!["store_unwritable".into()], Some(1)));

    fs::remove_file(&obstacle).unwrap();
    eventually(|| store.alarms().is_empty());
    assert_eq!(recalled(&after_a_crash(&obstacle.join("state")).1, "model"), Some(1));
}

#[test]
fn a_backup_taken_while_running_is_restored_and_the_old_store_kept() {
    let (dir, latest) = (tempdir().unwrap(), tempdir().unwrap());
    let file = latest.path().join("backup.db");
    let store = Store::open(&dir).unwrap();
    commit(&store, "order", "1").unwrap();
    backup(dir.path(), &file).unwrap();
    assert_eq!(fs::read_dir(&latest).unwrap().count(), 1);
    commit(&store, "order", "2").unwrap();
    assert!(backup(dir.path(), &file).unwrap_err().to_string().contains("exists already"));
    assert!(matches!(restore(dir.path(), &file), Err(Error::Locked(_))));
    drop(store);

    let former = restore(dir.path(), &file).unwrap().unwrap();
    assert_eq!(recalled(&Store::open(&dir).unwrap(), "order"), Some(1));
    restore(dir.path(), &former).unwrap();
    assert_eq!(recalled(&Store::open(&dir).unwrap(), "order"), Some(2));
}

#[test]
fn a_bad_backup_is_refused_and_changes_nothing() {
    let (dir, latest) = (tempdir().unwrap(), tempdir().unwrap());
    store_of_many_pages(dir.path());
    let sound = fs::read(dir.path().join("mahas.db")).unwrap();
    let mut holed = sound.clone();
    holed[4096..3 * 4096].fill(0);
    let file = latest.path().join("backup.db");
    Connection::open(&file).unwrap().execute_batch("CREATE TABLE recipes (name)").unwrap();
    let foreign = fs::read(&file).unwrap();
    for content in [&foreign, &holed, &sound[..sound.len() / 2], b"some text", b""] {
        fs::write(&file, content).unwrap();
        assert!(matches!(restore(dir.path(), &file), Err(Error::Damaged(_) | Error::Foreign)));
        assert!(fs::read(dir.path().join("mahas.db")).unwrap() == sound);
        assert_eq!(fs::read_dir(&dir).unwrap().count(), 1);
    }
}

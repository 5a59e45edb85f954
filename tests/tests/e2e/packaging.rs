//! What the package is made of. `tests/systemd/run.sh` tries the package itself.

use std::path::Path;

use mahas_tests::mahas;

#[test]
fn the_shipped_example_is_valid() {
    let dir = tempfile::tempdir().unwrap();
    for secret in ["owner.password", "plugs.password"] {
        std::fs::write(dir.path().join(secret), "a long enough secret\n").unwrap();
    }
    let copy = dir.path().join("mahas.toml");
    std::fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join("../deploy/example.toml"), &copy).unwrap();
    let output = mahas(["check", "--config"]).arg(copy).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn the_binary_writes_its_manual_and_completions() {
    let dir = tempfile::tempdir().unwrap();
    assert!(mahas(["man"]).arg(dir.path().join("man1")).status().unwrap().success());
    assert!(std::fs::read_to_string(dir.path().join("man1/mahas-backup.1")).unwrap().contains(r"state\-dir"));
    for shell in ["bash", "fish", "zsh"] {
        let script = mahas(["completions", shell]).output().unwrap().stdout;
        assert!(String::from_utf8(script).unwrap().contains("restore"));
    }
}

//! Lists the files under `page/` for `src/page.rs`, so that a new one needs no entry anywhere.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// Hidden files, an editor's backups and type declarations are of no use to a browser.
fn is_served(name: &str) -> bool {
    !name.starts_with(['.', '#']) && !name.ends_with('~') && !name.ends_with(".d.ts")
}

fn collect(folder: &str, names: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(Path::new("page").join(folder))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.file_type()?.is_dir() {
            collect(&format!("{folder}{name}/"), names)?;
        } else if is_served(&name) {
            names.push(format!("{folder}{name}"));
        }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=page");
    let mut names = Vec::new();
    collect("", &mut names)?;
    names.sort();
    let mut list = String::new();
    for name in names {
        writeln!(list, r#"({name:?}, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/page/", {name:?}))),"#)?;
    }
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("files.rs"), format!("&[\n{list}]"))?)
}

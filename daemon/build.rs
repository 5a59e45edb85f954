//! Has the release binary laid out by `layout.ld`.

use std::env::var;

fn main() -> Result<(), std::env::VarError> {
    println!("cargo::rerun-if-changed=layout.ld");
    // GNU ld and lld read such a script; mold and gold, which a builder may choose, do not.
    let has_own_linker = var("CARGO_ENCODED_RUSTFLAGS")?.contains("-fuse-ld");
    if var("PROFILE")? == "release" && var("CARGO_CFG_TARGET_OS")? == "linux" && !has_own_linker {
        println!("cargo::rustc-link-arg-bins=-T{}/layout.ld", var("CARGO_MANIFEST_DIR")?);
    }
    Ok(())
}

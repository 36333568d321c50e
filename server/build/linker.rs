//! Makes a release binary smaller, with those options that this machine's linker and C library have.

use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

/// The first keeps one copy of identical functions. The second packs the list of addresses that are set at start-up.
const OPTIONS: [&str; 2] = ["-Wl,--icf=all", "-Wl,-z,pack-relative-relocs"];

pub fn shrink(out: &Path) -> io::Result<()> {
    if env::var("PROFILE").is_ok_and(|profile| profile == "release") && env::var("HOST") == env::var("TARGET") {
        fs::write(out.join("trial.rs"), "fn main() {}")?;
        for option in OPTIONS.into_iter().filter(|option| gives_a_working_program(option, out)) {
            println!("cargo::rustc-link-arg-bins={option}");
        }
    }
    Ok(())
}

/// Links an empty program as Cargo will link yfork, and runs it.
fn gives_a_working_program(option: &str, out: &Path) -> bool {
    let succeeds = |command: &mut Command| command.current_dir(out).output().is_ok_and(|end| end.status.success());
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or_default());
    rustc.args(env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default().split_terminator('\x1f'));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.arg(format!("-Clink-arg={option}")).arg("trial.rs");
    succeeds(&mut rustc) && succeeds(&mut Command::new(out.join("trial")))
}
